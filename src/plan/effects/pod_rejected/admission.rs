//! The dry run of a Pod such as the workload's controller would create.

use std::collections::HashSet;

use serde_json::Value;

use crate::kinds::{admission, controller, namespace};
use crate::model::kind::{LIMIT_RANGE, PRIORITY_CLASS, RUNTIME_CLASS, SERVICE_ACCOUNT};
use crate::model::{ApiError, Effect, EffectType, Live, ObjectId, Rejection, json, rejection};
use crate::plan::Question;
use crate::plan::effects::World;
use crate::plan::effects::workloads::WorkloadChange;

/// What the plan changes about admission.
pub struct Admission<'w, 'a> {
    world: &'w World<'a>,
    changes_policies: bool,
    namespaces_with_new_limits: HashSet<Option<&'a str>>,
}

pub struct DryRun<'a> {
    /// `None` until it is in.
    pub answer: Option<Result<&'a [Live], &'a ApiError>>,
    /// It runs as another account than the workload's.
    is_altered: bool,
    /// Its namespace does not exist yet, so it was tried in another.
    pub is_elsewhere: bool,
}

impl<'w, 'a> Admission<'w, 'a> {
    pub fn new(world: &'w World<'a>) -> Self {
        let planned = || world.steps.iter().map(|step| &step.target.id);
        let limits = planned().filter(|id| id.kind == LIMIT_RANGE).map(|id| id.namespace.as_deref());
        let changes_policies = planned().any(|id| admission::is_admission(&id.kind));
        Self { world, changes_policies, namespaces_with_new_limits: limits.collect() }
    }

    pub fn dry_run(&self, workload: &WorkloadChange, after: &Value) -> DryRun<'a> {
        let world = self.world;
        let namespace = workload.id.namespace.as_deref().unwrap_or_default();
        let is_elsewhere = world.is_new_namespace(namespace);
        let mut pod = controller::sample_pod(&workload.id.kind, after);
        // What the plan is yet to create would hide every other objection. A missing account is a broken reference.
        let mut is_altered = false;
        for (kind, field) in [
            (PRIORITY_CLASS, "priorityClassName"),
            (RUNTIME_CLASS, "runtimeClassName"),
            (SERVICE_ACCOUNT, "serviceAccountName"),
        ] {
            let Some(name) = pod["spec"][field].as_str() else { continue };
            let named = ObjectId::new(kind, (kind == SERVICE_ACCOUNT).then_some(namespace), name);
            if world.will_be_created(&named) || kind == SERVICE_ACCOUNT && is_elsewhere {
                json::remove(&mut pod, &["spec", field]);
                is_altered |= kind == SERVICE_ACCOUNT;
            }
        }
        if is_altered {
            json::remove(&mut pod, &["spec", "serviceAccount"]);
        }
        let tried_in = if is_elsewhere { namespace::DEFAULT } else { namespace };
        DryRun { answer: world.ask(Question::AdmitPod(tried_in.into(), pod.into())), is_altered, is_elsewhere }
    }

    pub fn effect(&self, id: &ObjectId, dry_run: &DryRun) -> Option<Effect> {
        let world = self.world;
        let DryRun { answer, is_altered, is_elsewhere } = *dry_run;
        let unknown = |why: &str| Some(Effect::unknown(EffectType::PodRejected, "its Pods would be accepted", why, id));
        let answer = answer?;
        if self.tightens(id.namespace.as_deref()?) {
            return unknown("the plan first changes what its namespace admits");
        }
        let error = answer.err()?;
        let is_about_pod =
            error.status() == Some(422) && !error.is_denied() || rejection::says_class_is_missing(error.message());
        let is_in_doubt = match error.rejection() {
            _ if is_elsewhere && !is_about_pod => return None,
            Rejection::QuotaExceeded { .. } | Rejection::NamespaceMissing | Rejection::NamespaceNotReady => {
                return None;
            }
            _ if rejection::says_account_is_missing(error.message()) => return None,
            Rejection::DeniedByWebhook(_) | Rejection::DeniedByPolicy { .. } => is_altered || self.changes_policies,
            Rejection::Forbidden | Rejection::WebhookRefusesDryRun(_) => {
                return unknown(&world.why(error, "dry-run a Pod").0);
            }
            _ if !matches!(error.status(), Some(400 | 403 | 422)) => {
                return unknown(&world.why(error, "dry-run a Pod").0);
            }
            _ => is_altered && !rejection::is_by_built_in_admission(error.message()) && !is_about_pod,
        };
        let reason = world.inputs.secrets.scrub(rejection::without_subject(error.message()));
        let message = format!("its Pods {} be rejected: {reason}", if is_in_doubt { "may" } else { "would" });
        Some(Effect::new(EffectType::PodRejected, message, [id.clone()]).possible_if(is_in_doubt))
    }

    /// Whether a dry run would be judged by rules that no longer hold when the Pods come.
    fn tightens(&self, namespace: &str) -> bool {
        let world = self.world;
        let level = |state: Option<&Value>| {
            let labels = &state.unwrap_or(&Value::Null)["metadata"]["labels"];
            labels["pod-security.kubernetes.io/enforce"].as_str().unwrap_or("privileged").to_owned()
        };
        let id = ObjectId::of_namespace(namespace);
        let own = world.step_of(&id).map(|step| world.transition(step));
        let earlier = world.inputs.stack.earlier.pending(&id);
        own.is_some_and(|it| level(it.before.as_ref()) != level(it.after.as_ref()))
            || earlier.is_some_and(|it| level(it.live.map(Live::body).as_ref()) != level(Some(&it.result())))
            || self.namespaces_with_new_limits.contains(&Some(namespace))
    }
}
