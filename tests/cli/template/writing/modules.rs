//! Templates that include Templates.

use serde_json::json;

use crate::support::Test;
use crate::template::{config_map, names, rendered, template};

const MODULE: &str = "
    apiVersion: kubeplan.dev/v1
    kind: Template
    spec:
      vars:
        name: {}
        text: {default: plain, fromEnv: TEXT}
      patches: [{target: {kind: ConfigMap}, merge: {data: {patched: 'yes'}}}]
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: '${{ vars.name }}'}
    data: {text: '${{ vars.text }}', home: '${{ set.namespace }}'}
    ";

#[test]
fn a_module_sees_only_what_it_is_given_and_patches_only_its_own() {
    let t = Test::offline();
    t.write("module/kubeplan.yaml", MODULE);
    let spec = "
        spec:
          vars: {text: {default: outer}}
          include:
            - {template: module, forEach: [a, b, c], when: '${{ (item != \"c\") | bool }}', vars: {name: '${{ item }}'}}
            - {template: module/kubeplan.yaml, namespace: other, vars: {name: d, text: given}}
          patches: [{target: {name: b}, merge: {data: {text: outer}}}]
        ---
        {apiVersion: v1, kind: ConfigMap, metadata: {name: own}}
        ";
    template(&t, spec);
    let objects = rendered(t.kubeplan("render -n shop").env("TEXT", "from the process"));
    assert_eq!(names(&objects), "ConfigMap/own ConfigMap/a ConfigMap/b ConfigMap/d");
    let data = |text, home| json!({"text": text, "home": home, "patched": "yes"});
    assert_eq!(
        Vec::from_iter(objects.iter().map(|it| it["data"].clone())),
        [json!(null), data("plain", "shop"), data("outer", "shop"), data("given", "other")]
    );
    assert_eq!(objects[3]["metadata"]["namespace"], "other");
}

#[test]
fn an_error_shows_the_chain_of_includes_and_a_cycle_is_one() {
    let t = Test::offline();
    let including =
        |path: &str| format!("apiVersion: kubeplan.dev/v1\nkind: Template\nspec:\n  include:\n    - {path}\n");
    template(&t, "spec: {include: [template: a.yaml]}");
    t.write("a.yaml", including("template: b.yaml"));
    t.write("b.yaml", including("object.yaml"));
    t.write("object.yaml", config_map("${{ vars.nope }}"));
    let output = t.run("validate -o json").fails().says("a.yaml:5").says("kubeplan.yaml:4").json();
    let error = &output["errors"][0];
    assert_eq!((&error["file"], &error["includedFrom"]["file"]), (&json!("object.yaml"), &json!("b.yaml")));
    t.write("b.yaml", including("template: a.yaml"));
    t.run("validate").fails().says("cycle: kubeplan.yaml includes a.yaml includes b.yaml includes a.yaml");
}

#[test]
fn a_secret_stays_one_in_a_module_that_does_not_know_it() {
    let t = Test::new();
    t.write("module.yaml", MODULE);
    let include = "{template: module.yaml, vars: {name: a, text: 'db://${{ vars.password }}'}}";
    template(&t, &format!("spec: {{vars: {{password: {{secret: true}}}}, include: [{include}]}}"));
    t.run("sync -v --var password=hunter2").succeeds().omits("hunter2").prints("patched");
    assert_eq!(t.get("ConfigMap/a")["data"]["text"], "db://hunter2");
    t.run("diff --var password=swordfish -o json").succeeds().omits("hunter2").omits("swordfish").prints("/data/text");
}
