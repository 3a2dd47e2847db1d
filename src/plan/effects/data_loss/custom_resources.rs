//! A CRD is deleted with instances outside the set, or stops holding what its instances have.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::diff::crd::narrows;
use crate::kinds::crd::{self, schema_of};
use crate::model::words::{count, some_of};
use crate::model::{CascadeRisk, Effect, EffectType, GroupKind, LAST_APPLIED, Live, Note, ObjectId, Resource, json};
use crate::plan::effects::world::{Transition, Unreadable};
use crate::plan::effects::{Effects, World};
use crate::schema::{self, DroppedField, Pruner};
use crate::ssa::FieldSet;

const REMEDY: &str = "leave the field in the CRD until no instance sets it";

/// What a new schema does to one field of an instance.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Harm {
    Dropped,
    /// A status or a default, which nobody chose.
    DroppedUnset,
    Invalid,
}

/// The instances by the harm that is done to each field.
type Affected = BTreeMap<(Harm, String), BTreeSet<ObjectId>>;

/// One way in which an instance is read by an old schema, and then stored or served by a new one.
struct Conversion<'a> {
    version: &'a str,
    new_version: &'a str,
    is_stored: bool,
}

pub fn find(world: &World, effects: &mut Effects) {
    for (index, step) in world.indexed_steps().filter(|(_, step)| step.target.id.kind.is_crd()) {
        for note in &step.change.notes {
            if let Note::Cascades(CascadeRisk::Foreign(instances)) = note {
                let message = format!("it deletes {} outside the set", count(instances.len(), "instance"));
                let effect = Effect::new(EffectType::DataLoss, message, instances.clone());
                effects.add_loss(world, index, effect, &Value::Null);
            }
        }
    }
    for definition in world.transitions(GroupKind::is_crd).iter().filter(|it| it.step.operation.deleted().is_none()) {
        for effect in of_update(world, definition) {
            effects.add_loss(world, definition.index, effect, &Value::Null);
        }
    }
}

fn of_update(world: &World, definition: &Transition) -> Vec<Effect> {
    let (Some(before), Some(after)) = (&definition.before, &definition.after) else { return Vec::new() };
    let mut unknown = Vec::new();
    let mut affected = Affected::new();
    for conversion in conversions(before, after) {
        let (Some(old), Some(new)) = (schema_of(before, conversion.version), schema_of(after, conversion.new_version))
        else {
            continue;
        };
        let old_pruner = Pruner::of(before, old);
        let new_pruner = Pruner::of(after, new);
        let may_drop = new_pruner.may_drop_from(old_pruner);
        if !may_drop && !narrows(old, new) {
            continue;
        }
        match instances(world, before, conversion.version) {
            Ok(instances) => {
                for live in instances.iter().filter(|live| !world.is_deleted(&live.id)) {
                    let harms = dropped(world, live, &conversion, old_pruner, new_pruner);
                    for harm in harms.into_iter().chain(invalid(world, live, old, new)) {
                        affected.entry(harm).or_default().insert(live.id.clone());
                    }
                }
            }
            Err(Unreadable(why)) => {
                let question = "instances set a field that it drops or tightens";
                let effect = Effect::unknown(EffectType::DataLoss, question, &why, &definition.step.target.id);
                unknown.push(effect.possible_if(!may_drop || !conversion.is_stored));
            }
        }
    }
    // One unknown effect is enough, and `Unknown` is greater than `Possible`.
    let mut effects = Vec::from_iter(unknown.into_iter().max());
    effects.extend(affected.into_iter().map(|((harm, field), ids)| describe(harm, &field, Vec::from_iter(ids))));
    effects
}

fn conversions<'a>(before: &'a Value, after: &'a Value) -> Vec<Conversion<'a>> {
    let old_storage = crd::storage_version(before);
    let new_storage = crd::storage_version(after);
    let stored = json::items(&before["status"]["storedVersions"]);
    let mut conversions = Vec::new();
    for version in crd::versions(before).iter().map(|it| json::text(&it["name"])) {
        // What is stored at a version is pruned by the schema of that whenever it is read.
        let may_be_stored = version == old_storage || stored.iter().any(|it| it == version);
        conversions.push(Conversion {
            version,
            new_version: version,
            is_stored: may_be_stored || version == new_storage,
        });
        // With no webhook to convert it, what is stored is pruned by the schema of the storage version.
        let is_stored = version == old_storage || crd::has_webhook(before) && may_be_stored;
        if is_stored && version != new_storage && !crd::has_webhook(after) {
            conversions.push(Conversion { version, new_version: new_storage, is_stored });
        }
    }
    conversions.retain(|it| it.is_stored || crd::version(before, it.version)["served"] == true);
    conversions
}

/// As they are served at a version, or else at any.
fn instances<'a>(world: &World<'a>, definition: &Value, version: &str) -> Result<&'a [Live], Unreadable> {
    let served = Resource::defined_by(definition);
    let resource = served.iter().find(|it| it.gvk.version == version).or(served.first());
    world.list_at(resource.ok_or(Unreadable("it serves no version, so they cannot be listed".into()))?, None)
}

fn dropped(world: &World, live: &Live, conversion: &Conversion, old: Pruner, new: Pruner) -> Vec<(Harm, String)> {
    let body = live.body();
    let inputs = world.inputs;
    let desired = inputs.desired().ordinary_named(&live.id).or_else(|| inputs.stack.owners.desired(&live.id));
    let rewritten = desired.filter(|it| it.hold.is_none() && !it.is_left_to_others());
    let still_wanted = rewritten.map(|it| Vec::from_iter(new.dropped(old, &it.body).into_iter().map(|it| it.name)));
    let mut harms = Vec::new();
    for field in new.dropped(old, &body) {
        let entries = live.meta.managed_fields.iter();
        let owners = Vec::from_iter(entries.filter(|entry| FieldSet::of(entry).covers(&body, &field.path.0)));
        let is_only_ours = !owners.is_empty() && owners.iter().all(|entry| entry.is_ours());
        if is_only_ours && still_wanted.as_ref().is_some_and(|names| !names.contains(&field.name)) {
            continue;
        }
        // A write at a version that is not stored drops the field only if somebody writes at that version.
        let is_written = conversion.is_stored || owners.iter().any(|it| it.api_version == live.gvk.api_version());
        // An apply owns just what it sent. Any other write owns the defaults too.
        let is_applied = owners.iter().any(|entry| entry.operation == "Apply") || is_in_last_applied(live, &field);
        // An operator that is written in Go sends a zero for what it leaves unset.
        let is_zero = field.path.get(&body).is_some_and(|value| *value == false || *value == 0);
        let is_by_person =
            owners.is_empty() || owners.iter().any(|entry| entry.is_kubectl() || entry.manager == "helm");
        let is_chosen = is_applied || !field.is_default && (!is_zero || is_by_person);
        let is_set = is_written && !field.is_status() && is_chosen;
        harms.push((if is_set { Harm::Dropped } else { Harm::DroppedUnset }, field.name));
    }
    harms
}

fn is_in_last_applied(live: &Live, field: &DroppedField) -> bool {
    let text = live.annotation(LAST_APPLIED).unwrap_or_default();
    serde_json::from_str(text).is_ok_and(|applied: Value| field.path.get(&applied).is_some())
}

fn invalid(world: &World, live: &Live, old: &Value, new: &Value) -> Vec<(Harm, String)> {
    let instance = match world.step_of(&live.id) {
        Some(index) => world.transition(index).after.unwrap_or_default(),
        None => live.body(),
    };
    let fields = &schema::invalid_fields(&instance, new) - &schema::invalid_fields(&instance, old);
    fields.into_iter().map(|field| (Harm::Invalid, field)).collect()
}

fn describe(harm: Harm, field: &str, ids: Vec<ObjectId>) -> Effect {
    let instances = format!("{}: {}", count(ids.len(), "instance"), some_of(&ids));
    let message = match harm {
        Harm::Dropped => format!("it drops {field}, which is set in {instances}"),
        Harm::DroppedUnset => format!("it drops {field}, which nobody seems to have chosen, from {instances}"),
        Harm::Invalid => format!("it makes {field} invalid in {instances}"),
    };
    let effect = Effect::new(EffectType::DataLoss, message, ids);
    if harm == Harm::Dropped { effect.with_remedy(REMEDY) } else { effect.possible_if(true) }
}
