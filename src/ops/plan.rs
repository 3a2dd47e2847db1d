//! Plans all the sets of one cluster, whether that is live, a sandbox or a model. It prepares them, finds which has
//! which object, and plans each after those that go before it.

use std::slice;
use std::sync::Arc;

use tokio::sync::Semaphore;

use super::prepare::Preparation;
use super::run::{ClusterRuns, LiveSet, PlanTarget, PlannedSet, Prepared, Run, Stage};
use super::stack::Graph;
use super::{Observer, Request, Session, SetOutcome, SetResult, Verb};
use crate::model::{Code, Problem, SetId};
use crate::plan::guards::{empty_template, max_deletes};
use crate::plan::{
    Answers, DesiredObjects, EarlierSet, EarlierSets, Goal, Inventories, ObjectOwners, Plan, StackContext,
};
use crate::sync::{self, Activity, Event, Fault, Intent, SetRun};

/// How many sets of a cluster are rendered or planned at once.
const AT_ONCE: usize = 32;

/// What becomes of the sets that are not selected.
#[derive(Clone, Copy, PartialEq)]
enum Others {
    Rendered,
    Skipped,
}

/// What a set hands on to those that follow it.
#[derive(Clone)]
enum Earlier {
    /// Their errors would only follow from its own.
    Failed,
    Nothing,
    Set {
        set: Arc<EarlierSet>,
        is_selected: bool,
    },
}

/// Afterwards each selected set has a plan, or is refused. `is_watched` says that another cluster waits for the sets of
/// this one to be ready.
pub async fn plan(cluster: &mut ClusterRuns, request: &Request, observer: &dyn Observer, is_watched: bool) {
    let has_others = cluster.runs.iter().any(|run| !run.is_selected && matches!(run.stage, Stage::Opened(..)));
    // What a saved plan takes as done may be in any set.
    let needs_all = request.verb != Verb::Sync || request.options.recheck || request.expected_plan.is_some();
    if has_others && !needs_all {
        let copy = |run: &Run| match &run.stage {
            Stage::Opened(set, subject) => (Stage::Opened(set.clone(), subject.clone()), run.outcome.clone()),
            _ => (Stage::Ended, run.outcome.clone()),
        };
        let opened = Vec::from_iter(cluster.runs.iter().filter(|run| run.is_selected).map(copy));
        plan_sets(cluster, request, observer, is_watched, Others::Skipped).await;
        if !cluster.concerns_others() {
            return;
        }
        cluster.empty_inputs.clear();
        for (run, opened) in cluster.runs.iter_mut().filter(|run| run.is_selected).zip(opened) {
            (run.stage, run.outcome) = opened;
        }
    }
    let others = if request.verb.is_rollback() { Others::Skipped } else { Others::Rendered };
    plan_sets(cluster, request, observer, is_watched, others).await;
}

async fn plan_sets(
    cluster: &mut ClusterRuns,
    request: &Request,
    observer: &dyn Observer,
    is_watched: bool,
    others: Others,
) {
    let needs = cluster.needs();
    let ClusterRuns { session, runs, inventories, graph, empty_inputs, .. } = cluster;
    let is_rollback = request.verb.is_rollback();
    *graph = needs.reversed(|index| is_rollback || request.verb == Verb::Delete || runs[index].is_removed);
    let turns = Semaphore::new(AT_ONCE);
    if let Some(session) = session {
        let mut is_awaited = vec![is_watched; runs.len()];
        for (index, _) in runs.iter().enumerate().filter(|(_, run)| run.is_selected && !run.is_removed) {
            for needed in graph.before(index) {
                let is_only_ordered = request.verb == Verb::Sync && runs[*needed].settings.wait == Some(false);
                is_awaited[*needed] = !request.options.is_preview && (is_watched || !is_only_ordered);
            }
        }
        let rendering_order = needs.reversed(|index| runs[index].is_removed);
        let work = async |(run, is_awaited): (&mut Run, bool), earlier: Vec<Earlier>| {
            let _turn = turns.acquire().await;
            if others == Others::Skipped && !run.is_selected {
                return Earlier::Nothing;
            }
            let own = request_for(run, request, is_awaited);
            let is_awaited_later = is_rollback && request.options.wait && !own.options.wait;
            prepare(run, &own, is_awaited_later, session, inventories, observer, &earlier).await
        };
        rendering_order.run(runs.iter_mut().zip(is_awaited), work).await;
        sync::list_together(&session.cluster, runs.iter_mut().filter_map(to_list).collect()).await;
    }
    for run in runs.iter() {
        if let Stage::Prepared(prepared) = &run.stage {
            empty_inputs.extend(prepared.goal.desired().empty_inputs.clone());
        }
    }
    // A rollback moves no object between sets, so each is planned as if it were alone.
    let owners = find_owners(if is_rollback { &mut [] } else { runs }, inventories, request.verb == Verb::Sync);
    order_sharers(runs, graph, &owners);
    let work = async |run: &mut Run, earlier: Vec<Earlier>| {
        let _turn = turns.acquire().await;
        let owners = if is_rollback { find_owners(slice::from_mut(run), inventories, false) } else { owners.clone() };
        plan_one(run, &owners, &earlier).await
    };
    graph.run(runs.iter_mut(), work).await;
    check_handovers(runs);
    for run in runs.iter_mut().filter(|run| run.is_selected) {
        explain_missing(run, &owners);
        refuse_unsupported(run, request);
        run.outcome.is_refused |= run.plan().is_none();
        if run.outcome.is_refused {
            run.outcome.result = SetResult::Failed;
        }
    }
}

/// The errors that show only over all the clusters. `warnings` are those of the Stack's own files.
pub fn check_all(clusters: &[ClusterRuns], request: &Request, noun: &str, warnings: &[Problem]) -> Vec<Problem> {
    let runs = Vec::from_iter(clusters.iter().flat_map(ClusterRuns::selected));
    let plans = Vec::from_iter(runs.iter().filter_map(|run| run.plan()));
    let mut errors = Vec::new();
    for filter in &request.options.only {
        if plans.len() == runs.len() && plans.iter().all(|plan| plan.unused_filters.contains(filter)) {
            errors.push(filter.matches_nothing(noun));
        }
    }
    for filter in &request.options.regenerate {
        let mut renewed = plans.iter().flat_map(|plan| &plan.made_up).flat_map(|(_, made_up)| &made_up.renewed);
        if plans.len() == runs.len() && !renewed.any(|id| filter.names(id)) {
            errors.push(filter.regenerates_nothing());
        }
    }
    let is_unreported = |code| plans.iter().flat_map(|plan| &plan.errors).all(|error| error.code != code);
    if is_unreported(Code::MaxDeletes) {
        errors.extend(max_deletes::check(plans.iter().copied().map(Plan::losses).sum(), &request.options).err());
    }
    // What one set prunes may have been meant to move to the empty input of another.
    if request.verb == Verb::Sync && is_unreported(Code::EmptyTemplate) {
        let of_sets = clusters.iter().flat_map(|cluster| &cluster.empty_inputs);
        errors.extend(empty_template::check_inputs(warnings.iter().chain(of_sets), &plans));
    }
    errors
}

/// A set that is not selected is rendered as for a sync, since an object may have moved to it.
fn request_for(run: &Run, request: &Request, is_awaited: bool) -> Request {
    let mut request = request.clone();
    if run.is_removed {
        request.verb = Verb::Delete;
    } else if !run.is_selected {
        request.verb = Verb::Sync;
        request.options.regenerate.clear();
    }
    let settings = &run.settings;
    request.options.create_namespace |= settings.creates_namespace;
    request.options.wait |= request.verb == Verb::Sync && settings.wait == Some(true) && !request.options.is_preview;
    if !request.is_timeout_given
        && let Some(timeout) = settings.timeout
    {
        request.settings.timeout = timeout;
    }
    request.options.wait = match request.verb {
        Verb::Delete => false,
        // It may become ready only once the sets that it needs have gone back too.
        Verb::Rollback { .. } => request.options.wait && !is_awaited,
        Verb::Sync | Verb::Test => request.options.wait || is_awaited,
    };
    request
}

async fn prepare(
    run: &mut Run,
    request: &Request,
    is_awaited_later: bool,
    session: &Session,
    inventories: &Arc<Inventories>,
    observer: &dyn Observer,
    before: &[Earlier],
) -> Earlier {
    let stage = std::mem::take(&mut run.stage);
    let failed = if run.is_selected { Earlier::Failed } else { Earlier::Nothing };
    let (Stage::Opened(set, _) | Stage::OpenedForPreview(set, _)) = &stage else { return failed };
    let Some(earlier) = earlier_sets(before, run.is_selected) else { return failed };
    if run.is_removed && !run.is_selected {
        return Earlier::Nothing;
    }
    let listener = observer.listener(&run.outcome);
    let mut context = session.context_for(set.clone(), request.settings, listener.clone());
    context.secrets = earlier_sets(before, false).unwrap_or_default().secrets().into();
    listener(Event::Began { doing: Activity::Reading, total: 0 });
    let inventories = inventories.clone();
    let rollback_before = run.rollback_before;
    let preparation = Preparation { request, context, earlier, inventories, rollback_before, is_awaited_later };
    let result = match stage {
        Stage::Opened(_, subject) => preparation.of(subject, &mut run.outcome.rollback).await,
        Stage::OpenedForPreview(_, subject) => preparation.of_preview(*subject).await,
        _ => return failed,
    };
    listener(Event::Paused);
    run.advance(result.map(|prepared| Stage::Prepared(prepared.into())));
    let Stage::Prepared(prepared) = &run.stage else { return failed };
    let set = EarlierSet::rendered(&prepared.set, prepared.goal.clone()).into();
    Earlier::Set { set, is_selected: run.is_selected }
}

/// A selected set can count only on selected ones. `None` if one has failed.
fn earlier_sets(earlier: &[Earlier], only_selected: bool) -> Option<EarlierSets> {
    let mut sets = Vec::new();
    for earlier in earlier {
        match earlier {
            Earlier::Failed => return None,
            Earlier::Set { set, is_selected } if *is_selected || !only_selected => sets.push(set.clone()),
            Earlier::Set { .. } | Earlier::Nothing => {}
        }
    }
    Some(sets.into_iter().collect())
}

fn to_list(run: &mut Run) -> Option<(&SetId, &mut sync::SetHeader, &DesiredObjects)> {
    let Stage::Prepared(prepared) = &mut run.stage else { return None };
    let Prepared { set, goal, target: PlanTarget::Cluster(live), .. } = &mut **prepared else { return None };
    run.is_selected.then_some((set, &mut live.header, goal.desired()))
}

/// Finds which set has which object, and refuses two that have the same.
fn find_owners(runs: &mut [Run], inventories: &Arc<Inventories>, is_sync: bool) -> Arc<ObjectOwners> {
    let nameless = |run: &Run| SetId { name: run.name.clone(), namespace: String::new() };
    let sets = Vec::from_iter(runs.iter().map(|run| run.outcome.set.clone().unwrap_or_else(|| nameless(run))));
    let removal = Arc::new(Goal::Delete(DesiredObjects::default()));
    let goals = runs.iter().zip(&sets).map(|(run, set)| match &run.stage {
        _ if run.is_removed => (set, Some(&removal), run.is_selected),
        Stage::Prepared(prepared) => (set, Some(&prepared.goal), run.is_selected),
        _ => (set, None, run.is_selected),
    });
    let (mut owners, mut conflicts) = ObjectOwners::of(goals);
    for (run, set) in runs.iter_mut().zip(&sets) {
        if let Some(errors) = conflicts.remove(set) {
            run.outcome.refuse(errors);
        }
    }
    owners.inventories = inventories.clone();
    owners.is_sync = is_sync;
    owners.into()
}

/// Sets that share a CRD take turns, so that only one of them creates it.
fn order_sharers(runs: &[Run], graph: &mut Graph, owners: &ObjectOwners) {
    let order = graph.order();
    for sets in owners.sharers() {
        let shares = |index: &usize| {
            runs[*index].is_selected && sets.iter().any(|it| runs[*index].outcome.set.as_ref() == Some(it))
        };
        for pair in Vec::from_iter(order.iter().copied().filter(shares)).windows(2) {
            graph.add(pair[0], pair[1]);
        }
    }
}

async fn plan_one(run: &mut Run, owners: &Arc<ObjectOwners>, earlier: &[Earlier]) -> Earlier {
    if !run.is_selected {
        return Earlier::Nothing;
    }
    let stage = std::mem::take(&mut run.stage);
    if run.outcome.is_refused {
        return Earlier::Failed;
    }
    let Stage::Prepared(prepared) = stage else { return Earlier::Failed };
    let Some(earlier) = earlier_sets(earlier, true) else { return Earlier::Failed };
    let Prepared { set, goal, options, previous, render_again, target } = *prepared;
    let stack = StackContext { membership: run.membership.clone(), owners: owners.clone(), earlier };
    let intent = Intent { set: set.clone(), goal, options, previous, render_again, stack };
    let stage = plan_against(target, intent, &mut run.outcome).await;
    run.advance(stage);
    let Some(planned) = run.stage.planned() else { return Earlier::Failed };
    run.outcome.take_plan(&planned.plan);
    let set = EarlierSet::planned(&set, planned.goal.clone(), &planned.plan, &planned.observed).into();
    Earlier::Set { set, is_selected: true }
}

async fn plan_against(target: PlanTarget, intent: Intent, outcome: &mut SetOutcome) -> Result<Stage, Fault> {
    match target {
        PlanTarget::Model(model) => {
            let desired = intent.goal.desired();
            let planned =
                intent.plan(model.observed.clone(), &model.secrets, &(&*model, desired), Answers::default()).await?;
            Ok(Stage::Modelled(planned.into()))
        }
        PlanTarget::Cluster(live) => {
            let LiveSet { mut context, header, recorder, rolled_back } = *live;
            if outcome.in_stack.is_some() {
                context.learn_secrets_of_others();
            }
            let listener = context.listener.clone();
            listener(Event::Began { doing: Activity::Reading, total: 0 });
            let result = SetRun::plan(context, header, intent).await;
            listener(Event::Paused);
            let (run, planned) = result?;
            outcome.brings_back = rolled_back.and_then(|it| it.brought_back_by(&planned.plan, planned.goal.desired()));
            Ok(Stage::Planned(PlannedSet { run, planned, recorder }.into()))
        }
    }
}

/// A set that is deleted leaves behind what it hands over, so the set that takes that has to run first.
fn check_handovers(runs: &mut [Run]) {
    let idle = Vec::from_iter(runs.iter().filter(|run| !run.is_selected).filter_map(|run| run.outcome.set.clone()));
    for run in runs {
        let Some(planned) = run.stage.planned().filter(|planned| planned.goal.is_delete()) else { continue };
        if let Some((id, set)) = planned.plan.handed_over.iter().find(|(_, set)| idle.contains(set)) {
            let message = format!("{id} has yet to be handed over to the set {}, which is not selected", set.name);
            let hint = format!("first sync the Stack with --only set:{}", set.name);
            run.outcome.refuse([Problem::new(Code::UnmetDependency, message).object(id).hint(hint)]);
        }
    }
}

/// A dry run only warns. The Stack's own warnings name the sets that it still has.
fn refuse_unsupported(run: &mut Run, request: &Request) {
    let is_delete = request.verb == Verb::Delete || run.is_removed;
    if request.options.disowns || !is_delete && request.verb != Verb::Sync {
        return;
    }
    for setting in
        run.settings.unsupported.iter().filter(|it| !request.skip.contains(it) && (!is_delete || *it == "hooks"))
    {
        let message = format!("its `{setting}` would change the result, and kubeplan does not honour that");
        let hint = format!(
            "to go without, add --skip {setting}; to leave this release to its own tool, select the others with --only"
        );
        let problem = Problem::new(Code::IgnoredSetting, message).hint(hint);
        if !request.options.dry_run {
            run.outcome.refuse([problem]);
        } else if run.is_removed
            && let Some(planned) = run.stage.planned_mut()
        {
            let warning = problem.about(format!("a sync will refuse to delete the set {}", run.name));
            planned.plan.warnings.push(warning.clone());
            run.outcome.warnings.push(warning);
        }
    }
}

/// Says so if another set brings the kind or the namespace that is missing.
fn explain_missing(run: &mut Run, owners: &ObjectOwners) {
    for problem in &mut run.outcome.errors {
        let definer = match (problem.code, &problem.object) {
            (Code::UnknownKind, Some(id)) => owners.set_of_crd(&id.kind),
            (Code::NamespaceMissing, Some(id)) => owners.set_of(id),
            _ => None,
        };
        let Some(SetId { name, .. }) = definer.filter(|set| run.outcome.set.as_ref() != Some(set)) else { continue };
        problem.hint = Some(if run.needs.contains(name) {
            format!("the set {name} defines it: sync that too, and check the version that it serves")
        } else {
            format!("the set {name} defines it: add that to the `needs` of {}", run.name)
        });
    }
}
