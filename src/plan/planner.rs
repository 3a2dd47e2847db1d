//! The whole of planning: decide, schedule, and check the result.

use super::decide::{Decider, Decisions};
use super::guards::{garbage_collection, max_deletes};
use super::{Answers, Inputs, Plan, Question, checks, schedule};

pub struct Planner<'a> {
    inputs: Inputs<'a>,
    decider: Decider<'a>,
}

impl<'a> Planner<'a> {
    pub fn new(inputs: Inputs<'a>) -> Self {
        Self { inputs, decider: Decider::new(inputs) }
    }

    /// The plan, or the questions that stand in its way. Call it again with their answers, until it gives the plan.
    pub fn advance(&mut self, answers: &Answers) -> Result<Plan, Vec<Question>> {
        Ok(assemble(self.inputs, self.decider.advance(answers)?))
    }
}

fn assemble(inputs: Inputs, decisions: Decisions) -> Plan {
    let Inputs { goal, observed, options, .. } = inputs;
    let Decisions { desired, pruned, webhooks, refusals, helm_leftovers } = decisions;
    let slots = schedule::slots(inputs.desired(), &desired);
    let mut errors = checks::unmet_needs(inputs, &desired, &slots);
    errors.extend(checks::address_conflicts(inputs.desired(), &desired));
    errors.extend(refusals);

    let mut plan = Plan { webhooks, errors, ..schedule::plan(inputs, desired, pruned, &slots) };
    if let Some(problem) = checks::missing_namespace(inputs) {
        if options.create_namespace {
            plan.creates_namespace = true;
        } else {
            plan.errors.push(problem);
        }
    }
    // A dry run may go on with a partial view. A sync can do without a kind whose server is down, but a delete
    // would take the inventory, and with it the only way to find those members again.
    if !options.dry_run && (!observed.forbidden.is_empty() || goal.is_delete()) {
        plan.errors.extend(observed.unknown_members());
    } else {
        plan.warnings.extend(observed.unknown_members());
    }
    plan.errors.extend(garbage_collection::check(&plan));
    plan.errors.extend(max_deletes::check(&plan, options).err());
    plan.warnings.extend(checks::labelled_by_others(inputs));
    plan.warnings.extend(checks::unchecked_changes(&plan));
    plan.warnings.extend(helm_leftovers);
    plan
}
