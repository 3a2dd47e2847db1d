//! What needs a cluster of its own: other CRDs, none at all, or a restart.

use super::*;
use crate::support::test_data;

#[test]
#[ignore = "needs KUBEPLAN_TEST_DATA"]
fn every_scenario_passes_on_the_upstream_crds() {
    let t = Test::private();
    for (folder, suite, scenarios) in [
        ("optimize", &experiment::SUITE, experiment::SCENARIOS),
        ("eno", &inputs::SUITE, inputs::SCENARIOS),
        ("opensandbox", &profiles::SUITE, profiles::SCENARIOS),
        ("synapse", &operator::SUITE, operator::SCENARIOS),
    ] {
        let files = std::fs::read_dir(test_data(&format!("crds/{folder}"))).unwrap().map(|entry| entry.unwrap().path());
        for file in files.filter(|path| path.extension().is_some_and(|extension| extension == "yaml")) {
            t.apply(std::fs::read_to_string(file).unwrap());
        }
        for (name, scenario) in scenarios {
            println!("{folder}: {name}");
            suite.sweep(&t);
            scenario(&t);
        }
    }
}

#[test]
fn missing_and_unusable_crds_are_explained() {
    let t = Test::private();
    for (controller, error) in [
        ("experiment", "in neither redskyops.dev/v1beta1 nor optimize.stormforge.io/v1beta2"),
        ("inputs", "does not serve Synthesizer (eno.azure.io/v1)"),
        ("profiles", "does not serve Pool (sandbox.opensandbox.io/v1alpha1)"),
        ("operator o", "templates/reconcile-operator/crd.yaml"),
    ] {
        let document =
            t.run(&format!("reconcile {controller} -o json")).fails().error("unknown-kind", None).says(error).json();
        assert!(document["errors"].to_string().contains(error));
        t.run(&format!("reconcile {controller} --watch")).fails().says(error);
    }
    a_watch_notices_an_api_that_is_installed_later(&t);
    a_crd_that_prunes_is_unusable(&t);
    an_older_crd_causes_no_loop(&t);
}

fn a_watch_notices_an_api_that_is_installed_later(t: &Test) {
    let new = example_crds("experiment");
    t.apply(new.replace("optimize.stormforge.io", "redskyops.dev").replace("v1beta2", "v1beta1"));
    let (open, closed) = (recorder(t), forbidding(t, |request| request.path().contains("customresourcedefinitions")));
    // The server does so itself, now and then, until it has filled its cache of the new kind.
    let mut refusals = 0..1;
    let filling = t.proxy(move |request| {
        let is_refused = request.is_watch() && request.path().ends_with("/experiments") && refusals.next().is_some();
        if is_refused { Fault::status(429) } else { Fault::None }
    });
    let mut watches = [&open, &closed, &filling]
        .map(|proxy| t.kubeplan("reconcile experiment --watch --dry-run").kubeconfig(&proxy.kubeconfig).spawn());
    watches.iter_mut().for_each(|watch| _ = watch.wait_for("No changes."));
    // With permission to watch the CRD, it waits for that and does not poll.
    assert_eq!(open.requests().iter().filter(|request| request.path() == "/apis").count(), 1);
    t.apply(new);
    t.create(experiment::experiment("late", json!({})));
    for mut watch in watches {
        watch.wait_for("Experiment $NS/late");
        stop(watch, Signal::TERM).omits("forbidden").omits("cannot watch");
    }
}

/// Like the definition that Synapse gives its own store.
fn a_crd_that_prunes_is_unusable(t: &Test) {
    let crd = example_crds("operator").replace("phase: {type: string}", "other: {type: string}");
    t.apply(crd.replace("x-kubernetes-preserve-unknown-fields: true", "properties: {token: {type: string}}"));
    t.run("reconcile operator new -o json")
        .fails()
        .error("unusable-crd", "Operator.synapse.io $NS/new")
        .says("it drops spec.");
    t.create("{apiVersion: synapse.io/v1, kind: Operator, metadata: {name: old}, spec: {token: hunter2}}");
    t.run("reconcile operator old -o json")
        .fails()
        .error("unusable-crd", "Operator.synapse.io $NS/old")
        .says("it drops status.phase")
        .omits("hunter2");
    assert!(!t.exists("Operator/new"));
}

fn an_older_crd_causes_no_loop(t: &Test) {
    let entry = "{type: object, properties: {key: {type: string}, resourceVersion: {type: string}}}";
    let status = format!("status: {{type: object, properties: {{inputRevisions: {{type: array, items: {entry}}}}}}}");
    t.apply(
        example_crds("inputs").replace("status: {type: object, x-kubernetes-preserve-unknown-fields: true}", &status),
    );
    t.create(inputs::synthesizer("s", "x=ConfigMap"));
    t.create(inputs::composition("c", "s", "x=a"));
    inputs::input(t, "x", "ConfigMap/a", 1);
    let proxy = recorder(t);
    through(t, &proxy, "reconcile inputs -o json").succeeds().warning("unusable-crd", "Composition.eno.azure.io $NS/c");
    assert_eq!(proxy.writes().len(), 1);
    t.run("reconcile inputs --dry-run --exit-code").succeeds().prints("No changes.");

    proxy.clear();
    let mut watch = t.kubeplan("reconcile inputs --watch").kubeconfig(&proxy.kubeconfig).spawn();
    watch.wait_for("does not keep all");
    t.create(inputs::composition("another", "absent", ""));
    watch.wait_for("Synthesizer absent does not exist");
    let version = inputs::input(t, "x", "ConfigMap/a", 2)["resourceVersion"].clone();
    becomes(t, "Composition/c", "/status/inputRevisions/0/resourceVersion", version);
    stop(watch, Signal::TERM);
    assert_eq!(proxy.writes().len(), 2);
}

#[test]
fn watches_survive_a_restart_of_the_server() {
    let t = Test::private();
    ["experiment", "inputs", "operator"].iter().for_each(|controller| drop(t.apply(example_crds(controller))));
    t.create(experiment::experiment("e", json!({})));
    t.create(experiment::trial("first", "e", json!({})));
    t.create(inputs::synthesizer("s", "x=ConfigMap?"));
    t.create(inputs::composition("c", "s", "x=a"));
    inputs::input(&t, "x", "ConfigMap/a", 1);
    let mut watches =
        ["experiment", "inputs", "operator o"].map(|it| t.kubeplan(&format!("reconcile {it} --watch")).spawn());
    watches.iter_mut().for_each(|watch| _ = watch.wait_for("Done:"));

    t.sandbox().stop();
    watches.iter_mut().for_each(|watch| _ = watch.wait_for("cannot watch"));
    t.sandbox().start();
    eventually("the CRDs are served again", || t.request("GET", "/apis/synapse.io/v1/operators", None).0 == 200);
    t.create(experiment::trial("second", "e", json!({})));
    becomes(&t, experiment::EXPERIMENT, "/status/activeTrials", json!(2));
    becomes(&t, "Composition/c", "/status/inputRevisions", json!([inputs::input(&t, "x", "ConfigMap/a", 2)]));
    t.patch("Operator/o", json!({"spec": {"runner": {"runtime": {"native": {}}}}}));
    watches[2].wait_for("native mode");

    // The outage was never taken for an empty cluster.
    let [experiments, inputs, operator] = watches.map(|watch| stop(watch, Signal::TERM));
    experiments.omits("loses the finalizer");
    inputs.omits("removed x");
    assert_eq!(operator.omits("was deleted").stdout.matches("docker mode").count(), 1);
}

#[test]
fn the_examples_work_as_their_pages_say() {
    let t = Test::private();
    for (controller, expected) in [
        ("experiment", &["Running, 1 of 2 trials active", "tearing down Trial default/tuning-expired"][..]),
        ("inputs", &["added settings", "missing: credentials"]),
        ("profiles", &["Pool large wins", "labelselector fails", "poolRef: large"]),
        ("operator", &["creating Operator default/operator-1", "docker mode", "phase stopped"]),
    ] {
        let page = std::fs::read_to_string(repository(&format!("docs/reconcile/{controller}.md"))).unwrap();
        let commands = page.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
        let run = |line: &str| {
            let (variable, arguments) = line.split_once("kubeplan ").unwrap();
            let command = t.kubeplan(arguments).current_dir(repository(""));
            let variable = variable.trim().split_once('=');
            variable
                .into_iter()
                .fold(command, |command, (name, value)| command.env(name, value))
                .run()
                .succeeds()
                .stdout
        };
        let printed: String = commands.lines().map(run).collect();
        assert!(expected.iter().all(|text| printed.contains(text)), "{printed}");
    }
}
