//! Members come before revisions in a quota of Secrets.

use super::{History, retention, store};
use crate::kinds::quota;
use crate::model::kind::RESOURCE_QUOTA;
use crate::model::{Action, Change, Live, Note, Problem, Quantity, Query, Resource};
use crate::sync::{Entry, RunContext};

/// Deletes the oldest revisions if the plan says so. Returns how many Secrets fit beside the members, if that is limited.
pub async fn free_secret_quota(
    context: &RunContext,
    history: &mut History,
    quotas: &[Live],
    entry: &Entry<'_>,
) -> Result<Option<Quantity>, Problem> {
    let (RunContext { cluster, set, .. }, secrets) = (context, Resource::secrets());
    let desired = entry.inputs.desired();
    let changes = || entry.changes.iter().filter(|change| change.id.namespace.as_ref() == Some(&set.namespace));
    let mut free = Vec::from_iter(quotas.iter().filter_map(|quota| quota::free(&quota.body(), &secrets)));
    // A quota that the plan writes has counted nothing yet.
    let written = changes().filter(|it| it.id.kind == RESOURCE_QUOTA).filter_map(|it| desired.find(&it.id));
    if let Some(limit) = written.filter_map(|index| quota::free(&desired[index].body, &secrets)).min() {
        let all = cluster.list(&Query::new(&secrets, Some(&set.namespace)).metadata_only()).await;
        free.push(limit - Quantity::whole(all.map_err(|error| error.problem("list Secrets"))?.len()));
    }
    let is_new_secret = |change: &&Change| change.action == Action::Create && change.id.kind.is_secret();
    let mut room = free.into_iter().min().map(|free| free - Quantity::whole(changes().filter(is_new_secret).count()));

    let (blocked, mut deleted) =
        (changes().filter(|it| it.notes.contains(&Note::NeedsRevisionsDeleted)).count(), Vec::new());
    while deleted.len() < blocked
        && room.is_none_or(|room| room < Quantity::default())
        && let Some(place) = retention::first_to_go(&history.results())
    {
        let oldest = history.stored.remove(place);
        room = room.map(|room| room + Quantity::whole(oldest.secrets.len()));
        deleted.extend(oldest.secrets);
    }
    store::delete(cluster, set, deleted.iter().collect()).await.map_err(|it| it.problem("delete old revisions"))?;
    Ok(room)
}
