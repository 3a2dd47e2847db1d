//! The annotation that says where a member holds secret variables. It keeps them masked after a variable has changed,
//! and with no template at hand.
//!
//! It is a JSON list of field paths, and of `key #DIGEST` for each map key that is secret. In a path, a secret key or
//! name of a list item is also written `#DIGEST`, so the annotation never repeats a secret.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use serde_json::Value;

use super::{FieldPath, Segment, digest, json};

pub const SECRET_FIELDS: &str = "kubeplan.dev/secret-fields";

static DIGEST: LazyLock<Regex> = LazyLock::new(|| Regex::new("#[0-9a-f]{8}").expect("the pattern is valid"));

#[derive(Debug, Default)]
pub struct SecretFields {
    entries: HashSet<String>,
    digests: HashSet<String>,
}

impl SecretFields {
    pub fn of(object: &Value) -> Self {
        let text = json::text(&object["metadata"]["annotations"][SECRET_FIELDS]);
        let digests = DIGEST.find_iter(text).map(|found| found.as_str().into()).collect();
        Self { entries: serde_json::from_str(text).unwrap_or_default(), digests }
    }

    /// Annotates `object`, unless there is nothing to say.
    pub fn write(object: &mut Value, fields: &[FieldPath], keys: &BTreeSet<String>) {
        let names = fields.iter().filter_map(|path| match &path.0[..] {
            [.., Segment::Item { field, value }, Segment::Key(key)] if field == key => Some(value),
            _ => None,
        });
        let record = Self { digests: names.chain(keys).map(|text| short_digest(text)).collect(), ..Self::default() };
        let paths: BTreeSet<_> = fields.iter().map(|path| record.spell(path)).collect();
        let keys: BTreeSet<_> = keys.iter().map(|key| key_entry(key)).collect();
        let entries: Vec<_> = paths.iter().map(ToString::to_string).chain(keys).collect();
        if !entries.is_empty() {
            json::set(object, &["metadata", "annotations", SECRET_FIELDS], Value::from(entries).to_string().into());
        }
    }

    /// A text from the annotation as it may be shown. Guesses could be tested against a digest.
    pub fn without_digests(text: &str, mask: &str) -> String {
        DIGEST.replace_all(text, mask).into()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether a key, or the name of a list item, is secret.
    pub fn has_secret_names(&self) -> bool {
        !self.digests.is_empty()
    }

    pub fn entries(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(String::as_str)
    }

    pub fn has(&self, path: &FieldPath) -> bool {
        !self.is_empty() && self.entries.contains(&self.spell(path).to_string())
    }

    /// The scalars of `object` that it lists.
    pub fn fields_in(&self, object: &Value) -> Vec<FieldPath> {
        super::Scalar::all_in(object).into_iter().map(|scalar| scalar.path).filter(|path| self.has(path)).collect()
    }

    /// The keys of `object`, at any depth, that it lists.
    pub fn keys_in(&self, object: &Value) -> BTreeSet<String> {
        if self.digests.is_empty() {
            return BTreeSet::new();
        }
        json::keys(object).into_iter().filter(|key| self.entries.contains(&key_entry(key))).map(Into::into).collect()
    }

    /// A path as the annotation writes it.
    fn spell(&self, path: &FieldPath) -> FieldPath {
        let mut path = path.clone();
        if self.digests.is_empty() {
            return path;
        }
        for segment in &mut path.0 {
            if let Segment::Key(text) | Segment::Item { value: text, .. } = segment
                && let Some(digest) = self.digests.get(&short_digest(text))
            {
                text.clone_from(digest);
            }
        }
        path
    }
}

fn key_entry(key: &str) -> String {
    format!("key {}", short_digest(key))
}

/// It needs no salt: whoever can read it can read the text, in the same object.
fn short_digest(text: &str) -> String {
    format!("#{:.8}", digest::of(text.as_bytes()))
}
