//! `validate` warns of what the API server warns of as deprecated.

use serde_json::{Value, json};

use crate::support::Test;

fn object(api_version: &str, kind: &str, annotations: Value, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a", "annotations": annotations}, "spec": spec})
}

fn deployment(annotations: Value, mut pod: Value) -> Value {
    pod["containers"] = json!([{"name": "a", "image": "a"}]);
    let template = json!({"metadata": {"labels": {"a": "a"}, "annotations": annotations}, "spec": pod});
    object("apps/v1", "Deployment", json!({}), json!({"selector": {"matchLabels": {"a": "a"}}, "template": template}))
}

#[test]
fn it_warns_of_each_field_that_the_server_warns_of() {
    let t = Test::new();
    let annotations = json!({
        "container.apparmor.security.beta.kubernetes.io/a": "unconfined",
        "container.seccomp.security.alpha.kubernetes.io/a": "unconfined",
        "seccomp.security.alpha.kubernetes.io/pod": "unconfined",
        "scheduler.alpha.kubernetes.io/critical-pod": "",
    });
    let pod = json!({
        "nodeSelector": {
            "beta.kubernetes.io/arch": "a",
            "beta.kubernetes.io/os": "a",
            "beta.kubernetes.io/instance-type": "a",
            "failure-domain.beta.kubernetes.io/region": "a",
            "failure-domain.beta.kubernetes.io/zone": "a",
        },
        "volumes": [
            {"name": "a", "cephfs": {"monitors": ["a"]}},
            {"name": "b", "flocker": {"datasetName": "a"}},
            {"name": "c", "gitRepo": {"repository": "a"}},
            {"name": "d", "glusterfs": {"endpoints": "a", "path": "a"}},
            {"name": "e", "photonPersistentDisk": {"pdID": "a"}},
            {"name": "f", "quobyte": {"registry": "a:1", "volume": "a"}},
            {"name": "g", "rbd": {"monitors": ["a"], "image": "a"}},
            {"name": "h", "scaleIO": {"gateway": "a", "system": "a", "volumeName": "a", "secretRef": {"name": "a"}}},
            {"name": "i", "storageos": {"volumeName": "a"}},
            {"name": "j", "emptyDir": {}},
        ],
    });
    let class = json!({"volume.beta.kubernetes.io/storage-class": "a"});
    let size = json!({"storage": "1Gi"});
    let volume = json!({"accessModes": ["ReadWriteOnce"], "capacity": size, "hostPath": {"path": "/a"}, "persistentVolumeReclaimPolicy": "Recycle"});
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": size}});
    let backend = json!({"defaultBackend": {"service": {"name": "a", "port": {"number": 1}}}});
    let hints = json!({"service.kubernetes.io/topology-aware-hints": "auto"});
    let validated = |object: &Value| {
        t.write("a.yaml", object.to_string());
        t.run("validate -f a.yaml -o json").succeeds().json()
    };
    let server = format!("1.{}", t.minor_version());
    for (object, count) in [
        (deployment(json!({}), json!({"nodeSelector": {"kubernetes.io/os": "linux"}})), 0),
        (deployment(annotations, pod), 18),
        (object("v1", "PersistentVolume", class.clone(), volume), 2),
        (object("v1", "PersistentVolumeClaim", class, claim), 1),
        (object("networking.k8s.io/v1", "Ingress", json!({"kubernetes.io/ingress.class": "a"}), backend), 1),
        (object("v1", "Service", hints, json!({"ports": [{"port": 1}]})), 1),
        (json!({"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": "a"}}), 1),
    ] {
        let result = validated(&object);
        let codes = Vec::from_iter(result["warnings"].as_array().unwrap().iter().map(|it| it["code"].clone()));
        assert_eq!(codes, vec!["deprecated"; count], "{result}");
        let said = t.kubectl("create --dry-run=server -f a.yaml").succeeds();
        let warned = said.stderr.lines().filter(|line| line.starts_with("Warning:")).count();
        // An older server has not deprecated all of them yet.
        let is_same_version = result["kubernetesVersion"] == server;
        assert!(warned == count || warned < count && !is_same_version, "{said}");
    }
}

#[test]
fn it_warns_of_a_version_that_its_crd_deprecates() {
    let t = Test::offline();
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let versions = json!([
        {"name": "v1", "served": true, "storage": false, "schema": schema, "deprecated": true, "deprecationWarning": "move to v2"},
        {"name": "v2", "served": true, "storage": true, "schema": schema},
    ]);
    let spec = json!({"group": "a.example", "scope": "Namespaced", "names": {"kind": "A", "plural": "as"}, "versions": versions});
    let mut crd = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", json!({}), spec);
    crd["metadata"]["name"] = "as.a.example".into();
    let with = |version: &str| format!("{crd}{}", object(&format!("a.example/{version}"), "A", json!({}), json!({})));
    t.write("a.yaml", with("v1"));
    t.run("validate -f a.yaml").succeeds().says("A a: its API, a.example/v1, is deprecated").says("move to v2");
    t.write("a.yaml", with("v2"));
    t.run("validate -f a.yaml").succeeds().omits("deprecated");
}
