//! Quotas over the whole plan.

use super::*;

fn quota(hard: Value) -> Value {
    object("v1", "ResourceQuota", "q", json!({"spec": {"hard": hard}}))
}

fn await_used(t: &Test, name: &str, used: &str) {
    eventually("the quota has counted", || t.get("ResourceQuota/q")["status"]["used"][name] == used);
}

#[test]
fn creates_that_fit_one_by_one_but_not_together_are_refused_before_any_write() {
    let t = Test::new();
    t.create(quota(json!({"count/secrets": "2", "requests.storage": "1500Mi"})));
    await_used(&t, "count/secrets", "0");
    let secrets = ["a", "b", "c"].map(|name| secret(name, json!({})));
    let output = t.sync(&secrets, "-o json").fails().error("quota-exceeded", "ResourceQuota $NS/q");
    output.says("allows 2 of count/secrets").says("it comes to 3");
    t.sync(&[pvc("a"), pvc("b")], "--dry-run").fails().says("it comes to 2Gi");
    assert!(t.list("Secret").is_empty());
    t.settle(&secrets[..2], "");
}

#[test]
fn as_few_pruned_members_as_will_do_go_first_or_else_the_quota_is_raised_first() {
    let t = Test::new();
    let objects = |limit: &str, names: &[&str]| {
        Vec::from_iter(names.iter().map(|name| secret(name, json!({}))).chain([quota(json!({"secrets": limit}))]))
    };
    t.settle(&objects("3", &[]), "");
    await_used(&t, "secrets", "1");
    t.settle(&objects("3", &["a", "b"]), "");
    await_used(&t, "secrets", "3");
    // The revision gives up its place first.
    let report = t.settle(&objects("3", &["c", "d"]), "-o json").json();
    assert_eq!(actions(&report), ["destroy Secret/a", "create Secret/c", "create Secret/d", "destroy Secret/b"]);
    await_used(&t, "secrets", "2");
    let report = t.settle(&objects("4", &["c", "d", "e", "f"]), "-o json").json();
    assert_eq!(actions(&report), ["update ResourceQuota/q", "create Secret/e", "create Secret/f"]);
}

#[test]
fn the_pods_of_all_workloads_are_counted_together() {
    let t = Test::new();
    t.create(quota(json!({"requests.cpu": "1"})));
    await_used(&t, "requests.cpu", "0");
    let objects = |first, second| {
        [("a", first), ("b", second)]
            .map(|(name, replicas)| deployment(name, replicas, json!({"resources": {"limits": {"cpu": "300m"}}})))
    };
    t.run_pods(&objects(2, 1), 3);
    await_used(&t, "requests.cpu", "900m");
    assert_eq!(t.effects(&objects(1, 2), "", "pod-rejected"), NONE);
    let said = "Deployment/b: some Pods would be rejected: ResourceQuota $NS/q allows 1 of requests.cpu, and with Deployment $NS/b it comes to 1200m";
    assert_eq!(t.effects(&objects(2, 2), "", "pod-rejected"), [said]);
    t.sync(&objects(2, 2), "").succeeds();
    eventually("a Pod is refused", || t.get("Deployment/b")["status"].to_string().contains("exceeded quota"));
}

#[test]
fn a_pod_costs_what_the_server_makes_of_it() {
    let cpu = |amount: &str| json!({"requests": {"cpu": amount}});
    let init = |name: &str, rest: Value| json!({"name": name, "image": "app:1", "resources": cpu("200m")}).with(rest);
    let after_sidecar = [init("proxy", json!({"restartPolicy": "Always"})), init("setup", json!({}))];
    for (pod, default) in [
        (json!({}), "400m"),
        (json!({"resources": cpu("400m")}), "0"),
        (json!({"initContainers": after_sidecar}), "1m"),
    ] {
        let t = Test::new();
        let limits = json!([{"type": "Container", "defaultRequest": {"cpu": default}}]);
        t.create(object("v1", "LimitRange", "l", json!({"spec": {"limits": limits}})));
        t.create(quota(json!({"requests.cpu": "1"})));
        await_used(&t, "requests.cpu", "0");
        let web = |replicas| [with_pod(deployment("web", replicas, json!({})), pod.clone())];
        if !pod["resources"].is_null() && t.minor_version() < 32 {
            t.sync(&web(3), "--dry-run").fails().says("resources: field not declared in schema");
            continue;
        }
        eventually("the default counts", || {
            t.effects(&web(3), "", "pod-rejected").concat().ends_with("comes to 1200m")
        });
        t.run_pods(&web(2), 2);
        await_used(&t, "requests.cpu", "800m");
        // The quota now refuses the dry run itself.
        assert!(t.effects(&web(3), "", "pod-rejected").concat().ends_with("comes to 1200m"), "{pod}");
    }
}

#[test]
fn only_the_pvcs_that_do_not_exist_yet_are_counted() {
    let t = Test::new();
    let db = |replicas| [stateful_set("db", replicas, Value::Null)];
    t.run_pods(&db(2), 2);
    t.create(quota(json!({"requests.storage": "2Gi"})));
    await_used(&t, "requests.storage", "2Gi");
    t.run_pods(&db(1), 1);
    assert_eq!(t.effects(&db(2), "", "pod-rejected"), NONE);
    assert!(t.effects(&db(3), "", "pod-rejected").concat().ends_with("comes to 3Gi"));
}

#[test]
fn a_full_quota_stops_a_roll_and_lets_a_renamed_workload_go_first() {
    let t = Test::new();
    t.create(quota(json!({"pods": "1"})));
    await_used(&t, "pods", "0");
    let release = |name: &str, tag: &str| {
        [service("web"), deployment("web", 1, image(tag)).with(json!({"metadata": {"name": name}}))]
    };
    t.with_nodes(|| t.sync(&release("web", "app:1"), "--wait")).succeeds();
    await_used(&t, "pods", "1");
    assert!(t.effects(&release("web", "app:2"), "", "pod-rejected").concat().contains("its rollout can never finish"));
    assert!(
        t.effects(&release("next", "app:1"), "--wait", "pod-rejected").concat().contains("sync once without a wait")
    );
    t.sync(&release("next", "app:1"), "").succeeds().prints("! downtime: Service $NS/web has no ready Pod");
    assert!(!t.exists("Deployment/web"));
}
