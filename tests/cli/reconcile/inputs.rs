use super::*;

pub static SUITE: Suite = Suite {
    crds: || example_crds("inputs"),
    collections: &["/apis/eno.azure.io/v1/compositions", "/apis/eno.azure.io/v1/synthesizers"],
    turn: Mutex::new(false),
};

scenarios![
    entries_are_added_updated_removed_and_pruned,
    each_input_is_read_once_and_without_its_data,
    a_bad_ref_fails_the_run_after_the_rest,
    a_conflict_reads_the_inputs_again,
    a_deleted_composition_is_no_error,
    a_watch_opens_and_closes_kinds_with_the_synthesizers,
    a_watch_retries_a_failed_write_and_folds_a_burst,
    a_dry_watch_shows_each_plan_once,
];

/// Refs are given as `key=Kind`, with a `?` after an optional one.
pub fn synthesizer(name: &str, refs: &str) -> Value {
    let input = |text: &str| {
        let (key, kind) = text.trim_end_matches('?').split_once('=').unwrap();
        let (kind, group) = kind.split_once('.').unwrap_or((kind, ""));
        json!({"key": key, "optional": text.ends_with('?'), "resource": {"group": group, "version": "v1", "kind": kind}})
    };
    let spec = json!({"image": "none", "refs": refs.split_whitespace().map(input).collect::<Vec<_>>()});
    json!({"apiVersion": "eno.azure.io/v1", "kind": "Synthesizer", "metadata": {"name": name}, "spec": spec})
}

/// Bindings are given as `key=name`.
pub fn composition(name: &str, synthesizer: &str, bindings: &str) -> Value {
    let binding = |text: &str| {
        let (key, name) = text.split_once('=').unwrap();
        json!({"key": key, "resource": {"name": name, "namespace": "$NS"}})
    };
    let bindings: Vec<_> = bindings.split_whitespace().map(binding).collect();
    let spec = json!({"synthesizer": {"name": synthesizer}, "bindings": bindings});
    json!({"apiVersion": "eno.azure.io/v1", "kind": "Composition", "metadata": {"name": name}, "spec": spec})
}

/// Writes an input, and returns the entry that records it.
pub fn input(api: &Api, key: &str, object: &str, revision: i64) -> Value {
    let (kind, name) = object.split_once('/').unwrap();
    let annotations = json!({"eno.azure.io/revision": revision.to_string(), "note": "hunter2"});
    let stored =
        api.apply(json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "annotations": annotations}}));
    json!({"key": key, "resourceVersion": stored["metadata"]["resourceVersion"], "revision": revision})
}

fn entries(t: &Test) -> Value {
    t.get("Composition/c")["status"]["inputRevisions"].clone()
}

fn entries_are_added_updated_removed_and_pruned(t: &Test) {
    t.create(synthesizer("s", "new=ConfigMap old=Secret opt=ConfigMap? gone=ConfigMap unbound=ConfigMap"));
    t.create(composition("c", "s", "new=a old=a opt=absent gone=../configmaps/a"));
    let (new, old) = (input(t, "new", "ConfigMap/a", 1), input(t, "old", "Secret/a", 2));
    let stored = ["old", "opt", "gone", "unbound"].map(|key| json!({"key": key, "resourceVersion": "1"}));
    let synthesis = json!({"uuid": "u", "inputRevisions": stored});
    t.set_status("Composition/c", json!({"inputRevisions": stored, "currentSynthesis": synthesis}));

    let output = t.run("reconcile inputs c --dry-run").succeeds();
    let versions = regex::Regex::new(r#"(version |Version: ")\d\d+"#).unwrap();
    let text = versions.replace_all(&transcript(&output), "${1}N").into_owned();
    insta::allow_duplicates! { insta::assert_snapshot!("inputs_dry_run", text) };

    let finding = &findings(&settles(t, "reconcile inputs -A"), "composition")[0];
    let derived = ["missing", "stale", "mismatched", "changed"].map(|list| &finding[list]);
    assert_eq!(json!(derived), json!([["unbound"], ["gone"], ["new"], [{"key": "old", "deferred": false}]]));
    let status = json!({"inputRevisions": [old, stored[2], new], "currentSynthesis": synthesis});
    assert_eq!(t.get("Composition/c")["status"], status);

    t.patch("Composition/c", json!({"spec": {"bindings": null}}));
    settles(t, "reconcile inputs c");
    assert_eq!(t.get("Composition/c")["status"], json!({"currentSynthesis": synthesis}));
}

fn each_input_is_read_once_and_without_its_data(t: &Test) {
    t.create(synthesizer("s", "x=Secret y=Secret"));
    input(t, "x", "Secret/a", 1);
    ["c", "d", "e"].iter().for_each(|name| drop(t.create(composition(name, "s", "x=a y=a"))));
    let proxy = recorder(t);
    through(t, &proxy, "reconcile inputs --verbose").succeeds().omits("hunter2");
    let reads: Vec<_> = proxy.requests().into_iter().filter(|request| request.path().contains("/secrets")).collect();
    assert_eq!((reads.len(), statuses(&proxy)), (1, vec![200; 3]));
    assert!(reads[0].headers["accept"].to_str().unwrap().starts_with("application/json;as=PartialObjectMetadata;"));
    assert!(proxy.writes().iter().all(|request| request.path().ends_with("/status")));
}

fn a_bad_ref_fails_the_run_after_the_rest(t: &Test) {
    t.create(synthesizer("s", "unserved=Nothing.example.com? secret=Secret? fine=ConfigMap"));
    t.create(composition("c", "s", "unserved=a secret=a fine=a"));
    let kept = ["unserved", "secret"].map(|key| json!({"key": key, "resourceVersion": "1"}));
    t.set_status("Composition/c", json!({"inputRevisions": kept}));
    let fine = input(t, "fine", "ConfigMap/a", 1);
    let proxy = forbidding(t, |request| request.path().contains("/secrets"));
    through(t, &proxy, "reconcile inputs -o json")
        .fails()
        .error("unknown-kind", "Synthesizer.eno.azure.io s")
        .says("Synthesizer s, ref unserved: the cluster does not serve Nothing (example.com/v1)")
        .error("forbidden", "Composition.eno.azure.io $NS/c")
        .says("Composition $NS/c, input secret: cannot get Secret $NS/a");
    assert_eq!(entries(t), json!([kept[0], kept[1], fine]));
}

fn a_conflict_reads_the_inputs_again(t: &Test) {
    t.create(synthesizer("s", "x=ConfigMap"));
    t.create(composition("c", "s", "x=a"));
    input(t, "x", "ConfigMap/a", 1);
    let api = Api::clone(t);
    let proxy = racing(t, move || {
        input(&api, "x", "ConfigMap/a", 2);
        api.patch("Composition/c", json!({"metadata": {"labels": {"edited": "yes"}}}));
    });
    through(t, &proxy, "reconcile inputs").succeeds();
    assert_eq!((statuses(&proxy), &entries(t)[0]["revision"]), (vec![409, 200], &json!(2)));
}

fn a_deleted_composition_is_no_error(t: &Test) {
    t.create(synthesizer("s", "x=ConfigMap"));
    t.create(composition("c", "s", "x=a"));
    input(t, "x", "ConfigMap/a", 1);
    let api = Api::clone(t);
    let proxy = racing(t, move || api.delete("Composition/c"));
    through(t, &proxy, "reconcile inputs").succeeds().prints("No changes.");
    assert_eq!(statuses(&proxy), [404]);
}

fn a_watch_opens_and_closes_kinds_with_the_synthesizers(t: &Test) {
    let recorded = |entries: Value| becomes(t, "Composition/c", "/status/inputRevisions", entries);
    t.create(composition("c", "s", "x=a y=a"));
    let proxy = recorder(t);
    let watches = |plural: &str| -> Vec<_> {
        proxy.requests().into_iter().filter(|it| it.is_watch() && it.path().ends_with(plural)).collect()
    };
    let mut watch = t.kubeplan("reconcile inputs --watch").kubeconfig(&proxy.kubeconfig).spawn();
    watch.wait_for("Watch set: 0 kinds");

    t.apply(synthesizer("s", "x=ConfigMap?"));
    t.apply(synthesizer("twin", "x=ConfigMap"));
    watch.wait_for("Watch set: 1 kind");
    recorded(json!([input(t, "x", "ConfigMap/a", 1)]));
    recorded(json!([input(t, "x", "ConfigMap/a", 2)]));
    t.delete("ConfigMap/a");
    recorded(Value::Null);
    assert_eq!(watches("/configmaps").len(), 1);
    assert!(watches("/configmaps")[0].headers["accept"].to_str().unwrap().contains("as=PartialObjectMetadata"));

    // Its CRD comes later than the ref.
    t.delete("Synthesizer/twin");
    t.apply(synthesizer("s", "y=Late.$NS.example.com"));
    watch.wait_for("does not serve Late");
    let crd = example_crds("operator").replace("synapse.io", "$NS.example.com").replace("Operator", "Late");
    t.apply(crd.replace("operator", "late").replace("[op]", "[]"));
    let late = t.create("{apiVersion: $NS.example.com/v1, kind: Late, metadata: {name: a}, spec: {}}");
    recorded(json!([{"key": "y", "resourceVersion": late["metadata"]["resourceVersion"]}]));
    watch.wait_for("the errors above have cleared");

    // ConfigMaps were let go, so they need a new watch.
    t.patch(
        "Composition/c",
        json!({"spec": {"bindings": [{"key": "x", "resource": {"name": "a", "namespace": "$NS"}}]}}),
    );
    t.apply(synthesizer("s", "x=ConfigMap"));
    recorded(json!([input(t, "x", "ConfigMap/a", 3)]));
    eventually("ConfigMaps are watched again", || watches("/configmaps").len() == 2);
    stop(watch, Signal::INT).omits("hunter2");
    assert!(proxy.requests().iter().all(|request| !request.path().ends_with("/configmaps/a")));
}

fn a_watch_retries_a_failed_write_and_folds_a_burst(t: &Test) {
    t.create(synthesizer("s", "x=ConfigMap"));
    t.create(composition("c", "s", "x=a"));
    input(t, "x", "ConfigMap/a", 1);
    let latch = Latch::default();
    let held = latch.clone();
    let proxy = t.proxy(move |request| match request.attempt {
        1 | 2 if request.is_write() => Fault::status(500),
        3 if request.is_write() => Fault::Hold(held.clone()),
        _ => Fault::None,
    });
    let watch = t.kubeplan("reconcile inputs --watch").kubeconfig(&proxy.kubeconfig).spawn();
    proxy.wait_for(|request| request.is_write() && request.attempt == 3);
    (2..=20).for_each(|revision| drop(input(t, "x", "ConfigMap/a", revision)));
    latch.release();
    becomes(t, "Composition/c", "/status/inputRevisions/0/revision", json!(20));
    assert_eq!(stop(watch, Signal::TERM).stderr.matches("injected 500").count(), 1);
    // The last event of the burst may still be on its way at the first write after it.
    assert!((4..=5).contains(&proxy.writes().len()), "{:?}", proxy.writes());
}

fn a_dry_watch_shows_each_plan_once(t: &Test) {
    t.create(synthesizer("s", "x=ConfigMap"));
    t.create(composition("c", "s", "x=a"));
    input(t, "x", "ConfigMap/a", 1);
    let mut watch = t.kubeplan("reconcile inputs --watch --dry-run").spawn();
    watch.wait_for("Composition $NS/c: 1 input recorded");
    t.create(composition("d", "s", "x=a"));
    watch.wait_for("Composition $NS/d: 1 input recorded");
    assert_eq!(stop(watch, Signal::INT).stdout.matches("* updating (dry run)").count(), 2);
    assert_eq!(entries(t), Value::Null);
}
