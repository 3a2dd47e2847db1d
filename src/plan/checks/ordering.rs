//! Objects that would be applied before what they need: another object, their kind, or a free address.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::kinds::references::{self, Reference};
use crate::kinds::{secret, service};
use crate::model::kind::CRON_JOB;
use crate::model::words::some_of;
use crate::model::{Code, ObjectId, Problem};
use crate::plan::decide::Decision;
use crate::plan::desired::PerDesired;
use crate::plan::schedule::{Order, Stage};
use crate::plan::{DesiredObjects, Inputs, graph};

/// A wave waits for the Pods of the one before, and a release for those of its hooks. So those Pods must not need
/// anything that is created after that wait.
pub fn unmet_needs(inputs: Inputs, decisions: &PerDesired<Decision>, order: &Order) -> Vec<Problem> {
    let objects = inputs.desired();
    let slots = &order.slots;
    let last = slots.iter().map(|slot| slot.wave).max();
    let mut problems = Vec::new();
    for (index, desired) in objects.iter_enumerated() {
        let id = desired.id();
        let slot = slots[index];
        let is_hook_to_run = matches!(slot.stage, Stage::PreHook(_) | Stage::PostHook(_)) && desired.runs();
        // By name alone: an operator's own CronJob starts no Pod at once either.
        let is_awaited = is_hook_to_run || Some(slot.wave) != last && (desired.runs() || !desired.is_hook());
        if !is_awaited || id.kind.kind == CRON_JOB.name || decisions[index].verdict.draft().is_none() {
            continue;
        }
        let references = references::of_pods(&desired.body, id.namespace.as_deref());
        for Reference { id: need, part, .. } in BTreeSet::from_iter(references.into_iter().filter(|it| !it.is_optional))
        {
            let provides = |body: &Value| {
                part.as_ref().is_none_or(|key| references::has_part(body, key))
                    || secret::is_service_account_token(&need.kind, body)
            };
            // A hook that does not run provides nothing.
            let mut writers = Vec::from_iter(objects.hooks_named(&need).iter().copied().chain(objects.find(&need)));
            writers.retain(|other| decisions[*other].verdict.draft().is_some() && provides(&objects[*other].body));
            let live =
                writers.iter().find_map(|other| decisions[*other].verdict.staying()).or(inputs.observed.live(&need));
            let Some(other) = writers.iter().copied().min_by_key(|other| slots[*other]) else { continue };
            let is_unknown = inputs.observed.is_forbidden(&need) || need.name == "default";
            if is_unknown || inputs.options.is_base || live.is_some_and(|live| provides(&live.body())) {
                continue;
            }
            let is_of_release = objects[other].release_key() == desired.release_key();
            let follows_hook = is_hook_to_run && is_of_release && slots[other] > slot;
            if slots[other].wave > slot.wave || follows_hook {
                let missing = match (&part, live) {
                    (Some(key), Some(_)) => format!("the key {key} of {need}"),
                    _ => need.to_string(),
                };
                let when = if follows_hook { "after this hook" } else { "in a later wave" };
                let message = format!("{id} needs {missing}, which does not exist and comes {when}");
                let earlier = if objects[other].is_hook() {
                    "a lower helm.sh/hook-weight"
                } else {
                    "an earlier kubeplan.dev/wave"
                };
                problems.push(desired.problem(Code::UnmetDependency, message).hint(format!("give {need} {earlier}")));
            }
        }
    }
    problems.dedup();
    problems
}

/// A kind that the cluster does not serve is a mistake, unless a hook Job runs before its object is applied.
pub fn unknown_kinds(inputs: Inputs, decisions: &PerDesired<Decision>, order: &Order) -> Vec<Problem> {
    let steps =
        || inputs.desired().iter().zip(&order.slots).zip(decisions).filter(|(_, it)| it.verdict.draft().is_some());
    let first_job = steps().filter(|((it, _), _)| it.is_hook() && it.runs()).map(|((_, slot), _)| slot).min();
    let too_early = steps().filter(|((_, slot), _)| first_job.is_none_or(|job| job >= slot));
    too_early.filter_map(|((desired, _), _)| desired.unknown_kind.clone()).collect()
}

/// Each Service is checked against those that exist; this checks them against each other.
pub fn address_conflicts(objects: &DesiredObjects, decisions: &PerDesired<Decision>) -> Vec<Problem> {
    let mut first_to_ask = HashMap::new();
    let mut follows = PerDesired::new();
    let mut problems = Vec::new();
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
