//! Afterwards an object names another that does not exist, or a pruned one is still in use.

mod in_use;
mod makers;

use std::cell::LazyCell;
use std::collections::BTreeSet;

use serde_json::Value;

use super::world::{StepIndex, Unreadable};
use super::{Effects, Workloads, World};
use crate::kinds::references::{self, Reference};
use crate::kinds::secret;
use crate::kinds::workload;
use crate::model::kind::{CONFIG_MAP, PVC, SECRET, SERVICE, SERVICE_ACCOUNT};
use crate::model::{Action, Effect, EffectType, HookEvent, ObjectId};
use crate::plan::{DesiredIndex, Step};
use makers::{Makers, Writers};

/// An object that names others, on either side of the plan.
struct Referrer<'a> {
    id: &'a ObjectId,
    step: Option<StepIndex>,
    before: BTreeSet<Reference>,
    after: BTreeSet<Reference>,
}

pub fn find(world: &World, workloads: &Workloads, effects: &mut Effects) {
    let makers = LazyCell::new(|| Makers::new(world));
    let writers_of = |id: &ObjectId, exists| makers.writers_of(world, id, exists);
    for referrer in referrers(world, workloads) {
        for reference in referrer.after.iter().filter(|reference| !reference.is_optional) {
            let is_same = |old: &Reference| old.id == reference.id && old.part == reference.part && !old.is_optional;
            let is_new = !referrer.before.iter().any(is_same);
            let Some(step) = (if is_new { referrer.step } else { world.step_of(&reference.id) }) else { continue };
            match check(world, &referrer, reference, is_new, writers_of) {
                Ok(effect) => effects.add(step, effect),
                Err(Unreadable(why)) => {
                    let question = format!("{} exists", reference.id);
                    effects.add(step, Effect::unknown(EffectType::BrokenReference, &question, &why, &reference.id));
                }
            }
        }
    }
    for (index, step) in world.indexed_steps().filter(|(_, step)| step.change.action == Action::Destroy) {
        if matches!(step.target.id.kind.to_ref(), CONFIG_MAP | SECRET | SERVICE_ACCOUNT | PVC) {
            in_use::find(world, workloads, index, effects);
        }
    }
}

fn referrers<'a, 'w: 'a>(world: &World<'w>, workloads: &'a Workloads) -> Vec<Referrer<'a>> {
    type Read = fn(&Value, Option<&str>) -> Vec<Reference>;
    let of = |id: &'a ObjectId, step, states: [Option<&Value>; 2], read: Read| {
        let [before, after] =
            states.map(|state| state.iter().flat_map(|it| read(it, id.namespace.as_deref())).collect());
        Referrer { id, step, before, after }
    };
    // A Job that has ended needs nothing any more.
    let is_over = |it: &Value, id: &ObjectId| workload::can_complete(&id.kind) && workload::has_finished(&id.kind, it);
    let mut all = Vec::new();
    for it in &workloads.all {
        if it.is_deleted || !it.before.as_ref().is_some_and(|old| is_over(old, &it.id)) {
            // Each run of a hook needs everything anew.
            let before = if hook_of(world, it.step).is_some() { None } else { it.before.as_deref() };
            all.push(of(&it.id, it.step, [before, it.after.as_deref()], references::of_pods));
        }
    }
    for it in world.transitions(references::has_targets) {
        all.push(of(&it.step.target.id, Some(it.index), [it.before.as_ref(), it.after.as_ref()], references::targets));
    }
    for live in world.inputs.observed.live_members() {
        if !world.steps.is_empty() && references::has_targets(&live.id.kind) && world.step_of(&live.id).is_none() {
            all.push(of(&live.id, None, [Some(&live.body()); 2], references::targets));
        }
    }
    all
}

fn check<'a>(
    world: &World,
    referrer: &Referrer,
    reference: &Reference,
    is_new: bool,
    writers_of: impl Fn(&ObjectId, bool) -> Writers<'a>,
) -> Result<Option<Effect>, Unreadable> {
    let Reference { id, part, .. } = reference;
    let is_met = |object: &Option<Value>| {
        let has_part =
            |it: &Value, part: &str| references::has_part(it, part) || secret::is_service_account_token(&id.kind, it);
        object.as_ref().is_some_and(|it| part.as_ref().is_none_or(|part| has_part(it, part)))
    };
    if world.is_made_by_kubernetes(id) {
        return Ok(None);
    }
    let event = hook_of(world, referrer.step);
    let maker = world.step_of(id).map(|index| world.step(index)).filter(|step| step.change.hook != event);
    let is_cleaned_up = maker.and_then(Step::hook).is_some_and(|apply| apply.cleanup.on_success);
    let is_of_event = |hook: &DesiredIndex| world.inputs.desired()[*hook].event() == event;
    let is_made_for_it = event.is_some() && world.inputs.desired().hooks_named(id).iter().any(is_of_event);
    let after = if is_cleaned_up && !is_made_for_it { None } else { world.after(id)? };
    if event.is_some_and(HookEvent::is_pre) && is_met(&world.before(id)?) {
        return Ok(None);
    }
    if is_met(&after) || !is_new && !is_met(&world.before(id)?) {
        return Ok(None);
    }
    let writers = if is_new { writers_of(id, after.is_some()) } else { Writers::None };
    let missing = match (part, &after) {
        (Some(port), Some(_)) if id.kind == SERVICE => format!("the port {port} of {id}"),
        (Some(key), Some(_)) => format!("the key {key} of {id}"),
        _ => id.to_string(),
    };
    let is_idle_hook = world.step_of(id).is_none() && !world.inputs.desired().hooks_named(id).is_empty();
    let fate = match &writers {
        Writers::Job => return Ok(None),
        Writers::Perhaps(other) => format!("is possibly missing: {other} may yet create it"),
        Writers::None if is_cleaned_up => "is a hook that is deleted once it has run".into(),
        Writers::None if is_idle_hook => "is only made by a hook that does not run now".into(),
        Writers::None if is_new && world.step_of(id).is_none() => "does not exist".into(),
        Writers::None => "will not exist".into(),
    };
    let message = format!("{} needs {missing}, which {fate}", referrer.id);
    let effect = Effect::new(EffectType::BrokenReference, message, [referrer.id.clone(), id.clone()]);
    Ok(Some(effect.possible_if(matches!(writers, Writers::Perhaps(_)))))
}

fn hook_of(world: &World, step: Option<StepIndex>) -> Option<HookEvent> {
    world.step(step?).change.hook
}
