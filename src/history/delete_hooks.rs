//! Finds the delete hooks of releases that have no template any more.

use std::collections::BTreeMap;

use super::{History, Revision, read};
use crate::model::{Code, Manifest, Problem, Problems, Rendered};
use crate::plan::{DroppedRelease, Inventory, ReleaseKey};
use crate::sync::{Event, Fault, RunContext};

/// The delete hooks of the whole set, and the releases that they belong to, with their objects.
pub async fn for_delete(context: &RunContext, inventory: &Inventory) -> Result<Rendered, Fault> {
    let mut all = Rendered::default();
    for (key, mut rendered) in find(context, inventory, |_| true).await? {
        all.other_hooks.extend(delete_hooks(&rendered));
        all.manifests.extend(rendered.manifests.extract_if(.., |it| it.hook_to_run().is_none()));
        all.releases.extend(rendered.releases.drain(..).filter(|it| key == ReleaseKey::Chart(it.id.clone())));
        all.secrets.add_all(&rendered.secrets);
    }
    Ok(all)
}

/// The charts that `template` no longer has. It learns the secrets of their hooks.
pub async fn for_dropped_releases(
    context: &RunContext,
    inventory: &Inventory,
    template: &mut Rendered,
) -> Result<Vec<DroppedRelease>, Fault> {
    let is_dropped =
        |key: &ReleaseKey| matches!(key, ReleaseKey::Chart(id) if template.releases.iter().all(|it| it.id != *id));
    let mut dropped = Vec::new();
    for rendered in find(context, inventory, is_dropped).await?.values() {
        dropped.extend(DroppedRelease::between(rendered, template));
    }
    Ok(dropped)
}

fn delete_hooks(rendered: &Rendered) -> Vec<Manifest> {
    rendered.all().filter(|it| it.is_delete_hook()).cloned().collect()
}

/// Each wanted release that has delete hooks, by its key, as the latest revision that knows of it has it. A sync that
/// failed to drop a release has made one that does not. The plan warns of those that are not found.
async fn find(
    context: &RunContext,
    inventory: &Inventory,
    is_wanted: impl Fn(&ReleaseKey) -> bool,
) -> Result<BTreeMap<ReleaseKey, Rendered>, Fault> {
    let records = inventory.releases.iter();
    let keys: Vec<_> = records.filter(|(key, it)| it.has_delete_hooks && is_wanted(key)).map(|(key, _)| key).collect();
    let mut found = BTreeMap::new();
    if keys.is_empty() {
        return Ok(found);
    }
    let RunContext { cluster, set, .. } = context;
    let history = match History::list(cluster, set).await {
        Err(error) if error.is_forbidden() => return Ok(found),
        result => result.map_err(|error| read::unreadable(set, &error))?,
    };
    for key in keys {
        let has_it = |revision: &&Revision| match key {
            ReleaseKey::Chart(id) => revision.charts.iter().any(|it| it.release == *id),
            _ => true,
        };
        for revision in history.revisions().filter(has_it) {
            match history.read(cluster, revision, &context.registry).await {
                Ok(content) => {
                    found.extend(only(key, content.rendered, &set.namespace).map(|it| (key.clone(), it)));
                    break;
                }
                Err(Fault::Failed(Problems(problems)))
                    if problems.iter().all(|it| it.code == Code::InvalidRevision) =>
                {
                    for problem in problems {
                        context
                            .emit(Event::Warning(Problem { hint: None, ..problem }.about("looking for delete hooks")));
                    }
                }
                Err(fault) => return Err(fault),
            }
        }
    }
    Ok(found)
}

/// The objects of one release. `None` if its delete hooks need a secret that was withheld.
fn only(key: &ReleaseKey, mut rendered: Rendered, namespace: &str) -> Option<Rendered> {
    let is_of_it = |it: &Manifest| ReleaseKey::of(it) == *key;
    rendered.manifests.retain(is_of_it);
    rendered.other_hooks.retain(is_of_it);
    let mut hooks = Rendered { other_hooks: delete_hooks(&rendered), secrets: rendered.secrets, ..Rendered::default() };
    hooks.recover_secrets(namespace);
    let is_whole = hooks.all().all(|hook| hook.withheld.is_none());
    is_whole.then_some(Rendered { secrets: hooks.secrets, ..rendered })
}
