//! `--only` and `--no-prune`.

use super::*;

#[test]
fn only_what_is_selected_changes_and_is_recorded() {
    let t = Test::new();
    t.template(json!({"include": [{"path": "app.yaml", "name": "app"}, {"path": "db.yaml", "name": "db"}]}));
    let front = |object: Value| object.with(json!({"metadata": {"labels": {"tier": "front"}}}));
    t.declare(&[version("web-a", 1), version("web-b", 1), front(version("ui", 1)), account("old"), note("same")]);
    t.write("db.yaml", format!("{}\n---\n{}", version("db", 1), note("db-old")));
    t.run("sync").succeeds();
    t.declare(&[version("web-a", 2), version("web-b", 2), front(version("ui", 2)), service("new"), note("same")]);
    t.write("db.yaml", version("db", 2).to_string());
    t.patch("ConfigMap/db", json!({"data": {"v": "edited"}}));

    for (flags, expected, pending) in [
        ("--only ConfigMap/web-*", "update ConfigMap/web-a, update ConfigMap/web-b", 5),
        ("--only label:tier=front --only serviceaccount/old", "update ConfigMap/ui, destroy ServiceAccount/old", 5),
        ("--only include:db", "update ConfigMap/db, destroy ConfigMap/db-old", 5),
        ("--only include:db --no-prune", "update ConfigMap/db", 6),
        ("--only ConfigMap/same", "", 7),
    ] {
        let plan = t.run(&format!("diff -o json {flags}")).succeeds().json();
        assert_eq!(
            (actions(&plan).join(", ").as_str(), &plan["summary"]["pending"]),
            (expected, &json!(pending)),
            "{flags}"
        );
    }
    t.run("sync --only ConfigMap/ui --only Secret/* -o json").fails().error("not-found", None).says("Secret/*");
    t.run("sync --only web").exits(2);

    t.run("sync --only ConfigMap/web-a")
        .succeeds()
        .prints("Done: 0 created, 1 updated, 0 destroyed, 1 unchanged, 6 left pending.");
    assert_eq!([t.value("web-a"), t.value("web-b"), t.value("db")], ["2", "1", "edited"]);
    assert_eq!(t.kinds(), "ConfigMap,ServiceAccount");
    t.run("sync --no-prune").succeeds().prints("2 left pending");
    assert_eq!(
        actions(&t.run("sync -o json").succeeds().json()),
        ["destroy ConfigMap/db-old", "destroy ServiceAccount/old"]
    );

    t.run("rollback --to 2 --only ConfigMap/ui").succeeds().prints("5 left pending");
    assert_eq!([t.value("ui"), t.value("web-b")], ["1", "2"]);
    t.run("rollback --to 2").succeeds();
    assert_eq!([t.value("web-a"), t.value("web-b"), t.value("db")], ["2", "1", "1"]);
    assert_eq!([t.exists("Service/new"), t.exists("ServiceAccount/old")], [false, true]);
}

#[test]
fn a_selected_object_cannot_do_without_a_create_that_it_needs() {
    let t = Test::new();
    t.declare(&[
        namespace("$NS-b"),
        note("inside").in_namespace("$NS-b"),
        crd(&[]),
        widget("one", json!({})),
        note("settings"),
        deployment("web", 0, json!({"envFrom": [{"configMapRef": {"name": "settings"}}]})),
        role("reader"),
        binding("reader", "Role", "reader", "default"),
    ]);
    for (selected, needed) in [
        ("ConfigMap/inside", "Namespace/$NS-b"),
        ("Widget/one", CRD),
        ("Deployment/web", "ConfigMap/settings"),
        ("RoleBinding/reader", "Role/reader"),
    ] {
        t.run(&format!("{SYNC} --only {selected} -o json"))
            .fails()
            .prints("\"unmet-dependency\"")
            .says(&format!("add --only {needed}"));
        t.run(&format!("{SYNC} --only {selected} --only {needed}")).succeeds();
    }
    t.assert_settled();
}

#[test]
fn the_rest_of_the_set_neither_blocks_it_nor_is_taken_for_done() {
    let t = Test::new();
    let release = |n: u8| {
        let web =
            deployment("web", 0, image(&format!("app:{n}"))).annotated("kubeplan.dev/restart-on", "ConfigMap/settings");
        let frozen = version("frozen", n).with(json!({"immutable": true}));
        [web, version("settings", n), frozen, deployment("broken", 1, json!({}))]
    };
    t.sync(&release(1), "").succeeds();
    t.sync(&release(2), "--only Deployment/web --wait").succeeds().prints("2 left pending");
    let rest = t.sync(&release(2), "--allow-replace -o json").succeeds().json();
    assert!(actions(&rest).contains(&"update Deployment/web".into()), "the new settings restart it: {rest:#}");
}
