use super::*;

pub static SUITE: Suite = Suite {
    crds: || example_crds("operator"),
    collections: &["/apis/synapse.io/v1/operators"],
    turn: Mutex::new(false),
};

scenarios![
    it_registers_starts_and_stops,
    the_stored_spec_wins_and_its_credentials_stay_hidden,
    tokens_and_passwords_in_settings_stay_hidden,
    bad_settings_end_the_run_before_any_request,
    a_lost_race_to_register_goes_on,
    a_status_that_vanishes_is_added_again,
    a_watch_reports_each_configuration_once_and_stops_the_operator,
    a_watch_does_not_bring_back_a_deleted_operator,
];

fn operator(runner: Value) -> Value {
    json!({"apiVersion": "synapse.io/v1", "kind": "Operator", "metadata": {"name": "o"}, "spec": {"runner": runner}})
}

fn phase(t: &Test) -> Value {
    t.get("Operator/o")["status"]["phase"].clone()
}

fn it_registers_starts_and_stops(t: &Test) {
    t.run("reconcile operator o --stop").succeeds().prints("does not exist, so there is nothing to stop");
    t.write("pod.yaml", "spec: {containers: [{name: runner}]}");
    let rules = "[{apiGroups: [synapse.io], resources: [operators], verbs: [get, create]},
        {apiGroups: [synapse.io], resources: [operators/status], verbs: [patch]}]";
    let user = t.limited_user("operator", rules);
    let run = |flags: &str| {
        let command = t.kubeplan(&format!("reconcile operator {flags}")).env("SYNAPSE_OPERATOR_NAME", "o");
        let command = command.env("SYNAPSE_RUNNER_API", "http://api:8080").env("SYNAPSE_RUNTIME_MODE", "kubernetes");
        command.env("SYNAPSE_RUNTIME_K8S_POD", "pod.yaml").kubeconfig(&user).run().succeeds()
    };
    insta::allow_duplicates! { insta::assert_snapshot!("operator_dry_run", transcript(&run("--dry-run"))) };
    assert!(!t.exists("Operator/o"));
    run("").prints("* creating Operator $NS/o").omits("overrides");
    let stored = t.get("Operator/o");
    assert_eq!(
        stored["spec"]["runner"]["runtime"]["kubernetes"]["podTemplate"]["spec"]["containers"][0]["name"],
        "runner"
    );
    assert_eq!(stored["status"], json!({"phase": "running"}));
    run("").prints("No changes.");

    settles(t, "reconcile operator o --stop");
    assert_eq!(phase(t), "stopped");
    let elsewhere = |flags: &str| {
        let command = t.kubeplan(&format!("reconcile operator o --stop {flags}")).env("SYNAPSE_OPERATOR_NAME", "other");
        command.env("SYNAPSE_OPERATOR_NAMESPACE", "default").run().succeeds()
    };
    elsewhere("").prints("Operator default/o: does not exist");
    elsewhere("-n $NS").prints("Operator $NS/o: registered, phase stopped");
    settles(t, "reconcile operator fresh");
}

fn tokens_and_passwords_in_settings_stay_hidden(t: &Test) {
    t.write("pod.yaml", "spec: {containers: [{name: runner, env: [{name: API_TOKEN, value: hunter2}]}]}");
    for flags in ["-d -v", "-d -v -o json", "-d -v -o markdown", "-v --debug", ""] {
        let command = t.kubeplan(&format!("reconcile operator o {flags}")).env("SYNAPSE_RUNTIME_MODE", "kubernetes");
        let command = command.env("SYNAPSE_RUNNER_API", "http://me:hunter2@api:8080/?token=hunter2");
        command.env("SYNAPSE_RUNTIME_K8S_POD", "pod.yaml").run().succeeds().prints("@api:8080").omits("hunter2");
    }
    assert_eq!(t.get("Operator/o")["spec"]["runner"]["api"]["uri"], "http://me:hunter2@api:8080/?token=hunter2");
}

fn the_stored_spec_wins_and_its_credentials_stay_hidden(t: &Test) {
    let runner = json!({"api": {"authentication": {"bearer": {"token": "hunter2"}}}, "runtime": {"native": {}}});
    let before = t.create(operator(runner));
    for format in ["text", "json", "markdown"] {
        t.run(&format!("reconcile operator o -d -v -o {format}")).succeeds().prints("(secret)").omits("hunter2");
    }
    let proxy = recorder(t);
    let output = through(t, &proxy, "reconcile operator o").succeeds().omits("hunter2");
    output.prints("native mode; the stored configuration overrides the local settings").says("no spec.runner.api.uri");
    let [write] = &proxy.writes()[..] else { panic!("{:?}", proxy.writes()) };
    assert_eq!(write.body, r#"[{"op":"add","path":"/status","value":{"phase":"running"}}]"#);
    assert_eq!(write.headers["content-type"], "application/json-patch+json");
    assert_eq!(write.query("fieldValidation").unwrap(), "Strict");
    assert_eq!(t.get("Operator/o")["spec"], before["spec"]);
}

fn bad_settings_end_the_run_before_any_request(t: &Test) {
    let proxy = recorder(t);
    let command = t.kubeplan("reconcile operator o -o json").env("SYNAPSE_RUNTIME_MODE", "podman");
    command.kubeconfig(&proxy.kubeconfig).run().fails().error("invalid-setting", None).says("SYNAPSE_RUNTIME_MODE");
    assert_eq!(proxy.requests().len(), 0);

    let proxy = forbidding(t, |request| request.path().ends_with("/operators/o"));
    through(t, &proxy, "reconcile operator o -o json").fails().error("forbidden", "Operator.synapse.io $NS/o");
    assert_eq!(proxy.writes().len(), 0);
    t.run("reconcile operator o -n $NS-absent -o json")
        .fails()
        .error("namespace-missing", "Operator.synapse.io $NS-absent/o");
}

fn a_lost_race_to_register_goes_on(t: &Test) {
    let api = Api::clone(t);
    let proxy = racing(t, move || drop(api.create(operator(json!({"runtime": {"native": {}}})))));
    through(t, &proxy, "reconcile operator o").succeeds().prints("native mode").omits("creating");
    assert_eq!((statuses(&proxy), phase(t)), (vec![409, 200], json!("running")));
}

fn a_status_that_vanishes_is_added_again(t: &Test) {
    t.create(operator(json!({})));
    t.set_status("Operator/o", json!({"phase": "stopped"}));
    let api = Api::clone(t);
    let proxy = racing(t, move || drop(api.set_status("Operator/o", Value::Null)));
    through(t, &proxy, "reconcile operator o").succeeds();
    assert_eq!((statuses(&proxy), phase(t)), (vec![422, 200], json!("running")));
}

fn a_watch_reports_each_configuration_once_and_stops_the_operator(t: &Test) {
    t.create(operator(json!({"runtime": {"docker": {}}})));
    t.set_status("Operator/o", json!({"phase": "running"}));
    let proxy = recorder(t);
    let mut watch = t.kubeplan("reconcile operator o --watch -o json").kubeconfig(&proxy.kubeconfig).spawn();
    proxy.wait_for(|request| request.is_watch() && request.query("fieldSelector").unwrap() == "metadata.name=o");
    t.set_status("Operator/o", json!({"phase": "paused"}));
    t.patch("Operator/o", json!({"metadata": {"labels": {"a": "b"}}, "spec": {"selector": {"a": "b"}}}));
    t.patch("Operator/o", json!({"spec": {"runner": {"runtime": {"kubernetes": {}}}}}));
    watch.wait_for(r#""mode":"kubernetes""#);
    assert_eq!(phase(t), "paused");

    let documents = documents(&stop(watch, Signal::TERM));
    let modes: Value = documents.iter().flat_map(|it| findings(it, "runner")).map(|it| it["mode"].clone()).collect();
    assert_eq!(modes, json!(["docker", "kubernetes"]));
    assert_eq!((statuses(&proxy), phase(t)), (vec![200], json!("stopped")));
}

fn a_watch_does_not_bring_back_a_deleted_operator(t: &Test) {
    let proxy = recorder(t);
    let mut watch = t.kubeplan("reconcile operator o --watch").kubeconfig(&proxy.kubeconfig).spawn();
    proxy.wait_for(Request::is_watch);
    assert_eq!(phase(t), "running");
    t.delete("Operator/o");
    watch.wait_for("Operator $NS/o was deleted");
    stop(watch, Signal::INT).prints("nothing to stop");
    assert!(!t.exists("Operator/o"));
}
