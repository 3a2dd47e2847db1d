//! What a cluster still accepts, and a later one may not. An API that is gone already is an error of the schema.
//!
//! The tables hold what the API server itself warns of, and a test asks it.

use serde_json::Value;

use crate::kinds::crd;
use crate::kinds::workload::pod_path;
use crate::model::kind::{ENDPOINTS, INGRESS, PV, PVC, SERVICE};
use crate::model::{Code, FieldPath, KindRef, Manifest, Problem, json};

/// Each with what to use in its place.
const ANNOTATIONS: [(KindRef, &str, &str); 4] = [
    (INGRESS, "kubernetes.io/ingress.class", "`spec.ingressClassName`"),
    (PV, "volume.beta.kubernetes.io/storage-class", "`spec.storageClassName`"),
    (PVC, "volume.beta.kubernetes.io/storage-class", "`spec.storageClassName`"),
    (SERVICE, "service.kubernetes.io/topology-aware-hints", "the annotation `service.kubernetes.io/topology-mode`"),
];

/// By the start of their keys.
const POD_ANNOTATIONS: [(&str, &str); 4] = [
    ("container.apparmor.security.beta.kubernetes.io/", "`securityContext.appArmorProfile`"),
    ("container.seccomp.security.alpha.kubernetes.io/", "`securityContext.seccompProfile`"),
    ("seccomp.security.alpha.kubernetes.io/pod", "`securityContext.seccompProfile`"),
    ("scheduler.alpha.kubernetes.io/critical-pod", "`priorityClassName`"),
];

const NODE_LABELS: [(&str, &str); 5] = [
    ("beta.kubernetes.io/arch", "`kubernetes.io/arch`"),
    ("beta.kubernetes.io/os", "`kubernetes.io/os`"),
    ("beta.kubernetes.io/instance-type", "`node.kubernetes.io/instance-type`"),
    ("failure-domain.beta.kubernetes.io/region", "`topology.kubernetes.io/region`"),
    ("failure-domain.beta.kubernetes.io/zone", "`topology.kubernetes.io/zone`"),
];

const VOLUME_TYPES: [&str; 9] =
    ["cephfs", "flocker", "gitRepo", "glusterfs", "photonPersistentDisk", "quobyte", "rbd", "scaleIO", "storageos"];

/// The warnings for an object. `crd` is the definition of its kind, if that is at hand.
pub fn check(manifest: &Manifest, crd: Option<&Value>) -> Vec<Problem> {
    let kind = manifest.gvk.group_kind();
    let body = &manifest.body;
    let mut found = Vec::new();
    if kind == ENDPOINTS {
        found.push((FieldPath::of(&["kind"]), "use an EndpointSlice".into()));
    }
    for version in crd.into_iter().flat_map(crd::versions) {
        if version["name"] == *manifest.gvk.version && version["deprecated"] == true {
            let hint = version["deprecationWarning"].as_str().unwrap_or("use a later version of its CRD");
            found.push((FieldPath::of(&["apiVersion"]), hint.into()));
        }
    }
    for (_, key, instead) in ANNOTATIONS.iter().filter(|(own, ..)| kind == *own) {
        found.push((FieldPath::of(&["metadata", "annotations", key]), format!("use {instead}")));
    }
    if kind == PV {
        found.extend(volume_types(&FieldPath::of(&["spec"])));
        if body["spec"]["persistentVolumeReclaimPolicy"] == "Recycle" {
            found.push((FieldPath::of(&["spec", "persistentVolumeReclaimPolicy"]), "use `Retain` or `Delete`".into()));
        }
    }
    if let Some(keys) = pod_path(&kind) {
        found.extend(in_pod(json::at(body, keys), &FieldPath::of(keys)));
    }
    found.retain(|(path, _)| path.get(body).is_some_and(|value| !value.is_null()));
    let warning = |(path, hint): (FieldPath, String)| {
        let what =
            if path.0.len() == 1 { format!("its API, {},", manifest.gvk.api_version()) } else { format!("`{path}`") };
        let message = format!("{} {}: {what} is deprecated", manifest.gvk.kind, manifest.name);
        manifest.problem(Code::Deprecated, &path, message).hint(hint)
    };
    found.into_iter().map(warning).collect()
}

/// The places to look at in a Pod or its template, each with a hint.
fn in_pod(pod: &Value, path: &FieldPath) -> Vec<(FieldPath, String)> {
    let spec = path.key("spec");
    let mut places = Vec::new();
    for (key, _) in json::entries(&pod["metadata"]["annotations"]) {
        if let Some((_, instead)) = POD_ANNOTATIONS.iter().find(|(start, _)| key.starts_with(start)) {
            places.push((path.key("metadata").key("annotations").key(key), format!("use {instead}")));
        }
    }
    for (label, instead) in NODE_LABELS {
        places.push((spec.key("nodeSelector").key(label), format!("use {instead}")));
    }
    for index in 0..json::items(&pod["spec"]["volumes"]).len() {
        places.extend(volume_types(&spec.key("volumes").index(index)));
    }
    places
}

fn volume_types(volume: &FieldPath) -> [(FieldPath, String); 9] {
    VOLUME_TYPES.map(|name| (volume.key(name), "use a CSI driver, or an init container for git".into()))
}
