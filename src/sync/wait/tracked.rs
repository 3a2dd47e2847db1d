//! One object whose readiness is judged.

use serde_json::Value;

use super::diagnose::{self, Diagnosis};
use super::follow::Seen;
use super::logs;
use super::pods::PodWatch;
use crate::health::{self, Expectation, Health, Suspicion, cause, stability};
use crate::kinds::workload;
use crate::model::kind::DEPLOYMENT;
use crate::model::{Code, Live, Logs, Problem, Secrets, Target};
use crate::sync::RunContext;

pub struct Tracked {
    pub target: Target,
    pub health: Health,
    /// Its health by its own status, without regard to its Pods.
    pub(super) by_status: Health,
    pub(super) live: Live,
    pub(super) expectation: Expectation,
    /// What lies behind a health that is not ready.
    diagnosis: Diagnosis,
    /// The part of its status that was there before this run wrote, and that may be outdated by that.
    earlier_status: Option<Value>,
    /// The passed deadline that the last diagnosis was about, with the generation.
    judged_deadline: Option<(Value, Option<i64>)>,
    recent_restart: Option<String>,
    logs: Option<Logs>,
}

impl Tracked {
    pub fn new(target: Target, live: Live, expectation: Expectation) -> Self {
        Self {
            target,
            live,
            expectation,
            health: Health::Ready,
            by_status: Health::Ready,
            diagnosis: Diagnosis::default(),
            earlier_status: None,
            judged_deadline: None,
            recent_restart: None,
            logs: None,
        }
    }

    /// For a run that has written anything. `earlier` is the object before that.
    pub fn updated_from(mut self, earlier: Option<&Live>) -> Self {
        let kind = &self.target.id.kind;
        if *kind == DEPLOYMENT {
            // The fix for its Pods may be in another object, such as the Secret that they lack.
            self.earlier_status = earlier.and_then(|it| cause::passed_deadline(&it.body()).cloned());
        } else if !kind.is_built_in() && earlier.is_some_and(|it| it.meta.generation != self.live.meta.generation) {
            self.earlier_status = Some(self.live.body()["status"].clone()).filter(|it| !health::states_generation(it));
        }
        self
    }

    pub fn causes(&self) -> Vec<String> {
        match &self.health {
            Health::Ready => Vec::from_iter(self.recent_restart.clone()),
            Health::NotAwaited(why) => vec![format!("not awaited: {why}")],
            _ => self.diagnosed(),
        }
    }

    pub(super) fn diagnosed(&self) -> Vec<String> {
        self.diagnosis.trouble.iter().chain(&self.diagnosis.causes).cloned().collect()
    }

    pub fn has_status(&self) -> bool {
        !self.live.body()["status"].is_null()
    }

    /// Whether its health depends on its Pods.
    pub(super) fn has_long_running_pods(&self) -> bool {
        workload::keeps_pods_running(&self.target.id.kind) && !self.expectation.runs
    }

    pub(super) fn assess(&mut self, context: &RunContext, pods: &PodWatch) {
        let body = self.live.body();
        let kind = &self.target.id.kind;
        let status = if *kind == DEPLOYMENT { cause::passed_deadline(&body) } else { body.get("status") };
        self.expectation.status_is_old = self.earlier_status.as_ref() == Some(status.unwrap_or(&Value::Null));
        if self.judged_deadline != self.passed_deadline(&body) {
            self.expectation.is_own_deadline = None;
        }
        let health = health::health(kind, &body, self.expectation, context.cluster.now());
        self.by_status = health.map_text(|text| context.secrets.scrub(text));
        self.assess_pods(context, pods);
    }

    /// Also for when only time has passed.
    pub(super) fn assess_pods(&mut self, context: &RunContext, pods: &PodWatch) {
        let now = context.cluster.now();
        let pods = if self.has_long_running_pods() { pods.of(&self.target.id) } else { Vec::new() };
        self.health = stability::with_pods(self.by_status.clone(), &self.live, &pods, now);
        self.recent_restart = stability::recent_restart(&pods, now).map(|text| context.secrets.scrub(&text));
    }

    pub(super) fn see(&mut self, seen: Seen, context: &RunContext, pods: &PodWatch) {
        let (state, is_gone) = match seen {
            Seen::Present(live) => (Some(live), false),
            Seen::Gone(last) => (last, true),
        };
        if let Some(live) = state {
            self.live = live;
            self.assess(context, pods);
        }
        if is_gone && self.is_waiting() && !self.has_failed() {
            self.overrule(Health::Failed("it was deleted, or left the set, before it was seen to be ready".into()));
        }
    }

    pub(super) fn overrule(&mut self, health: Health) {
        self.by_status = health.clone();
        self.health = health;
    }

    /// Whether only a diagnosis can tell if it has failed.
    pub(super) fn needs_diagnosis(&self) -> bool {
        matches!(self.health, Health::Failing(_)) && self.judged_deadline != self.passed_deadline(&self.live.body())
    }

    fn passed_deadline(&self, body: &Value) -> Option<(Value, Option<i64>)> {
        cause::passed_deadline(body).map(|condition| (condition.clone(), self.live.meta.generation))
    }

    pub(super) async fn diagnose(&mut self, context: &RunContext, pods: &PodWatch) {
        self.diagnosis = diagnose::diagnose(context, &self.live).await;
        self.expectation.binds_late |= self.diagnosis.binds_late;
        self.expectation.is_own_deadline = self.diagnosis.is_own_deadline;
        self.judged_deadline = self.passed_deadline(&self.live.body());
        // Some verdicts change with time alone.
        if !self.has_failed() {
            self.assess(context, pods);
        }
        if self.diagnosis.pods_can_never_start && self.is_waiting() && !self.has_failed() {
            self.overrule(Health::Failed("its Pods can never start".into()));
        }
    }

    /// Whether its logs are worth reading before it has failed: a Job that fails may delete its Pods at once.
    pub(super) fn may_lose_logs(&self) -> bool {
        let has_deadline = || self.live.body()["spec"]["activeDeadlineSeconds"].is_i64();
        self.target.id.kind.is_job()
            && self.diagnosis.suspect.as_ref().is_some_and(|it| it.has_crashed() || has_deadline())
    }

    /// Lines that were read earlier stay if there are none to be had now.
    pub(super) async fn read_logs(&mut self, context: &RunContext, secrets: &Secrets) {
        let logs = match (&self.diagnosis.suspect, &self.diagnosis.unlisted) {
            (Some(suspect), _) if suspect.suspicion != Suspicion::CannotStart => {
                logs::last_lines(context, secrets, suspect).await
            }
            (_, Some(error)) => {
                Logs { container: None, lines: Vec::new(), note: Some(logs::why_unreadable(error, secrets)) }
            }
            _ => return,
        };
        if logs.note.is_none() || self.logs.as_ref().is_none_or(|earlier| earlier.note.is_some()) {
            self.logs = Some(logs);
        }
    }

    pub(super) fn is_waiting(&self) -> bool {
        !self.health.is_ready()
    }

    pub(super) fn has_failed(&self) -> bool {
        matches!(self.health, Health::Failed(_))
    }

    /// A new Pod's trouble says more than a count of Pods, so it comes first.
    pub(super) fn details(&self, separator: &str) -> String {
        let mut lines = self.causes();
        let follows_trouble = self.diagnosis.trouble.is_some() && !self.has_failed();
        if let Some(reason) = self.health.reason() {
            lines.insert(if follows_trouble { 1 } else { 0 }, reason.into());
        }
        lines.join(separator)
    }

    /// The error for a wait that ends with the object as it is.
    pub(super) fn problem(&self, context: &RunContext) -> Problem {
        let id = &self.target.id;
        let details = self.details("\n");
        let timeout = context.timeout();
        let (code, message, hint) = match self.health {
            Health::Failed(_) => (Code::ObjectFailed, format!("{id} failed: {details}"), "fix the cause and run again"),
            Health::Failing(_) => (
                Code::ObjectFailed,
                format!("{id} is still failing after {timeout}: {details}"),
                "fix the cause and run again; its controller may yet recover",
            ),
            _ => (
                Code::NotReady,
                format!("{id} is not ready after {timeout}: {details}"),
                "fix the cause, or raise --timeout, and run again",
            ),
        };
        let mut hint = hint.to_owned();
        if let Some(pod) = &self.diagnosis.stuck_pod {
            let command = context.cluster.kube_context().kubectl("delete", pod, &[]);
            hint = format!("Kubernetes waits for the old Pod to be ready before it replaces it; to go on: {command}");
        } else if !id.kind.is_built_in() && self.live.annotation(health::READY_WHEN).is_none() {
            hint += "; if its status is misread, annotate it with kubeplan.dev/ready-when";
        }
        self.with_logs(Problem::new(code, message).hint(hint))
    }

    pub(super) fn with_logs(&self, problem: Problem) -> Problem {
        Problem { logs: self.logs.clone().map(Box::new), ..problem.object(&self.target.id) }
    }
}
