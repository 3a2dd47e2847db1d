//! Data is lost only with consent. `src/plan/tests/data_loss.rs` has the table of what counts as which.

use crate::sync::fixtures::*;

const DATA: &str = "PersistentVolumeClaim/data";
const INVENTORY: &str = "ConfigMap/kubeplan.shop";

#[test]
fn a_bound_pvc_goes_only_with_consent_and_the_hint_keeps_it() {
    let t = Test::new();
    t.sync(&[note("a"), pvc("data"), pvc("spare"), pvc("unbound")], "").succeeds();
    t.bind("data");
    t.bind("spare");
    t.sync(&[note("a")], "--dry-run").fails();
    t.sync(&[note("a")], "-o markdown").fails().prints("| **data-loss** |");
    let refused =
        t.sync(&[note("a")], "--yes").fails().prints("! data-loss: PersistentVolumeClaim $NS/data is deleted");
    assert!(refused.stderr.find("kubeplan.dev/keep=true").unwrap() < refused.stderr.find("--allow data-loss").unwrap());
    assert!(!refused.stderr.contains("unbound") && t.is_alive("PersistentVolumeClaim/unbound"));

    t.follow_hint(&refused);
    t.sync(&[note("a")], "-o json").fails().error("denied-effect", "PersistentVolumeClaim $NS/spare");
    t.sync(&[note("a")], "--allow data-loss").succeeds().prints("2 destroyed, 1 released");
    assert!(t.is_alive(DATA) && !t.exists("PersistentVolumeClaim/spare"));
}

#[test]
fn an_environment_overrules_the_spec() {
    let t = Test::new();
    let template = header(json!({"deny": "data-loss", "environments": {"dev": {"allow": ["data-loss"]}, "prod": {}}}));
    t.sync(&[template.clone(), note("a"), pvc("data")], "-e prod").succeeds();
    t.bind("data");
    t.sync(&[template.clone(), note("a")], "-e prod").fails().says("which is denied");
    t.sync(&[template, note("a")], "-e dev").succeeds();
    assert!(!t.exists(DATA));
    let both = header(json!({"deny": ["data-loss"], "allow": ["data-loss"]}));
    t.sync(&[both, note("a")], "").fails().says("data-loss is both in `deny` and in `allow`");
}

#[test]
fn a_pvc_that_is_bound_after_the_plan_stops_the_run() {
    let by_policy = stateful_set("db", 1, json!({"whenDeleted": "Delete"}));
    for (pruned, claim) in [(pvc("data"), "data"), (by_policy, "data-db-0")] {
        let t = Test::new();
        let object = format!("PersistentVolumeClaim/{claim}");
        t.sync(&[note("a"), pruned], "").succeeds();
        eventually("the PVC exists", || t.exists(&object));
        let gate = job("gate", image("gate")).annotated("kubeplan.dev/run", "on-change");
        let mut run = t.syncing(&[note("a"), gate], "-o json").spawn();
        run.wait_for("waiting for Job");
        t.bind(claim);
        t.drive_pod("gate", succeeded());
        run.wait().fails().error("object-changed", &*format!("PersistentVolumeClaim $NS/{claim}"));
        assert!(t.is_alive(&object));
    }
}

#[test]
fn the_policy_holds_with_no_template_and_no_history_from_a_sync_that_changed_nothing() {
    let t = Test::new();
    let sync = |spec: Value| t.sync(&[header(spec), pvc("data")], "--history 0");
    sync(json!({})).succeeds();
    t.bind("data");
    sync(json!({"deny": ["data-loss"], "environments": null})).succeeds().prints("is stored in its inventory");
    t.write("plain.yaml", pvc("data").to_string());
    t.write("older.yaml", format!("{}\n---\n{}", header(json!({})), pvc("data")));
    t.run("sync --name shop -f plain.yaml").succeeds();
    for line in ["delete --name shop", "delete --name shop -f plain.yaml", "delete -f older.yaml"] {
        t.run(&format!("{line} -o json")).fails().error("denied-effect", "PersistentVolumeClaim $NS/data");
    }
    sync(json!({})).succeeds();
    t.run("delete --name shop --dry-run").succeeds();

    t.patch(INVENTORY, json!({"metadata": {"annotations": {"kubeplan.dev/policy": "{"}}}));
    t.run("delete --name shop").fails().says("--allow data-loss");
    let confirmed = header(json!({"environments": {"prod": {"confirm": "always"}}}));
    t.sync(&[confirmed.clone(), pvc("data"), config("c", json!({"v": "1"}))], "-e prod").succeeds();
    t.sync(&[header(json!({})), pvc("data"), config("c", json!({"v": "2"}))], "").succeeds();
    t.sync(&[confirmed, pvc("data"), config("c", json!({"v": "2"}))], "-e prod").succeeds();
    t.kubeplan("rollback --name shop")
        .at_terminal()
        .spawn()
        .wait_for("This makes 1 change")
        .type_in("n\n")
        .wait()
        .fails();
}

#[test]
fn a_policy_that_cannot_be_stored_fails_the_sync() {
    let t = Test::new();
    t.sync(&[note("a")], "").succeeds();
    let reader = t.limited_user("reader", "[{apiGroups: ['*'], resources: ['*'], verbs: [get, list]}]");
    t.syncing(&[note("a")], "").kubeconfig(&reader).run().succeeds();
    let denying = [header(json!({"deny": ["data-loss"]})), note("a")];
    t.syncing(&denying, "").kubeconfig(&reader).run().fails().says("forbidden");
}

#[test]
fn no_prune_deletes_nothing_through_a_controller_and_makes_the_other_changes() {
    let t = Test::new();
    let db = |replicas, tag: &str| {
        let pods = json!({"spec": {"template": pod_template("db", image(tag))}});
        stateful_set("db", replicas, json!({"whenScaled": "Delete"})).with(pods)
    };
    let owner = |value: &str| config("owner", json!({"a": value})).with(json!({"immutable": true}));
    t.sync(&[db(2, "db:1"), owner("1")], "").succeeds();
    t.bind("data-db-1");
    t.create(note("dependent").owned_by(&t.get("ConfigMap/owner")));
    let flags = "--no-prune --allow-replace --allow data-loss -o json";
    let done = t.sync(&[db(1, "db:2"), owner("2"), note("new")], flags).succeeds();
    let done = done.warning("not-pruned", "StatefulSet.apps $NS/db").warning("not-pruned", "ConfigMap $NS/owner");
    assert_eq!(actions(&done.json()), ["create ConfigMap/new", "update StatefulSet/db"]);
    let spec = t.get("StatefulSet/db")["spec"].take();
    assert_eq!((&spec["replicas"], &spec["template"]["spec"]["containers"][0]["image"]), (&json!(2), &json!("db:2")));
}

#[test]
fn a_secret_key_that_the_template_leaves_empty_stays_filled() {
    let t = Test::new();
    let keys = |ours: &str| secret("keys", json!({"patched": "", "applied": "", "ours": ours}));
    t.settle(&[keys("first")], "");
    t.as_manager("keygen").patch("Secret/keys", json!({"stringData": {"patched": "1"}}));
    t.as_manager("operator").apply(secret("keys", json!({"applied": "2"})));
    t.assert_settled();
    t.settle(&[keys("")], "");
    assert_eq!(t.get("Secret/keys")["data"], json!({"patched": "MQ==", "applied": "Mg==", "ours": ""}));
    t.sync(&[keys("").with(json!({"type": "other/type"}))], "--allow-replace")
        .fails()
        .says("filled in: applied, patched");
    t.settle(&[secret("keys", json!({"patched": "3"}))], "");
    assert_eq!(t.get("Secret/keys")["data"]["patched"], "Mw==");

    t.as_manager("helm").create(secret("old", json!({"key": "4", "dropped": "5"})));
    t.settle(&[secret("old", json!({"key": ""}))], "--adopt=helm");
    t.settle(&[secret("old", json!({"key": "", "new": "6"}))], "");
    assert_eq!(t.get("Secret/old")["data"], json!({"key": "NA==", "new": "Ng=="}));
}
