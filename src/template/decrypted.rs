//! What the ciphertexts of a file stand for, where another program has read the file as it is stored.

use serde_json::Value;

use super::read::{self, Node, Parsed, Syntax};
use super::sops::{Ciphertext, Sops};
use crate::model::limits::Budget;
use crate::model::{Problem, json, yaml};

#[derive(Clone, Default)]
pub struct Decrypted {
    /// Each ciphertext, and the whole file, with what it stands for. With no key, that is a placeholder.
    pub values: Vec<(String, Value)>,
    pub warnings: Vec<Problem>,
}

/// It is empty for a file that is not encrypted.
pub fn decrypt(name: &str, bytes: &[u8], budget: &Budget) -> Result<Decrypted, Problem> {
    let text = String::from_utf8_lossy(bytes).into_owned();
    let mut decrypted = Decrypted::default();
    if Ciphertext::find(&text).is_none() {
        return Ok(decrypted);
    }
    let sops = Sops::default();
    let stored = read::parse_variables(name, bytes.into(), budget);
    if let Ok(Some(plain)) = sops.open_bytes(name, bytes) {
        decrypted.values.push((text, String::from_utf8_lossy(&plain).into()));
    } else {
        let plain = sops.open_variables(stored.clone(), bytes, budget);
        if plain.encrypted.is_none() {
            return Ok(decrypted);
        }
        plain.check()?;
        for (stored, plain) in contents(&stored).zip(contents(&plain)) {
            pair(&stored.to_value(), &plain.to_value(), &mut decrypted.values);
        }
        let documents = contents(&plain).map(Node::to_value);
        let line =
            |(key, value): (&String, &Value)| format!("{key}={}\n", json::scalar_text(value).unwrap_or_default());
        let print = |document: Value| match plain.syntax {
            Syntax::Dotenv => json::entries(&document).map(line).collect(),
            _ => yaml::to_string(&document),
        };
        decrypted.values.push((text, Vec::from_iter(documents.map(print)).join("---\n").into()));
    }
    for failure in sops.failures() {
        decrypted.warnings.push(failure.as_warning()?);
    }
    Ok(decrypted)
}

fn contents(parsed: &Parsed) -> impl Iterator<Item = &Node> {
    parsed.documents.iter().filter(|document| document.entries().iter().any(|entry| entry.key != "sops"))
}

fn pair(stored: &Value, plain: &Value, found: &mut Vec<(String, Value)>) {
    if stored != plain
        && !plain.is_null()
        && let Some(text) = stored.as_str()
    {
        found.push((text.into(), plain.clone()));
    }
    // sops stores a comment in a list as one more item.
    let items = json::items(stored).iter().filter(|item| !json::text(item).ends_with("type:comment]"));
    for (stored, plain) in items.zip(json::items(plain)) {
        pair(stored, plain, found);
    }
    for (key, stored) in json::entries(stored) {
        pair(stored, &plain[key], found);
    }
}
