use serde_json::{Value, json};

use super::*;
use crate::model::{Manifest, Problem};

fn messages(problems: Vec<Problem>) -> Vec<String> {
    problems.into_iter().map(|problem| problem.message.split_once(": ").unwrap().1.to_owned()).collect()
}

fn check_spec(schema: Value, spec: Value) -> Vec<String> {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": schema}}});
    let versions = json!([{"name": "v1", "served": true, "schema": schema, "subresources": {"status": {}}}]);
    let body = json!({"apiVersion": "a.io/v1", "kind": "W", "metadata": {"name": "w"}, "spec": spec, "status": 1});
    messages(check_custom(&Manifest::from_json(body), &json!({"spec": {"versions": versions}})))
}

#[test]
fn a_custom_resource_that_breaks_its_schema_is_told_how() {
    let keyed = json!({"x-kubernetes-list-map-keys": ["k"], "items": {"properties": {"k": {"default": "a"}}}});
    for (schema, spec, message) in [
        (json!({"properties": {"size": {}}, "required": ["size"]}), json!({"sise": 1}), "unknown field `spec.sise`"),
        (json!({"required": ["size"]}), json!({}), "`spec.size` is required"),
        (json!({"type": "integer"}), json!(1.5), "`spec` must be a whole number, not a number"),
        (
            json!({"additionalProperties": {"type": "string"}}),
            json!({"a": 1}),
            "`spec.a` must be a string, not a number",
        ),
        (
            json!({"x-kubernetes-int-or-string": true}),
            json!(true),
            "`spec` must be a whole number or a string, not a boolean",
        ),
        (json!({"enum": ["A", "B"]}), json!("a"), "`spec` cannot be \"a\""),
        (json!({"minimum": 1}), json!(0), "`spec` must be at least 1"),
        (json!({"maximum": 1, "exclusiveMaximum": true}), json!(1), "`spec` must be less than 1"),
        (json!({"maxLength": 1}), json!("ab"), "`spec` has too many characters: the most is 1"),
        (json!({"minItems": 1}), json!([]), "`spec` has too few items: the least is 1"),
        (json!({"pattern": "^a+$"}), json!("b"), "`spec` must match ^a+$"),
        (keyed, json!([{"k": "a"}, {}]), "`spec` has two entries with k \"a\""),
    ] {
        assert_eq!(check_spec(schema, spec), [message]);
    }
}

#[test]
fn what_the_server_may_accept_is_no_error() {
    let known = json!({"a": {"type": "string"}});
    for (schema, spec) in [
        (json!({"properties": {"size": {"default": 0}}, "required": ["size"]}), json!({})),
        (json!({"properties": known}), json!({"a": null})),
        (json!({"properties": known, "x-kubernetes-preserve-unknown-fields": true}), json!({"b": 1})),
        (json!({"items": {"properties": known}, "x-kubernetes-preserve-unknown-fields": true}), json!([{"b": 1}])),
        (json!({"properties": known, "x-kubernetes-embedded-resource": true}), json!({"kind": "K", "metadata": {}})),
        (json!({"additionalProperties": true}), json!({"b": [1]})),
        (json!({"type": "number", "enum": [1.0]}), json!(1)),
        (json!({"maxLength": 1}), json!("é")),
        (json!({"pattern": r"^\W$"}), json!("é")),
        (json!({"pattern": r"^\Qa\E$"}), json!("a")),
        (json!({"pattern": "^[a&&b]$"}), json!("&")),
    ] {
        assert_eq!(check_spec(schema.clone(), spec), [""; 0], "{schema}");
    }
}

#[test]
fn a_version_must_be_served() {
    let manifest = Manifest::from_json(json!({"apiVersion": "a.io/v1", "kind": "W", "metadata": {"name": "w"}}));
    let crd = json!({"spec": {"versions": [{"name": "v1", "served": false}, {"name": "v2", "served": true}]}});
    assert_eq!(check_custom(&manifest, &crd)[0].hint.as_deref(), Some("it serves v2"));
}

#[test]
fn a_port_is_a_duplicate_only_with_the_same_protocol() {
    let check = |ports: Value| {
        let spec = json!({"containers": [{"name": "a", "ports": ports}]});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": spec});
        messages(preflight(&[Manifest::from_json(pod)], "default"))
    };
    assert_eq!(check(json!([{"containerPort": 53}, {"containerPort": 53, "protocol": "UDP"}])), [""; 0]);
    assert_eq!(
        check(json!([{"containerPort": 53}, {"containerPort": 53, "protocol": "TCP"}])),
        ["`spec.containers[0].ports` has two entries with containerPort 53 and protocol \"TCP\""]
    );
}
