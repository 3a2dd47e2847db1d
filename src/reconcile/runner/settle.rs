//! Repeats a controller's pass until it has nothing left to write.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;

use super::ledger::Ledger;
use super::send::Answer;
use super::{Round, Runner};
use crate::model::{Code, Discovery, Live, ObjectId, Problem};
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

/// The last write to each object, and the version that it left.
///
/// A controller that asks for the same write on that version did not get what it sent, as happens when an older CRD
/// drops fields. Sending it again would never end.
#[derive(Default)]
pub struct Echoes(HashMap<ObjectId, (String, Operation)>);

impl Echoes {
    fn note(&mut self, write: &Write, after: &Live) {
        self.0.insert(after.id.clone(), (after.meta.resource_version.clone(), write.operation.clone()));
    }

    fn repeats(&self, write: &Write) -> bool {
        let last = self.0.get(&write.object.id);
        last.is_some_and(|(version, sent)| *version == write.object.meta.resource_version && *sent == write.operation)
    }
}

/// What the passes so far have produced.
#[derive(Default)]
struct Progress {
    ledger: Ledger,
    /// A later pass may no longer see an object, so each finding stays until it is superseded.
    findings: BTreeMap<(Option<ObjectId>, &'static str), Finding>,
    warnings: Vec<Problem>,
    errors: Vec<Problem>,
    /// The subjects whose tasks are not tried again in this round.
    dropped: HashSet<ObjectId>,
    /// The objects whose writes were withheld as repeats.
    futile: HashSet<ObjectId>,
}

impl Runner {
    pub(super) async fn settle(&self, controller: &dyn Controller, state: &mut State, echoes: &mut Echoes) -> Settled {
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
            let tasks = progress.take_in(&mut last, echoes);
            if tasks.is_empty() || pass == MAX_PASSES {
                progress.errors.extend(tasks.iter().map(unsettled));
                progress.dropped.extend(tasks.into_iter().map(|task| task.subject));
                break;
            }
            let answers =
                join_all(tasks.iter().map(|task| self.perform(task, &state.discovery, &progress.ledger))).await;
            let (mut conflicted, mut thinned) = (false, BTreeSet::new());
            for (task, answers) in tasks.iter().zip(answers) {
                for (step, write, answer) in answers {
                    conflicted |= matches!(answer, Answer::Conflict);
                    thinned.extend((write.operation == Operation::Delete).then_some(&write.object.gvk));
                    progress.ledger.record((pass, step), write, &answer);
                    progress.absorb(task, write, answer, state, echoes);
                }
            }
            // A watch keeps the state fresh by itself, and a dry run's state holds writes that the cluster lacks.
            if !state.watching && !self.dry_run {
                // That none of a kind is left must rest on a fresh list: it can release a finalizer.
                state.forget(|source| conflicted || thinned.contains(&source.gvk));
                tokio::time::sleep(CONFLICT_PAUSE * u32::from(conflicted) * pass as u32).await;
            }
        }
        echoes.0.retain(|id, _| progress.futile.contains(id));
        progress.finish(last, self)
    }

    /// The answer to each write, with its step.
    async fn perform<'a>(
        &self,
        task: &'a Task,
        discovery: &Discovery,
        ledger: &Ledger,
    ) -> Vec<(usize, &'a Write, Answer)> {
        let mut answers = Vec::new();
        for (step, writes) in task.steps.iter().enumerate() {
            let any = |wanted: fn(&Answer) -> bool| answers.iter().any(|(_, _, answer)| wanted(answer));
            let sent = if any(|answer| matches!(answer, Answer::Failed(_) | Answer::Skipped)) {
                writes.iter().map(|_| Answer::Skipped).collect()
            } else if any(|answer| matches!(answer, Answer::Conflict | Answer::Vanished)) {
                break;
            } else {
                join_all(writes.iter().map(|write| self.send(write, discovery, ledger))).await
            };
            answers.extend(writes.iter().zip(sent).map(|(write, answer)| (step, write, answer)));
        }
        answers
    }
}

impl Progress {
    /// Notes what a decision has to say, and returns the tasks that are worth performing.
    fn take_in(&mut self, decision: &mut Decision, echoes: &Echoes) -> Vec<Task> {
        self.findings.extend(decision.findings.iter().map(|finding| (finding.key(), finding.clone())));
        self.warnings.append(&mut decision.warnings);
        let mut tasks = std::mem::take(&mut decision.tasks);
        for step in tasks.iter_mut().flat_map(|task| &mut task.steps) {
            for Write { object, .. } in step.extract_if(.., |write| echoes.repeats(write)) {
                let problem = Problem::new(
                    Code::CannotReconcile,
                    format!("the server does not keep all that is written to {}", object.id),
                );
                self.warnings.push(problem.hint("its CRD may be too old for some fields, or a webhook undoes them"));
                self.futile.insert(object.id.clone());
            }
        }
        tasks.retain(|task| !self.dropped.contains(&task.subject) && task.steps.iter().any(|step| !step.is_empty()));
        tasks
    }

    fn absorb(&mut self, task: &Task, write: &Write, answer: Answer, state: &mut State, echoes: &mut Echoes) {
        match answer {
            Answer::Made(effect) => {
                self.warnings.extend(effect.warning);
                let Some(after) = effect.after else { return state.bury(&write.object) };
                echoes.note(write, &after);
                state.put(&after);
            }
            Answer::Vanished => state.bury(&write.object),
            Answer::Conflict => {
                self.findings.retain(|(object, _), _| object.as_ref() != Some(&task.subject));
                // The event that a watch has yet to deliver starts the next round.
                self.dropped.extend(state.watching.then(|| task.subject.clone()));
            }
            Answer::Failed(problem) => {
                self.errors.push(problem);
                self.dropped.insert(task.subject.clone());
            }
            Answer::Skipped => {}
        }
    }

    fn finish(self, last: Decision, runner: &Runner) -> Settled {
        let changes = self.ledger.into_changes(runner.dry_run, runner.verbose);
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
        Settled { round, wake_at: last.wake_at, unfinished: !self.dropped.is_empty() }
    }
}

fn unsettled(task: &Task) -> Problem {
    Problem::new(Code::CannotReconcile, format!("{} has not settled after {MAX_PASSES} passes", task.subject))
        .hint("something else keeps changing it; run again when that is quiet")
}

fn distinct(mut problems: Vec<Problem>) -> Vec<Problem> {
    let mut seen = HashSet::new();
    problems.retain(|problem| seen.insert(problem.clone()));
    problems
}
