//! Repeats a controller's pass until it has nothing left to write.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use jiff::Timestamp;

use super::write_history::{Answer, WriteHistory};
use super::{Round, Runner};
use crate::model::{ApiError, Code, Discovery, ObjectId, Problem};
use crate::reconcile::decision::FindingKey;
use crate::reconcile::{Controller, Decision, Finding, ObservedState, Operation, Task, Write};

/// Settling takes three passes at most; the rest are for conflicts.
const MAX_PASSES: usize = 10;
const CONFLICT_PAUSE: Duration = Duration::from_millis(20);

pub struct Settled {
    pub round: Round,
    pub wake_at: Option<Timestamp>,
    /// A task failed or was put off, so another round is due even if nothing changes.
    pub unfinished: bool,
}

/// What the passes so far have produced.
#[derive(Default)]
struct RoundProgress {
    write_history: WriteHistory,
    /// A later pass may no longer see an object, so each finding stays until it is superseded.
    findings: BTreeMap<FindingKey, Finding>,
    warnings: Vec<Problem>,
    errors: Vec<Problem>,
    /// The subjects whose tasks are not tried again in this round.
    given_up: HashSet<ObjectId>,
    /// The objects whose writes were withheld as repeats.
    not_kept: HashSet<ObjectId>,
}

impl Runner {
    /// Settles a controller once, on fresh reads.
    pub async fn once(&self, controller: &dyn Controller) -> Round {
        match self.discover().await {
            Ok(discovery) => self.once_with(controller, discovery).await,
            Err(round) => *round,
        }
    }

    pub(super) async fn once_with(&self, controller: &dyn Controller, discovery: Discovery) -> Round {
        self.settle(controller, &mut ObservedState::new(discovery), &mut LastWrites::new()).await.round
    }

    /// The cluster's kinds, or the round that says why they are unknown.
    pub(super) async fn discover(&self) -> Result<Discovery, Box<Round>> {
        self.cluster.discover().await.map_err(|error| match error {
            ApiError::Stopped => Box::default(),
            error => {
                Box::new(Round { errors: vec![error.problem("discover the cluster's kinds")], ..Round::default() })
            }
        })
    }

    pub(super) async fn settle(
        &self,
        controller: &dyn Controller,
        state: &mut ObservedState,
        last_writes: &mut LastWrites,
    ) -> Settled {
        let mut progress = RoundProgress::default();
        let mut last = Decision::default();
        for pass in 0..=MAX_PASSES {
            if !state.watching {
                self.read(controller, state).await;
            }
            if self.cluster.stopped().now_or_never().is_some() {
                break;
            }
            last = controller.decide(state, self.cluster.now());
            let tasks = progress.record_decision(&mut last, last_writes);
            if tasks.is_empty() || pass == MAX_PASSES {
                progress.errors.extend(tasks.iter().map(unsettled));
                progress.given_up.extend(tasks.into_iter().map(|task| task.subject));
                break;
            }
            let answers =
                join_all(tasks.iter().map(|task| self.perform(task, &state.discovery, &progress.write_history))).await;
            let mut conflicted = false;
            let mut kinds_with_deletes = BTreeSet::new();
            for (task, answers) in tasks.iter().zip(answers) {
                for (step, write, answer) in answers {
                    conflicted |= matches!(answer, Answer::Conflict);
                    if write.operation == Operation::Delete {
                        kinds_with_deletes.insert(&write.object.gvk);
                    }
                    progress.write_history.record((pass, step), write, &answer);
                    progress.record_answer(task, write, answer, state, last_writes);
                }
            }
            // A watch keeps the state fresh by itself, and a dry run's state holds writes that the cluster lacks.
            if !state.watching && !self.dry_run {
                // Only a fresh list may show that no object of a kind is left, since that can release a finalizer.
                state.forget(|source| conflicted || kinds_with_deletes.contains(&source.gvk));
                if conflicted {
                    tokio::time::sleep(CONFLICT_PAUSE * pass as u32).await;
                }
            }
        }
        last_writes.retain(|id, _| progress.not_kept.contains(id));
        progress.finish(last, self)
    }

    /// The answer to each write, with its step.
    async fn perform<'a>(
        &self,
        task: &'a Task,
        discovery: &Discovery,
        write_history: &WriteHistory,
    ) -> Vec<(usize, &'a Write, Answer)> {
        let mut answers = Vec::new();
        for (step, writes) in task.steps.iter().enumerate() {
            let any = |wanted: fn(&Answer) -> bool| answers.iter().any(|(_, _, answer)| wanted(answer));
            let sent = if any(|answer| matches!(answer, Answer::Failed(_) | Answer::Skipped)) {
                writes.iter().map(|_| Answer::Skipped).collect()
            } else if any(|answer| matches!(answer, Answer::Conflict | Answer::Vanished)) {
                break;
            } else {
                join_all(writes.iter().map(|write| self.send(write, discovery, write_history))).await
            };
            answers.extend(writes.iter().zip(sent).map(|(write, answer)| (step, write, answer)));
        }
        answers
    }
}

impl RoundProgress {
    /// Notes what a decision has to say, and returns the tasks that are worth performing.
    fn record_decision(&mut self, decision: &mut Decision, last_writes: &LastWrites) -> Vec<Task> {
        self.findings.extend(decision.findings.iter().map(|finding| (finding.key(), finding.clone())));
        self.warnings.append(&mut decision.warnings);
        let mut tasks = std::mem::take(&mut decision.tasks);
        for step in tasks.iter_mut().flat_map(|task| &mut task.steps) {
            for Write { object, .. } in step.extract_if(.., |write| is_repeat(write, last_writes)) {
                let message = format!("the server does not keep all that is written to {}", object.id);
                let hint = "its CRD may be too old for some fields, or a webhook undoes them";
                self.warnings.push(Problem::new(Code::UnusableCrd, message).hint(hint).object(&object.id));
                self.not_kept.insert(object.id.clone());
            }
        }
        tasks.retain(|task| !self.given_up.contains(&task.subject) && task.steps.iter().any(|step| !step.is_empty()));
        tasks
    }

    fn record_answer(
        &mut self,
        task: &Task,
        write: &Write,
        answer: Answer,
        state: &mut ObservedState,
        last_writes: &mut LastWrites,
    ) {
        match answer {
            Answer::Made(made) => {
                self.warnings.extend(made.warning);
                let Some(after) = made.after else { return state.record_deletion(&write.object) };
                last_writes.insert(after.id.clone(), (after.meta.resource_version.clone(), write.operation.clone()));
                state.put(&after);
            }
            Answer::Vanished => state.record_deletion(&write.object),
            Answer::Conflict => {
                self.findings.retain(|(object, _), _| object.as_ref() != Some(&task.subject));
                // The event that a watch has yet to deliver starts the next round.
                if state.watching {
                    self.given_up.insert(task.subject.clone());
                }
            }
            Answer::Failed(problem) => {
                self.errors.push(problem);
                self.given_up.insert(task.subject.clone());
            }
            Answer::Skipped => {}
        }
    }

    fn finish(self, last: Decision, runner: &Runner) -> Settled {
        let changes = self.write_history.into_changes(runner);
        let mut unchanged: HashSet<_> = last.examined.iter().collect();
        unchanged.extend(last.findings.iter().filter_map(|finding| finding.object.as_ref()));
        for change in &changes {
            unchanged.remove(&change.id);
        }
        let round = Round {
            changes,
            unchanged: unchanged.len(),
            findings: self.findings.into_values().collect(),
            warnings: distinct(self.warnings),
            errors: distinct(last.errors.into_iter().chain(self.errors).collect()),
            recovered: false,
        };
        Settled { round, wake_at: last.wake_at, unfinished: !self.given_up.is_empty() }
    }
}

fn unsettled(task: &Task) -> Problem {
    Problem::new(Code::NotSettled, format!("{} has not settled after {MAX_PASSES} passes", task.subject))
        .hint("something else keeps changing it; run again when that is quiet")
        .object(&task.subject)
}

fn distinct(mut problems: Vec<Problem>) -> Vec<Problem> {
    let mut seen = HashSet::new();
    problems.retain(|problem| seen.insert(problem.clone()));
    problems
}

/// The last write to each object, and the version that it left.
///
/// A controller that asks for the same write on that version did not get what it sent, as happens when an older CRD
/// drops fields. Sending it again would never end.
pub type LastWrites = HashMap<ObjectId, (String, Operation)>;

fn is_repeat(write: &Write, last_writes: &LastWrites) -> bool {
    let last = last_writes.get(&write.object.id);
    last.is_some_and(|(version, sent)| *version == write.object.meta.resource_version && *sent == write.operation)
}
