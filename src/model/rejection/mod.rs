//! Why the API server refused a request. Often only its wording tells, and this is the one place that matches it.

use std::borrow::Cow;
use std::sync::LazyLock;

use kube::core::response::StatusCause;
use regex::{Captures, Regex};

use super::{FieldPath, ObjectId, Quantity};

#[derive(Clone, Debug, PartialEq)]
pub enum Rejection<'a> {
    /// The user lacks an RBAC permission, as opposed to admission refusing the object with the same status.
    Forbidden,
    /// The admission webhook of this name said no.
    DeniedByWebhook(&'a str),
    DeniedByPolicy {
        policy: &'a str,
        binding: Option<&'a str>,
    },
    /// The server could not reach the admission webhook of this name.
    WebhookDown(&'a str),
    /// The admission webhook of this name has side effects, or says that it cannot handle a dry run.
    WebhookRefusesDryRun(&'a str),
    ConversionWebhookDown,
    QuotaExceeded {
        quota: &'a str,
        shortfalls: Vec<Shortfall>,
    },
    /// The quota of this name changed meanwhile. For a write to any other object, admission lost a race to charge it.
    QuotaChanged(&'a str),
    /// Admission did not get round to checking the quotas.
    QuotaTimedOut,
    /// The only complaint is that a Service's address or node port is taken.
    AddressTaken,
    /// A field cannot be changed in place. The object may be invalid in other ways too.
    Immutable,
    /// Strict field validation found a field that the schema lacks.
    UnknownField,
    /// An apply does not fit the types of its kind. The server reports that as a fault of its own.
    SchemaMismatch,
    /// The object breaks another rule of its kind, or is too large to store.
    Invalid,
    NamespaceMissing,
    NamespaceTerminating,
    /// Controllers have yet to give a new namespace its ServiceAccount, or a quota its status.
    NamespaceNotReady,
    /// The PriorityClass of this name is the default already.
    SecondDefaultPriorityClass(&'a str),
    /// An entry of `managedFields` is of a version that the CRD no longer has.
    RemovedVersion,
    /// etcd failed, which may pass.
    StorageFailure,
    Other,
}

/// One resource of a ResourceQuota that a write would exceed.
#[derive(Clone, Debug, PartialEq)]
pub struct Shortfall {
    pub resource: String,
    pub requested: Quantity,
    pub used: Quantity,
    pub limit: Quantity,
}

/// The server has no one word for it.
const IMMUTABLE: [&str; 9] = [
    "immutable",
    "updates to",
    "cannot change",
    "may not change",
    "may not be changed",
    "cannot be changed",
    "can't be changed",
    "cannot be modified",
    "may not be updated",
];

/// What comes before the quota's name: in Kubernetes, and for OpenShift's quotas that span namespaces.
const CONFLICT_ON_QUOTA: [&str; 2] =
    ["cannot be fulfilled on resourcequotas \"", "cannot be fulfilled on clusterresourcequotas.quota.openshift.io \""];

impl<'a> Rejection<'a> {
    /// Admission comes first, because a webhook or a policy can say anything, with any status.
    pub fn classify(status: u16, message: &'a str, causes: &[StatusCause]) -> Self {
        let wording = without_user_values(message);
        let says = |words: &str| wording.contains(words);
        let between = |start: &str, end: &str| message.split_once(start).and_then(|(_, rest)| rest.split(end).next());
        let webhook = between("webhook \"", "\"").unwrap_or_default();
        if says("denied the request") || says("denied request") {
            return match between("ValidatingAdmissionPolicy '", "'") {
                Some(policy) => Self::DeniedByPolicy { policy, binding: between("with binding '", "'") },
                None if refuses_dry_runs(&wording) => Self::WebhookRefusesDryRun(webhook),
                None => Self::DeniedByWebhook(webhook),
            };
        }
        if let Some(quota) = between("exceeded quota: ", ",") {
            return Self::QuotaExceeded { quota, shortfalls: shortfalls(message).unwrap_or_default() };
        }
        if let Some(quota) =
            CONFLICT_ON_QUOTA.into_iter().find(|start| says(start)).and_then(|start| between(start, "\""))
        {
            return Self::QuotaChanged(quota);
        }
        if let Some((before, _)) = message.split_once(" is already marked as default") {
            return Self::SecondDefaultPriorityClass(before.rsplit(' ').next().unwrap_or_default());
        }
        let all_taken = !causes.is_empty() && causes.iter().all(|cause| cause.message.contains("already allocated"));
        match status {
            _ if says("failed calling webhook \"") => Self::WebhookDown(webhook),
            _ if says("\" does not support dry run") => Self::WebhookRefusesDryRun(webhook),
            _ if says("conversion webhook") => Self::ConversionWebhookDown,
            _ if says("being terminated") => Self::NamespaceTerminating,
            _ if says("serviceaccount \"default\" not found") || says("status unknown for quota") => {
                Self::NamespaceNotReady
            }
            _ if says("resource quota evaluation timed out") => Self::QuotaTimedOut,
            _ if all_taken => Self::AddressTaken,
            403 if says(" cannot ") && says(" resource \"") => Self::Forbidden,
            404 if message.starts_with("namespaces ") => Self::NamespaceMissing,
            422 if IMMUTABLE.into_iter().any(says) => Self::Immutable,
            400 | 422 if says("unknown field") => Self::UnknownField,
            422 => Self::Invalid,
            500 if says("duplicate nodePort") => Self::Invalid,
            // These come from etcd too, but no retry makes an object smaller.
            500 if says("request is too large") || says("trying to send message larger than max") => Self::Invalid,
            500 if says("convert CR to an invalid group/version") => Self::RemovedVersion,
            500 if says("failed to create typed patch object") => Self::SchemaMismatch,
            500 if message.starts_with("rpc error:") || says("etcdserver:") || says("raft proposal dropped") => {
                Self::StorageFailure
            }
            _ => Self::Other,
        }
    }
}

/// A value that the server quotes back is the user's text, and says nothing about the reason.
fn without_user_values(message: &str) -> Cow<'_, str> {
    static VALUE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#" value: "(?:[^"\\]|\\.)*""#).expect("the pattern is valid"));
    VALUE.replace_all(message, " value")
}

/// Reads `requested: a=1,b=2, used: a=3,b=4, limited: a=3,b=5`.
fn shortfalls(message: &str) -> Option<Vec<Shortfall>> {
    let amounts = |label: &str| -> Option<Vec<(&str, Quantity)>> {
        let list = message.split_once(label)?.1.split(", ").next()?;
        let amount = |(name, amount)| Some((name, Quantity::parse(amount)?));
        list.split(',').map(|pair| pair.split_once('=').and_then(amount)).collect()
    };
    let requested = amounts(", requested: ")?;
    let used = amounts(", used: ")?;
    let limited = amounts(", limited: ")?;
    let mut shortfalls = Vec::new();
    for (((name, requested), (_, used)), (_, limit)) in requested.into_iter().zip(used).zip(limited) {
        shortfalls.push(Shortfall { resource: name.into(), requested, used, limit });
    }
    Some(shortfalls)
}

/// Whether a refusal, whoever worded it, says that something does not exist.
pub fn says_not_found(message: &str) -> bool {
    let message = message.to_lowercase();
    message.contains("not found") || message.contains("was found")
}

/// Whether a Pod was refused for a PriorityClass or a RuntimeClass that does not exist.
pub fn says_class_is_missing(message: &str) -> bool {
    message.contains("no PriorityClass with name") || message.contains("RuntimeClass \"") && says_not_found(message)
}

pub fn says_account_is_missing(message: &str) -> bool {
    message.contains("error looking up service account")
}

/// Whether Pod Security, a LimitRange or a quota refused a Pod. None of them goes by its ServiceAccount.
pub fn is_by_built_in_admission(message: &str) -> bool {
    ["violates PodSecurity", " usage per ", " to request ratio per ", "failed quota: "]
        .iter()
        .any(|it| message.contains(it))
}

/// The reason for a refusal, without the name of the object before it.
pub fn without_subject(message: &str) -> &str {
    message.split_once("\" is forbidden: ").map_or(message, |(_, reason)| reason)
}

/// Whether a 404 is about an object, and not about the path that led to it.
pub(super) fn names_missing_object(message: &str) -> bool {
    message.contains("\" not found")
}

/// Whether a webhook's own words say that it cannot handle a dry run.
fn refuses_dry_runs(message: &str) -> bool {
    static WORDING: LazyLock<Regex> = LazyLock::new(|| {
        let no = r"(?:not |un)(?:support|allow|permit|handle)";
        let dry_run = r"\bdry.?runs?\b";
        Regex::new(&format!(r"(?i){no}\w* (?:\w+ ){{0,2}}{dry_run}|{dry_run} (?:\w+ ){{0,2}}{no}"))
            .expect("the pattern is valid")
    });
    WORDING.is_match(message)
}

/// Whether a refusal holds the kind and the name of an object.
pub fn mentions_kind_and_name(message: &str, id: &ObjectId) -> bool {
    let message = message.to_lowercase();
    let mut words = message.split(|c: char| c.is_whitespace() || "\"'/,".contains(c));
    message.contains(&id.kind.kind.to_lowercase()) && words.any(|word| word == id.name)
}

/// Whether a refusal holds `NAMESPACE/NAME`, as those of ingress controllers do.
pub fn mentions_namespace_and_name(message: &str, id: &ObjectId) -> bool {
    let qualified = format!("{}/{}", id.namespace.as_deref().unwrap_or_default(), id.name);
    message.split(|c: char| c.is_whitespace() || "\"',".contains(c)).any(|word| word == qualified)
}

/// The first field that the server complains of.
pub(super) fn field_at_fault(message: &str, causes: &[StatusCause]) -> FieldPath {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"unknown field "([^"]+)"|(?:^|\s)(\.[a-zA-Z]\S*): "#).expect("the pattern is valid")
    });
    let named = NAMED.captures(message).and_then(|found| found.get(1).or(found.get(2))).map(|field| field.as_str());
    FieldPath::parse(named.or(causes.first().map(|cause| cause.field.as_str())).unwrap_or_default())
}

/// Which of the values that the server quotes back may be shown. Whole objects never are.
#[derive(Clone, Copy, Debug, PartialEq, Default)]
pub enum QuotedValues {
    #[default]
    KeepShort,
    /// For a Secret.
    DropAll,
}

pub(super) fn without_payload(message: &str, values: QuotedValues) -> String {
    static PAYLOAD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(concat!(
            r#"(?s)(?<quoted>Invalid value: "(?:[^"\\]|\\.)*")"#,
            r#"|Invalid value: (?:[\w.&*\[\]]*\{.*\}|\[.*\])"#,
            r#"|, got &.*|\n.*@@ .*|\n\s*core\.PodSpec\{.*"#,
        ))
        .expect("the pattern is valid")
    });
    let shorten = |found: &Captures| match found.name("quoted").map(|quoted| quoted.as_str()) {
        Some(quoted) if values == QuotedValues::KeepShort && quoted.len() < 120 && !quoted.contains('{') => {
            quoted.to_owned()
        }
        _ if found[0].starts_with("Invalid value") => "Invalid value".to_owned(),
        _ => String::new(),
    };
    PAYLOAD.replace_all(message, shorten).into_owned()
}

pub fn is_warning_of_policy(warning: &str) -> bool {
    warning.starts_with("Validation failed for ValidatingAdmissionPolicy")
}

#[cfg(test)]
mod tests;
