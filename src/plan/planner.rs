//! The whole of planning: decide, schedule, and check the result.

use std::collections::BTreeMap;

use super::decide::{Decider, Decisions};
use super::dependents::Dependents;
use super::effects::{self, Effects};
use super::fingerprint::Fingerprint;
use super::guards::{denied_effect, empty_template, garbage_collection, max_deletes};
use super::schedule::Order;
use super::{
    Answers, DesiredObjects, Halt, Inputs, Operation, Plan, Question, bookkeeping, checks, handover, own_access,
    quotas, schedule, scope,
};
use crate::model::{ApiError, Live, ObjectId, Problem};

pub struct Planner<'a> {
    inputs: Inputs<'a>,
    decider: Decider<'a>,
    /// The decisions, while the quotas are read.
    decided: Option<Decisions>,
    /// The plan once it has all its steps, while the checks of the whole are still asking.
    scheduled: Option<Plan>,
}

impl<'a> Planner<'a> {
    pub fn new(inputs: Inputs<'a>) -> Self {
        Self { inputs, decider: Decider::new(inputs), decided: None, scheduled: None }
    }

    /// The plan, or the questions that stand in its way. Call it again with their answers, until it gives the plan.
    pub fn advance(&mut self, answers: &Answers) -> Result<Plan, Vec<Question>> {
        let mut plan = match self.scheduled.take() {
            Some(plan) => plan,
            None => assemble(self.inputs, self.decide(answers)?),
        };
        match check_whole(self.inputs, &mut plan, answers) {
            Ok(()) => Ok(plan),
            Err(questions) => {
                self.scheduled = Some(plan);
                Err(questions)
            }
        }
    }

    /// The plan, where every answer is at hand.
    pub fn answered_by(mut self, answer: impl Fn(&Question) -> Result<Vec<Live>, ApiError>) -> Plan {
        let mut answers = Answers::default();
        loop {
            let questions = match self.advance(&answers) {
                Ok(plan) => return plan,
                Err(questions) => questions,
            };
            for question in questions {
                if question == Question::Discovery {
                    answers.insert_discovery(self.inputs.observed.discovery.clone());
                } else {
                    let answer = answer(&question);
                    answers.insert(question, answer);
                }
            }
        }
    }

    fn decide(&mut self, answers: &Answers) -> Result<Decisions, Vec<Question>> {
        let mut decisions = match self.decided.take() {
            Some(decisions) => decisions,
            None => self.decider.advance(answers)?,
        };
        if let Err(Halt::Ask(questions)) = quotas::fit(self.inputs, &mut decisions, answers) {
            self.decided = Some(decisions);
            return Err(questions);
        }
        Ok(decisions)
    }
}

fn unstable_charts(all: &DesiredObjects, plan: &Plan) -> BTreeMap<String, Fingerprint> {
    let mut charts = BTreeMap::new();
    for step in plan.steps() {
        if let Operation::Apply(apply) = &step.operation
            && !all[apply.desired].unstable.is_empty()
            && let Some(chart) = all.rest.releases.iter().find(|it| all[apply.desired].release.as_ref() == Some(&it.id))
        {
            charts.insert(chart.id.to_string(), Fingerprint::of_secret(&chart.inputs));
        }
    }
    charts
}

fn assemble(inputs: Inputs, decisions: Decisions) -> Plan {
    let Decisions { desired, pruned, releases, webhooks, refusals, warnings } = decisions;
    let order = Order::new(inputs.desired(), &desired);
    let mut errors = checks::unmet_needs(inputs, &desired, &order);
    errors.extend(checks::unknown_kinds(inputs, &desired, &order));
    errors.extend(checks::address_conflicts(inputs.desired(), &desired));
    errors.extend(refusals);
    errors.extend(checks::terminating_namespaces(inputs));

    let differences = checks::lasting_differences(inputs, &desired);
    let mut plan = Plan { webhooks, errors, ..schedule::plan(inputs, desired, pruned, &releases, &order) };
    plan.unstable_charts = unstable_charts(inputs.desired(), &plan);
    if inputs.desired().is_rollback {
        scope::note_stuck_pods(&mut plan);
    }
    if let Some(problem) = checks::missing_namespace(inputs) {
        // The set that defines it would find it taken.
        let is_claimed = inputs.other_set_of(&ObjectId::of_namespace(&inputs.set.namespace)).is_some();
        if inputs.options.create_namespace && !is_claimed {
            plan.creates_namespace = true;
        } else {
            plan.errors.push(problem);
        }
    }
    plan.errors.extend(empty_template::check_inputs(inputs.desired().empty_inputs.iter(), &[&plan]));
    plan.errors.extend(handover::check_unseen_sets(inputs, &plan));
    for id in inputs.observed.members().map(|found| &found.live.id) {
        plan.handed_over.extend(inputs.other_set_of(id).map(|set| (id.clone(), set.clone())));
    }
    checks::unknown_members(inputs, &mut plan);
    plan.warnings.extend(checks::other_stack(inputs));
    plan.warnings.extend(inputs.observed.inventory.as_ref().and_then(|inventory| inventory.damage(inputs.set)));
    plan.warnings.extend(checks::labelled_by_others(inputs));
    plan.warnings.extend(checks::unchecked_changes(&plan));
    plan.warnings
        .extend(checks::missing_delete_hooks(inputs, &releases).into_iter().chain(warnings).chain(differences));
    plan
}

/// The checks that need all the steps and the server's answers. They ask side by side, and change the plan only once
/// none has a question left.
fn check_whole(inputs: Inputs, plan: &mut Plan, answers: &Answers) -> Result<(), Vec<Question>> {
    let mut halts = Halts::default();
    let dependents = halts.take(Dependents::find(inputs, plan, answers));
    let collected = halts.take(garbage_collection::check(inputs, plan, &dependents, answers));
    let lost_access = halts.take(own_access::warnings(inputs, plan, answers));
    let unwritable =
        if plan.errors.is_empty() { halts.take(bookkeeping::dry_run(inputs, plan, answers)) } else { None };
    // A refused object has no step, so the effects of the rest would not be true.
    let mut effects = Effects::default();
    if plan.errors.is_empty() {
        effects = halts.take(effects::find(inputs, plan, &dependents, answers));
    }
    if !halts.questions.is_empty() {
        return Err(halts.questions);
    }
    dependents.add_to(plan);
    effects.add_to(plan, inputs.secrets);
    // A preview first drops the effects that only the real cluster could tell.
    if !inputs.options.is_preview {
        plan.errors.extend(denied_effect::check(plan, inputs.options, &inputs.policy()));
    }
    plan.errors.extend(collected.into_iter().chain(halts.refusals));
    plan.errors.extend(max_deletes::check(plan.losses(), inputs.options).err());
    plan.warnings.extend(lost_access.into_iter().chain(unwritable));
    Ok(())
}

#[derive(Default)]
struct Halts {
    questions: Vec<Question>,
    refusals: Vec<Problem>,
}

impl Halts {
    /// The result of a check, or an empty one if it halted.
    fn take<T: Default>(&mut self, result: Result<T, Halt>) -> T {
        match result {
            Ok(value) => return value,
            Err(Halt::Ask(questions)) => self.questions.extend(questions),
            Err(Halt::Refuse(problems)) => self.refusals.extend(problems),
        }
        T::default()
    }
}
