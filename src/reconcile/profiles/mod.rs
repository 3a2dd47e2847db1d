//! OpenSandbox's assignment profiles: which are in force, and which Pool each waiting BatchSandbox gets.

mod api;
mod document;
mod plugins;
mod set;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::json;

use self::api::{Pool, Sandbox, WAITING};
use self::document::Profile;
use self::plugins::{Choice, Offer, Pipeline};
pub use self::set::DEFAULT as DEFAULT_PROFILE;
use self::set::ProfileSet;
use super::{Controller, Decision, ObservedState, Operation, Scope, Source, Write, decision};
use crate::model::{Code, Live, Manifest, Problem, Resource, json};

pub struct Profiles {
    /// Where the ConfigMap is.
    pub namespace: String,
    pub profile: String,
    pub subjects: Subjects,
}

pub enum Subjects {
    /// The sandboxes that wait for a Pool, or the one named.
    Cluster { scope: Scope, assign: bool },
    /// Sandboxes that need not exist.
    Given(Vec<Live>),
}

impl Subjects {
    /// The BatchSandboxes among some manifests. `namespace` is for those that name none.
    pub fn given(manifests: Vec<Manifest>, namespace: &str) -> Result<Self, Problem> {
        let gvk = Sandbox::gvk();
        let sandbox = |mut manifest: Manifest| {
            let namespace = manifest.namespace.as_deref().unwrap_or(namespace);
            json::set(&mut manifest.body, &["metadata", "namespace"], namespace.into());
            decision::object(&gvk, &manifest.body)
        };
        let sandboxes = manifests.into_iter().filter(|manifest| manifest.gvk == gvk).map(sandbox);
        let sandboxes: Vec<_> = sandboxes.collect::<Result<_, _>>()?;
        if sandboxes.is_empty() {
            return Err(Problem::new(Code::Usage, format!("what -f names holds no {gvk}")));
        }
        Ok(Self::Given(sandboxes))
    }
}

impl Controller for Profiles {
    fn sources(&self, _state: &ObservedState) -> Vec<Source> {
        let mut sources = vec![self.config_map()];
        match &self.subjects {
            Subjects::Cluster { scope, .. } => sources.extend([sandboxes(scope), pools(scope.namespace.as_deref())]),
            Subjects::Given(given) => sources.extend(given.iter().map(|it| pools(it.id.namespace.as_deref()))),
        }
        sources
    }

    fn decide(&self, state: &ObservedState, _now: Timestamp) -> Decision {
        let mut decision = Decision::default();
        let Some(profile) = self.load(state, &mut decision) else { return decision };
        // A kind that cannot be read fails the run even while no sandbox waits.
        let unread: Vec<_> = self.sources(state).iter().filter_map(|source| state.list(source).err()).collect();
        if !unread.is_empty() {
            decision.errors.extend(unread);
            return decision;
        }
        let mut offers = BTreeMap::new();
        for (object, assign) in self.chosen(state, &mut decision) {
            let namespace = object.id.namespace.as_deref();
            let offers = offers.entry(namespace).or_insert_with(|| read_pools(state, namespace, &mut decision));
            let winner = choose(&profile, object, offers, &mut decision);
            if let Some(winner) = decision.check(winner)
                && assign
            {
                let reason = format!("Pool {winner} wins under profile {}", profile.name);
                let patch = json!({"spec": {"poolRef": winner}});
                decision.write(Write::new(object, Operation::Merge(patch), vec![reason]));
            }
        }
        decision
    }
}

impl Profiles {
    fn config_map(&self) -> Source {
        Source::one(Resource::config_maps().gvk.clone(), Some(&self.namespace), "pool-assign-profiles")
    }

    /// Reports the profiles in force, and returns the one to use.
    fn load(&self, state: &ObservedState, decision: &mut Decision) -> Option<Profile> {
        let source = self.config_map();
        let current = decision.check(state.get(&source))?;
        let deleted = if current.is_none() && state.watching { state.last_seen(&source) } else { None };
        if let Some(last) = deleted {
            let version = &last.meta.resource_version;
            let message = format!("{source} was deleted; the profiles of its version {version} stay in force");
            decision.warnings.push(Problem::new(Code::NotFound, message).object(&last.id));
        }
        let set = ProfileSet::load(&source, current.or(deleted));
        decision.findings.push(set.finding());
        decision.warnings.extend(set.warnings.iter().cloned());
        if self.profile != DEFAULT_PROFILE && !set.contains(&self.profile) {
            let message = format!("there is no profile {:?}, so the built-in one is used", self.profile);
            decision.warnings.push(Problem::new(Code::InvalidSetting, message));
        }
        Some(set.look_up(&self.profile))
    }

    /// The sandboxes to explain, and whether to assign each.
    fn chosen<'a>(&'a self, state: &'a ObservedState, decision: &mut Decision) -> Vec<(&'a Live, bool)> {
        let (scope, assign) = match &self.subjects {
            Subjects::Given(given) => return given.iter().map(|object| (object, false)).collect(),
            Subjects::Cluster { scope, assign } => (scope, *assign),
        };
        let wanted = scope.source(Sandbox::gvk());
        let mut objects = decision.check(state.list(&sandboxes(scope))).unwrap_or_default();
        objects.retain(|object| wanted.covers(object));
        if objects.is_empty() && scope.name.is_some() {
            decision.errors.push(wanted.not_found().hint("check the name and -n"));
        }
        let chosen = |object| {
            let is_waiting = decision.check(Sandbox::pool_ref(object))? == WAITING;
            (is_waiting || scope.name.is_some()).then_some((object, is_waiting && assign))
        };
        objects.into_iter().filter_map(chosen).collect()
    }
}

/// Even one sandbox is found by listing, so that explaining needs no permission to get.
fn sandboxes(scope: &Scope) -> Source {
    Source::within(Sandbox::gvk(), scope.namespace.as_deref())
}

fn pools(namespace: Option<&str>) -> Source {
    Source::within(Pool::gvk(), namespace)
}

fn read_pools<'a>(state: &'a ObservedState, namespace: Option<&str>, decision: &mut Decision) -> Vec<Offer<'a>> {
    let objects = decision.check(state.list(&pools(namespace))).unwrap_or_default();
    let offers: Vec<_> = objects.into_iter().map(|object| (object, Pool::read(object))).collect();
    for unusable in offers.iter().filter_map(|(_, pool)| pool.as_ref().err()) {
        let problems = if unusable.is_bad_quantity { &mut decision.warnings } else { &mut decision.errors };
        problems.push(unusable.problem.clone());
    }
    offers
}

/// Reports the choice for one sandbox, and returns the winner.
fn choose(profile: &Profile, object: &Live, offers: &[Offer], decision: &mut Decision) -> Result<String, Problem> {
    let id = &object.id;
    let pipeline = Pipeline::build(profile).map_err(|reason| {
        Problem::new(Code::InvalidSetting, format!("{id} gets no Pool under profile {:?}: {reason}", profile.name))
            .object(id)
    })?;
    let sandbox = Sandbox::read(object)?;
    let choice = Choice::make(&pipeline, &sandbox, offers);
    decision.findings.push(choice.finding(&sandbox, &profile.name));
    let hint = if offers.is_empty() { "its namespace has no Pools" } else { "add a Pool that passes every predicate" };
    choice
        .winner
        .ok_or_else(|| Problem::new(Code::CannotReconcile, format!("{id} has no eligible Pool")).hint(hint).object(id))
}
