//! Admission webhooks, and the other objects that tell the API server to call a backend.

use serde_json::Value;

use crate::model::kind::{ADMISSION, API_EXTENSIONS, API_REGISTRATION};
use crate::model::{GroupKind, json};

/// A webhook configuration, an admission policy or a binding of one.
pub fn is_admission(kind: &GroupKind) -> bool {
    kind.group == ADMISSION
}

pub fn webhook_names(configuration: &Value) -> impl Iterator<Item = &str> {
    json::items(&configuration["webhooks"]).iter().map(|webhook| json::text(&webhook["name"]))
}

pub fn has_ca_bundles(kind: &GroupKind) -> bool {
    matches!(kind.group.as_str(), ADMISSION | API_EXTENSIONS | API_REGISTRATION)
}

/// An injector fills these in; applying the placeholder again would wipe the real certificate.
pub fn drop_ca_placeholders(body: &mut Value) {
    let mut pointers = vec!["/spec".to_owned(), "/spec/conversion/webhook/clientConfig".to_owned()];
    pointers.extend((0..json::items(&body["webhooks"]).len()).map(|index| format!("/webhooks/{index}/clientConfig")));
    for pointer in pointers {
        if let Some(holder) = body.pointer_mut(&pointer)
            && matches!(json::text(&holder["caBundle"]), "" | "Cg==")
        {
            json::remove(holder, &["caBundle"]);
        }
    }
}
