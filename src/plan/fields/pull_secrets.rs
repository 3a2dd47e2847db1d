//! The pull secrets that a platform adds to a ServiceAccount.
//!
//! The list is atomic, so `managedFields` cannot tell whose each item is. An annotation names those of the template.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::model::kind::SERVICE_ACCOUNT;
use crate::model::{GroupKind, Live, SecretFields, json};
use crate::ssa::FieldSet;

pub const RECORD: &str = "kubeplan.dev/pull-secrets";
pub const FIELD: &str = "imagePullSecrets";
const RECORD_PATH: &[&str] = &["metadata", "annotations", RECORD];

/// Whether this object of the template gets the annotation. A name that is secret is not copied.
pub fn is_recorded(kind: &GroupKind, body: &Value) -> bool {
    *kind == SERVICE_ACCOUNT && !json::items(&body[FIELD]).is_empty() && SecretFields::of(body).is_empty()
}

pub fn record(body: &mut Value) {
    let names = names(body).join(",");
    json::set(body, RECORD_PATH, names.into());
}

/// `body` with the pull secrets that others have added to `live`, whose body is `stored`.
pub fn merge(body: &Value, live: &Live, stored: &Value, ours: &FieldSet) -> Value {
    let own = names(body);
    let earlier = recorded(stored);
    let is_ours = ours.field(FIELD).is_some();
    if own.is_empty() && earlier.is_none() && !is_ours {
        return body.clone();
    }
    let by_kubectl =
        live.meta.managed_fields.iter().any(|it| it.is_kubectl() && FieldSet::of(it).field(FIELD).is_some());
    let is_of_platform = |name: &&str| {
        let is_of_openshift = name.starts_with(&format!("{}-dockercfg-", live.id.name));
        let is_added = earlier.as_ref().map_or(!is_ours, |earlier| !earlier.contains(name));
        !own.contains(name) && (is_of_openshift || is_added && !by_kubectl)
    };
    let added: Vec<_> = names(stored).into_iter().filter(is_of_platform).collect();
    let all = [&own[..], &added].concat();
    let mut merged = body.clone();
    let is_same = BTreeSet::from_iter(all.clone()) == BTreeSet::from_iter(names(stored));
    if !added.is_empty() {
        let list = if is_same { stored[FIELD].clone() } else { all.iter().map(|name| json!({"name": name})).collect() };
        json::set(&mut merged, &[FIELD], list);
        if is_same && !is_ours {
            json::remove(&mut merged, &[FIELD]);
        }
        if own.is_empty() {
            json::set(&mut merged, RECORD_PATH, "".into());
        }
    }
    // The annotation alone is no reason for an update.
    if is_same && earlier.is_none() {
        json::remove(&mut merged, RECORD_PATH);
    }
    merged
}

fn names(account: &Value) -> Vec<&str> {
    json::items(&account[FIELD]).iter().filter_map(|secret| secret["name"].as_str()).collect()
}

fn recorded(account: &Value) -> Option<Vec<&str>> {
    Some(json::at(account, RECORD_PATH).as_str()?.split(',').filter(|name| !name.is_empty()).collect())
}
