//! What Kustomizations and HelmReleases render.

use super::*;
use crate::support::programs::FLUX;
use crate::template::encryption::sops::{encrypt, keyless, with_key};
use crate::template::sources::Repository;

#[test]
fn a_kustomization_renders_as_with_flux_build() {
    let t = Test::offline();
    let pod = json!({"spec": {"containers": [{"name": "a", "image": "web:1", "args": ["${region:=us}", "$${HOME}", "${none}x"]}]}});
    t.put(
        "web/deep/web.yaml",
        &[custom("apps/v1", "Deployment", "web", "old", json!({"replicas": "${count}", "template": pod}))],
    );
    t.write("web/own/kustomization.yaml", "configMapGenerator: [{name: made, literals: ['a=${region^^}']}]");
    t.put("web/own/unlisted.yaml", &[settings("unlisted", "shop", json!({}))]);
    let disabled = json!({"metadata": {"annotations": {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}}});
    t.put("web/script.yml", &[settings("script", "shop", json!({"run": "${region}"})).with(disabled)]);
    t.write("web/.sops.yaml", "creation_rules: []");
    t.write(
        "part/kustomization.yaml",
        "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [a.yaml]}",
    );
    t.put("part/a.yaml", &[settings("part", "other", json!({}))]);
    let patch = r#"[{"op": "add", "path": "/spec/paused", "value": true}]"#;
    let spec = json!({
        "targetNamespace": "shop",
        "namePrefix": "p-",
        "components": ["../part"],
        "images": [{"name": "web", "newTag": "2"}],
        "patches": [{"target": {"kind": "Deployment", "name": "w.*"}, "patch": patch}],
        "commonMetadata": {"labels": {"team": "a"}, "annotations": {"note": "b"}},
        "postBuild": {"substitute": {"region": "eu", "count": "3"}},
    });
    t.put("start/web.yaml", &[kustomization("web", spec)]);
    t.published();
    let ours = objects(t.kubeplan(&format!("{RENDER} --only set:web")));
    std::fs::remove_file(t.path("web/.sops.yaml")).unwrap();
    let build = "build kustomization web --path web --kustomization-file start/web.yaml --dry-run";
    let mut expected = objects(t.program("flux", build).path_first(&*FLUX));
    for object in expected.values_mut() {
        object["metadata"]["labels"].as_object_mut().unwrap().retain(|key, _| !key.contains("fluxcd.io"));
    }
    assert_eq!((ours.len(), ours), (4, expected));
}

#[test]
fn a_release_gets_its_values_from_other_units_in_fluxs_order() {
    let t = Test::offline();
    t.chart("app", &[SHOWS_VALUES.into()]);
    t.put(
        "config/all.yaml",
        &[settings("shared", "shop", json!({"values.yaml": "{a: map, b: map}", "size": "10000000"}))],
    );
    let from = json!([
        {"kind": "ConfigMap", "name": "shared"},
        {"kind": "ConfigMap", "name": "shared", "valuesKey": "size", "targetPath": "size"},
        {"kind": "Secret", "name": "outside", "valuesKey": "token", "targetPath": "auth.token"},
    ]);
    let patch =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: shop-web, namespace: shop}, data: {patched: 'yes'}}";
    let renderers = json!([{"kustomize": {"patches": [{"patch": patch}]}}]);
    let spec = json!({"targetNamespace": "shop", "valuesFrom": from, "values": {"b": "own", "size": 1}, "postRenderers": renderers});
    t.put("web/all.yaml", &[helm_release("web", spec)]);
    t.put(
        "start/all.yaml",
        &[kustomization("web", json!({"dependsOn": [{"name": "config"}]})), kustomization("config", json!({}))],
    );
    t.published();
    let expected = json!({"a": "map", "b": "own", "size": 10_000_000, "auth": {"token": "unset-outside-token"}});
    assert_eq!(given_to(t.kubeplan(RENDER), "shop-web"), expected);
    let data = &objects(t.kubeplan(RENDER))["ConfigMap/shop/shop-web"]["data"];
    assert_eq!([&data["size"], &data["patched"]], ["10000000", "yes"]);
    t.run(RENDER).succeeds().says("placeholders stand in: the key token of Secret shop/outside");
    t.write("vars.env", "token=given");
    assert_eq!(given_to(t.kubeplan(&format!("{RENDER} --var-file vars.env")), "shop-web")["auth"]["token"], "given");
}

#[test]
fn a_variable_comes_from_git_or_the_var_file_or_is_a_placeholder() {
    let t = Test::offline();
    t.put("start/vars.yaml", &[settings("in-git", "flux-system", json!({"a": "git", "b": "git"}))]);
    t.put("web/a.yaml", &[settings("a", "shop", json!({"all": "${a} ${b} ${c} v${d} ${e:=default} ${CLUSTER_NAME}"}))]);
    let from = json!([{"kind": "ConfigMap", "name": "in-git"}, {"kind": "ConfigMap", "name": "outside"}]);
    t.put(
        "start/web.yaml",
        &[kustomization("web", json!({"postBuild": {"substituteFrom": from, "substitute": {"b": "own"}}}))],
    );
    t.write("vars.yaml", "{a: given, c: given, d: 1.10}");
    t.published();
    let output = t.run(&format!("{RENDER} --var-file vars.yaml")).succeeds();
    output.prints("git own given v1.10 default unset-cluster-name").says("placeholders stand in: ${CLUSTER_NAME}");
}

#[test]
fn the_kustomization_that_deploys_the_start_may_patch_it() {
    let t = Test::offline();
    let patch = json!({"target": {"name": "web"}, "patch": "- {op: add, path: /spec/targetNamespace, value: patched}"});
    t.put("start/all.yaml", &[kustomization("start", json!({"patches": [patch]})), kustomization("web", json!({}))]);
    t.put("web/a.yaml", &[settings("a", "shop", json!({}))]);
    t.published();
    t.run(RENDER).succeeds().prints("namespace: patched").omits("namespace: shop").omits("set flux-system/root");
}

#[test]
fn a_bumped_version_shows_what_the_chart_changes() {
    let t = Test::offline();
    let charts = Repository::start(&t);
    t.write(".gitignore", "/repo\n/published");
    t.publish("cache", "1.0.0", "old");
    t.publish("cache", "1.1.0", "new");
    let source =
        custom("source.toolkit.fluxcd.io/v1", "HelmRepository", "charts", "shop", json!({"url": charts.server.url}));
    let chart = json!({"chart": "cache", "version": "1.0.0", "sourceRef": {"kind": "HelmRepository", "name": "charts", "namespace": "shop"}});
    t.put("start/all.yaml", &[source, helm_release("db", json!({"chart": {"spec": chart}}))]);
    t.published();
    t.change("start/all.yaml", "1.0.0", "1.1.0");
    t.run(PREVIEW).succeeds().prints("cache 1.0.0 to 1.1.0").prints("+  text: new");
    t.change("start/all.yaml", "1.1.0", "9.0.0");
    let report = previewed(&t, 3);
    assert_eq!(steps(&report), ["root: update HelmRelease/db"]);
    assert!(report["unknown"][0].as_str().unwrap().contains("HelmRelease shop/db: cannot download"), "{report}");
}

#[test]
fn what_sops_has_encrypted_is_decrypted_and_masked_or_gets_a_placeholder() {
    let t = Test::offline();
    t.chart("app", &[SHOWS_VALUES.into()]);
    let secret = |password: &str| {
        let text = format!(
            "apiVersion: v1\nkind: Secret\nmetadata: {{name: vars, namespace: flux-system}}\nstringData: {{password: {password}}}\n"
        );
        encrypt(&t, "start/vars.yaml", &text, "--encrypted-regex ^stringData$");
    };
    let from = json!({"substituteFrom": [{"kind": "Secret", "name": "vars"}]});
    t.put("start/web.yaml", &[kustomization("web", json!({"postBuild": from}))]);
    secret("hunter2-old");
    t.put(
        "web/all.yaml",
        &[helm_release(
            "web",
            json!({"values": {"url": "db://me:${password}@db"}, "valuesFrom": [{"kind": "Secret", "name": "more"}]}),
        )],
    );
    encrypt(&t, "web/more.yaml", "token: s3cr3t-token\n", "");
    let generator =
        "{name: more, namespace: shop, files: [values.yaml=more.yaml], options: {disableNameSuffixHash: true}}";
    t.write("web/kustomization.yaml", format!("{{resources: [all.yaml], secretGenerator: [{generator}]}}"));
    t.published();
    assert_eq!(
        given_to(with_key(&t, RENDER), "web"),
        json!({"url": "db://me:hunter2-old@db", "token": "s3cr3t-token"})
    );
    secret("hunter2-new");
    for command in [with_key(&t, PREVIEW), keyless(&t, PREVIEW)] {
        let output = command.run().succeeds().prints("Secret flux-system/vars").prints("ConfigMap shop/web");
        output.prints("db://me:(secret").omits("hunter2").omits("s3cr3t").omits("xsecret");
    }
}

#[test]
fn a_chart_ref_names_a_helm_chart_or_a_registry() {
    let t = Test::offline();
    t.publish("cache", "1.0.0", "old");
    t.publish("cache", "1.1.0", "new");
    let source = |kind: &str, spec: Value| custom("source.toolkit.fluxcd.io/v1", kind, "cache", "shop", spec);
    let release = |name: &str, kind: &str| helm_release(name, json!({"chartRef": {"kind": kind, "name": "cache"}}));
    let of_repository =
        json!({"chart": "cache", "version": "1.x", "sourceRef": {"kind": "HelmRepository", "name": "cache"}});
    t.put(
        "start/all.yaml",
        &[
            source("OCIRepository", json!({"url": "oci://registry.example/cache", "ref": {"tag": "1.0.0"}})),
            source("HelmRepository", json!({"url": "https://charts.example"})),
            source("HelmChart", of_repository),
            release("a", "OCIRepository"),
            release("b", "HelmChart"),
        ],
    );
    t.published();
    let sources = "--source oci://registry.example/cache=repo --source https://charts.example=repo";
    let rendered = objects(t.kubeplan(&format!("{RENDER} --offline {sources}")));
    let texts = rendered.values().filter(|it| it["kind"] == "ConfigMap").map(|it| &it["data"]["text"]);
    assert_eq!(Vec::from_iter(texts), ["old", "new"]);
}
