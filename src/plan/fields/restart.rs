//! `restart-on`: a stamp in the Pod template that changes when a ConfigMap or Secret does.
//!
//! The stamp is keyed by the UIDs of its sources. Only those who may read a Secret can learn its UID, so a reader of
//! the workload cannot test guesses against the stamp.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::hmac;
use serde_json::{Value, json};

use crate::kinds::workload;
use crate::model::json;
use crate::plan::desired::Desired;
use crate::plan::{DesiredIndex, DesiredObjects};

pub const STAMP: &str = "kubeplan.dev/inputs";

/// Stamps `body`, the body of `desired[index]`. `uid` gives `None` for a source that is still to be created.
pub fn stamp(
    body: &mut Value,
    desired: &DesiredObjects,
    index: DesiredIndex,
    uid: impl Fn(DesiredIndex) -> Option<String>,
) {
    let sources = &desired[index].links.restart_on;
    let Some(path) = stamp_path(body) else { return };
    let stamp = sources.iter().map(|source| uid(*source)).collect::<Option<String>>().map(|key| {
        // What the template says of a create-only source is not what the cluster holds.
        let updated = sources.iter().map(|source| &desired[*source]).filter(|source| !source.annotations.create_only);
        let content: Value = updated.map(data).collect();
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), content.to_string().as_bytes());
        URL_SAFE_NO_PAD.encode(&tag.as_ref()[..15])
    });
    json::set(body, &path, stamp.as_deref().unwrap_or("(known after the sync)").into());
}

fn stamp_path(body: &Value) -> Option<Vec<&'static str>> {
    Some([workload::template_path(body)?, &["metadata", "annotations", STAMP]].concat())
}

/// A key that is left to others does not change with the template.
fn data(source: &Desired) -> Value {
    let mut data = json!({"data": source.body["data"], "binaryData": source.body["binaryData"]});
    for path in &source.annotations.ignore_fields {
        path.get_mut(&mut data).map(Value::take);
    }
    json!([data["data"], data["binaryData"]])
}

/// Copies the live stamp, for a reader who may not see the sources.
pub fn keep_stamp(body: &mut Value, live: &Value) {
    let Some(path) = stamp_path(body) else { return };
    if let Some(stamp) = path.iter().try_fold(live, |node, key| node.get(key)) {
        json::set(body, &path, stamp.clone());
    }
}
