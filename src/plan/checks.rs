//! The errors and warnings that concern more than one object. Those that prevent a loss are in `guards/`.

use std::collections::{BTreeSet, HashMap};

use super::decide::Decision;
use super::desired::PerDesired;
use super::schedule::Slot;
use super::{DesiredObjects, Inputs, Operation, Plan, Prior, graph};
use crate::kinds::{service, workload};
use crate::model::kind::CRON_JOB;
use crate::model::words::some_of;
use crate::model::{Checked, Code, GroupKind, Live, ObjectId, PART_OF, Problem, Unlistable};

/// A wave waits for the Pods of the one before, so those must not need anything that it has yet to create.
pub fn unmet_needs(inputs: Inputs, decisions: &PerDesired<Decision>, slots: &PerDesired<Slot>) -> Vec<Problem> {
    let last = slots.iter().map(|slot| slot.wave).max();
    let mut problems = Vec::new();
    for (index, desired) in inputs.desired().iter_enumerated() {
        let (id, wave) = (desired.id(), slots[index].wave);
        // By name alone: an operator's own CronJob starts no Pod at once either.
        if Some(wave) == last || id.kind.kind == CRON_JOB.name || decisions[index].verdict.draft().is_none() {
            continue;
        }
        for need in BTreeSet::from_iter(workload::needs(&desired.body, id.namespace.as_deref())) {
            let Some(other) = inputs.desired().find(&need) else { continue };
            let is_new = matches!(decisions[other].verdict.prior(), Some(Prior::Nothing))
                && inputs.observed.live(&need).is_none()
                && need.name != "default";
            if is_new && slots[other].wave > wave {
                let message = format!("{id} needs {need}, which does not exist and comes in a later wave");
                let hint = format!("give {need} an earlier kubeplan.dev/wave");
                problems.push(desired.problem(Code::UnmetDependency, message).hint(hint));
            }
        }
    }
    problems
}

/// Each Service is checked against those that exist; this checks them against each other.
pub fn address_conflicts(objects: &DesiredObjects, decisions: &PerDesired<Decision>) -> Vec<Problem> {
    let (mut first_to_ask, mut follows, mut problems) = (HashMap::new(), PerDesired::new(), Vec::new());
    for (desired, decision) in objects.iter().zip(decisions) {
        let addresses = service::allocations(&desired.body);
        follows.push(match decision.verdict.draft() {
            Some(draft) if !addresses.is_empty() => draft.after.clone(),
            _ => Vec::new(),
        });
        for address in addresses {
            let first: &ObjectId = first_to_ask.entry(address).or_insert(desired.id());
            if first != desired.id() {
                let message = format!("{first} and {} both ask for {address}", desired.id());
                problems.push(desired.problem(Code::AddressConflict, message).hint("give one of them another"));
            }
        }
    }
    if let Some(cycle) = graph::cycle(&follows) {
        let ids: Vec<_> = cycle.iter().map(|index| objects[*index].id()).collect();
        let message = format!("{} wait for one another's port or address", some_of(&ids));
        let hint = "move one of them to a free one in a sync of its own";
        problems.push(objects[cycle[0]].problem(Code::AddressConflict, message).hint(hint));
    }
    problems
}

/// The inventory and the lock need the set's namespace.
pub fn missing_namespace(inputs: Inputs) -> Option<Problem> {
    let id = ObjectId::of_namespace(&inputs.set.namespace);
    if inputs.observed.namespace_exists || inputs.goal.is_delete() || inputs.desired().has(&id) {
        return None;
    }
    let problem = Problem::new(Code::NamespaceMissing, format!("the namespace {} does not exist", id.name));
    Some(problem.object(&id).hint("add --create-namespace, or add its Namespace to the template"))
}

/// What is in a terminating Namespace is about to vanish, however healthy it looks.
pub fn terminating_namespaces(inputs: Inputs) -> Vec<Problem> {
    let mut problems = Vec::new();
    for name in &inputs.observed.terminating_namespaces {
        let message = format!("the namespace {name} is terminating, and the template's objects go with it");
        let hint = "wait until it is gone, create it again, and run again";
        problems.push(Problem::new(Code::NamespaceMissing, message).object(&ObjectId::of_namespace(name)).hint(hint));
    }
    problems
}

/// A dry run may go on with a partial view, and a sync can do without a kind that is not served for now. A delete
/// cannot, since it takes the inventory, and with it the only way to find those members again.
pub fn unknown_members(inputs: Inputs, plan: &mut Plan) {
    let Inputs { goal, observed, options, .. } = inputs;
    let forbidden = if options.dry_run { &mut plan.warnings } else { &mut plan.errors };
    forbidden.extend(observed.forbidden_kinds());
    for (kind, why) in observed.unlistable_kinds() {
        let defines_it = |live: &Live| live.id.kind.is_crd() && GroupKind::defined_by(&live.body()) == *kind;
        if plan.steps().filter_map(|step| step.operation.deleted()).any(defines_it) {
            continue;
        }
        let is_error = goal.is_delete() && !options.dry_run && why != Unlistable::CrdUnknown;
        let problems = if is_error { &mut plan.errors } else { &mut plan.warnings };
        problems.push(super::observed::unlistable(kind, why));
    }
}

/// Objects with our label that we did not apply, such as one restored from a backup. They are never pruned.
pub fn labelled_by_others(inputs: Inputs) -> Vec<Problem> {
    let mut warnings = Vec::new();
    for (id, found) in &inputs.observed.labelled {
        if found.live.our_entry().is_none() && !found.live.may_inherit_labels() && !inputs.desired().has(id) {
            let message = format!("{id} has this set's label, but kubeplan did not apply it, so it is left alone");
            let hint = format!("delete it yourself, remove its label {PART_OF}, or add it to the template");
            warnings.push(Problem::new(Code::NotAMember, message).object(id).hint(hint));
        }
    }
    warnings
}

pub fn unchecked_changes(plan: &Plan) -> Option<Problem> {
    let applies = plan.steps().filter(|step| matches!(step.operation, Operation::Apply(_)));
    match applies.filter(|step| step.change.checked == Checked::None).count() {
        0 => None,
        count => {
            let message =
                format!("{count} of the changes were not checked by the server; their diffs are computed locally");
            Some(Problem::new(Code::Unchecked, message))
        }
    }
}
