//! Changes that an apply alone cannot make.

use super::addresses::node_port;
use crate::sync::fixtures::*;

fn data_pvc(mode: &str) -> Value {
    pvc("data").with(json!({"spec": {"accessModes": [mode]}}))
}

#[test]
fn the_switch_to_recreate_is_an_update_in_place() {
    let t = Test::new();
    t.settle(&[deployment("web", 0, json!({}))], "");
    let uid = t.uid("Deployment/web");
    let recreate = deployment("web", 0, image("app:2")).with(json!({"spec": {"strategy": {"type": "Recreate"}}}));
    t.settle(&[recreate], "").prints("-  rollingUpdate:").prints("+  type: Recreate").omits("not checked");
    assert_eq!(
        (t.get("Deployment/web")["spec"]["strategy"].take(), t.uid("Deployment/web")),
        (json!({"type": "Recreate"}), uid)
    );
}

#[test]
fn an_immutable_field_takes_an_opt_in_whatever_the_wording() {
    let t = Test::new();
    let objects = |v: &str| {
        let selected =
            json!({"spec": {"selector": {"matchLabels": {"v": v}}, "template": {"metadata": {"labels": {"v": v}}}}});
        [
            deployment("web", 0, json!({})).with(selected),
            deployment("db", 0, json!({})).with(json!({"kind": "StatefulSet", "spec": {"serviceName": v}})),
            job("once", image(v)),
            binding("b", "Role", v, "default"),
            config("frozen", json!({"a": v})).with(json!({"immutable": true})),
            service("headless").with(json!({"spec": {"clusterIP": (v == "b").then_some("None")}})),
            node_port(&t, "fixed", 0)
                .with(json!({"spec": {"clusterIP": if v == "a" { "10.96.0.71" } else { "10.96.0.72" }}})),
        ]
    };
    t.settle(&objects("a"), "");
    let uid = t.uid("Deployment/web");
    let refused = t.sync(&objects("b"), "-o json").fails().error("immutable-field", "Deployment.apps $NS/web");
    assert_eq!(refused.stdout.matches("add --allow-replace").count(), 7);
    t.sync(&objects("b"), "--allow-replace --max-deletes 6 -o json").fails().error("max-deletes", None);
    assert_eq!(t.uid("Deployment/web"), uid);
    t.settle(&objects("b"), "--allow-replace").prints("7 replaced");
    assert_ne!(t.uid("Deployment/web"), uid);
}

#[test]
fn an_object_is_not_deleted_if_it_cannot_be_recreated() {
    let t = Test::new();
    t.settle(&[deployment("web", 0, json!({}))], "");
    let uid = t.uid("Deployment/web");
    for spec in [json!({"replicas": -1}), json!({"selector": {"matchLabels": {"app": "unmatched"}}})] {
        t.sync(&[deployment("web", 0, json!({})).with(json!({"spec": spec}))], "--allow-replace")
            .fails()
            .omits("replacing");
    }
    assert_eq!(t.uid("Deployment/web"), uid);
}

#[test]
fn a_pvc_needs_its_own_annotation_and_a_kept_object_is_never_replaced() {
    let t = Test::new();
    t.settle(&[data_pvc("ReadWriteOnce")], "");
    t.sync(&[data_pvc("ReadWriteMany")], "--allow-replace -o json")
        .fails()
        .error("immutable-field", "PersistentVolumeClaim $NS/data")
        .says("loses its data");
    t.settle(&[data_pvc("ReadWriteMany").annotated("kubeplan.dev/replace", "true")], "").prints("1 replaced");
    t.patch("PersistentVolumeClaim/data", json!({"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}}));
    t.sync(&[data_pvc("ReadWriteOnce").annotated("kubeplan.dev/replace", "true")], "-o json")
        .fails()
        .error("immutable-field", "PersistentVolumeClaim $NS/data")
        .says("marked to be kept");
}

#[test]
fn a_terminating_member_is_awaited_and_created_anew() {
    let t = Test::new();
    t.settle(&[note("a")], "");
    t.hold("ConfigMap/a");
    t.delete("ConfigMap/a");
    let mut run = t.syncing(&[config("a", json!({"a": "2"}))], "").spawn();
    run.wait_for("waiting for ConfigMap $NS/a");
    assert_eq!(t.get("ConfigMap/a")["data"]["a"], "1");
    t.let_go("ConfigMap/a");
    run.wait().succeeds();
    assert!(!t.is_terminating("ConfigMap/a") && t.get("ConfigMap/a")["data"]["a"] == "2");
}

fn quota(t: &Test, hard: Value) {
    t.create(object("v1", "ResourceQuota", "q", json!({"spec": {"hard": hard}})));
    eventually("the quota is in force", || t.get("ResourceQuota/q")["status"]["used"].is_object());
}

#[test]
fn a_recreate_is_accepted_if_only_the_old_object_blocks_it() {
    let t = Test::new();
    let sized = |mode, size| {
        data_pvc(mode)
            .annotated("kubeplan.dev/replace", "true")
            .with(json!({"spec": {"resources": {"requests": {"storage": size}}}}))
    };
    let fixed = |address| node_port(&t, "web", 2).with(json!({"spec": {"clusterIP": address}}));
    t.create(service("theirs").with(json!({"spec": {"clusterIP": "10.96.0.74"}})));
    t.settle(&[sized("ReadWriteOnce", "4Gi"), fixed("10.96.0.73")], "");
    quota(&t, json!({"requests.storage": "5Gi"}));
    let uids = [t.uid("PersistentVolumeClaim/data"), t.uid("Service/web")];
    t.sync(&[sized("ReadWriteMany", "6Gi"), fixed("10.96.0.74")], "--allow-replace -o json")
        .fails()
        .error("quota-exceeded", "PersistentVolumeClaim $NS/data")
        .error("address-conflict", "Service $NS/web");
    assert_eq!([t.uid("PersistentVolumeClaim/data"), t.uid("Service/web")], uids);
    t.sync(&[sized("ReadWriteMany", "5Gi"), fixed("10.96.0.75")], "--allow-replace --dry-run")
        .succeeds()
        .prints("2 to replace");
}

#[test]
fn members_go_early_for_a_quota_only_if_that_makes_room() {
    let t = Test::new();
    let exposed = |name, ports: &[u16]| {
        let ports: Vec<_> = ports.iter().map(|port| json!({"name": format!("p{port}"), "port": port})).collect();
        service(name).with(json!({"spec": {"type": "NodePort", "ports": ports}}))
    };
    t.settle(&[service("inner"), exposed("old", &[1, 2])], "");
    quota(&t, json!({"services.nodeports": "2"}));
    t.sync(&[exposed("new", &[1, 2, 3])], "-o json").fails().error("quota-exceeded", "Service $NS/new");
    assert!(t.exists("Service/inner") && t.exists("Service/old"));
    let plan = t.sync(&[exposed("new", &[1, 2])], "--dry-run -o json").succeeds().json();
    assert_eq!(actions(&plan), ["destroy Service/old", "create Service/new", "destroy Service/inner"]);
}

#[test]
fn a_stateful_set_that_takes_its_pvcs_along_is_guarded_like_them() {
    let t = Test::new();
    let db = |policy| {
        [stateful_set("db", 0, json!({"whenDeleted": "Delete"})).with(json!({"spec": {"podManagementPolicy": policy}}))]
    };
    t.settle(&db("OrderedReady"), "");
    t.sync(&db("Parallel"), "--allow-replace -o json")
        .fails()
        .error("immutable-field", "StatefulSet.apps $NS/db")
        .says("loses its data");
}

#[test]
fn a_pvc_that_a_workload_in_the_template_mounts_is_not_deleted() {
    let t = Test::new();
    let mounted = json!({"spec": {"template": {"spec": {"nodeName": "node", "volumes": [{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}]}}}});
    let web = deployment("web", 1, json!({})).with(mounted);
    t.sync(&[data_pvc("ReadWriteOnce"), web.clone()], "").succeeds();
    eventually("its Pod exists", || !t.list("Pod").is_empty());
    t.sync(&[data_pvc("ReadWriteMany").annotated("kubeplan.dev/replace", "true"), web.clone()], "-o json")
        .fails()
        .error("pvc-in-use", "PersistentVolumeClaim $NS/data");
    t.sync(&[web], "-o json").fails().error("pvc-in-use", "PersistentVolumeClaim $NS/data");
    assert!(!t.is_terminating("PersistentVolumeClaim/data"));
}

#[test]
fn defaults_go_with_the_fields_that_called_for_them() {
    let t = Test::new();
    let workload = |kind: &str, spec: Value| {
        deployment(&kind.to_lowercase(), 0, json!({}))
            .with(json!({"kind": kind, "spec": spec}))
            .with(json!({"spec": {"replicas": null}}))
    };
    let all = |spec: Value| ["StatefulSet", "DaemonSet"].map(|kind| workload(kind, spec.clone()));
    t.settle(&all(json!({"template": {"spec": {"serviceAccountName": "runner"}}})), "");
    t.settle(&all(json!({"updateStrategy": {"type": "OnDelete"}})), "").prints("-  serviceAccountName: runner");
    for object in ["StatefulSet/statefulset", "DaemonSet/daemonset"] {
        let spec = t.get(object)["spec"].take();
        assert!(
            spec["updateStrategy"] == json!({"type": "OnDelete"}) && !spec.to_string().contains("runner"),
            "{spec}"
        );
    }
}

#[test]
fn a_recreate_that_the_plan_could_not_check_is_checked_before_the_delete() {
    let t = Test::new();
    let pod = |container: Value| object("v1", "Pod", "p", json!({"spec": pod_template("p", container)["spec"]}));
    t.sync(&[account("first"), pod(json!({})).with(json!({"spec": {"serviceAccountName": "first"}}))], "").succeeds();
    let uid = t.uid("Pod/p");
    let broken = pod(json!({"volumeMounts": [{"name": "nope", "mountPath": "/nope"}]}))
        .with(json!({"spec": {"serviceAccountName": "second"}}));
    t.sync(&[account("first"), account("second"), broken], "--allow-replace --timeout 2s")
        .fails()
        .prints("not checked by the server")
        .says("cannot recreate Pod $NS/p");
    assert!(t.uid("Pod/p") == uid && !t.is_terminating("Pod/p"));
}

#[test]
fn a_quota_whose_count_lags_frees_no_more_than_it_has_counted() {
    let t = Test::new();
    let sized = |mode, size| {
        data_pvc(mode)
            .annotated("kubeplan.dev/replace", "true")
            .with(json!({"spec": {"resources": {"requests": {"storage": size}}}}))
    };
    t.settle(&[sized("ReadWriteOnce", "5Gi")], "");
    let message =
        "exceeded quota: q, requested: requests.storage=10Gi, used: requests.storage=0, limited: requests.storage=5Gi";
    let refusal = json!({"kind": "Status", "code": 403, "reason": "Forbidden", "message": message}).to_string();
    let proxy = t
        .proxy(move |request| if request.method == "POST" { Fault::Answer(403, refusal.clone()) } else { Fault::None });
    t.syncing(&[sized("ReadWriteMany", "10Gi")], "--dry-run -o json")
        .kubeconfig(&proxy.kubeconfig)
        .run()
        .fails()
        .error("quota-exceeded", "PersistentVolumeClaim $NS/data");
}

#[test]
fn the_diff_of_a_replace_shows_what_is_lost_and_no_defaults() {
    let t = Test::new();
    let objects = |size: &str, address: &str| {
        let storage = data_pvc("ReadWriteOnce").with(json!({"spec": {"resources": {"requests": {"storage": size}}}}));
        let pvcs = json!([{"metadata": {"name": "data"}, "spec": storage["spec"]}]);
        [
            deployment("db", 0, json!({}))
                .with(json!({"kind": "StatefulSet", "spec": {"replicas": null, "volumeClaimTemplates": pvcs}})),
            service("web").with(json!({"spec": {"type": "NodePort", "clusterIP": address}})),
        ]
    };
    t.settle(&objects("1Gi", "10.96.0.76"), "");
    t.kubectl("scale statefulset/db --replicas 0").succeeds();
    let report = t.settle(&objects("2Gi", "10.96.0.77"), "--allow-replace -o json").json();
    let edit = |path: &str, value: Value| json!({"op": "replace", "path": path, "value": value});
    assert_eq!(
        column(&report, "patch"),
        json!([
            [
                edit("/spec/clusterIP", json!("10.96.0.77")),
                edit("/spec/clusterIPs/0", json!("10.96.0.77")),
                edit("/spec/ports/0/nodePort", json!("(assigned by the server)")),
            ],
            [
                edit("/spec/replicas", json!(1)),
                edit("/spec/volumeClaimTemplates/0/spec/resources/requests/storage", json!("2Gi")),
            ],
        ])
    );
    assert_eq!(t.get("StatefulSet/db")["spec"]["replicas"], 1);
}

#[test]
fn defaults_that_the_old_owner_held_are_not_shown_as_lost() {
    let t = Test::new();
    t.kubectl("create deployment web --image app:1 --replicas 0").succeeds();
    let labels = json!({"matchLabels": {"v": "2"}});
    let web = deployment("web", 0, json!({"name": "app"}))
        .with(json!({"spec": {"selector": labels, "template": {"metadata": {"labels": {"v": "2"}}}}}));
    let report = t.settle(&[web], "--adopt --allow-replace -o json").json();
    let edits = report["changes"][0]["patch"].as_array().unwrap().iter().filter(|edit| edit["op"] != "add");
    assert_eq!(edits.map(|edit| &edit["path"]).collect::<Vec<_>>(), ["/metadata/labels/app"]);
}

#[test]
fn the_default_priority_class_does_not_block_its_own_recreation() {
    let t = Test::private();
    let class = |value: u32| {
        object("scheduling.k8s.io/v1", "PriorityClass", "usual", json!({"value": value, "globalDefault": true}))
    };
    t.settle(&[class(1)], "");
    t.settle(&[class(2)], "--allow-replace").prints("1 replaced");
}

#[test]
fn a_field_that_the_new_crd_makes_mutable_is_updated_in_place() {
    let t = Test::new();
    let frozen = |fields: &[&str]| {
        let mut crd = crd(fields);
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["a"]["x-kubernetes-validations"] =
            json!([{"rule": "self == oldSelf", "message": "a is immutable"}]);
        crd
    };
    t.settle(&[frozen(&["a"]), widget("w", json!({"a": "1"}))], "");
    let uid = t.uid("Widget/w");
    t.sync(&[frozen(&["a", "b"]), widget("w", json!({"a": "2"}))], "-o json")
        .fails()
        .error("immutable-field", "Widget.$NS.example.com $NS/w")
        .says("--allow-replace");
    t.settle(&[crd(&["a"]), widget("w", json!({"a": "2"}))], "");
    assert_eq!(t.uid("Widget/w"), uid);
}
