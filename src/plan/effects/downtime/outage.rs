//! Follows one Service through the plan: after each step, does a ready Pod match its selector and its target port?

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::backends::{Backend, BackendState, Backends};
use crate::kinds::service::{self, Route, TargetPort};
use crate::model::kind::STATEFUL_SET;
use crate::model::words::count;
use crate::model::{Effect, EffectType, ObjectId};
use crate::plan::effects::workloads::WorkloadChange;
use crate::plan::effects::world::StepIndex;

/// One that exists before the plan and after it, and has a selector on both sides.
pub struct ServiceChange<'a> {
    pub id: &'a ObjectId,
    pub step: Option<StepIndex>,
    pub before: Value,
    pub after: Value,
}

pub struct Outage {
    /// The step after which no Pod is left.
    pub step: StepIndex,
    pub is_for_good: bool,
    pub effect: Effect,
}

/// Whether the plan has waited for a workload to be ready by the time of a step.
pub type IsAwaited<'a> = &'a dyn Fn(&WorkloadChange, StepIndex) -> bool;

/// One port of the Service, or with `None`, a headless Service that has no ports.
struct Timeline<'a> {
    service: &'a ServiceChange<'a>,
    route: Option<&'a Route>,
    /// What the selector matches before the Service's step, and after it.
    selected: [&'a [&'a Backend<'a>]; 2],
    /// Those that get the port's requests now.
    serving: Vec<&'a Backend<'a>>,
    is_awaited: IsAwaited<'a>,
}

/// A Pod need not declare the ports on which it listens.
#[derive(Clone, Copy, PartialEq)]
enum Ports {
    AsDeclared,
    Any,
}

/// The first, if the Service has one on several ports.
pub fn find(service: &ServiceChange, backends: &Backends, is_awaited: IsAwaited) -> Option<Outage> {
    let old = backends.matching(&service::selector(&service.before));
    let new = backends.matching(&service::selector(&service.after));
    let routes = service::routes(&service.before);
    let routes = if routes.is_empty() { vec![None] } else { routes.iter().map(Some).collect() };
    routes.into_iter().find_map(|route| {
        let has_port = |backend: &&Backend| route.is_none_or(|route| number_at(route, backend).is_some());
        let mut serving = Vec::from_iter(old.iter().copied().filter(|it| it.serves_now()).filter(has_port));
        // A selector may also match workers, which do not listen.
        let declares_it = |backend: &&Backend| route.is_some_and(|route| declares(route, backend));
        if serving.iter().any(declares_it) {
            serving.retain(declares_it);
        }
        Timeline { service, route, selected: [&old, &new], serving, is_awaited }.outage()
    })
}

pub fn declares(route: &Route, backend: &Backend) -> bool {
    number_at(route, backend).is_some_and(|number| backend.names(number))
}

/// Where a request for `route` arrives. `None` if the Pod has no port of that name.
fn number_at(route: &Route, backend: &Backend) -> Option<i64> {
    match &route.target {
        TargetPort::Number(number) => Some(*number),
        TargetPort::Name(name) => {
            let mut ports = backend.ports.iter().filter(|port| port.protocol == route.protocol);
            ports.find(|port| port.name.as_ref() == Some(name)).map(|port| port.number)
        }
    }
}

impl Timeline<'_> {
    fn outage(&self) -> Option<Outage> {
        if self.serving.is_empty() {
            return None;
        }
        let of_workloads = self.selected.into_iter().flatten().filter_map(|backend| backend.owner?.step);
        let steps = BTreeSet::from_iter(of_workloads.chain(self.service.step));
        let first_gap = |ports| steps.iter().copied().find(|step| !self.is_served(Some(*step), ports));
        let guess = first_gap(Ports::AsDeclared)?;
        let (step, ports) = first_gap(Ports::Any).map_or((guess, Ports::AsDeclared), |step| (step, Ports::Any));
        let is_for_good = !self.is_served(None, ports);
        let message = format!("{} {}", self.service.id, self.describe(is_for_good));
        let effect = Effect::new(EffectType::Downtime, message, [self.service.id.clone()]);
        Some(Outage { step, is_for_good, effect: effect.possible_if(ports == Ports::AsDeclared) })
    }

    fn describe(&self, is_for_good: bool) -> String {
        let is_left =
            |it: &&Backend| it.state == BackendState::New || it.owner.is_none_or(|owner| !owner.renews_all_pods());
        let port = self.route.map(|route| format!(" for its port {}", route.port)).unwrap_or_default();
        match (self.route, self.route_afterwards()) {
            (Some(route), None) => format!("no longer has its port {}", route.port),
            _ if !is_for_good => format!("has no ready Pod{port} until the new ones are ready"),
            (_, Some(route)) if self.selected[1].iter().filter(|it| it.state != BackendState::Failing).any(is_left) => {
                let target = match route.target {
                    TargetPort::Number(number) => number.to_string(),
                    TargetPort::Name(name) => name,
                };
                format!("leads its port {} to the port {target}, which none of its Pods has afterwards", route.port)
            }
            _ => {
                let pods = self.serving.iter().map(|it| it.pods).sum::<i64>();
                format!("selects {} now, and none afterwards", count(pods.try_into().unwrap_or_default(), "Pod"))
            }
        }
    }

    fn route_afterwards(&self) -> Option<Route> {
        let old = self.route?;
        service::routes(&self.service.after).into_iter().find(|it| it.port == old.port && it.protocol == old.protocol)
    }

    /// Just after `step`, or with `None`, once every rollout is over.
    fn is_served(&self, step: Option<StepIndex>, ports: Ports) -> bool {
        let has_passed = |other: Option<StepIndex>| other.is_some_and(|other| step.is_none_or(|step| other <= step));
        let is_changed = has_passed(self.service.step);
        let route = if is_changed { self.route_afterwards() } else { self.route.cloned() };
        if self.route.is_some() && route.is_none() {
            return false;
        }
        let is_ready = |workload| step.is_none_or(|step| (self.is_awaited)(workload, step));
        let mut by_workload = BTreeMap::<_, (_, Vec<_>)>::new();
        for backend in self.selected[usize::from(is_changed)] {
            if route.as_ref().is_some_and(|route| !self.listens(backend, route, ports)) {
                continue;
            }
            match backend.owner {
                Some(owner) if has_passed(owner.step) => {
                    by_workload.entry(&owner.id).or_insert((owner, Vec::new())).1.push(*backend);
                }
                Some(_) if backend.serves_now() => return true,
                Some(owner) if owner.step.is_none() && backend.state == BackendState::New && is_ready(owner) => {
                    return true;
                }
                None if backend.state != BackendState::Failing => return true,
                _ => {}
            }
        }
        by_workload.into_values().any(|(workload, backends)| keeps_serving(workload, &backends, is_ready(workload)))
    }

    /// A number that the Pod does not name is taken to work if it works now. If today's Pods name it, that goes only
    /// for their successors, and only if those have not moved to another.
    fn listens(&self, backend: &Backend, route: &Route, ports: Ports) -> bool {
        let Some(number) = number_at(route, backend) else { return false };
        let is_named_now = |number| self.serving.iter().any(|it| it.names(number));
        let works_now = || self.serving.iter().any(|it| self.route.and_then(|old| number_at(old, it)) == Some(number));
        let has_served =
            |workload: &WorkloadChange| self.serving.iter().any(|it| it.owner.is_some_and(|it| it.id == workload.id));
        let takes_over = || {
            backend.state == BackendState::New
                && backend.owner.is_some_and(|owner| owner.before.is_none() || has_served(owner))
                && backend.ports.iter().all(|port| is_named_now(port.number))
        };
        ports == Ports::Any || backend.names(number) || works_now() && (!is_named_now(number) || takes_over())
    }
}

/// Whether one of these backends of a workload is sure to be ready, at some time after its step.
fn keeps_serving(workload: &WorkloadChange, backends: &[&Backend], is_ready: bool) -> bool {
    let has_old = backends.iter().any(|it| it.serves_now());
    let has_new = backends.iter().any(|it| it.state == BackendState::New);
    if !workload.renews_all_pods() && workload.pods_after() > 0 {
        let is_held_back = workload.changes_template() && workload.pods_before() > 0 && workload.rolling() == 0;
        return has_old || has_new && is_ready && !is_held_back;
    }
    // A Service may select single Pods of a StatefulSet, each of which stops before its successor starts.
    let old_pods: i64 = backends.iter().map(|it| it.pods).sum();
    let is_few =
        workload.id.kind == STATEFUL_SET && old_pods < workload.pods_before() && old_pods <= workload.max_unavailable();
    has_new && (is_ready || has_old && !workload.stops_all_pods() && !is_few)
}
