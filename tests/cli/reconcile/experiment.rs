use jiff::Timestamp;

use super::*;

pub static SUITE: Suite = Suite {
    crds: || {
        let new = example_crds("experiment");
        format!("{new}---\n{}", new.replace("optimize.stormforge.io", "redskyops.dev").replace("v1beta2", "v1beta1"))
    },
    collections: &[
        "/apis/redskyops.dev/v1beta1/trials",
        "/apis/redskyops.dev/v1beta1/experiments",
        "/apis/optimize.stormforge.io/v1beta2/trials",
        "/apis/optimize.stormforge.io/v1beta2/experiments",
    ],
    turn: Mutex::new(false),
};

scenarios![
    both_apis_settle_and_keep_what_is_not_modelled,
    a_dry_run_shows_the_settled_result,
    a_terminating_experiment_takes_its_trials_with_it,
    a_forbidden_list_of_trials_releases_nothing,
    a_conflict_is_decided_again_and_endless_ones_are_not,
    one_failure_does_not_stop_the_others,
    a_reader_gets_an_unchecked_plan,
    requests_grow_with_changes_alone,
    an_interrupt_ends_the_run_with_a_report,
    a_watch_follows_trials_and_expiry_and_then_idles,
    a_watch_that_is_cut_goes_on_with_no_error_and_no_list,
];

const LONG_AGO: &str = "2024-01-01T00:00:00Z";
pub const EXPERIMENT: &str = "Experiment.optimize.stormforge.io/e";
const FINALIZER: &str = "hasTrialFinalizer.stormforge.io";

pub fn experiment(name: &str, extra: Value) -> Value {
    let spec = json!({"parameters": [{"name": "cpu"}], "metrics": [{"name": "cost", "query": "q"}]});
    let head = json!({"apiVersion": "optimize.stormforge.io/v1beta2", "kind": "Experiment", "spec": spec});
    merged(merged(head, json!({"metadata": {"name": name}})), extra)
}

pub fn trial(name: &str, of: &str, extra: Value) -> Value {
    let metadata = json!({"name": name, "labels": {"stormforge.io/experiment": of}});
    let head = json!({"apiVersion": "optimize.stormforge.io/v1beta2", "kind": "Trial", "metadata": metadata});
    merged(merged(head, json!({"spec": {"assignments": [{"name": "cpu", "value": 500}]}})), extra)
}

fn reached(stage: &str, time: &str, ttl: Option<i64>) -> Value {
    let kind = format!("stormforge.io/trial-{stage}");
    let condition = json!({"type": kind, "status": "True", "lastProbeTime": time, "lastTransitionTime": time});
    let status = json!({"phase": "", "assignments": "", "values": "", "conditions": [condition]});
    json!({"spec": {"ttlSecondsAfterFinished": ttl}, "status": status})
}

fn named(trial: &str) -> String {
    format!("Trial.optimize.stormforge.io/{trial}")
}

fn both_apis_settle_and_keep_what_is_not_modelled(t: &Test) {
    t.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS-trials}}");
    let apis = [("optimize.stormforge.io", "v1beta2", "stormforge.io"), ("redskyops.dev", "v1beta1", "redskyops.dev")];
    let unmodelled = json!({"spec": {"initialDelaySeconds": 3}, "status": {"completionTime": LONG_AGO}});
    for (group, version, prefix) in apis {
        for object in [
            experiment("e", json!({"metadata": {"finalizers": ["example.com/other"]}})),
            trial("new", "e", json!({"metadata": {"namespace": "$NS-trials"}})),
            trial("measured", "e", merged(reached("observed", LONG_AGO, None), unmodelled.clone())),
            trial("expired", "e", reached("complete", LONG_AGO, Some(60))),
            trial("foreign", "e", json!({"spec": {"experimentRef": {"name": "e", "namespace": "elsewhere"}}})),
        ] {
            let text = object.to_string().replace("optimize.stormforge.io/v1beta2", &format!("{group}/{version}"));
            t.create(text.replace("stormforge.io/", &format!("{prefix}/")));
        }
    }
    let done = settles(t, "reconcile experiment");
    assert_eq!((&done["summary"]["update"], &done["summary"]["destroy"]), (&json!(6), &json!(2)));
    assert!(done["warnings"].to_string().contains("foreign, whose spec.experimentRef names another experiment"));
    for (group, _, prefix) in apis {
        let stored = t.get(&format!("Experiment.{group}/e"));
        assert_eq!(stored["status"], json!({"phase": "Running", "activeTrials": 1}));
        assert_eq!(
            stored["metadata"]["finalizers"],
            json!(["example.com/other", format!("hasTrialFinalizer.{prefix}")])
        );
        let new = t.in_namespace("$NS-trials").get(&format!("Trial.{group}/new"));
        assert_eq!(new["status"], json!({"phase": "Created", "assignments": "cpu=500", "values": ""}));
        let measured = t.get(&format!("Trial.{group}/measured"));
        assert_eq!(measured["status"]["phase"], "Completed");
        assert_eq!(merged(measured.clone(), unmodelled.clone()), measured);
        assert!(!t.exists(&format!("Trial.{group}/expired")));
        assert_eq!(t.get(&format!("Trial.{group}/foreign"))["status"], Value::Null);
    }
}

fn a_dry_run_shows_the_settled_result(t: &Test) {
    t.create(experiment("e", json!({})));
    t.create(trial("expired", "e", reached("complete", LONG_AGO, Some(60))));
    let mut output = t.run("reconcile experiment e --dry-run").succeeds();
    // Some versions of the server warn about the finalizer's name.
    output.stderr.clear();
    insta::allow_duplicates! { insta::assert_snapshot!("experiment_dry_run", transcript(&output)) };
    t.run("reconcile experiment -A -d -o markdown")
        .succeeds()
        .prints("**DESTROY** `Trial $NS/expired`")
        .prints("Never run");
    assert!(t.exists(&named("expired")));
}

fn a_terminating_experiment_takes_its_trials_with_it(t: &Test) {
    t.create(experiment("e", json!({"metadata": {"finalizers": [FINALIZER]}})));
    let uid = t.create(trial("active", "e", json!({})))["metadata"]["uid"].to_string();
    t.create(trial("held", "e", json!({"metadata": {"finalizers": ["example.com/own"]}})));
    t.delete(EXPERIMENT);
    let proxy = recorder(t);
    through(t, &proxy, "reconcile experiment e").succeeds().prints("stays until its finalizers clear: example.com/own");
    assert!(proxy.writes().iter().any(|request| request.method == "DELETE" && request.body.contains(&uid)));
    assert_eq!(t.get(EXPERIMENT)["status"], json!({"phase": "Deleted", "activeTrials": 0}));
    assert!(!t.exists(&named("active")));

    t.patch(&named("held"), json!({"metadata": {"finalizers": null}}));
    t.run("reconcile experiment e").succeeds().prints("so it is gone").omits("does not exist");
    assert!(!t.exists(EXPERIMENT));
    t.run("reconcile experiment e").succeeds().says("Experiment $NS/e does not exist");
}

fn a_forbidden_list_of_trials_releases_nothing(t: &Test) {
    t.create(experiment("e", json!({"metadata": {"finalizers": [FINALIZER]}})));
    let rules = "[{apiGroups: [optimize.stormforge.io, redskyops.dev], resources: ['*'], verbs: ['*']}]";
    let user = t.limited_user("local", rules);
    for line in ["reconcile experiment", "reconcile experiment --watch"] {
        t.kubeplan(line)
            .kubeconfig(&user)
            .run()
            .fails()
            .says(r#"cannot list resource "trials""#)
            .says("ask for that permission");
    }
    assert_eq!(t.get(EXPERIMENT)["metadata"]["finalizers"], json!([FINALIZER]));

    let proxy = forbidding(t, Request::is_watch);
    through(t, &proxy, "reconcile experiment --watch --dry-run").fails().says("cannot watch every");
}

fn a_conflict_is_decided_again_and_endless_ones_are_not(t: &Test) {
    t.create(experiment("e", json!({})));
    let endless = t.proxy(|request| if request.is_write() { Fault::status(409) } else { Fault::None });
    through(t, &endless, "reconcile experiment -o json")
        .fails()
        .error("not-settled", "Experiment.optimize.stormforge.io $NS/e");
    assert_eq!(endless.writes().len(), 10);
    // A gateway's 404 does not say that the object is gone.
    let gateway = t.proxy(|request| if request.is_write() { Fault::status(404) } else { Fault::None });
    through(t, &gateway, "reconcile experiment").fails().says("cannot update Experiment");

    let api = Api::clone(t);
    let proxy = racing(t, move || drop(api.patch(EXPERIMENT, json!({"spec": {"replicas": 0}}))));
    through(t, &proxy, "reconcile experiment").succeeds().omits("Never run");
    assert_eq!(statuses(&proxy), [409, 200]);
    assert_eq!(t.get(EXPERIMENT)["status"]["phase"], "Paused");
}

fn one_failure_does_not_stop_the_others(t: &Test) {
    let selector = json!({"matchExpressions": [{"key": "a", "operator": "Near"}]});
    t.create(experiment("bad", json!({"spec": {"selector": selector}})));
    t.create(experiment("denied", json!({})));
    t.create(trial("after-denied", "denied", json!({})));
    t.create(experiment("e", json!({})));
    let proxy = forbidding(t, |request| request.path().ends_with("/denied"));
    let output = through(t, &proxy, "reconcile experiment -o json").fails();
    let output = output
        .error("invalid-object", "Experiment.optimize.stormforge.io $NS/bad")
        .says("spec.selector")
        .error("forbidden", "Experiment.optimize.stormforge.io $NS/denied");
    let changes = output.json()["changes"].as_array().unwrap().clone();
    let results: Value = changes.iter().map(|change| json!([change["name"], change["result"]])).collect();
    assert_eq!(results, json!([["denied", "failed"], ["e", "done"], ["after-denied", "skipped"]]));
    assert_eq!(proxy.writes().len(), 2);
}

fn a_reader_gets_an_unchecked_plan(t: &Test) {
    t.create(experiment("e", json!({})));
    let proxy = forbidding(t, |request| request.method != "GET");
    let output = through(t, &proxy, "reconcile experiment --dry-run").succeeds();
    output.prints("(not checked by the server)").prints("phase: Never run").says("may not write experiments");
}

fn requests_grow_with_changes_alone(t: &Test) {
    let proxy = recorder(t);
    let requests = |experiments: std::ops::Range<usize>, trials: usize| {
        for name in experiments.map(|number| format!("e{number}")) {
            t.create(experiment(&name, json!({})));
            (0..trials).for_each(|number| drop(t.create(trial(&format!("{name}-{number}"), &name, json!({})))));
        }
        proxy.clear();
        through(t, &proxy, "reconcile experiment").succeeds();
        (proxy.requests().len() - proxy.writes().len(), proxy.writes().len())
    };
    let (reads, writes) = requests(0..1, 1);
    assert_eq!(writes, 2);
    assert_eq!(requests(1..7, 5), (reads, 6 + 6 * 5));
    assert_eq!(requests(0..0, 0), (reads, 0));
}

fn an_interrupt_ends_the_run_with_a_report(t: &Test) {
    t.create(experiment("e", json!({})));
    t.create(trial("late", "e", json!({})));
    let latch = Latch::default();
    let held = latch.clone();
    let proxy = t.proxy(move |request| if request.is_write() { Fault::Hold(held.clone()) } else { Fault::None });
    let mut run = t.kubeplan("reconcile experiment").kubeconfig(&proxy.kubeconfig).spawn();
    proxy.wait_for(Request::is_write);
    run.signal(Signal::INT).wait_for("interrupted");
    latch.release();
    run.wait().exits(130).prints("Not done:\n  update Trial $NS/late");
    assert_eq!(statuses(&proxy), [200]);
}

fn a_watch_follows_trials_and_expiry_and_then_idles(t: &Test) {
    t.create(experiment("e", json!({"spec": {"selector": {"matchLabels": {"team": "x"}}}})));
    let proxy = recorder(t);
    let mut watch = t.kubeplan("reconcile experiment --watch -o json").kubeconfig(&proxy.kubeconfig).spawn();
    watch.wait_for("Never run");
    eventually("all four kinds are watched", || proxy.requests().iter().filter(|it| it.is_watch()).count() == 4);
    proxy.clear();

    t.create(trial("t", "another", json!({"metadata": {"labels": {"team": "x"}}})));
    becomes(t, &named("t"), "/status/phase", json!("Created"));
    assert_eq!(t.get(EXPERIMENT)["status"]["phase"], "Running");
    // Nothing but the timer can notice that this has expired.
    t.patch(&named("t"), reached("complete", &format!("{:.0}", Timestamp::now()), Some(2)));
    becomes(t, EXPERIMENT, "/status/phase", json!("Never run"));
    assert!(!t.exists(&named("t")));

    let output = stop(watch, Signal::TERM);
    assert!(proxy.requests().iter().all(|it| it.is_write() && it.status == Some(200)), "{:?}", proxy.requests());
    assert!(proxy.writes().len() <= 6, "{:?}", proxy.writes());
    assert_eq!(documents(&output).iter().filter(|document| document["summary"]["destroy"] == 1).count(), 1);
}

fn a_watch_that_is_cut_goes_on_with_no_error_and_no_list(t: &Test) {
    t.create(experiment("e", json!({})));
    let (latch, mut watches) = (Latch::default(), 0);
    let cut = latch.clone();
    let proxy = t.proxy(move |request| {
        watches += usize::from(request.is_watch());
        if request.is_watch() && watches <= 4 { Fault::Cut(cut.clone()) } else { Fault::None }
    });
    let open_watches = || proxy.requests().iter().filter(|it| it.is_watch() && it.status.is_some()).count();
    let mut watch = t.kubeplan("reconcile experiment --watch").kubeconfig(&proxy.kubeconfig).spawn();
    watch.wait_for("Never run");
    eventually("all four kinds are watched", || open_watches() == 4);
    proxy.clear();
    latch.release();
    eventually("they are watched again", || open_watches() == 4);

    t.create(trial("t", "e", json!({})));
    becomes(t, &named("t"), "/status/phase", json!("Created"));
    stop(watch, Signal::TERM).omits("error");
    assert!(proxy.requests().iter().all(|it| it.is_watch() || it.is_write()), "{:?}", proxy.requests());
}
