//! Afterwards an object names another that does not exist, or a pruned one is still in use.

use std::collections::BTreeSet;

use serde_json::Value;

use super::world::{Hidden, StepIndex};
use super::{Effects, Workloads, World};
use crate::kinds::references::{self, Reference};
use crate::kinds::workload::{self, Workload};
use crate::kinds::{secret, storage};
use crate::model::kind::{CONFIG_MAP, PVC, SECRET, SERVICE, SERVICE_ACCOUNT};
use crate::model::words::{count, some_of};
use crate::model::{Action, Effect, EffectType, HookEvent, ObjectId, Scalar, json};
use crate::plan::Step;

/// An object that names others, on either side of the plan.
struct Referrer<'a> {
    id: &'a ObjectId,
    step: Option<StepIndex>,
    before: BTreeSet<Reference>,
    after: BTreeSet<Reference>,
}

pub fn find(world: &World, workloads: &Workloads, effects: &mut Effects) {
    for referrer in referrers(world, workloads) {
        for reference in referrer.after.iter().filter(|reference| !reference.is_optional) {
            let is_same = |old: &Reference| old.id == reference.id && old.part == reference.part && !old.is_optional;
            let is_new = !referrer.before.iter().any(is_same);
            let Some(step) = (if is_new { referrer.step } else { world.step_of(&reference.id) }) else { continue };
            match check(world, &referrer, reference, is_new) {
                Ok(effect) => effects.add(step, effect),
                Err(Hidden(why)) => {
                    let question = format!("{} exists", reference.id);
                    effects.add(step, Effect::unknown(EffectType::BrokenReference, &question, &why, &reference.id));
                }
            }
        }
    }
    for (index, step) in world.steps.iter().enumerate().filter(|(_, step)| step.change.action == Action::Destroy) {
        let id = &step.target.id;
        if matches!(id.kind.to_ref(), CONFIG_MAP | SECRET | SERVICE_ACCOUNT | PVC) {
            let unknown =
                |Hidden(why)| Some(Effect::unknown(EffectType::BrokenReference, "Pods still use it", &why, id));
            let effect = still_in_use(world, workloads, id, step.change.is_early()).unwrap_or_else(unknown);
            effects.add(StepIndex(index), effect);
        }
    }
}

fn referrers<'a>(world: &World<'a>, workloads: &'a Workloads) -> Vec<Referrer<'a>> {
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

fn check(world: &World, referrer: &Referrer, reference: &Reference, is_new: bool) -> Result<Option<Effect>, Hidden> {
    let Reference { id, part, .. } = reference;
    let is_met = |object: &Option<Value>| {
        let has_part =
            |it: &Value, part: &str| references::has_part(it, part) || secret::is_service_account_token(&id.kind, it);
        object.as_ref().is_some_and(|it| part.as_ref().is_none_or(|part| has_part(it, part)))
    };
    if is_made_by_others(world, id) {
        return Ok(None);
    }
    let event = hook_of(world, referrer.step);
    let maker = world.step_of(id).map(|index| world.steps[index.0]).filter(|step| step.change.hook != event);
    let is_cleaned_up = maker.and_then(Step::hook).is_some_and(|apply| apply.cleanup.on_success);
    let is_made_for_it = event.is_some() && world.steps.iter().any(|it| it.target.id == *id && it.change.hook == event);
    let after = if is_cleaned_up && !is_made_for_it { None } else { world.after(id)? };
    if event.is_some_and(HookEvent::is_pre) && is_met(&world.before(id)?) {
        return Ok(None);
    }
    if is_met(&after) || !is_new && !is_met(&world.before(id)?) {
        return Ok(None);
    }
    let writers = if is_new { writers_of(world, id, after.is_some()) } else { Writers::None };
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
    world.steps[step?.0].change.hook
}

/// Kubernetes makes it.
fn is_made_by_others(world: &World, id: &ObjectId) -> bool {
    let desired = world.inputs.desired();
    matches!((id.kind.to_ref(), id.name.as_str()), (SERVICE_ACCOUNT, "default") | (CONFIG_MAP, "kube-root-ca.crt"))
        || id.kind == PVC && desired.ordinary().any(|other| storage::uses_pvc(&other.body, id))
}

/// Who in the template may write an object that it does not have.
enum Writers<'a> {
    /// A Job of this plan is told its name.
    Job,
    Perhaps(&'a ObjectId),
    None,
}

fn writers_of<'a>(world: &World<'a>, id: &ObjectId, exists: bool) -> Writers<'a> {
    let names_it = |value: &Value| {
        let is_edge = |c: char| !c.is_alphanumeric() && !"-.".contains(c);
        Scalar::all_in(value).iter().any(|scalar| scalar.text.split(is_edge).any(|word| word == id.name))
    };
    let mut writers = Writers::None;
    for other in world.inputs.desired().iter().filter(|other| other.id() != id) {
        let ObjectId { kind, name, .. } = other.id();
        let body = &*other.body;
        if other.id().namespace.is_some() && other.id().namespace != id.namespace {
            continue;
        }
        let is_told = Workload(body).pod().containers().any(|it| names_it(&it.0["args"]) || names_it(&it.0["command"]));
        let runs = kind.is_job() && world.step_of(other.id()).is_some();
        let needs_it = references::needs(body, id.namespace.as_deref()).contains(id);
        if runs && is_told && !needs_it {
            return Writers::Job;
        }
        let is_operated = !kind.is_built_in()
            && !workload::makes_pods(kind)
            && !references::has_targets(kind)
            && (id.name.contains(name.as_str()) || names_it(&body["spec"]));
        let is_certified = id.kind == SECRET && names_it(&body["spec"]["tls"]);
        let is_asked_for =
            id.kind == SECRET && json::children(&body["metadata"]["annotations"]).any(|it| *it == *id.name);
        if is_operated || is_certified || is_asked_for || !needs_it && (is_told || runs && id.kind == SECRET && !exists)
        {
            writers = Writers::Perhaps(other.id());
        }
    }
    writers
}

fn still_in_use(world: &World, workloads: &Workloads, id: &ObjectId, is_early: bool) -> Result<Option<Effect>, Hidden> {
    let needs_it = |object: &Value| references::needs(object, id.namespace.as_deref()).contains(id);
    let mut users = Vec::new();
    let mut all_are_old = true;
    let namespace = id.namespace.as_deref().map(ObjectId::of_namespace);
    if is_made_by_others(world, id)
        || !world.inputs.desired().hooks_named(id).is_empty()
        || namespace.is_some_and(|it| world.step_of(&it).is_some() && matches!(world.after(&it), Ok(None)))
    {
        return Ok(None);
    }
    for pod in workloads.pods_beside(world, id)?.iter().filter(|pod| needs_it(&pod.body)) {
        let owner = workloads.owner_of(pod);
        let is_old = owner.is_some_and(|it| {
            it.after.as_ref().is_some_and(|after| !needs_it(after)) && (it.renews_all_pods() || !it.changes_template())
        });
        // Workloads are deleted, and with `--wait` awaited, before what they use is.
        let is_gone_by_then =
            !is_early && (owner.is_some_and(|it| it.is_deleted) || is_old && world.inputs.options.wait);
        // That is told of the workload.
        let is_still_needed = owner.is_some_and(|it| it.after.as_deref().is_some_and(needs_it));
        if !is_gone_by_then && !is_still_needed {
            users.push(pod.live.id.clone());
            all_are_old &= is_old;
        }
    }
    let names = some_of(&Vec::from_iter(users.iter().map(|pod| &pod.name)));
    let hint =
        if all_are_old && !is_early { "; with --wait it is destroyed only when they have been replaced" } else { "" };
    let message = format!("it is still used by {}: {names}{hint}", count(users.len(), "Pod"));
    Ok((!users.is_empty()).then(|| Effect::new(EffectType::BrokenReference, message, users)))
}
