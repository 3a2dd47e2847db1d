//! Takes a sync, a rollback or a delete from its request to its outcome.

use std::cmp::Reverse;

use futures::future::{join_all, try_join_all};
use tokio_util::sync::CancellationToken;

use super::plan::{check_all, plan};
use super::run::{ClusterRuns, PlannedSet, Run};
use super::stack::{self, Rollout, Scope, is_watched, last_run};
use super::{
    Connector, Observer, Outcome, Request, SetEvent, SetResult, Sets, Shown, Subject, Verb, Verdict, plan_file,
};
use crate::history::Revision;
use crate::model::{self, Code, ObjectId, Problem, Problems, Target};
use crate::plan::guards::stale_plan;
use crate::plan::{ClusterId, PlanFile, SavedPlan};
use crate::sync::Fault;
use crate::template::{self, RootFiles};

struct Operation<'a> {
    request: &'a Request,
    connector: &'a Connector,
    observer: &'a dyn Observer,
    /// The name of the Stack.
    stack: Option<String>,
    clusters: Vec<ClusterRuns>,
    /// A revision of the run that the rollback of a Stack takes back.
    takes_back: Option<Revision>,
    stop: CancellationToken,
    has_executed: bool,
}

pub async fn sync(request: &Request, sets: Sets, connector: &Connector, observer: &dyn Observer) -> Outcome {
    let stack = if let Sets::Stack(files) = &sets { Some(files.written_name()) } else { None };
    let stop = CancellationToken::new();
    let mut operation = Operation {
        request,
        connector,
        observer,
        stack,
        clusters: Vec::new(),
        takes_back: None,
        stop,
        has_executed: false,
    };
    let (mut verdict, errors) = match operation.run(sets).await {
        Ok(verdict) => (verdict, Vec::new()),
        Err(Fault::Failed(Problems(errors))) => (Verdict::Failed, errors),
        Err(Fault::Stopped) => (Verdict::Interrupted, Vec::new()),
    };
    if verdict != Verdict::Succeeded && operation.stop.is_cancelled() {
        verdict = Verdict::Interrupted;
    }
    let mut outcome = operation.outcome(verdict, errors);
    if !request.options.dry_run {
        give_up_the_rest(&mut outcome);
    }
    outcome
}

impl Operation<'_> {
    /// A set says itself why it is refused or has failed. An error is no single set's.
    async fn run(&mut self, sets: Sets) -> Result<Verdict, Fault> {
        let request = self.request;
        let saved = request.expected_plan.as_deref().map(plan_file::read).transpose()?;
        let (stages, errors) = match sets {
            Sets::One(subject) => self.plan_one(subject).await?,
            Sets::Stack(files) => self.plan_stack(*files).await?,
        };
        self.stop = (self.connector.stop)()?;
        if self.stop.is_cancelled() {
            return Err(Fault::Stopped);
        }
        let is_refused = !errors.is_empty() || self.runs().any(|run| run.outcome.is_refused);
        let shown = self.outcome(if is_refused { Verdict::Refused } else { Verdict::Succeeded }, errors);
        self.observer.planned(&shown);
        if is_refused {
            return Ok(Verdict::Refused);
        }
        if let Some(saved) = &saved
            && !self.matches(saved).await?
        {
            return Ok(Verdict::Failed);
        }
        if let Some(path) = &request.save_plan {
            plan_file::write(path, &self.to_save()?)?;
        }
        if request.verb == Verb::Test && self.planned_sets().all(|(.., set)| set.planned.plan.is_empty()) {
            self.connector.say()("there is no test to run");
        }
        if request.options.dry_run {
            return Ok(Verdict::Succeeded);
        }
        let sets = || self.planned_sets().map(|(.., set)| set);
        let losses = sets().map(|set| set.planned.plan.losses()).sum();
        let must_ask = sets().any(|set| set.always_confirms() && !set.planned.plan.is_empty());
        let mut rollout = Rollout::new(request, self.observer, self.stop.clone(), losses);
        rollout.was_asked = rollout.confirm(Shown::All(&shown), losses, must_ask).await?;
        drop(shown);
        self.has_executed = true;
        Ok(if rollout.run(&mut self.clusters, &stages).await { Verdict::Succeeded } else { Verdict::Failed })
    }

    /// Returns the stages of the rollout, and the errors that are no single set's.
    async fn plan_one(&mut self, subject: Subject) -> Result<(Vec<template::Stage>, Vec<Problem>), Fault> {
        let request = self.request;
        request.refuse_stack_options()?;
        let mut cluster = ClusterRuns::of_one(subject, self.connector).await?;
        plan(&mut cluster, request, self.observer, false).await;
        self.clusters.push(cluster);
        let ClusterRuns { session, id, runs, .. } = &mut self.clusters[0];
        if let (Some(session), Some(set), Some(planned)) = (session, &runs[0].outcome.set, runs[0].stage.planned()) {
            if request.verb == Verb::Delete && planned.observed.set_is_absent() {
                self.connector.say()(&format!("the set {set} does not exist"));
            }
            if request.expected_plan.is_some() || request.save_plan.is_some() {
                *id = session.identify().await?;
            }
        }
        Ok((vec![template::Stage::default()], check_all(&self.clusters, request, "set", &[])))
    }

    async fn plan_stack(&mut self, files: RootFiles) -> Result<(Vec<template::Stage>, Vec<Problem>), Fault> {
        let request = self.request;
        if request.prune_sets && !request.options.only.is_empty() {
            let problem = Problem::new(Code::Usage, "--prune-sets deletes whole sets, and --only selects some objects");
            return Err(problem.hint("with --prune-sets, use only set:GLOB and cluster:GLOB").into());
        }
        let scope = Scope::online(files, &request.selection, self.connector)?;
        let (mut clusters, mut errors) = match request.verb {
            Verb::Rollback { to } => (self.open_for_rollback(&scope, to).await?, Vec::new()),
            _ => stack::open(&scope, self.connector, request.prune_sets).await,
        };
        let stages = Vec::from_iter(clusters.iter().map(|cluster| cluster.stage));
        let plans = clusters.iter_mut().map(|cluster| {
            let is_watched = !request.verb.is_rollback() && is_watched(&scope.stack.stages, cluster.stage, &stages);
            plan(cluster, request, self.observer, is_watched)
        });
        join_all(plans).await;
        errors.extend(check_all(&clusters, request, "Stack", &scope.stack.warnings));
        for run in clusters.iter().flat_map(ClusterRuns::selected) {
            if request.options.disowns && run.stage.planned().is_some_and(|planned| planned.observed.set_is_absent()) {
                self.connector.say()(&format!("the set {} does not exist", run.name));
            }
        }
        // A set in which no `--only` filter matches an object is not selected.
        let filters = request.options.only.len();
        for run in clusters.iter_mut().flat_map(|cluster| &mut cluster.runs) {
            run.is_selected &= filters == 0 || run.plan().is_none_or(|plan| plan.unused_filters.len() < filters);
        }
        self.clusters = clusters;
        Ok((scope.stack.stages, errors))
    }

    /// With the last stage first, and only the sets selected that go back.
    async fn open_for_rollback(&mut self, scope: &Scope, to: Option<u32>) -> Result<Vec<ClusterRuns>, Fault> {
        if self.request.prune_sets {
            return Err(Problem::new(Code::Usage, "--prune-sets is not for a rollback").hint("leave it out").into());
        }
        let (mut clusters, errors) = stack::open_existing(scope, self.connector).await;
        // A cluster that cannot be used may have had the last run.
        Problems(errors).or(())?;
        if to.is_some() {
            stack::require_one_set(&clusters, "--to")?;
        } else {
            self.takes_back = Some(last_run::select(&mut clusters, self.request, self.connector).await?);
        }
        clusters.sort_by_key(|cluster| Reverse(cluster.stage));
        Ok(clusters)
    }

    /// Whether each set's plan is the saved one.
    async fn matches(&self, saved: &PlanFile) -> Result<bool, Fault> {
        let runs = self.stack.as_ref().map(|name| stale_plan::runs_of(saved, name)).transpose()?;
        let mut is_same = true;
        for (id, run, PlannedSet { run: set_run, planned, .. }) in self.planned_sets() {
            let set = &set_run.context().set;
            let checked = match runs {
                Some(runs) => stale_plan::check_in_stack(runs, id, set, &planned.plan),
                None => stale_plan::check(saved, id, set, &planned.plan),
            };
            if let Err(problem) = checked {
                self.observer.on(&run.outcome, SetEvent::Failed(&[problem]));
                is_same = false;
            }
        }
        if is_same && let Some(runs) = runs {
            try_join_all(self.clusters.iter().map(|cluster| check_saved_writes(runs, cluster))).await?;
        }
        Ok(is_same)
    }

    fn to_save(&self) -> Result<PlanFile, Problem> {
        let mut plans = Vec::new();
        for (id, run, set) in self.planned_sets() {
            let saved = plan_file::record(&set.planned, id.clone(), &set.run.context().set);
            match &run.outcome.in_stack {
                Some(name) => plans.push(saved.map_err(|problem| problem.about(format!("in {name}")))?),
                None => return saved.map(Box::new).map(PlanFile::Set),
            }
        }
        Ok(PlanFile::of_stack(self.stack.as_deref().unwrap_or_default(), plans))
    }

    /// The selected ones, in the order in which they go.
    fn runs(&self) -> impl Iterator<Item = &Run> {
        self.clusters.iter().flat_map(ClusterRuns::selected)
    }

    fn planned_sets(&self) -> impl Iterator<Item = (&ClusterId, &Run, &PlannedSet)> {
        let runs = self.clusters.iter().flat_map(|cluster| cluster.selected().map(|run| (&cluster.id, run)));
        runs.filter_map(|(id, run)| Some((id, run, run.planned_set()?)))
    }

    fn outcome(&self, verdict: Verdict, errors: Vec<Problem>) -> Outcome {
        let sets = self.runs().map(|run| run.outcome.clone()).collect();
        let stack = self.stack.clone();
        let takes_back = self.takes_back.clone();
        Outcome { stack, takes_back, sets, errors, verdict, has_executed: self.has_executed, ..Outcome::default() }
    }
}

async fn check_saved_writes(saved: &[SavedPlan], cluster: &ClusterRuns) -> Result<(), Fault> {
    let sets = Vec::from_iter(cluster.selected().filter_map(Run::planned_set));
    let Some(any) = sets.first() else { return Ok(()) };
    let plans = Vec::from_iter(sets.iter().map(|set| (set.run.inputs(&set.planned), &set.planned.plan)));
    let read = async |id: ObjectId| {
        let Some(resource) = any.planned.observed.discovery.preferred(&id.kind) else { return Ok(None) };
        let live = any.run.context().cluster.get(&Target { resource: resource.clone(), id: id.clone() }).await;
        live.map_err(|error| Fault::unless_stopped(&error, error.problem_with("read", &id)))
    };
    let writes = stale_plan::writes_taken_as_done(saved, &cluster.id, &plans);
    let objects = try_join_all(writes.iter().map(|write| read(write.id()))).await?;
    Ok(stale_plan::check_done(&Vec::from_iter(writes.into_iter().zip(objects)), &plans)?)
}

/// What was to be executed and has not begun never will.
fn give_up_the_rest(outcome: &mut Outcome) {
    for set in &mut outcome.sets {
        for change in set.changes.iter_mut().filter(|change| change.outcome == model::Outcome::Planned) {
            change.outcome = model::Outcome::Skipped;
        }
        if set.result == SetResult::Planned {
            set.result = SetResult::NotStarted;
        }
        if let Some(rollback) = &mut set.rollback {
            rollback.succeeded.get_or_insert(set.result == SetResult::Done);
        }
    }
}
