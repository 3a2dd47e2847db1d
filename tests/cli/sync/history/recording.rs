//! What a revision says, and which ones are kept.

use super::*;

#[test]
fn a_revision_says_who_deployed_what_from_where() {
    let t = Test::new();
    let vars = json!({"tag": {"default": "1"}, "password": {"secret": true, "default": "hunter2-long"}});
    t.template(json!({"vars": vars, "environments": {"prod": {}}, "include": ["app.yaml", {"helm": {"chart": "db"}}]}));
    t.declare(&[version("web", "${{ vars.tag }}"), config("url", json!({"db": "u:${{ vars.password }}@h"}))]);
    t.chart("db", &[note("db")]);
    for line in ["init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm first"] {
        t.program("git", line).run().succeeds();
    }
    let commit = t.program("git", "rev-parse HEAD").run().succeeds().stdout.trim().to_owned();
    t.write("plan.json", "what a pipeline writes");
    assert_eq!(t.run("sync -e prod -o json").succeeds().json()["revision"], 1);
    assert_eq!(t.run("sync -e prod -o json").succeeds().json()["revision"], Value::Null);

    t.write("db/templates/_not_committed.tpl", "");
    let sync = t.kubeplan(
        "sync -e prod --var tag=2 --var password=swordfish-long --as ada --as-group system:masters --message",
    );
    sync.arg("fix | `it`\x1b[2J, swordfish-long\nmore").run().succeeds();
    let history = t.history();
    let facts = |it: &Value| json!([it["revision"], it["commit"], it["dirty"], it["environment"], it["result"]]);
    assert_eq!(
        Value::from_iter(history.iter().map(facts)),
        json!([[2, commit, true, "prod", "succeeded"], [1, commit, false, "prod", "succeeded"]])
    );
    assert_eq!((&history[0]["user"], &history[0]["summary"]["update"]), (&json!("ada"), &json!(2)));
    assert_eq!(
        history[0]["charts"],
        json!([{"release": {"name": "shop", "namespace": t.ns}, "name": "db", "version": "1.0.0"}])
    );

    let mut shown = String::new();
    for line in ["", "-o markdown", "--revision 2", "--revision 1", "--revision 2 -o markdown"] {
        shown += &stable(&t.run(&format!("history -e prod {line}")).succeeds());
    }
    insta::assert_snapshot!("history", shown.replace(&commit, "COMMIT").replace(&commit[..8], "COMMIT.."));
    let one = t.run("history --name shop --revision 2 -o json").succeeds().omits("hunter2").omits("swordfish").json();
    assert_eq!((&one["variables"], actions(&one).len()), (&json!({"tag": "2"}), 2));
    let set = &t.run("list -o json").succeeds().json()["sets"][0];
    assert_eq!((&set["revision"], &set["result"]), (&json!(2), &json!("succeeded")));
    t.run("history --name shop --revision 3 -o json").fails().error("not-found", None);
    t.run("history --name other -o json").fails().error("not-found", None);
}

#[test]
fn the_last_few_are_kept_and_go_with_the_set() {
    let t = Test::new();
    let sync = |value: u8, flags: &str| {
        t.declare(&[namespace("$NS").in_namespace(""), version("web", value)]);
        t.run(&format!("sync --adopt {flags}")).succeeds()
    };
    t.template(json!({"history": 2}));
    for value in 1..=3 {
        sync(value, "");
    }
    assert_eq!(t.results(), ["3 succeeded", "2 succeeded"]);
    sync(4, "--history 3");
    t.run(ROLLBACK).succeeds();
    assert_eq!(t.results(), ["5 succeeded", "4 succeeded", "3 succeeded"]);
    t.run("export -n $NS").succeeds().omits("kubeplan.shop");
    t.run("export --name shop").succeeds().omits("kubeplan.shop");
    t.run("delete --name shop --dry-run").succeeds();
    sync(6, "--history 0").says("deleted 3 revisions");
    assert_eq!(t.revision_secrets().len(), 0);
    t.run("history --name shop").succeeds().says("has no revisions");

    t.write("other.yaml", note("other").to_string());
    t.run("sync -f other.yaml --name other").succeeds();
    assert_eq!(t.revision_secrets().len(), 1);
    t.run("delete --name other").succeeds();
    assert_eq!(t.revision_secrets().len(), 0);
    for wrong in [json!(-1), json!("ten"), json!(1.5)] {
        t.template(json!({"history": wrong}));
        t.run("validate -o json").fails().error("invalid-template", None);
    }
}

#[test]
fn a_run_that_fails_or_is_stopped_says_so_and_blocks_nothing() {
    let t = Test::new();
    t.sync(&[version("a", 1)], "").succeeds();
    let never = |value: u8| {
        [version("a", value), deployment("web", 1, json!({})), note("late").annotated("kubeplan.dev/wave", "1")]
    };
    t.sync(&never(2), "--timeout 1s").fails();
    t.run("history --name shop --revision 2").succeeds().prints("Not done:\n  create ConfigMap $NS/late");
    t.syncing(&never(3), "").spawn().wait_for("waiting for").signal(Signal::INT).wait().exits(130);
    t.syncing(&never(4), "").spawn().wait_for("waiting for").signal(Signal::KILL).wait().exits(KILLED);
    assert_eq!(t.results(), ["4 interrupted", "3 interrupted", "2 failed", "1 succeeded"]);
    t.run("history --name shop --revision 4").succeeds().prints("How far it came is unknown");
    t.delete("Lease/kubeplan.shop");
    t.run(&format!("{ROLLBACK} --history 2")).succeeds().prints("back to revision 1");
    assert_eq!((t.value("a"), t.exists("Deployment/web")), (json!("1"), false));
}

#[test]
fn a_sync_needs_no_rights_on_secrets() {
    let t = Test::new();
    let user = t.limited_user(
        "deployer",
        "[{apiGroups: ['', coordination.k8s.io], resources: [configmaps, leases], verbs: ['*']}]",
    );
    let run = |line: &str| t.kubeplan(line).kubeconfig(&user).run();
    t.sync(&[version("a", 1)], "").succeeds();
    t.declare(&[version("a", 2)]);
    run(&format!("{SYNC} -o json")).succeeds().warning("history-not-recorded", None);
    t.declare(&[version("a", 3)]);
    assert_eq!(run(&format!("{SYNC} -o json --history 0")).succeeds().json()["warnings"], json!([]));
    assert_eq!(run("list -o json").succeeds().json()["sets"][0]["revision"], Value::Null);
    run("history --name shop -o json").fails().error("forbidden", None);
    run("delete --name shop").succeeds();
    eventually("the garbage collector has taken the revisions", || t.revision_secrets().is_empty());
}

#[test]
fn in_a_quota_old_revisions_make_room_for_members_and_then_for_the_new_one() {
    // The quota controller stalls while another test has a kind that cannot be listed.
    let t = Test::private();
    let quota = |name, most: &str| object("v1", "ResourceQuota", name, json!({"spec": {"hard": {"secrets": most}}}));
    t.sync(&[quota("own", "1"), secret("only", json!({}))], "-o json").succeeds().warning("history-not-recorded", None);
    t.run("delete --name shop").succeeds();
    t.create(quota("few", "4"));
    let sync = |secrets: usize, value: u8| {
        let used = t.list("Secret").len().to_string();
        eventually("the quota is up to date", || t.get("ResourceQuota/few")["status"]["used"]["secrets"] == used);
        let mut objects: Vec<_> = (0..secrets).map(|n| secret(&format!("s{n}"), json!({"k": "v"}))).collect();
        objects.push(version("a", value));
        t.sync(&objects, "-o json")
    };
    for value in 1..=3 {
        sync(1, value).succeeds();
    }
    assert_eq!(sync(1, 4).succeeds().json()["warnings"], json!([]));
    assert_eq!(t.results(), ["4 succeeded", "3 succeeded", "2 succeeded"]);
    sync(2, 5).succeeds().prints("oldest revisions are deleted first");
    assert_eq!(t.results(), ["5 succeeded", "4 succeeded"]);
    sync(5, 6).fails().error("quota-exceeded", "ResourceQuota $NS/few");
    sync(4, 6).succeeds().warning("history-not-recorded", None);
    assert_eq!((t.list("Secret").len(), t.revision_secrets().len()), (4, 0));
}
