//! Which revisions are deleted.

use super::{History, RunResult, store};
use crate::kinds::quota;
use crate::model::kind::RESOURCE_QUOTA;
use crate::model::{Action, Change, Live, Note, Problem, Quantity, Query, Resource};
use crate::sync::{Entry, RunContext};

/// `results` are those of all revisions, newest first; a damaged one has none. Returns the places of those to delete.
/// A run of failures must not push out the last revision that is worth going back to.
pub fn expired(results: &[Option<RunResult>], limit: usize) -> Vec<usize> {
    let spared = last_success(results).filter(|place| *place >= limit && limit > 1);
    let kept = limit - usize::from(spared.is_some());
    (kept..results.len()).filter(|place| Some(*place) != spared).collect()
}

/// The place of the revision that first makes room in a quota: the oldest, but the last success only when it is alone.
pub fn first_to_go(results: &[Option<RunResult>]) -> Option<usize> {
    let last_success = last_success(results);
    (0..results.len()).rfind(|place| Some(*place) != last_success).or(last_success)
}

fn last_success(results: &[Option<RunResult>]) -> Option<usize> {
    results.iter().position(|result| *result == Some(RunResult::Succeeded))
}

/// Members come before revisions in a quota of Secrets, so this deletes the oldest revisions if the plan says so.
/// Returns how many Secrets fit beside the members, if that is limited.
pub async fn free_secret_quota(
    context: &RunContext,
    history: &mut History,
    quotas: &[Live],
    entry: &Entry<'_>,
) -> Result<Option<Quantity>, Problem> {
    let RunContext { cluster, set, .. } = context;
    let secrets = Resource::secrets();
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

    let blocked = changes().filter(|it| it.notes.contains(&Note::NeedsRevisionsDeleted)).count();
    let mut deleted = Vec::new();
    while deleted.len() < blocked
        && room.is_none_or(|room| room < Quantity::default())
        && let Some(place) = first_to_go(&history.results())
    {
        let oldest = history.stored.remove(place);
        room = room.map(|room| room + Quantity::whole(oldest.secrets.len()));
        deleted.extend(oldest.secrets);
    }
    store::delete(cluster, set, deleted.iter().collect()).await.map_err(|it| it.problem("delete old revisions"))?;
    Ok(room)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn result(letter: char) -> Option<RunResult> {
        match letter {
            's' => Some(RunResult::Succeeded),
            'f' => Some(RunResult::Failed),
            _ => None,
        }
    }

    #[test]
    fn the_last_success_is_the_last_to_make_room() {
        for (results, expected) in [("", None), ("s", Some(0)), ("ss", Some(1)), ("f?s", Some(1)), ("fsf", Some(2))] {
            assert_eq!(first_to_go(&Vec::from_iter(results.chars().map(result))), expected, "{results}");
        }
    }

    #[test]
    fn the_newest_are_kept_with_the_last_success_among_them() {
        for (results, limit, expected) in [
            ("sss", 10, &[][..]),
            ("ssss", 2, &[2, 3]),
            ("fsss", 2, &[2, 3]),
            ("ff?ss", 3, &[2, 4]),
            ("ffff", 3, &[3]),
            ("fs", 1, &[1]),
            ("sf", 0, &[0, 1]),
        ] {
            assert_eq!(expired(&Vec::from_iter(results.chars().map(result)), limit), expected, "{results} {limit}");
        }
    }
}
