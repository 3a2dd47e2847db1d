//! Decisions to a plan: its phases, its waits, and its inventory.

mod inventory;
mod teardown;
mod writes;

pub use writes::{Slot, slots};

use super::decide::{Decision, Draft, Verdict};
use super::desired::PerDesired;
use super::steps::Member;
use super::{Inputs, Plan};

/// A plan with no errors or warnings yet.
pub fn plan(inputs: Inputs, decisions: PerDesired<Decision>, mut pruned: Vec<Draft>, slots: &PerDesired<Slot>) -> Plan {
    let mut plan = Plan {
        inventory_during: inventory::during(inputs, &decisions, &pruned),
        inventory_after: inventory::after(inputs, &decisions),
        ..Plan::default()
    };
    let mut drafts = Vec::new();
    for (index, Decision { verdict, job_digest, .. }) in decisions.into_iter_enumerated() {
        let desired = &inputs.desired()[index];
        if !matches!(verdict, Verdict::Dormant) {
            let live = verdict.staying().cloned();
            plan.members
                .insert(index, Member { target: desired.target.clone(), runs: desired.runs(), live, job_digest });
        }
        match verdict {
            Verdict::Change(draft) => drafts.push((index, *draft)),
            Verdict::Unchanged(_) | Verdict::Dormant => plan.unchanged += 1,
            Verdict::Refused => {}
        }
    }
    plan.phases = writes::phases(inputs.desired(), drafts, slots, &mut pruned);
    plan.teardown = teardown::phases(pruned, &inputs.set.namespace);
    for (number, phase) in (1..).zip(plan.phases.iter_mut().chain(&mut plan.teardown)) {
        phase.waits_for.retain(|index| plan.members.contains_key(index));
        plan.awaited.extend(&phase.waits_for);
        phase.steps.sort_by(|a, b| (a.change.action, &a.target.id).cmp(&(b.change.action, &b.target.id)));
        for step in &mut phase.steps {
            step.change.phase = number;
        }
    }
    plan.awaited.extend(plan.members.iter().filter(|(_, member)| member.runs).map(|(index, _)| index));
    plan
}
