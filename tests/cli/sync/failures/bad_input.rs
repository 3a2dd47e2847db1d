//! Each mistake gets a short error with its position and the next step, exit 1, and no write.

use crate::sync::fixtures::*;

#[test]
fn mistakes_are_refused_before_any_write() {
    let t = Test::new();
    t.sync(&[note("precious")], "").succeeds();
    let proxy = t.proxy(|_| Fault::None);
    let map = |name: &str| format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n");
    let web = |container: &str| {
        let head = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  selector: {matchLabels: {a: b}}\n  template:\n";
        format!(
            "{head}    metadata: {{labels: {{a: b}}}}\n    spec:\n      containers:\n      - name: main\n        image: app\n        {container}\n"
        )
    };
    let noted = |name: &str, annotation: &str| format!("{}  annotations:\n    {annotation}\n", map(name));
    let needs = |name: &str, other: &str| noted(name, &format!("config.kubernetes.io/depends-on: /ConfigMap/{other}"));
    let (a, web_id) = (Some("ConfigMap $NS/a"), Some("Deployment.apps $NS/web"));
    for (text, code, object, position, complaint) in [
        ("a: [1,\nb: }".into(), "invalid-yaml", None, "app.yaml:", "YAML"),
        ("apiVersion: v1\nmetadata: {name: a}".into(), "invalid-object", None, "app.yaml:1", "kind"),
        ("apiVersion: v1\nkind: ConfigMap".into(), "invalid-object", None, "app.yaml:1", "name"),
        ("# nothing\n".into(), "empty-template", None, "app.yaml", "is empty"),
        ("apiVersion: v1\nkind: List\nitems: []".into(), "empty-template", None, "app.yaml", "is empty"),
        (format!("{}---\n{}", map("a"), map("a")), "duplicate-object", Some("ConfigMap a"), "app.yaml:9", "app.yaml:4"),
        (format!("{}---\n{}  namespace: $NS\n", map("a"), map("a")), "duplicate-object", a, "app.yaml:9", "twice"),
        (
            map("a").replace("ConfigMap", "ConfigMpa"),
            "unknown-kind",
            Some("ConfigMpa a"),
            "app.yaml:2",
            "did you mean ConfigMap (v1)?",
        ),
        (
            map("a").replace("v1", "example.org/v1").replace("ConfigMap", "Nonesuch"),
            "unknown-kind",
            Some("Nonesuch.example.org a"),
            "app.yaml:2",
            "CustomResourceDefinition",
        ),
        (
            map("a").replace("v1", "policy/v1beta1").replace("ConfigMap", "PodSecurityPolicy"),
            "unknown-kind",
            Some("PodSecurityPolicy.policy a"),
            "app.yaml:2",
            "too new",
        ),
        (
            web("").replace("apps/v1", "extensions/v1beta1"),
            "unknown-kind",
            Some("Deployment.extensions web"),
            "app.yaml:1",
            "did you mean apiVersion apps/v1?",
        ),
        (map("kubeplan.shop"), "invalid-object", Some("ConfigMap $NS/kubeplan.shop"), "app.yaml:1", "own inventory"),
        (
            format!("{}  namespace: $NS-missing\n", map("a")),
            "namespace-missing",
            Some("Namespace $NS-missing"),
            "app.yaml:1",
            "the namespace $NS-missing does not exist",
        ),
        (format!("{}  labels: {{{PART_OF}: other}}\n", map("a")), "invalid-object", a, "app.yaml:5", "another set"),
        (
            noted("a", "kubeplan.dev/kep: \"true\""),
            "invalid-annotation",
            a,
            "app.yaml:6",
            "did you mean `kubeplan.dev/keep`?",
        ),
        (noted("a", "kubeplan.dev/wave: first"), "invalid-annotation", a, "app.yaml:6", "a whole number"),
        (needs("a", "absent"), "unmet-dependency", a, "app.yaml:6", "not in the template"),
        (
            format!("{}---\n{}", needs("a", "b"), needs("b", "a")),
            "dependency-cycle",
            a,
            "app.yaml:6",
            "ConfigMap $NS/a -> ConfigMap $NS/b -> ConfigMap $NS/a",
        ),
        (web("env: [{name: A}, {name: A}]"), "invalid-object", Some("Deployment.apps web"), "app.yaml:12", "env"),
        (
            web("ports: [{containerPort: 80}, {containerPort: 80, protocol: TCP}]"),
            "invalid-object",
            Some("Deployment.apps web"),
            "app.yaml:12",
            "port",
        ),
        (web("imagePullPolcy: Always"), "rejected", web_id, "app.yaml:12", "imagePullPolcy"),
        (web("imagePullPolicy: Sometimes"), "rejected", web_id, "app.yaml:12", "Unsupported value"),
    ] {
        t.write("app.yaml", &text);
        t.kubeplan(&format!("{SYNC} -o json"))
            .kubeconfig(&proxy.kubeconfig)
            .run()
            .fails()
            .error(code, object)
            .says(position)
            .says(complaint)
            .omits("retrying");
    }
    t.kubeplan("sync -f absent.yaml --name shop -o json")
        .kubeconfig(&proxy.kubeconfig)
        .run()
        .fails()
        .error("unreadable-file", None)
        .says("absent.yaml");
    std::fs::create_dir(t.path("empty")).unwrap();
    t.kubeplan("sync -f empty --name shop -o json")
        .kubeconfig(&proxy.kubeconfig)
        .run()
        .fails()
        .error("empty-template", None);
    assert_eq!(proxy.writes().len(), 0, "{:?}", proxy.writes());

    t.write("app.yaml", web("ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]"));
    t.run(SYNC).succeeds();
    t.assert_settled();
}

#[test]
fn a_cluster_that_cannot_be_used_is_a_short_error() {
    let t = Test::new();
    t.declare(&[note("a")]);
    t.kubeplan(&format!("{SYNC} -o json"))
        .without_env("KUBECONFIG")
        .run()
        .fails()
        .error("invalid-kubeconfig", None)
        .says("--sandbox");
    let stranger = t.kubeconfig_with("stranger", |file| file["users"][0]["user"]["token"] = "wrong".into());
    t.kubeplan(&format!("{SYNC} -o json"))
        .kubeconfig(stranger)
        .run()
        .fails()
        .error("unauthorized", None)
        .says("log in again");
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let nowhere = t.kubeconfig_with("nowhere", |file| {
        file["clusters"][0]["cluster"]["server"] = format!("https://{closed}").into()
    });
    let report = t
        .kubeplan(&format!("{SYNC} -o json"))
        .kubeconfig(nowhere)
        .run()
        .fails()
        .error("unreachable", None)
        .says(&closed.to_string())
        .omits("retrying")
        .json();
    assert_eq!(
        (&report["formatVersion"], &report["changes"], report["errors"].as_array().unwrap().len()),
        (&json!(1), &json!([]), 1)
    );
}

#[test]
fn wrong_usage_exits_2() {
    let t = Test::offline();
    for flags in [
        "--exit-code",
        "--save-plan p",
        "--timeout soon",
        "--timeout 0s",
        "--concurrency 0",
        "--adopt=nobody",
        "-n A/b",
        "--sandbox --context x",
    ] {
        t.run(&format!("{SYNC} {flags}")).exits(2);
    }
}
