//! The writes of one create, update or replace.

use std::borrow::Cow;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::execute::{Executor, WEBHOOK_RETRY};
use super::{Event, Fault, teardown};
use crate::cluster::{Mode, Patch, Write};
use crate::model::{ApiError, Code, Live, Outcome, PART_OF, Problem, Target, json};
use crate::plan::owner::{self, Owner};
use crate::plan::{Apply, Found, JobRecord, Prior, Step, recreate, restart};
use crate::ssa::takeover::{HANDOVER, Takeover};

/// With this resource version an apply creates what is absent, and conflicts with whatever exists.
pub const ABSENT: &str = "1";
/// How long the server's caches get to catch up with a CRD, an account or a quota.
const GRACE: Duration = Duration::from_secs(8);
pub const CONFLICT_RETRIES: usize = 20;

pub fn with_metadata(body: &Value, fields: &[(&str, &str)]) -> Value {
    let mut body = body.clone();
    fields.iter().for_each(|(field, value)| json::set(&mut body, &["metadata", field], (*value).into()));
    body
}

/// Why a write did not happen.
enum ApplyError {
    Refused(ApiError),
    /// The object is no longer what the plan saw.
    Stale(String),
}

impl From<ApiError> for ApplyError {
    fn from(error: ApiError) -> Self {
        Self::Refused(error)
    }
}

impl Executor<'_> {
    pub(super) async fn apply(&self, step: &Step, apply: &Apply) -> Result<(), Fault> {
        let (target, desired) = (&step.target, &self.inputs.desired[apply.desired]);
        let body = self.stamped(apply);
        let refusal = |error: ApiError, verb: &str| match error {
            ApiError::Stopped => Fault::Stopped,
            error => {
                let problem = error.scrubbed(self.context.secrets).problem(format!("{verb} {}", target.id));
                desired.locate(problem, &error.field()).into()
            }
        };
        if let Prior::Replaced(live) = &apply.prior {
            let accepted = self.rehearse_successor(target, &body, live).await;
            accepted.map_err(|error| refusal(error, "create a successor to"))?;
        }
        let predecessor = match &apply.prior {
            Prior::Terminating(live) => Some(live.clone()),
            Prior::Replaced(live) | Prior::EarlierRun(live) => self.delete(target, live).await?.lingering(target)?,
            Prior::Nothing | Prior::Updated { .. } => None,
        };
        if step.operation.deleted().is_some() {
            self.state.record(
                step,
                Outcome::Skipped,
                Some("the old object is deleted, and the new one is not created"),
            );
        }
        teardown::await_gone(
            self.context,
            predecessor.map(|live| Found { target: target.clone(), live }).into_iter().collect(),
            |_| {},
        )
        .await?;
        let written = match &apply.prior {
            Prior::Updated { live, takeover, hands_over_replicas } => {
                self.update(target, &body, live, takeover, *hands_over_replicas, apply.needs_grace).await
            }
            _ => self.create(target, &body, apply.needs_grace).await,
        };
        match written {
            Ok(live) => self.state.wrote(live),
            Err(ApplyError::Refused(error)) => return Err(refusal(error, step.change.action.name())),
            Err(ApplyError::Stale(what)) => return Err(stale(target, &what)),
        }
        // A Job that nobody awaits counts as run once it exists.
        if target.id.kind.is_job()
            && let Some(member) = self.plan.members.iter().find(|member| member.target.id == target.id && !member.runs)
        {
            member.digest.iter().for_each(|digest| self.state.note_job(&target.id, JobRecord::Ran(digest.clone())));
        }
        Ok(())
    }

    /// The plan could not ask about a successor that needs its earlier steps, and minutes may have passed since.
    async fn rehearse_successor(&self, target: &Target, body: &Value, predecessor: &Live) -> Result<(), ApiError> {
        let body = recreate::rehearsal(body, predecessor);
        let write = Write { mode: Mode::DryRun, strict: true, metadata_only: true, ..Write::default() };
        let rehearse = || async {
            match self.context.cluster.create(target, &body, write).await {
                Err(error) if !recreate::is_only_blocked_by(predecessor, &error) => Err(error),
                _ => Ok(()),
            }
        };
        self.persist(target, true, rehearse).await
    }

    /// The body with its restart stamp, now that every source has a UID.
    fn stamped<'b>(&self, apply: &'b Apply) -> Cow<'b, Value> {
        let desired = self.inputs.desired;
        if !desired[apply.desired].restarts() {
            return Cow::Borrowed(&apply.body);
        }
        let uid = |source: usize| {
            let id = desired[source].id();
            let live = self.state.written(id).or_else(|| Some(self.inputs.observed.labelled.get(id)?.live.clone()));
            live.map(|live| live.meta.uid.clone())
        };
        let mut body = (*apply.body).clone();
        restart::stamp(&mut body, desired, apply.desired, uid);
        Cow::Owned(body)
    }

    async fn create(&self, target: &Target, body: &Value, grace: bool) -> Result<Live, ApplyError> {
        let error = match self.send(target, &with_metadata(body, &[("resourceVersion", ABSENT)]), grace).await {
            Err(error) if error.is_conflict() => error,
            result => return Ok(result?),
        };
        let existing = self.context.cluster.get(target).await?.ok_or(error)?;
        // It is ours if the answer to an earlier attempt was lost, or if it came with a namespace that we just made.
        if existing.is_member(&self.context.set.label())
            || owner::is_stock(&existing) && existing.label(PART_OF).is_none()
        {
            return Ok(self.send(target, &with_metadata(body, &[("uid", &existing.meta.uid)]), grace).await?);
        }
        Err(ApplyError::Stale(format!("has appeared, and belongs to {}", Owner::of(&existing))))
    }

    async fn update(
        &self,
        target: &Target,
        body: &Value,
        planned: &Live,
        takeover: &Takeover,
        hands_over: bool,
        grace: bool,
    ) -> Result<Live, ApplyError> {
        let cluster = self.context.cluster;
        let mut body = Cow::Borrowed(body);
        if hands_over {
            json::remove(body.to_mut(), &["spec", "replicas"]);
        }
        let mut live = planned.clone();
        for _ in 0..CONFLICT_RETRIES {
            let attempt = async {
                let mut live = live.clone();
                if takeover.is_needed() {
                    live = cluster.patch(target, Patch::Json(&takeover.patch(&live)), Write::default()).await?;
                }
                if hands_over {
                    let metadata = json!({"name": target.id.name, "resourceVersion": live.meta.resource_version, "uid": live.meta.uid});
                    let spec = json!({"replicas": live.body()["spec"]["replicas"]});
                    let scale = json!({"apiVersion": body["apiVersion"], "kind": body["kind"], "metadata": metadata, "spec": spec});
                    live = cluster.patch(target, Patch::ApplyAs(HANDOVER, &scale), Write::default()).await?;
                }
                let precondition = [("uid", live.meta.uid.as_str()), ("resourceVersion", &live.meta.resource_version)];
                self.send(target, &with_metadata(&body, &precondition), grace).await
            };
            match attempt.await {
                Err(error)
                    if error.is_conflict() || error.is_not_found() || error.field().to_string() == "metadata.uid" => {}
                result => return Ok(result?),
            }
            // Usually a controller has only written its status.
            live = match cluster
                .get(target)
                .await?
                .filter(|now| now.meta.uid == planned.meta.uid && !now.is_terminating())
            {
                None => return Err(ApplyError::Stale("was deleted".into())),
                Some(now)
                    if now.label(PART_OF) != planned.label(PART_OF) && !now.is_member(&self.context.set.label()) =>
                {
                    return Err(ApplyError::Stale(format!("has passed to {}", Owner::of(&now))));
                }
                Some(now) => now,
            };
        }
        Err(ApplyError::Stale("keeps changing".into()))
    }

    async fn send(&self, target: &Target, body: &Value, grace: bool) -> Result<Live, ApiError> {
        // Only a wait needs more of the answer than its metadata.
        let write = Write {
            strict: true,
            metadata_only: !self.context.settings.wait && !self.plan.awaited.contains(&target.id),
            ..Write::default()
        };
        self.persist(target, grace, || self.context.cluster.patch(target, Patch::Apply(body), write)).await
    }

    /// Repeats a write while its refusal may be the plan's own doing: a webhook of ours that is not serving yet, or
    /// with `grace`, a cache that is behind.
    pub(super) async fn persist<T, F>(&self, target: &Target, grace: bool, write: impl Fn() -> F) -> Result<T, ApiError>
    where
        F: Future<Output = Result<T, ApiError>>,
    {
        const NEW_NAMESPACE: [&str; 2] = ["serviceaccount \"default\" not found", "status unknown for quota"];
        let (began, mut pause) = (Instant::now(), Duration::from_millis(25));
        loop {
            let error = match write().await {
                Err(error) if error.status().is_some() && !error.is_conflict() => error,
                result => return result,
            };
            let patience = match self.our_dead_webhook(&error) {
                Some(_) => self.context.settings.timeout,
                None if grace || NEW_NAMESPACE.iter().any(|words| error.message().contains(words)) => {
                    GRACE.min(self.context.settings.timeout)
                }
                None => Duration::ZERO,
            };
            if began.elapsed() >= patience {
                return Err(error);
            }
            (self.context.emit)(Event::Waiting(vec![(target.id.clone(), self.context.secrets.scrub(error.message()))]));
            sleep(pause).await;
            pause = (pause * 2).min(WEBHOOK_RETRY);
        }
    }
}

/// The object changed between the plan and its turn.
pub fn stale(target: &Target, what: &str) -> Fault {
    Problem::new(Code::Rejected, format!("since the plan was made, {} {what}", target.id))
        .hint("run again, to plan afresh")
        .into()
}
