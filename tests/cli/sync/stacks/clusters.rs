//! Rollouts on two real control planes.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::*;

/// Two clusters with the test's namespace, each behind a proxy, and a kubeconfig with the contexts `a` and `b`.
pub struct Two {
    pub t: Test,
    pub other: Test,
    pub proxies: [Proxy; 2],
    kubeconfig: PathBuf,
}

impl Two {
    pub fn new() -> Self {
        let t = Test::new();
        let other = t.twin();
        let proxies = [&t, &other].map(|side| side.proxy(|_| Fault::None));
        let kubeconfig = with_contexts(&t, [("a", &proxies[0].kubeconfig), ("b", &proxies[1].kubeconfig)]);
        Self { t, other, proxies, kubeconfig }
    }

    pub fn kubeplan(&self, line: &str) -> Command {
        for proxy in &self.proxies {
            proxy.clear();
        }
        self.t.kubeplan(line).kubeconfig(&self.kubeconfig)
    }
}

fn with_contexts<const N: usize>(t: &Test, contexts: [(&str, &PathBuf); N]) -> PathBuf {
    t.kubeconfig_with("contexts", |file| {
        for list in ["clusters", "users", "contexts"] {
            let entry = |(name, path): (&str, &PathBuf)| {
                let own: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
                let references = (list == "contexts").then(|| json!({"context": {"cluster": name, "user": name}}));
                own[list][0].clone().with(json!({"name": name})).with(references.unwrap_or(json!({})))
            };
            file[list] = contexts.map(entry).into_iter().collect();
        }
    })
}

fn in_stages(sets: Value, soak: &str) -> Value {
    let stages = json!([{"clusters": ["a"], "soak": soak}, {"clusters": ["b*"], "parallel": 1}]);
    json!({"sets": sets, "clusters": [{"name": "a"}, {"name": "b"}], "stages": stages})
}

static READY: LazyLock<Value> = LazyLock::new(|| json!({"phase": "up"}));

/// Ready once its status says so.
fn gadget(name: &str, size: &str) -> Value {
    widget(name, json!({"size": size})).annotated("kubeplan.dev/ready-when", "status.phase == 'up'")
}

#[test]
fn an_operator_and_its_resources_are_installed_in_one_run_and_a_bad_release_stops_at_the_first_stage() {
    let two = Two::new();
    let (t, apps) = (&two.t, two.t.in_namespace("$NS-apps"));
    let operator = t.set(
        "operator",
        &[crd(&["size"]), namespace("$NS-apps"), secret("key", json!({"a": "1"})).in_namespace("$NS-apps")],
    );
    let release = |image: &str, replicas| {
        let web = deployment("web", replicas, json!({"image": image, "envFrom": [{"secretRef": {"name": "key"}}]}));
        let shop =
            t.set("shop", &[widget("w", json!({"size": "s"})).annotated("kubeplan.dev/ready-when", "true"), web]);
        let shop = needing(shop, &["operator"]).with(json!({"namespace": "$NS-apps"}));
        t.stack(in_stages(
            json!([shop, operator, needing(t.set("extra", &[config("x", json!({"image": image}))]), &["shop"])]),
            "0s",
        ));
    };
    release("app:1", 0);
    let plan = two.kubeplan("diff -o json --deny broken-reference --save-plan plan.json").run().succeeds().json();
    assert_eq!((&plan["stack"]["name"], &plan["summary"]["create"]), (&json!(t.ns), &json!(12)));
    assert_eq!(column(&plan["runs"][4], "checked"), json!(["schema", "schema"]));
    for proxy in &two.proxies {
        let discoveries = proxy.requests().iter().filter(|request| request.path() == "/apis").count();
        assert_eq!((proxy.writes().len(), discoveries), (0, 1));
    }
    let comment = two.kubeplan("diff -o markdown").run().succeeds().prints("in a/shop, b/shop");
    assert_eq!(comment.stdout.matches("kind: Widget\n+  metadata").count(), 1, "{comment}");

    let installed = two.kubeplan("sync --plan plan.json").run().succeeds().prints("Done: 12 created");
    assert!(
        installed.stderr.lines().all(|line| line.starts_with(['a', 'b']) && line[1..].starts_with('/')),
        "{installed}"
    );
    assert!(apps.exists("Widget/w") && two.other.in_namespace("$NS-apps").exists("Widget/w"));
    two.kubeplan("sync --plan plan.json").run().succeeds().prints("No changes.");
    assert!(two.proxies.iter().all(|proxy| proxy.writes().is_empty()));
    let status = two.kubeplan("status -o json").run().succeeds().json();
    assert_eq!((&status["ready"], &status["runs"][4]["members"][0]["health"]), (&json!(true), &json!("ready")));

    // No kubelet starts its Pod.
    release("app:2", 1);
    let failed = two.kubeplan("sync -o json --timeout 2s --rollback-on-failure").run().fails();
    let report = failed.error("not-ready", "Deployment.apps $NS-apps/web").json();
    let expected = ["a/operator done", "a/shop failed", "a/extra not-started", "b/operator not-started"];
    assert_eq!(results(&report)[..4], expected);
    assert_eq!(
        (&report["runs"][1]["errors"][0]["code"], &report["runs"][1]["rollback"]["to"]),
        (&json!("not-ready"), &Value::Null)
    );
    assert_eq!(apps.get("Deployment/web")["spec"]["replicas"], 0);
    assert!(two.proxies[1].writes().is_empty() && t.get("ConfigMap/x")["data"]["image"] == "app:1");

    // The CRD and the Namespace hold what another set has, so only the reverse order passes the guards.
    two.kubeplan("delete --only cluster:a --only set:operator -o json")
        .run()
        .fails()
        .error("cascade-delete", "Namespace $NS-apps");
    two.kubeplan("delete --only cluster:a").run().succeeds().omits("this is the plan now");
    assert!(!t.exists(CRD) && !t.exists("Namespace/$NS-apps") && two.other.exists(CRD));
}

#[test]
fn a_stage_must_still_be_ready_and_unchanged_after_its_soak() {
    let two = Two::new();
    let t = &two.t;
    for side in [t, &two.other] {
        side.apply(crd(&["size"]));
    }
    let soak = |size: &str, flags: &str| {
        t.stack(in_stages(json!([t.set("shop", &[gadget("w", size)])]), "3s"));
        two.kubeplan(&format!("sync -o json {flags}")).spawn()
    };
    let mut run = soak("s", "");
    run.wait_for("a/shop: waiting for Widget");
    t.set_status("Widget/w", READY.clone());
    run.wait_for("a/shop: soaking for 3s");
    t.set_status("Widget/w", json!({"phase": "down"}));
    let report = run.wait().fails().error("not-ready", "Widget.$NS.example.com $NS/w").json();
    assert_eq!(results(&report), ["a/shop failed", "b/shop not-started"]);
    t.run("history --name shop").succeeds().prints("failed");

    let mut run = soak("s", "--rollback-on-failure --soak 0s");
    run.wait_for("a/shop: waiting for Widget");
    t.set_status("Widget/w", READY.clone());
    run.wait_for("a/shop: soaking for 3s");
    t.patch("Widget/w", json!({"spec": {"size": "by hand"}}));
    run.wait().fails().error("object-changed", "Widget.$NS.example.com $NS/w");
    assert!(two.proxies[1].writes().is_empty() && t.get("Widget/w")["spec"]["size"] == "by hand");

    // A stage that changed long ago has had its soak.
    t.stack(in_stages(json!([t.set("shop", &[note("n")])]), "1h"));
    two.kubeplan("sync --only cluster:a").run().succeeds();
    two.kubeplan("sync")
        .spawn()
        .wait_for("a/shop: soaking for ")
        .signal(Signal::INT)
        .wait()
        .exits(130)
        .prints("Not started: b/shop");
    t.patch(
        "ConfigMap/kubeplan.shop",
        json!({"metadata": {"annotations": {"kubeplan.dev/changed-at": "2020-01-01T00:00:00Z"}}}),
    );
    two.kubeplan("sync").run().succeeds().omits("soaking");
    assert!(two.proxies[0].writes().is_empty() && two.other.exists("ConfigMap/n"));
}

#[test]
fn a_soak_follows_a_deleted_set_and_ends_at_an_edit_or_another_run() {
    let two = Two::new();
    let t = &two.t;
    let shop = |value: &str| t.set("shop", &[config("x", json!({"v": value}))]);
    t.stack(in_stages(json!([shop("1"), t.set("old", &[note("n")])]), "0s"));
    two.kubeplan("sync").run().succeeds();
    let soak = |value: &str, flags: &str| {
        t.stack(in_stages(json!([shop(value)]), "3s"));
        let mut run = two.kubeplan(&format!("sync -o json --rollback-on-failure --soak 0s {flags}")).spawn();
        run.wait_for("soaking for 3s");
        run
    };
    let mut run = soak("2", "");
    t.kubectl(r#"patch configmap x -p '{"data":{"v":"edited"}}'"#).succeeds();
    run.wait().fails().error("object-changed", "ConfigMap $NS/x");
    let mut run = soak("3", "");
    t.set("more", &[config("x", json!({"v": "3"})), note("z")]);
    t.run("sync -f more.yaml --name shop").succeeds();
    run.wait().fails().error("object-changed", "ConfigMap $NS/z");
    assert!(two.proxies[1].writes().is_empty() && t.get("ConfigMap/x")["data"]["v"] == "3");
    soak("3", "--prune-sets --only set:old").wait().succeeds();
    assert!(!two.other.exists("ConfigMap/n"));
}

#[test]
fn a_set_of_another_context_on_the_same_cluster_has_not_left() {
    let t = Test::new();
    let elsewhere = t.kubeconfig_with("elsewhere", |file| {
        file["contexts"][0]["context"]["namespace"] = json!(format!("{}-x", t.ns));
    });
    let kubeconfig = with_contexts(&t, [("dev", &t.kubeconfig()), ("prod", &elsewhere)]);
    let run = |line: &str| t.kubeplan(line).kubeconfig(&kubeconfig).run().succeeds();
    t.apply(namespace("$NS-x"));
    let db = t.set("db", &[note("data")]);
    t.stack(json!({"sets": [db]}));
    run("sync --context prod");
    run("sync --context dev --prune-sets").prints("1 created, 0 updated, 0 destroyed");

    let db = db.with(json!({"namespace": "${{ cluster.vars.ns }}"}));
    let clusters = json!([{"name": "dev", "vars": {"ns": "$NS"}}, {"name": "prod", "vars": {"ns": "$NS-x"}}]);
    t.stack(json!({"sets": [db], "clusters": clusters}));
    run("sync --only cluster:prod");
    run("sync --only cluster:dev --prune-sets").omits("has left");
    assert!(t.in_namespace("$NS-x").exists("ConfigMap/data"));
}

#[test]
fn a_cluster_that_is_unreachable_pinned_elsewhere_or_there_twice_stops_everything() {
    let t = Test::new();
    let (own, proxy) = (t.kubeconfig(), t.proxy(|_| Fault::None));
    let closed = t.kubeconfig_with("closed", |file| {
        file["clusters"][0]["cluster"]["server"] = json!(t.proxy(|_| Fault::None).server.url)
    });
    let kubeconfig = with_contexts(&t, [("a", &own), ("again", &proxy.kubeconfig), ("down", &closed)]);
    let spec = json!({"environments": {"dev": {}, "prod": {"context": "elsewhere"}}});
    let shop = t.set("shop", &[object("kubeplan.dev/v1", "Template", "shop", json!({"spec": spec})), note("n")]);
    let sync = |clusters: Value, flags: &str| {
        t.stack(json!({"sets": [shop, t.set("plain", &[note("p")])], "clusters": clusters}));
        t.kubeplan(&format!("sync -o json --timeout 1s {flags}")).kubeconfig(&kubeconfig).run()
    };
    let with = |other: &str| json!([{"name": "a", "env": "dev"}, {"name": "b", "context": other, "env": "dev"}]);
    sync(with("again"), "").fails().error("duplicate-cluster", None);
    sync(with("down"), "").fails().error("unreachable", None).says("the cluster b: ").says("pass --only cluster:a");
    sync(with("down"), "--sandbox").fails().error("usage", None);
    sync(json!([{"name": "a", "env": "prod"}]), "").fails().says("is for context elsewhere, not a");
    assert!(!t.exists("ConfigMap/p"));
    sync(with("down"), "--only cluster:a").succeeds();
    assert!(t.exists("ConfigMap/p") && t.exists("ConfigMap/n"));
}
