//! The whole of planning: decide, schedule, and check the result.

use std::collections::BTreeMap;

use super::checks::dependents::Dependents;
use super::checks::{bookkeeping, ordering, own_access, quotas, renamed_secrets, whole_set};
use super::decide::{Decider, Decisions};
use super::effects::{self, Effects};
use super::guards::{denied_effect, empty_template, garbage_collection, max_deletes};
use super::helm_records::RecordSteps;
use super::schedule::{self, Order};
use super::scope::{self, Partial, Postponed, Previous};
use super::stack::handover;
use super::{Answers, Goal, Halt, Inputs, Options, Plan, Question, Rollback, charts};
use crate::model::{KeptReason, ObjectId, Problem, Problems};

/// Whatever answers the planner's questions: an API server, or a model of one.
pub trait Server {
    type Error: From<Problems>;

    /// Adds the answer to each question.
    fn answer(&self, questions: Vec<Question>, answers: &mut Answers) -> impl Future<Output = Result<(), Self::Error>>;
}

/// The plan, and the goal that it is for if that is narrower, as for a rollback or a partial sync.
/// `previous` is for a partial sync.
pub async fn plan_set<S: Server>(
    inputs: Inputs<'_>,
    previous: Option<&Previous>,
    server: &S,
    answers: &mut Answers,
) -> Result<(Option<Goal>, Plan), S::Error> {
    let options = &Options { only: Vec::new(), no_prune: false, ..inputs.options.clone() };
    let (goal, whole) = match inputs.goal {
        Goal::Rollback(_, rollback) => plan_rollback(Inputs { options, ..inputs }, rollback, server, answers).await?,
        _ => (None, solve(Inputs { options, ..inputs }, server, answers).await?),
    };
    if !inputs.options.is_partial() {
        return Ok((goal, whole));
    }
    let partial = Partial::new(Inputs { goal: goal.as_ref().unwrap_or(inputs.goal), ..inputs }, &whole, previous);
    let mut postponed = Postponed::default();
    loop {
        let (narrowed, unused_filters) = partial.narrow(&postponed)?;
        let goal = inputs.goal.narrowed(narrowed);
        let mut plan = solve(Inputs { goal: &goal, ..inputs }, server, answers).await?;
        if inputs.options.no_prune && postponed.add_from(&plan) {
            continue;
        }
        plan.pending = partial.pending(&plan);
        plan.unused_filters = unused_filters;
        plan.warnings.extend(postponed.warnings());
        return Ok((Some(goal), plan));
    }
}

/// Only a plan shows what controllers would delete and what is refused, so this plans again until all that is held.
async fn plan_rollback<S: Server>(
    inputs: Inputs<'_>,
    rollback: &Rollback,
    server: &S,
    answers: &mut Answers,
) -> Result<(Option<Goal>, Plan), S::Error> {
    let mut left = BTreeMap::new();
    let mut unrestored = Vec::new();
    loop {
        let goal = inputs.goal.narrowed(rollback.narrow(inputs, &left));
        let plan = solve(Inputs { goal: &goal, ..inputs }, server, answers).await?;
        let known = left.len();
        left.extend(scope::deleting_data(&plan).map(|id| (id.clone(), KeptReason::WouldDeleteData)));
        left.extend(scope::handed_over(inputs, &plan, answers).map(|id| (id.clone(), KeptReason::HandedOver)));
        if left.len() > known {
            continue;
        }
        for (id, problem) in rollback.refusals(&plan) {
            left.entry(id).or_insert(KeptReason::Refused);
            unrestored.push(problem);
        }
        if left.len() == known {
            return Ok((Some(goal), Plan { unrestored, ..plan }));
        }
    }
}

/// Each stage halts with its questions, and runs again with their answers.
async fn solve<S: Server>(inputs: Inputs<'_>, server: &S, answers: &mut Answers) -> Result<Plan, S::Error> {
    let mut decider = Decider::new(inputs);
    let mut decisions = loop {
        match decider.advance(answers) {
            Ok(decisions) => break decisions,
            Err(questions) => server.answer(questions, answers).await?,
        }
    };
    while let Err(Halt::Ask(questions)) = quotas::fit(inputs, &mut decisions, answers) {
        server.answer(questions, answers).await?;
    }
    let mut plan = assemble(inputs, decisions);
    while let Err(questions) = check_whole(inputs, &mut plan, answers) {
        server.answer(questions, answers).await?;
    }
    Ok(plan)
}

fn assemble(inputs: Inputs, decisions: Decisions) -> Plan {
    let Decisions { desired, pruned, releases, webhooks, refusals, warnings } = decisions;
    let order = Order::new(inputs.desired(), &desired);
    let mut errors = ordering::unmet_needs(inputs, &desired, &order);
    errors.extend(ordering::unknown_kinds(inputs, &desired, &order));
    errors.extend(ordering::address_conflicts(inputs.desired(), &desired));
    errors.extend(refusals);
    errors.extend(renamed_secrets::check(inputs));
    errors.extend(whole_set::terminating_namespaces(inputs));

    let differences = whole_set::remaining_differences(inputs, &desired);
    let mut plan = Plan { webhooks, errors, ..schedule::plan(inputs, desired, pruned, &releases, &order) };
    charts::describe(inputs, &releases, &mut plan);
    if let Some(problem) = whole_set::missing_namespace(inputs) {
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
    for live in inputs.observed.live_members() {
        plan.handed_over.extend(inputs.new_set_of(live).map(|set| (live.id.clone(), set.clone())));
    }
    whole_set::unknown_members(inputs, &mut plan);
    plan.warnings.extend(whole_set::other_stack(inputs));
    plan.warnings.extend(inputs.observed.inventory.as_ref().and_then(|inventory| inventory.damage(inputs.set)));
    plan.warnings.extend(whole_set::labelled_by_others(inputs));
    plan.warnings.extend(whole_set::unchecked_changes(&plan));
    if !inputs.goal.is_test() {
        plan.warnings.extend(whole_set::missing_delete_hooks(inputs, &releases));
    }
    plan.warnings.extend(warnings.into_iter().chain(differences));
    plan
}

/// The checks that need all the steps and the server's answers. They ask side by side, and change the plan only once
/// none has a question left.
fn check_whole(inputs: Inputs, plan: &mut Plan, answers: &Answers) -> Result<(), Vec<Question>> {
    let mut halts = Halts::default();
    let dependents = halts.take(Dependents::find(inputs, plan, answers));
    let collected = halts.take(garbage_collection::check(inputs, plan, &dependents, answers));
    let lost_access = halts.take(own_access::warnings(inputs, plan, answers));
    let mut unwritable = None;
    let mut records = RecordSteps::default();
    let mut effects = Effects::default();
    if plan.errors.is_empty() {
        records = halts.take(RecordSteps::find(inputs, answers));
        unwritable = halts.take(bookkeeping::dry_run(inputs, plan, answers));
        // A refused object has no step, so the effects of the rest would not be true.
        effects = halts.take(effects::find(inputs, plan, &dependents, answers));
    }
    if !halts.questions.is_empty() {
        return Err(halts.questions);
    }
    dependents.add_to(plan);
    effects.add_to(plan, inputs);
    // A preview first drops the effects that only the real cluster could tell.
    if !inputs.options.is_preview {
        plan.errors.extend(denied_effect::check(plan, inputs.options, &inputs.policy()));
    }
    records.add_to(plan);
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
