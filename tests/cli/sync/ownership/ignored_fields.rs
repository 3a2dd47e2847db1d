//! Fields that others own: by `ignore-fields`, and because their controller is known.

use crate::sync::fixtures::*;

pub const IGNORE: &str = "kubeplan.dev/ignore-fields";
const MAIN: &str = "spec.template.spec.containers[name=main]";

pub fn container(t: &Test) -> Value {
    t.get("Deployment/web")["spec"]["template"]["spec"]["containers"][0].take()
}

pub fn set_in_container(api: &Api, field: &str, value: Value) {
    let path = format!("/spec/template/spec/containers/0/{field}");
    api.patch("Deployment/web", json!([{"op": "add", "path": path, "value": value}]));
}

/// A sync of the declared template makes no request for any one object but the inventory.
#[track_caller]
pub fn assert_costs_nothing(t: &Test) {
    let proxy = t.proxy(|_| Fault::None);
    t.kubeplan(SYNC).kubeconfig(&proxy.kubeconfig).run().succeeds().prints("No changes");
    let mut extra = proxy.requests();
    extra.retain(|request| request.method != "GET" || request.path().contains("/customresourcedefinitions/"));
    assert!(extra.is_empty(), "{extra:#?}");
}

#[test]
fn an_ignored_field_is_set_on_create_and_then_left_while_changes_beside_it_apply() {
    let t = Test::new();
    let web = |image: &str, first: &str| {
        let rest = json!({"image": image, "args": [first, "--weight=0"], "resources": {}});
        let paths = format!("{MAIN}.image, {MAIN}.args[1],\n{MAIN}.resources,spec.minReadySeconds");
        deployment("web", 0, rest).annotated(IGNORE, &paths)
    };
    t.settle(&[web("app:1", "a")], "");
    t.sync(&[web("app:2", "a")], "").succeeds().prints("No changes");
    let controller = t.as_manager("controller");
    set_in_container(&controller, "image", json!("app:7"));
    set_in_container(&controller, "args", json!(["a", "--weight=5"]));
    set_in_container(&controller, "resources", json!({"limits": {"cpu": "1"}}));
    controller.patch("Deployment/web", json!({"spec": {"minReadySeconds": 9}}));
    assert_costs_nothing(&t);

    let report = t.settle(&[web("app:2", "b")], "-o json").json();
    assert_eq!(
        column(&report, "patch"),
        json!([[{"op": "replace", "path": "/spec/template/spec/containers/0/args/0", "value": "b"}]])
    );
    let live = container(&t);
    assert_eq!(
        [&live["image"], &live["args"], &live["resources"]],
        [&json!("app:7"), &json!(["b", "--weight=5"]), &json!({"limits": {"cpu": "1"}})]
    );
    assert_costs_nothing(&t);
    t.settle(&[deployment("web", 0, image("app:2"))], "").prints("undoes an edit by controller");
}

#[test]
fn a_field_that_changes_during_the_plan_or_just_before_the_write_is_not_overwritten() {
    let t = Test::new();
    let web = |label: &str| {
        service("web")
            .with(json!({"spec": {"selector": {"tier": label, "slot": "0"}}}))
            .annotated(IGNORE, "spec.selector.slot")
    };
    t.settle(&[web("a")], "");
    let (controller, mut slot) = (t.as_manager("controller"), 0);
    let proxy = t.proxy(move |request| {
        if request.method == "PATCH"
            && request.path().ends_with("/services/web")
            && (request.is_dry_run() || request.attempt == 1)
        {
            slot += 1;
            controller.patch("Service/web", json!({"spec": {"selector": {"slot": slot.to_string()}}}));
        }
        Fault::None
    });
    t.syncing(&[web("b")], "").kubeconfig(&proxy.kubeconfig).run().succeeds().omits("-  slot").omits("+  slot");
    let edits =
        proxy.requests().iter().filter(|it| it.path().ends_with("/services/web") && it.is_dry_run()).count() + 1;
    assert_eq!(t.get("Service/web")["spec"]["selector"], json!({"app": "web", "tier": "b", "slot": edits.to_string()}));
}

#[test]
fn whole_maps_and_keys_of_secrets_can_be_ignored_but_not_our_own_marks() {
    let t = Test::new();
    let objects = |value: &str| {
        let settings = config("c", json!({"a": value})).annotated("x", value);
        let paths = r#"stringData["tls.key"]"#;
        [
            settings.annotated(IGNORE, "data,metadata.annotations,metadata.labels"),
            secret("s", json!({"tls.key": value, "b": "1"})).annotated(IGNORE, paths),
        ]
    };
    t.settle(&objects("1"), "");
    t.patch("ConfigMap/c", json!({"data": {"a": null, "b": "5"}}));
    t.declare(&objects("2"));
    assert_costs_nothing(&t);
    let [settings, secret] = objects("2");
    t.settle(&[settings.kept(), secret], "").prints("1 to update");
    let live = t.get("ConfigMap/c");
    let annotations = &live["metadata"]["annotations"];
    assert_eq!(
        [&live["data"], &annotations["x"], &annotations["kubeplan.dev/keep"]],
        [&json!({"b": "5"}), &json!("1"), &json!("true")]
    );
}

#[test]
fn an_ignored_key_restarts_nothing() {
    let t = Test::new();
    let web = deployment("web", 0, json!({})).annotated("kubeplan.dev/restart-on", "ConfigMap/c");
    let objects = |a: &str, b: &str| [config("c", json!({"a": a, "b": b})).annotated(IGNORE, "data.a"), web.clone()];
    t.settle(&objects("1", "1"), "");
    t.sync(&objects("2", "1"), "").succeeds().prints("No changes");
    t.settle(&objects("2", "2"), "").prints("2 to update");
}

#[test]
fn a_path_that_is_not_in_the_schema_is_an_error() {
    let t = Test::new();
    for (path, said) in [
        ("spec.replica", "did you mean `replicas`"),
        ("/spec/replicas", "cannot read"),
        ("spec.template.spec.containers.image", "is a list"),
        ("metadata.name", "cannot be ignored"),
        ("spec.template.spec.containers[0].ports[name=http].containerPort", "the key of its item"),
    ] {
        t.sync(&[deployment("web", 0, json!({})).annotated(IGNORE, path)], "-o json").fails().says(said);
        t.run("validate -f app.yaml -o json").fails().error("invalid-annotation", "Deployment.apps default/web");
    }
    let ignoring = |path: &str| widget("w", json!({"size": "1"})).annotated(IGNORE, path);
    t.sync(&[crd(&["size", "colour"]), ignoring("spec.color")], "").fails().says("did you mean `colour`");
    t.apply(crd(&["size", "colour"]));
    eventually("the kind is served", || t.sync(&[ignoring("spec.colour, spec.size")], "").code == 0);
    t.patch("Widget/w", json!({"spec": {"size": "2"}}));
    assert_costs_nothing(&t);
    let user = t.limited_user("dev", "[{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]");
    t.sync(&[ignoring("spec.color")], "").fails().says("there is no field spec.color");
    eventually("its schema is published", || {
        t.kubeplan("diff -f app.yaml --name shop").kubeconfig(&user).run().code == 1
    });
    t.kubeplan(SYNC).kubeconfig(&user).run().fails().says("there is no field spec.color");
}

#[test]
fn the_hash_of_argo_rollouts_stays_in_a_selector_that_changes() {
    let t = Test::new();
    t.settle(&[service("web")], "");
    let hashed = json!({"spec": {"selector": {"rollouts-pod-template-hash": "6d4f"}}});
    t.patch("Service/web", hashed.annotated("argo-rollouts.argoproj.io/managed-by-rollouts", "web"));
    assert_costs_nothing(&t);
    t.settle(&[service("web").with(json!({"spec": {"selector": {"app": "shop"}}}))], "").omits("undoes");
    assert_eq!(t.get("Service/web")["spec"]["selector"], json!({"app": "shop", "rollouts-pod-template-hash": "6d4f"}));
}

#[test]
fn the_pull_secrets_of_a_platform_stay_while_ours_come_and_go() {
    let t = Test::new();
    let list = |names: &str| Value::from_iter(names.split_whitespace().map(|name| json!({"name": name})));
    let declared = |names: &str| [account("app").with(json!({"imagePullSecrets": list(names)}))];
    let set = |manager: &str, names: &str| {
        t.as_manager(manager).patch("ServiceAccount/app", json!({"imagePullSecrets": list(names)}))
    };
    t.settle(&declared("a b"), "");
    set("platform", "a b registry");
    assert_costs_nothing(&t);
    for (names, expected) in [("a c", "a c registry"), ("", "registry"), ("d", "d registry")] {
        t.settle(&declared(names), "");
        assert_eq!(t.get("ServiceAccount/app")["imagePullSecrets"], list(expected));
    }
    set("kubectl-edit", "d by-hand app-dockercfg-x7k2p");
    t.settle(&declared("d"), "").prints("undoes an edit by kubectl-edit");
    assert_eq!(t.get("ServiceAccount/app")["imagePullSecrets"], list("d app-dockercfg-x7k2p"));
}

#[test]
fn a_manifest_that_was_saved_from_a_cluster_settles() {
    let t = Test::new();
    let claim = pvc("data").annotated("pv.kubernetes.io/bind-completed", "yes");
    t.sync(&[deployment("web", 0, json!({})).annotated("deployment.kubernetes.io/revision", "7"), claim], "")
        .succeeds();
    eventually("it has a revision", || {
        t.get("Deployment/web")["metadata"]["annotations"]["deployment.kubernetes.io/revision"] == "1"
    });
    assert_costs_nothing(&t);
    assert_eq!(t.get("PersistentVolumeClaim/data")["status"]["phase"], "Pending");
}

#[test]
fn keda_decides_the_replicas_to_and_from_zero_until_it_is_pruned() {
    let t = Test::new();
    let names = json!({"group": "keda.sh", "names": {"kind": "ScaledObject", "plural": "scaledobjects"}});
    let mut definition = crd(&[]).with(json!({"metadata": {"name": "scaledobjects.keda.sh"}, "spec": names}));
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    t.apply(definition);
    let scaled = object("keda.sh/v1", "ScaledObject", "web", json!({"spec": {"scaleTargetRef": {"name": "web"}}}));
    let scale = |replicas: u32| {
        let path = "/apis/apps/v1/namespaces/$NS/deployments/web/scale?fieldManager=keda";
        assert_eq!(t.request("PATCH", path, Some(&json!({"spec": {"replicas": replicas}}))).0, 200);
    };
    let replicas = || t.get("Deployment/web")["spec"]["replicas"].clone();
    eventually("the kind is served", || t.sync(&[deployment("web", 2, json!({})), scaled.clone()], "").code == 0);
    scale(0);
    t.settle(&[deployment("web", 2, image("app:2")), scaled.clone()], "").prints("left to its autoscaler");
    assert_eq!(replicas(), 0);
    t.settle(&[deployment("web", 2, image("app:2"))], "");
    assert_eq!(replicas(), 2);

    t.create(scaled);
    scale(3);
    t.sync(&[deployment("web", 0, image("app:2"))], "").succeeds().prints("No changes");
}
