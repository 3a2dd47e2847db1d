//! Objects that move between sets, and sets that leave the Stack.

use super::*;

#[test]
fn an_object_that_moves_is_handed_over_whichever_set_runs_first() {
    let t = Test::new();
    let stack = |first: &[Value], second: &[Value]| {
        t.stack(json!({"sets": [t.set("first", first), needing(t.set("second", second), &["first"])]}));
    };
    stack(&[note("a"), secret("down", json!({"a": "1"}))], &[note("b"), account("up")]);
    t.run("sync").succeeds();
    let uids = || [t.uid("Secret/down"), t.uid("ServiceAccount/up")];
    let before = uids();

    stack(&[note("a"), account("up")], &[note("b"), account("up")]);
    t.run("sync -o json").fails().error("duplicate-object", "ServiceAccount $NS/up");
    stack(&[note("a"), account("up")], &[note("b"), secret("down", json!({"a": "2"}))]);
    t.run("sync --only set:first")
        .succeeds()
        .prints("Secret $NS/down is not pruned: it is handed over to the set second");
    t.write("second.yaml", "kind: [");
    t.run("sync --only set:first -o json").fails().error("unmet-dependency", None);
    stack(&[note("a"), account("up")], &[note("b"), secret("down", json!({"a": "2"}))]);
    assert_eq!(steps(&t.run("sync -o json").succeeds().json()), ["second: update Secret/down"]);

    stack(&[note("a"), secret("down", json!({"a": "2"}))], &[note("b"), account("up")]);
    t.run("diff --save-plan plan.json").succeeds().prints("adopted from the set $NS/first");
    t.run("sync --plan plan.json").succeeds().prints("Done: 0 created, 2 updated, 0 destroyed");
    assert_eq!(uids(), before);
    t.run("sync -f first.yaml --name first --dry-run --exit-code").succeeds();
}

#[test]
fn a_set_that_has_left_is_reported_and_deleted_only_on_request() {
    let t = Test::new();
    let stays = t.set("stays", &[note("s")]);
    let resources = needing(t.set("resources", &[widget("w", json!({})), note("moves")]), &["operator"]);
    t.stack(json!({"sets": [stays, t.set("operator", &[crd(&[]), namespace("$NS-x")]), resources]}));
    t.run("sync").succeeds();
    // On its own it stays in its Stack.
    t.run("sync -f operator.yaml --name operator").succeeds();
    let uid = t.uid("ConfigMap/moves");

    t.stack(json!({"sets": [t.set("stays", &[note("s"), note("moves"), note("in").in_namespace("$NS-x")])]}));
    t.run("diff -o json")
        .succeeds()
        .warning("left-stack", None)
        .says("$NS/operator has left")
        .says("$NS/resources has left");
    // With another -n the same Stack makes other sets.
    t.run("diff -n default --adopt --prune-sets").succeeds().omits("tearing down");
    for verb in ["sync", "delete"] {
        let line = format!("{verb} --prune-sets --only set:res* -o json");
        t.run(&line).fails().error("unmet-dependency", "ConfigMap $NS/moves");
    }
    t.run("sync --prune-sets --max-deletes 1 -o json").fails().error("max-deletes", None);
    let report = t.run("sync --prune-sets -o json").succeeds().omits("this is the plan now").json();
    let crd = format!("operator: destroy {}", CRD.replace("$NS", &t.ns));
    let namespace = format!("operator: release Namespace/{}-x", t.ns);
    assert_eq!(steps(&report)[2..], ["resources: destroy Widget/w".into(), crd, namespace]);
    assert_eq!(t.uid("ConfigMap/moves"), uid);
    assert!(!t.exists("ConfigMap/kubeplan.operator") && t.in_namespace("$NS-x").exists("ConfigMap/in"));
    t.run("diff --exit-code").succeeds().omits("warning");
}

#[test]
fn a_job_that_has_run_and_gone_does_not_run_again_in_its_new_set() {
    let t = Test::new();
    let migrate =
        |image: &str| job("migrate", json!({"image": image})).with(json!({"spec": {"ttlSecondsAfterFinished": 600}}));
    t.stack(json!({"sets": [t.set("old", &[note("a"), migrate("app:1")])]}));
    t.run("sync").succeeds();
    t.delete("Job/migrate");
    let moved =
        |image| t.stack(json!({"sets": [t.set("old", &[note("a")]), t.set("new", &[note("b"), migrate(image)])]}));
    moved("app:2");
    t.run("diff").succeeds().prints("2 to create");
    moved("app:1");
    t.run("sync --only set:old").succeeds();
    assert_eq!(steps(&t.run("sync -o json").succeeds().json()), ["new: create ConfigMap/b"]);
    t.run("sync").succeeds().prints("No changes.");
    t.run("sync -f new.yaml --name new --dry-run --exit-code").succeeds();
}

#[test]
fn a_set_that_has_taken_an_object_over_can_be_rolled_back() {
    let t = Test::new();
    t.stack(json!({"sets": [t.set("a", &[note("a"), config("moves", json!({"v": "1"}))]), t.set("b", &[note("b")])]}));
    t.run("sync").succeeds();
    let b = t.set("b", &[note("b"), config("moves", json!({"v": "2"})), deployment("web", 1, json!({}))]);
    t.stack(json!({"sets": [t.set("a", &[note("a")]), b]}));
    t.run("sync --wait --timeout 1s --rollback-on-failure").fails().omits("failed too");
    assert!(t.get("ConfigMap/moves")["data"]["v"] == "1" && !t.exists("Deployment/web"));
}

#[test]
fn a_pvc_that_a_workload_of_another_set_mounts_is_not_deleted() {
    let t = Test::new();
    let volume = json!({"name": "d", "persistentVolumeClaim": {"claimName": "data"}});
    let web = deployment("web", 1, json!({}))
        .with(json!({"spec": {"template": {"spec": {"nodeName": "node", "volumes": [volume]}}}}));
    t.stack(json!({"sets": [t.set("a", &[note("a"), pvc("data")]), t.set("b", &[web])]}));
    t.run("sync").succeeds();
    eventually("its Pod exists", || !t.list("Pod").is_empty());
    t.set("a", &[note("a")]);
    t.run("sync -o json").fails().error("pvc-in-use", "PersistentVolumeClaim $NS/data");
}

#[test]
fn a_set_that_has_left_keeps_the_guards_of_its_latest_sync() {
    let t = Test::new();
    let header = object("kubeplan.dev/v1", "Template", "db", json!({"spec": {"deny": ["data-loss"]}}));
    let stays = t.set("stays", &[note("s")]);
    t.stack(json!({"sets": [stays, t.set("db", &[header, pvc("data").annotated("kubeplan.dev/keep", "false")])]}));
    t.run("sync").succeeds();
    t.bind("data");
    t.stack(json!({"sets": [stays]}));
    t.run("sync --prune-sets -o json").fails().error("denied-effect", "PersistentVolumeClaim $NS/data");
    t.run("diff --prune-sets --allow data-loss").succeeds().prints("1 to destroy");
}
