//! `--deny`, `deny:`, `confirm:`, and what effects cost.

use super::*;

fn write_template(t: &Test, spec: Value) {
    let spec = json!({"vars": {"tag": {"default": "1"}}}).with(spec);
    let header = object("kubeplan.dev/v1", "Template", "shop", json!({"spec": spec}));
    t.write("kubeplan.yaml", format!("{header:#}\n---\n{:#}\n", deployment("web", 1, image("app:${{ vars.tag }}"))));
}

#[test]
fn a_denied_effect_refuses_the_plan_and_allow_lifts_only_the_templates() {
    let t = Test::new();
    write_template(&t, json!({"deny": ["data-loss"], "environments": {"dev": {}, "prod": {"deny": ["restart"]}}}));
    t.run("sync -e prod").succeeds();
    let refused = |line: &str| {
        t.run(&format!("{line} --var tag=2 -o json")).fails().error("denied-effect", "Deployment.apps $NS/web")
    };
    refused("sync -e prod").says("image app:1 to app:2").says("add --allow restart");
    refused("diff -e prod --allow data-loss");
    refused("sync -e dev --deny access,restart --allow restart").says("drop restart from --deny");
    assert_eq!(t.get("Deployment/web")["metadata"]["generation"], 1);
    t.run("diff -e dev --var tag=2").succeeds();
    t.run("sync -e prod --var tag=2 --allow restart").succeeds();
    t.run("diff -e dev --deny restarts").exits(2).says("possible values");
    write_template(&t, json!({"environments": {"dev": {}, "prod": {"deny": ["reboot"], "confirm": true}}}));
    t.run("validate -e dev").fails().says("must be one of data-loss, ").says("must be one of always");
}

#[test]
fn what_rights_hide_is_unknown_and_is_refused_only_if_denied() {
    let t = Test::new();
    let user = t.limited_user(
        "ci",
        "[{apiGroups: ['', apps, coordination.k8s.io], resources: [configmaps, deployments, leases], verbs: ['*']}]",
    );
    let objects = [deployment("web", 1, json!({"envFrom": [{"secretRef": {"name": "db"}}]}))];
    let sync = |flags: &str| t.syncing(&objects, flags).kubeconfig(&user).run();
    for (denied, why) in
        [("pod-rejected", "you may not dry-run a Pod"), ("broken-reference", "you may not read Secret $NS/db")]
    {
        sync(&format!("--deny {denied} -o json")).fails().error("denied-effect", "Deployment.apps $NS/web").says(why);
    }
    let report = sync("--deny data-loss,downtime,restart,access,stale-config -o json").succeeds().json();
    assert!(report["changes"][0]["effects"].as_array().unwrap().iter().all(|effect| effect["certainty"] == "unknown"));
}

#[test]
fn confirm_always_asks_at_a_terminal_before_any_change() {
    let t = Test::new();
    write_template(&t, json!({"environments": {"dev": {}, "prod": {"confirm": "always"}}}));
    let answer = |text: &str| {
        t.kubeplan("sync -e prod").at_terminal().spawn().wait_for("This makes 1 change").type_in(text).wait()
    };
    answer("n\n").fails();
    assert!(!t.exists("Deployment/web"));
    answer("y\n").succeeds();
    for line in ["sync -e prod", "sync -e dev --var tag=2", "sync -e prod --var tag=3 --yes"] {
        t.kubeplan(line).at_terminal().run().succeeds().omits("Go ahead?");
    }
    t.run("sync -e prod --var tag=4").succeeds();
}

#[test]
fn effects_cost_requests_for_each_kind_and_changed_workload_and_none_on_a_no_op() {
    let t = Test::new();
    let objects = |value: &str| {
        let sources = Value::from_iter((0..30).map(|n| json!({"secretRef": {"name": format!("theirs-{value}-{n}")}})));
        let configs = (0..30).map(|n| config(&format!("c{n}"), json!({"a": value})));
        Vec::from_iter(
            configs.chain([deployment("web", 1, json!({"envFrom": sources})), deployment("idle", 1, json!({}))]),
        )
    };
    t.sync(&objects("1"), "").succeeds();
    let proxy = t.proxy(|_| Fault::None);
    let reads = |value: &str| {
        proxy.clear();
        t.syncing(&objects(value), "--dry-run").kubeconfig(&proxy.kubeconfig).run().succeeds();
        let kinds = ["pods", "secrets", "resourcequotas", "services"];
        let mut found = proxy.requests();
        found.retain(|request| kinds.iter().any(|kind| request.path().contains(&format!("/{kind}"))));
        let mut found =
            Vec::from_iter(found.iter().map(|it| format!("{} {}", it.method, it.path().rsplit('/').next().unwrap())));
        found.sort();
        found
    };
    assert_eq!(reads("1"), NONE);
    assert_eq!(reads("2"), ["GET pods", "GET resourcequotas", "GET secrets", "GET services", "POST pods"]);
}
