//! A plan that passes can be executed, and a run says what really happened.

use crate::sync::fixtures::*;

#[test]
fn a_plan_is_refused_if_its_inventory_or_its_lock_would_be() {
    for (resource, object) in [
        ("configmaps", "ConfigMap $NS/kubeplan.shop"),
        ("leases.coordination.k8s.io", "Lease.coordination.k8s.io $NS/kubeplan.shop"),
    ] {
        let t = Test::new();
        t.create(self::object(
            "v1",
            "ResourceQuota",
            "q",
            json!({"spec": {"hard": {format!("count/{resource}"): "0"}}}),
        ));
        eventually("the quota is in force", || t.get("ResourceQuota/q")["status"]["used"].is_object());
        for flags in ["--dry-run -o json", "-o json"] {
            t.sync(&[account("a")], flags).fails().error("quota-exceeded", object);
        }
        assert!(!t.exists("ServiceAccount/a"));
    }
}

#[test]
fn a_sync_into_a_terminating_namespace_is_no_success() {
    let t = Test::new();
    t.create(namespace("$NS-old"));
    let objects = [note("a").in_namespace("$NS-old")];
    t.settle(&objects, "");
    t.in_namespace("$NS-old").create(account("holder").with_finalizer());
    t.delete("Namespace/$NS-old");
    t.sync(&objects, "-o json").fails().error("namespace-missing", "Namespace $NS-old").says("is terminating");
}

#[test]
fn kinds_that_share_a_name_are_printed_with_their_groups() {
    let t = Test::new();
    let twin =
        |object: Value| serde_json::from_str(&object.to_string().replace("$NS.example", "b.$NS.example")).unwrap();
    t.apply(crd(&[]));
    t.apply(twin(crd(&[])));
    let objects = [widget("w", json!({})), twin(widget("w", json!({}))), note("a")];
    t.sync(&objects, "--dry-run -o markdown").succeeds().prints("Widget.b.$NS.example.com $NS/w");
    t.settle(&objects, "").prints("creating Widget.$NS.example.com $NS/w").prints("creating ConfigMap $NS/a");
    t.run("status --name shop").fails().prints("Widget.b.$NS.example.com w");
    // The one that stays is no step of this plan.
    t.settle(&objects[1..], "").prints("destroyed Widget.$NS.example.com $NS/w");
}

#[test]
fn a_plan_that_removes_the_rights_of_its_own_user_says_so() {
    let t = Test::new();
    let user = t.limited_user("ci", "[{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]");
    let (own, other) = (binding("own", "Role", "ci", "ci"), binding("other", "Role", "ci", "someone"));
    t.settle(&[own.clone(), other.clone()], "");
    let plan = |objects: &[Value]| t.syncing(objects, "--dry-run -o json").kubeconfig(&user).run().succeeds();
    let warning = "RoleBinding.rbac.authorization.k8s.io $NS/own";
    plan(std::slice::from_ref(&other)).warning("own-access", warning);
    plan(&[binding("own", "Role", "ci", "someone"), other]).warning("own-access", warning);
    plan(&[own]).omits("own-access");
}

#[test]
fn a_failed_run_ends_with_its_error() {
    let t = Test::new();
    let proxy = t.proxy(|request| {
        if request.is_write() && request.path().ends_with("/deployments/web") {
            Fault::status(422)
        } else {
            Fault::None
        }
    });
    let objects = [note("a"), deployment("web", 0, json!({}))];
    let screen = t.syncing(&objects, "").kubeconfig(&proxy.kubeconfig).at_terminal().run().fails().transcript();
    assert!(screen.find("Stopped:").unwrap() < screen.find("injected 422").unwrap(), "{screen}");
}

#[test]
fn a_webhook_that_refuses_dry_runs_leaves_a_step_unchecked() {
    let t = Test::new();
    let server = t.webhook(|review| {
        if review["dryRun"] == true { Verdict::Deny("dry run is not supported".into()) } else { Verdict::Allow }
    });
    t.create(webhook("Validating", server.client_config(), &["configmaps"]));
    eventually("the webhook is called", || {
        t.request("POST", "/api/v1/namespaces/$NS/configmaps?dryRun=All", Some(&note("probe"))).0 >= 400
    });
    for objects in [[note("a")], [config("a", json!({"a": "2"}))], [note("b")]] {
        let report = t.sync(&objects, "-o json").succeeds().warning("unchecked", None).json();
        assert_eq!(report["changes"][0]["checked"], "none");
    }
    assert!(t.exists("ConfigMap/b") && !t.exists("ConfigMap/a"));
}

#[test]
fn a_replace_that_every_sync_would_repeat_is_refused() {
    let t = Test::new();
    let server = t.webhook(|review| match review["operation"].as_str() {
        Some("CREATE") => Verdict::Patch(json!([{"op": "add", "path": "/spec/storageClassName", "value": "forced"}])),
        _ => Verdict::Allow,
    });
    t.create(webhook("Mutating", server.client_config(), &["persistentvolumeclaims"]));
    eventually("the webhook is called", || {
        let path = "/api/v1/namespaces/$NS/persistentvolumeclaims?dryRun=All";
        t.request("POST", path, Some(&pvc("probe"))).1["spec"]["storageClassName"] == "forced"
    });
    let data = |class: &str| {
        [pvc("data").with(json!({"spec": {"storageClassName": class}})).annotated("kubeplan.dev/replace", "true")]
    };
    t.sync(&data("fast"), "").succeeds();
    let uid = t.uid("PersistentVolumeClaim/data");
    t.sync(&data("fast"), "-o json")
        .fails()
        .error("immutable-field", "PersistentVolumeClaim $NS/data")
        .says("replacing it would not help")
        .says("spec.storageClassName");
    t.settle(&data("forced"), "");
    assert_eq!(t.uid("PersistentVolumeClaim/data"), uid);
}
