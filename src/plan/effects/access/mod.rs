//! A subject gains permissions that lead to secrets or to more permissions, or a Service is opened to the outside.

mod exposure;
mod grants;

use std::collections::{BTreeMap, BTreeSet};

use super::world::{StepIndex, Transition, Unreadable};
use super::{Effects, World};
use crate::kinds::rbac::{self, Permission, Subject};
use crate::model::kind::{CLUSTER_ROLE, ROLE};
use crate::model::words::some_of;
use crate::model::{Effect, EffectType, ObjectId, json};
use grants::{Grants, Permissions};

pub fn find(world: &World, effects: &mut Effects) {
    let grants = Grants::new(world);
    let is_rbac = |kind: &_| rbac::is_binding(kind) || *kind == ROLE || *kind == CLUSTER_ROLE;
    for it in world.transitions(is_rbac).iter().filter(|it| it.after.is_some()) {
        let id = &it.step.target.id;
        let found =
            if rbac::is_binding(&id.kind) { of_binding(&grants, it, effects) } else { of_role(&grants, it, effects) };
        if let Err(Unreadable(why)) = found {
            effects.add(it.index, Effect::unknown(EffectType::Access, "a subject gains access", &why, id));
        }
    }
    exposure::find(world, effects);
}

/// For the subjects that the binding gains. What its other subjects gain is the doing of its role.
fn of_binding(grants: &Grants, binding: &Transition, effects: &mut Effects) -> Result<(), Unreadable> {
    let Some(after) = &binding.after else { return Ok(()) };
    let id = &binding.step.target.id;
    let mut subjects = rbac::subjects(id, after);
    if let Some(before) = binding.before.as_ref().filter(|before| rbac::role_of(id, before) == rbac::role_of(id, after))
    {
        subjects.retain(|subject| !rbac::subjects(id, before).contains(subject));
    }
    if !subjects.is_empty() {
        let granted = powerful(grants.permissions_after(&rbac::role_of(id, after), &mut Vec::new())?);
        report(grants, binding.index, id, subjects, &granted, effects);
    }
    Ok(())
}

/// For the subjects that are bound already to the role, or to one that aggregates it.
fn of_role(grants: &Grants, role: &Transition, effects: &mut Effects) -> Result<(), Unreadable> {
    let world = grants.world;
    let id = &role.step.target.id;
    let granted = powerful(grants.permissions_after(id, &mut Vec::new())?);
    if granted.is_empty() {
        return Ok(());
    }
    let before = role.before.as_ref();
    let had = before.map(Permission::all_in).unwrap_or_default();
    let is_relabelled = before.is_some_and(|it| Some(json::labels(it)) != role.after.as_ref().map(json::labels));
    let mut roles = BTreeSet::from([id.clone()]);
    if id.kind == CLUSTER_ROLE && (is_relabelled || gains(&granted, &had).next().is_some()) {
        roles.extend(grants.aggregating(id)?);
    }
    if roles.len() == 1 && gains(&granted, &had).next().is_none() {
        return Ok(());
    }
    // A new role is hardly ever bound already, so bindings that cannot be listed are no reason to deny it.
    let bindings = match grants.bindings_of(&roles, id.namespace.as_deref()) {
        Err(_) if before.is_none() && roles.len() == 1 => return Ok(()),
        bindings => bindings?,
    };
    for live in bindings {
        let after = if world.step_of(&live.id).is_some() { world.after(&live.id)? } else { Some(live.body()) };
        let Some(after) = after.filter(|after| roles.contains(&rbac::role_of(&live.id, after))) else { continue };
        let mut subjects = rbac::subjects(&live.id, &live.body());
        subjects.retain(|subject| rbac::subjects(&live.id, &after).contains(subject));
        report(grants, role.index, &live.id, subjects, &granted, effects);
    }
    Ok(())
}

fn report(
    grants: &Grants,
    step: StepIndex,
    binding: &ObjectId,
    subjects: Vec<Subject>,
    granted: &Permissions,
    effects: &mut Effects,
) {
    if granted.is_empty() {
        return;
    }
    let namespace = binding.namespace.as_deref();
    let mut by_powers = BTreeMap::<_, Vec<_>>::new();
    for subject in subjects {
        let powers =
            BTreeSet::from_iter(gains(granted, &grants.held_by(&subject, namespace)).flat_map(Permission::powers));
        if !powers.is_empty() {
            by_powers.entry(Vec::from_iter(powers)).or_default().push(subject);
        }
    }
    for (powers, subjects) in by_powers {
        let scope = namespace.map_or("the whole cluster".into(), |name| format!("namespace {name}"));
        let verb = if subjects.len() == 1 { "gains" } else { "gain" };
        let message = format!("{} {verb}, in {scope}: {}", some_of(&subjects), powers.join(", "));
        let accounts = subjects.into_iter().filter_map(Subject::into_account);
        effects.add(step, Effect::new(EffectType::Access, message, [binding.clone()].into_iter().chain(accounts)));
    }
}

fn powerful(mut permissions: Permissions) -> Permissions {
    permissions.retain(|permission| !permission.powers().is_empty());
    permissions
}

fn gains<'a>(granted: &'a Permissions, held: &'a Permissions) -> impl Iterator<Item = &'a Permission> {
    granted.iter().filter(|new| !held.iter().any(|old| old.covers(new)))
}
