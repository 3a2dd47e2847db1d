//! API servers that do not create objects as kube-apiserver does. The proxy plays them, in front of a CRD.

use crate::sync::fixtures::*;

/// Answers so to each apply that would create a Widget.
fn refusing_creates(t: &Test, status: u16, message: &'static str) -> Proxy {
    let api = Api::clone(t);
    t.proxy(move |request| match request.path().split_once("/widgets/") {
        Some((_, name)) if request.method == "PATCH" && !api.exists(&format!("Widget/{name}")) => {
            Fault::Answer(status, json!({"kind": "Status", "code": status, "message": message}).to_string())
        }
        _ => Fault::None,
    })
}

#[test]
fn a_create_that_cannot_be_an_apply_is_a_post_and_then_like_any_member() {
    for (status, message) in [
        (400, "error with field Metadata.ResourceVersion = '1' (field must not be set for a Create request)"),
        (404, r#"widgets "w" not found"#),
    ] {
        let t = Test::new();
        t.apply(crd(&["a", "b"]));
        let proxy = refusing_creates(&t, status, message);
        let sync = |objects: &[Value]| t.syncing(objects, "-o json").kubeconfig(&proxy.kubeconfig).run();
        let report = sync(&[widget("w", json!({"a": "1", "b": "2"}))]).succeeds().json();
        assert_eq!(column(&report, "checked"), json!(["server"]));
        t.assert_settled();
        sync(&[widget("w", json!({"a": "1"}))]).succeeds();
        assert_eq!(t.get("Widget/w")["spec"], json!({"a": "1"}));

        t.create(widget("theirs", json!({})));
        sync(&[widget("theirs", json!({}))]).fails().error("foreign-object", "Widget.$NS.example.com $NS/theirs");
    }
}
