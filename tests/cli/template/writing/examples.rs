//! The examples in `templates/`, and the one in the reference.

use std::fs;

use serde_json::json;

use crate::support::{Command, Test, eventually, repository};
use crate::template::config_map;
use crate::template::programs::charts::chart;

/// A command on an example, in a namespace that the example creates.
fn on_example(t: &Test, name: &str, line: &str) -> Command {
    t.kubeplan(line).arg("-f").arg(repository(&format!("templates/{name}")))
}

#[track_caller]
fn syncs_and_settles(command: impl Fn(&str) -> Command) {
    command("validate").run().succeeds().omits("warning").omits("Not checked");
    command("sync").run().succeeds();
    command("diff --exit-code").run().succeeds();
}

fn as_context(t: &Test, name: &str) -> std::path::PathBuf {
    t.kubeconfig_with(name, |file| {
        file["contexts"][0]["name"] = name.into();
        file["current-context"] = name.into();
    })
}

#[test]
fn the_tutorial_prints_what_it_says() {
    let t = Test::new();
    let page = fs::read_to_string(repository("docs/README.md")).unwrap();
    let blocks = |start| page.split(start).skip(1).map(|rest: &str| rest.split("```").next().unwrap());
    t.write("kubeplan.yaml", blocks("```yaml\n").next().unwrap());
    let steps = Vec::from_iter(blocks("```console\n").flat_map(|block| block.split("$ kubeplan ").skip(1)));
    assert_eq!(steps.len(), page.matches("$ kubeplan ").count());
    for step in steps {
        let (line, shown) = step.split_once('\n').unwrap();
        shown.lines().fold(t.run(line).succeeds(), |output, text| output.prints(text));
    }
    assert!(!t.exists("Namespace/hello"));
}

#[test]
fn the_quickstart_syncs() {
    let t = Test::new();
    on_example(&t, "quickstart", "sync -n $NS-own").run().succeeds().says("phase 1 of 3: applying 1 object");
    syncs_and_settles(|line| on_example(&t, "quickstart", &format!("{line} -n $NS-own --var replicas=3")));
    assert_eq!(t.in_namespace(&format!("{}-own", t.ns)).get("Deployment/web")["spec"]["replicas"], 3);
}

#[test]
fn the_web_app_syncs_in_both_environments() {
    let t = Test::new();
    syncs_and_settles(|line| on_example(&t, "web-app", &format!("{line} -e dev -n $NS-dev")));
    let prod = |line: &str| on_example(&t, "web-app", &format!("{line} -e prod -n $NS-prod"));
    prod("sync").env("SHOP_PASSWORD", "hunter2").run().fails().says("prod-eu");
    let kubeconfig = as_context(&t, "prod-eu");
    syncs_and_settles(|line| prod(line).env("SHOP_PASSWORD", "hunter2").kubeconfig(&kubeconfig));
    for (environment, deployments, budgets) in [("dev", 2, 0), ("prod", 3, 1)] {
        let api = t.in_namespace(&format!("{}-{environment}", t.ns));
        assert_eq!((api.list("Deployment").len(), api.list("PodDisruptionBudget").len()), (deployments, budgets));
    }
    // Removing a set takes none of its secrets.
    prod("delete --dry-run").kubeconfig(&kubeconfig).run().succeeds().prints("Deployment $NS-prod/worker-billing");
}

#[test]
fn the_platform_syncs_in_every_environment() {
    let t = Test::new();
    for (environment, replicas, level, memory) in [
        ("dev", [1, 1, 1], "debug", None),
        ("staging", [2, 2, 2], "info", None),
        ("prod", [2, 2, 4], "info", Some("256Mi")),
    ] {
        let flags = format!("-e {environment} -n $NS-{environment} --var services.web.tag=1.10");
        syncs_and_settles(|line| on_example(&t, "platform", &format!("{line} {flags}")).env("PLATFORM_TOKEN", "t0ken"));
        let api = t.in_namespace(&format!("{}-{environment}", t.ns));
        let deployments = api.list("Deployment");
        assert_eq!(Vec::from_iter(deployments.iter().map(|it| &it["spec"]["replicas"])), replicas);
        let web = &deployments[2]["spec"]["template"]["spec"]["containers"][0];
        assert_eq!(web["image"], "registry.example.com/platform/web:1.10");
        assert_eq!(web["resources"]["requests"]["memory"].as_str(), memory);
        assert_eq!(api.get("ConfigMap/web")["data"], json!({"LOG_LEVEL": level, "API_URL": "http://api:9000"}));
        assert_eq!(api.list("Service").len(), 2);
    }
}

#[test]
fn the_stack_syncs_in_the_sandbox() {
    let t = Test::new();
    syncs_and_settles(|line| {
        on_example(&t, "stack", &if line == "validate" { line.into() } else { format!("{line} --sandbox") })
    });
    assert_eq!(t.in_namespace("town-bakery").get("ConfigMap/sign")["data"]["text"], "Bread from sandbox");
}

#[test]
fn the_operator_outlives_its_resources() {
    let t = Test::new();
    let example = |line: &str| on_example(&t, "operator", &format!("{line} -n $NS-own"));
    syncs_and_settles(example);
    let namespace = format!("{}-own", t.ns);
    let api = t.in_namespace(&namespace);
    // No Pod runs in the sandbox, so the operator's script runs here.
    let script = api.get("Deployment/operator")["spec"]["template"]["spec"]["containers"][0]["args"][0].clone();
    let kubeconfig =
        t.kubeconfig_with("operator", |file| file["contexts"][0]["context"]["namespace"] = json!(namespace));
    let operator = || t.program("sh", "-c").arg(script.as_str().unwrap()).kubeconfig(&kubeconfig).spawn();
    operator().wait_for("greeting.greeter.example.com/welsh patched");

    let mut delete = example("delete").spawn();
    eventually("the Greetings are deleted", || api.get("Greeting/welsh")["metadata"]["deletionTimestamp"].is_string());
    assert!(api.get("Deployment/operator")["metadata"]["deletionTimestamp"].is_null());
    let _operator = operator();
    delete.wait().succeeds();
    assert!(!t.exists("CustomResourceDefinition/greetings.greeter.example.com") && !t.exists("Namespace/$NS-own"));
}

#[test]
fn the_example_in_the_reference_syncs_in_both_environments() {
    let t = Test::new();
    let reference = fs::read_to_string(repository("docs/templates.md")).unwrap();
    t.write("kubeplan.yaml", reference.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap());
    t.write(
        "base/secret.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: '${{ vars.password }}'}}",
    );
    t.write("worker.yaml", config_map("worker-${{ item }}"));
    t.write("debug.yaml", config_map("debug"));
    t.write("vendor/a.yaml", config_map("vendor") + "data:\n  a: ${{ kept }}");
    t.write("overlays/common/kustomization.yaml", "configMapGenerator: [{name: common, literals: [a=b]}]");
    chart(&t, "charts/redis", &(config_map("{{ .Release.Name }}") + "data: {replicas: '{{ .Values.replicas }}'}"));
    let kubeconfig = as_context(&t, "prod-eu");
    for (environment, namespace, replicas) in [("dev", "shop", 2), ("prod", "shop-prod", 6)] {
        t.apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
        let command = |line: &str| {
            t.kubeplan(&format!("{line} -e {environment} --var image=nginx")).env("SHOP_PASSWORD", "hunter2")
        };
        syncs_and_settles(|line| command(line).kubeconfig(&kubeconfig));
        let api = t.in_namespace(namespace);
        let spec = &api.get("Deployment/web")["spec"];
        assert_eq!((&spec["replicas"], &spec["minReadySeconds"]), (&json!(replicas), &json!(5)));
        assert_eq!(api.get("ConfigMap/cache")["data"]["replicas"], replicas.to_string());
        assert_eq!(api.exists("ConfigMap/debug"), environment == "dev");
        assert!(api.exists("ConfigMap/worker-billing") && api.exists("ConfigMap/vendor"));
    }
}

#[test]
fn a_secret_variable_is_masked_in_a_plan_wherever_it_lands() {
    let t = Test::new();
    let data = "data:\n  url: db://me:${{ vars.password }}@db\n  auth: ${{ ('me:' ~ vars.password) | b64encode }}\n";
    crate::template::template(
        &t,
        &format!("spec: {{vars: {{password: {{secret: true}}}}}}\n---\n{}{data}", config_map("a")),
    );
    t.run("sync -v --var password=hunter2").succeeds().omits("hunter2").omits("bWU6aHVudGVyMg");
    assert_eq!(t.get("ConfigMap/a")["data"], json!({"url": "db://me:hunter2@db", "auth": "bWU6aHVudGVyMg=="}));
    for format in ["text", "json", "markdown"] {
        let output = t.run(&format!("diff --var password=swordfish -o {format}")).succeeds().prints("url");
        ["hunter2", "bWU6aHVudGVyMg", "swordfish", "bWU6c3dvcmRmaXNo"]
            .into_iter()
            .fold(output, |output, text| output.omits(text));
    }
}
