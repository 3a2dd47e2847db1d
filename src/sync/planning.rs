//! From a goal and what was observed to a plan, by asking the server whatever the planner needs to know.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Activity, Event, Fault, RunContext, probe};
use crate::model::Spared;
use crate::plan::scope::{self, Partial, Postponed, Previous, Rollback};
use crate::plan::{Answers, Goal, Inputs, Observed, Options, Plan, Planner};

/// What a run is to do, whatever the cluster holds.
pub struct Intent {
    pub goal: Arc<Goal>,
    pub options: Options,
    pub rollback: Option<Rollback>,
    /// For a partial sync.
    pub previous: Option<Previous>,
}

impl Intent {
    /// The plan, and the goal that it is for: a rollback or a partial sync narrows that by what it observes.
    pub async fn plan(
        &self,
        context: &RunContext,
        observed: &Observed,
        answers: &mut Answers,
    ) -> Result<(Arc<Goal>, Plan), Fault> {
        let (goal, whole) = match &self.rollback {
            Some(rollback) => self.plan_rollback(rollback, context, observed, answers).await?,
            None => (self.goal.clone(), solve(context, self.inputs(context, &self.goal, observed), answers).await?),
        };
        if !self.options.is_partial() {
            return Ok((goal, whole));
        }
        let partial = Partial::new(self.inputs(context, &goal, observed), &whole, self.previous.as_ref());
        let mut postponed = Postponed::default();
        loop {
            let (narrowed, unused_filters) = partial.narrow(&postponed)?;
            let goal = Goal::Sync(narrowed);
            let mut plan = solve(context, self.inputs(context, &goal, observed), answers).await?;
            if self.options.no_prune && postponed.add_from(&plan) {
                continue;
            }
            plan.pending = partial.pending(&plan);
            plan.unused_filters = unused_filters;
            plan.warnings.extend(postponed.warnings());
            return Ok((goal.into(), plan));
        }
    }

    /// Only a plan shows what controllers would delete and what is refused, so this plans again until all that is held.
    async fn plan_rollback(
        &self,
        rollback: &Rollback,
        context: &RunContext,
        observed: &Observed,
        answers: &mut Answers,
    ) -> Result<(Arc<Goal>, Plan), Fault> {
        let (mut left, mut unrestored) = (BTreeMap::new(), Vec::new());
        loop {
            let goal = Goal::Sync(rollback.narrow(self.inputs(context, &self.goal, observed), &left));
            let plan = solve(context, self.inputs(context, &goal, observed), answers).await?;
            let known = left.len();
            left.extend(scope::deleting_data(&plan).map(|id| (id.clone(), Spared::WouldDeleteData)));
            if left.len() > known {
                continue;
            }
            for (id, problem) in rollback.refusals(&plan) {
                left.entry(id).or_insert(Spared::Refused);
                unrestored.push(problem);
            }
            if left.len() == known {
                return Ok((goal.into(), Plan { unrestored, ..plan }));
            }
        }
    }

    pub fn inputs<'a>(&'a self, context: &'a RunContext, goal: &'a Goal, observed: &'a Observed) -> Inputs<'a> {
        let RunContext { set, secrets, siblings, .. } = context;
        Inputs { set, goal, observed, options: &self.options, secrets, siblings }
    }
}

async fn solve(context: &RunContext, inputs: Inputs<'_>, answers: &mut Answers) -> Result<Plan, Fault> {
    let mut planner = Planner::new(inputs);
    loop {
        match planner.advance(answers) {
            Ok(plan) => return Ok(plan),
            Err(questions) => {
                context.emit(Event::Began { doing: Activity::Checking, total: questions.len() });
                probe::ask(context, questions, answers).await?;
            }
        }
    }
}
