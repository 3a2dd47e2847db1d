//! Plans all the sets of one cluster. It renders them, finds which has which object, and plans each after those that
//! go before it.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::runs::{ClusterPlan, Run};
use super::{Connected, Located, Scope, checks, run_name};
use crate::cli::converge::{PlannedSet, Preparation, Request, SetView, Verb};
use crate::cli::session::Session;
use crate::cli::subject::Subject;
use crate::model::{Problems, Secrets, SetId};
use crate::output::{Report, SetResult, Ui};
use crate::plan::{Claims, EarlierSet, Inventories, Siblings, StackMark};
use crate::stack::{ClusterSets, Departed, Graph};
use crate::sync::{RunContext, SetRun};

/// How many sets of a cluster are rendered or planned at once.
const AT_ONCE: usize = 32;

/// What a set hands on to those that follow it.
#[derive(Clone)]
enum Earlier {
    /// Their errors would only follow from its own.
    Failed,
    Nothing,
    Set {
        set: Arc<EarlierSet>,
        is_selected: bool,
        secrets: Arc<Secrets>,
    },
}

pub struct Planning<'a> {
    pub scope: &'a Scope,
    pub request: &'a Request,
    pub ui: &'a Ui,
}

impl Planning<'_> {
    /// `is_watched` says that another cluster waits for the sets of this one to be ready.
    pub async fn of_cluster(&self, on: &ClusterSets, connected: Connected, is_watched: bool) -> ClusterPlan {
        let Connected { link, sets, departed, inventories } = connected;
        let mut runs = self.runs(on, link.as_ref().map(|(session, _)| session), sets, departed, inventories.into());
        let needs = Graph::new(runs.iter().map(|run| (&*run.name, &run.mark.needs)));
        let graph = needs.reversed(|place| self.request.verb == Verb::Delete || runs[place].is_departed);
        let mut empty_inputs = Vec::new();
        if let Some((session, _)) = &link {
            let mut is_awaited = vec![is_watched; runs.len()];
            for place in (0..runs.len()).filter(|place| runs[*place].is_selected && !runs[*place].is_departed) {
                for needed in graph.before(place) {
                    is_awaited[*needed] = true;
                }
            }
            let turns = Semaphore::new(AT_ONCE);
            needs
                .reversed(|place| runs[place].is_departed)
                .run(runs.iter_mut().zip(is_awaited), async |(run, is_awaited), earlier| {
                    let _turn = turns.acquire().await;
                    self.prepare(run, session, is_awaited, earlier).await
                })
                .await;
            for prepared in runs.iter().filter_map(|run| run.prepared.as_ref()) {
                empty_inputs.extend(prepared.run.goal().desired().empty_inputs.clone());
            }
            let claims = checks::claims(&mut runs);
            let selected = runs.iter_mut().filter(|run| run.is_selected).filter_map(|run| run.prepared.as_mut());
            SetRun::list_together(&session.cluster, selected.map(|prepared| &mut prepared.run)).await;
            graph
                .run(&mut runs, async |run, earlier| {
                    let _turn = turns.acquire().await;
                    plan(run, &claims, self.request.verb, earlier).await
                })
                .await;
            checks::handovers(&mut runs);
            for run in &mut runs {
                checks::explain_missing(run, &claims);
            }
        }
        for run in runs.iter_mut().filter(|run| run.is_selected) {
            if run.planned.is_none() || !run.errors.is_empty() {
                (run.view.report.refused, run.view.report.result) = (true, SetResult::Failed);
            }
            run.view.show_end(Err(Problems(std::mem::take(&mut run.errors)).into()), false);
        }
        ClusterPlan { stage: on.cluster.stage, link, runs, order: graph.order(), graph, empty_inputs }
    }

    fn runs(
        &self,
        on: &ClusterSets,
        session: Option<&Session>,
        sets: Vec<Result<Located, Problems>>,
        departed: Vec<Departed>,
        inventories: Arc<Inventories>,
    ) -> Vec<Run> {
        let Self { scope, request, ui } = self;
        let run = |name: &str, needs, subject: Option<(SetId, Subject)>| {
            let (set, cluster) = (subject.as_ref().map(|(set, _)| set.clone()), session.map(Session::report));
            let report =
                Report { set, dry_run: request.options.dry_run, detail: request.detail, ..cluster.unwrap_or_default() };
            Run {
                view: SetView::new(ui.for_run(run_name(&on.cluster, name)), report),
                is_selected: scope.selection.has_set(name),
                planned: None,
                name: name.into(),
                mark: StackMark { needs, ..scope.mark(&on.cluster) },
                inventories: inventories.clone(),
                is_departed: false,
                subject,
                prepared: None,
                errors: Vec::new(),
            }
        };
        let mut runs = Vec::new();
        for (entry, located) in on.sets.iter().zip(sets) {
            let follows_context = |it: &&Located| {
                entry.namespace.is_none() && scope.namespace.is_none() && it.source.takes_context_namespace()
            };
            let context_namespace = located.iter().find(follows_context).map(|it| it.set.namespace.clone());
            let (subject, errors) = match located {
                Ok(Located { source, set }) => (Some((set, Subject::Template(source.into()))), Vec::new()),
                Err(Problems(errors)) => (None, errors),
            };
            let mut run = run(&entry.name, entry.needs.clone(), subject);
            (run.errors, run.mark.context_namespace) = (errors, context_namespace.unwrap_or_default());
            runs.push(run);
        }
        for Departed { set, needs } in departed {
            let run = run(&set.name, needs, Some((set.clone(), Subject::Named(set.name.clone()))));
            if run.is_selected && !request.prune_sets {
                ui.warn(Departed::warning(&set).about(format!("in {}", on.cluster.name)));
            }
            runs.push(Run { is_departed: true, is_selected: run.is_selected && request.prune_sets, ..run });
        }
        runs
    }

    /// It also renders the sets that are not selected, since an object may have moved to one of them.
    async fn prepare(&self, run: &mut Run, session: &Session, is_awaited: bool, earlier: Vec<Earlier>) -> Earlier {
        let (verb, failed) = match (run.is_selected, run.is_departed) {
            (true, true) => (Verb::Delete, Earlier::Failed),
            (true, false) => (self.request.verb, Earlier::Failed),
            (false, true) => return Earlier::Nothing,
            (false, false) => (Verb::Sync, Earlier::Nothing),
        };
        let Some(((set, subject), siblings)) = run.subject.take().zip(siblings(run, &earlier)) else { return failed };
        let wait = verb == Verb::Sync && (is_awaited || self.request.options.wait);
        let request = &Request { verb, ..self.request.clone() }.waiting(wait);
        let (ui, progress) = (&run.view.ui, &run.view.progress);
        let mut context = RunContext::new(session.cluster.clone(), set.clone(), request.settings, progress.listener());
        context.siblings = siblings.into();
        for earlier in &earlier {
            if let Earlier::Set { secrets, .. } = earlier {
                Arc::make_mut(&mut context.secrets).add_variables_of(secrets);
            }
        }
        progress.start_reading();
        let result = Preparation { request, ui, context }.of(subject).await;
        progress.pause();
        let Some(prepared) = run.or_note(result) else { return failed };
        let (goal, secrets) = (prepared.run.goal().clone(), prepared.run.context().secrets.clone());
        run.prepared = Some(prepared);
        Earlier::Set { set: EarlierSet::rendered(&set, goal).into(), is_selected: run.is_selected, secrets }
    }
}

/// A selected set can count only on selected ones. `None` if one has failed.
fn siblings(run: &Run, earlier: &[Earlier]) -> Option<Siblings> {
    let mut sets = Vec::new();
    for earlier in earlier {
        match earlier {
            Earlier::Failed => return None,
            Earlier::Set { set, is_selected, .. } if *is_selected || !run.is_selected => sets.push(set.clone()),
            Earlier::Set { .. } | Earlier::Nothing => {}
        }
    }
    let (mark, inventories) = (Some(run.mark.clone()), run.inventories.clone());
    Some(Siblings { mark, inventories, ..Siblings::after(sets) })
}

async fn plan(run: &mut Run, claims: &Arc<Claims>, verb: Verb, earlier: Vec<Earlier>) -> Earlier {
    let prepared = run.prepared.take();
    if !run.is_selected {
        return Earlier::Nothing;
    }
    let Some((mut prepared, siblings)) = prepared.zip(siblings(run, &earlier)).filter(|_| run.errors.is_empty()) else {
        return Earlier::Failed;
    };
    prepared.run.set_siblings(Siblings { claims: claims.clone(), is_sync: verb == Verb::Sync, ..siblings });
    run.view.progress.start_reading();
    let result = PlannedSet::of(prepared).await;
    run.view.progress.pause();
    let Some(set) = run.or_note(result) else { return Earlier::Failed };
    let (earlier, secrets) = (set.run.as_earlier(&set.planned).into(), set.run.context().secrets.clone());
    run.view.take(&set.planned.plan);
    run.errors.extend(set.planned.plan.errors.clone());
    run.planned = Some(set);
    Earlier::Set { set: earlier, is_selected: true, secrets }
}
