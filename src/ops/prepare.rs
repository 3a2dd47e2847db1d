//! Finds the goal of one set, from its template or from its history.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::chart_cluster::ClusterForCharts;
use super::helm_handover;
use super::run::{LiveSet, PlanTarget, Prepared, PreviewSubject};
use super::{Request, RollbackOutcome, Subject, Verb};
use crate::history::{self, Choice, History, Provenance, Reason, Recorder, Revision, RolledBack, WayBack};
use crate::model::words::some_of;
use crate::model::{
    ApiError, Code, GroupKind, ObjectId, Policy, Problem, Problems, RUN, Rendered, Secrets, SetId, json,
};
use crate::plan::scope::Previous;
use crate::plan::{
    self, DesiredObjects, DroppedRelease, EarlierSets, Goal, HelmHandover, Inventories, Inventory, LastRun, Options,
};
use crate::sync::{Event, Fault, RenderAgain, RunContext, SetHeader};
use crate::template::Source;

pub struct Preparation<'a> {
    pub request: &'a Request,
    pub context: RunContext,
    /// The sets that it needs, and the inventories of its Stack: its charts see those.
    pub earlier: EarlierSets,
    pub inventories: Arc<Inventories>,
    /// For the rollback of a Stack: the first revision of what it takes back, and whether the set waits for others.
    pub rollback_before: Option<u32>,
    pub is_awaited_later: bool,
}

impl Preparation<'_> {
    /// `rollback` is told where a rollback goes.
    pub async fn of(self, subject: Subject, rollback: &mut Option<RollbackOutcome>) -> Result<Prepared, Fault> {
        let source = match subject {
            Subject::Template(source) => Some(*source),
            Subject::Named(_) => None,
        };
        match (self.request.verb, source) {
            (Verb::Sync, Some(source)) => self.sync(source).await,
            (Verb::Rollback { to }, source) => self.rollback(to, source.and_then(|it| it.policy()), rollback).await,
            (Verb::Test, source) => self.test(source).await,
            (_, source) => self.delete(source).await,
        }
    }

    /// The base stands in for the history.
    pub async fn of_preview(self, subject: PreviewSubject) -> Result<Prepared, Fault> {
        let PreviewSubject { source, base, constant_jobs, left_out } = subject;
        let Some(source) = source else {
            let header = SetHeader::read(&self.context.cluster, &self.context.set).await?;
            let goal = self.delete_goal(base.unwrap_or_default(), &header);
            return Ok(self.prepared(goal, None, header, None));
        };
        let (header, mut rendered) = self.load(source).await?;
        rendered.manifests.retain(|manifest| !left_out.contains(&manifest.id()));
        if rendered.manifests.is_empty() && !left_out.is_empty() {
            return Ok(self.prepared(Goal::Sync(DesiredObjects::default()), None, header, None));
        }
        let dropped = base.map(|base| DroppedRelease::between(&base, &mut rendered)).unwrap_or_default();
        let goal =
            resolve(run_on_change(&constant_jobs, rendered), dropped, &self.context.set, &header, &self.earlier)?;
        Ok(self.prepared(goal, None, header, None))
    }

    async fn sync(self, source: Source) -> Result<Prepared, Fault> {
        let policy = source.policy();
        let provenance = Provenance {
            revision: Revision::of_environment(source.environment()),
            variables: source.public_variables(),
            files: Some(source.input_files()),
        };
        let copy = source.to_render_again();
        let cluster = self.cluster_for_charts();
        let no_hooks = self.request.options.no_hooks;
        let rendering = goal_of_sync(&self.context, source, cluster.clone(), no_hooks, true);
        let looks_back = async { Ok(tokio::join!(self.previous(), self.history_for_sync(&cluster, policy.as_ref()))) };
        let ((header, goal), (previous, (history, rolled_back))) = tokio::try_join!(rendering, looks_back)?;
        let mut render_again = None;
        if let Some(source) = copy
            && cluster.was_used()
        {
            render_again = Some(if_outdated(source, cluster, no_hooks));
        }
        let recorder = self.recorder(provenance, policy.as_ref().or(header.policy()).cloned().unwrap_or_default());
        let journal = Some((recorder.with_history(history), rolled_back));
        Ok(Prepared { previous, render_again, ..self.prepared(goal, policy, header, journal) })
    }

    /// Only if the plan may bring back what was rolled back, or if an empty one has work to do there.
    async fn history_for_sync(
        &self,
        cluster: &ClusterForCharts,
        policy: Option<&Policy>,
    ) -> (Option<History>, Option<RolledBack>) {
        let Request { options, history: limit, .. } = self.request;
        let Ok(SetHeader { inventory: Some(inventory), .. }) = cluster.header().await else { return (None, None) };
        let may_delete = limit.is_some() || policy.is_some_and(|policy| policy.history == Some(0));
        if inventory.last_run != LastRun::Unsettled && (options.dry_run || !options.wait && !may_delete) {
            return (None, None);
        }
        let RunContext { cluster, set, .. } = &self.context;
        let history = match History::list(&cluster.best_effort(), set).await {
            Ok(history) => history,
            Err(error) => {
                if !error.is_forbidden() && error != ApiError::Stopped {
                    self.warn(Code::Unchecked, error.problem("list the set's revisions"));
                }
                return (None, None);
            }
        };
        let rolled_back =
            if inventory.is_unrecorded() { None } else { RolledBack::read(&history, &self.context).await };
        (Some(history), rolled_back)
    }

    /// With no template, the tests are those of the latest revision.
    async fn test(self, source: Option<Source>) -> Result<Prepared, Fault> {
        let RunContext { cluster, set, registry, .. } = &self.context;
        let (header, rendered) = match source {
            Some(source) => self.load(source).await?,
            None => {
                let (header, history) =
                    tokio::try_join!(SetHeader::read(cluster, set), History::require(cluster, set))?;
                (header, history.read(cluster, history.require_latest()?, registry).await?.rendered)
            }
        };
        if header.inventory.is_none() {
            return Err(Problem::new(Code::NotFound, format!("the set {set} does not exist"))
                .hint("sync it first")
                .into());
        }
        let goal = Goal::Test(plan::resolve_tests(rendered, set, &header.discovery)?);
        Ok(self.prepared(goal, None, header, None))
    }

    async fn rollback(
        self,
        to: Option<u32>,
        mut policy: Option<Policy>,
        outcome: &mut Option<RollbackOutcome>,
    ) -> Result<Prepared, Fault> {
        let context = &self.context;
        let (header, history) =
            tokio::try_join!(SetHeader::read(&context.cluster, &context.set), History::with_digests(context))?;
        let choice = match to {
            Some(number) => Choice::new(history.find(number)?, Reason::Asked),
            None => {
                history.default_target(header.inventory.as_ref(), self.rollback_before).map_err(|mut problems| {
                    if self.rollback_before.is_some()
                        && let Some(first) = problems.0.first_mut()
                    {
                        first.add_hint("to go on without this set, select the others with --only set:NAME");
                    }
                    problems
                })?
            }
        };
        let rolled_back = async { if to.is_some() { RolledBack::read(&history, context).await } else { None } };
        let (way_back, previous, rolled_back) =
            tokio::join!(history.way_back(context, choice), self.previous(), rolled_back);
        let WayBack { destination, rendered, rollback, provenance, jobs } = way_back?;
        let latest = &history.revisions().next().unwrap_or(choice.revision).policy;
        let stored = header.policy().map(|stored| Policy { history: latest.history, ..stored.clone() });
        if stored.is_none() {
            policy.get_or_insert_with(|| latest.clone());
        }
        let goal = Goal::Rollback(plan::resolve_rollback(rendered, &context.set, &header.discovery)?, rollback.into());
        *outcome = Some(RollbackOutcome { to: Some(destination), jobs, ..RollbackOutcome::default() });
        let recorder = self.recorder(provenance, policy.clone().or(stored).unwrap_or_default());
        let journal = Some((recorder.with_history(Some(history)), rolled_back));
        Ok(Prepared { previous, ..self.prepared(goal, policy, header, journal) })
    }

    async fn delete(self, source: Option<Source>) -> Result<Prepared, Fault> {
        let header = SetHeader::read(&self.context.cluster, &self.context.set).await?;
        let mut policy = source.as_ref().and_then(Source::policy);
        let mut hooks = Rendered::default();
        let mut to_helm = None;
        if let Some(inventory) = &header.inventory {
            if policy.is_none() && inventory.policy.is_none() {
                policy = self.policy_of_latest_revision().await?;
            }
            if self.request.options.to_helm.is_some() {
                to_helm = Some(self.helm_handovers(source, &header).await?.into());
            } else if !self.request.options.no_hooks && inventory.may_have_delete_hooks() {
                hooks = self.delete_hooks(inventory, source).await?;
            }
        }
        let goal = self.delete_goal(hooks, &header);
        let mut prepared = self.prepared(goal, policy, header, None);
        prepared.options.to_helm = to_helm;
        Ok(prepared)
    }

    async fn helm_handovers(&self, source: Option<Source>, header: &SetHeader) -> Result<Vec<HelmHandover>, Fault> {
        let Some(source) = source else {
            let message = "Helm's records need the values of each release, which only the template has";
            return Err(Problem::new(Code::Usage, message).hint("give it with -f").into());
        };
        let (_, rendered) = self.load(source).await?;
        let synced = self.last_synced(header).await?;
        Ok(helm_handover::of(rendered, synced, &self.context.set, &header.discovery, self.context.cluster.now())?)
    }

    /// `None`, with a warning, if no revision says what is running.
    async fn last_synced(&self, header: &SetHeader) -> Result<Option<Rendered>, Fault> {
        let RunContext { cluster, set, registry, .. } = &self.context;
        let history = History::require(cluster, set).await?;
        let is_recorded = !header.inventory.as_ref().is_some_and(Inventory::is_unrecorded);
        let latest = if is_recorded { history.latest() } else { None };
        let Some(revision) = latest else {
            let message = "the last sync has no revision, so it is unknown whether the template is what is running";
            self.warn(Code::Unchecked, Problem::new(Code::Unchecked, message).hint("`diff` shows that"));
            return Ok(None);
        };
        Ok(Some(history.read(cluster, revision, registry).await?.rendered))
    }

    fn delete_goal(&self, hooks: Rendered, header: &SetHeader) -> Goal {
        let resolved = plan::resolve_delete_hooks(hooks, &self.context.set, &header.discovery);
        Goal::Delete(resolved.unwrap_or_else(|Problems(problems)| {
            for problem in problems {
                self.warn(Code::HooksSkipped, problem.about("delete hooks are skipped"));
            }
            DesiredObjects::default()
        }))
    }

    fn prepared(
        self,
        goal: Goal,
        policy: Option<Policy>,
        header: SetHeader,
        journal: Option<(Recorder, Option<RolledBack>)>,
    ) -> Prepared {
        let (recorder, rolled_back) = journal.unzip();
        let rolled_back = rolled_back.flatten();
        let set = self.context.set.clone();
        let options = Options { policy, ..self.request.options.clone() };
        let target = PlanTarget::Cluster(LiveSet { context: self.context, header, recorder, rolled_back }.into());
        Prepared { set, goal: goal.into(), options, previous: None, render_again: None, target }
    }

    /// For an inventory that holds none. A delete needs no right to read Secrets.
    async fn policy_of_latest_revision(&self) -> Result<Option<Policy>, Fault> {
        let error = match History::list(&self.context.cluster, &self.context.set).await {
            Ok(history) => return Ok(history.revisions().next().map(|revision| revision.policy.clone())),
            Err(error) => error,
        };
        let problem = error.problem("read the set's `deny` and `confirm` from its history");
        if !error.is_forbidden() {
            return Err(Fault::unless_stopped(&error, problem));
        }
        self.warn(Code::Unchecked, problem);
        Ok(None)
    }

    /// A delete needs no template, so one that cannot be rendered leaves the hooks to the history.
    async fn delete_hooks(&self, inventory: &Inventory, source: Option<Source>) -> Result<Rendered, Fault> {
        let mut problems = Vec::new();
        if let Some(source) = source {
            match self.load(source).await {
                Ok((_, rendered)) => return Ok(rendered),
                Err(Fault::Failed(Problems(found))) => problems = found,
                Err(Fault::Stopped) => return Err(Fault::Stopped),
            }
        }
        let stored = history::for_delete(&self.context, inventory).await?;
        if stored.other_hooks.is_empty() {
            if let Some(problem) = problems.into_iter().next() {
                self.warn(Code::HooksSkipped, problem.about("cannot look for delete hooks"));
            }
        } else if !problems.is_empty() {
            let note = "the template cannot be rendered, so the delete hooks are those of the latest revision";
            self.context.emit(Event::Note(note.into()));
        }
        Ok(stored)
    }

    async fn previous(&self) -> Option<Previous> {
        if self.request.options.is_partial() { History::previous(&self.context).await } else { None }
    }

    fn recorder(&self, mut provenance: Provenance, policy: Policy) -> Recorder {
        provenance.revision.policy = policy;
        provenance.revision.message.clone_from(&self.request.message);
        provenance.revision.run = Some(self.request.run.clone());
        provenance.revision.is_partial = self.request.options.is_partial();
        let mut recorder = Recorder::new(provenance, self.request.history);
        recorder.is_awaited_later = self.is_awaited_later;
        recorder.may_be_undone = self.request.rollback_on_failure;
        recorder
    }

    async fn load(&self, source: Source) -> Result<(SetHeader, Rendered), Fault> {
        load(&self.context, source, self.cluster_for_charts()).await
    }

    fn cluster_for_charts(&self) -> Arc<ClusterForCharts> {
        let options = self.request.options.clone();
        ClusterForCharts::new(&self.context, self.earlier.clone(), self.inventories.clone(), options).into()
    }

    fn warn(&self, code: Code, problem: Problem) {
        self.context.emit(Event::Warning(Problem { code, ..problem }));
    }
}

/// Has these Jobs run only if they change.
pub fn run_on_change(jobs: &BTreeSet<ObjectId>, mut rendered: Rendered) -> Rendered {
    for manifest in rendered.manifests.iter_mut().filter(|manifest| jobs.contains(&manifest.id())) {
        json::set(&mut manifest.body, &["metadata", "annotations", RUN], "on-change".into());
    }
    rendered
}

async fn goal_of_sync(
    context: &RunContext,
    source: Source,
    cluster: Arc<ClusterForCharts>,
    no_hooks: bool,
    warns: bool,
) -> Result<(SetHeader, Goal), Fault> {
    let (header, mut rendered) = load(context, source, cluster.clone()).await?;
    let mut dropped = Vec::new();
    if let Some(inventory) = &header.inventory
        && !no_hooks
    {
        dropped = history::for_dropped_releases(context, inventory, &mut rendered).await?;
    }
    if warns {
        for warning in &rendered.warnings {
            context.emit(Event::Warning(warning.clone()));
        }
    }
    let goal = resolve(rendered, dropped, &context.set, &header, &cluster.earlier)?;
    Ok((header, goal))
}

fn resolve(
    rendered: Rendered,
    dropped: Vec<DroppedRelease>,
    set: &SetId,
    header: &SetHeader,
    earlier: &EarlierSets,
) -> Result<Goal, Problems> {
    plan::resolve_dropping(rendered, dropped, set, &earlier.add_kinds(&header.discovery)).map(Goal::Sync)
}

/// A password that was rotated since the charts saw `cluster` must not be written back.
fn if_outdated(source: Source, cluster: Arc<ClusterForCharts>, no_hooks: bool) -> RenderAgain {
    Box::new(move |context, earlier| {
        let source = source.clone().with_own_budget();
        let cluster = cluster.clone();
        Box::pin(async move {
            if !cluster.is_outdated().await {
                return Ok(None);
            }
            let cluster = cluster.afresh(&context, earlier).into();
            Ok(Some(goal_of_sync(&context, source, cluster, no_hooks, false).await?.1))
        })
    })
}

/// Renders the template while the cluster is asked about the set.
pub async fn load(
    context: &RunContext,
    source: Source,
    cluster: Arc<ClusterForCharts>,
) -> Result<(SetHeader, Rendered), Fault> {
    let source = source.with_kinds(cluster.earlier.kinds()).with_secrets(Secrets::clone(&context.secrets));
    // A mistake in the template is reported even if the cluster is down.
    let (rendered, header) =
        tokio::try_join!(render(context, source, cluster.clone()), async { Ok(cluster.header().await) })?;
    Ok((header?.clone(), rendered))
}

async fn render(context: &RunContext, source: Source, cluster: Arc<ClusterForCharts>) -> Result<Rendered, Fault> {
    let set = context.set.clone();
    let rendering = tokio::task::spawn_blocking(move || {
        let result = source.render(&set, Some(&*cluster));
        cluster.stop_serving();
        explain_forbidden_lookups(result, &cluster.forbidden_kinds())
            .map_err(|problems| cluster.fault().unwrap_or(problems.into()))
    });
    match context.cluster.unless_stopped(rendering).await {
        Err(_) => Err(Fault::Stopped),
        Ok(Err(error)) => Err(Problem::new(Code::SystemError, format!("cannot render the template: {error}")).into()),
        Ok(Ok(rendered)) => rendered,
    }
}

fn explain_forbidden_lookups(
    mut result: Result<Rendered, Problems>,
    kinds: &[GroupKind],
) -> Result<Rendered, Problems> {
    if kinds.is_empty() {
        return result;
    }
    let cause = format!("a chart looks up a kind that you may not read: {}", some_of(kinds));
    let remedy = "ask for that permission, or use a context that has it";
    match &mut result {
        Ok(rendered) => {
            let message = format!("{cause}; it was told that there are none, so a sync may render other objects");
            rendered.warnings.push(Problem::new(Code::Unchecked, message).hint(remedy));
        }
        Err(Problems(problems)) => {
            for problem in problems.iter_mut().filter(|problem| problem.code == Code::ProgramFailed) {
                problem.hint.get_or_insert_with(|| format!("{cause}; {remedy}"));
            }
        }
    }
    result
}
