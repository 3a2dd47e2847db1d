//! Runs every open decision again and again, until each has its result.

use std::collections::{BTreeSet, HashSet};

use super::state::DecisionState;
use super::subject::Subject;
use super::verdict::{Decision, Decisions, Draft, Verdict};
use super::{hooks, object, prune, releases, shared_crd};
use crate::model::{Code, HookEvent, Problem, Rejection};
use crate::plan::checks::adoption;
use crate::plan::desired::PerDesired;
use crate::plan::{Answers, DesiredIndex, Halt, Inputs, Question};

pub struct Decider<'a> {
    state: DecisionState<'a>,
    refusals: PerDesired<Vec<Problem>>,
    /// One for each pruned member, once it is decided.
    prunes: Vec<Option<Result<Draft, Vec<Problem>>>>,
}

impl<'a> Decider<'a> {
    pub fn new(inputs: Inputs<'a>) -> Self {
        let state = DecisionState::new(inputs);
        let refusals = inputs.desired().iter().map(|_| Vec::new()).collect();
        Self { refusals, prunes: state.pruned.iter().map(|_| None).collect(), state }
    }

    /// The decisions, which it gives only once, or the questions that stand in their way.
    pub fn advance(&mut self, answers: &Answers) -> Result<Decisions, Vec<Question>> {
        loop {
            let open = self.open_decisions();
            let questions = self.decide_all(answers);
            if !questions.is_empty() {
                return Err(questions);
            }
            match self.open_decisions() {
                0 => break,
                still_open => self.state.deadlocked = still_open == open,
            }
        }
        let adopted = Vec::from_iter(self.state.verdicts.iter().flatten().filter_map(|it| it.draft()?.adopted()));
        let mut warnings = Vec::new();
        for found in
            [adoption::warnings(self.state.inputs, &adopted, answers), shared_crd::warnings(&self.state, answers)]
        {
            match found {
                Ok(found) | Err(Halt::Refuse(found)) => warnings.extend(found),
                Err(Halt::Ask(questions)) => return Err(questions),
            }
        }
        self.decide_releases();
        self.restore_after_hooks(answers);
        warnings.extend(self.skip_impossible_delete_hooks());
        Ok(self.finish(warnings))
    }

    fn open_decisions(&self) -> usize {
        self.state.verdicts.iter().filter(|verdict| verdict.is_none()).count()
            + self.prunes.iter().filter(|prune| prune.is_none()).count()
    }

    fn decide_all(&mut self, answers: &Answers) -> Vec<Question> {
        let mut questions = Vec::new();
        for (index, desired) in self.state.inputs.desired().iter_enumerated() {
            if self.state.verdicts[index].is_some() {
                continue;
            }
            // Hooks wait for the ordinary objects, of which a rollback has some after them.
            if desired.is_hook() && !self.decide_releases() {
                continue;
            }
            match object::decide(&self.state, index, answers) {
                Ok(verdict) => self.state.verdicts[index] = Some(verdict),
                Err(Halt::Refuse(problems)) => {
                    self.state.verdicts[index] = Some(Verdict::Refused);
                    self.refusals[index] = problems;
                }
                Err(Halt::Ask(more)) => questions.extend(more),
            }
        }
        for (member, result) in self.state.pruned.iter().zip(&mut self.prunes).filter(|(_, result)| result.is_none()) {
            match prune::decide(&self.state, member, answers) {
                Ok(draft) => *result = Some(Ok(draft)),
                Err(Halt::Refuse(problems)) => *result = Some(Err(problems)),
                Err(Halt::Ask(more)) => questions.extend(more),
            }
        }
        questions
    }

    /// Returns whether that could be done, which needs a verdict on every ordinary object.
    fn decide_releases(&mut self) -> bool {
        let state = &mut self.state;
        let mut verdicts = state.inputs.desired().iter().zip(&state.verdicts);
        if state.releases.is_none() && verdicts.all(|(desired, verdict)| desired.is_hook() || verdict.is_some()) {
            state.releases = Some(releases::decide(state));
        }
        state.releases.is_some()
    }

    /// An unchanged object gets a step if a hook of the same name has one.
    fn restore_after_hooks(&mut self, answers: &Answers) {
        let objects = self.state.inputs.desired();
        for (index, desired) in objects.iter_enumerated() {
            let verdicts = &self.state.verdicts;
            let has_step = |hook: &DesiredIndex| matches!(verdicts[*hook], Some(Verdict::Change(_)));
            if matches!(verdicts[index], Some(Verdict::Unchanged(_)))
                && objects.hooks_named(desired.id()).iter().any(has_step)
                && let Ok(subject) = Subject::new(&self.state, index, answers)
            {
                self.state.verdicts[index] = Some(hooks::restore(&subject).into());
            }
        }
    }

    /// A delete needs no rights beyond its own, and no namespace that takes new objects. Without them it goes on, and
    /// runs none of that release's hooks. Returns the warnings.
    fn skip_impossible_delete_hooks(&mut self) -> Vec<Problem> {
        let objects = self.state.inputs.desired();
        let mut impossible = BTreeSet::new();
        let mut warnings = Vec::new();
        let all = objects.iter().zip(&mut self.refusals);
        for (desired, problems) in all.filter(|(desired, _)| desired.event().is_some_and(HookEvent::is_delete)) {
            for problem in problems {
                let is_terminating = Rejection::classify(0, &problem.message, &[]) == Rejection::NamespaceTerminating;
                if !is_terminating && !matches!(problem.code, Code::Forbidden | Code::NamespaceMissing) {
                    problem.hint = Some("fix the cause, or add --no-hooks to delete without any hook".into());
                } else if impossible.insert(desired.release_key()) {
                    let skipped = Problem { code: Code::HooksSkipped, ..problem.clone() };
                    warnings.push(skipped.about("delete hooks are skipped"));
                }
            }
        }
        for (index, desired) in objects.iter_enumerated() {
            if impossible.contains(&desired.release_key()) {
                self.state.verdicts[index] = Some(Verdict::NoStep);
                self.refusals[index].clear();
            }
        }
        warnings
    }

    fn finish(&mut self, warnings: Vec<Problem>) -> Decisions {
        let state = &mut self.state;
        let mut desired = PerDesired::new();
        for (verdict, job_digest) in state.verdicts.drain(..).flatten().zip(state.job_digests.drain(..)) {
            desired.push(Decision { verdict, job_digest });
        }
        let releases = state.releases.take().unwrap_or_default();
        let mut pruned = Vec::new();
        let mut refusals = Vec::from_iter(self.refusals.drain(..).flatten());
        for result in self.prunes.drain(..).flatten() {
            match result {
                Ok(draft) => pruned.push(draft),
                Err(problems) => refusals.extend(problems),
            }
        }
        // Many objects can fail for one cause, such as a missing namespace.
        let mut seen = HashSet::new();
        refusals.retain(|problem| seen.insert(problem.message.clone()));
        Decisions { desired, pruned, releases, webhooks: std::mem::take(&mut state.webhooks), refusals, warnings }
    }
}
