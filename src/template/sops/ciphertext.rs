//! Recognises what sops has encrypted.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::Regex;
use serde_json::Value;

use crate::model::{ALLOW_CIPHERTEXT, Code, FieldPath, Manifest, Problem, Scalar, json};

const START: &str = "ENC[AES256_GCM,";

static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"ENC\[AES256_GCM,data:[^,\s]*,iv:[^,\s]+,tag:[^,\s]+,type:(\w+)\]").expect("the pattern is valid")
});

/// The type of the value that `text` holds encrypted, such as `str`, `int` or `comment`.
pub fn type_in(text: &str) -> Option<&str> {
    Some(VALUE.captures(text.contains(START).then_some(text)?)?.get(1)?.as_str())
}

/// Operators such as the one for SopsSecret decrypt their objects in the cluster.
pub fn is_for_an_operator(kind: &str) -> bool {
    kind.contains("Sops")
}

/// The server would take ciphertext for the value itself, and the first to notice would be a Pod.
pub fn refuse_ciphertext(manifest: &Manifest) -> Option<Problem> {
    let body = &manifest.body;
    let encoded = if manifest.gvk.group_kind().is_secret() { "data" } else { "binaryData" };
    let hides_it = |value: &Value| {
        STANDARD.decode(json::text(value).trim()).is_ok_and(|bytes| type_in(&String::from_utf8_lossy(&bytes)).is_some())
    };
    let path = match json::entries(&body[encoded]).find(|(_, value)| hides_it(value)) {
        Some((key, _)) => FieldPath::of(&[encoded, key]),
        None if holds_it(body) => Scalar::all_in(body).into_iter().find(|it| type_in(&it.text).is_some())?.path,
        None => return None,
    };
    if is_for_an_operator(&manifest.gvk.kind) || body["metadata"]["annotations"][ALLOW_CIPHERTEXT] == "true" {
        return None;
    }
    let message = format!("{} {}: `{path}` is still encrypted by sops", manifest.gvk.kind, manifest.name);
    let hint = "kubeplan decrypts whole files that a Template or -f names, and not what kustomize, a chart or `file()` \
                reads: include the encrypted file itself, or read it with `fromFile` or `valuesFiles`";
    Some(manifest.problem(Code::Ciphertext, &path, message).hint(hint))
}

fn holds_it(value: &Value) -> bool {
    type_in(json::text(value)).is_some() || json::children(value).any(holds_it)
}
