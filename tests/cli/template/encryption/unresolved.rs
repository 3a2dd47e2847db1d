//! What is meant for another tool never reaches the cluster as it is.

use super::sops::{encrypt, with_key};
use crate::support::Test;
use crate::template::programs::charts::chart;
use crate::template::{config_map, names, rendered, template};

const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n";

#[test]
fn ciphertext_is_refused_whoever_has_wrapped_it() {
    let t = Test::offline();
    t.write("base/kustomization.yaml", "{secretGenerator: [{name: db, envs: [db.env]}]}");
    encrypt(&t, "base/db.env", "PASSWORD=hunter2\n", "");
    with_key(&t, "render -f base -o json").run().fails().says("`data.PASSWORD` is still encrypted by sops");

    template(&t, &format!("---\n{}data:\n  a: ${{{{ file('base/db.env') | b64encode }}}}", config_map("a")));
    with_key(&t, "render -o json").run().fails().error("ciphertext", "ConfigMap a");

    template(&t, "spec: {include: [helm: {chart: chart}]}");
    chart(&t, "chart", "");
    encrypt(&t, "chart/values.yaml", "password: hunter2\n", "");
    for wrapping in ["b64enc", "urlquery", "printf \"user:%s\" | b64enc | dict \"auth\" | toJson"] {
        chart(&t, "chart", &format!("{SECRET}data:\n  a: {{{{ .Values.password | {wrapping} | b64enc }}}}"));
        with_key(&t, "render -o json").run().fails().error("ciphertext", "Secret db");
    }
}

#[test]
fn a_reference_does_not_become_the_password_unless_the_secret_allows_it() {
    let t = Test::offline();
    chart(&t, "chart", &format!("{SECRET}data:\n  password: {{{{ .Values.password | b64enc }}}}"));
    t.write("values.yaml", "password: ref+vault://secret/data/db#/password");
    let include = "include: [helm: {chart: chart, valuesFiles: [values.yaml]}]";
    template(&t, &format!("spec: {{{include}}}"));
    t.run("render -o json").fails().error("unresolved-reference", "Secret db").says("`data.password`");

    let allow = "{target: {kind: Secret}, merge: {metadata: {annotations: {kubeplan.dev/allow-ciphertext: 'true'}}}}";
    template(&t, &format!("spec: {{{include}, patches: [{allow}]}}"));
    t.run("render").succeeds();
}

#[test]
fn a_go_template_is_not_read_as_values() {
    let t = Test::offline();
    chart(&t, "chart", &config_map("a"));
    t.write("values.yaml.gotmpl", "password: '{{ requiredEnv `PASSWORD` }}'");
    for entry in ["values.yaml.gotmpl", "{path: values.yaml.gotmpl, substitute: true}"] {
        template(&t, &format!("spec: {{include: [helm: {{chart: chart, valuesFiles: [{entry}]}}]}}"));
        t.run("render -o json").fails().error("invalid-template", None).says("is a Go template for helmfile");
    }
    template(&t, &format!("spec: {{vars: {{password: {{}}}}}}\n---\n{}", config_map("a")));
    t.run("render --var-file values.yaml.gotmpl").fails().says("is a Go template for helmfile");
}

#[test]
fn a_hook_that_is_not_known_is_neither_applied_nor_pruned() {
    let t = Test::new();
    t.write("a.yaml", config_map("a"));
    template(&t, &format!("spec: {{include: [a.yaml]}}\n---\n{}", config_map("other")));
    t.run("sync").succeeds();
    for annotation in ["helm.sh/hook: pre-instal", "kluctl.io/hook: later", "argocd.argoproj.io/hook: PreSnyc"] {
        t.write("a.yaml", format!("{}  annotations: {{{annotation}}}", config_map("a")));
        t.run("sync -o json").fails().error("invalid-annotation", "ConfigMap a");
        assert!(t.get("ConfigMap/a")["metadata"]["annotations"].is_null());
    }
    let patch = "{target: {kind: ConfigMap}, merge: {metadata: {annotations: {argocd.argoproj.io/hook: null}}}}";
    template(&t, &format!("spec: {{include: [a.yaml], patches: [{patch}]}}"));
    assert_eq!(names(&rendered(t.kubeplan("render"))), "ConfigMap/a");
}
