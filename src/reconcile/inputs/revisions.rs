//! A Composition's list of entries, and the edits that bring it up to date.

use serde_json::json;

use super::api::{Composition, Ref};
use super::entry::Entry;
use crate::model::Live;
use crate::reconcile::{Operation, Write};

pub struct Revisions<'a> {
    composition: &'a Composition<'a>,
    pub entries: Vec<Entry>,
    /// The keys whose targets do not exist.
    pub absent: Vec<&'a str>,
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

    pub fn write(self) -> Option<Write> {
        if self.reasons.is_empty() {
            return None;
        }
        let list: Vec<_> = self.entries.into_iter().map(|entry| entry.body).collect();
        let patch = json!({"status": {"inputRevisions": (!list.is_empty()).then_some(list)}});
        Some(Write::new(self.composition.object, Operation::Merge(patch), self.reasons).on_status())
    }
}
