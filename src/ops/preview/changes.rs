//! What a branch changes besides objects, and what cannot be compared.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use crate::model::words::{count, some_of};
use crate::model::{Manifest, Policy};
use crate::ops::offline::Loaded;
use crate::ops::stack::Scope;
use crate::template::ClusterEntry;

/// In the settings of one set.
pub fn of_set(base: &Loaded, head: &Loaded) -> Vec<String> {
    let mut changes = Vec::new();
    let confirm = |policy: &Policy| if policy.always_confirms { "always" } else { "before a loss" }.to_owned();
    let history = |policy: &Policy| policy.history.map_or("the default".into(), |number| number.to_string());
    let [old, new] = [&base.policy, &head.policy];
    compare(&mut changes, "The environment's context", list(&base.contexts), list(&head.contexts));
    compare(&mut changes, "`deny`", list(&old.deny), list(&new.deny));
    compare(&mut changes, "`allow`", list(&old.allow), list(&new.allow));
    compare(&mut changes, "`confirm`", confirm(old), confirm(new));
    compare(&mut changes, "`history`", history(old), history(new));
    for name in BTreeSet::from_iter(base.secret_sources.keys().chain(head.secret_sources.keys())) {
        match (base.secret_sources.get(name), head.secret_sources.get(name)) {
            (Some(old), Some(new)) => compare(&mut changes, format!("The source of the secret `{name}`"), old, new),
            (None, Some(new)) => changes.push(format!("The secret variable `{name}` is new, with {new}.")),
            _ => changes.push(format!("`{name}` is no longer a secret variable.")),
        }
    }
    // No sync runs these, so no plan shows them.
    let [old, new] =
        [base, head].map(|it| BTreeMap::from_iter(it.rendered.other_hooks.iter().map(|hook| (hook.id(), hook))));
    for id in BTreeSet::from_iter(old.keys().chain(new.keys())) {
        let (hook, how) = match (old.get(id), new.get(id)) {
            (Some(old), Some(new)) if old.body == new.body => continue,
            (Some(_), Some(new)) => (new, "changes"),
            (None, Some(new)) => (new, "is new"),
            (Some(old), None) => (old, "is gone"),
            (None, None) => continue,
        };
        let events = hook.hook().map(|hook| hook.written).unwrap_or_default();
        changes.push(format!("The {events} hook {}/{} {how}.", id.kind.kind, id.name));
    }
    changes
}

/// `redis 19.6.4 to 20.0.0`, for each chart that both sides have.
pub fn of_charts(base: &Loaded, head: &Loaded) -> BTreeSet<String> {
    let mut versions = BTreeSet::new();
    for release in &head.rendered.releases {
        let before = base.rendered.releases.iter().filter(|old| old.id == release.id);
        for (old, new) in before.flat_map(|old| &old.charts).zip(&release.charts).filter(|(old, new)| old != new) {
            let [old_name, name] = [old, new].map(|chart| chart.name.rsplit('/').next().unwrap_or_default());
            let renamed = if old_name == name { String::new() } else { format!("{name} ") };
            if old.version != new.version || old_name != name {
                versions.insert(format!("{old_name} {} to {renamed}{}", old.version, new.version));
            }
        }
    }
    versions
}

/// For a set that is no longer synced, and is not deleted either.
pub fn leaving(set: &Loaded) -> String {
    let objects = Vec::from_iter(set.rendered.manifests.iter().map(Manifest::id));
    let named = some_of(&Vec::from_iter(objects.iter().map(|id| format!("{}/{}", id.kind.kind, id.name))));
    format!(
        "The set {} leaves the Stack. --prune-sets would delete its {}: {named}.",
        set.set,
        count(objects.len(), "object")
    )
}

/// In a Stack's own file.
pub fn of_stack(base: &Scope, head: &Scope) -> Vec<String> {
    let mut changes = Vec::new();
    compare(&mut changes, "The Stack's name", &base.stack.name, &head.stack.name);
    let stage = |scope: &Scope, cluster: &ClusterEntry| {
        let stage = scope.stack.stages[cluster.stage];
        let parallel = stage.parallel.map(|most| format!(", {most} at once")).unwrap_or_default();
        format!("{} (soak {}{parallel})", cluster.stage + 1, humantime::format_duration(stage.soak))
    };
    for old in &base.stack.clusters {
        let same_context = head.stack.clusters.iter().find(|it| it.context == old.context);
        let Some(new) = same_context.or(head.stack.clusters.iter().find(|it| it.name == old.name)) else {
            changes.push(format!("The cluster {} leaves the Stack, and its sets stay as they are.", old.name));
            continue;
        };
        compare(&mut changes, format!("The context of the cluster {}", new.name), &old.context, &new.context);
        compare(&mut changes, format!("The stage of the cluster {}", new.name), stage(base, old), stage(head, new));
    }
    let needs = BTreeMap::from_iter(base.stack.needs());
    for (name, new) in head.stack.needs() {
        if let Some(old) = needs.get(name) {
            compare(&mut changes, format!("What the set {name} needs"), list(*old), list(new));
        }
    }
    changes
}

fn compare<T: Display + PartialEq>(changes: &mut Vec<String>, what: impl Display, old: T, new: T) {
    if old != new {
        changes.push(format!("{what} changes from {old} to {new}."));
    }
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let names = Vec::from_iter(BTreeSet::from_iter(items.into_iter().map(|item| item.to_string())));
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
