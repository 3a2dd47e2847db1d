//! The writes of one create, update or replace.

use std::borrow::Cow;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::Execution;
use super::delete::{self, Deletion};
use super::execution::{CONFLICT_RETRIES, GRACE, LONGEST_PAUSE};
use crate::cluster::{Mode, Patch, Propagation, Write, if_absent, if_same_object, if_same_version};
use crate::kinds::namespace;
use crate::kinds::storage::{self, When};
use crate::kinds::workload::{self, REPLICAS};
use crate::model::{
    ApiError, Found, Live, MANAGER, ManagedEntry, Note, Outcome, Owner, PART_OF, Rejection, Target, json, patch,
};
use crate::plan::fields::{recreate, restart};
use crate::plan::{Apply, Grace, JobRecord, Prior, Step, Update, is_kept};
use crate::ssa::{HANDOVER, Prediction, REWRITER, Takeover};
use crate::sync::Fault;
use crate::sync::wait::finished::await_finished;
use crate::sync::wait::gone::await_gone;

/// Why a write did not happen.
enum ApplyError {
    Refused(ApiError),
    /// How the object is no longer what the plan saw.
    Changed(String),
}

impl From<ApiError> for ApplyError {
    fn from(error: ApiError) -> Self {
        Self::Refused(error)
    }
}

pub async fn apply(run: Execution<'_>, step: &Step, apply: &Apply) -> Result<(), Fault> {
    let desired = &run.inputs.desired()[apply.desired];
    let mut body = stamped(run, apply);
    let mut target = Cow::Borrowed(&step.target);
    if let Some(problem) = &desired.unknown_kind {
        target = Cow::Owned(look_up_kind(run, &step.target).await?.ok_or(problem.clone())?);
        if target.id.namespace.is_none() {
            json::remove(body.to_mut(), &["metadata", "namespace"]);
        }
    }
    let target = &*target;
    let prior = prior_now(run, step, apply);
    let writer = Writer { run, target, apply };
    if let Prior::Replaced(old) = &prior {
        writer.dry_run_recreate(&body, old).await.map_err(|error| writer.refusal("recreate", &error))?;
    }
    if let Prior::EarlierRun(old) = &prior {
        await_finished(run.context, target, old).await?;
    }
    remove_old_object(run, step, &prior, apply.keeps_pods).await?;
    let written = match &prior {
        Prior::Updated(update) => writer.update(&body, update).await,
        _ => writer.create(&body).await,
    };
    match written {
        Ok(live) => run.state.wrote(&step.target.id, Found { target: target.clone(), live }),
        Err(ApplyError::Refused(error)) => return Err(writer.refusal(step.change.action.name(), &error)),
        Err(ApplyError::Changed(how)) => return Err(Fault::object_changed(&target.id, &how)),
    }
    if step.change.notes.contains(&Note::DeletesStuckPods) {
        delete::delete_stuck_pods(run, target).await;
    }
    // A Job that nobody awaits counts as run once it exists.
    if let Some(member) = run.plan.members.get(&apply.desired)
        && let Some(digest) = &member.job_digest
        && target.id.kind.is_job()
        && !member.runs
    {
        run.state.record_job(&target.id, JobRecord::Ran(digest.clone()));
    }
    if step.hook().is_some() && desired.runs() {
        run.state.record(step, Outcome::Skipped, Some(Note::StillRunning));
    } else {
        run.complete(step);
    }
    Ok(())
}

/// What a hook of the same name has left must make way. An ordinary object, or one that holds data, is applied over.
fn prior_now(run: Execution, step: &Step, apply: &Apply) -> Prior {
    let id = &step.target.id;
    let is_later_hook = step.hook().is_some() && matches!(apply.prior, Prior::Nothing) && !run.inputs.desired().has(id);
    let observed = run.inputs.observed.live(id).filter(|live| is_later_hook && live.our_entry().is_some()).cloned();
    let is_disposable = |live: &Live| is_later_hook && !is_kept(live) && !storage::holds_data(&id.kind, &live.body());
    match run.state.written(id).map(|found| found.live).or(observed) {
        Some(earlier) if workload::can_complete(&id.kind) || is_disposable(&earlier) => Prior::EarlierRun(earlier),
        _ => apply.prior.clone(),
    }
}

/// The real address of an object whose kind a hook Job was to install. `None` if it did not.
async fn look_up_kind(run: Execution<'_>, guess: &Target) -> Result<Option<Target>, Fault> {
    let cluster = &run.context.cluster;
    let began = Instant::now();
    loop {
        let discovery =
            cluster.cached_discovery().await.map_err(|error| run.context.fault(error, "use the cluster"))?;
        if let Some(resource) = discovery.find(&guess.resource.gvk) {
            return Ok(Some(Target::new(resource, guess.id.namespace.as_deref(), &guess.id.name)));
        }
        if began.elapsed() > GRACE {
            return Ok(None);
        }
        cluster.forget_discovery().await;
        sleep(LONGEST_PAUSE / 2).await;
    }
}

/// The body with its restart stamp, now that every source has a UID.
fn stamped<'a>(run: Execution, apply: &'a Apply) -> Cow<'a, Value> {
    let desired = run.inputs.desired();
    if !desired[apply.desired].restarts() {
        return Cow::Borrowed(&apply.body);
    }
    let mut body = (*apply.body).clone();
    restart::stamp(&mut body, desired, apply.desired, |source| {
        let id = desired[source].id();
        let live = run.state.written(id).map(|found| found.live).or_else(|| run.inputs.observed.live(id).cloned())?;
        Some(live.meta.uid.clone())
    });
    Cow::Owned(body)
}

/// Ends when the name is free.
async fn remove_old_object(run: Execution<'_>, step: &Step, prior: &Prior, keeps_pods: bool) -> Result<(), Fault> {
    let target = &step.target;
    let live = match prior {
        Prior::Nothing | Prior::Updated(_) => return Ok(()),
        Prior::Terminating(live) => live.clone(),
        Prior::Replaced(old) | Prior::EarlierRun(old) => {
            let deletion = if keeps_pods {
                delete::delete_with(Propagation::Orphan, run, target, old).await?
            } else {
                delete::delete(run, target, old).await?
            };
            let terminating = match deletion {
                Deletion::Gone => None,
                Deletion::Terminating(live) => Some(live),
                Deletion::PassedTo(owner) => {
                    return Err(Fault::object_changed(&target.id, &format!("has passed to {owner}")));
                }
            };
            run.state.record(step, Outcome::Skipped, Some(Note::OldObjectDeleted));
            let Some(live) = terminating else { return Ok(()) };
            live
        }
    };
    await_gone(run.context, vec![Found { target: target.clone(), live }], drop).await
}

/// The requests about one object.
#[derive(Clone, Copy)]
struct Writer<'a> {
    run: Execution<'a>,
    target: &'a Target,
    apply: &'a Apply,
}

impl Writer<'_> {
    /// The plan could not check a new object that needs its earlier steps, and minutes may have passed since.
    async fn dry_run_recreate(self, body: &Value, old: &Live) -> Result<(), ApiError> {
        let body = recreate::dry_run_body(body, old);
        let write = Write { mode: Mode::DryRun, strict: true, metadata_only: true, ..Write::default() };
        let dry_run = || async {
            match self.run.context.cluster.create(self.target, &body, write).await {
                Err(error) if matches!(error.rejection(), Rejection::WebhookRefusesDryRun(_)) => Ok(()),
                Err(error) if !recreate::is_only_blocked_by(old, &error) => Err(error),
                _ => Ok(()),
            }
        };
        self.run.retry_write(&self.target.id, Grace::ForCaches, dry_run).await
    }

    async fn create(self, body: &Value) -> Result<Live, ApplyError> {
        let cluster = &self.run.context.cluster;
        let observed = self.run.inputs.observed;
        let mut error = match self.send(&if_absent(body)).await {
            Ok(live) => return Ok(live),
            Err(error) => error,
        };
        let by_post = recreate::may_need_post(&self.target.id.kind, &error);
        if by_post {
            let write = Write { strict: true, ..Write::default() };
            match cluster.create(self.target, body, write).await {
                Ok(posted) => return Ok(self.apply_over_post(body, &posted).await?),
                Err(refusal) => error = refusal,
            }
        }
        if !error.is_conflict() {
            return Err(error.into());
        }
        let existing = cluster.get(self.target).await?.ok_or(error)?;
        // It is ours if the answer to an earlier attempt was lost, or if it came with a namespace that we just made.
        if existing.is_member(&observed.label) || namespace::is_in_every_namespace(&existing, &observed.discovery) {
            return Ok(self.send(&if_same_object(body, &existing.meta.uid)).await?);
        }
        if by_post && existing.label(PART_OF) == Some(&observed.label) && !existing.may_inherit_labels() {
            return Ok(self.apply_over_post(body, &existing).await?);
        }
        Err(ApplyError::Changed(format!("has appeared, and belongs to {}", Owner::of(&existing))))
    }

    /// A POST gives its fields to an entry of its own, which would keep those that the template drops later.
    async fn apply_over_post(self, body: &Value, posted: &Live) -> Result<Live, ApiError> {
        let applied = self.send(&if_same_object(body, &posted.meta.uid)).await?;
        let is_of_post = |entry: &ManagedEntry| entry.manager == MANAGER && !entry.is_ours();
        let Some(index) = applied.meta.managed_fields.iter().position(is_of_post) else { return Ok(applied) };
        let index = index.to_string();
        let patch = json_patch::Patch(vec![
            patch::test(&["metadata", "managedFields", &index, "manager"], MANAGER),
            patch::test(&["metadata", "managedFields", &index, "operation"], "Update"),
            patch::remove(&["metadata", "managedFields", &index]),
        ]);
        self.run.context.cluster.patch(self.target, Patch::Json(&patch), Write::default()).await
    }

    async fn update(self, body: &Value, update: &Update) -> Result<Live, ApplyError> {
        let planned = &update.live;
        let mut live = update.live.clone();
        let mut update = Cow::Borrowed(update);
        for _ in 0..CONFLICT_RETRIES {
            match self.update_version(body, &update, live.clone()).await {
                // This very run may have dropped the version from the CRD.
                Err(error) if error.rejection() == Rejection::RemovedVersion && !update.takeover.repairs_versions => {
                    update.to_mut().takeover.repairs_versions = true;
                }
                Err(error)
                    if error.is_conflict() || error.is_not_found() || error.field().to_string() == "metadata.uid" => {}
                result => return Ok(result?),
            }
            // Usually a controller has only written its status.
            live = match self.run.context.cluster.get(self.target).await? {
                Some(now) if now.meta.uid == planned.meta.uid && !now.is_terminating() => now,
                _ => return Err(ApplyError::Changed("was deleted".into())),
            };
            if live.label(PART_OF) != planned.label(PART_OF) && !live.is_member(&self.run.inputs.observed.label) {
                return Err(ApplyError::Changed(format!("has passed to {}", Owner::of(&live))));
            }
            let is_scaled_back = !update.hands_over_replicas && !json::at(body, REPLICAS).is_null();
            if is_scaled_back
                && storage::deletes_pvcs(body, When::Scaled)
                && storage::drops_pvcs(&live.body(), Some(&planned.body()))
            {
                return Err(ApplyError::Changed("was scaled up, and scaling it back would delete PVCs".into()));
            }
        }
        Err(ApplyError::Changed("keeps changing".into()))
    }

    /// One attempt, which conflicts if the object is no longer as `live` has it.
    async fn update_version(self, body: &Value, update: &Update, mut live: Live) -> Result<Live, ApiError> {
        let cluster = &self.run.context.cluster;
        let target = self.target;
        let mut body = update.left_to_others.leave_alone(body, &live, &update.takeover);
        if update.takeover.is_needed() {
            live = cluster.patch(target, Patch::Json(&update.takeover.patch(&live)), Write::default()).await?;
        }
        if update.takeover.rewrites {
            let Prediction { before, after } = Takeover::default().predict(&live, target, &body);
            let mut patch = json_patch::diff(&before, &after);
            patch.0.insert(0, patch::replace(&["metadata", "resourceVersion"], &*live.meta.resource_version));
            let strict = Write { strict: true, ..Write::default() };
            let rewrite = || cluster.patch(target, Patch::JsonAs(REWRITER, &patch), strict);
            live = self.run.retry_write(&target.id, self.apply.grace, rewrite).await?;
            live = cluster.patch(target, Patch::Json(&Takeover::default().patch(&live)), Write::default()).await?;
        }
        if update.hands_over_replicas {
            json::remove(body.to_mut(), REPLICAS);
            let replicas = json!({
                "apiVersion": body["apiVersion"],
                "kind": body["kind"],
                "metadata": {"name": target.id.name},
                "spec": {"replicas": json::at(&live.body(), REPLICAS)},
            });
            let replicas = if_same_version(&replicas, &live);
            live = cluster.patch(target, Patch::ApplyAs(HANDOVER, &replicas), Write::default()).await?;
        }
        self.send(&if_same_version(&body, &live)).await
    }

    async fn send(self, body: &Value) -> Result<Live, ApiError> {
        let Self { run, target, apply } = self;
        // Only a wait needs more of the answer than its metadata.
        let is_awaited = run.inputs.options.wait || run.plan.awaited.contains(&apply.desired);
        let write = Write { strict: true, metadata_only: !is_awaited, ..Write::default() };
        run.retry_write(&target.id, apply.grace, || run.context.cluster.patch(target, Patch::Apply(body), write)).await
    }

    /// The server's refusal, traced to the line that caused it.
    fn refusal(self, verb: &str, error: &ApiError) -> Fault {
        let problem = error.scrubbed(&self.run.context.secrets).problem_with(verb, &self.target.id);
        Fault::unless_stopped(error, self.run.inputs.desired()[self.apply.desired].locate(problem, &error.field()))
    }
}
