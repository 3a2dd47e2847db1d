//! What `status` finds beyond readiness: objects that are missing, and members that are about to vanish.

use crate::sync::fixtures::*;

const STATUS: &str = "status -f app.yaml --name shop";

/// The name of each entry in one of the document's lists, with one of its fields.
fn entries(output: &Printed, list: &str, field: &str) -> Value {
    let document = output.json();
    let entry = |entry: &Value| (entry["name"].as_str().unwrap().to_owned(), entry[field].clone());
    Value::Object(document[list].as_array().unwrap().iter().map(entry).collect())
}

#[test]
fn an_object_that_is_missing_or_not_in_the_set_is_reported() {
    let t = Test::new();
    t.sync(&[note("here"), note("deleted")], "").succeeds();
    t.run(STATUS).succeeds().prints("2 of 2 ready");
    t.delete("ConfigMap/deleted");
    t.create(account("theirs"));
    t.declare(&[note("here"), note("deleted"), account("theirs"), service("new"), widget("unserved", json!({}))]);
    t.run(STATUS)
        .fails()
        .prints("ConfigMap deleted missing")
        .prints("ServiceAccount theirs not in the set: it exists")
        .prints("Widget unserved missing: the cluster does not serve its kind")
        .prints("1 of 5 ready");
    let output = t.run(&format!("{STATUS} -o json")).fails();
    assert_eq!(entries(&output, "members", "health"), json!({"here": "ready"}));
    assert_eq!(
        entries(&output, "missing", "exists"),
        json!({"deleted": false, "new": false, "theirs": true, "unserved": false})
    );
    assert_eq!(output.json()["ready"], false);
    t.run("status --name shop").fails().prints("ConfigMap deleted missing").prints("1 of 2 ready");
}

#[test]
fn many_missing_objects_take_one_list() {
    let t = Test::new();
    t.sync(&[note("c0")], "").succeeds();
    t.create(note("c1"));
    t.declare(&(0..40).map(|n| note(&format!("c{n}"))).collect::<Vec<_>>());
    let proxy = t.proxy(|_| Fault::None);
    t.kubeplan(STATUS).kubeconfig(&proxy.kubeconfig).run().fails().prints("c1 not in the set").prints("c39 missing");
    assert!(proxy.requests().len() < 10, "{:?}", proxy.requests());
}

#[test]
fn a_wait_covers_missing_objects_and_those_that_go_meanwhile() {
    let t = Test::new();
    let balanced = service("lb").with(json!({"spec": {"type": "LoadBalancer"}}));
    t.sync(&[note("first")], "").succeeds();
    t.declare(&[note("first"), balanced]);
    t.run(&format!("{STATUS} --wait --timeout 1s -o json")).fails().error("not-ready", "Service $NS/lb");

    let proxy = t.proxy(|_| Fault::None);
    let mut run = t.kubeplan(&format!("{STATUS} --wait -o json")).kubeconfig(&proxy.kubeconfig).spawn();
    run.wait_for("waiting for Service $NS/lb");
    t.run(SYNC).succeeds();
    proxy.wait_for(Request::is_watch);
    t.delete("ConfigMap/first");
    t.set_status("Service/lb", json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}));
    let output = run.wait().fails().error("not-ready", "ConfigMap $NS/first");
    assert_eq!(entries(&output, "members", "health"), json!({"lb": "ready"}));
}

#[test]
fn a_job_that_deleted_itself_and_a_hook_that_never_ran_are_not_missing() {
    let t = Test::new();
    let brief = |name| job(name, json!({})).with(json!({"spec": {"ttlSecondsAfterFinished": 0}}));
    let hook = job("hook", image("hook:1")).annotated("helm.sh/hook", "pre-upgrade");
    t.sync(&[note("a"), brief("once"), hook.clone()], "").succeeds();
    t.drive_pod("app:1", succeeded());
    eventually("the Job is gone", || !t.exists("Job/once"));
    t.run(STATUS).succeeds().prints("1 of 1 ready");
    t.declare(&[note("a"), brief("once"), hook, brief("never")]);
    t.run(STATUS).fails().prints("Job never missing").prints("1 of 2 ready");
}

#[test]
fn without_its_variables_the_template_is_not_checked() {
    let t = Test::new();
    let header = json!({"apiVersion": "kubeplan.dev/v1", "kind": "Template", "spec": {"vars": {"colour": {}}}});
    t.sync(&[header, note("a"), config("b", json!({"colour": "${{ vars.colour }}"}))], "--var colour=red").succeeds();
    t.delete("ConfigMap/a");
    t.run(&format!("{STATUS} -o json")).succeeds().warning("unchecked", None).says("`colour` is required");
    t.run(&format!("{STATUS} --var colour=red")).fails().prints("ConfigMap a missing");
}

#[test]
fn it_needs_no_more_rights_and_what_it_cannot_list_is_unknown() {
    let t = Test::new();
    let user = t.limited_user(
        "viewer",
        "[{apiGroups: [''], resources: [configmaps], verbs: [get]}, {apiGroups: [''], resources: [services], verbs: [list]}]",
    );
    let status = || t.kubeplan(&format!("{STATUS} -o json")).kubeconfig(&user).run();
    t.sync(&[service("a"), service("b")], "").succeeds();
    eventually("the binding is in force", || status().code == 0);
    assert_eq!(status().succeeds().json()["warnings"], json!([]));

    t.sync(&[service("a"), service("b"), account("hidden")], "").succeeds();
    t.delete("Service/b");
    let output = status().fails().error("forbidden", None);
    assert_eq!(entries(&output, "missing", "exists"), json!({"b": false}));
    assert_eq!(entries(&output, "unknown", "exists"), json!({"hidden": null}));
}

#[test]
fn a_member_whose_every_owner_is_terminating_is_not_ready() {
    let t = Test::new();
    let owner = |name: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": t.create(note(name).with_finalizer())["metadata"]["uid"]});
    let owners = json!([owner("one"), owner("two")]);
    t.sync(&[account("owned").with(json!({"metadata": {"ownerReferences": owners}}))], "").succeeds();
    t.delete("ConfigMap/one");
    t.run("status --name shop").succeeds();
    t.delete("ConfigMap/two");
    t.run("status --name shop").fails().prints("it will be garbage collected").prints("ConfigMap $NS/two");
    t.run("status --name shop --wait -o json").fails().error("object-failed", "ServiceAccount $NS/owned");
}

#[test]
fn a_member_whose_namespace_or_crd_is_terminating_is_not_ready() {
    let t = Test::new();
    t.create(crd(&[]));
    eventually("the kind is served", || t.sync(&[widget("w", json!({}))], "").code == 0);
    t.set_status("Widget/w", json!({"conditions": [{"type": "Ready", "status": "True"}]}));
    t.run("status --name shop").succeeds();
    // The real controllers would go on to delete the member before it could be seen.
    for (plural, kind) in [("namespaces", "Namespace"), ("customresourcedefinitions", "CustomResourceDefinition")] {
        let proxy = t.proxy(move |request| match request.path().rsplit('/').collect::<Vec<_>>()[..] {
            [name, parent, ..] if parent == plural => Fault::Answer(
                200,
                json!({"metadata": {"name": name, "deletionTimestamp": "2001-01-01T00:00:00Z"}}).to_string(),
            ),
            _ => Fault::None,
        });
        let output = t.kubeplan("status --name shop").kubeconfig(&proxy.kubeconfig).run().fails();
        output.prints(&format!("Widget w failed: it will be deleted with {kind}"));
    }
}
