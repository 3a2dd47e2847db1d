//! One object whose readiness is judged.

use serde_json::Value;

use super::diagnose::{self, Suspect};
use super::follow::Seen;
use super::logs;
use crate::health::{self, Expectation, Health, Suspicion};
use crate::model::{Code, Live, Logs, Problem, Secrets, Target};
use crate::sync::RunContext;

pub struct Tracked {
    pub target: Target,
    pub health: Health,
    pub(super) live: Live,
    pub(super) expectation: Expectation,
    /// What lies behind a health that is not ready: a Pod, a container, an Event.
    causes: Vec<String>,
    /// The status that it had when this run changed its spec, if that does not say which generation it is about.
    earlier_status: Option<Value>,
    suspect: Suspect,
    logs: Option<Logs>,
}

impl Tracked {
    pub fn new(target: Target, live: Live, expectation: Expectation) -> Self {
        let health = Health::Ready;
        let causes = Vec::new();
        Self { target, live, health, expectation, causes, earlier_status: None, suspect: Suspect::None, logs: None }
    }

    /// `earlier` is the object before this run wrote it.
    pub fn updated_from(mut self, earlier: Option<&Live>) -> Self {
        if !self.target.id.kind.is_built_in()
            && earlier.is_some_and(|it| it.meta.generation != self.live.meta.generation)
        {
            self.earlier_status = Some(self.live.body()["status"].clone()).filter(|it| !health::states_generation(it));
        }
        self
    }

    pub fn causes(&self) -> Vec<String> {
        match &self.health {
            Health::Ready => Vec::new(),
            Health::NotAwaited(why) => vec![format!("not awaited: {why}")],
            _ => self.causes.clone(),
        }
    }

    pub(super) fn assess(&mut self, context: &RunContext) {
        let body = self.live.body();
        self.expectation.status_is_old = self.earlier_status.as_ref() == Some(&body["status"]);
        let health = health::health(&self.target.id.kind, &body, self.expectation, context.cluster.now());
        self.health = health.map_text(|text| context.secrets.scrub(text));
    }

    pub(super) fn see(&mut self, seen: Seen, context: &RunContext) {
        let (state, is_gone) = match seen {
            Seen::Present(live) => (Some(live), false),
            Seen::Gone(last) => (last, true),
        };
        if let Some(live) = state {
            self.live = live;
            self.assess(context);
        }
        if is_gone && self.is_waiting() && !self.has_failed() {
            self.health = Health::Failed("it was deleted, or left the set, before it was seen to be ready".into());
        }
    }

    pub(super) async fn diagnose(&mut self, context: &RunContext) {
        let diagnosis = diagnose::diagnose(context, &self.live).await;
        self.causes = diagnosis.causes;
        self.suspect = diagnosis.suspect;
        self.expectation.binds_late |= diagnosis.binds_late;
        // Some verdicts change with time alone.
        if !self.has_failed() {
            self.assess(context);
        }
        if diagnosis.pods_can_never_start && self.is_waiting() && !self.has_failed() {
            self.health = Health::Failed("its Pods can never start".into());
        }
    }

    /// Whether its logs are worth reading before it has failed: a Job that fails may delete its Pods at once.
    pub(super) fn may_lose_logs(&self) -> bool {
        let has_deadline = || self.live.body()["spec"]["activeDeadlineSeconds"].is_i64();
        self.target.id.kind.is_job()
            && matches!(self.suspect, Suspect::Found(_, suspicion) if suspicion == Suspicion::Crashed || has_deadline())
    }

    /// Lines that were read earlier stay if there are none to be had now.
    pub(super) async fn read_logs(&mut self, context: &RunContext, secrets: &Secrets) {
        let logs = match &self.suspect {
            Suspect::None => return,
            Suspect::Found(container, _) => logs::last_lines(context, secrets, container).await,
            Suspect::Unknown(error) => {
                Logs { container: None, lines: Vec::new(), note: Some(logs::why_unreadable(error, secrets)) }
            }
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

    pub(super) fn details(&self, separator: &str) -> String {
        Vec::from_iter(self.health.reason().map(String::from).into_iter().chain(self.causes())).join(separator)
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
        if !id.kind.is_built_in() && self.live.annotation(health::READY_WHEN).is_none() {
            hint += "; if its status is misread, annotate it with kubeplan.dev/ready-when";
        }
        Problem { logs: self.logs.clone().map(Box::new), ..Problem::new(code, message).object(id).hint(hint) }
    }
}
