//! A subject gains permissions that lead to secrets or to more permissions, or a Service is opened to the outside.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::world::{Hidden, StepIndex, Transition};
use super::{Effects, World};
use crate::kinds::rbac::{self, Permission, Subject};
use crate::kinds::{references, service};
use crate::model::kind::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING, INGRESS, ROLE, ROLE_BINDING, SERVICE};
use crate::model::words::some_of;
use crate::model::{Effect, EffectType, Live, ObjectId, Selector, json};

type Permissions = BTreeSet<Permission>;

pub fn find(world: &World, effects: &mut Effects) {
    let is_rbac = |kind: &_| rbac::is_binding(kind) || *kind == ROLE || *kind == CLUSTER_ROLE;
    for it in world.transitions(is_rbac).iter().filter(|it| it.after.is_some()) {
        let id = &it.step.target.id;
        let found =
            if rbac::is_binding(&id.kind) { of_binding(world, it, effects) } else { of_role(world, it, effects) };
        if let Err(Hidden(why)) = found {
            effects.add(it.index, Effect::unknown(EffectType::Access, "a subject gains access", &why, id));
        }
    }
    find_exposure(world, effects);
}

/// For the subjects that the binding gains. What its other subjects gain is the doing of its role.
fn of_binding(world: &World, binding: &Transition, effects: &mut Effects) -> Result<(), Hidden> {
    let Some(after) = &binding.after else { return Ok(()) };
    let id = &binding.step.target.id;
    let mut subjects = rbac::subjects(id, after);
    if let Some(before) = binding.before.as_ref().filter(|before| rbac::role_of(id, before) == rbac::role_of(id, after))
    {
        subjects.retain(|subject| !rbac::subjects(id, before).contains(subject));
    }
    if !subjects.is_empty() {
        let granted = powerful(permissions_after(world, &rbac::role_of(id, after), &mut Vec::new())?);
        report(world, binding.index, id, subjects, &granted, effects);
    }
    Ok(())
}

/// For the subjects that are bound already to the role, or to one that aggregates it.
fn of_role(world: &World, role: &Transition, effects: &mut Effects) -> Result<(), Hidden> {
    let id = &role.step.target.id;
    let granted = powerful(permissions_after(world, id, &mut Vec::new())?);
    if granted.is_empty() {
        return Ok(());
    }
    let before = role.before.as_ref();
    let had = before.map(Permission::all_in).unwrap_or_default();
    let is_relabelled = before.is_some_and(|it| Some(labels(it)) != role.after.as_ref().map(labels));
    let mut roles = BTreeSet::from([id.clone()]);
    if id.kind == CLUSTER_ROLE && (is_relabelled || gains(&granted, &had).next().is_some()) {
        roles.extend(aggregating(world, id)?);
    }
    if roles.len() == 1 && gains(&granted, &had).next().is_none() {
        return Ok(());
    }
    // Nobody binds a role that is not there, bar by a slip that is not worth a refusal.
    let bindings = match bindings(world, id.namespace.as_deref()) {
        Err(_) if before.is_none() && roles.len() == 1 => return Ok(()),
        bindings => bindings?,
    };
    for live in bindings.into_iter().filter(|live| roles.contains(&rbac::role_of(&live.id, &live.body()))) {
        let after = if world.step_of(&live.id).is_some() { world.after(&live.id)? } else { Some(live.body()) };
        let Some(after) = after.filter(|after| roles.contains(&rbac::role_of(&live.id, after))) else { continue };
        let mut subjects = rbac::subjects(&live.id, &live.body());
        subjects.retain(|subject| rbac::subjects(&live.id, &after).contains(subject));
        report(world, role.index, &live.id, subjects, &granted, effects);
    }
    Ok(())
}

fn report(
    world: &World,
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
            BTreeSet::from_iter(gains(granted, &held_by(world, &subject, namespace)).flat_map(Permission::powers));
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

/// What a subject may do now in a namespace, or everywhere, as far as can be read.
fn held_by(world: &World, subject: &Subject, namespace: Option<&str>) -> Permissions {
    let mut visible = world.list(CLUSTER_ROLE_BINDING, None).unwrap_or_default();
    if namespace.is_some() {
        visible.extend(world.list(ROLE_BINDING, namespace).unwrap_or_default());
    }
    let mut held = Permissions::new();
    for binding in visible.into_iter().filter(|live| live.mentions(subject.name())) {
        let body = binding.body();
        if rbac::subjects(&binding.id, &body).contains(subject)
            && let Ok(Some(role)) = world.before(&rbac::role_of(&binding.id, &body))
        {
            held.extend(Permission::all_in(&role));
        }
    }
    held
}

/// The bindings that can name a Role of this namespace, or else a ClusterRole.
fn bindings<'a>(world: &World<'a>, namespace: Option<&str>) -> Result<Vec<&'a Live>, Hidden> {
    let cluster_wide = if namespace.is_none() { world.list(CLUSTER_ROLE_BINDING, None) } else { Ok(Vec::new()) };
    Ok([world.list(ROLE_BINDING, namespace)?, cluster_wide?].concat())
}

/// `seen` holds the roles on the way here, since aggregation can go in a circle.
fn permissions_after(world: &World, id: &ObjectId, seen: &mut Vec<ObjectId>) -> Result<Permissions, Hidden> {
    let role = match world.after(id)? {
        Some(role) if !seen.contains(id) => role,
        _ => return Ok(Permissions::new()),
    };
    seen.push(id.clone());
    if !rbac::is_aggregated(&id.kind, &role) {
        return Ok(Permission::all_in(&role));
    }
    let mut all = Permissions::new();
    for (other, body) in cluster_roles(world)? {
        if aggregates(&role, &body) {
            all.extend(permissions_after(world, &other, seen)?);
        }
    }
    Ok(all)
}

/// The ClusterRoles that get the rules of this one, directly or not.
fn aggregating(world: &World, id: &ObjectId) -> Result<BTreeSet<ObjectId>, Hidden> {
    let roles = cluster_roles(world)?;
    let mut found = BTreeSet::new();
    let mut open = vec![id.clone()];
    while let Some(part) = open.pop().and_then(|id| roles.get(&id)) {
        let wholes = roles.iter().filter(|(_, whole)| aggregates(whole, part)).map(|(id, _)| id.clone());
        open.extend(wholes.filter(|id| found.insert(id.clone())));
    }
    Ok(found)
}

/// As they are afterwards.
fn cluster_roles(world: &World) -> Result<BTreeMap<ObjectId, Value>, Hidden> {
    let mut roles =
        BTreeMap::from_iter(world.list(CLUSTER_ROLE, None)?.iter().map(|live| (live.id.clone(), live.body())));
    for it in world.transitions(|kind| *kind == CLUSTER_ROLE) {
        roles.remove(&it.step.target.id);
        roles.extend(it.after.map(|after| (it.step.target.id.clone(), after)));
    }
    Ok(roles)
}

fn aggregates(whole: &Value, part: &Value) -> bool {
    let selectors = json::items(&whole["aggregationRule"]["clusterRoleSelectors"]).iter();
    selectors.filter_map(|selector| Selector::from_json(selector).ok()).any(|selector| selector.matches(&labels(part)))
}

fn labels(role: &Value) -> BTreeMap<String, String> {
    BTreeMap::deserialize(&role["metadata"]["labels"]).unwrap_or_default()
}

fn powerful(mut permissions: Permissions) -> Permissions {
    permissions.retain(|permission| !permission.powers().is_empty());
    permissions
}

fn gains<'a>(granted: &'a Permissions, held: &'a Permissions) -> impl Iterator<Item = &'a Permission> {
    granted.iter().filter(|new| !held.iter().any(|old| old.covers(new)))
}

/// A Service becomes reachable from outside the cluster.
fn find_exposure(world: &World, effects: &mut Effects) {
    for it in world.transitions(|kind| *kind == SERVICE) {
        let Some(after) = &it.after else { continue };
        if let Some(how) = opening(it.before.as_ref().unwrap_or(&Value::Null), after) {
            let message = format!("it becomes reachable from outside the cluster, {how}");
            effects.add(it.index, Effect::new(EffectType::Access, message, [it.step.target.id.clone()]));
        }
    }
    let ingresses = world.transitions(|kind| *kind == INGRESS);
    let backends = |id: &ObjectId, ingress: &Value| {
        references::targets(ingress, id.namespace.as_deref()).into_iter().map(|it| it.id)
    };
    if ingresses.is_empty() {
        return;
    }
    let members = world.inputs.observed.live_members().filter(|it| it.id.kind == INGRESS);
    let mut reachable: BTreeSet<_> = members.flat_map(|live| backends(&live.id, &live.body())).collect();
    for it in &ingresses {
        let id = &it.step.target.id;
        reachable.extend(it.before.iter().flat_map(|before| backends(id, before)));
        let added: Vec<_> =
            it.after.iter().flat_map(|after| backends(id, after)).filter(|id| reachable.insert(id.clone())).collect();
        if !added.is_empty() {
            let message = format!("it makes {} reachable from outside the cluster", some_of(&added));
            effects.add(it.index, Effect::new(EffectType::Access, message, added));
        }
    }
}

fn opening(before: &Value, after: &Value) -> Option<&'static str> {
    let old = &before["spec"];
    let new = &after["spec"];
    let gains = |field: &str| json::items(&new[field]).iter().any(|item| !json::items(&old[field]).contains(item));
    let is_restricted = |spec: &Value| {
        let ranges = json::items(&spec["loadBalancerSourceRanges"]);
        !ranges.is_empty() && !ranges.iter().any(|range| json::text(range).trim().ends_with("/0"))
    };
    if new["type"] == "LoadBalancer" && old["type"] != "LoadBalancer" {
        Some("through a load balancer")
    } else if service::is_exposed(after) && !service::is_exposed(before) {
        Some("through a port on every node")
    } else if gains("externalIPs") {
        Some("at an external IP")
    } else if new["type"] == "LoadBalancer" && is_restricted(old) && !is_restricted(new) {
        Some("from any address")
    } else {
        None
    }
}
