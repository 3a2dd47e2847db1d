//! Which revisions go, when there are too many or a quota has no room.

use super::store::{self, Stored};
use super::{History, Revision, Timeline};
use crate::kinds::quota;
use crate::model::kind::RESOURCE_QUOTA;
use crate::model::{Action, Change, Code, Live, Note, Problem, Quantity, Query, Resource};
use crate::sync::{Entry, RunContext};

/// The revisions of `history`, by index, in the order in which they go: the oldest first, but where a rollback would go,
/// or has just gone, last. `new` is not stored among them.
fn order_of_going(history: &History, new: Option<&Revision>) -> Vec<usize> {
    let timeline = Timeline(new.into_iter().chain(history.revisions()).collect());
    let target = match timeline.0.first() {
        Some(latest) if latest.is_rollback => Some(latest.went_back_to()),
        _ => timeline.target(None).map(|choice| choice.revision.number),
    };
    let mut order = Vec::from_iter((0..history.stored.len()).rev());
    order.sort_by_key(|index| (new.is_none() && *index == 0, Some(history.stored[*index].number) == target));
    order
}

/// Those that are too many beside `new`. A run of failures does not push out the one that is worth going back to.
pub fn expired<'a>(history: &'a History, new: Option<&Revision>, limit: usize) -> Vec<&'a Stored> {
    let excess = (history.stored.len() + usize::from(new.is_some())).saturating_sub(limit);
    order_of_going(history, new).into_iter().take(excess).map(|index| &history.stored[index]).collect()
}

/// In a quota of Secrets the members come first, then `new`, and then the old revisions, of which this deletes as many
/// as it must. It fails if `new` cannot fit.
pub async fn free_secret_quota(
    context: &RunContext,
    history: &mut History,
    quotas: &[Live],
    entry: &Entry<'_>,
    new: Option<&Revision>,
) -> Result<(), Problem> {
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
    let room = free.into_iter().min().map(|free| free - Quantity::whole(changes().filter(is_new_secret).count()));
    let has_room = |freed, wanted| room.map(|room| room + Quantity::whole(freed) >= Quantity::whole(wanted));

    let parts = new.map_or(0, |revision| revision.parts);
    let fits = has_room(history.stored.iter().map(|stored| stored.secrets.len()).sum(), parts) != Some(false);
    let blocked = changes().filter(|it| it.notes.contains(&Note::NeedsRevisionsDeleted)).count();
    let mut going = Vec::new();
    let mut freed = 0;
    for index in order_of_going(history, new) {
        let is_for_members = freed < blocked && has_room(freed, 0) != Some(true);
        if is_for_members || fits && parts > 0 && has_room(freed, parts) == Some(false) {
            freed += history.stored[index].secrets.len();
            going.push(history.stored[index].number);
        }
    }
    let gone = Vec::from_iter(history.stored.extract_if(.., |stored| going.contains(&stored.number)));
    let deleted = store::delete(cluster, set, gone.iter().flat_map(|stored| &stored.secrets).collect()).await;
    deleted.map_err(|error| error.problem("delete old revisions"))?;
    if !fits && parts > 0 {
        return Err(Problem::new(Code::QuotaExceeded, "the quota of Secrets has no room for it beside the members"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::timeline::tests::revisions;
    use crate::model::SetId;

    #[test]
    fn the_newest_are_kept_with_the_target_of_a_rollback_among_them() {
        for (text, limit, expected) in [
            ("a b c", 10, &[][..]),
            ("a b c d", 2, &[1, 2]),
            ("a b c! d! e!", 3, &[1, 3]),
            ("a b b b", 2, &[2, 3]),
            ("a b c d a<1!", 2, &[2, 3, 4]),
            ("a b c d c<3", 3, &[1, 2]),
            ("a! b! c! d!", 3, &[1]),
            ("a b!", 1, &[1]),
        ] {
            let mut all = revisions(text);
            let new = all.remove(0);
            let stored =
                |revision: Revision| Stored { number: revision.number, revision: Ok(revision), secrets: vec![] };
            let mut history = History::of(&SetId { name: "a".into(), namespace: "a".into() }, &[]);
            history.stored = all.into_iter().map(stored).collect();
            let numbers = |history, new| Vec::from_iter(expired(history, new, limit).iter().map(|it| it.number));
            assert_eq!(numbers(&history, Some(&new)), expected, "{text} {limit}");
            let mut whole = History::of(&SetId { name: "a".into(), namespace: "a".into() }, &[]);
            whole.stored = revisions(text).into_iter().map(stored).collect();
            assert_eq!(numbers(&whole, None), expected, "{text} {limit}, all stored");
        }
    }
}
