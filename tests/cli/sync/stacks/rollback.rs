//! `history` and `rollback` of a whole Stack.

use super::clusters::Two;
use super::*;

fn version(name: &str, value: impl ToString) -> Value {
    config(name, json!({"v": value.to_string()}))
}

fn values(t: &Test, names: &[&str]) -> String {
    String::from_iter(
        names.iter().map(|name| t.get(&format!("ConfigMap/{name}"))["data"]["v"].as_str().unwrap().to_owned()),
    )
}

#[test]
fn one_command_takes_the_last_run_back_on_two_clusters_in_reverse() {
    let two = Two::new();
    let t = &two.t;
    let release = |[db, app, other]: [u8; 3]| {
        let vars = json!({"vars": {"password": {"secret": true}}});
        let sets = [
            needing(
                t.set("app", &[header(vars), version("app", app), secret("key", json!({"k": "${{ vars.password }}"}))]),
                &["db"],
            ),
            t.set("db", &[version("db", db)]),
            t.set("other", &[version("other", other)]),
        ];
        let stages = json!([{"clusters": ["a"]}, {"clusters": ["b"]}]);
        t.stack(json!({"sets": sets, "clusters": [{"name": "a"}, {"name": "b"}], "stages": stages}));
        two.kubeplan(&format!("sync --var password=hunter2-{app} --message v{db}{app}{other}")).run().succeeds();
    };
    let state = || [t, &two.other].map(|side| values(side, &["db", "app", "other"]));
    for versions in [[1, 1, 1], [1, 1, 2], [2, 2, 2]] {
        release(versions);
    }
    // Putting drift right is no change to take back.
    t.patch("ConfigMap/other", json!({"data": {"v": "edited"}}));
    release([2, 2, 2]);
    t.write("db.yaml", "{ broken by the same commit");

    let history = two.kubeplan("history -o json").run().succeeds().json();
    let run_of = |index: usize| history["runs"][index]["revisions"][0]["run"].as_str().unwrap();
    assert!(run_of(0) == run_of(4) && run_of(0) != run_of(5), "{history:#}");
    two.kubeplan("history").run().succeeds().prints("b/other");
    two.kubeplan("history --revision 2").run().fails().says("--only set:NAME");
    two.kubeplan("history --revision 2 --only set:db --only cluster:b").run().succeeds().prints("Message: v222");
    two.kubeplan("rollback --to 1").run().fails().says("--only set:NAME");
    two.kubeplan("rollback --only set:other -o json").run().fails().error("not-found", None);

    let plan = two.kubeplan("rollback --dry-run --save-plan plan.json").run().succeeds().omits("hunter2");
    let first = plan.stdout.lines().nth(1).unwrap();
    assert!(first.starts_with(&format!("This takes back the run {}", run_of(0))) && first.contains("v222"), "{plan}");
    let report = two.kubeplan("rollback --plan plan.json --wait -o json").run().succeeds().json();
    assert_eq!(results(&report), ["b/app done", "b/db done", "a/app done", "a/db done"]);
    assert_eq!(state(), ["112", "112"]);

    two.kubeplan("rollback --only cluster:a").run().succeeds();
    assert_eq!(state(), ["111", "112"]);
    two.kubeplan("rollback").run().succeeds();
    assert_eq!(state(), ["111", "111"]);
    two.kubeplan("rollback").run().fails().says("the last run installed it");
}

#[test]
fn a_rollback_that_stops_halfway_is_finished_by_the_same_command() {
    let t = Test::new();
    let release = |n: u8, more: &[Value]| {
        let sets = [needing(t.set("app", &[version("app", n)]), &["db"]), t.set("db", &[version("db", n)])];
        t.stack(json!({"sets": ([&sets, more].concat())}));
        t.run("sync").succeeds();
    };
    release(1, &[]);
    release(2, &[]);
    release(3, &[t.set("new", &[note("new")])]);
    let refuses = |request: &Request| request.is_write() && request.path().ends_with("/configmaps/db");
    let proxy = t.proxy(move |request| if refuses(request) { Fault::status(403) } else { Fault::None });
    t.kubeplan("rollback").kubeconfig(&proxy.kubeconfig).run().fails().says("the last run installed it");
    assert_eq!(values(&t, &["app", "db"]), "23");
    t.run("rollback").succeeds();
    assert_eq!((values(&t, &["app", "db"]), t.exists("ConfigMap/new")), ("22".into(), true));
    t.run("rollback").succeeds();
    assert_eq!(values(&t, &["app", "db"]), "11");
}

#[test]
fn a_set_is_awaited_only_once_those_that_it_needs_have_gone_back() {
    let t = Test::new();
    t.apply(crd(&["size"]));
    let release = |n: u8| {
        let web = deployment("web", 0, image(&format!("app:{n}")));
        let app =
            widget("w", json!({"size": n.to_string()})).annotated("kubeplan.dev/ready-when", "status.phase == 'up'");
        t.stack(json!({"sets": [needing(t.set("app", &[app, web]), &["db"]), t.set("db", &[version("db", n)])]}));
        t.run("sync").succeeds();
    };
    release(1);
    t.set_status("Widget/w", json!({"phase": "up"}));
    release(2);
    release(3);
    t.set_status("Widget/w", json!({"phase": "down"}));
    t.kubeplan("rollback --wait").spawn().wait_for("waiting for Widget").signal(Signal::INT).wait().exits(130);
    assert_eq!((values(&t, &["db"]), &t.get("Widget/w")["spec"]["size"]), ("2".into(), &json!("2")));
    t.run("rollback --wait --timeout 1s -o json").fails().error("not-ready", "Widget.$NS.example.com $NS/w");
    t.set_status("Widget/w", json!({"phase": "up"}));
    t.run("rollback --wait").succeeds();
    assert_eq!((values(&t, &["db"]), &t.get("Widget/w")["spec"]["size"]), ("2".into(), &json!("2")));
}

#[test]
fn a_chart_that_has_moved_stays_in_its_new_set_and_runs_no_hook() {
    let t = Test::new();
    t.chart("db", &[note("db"), note("bye").annotated("helm.sh/hook", "pre-delete")]);
    let chart = || header(json!({"include": [{"helm": {"chart": "db", "release": "db"}}]}));
    let release = |a: &[Value], b: &[Value]| {
        t.stack(json!({"sets": [t.set("a", a), t.set("b", b)]}));
        t.run("sync").succeeds()
    };
    release(&[chart(), version("a", 1)], &[version("b", 1)]);
    let uid = t.uid("ConfigMap/db");
    release(&[version("a", 2)], &[chart(), version("b", 2)]);
    let report = t.run("rollback -o json").succeeds().json();
    assert_eq!(steps(&report), ["a: update ConfigMap/a", "b: update ConfigMap/b"]);
    release(&[version("a", 3)], &[chart(), version("b", 3)]).omits("hook");
    assert_eq!((t.uid("ConfigMap/db"), t.exists("ConfigMap/bye")), (uid, false));
}

#[test]
fn a_set_that_is_renamed_goes_back_to_a_revision_of_its_old_name() {
    let t = Test::new();
    for (name, value) in [("old", 1), ("old", 2), ("new", 2)] {
        t.stack(json!({"sets": [t.set(name, &[version("a", value)])]}));
        t.run("sync --prune-sets").succeeds();
    }
    t.run("rollback").succeeds().prints("back to revision 1");
    assert_eq!((values(&t, &["a"]), t.exists("ConfigMap/kubeplan.old")), ("1".into(), false));
}

#[test]
fn a_run_that_was_carried_on_takes_two_rollbacks_and_says_so() {
    let t = Test::new();
    t.apply(crd(&["size"]));
    let release = |n: u8| {
        let db = widget("w", json!({"size": n.to_string()}))
            .annotated("kubeplan.dev/ready-when", "status.phase == spec.size");
        t.stack(json!({"sets": [needing(t.set("app", &[version("app", n)]), &["db"]), t.set("db", &[db])]}));
        t.run("sync --timeout 1s").fails();
        t.set_status("Widget/w", json!({"phase": n.to_string()}));
        t.run("sync").succeeds();
    };
    release(1);
    release(2);
    t.run("rollback").succeeds().says("what it has changed stays").says("/db");
    t.run("rollback").succeeds();
    assert_eq!((values(&t, &["app"]), &t.get("Widget/w")["spec"]["size"]), ("1".into(), &json!("1")));
}

#[test]
fn a_history_that_cannot_be_read_may_have_the_last_run() {
    let t = Test::new();
    for [app, db] in [[1, 1], [2, 1], [2, 2]] {
        t.stack(json!({"sets": [t.set("app", &[version("app", app)]), t.set("db", &[version("db", db)])]}));
        t.run("sync").succeeds();
    }
    let labels = t.get("Secret/kubeplan.db.v1")["metadata"]["labels"].take();
    let proxy = t.proxy(move |request| {
        let selector = request.query("labelSelector").unwrap_or_default();
        let is_of_db = selector.split_once('=').is_some_and(|(key, value)| labels[key] == value);
        if is_of_db { Fault::status(403) } else { Fault::None }
    });
    let rollback = |flags: &str| t.kubeplan(&format!("rollback --only set:app {flags}")).kubeconfig(&proxy.kubeconfig);
    rollback("").run().fails().says("the last run is unknown");
    assert_eq!(values(&t, &["app", "db"]), "22");
    rollback("--to 1").run().succeeds();
    assert_eq!(values(&t, &["app", "db"]), "12");
}

#[test]
fn a_set_with_no_history_stays_and_the_others_go_back() {
    let t = Test::new();
    for n in 1..=2 {
        let db = t.set("db", &[header(json!({"history": 0})), version("db", n)]);
        t.stack(json!({"sets": [t.set("app", &[version("app", n)]), db]}));
        t.run("sync").succeeds();
    }
    t.run("history").succeeds().prints("app");
    t.run("rollback").succeeds().says("it keeps no history");
    assert_eq!(values(&t, &["app", "db"]), "12");
}
