//! Phases, finalizers, and deletes that are stuck.

use crate::sync::fixtures::*;

#[test]
fn many_namespaces_share_one_list_of_each_kind_and_are_guarded_all_the_same() {
    let t = Test::new();
    let namespaces = Vec::from_iter((0..12).map(|index| namespace(&format!("$NS-{index}"))));
    t.sync(&namespaces, "").succeeds();
    t.in_namespace("$NS-7").apply(note("theirs"));
    let proxy = t.proxy(|_| Fault::None);
    let delete = |kubeconfig| t.kubeplan("delete --name shop --dry-run -o json").kubeconfig(kubeconfig).run().fails();
    let refused = delete(&proxy.kubeconfig).error("cascade-delete", "Namespace $NS-7");
    assert_eq!(refused.json()["errors"].as_array().unwrap().len(), 1);
    assert!(proxy.requests().iter().all(|request| !request.path().ends_with("-7/configmaps")));

    let narrow =
        t.proxy(|request| if request.path() == "/api/v1/configmaps" { Fault::status(403) } else { Fault::None });
    delete(&narrow.kubeconfig).says("also deletes what is not ours: ConfigMap $NS-7/theirs");
}

#[test]
fn a_held_object_keeps_the_next_phase_from_beginning_and_is_watched() {
    let t = Test::new();
    let objects =
        [crd(&[]), widget("w", json!({})), deployment("operator", 1, json!({})), note("settings"), role("operator")];
    t.settle(&objects, "");
    t.hold("Widget/w");
    let proxy = t.proxy(|_| Fault::None);
    let mut run = t.kubeplan("delete --name shop").kubeconfig(&proxy.kubeconfig).spawn();
    run.wait_for("waiting for Widget $NS/w").wait_for("finalizer example.com/hold (added by holder)");
    let deleted: Vec<_> = proxy.writes().into_iter().filter(|request| request.method == "DELETE").collect();
    assert!(deleted.len() == 1 && !t.is_terminating("Deployment/operator"), "{deleted:?}");

    // Only the open watch can tell it: no read of the kind comes between the release and the next phase.
    proxy.wait_for(|request| request.is_watch());
    proxy.clear();
    t.let_go("Widget/w");
    let output = run.wait().succeeds();
    assert!(
        proxy
            .requests()
            .iter()
            .take_while(|request| request.method != "DELETE")
            .all(|request| !request.path().contains("/widgets"))
    );
    let order: Vec<_> =
        output.stdout.lines().filter_map(|line| line.strip_prefix("* destroyed ")?.split(' ').next()).collect();
    assert_eq!(order, ["Widget", "Deployment", "ConfigMap", "Role", "CustomResourceDefinition"]);
    assert!(t.list("Pod").is_empty() && !t.exists("ConfigMap/kubeplan.shop"));
}

#[test]
fn at_the_deadline_a_stuck_delete_explains_itself_and_leaves_the_rest() {
    let t = Test::new();
    t.settle(&[secret("held", json!({"a": "value"})), deployment("operator", 0, json!({})), note("stays")], "");
    t.hold("Secret/held");
    let stuck = t.sync(&[note("stays")], "--timeout 1s").fails();
    let stuck = stuck
        .says("Secret $NS/held is not gone after 1s: held for")
        .says("example.com/hold (added by holder)")
        .says("--force-finalizers");
    stuck.prints("Failed:\n  destroy Secret $NS/held (it is deleted, and still terminating)\nNot done:\n  destroy Deployment $NS/operator\n");
    assert!(!t.is_terminating("Deployment/operator") && !t.exists("Lease/kubeplan.shop"));
    assert_eq!(t.kinds(), "ConfigMap,Deployment.apps,Secret");

    t.settle(&[note("stays")], "--timeout 1s --force-finalizers -o json")
        .warning("finalizer-removed", "Secret $NS/held")
        .says("example.com/hold");
    assert_eq!(t.kinds(), "ConfigMap");
}

#[test]
fn a_stuck_namespace_names_its_content_and_nobody_elses_finalizer_is_forced() {
    let t = Test::new();
    t.sync(&[namespace("$NS-own"), note("a")], "-n $NS-own").succeeds();
    let own = t.in_namespace("$NS-own");
    own.create(note("theirs").with_finalizer());
    let mut run = t.kubeplan("delete --name shop -n $NS-own --allow-cascade").spawn();
    eventually("the inventory has gone with the namespace", || {
        !own.exists("ConfigMap/kubeplan.shop")
            && own.get("ConfigMap/theirs")["metadata"]["deletionTimestamp"].is_string()
    });
    run.signal(Signal::KILL).wait().exits(KILLED);

    let stuck = t.run("delete --name shop -n $NS-own --timeout 1s --force-finalizers -o json").fails();
    stuck
        .error("delete-stuck", "Namespace $NS-own")
        .says("it waits for ConfigMap $NS-own/theirs (held for")
        .says("leaves Kubernetes' own finalizers alone");
    assert!(own.exists("ConfigMap/theirs"));
}

#[test]
fn volume_protection_is_never_forced_and_names_the_pod() {
    let t = Test::new();
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    t.settle(&[object("v1", "PersistentVolumeClaim", "data", json!({"spec": spec}))], "");
    let mounted = json!({"spec": {"nodeName": "$NS", "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}});
    eventually("Pods can be made", || t.exists("ServiceAccount/default"));
    t.create(object("v1", "Pod", "user", pod_template("user", json!({}))).with(mounted));
    t.run("delete --name shop --timeout 1s --force-finalizers -o json")
        .fails()
        .error("delete-stuck", "PersistentVolumeClaim $NS/data")
        .says("kubernetes.io/pvc-protection")
        .says("it waits for Pod $NS/user");
    assert!(t.exists("PersistentVolumeClaim/data"));
}

#[test]
fn gone_means_that_uid_and_a_recreated_object_is_left_alone() {
    let t = Test::new();
    eventually("the default account exists", || t.exists("ServiceAccount/default"));
    t.settle(&[account("default"), note("a")], "--adopt");
    t.hold("ServiceAccount/default");
    // No watch gets through, so the run learns of the end only from a list, which has the new account in it.
    let expired = r#"{"type":"ERROR","object":{"kind":"Status","code":410}}"#;
    let proxy = t.proxy(
        move |request| if request.is_watch() { Fault::Answer(200, format!("{expired}\n")) } else { Fault::None },
    );
    let mut run = t.syncing(&[note("a")], "").kubeconfig(&proxy.kubeconfig).spawn();
    proxy.wait_for(|request| request.is_watch());
    let uid = t.uid("ServiceAccount/default");
    t.let_go("ServiceAccount/default");
    run.wait().succeeds();
    eventually("the account is recreated", || {
        t.find("ServiceAccount/default").is_some_and(|account| account["metadata"]["uid"] != uid)
    });
}

#[test]
fn declared_order_is_reversed() {
    let t = Test::new();
    let needs = |object: Value, other: &str| object.annotated("config.kubernetes.io/depends-on", other);
    let objects = [
        needs(note("b"), "/namespaces/$NS/ServiceAccount/a"),
        account("a"),
        needs(role("c"), "/ConfigMap/b"),
        account("d").annotated("kubeplan.dev/wave", "1"),
    ];
    assert_eq!(column(&t.settle(&objects, "-o json").json(), "name"), json!(["a", "b", "c", "d"]));
    assert_eq!(column(&t.run("delete --name shop -o json").succeeds().json(), "name"), json!(["d", "c", "b", "a"]));
}

#[test]
fn what_has_a_finalizer_goes_before_any_workload_except_for_volumes() {
    let t = Test::new();
    let spec = json!({"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "storageClassName": "$NS", "hostPath": {"path": "/data"}});
    let volume = object("v1", "PersistentVolume", "$NS", json!({"spec": spec})).with_finalizer();
    t.settle(
        &[
            volume,
            note("early").with_finalizer().annotated("kubeplan.dev/wave", "-1"),
            deployment("operator", 0, json!({})),
        ],
        "",
    );
    let plan = t.run("delete --name shop --dry-run -o json").succeeds().json();
    assert_eq!(column(&plan, "kind"), json!(["ConfigMap", "Deployment", "PersistentVolume"]));
}
