//! A member that the template no longer has: destroyed, or released.

use serde_json::Value;

use super::update::content;
use super::{Draft, Planner};
use crate::diff;
use crate::kinds::workload;
use crate::model::{Action, Change, Checked, Live, Query, Resource, json};
use crate::plan::question::Basis;
use crate::plan::saved::Fingerprint;
use crate::plan::{Answers, Desired, Found, Halt, Operation, Question, Step, cascade, is_kept};

/// Up to this many deletes are each rehearsed. Of more, a real run rehearses one for each kind and namespace, which
/// finds missing rights and dead webhooks without doubling the work.
const ALWAYS_REHEARSED: usize = 100;

impl Planner<'_> {
    pub(super) fn depart(&self, place: usize, answers: &Answers) -> Result<Draft, Halt> {
        let found = self.departing[place];
        let Found { target, live } = found;
        if let Some(reason) = self.reason_to_release(live) {
            return Ok(release(found, reason));
        }
        let (mut change, mut taken_along) = (Change::new(Action::Destroy, target), Vec::new());
        if live.is_terminating() {
            change.notes.push("it is terminating already, and is awaited".into());
        } else if cascade::is_container(&live.id) {
            let casualties = cascade::casualties(self.inputs, live, answers)?;
            if !casualties.kept.is_empty() && !self.inputs.options.allow_cascade {
                return Ok(release(found, format!("it holds {}, which is kept", cascade::some_of(&casualties.kept))));
            }
            change.notes = casualties.guard(&live.id, self.inputs.options.allow_cascade)?;
            change.notes.extend(self.groups_that_hold(live));
            taken_along = [casualties.foreign, casualties.kept, casualties.claims]
                .concat()
                .iter()
                .map(ToString::to_string)
                .collect();
        } else {
            self.refuse_claim_in_use(live, answers)?;
            change.notes.extend(cascade::claims_going_with(live));
        }
        let mut blockers = Vec::new();
        if self.is_rehearsed(place) {
            match answers.one(Question::Delete(Basis::new(target, live)))? {
                Ok(_) => change.checked = Checked::Server,
                Err(error) if error.is_conflict() || error.is_forbidden() && self.inputs.options.dry_run => {}
                Err(error) => match error.dead_webhook().and_then(|name| self.webhooks.get(name)) {
                    Some(configuration) if self.is_doomed(configuration) => blockers.push(configuration.clone()),
                    // The earlier phases may well change admission's mind.
                    ours if ours.is_some() || error.is_denied() => {
                        change.notes.push(format!(
                            "as things stand the server refuses this: {}",
                            self.inputs.secrets.scrub(error.message())
                        ));
                    }
                    _ => {
                        return Err(error
                            .clone()
                            .scrubbed(self.inputs.secrets)
                            .problem(format!("delete {}", live.id))
                            .into());
                    }
                },
            }
        }
        let mut body = content(live, target);
        if self.inputs.options.bodies {
            change.delta = Some(diff::delta(body.clone(), Value::Null, self.inputs.secrets));
        }
        // Controllers churn metadata and scale; the rest is what the reviewer agreed to lose.
        let marks = serde_json::json!({"kind": body["kind"], "metadata": json::remove(&mut body, &["metadata"])});
        json::remove(&mut body, &["spec", "replicas"]);
        json::remove(&mut body, &["status"]);
        let fingerprint = Fingerprint::new(&(&live.meta.uid, &body, taken_along), &[&marks]);
        Ok(Draft {
            blockers,
            ..Step { change, target: target.clone(), operation: Operation::Destroy(live.clone()), fingerprint }.into()
        })
    }

    /// A claim that a running Pod of a staying workload mounts would be terminating for good.
    pub(super) fn refuse_claim_in_use(&self, claim: &Live, answers: &Answers) -> Result<(), Halt> {
        let namespace = claim.id.namespace.as_deref();
        let mounts = |object: &Value| workload::needs(object, namespace).contains(&claim.id);
        let stays = |desired: &&Desired| {
            desired.id().namespace == claim.id.namespace
                && desired.id().kind.group != "batch"
                && desired.body["spec"]["replicas"] != 0
        };
        let is_claim = claim.id.kind.parts() == ("", "PersistentVolumeClaim");
        let Some(user) =
            self.inputs.desired.iter().take_while(|_| is_claim).filter(stays).find(|desired| mounts(&desired.body))
        else {
            return Ok(());
        };
        let pods = answers.many(Question::List(Query::new(&Resource::pods(), namespace)))?.unwrap_or_default();
        if pods.iter().map(Live::body).any(|pod| pod["spec"]["nodeName"].is_string() && mounts(&pod)) {
            let problem =
                user.problem(format!("{} cannot be deleted: {} stays, and its Pods use it", claim.id, user.id()));
            return Err(problem
                .hint("scale it to 0 first, or annotate the claim with kubeplan.dev/keep: \"true\" to release it")
                .into());
        }
        Ok(())
    }

    /// Kubernetes deletes no Namespace while an API server is down, unless that goes first.
    fn groups_that_hold(&self, container: &Live) -> Option<String> {
        let goes_first = |group: &&String| {
            self.departing.iter().any(|found| {
                found.live.id.kind.kind == "APIService"
                    && found.live.id.name.split_once('.').is_some_and(|(_, its)| its == *group)
            })
        };
        let down: Vec<_> =
            self.inputs.observed.discovery.stale_groups.iter().filter(|group| !goes_first(group)).collect();
        (container.id.kind.is_namespace() && !down.is_empty()).then(|| {
            format!(
                "the API server of {} does not answer: what it has here is not checked, and the delete waits for it",
                cascade::some_of(&down)
            )
        })
    }

    fn reason_to_release(&self, live: &Live) -> Option<String> {
        if live.is_terminating() {
            return None;
        }
        if is_kept(live) {
            return Some("it is marked to be kept".into());
        }
        if !cascade::is_container(&live.id) {
            return None;
        }
        let (holds, inputs) = (cascade::holds(live), self.inputs);
        let kept = self.departing.iter().map(|found| &found.live).filter(|other| is_kept(other)).map(|other| &other.id);
        if let Some(staying) = inputs.desired.iter().map(|desired| desired.id()).chain(kept).find(|id| holds(id)) {
            return Some(format!("deleting it would delete {staying}, which stays"));
        }
        let name = live.id.kind.is_namespace().then_some(live.id.name.as_str())?;
        if name == inputs.set.namespace && !inputs.desired.is_empty() {
            return Some("it holds the record of this set".into());
        }
        matches!(name, "default" | "kube-system" | "kube-public")
            .then(|| "Kubernetes does not let it be deleted".into())
    }

    fn is_rehearsed(&self, place: usize) -> bool {
        let (options, live) = (self.inputs.options, &self.departing[place].live);
        // Departing members are sorted by kind and namespace.
        let alike =
            |other: &&Found| (&other.live.id.kind, &other.live.id.namespace) == (&live.id.kind, &live.id.namespace);
        let is_first = !self.departing[..place].last().is_some_and(alike);
        !live.is_terminating()
            && (options.dry_run || options.recheck || self.departing.len() <= ALWAYS_REHEARSED || is_first)
    }
}

fn release(Found { target, live }: &Found, reason: String) -> Draft {
    let change =
        Change { notes: vec![format!("stays in the cluster: {reason}")], ..Change::new(Action::Release, target) };
    let fingerprint = Fingerprint::new(&live.meta.uid, &[]);
    Step { change, target: target.clone(), operation: Operation::Release(live.clone()), fingerprint }.into()
}
