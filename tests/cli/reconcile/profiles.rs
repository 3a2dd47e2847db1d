use super::*;

pub static SUITE: Suite = Suite {
    crds: || example_crds("profiles"),
    collections: &[
        "/apis/sandbox.opensandbox.io/v1alpha1/batchsandboxes",
        "/apis/sandbox.opensandbox.io/v1alpha1/pools",
    ],
    turn: Mutex::new(false),
};

scenarios![
    it_explains_without_writing_and_assigns_when_asked,
    the_config_map_is_found_by_flag_then_by_variable,
    a_file_is_explained_and_never_written,
    a_sandbox_with_no_pool_fails_the_run_after_the_others,
    another_writers_choice_stands,
    a_watch_reconsiders_and_outlives_the_config_map,
];

const API: &str = "sandbox.opensandbox.io/v1alpha1";
const MOST_ALLOCATED: &str = r#"[{"name": "default", "plugins": {"predicate": ["image"], "score": [{"name": "resbalance",
    "weight": 1}]}, "pluginConf": [{"name": "resbalance", "args": {"strategy": "MostAllocated"}}]}]"#;

fn template(image: &str, cpu: &str) -> Value {
    json!({"spec": {"containers": [{"name": "main", "image": image, "resources": {"requests": {"cpu": cpu}}}]}})
}

fn pool(t: &Test, name: &str, image: &str, allocated: i64) {
    let capacity = json!({"bufferMin": 0, "bufferMax": 1, "poolMin": 0, "poolMax": 10});
    let spec = json!({"capacitySpec": capacity, "template": template(image, "1")});
    t.create(json!({"apiVersion": API, "kind": "Pool", "metadata": {"name": name}, "spec": spec}));
    t.set_status(
        &format!("Pool/{name}"),
        json!({"total": 10, "allocated": allocated, "available": 0, "revision": "1"}),
    );
}

fn two_pools(t: &Test) {
    pool(t, "a", "nginx", 2);
    pool(t, "b", "nginx", 8);
}

fn sandbox(name: &str, image: &str) -> Value {
    let spec = json!({"replicas": 1, "poolRef": "*", "template": template(image, "500m")});
    json!({"apiVersion": API, "kind": "BatchSandbox", "metadata": {"name": name}, "spec": spec})
}

fn profiles(t: &Test, text: &str) {
    let metadata = json!({"name": "pool-assign-profiles"});
    t.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"profiles": text}}));
}

fn pool_ref(t: &Test, sandbox: &str) -> Value {
    t.get(&format!("BatchSandbox/{sandbox}"))["spec"]["poolRef"].clone()
}

fn winner(output: Printed) -> Value {
    findings(&output.json(), "assignment")[0]["winner"].clone()
}

fn it_explains_without_writing_and_assigns_when_asked(t: &Test) {
    two_pools(t);
    pool(t, "c", "redis", 0);
    let before = t.create(sandbox("s", "nginx"));
    let rules = "[{apiGroups: [''], resources: [configmaps], verbs: [get]},
        {apiGroups: [sandbox.opensandbox.io], resources: [pools, batchsandboxes], verbs: [list]}]";
    let output =
        t.kubeplan("reconcile profiles s --profiles-namespace $NS").kubeconfig(t.limited_user("reader", rules));
    insta::allow_duplicates! { insta::assert_snapshot!("profiles_explained", transcript(&output.run().succeeds())) };

    assert_eq!(findings(&settles(t, "reconcile profiles -A --assign"), "assignment")[0]["winner"], "a");
    assert_eq!(t.get("BatchSandbox/s")["spec"], merged(before["spec"].clone(), json!({"poolRef": "a"})));

    // A choice is explained again, but never reconsidered.
    profiles(t, MOST_ALLOCATED);
    assert_eq!(winner(t.run("reconcile profiles s --assign --profiles-namespace $NS -o json").succeeds()), "b");
    t.run("reconcile profiles s").succeeds().prints("it is assigned to Pool a");
    assert_eq!(pool_ref(t, "s"), "a");
    t.run("reconcile profiles absent -o json")
        .fails()
        .error("not-found", "BatchSandbox.sandbox.opensandbox.io $NS/absent");
}

fn the_config_map_is_found_by_flag_then_by_variable(t: &Test) {
    two_pools(t);
    t.create(sandbox("s", "nginx"));
    profiles(t, MOST_ALLOCATED);
    let run =
        |flags: &str| t.kubeplan(&format!("reconcile profiles -o json {flags}")).env("POD_NAMESPACE", &t.ns).run();
    assert_eq!(winner(run("").succeeds()), "b");
    assert_eq!(winner(run("--profiles-namespace default").succeeds()), "a");
    assert_eq!(
        winner(
            run("--profile other").succeeds().warning("invalid-setting", None).says(r#"there is no profile "other""#)
        ),
        "a"
    );
    run("--profiles-namespace a/b").fails().error("usage", None).says("which no namespace can be called");
    t.run("reconcile profiles").succeeds().prints("opensandbox-system/pool-assign-profiles does not exist");

    profiles(t, "- name: default");
    assert_eq!(
        winner(
            run("")
                .succeeds()
                .warning("invalid-setting", "ConfigMap $NS/pool-assign-profiles")
                .says("is dropped whole: it is not JSON")
        ),
        "a"
    );
    let proxy = forbidding(t, |request| request.path().contains("/configmaps"));
    through(t, &proxy, "reconcile profiles --assign").fails().says("cannot get ConfigMap").omits("built-in");
    assert_eq!(pool_ref(t, "s"), "*");
}

fn a_file_is_explained_and_never_written(t: &Test) {
    two_pools(t);
    let text = merged(sandbox("s", "nginx"), json!({"spec": {"poolRef": null}})).to_string();
    let other = "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}";
    t.write("sandbox.yaml", format!("{other}\n---\n{text}"));
    assert_eq!(winner(t.run("reconcile profiles -f sandbox.yaml -o json").succeeds()), "a");
    assert_eq!(winner(t.kubeplan("reconcile profiles -f - -o json").stdin(text).run().succeeds()), "a");
    assert!(!t.exists("BatchSandbox/s"));
    for (text, error) in [(other, "holds no BatchSandbox"), ("a: [", "YAML")] {
        t.kubeplan("reconcile profiles -f -").stdin(text).run().fails().says(error);
    }
}

fn a_sandbox_with_no_pool_fails_the_run_after_the_others(t: &Test) {
    two_pools(t);
    t.create(sandbox("odd", "redis\u{1b}[2J"));
    t.create(merged(sandbox("greedy", ""), json!({"spec": {"template": template("nginx", "lots")}})));
    t.create(sandbox("s", "nginx"));
    let output = t.run("reconcile profiles --assign -o json").fails().omits("\u{1b}");
    output.error("cannot-reconcile", "BatchSandbox.sandbox.opensandbox.io $NS/odd").says(r#""lots" is not a quantity"#);
    assert_eq!(["odd", "greedy", "s"].map(|name| pool_ref(t, name)), ["*", "*", "a"]);
}

fn another_writers_choice_stands(t: &Test) {
    two_pools(t);
    t.create(sandbox("s", "nginx"));
    let api = Api::clone(t);
    let proxy = racing(t, move || drop(api.patch("BatchSandbox/s", json!({"spec": {"poolRef": "b"}}))));
    through(t, &proxy, "reconcile profiles --assign").succeeds().prints("No changes.").omits("wins");
    assert_eq!((statuses(&proxy), pool_ref(t, "s")), (vec![409], json!("b")));
}

fn a_watch_reconsiders_and_outlives_the_config_map(t: &Test) {
    let assigned = |name: &str, pool: &str| becomes(t, &format!("BatchSandbox/{name}"), "/spec/poolRef", json!(pool));
    two_pools(t);
    t.create(sandbox("early", "redis"));
    let proxy = recorder(t);
    let line = "reconcile profiles --profiles-namespace $NS --assign --watch";
    let mut watch = t.kubeplan(line).kubeconfig(&proxy.kubeconfig).spawn();
    watch.wait_for("has no eligible Pool");
    pool(t, "c", "redis", 0);
    assigned("early", "c");

    profiles(t, MOST_ALLOCATED);
    watch.wait_for("Profiles: from ConfigMap");
    t.delete("ConfigMap/pool-assign-profiles");
    watch.wait_for("was deleted");
    t.create(sandbox("late", "nginx"));
    assigned("late", "b");
    stop(watch, Signal::TERM);
    let mut requests = proxy.requests().into_iter().filter(|request| request.path().contains("/configmaps"));
    assert!(requests.all(|it| it.query("fieldSelector").unwrap() == "metadata.name=pool-assign-profiles"));
}
