//! The result of an apply, worked out locally: for when no dry run can show it.

use serde_json::{Map, Value};

use super::FieldSet;
use super::normalize::Position;
use crate::kinds::defaults::{self, Field};
use crate::kinds::service;
use crate::kinds::workload::{REPLICAS, Workload};
use crate::model::{GroupKind, Live, json};

/// Who owns what of one value. `None` is nothing of it.
#[derive(Clone, Copy)]
pub struct Ownership<'a> {
    pub ours: Option<&'a FieldSet>,
    pub theirs: Option<&'a FieldSet>,
}

impl<'a> From<(&'a FieldSet, &'a FieldSet)> for Ownership<'a> {
    fn from((ours, theirs): (&'a FieldSet, &'a FieldSet)) -> Self {
        Self { ours: Some(ours), theirs: Some(theirs) }
    }
}

impl<'a> Ownership<'a> {
    /// Whether the fields or items of the value are owned one by one.
    pub(super) fn is_granular(self) -> bool {
        self.sets().any(|set| set.child_count() > 0)
    }

    pub(super) fn sets(self) -> impl Iterator<Item = &'a FieldSet> {
        self.ours.into_iter().chain(self.theirs)
    }

    pub(super) fn descend(self, child: impl Fn(&'a FieldSet) -> Option<&'a FieldSet>) -> Self {
        Self { ours: self.ours.and_then(&child), theirs: self.theirs.and_then(&child) }
    }
}

/// The object after `wanted` is applied, without the defaults that the server would add.
pub fn applied(kind: &GroupKind, live: &Value, wanted: &Value, ownership: Ownership) -> Value {
    merge_map(Position::root(kind), live, wanted, ownership)
}

/// The object after `live`, whose content is `before`, is deleted and `wanted` is created.
pub fn recreated(live: &Live, before: &Value, wanted: &Value) -> Value {
    let kind = &live.id.kind;
    // Whatever anyone had added goes with the old object. What nobody owns is mostly a default, and comes back.
    let everything = FieldSet::union(live.meta.managed_fields.iter().filter(|entry| entry.subresource != "status"));
    let mut after = applied(kind, before, wanted, Ownership { ours: Some(&everything), theirs: None });
    restore_defaults(kind, "", &mut after, before);
    if kind.is_built_in() && Workload(before).stated_replicas().is_some() && json::at(wanted, REPLICAS).is_null() {
        json::set(&mut after, REPLICAS, 1.into());
    }
    if after["spec"]["clusterIPs"].is_array() && wanted["spec"]["clusterIPs"].is_null() {
        json::set(&mut after, &["spec", "clusterIPs"], vec![wanted["spec"]["clusterIP"].clone()].into());
    }
    service::hide_dry_run_addresses(&mut after, &[wanted]);
    after
}

/// Gives `new` the defaults that `old` has, and that the server would fill in again.
pub fn restore_defaults(kind: &GroupKind, parent_key: &str, new: &mut Value, old: &Value) {
    for (item, stored) in new.as_array_mut().into_iter().flatten().zip(json::items(old)) {
        restore_defaults(kind, parent_key, item, stored);
    }
    for (key, stored) in json::entries(old) {
        if let Some(value) = new.get_mut(key) {
            restore_defaults(kind, key, value, stored);
        } else if defaults::is_default(&Field { kind, parent_key, parent: new, key }, stored) {
            json::set(new, &[key], stored.clone());
        }
    }
}

fn merge(at: Position, name: &str, live: Option<&Value>, wanted: Option<&Value>, owners: Ownership) -> Option<Value> {
    let keyed = owners.sets().any(FieldSet::has_items);
    let owned = owners.sets().next().is_some();
    // An empty map in the template is an owned leaf too, yet it keeps its defaults; only a selector is emptied by it.
    let filled_in = wanted.is_some_and(|wanted| json::entries(wanted).next().is_none()) && !name.ends_with("elector");
    let granular = owners.is_granular() || !owned || filled_in;
    match (live, wanted) {
        (_, Some(wanted)) if !granular && at.stores(wanted, live) => live.cloned(),
        (None, Some(wanted)) if at.stores(wanted, None) => None,
        (None, wanted) => wanted.cloned(),
        (Some(live), None) if owners.ours.is_none() => Some(live.clone()),
        (Some(_), None) if owners.theirs.is_none() => None,
        (Some(live @ Value::Object(_)), None | Some(Value::Object(_))) if granular => {
            Some(merge_map(at, live, wanted.unwrap_or(&Value::Null), owners))
        }
        (Some(Value::Array(live)), None | Some(Value::Array(_))) if keyed => {
            Some(merge_list(at, live, wanted.map_or(&[], json::items), owners).into())
        }
        (Some(live), Some(wanted)) if !at.stores(wanted, Some(live)) => Some(wanted.clone()),
        (Some(live), _) => Some(live.clone()),
    }
}

fn merge_map(at: Position, live: &Value, wanted: &Value, owners: Ownership) -> Value {
    let added = json::entries(wanted).filter(|(name, _)| live.get(name).is_none());
    let merged = json::entries(live).chain(added).filter_map(|(name, _)| {
        let inner = owners.descend(|set| set.field(name));
        Some((name.clone(), merge(at.child(name), name, live.get(name), wanted.get(name), inner)?))
    });
    merged.collect::<Map<_, _>>().into()
}

/// The template's items come in its order; the items of others keep their places among them.
fn merge_list(at: Position, live: &[Value], wanted: &[Value], owners: Ownership) -> Vec<Value> {
    let keys: Vec<_> = owners.sets().flat_map(FieldSet::items).map(|(key, _)| key).collect();
    let is_same_item = |a: &Value, b: &Value| a == b || keys.iter().any(|key| key.matches(a) && key.matches(b));
    let inner = |item: &Value| owners.descend(|set| set.item(item));
    let counterpart = |item: &Value| live.iter().find(|stored| is_same_item(stored, item));
    let mut upcoming =
        wanted.iter().map(|item| (counterpart(item), merge(at, "", counterpart(item), Some(item), inner(item))));
    let mut merged = Vec::new();
    for stored in live {
        if wanted.iter().any(|item| is_same_item(stored, item)) {
            // New items go in ahead of the next one that was there already.
            for (existing, item) in upcoming.by_ref() {
                merged.extend(item);
                if existing.is_some() {
                    break;
                }
            }
        } else {
            let owners = inner(stored);
            if owners.ours.is_none() || owners.theirs.is_some_and(FieldSet::owns_itself) {
                merged.extend(merge(at, "", Some(stored), None, owners));
            }
        }
    }
    merged.extend(upcoming.filter_map(|(_, item)| item));
    merged
}
