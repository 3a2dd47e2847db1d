//! A made-up value goes back everywhere or nowhere: the objects that a rollback cannot write decide for the rest.
//!
//! Nothing says which values belong together, as a certificate and its authority do, so those of a release go as one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::hold;
use crate::kinds::workload;
use crate::model::{
    FieldPath, HelmRelease, HookEvent, KeptReason, MadeUpValues, ObjectId, Scalar, Segment, searchable,
};
use crate::plan::Inputs;
use crate::plan::desired::{Desired, PerDesired};

/// A shorter word is hardly one that was made up.
const SHORTEST_VALUE: usize = 8;

/// Leaves in `objects` the values that are in use, wherever those of the target cannot be restored in full.
pub fn keep_in_use(
    inputs: Inputs,
    releases: &mut [HelmRelease],
    objects: &mut PerDesired<Desired>,
    kept: &mut BTreeMap<ObjectId, KeptReason>,
) {
    for release in releases.iter_mut().filter(|it| !it.made_up_values.texts.is_empty()) {
        let values = &mut release.made_up_values;
        let mut retired = MadeUpValues::default();
        let mut unwritten = values.withheld.clone();
        let mut changing = BTreeSet::new();
        for desired in inputs.desired().iter().filter(|it| !workload::can_complete(&it.id().kind)) {
            let replaced = replaced_in(inputs, desired, values);
            if replaced.is_empty() {
                continue;
            }
            retired.texts.extend(replaced);
            if objects.iter().any(|it| it.id() == desired.id() && is_written(inputs, it)) {
                changing.insert(desired.id().clone());
            } else {
                unwritten.insert(desired.id().clone());
                kept.entry(desired.id().clone()).or_insert(KeptReason::WrittenOnce);
            }
        }
        let deciding = Vec::from_iter(unwritten.iter().filter_map(|id| inputs.observed.live(id)));
        if deciding.is_empty() {
            release.made_up.linked = changing;
            continue;
        }
        for live in deciding {
            let text = searchable(&live.body());
            retired.texts.retain(|value| !text.contains(value));
        }
        if !retired.is_empty() {
            values.texts.extend(keep_everywhere(inputs, &retired, objects, kept));
        }
    }
}

fn is_written(inputs: Inputs, desired: &Desired) -> bool {
    let is_frozen = desired.annotations.create_only && inputs.observed.live(desired.id()).is_some();
    let is_run = |event: HookEvent| event.is_rollback() && !inputs.options.no_hooks;
    desired.hold.is_none() && !is_frozen && desired.event().is_none_or(is_run)
}

/// The values of the target in whose place the live object has something else.
fn replaced_in(inputs: Inputs, desired: &Desired, values: &MadeUpValues) -> BTreeSet<String> {
    let fields = fields_with(&desired.body, values);
    if fields.is_empty() {
        return BTreeSet::new();
    }
    let Some(live) = inputs.observed.live(desired.id()) else { return BTreeSet::new() };
    let now = live.body();
    let in_use = values.within(&searchable(&now));
    let still_there = fields.into_iter().filter(|(path, _)| path.get(&now).is_some());
    still_there.flat_map(|(_, found)| found).filter(|value| !in_use.contains(value)).collect()
}

/// Each field that has some of the values. An index is only a position, so a list without names counts as one field.
fn fields_with(body: &Value, values: &MadeUpValues) -> Vec<(FieldPath, BTreeSet<String>)> {
    let mut fields = Vec::new();
    for Scalar { path, text, .. } in Scalar::all_in(body) {
        let found = values.within(&searchable(&text.into()));
        if !found.is_empty() {
            let named = path.0.into_iter().take_while(|it| !matches!(it, Segment::Index(_)));
            fields.push((FieldPath(named.collect()), found));
        }
    }
    fields
}

/// Returns the words that take the place of the `retired` ones, for the revision of this rollback.
fn keep_everywhere(
    inputs: Inputs,
    retired: &MadeUpValues,
    objects: &mut PerDesired<Desired>,
    kept: &mut BTreeMap<ObjectId, KeptReason>,
) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    let mut without_hooks = BTreeSet::new();
    for desired in objects.iter_mut().filter(|it| is_written(inputs, it)) {
        let fields = fields_with(&desired.body, retired);
        if fields.is_empty() {
            continue;
        }
        let now = inputs.observed.live(desired.id()).map(|live| live.body()).unwrap_or_default();
        if desired.is_hook() {
            without_hooks.insert(desired.release_key());
        } else if fields.iter().any(|(path, _)| path.get(&now).is_none()) {
            hold::hold(desired, inputs.observed);
            kept.insert(desired.id().clone(), KeptReason::MadeUpValue);
        } else {
            for (path, _) in fields {
                if let Some((field, value)) = path.get_mut(Arc::make_mut(&mut desired.body)).zip(path.get(&now)) {
                    words.extend(new_words(field, value));
                    field.clone_from(value);
                }
            }
            kept.entry(desired.id().clone()).or_insert(KeptReason::MadeUpFields);
        }
    }
    // A release runs all of its rollback hooks, or none.
    for hook in objects.iter_mut().filter(|it| it.is_hook() && is_written(inputs, it)) {
        if without_hooks.contains(&hook.release_key()) {
            hold::hold(hook, inputs.observed);
            kept.insert(hook.id().clone(), KeptReason::MadeUpValue);
        }
    }
    words
}

fn new_words(old: &Value, new: &Value) -> Vec<String> {
    let [old, new] = [old, new].map(searchable);
    // One that only encodes others would change with all that stands around those.
    let is_plain = |word: &str| searchable(&word.into()).trim_end() == word;
    let words = new.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c));
    words.filter(|it| it.len() >= SHORTEST_VALUE && !old.contains(it) && is_plain(it)).map(String::from).collect()
}
