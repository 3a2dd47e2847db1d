//! Decisions to a plan: its phases, its waits, and its inventory.

mod hooks;
mod inventory;
mod slots;
mod teardown;
mod writes;

pub use slots::{Order, Stage};

use super::decide::{Decision, Draft, ReleaseRuns, Verdict};
use super::desired::{Hold, PerDesired};
use super::steps::Member;
use super::{Inputs, Plan};
use crate::model::HookEvent;

/// A plan with no errors or warnings yet.
pub fn plan(
    inputs: Inputs,
    decisions: PerDesired<Decision>,
    mut pruned: Vec<Draft>,
    releases: &ReleaseRuns,
    order: &Order,
) -> Plan {
    let mut plan = Plan {
        inventory_during: inventory::during(inputs, &decisions, &pruned, releases),
        inventory_after: inventory::after(inputs, &decisions, &pruned, releases),
        changes_policy: inventory::changes_policy(inputs),
        kept: inputs.desired().kept.clone(),
        ..Plan::default()
    };
    let mut drafts = Vec::new();
    let mut delete_hooks = Vec::new();
    for (index, Decision { verdict, job_digest }) in decisions.into_iter_enumerated() {
        let desired = &inputs.desired()[index];
        let is_member = match verdict.draft().and_then(|draft| draft.step.change.hook) {
            Some(event) => desired.runs() || event.is_sync(),
            None => !desired.is_hook() && !matches!(verdict, Verdict::NoStep),
        };
        if is_member {
            let live = verdict.staying().cloned();
            // The rollback of a failed run does not answer for members that it does not change.
            let is_held = desired.hold.is_some() || inputs.goal.is_undo() && verdict.draft().is_none();
            let target = desired.target.clone();
            plan.members.insert(index, Member { target, runs: desired.runs() && !is_held, is_held, live, job_digest });
        }
        match verdict {
            Verdict::Change(draft) if desired.event().is_some_and(HookEvent::is_delete) => {
                delete_hooks.push((index, *draft))
            }
            Verdict::Change(draft) => drafts.push((index, *draft)),
            _ if desired.is_hook() || matches!(desired.hold, Some(Hold::Differs | Hold::Absent)) => {}
            Verdict::Unchanged(_) | Verdict::NoStep => plan.unchanged += 1,
            Verdict::Refused => {}
        }
    }
    plan.phases = writes::phases(inputs, drafts, order, &mut pruned);
    plan.teardown = hooks::around_teardown(inputs, delete_hooks, pruned);
    hooks::await_earlier_runs(inputs, &mut plan);
    hooks::end_events(inputs, &mut plan, releases);
    for (number, phase) in (1..).zip(plan.phases.iter_mut().chain(&mut plan.teardown)) {
        phase.waits_for.retain(|index| plan.members.get(index).is_some_and(|member| !member.is_held));
        plan.awaited.extend(&phase.waits_for);
        phase.steps.sort_by(|a, b| (a.change.action, &a.target.id).cmp(&(b.change.action, &b.target.id)));
        for step in &mut phase.steps {
            step.change.phase = number;
        }
    }
    plan.awaited.extend(plan.members.iter().filter(|(_, member)| member.runs).map(|(index, _)| index));
    plan
}
