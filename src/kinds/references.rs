//! The objects that a Pod, an Ingress or an autoscaler names.

use serde_json::Value;

use super::workload::Workload;
use crate::model::kind::{CONFIG_MAP, DEPLOYMENT, HPA, INGRESS, PVC, SCALED_OBJECT, SECRET, SERVICE, SERVICE_ACCOUNT};
use crate::model::{GroupKind, Gvk, KindRef, ObjectId, json};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub id: ObjectId,
    /// A key of a ConfigMap or Secret, or a port of a Service.
    pub part: Option<String>,
    pub is_optional: bool,
    /// A running container does not see it change.
    pub is_read_once: bool,
}

/// What the Pods of a workload name, or a Pod itself.
pub fn of_pods(object: &Value, namespace: Option<&str>) -> Vec<Reference> {
    let pod = Workload(object).pod();
    let mut all = Vec::new();
    let mut add = |kind: KindRef, holder: &Value, field: &str, is_read_once: bool, only: Option<&str>| {
        let Some(name) = holder[field].as_str().filter(|name| !name.is_empty()) else { return };
        let items = json::items(&holder["items"]).iter().filter(|it| only.is_none_or(|path| it["path"] == path));
        let mut parts: Vec<_> = items.chain([holder]).filter_map(|it| it["key"].as_str()).map(Some).collect();
        if parts.is_empty() && (only.is_none() || json::items(&holder["items"]).is_empty()) {
            parts.push(only);
        }
        // A `subPath` that names no key does not keep a Pod from starting.
        let is_optional = holder["optional"] == true || only.is_some();
        let id = ObjectId::new(kind, namespace, name);
        for part in parts {
            all.push(Reference { id: id.clone(), part: part.map(Into::into), is_optional, is_read_once });
        }
    };
    add(SERVICE_ACCOUNT, pod.spec(), "serviceAccountName", false, None);
    for volume in pod.volumes() {
        add(PVC, &volume["persistentVolumeClaim"], "claimName", false, None);
        let mounts = pod.containers().flat_map(|container| json::items(&container.0["volumeMounts"]));
        let sub_paths = mounts.filter(|mount| mount["name"] == volume["name"]).filter_map(|it| it["subPath"].as_str());
        for only in sub_paths.filter(|path| !path.is_empty()).map(Some).chain([None]) {
            add(SECRET, &volume["secret"], "secretName", only.is_some(), only);
            for source in json::items(&volume["projected"]["sources"]).iter().chain([volume]) {
                add(CONFIG_MAP, &source["configMap"], "name", only.is_some(), only);
                add(SECRET, &source["secret"], "name", only.is_some(), only);
            }
        }
    }
    for container in pod.containers() {
        for source in json::items(&container.0["envFrom"]) {
            add(CONFIG_MAP, &source["configMapRef"], "name", true, None);
            add(SECRET, &source["secretRef"], "name", true, None);
        }
        for source in json::items(&container.0["env"]).iter().map(|variable| &variable["valueFrom"]) {
            add(CONFIG_MAP, &source["configMapKeyRef"], "name", true, None);
            add(SECRET, &source["secretKeyRef"], "name", true, None);
        }
    }
    all
}

/// The objects without which the Pods of `object` cannot start.
pub fn needs(object: &Value, namespace: Option<&str>) -> Vec<ObjectId> {
    of_pods(object, namespace).into_iter().filter(|it| !it.is_optional).map(|it| it.id).collect()
}

pub fn has_targets(kind: &GroupKind) -> bool {
    matches!(kind.to_ref(), INGRESS | HPA | SCALED_OBJECT)
}

/// The Services of an Ingress, or the workload of an autoscaler.
pub fn targets(object: &Value, namespace: Option<&str>) -> Vec<Reference> {
    let spec = &object["spec"];
    let mut all = Vec::new();
    let mut add = |kind: GroupKind, name: &Value, part: Option<String>| {
        let id = name.as_str().map(|name| ObjectId::new(kind, namespace, name));
        all.extend(id.map(|id| Reference { id, part, is_optional: false, is_read_once: false }));
    };
    let paths = json::items(&spec["rules"]).iter().flat_map(|rule| json::items(&rule["http"]["paths"]));
    for service in paths.map(|path| &path["backend"]).chain([&spec["defaultBackend"]]).map(|it| &it["service"]) {
        let port = json::scalar_text(service["port"].get("name").unwrap_or(&service["port"]["number"]));
        // The load balancer controller of AWS finds such a backend in an annotation.
        if port.as_deref() != Some("use-annotation") {
            add(SERVICE.into(), &service["name"], port.map(Into::into));
        }
    }
    let target = &spec["scaleTargetRef"];
    let kind = target["kind"].as_str().unwrap_or(DEPLOYMENT.name);
    add(Gvk::new(target["apiVersion"].as_str().unwrap_or("apps/v1"), kind).group_kind(), &target["name"], None);
    all
}

/// Whether an object has the key or port that a reference names.
pub fn has_part(object: &Value, part: &str) -> bool {
    let is_port =
        |port: &Value| ["name", "port"].iter().any(|field| json::scalar_text(&port[field]).as_deref() == Some(part));
    ["data", "binaryData"].iter().any(|map| object[map].get(part).is_some())
        || json::items(&object["spec"]["ports"]).iter().any(is_port)
        || object["spec"]["type"] == "ExternalName"
}
