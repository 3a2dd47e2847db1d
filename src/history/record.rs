//! Writes the revision of a run: all of it before the first member is written, and its result at the end.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::task::spawn_blocking;

use super::revision::Chart;
use super::store::{self, PART_BYTES};
use super::{
    Choice, Content, History, Provenance, Reason, Revision, RunError, RunResult, Standing, Timeline, WayBack, rename,
    retention,
};
use crate::model::words::count;
use crate::model::{
    ApiError, Change, Code, Live, ObjectId, Outcome, Problem, Problems, Query, Rendered, Resource, SetId,
};
use crate::plan::{Inputs, LastRun, applied_template, is_ready};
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
    /// The run waits for the whole set, or for the only part that has not been seen working.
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
        let (Some(history), false) = (self.history(), self.has_begun) else { return };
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
                    Ok(Some((copies, old_set))) => (self.history, old_name) = (Some(Ok(copies)), Some(old_set)),
                    Err(Fault::Stopped) => return Err(Fault::Stopped),
                    Err(Fault::Failed(Problems(problems))) => {
                        warn(context, problems[0].clone().about("the history of the set's old name is not copied"));
                        self.history = Some(History::list(cluster, set).await);
                    }
                }
            }
            _ => {}
        }
        let new = if self.limit > 0 { self.new_revision(context, &entry, old_name).await? } else { None };
        let Some(Ok(history)) = &mut self.history else { return Ok(()) };
        retention::free_secret_quota(context, history, &self.quotas, &entry, new.as_ref().map(|(it, _)| it)).await?;
        let Some((revision, bytes)) = new else { return Ok(()) };
        if let Err(error) = store::write(cluster, set, &revision, &bytes, entry.inventory_uid).await {
            // A part of it would be of no use, and take up a quota.
            if let Ok(written) = History::list(&cluster.best_effort(), set).await {
                let parts = written.stored.iter().filter(|it| it.number == revision.number).flat_map(|it| &it.secrets);
                let _ = store::delete(&cluster.best_effort(), set, parts.collect()).await;
            }
            return Err(Fault::unless_stopped(&error, error.scrubbed(&context.secrets).problem("create a Secret")));
        }
        let options = entry.inputs.options;
        self.vouches = (options.wait || self.is_awaited_later) && !revision.is_unproven;
        self.written = Some(revision);
        Ok(())
    }

    /// With its content, encoded. `old_name` is that of a set which it takes the place of.
    async fn new_revision(
        &self,
        context: &RunContext,
        entry: &Entry<'_>,
        old_name: Option<SetId>,
    ) -> Result<Option<(Revision, Vec<u8>)>, Fault> {
        let Some(history) = self.history() else { return Ok(None) };
        let Some(number) = history.stored.first().map_or(0, |latest| latest.number).checked_add(1) else {
            return Ok(None);
        };
        let Entry { inputs, plan, summary, .. } = *entry;
        let mut changes = entry.changes.clone();
        for change in &mut changes {
            change.outcome = Outcome::Planned;
        }
        let mut revision = Revision { number, summary, ..self.provenance.revision.clone() };
        revision.note_jobs(&changes);
        revision.is_first_install = inputs.observed.members().next().is_none() && old_name.is_none();
        revision.is_partial = inputs.options.is_partial();
        revision.time = jiff::Timestamp::from_second(context.cluster.now().as_second()).unwrap_or_default();
        revision.message = revision.message.map(|message| context.secrets.scrub(&message));
        let mut rendered = applied_template(inputs);
        // A member that a partial sync finds missing, and leaves so, still belongs to the set.
        let absent = BTreeSet::from_iter(inputs.desired().absent());
        if let (Some(latest), true) = (history.latest(), revision.is_partial && !absent.is_empty())
            && let Some(earlier) = history.read_unless_damaged(context, latest).await?
        {
            let missing = Vec::from_iter(earlier.objects().filter(|it| absent.contains(&it.id())).cloned());
            revision.is_unproven = !missing.is_empty();
            rendered.manifests.extend(missing);
        }
        for release in &rendered.releases {
            let chart = |chart: &_| Chart { release: release.id.clone(), chart: Clone::clone(chart) };
            revision.charts.extend(release.charts.iter().map(chart));
        }
        let is_renamed =
            |change: &&Change| change.adopted_from().zip(old_name.as_ref()).is_some_and(|(a, b)| a.name == b.name);
        let adopted = changes.iter().filter(|change| change.adopted_from().is_some() && !is_renamed(change));
        let not_own: BTreeSet<ObjectId> =
            adopted.map(|it| &it.id).chain(plan.handed_over.iter().map(|(id, _)| id)).cloned().collect();
        let records = plan.inventory_after.releases.iter();
        let not_installed = records.filter(|(_, record)| !record.installed).map(|(key, _)| key.clone()).collect();
        let variables = self.provenance.variables.clone();
        let owned = context.clone();
        let describing = spawn_blocking(move || {
            let mut content = Content::of_objects(rendered, &owned).with_changes(changes, variables, &owned);
            (content.not_installed, content.not_own) = (not_installed, not_own);
            (content.digest(), content)
        });
        let needs_look = self.may_be_undone || history.latest().is_some_and(|latest| !latest.was_seen_working);
        revision.found_unready = needs_look && !inputs.observed.is_ready();
        let (digest, mut content) = describing.await.map_err(system_error)?;
        if revision.is_partial || revision.digest.is_none() {
            revision.set_digest(digest, content.changes_more_than_its_digest());
        }
        self.place_in_history(&mut revision, history, entry);

        // The revisions between this one and where a rollback would go may expire before it.
        let timeline = Timeline([&revision].into_iter().chain(history.revisions()).collect());
        if let (Some(latest), Some(target)) = (history.latest(), timeline.target(None))
            && latest.number > target.since
            && let Some(earlier) = history.read_unless_damaged(context, latest).await?
        {
            content.earlier.extend(earlier.arrivals(latest.number).filter(|it| it.revision > target.since));
        }
        let bytes = spawn_blocking(move || content.encode()).await.map_err(system_error)?.map_err(system_error)?;
        revision.parts = bytes.len().div_ceil(PART_BYTES);
        Ok(Some((revision, bytes)))
    }

    /// Notes what follows for a new revision from the one before it.
    fn place_in_history(&self, revision: &mut Revision, history: &History, entry: &Entry) {
        let Inputs { observed, options, .. } = entry.inputs;
        let is_recorded = observed.inventory.as_ref().is_none_or(|it| !matches!(it.last_run, LastRun::Unrecorded(_)));
        let latest = if is_recorded { history.latest() } else { None };
        // As it stands once this run has seen the set, and before it is rolled back.
        let seen = Revision { number: revision.number, found_unready: revision.found_unready, ..Revision::default() };
        let timeline = Timeline([&seen].into_iter().chain(history.revisions()).collect());
        let standing = latest.map(|latest| timeline.standing(latest));
        if revision.is_partial && standing != Some(Standing::Good) {
            let mut left_alone = entry.plan.members.values().filter(|member| member.is_held).map(|it| &it.live);
            // What `--no-prune` leaves is on its way out, and has only to work. So has a set with no history.
            let may_be_seen = options.only.is_empty() || history.stored.is_empty();
            let is_seen = |live: &Option<Live>| may_be_seen && live.iter().all(|live| is_ready(live, observed.read_at));
            revision.is_unproven |= !left_alone.all(is_seen);
        }
        if self.may_be_undone && is_recorded {
            let usable = if matches!(standing, Some(Standing::Good | Standing::NeverReady)) { latest } else { None };
            revision.back_to = history.timeline().unfinished_target(revision).or(usable).map(|it| it.number);
        }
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
    let history = History::list(&cluster, &context.set).await;
    let Some(latest) = history.iter().filter_map(History::latest).find(|latest| latest.number == number) else {
        return;
    };
    let revision = Revision { was_seen_working: works, is_unproven: !works, ..latest.clone() };
    if let Err(error) = store::update(&cluster, &context.set, &revision).await {
        warn(
            context,
            error.problem(format!("store whether revision {number} is good")).hint("the next --wait tries again"),
        );
    }
}

fn warn(context: &RunContext, problem: Problem) {
    context.emit(Event::Warning(Problem { code: Code::HistoryNotRecorded, ..problem }));
}

fn system_error(error: impl ToString) -> Problem {
    Problem::new(Code::SystemError, error.to_string())
}
