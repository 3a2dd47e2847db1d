//! `validate`.

use serde_json::json;

use crate::support::Test;
use crate::template::{config_map, template};

const MISTAKES: &str = "
    spec:
      vars:
        replicas: {default: 2, secert: true}
        image: {description: The web image}
      include: [absent.yaml]
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: Web
      labels: {version: 1.2, team: a b}
    spec:
      replicas: '${{ vars.replicas }}'
      selector:
        matchLabels: {app: web}
      template:
        containers: []
        spec:
          containers:
            - name: web
              image: ${{ vars.imgae }}
              imagePullPolicy: always
              portz: []
              env: [{name: A}, {name: A}]
              resources: {limits: {memory: 512MB}}
    ---
    apiVersion: extensions/v1beta1
    kind: Ingress
    metadata: {name: web}
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: db}
    stringData:
      pin: 918273
    ---
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {kind: Widget, plural: widgets}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema: {type: object, properties: {size: {type: integer, maximum: 9}}}
    ---
    {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, size: 10}
    ---
    {apiVersion: other.example.com/v1, kind: Gadget, metadata: {name: g, lables: {}}}
    ---
    kind: Service
      name: broken
    ";

#[test]
fn every_problem_is_reported_in_one_run() {
    let t = Test::offline();
    template(&t, MISTAKES);
    insta::assert_snapshot!(t.run("validate").fails().transcript());
}

#[test]
fn the_verdict_comes_as_json_too() {
    let t = Test::offline();
    t.write("a.yaml", config_map("a"));
    t.run("validate -f a.yaml").succeeds().prints("Valid: 1 object, by the schemas of Kubernetes 1.34.");
    t.write("a.yaml", config_map("a") + "date: {}");
    let document = t.run("validate -f a.yaml -o json").fails().json();
    let error = json!({
        "code": "invalid-object", "object": {"group": "", "kind": "ConfigMap", "namespace": null, "name": "a"},
        "message": "ConfigMap a: unknown field `date`", "hint": "did you mean `data`?", "file": "a.yaml", "line": 5, "column": 1,
    });
    assert_eq!((&document["valid"], &document["errors"]), (&json!(false), &json!([error])));
}

#[test]
fn annotations_are_checked_offline() {
    let t = Test::offline();
    let needs = |name, other| {
        let annotation = format!("config.kubernetes.io/depends-on: /namespaces/default/ConfigMap/{other}");
        format!("{}  annotations: {{{annotation}}}\n---\n", config_map(name))
    };
    t.write(
        "a.yaml",
        needs("a", "b") + &needs("b", "a") + &config_map("c") + "  annotations: {kubeplan.dev/wave: soon}",
    );
    t.run("validate -f a.yaml -o json").fails().error("dependency-cycle", "ConfigMap default/a").says("a.yaml:17:17");
    t.write("a.yaml", needs("a", "b"));
    t.run("validate -f a.yaml -o json").fails().error("unmet-dependency", "ConfigMap default/a");
    t.write("a.yaml", needs("a", "b") + &config_map("b") + " broken");
    t.run("validate -f a.yaml -o json").fails().error("invalid-yaml", None).omits("unmet-dependency");
}

#[test]
fn github_actions_gets_annotations_with_paths_from_the_checkout() {
    let t = Test::offline();
    t.write("deploy/a.yaml", config_map("a") + "date: {}");
    let command = t.kubeplan("validate -f a.yaml").current_dir(t.path("deploy"));
    let output = command.env("GITHUB_ACTIONS", "true").env("GITHUB_WORKSPACE", t.path("")).run().fails();
    output.says("\n::error file=deploy/a.yaml,line=5,col=1::ConfigMap a: unknown field `date`%0Ahelp: did you mean");
}

#[test]
fn a_rejection_by_the_server_is_traced_to_its_line() {
    let t = Test::new();
    t.write("a.yaml", "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  ports:\n    - port: 99999\n");
    t.run("validate -f a.yaml").succeeds();
    t.run("sync -f a.yaml --name app -o json")
        .fails()
        .error("rejected", "Service $NS/web")
        .says("a.yaml:6:7")
        .says("- port: 99999");
}
