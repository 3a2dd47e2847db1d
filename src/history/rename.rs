//! A set that takes the place of another under a new name gets a copy of its revisions.

use std::collections::{BTreeMap, HashSet};

use futures::future::try_join_all;

use super::{History, store};
use crate::model::{Manifest, ObjectId, SetId, Tool};
use crate::sync::{Entry, Event, Fault, RunContext};

/// For a set with no revision. Returns the copies, and the name that the set had.
pub async fn copy_history(context: &RunContext, entry: &Entry<'_>) -> Result<Option<(History, SetId)>, Fault> {
    let RunContext { cluster, set, registry, .. } = context;
    let mut adopted = BTreeMap::<_, HashSet<&ObjectId>>::new();
    for change in &entry.changes {
        // Those who may read the revisions of this namespace must not get the secrets of another.
        if let Some(owner) = change.adopted_from().filter(|owner| owner.tool == Tool::Set)
            && owner.namespace.as_ref() == Some(&set.namespace)
        {
            adopted.entry(&owner.name).or_default().insert(&change.id);
        }
    }
    let Some((name, taken)) = adopted.into_iter().max_by_key(|(_, taken)| taken.len()) else { return Ok(None) };
    let old_set = SetId { name: name.clone(), namespace: set.namespace.clone() };
    if entry.inputs.stack.owners.is_in_stack(&old_set) {
        return Ok(None);
    }
    let old = History::require(cluster, &old_set).await?;
    let Some(latest) = old.latest() else { return Ok(None) };
    let content = old.read(cluster, latest, registry).await?;
    let objects = Vec::from_iter(content.objects().map(Manifest::id));
    // A set that takes less is a new one, beside the old.
    if objects.iter().filter(|id| taken.contains(id)).count() * 2 <= objects.len() {
        return Ok(None);
    }
    let copy = async |revision| {
        let bytes = old.bytes(cluster, revision).await?;
        let written = store::write(cluster, set, revision, &bytes, entry.inventory_uid).await;
        written.map_err(|error| context.fault(error, "create a Secret"))
    };
    try_join_all(old.revisions().map(copy)).await?;
    context.emit(Event::Note(format!("the set takes the place of {name}, and keeps its history")));
    let copies = History::require(cluster, set).await?;
    Ok(Some((copies, old_set)))
}
