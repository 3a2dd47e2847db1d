//! Runs every open decision again and again, until each has its result.

use std::collections::{BTreeSet, HashSet};

use super::state::State;
use super::verdict::{Decision, Decisions, Draft, Verdict};
use super::{jobs, object, prune};
use crate::model::{Problem, Tool};
use crate::plan::annotations::ReleaseEvent;
use crate::plan::desired::PerDesired;
use crate::plan::{Answers, Halt, Inputs, Question, helm};

pub struct Decider<'a> {
    state: State<'a>,
    refusals: PerDesired<Vec<Problem>>,
    /// One for each pruned member, once it is decided.
    prunes: Vec<Option<Result<Draft, Vec<Problem>>>>,
}

impl<'a> Decider<'a> {
    pub fn new(inputs: Inputs<'a>) -> Self {
        let state = State::new(inputs);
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
        let helm_leftovers = self.helm_leftovers(answers)?;
        Ok(self.finish(helm_leftovers))
    }

    fn open_decisions(&self) -> usize {
        self.state.verdicts.iter().filter(|verdict| verdict.is_none()).count()
            + self.prunes.iter().filter(|prune| prune.is_none()).count()
    }

    fn decide_all(&mut self, answers: &Answers) -> Vec<Question> {
        let mut questions = Vec::new();
        for index in self.state.inputs.desired().keys() {
            if self.state.verdicts[index].is_some() {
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

    fn helm_leftovers(&self, answers: &Answers) -> Result<Vec<Problem>, Vec<Question>> {
        let owners = self.state.verdicts.iter().flatten().filter_map(|verdict| verdict.draft()?.adopted_from());
        let releases: BTreeSet<_> = owners
            .filter(|owner| owner.tool == Tool::Helm)
            .filter_map(|owner| Some((&owner.name, owner.namespace.as_ref()?)))
            .collect();
        let mut warnings = Vec::new();
        for (release, namespace) in releases {
            match helm::leftovers(release, namespace, self.state.inputs.desired(), answers) {
                Ok(warning) => warnings.push(warning),
                Err(Halt::Refuse(problems)) => warnings.extend(problems),
                Err(Halt::Ask(questions)) => return Err(questions),
            }
        }
        Ok(warnings)
    }

    fn finish(&mut self, helm_leftovers: Vec<Problem>) -> Decisions {
        let state = &mut self.state;
        let mut waves = Vec::new();
        for desired in state.inputs.desired().iter() {
            let installs = desired.is_hook() && jobs::is_installing(state, desired.release.as_deref()).unwrap_or(false);
            let event = if installs { ReleaseEvent::Install } else { ReleaseEvent::Upgrade };
            waves.push(desired.annotations.wave(&desired.id().kind, event));
        }
        let mut desired = PerDesired::new();
        for ((verdict, job_digest), wave) in
            state.verdicts.drain(..).flatten().zip(state.job_digests.drain(..)).zip(waves)
        {
            desired.push(Decision { verdict, wave, job_digest });
        }
        let (mut pruned, mut refusals) = (Vec::new(), Vec::from_iter(self.refusals.drain(..).flatten()));
        for result in self.prunes.drain(..).flatten() {
            match result {
                Ok(draft) => pruned.push(draft),
                Err(problems) => refusals.extend(problems),
            }
        }
        // Many objects can fail for one cause, such as a missing namespace.
        let mut seen = HashSet::new();
        refusals.retain(|problem| seen.insert(problem.message.clone()));
        Decisions { desired, pruned, webhooks: std::mem::take(&mut state.webhooks), refusals, helm_leftovers }
    }
}
