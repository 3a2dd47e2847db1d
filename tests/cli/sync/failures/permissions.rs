//! Users with few permissions.

use std::path::PathBuf;

use crate::sync::fixtures::*;

/// A user who is bound to one of Kubernetes' own roles, in the test's namespace only.
fn user(t: &Test, role: &str) -> PathBuf {
    let kubeconfig = t.limited_user(role, "[]");
    t.create(binding(&format!("is-{role}"), "ClusterRole", role, role));
    let may_list = || t.program("kubectl", "auth can-i list deployments").kubeconfig(&kubeconfig).run().code == 0;
    eventually("the binding is in force", may_list);
    kubeconfig
}

#[test]
fn a_namespace_admin_can_do_everything_to_a_one_namespace_template() {
    let t = Test::new();
    let admin = user(&t, "admin");
    let run = |line: &str| t.kubeplan(line).kubeconfig(&admin).run();
    t.declare(&[
        role("r"),
        binding("b", "Role", "r", "a"),
        account("a"),
        deployment("web", 0, json!({})),
        secret("s", json!({"a": "value"})),
    ]);
    run(&format!("{SYNC} --wait")).succeeds().prints("needs Role $NS/r");
    t.declare(&[deployment("web", 0, image("app:2"))]);
    run(&format!("{SYNC} --dry-run --save-plan plan.json")).succeeds();
    run(&format!("{SYNC} --plan plan.json --wait")).succeeds().prints("1 updated, 4 destroyed");
    run("status --name shop").succeeds();
    run("list").succeeds().prints("shop");

    t.declare(&[deployment("web", 0, json!({})), namespace("$NS-other")]);
    run(&format!("{SYNC} -o json")).fails().error("forbidden", None).says("cannot list namespaces");
    run("delete --name shop").succeeds();
    assert!(!t.exists("Deployment/web") && !t.exists("ConfigMap/kubeplan.shop"));
}

#[test]
fn permissions_in_each_namespace_do_where_the_whole_cluster_is_forbidden() {
    let t = Test::new();
    let admin = user(&t, "admin");
    t.create(namespace("$NS-b"));
    t.in_namespace("$NS-b").create(binding("admin", "ClusterRole", "admin", "admin"));
    eventually("the sync is allowed", || {
        t.syncing(&[note("a"), note("b").in_namespace("$NS-b")], "").kubeconfig(&admin).run().code == 0
    });
    t.syncing(&[note("a")], "").kubeconfig(&admin).run().succeeds().prints("destroyed ConfigMap $NS-b/b");
}

#[test]
fn a_read_only_user_gets_a_plan_that_says_what_it_could_not_check() {
    let t = Test::new();
    let viewer = user(&t, "view");
    let hidden = secret("s", json!({"a": "value"}));
    t.settle(&[deployment("web", 0, json!({})), note("old"), note("same"), hidden.clone()], "");
    let objects = [deployment("web", 0, image("app:2")), note("new"), note("same"), hidden];
    let report =
        t.syncing(&objects, "--dry-run -o json").kubeconfig(&viewer).run().succeeds().warning("unchecked", None).json();
    // A Secret that cannot be listed is unknown, never absent.
    assert_eq!(
        actions(&report),
        ["create ConfigMap/new", "update Secret/s", "update Deployment/web", "destroy ConfigMap/old"]
    );
    assert_eq!(column(&report, "checked"), json!(vec!["none"; 4]));
    assert_eq!(
        report["changes"][2]["patch"],
        json!([{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "app:2"}])
    );
    t.kubeplan(&format!("{SYNC} -d --save-plan plan.json -o json"))
        .kubeconfig(&viewer)
        .run()
        .fails()
        .error("forbidden", None)
        .says("the plan is not saved");
    t.kubeplan(&format!("{SYNC} -o json"))
        .kubeconfig(&viewer)
        .run()
        .fails()
        .error("forbidden", None)
        .says("cannot list secrets");
}

#[test]
fn a_plan_saved_with_read_only_permissions_is_executed_with_full_ones() {
    let t = Test::new();
    let viewer = user(&t, "view");
    t.settle(&[deployment("web", 0, json!({}))], "");
    let objects = [deployment("web", 0, json!({"ports": [{"containerPort": 80}]})), note("new")];
    t.syncing(&objects, "--dry-run --save-plan plan.json")
        .kubeconfig(&viewer)
        .run()
        .succeeds()
        .prints("(not checked by the server)");
    t.settle(&objects, "--plan plan.json");
}

#[test]
fn a_read_only_user_can_plan_a_new_chart_whose_hooks_it_may_not_read() {
    let t = Test::new();
    let viewer = user(&t, "view");
    let hooks = [role("r"), secret("s", json!({"a": "value"}))].map(|it| it.annotated("helm.sh/hook", "pre-install"));
    t.chart("app", &[&hooks[..], &[note("a")]].concat());
    t.include(json!([{"helm": {"chart": "app"}}]));
    t.kubeplan("diff")
        .kubeconfig(&viewer)
        .run()
        .succeeds()
        .prints("1 to create, 0 to update, 0 to destroy, 2 hooks to run");
}
