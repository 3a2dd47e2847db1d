//! `sync --rollback-on-failure`.

use super::*;

const AUTO: &str = "--rollback-on-failure --soak 0s";

impl Test {
    fn roll_out(&self, objects: &[Value], flags: &str) -> Output {
        self.with_nodes(|| self.sync(objects, flags))
    }

    /// The cluster equals these objects, with others beside them.
    #[track_caller]
    fn assert_at(&self, objects: &[Value]) {
        self.sync(objects, "--dry-run --exit-code --recheck --no-prune").succeeds();
    }
}

#[test]
fn a_bad_release_is_taken_back_and_then_the_one_before_it_by_hand() {
    let t = Test::new();
    let web = |tag: &str| deployment("web", 1, image(tag)).annotated("kubeplan.dev/restart-on", "ConfigMap/settings");
    let first = [web("app:1"), version("settings", 1), secret("key", json!({"k": "first-key"})), service("web")];
    let second = [
        web("app:2"),
        version("settings", 2),
        secret("key", json!({"k": "second-key"})),
        pvc("data").annotated("kubeplan.dev/wait", "false"),
        crd(&["size"]),
    ];
    let mut third = [&second[..], &[note("extra"), widget("new", json!({}))]].concat();
    (third[0], third[1], third[2]) = (web("bad"), version("settings", 3), secret("key", json!({"k": "third-key"})));
    t.roll_out(&first, AUTO).succeeds();
    t.roll_out(&second, AUTO).succeeds();
    t.create(widget("by-hand", json!({"size": "1"})));
    let intact = || [t.uid("PersistentVolumeClaim/data"), t.uid("Widget/by-hand")];
    let (before, template) = (intact(), t.get("Deployment/web")["spec"].take());

    let failed = t
        .roll_out(&third, &format!("{AUTO} -o json"))
        .fails()
        .error("object-failed", "Deployment.apps $NS/web")
        .omits("-key")
        .json();
    assert_eq!(
        (&failed["rollback"]["result"], &failed["revision"], &failed["rollback"]["revision"]),
        (&json!("succeeded"), &json!(3), &json!(4))
    );
    t.declare(&second);
    t.assert_settled();
    assert_eq!((intact(), t.get("Deployment/web")["spec"].take()), (before.clone(), template));
    t.run("status --name shop").succeeds();
    assert_eq!(t.results(), ["4 succeeded", "3 failed", "2 succeeded", "1 succeeded"]);

    std::fs::remove_file(t.path("app.yaml")).unwrap();
    t.with_nodes(|| t.run(&format!("{ROLLBACK} --to 1 --wait"))).succeeds().omits("-key");
    t.assert_at(&first);
    assert_eq!(intact(), before);
    t.run(&format!("{ROLLBACK} --to 4")).succeeds();
    t.declare(&second);
    t.assert_settled();
}

#[test]
fn with_no_history_it_restores_what_was_there_edits_and_adopted_objects_included() {
    let t = Test::new();
    t.create(namespace("$NS-b"));
    let far = |value: &str| secret("far", json!({"k": value})).in_namespace("$NS-b");
    let frozen = |value: u8| version("frozen", value).with(json!({"immutable": true}));
    t.roll_out(&[deployment("web", 1, image("app:1")), far("old"), frozen(1), note("pruned")], "--history 0 --wait")
        .succeeds();
    t.kubectl("set image deployment/web main=hotfix").succeeds();
    t.kubectl("create configmap theirs --from-literal=v=1 --from-literal=more=1").succeeds();
    t.kubectl("create configmap late --from-literal=v=1").succeeds();
    let next = [
        deployment("web", 1, json!({"image": "bad", "env": [{"name": "NEW", "value": "1"}]})),
        far("new"),
        frozen(2),
        version("theirs", 2),
        version("late", 2).annotated("kubeplan.dev/wave", "1"),
        note("created"),
    ];
    let flags = format!("{AUTO} --history 0 --adopt --allow-replace --summary");
    insta::assert_snapshot!(
        "on_failure",
        t.roll_out(&next, &flags)
            .fails()
            .stdout
            .replace(&t.ns, "NS")
            .replace(t.server(), "SERVER")
            .split_once("Done:")
            .unwrap()
            .1
    );
    assert_eq!(t.get("Deployment/web")["spec"]["template"]["spec"]["containers"][0]["env"], Value::Null);
    assert_eq!(t.image_of("Deployment/web"), "hotfix");
    assert_eq!(t.in_namespace(&format!("{}-b", t.ns)).get("Secret/far")["data"]["k"], STANDARD.encode("old"));
    assert_eq!(t.get("ConfigMap/theirs")["data"], json!({"v": "1", "more": "1"}));
    assert_eq!([t.value("frozen"), t.value("late")], ["1", "1"]);
    assert_eq!([t.exists("ConfigMap/pruned"), t.exists("ConfigMap/created")], [true, false]);
    assert_eq!(t.revision_secrets().len(), 0);
}

#[test]
fn the_pod_that_a_stateful_set_is_stuck_on_is_deleted() {
    let t = Test::new();
    let db = |tag: &str| [deployment("db", 2, image(tag)).with(json!({"kind": "StatefulSet"}))];
    t.roll_out(&db("db:1"), "--wait").succeeds();
    let healthy = t.uid("Pod/db-0");
    let failed =
        t.roll_out(&db("bad"), &format!("{AUTO} -o markdown")).fails().says("deleted Pod $NS/db-1, which was stuck");
    failed.prints("**Rolled back:** 0 created, 1 updated");
    assert_eq!(
        (t.uid("Pod/db-0"), t.get("Pod/db-1")["spec"]["containers"][0]["image"].take()),
        (healthy, json!("db:1"))
    );

    t.roll_out(&db("bad"), "--wait").fails();
    t.with_nodes(|| t.run(&format!("{ROLLBACK} --wait"))).succeeds().prints("Kubernetes would wait for them");
    t.roll_out(&db("bad"), "--wait").fails();
    t.roll_out(&db("db:2"), "--wait").succeeds().says("deleted Pod $NS/db-1, which was stuck");
}

#[test]
fn a_first_install_and_an_interrupted_run_stay_and_a_rollback_can_fail() {
    let t = Test::new();
    let release = |n: u8| [version("settings", n), deployment("web", 1, image(&format!("app:{n}")))];
    let first = t.sync(&release(1), &format!("{AUTO} --timeout 1s -o json")).fails().says("left in place").json();
    assert_eq!((&first["rollback"], t.value("settings")), (&Value::Null, json!("1")));
    t.sync(&release(4), &format!("{AUTO} --timeout 1s")).fails().says("left in place");
    assert_eq!(t.value("settings"), "4");
    t.sync(&release(1), "").succeeds();
    t.syncing(&release(2), AUTO)
        .spawn()
        .wait_for("waiting for")
        .signal(Signal::INT)
        .wait()
        .exits(130)
        .omits("rolling back");
    assert_eq!(t.value("settings"), "2");

    let proxy = t.proxy(|_| Fault::None);
    let failed = t
        .syncing(&release(3), &format!("{AUTO} --timeout 1s -o json"))
        .kubeconfig(&proxy.kubeconfig)
        .run()
        .fails()
        .json();
    assert_eq!((&failed["rollback"]["result"], t.value("settings")), (&json!("failed"), json!("1")));
    let locks = proxy.writes().into_iter().filter(|write| write.path().ends_with("/leases"));
    assert_eq!(locks.count(), 1, "no other run may come between the failure and its rollback");
}

#[test]
fn an_object_that_cannot_go_back_does_not_hold_up_the_rest() {
    let t = Test::new();
    let frozen = |name| version(name, 2).with(json!({"immutable": true}));
    let (web, flags) = (deployment("web", 1, json!({})), format!("{AUTO} --timeout 1s -o json"));
    // A member that was never ready is not the rollback's to wait for.
    t.sync(&[version("a", 1), version("b", 1), web.clone()], "").succeeds();
    let failed = t.sync(&[frozen("a"), version("b", 2), web.clone()], &flags).fails().says("--allow-replace").json();
    assert_eq!((&failed["rollback"]["result"], kept(&failed)), (&json!("failed"), vec!["ConfigMap/a".into()]));
    assert_eq!([t.value("a"), t.value("b")], ["2", "1"]);
    t.run(&format!("{ROLLBACK} --allow-replace")).succeeds();
    assert_eq!(t.value("a"), "1");

    let failed = t.sync(&[frozen("a"), web], &format!("{flags} --allow-replace")).fails().json();
    assert_eq!((&failed["rollback"]["result"], t.value("a")), (&json!("succeeded"), json!("1")));
}
