//! Works out which fields and keys are secret on either side of a diff.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::model::secret_texts::{Search, is_plain_word};
use crate::model::{FieldPath, SECRET_FIELDS, Scalar, SecretFields, SecretPlaces, Secrets, json};

const IDENTITY: [&str; 4] = ["apiVersion", "kind", "metadata.name", "metadata.namespace"];

/// Fields are named by their paths.
#[derive(Debug, Default)]
pub struct Exposure {
    /// Secret on both sides.
    pub(super) fields: HashSet<String>,
    /// Secret on the old side only.
    pub(super) old_fields: HashSet<String>,
    pub keys: BTreeSet<String>,
    /// The values of `fields` that the template or an annotation vouches for.
    texts: BTreeSet<String>,
}

/// One state of an object.
pub(super) struct Side<'a> {
    pub object: &'a Value,
    pub scalars: Vec<Scalar>,
    record: SecretFields,
}

impl<'a> Side<'a> {
    pub fn new(object: &'a Value) -> Self {
        Self { object, scalars: Scalar::all_in(object), record: SecretFields::of(object) }
    }

    pub fn texts(&self) -> HashMap<&str, &str> {
        self.scalars.iter().map(|scalar| (scalar.field.as_str(), scalar.text.as_str())).collect()
    }
}

impl Exposure {
    /// For a live object with no template. `applied` is the part of it that kubeplan wrote.
    pub fn of(object: &Value, applied: &Value) -> Self {
        Self::between(&Side::new(object), &Side::new(&Value::Null), applied, &Secrets::default())
    }

    /// Whether a field is secret on the old side.
    pub fn has(&self, path: &FieldPath) -> bool {
        [&self.fields, &self.old_fields].iter().any(|fields| !fields.is_empty() && fields.contains(&path.to_string()))
    }

    pub(super) fn between(before: &Side, after: &Side, applied: &Value, secrets: &Secrets) -> Self {
        let places = secrets.places(after.object);
        let mut exposure = Self::known(before, after, places.as_deref());
        let annotation = FieldPath::of(&["metadata", "annotations", SECRET_FIELDS]).to_string();
        if let Some(places) = places {
            // What the template did not set came from the server or a webhook, which may have copied a secret.
            let is_theirs = |scalar: &&Scalar| !places.public.contains(&scalar.field) && scalar.field != annotation;
            for scalar in after.scalars.iter().filter(is_theirs) {
                if exposure.is_copy(scalar, secrets) {
                    exposure.fields.insert(scalar.field.clone());
                }
            }
        }
        let applied = Side::new(applied);
        let mut public = after.texts();
        public.extend(applied.texts().into_iter().filter(|(field, _)| *field != annotation));
        let shifted = maybe_shifted(before, [after, &applied], &exposure.fields);
        for scalar in &before.scalars {
            let is_public = public.get(scalar.field.as_str()) == Some(&scalar.text.as_str());
            if !is_public && (shifted.contains(&scalar.field) || exposure.is_copy(scalar, secrets)) {
                exposure.old_fields.insert(scalar.field.clone());
            }
        }
        let public_keys: HashSet<_> = json::keys(after.object).into_iter().chain(json::keys(applied.object)).collect();
        let old_keys = json::keys(before.object).into_iter().filter(|key| !public_keys.contains(key));
        exposure.keys.extend(old_keys.filter(|key| secrets.holds_variable(key, Search::Certain)).map(String::from));
        exposure
    }

    /// What the template and the annotations say.
    fn known(before: &Side, after: &Side, places: Option<&SecretPlaces>) -> Self {
        let mut known = Self::default();
        for side in [before, after] {
            let is_recorded = |scalar: &&Scalar| before.record.has(&scalar.path) || after.record.has(&scalar.path);
            for scalar in side.scalars.iter().filter(is_recorded) {
                known.fields.insert(scalar.field.clone());
                known.texts.insert(scalar.text.clone());
            }
            known.keys.extend(side.record.keys_in(side.object));
        }
        if let Some(places) = places {
            known.fields.extend(places.fields.keys().cloned());
            known.texts.extend(places.fields.values().map(|field| field.text.clone()));
            known.keys.extend(places.keys.keys().cloned());
        }
        if !known.keys.is_empty() && before.record.keys_in(before.object).is_empty() {
            known.keys.extend(replaced_keys(before.object, after.object, &known.keys));
        }
        known.texts.extend(known.keys.iter().cloned());
        known.texts.remove("");
        known
    }

    fn is_copy(&self, scalar: &Scalar, secrets: &Secrets) -> bool {
        if self.fields.contains(&scalar.field) || IDENTITY.contains(&scalar.field.as_str()) {
            return false;
        }
        // The password `postgres` is not copied into the image `postgres:17`.
        let is_in = |secret: &String| scalar.text == *secret || !is_plain_word(secret) && scalar.text.contains(secret);
        self.texts.iter().any(is_in) || secrets.holds_variable(&scalar.text, Search::Certain)
    }
}

/// In an object that records no secret key, as on adoption, any key that leaves a map may be the old secret.
fn replaced_keys(before: &Value, after: &Value, secret_keys: &BTreeSet<String>) -> Vec<String> {
    let mut found = Vec::new();
    let gains_secret = json::entries(after).any(|(key, _)| secret_keys.contains(key));
    for (key, old) in json::entries(before) {
        match after.get(key) {
            Some(new) => found.extend(replaced_keys(old, new, secret_keys)),
            None if gains_secret => found.push(key.clone()),
            None => {}
        }
    }
    for (old, new) in json::items(before).iter().zip(json::items(after)) {
        found.extend(replaced_keys(old, new, secret_keys));
    }
    found
}

/// Somebody may have moved or renamed a recorded secret within its list, so there only what is known to be harmless
/// shows: the texts that the `current` sides have in the clear.
fn maybe_shifted(before: &Side, current: [&Side; 2], secret_fields: &HashSet<String>) -> HashSet<String> {
    static INDEX: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[\d+\]").expect("the pattern is valid"));
    static ITEM: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[(\d+|name=.*?)\]").expect("the pattern is valid"));
    let mut shapes = HashSet::new();
    for entry in before.record.entries().chain(current[0].record.entries()) {
        if entry.contains("[name=#") {
            shapes.insert(ITEM.replace_all(entry, "[]"));
        } else if INDEX.is_match(entry) {
            shapes.insert(INDEX.replace_all(entry, "[]"));
        }
    }
    if shapes.is_empty() || before.scalars.is_empty() {
        return HashSet::new();
    }
    let is_near =
        |scalar: &&Scalar| [&INDEX, &ITEM].iter().any(|item| shapes.contains(&item.replace_all(&scalar.field, "[]")));
    let near = current.iter().flat_map(|side| &side.scalars).filter(is_near);
    let harmless: HashSet<_> = near.filter(|it| !secret_fields.contains(&it.field)).map(|it| &it.text).collect();
    before.scalars.iter().filter(is_near).filter(|it| !harmless.contains(&it.text)).map(|it| it.field.clone()).collect()
}
