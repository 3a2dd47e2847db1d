//! A Composition's list of entries, the edits that bring it up to date, and what Eno will make of it.

use serde::Serialize;
use serde_json::json;

use super::api::{Composition, Entry, IGNORE_SIDE_EFFECTS, Ref, Synthesizer};
use crate::model::Live;
use crate::model::words::count;
use crate::reconcile::{Finding, Operation, Write};

pub struct Revisions<'a> {
    composition: &'a Composition<'a>,
    /// The list as it will be stored.
    entries: Vec<Entry>,
    /// The keys whose targets do not exist.
    absent: Vec<&'a str>,
    reasons: Vec<String>,
}

impl<'a> Revisions<'a> {
    pub fn of(composition: &'a Composition<'a>) -> Self {
        Self { composition, entries: composition.entries.clone(), absent: Vec::new(), reasons: Vec::new() }
    }

    pub fn record(&mut self, input: &'a Ref, target: Option<&Live>) {
        let key = &input.key;
        let index = self.entries.iter().position(|entry| entry.key == *key);
        let Some(target) = target else {
            self.absent.push(key);
            if input.optional && index.is_some() {
                self.entries.retain(|entry| entry.key != *key);
                self.reasons.push(format!("removed {key}: it is optional, and its object does not exist"));
            }
            return;
        };
        let entry = Entry::of(key, target);
        let verb = match index {
            Some(index) if self.entries[index].version == entry.version => return,
            Some(index) => {
                self.entries[index] = entry;
                "updated"
            }
            None => {
                self.entries.push(entry);
                "added"
            }
        };
        self.reasons.push(format!("{verb} {key}: {} is at version {}", target.id, target.meta.resource_version));
    }

    pub fn prune(&mut self, refs: &[Ref]) {
        let is_bound = |key: &str| {
            self.composition.binding(key).is_some() || refs.iter().any(|it| it.key == key && it.implicit.is_some())
        };
        let pruned = self.entries.extract_if(.., |entry| !is_bound(&entry.key));
        self.reasons.extend(pruned.map(|entry| format!("pruned {}: nothing binds it", entry.key)));
    }

    pub fn finding(&self, synthesizer: Option<&Synthesizer>) -> Finding {
        let Self { composition, entries, absent, .. } = self;
        let refs = synthesizer.map_or(&[][..], |synthesizer| &synthesizer.refs);
        let required = refs.iter().filter(|input| !input.optional).map(|input| input.key.as_str());
        let (mut stale, missing): (Vec<_>, Vec<_>) = required.partition(|key| entries.iter().any(|it| it.key == *key));
        stale.retain(|key| absent.contains(key));
        let mismatched = mismatched(composition, synthesizer, entries);
        let changed = changed(composition, refs, entries);
        let forces_synthesis = |entry: &Entry| {
            entry.version.ignore_side_effects == Some(false) && changed.iter().any(|change| change.key == entry.key)
        };
        let disregarded = composition.object.annotation(IGNORE_SIDE_EFFECTS) == Some("true")
            && !changed.is_empty()
            && !entries.iter().any(forces_synthesis);

        let mut details = Vec::new();
        details.extend(missing.iter().map(|key| format!("missing: {key} has no entry, so Eno holds synthesis back")));
        details.extend(stale.iter().map(|key| format!("stale: {key} keeps its entry, but its object is gone")));
        details.extend(mismatched.iter().map(|key| format!("mismatched: {key} lags, so Eno holds synthesis back")));
        details.extend(changed.iter().map(|change| {
            let when = if change.deferred { "deferred" } else { "immediate" };
            format!("changed: {} since the last synthesis ({when})", change.key)
        }));
        if disregarded {
            details.push("Eno disregards these changes: the Composition ignores side effects".into());
        }
        let recorded = format!("{} recorded", count(entries.len(), "input"));
        let headline = match (synthesizer, composition.synthesizer.as_str()) {
            (Some(_), _) => recorded,
            (None, "") => format!("{recorded}; it names no Synthesizer"),
            (None, name) => format!("{recorded}; Synthesizer {name} does not exist"),
        };
        let data = json!({
            "synthesizer": synthesizer.map(|synthesizer| &synthesizer.object.id.name),
            "inputRevisions": entries.iter().map(|entry| &entry.body).collect::<Vec<_>>(),
            "missing": missing,
            "stale": stale,
            "mismatched": mismatched,
            "changed": changed,
            "changesDisregarded": disregarded,
        });
        Finding::new("composition", Some(&composition.object.id), headline, data).detailed(details)
    }

    pub fn write(self) -> Option<Write> {
        if self.reasons.is_empty() {
            return None;
        }
        let list: Vec<_> = self.entries.into_iter().map(|entry| entry.body).collect();
        let patch = json!({"status": {"inputRevisions": (!list.is_empty()).then_some(list)}});
        Some(Write::new(self.composition.object, Operation::Merge(patch), self.reasons).on_status())
    }
}

#[derive(Serialize)]
struct Changed<'a> {
    key: &'a str,
    deferred: bool,
}

fn mismatched<'a>(composition: &Composition, synthesizer: Option<&Synthesizer>, entries: &'a [Entry]) -> Vec<&'a str> {
    let highest = entries.iter().filter_map(|entry| entry.version.revision).max();
    let below = |seen: Option<i64>, current: Option<i64>| seen.zip(current).is_some_and(|(seen, now)| seen < now);
    let lags = |entry: &&Entry| {
        below(entry.version.revision, highest)
            || below(entry.version.synthesizer_generation, synthesizer.and_then(|it| it.object.meta.generation))
            || below(entry.version.composition_generation, composition.object.meta.generation)
    };
    entries.iter().filter(lags).map(|entry| entry.key.as_str()).collect()
}

fn changed<'a>(composition: &Composition, refs: &[Ref], entries: &'a [Entry]) -> Vec<Changed<'a>> {
    let change = |entry: &'a Entry| {
        let input = refs.iter().find(|input| input.key == entry.key)?;
        let before = composition.baseline.as_ref()?.iter().find(|before| before.key == entry.key);
        let is_change = entry.version.is_change_from(before.map(|before| &before.version));
        is_change.then_some(Changed { key: &entry.key, deferred: input.defer })
    };
    entries.iter().filter_map(change).collect()
}
