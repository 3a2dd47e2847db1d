//! Writes the revision of a run: all of it before the first member is written, and its result at the end.

use std::time::Duration;

use tokio::task::spawn_blocking;

use super::draft::Draft;
use super::store;
use super::{Choice, Content, History, Provenance, Reason, Revision, RunError, RunResult, WayBack, rename, retention};
use crate::model::words::count;
use crate::model::{ApiError, Change, Code, Live, Problem, Problems, Query, Rendered, Resource};
use crate::plan::{Inputs, LastRun, applied_template};
use crate::sync::{Entry, Event, Fault, Journal, RunContext};

const DEFAULT_LIMIT: usize = 10;
/// The run that has failed, the one before it, and the last good one.
const KEPT_FOR_UNDO: usize = 3;
/// Long enough for a large Secret on a slow line. The run goes on without its record after that.
const RETRY_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Recorder {
    provenance: Provenance,
    limit: usize,
    /// As it was when the lock had been taken, or else when the plan was made, if that has looked.
    history: Option<Result<History, ApiError>>,
    quotas: Vec<Live>,
    has_begun: bool,
    /// A failure is rolled back, which needs the revision before it.
    pub may_be_undone: bool,
    /// The set is awaited after its run, which is unfinished until then.
    pub is_awaited_later: bool,
    /// If the run succeeds, it has seen all of its revision working.
    vouches: bool,
    written: Option<Revision>,
}

impl Recorder {
    /// `limit` overrides the policy of the revision.
    pub fn new(mut provenance: Provenance, limit: Option<usize>) -> Self {
        let limit = limit.or(provenance.revision.policy.history).unwrap_or(DEFAULT_LIMIT);
        provenance.revision.policy.history = Some(limit);
        Self { provenance, limit, ..Self::default() }
    }

    pub fn with_history(self, history: Option<History>) -> Self {
        Self { history: history.map(Ok), ..self }
    }

    /// The number of the revision, if one was stored.
    pub fn number(&self) -> Option<u32> {
        self.written.as_ref().map(|revision| revision.number)
    }

    /// Whether the history goes back to the set's first install, and no run before this one has succeeded.
    pub fn has_never_succeeded(&self) -> bool {
        self.history().is_some_and(|history| {
            history.revisions().any(|revision| revision.is_first_install)
                && history.stored.iter().all(|it| it.revision.as_ref().is_ok_and(|it| !it.is_finished()))
        })
    }

    /// After a failure: the way to where an earlier run was to go back to, and did not.
    pub async fn unfinished_rollback(&self, context: &RunContext) -> Result<Option<WayBack>, Fault> {
        let Some(before) = self.history() else { return Ok(None) };
        // With nothing to write, it has failed because the set is not ready.
        let idle = Revision { found_unready: true, ..Revision::default() };
        let Some(target) = before.timeline().unfinished_target(self.written.as_ref().unwrap_or(&idle)) else {
            return Ok(None);
        };
        let reason = Reason::Finishes(before.stored[0].number);
        let history = History::require(&context.cluster, &context.set).await?;
        history.way_back(context, Choice::new(target, reason)).await.map(Some)
    }

    /// What is known of the rollback of this run, and the objects of the revision before this run.
    pub async fn before_run(&self, context: &RunContext) -> (Provenance, Option<Rendered>) {
        let mut provenance = Provenance::default();
        let mut rendered = None;
        if let Some(history) = self.history()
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
        revision.back_to = self.written.as_ref().and_then(|failed| failed.back_to);
        if revision.back_to.is_none() {
            revision.digest = None;
        }
        (provenance, rendered)
    }

    /// The recorder for the rollback of this run.
    pub fn for_rollback(&self, mut provenance: Provenance) -> Self {
        provenance.revision.policy = self.provenance.revision.policy.clone();
        provenance.revision.run.clone_from(&self.provenance.revision.run);
        Self::new(provenance, None)
    }

    /// After a run with nothing to change: it has seen whether the latest revision works, if that is what the set has.
    /// The revisions that are too many go.
    pub async fn settle(&self, context: &RunContext, inputs: Inputs<'_>, result: &Result<(), Fault>) {
        if self.has_begun {
            return;
        }
        let Some(history) = self.history() else { return };
        let Inputs { options, observed, .. } = inputs;
        let is_unready = |problem: &Problem| matches!(problem.code, Code::NotReady | Code::ObjectFailed);
        if let Some(latest) = history.latest().filter(|latest| !latest.was_seen_working)
            && self.limit > 0
            && options.only.is_empty()
        {
            let is_good = history.timeline().is_good(latest);
            let is_news = match result {
                // A set in which nothing has a status cannot be found unready later.
                Ok(()) if is_good => options.wait && observed.live_members().any(|it| !it.body()["status"].is_null()),
                Ok(()) => options.wait && !options.no_prune || observed.is_ready(),
                Err(Fault::Failed(Problems(errors))) => is_good && errors.iter().any(is_unready),
                Err(Fault::Stopped) => false,
            };
            if is_news && latest.has_objects(&Content::of_objects(applied_template(inputs), context).digest()) {
                store_verdict(context, latest.number, result.is_ok()).await;
            }
        }
        if result.is_ok() {
            self.delete_expired(context).await;
        }
    }

    fn history(&self) -> Option<&History> {
        self.history.as_ref()?.as_ref().ok()
    }

    async fn store(&mut self, context: &RunContext, entry: Entry<'_>) -> Result<(), Fault> {
        let context = &RunContext { cluster: context.cluster.retrying_for(RETRY_TIMEOUT), ..context.clone() };
        let RunContext { cluster, set, .. } = context;
        let mut old_name = None;
        match &self.history {
            Some(Err(error)) if self.limit > 0 => {
                return Err(Fault::unless_stopped(error, error.problem("list Secrets")));
            }
            Some(Ok(history)) if self.limit > 0 && history.stored.is_empty() => {
                match rename::copy_history(context, &entry).await {
                    Ok(None) => {}
                    Ok(Some((copies, old_set))) => {
                        self.history = Some(Ok(copies));
                        old_name = Some(old_set);
                    }
                    Err(Fault::Stopped) => return Err(Fault::Stopped),
                    Err(Fault::Failed(Problems(problems))) => {
                        if let Some(problem) = problems.into_iter().next() {
                            warn(context, problem.about("the history of the set's old name is not copied"));
                        }
                        self.history = Some(History::list(cluster, set).await);
                    }
                }
            }
            _ => {}
        }
        let mut new = None;
        if self.limit > 0
            && let Some(history) = self.history()
        {
            let draft = Draft { provenance: &self.provenance, history, may_be_undone: self.may_be_undone };
            new = draft.revision(context, &entry, old_name).await?;
        }
        let Some(Ok(history)) = &mut self.history else { return Ok(()) };
        retention::free_secret_quota(context, history, &self.quotas, &entry, new.as_ref().map(|(it, _)| it)).await?;
        let Some((revision, bytes)) = new else { return Ok(()) };
        if let Err(error) = store::write(cluster, set, &revision, &bytes, entry.inventory_uid).await {
            // A part of it would be of no use, and take up a quota.
            if let Ok(written) = History::list(&cluster.best_effort(), set).await {
                let parts = written.stored.iter().filter(|it| it.number == revision.number).flat_map(|it| &it.secrets);
                let _ = store::delete(&cluster.best_effort(), set, parts.collect()).await;
            }
            return Err(context.fault(error, "create a Secret"));
        }
        let options = entry.inputs.options;
        self.vouches = (options.wait || self.is_awaited_later) && !revision.is_unproven;
        self.written = Some(revision);
        Ok(())
    }

    async fn delete_expired(&self, context: &RunContext) {
        let Some(history) = self.history() else { return };
        let has_failed = self.written.as_ref().is_some_and(|it| it.result == RunResult::Failed);
        let limit = if has_failed && self.may_be_undone { self.limit.max(KEPT_FOR_UNDO) } else { self.limit };
        let expired = retention::expired(history, self.written.as_ref(), limit);
        let secrets = expired.iter().flat_map(|stored| &stored.secrets).collect();
        if let Err(error) = store::delete(&context.cluster.best_effort(), &context.set, secrets).await {
            warn(context, error.problem("delete old revisions").hint("the next sync that writes tries again"));
        } else if expired.len() > usize::from(self.written.is_some()) {
            let deleted = count(expired.len(), "revision");
            context.emit(Event::Note(format!("deleted {deleted}, since the history keeps {}", self.limit)));
        }
    }
}

impl Journal for Recorder {
    async fn prepare(&mut self, context: &RunContext) {
        let cluster = context.cluster.retrying_for(RETRY_TIMEOUT);
        let set = &context.set;
        let is_on = self.limit > 0;
        let files = self.provenance.files.clone();
        let quotas = Query::new(&Resource::quotas(), Some(&set.namespace));
        let (history, quotas, review, checkout) = tokio::join!(
            History::list(&cluster, set),
            cluster.list(&quotas),
            async { if is_on { cluster.review_user().await.ok() } else { None } },
            spawn_blocking(move || if is_on { files?.checkout() } else { None }),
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

    /// A rollback that finds its work done still leaves a revision, or finishes another rollback.
    fn wants_empty_plan(&self) -> bool {
        let planned = &self.provenance.revision;
        let is_there = |latest: &Revision| latest.is_finished() && latest.digest == planned.digest;
        let is_whole_rollback = planned.rollback_to.is_some() && !planned.is_partial;
        is_whole_rollback && self.limit > 0 && self.history().and_then(History::latest).is_some_and(|it| !is_there(it))
    }

    fn last_run(&self, has_succeeded: bool) -> Option<LastRun> {
        let is_unrecorded =
            if self.has_begun { self.written.is_none() } else { self.limit == 0 || self.history().is_none() };
        Some(match &self.written {
            _ if is_unrecorded => LastRun::Unrecorded(self.provenance.revision.run.clone().unwrap_or_default()),
            Some(revision) if has_succeeded && !revision.is_rollback && !revision.is_unproven => LastRun::Settled,
            _ => LastRun::Unsettled,
        })
    }

    async fn begin(&mut self, context: &RunContext, entry: Entry<'_>) {
        self.has_begun = true;
        let Err(Fault::Failed(Problems(problems))) = self.store(context, entry).await else { return };
        let hint = format!(
            "history needs to list, create, patch and delete Secrets in namespace {}, and room in its quota; \
             `history: 0` in the Template, or --history 0, turns it off",
            context.set.namespace
        );
        for problem in problems {
            warn(context, problem.about("this run is not recorded").hint(&hint));
        }
    }

    async fn end(&mut self, context: &RunContext, changes: &[Change], result: &Result<(), Fault>) {
        if std::mem::take(&mut self.is_awaited_later) && result.is_ok() {
            return;
        }
        let (result, errors) = match result {
            Ok(()) => (RunResult::Succeeded, Vec::new()),
            Err(Fault::Failed(Problems(errors))) => (RunResult::Failed, RunError::all(errors, context)),
            Err(Fault::Stopped) => (RunResult::Interrupted, Vec::new()),
        };
        if let Some(revision) = &mut self.written {
            revision.conclude(result, changes);
            revision.errors = errors;
            revision.was_seen_working = self.vouches && result == RunResult::Succeeded;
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
            if self.has_begun && result != RunResult::Interrupted {
                self.delete_expired(context).await;
            }
        };
        tokio::join!(update, prune);
    }
}

async fn store_verdict(context: &RunContext, number: u32, works: bool) {
    let cluster = context.cluster.best_effort();
    // Another run may have come since the plan was made, or may have ended the one that the revision belongs to.
    let stored = async {
        let history = History::list(&cluster, &context.set).await?;
        if let Some(latest) = history.latest().filter(|latest| latest.number == number) {
            let revision = Revision { was_seen_working: works, is_unproven: !works, ..latest.clone() };
            store::update(&cluster, &context.set, &revision).await?;
        }
        Ok::<_, ApiError>(())
    };
    if let Err(error) = stored.await {
        let problem = error.problem(format!("store whether revision {number} is good"));
        warn(context, problem.hint("the next --wait tries again"));
    }
}

fn warn(context: &RunContext, problem: Problem) {
    context.emit(Event::Warning(Problem { code: Code::HistoryNotRecorded, ..problem }));
}
