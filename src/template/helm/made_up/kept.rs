//! What a rendering keeps of what its chart has made up, and the edits that do so.

use std::collections::BTreeSet;

use super::edit::Edit;
use super::holes::{DISTINCTIVE, KEY_LENGTH};
use super::live_text::is_unit;
use super::objects::{Field, Place, RandomObject, is_fleeting, is_regenerated};
use super::results::Decision;
use crate::model::kind::CONFIG_MAP;
use crate::model::{MadeUp, Manifest, ObjectId, json, searchable};
use crate::template::helm::calls::{Answer, Call, Made};
use crate::template::helm::output::counterparts;
use crate::template::placeholder;

const ANNOTATIONS: &str = "/metadata/annotations/";

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Kept {
    pub edits: Vec<Edit>,
    pub made_up: MadeUp,
    pub random_names: Vec<ObjectId>,
    /// What has gone into Secrets.
    pub secrets: Vec<String>,
    /// What outlasts an upgrade: the texts of [`crate::model::MadeUpValues`].
    pub values: BTreeSet<String>,
    /// A Secret or a ConfigMap gets another value, so Pods need the new annotations that make them restart.
    pub changes_configuration: bool,
    /// Something is made up that the cluster does not have, and that is more than a name, a label or an annotation.
    pub has_new_values: bool,
}

impl Kept {
    /// `last` is the call in the version that is used.
    pub(super) fn note_call(&mut self, places: &[&Place], decision: &Decision, last: &Call) {
        let result = if last.function.makes == Made::Certificate { last.key_pair().key } else { last.result.clone() };
        let is_secret = places.iter().any(|it| it.is_in_secret()) && !places.iter().any(|it| it.field.is_name());
        if is_secret && result.len() >= DISTINCTIVE && last.function.makes != Made::Time {
            self.secrets.push(result);
        }
        if !is_fleeting(places) {
            self.values.extend(lasting_texts(last).into_iter().filter(|text| text.len() >= DISTINCTIVE));
        }
        let is_kept = match decision {
            Decision::Kept(Answer::HashAmong(hashes)) => hashes.iter().any(|hash| last.result.ends_with(hash)),
            Decision::Kept(_) => true,
            Decision::Renewed => false,
            Decision::Untraced | Decision::Unsigned => return,
        };
        for place in places {
            self.note(place, is_kept);
        }
    }

    /// For a word that the first rendering has put into a Secret.
    pub(super) fn note_word(&mut self, word: &str, places: &[Place]) {
        let is_in_name = places.iter().any(|place| place.field.is_name() && place.word.first == word);
        if word.len() >= DISTINCTIVE && !is_unit(word) && !is_in_name {
            self.secrets.push(word.into());
            self.note_derived(word);
        }
    }

    /// For a word in a Secret that may be no result as it is. A short one may well be the time.
    pub(super) fn note_derived(&mut self, word: &str) {
        if word.len() >= KEY_LENGTH && !is_unit(word) {
            self.values.insert(word.into());
        }
    }

    /// For an object that has all its edits. Nothing is lost with a certificate or a hash, so those do not count.
    pub(super) fn note_new_keys(&mut self, object: &RandomObject, edited: &Manifest, places: &[Place], calls: &[Call]) {
        let is_private_key = |word: &str| {
            calls.iter().any(|it| it.function.makes == Made::PrivateKey && it.result.trim() == word.trim())
        };
        for place in places.iter().filter(|it| it.object.index == object.index && it.is_in_secret()) {
            let word = &place.word.first;
            let is_password = self.values.contains(word) && !is_unit(word) || is_private_key(word);
            let is_new = edited.body.pointer(&place.field.pointer).is_some_and(|it| searchable(it).contains(word));
            let repeats = Vec::from_iter(places.iter().filter(|other| other.word.first == *word));
            if is_password && is_new && place.field.live.is_none() && !object.is_frozen && !is_regenerated(&repeats) {
                let key = place.field.pointer.rsplit('/').next().unwrap_or_default();
                self.made_up.new_keys.insert((edited.id(), key.into()));
            }
        }
    }

    pub(super) fn note(&mut self, place: &Place, is_kept: bool) {
        let RandomObject { id, is_in_cluster, is_hook, is_frozen, .. } = place.object;
        if *is_in_cluster && is_kept {
            self.made_up.kept.insert(id.clone());
        } else if (*is_in_cluster || place.object.is_regenerated && !is_kept) && !is_frozen {
            self.made_up.renewed.insert(id.clone());
        }
        if !is_kept && !is_frozen && !is_hook && *is_in_cluster && !place.field.is_metadata() {
            self.made_up.linked.insert(id.clone());
        }
        let is_configuration = (id.kind.is_secret() || id.kind == CONFIG_MAP) && !place.field.is_metadata();
        self.changes_configuration |= !is_kept && !is_frozen && is_configuration && (*is_in_cluster || !is_hook);
    }

    /// `texts` are what some of its fields get, by their JSON pointers.
    /// Returns the object with those.
    pub(super) fn add_edit(
        &mut self,
        object: &RandomObject,
        manifest: &Manifest,
        texts: Vec<(String, String)>,
    ) -> Manifest {
        let random_fields = object.fields.iter().map(|field| field.pointer.clone()).collect();
        let mut edit = Edit { id: manifest.id(), random_fields, values: Vec::new() };
        for (pointer, text) in texts {
            let Some(rendered) = manifest.body.pointer(&pointer) else { continue };
            let number = if rendered.is_string() { None } else { serde_json::from_str(&text).ok() };
            edit.values.push((pointer, rendered.clone(), number.unwrap_or(text.into())));
        }
        let mut edited = manifest.clone();
        edit.apply(&mut edited);
        if object.fields.iter().any(Field::is_name) {
            self.random_names.push(edited.id());
        }
        self.edits.push(edit);
        edited
    }

    pub fn has_annotations(&self) -> bool {
        self.edits.iter().flat_map(|edit| &edit.random_fields).any(|pointer| pointer.contains(ANNOTATIONS))
    }

    /// Gives the made-up annotations of `objects`, which have these edits, the values that they have in `others`.
    pub fn take_annotations(&mut self, objects: &[Manifest], others: &[Manifest]) {
        for edit in &mut self.edits {
            // The edit knows its object by the name that was rendered.
            let name =
                edit.values.iter().find(|(pointer, ..)| pointer == "/metadata/name").map(|(.., name)| name.clone());
            let id = ObjectId { name: name.as_ref().map_or(&*edit.id.name, json::text).into(), ..edit.id.clone() };
            let [own, other] = [objects, others].map(|all| all.iter().find(|it| it.id() == id));
            for pointer in edit.random_fields.iter().filter(|pointer| pointer.contains(ANNOTATIONS)) {
                if let [Some(now), Some(next)] = [own, other].map(|object| object?.body.pointer(pointer)) {
                    edit.values.push((pointer.clone(), now.clone(), next.clone()));
                }
            }
        }
    }
}

/// What shows that a text has the result of a call, however that is indented.
fn lasting_texts(call: &Call) -> Vec<String> {
    let line = |pem: &str| pem.lines().filter(|it| !it.starts_with('-')).max_by_key(|it| it.len()).map(String::from);
    match call.function.makes {
        Made::Text | Made::Number => vec![call.result.clone()],
        Made::Hash => Vec::from_iter(call.result.rsplit('$').next().map(String::from)),
        Made::PrivateKey => Vec::from_iter(line(&call.result)),
        Made::Certificate => [call.key_pair().cert, call.key_pair().key].iter().filter_map(|pem| line(pem)).collect(),
        Made::Time | Made::Ciphertext => Vec::new(),
    }
}

/// For a preview, which has no cluster to keep anything from. `seconds` are the objects of another rendering.
pub fn placeholders(firsts: &[Manifest], seconds: Vec<Manifest>) -> Kept {
    let mut kept = Kept::default();
    for (first, second) in firsts.iter().zip(counterparts(firsts, seconds)) {
        if !second.is_null() && first.body != second {
            let mut body = first.body.clone();
            placeholder::replace_random(&mut body, &second);
            let change = |edit: &json_patch::PatchOperation| {
                // A key that is random goes from its map.
                let path = edit.path();
                let path = if body.pointer(path.as_str()).is_some() { path } else { path.parent()? };
                Some((
                    path.to_string(),
                    first.body.pointer(path.as_str())?.clone(),
                    body.pointer(path.as_str())?.clone(),
                ))
            };
            let mut values = Vec::from_iter(json_patch::diff(&first.body, &body).iter().filter_map(change));
            values.sort_by_key(|(pointer, ..)| pointer.len());
            kept.edits.push(Edit { id: first.id(), random_fields: Vec::new(), values });
        }
    }
    kept
}
