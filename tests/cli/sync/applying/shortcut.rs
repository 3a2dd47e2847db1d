//! The shortcut that spares a dry run: it costs few requests, and never says "unchanged" where the server would not.

use crate::sync::fixtures::*;
use crate::sync::properties::{rounds, seeded};

fn app(name: &str, variant: usize) -> Vec<Value> {
    let pick = |options: &[Value]| options[variant % options.len()].clone();
    let env = [
        json!({"name": "A", "value": ""}),
        json!({"name": "B", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}),
    ];
    let container = json!({
        "args": pick(&[json!(["a", "b"]), json!(["b", "a"]), json!(["a"]), json!([])]),
        "env": pick(&[json!(env), json!([env[1], env[0]]), json!([])]),
        "ports": pick(&[json!([{"containerPort": 80}, {"containerPort": 81}]), json!([{"containerPort": 80, "protocol": "UDP"}])]),
        "resources": {"requests": {"cpu": pick(&[json!(0.5), json!("500m"), json!("1000m")]), "memory": pick(&[json!("1024Mi"), json!("1073741824")])}},
    });
    let mut web = deployment(name, 0, container).with(json!({"spec": {"template": {"spec": {"hostNetwork": false, "automountServiceAccountToken": variant.is_multiple_of(2)}}}}));
    web["spec"]["template"]["metadata"]["creationTimestamp"] = Value::Null;
    let policy = json!({"podSelector": pick(&[json!({"matchLabels": {"app": name}}), json!({})]), "ingress": [{"ports": [{"port": 80}]}]});
    vec![
        web,
        account(name),
        config(name, pick(&[json!({"a": "1", "b": ""}), json!({"a": "1"}), json!({"a": "2", "b": ""})])),
        secret(name, pick(&[json!({"a": "first"}), json!({"a": "first", "b": "second"})])),
        service(name).with(json!({"spec": {"selector": pick(&[json!({"tier": "x"}), json!({})])}})),
        object("networking.k8s.io/v1", "NetworkPolicy", name, json!({"spec": policy})),
        binding(name, "Role", "r", name)
            .with(json!({"subjects": [{"kind": "User", "name": pick(&[json!("a"), json!("b")])}]})),
    ]
}

#[test]
fn a_no_op_takes_one_list_per_kind_whatever_else_the_namespace_holds() {
    let t = Test::new();
    t.sync(&(0..12).flat_map(|n| app(&format!("app{n}"), n)).collect::<Vec<_>>(), "").succeeds();
    let proxy = t.proxy(|_| Fault::None);
    let no_op = || {
        proxy.clear();
        t.kubeplan(SYNC).kubeconfig(&proxy.kubeconfig).run().succeeds().prints("84 unchanged");
        let requests = proxy.requests();
        assert!(requests.len() == 11 && requests.iter().all(|request| request.method == "GET"), "{requests:#?}");
        requests.iter().find(|request| request.path().ends_with("/configmaps")).unwrap().response_size
    };
    let alone = no_op();
    (0..20).for_each(|n| drop(t.create(config(&format!("other{n}"), json!({"a": "x".repeat(1000)})))));
    // The list's own resource version may have gained a digit.
    assert!(no_op() <= alone + 1);
}

/// Edits an object, and then puts its old `managedFields` back.
fn edit_unseen(t: &Test, object: &str, patch: Value) {
    let entries = t.get(object)["metadata"]["managedFields"].take();
    t.patch(object, patch);
    t.patch(object, json!({"metadata": {"managedFields": entries}}));
}

fn reverse(t: &Test, list: &str) {
    let pointer = format!("/spec/template/spec/containers/0/{list}");
    let items = t.get("Deployment/app").pointer(&pointer).and_then(Value::as_array).cloned().unwrap_or_default();
    t.patch(
        "Deployment/app",
        json!([{"op": "add", "path": pointer, "value": items.into_iter().rev().collect::<Vec<_>>()}]),
    );
}

fn edit_through_status(t: &Test) {
    let edit = json!({"metadata": {"annotations": {"ours": "x"}}});
    let (_, reply) = t.request("PATCH", "/apis/apps/v1/namespaces/$NS/deployments/app/status", Some(&edit));
    assert_eq!(reply["metadata"]["annotations"]["ours"], "x", "{reply:#}");
}

fn undo_a_rollout(t: &Test) {
    for (line, image) in [("set image deployment/app main=app:0", "app:0"), ("rollout undo deployment/app", "app:1")] {
        // A revision can be returned to only if the controller has seen it.
        eventually("the controller has seen the Deployment", || {
            let live = t.get("Deployment/app");
            live["status"]["observedGeneration"] == live["metadata"]["generation"]
        });
        t.kubectl(line).succeeds();
        assert_eq!(t.get("Deployment/app")["spec"]["template"]["spec"]["containers"][0]["image"], image);
    }
}

fn rewrite_in_passing(t: &Test) {
    let server = t.webhook(|_| Verdict::Patch(json!([{"op": "add", "path": "/data/a", "value": "rewritten"}])));
    let mut mutating = webhook("Mutating", server.client_config(), &["configmaps"]);
    mutating["webhooks"][0]["failurePolicy"] = "Ignore".into();
    t.create(mutating);
    let mut touches = 0;
    eventually("the webhook rewrites our field", || {
        touches += 1;
        t.patch("ConfigMap/app", json!({"metadata": {"labels": {"touched": touches.to_string()}}}))["data"]["a"]
            == "rewritten"
    });
    t.delete("MutatingWebhookConfiguration/$NS");
}

/// Something that others may do to a member.
type Meddling = (&'static str, fn(&Test));

const MEDDLING: &[Meddling] = &[
    ("changes our field", |t| drop(t.patch("ConfigMap/app", json!({"data": {"a": "x"}})))),
    ("force-applies our field", |t| drop(t.apply(config("app", json!({"a": "y"}))))),
    ("removes our field", |t| drop(t.patch("ConfigMap/app", json!({"data": {"a": null}})))),
    ("patches under our name", |t| drop(t.as_manager("kubeplan").patch("ConfigMap/app", json!({"data": {"a": "z"}})))),
    ("scales", |t| drop(t.kubectl("scale deployment/app --replicas 1").succeeds())),
    ("edits through status", edit_through_status),
    ("edits an atomic list", |t| reverse(t, "args")),
    ("edits an atomic map", |t| drop(t.patch("Service/app", json!({"spec": {"selector": {"more": "x"}}})))),
    ("undoes a rollout", undo_a_rollout),
    ("resets managedFields", |t| drop(t.patch("ConfigMap/app", json!({"metadata": {"managedFields": [{}]}})))),
    ("creates it again from an export", |t| {
        let export = t
            .get("Secret/app")
            .with(json!({"metadata": {"managedFields": null, "resourceVersion": null, "uid": null}}));
        t.delete("Secret/app");
        t.create(export);
    }),
    ("changes our field and changes it back", |t| {
        let data = t.get("ConfigMap/app")["data"].take();
        t.patch("ConfigMap/app", json!({"data": {"a": "x"}}));
        t.patch("ConfigMap/app", json!({"data": data}));
    }),
    ("adds a field", |t| drop(t.apply(config("app", json!({"theirs": "1"}))))),
    ("applies our value", |t| drop(t.as_manager("twin").apply(deployment("app", 0, json!({}))))),
    ("reorders env", |t| reverse(t, "env")),
    ("reorders ports", |t| reverse(t, "ports")),
    ("writes while a webhook rewrites our field", rewrite_in_passing),
    ("applies stringData over our key", |t| drop(t.apply(secret("app", json!({"a": "theirs"}))))),
    ("changes data that we gave as stringData", |t| drop(t.patch("Secret/app", json!({"data": {"a": "eA=="}})))),
    ("applies other values under our name", |t| {
        let live = t.get("ConfigMap/app");
        let same_fields = config("app", live["data"].clone().with(json!({"a": "other", "theirs": null})));
        t.as_manager("kubeplan")
            .apply(same_fields.with(json!({"metadata": {"labels": {PART_OF: live["metadata"]["labels"][PART_OF]}}})));
    }),
    ("edits unseen", |t| edit_unseen(t, "ConfigMap/app", json!({"data": {"a": "x"}}))),
    ("removes an empty value unseen", |t| edit_unseen(t, "ConfigMap/app", json!({"data": {"b": null}}))),
    ("fills a selector unseen", |t| {
        edit_unseen(t, "NetworkPolicy/app", json!({"spec": {"podSelector": {"matchLabels": {"x": "y"}}}}))
    }),
    ("unsets a flag unseen", |t| {
        edit_unseen(
            t,
            "Deployment/app",
            json!({"spec": {"template": {"spec": {"automountServiceAccountToken": null}}}}),
        )
    }),
];

#[test]
fn the_shortcut_and_recheck_find_the_same_changes() {
    let t = Test::new();
    let objects =
        |variant| app("app", variant).into_iter().map(|object| object.annotated("ours", "1")).collect::<Vec<_>>();
    let (mut random, mut variant, mut drifted) = (seeded(11), 0, 0);
    for round in 0..MEDDLING.len() + rounds(6) {
        t.sync(&objects(variant), "").succeeds();
        // First each one alone, then at random along with a new template.
        let (name, meddle) = MEDDLING.get(round).unwrap_or_else(|| &MEDDLING[random.usize(..MEDDLING.len())]);
        meddle(&t);
        variant = if round < MEDDLING.len() { variant } else { random.usize(..12) };
        let [quick, thorough] = ["", "--recheck"]
            .map(|flag| actions(&t.sync(&objects(variant), &format!("--dry-run -o json {flag}")).succeeds().json()));
        assert_eq!(quick, thorough, "round {round}: someone {name}");
        drifted += usize::from(!quick.is_empty());
    }
    assert!(drifted >= MEDDLING.len() - 4, "only {drifted} rounds had anything to find");
}

#[test]
fn a_field_that_is_dropped_from_the_crd_is_noticed() {
    let t = Test::new();
    t.apply(crd(&["a", "b"]));
    t.settle(&[widget("w", json!({"a": "1", "b": "2"}))], "");
    t.apply(crd(&["a"]));
    eventually("the field vanishes", || t.get("Widget/w")["spec"]["b"].is_null());
    t.run(&format!("{SYNC} --dry-run")).fails().says("field not declared in schema");
}
