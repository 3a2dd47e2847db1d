//! Hides secrets in both sides of a diff, and still shows which of them change.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::exposure::{Exposure, Side};
use crate::model::secret_texts::is_plain_word;
use crate::model::{
    Drift, FieldPath, GroupKind, LAST_APPLIED, SECRET_FIELDS, Scalar, SecretField, SecretFields, Secrets, Segment, json,
};

const OLD: &str = "(old secret)";
const NEW: &str = "(new secret)";

/// Annotations in which other tools keep a copy of the whole manifest.
const COPIES: [&str; 3] = [LAST_APPLIED, "kapp.k14s.io/original", "objectset.rio.cattle.io/applied"];

/// `applied` is the part of `before` that kubeplan wrote, if `after` cannot tell.
pub fn mask(before: &mut Value, after: &mut Value, applied: &Value, secrets: &Secrets) {
    for object in [&mut *before, &mut *after] {
        for key in COPIES {
            edit_annotation(object, key, |_| "(not shown)".into());
        }
    }
    let is_secret = GroupKind::of(before).is_secret() || GroupKind::of(after).is_secret();
    let has_record = !SecretFields::of(before).is_empty() || !SecretFields::of(after).is_empty();
    if !is_secret && !has_record && !secrets.has_variables() {
        return;
    }
    let old = Side::new(before);
    let new = Side::new(after);
    let exposure = Exposure::between(&old, &new, applied, secrets);
    let masker = Masker { exposure: &exposure, old: old.texts(), new: new.texts(), is_secret, secrets, after };
    // Every mask is worked out before any is set, since a path may go through a name that is itself masked.
    let old_masks: Vec<_> = old.scalars.iter().map(|scalar| masker.old_mask(scalar)).collect();
    let new_masks: Vec<_> = new.scalars.iter().map(|scalar| masker.new_mask(scalar)).collect();
    let labels = key_labels(&exposure, before, after, secrets);
    for (object, masks) in [(before, old_masks), (after, new_masks)] {
        for (value, mask) in Scalar::values_in(object).into_iter().zip(masks) {
            if let Some(mask) = mask {
                *value = mask.into();
            }
        }
        edit_annotation(object, SECRET_FIELDS, |text| SecretFields::without_digests(text, Secrets::MASK));
        if !labels.is_empty() {
            rename_keys(object, &labels);
        }
    }
}

/// Hides the secret keys and names that the paths of drifted fields go through.
pub fn mask_drift(mut drift: Vec<Drift>, before: &Value, after: &Value, secrets: &Secrets) -> Vec<Drift> {
    if drift.is_empty() {
        return drift;
    }
    let old = Side::new(before);
    let new = Side::new(after);
    let exposure = Exposure::between(&old, &new, &Value::Null, secrets);
    let is_secret = |it: &&Scalar| exposure.fields.contains(&it.field) || exposure.old_fields.contains(&it.field);
    let mut hidden = Secrets::default();
    let mut items = BTreeMap::new();
    for key in &exposure.keys {
        hidden.add_variable(key);
    }
    for Scalar { path, text, .. } in old.scalars.iter().chain(&new.scalars).filter(is_secret) {
        // A plain word is only hidden where it identifies its own list item.
        match &path.0[..] {
            [.., list, Segment::Index(_) | Segment::Item { .. }, Segment::Key(field)] if is_plain_word(text) => {
                let item = |value: &str| Segment::Item { field: field.clone(), value: value.into() };
                let spell = |value| FieldPath(vec![list.clone(), item(value)]).to_string();
                items.insert(spell(text), spell(Secrets::MASK));
            }
            [.., Segment::Key(_)] if is_plain_word(text) => {}
            _ => hidden.add_variable(text),
        }
    }
    for field in drift.iter_mut().flat_map(|edit| &mut edit.fields) {
        *field = items.iter().fold(hidden.hide_variables(field), |field, (item, shown)| field.replace(item, shown));
    }
    drift
}

struct Masker<'a> {
    exposure: &'a Exposure,
    /// The text of each field on either side.
    old: HashMap<&'a str, &'a str>,
    new: HashMap<&'a str, &'a str>,
    is_secret: bool,
    secrets: &'a Secrets,
    after: &'a Value,
}

impl Masker<'_> {
    fn old_mask(&self, scalar: &Scalar) -> Option<String> {
        if let Some((old, _)) = self.partial_masks(scalar) {
            return Some(old);
        }
        let is_hidden = self.is_hidden(scalar) || self.exposure.old_fields.contains(&scalar.field);
        is_hidden.then(|| self.whole_mask(scalar, &self.new, OLD))
    }

    fn new_mask(&self, scalar: &Scalar) -> Option<String> {
        if let Some((_, new)) = self.partial_masks(scalar) {
            return Some(new);
        }
        self.is_hidden(scalar).then(|| self.whole_mask(scalar, &self.old, NEW))
    }

    fn is_hidden(&self, scalar: &Scalar) -> bool {
        self.is_payload(scalar) || self.exposure.fields.contains(&scalar.field)
    }

    fn is_payload(&self, scalar: &Scalar) -> bool {
        self.is_secret && (scalar.is_under("data") || scalar.is_under("stringData"))
    }

    fn whole_mask(&self, scalar: &Scalar, other_side: &HashMap<&str, &str>, if_changed: &str) -> String {
        let has_changed = match other_side.get(scalar.field.as_str()) {
            Some(text) => *text != scalar.text,
            // An item with another name has another path, and its mask must not hide that it changed.
            None => !other_side.is_empty() && scalar.field.ends_with("].name"),
        };
        if has_changed { if_changed } else { Secrets::MASK }.into()
    }

    /// Masks for a text with a secret inside it. The old secret is unknown, so an old line shows only if it is unchanged.
    fn partial_masks(&self, scalar: &Scalar) -> Option<(String, String)> {
        let field = scalar.field.as_str();
        if !self.exposure.fields.contains(field) || self.is_payload(scalar) {
            return None;
        }
        let places = self.secrets.places(self.after)?;
        let SecretField { text, shown } = places.fields.get(field)?;
        if self.new.get(field) != Some(&text.as_str()) || shown.lines().all(|line| line == Secrets::MASK) {
            return None;
        }
        let old = self.old.get(field).copied().unwrap_or_default();
        let kept: HashMap<_, _> = text.split('\n').zip(shown.split('\n')).collect();
        let old_mask = join_lines(old.split('\n').map(|line| kept.get(line).copied().unwrap_or(OLD)));
        let new_mask = join_lines(shown.split('\n'));
        (old == text || old_mask != new_mask).then_some((old_mask, new_mask))
    }
}

/// A secret of many lines gets one mask.
fn join_lines<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let mut lines = Vec::from_iter(lines);
    lines.dedup_by(|next, kept| next == kept && [OLD, Secrets::MASK].contains(next));
    lines.join("\n")
}

/// What to show for each secret key. No two are the same, or one entry would hide another.
fn key_labels(exposure: &Exposure, before: &Value, after: &Value, secrets: &Secrets) -> BTreeMap<String, String> {
    let mut labels = BTreeMap::new();
    let mut uses = HashMap::<String, usize>::new();
    if exposure.keys.is_empty() {
        return labels;
    }
    let [old, new] = [before, after].map(|object| json::keys(object).into_iter().collect::<HashSet<_>>());
    let places = secrets.places(after);
    for key in &exposure.keys {
        let shown = places.as_ref().and_then(|places| places.keys.get(key)).map_or(Secrets::MASK, String::as_str);
        let label = match (old.contains(key.as_str()), new.contains(key.as_str())) {
            (true, false) if !after.is_null() => OLD.into(),
            (false, true) if !before.is_null() => shown.replace(Secrets::MASK, NEW),
            _ => shown.to_owned(),
        };
        let count = uses.entry(label.clone()).or_default();
        *count += 1;
        labels.insert(key.clone(), if *count == 1 { label } else { format!("{label} {count}") });
    }
    labels
}

fn rename_keys(node: &mut Value, labels: &BTreeMap<String, String>) {
    match node {
        Value::Array(items) => {
            for item in items {
                rename_keys(item, labels);
            }
        }
        Value::Object(map) => {
            for (key, mut child) in std::mem::take(map) {
                rename_keys(&mut child, labels);
                map.insert(labels.get(&key).cloned().unwrap_or(key), child);
            }
        }
        _ => {}
    }
}

/// Does nothing if the object has no such annotation.
fn edit_annotation(object: &mut Value, key: &str, edit: impl Fn(&str) -> String) {
    if let Some(value) = FieldPath::of(&["metadata", "annotations", key]).get_mut(object) {
        *value = edit(json::text(value)).into();
    }
}
