//! The other tests trust the harness to do what it says.

use serde_json::json;

use crate::support::{Fault, Latch, Signal, Test, Verdict, eventually};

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

#[test]
fn the_proxy_records_requests_and_injects_each_fault() {
    let t = Test::new();
    let proxy = t.proxy(|request| match request.query("fault").as_deref() {
        Some("busy") if request.attempt == 1 => Fault::status(429).header("retry-after", "0"),
        Some("before") => Fault::ResetBefore,
        Some("after") => Fault::ResetAfter,
        Some("hang") => Fault::Hang,
        Some("rewrite") => Fault::Rewrite("/version".into()),
        _ => Fault::None.header("warning", r#"299 - "mind the gap""#),
    });
    let kubectl = |line: &str| t.program("kubectl", line).kubeconfig(&proxy.kubeconfig);
    let create = |name: &str| {
        let line = format!("create --raw /api/v1/namespaces/$NS/configmaps?fault={name} -f -");
        kubectl(&line).stdin(json!({"metadata": {"name": name}}).to_string()).run()
    };

    kubectl("get --raw /readyz?fault=busy").run().succeeds().says("mind the gap");
    let seen: Vec<_> = proxy.requests().into_iter().filter(|request| request.path() == "/readyz").collect();
    assert_eq!(seen.iter().map(|request| request.status.unwrap()).collect::<Vec<_>>(), [429, 200]);
    assert_eq!(seen[1].response_size, "ok".len());
    kubectl("get --raw /nowhere?fault=rewrite").run().succeeds().prints("gitVersion");
    kubectl("get --raw /version?fault=hang --request-timeout 200ms").run().fails();

    proxy.clear();
    create("before").fails();
    create("after").fails();
    assert_eq!((t.exists("ConfigMap/before"), t.exists("ConfigMap/after")), (false, true));
    kubectl("delete configmap after --dry-run=server").run().succeeds();
    assert_eq!(proxy.writes().len(), 2, "{:#?}", proxy.requests());
}

#[test]
fn the_proxy_holds_a_request_and_cuts_a_watch() {
    let t = Test::new();
    let (hold, cut) = (Latch::default(), Latch::default());
    let latches = (hold.clone(), cut.clone());
    let proxy = t.proxy(move |request| match request.is_watch() {
        true => Fault::Cut(latches.1.clone()),
        false => Fault::Hold(latches.0.clone()),
    });
    let get = |url: &str| t.program("kubectl", &format!("get --raw {url}")).kubeconfig(&proxy.kubeconfig).spawn();

    let mut held = get("/version");
    proxy.wait_for(|request| request.path() == "/version");
    assert!(held.is_running() && proxy.requests()[0].status.is_none());
    hold.release();
    held.wait().succeeds();

    let mut watch = get("/api/v1/namespaces/$NS/serviceaccounts?watch=true");
    watch.wait_for("ADDED");
    cut.release();
    watch.wait().fails();
}

#[test]
fn a_webhook_gives_each_verdict() {
    let t = Test::new();
    let webhook = t.webhook(|request| match request["name"].as_str().unwrap() {
        "denied" => Verdict::Deny("not today".into()),
        "warned" => Verdict::Warn("careful".into()),
        "patched" => Verdict::Patch(json!([{"op": "add", "path": "/data", "value": {"by": "webhook"}}])),
        _ => Verdict::Allow,
    });
    t.apply(json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": "$NS"},
        "webhooks": [{
            "name": "test.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "clientConfig": webhook.client_config(),
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "$NS"}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}],
        }],
    }));
    eventually("it is called", || t.kubectl("create configmap denied --dry-run=server").stderr.contains("not today"));
    t.kubectl("create configmap warned").succeeds().says("careful");
    t.kubectl("create configmap patched -o yaml").succeeds().prints("by: webhook");
}

#[test]
fn a_command_can_run_at_a_terminal_and_be_interrupted() {
    let t = Test::offline();
    t.script("ask", r#"[ -t 0 ] && [ -t 2 ] && printf 'name? ' && read -r name && echo "hello $name""#);
    t.program("./ask", "")
        .at_terminal()
        .spawn()
        .wait_for("name?")
        .type_in("you\n")
        .wait()
        .succeeds()
        .prints("hello you");
    t.program("./ask", "").run().fails();
    t.program("sleep", "600").spawn().signal(Signal::INT).wait().exits(130);
}
