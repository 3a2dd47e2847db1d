//! Values that the server chose or keeps neither block a change nor hide one.

use crate::sync::fixtures::*;

fn of_spec(object: Value, spec: Value) -> Value {
    object.with(json!({"spec": spec}))
}

#[test]
fn after_an_update_an_object_has_the_defaults_of_a_new_one() {
    let t = Test::new();
    let volume = |source: Value| {
        let volumes = json!([json!({"name": "v"}).with(source)]);
        of_spec(deployment("x", 0, json!({})), json!({"template": {"spec": {"volumes": volumes}}}))
    };
    let policy = |spec| {
        of_spec(object("networking.k8s.io/v1", "NetworkPolicy", "x", json!({"spec": {"podSelector": {}}})), spec)
    };
    let svc = |spec| of_spec(service("x"), spec);
    let tagged = |name: &str| deployment("x", 0, image(name));
    let pull_policy = "/template/spec/containers/0/imagePullPolicy";
    for (old, new, pointer) in [
        (volume(json!({})), volume(json!({"configMap": {"name": "c"}})), "/template/spec/volumes"),
        (tagged("app:1"), tagged("app:latest"), pull_policy),
        (tagged("app"), tagged("app:2"), pull_policy),
        (policy(json!({})), policy(json!({"egress": [{}]})), "/policyTypes"),
        (policy(json!({"egress": [{}]})), policy(json!({})), "/policyTypes"),
        (svc(json!({"ipFamilyPolicy": "PreferDualStack"})), svc(json!({})), "/ipFamilyPolicy"),
        (svc(json!({"clusterIP": "None", "selector": null})), svc(json!({"clusterIP": "None"})), "/ipFamilies"),
        (
            svc(json!({"type": "NodePort"})),
            svc(json!({"type": "LoadBalancer", "allocateLoadBalancerNodePorts": false})),
            "/ports",
        ),
    ] {
        let (name, pointer) = (format!("{}/x", new["kind"].as_str().unwrap()), format!("/spec{pointer}"));
        let (old_value, fresh) = (t.create(&old).pointer(&pointer).cloned(), {
            t.delete(&name);
            t.create(&new).pointer(&pointer).cloned()
        });
        assert_ne!(old_value, fresh);
        t.delete(&name);
        t.sync(&[old], "").succeeds();
        let uid = t.uid(&name);
        // This version puts a nodePort back on any LoadBalancer that had one.
        let is_kept = pointer == "/spec/ports" && t.minor_version() == 29;
        let expected = if is_kept { t.get(&name).pointer(&pointer).cloned() } else { fresh };
        t.settle(&[new], "");
        assert_eq!((t.get(&name).pointer(&pointer), t.uid(&name)), (expected.as_ref(), uid), "{pointer}");
        t.delete(&name);
    }
}

#[test]
fn a_default_of_a_crd_gives_way_to_a_field_that_excludes_it() {
    let t = Test::new();
    let mut definition = crd(&["url", "path"]);
    let spec = &mut definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    spec["properties"]["path"]["default"] = json!("/old");
    spec["x-kubernetes-validations"] = json!([{"rule": "!has(self.url) || !has(self.path)"}]);
    t.settle(&[definition.clone(), widget("w", json!({}))], "");
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["path"] =
        json!({"type": "string"});
    t.patch("Widget/w", json!({"metadata": {"labels": {"a": "b"}}}));
    t.settle(&[definition.clone(), widget("w", json!({}))], "");
    t.settle(&[definition, widget("w", json!({"url": "x"}))], "").prints("-  path: /old");
    assert_eq!(t.get("Widget/w")["spec"], json!({"url": "x"}));
}

#[test]
fn what_an_update_cannot_end_is_a_warning_that_offers_the_replace() {
    let t = Test::new();
    let queue = |spec| of_spec(job("x", json!({})), spec);
    for (old, new, id, field) in [
        (of_spec(service("x"), json!({"clusterIP": "None"})), service("x"), "Service $NS/x", "clusterIP"),
        (
            queue(json!({"suspend": true})),
            queue(json!({"suspend": true, "parallelism": 3})),
            "Job.batch $NS/x",
            "completions",
        ),
    ] {
        let (name, new) = (format!("{}/x", new["kind"].as_str().unwrap()), [new]);
        t.settle(&[old], "");
        let kept = t.get(&name)["spec"][field].take();
        t.settle(&new, "-o json").warning("differs-from-new", id).says(field).says("--allow-replace");
        t.settle(&new, "--allow-replace").prints("1 to replace");
        assert_ne!(t.get(&name)["spec"][field], kept);
        t.sync(&new, "--allow-replace").succeeds().prints("No changes").omits("warning");
    }
}

#[test]
fn a_refusal_names_the_immutable_field_and_no_other() {
    let t = Test::new();
    let mut grown = stateful_set("x", 0, Value::Null).with(json!({"spec": {"minReadySeconds": 5}}));
    grown["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"] = json!("2Gi");
    let frozen = |value: &str| config("x", json!({"a": "1", "b": value})).with(json!({"immutable": true}));
    for (old, new, field) in [
        (stateful_set("x", 0, Value::Null), grown, "spec.volumeClaimTemplates[0].spec.resources.requests.storage"),
        (job("x", json!({})), job("x", image("app:2")), "spec.template.spec.containers[name=main].image"),
        (pvc("x"), of_spec(pvc("x"), json!({"volumeMode": "Block"})), "spec.volumeMode"),
        (frozen("1"), frozen("2"), "data.b"),
    ] {
        t.sync(&[old], "").succeeds();
        t.sync(&[new], "").fails().says(&format!("cannot be updated in place: {field} would change: "));
    }
}

#[test]
fn an_immutable_field_may_be_dropped_if_a_new_object_would_get_the_same() {
    let t = Test::private();
    let class = object("storage.k8s.io/v1", "StorageClass", "standard", json!({"provisioner": "example.com/none"}));
    t.create(class.annotated("storageclass.kubernetes.io/is-default-class", "true"));
    let claim = |name: &str, class: Value| {
        let mut claim = of_spec(pvc(name), json!({"volumeName": ""})).annotated("kubeplan.dev/replace", "true");
        claim["spec"]["storageClassName"] = class;
        claim
    };
    t.settle(&[claim("named", json!("standard")), claim("null", Value::Null)], "");
    t.as_manager("binder").patch("PersistentVolumeClaim/null", json!({"spec": {"volumeName": "pv"}}));
    t.sync(&[claim("named", Value::Null), claim("null", Value::Null)], "").succeeds().prints("No changes");
    let uid = t.uid("PersistentVolumeClaim/named");
    t.settle(&[claim("named", Value::Null).annotated("a", "b"), claim("null", Value::Null)], "").prints("1 to update");
    assert_eq!(t.uid("PersistentVolumeClaim/named"), uid);
}

#[test]
fn managed_fields_of_removed_crd_versions_are_repaired_even_in_the_run_that_removes_them() {
    for same_run in [false, true] {
        let t = Test::new();
        let objects = |size: &str, versions: &[&str]| {
            let mut definition = crd(&["size"]);
            let all = definition["spec"]["versions"].as_array_mut().unwrap();
            let first = all[0].clone();
            all.extend(versions.iter().map(|name| first.clone().with(json!({"name": name, "storage": false}))));
            [definition, widget("w", json!({"size": size}))]
        };
        t.settle(&objects("1", &["v1alpha1", "v1beta1"]), "");
        let path =
            |version: &str| format!("/apis/$NS.example.com/{version}/namespaces/$NS/widgets/w?fieldManager=operator");
        for version in ["v1alpha1", "v1beta1"] {
            let label = json!({"metadata": {"labels": {version: "yes"}}});
            assert_eq!(t.request("PATCH", &path(version), Some(&label)).0, 200);
        }
        if !same_run {
            t.sync(&objects("1", &[]), "").succeeds();
            eventually("the versions are gone", || t.request("GET", &path("v1beta1"), None).0 == 404);
        }
        t.sync(&objects("2", &[]), "").succeeds();
        eventually("the versions are gone", || t.request("GET", &path("v1beta1"), None).0 == 404);
        t.settle(&objects("3", &[]), "");
        let live = t.get("Widget/w");
        let entries = live["metadata"]["managedFields"].as_array().unwrap();
        let theirs: Vec<_> = entries.iter().filter(|entry| entry["manager"] == "operator").collect();
        let labels = &theirs[0]["fieldsV1"]["f:metadata"]["f:labels"];
        assert_eq!(
            (&live["spec"]["size"], theirs.len(), labels),
            (&json!("3"), 1, &json!({"f:v1alpha1": {}, "f:v1beta1": {}}))
        );
    }
}
