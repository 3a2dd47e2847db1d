//! Writes the revision of a run: all of it before the first member is written, and its result at the end. It also
//! deletes the old ones.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::task::spawn_blocking;

use super::revision::Chart;
use super::store::{self, PART_BYTES};
use super::{Content, History, Revision, RunResult};
use crate::kinds::quota;
use crate::model::kind::RESOURCE_QUOTA;
use crate::model::words::count;
use crate::model::{Action, ApiError, Change, Code, Live, Note, Outcome, Problem, Quantity, Query, Rendered, Resource};
use crate::plan::applied_template;
use crate::sync::{Entry, Event, Fault, Journal, RunContext};
use crate::template::git;

const DEFAULT_LIMIT: usize = 10;
/// The run that has failed, the one before it, and the last success.
const KEPT_FOR_UNDO: usize = 3;
/// Long enough for a large Secret on a slow line. The run goes on without its record after that.
const RETRY_TIMEOUT: Duration = Duration::from_secs(20);

/// What is known of a revision before its run.
#[derive(Clone, Default)]
pub struct Provenance {
    pub revision: Revision,
    pub variables: Map<String, Value>,
    /// Where to ask git for the commit.
    pub folder: Option<PathBuf>,
}

#[derive(Default)]
pub struct Recorder {
    provenance: Provenance,
    limit: usize,
    /// As it was when the lock had been taken.
    history: Option<Result<History, ApiError>>,
    quotas: Vec<Live>,
    has_begun: bool,
    /// A failure is rolled back, which needs the revision before it.
    pub may_be_undone: bool,
    written: Option<Revision>,
}

impl Recorder {
    /// `limit` overrides the policy of the revision.
    pub fn new(mut provenance: Provenance, limit: Option<usize>) -> Self {
        let limit = limit.or(provenance.revision.policy.history).unwrap_or(DEFAULT_LIMIT);
        provenance.revision.policy.history = Some(limit);
        Self { provenance, limit, ..Self::default() }
    }

    /// The number of the revision, if one was stored.
    pub fn number(&self) -> Option<u32> {
        self.written.as_ref().map(|revision| revision.number)
    }

    /// Whether the history goes back to the set's first install, and no run before this one has succeeded.
    pub fn has_never_succeeded(&self) -> bool {
        let Some(Ok(history)) = &self.history else { return false };
        history.revisions().any(|revision| revision.is_first_install)
            && history.stored.iter().all(|it| it.revision.as_ref().is_ok_and(|it| it.result != RunResult::Succeeded))
    }

    /// The recorder for the rollback of this run, and the objects of the revision before this run.
    pub async fn for_undo(&self, context: &RunContext) -> (Self, Option<Rendered>) {
        let mut provenance = Provenance::default();
        let mut rendered = None;
        if let Some(Ok(history)) = &self.history
            && let Some(previous) = history.latest()
            && let Ok(content) =
                history.read(&context.cluster.retrying_for(RETRY_TIMEOUT), previous, &context.registry).await
        {
            provenance = Provenance::of_rollback(previous, content.variables);
            rendered = Some(content.rendered);
        }
        let revision = &mut provenance.revision;
        revision.is_rollback = true;
        revision.rollback_to = None;
        revision.policy = self.provenance.revision.policy.clone();
        (Self::new(provenance, None), rendered)
    }

    async fn store(&mut self, context: &RunContext, entry: Entry<'_>) -> Result<(), Problem> {
        let cluster = context.cluster.retrying_for(RETRY_TIMEOUT);
        let set = &context.set;
        let history = match &mut self.history {
            Some(Ok(history)) => history,
            Some(Err(error)) if self.limit > 0 => return Err(error.problem("list Secrets")),
            _ => return Ok(()),
        };
        let number = history.stored.first().map_or(0, |latest| latest.number).checked_add(1);
        let room = free_secret_quota(context, history, &self.quotas, &entry).await?;
        let (Some(number), 1..) = (number, self.limit) else { return Ok(()) };

        let rendered = applied_template(entry.inputs);
        let mut changes = entry.changes;
        let mut revision = Revision { number, summary: entry.summary, ..self.provenance.revision.clone() };
        revision.is_first_install = entry.inputs.observed.members().next().is_none();
        revision.time = cluster.now().round(jiff::Unit::Second).unwrap_or_default();
        revision.message = revision.message.map(|message| context.secrets.scrub(&message));
        for release in &rendered.releases {
            revision
                .charts
                .extend(release.charts.iter().map(|it| Chart { release: release.id.clone(), chart: it.clone() }));
        }
        for change in &mut changes {
            change.outcome = Outcome::Planned;
        }
        revision.note_jobs(&changes);
        let variables = self.provenance.variables.clone();
        let owned = context.clone();
        let records = entry.plan.inventory_after.releases.iter();
        let not_installed = records.filter(|(_, record)| !record.installed).map(|(key, _)| key.clone()).collect();
        let encode =
            move || Content::new(&owned.set, variables, rendered, not_installed, changes, &owned.secrets).encode();
        let bytes = spawn_blocking(encode).await.map_err(std::io::Error::other).flatten();
        let bytes = bytes.map_err(|error| Problem::new(Code::SystemError, error.to_string()))?;
        revision.parts = bytes.len().div_ceil(PART_BYTES);
        if room.is_some_and(|room| room < Quantity::whole(revision.parts)) {
            let message = "the quota of Secrets has no room for it beside the members";
            return Err(Problem::new(Code::QuotaExceeded, message));
        }
        if let Err(error) = store::write(&cluster, set, &revision, &bytes, entry.inventory_uid).await {
            // A part of it would be of no use, and take up a quota.
            if let Ok(written) = History::list(&cluster.best_effort(), set).await {
                let parts = written.stored.iter().filter(|it| it.number == number).flat_map(|it| &it.secrets);
                let _ = store::delete(&cluster.best_effort(), set, parts.collect()).await;
            }
            return Err(error.scrubbed(&context.secrets).problem("create a Secret"));
        }
        self.written = Some(revision);
        Ok(())
    }

    async fn delete_expired(&self, context: &RunContext) -> Result<(), ApiError> {
        let Some(Ok(history)) = &self.history else { return Ok(()) };
        let results: Vec<_> = self.written.iter().map(|it| Some(it.result)).chain(history.results()).collect();
        let has_failed = self.written.as_ref().is_some_and(|it| it.result == RunResult::Failed);
        let limit = if has_failed && self.may_be_undone { self.limit.max(KEPT_FOR_UNDO) } else { self.limit };
        let offset = usize::from(self.written.is_some());
        let expired: Vec<_> = expired(&results, limit).iter().map(|index| &history.stored[index - offset]).collect();
        let secrets = expired.iter().flat_map(|stored| &stored.secrets).collect();
        store::delete(&context.cluster.best_effort(), &context.set, secrets).await?;
        if expired.len() > 1 || self.limit == 0 && !expired.is_empty() {
            let deleted = count(expired.len(), "revision");
            context.emit(Event::Note(format!("deleted {deleted}, since the history keeps {}", self.limit)));
        }
        Ok(())
    }
}

impl Provenance {
    /// A rollback applies what the commit and the variables of its target made.
    pub fn of_rollback(target: &Revision, variables: Map<String, Value>) -> Self {
        let Revision { number, commit, dirty, environment, .. } = target.clone();
        let rollback_to = Some(number);
        let revision = Revision { commit, dirty, environment, is_rollback: true, rollback_to, ..Revision::default() };
        Self { revision, variables, folder: None }
    }
}

impl Journal for Recorder {
    async fn prepare(&mut self, context: &RunContext) {
        let cluster = context.cluster.retrying_for(RETRY_TIMEOUT);
        let set = &context.set;
        let is_on = self.limit > 0;
        let folder = self.provenance.folder.clone();
        let quotas = Query::new(&Resource::quotas(), Some(&set.namespace));
        let (history, quotas, review, checkout) = tokio::join!(
            History::list(&cluster, set),
            cluster.list(&quotas),
            async { if is_on { cluster.review_user().await.ok() } else { None } },
            spawn_blocking(move || if is_on { git::checkout(&folder?) } else { None }),
        );
        self.history = Some(history);
        self.quotas = quotas.unwrap_or_default();
        let revision = &mut self.provenance.revision;
        revision.user = review.and_then(|it| Some(it.body()["status"]["userInfo"]["username"].as_str()?.into()));
        if let Ok(Some(checkout)) = checkout {
            revision.commit = Some(checkout.commit);
            revision.dirty = checkout.is_dirty;
        }
    }

    async fn begin(&mut self, context: &RunContext, entry: Entry<'_>) {
        self.has_begun = true;
        if let Err(problem) = self.store(context, entry).await
            && problem.code != Code::Interrupted
        {
            let hint = format!(
                "history needs to list, create, patch and delete Secrets in namespace {}, and room in its quota; \
                 `history: 0` in the Template, or --history 0, turns it off",
                context.set.namespace
            );
            warn(context, problem.about("this run is not recorded").hint(hint));
        }
    }

    async fn end(&mut self, context: &RunContext, changes: &[Change], result: &Result<(), Fault>) {
        let result = match result {
            Ok(()) => RunResult::Succeeded,
            Err(Fault::Failed(_)) => RunResult::Failed,
            Err(Fault::Stopped) => RunResult::Interrupted,
        };
        if let Some(revision) = &mut self.written {
            revision.conclude(result, changes);
        }
        let update = async {
            let cluster = match result {
                RunResult::Interrupted => context.cluster.uncancellable(),
                _ => context.cluster.retrying_for(RETRY_TIMEOUT),
            };
            if let Some(revision) = &self.written
                && let Err(error) = store::update(&cluster, &context.set, revision).await
            {
                let problem = error.problem(format!("store the result of revision {}", revision.number));
                warn(context, problem.hint("it shows as interrupted, and `rollback --to` still takes it"));
            }
        };
        let prune = async {
            if self.has_begun
                && result != RunResult::Interrupted
                && let Err(error) = self.delete_expired(context).await
            {
                warn(context, error.problem("delete old revisions").hint("the next sync that writes tries again"));
            }
        };
        tokio::join!(update, prune);
    }
}

fn warn(context: &RunContext, problem: Problem) {
    context.emit(Event::Warning(Problem { code: Code::HistoryNotRecorded, ..problem }));
}

/// `results` are those of all revisions, newest first; a damaged one has none. Returns the indexes of those to delete.
/// A run of failures must not push out the last revision that is worth going back to.
fn expired(results: &[Option<RunResult>], limit: usize) -> Vec<usize> {
    let kept_success = last_success(results).filter(|index| *index >= limit && limit > 1);
    let kept = limit - usize::from(kept_success.is_some());
    (kept..results.len()).filter(|index| Some(*index) != kept_success).collect()
}

/// The index of the revision that first makes room in a quota: the oldest, but the last success only when it is alone.
fn first_to_go(results: &[Option<RunResult>]) -> Option<usize> {
    let last_success = last_success(results);
    (0..results.len()).rfind(|index| Some(*index) != last_success).or(last_success)
}

fn last_success(results: &[Option<RunResult>]) -> Option<usize> {
    results.iter().position(|result| *result == Some(RunResult::Succeeded))
}

/// Members come before revisions in a quota of Secrets, so this deletes the oldest revisions if the plan says so.
/// Returns how many Secrets fit beside the members, if that is limited.
async fn free_secret_quota(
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
        && let Some(index) = first_to_go(&history.results())
    {
        let oldest = history.stored.remove(index);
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
