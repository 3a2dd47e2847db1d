//! The other tests trust the harness to do what it says.

use serde_json::json;

use crate::support::{Test, eventually};

#[test]
fn objects_are_written_and_read_as_another_manager() {
    let t = Test::new();
    t.apply(
        "
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: widgets.$NS.example.com}
        spec:
          group: $NS.example.com
          scope: Namespaced
          names: {kind: Widget, plural: widgets}
          versions:
            - name: v1
              served: true
              storage: true
              subresources: {status: {}}
              schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
        ---
        {apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: one}, spec: {size: 1}}
        ",
    );
    t.as_manager("editor").patch("Widget/one", json!({"spec": {"size": 2}}));
    t.set_status("Widget.$NS.example.com/one", json!({"ready": true}));
    t.create(json!({"apiVersion": "$NS.example.com/v1", "kind": "Widget", "metadata": {"name": "two"}}));

    let widget = t.get("Widget/one");
    assert_eq!((&widget["spec"]["size"], &widget["status"]["ready"]), (&json!(2), &json!(true)));
    t.kubectl("get widgets.$NS.example.com one -o yaml --show-managed-fields").succeeds().prints("manager: editor");
    assert_eq!(t.list("Widget").len(), 2);
    assert!(!t.in_namespace("default").exists("Widget/one"));
    t.delete("Widget/one");
    eventually("the widget is gone", || !t.exists("Widget/one"));
}

#[test]
fn a_limited_user_has_only_the_rights_given() {
    let t = Test::new();
    let reader = t.limited_user("reader", "[{apiGroups: [''], resources: [configmaps], verbs: [list]}]");
    t.program("kubectl", "get configmaps").kubeconfig(&reader).run().succeeds();
    t.program("kubectl", "get secrets").kubeconfig(&reader).run().fails().says("forbidden");
}

#[test]
fn a_private_sandbox_keeps_its_data_port_and_credentials_over_a_restart() {
    let t = Test::private();
    t.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}}");
    t.sandbox().stop();
    t.kubectl("get configmap kept").fails().says("refused");
    t.sandbox().start();
    t.kubectl("get configmap kept").succeeds();
    assert!(t.exists("ConfigMap/kept"));
}
