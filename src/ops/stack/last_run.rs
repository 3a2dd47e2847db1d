//! Selects the sets that the last run of a Stack has changed, for a rollback.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::history::{History, Revision, RunResult, Standing};
use crate::model::words::some_of;
use crate::model::{Code, Problem, Problems};
use crate::ops::history::read_each;
use crate::ops::run::{ClusterRuns, Run};
use crate::ops::{Connector, Request};
use crate::plan::{Inventory, LastRun};
use crate::sync::Fault;

/// A run, as one set knows it. Later runs are greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RunOfSet<'a> {
    time: Timestamp,
    id: Option<&'a str>,
}

/// Leaves selected only the sets that go back. Returns one of the revisions of the run that is taken back.
pub async fn select(clusters: &mut [ClusterRuns], request: &Request, connector: &Connector) -> Result<Revision, Fault> {
    // A set that is not selected may be the only one that knows the last run.
    let histories =
        read_each(clusters, request.settings, async |_, context| History::with_digests(context).await).await;
    let mut sets = Vec::new();
    let mut histories = histories.into_iter();
    for ClusterRuns { runs, inventories, .. } in clusters.iter_mut() {
        for (run, history) in runs.iter_mut().zip(&mut histories) {
            let inventory = run.outcome.set.as_ref().and_then(|set| inventories.0.get(set)).cloned();
            match history {
                Some(Ok(history)) => sets.push((run, history, inventory)),
                Some(Err(fault)) => return Err(last_run_unknown(run, fault)),
                None => {}
            }
        }
    }
    let mut known = Vec::new();
    let mut rolled_back = BTreeSet::new();
    let mut unfinished = BTreeSet::new();
    for (_, history, inventory) in &sets {
        known.push(runs_in_force(history, inventory.as_ref()));
        let timeline = history.timeline();
        for revision in history.revisions().filter(|revision| !revision.is_rollback) {
            if timeline.standing(revision) == Standing::RolledBack {
                rolled_back.extend(revision.run.as_deref());
            } else if revision.result != RunResult::Succeeded {
                unfinished.extend(revision.run.as_deref());
            }
        }
    }
    // A run has been taken back once only the sets that stay still have it.
    for ((_, history, _), runs) in sets.iter().zip(&mut known) {
        if why_it_stays(history).is_some() {
            runs.retain(|run| run.id.is_none_or(|id| !rolled_back.contains(id)));
        }
    }
    let last =
        known.iter().flatten().max().ok_or_else(|| nothing("no set of the Stack has a revision to take back"))?;
    let Some(id) = last.id.map(String::from) else {
        return Err(nothing("the latest revision of the Stack does not say which run it was part of").into());
    };
    let is_changed = Vec::from_iter(known.iter().map(|runs| runs.iter().any(|run| run.id == Some(&id))));
    let before = known.iter().flatten().filter(|run| run.id != Some(&id)).max().and_then(|run| run.id);
    if let Some(before) = before.filter(|before| unfinished.contains(before)) {
        let has_only_that = |(_, runs): &(_, &Vec<RunOfSet>)| runs.iter().map(|run| run.id).max() == Some(Some(before));
        let others =
            sets.iter().zip(&known).filter(has_only_that).filter_map(|((run, ..), _)| run.outcome.in_stack.as_ref());
        if let names @ [_, ..] = &Vec::from_iter(others)[..] {
            let message = format!("the run before did not finish, and what it has changed stays: {}", some_of(names));
            connector.warn([Problem::new(Code::Unchecked, message).hint("a second rollback takes that back too")]);
        }
    }

    let mut shown = Revision::default();
    shown.run = Some(id.clone());
    shown.time = last.time;
    let mut any = false;
    for ((run, history, _), is_changed) in sets.iter_mut().zip(is_changed) {
        let timeline = history.timeline();
        if let Some(revision) = timeline.in_force().iter().find(|revision| revision.run.as_ref() == Some(&id)) {
            shown = Revision::clone(revision);
        }
        run.is_selected &= is_changed;
        run.rollback_before = timeline.in_force().last().map(|revision| revision.number);
        if run.is_selected
            && let Some(why) = why_it_stays(history)
        {
            run.is_selected = false;
            let problem = Problem::new(Code::NotFound, format!("it stays as it is, since {why}"));
            connector.warn(run.outcome.in_stack.iter().map(|name| problem.clone().about(format!("in {name}"))));
        }
        any |= run.is_selected;
    }
    if !any {
        return Err(nothing(&format!(
            "the last run, {id} at {}, has changed no selected set that can go back",
            shown.time
        ))
        .into());
    }
    Ok(shown)
}

/// The runs that have brought what a set has now.
fn runs_in_force<'a>(history: &'a History, inventory: Option<&'a Inventory>) -> Vec<RunOfSet<'a>> {
    if let Some(Inventory { last_run: LastRun::Unrecorded(id), changed_at, .. }) = inventory {
        return vec![RunOfSet { time: changed_at.unwrap_or_default(), id: Some(id) }];
    }
    let of_revision = |revision: &&'a Revision| RunOfSet { time: revision.time, id: revision.run.as_deref() };
    history.timeline().in_force().iter().map(of_revision).collect()
}

/// A set with no earlier state must not hold up the others.
fn why_it_stays(history: &History) -> Option<&'static str> {
    let Some(oldest) = history.revisions().last() else { return history.is_empty().then_some("it keeps no history") };
    let first_in_force = history.timeline().in_force().last().map(|revision| revision.number)?;
    let mut earlier = history.revisions().filter(|revision| revision.number < first_in_force);
    let is_new = oldest.is_first_install && !earlier.any(Revision::is_finished);
    is_new.then_some("the last run installed it")
}

fn nothing(message: &str) -> Problem {
    let hint =
        "the `history` command shows the revisions; to go to one, select its set and cluster with --only, and add --to";
    Problem::new(Code::NotFound, message).hint(hint)
}

/// `fault` has kept the history of `run` from being read.
fn last_run_unknown(run: &Run, fault: Fault) -> Fault {
    let Fault::Failed(Problems(mut problems)) = fault else { return fault };
    for problem in &mut problems {
        if let Some(name) = &run.outcome.in_stack {
            *problem = problem.clone().about(format!("in {name}"));
        }
        problem.add_hint("without it the last run is unknown; with --to, a single set goes back all the same");
    }
    Problems(problems).into()
}
