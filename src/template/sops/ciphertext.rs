//! Recognises what sops has encrypted.

use std::sync::LazyLock;

use regex::Regex;

/// Base64 may have JSON's escapes in it. The `data:...` of a manual is not base64.
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"ENC\[AES256_GCM,data:([[:alnum:]+/=\\]*),iv:[[:alnum:]+/=\\]+,tag:[[:alnum:]+/=\\]+,type:([a-z]+)\]")
        .expect("the pattern is valid")
});

/// What one encrypted value tells without a key.
pub struct Ciphertext<'a> {
    /// Such as `str`, `int` or `comment`.
    pub type_name: &'a str,
    /// The bytes of the plain value: AES-GCM neither adds nor takes any.
    pub length: usize,
}

impl<'a> Ciphertext<'a> {
    /// The first that is anywhere in `text`.
    pub fn find(text: &'a str) -> Option<Self> {
        let (_, [data, type_name]) = VALUE.captures(text)?.extract();
        Some(Self { type_name, length: data.trim_end_matches('=').len() * 3 / 4 })
    }
}

/// Operators such as the one for SopsSecret decrypt their objects in the cluster.
pub fn is_for_an_operator(kind: &str) -> bool {
    kind.contains("Sops") && Ciphertext::find(kind).is_none()
}
