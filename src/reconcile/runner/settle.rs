//! Repeats a controller's pass until it has nothing left to write.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;

use super::answer::Answer;
use super::handle::Runner;
use super::last_writes::LastWrites;
use super::round::Round;
use super::run_state::RunState;
use crate::model::{Code, Discovery, ObjectId, Problem};
use crate::reconcile::{Controller, Decision, Finding, Operation, State, Task, Write};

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
struct Progress {
    run_state: RunState,
    /// A later pass may no longer see an object, so each finding stays until it is superseded.
    findings: BTreeMap<(Option<ObjectId>, &'static str), Finding>,
    warnings: Vec<Problem>,
    errors: Vec<Problem>,
    /// The subjects whose tasks are not tried again in this round.
    given_up: HashSet<ObjectId>,
    /// The objects whose writes were withheld as repeats.
    not_kept: HashSet<ObjectId>,
}

impl Runner {
    pub(super) async fn settle(
        &self,
        controller: &dyn Controller,
        state: &mut State,
        last_writes: &mut LastWrites,
    ) -> Settled {
        let mut progress = Progress::default();
        let mut last = Decision::default();
        for pass in 0..=MAX_PASSES {
            if !state.watching {
                self.read(controller, state).await;
            }
            if self.is_stopped() {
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
                join_all(tasks.iter().map(|task| self.perform(task, &state.discovery, &progress.run_state))).await;
            let (mut conflicted, mut kinds_with_deletes) = (false, BTreeSet::new());
            for (task, answers) in tasks.iter().zip(answers) {
                for (step, write, answer) in answers {
                    conflicted |= matches!(answer, Answer::Conflict);
                    if write.operation == Operation::Delete {
                        kinds_with_deletes.insert(&write.object.gvk);
                    }
                    progress.run_state.record((pass, step), write, &answer);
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
        last_writes.keep_only(&progress.not_kept);
        progress.finish(last, self)
    }

    /// The answer to each write, with its step.
    async fn perform<'a>(
        &self,
        task: &'a Task,
        discovery: &Discovery,
        run_state: &RunState,
    ) -> Vec<(usize, &'a Write, Answer)> {
        let mut answers = Vec::new();
        for (step, writes) in task.steps.iter().enumerate() {
            let any = |wanted: fn(&Answer) -> bool| answers.iter().any(|(_, _, answer)| wanted(answer));
            let sent = if any(|answer| matches!(answer, Answer::Failed(_) | Answer::Skipped)) {
                writes.iter().map(|_| Answer::Skipped).collect()
            } else if any(|answer| matches!(answer, Answer::Conflict | Answer::Vanished)) {
                break;
            } else {
                join_all(writes.iter().map(|write| self.send(write, discovery, run_state))).await
            };
            answers.extend(writes.iter().zip(sent).map(|(write, answer)| (step, write, answer)));
        }
        answers
    }
}

impl Progress {
    /// Notes what a decision has to say, and returns the tasks that are worth performing.
    fn record_decision(&mut self, decision: &mut Decision, last_writes: &LastWrites) -> Vec<Task> {
        self.findings.extend(decision.findings.iter().map(|finding| (finding.key(), finding.clone())));
        self.warnings.append(&mut decision.warnings);
        let mut tasks = std::mem::take(&mut decision.tasks);
        for step in tasks.iter_mut().flat_map(|task| &mut task.steps) {
            for Write { object, .. } in step.extract_if(.., |write| last_writes.is_repeated_by(write)) {
                let problem = Problem::new(
                    Code::UnusableCrd,
                    format!("the server does not keep all that is written to {}", object.id),
                );
                self.warnings.push(
                    problem.hint("its CRD may be too old for some fields, or a webhook undoes them").object(&object.id),
                );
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
        state: &mut State,
        last_writes: &mut LastWrites,
    ) {
        match answer {
            Answer::Made(effect) => {
                self.warnings.extend(effect.warning);
                let Some(after) = effect.after else { return state.record_deletion(&write.object) };
                last_writes.record(write, &after);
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
        let changes = self.run_state.into_changes(runner);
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
