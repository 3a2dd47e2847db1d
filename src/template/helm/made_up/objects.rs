//! The objects of two renderings and of the cluster, side by side.

use json_patch::jsonptr::PointerBuf;
use serde_json::Value;

use super::holes::{self, Known, Word};
use super::live_text::{LiveWord, same_entry};
use crate::kinds::workload;
use crate::model::{Code, HookEvent, Manifest, ObjectId, Problem, json};
use crate::plan::{self, Occasion};

#[derive(Clone)]
pub enum LiveObject {
    Found(Value),
    Absent,
    /// In a dry run, the user may not read it.
    Unreadable,
}

/// An object in which something is made up.
pub struct RandomObject {
    /// Its position among the chart's objects.
    pub index: usize,
    pub id: ObjectId,
    pub fields: Vec<Field>,
    /// The run does not write what is made up in it, so all else has to agree with that.
    pub is_frozen: bool,
    pub is_regenerated: bool,
    pub is_hook: bool,
    pub is_in_cluster: bool,
}

/// A scalar that differs between the two renderings.
pub struct Field {
    pub pointer: String,
    pub first: String,
    pub second: String,
    pub live: Option<String>,
}

/// One place that something made up has gone to.
pub struct Place<'a> {
    pub object: &'a RandomObject,
    pub field: &'a Field,
    pub word: Word,
}

/// What the objects are compared with.
pub struct Surroundings<'a> {
    pub occasion: &'a Occasion,
    pub is_regenerated: &'a dyn Fn(&ObjectId) -> bool,
    pub read: &'a dyn Fn(&Manifest, &ObjectId) -> Result<LiveObject, Problem>,
}

impl Surroundings<'_> {
    /// `seconds` has the counterpart of each of `firsts`, or null.
    pub fn compare(&self, firsts: &[Manifest], seconds: &[Value]) -> Result<Vec<RandomObject>, Problem> {
        let mut names = self.occasion.names.clone();
        let mut objects = Vec::new();
        for (index, (first, second)) in firsts.iter().zip(seconds).enumerate() {
            if second.is_null() || first.body == *second {
                continue;
            }
            let id = first.id();
            let earlier_id = self.earlier_id(first, second, &mut names)?;
            let hook = first.hook_to_run();
            let found = match &earlier_id {
                // What an earlier run of a hook has left is no value that anything relies on.
                Some(id) if hook.is_none() || !workload::can_complete(&id.kind) => (self.read)(first, id)?,
                _ => LiveObject::Absent,
            };
            let is_in_cluster = matches!(found, LiveObject::Found(_));
            let is_written = |event: &HookEvent| event.is_install() == self.occasion.is_install && event.is_of_sync();
            let is_frozen = matches!(found, LiveObject::Unreadable)
                || is_in_cluster && hook.as_ref().is_some_and(|hook| !hook.events.iter().any(is_written));
            let mut live = if let LiveObject::Found(live) = found { live } else { Value::Null };
            let is_frozen = is_frozen || is_in_cluster && plan::is_create_only(&first.body);
            if let Some(ObjectId { namespace, name, .. }) = &earlier_id {
                json::set(&mut live, &["metadata", "name"], name.as_str().into());
                json::set(&mut live, &["metadata", "namespace"], namespace.as_deref().into());
            }
            if id.kind.is_secret() {
                let plain = json::entries(&live["data"]).map(|(key, it)| (key.clone(), holes::decode(json::text(it))));
                live["stringData"] = plain.collect();
            }
            if is_in_cluster && !is_frozen && hook.is_none() && has_random_key(&first.body, second) {
                let message =
                    format!("the chart makes up a key of a map in {id}, which would be another in every sync");
                let hint = "give the chart a fixed value for it, or replace that map with a patch";
                return Err(Problem::new(Code::UnstableChart, message).object(&id).hint(hint));
            }
            let mut fields = Vec::new();
            differing(&mut PointerBuf::new(), &first.body, second, &live, &mut fields);
            let is_regenerated = earlier_id.iter().chain([&id]).any(self.is_regenerated);
            objects.push(RandomObject {
                index,
                id,
                fields,
                is_frozen,
                is_regenerated,
                is_hook: hook.is_some(),
                is_in_cluster,
            });
        }
        Ok(objects)
    }

    /// What the object is called in the cluster. A random name is one of `names`, each of which is taken once.
    fn earlier_id(
        &self,
        first: &Manifest,
        second: &Value,
        names: &mut Vec<ObjectId>,
    ) -> Result<Option<ObjectId>, Problem> {
        let id = first.id();
        let mut other = Manifest::without_source(second.clone()).id();
        other.namespace = other.namespace.or(id.namespace.clone());
        if id == other {
            return Ok(Some(id));
        }
        let fits = |name: &ObjectId| {
            let [first, second, name] = [&id, &other, name].map(ObjectId::full_name);
            let mut take = |word: Word| word.found().map(String::from);
            holes::rewrite((&first, &second), Some(&name), &[], &mut take) == name
        };
        let fitting = Vec::from_iter((0..names.len()).filter(|index| fits(&names[*index])));
        let mut chosen = fitting.first().copied();
        // An upgrade that has failed may have left the object under the name before the last.
        if self.occasion.is_new && fitting.len() > 1 {
            for index in fitting.into_iter().rev() {
                if matches!((self.read)(first, &names[index])?, LiveObject::Found(_)) {
                    chosen = Some(index);
                }
            }
        }
        Ok(chosen.map(|index| names.remove(index)))
    }
}

impl Word {
    pub fn found(&self) -> Option<&str> {
        if let LiveWord::Found(live) = &self.live { Some(live) } else { None }
    }
}

impl Field {
    pub fn rewrite(&self, known: &[Known], visit: &mut dyn FnMut(Word) -> Option<String>) -> String {
        holes::rewrite((&self.first, &self.second), self.live.as_deref(), known, visit)
    }

    pub fn is_name(&self) -> bool {
        ["/metadata/name", "/metadata/namespace"].contains(&&*self.pointer)
    }

    pub fn is_metadata(&self) -> bool {
        self.pointer.contains("/metadata/")
    }
}

impl Place<'_> {
    pub fn is_in_secret(&self) -> bool {
        self.object.id.kind.is_secret() && !self.field.is_metadata()
    }

    /// Where places disagree, the highest is right: a person who rotates a password does so in its own key of a Secret.
    pub fn authority(&self) -> impl Ord + use<> {
        (self.object.is_frozen, self.is_in_secret(), !self.field.is_metadata(), self.word.is_whole)
    }
}

pub fn places<'a>(objects: &'a [RandomObject], known: &[Known]) -> Vec<Place<'a>> {
    let mut places = Vec::new();
    for object in objects {
        for field in &object.fields {
            field.rewrite(known, &mut |word| {
                places.push(Place { object, field, word });
                None
            });
        }
    }
    places
}

/// Whether something made up is new with each revision, as under Helm: a name, and what is only in labels and annotations.
pub fn is_fleeting(places: &[&Place]) -> bool {
    places.iter().any(|place| place.field.is_name()) || places.iter().all(|place| place.field.is_metadata())
}

/// Whether `--regenerate` has asked for it anew, and can have that.
pub fn is_regenerated(places: &[&Place]) -> bool {
    places.iter().any(|place| place.object.is_regenerated) && !places.iter().any(|place| place.object.is_frozen)
}

fn has_random_key(first: &Value, second: &Value) -> bool {
    if first.as_object().zip(second.as_object()).is_some_and(|(a, b)| a.len() == b.len() && a.keys().ne(b.keys())) {
        return true;
    }
    json::entries(first).any(|(key, child)| has_random_key(child, &second[key]))
        || json::items(first).iter().zip(json::items(second)).any(|(a, b)| has_random_key(a, b))
}

fn differing(pointer: &mut PointerBuf, first: &Value, second: &Value, live: &Value, fields: &mut Vec<Field>) {
    if first == second {
        return;
    }
    if let Some((first, second)) = json::scalar_text(first).zip(json::scalar_text(second)) {
        let live = json::scalar_text(live).map(Into::into);
        return fields.push(Field { pointer: pointer.to_string(), first: first.into(), second: second.into(), live });
    }
    for (key, child) in json::entries(first) {
        pointer.push_back(key.as_str());
        differing(pointer, child, &second[key], &live[key], fields);
        pointer.pop_back();
    }
    for (index, item) in json::items(first).iter().enumerate() {
        pointer.push_back(index);
        differing(pointer, item, &second[index], live_item(first, second, index, live), fields);
        pointer.pop_back();
    }
}

/// The item of the live list that stands for one of `first`: the one of its name, or else the one at its position among
/// those that `first` does not have as they are.
fn live_item<'a>(first: &Value, second: &Value, index: usize, live: &'a Value) -> &'a Value {
    let name = &first[index]["name"];
    if name.is_string() && *name == second[index]["name"] {
        return json::items(live).iter().find(|item| item["name"] == *name).unwrap_or(&Value::Null);
    }
    let items = json::items(first);
    if let Some((own, other)) = first[index].as_str().zip(second[index].as_str()) {
        let prefix =
            &own[..own.floor_char_boundary(own.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count())];
        let prefix = prefix.trim_end_matches(char::is_alphanumeric);
        // An argument is known by its flag, which is its start or the item before it.
        let flag = index.checked_sub(1).map(|it| &items[it]).filter(|it| json::text(it).starts_with('-'));
        let lives = json::items(live);
        let is_same = |at: &usize| match flag {
            _ if !prefix.is_empty() => json::text(&lives[*at]).starts_with(prefix),
            Some(flag) => *at > 0 && lives[at - 1] == *flag,
            None => false,
        };
        if let [at] = Vec::from_iter((0..lives.len()).filter(is_same))[..] {
            return &lives[at];
        }
    }
    let is_random = |at: &usize| first[*at] != second[*at];
    if first[index].is_object() && (0..items.len()).filter(is_random).count() > 1 {
        if let Some(item) = same_entry(items, index, json::items(live)) {
            return item;
        }
        // Its position may be that of another user.
        let is_same = |(key, value): (&String, &Value)| *value != second[index][key] || *value == live[index][key];
        if !json::entries(&first[index]).all(is_same) {
            return &Value::Null;
        }
    }
    if json::items(live).len() == items.len() {
        return &live[index];
    }
    let mut others = json::items(live).iter().filter(|item| !items.contains(item));
    others.nth((0..index).filter(is_random).count()).unwrap_or(&Value::Null)
}
