//! An encrypted file as it is stored: its format, and its documents without what sops has added.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::template::read::{Content, Node, Parsed, Syntax};

static INI_METADATA: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?msR)^\[sops\]$.*^mac *= ENC\[").expect("the pattern is valid"));

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Yaml,
    Json,
    Dotenv,
    Ini,
    /// The whole file is one value. sops does this to any file whose extension it does not know.
    Binary,
}

impl Format {
    /// As sops calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Yaml => "yaml",
            Self::Json => "json",
            Self::Dotenv => "dotenv",
            Self::Ini => "ini",
            Self::Binary => "binary",
        }
    }
}

/// A file that is not for kubeplan to decrypt has no format, and keeps all that it holds.
pub fn read(parsed: &mut Parsed) -> Option<Format> {
    if !parsed.documents.iter().any(is_for_us) {
        return INI_METADATA.is_match(&parsed.file.text).then_some(Format::Ini);
    }
    let is_dotenv = parsed.syntax == Syntax::Dotenv;
    for document in &mut parsed.documents {
        if let Content::Map(entries) = &mut document.content {
            entries.retain(|it| if is_dotenv { !it.key.starts_with("sops_") } else { it.key != "sops" });
        }
        drop_comments(document);
    }
    parsed.documents.retain(has_content);
    let format = if is_dotenv {
        Format::Dotenv
    } else if serde_json::from_str::<Value>(&parsed.file.text).is_err() {
        Format::Yaml
    } else if only_data(parsed).is_some() && !parsed.file.name.ends_with(".json") {
        Format::Binary
    } else {
        Format::Json
    };
    Some(format)
}

/// The text of `data`, if the file holds nothing else. That is how sops stores a whole file.
pub fn only_data(parsed: &Parsed) -> Option<&str> {
    match &parsed.documents[..] {
        [document] if document.entries().len() == 1 => document.text_at("data"),
        _ => None,
    }
}

/// sops writes an empty document as `{}`.
pub fn has_content(document: &Node) -> bool {
    !matches!(&document.content, Content::Map(entries) if entries.is_empty())
}

fn is_for_us(document: &Node) -> bool {
    let mac = document.get("sops").and_then(|sops| sops.text_at("mac")).or(document.text_at("sops_mac"));
    mac.and_then(Ciphertext::find).is_some() && !document.text_at("kind").is_some_and(is_for_an_operator)
}

/// In a list, sops makes an item of each comment.
fn drop_comments(node: &mut Node) {
    if let Content::List(items) = &mut node.content {
        items.retain(|item| item.as_str().and_then(Ciphertext::find).is_none_or(|it| it.type_name != "comment"));
    }
    for child in node.children_mut() {
        drop_comments(child);
    }
}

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
