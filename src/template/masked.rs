//! Follows secrets from the expressions that read them to the fields where they end up.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::helm::Edit;
use super::read::{Node, Parsed};
use crate::model::secret_texts::Search;
use crate::model::{Code, Extent, FieldPath, Manifest, Problem, Scalar, SecretField, SecretPlaces, Secrets, json};

/// The redacted copy of a value that holds secrets. It has the same shape and keys, so whatever moves a field of the
/// one can move the same field of the other.
#[derive(Clone, Debug, Default)]
pub struct Masked {
    /// Each secret scalar is text here, with masks for its secret parts.
    pub value: Value,
    /// The keys that are secret, each with what is shown in its place.
    pub keys: BTreeMap<String, String>,
}

impl Masked {
    /// Whether there is a secret in `real`, a part of the value whose redacted copy is `redacted`.
    pub fn covers(&self, real: &Value, redacted: &Value) -> bool {
        real != redacted || json::keys(real).iter().any(|key| self.keys.contains_key(*key))
    }
}

/// A value, and a redacted copy that differs from it where it is secret.
#[derive(Clone, Debug, Default)]
pub struct Marked {
    pub value: Value,
    pub redacted: Value,
}

impl Marked {
    pub fn public(value: Value) -> Self {
        Self { redacted: value.clone(), value }
    }

    pub fn secret(value: Value) -> Self {
        Self { redacted: masked_whole(value.clone()), value }
    }

    /// A node of `parsed`. `masked` is its redacted copy, if expressions have put secrets into it.
    pub fn of(node: &Node, masked: Option<&Masked>, parsed: &Parsed) -> Self {
        let mut marked = Self::public(node.to_value());
        if let Some(masked) = masked {
            marked.redacted.clone_from(&masked.value);
        }
        if let Some(encrypted) = &parsed.encrypted {
            mask_encrypted(node, &mut marked.redacted, encrypted);
        }
        marked
    }

    pub fn is_public(&self) -> bool {
        self.value == self.redacted
    }

    /// Another value that is made from this one.
    pub fn with(&self, value: Value) -> Self {
        if self.is_public() { Self::public(value) } else { Self::secret(value) }
    }

    /// What takes the place of a secret in `old` is one too.
    pub fn replacing(mut self, old: &Self) -> Self {
        fn inherit(value: &Value, redacted: &mut Value, old: &Value, old_redacted: &Value) {
            match redacted {
                _ if old == old_redacted || value.is_null() => {}
                Value::Object(fields) if old.is_object() => {
                    for (key, field) in fields {
                        inherit(&value[key], field, &old[key], &old_redacted[key]);
                    }
                }
                _ => *redacted = masked_whole(value.clone()),
            }
        }
        inherit(&self.value, &mut self.redacted, &old.value, &old.redacted);
        self
    }

    /// RFC 7386: maps merge, null removes, and all else replaces.
    pub fn merge(&mut self, other: &Self) {
        json_patch::merge(&mut self.value, &other.value);
        json_patch::merge(&mut self.redacted, &other.redacted);
    }

    /// The scalars that are secret from end to end.
    pub fn whole_secrets(&self) -> Vec<String> {
        let mut shown = Vec::new();
        pair(&self.value, &self.redacted, &mut shown);
        let is_whole = |shown: &Option<&str>| shown.is_some_and(|text| text.lines().all(|line| line == Secrets::MASK));
        let scalars = Scalar::all_in(&self.value).into_iter().zip(shown);
        scalars.filter(|(_, shown)| is_whole(shown)).map(|(scalar, _)| scalar.text).collect()
    }
}

fn mask_encrypted(node: &Node, redacted: &mut Value, encrypted: &BTreeSet<Extent>) {
    if encrypted.contains(&node.extent) {
        *redacted = masked_whole(node.to_value());
        return;
    }
    for (item, redacted) in node.items().iter().zip(redacted.as_array_mut().into_iter().flatten()) {
        mask_encrypted(item, redacted, encrypted);
    }
    for entry in node.entries() {
        if let Some(redacted) = redacted.get_mut(&entry.key) {
            mask_encrypted(&entry.value, redacted, encrypted);
        }
    }
}

/// A boolean or an empty text, such as an optional secret that is not set, has nothing to hide.
pub fn masked_whole(mut value: Value) -> Value {
    for scalar in Scalar::values_in(&mut value) {
        if !scalar.is_boolean() && *scalar != "" {
            *scalar = mask(&json::scalar_text(scalar).unwrap_or_default()).into();
        }
    }
    value
}

pub fn mask(text: &str) -> String {
    Secrets::mask_lines(text, std::iter::once(0..text.len()).collect())
}

/// An object on its way through the template.
pub struct Object {
    pub manifest: Manifest,
    /// `None` while no secret has gone into it.
    pub masked: Option<Masked>,
    /// The number of the Template that it belongs to.
    pub module: usize,
}

impl Object {
    pub fn public(manifest: Manifest, module: usize) -> Self {
        Self { manifest, masked: None, module }
    }

    /// Sets a field to a text that is not secret.
    pub fn set(&mut self, keys: &[&str], text: &str) {
        let redacted = self.masked.as_mut().map(|redacted| &mut redacted.value);
        for body in [Some(&mut self.manifest.body), redacted].into_iter().flatten() {
            json::set(body, keys, text.into());
        }
    }

    pub fn move_to(&mut self, namespace: &str) {
        self.set(&["metadata", "namespace"], namespace);
        self.manifest.namespace = Some(namespace.into());
    }

    /// Its redacted copy, for a secret that is about to go into it.
    pub fn redacted(&mut self) -> &mut Masked {
        self.masked.get_or_insert_with(|| Masked { value: self.manifest.body.clone(), ..Masked::default() })
    }

    /// Gives it what the cluster has where its chart makes something up.
    pub fn edit(&mut self, edit: &Edit) {
        edit.apply(&mut self.manifest);
        for (pointer, rendered, value) in &edit.values {
            let redacted = self.masked.as_mut().and_then(|masked| masked.value.pointer_mut(pointer));
            if let Some(field) = redacted.filter(|field| *field == rendered) {
                field.clone_from(value);
            }
        }
    }

    pub fn has_secret_type(&self) -> bool {
        let differs =
            |masked: &Masked| ["apiVersion", "kind"].iter().any(|key| masked.value[key] != self.manifest.body[key]);
        self.masked.as_ref().is_some_and(differs)
    }

    /// The names of this object that hold a secret.
    pub fn names(&self) -> Secrets {
        let mut names = Secrets::default();
        for (_, name, shown) in self.secret_names() {
            names.add_name(name, shown);
        }
        names
    }

    fn secret_names(&self) -> Vec<(FieldPath, &str, &str)> {
        let name = |keys: &[&str]| {
            let name = json::at(&self.manifest.body, keys).as_str()?;
            let shown = json::at(&self.masked.as_ref()?.value, keys).as_str()?;
            (name != shown).then(|| (FieldPath::of(keys), name, shown))
        };
        [&["metadata", "name"][..], &["metadata", "namespace"], &["kind"]].into_iter().filter_map(name).collect()
    }

    /// Tells `secrets` where they are in this object. Returns a warning if one is in its name.
    pub fn record(&self, default_namespace: &str, secrets: &mut Secrets) -> Option<Problem> {
        let manifest = &self.manifest;
        let masked = self.masked.as_ref()?;
        let places = places(manifest, masked, secrets);
        secrets.add_places(&manifest.body, manifest.namespace.as_deref().unwrap_or(default_namespace), places);
        secrets.add_all(&self.names());
        let (path, ..) = self.secret_names().into_iter().next()?;
        let warning = public_name(&format!("`{path}` of {}", manifest.id()));
        Some(warning.object(&manifest.id()).at(manifest.locate(&path)))
    }
}

pub fn public_name(place: &str) -> Problem {
    Problem::new(Code::SecretExposed, format!("{place} holds a secret, but names are public"))
        .hint("they show in lists, events, logs and saved plans: make the name from a variable that is not secret")
}

fn places(manifest: &Manifest, masked: &Masked, secrets: &Secrets) -> SecretPlaces {
    let mut places = SecretPlaces::default();
    let mut shown = Vec::new();
    pair(&manifest.body, &masked.value, &mut shown);
    for (Scalar { field, text, .. }, shown) in Scalar::all_in(&manifest.body).into_iter().zip(shown) {
        if let Some(shown) = shown {
            places.fields.insert(field, SecretField { text, shown: shown.into() });
        } else {
            places.public.insert(field);
        }
    }
    let is_secret = manifest.gvk.group_kind().is_secret();
    for (key, shown) in json::keys(&manifest.body).into_iter().filter_map(|key| masked.keys.get_key_value(key)) {
        // A Secret's keys say which of its values change, also when they come from a secret map.
        let names_a_value = is_secret && ["data", "stringData"].iter().any(|map| manifest.body[map].get(key).is_some());
        if !names_a_value || secrets.holds_variable(key, Search::Possible) {
            places.keys.insert(key.clone(), shown.clone());
        }
    }
    places
}

/// For each scalar of `real` in order, its redacted copy if that is masked.
fn pair<'a>(real: &Value, redacted: &'a Value, found: &mut Vec<Option<&'a str>>) {
    if json::scalar_text(real).is_some() {
        return found.push(redacted.as_str().filter(|shown| redacted != real && shown.contains(Secrets::MASK)));
    }
    for (index, item) in json::items(real).iter().enumerate() {
        pair(item, &redacted[index], found);
    }
    for (key, child) in json::entries(real) {
        pair(child, &redacted[key], found);
    }
}
