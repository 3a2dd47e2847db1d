//! `import --follow`.

use super::*;

#[test]
fn an_imported_stack_renders_what_the_units_do_and_has_no_secret() {
    let t = Test::offline();
    t.chart("app", &[SHOWS_VALUES.into()]);
    let patch = "{apiVersion: v1, kind: ConfigMap, metadata: {name: db, namespace: shop}, data: {patched: 'yes'}}";
    let release = helm_release(
        "db",
        json!({"values": {"password": "${password}"}, "postRenderers": [{"kustomize": {"patches": [{"patch": patch}]}}]}),
    );
    t.put("web/all.yaml", &[release, settings("web", "shop", json!({"url": "db://${password}", "kept": "$${{ a }}"}))]);
    t.put("plain/a.yaml", &[settings("plain", "shop", json!({}))]);
    t.put("built/a.yaml", &[settings("built", "shop", json!({}))]);
    t.write("built/kustomization.yaml", "resources: [a.yaml]");
    let web = json!({"dependsOn": [{"name": "built"}], "postBuild": {"substituteFrom": [{"kind": "Secret", "name": "outside"}]}});
    let units = [
        kustomization("web", web),
        kustomization("built", json!({})),
        application("plain", json!({})),
        application("app", json!({"plugin": {}})),
    ];
    t.put("start/all.yaml", &units);
    t.write("vars.env", "password=hunter2");
    t.published();
    t.run("import -f start --follow --to lacking")
        .succeeds()
        .prints("add HelmRelease shop/db, which is left out: give");
    let output = t.run("import -f start --follow --var-file vars.env --to deploy").succeeds();
    output
        .prints("Of 4 objects, 4 render as in the original")
        .prints("add Application argocd/app, which is left out: a plugin");
    t.program("grep", "-r hunter2 deploy").run().exits(1);
    assert!(t.read("deploy/releases/plain/kubeplan.yaml").contains("../../../plain/a.yaml"));
    assert!(t.read("deploy/kubeplan.yaml").contains("needs:\n        - built"), "{}", t.read("deploy/kubeplan.yaml"));
    let mut expected = objects(t.kubeplan(&format!("{RENDER} --var-file vars.env")));
    expected.retain(|key, _| key.starts_with("ConfigMap"));
    let render =
        t.kubeplan("render -f deploy").env("DB_PASSWORD", "hunter2").env("WEB_CONFIGMAP_WEB_DATA_URL", "db://hunter2");
    assert_eq!(objects(render), expected);
}

#[test]
fn nothing_is_imported_if_a_unit_exceeds_the_budget() {
    let t = Test::offline();
    t.put("small/a.yaml", &[settings("small", "shop", json!({}))]);
    t.put("large/a.yaml", &[settings("large", "shop", json!({"a": "x".repeat(1 << 20)}))]);
    t.put("start/all.yaml", &[application("small", json!({})), application("large", json!({}))]);
    t.published();
    let import = t.kubeplan("import -f start --follow --to stack").env("KUBEPLAN_INPUT_BUDGET_MB", "3");
    import.run().fails().says("KUBEPLAN_INPUT_BUDGET_MB");
    assert!(!t.path("stack").exists());
}
