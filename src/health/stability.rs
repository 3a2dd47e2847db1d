//! Ready means staying up: what a workload's Pods add to its status, in a wait and in a soak.

use std::collections::HashMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::annotations;
use super::pod::{self, Restart};
use super::verdict::Health;
use crate::kinds::conditions::condition;
use crate::kinds::pod::Pod;
use crate::kinds::workload;
use crate::model::{GroupKind, Live, json};

/// For how long `status` mentions a restart.
const RECENT: SignedDuration = SignedDuration::from_hours(1);

/// What matters of one Pod, so that it is parsed only when it changes.
#[derive(Clone)]
pub struct PodState {
    pub live: Live,
    /// It is neither being deleted nor over, so its containers should run.
    should_run: bool,
    restarts: Vec<Restart>,
    /// Since when it has been ready with no restart. `None` if it is not, or does not say.
    up_since: Option<Timestamp>,
}

impl PodState {
    pub fn new(live: Live) -> Self {
        let body = live.body();
        let should_run = !live.is_terminating() && !workload::has_finished(&live.id.kind, &body);
        let restarts = if should_run { pod::restarts(&body) } else { Vec::new() };
        let ready_since = if Pod(&body).is_ready() { Pod(&body).readiness_changed_at() } else { None };
        let up_since =
            ready_since.map(|since| restarts.iter().filter_map(|it| it.up_since).fold(since, Timestamp::max));
        Self { live, should_run, restarts, up_since }
    }

    fn restart_count(&self) -> u64 {
        self.restarts.iter().map(|restart| restart.count).sum()
    }

    /// The container that is down, or else that has started last.
    fn latest_restart(&self) -> Option<&Restart> {
        self.restarts.iter().max_by_key(|it| it.up_since.unwrap_or(Timestamp::MAX))
    }

    fn describe(&self, restart: &Restart) -> String {
        let end = restart.end.as_ref().map(|end| format!(", after {end}")).unwrap_or_default();
        format!("container {} of {} has {}{end}", restart.container, self.live.id, pod::restarted(restart.count))
    }
}

/// Holds back a workload that is ready `by_status` until its restarted Pods stay up, unless it has `ready-when`.
pub fn with_pods(by_status: Health, workload: &Live, pods: &[&PodState], now: Timestamp) -> Health {
    let is_unsteady = |pod: &&PodState| pod.restarts.iter().any(|restart| !restart.is_over(now));
    let unsteady = pods.iter().copied().filter(is_unsteady).count();
    if by_status != Health::Ready || unsteady == 0 || workload.annotation(annotations::READY_WHEN).is_some() {
        return by_status;
    }
    Health::Pending(format!("{unsteady} of {} Pods have restarted, and have yet to stay up", pods.len()))
}

/// The latest restart of these Pods, if it was not long ago.
pub fn recent_restart(pods: &[&PodState], now: Timestamp) -> Option<String> {
    let restarts = pods.iter().filter_map(|pod| Some((pod, pod.latest_restart()?)));
    let (pod, restart) = restarts.max_by_key(|(_, restart)| restart.up_since)?;
    let age = Some(now.duration_since(restart.up_since?)).filter(|age| *age < RECENT)?;
    let age = humantime::format_duration(Duration::from_secs(age.as_secs().max(0).unsigned_abs()));
    Some(format!("{}, and has been up for {age}", pod.describe(restart)))
}

/// Since when a ready member has been so without a break, as far as it says. `None` for one that has no such time.
pub fn ready_since(object: &Value, pods: &[&PodState], now: Timestamp) -> Option<Timestamp> {
    let own = condition(object, "Ready").and_then(|it| json::text(&it["lastTransitionTime"]).parse().ok());
    pods.iter().filter(|pod| pod.should_run).map(|pod| pod.up_since.unwrap_or(now)).chain(own).max()
}

/// Why a soak fails.
#[derive(Debug, PartialEq)]
pub enum Lapse {
    Restart(String),
    LostReadiness(String),
}

/// A member as it was when a soak began.
pub struct Baseline {
    ready_pods: i64,
    template: Value,
    /// By the UID of each Pod.
    restarts: HashMap<String, u64>,
}

impl Baseline {
    pub fn new(kind: &GroupKind, object: &Value, pods: &[&PodState]) -> Self {
        let restarts = pods.iter().map(|pod| (pod.live.meta.uid.clone(), pod.restart_count())).collect();
        Self { ready_pods: workload::ready_count(kind, object), template: template_of(object), restarts }
    }

    /// Scaling is no lapse. Neither is a roll that a controller such as Reloader begins, nor one that only reconciles.
    pub fn lapse(&mut self, kind: &GroupKind, object: &Value, by_status: &Health, pods: &[&PodState]) -> Option<Lapse> {
        for pod in pods {
            let at_start = self.restarts.get(&pod.live.meta.uid).copied().unwrap_or(0);
            if pod.restart_count() > at_start
                && let Some(restart) = pod.latest_restart()
            {
                return Some(Lapse::Restart(pod.describe(restart)));
            }
        }
        let Some(reason) = by_status.reason() else {
            self.template = template_of(object);
            self.ready_pods = workload::ready_count(kind, object);
            return None;
        };
        let has_lapsed = if !matches!(by_status, Health::Pending(_)) || annotations::defines_ready(object) {
            true
        } else if workload::keeps_pods_running(kind) {
            self.ready_pods = self.ready_pods.min(workload::pod_count(kind, object));
            workload::ready_count(kind, object) < self.ready_pods && template_of(object) == self.template
        } else {
            condition(object, "Ready").is_none_or(|ready| ready["status"] == "False")
        };
        has_lapsed.then(|| Lapse::LostReadiness(reason.into()))
    }
}

fn template_of(object: &Value) -> Value {
    workload::template_path(object).map(|path| json::at(object, path).clone()).unwrap_or_default()
}
