//! The objects that a Pod, an Ingress or an autoscaler names.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::pod::{Container, Pod};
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

/// The volume types that name a Secret for their driver, each with the path to that name.
const DRIVER_SECRETS: [&[&str]; 9] = [
    &["azureFile", "secretName"],
    &["cephfs", "secretRef", "name"],
    &["cinder", "secretRef", "name"],
    &["csi", "nodePublishSecretRef", "name"],
    &["flexVolume", "secretRef", "name"],
    &["iscsi", "secretRef", "name"],
    &["rbd", "secretRef", "name"],
    &["scaleIO", "secretRef", "name"],
    &["storageos", "secretRef", "name"],
];

/// What the Pods of a workload name, or a Pod itself.
pub fn of_pods(object: &Value, namespace: Option<&str>) -> Vec<Reference> {
    let pod = Workload(object).pod();
    let mut all = References { namespace, all: Vec::new() };
    // The server copies the deprecated field to the other.
    let account = pod.spec().get("serviceAccountName").filter(|name| **name != "");
    all.add(SERVICE_ACCOUNT, account.unwrap_or(&pod.spec()["serviceAccount"]), None, false, false);
    for name in pull_secrets(pod) {
        // The image may be public, or on the node.
        all.add(SECRET, name, None, true, false);
    }
    for volume in pod.volumes() {
        all.add(PVC, &volume["persistentVolumeClaim"]["claimName"], None, false, false);
        for path in DRIVER_SECRETS {
            all.add(SECRET, json::at(volume, path), None, false, false);
        }
        all.add_files(SECRET, &volume["secret"], "secretName", pod, volume);
        for source in json::items(&volume["projected"]["sources"]).iter().chain([volume]) {
            all.add_files(CONFIG_MAP, &source["configMap"], "name", pod, volume);
            all.add_files(SECRET, &source["secret"], "name", pod, volume);
        }
    }
    for container in pod.containers().chain(pod.ephemeral_containers()) {
        let whole = json::items(&container.0["envFrom"]).iter().map(|it| (&it["configMapRef"], &it["secretRef"]));
        let single = json::items(&container.0["env"]).iter().map(|variable| &variable["valueFrom"]);
        for (config_map, secret) in whole.chain(single.map(|it| (&it["configMapKeyRef"], &it["secretKeyRef"]))) {
            for (kind, source) in [(CONFIG_MAP, config_map), (SECRET, secret)] {
                all.add(kind, &source["name"], source["key"].as_str(), source["optional"] == true, true);
            }
        }
    }
    all.all
}

/// The Secrets that the containers of a live Pod can read.
pub fn secrets_in(pod: &Value) -> BTreeSet<ObjectId> {
    let mut pod = pod.clone();
    json::remove(&mut pod, &["spec", "imagePullSecrets"]);
    let named = of_pods(&pod, pod["metadata"]["namespace"].as_str());
    named.into_iter().map(|reference| reference.id).filter(|id| id.kind.is_secret()).collect()
}

pub fn pull_secrets(pod: Pod<'_>) -> impl Iterator<Item = &Value> {
    json::items(&pod.spec()["imagePullSecrets"]).iter().map(|secret| &secret["name"])
}

struct References<'a> {
    namespace: Option<&'a str>,
    all: Vec<Reference>,
}

impl References<'_> {
    fn add(&mut self, kind: KindRef, name: &Value, part: Option<&str>, is_optional: bool, is_read_once: bool) {
        if let Some(name) = name.as_str().filter(|name| !name.is_empty()) {
            let id = ObjectId::new(kind, self.namespace, name);
            self.all.push(Reference { id, part: part.map(Into::into), is_optional, is_read_once });
        }
    }

    /// The kubelet refreshes the files of a volume, but no mount of a path inside it.
    fn add_files(&mut self, kind: KindRef, source: &Value, field: &str, pod: Pod, volume: &Value) {
        let name = &source[field];
        if name.is_null() {
            return;
        }
        let items = json::items(&source["items"]);
        // An init container has ended by the time the files change.
        let mounts_all = |container: Container| container.mounts_of(volume).any(|mount| sub_path(mount).is_none());
        let is_read_once = pod.containers().any(mounts_all) && !pod.long_running_containers().any(mounts_all);
        let keys = Vec::from_iter(items.iter().map(|item| item["key"].as_str()));
        for key in if keys.is_empty() { vec![None] } else { keys } {
            self.add(kind, name, key, source["optional"] == true, is_read_once);
        }
        for path in pod.containers().flat_map(|container| container.mounts_of(volume)).filter_map(sub_path) {
            // Only the kubelet knows what an expression comes to.
            let path = Some(path.trim_start_matches("./").trim_end_matches('/')).filter(|it| !it.contains("$("));
            let is_inside =
                |item: &&Value| path.is_none_or(|path| Path::new(json::text(&item["path"])).starts_with(path));
            let keys = Vec::from_iter(items.iter().filter(is_inside).map(|item| item["key"].as_str()));
            // A path that names no key does not keep a Pod from starting.
            for key in if items.is_empty() { vec![path] } else { keys } {
                self.add(kind, name, key, true, true);
            }
        }
    }
}

fn sub_path(mount: &Value) -> Option<&str> {
    ["subPath", "subPathExpr"].into_iter().map(|field| json::text(&mount[field])).find(|path| !path.is_empty())
}

/// Every object that the Pods of `object` name, whether or not they can do without it.
pub fn all_named(object: &Value, namespace: Option<&str>) -> BTreeSet<ObjectId> {
    of_pods(object, namespace).into_iter().map(|it| it.id).collect()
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each reference as `Kind/name/key`, with `?` if it is optional and `!` if it is read once.
    fn read(spec: Value) -> String {
        let show = |it: Reference| {
            let marks = [(it.is_optional, "?"), (it.is_read_once, "!")].map(|(has, mark)| if has { mark } else { "" });
            let key = it.part.map(|key| format!("/{key}")).unwrap_or_default();
            format!("{}/{}{key}{}", it.id.kind.kind, it.id.name, marks.concat())
        };
        Vec::from_iter(of_pods(&json!({"spec": spec}), None).into_iter().map(show)).join(" ")
    }

    #[test]
    fn every_way_in_which_the_kubelet_reads_an_object_is_followed() {
        let env = json!([{"envFrom": [{"secretRef": {"name": "s", "optional": true}}]}]);
        let key = json!([{"env": [{"valueFrom": {"configMapKeyRef": {"name": "c", "key": "k"}}}]}]);
        let projected = json!({"projected": {"sources": [{"secret": {"name": "s"}}, {"configMap": {"name": "c"}}]}});
        for (spec, expected) in [
            (json!({"serviceAccount": "old"}), "ServiceAccount/old"),
            (json!({"serviceAccount": "old", "serviceAccountName": "new"}), "ServiceAccount/new"),
            (json!({"imagePullSecrets": [{"name": "s"}]}), "Secret/s?"),
            (json!({"initContainers": env, "ephemeralContainers": key}), "Secret/s?! ConfigMap/c/k!"),
            (json!({"volumes": [projected]}), "Secret/s ConfigMap/c"),
            (json!({"volumes": [{"csi": {"nodePublishSecretRef": {"name": "s"}}}]}), "Secret/s"),
            (
                json!({"volumes": [{"azureFile": {"secretName": "s"}}, {"rbd": {"secretRef": {"name": "t"}}}]}),
                "Secret/s Secret/t",
            ),
        ] {
            assert_eq!(read(spec), expected);
        }
    }

    #[test]
    fn a_path_inside_a_volume_is_read_once() {
        let items = json!([{"key": "a", "path": "conf/a.ini"}, {"key": "b", "path": "conf.ini"}]);
        for (list, mut mount, items, expected) in [
            ("containers", json!({}), Value::Null, "c"),
            ("initContainers", json!({}), Value::Null, "c!"),
            ("initContainers", json!({"subPath": "a"}), Value::Null, "c c/a?!"),
            ("containers", json!({"subPath": "./a"}), Value::Null, "c c/a?!"),
            ("containers", json!({"subPathExpr": "a"}), Value::Null, "c c/a?!"),
            ("containers", json!({"subPathExpr": "$(FILE)"}), Value::Null, "c c?!"),
            ("containers", json!({"subPath": "conf"}), items.clone(), "c/a c/b c/a?!"),
            ("containers", json!({"subPathExpr": "$(FILE)"}), items, "c/a c/b c/a?! c/b?!"),
        ] {
            mount["name"] = "v".into();
            let volumes = json!([{"name": "v", "configMap": {"name": "c", "items": items}}]);
            let found = read(json!({list: [{"volumeMounts": [mount]}], "volumes": volumes}));
            assert_eq!(found.replace("ConfigMap/", ""), expected, "{list} {mount}");
        }
    }
}
