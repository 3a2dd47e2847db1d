//! The options of includes: names and `needs`, a chart's CRDs, and kustomize's flags.

use serde_json::json;

use crate::support::{Server, Test};
use crate::template::programs::capabilities::crd;
use crate::template::programs::charts::chart;
use crate::template::{config_map, names, rendered, template};

#[test]
fn needs_name_includes_and_make_no_cycle() {
    let t = Test::offline();
    chart(&t, "chart", &config_map("c"));
    t.write("a.yaml", config_map("a"));
    t.write("b.yaml", config_map("b"));
    let validate = |chart_needs: &str| {
        template(
            &t,
            &format!(
                "
                spec:
                  include:
                    - {{helm: {{chart: chart, release: db}}, needs: [{chart_needs}]}}
                    - {{path: a.yaml, name: web, needs: [db, debug, cache, none]}}
                    - {{path: b.yaml, needs: [web]}}
                    - {{path: absent.yaml, name: debug, when: false}}
                    - {{helm: {{chart: absent, release: cache}}, when: false}}
                    - {{path: absent.yaml, name: none, forEach: []}}
                "
            ),
        );
        t.run("validate")
    };
    validate("").succeeds();
    validate("wbe").fails().says("no include is named `wbe`").says("`web`").says("kubeplan.yaml:6:");
    validate("dbb").fails().says("give the include a `name`").omits("did you mean");
    validate("web").fails().says("web needs db needs web").says("kubeplan.yaml:7:");
    validate("db").fails().says("db needs db");
}

#[test]
fn crds_are_kept_skipped_or_shared() {
    let t = Test::offline();
    chart(&t, "chart", &format!("{}---\n{}", config_map("'{{ .Release.Name }}'"), crd("Gadget")));
    t.write("chart/crds/widget.yaml", crd("Widget"));
    let kept = |first: &str, second: &str| {
        let second = format!("{{chart: chart, release: b, namespace: other, crds: {second}}}");
        template(&t, &format!("spec: {{include: [helm: {{chart: chart, crds: {first}}}, helm: {second}]}}"));
        let mut objects = rendered(t.kubeplan("render"));
        objects.retain(|object| object["kind"] != "ConfigMap");
        Vec::from_iter(objects.iter().map(|crd| crd["metadata"]["annotations"]["kubeplan.dev/keep"] == "true"))
    };
    assert_eq!(kept("manage", "manage"), [false, false]);
    assert_eq!(kept("manage", "keep"), [true, true]);
    assert!(kept("skip", "skip").is_empty());
    for wrong in ["never", "false"] {
        template(&t, &format!("spec: {{include: [helm: {{chart: chart, crds: {wrong}}}]}}"));
        t.run("validate").fails().says("`crds` must be one of manage, keep, skip");
    }
}

#[test]
fn a_patch_can_overwrite_what_a_chart_makes_up() {
    let t = Test::new();
    chart(
        &t,
        "chart",
        &(config_map("x{{ randAlpha 8 | lower }}") + "data: {a: x{{ randAlpha 16 }}, b: x{{ randAlpha 16 }} }"),
    );
    let patch = |data: &str| {
        let patch = format!("{{target: {{kind: ConfigMap}}, merge: {{metadata: {{name: c}}, data: {data}}}}}");
        template(&t, &format!("spec: {{include: [helm: {{chart: chart}}], patches: [{patch}]}}"));
    };
    patch("{a: fixed}");
    t.run("sync").succeeds();
    t.run("diff --exit-code").succeeds();
    patch("{a: fixed, b: null}");
    t.run("sync").succeeds();
    assert_eq!(t.get("ConfigMap/c")["data"], json!({"a": "fixed"}));
}

#[test]
fn a_remote_chart_is_downloaded_once_and_may_insist_on_its_own_crds() {
    let t = Test::new();
    let check = r#"{{ if not (.Capabilities.APIVersions.Has "$NS.example.com/v1") }}{{ fail "no CRD" }}{{ end }}"#;
    chart(&t, "chart", &format!("{check}\n{}", config_map("'{{ .Release.Name }}'")));
    t.write("chart/crds/widget.yaml", crd("Widget"));
    t.helm("package chart -d repo").succeeds();
    t.helm("repo index repo").succeeds();
    let server = Server::of_files(t.path("repo"));
    let helm = format!("{{chart: store, repo: '{}', version: 1.2.3, release: '${{{{ item }}}}'}}", server.url);
    template(&t, &format!("spec: {{include: [{{helm: {helm}, forEach: [a, b]}}]}}"));
    assert_eq!(t.run("diff --debug").succeeds().stderr.matches("helm pull").count(), 1);
}

#[test]
fn helms_prose_is_not_read_as_yaml() {
    let t = Test::offline();
    let prose =
        "Pulled: example.com/a:1_2\nDigest: sha256:0\nexample.com/a:1_2 contains an underscore.\n\nOCI: no +\n---\n";
    assert_eq!(names(&rendered(t.kubeplan("render -f -").stdin(prose.to_owned() + &config_map("a")))), "ConfigMap/a");
}

#[test]
fn a_kustomization_that_needs_an_option_says_which() {
    let t = Test::offline();
    t.write("outside.yaml", config_map("a"));
    t.write("up/kustomization.yaml", "resources: [../outside.yaml]");
    chart(&t, "inflate/charts/store", &config_map("b"));
    t.write("inflate/kustomization.yaml", "helmCharts: [{name: store, releaseName: x}]");
    t.write("inflate/charts/store/values.yaml", "{}");
    for (path, option) in [("up", "loadRestrictor: LoadRestrictionsNone"), ("inflate", "enableHelm: true")] {
        template(&t, &format!("spec: {{include: [kustomize: {path}]}}"));
        t.run("render").fails().says(option);
        template(&t, &format!("spec: {{include: [kustomize: {{path: {path}, {option}}}]}}"));
        assert_eq!(rendered(t.kubeplan("render")).len(), 1);
    }
}

#[test]
fn an_empty_resource_of_a_kustomization_is_a_warning() {
    let t = Test::offline();
    t.write("base/a.yaml", config_map("a"));
    t.write("base/generated.yaml", "");
    t.write("base/kustomization.yaml", "resources: [a.yaml, generated.yaml]");
    t.write("overlay/kustomization.yaml", "resources: [../base]");
    t.run("validate -f overlay -o json").succeeds().warning("empty-template", None).says("generated.yaml is empty");
}
