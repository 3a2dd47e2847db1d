//! Each mistake gets a short error with its place and the next step, exit 1, and no write.

use super::fixtures::*;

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
    for (text, place, complaint) in [
        ("a: [1,\nb: }".into(), "app.yaml:", "error"),
        ("apiVersion: v1\nmetadata: {name: a}".into(), "app.yaml:1", "kind"),
        ("apiVersion: v1\nkind: ConfigMap".into(), "app.yaml:1", "name"),
        ("# nothing\n".into(), "app.yaml", "is empty"),
        ("apiVersion: v1\nkind: List\nitems: []".into(), "app.yaml", "is empty"),
        (format!("{}---\n{}", map("a"), map("a")), "app.yaml:9", "app.yaml:4"),
        (format!("{}---\n{}  namespace: $NS\n", map("a"), map("a")), "app.yaml:9", "twice"),
        (map("a").replace("ConfigMap", "ConfigMpa"), "app.yaml:2", "did you mean ConfigMap (v1)?"),
        (
            map("a").replace("v1", "example.org/v1").replace("ConfigMap", "Nonesuch"),
            "app.yaml:2",
            "CustomResourceDefinition",
        ),
        (map("a").replace("v1", "policy/v1beta1").replace("ConfigMap", "PodSecurityPolicy"), "app.yaml:2", "too new"),
        (web("").replace("apps/v1", "extensions/v1beta1"), "app.yaml:1", "did you mean apiVersion apps/v1?"),
        (map("kubeplan.shop"), "app.yaml:1", "own record"),
        (format!("{}  namespace: $NS-missing\n", map("a")), "app.yaml:1", "the namespace $NS-missing does not exist"),
        (format!("{}  labels: {{{PART_OF}: other}}\n", map("a")), "app.yaml:5", "another set"),
        (noted("a", "kubeplan.dev/kep: \"true\""), "app.yaml:6", "did you mean `kubeplan.dev/keep`?"),
        (noted("a", "kubeplan.dev/wave: first"), "app.yaml:6", "a whole number"),
        (needs("a", "absent"), "app.yaml:6", "not in the template"),
        (
            format!("{}---\n{}", needs("a", "b"), needs("b", "a")),
            "app.yaml:6",
            "ConfigMap $NS/a -> ConfigMap $NS/b -> ConfigMap $NS/a",
        ),
        (web("env: [{name: A}, {name: A}]"), "app.yaml:12", "env"),
        (web("ports: [{containerPort: 80}, {containerPort: 80, protocol: TCP}]"), "app.yaml:12", "port"),
        (web("imagePullPolcy: Always"), "app.yaml:12", "imagePullPolcy"),
        (web("imagePullPolicy: Sometimes"), "app.yaml:12", "Unsupported value"),
    ] {
        t.write("app.yaml", &text);
        t.kubeplan(SYNC).kubeconfig(&proxy.kubeconfig).run().fails().says(place).says(complaint).omits("retrying");
    }
    t.kubeplan("sync -f absent.yaml --name shop").kubeconfig(&proxy.kubeconfig).run().fails().says("absent.yaml");
    std::fs::create_dir(t.path("empty")).unwrap();
    t.kubeplan("sync -f empty --name shop").kubeconfig(&proxy.kubeconfig).run().fails().says("empty");
    assert_eq!(proxy.writes().len(), 0, "{:?}", proxy.writes());

    t.write("app.yaml", web("ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]"));
    t.run(SYNC).succeeds();
    t.assert_settled();
}

#[test]
fn a_cluster_that_cannot_be_used_is_a_short_error() {
    let t = Test::new();
    t.declare(&[note("a")]);
    t.kubeplan(SYNC).without_env("KUBECONFIG").run().fails().says("--sandbox");
    let stranger = t.kubeconfig_with("stranger", |file| file["users"][0]["user"]["token"] = "wrong".into());
    t.kubeplan(SYNC).kubeconfig(stranger).run().fails().says("Unauthorized").says("log in again");
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let nowhere = t.kubeconfig_with("nowhere", |file| {
        file["clusters"][0]["cluster"]["server"] = format!("https://{closed}").into()
    });
    let report = t
        .kubeplan(&format!("{SYNC} -o json"))
        .kubeconfig(nowhere)
        .run()
        .fails()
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
