use serde::Deserialize;
use serde_json::{Value, json};

use super::QuotedValues::{DropAll, KeepShort};
use super::*;
use crate::model::{ApiError, Gvk};

/// A line of `responses.jsonl`: what Kubernetes 1.34.3 answered, and how that must be read.
///
/// Two cases are marked "not captured", and have the wording of Kubernetes' and etcd's source: the v1 API accepts no
/// webhook with side effects, and a healthy etcd does not time out.
#[derive(Deserialize)]
struct Response {
    case: String,
    rejection: String,
    code: String,
    field: String,
    status: u16,
    body: Value,
}

impl Response {
    fn all() -> impl Iterator<Item = Self> {
        include_str!("responses.jsonl").lines().map(|line| serde_json::from_str(line).unwrap())
    }

    fn error(&self) -> ApiError {
        ApiError::from_response(self.status, self.body.to_string().as_bytes(), KeepShort)
    }
}

fn message(case: &str) -> String {
    Response::all().find(|response| response.case == case).unwrap().error().message().into()
}

fn id(kind: &str, namespace: &str, name: &str) -> ObjectId {
    ObjectId::new(Gvk::new("v1", kind).group_kind(), Some(namespace), name)
}

fn describe(rejection: Rejection) -> String {
    let Rejection::QuotaExceeded { quota, shortfalls } = rejection else { return format!("{rejection:?}") };
    let sum = |it: &Shortfall| format!("{}: {} + {} > {}", it.resource, it.used, it.requested, it.limit);
    format!("QuotaExceeded({quota}, {})", shortfalls.iter().map(sum).collect::<Vec<_>>().join(", "))
}

#[test]
fn real_responses_are_classified() {
    for response in Response::all() {
        let error = response.error();
        assert_eq!(
            (describe(error.rejection()), json!(error.problem("write").code), error.field().to_string()),
            (response.rejection, json!(response.code), response.field),
            "{}: {error}",
            response.case
        );
    }
}

#[test]
fn only_what_is_missing_is_said_to_be_not_found() {
    let missing = Response::all().filter(|response| says_not_found(response.error().message()));
    assert_eq!(
        missing.map(|response| response.case).collect::<Vec<_>>(),
        [
            "missing namespace",
            "missing object",
            "missing ServiceAccount",
            "missing PriorityClass",
            "no default ServiceAccount yet"
        ]
    );
}

#[test]
fn an_object_is_mentioned_by_its_kind_and_its_whole_name() {
    for (case, kind, name, is_mentioned) in [
        ("missing ServiceAccount", "ServiceAccount", "runner", true),
        ("missing ServiceAccount", "ServiceAccount", "run", false),
        ("missing ServiceAccount", "Secret", "runner", false),
        ("missing PriorityClass", "PriorityClass", "urgent", true),
    ] {
        assert_eq!(mentions_kind_and_name(&message(case), &id(kind, "shop", name)), is_mentioned, "{kind} {name}");
    }
}

#[test]
fn an_object_is_mentioned_by_its_namespace_and_its_whole_name() {
    let denial = message("webhook denial");
    for (namespace, name, is_mentioned) in [("shop", "old", true), ("shop", "ol", false), ("hop", "old", false)] {
        let ingress = id("Ingress", namespace, name);
        assert_eq!(mentions_namespace_and_name(&denial, &ingress), is_mentioned, "{ingress}");
    }
}

#[test]
fn quoted_objects_and_secret_values_are_dropped() {
    for (message, values, kept) in [
        (r#"Invalid value: "A_b": not a name"#, KeepShort, r#"Invalid value: "A_b": not a name"#),
        (r#"Invalid value: "hunter2": not JSON"#, DropAll, "Invalid value: not JSON"),
        (
            r#"Invalid value: {"env":[{"value":"x"}]}: field is immutable"#,
            KeepShort,
            "Invalid value: field is immutable",
        ),
        (r#"Invalid value: core.PodSpec{Env:"x"}: field is immutable"#, KeepShort, "Invalid value: field is immutable"),
        (r#"Invalid value: "{\"data\":\"x\"}": strict decoding"#, KeepShort, "Invalid value: strict decoding"),
        ("Invalid value: -1: must be positive", KeepShort, "Invalid value: -1: must be positive"),
        (".data.pin: expected string, got &value.valueUnstructured{Value:9182}", DropAll, ".data.pin: expected string"),
        ("pod updates may not change fields\n@@ -1 +1 @@\n- \"x\"", KeepShort, "pod updates may not change fields"),
    ] {
        assert_eq!(without_payload(message, values), kept);
    }
}

#[test]
fn a_webhook_that_cannot_handle_a_dry_run_is_told_from_one_that_says_no() {
    for (reason, refuses_dry_run) in [
        ("dry run is not supported", true),
        ("this webhook does not support dry-run requests", true),
        ("DryRun requests are not allowed", true),
        ("image is not allowed", false),
        ("[dryrun] privileged containers are not allowed", false),
    ] {
        let message = format!("admission webhook \"x\" denied the request: {reason}");
        let expected =
            if refuses_dry_run { Rejection::WebhookRefusesDryRun("x") } else { Rejection::DeniedByWebhook("x") };
        assert_eq!(Rejection::classify(400, &message, &[]), expected, "{reason}");
    }
}
