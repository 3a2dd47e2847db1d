//! What cannot be seen is not taken to be absent.

use crate::sync::fixtures::*;

const INVENTORY: &str = "ConfigMap/kubeplan.shop";
const KINDS: &str = "applyset.kubernetes.io/contains-group-kinds";

/// Discovery as it is just after a restart, without the groups of CRDs.
fn restarted(t: &Test) -> Proxy {
    let api = Api::clone(t);
    t.proxy(move |request| {
        if request.path() != "/apis" {
            return Fault::None;
        }
        let mut discovery = api.discovery("/apis");
        let is_custom = |group: &Value| group["metadata"]["name"].as_str().unwrap().ends_with(".example.com");
        discovery["items"].as_array_mut().unwrap().retain(|group| !is_custom(group));
        Fault::Answer(200, discovery.to_string())
    })
}

#[test]
fn a_kind_that_discovery_omits_is_found_through_its_crd() {
    let t = Test::new();
    t.apply(crd(&[]));
    t.settle(&[widget("w", json!({})), note("a")], "");
    t.syncing(&[note("a")], "").kubeconfig(&restarted(&t).kubeconfig).run().succeeds().prints("destroyed Widget $NS/w");
}

#[test]
fn what_discovery_omits_still_protects_its_crd_and_its_namespace() {
    let t = Test::new();
    t.sync(&[crd(&[]), namespace("$NS-old")], "").succeeds();
    t.in_namespace("$NS-old").create(widget("theirs", json!({})));
    t.kubeplan("delete --name shop -o json")
        .kubeconfig(&restarted(&t).kubeconfig)
        .run()
        .fails()
        .error("cascade-delete", "CustomResourceDefinition.apiextensions.k8s.io widgets.$NS.example.com")
        .error("cascade-delete", "Namespace $NS-old")
        .says("Widget $NS-old/theirs");
}

#[test]
fn a_kind_with_no_served_version_stays_in_the_inventory_and_stops_a_delete() {
    let t = Test::new();
    let serve = |served: bool| t.patch(CRD, json!([{"op": "add", "path": "/spec/versions/0/served", "value": served}]));
    t.apply(crd(&[]));
    t.settle(&[widget("w", json!({})), note("a")], "");
    serve(false);
    eventually("the kind is not served", || t.sync(&[note("a")], "--dry-run").stderr.contains("serves no version"));
    t.sync(&[note("b")], "-o json").succeeds().warning("api-unavailable", None);
    t.run("delete --name shop -o json").fails().error("api-unavailable", None).says("served: true");
    serve(true);
    eventually("the kind is served", || t.exists("Widget/w"));
    t.run("delete --name shop").succeeds().prints("destroyed Widget $NS/w");
}

#[test]
fn a_404_that_names_no_object_is_no_proof_of_a_delete() {
    let t = Test::new();
    t.apply(crd(&[]));
    t.settle(&[widget("w", json!({})), note("a")], "");
    let lost = t.proxy(|request| {
        let is_delete = request.is_write() && request.path().ends_with("/widgets/w");
        if is_delete { Fault::Answer(404, "404 page not found".into()) } else { Fault::None }
    });
    t.syncing(&[note("a")], "").kubeconfig(&lost.kubeconfig).run().fails().says("cannot delete Widget $NS/w");
    t.run(SYNC).succeeds().prints("destroyed Widget $NS/w");
}

/// The search depends on every kind of the cluster, hence a cluster of its own.
#[test]
fn an_inventory_without_its_annotations_is_repaired_from_the_labels() {
    let t = Test::private();
    t.create(namespace("$NS-b"));
    let objects = [note("a"), account("far").in_namespace("$NS-b")];
    t.settle(&objects, "");
    let stored = t.get(INVENTORY)["metadata"]["annotations"].take();
    for damage in [json!(null), json!({KINDS: ""}), json!({"applyset.kubernetes.io/additional-namespaces": null})] {
        t.patch(INVENTORY, json!({"metadata": {"annotations": damage}}));
        let plan = t.run("delete --name shop --dry-run -o json").succeeds();
        let plan = plan.warning("invalid-inventory", "ConfigMap $NS/kubeplan.shop").json();
        assert_eq!(actions(&plan), ["destroy ConfigMap/a", "destroy ServiceAccount/far"]);
        t.sync(&objects, "").succeeds();
        t.sync(&objects, "").succeeds().omits("warning");
        assert_eq!(t.kinds(), stored[KINDS]);
    }
}

#[test]
fn a_search_of_every_kind_passes_over_a_404_only_if_the_kind_is_gone() {
    let t = Test::private();
    t.settle(&[note("a")], "");
    t.patch(INVENTORY, json!({"metadata": {"annotations": null}}));
    let is_widgets = |request: &Request| request.path().ends_with("/widgets");
    let delete = "delete --name shop --dry-run -o json";
    let run = |command: &str, removes_crd: bool| {
        t.apply(crd(&[]));
        eventually("the kind is discovered", || t.discovery("/apis").to_string().contains("widgets"));
        let api = Api::clone(&t);
        let proxy = t.proxy(move |request| {
            if !is_widgets(request) {
                return Fault::None;
            }
            if removes_crd && api.exists(CRD) {
                api.delete(CRD);
                eventually("the kind is gone", || !api.discovery("/apis").to_string().contains("widgets"));
            }
            Fault::Answer(404, "404 page not found".into())
        });
        let output = t.kubeplan(command).kubeconfig(&proxy.kubeconfig).run();
        assert!(proxy.requests().iter().any(is_widgets));
        output
    };
    run(delete, false).fails().error("invalid-inventory", "ConfigMap $NS/kubeplan.shop").says("cannot list widgets");
    run("export -n $NS", false).succeeds().says("the export lacks whatever there is of: Widget");
    assert_eq!(actions(&run(delete, true).succeeds().json()), ["destroy ConfigMap/a"]);
    run("export -n $NS", true).succeeds().omits("Widget");
}

#[test]
fn a_user_who_cannot_search_for_the_members_is_told_how_to_repair_the_inventory() {
    let t = Test::new();
    t.settle(&[note("a")], "");
    let user = t.limited_user("local", "[{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]");
    t.patch(INVENTORY, json!({"metadata": {"annotations": null}}));
    let delete = || t.kubeplan("delete --name shop -o json").kubeconfig(&user).run();
    delete().fails().error("invalid-inventory", "ConfigMap $NS/kubeplan.shop").says(KINDS);
    let repair = json!({KINDS: "ConfigMap", "applyset.kubernetes.io/additional-namespaces": ""});
    t.patch(INVENTORY, json!({"metadata": {"annotations": repair}}));
    delete().succeeds();
    assert!(!t.exists("ConfigMap/a") && !t.exists(INVENTORY));
}

/// Runs `change` when the sync asks for its lock, which is after its first plan.
fn before_the_lock(t: &Test, change: impl Fn(&Api) + Send + 'static) -> Proxy {
    let api = Api::clone(t);
    t.proxy(move |request| {
        if request.is_write() && request.path().ends_with("/leases") {
            change(&api);
        }
        Fault::None
    })
}

#[test]
fn the_plan_under_the_lock_sees_what_changed_outside_the_set() {
    let t = Test::new();
    t.settle(&[account("owner"), note("a")], "");
    let taken = before_the_lock(&t, |api| drop(api.create(note("new"))));
    t.syncing(&[note("a"), note("first"), note("new"), account("owner")], "-o json")
        .kubeconfig(&taken.kubeconfig)
        .run()
        .fails()
        .error("foreign-object", "ConfigMap $NS/new");

    let adopted =
        before_the_lock(&t, |api| drop(api.create(note("late").kept().owned_by(&api.get("ServiceAccount/owner")))));
    t.syncing(&[note("a"), note("first")], "-o json")
        .kubeconfig(&adopted.kubeconfig)
        .run()
        .fails()
        .error("garbage-collection", "ConfigMap $NS/late");
    assert!(t.exists("ServiceAccount/owner") && !t.exists("ConfigMap/first"));
}
