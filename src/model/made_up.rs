//! What a chart has made up, as far as a plan or a revision has to know.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ObjectId, json};

/// The objects in which a release has made something up. Each has a namespace, whatever its kind.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MadeUp {
    pub kept: BTreeSet<ObjectId>,
    pub renewed: BTreeSet<ObjectId>,
    /// Those of the renewed ones that may have to agree with each other, as a certificate and its authority do.
    pub linked: BTreeSet<ObjectId>,
    /// The keys of Secrets that the cluster lacks, and that get a password which nobody has asked to renew.
    pub new_keys: BTreeSet<(ObjectId, String)>,
    /// For a saved plan: a digest of what each object has around the values that are made up.
    pub surroundings: Vec<(ObjectId, String)>,
}

/// The passwords, keys and certificates of a release, by which a rollback finds the fields that repeat them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MadeUpValues {
    /// Of a certificate or a private key, one line.
    pub texts: BTreeSet<String>,
    /// The objects of which a revision withholds one.
    pub withheld: BTreeSet<ObjectId>,
}

impl MadeUp {
    pub fn add(&mut self, other: Self) {
        self.kept.extend(other.kept);
        self.renewed.extend(other.renewed);
        self.linked.extend(other.linked);
        self.new_keys.extend(other.new_keys);
        self.surroundings.extend(other.surroundings);
    }

    /// The Secrets that get another value in each plan.
    pub fn new_secrets(&self) -> impl Iterator<Item = &ObjectId> {
        self.new_keys.iter().map(|(id, _)| id).chain(self.linked.iter().filter(|id| id.kind.is_secret()))
    }

    /// Whether one of its objects is the one with this address.
    pub fn is_same(own: &ObjectId, id: &ObjectId) -> bool {
        own.kind == id.kind && own.name == id.name && (id.namespace.is_none() || own.namespace == id.namespace)
    }
}

impl MadeUpValues {
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty() && self.withheld.is_empty()
    }

    /// Those that a [`searchable`] text has.
    pub fn within(&self, text: &str) -> BTreeSet<String> {
        self.texts.iter().filter(|it| text.contains(*it)).cloned().collect()
    }
}

/// All the texts in a value, each followed by whatever base64 in it stands for.
pub fn searchable(value: &Value) -> String {
    let mut all = String::new();
    add_value(value, &mut all);
    all
}

fn add_value(value: &Value, all: &mut String) {
    if let Some(text) = json::scalar_text(value) {
        add_text(&text, all);
    }
    for child in json::entries(value).map(|(_, child)| child).chain(json::items(value)) {
        add_value(child, all);
    }
}

fn add_text(text: &str, all: &mut String) {
    all.extend([text, "\n"]);
    for word in text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c)).filter(|it| it.len() >= 8) {
        if let Some(decoded) = STANDARD_NO_PAD.decode(word).ok().and_then(|bytes| String::from_utf8(bytes).ok()) {
            add_text(&decoded, all);
        }
    }
}
