//! Runs `sops`, and tells which values of its output were encrypted.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::ciphertext::{is_for_an_operator, type_in};
use crate::model::kind::{CONFIG_MAP, SECRET};
use crate::model::limits::Budget;
use crate::model::{Code, Extent, Problem, Secrets, json};
use crate::template::placeholder;
use crate::template::program::{self, Failure};
use crate::template::read::{self, Content, Node, Parsed, Quoting, Syntax};
use crate::template::vars::Type;

/// What sops says when it has the key, and the file is not as it was encrypted.
const SIGNS_OF_DAMAGE: [&str; 3] = ["MAC mismatch", "Error decrypting tree", "Failed to decrypt original mac"];

/// A file that cannot be decrypted gets placeholders, and its failure is noted. So a command that needs only the set's
/// name needs no key.
#[derive(Default)]
pub struct Sops {
    failures: Mutex<Vec<Undecrypted>>,
    has_decrypted: AtomicBool,
}

#[derive(Clone)]
pub struct Undecrypted {
    pub problem: Problem,
    /// No key would help.
    pub is_damaged: bool,
    /// A placeholder cannot show that one of those has changed.
    pub has_booleans: bool,
}

impl Sops {
    pub fn failures(&self) -> Vec<Undecrypted> {
        self.failures.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn has_decrypted(&self) -> bool {
        self.has_decrypted.load(Relaxed)
    }

    /// The file as it was before it was encrypted, if it was.
    pub fn open(&self, mut parsed: Parsed, budget: &Budget) -> Parsed {
        let is_for_us = |it: &Node| has_metadata(it) && !it.text_at("kind").is_some_and(is_for_an_operator);
        if !parsed.documents.iter().any(is_for_us) {
            return parsed;
        }
        for document in &mut parsed.documents {
            drop_metadata(document, parsed.syntax);
        }
        parsed.documents.retain(has_content);
        let (name, text) = (parsed.file.name.clone(), &parsed.file.text);
        // As JSON, sops would print only the first YAML document. As YAML, it prints JSON's large integers as floats.
        let output_type = if input_type(text) == "yaml" { "yaml" } else { "json" };
        let Some(plain) = self.decrypt(&name, text, output_type) else { return with_placeholders(parsed) };
        let mut plain = match parsed.syntax {
            Syntax::Dotenv => read::parse_variables(&name, as_dotenv(&plain).into(), budget),
            Syntax::Yaml => read::parse(&name, plain, Quoting::Nothing, budget),
        };
        if let Some(file) = Arc::get_mut(&mut plain.file) {
            file.is_decrypted = true;
        }
        for document in &mut plain.documents {
            restore_quotes(document);
        }
        plain.documents.retain(has_content);
        let mut encrypted = BTreeSet::new();
        for (index, document) in plain.documents.iter().enumerate() {
            find_encrypted(document, parsed.documents.get(index), &mut encrypted);
        }
        Parsed { encrypted: Some(encrypted.into()), ..plain }
    }

    /// The same for a file that is wanted as text. `None` if it is not encrypted.
    pub fn open_text(&self, name: &str, text: &str) -> Option<String> {
        type_in(text)?;
        let parsed = read::parse_variables(name, text.into(), &Budget::default());
        let document = parsed.documents.iter().find(|document| has_metadata(document))?;
        // A file of no known format is stored as JSON with one value.
        let is_binary = document.entries().len() == 2 && document.get("data").is_some() && !name.ends_with(".json");
        let format = input_type(&parsed.file.text);
        Some(
            match self.decrypt(name, &parsed.file.text, if is_binary && format == "json" { "binary" } else { format }) {
                Some(plain) => read::decode(plain).text,
                None => json::text(&placeholder::of(Type::String, text)).into(),
            },
        )
    }

    fn decrypt(&self, name: &str, text: &str, output_type: &str) -> Option<Vec<u8>> {
        let types = [format!("--input-type={}", input_type(text)), format!("--output-type={output_type}")];
        let arguments = ["--decrypt", &types[0], &types[1], "/dev/stdin"].map(OsString::from);
        let failure = match program::run("sops", &arguments, text, &Secrets::default()) {
            Ok(plain) => {
                self.has_decrypted.store(true, Relaxed);
                return Some(plain);
            }
            Err(failure) => Undecrypted { has_booleans: text.contains(",type:bool]"), ..explain(failure, name) },
        };
        self.failures.lock().unwrap_or_else(PoisonError::into_inner).push(failure);
        None
    }
}

fn input_type(text: &str) -> &'static str {
    match text.trim_start() {
        text if text.starts_with('{') && serde_json::from_str::<Value>(text).is_ok() => "json",
        text if read::is_dotenv(text) => "dotenv",
        _ => "yaml",
    }
}

/// For sops, a value is all that follows the `=`. Only quotes around it are read as in a plain `.env` file.
fn as_dotenv(plain: &[u8]) -> String {
    let line = |(key, value): (&String, &Value)| match json::text(value).trim_end_matches('\r') {
        text if ['"', '\'']
            .into_iter()
            .any(|quote| text.len() > 1 && text.starts_with(quote) && text.ends_with(quote)) =>
        {
            format!("{key}={text}\n")
        }
        text => format!("{key}=\"{}\"\n", text.replace('\\', r"\\").replace('"', r#"\""#)),
    };
    json::entries(&serde_json::from_slice(plain).unwrap_or_default()).map(line).collect()
}

/// sops drops the quotes around an expression. In the data of a Secret or a ConfigMap, it must have had them.
fn restore_quotes(document: &mut Node) {
    if ![SECRET.name, CONFIG_MAP.name].contains(&document.text_at("kind").unwrap_or_default()) {
        return;
    }
    for map in ["data", "stringData"] {
        for value in document.get_mut(map).map(Node::children_mut).unwrap_or_default() {
            if let Content::Bare(text) = &value.content {
                value.content = Content::Scalar(text.as_str().into());
            }
        }
    }
}

fn explain(failure: Failure, name: &str) -> Undecrypted {
    let says = |sign: &str| matches!(&failure, Failure::Exited(stderr) if stderr.contains(sign));
    let is_damaged = SIGNS_OF_DAMAGE.into_iter().any(says);
    let problem = |cause: &str| Problem::new(Code::DecryptionFailed, format!("cannot decrypt {name}: {cause}"));
    let problem = if is_damaged {
        problem("it was changed after it was encrypted, so its MAC does not match")
            .hint("restore it from git, and make the change with `sops edit`")
    } else if says("Failed to get the data key") {
        problem("sops has none of the keys that it is encrypted for")
            .hint("give sops a key, as with SOPS_AGE_KEY_FILE; `sops --decrypt` on the file says which it tried")
    } else {
        Problem { code: Code::DecryptionFailed, ..failure.explain("sops", &format!("decrypt {name}")) }
    };
    Undecrypted { problem, is_damaged, has_booleans: false }
}

fn has_metadata(document: &Node) -> bool {
    document
        .get("sops")
        .and_then(|sops| sops.text_at("mac"))
        .or(document.text_at("sops_mac"))
        .and_then(type_in)
        .is_some()
}

fn drop_metadata(document: &mut Node, syntax: Syntax) {
    if let Content::Map(entries) = &mut document.content {
        entries.retain(|it| if syntax == Syntax::Dotenv { !it.key.starts_with("sops_") } else { it.key != "sops" });
    }
    drop_comments(document);
}

/// In a list, sops makes an item of each comment.
fn drop_comments(node: &mut Node) {
    if let Content::List(items) = &mut node.content {
        items.retain(|item| item.as_str().and_then(type_in) != Some("comment"));
    }
    for child in node.children_mut() {
        drop_comments(child);
    }
}

fn has_content(document: &Node) -> bool {
    !matches!(&document.content, Content::Map(entries) if entries.is_empty())
}

/// Only a value that is seen in the clear in the `stored` file is not secret.
fn find_encrypted(plain: &Node, stored: Option<&Node>, found: &mut BTreeSet<Extent>) {
    match &plain.content {
        Content::List(items) => {
            for (index, item) in items.iter().enumerate() {
                find_encrypted(item, stored.and_then(|list| list.items().get(index)), found);
            }
        }
        Content::Map(entries) => {
            for entry in entries {
                find_encrypted(&entry.value, stored.and_then(|map| map.get(&entry.key)), found);
            }
        }
        _ if stored.is_some_and(|stored| stored.to_value() == plain.to_value()) => {}
        _ => drop(found.insert(plain.extent)),
    }
}

/// sops keeps the ciphertext of a value that is not edited, so a placeholder changes when its secret does.
fn with_placeholders(mut parsed: Parsed) -> Parsed {
    fn replace(node: &mut Node, found: &mut BTreeSet<Extent>) {
        if let Some(text) = node.as_str()
            && let Some(name) = type_in(text)
        {
            let kinds = [("int", Type::Integer), ("float", Type::Number), ("bool", Type::Boolean)];
            let kind = kinds.into_iter().find(|(known, _)| *known == name).map_or(Type::String, |(_, kind)| kind);
            node.content = Content::Scalar(placeholder::of(kind, text));
            found.insert(node.extent);
        }
        for child in node.children_mut() {
            replace(child, found);
        }
    }
    let mut encrypted = BTreeSet::new();
    for document in &mut parsed.documents {
        replace(document, &mut encrypted);
        fit_pull_secret(document);
    }
    Parsed { encrypted: Some(encrypted.into()), ..parsed }
}

/// The server takes only JSON for the logins of a registry.
fn fit_pull_secret(document: &mut Node) {
    for map in ["data", "stringData"] {
        for key in [".dockerconfigjson", ".dockercfg"] {
            let Some(node) = document.get_mut(map).and_then(|values| values.get_mut(key)) else { continue };
            let Some(text) = node.as_str().filter(|text| placeholder::is_one(text)) else { continue };
            let logins = serde_json::json!({text: {}}).to_string();
            node.content = Content::Scalar(if map == "data" { STANDARD.encode(logins) } else { logins }.into());
        }
    }
}
