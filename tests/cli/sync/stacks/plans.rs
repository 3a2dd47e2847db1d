//! One plan for all sets, and what happens when it is no longer true.

use super::*;

#[test]
fn an_error_in_any_set_stops_all_and_names_the_missing_needs() {
    let t = Test::new();
    let operator = t.set("operator", &[crd(&["size"]), namespace("$NS-x")]);
    let (widgets, notes) = (
        t.set("widgets", &[widget("w", json!({"colour": "red"}))]),
        t.set("notes", &[note("n").in_namespace("$NS-x")]),
    );
    t.stack(json!({"sets": [operator, widgets, notes]}));
    let refused = t.run("sync -o json").fails().says("add that to the `needs` of widgets").says("`needs` of notes");
    assert_eq!(
        results(&refused.json()),
        ["sandbox/operator not-started", "sandbox/widgets failed", "sandbox/notes failed"]
    );
    t.stack(json!({"sets": [operator, needing(widgets, &["operator"]), needing(notes, &["operator"])]}));
    for command in ["validate", "sync"] {
        t.run(command).fails().says("colour");
    }
    t.run("sync --only set:notes").fails().says("sync that too");
    assert!(!t.exists(CRD) && !t.exists("Namespace/$NS-x"));
}

#[test]
fn what_goes_beyond_the_plan_is_asked_about_again_or_refused() {
    let t = Test::new();
    let stack = |first: &[Value]| {
        t.stack(json!({"sets": [t.set("first", first), needing(t.set("second", &[note("b")]), &["first"])]}));
    };
    stack(&[note("a"), note("old")]);
    t.run("sync").succeeds();
    let add_member = || {
        t.set("more", &[note("b"), note("c")]);
        t.run("sync -f more.yaml --name second").succeeds();
    };
    stack(&[note("a")]);
    let mut run = t.kubeplan("sync").at_terminal().spawn();
    run.wait_for("This deletes 1 object");
    add_member();
    run.type_in("y\n").wait_for("tearing down").wait_for("this is the plan now").wait_for("ConfigMap $NS/c");
    run.type_in("n\n").wait().fails().prints("not confirmed");
    assert!(!t.exists("ConfigMap/old") && t.exists("ConfigMap/c"));

    stack(&[note("a"), note("new")]);
    t.run("diff --only set:first --save-plan plan.json").succeeds();
    t.run("sync --plan plan.json -o json").fails().error("stale-plan", None).says("c: is now to destroy");
    t.run("sync --plan plan.json -f first.yaml --name first").fails().says("is for the Stack");
    t.run("diff --save-plan plan.json").succeeds();
    let (latch, is_lock) = (Latch::default(), |it: &Request| it.is_write() && it.body.contains("kubeplan.second"));
    let held = latch.clone();
    let proxy = t.proxy(move |request| if is_lock(request) { Fault::Hold(held.clone()) } else { Fault::None });
    let mut run = t.kubeplan("sync --plan plan.json -o markdown").kubeconfig(&proxy.kubeconfig).spawn();
    proxy.wait_for(is_lock);
    t.patch("ConfigMap/b", json!({"data": {"a": "by hand"}}));
    latch.release();
    run.wait().fails().prints("b: is now to update, which was not planned").prints("Stopped: 1 created");
    assert!(t.exists("ConfigMap/new") && t.exists("ConfigMap/c"));
}

#[test]
fn filters_of_different_types_must_all_match() {
    let t = Test::new();
    let sets = ["web-a", "web-b", "db"].map(|name| t.set(name, &[note(name), account(name)]));
    t.stack(json!({"sets": [sets[0], sets[1], sets[2], t.set("web-c", &[account("c")])]}));
    let report = t.run("sync -o json --only set:web-* --only cluster:* --only ConfigMap/*").succeeds().json();
    assert_eq!(steps(&report), ["web-a: create ConfigMap/web-a", "web-b: create ConfigMap/web-b"]);
    assert!(!t.exists("ConfigMap/kubeplan.web-c") && !t.exists("ServiceAccount/web-a"));
    for filter in ["set:wbe-a", "cluster:other", "Secret/*"] {
        t.run(&format!("sync -o json --only {filter}")).fails().error("not-found", None);
    }
    let status = t.run("status --only set:web-a --only set:db").fails();
    status.prints("ServiceAccount web-a missing").prints("0 of 2 sets ready").says("the set $NS/db does not exist");
}

#[test]
fn a_user_with_one_namespace_can_sync_a_stack() {
    let t = Test::new();
    let rules = "[{apiGroups: ['', coordination.k8s.io], resources: [configmaps, secrets, leases], verbs: ['*']}]";
    let (user, sets) = (t.limited_user("dev", rules), [t.set("a", &[note("a")]), t.set("b", &[note("b")])]);
    t.stack(json!({"sets": sets}));
    t.kubeplan("sync").kubeconfig(&user).run().succeeds().says("may be missed");
    t.stack(json!({"sets": [sets[0]]}));
    t.kubeplan("sync --prune-sets").kubeconfig(&user).run().succeeds();
    assert!(t.exists("ConfigMap/a") && !t.exists("ConfigMap/b"));
}

#[test]
fn guards_of_a_departed_set_that_cannot_be_read_are_a_warning() {
    let t = Test::new();
    let rules = "[{apiGroups: ['', coordination.k8s.io], resources: [configmaps, leases], verbs: ['*']}]";
    let (user, sets) = (t.limited_user("dev", rules), [t.set("a", &[note("a")]), t.set("b", &[note("b")])]);
    t.stack(json!({"sets": sets}));
    t.run("sync").succeeds();
    t.stack(json!({"sets": [sets[0]]}));
    t.kubeplan("diff --prune-sets").kubeconfig(&user).run().succeeds().omits("cannot read the set's `deny`");
    t.patch("ConfigMap/kubeplan.b", json!({"metadata": {"annotations": {"kubeplan.dev/policy": null}}}));
    t.kubeplan("diff --prune-sets").kubeconfig(&user).run().succeeds().says("cannot read the set's `deny`");
}

#[test]
fn a_saved_plan_outlasts_the_new_default_of_a_crd_in_an_earlier_set() {
    let t = Test::new();
    let stack = |crd: Value, spec: Value| {
        t.stack(json!({"sets": [t.set("a", &[crd]), needing(t.set("b", &[widget("w", spec)]), &["a"])]}))
    };
    stack(crd(&["size"]), json!({"size": "s"}));
    t.run("sync").succeeds();
    let mut new = crd(&["size", "colour"]);
    new["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["colour"]["default"] =
        "grey".into();
    stack(new, json!({"size": "s", "colour": "red"}));
    t.run("diff --save-plan plan.json").succeeds();
    t.run("sync --plan plan.json").succeeds();
    assert_eq!(t.get("Widget/w")["spec"]["colour"], "red");
}
