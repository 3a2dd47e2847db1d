//! Secrets.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::model::kind::SERVICE_ACCOUNT;
use crate::model::{GroupKind, ObjectId, json};

pub fn is_service_account_token(kind: &GroupKind, body: &Value) -> bool {
    kind.is_secret() && body["type"] == "kubernetes.io/service-account-token"
}

/// Nobody owns a key that was applied as `stringData`, so it could never be removed.
pub fn fold_string_data(secret: &mut Value) {
    let plain = json::remove(secret, &["stringData"]).unwrap_or_default();
    for (key, value) in json::entries(&plain).filter(|(_, value)| !value.is_null()) {
        let encoded = STANDARD.encode(json::scalar_text(value).unwrap_or_default().as_bytes());
        json::set(secret, &["data", key], encoded.into());
    }
}

/// Without the keys that by their names say only where to log in, and as whom. Charts use those texts anyway, in names too.
pub fn without_addresses(mut secret: Value) -> Value {
    const ENDINGS: &str = "host port user name database db namespace endpoint address server region bucket type .crt";
    if let Some(Value::Object(data)) = secret.get_mut("data") {
        data.retain(|key, _| !ENDINGS.split(' ').any(|ending| key.to_lowercase().ends_with(ending)));
    }
    secret
}

/// On a token Secret, the name of its ServiceAccount.
pub const ACCOUNT_NAME: &str = "kubernetes.io/service-account.name";

pub fn account_of_token(id: &ObjectId, body: &Value) -> Option<ObjectId> {
    let name = json::annotation(body, ACCOUNT_NAME)?;
    is_service_account_token(&id.kind, body).then(|| ObjectId::new(SERVICE_ACCOUNT, id.namespace.as_deref(), name))
}
