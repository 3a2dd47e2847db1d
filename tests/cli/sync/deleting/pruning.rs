//! What is deleted, and what never is.

use crate::sync::fixtures::*;

#[test]
fn one_object_under_another_api_or_namespace_is_not_deleted() {
    let t = Test::new();
    let scaler = |version: &str| {
        let spec =
            json!({"maxReplicas": 3, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}});
        object(&format!("autoscaling/{version}"), "HorizontalPodAutoscaler", "web", json!({"spec": spec}))
    };
    let reader = object("rbac.authorization.k8s.io/v1", "ClusterRole", "$NS", json!({}));
    let subject = json!({"kind": "Pod", "namespace": "$NS", "name": "p"});
    let old_event = object("v1", "Event", "e", json!({"involvedObject": subject}));
    let new_event = object("events.k8s.io/v1", "Event", "e", json!({"regarding": subject}));
    t.settle(&[scaler("v1"), reader.clone().in_namespace("ignored"), old_event], "");
    let uids = || ["HorizontalPodAutoscaler/web", "ClusterRole/$NS", "Event/e"].map(|object| t.uid(object));
    let before = uids();
    t.settle(&[scaler("v2"), reader, new_event], "").prints("0 to destroy");
    assert_eq!(uids(), before);
}

#[test]
fn objects_that_only_carry_our_label_are_not_pruned() {
    let t = Test::new();
    let endpoints = object(
        "v1",
        "Endpoints",
        "manual",
        json!({"subsets": [{"addresses": [{"ip": "192.0.2.1"}], "ports": [{"port": 80}]}]}),
    );
    t.settle(&[service("web"), endpoints, note("a")], "");
    eventually("the label is copied", || t.exists("Endpoints/web") && t.is_labelled("Endpoints/web"));
    t.create(note("copy").with(json!({"metadata": {"labels": t.get("ConfigMap/a")["metadata"]["labels"]}})));
    let uid = t.uid("Endpoints/web");
    assert_eq!(actions(&t.settle(&[service("web"), note("a")], "-o json").json()), ["destroy Endpoints/manual"]);
    assert!(t.exists("ConfigMap/copy") && t.uid("Endpoints/web") == uid);
}

#[test]
fn a_namespace_with_foreign_content_needs_allow_cascade() {
    let t = Test::new();
    let inside = [deployment("web", 1, json!({})), service("web")].map(|object| object.in_namespace("$NS-old"));
    t.settle(&[&inside[..], &[namespace("$NS-old"), note("a")]].concat(), "");
    let old = t.in_namespace("$NS-old");
    eventually("controllers have filled the namespace", || !old.list("Pod").is_empty() && old.exists("Endpoints/web"));
    t.sync(&[note("a")], "--dry-run").succeeds().prints("3 to destroy").omits("deprecated");

    old.create(note("theirs"));
    t.sync(&[note("a")], "-o json")
        .fails()
        .error("cascade-delete", "Namespace $NS-old")
        .says("also deletes what is not ours: ConfigMap $NS-old/theirs\n")
        .says("--allow-cascade");
    assert!(old.exists("Deployment/web"));
    t.settle(&[note("a")], "--allow-cascade").prints("ConfigMap $NS-old/theirs");
    assert!(!t.exists("Namespace/$NS-old"));
}

#[test]
fn content_that_arrives_after_the_plan_still_protects_its_namespace() {
    let t = Test::new();
    t.sync(&[namespace("$NS-old"), note("held").with_finalizer()], "").succeeds();
    let mut run = t.kubeplan("delete --name shop -o json").spawn();
    run.wait_for("waiting for ConfigMap");
    t.in_namespace("$NS-old").create(note("late"));
    t.let_go("ConfigMap/held");
    run.wait().fails().error("cascade-delete", "Namespace $NS-old").says("ConfigMap $NS-old/late");
    assert!(!t.is_terminating("Namespace/$NS-old"));
}

#[test]
fn a_namespace_that_holds_what_stays_is_released() {
    let t = Test::new();
    let (stays, kept) = (
        note("stays").in_namespace("$NS-a"),
        note("kept").in_namespace("$NS-b").annotated("kubeplan.dev/keep", "true"),
    );
    t.settle(&[namespace("$NS"), namespace("$NS-a"), namespace("$NS-b"), stays.clone(), kept], "--adopt");
    let report = t.settle(&[stays], "--allow-cascade -o json").json();
    assert_eq!((&report["summary"]["release"], &report["summary"]["destroy"]), (&json!(4), &json!(0)));
    for name in ["Namespace/$NS", "Namespace/$NS-a", "Namespace/$NS-b"] {
        assert!(!t.is_terminating(name) && !t.is_labelled(name));
    }
}

#[test]
fn a_crd_with_foreign_instances_needs_allow_cascade() {
    let t = Test::new();
    t.settle(&[crd(&[]), widget("ours", json!({})), note("a")], "");
    t.create(namespace("$NS-team"));
    t.in_namespace("$NS-team").create(widget("theirs", json!({})));
    t.sync(&[note("a")], "-o json")
        .fails()
        .error("cascade-delete", "CustomResourceDefinition.apiextensions.k8s.io widgets.$NS.example.com")
        .says("Widget $NS-team/theirs\n");

    let blind =
        t.proxy(|request| if request.path().ends_with("/v1/widgets") { Fault::status(403) } else { Fault::None });
    t.kubeplan(&format!("{SYNC} -o json"))
        .kubeconfig(&blind.kubeconfig)
        .run()
        .fails()
        .error("cascade-delete", "CustomResourceDefinition.apiextensions.k8s.io widgets.$NS.example.com")
        .says("cannot be checked");
    assert!(t.exists("Widget/ours"));
    t.settle(&[note("a")], "--allow-cascade");
    assert!(!t.exists(CRD));
}

#[test]
fn kept_objects_lose_only_their_label() {
    let t = Test::new();
    let marks = [
        ("kubeplan.dev/keep", "true"),
        ("helm.sh/resource-policy", "keep"),
        ("argocd.argoproj.io/sync-options", "Validate=false, Prune=false"),
        ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
        ("kapp.k14s.io/delete-strategy", "orphan"),
    ];
    let objects: Vec<_> = marks
        .iter()
        .enumerate()
        .map(|(n, (key, value))| note(&format!("c{n}")).annotated(key, value))
        .chain([note("c5")])
        .collect();
    t.settle(&objects, "");
    t.patch("ConfigMap/c5", json!({"metadata": {"annotations": {"kubeplan.dev/keep": "true"}}}));
    t.run("delete --name shop --max-deletes 0").succeeds().prints("6 released");
    for name in (0..6).map(|n| format!("ConfigMap/c{n}")) {
        assert!(!t.is_labelled(&name) && t.get(&name)["data"]["a"] == "1", "{name}");
    }
}

#[test]
fn max_deletes_refuses_the_whole_plan() {
    let t = Test::new();
    t.settle(&[note("a"), note("b"), note("c")], "");
    t.sync(&[note("new")], "--max-deletes 2 -o json").fails().error("max-deletes", None).says("3 objects");
    assert!(t.exists("ConfigMap/a") && !t.exists("ConfigMap/new"));
    t.settle(&[note("new")], "--max-deletes 3");
}

#[test]
fn an_object_that_moves_to_another_set_is_left_to_it() {
    let t = Test::new();
    t.settle(&[note("moved"), note("early").with_finalizer(), note("a")], "");
    t.write("b.yaml", note("moved").to_string());
    t.run("sync -f b.yaml --name b -o json")
        .fails()
        .error("foreign-object", "ConfigMap $NS/moved")
        .says("belongs to the set $NS/shop")
        .says("--adopt=set:shop");

    // The move happens after the first set has planned to delete the object.
    let mut run = t.syncing(&[note("a")], "-o json").spawn();
    run.wait_for("waiting for ConfigMap $NS/early");
    t.run("sync -f b.yaml --name b --adopt=set:shop").succeeds();
    t.let_go("ConfigMap/early");
    run.wait().succeeds().warning("object-changed", "ConfigMap $NS/moved");
    t.assert_settled();
    t.run("diff -f b.yaml --name b --exit-code").succeeds();

    t.run(&format!("{SYNC} -n $NS-two --create-namespace")).succeeds().prints("1 to create, 0 to update, 0 to destroy");
    assert!(t.exists("ConfigMap/a"));
}

#[test]
fn a_kind_that_is_gone_leaves_the_inventory_quietly() {
    let t = Test::new();
    t.apply(crd(&[]));
    t.settle(&[widget("w", json!({})), note("a")], "");
    t.delete(CRD);
    eventually("the CRD is gone", || !t.exists(CRD));
    eventually("the kind leaves the inventory", || {
        t.sync(&[note("a")], "").succeeds().omits("warning");
        t.kinds() == "ConfigMap"
    });
}

/// An APIService that is down holds every Namespace of its cluster, hence a cluster of its own.
#[test]
fn a_group_that_is_down_is_unknown_and_explains_a_stuck_namespace() {
    let t = Test::private();
    t.settle(&[note("a"), namespace("$NS-old")], "");
    let spec = json!({
        "group": "down.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
        "insecureSkipTLSVerify": true, "service": {"namespace": "$NS", "name": "absent"},
    });
    t.create(object("apiregistration.k8s.io/v1", "APIService", "v1.down.example.com", json!({"spec": spec})));
    let kinds = "ConfigMap,Namespace,Thing.down.example.com";
    t.patch(
        "ConfigMap/kubeplan.shop",
        json!({"metadata": {"annotations": {"applyset.kubernetes.io/contains-group-kinds": kinds}}}),
    );
    eventually("the group is stale", || {
        t.run(&format!("{SYNC} --dry-run")).stderr.contains("members of kind Thing are unknown")
    });

    t.sync(&[note("b"), namespace("$NS-old")], "").succeeds();
    assert_eq!(t.kinds(), kinds);
    t.sync(&[object("down.example.com/v1", "Thing", "t", json!({}))], "-o json")
        .fails()
        .error("api-unavailable", "Thing.down.example.com t");
    t.run("delete --name shop -o json").fails().error("api-unavailable", None);
    t.sync(&[note("b")], "-o json").fails().error("cascade-delete", "Namespace $NS-old").says("down.example.com");
    t.sync(&[note("b")], "--timeout 6s --force-finalizers --allow-cascade")
        .fails()
        .prints("the delete waits for it")
        .says("APIService v1.down.example.com is down");
    assert!(t.is_terminating("Namespace/$NS-old"));
}

#[test]
fn a_member_that_stays_is_not_left_to_the_garbage_collector() {
    let t = Test::new();
    t.settle(&[account("generator")], "");
    let owner = json!({"apiVersion": "v1", "kind": "ServiceAccount", "name": "generator", "uid": t.uid("ServiceAccount/generator")});
    t.create(note("child").with(json!({"metadata": {"ownerReferences": [owner]}})));
    t.sync(&[note("child")], "--adopt -o json")
        .fails()
        .error("garbage-collection", "ConfigMap $NS/child")
        .says("owner ServiceAccount $NS/generator");
    t.patch("ConfigMap/child", json!({"metadata": {"ownerReferences": null}}));
    t.settle(&[note("child")], "--adopt");
}

#[test]
fn a_copy_of_a_member_is_foreign_and_a_kept_pvc_keeps_its_namespace() {
    let t = Test::new();
    let pvc = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let pvcs = json!([{"metadata": {"name": "data", "annotations": {"kubeplan.dev/keep": "true"}}, "spec": pvc}]);
    let db =
        deployment("db", 1, json!({})).with(json!({"kind": "StatefulSet", "spec": {"volumeClaimTemplates": pvcs}}));
    t.sync(&[namespace("$NS-own"), note("a")], "-n $NS-own").succeeds();
    let own = t.in_namespace("$NS-own");
    own.create(note("backup").with(json!({"metadata": {"labels": own.get("ConfigMap/a")["metadata"]["labels"]}})));
    t.run("delete --name shop -n $NS-own -o json")
        .fails()
        .error("cascade-delete", "Namespace $NS-own")
        .says("not ours: ConfigMap $NS-own/backup")
        .warning("not-a-member", "ConfigMap $NS-own/backup");

    t.sync(&[namespace("$NS-own"), db], "-n $NS-own").succeeds();
    eventually("the PVC is made", || own.exists("PersistentVolumeClaim/data-db-0"));
    t.run("delete --name shop -n $NS-own").succeeds().prints("releasing Namespace $NS-own");
    assert!(own.get("PersistentVolumeClaim/data-db-0")["metadata"]["deletionTimestamp"].is_null());
}
