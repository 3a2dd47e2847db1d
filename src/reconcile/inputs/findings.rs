//! What Eno will make of a Composition's entries.

use serde::Serialize;
use serde_json::json;

use super::api::{Composition, Ref, Synthesizer};
use super::entry::{Entry, IGNORE_SIDE_EFFECTS};
use crate::model::words::count;
use crate::reconcile::Finding;

#[derive(Serialize)]
struct Changed<'a> {
    key: &'a str,
    deferred: bool,
}

/// `entries` is the list as it will be stored; `absent` holds the keys whose targets do not exist.
pub fn assess(
    composition: &Composition,
    synthesizer: Option<&Synthesizer>,
    entries: &[Entry],
    absent: &[&str],
) -> Finding {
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
