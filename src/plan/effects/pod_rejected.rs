//! A workload is accepted, but its Pods would not be.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::workloads::WorkloadChange;
use super::world::{Hidden, StepIndex};
use super::{Effects, Workloads, World};
use crate::kinds::{admission, namespace, quota, workload};
use crate::model::kind::{LIMIT_RANGE, POD, PRIORITY_CLASS, RESOURCE_QUOTA, RUNTIME_CLASS, SERVICE_ACCOUNT};
use crate::model::words::some_of;
use crate::model::{Effect, EffectType, Live, ObjectId, Quantity, Rejection, json, rejection};
use crate::plan::Question;

pub fn find(world: &World, workloads: &Workloads, effects: &mut Effects) {
    let mut growing = BTreeMap::new();
    for workload in workloads.all.iter().filter(|workload| workload.id.kind != POD && workload.pods_after() > 0) {
        let is_starting = workload.is_deleted || workload.changes_template() || workload.pods_before() == 0;
        let (Some(step), Some(after)) = (workload.step, &workload.after) else { continue };
        if is_starting || workload.pods_after() > workload.pods_before() {
            effects.add(step, dry_run(world, workload, after));
            growing.entry(&workload.id.namespace).or_insert((step, &workload.id));
        }
    }
    for (step, id) in growing.into_values() {
        if let Err(Hidden(why)) = over_quota(world, workloads, id, effects) {
            effects.add(step, Effect::unknown(EffectType::PodRejected, "the Pods fit the quotas", &why, id));
        }
    }
}

fn dry_run(world: &World, workload: &WorkloadChange, after: &Value) -> Option<Effect> {
    let id = &workload.id;
    let namespace = workload.id.namespace.as_deref()?;
    let unknown = |why: &str| Some(Effect::unknown(EffectType::PodRejected, "its Pods would be accepted", why, id));
    let is_elsewhere = world.is_new_namespace(namespace);
    let mut pod = workload::sample_pod(after);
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
    let error = match world.ask(Question::AdmitPod(tried_in.into(), pod.into()))? {
        _ if tightens_admission(world, namespace) => {
            return unknown("the plan first changes what its namespace admits");
        }
        Ok(_) => return None,
        Err(error) => error,
    };
    let is_about_pod =
        error.status() == Some(422) && !error.is_denied() || rejection::says_class_is_missing(error.message());
    let is_in_doubt = match error.rejection() {
        _ if is_elsewhere && !is_about_pod => return None,
        Rejection::QuotaExceeded { .. } | Rejection::NamespaceMissing | Rejection::NamespaceNotReady => return None,
        _ if rejection::says_account_is_missing(error.message()) => return None,
        Rejection::DeniedByWebhook(_) | Rejection::DeniedByPolicy { .. } => {
            is_altered || world.steps.iter().any(|step| admission::is_admission(&step.target.id.kind))
        }
        Rejection::Forbidden | Rejection::WebhookRefusesDryRun(_) => {
            return unknown(&world.why(error, "dry-run a Pod").0);
        }
        _ if !matches!(error.status(), Some(400 | 403 | 422)) => return unknown(&world.why(error, "dry-run a Pod").0),
        _ => is_altered && !rejection::is_by_built_in_admission(error.message()) && !is_about_pod,
    };
    let reason = world.inputs.secrets.scrub(rejection::without_subject(error.message()));
    let message = format!("its Pods {} be rejected: {reason}", if is_in_doubt { "may" } else { "would" });
    Some(Effect::new(EffectType::PodRejected, message, [id.clone()]).possible_if(is_in_doubt))
}

/// Whether a dry run would be judged by rules that no longer hold when the Pods come.
fn tightens_admission(world: &World, namespace: &str) -> bool {
    let level = |state: Option<&Value>| {
        let labels = &state.unwrap_or(&Value::Null)["metadata"]["labels"];
        labels["pod-security.kubernetes.io/enforce"].as_str().unwrap_or("privileged").to_owned()
    };
    let id = ObjectId::of_namespace(namespace);
    let own = world.step_of(&id).map(|step| world.transition(step));
    let earlier = world.inputs.stack.earlier.pending(&id);
    let mut planned = world.steps.iter().map(|step| &step.target.id);
    own.is_some_and(|it| level(it.before.as_ref()) != level(it.after.as_ref()))
        || earlier.is_some_and(|it| level(it.live.map(Live::body).as_ref()) != level(Some(&it.result())))
        || planned.any(|id| id.kind == LIMIT_RANGE && id.namespace.as_deref() == Some(namespace))
}

/// Counts the Pods of every workload in the namespace of `neighbour`, once all rollouts are over.
fn over_quota(world: &World, workloads: &Workloads, neighbour: &ObjectId, effects: &mut Effects) -> Result<(), Hidden> {
    let mut ids =
        BTreeSet::from_iter(world.list(RESOURCE_QUOTA, neighbour.namespace.as_deref())?.iter().map(|it| &it.id));
    let planned = world.steps.iter().map(|step| &step.target.id);
    ids.extend(planned.filter(|id| id.kind == RESOURCE_QUOTA && id.namespace == neighbour.namespace));
    for id in ids {
        let after = world.after(id)?;
        let before = world.before(id)?.unwrap_or(json!({}));
        let Some(after) = after else { continue };
        for (name, limit) in quota::limits(&after) {
            let mut needed = quota::used(&before, name);
            let mut growing = Vec::<(StepIndex, &ObjectId)>::new();
            for workload in workloads.beside(neighbour).filter(|it| it.runs_until_stopped()) {
                let Some(step) = workload.step else { continue };
                let usage = |state: Option<&Value>, pods| {
                    state.map_or(Quantity::default(), |it| quota::of_pods(name, it, pods))
                };
                let old = usage(workload.before.as_deref(), workload.pods_before());
                let new = usage(workload.after.as_deref(), workload.pods_after());
                // Pods that were never made are not counted as used.
                needed = (needed - old).max(Quantity::default()) + new;
                growing.extend((new > old).then_some((step, &workload.id)));
            }
            if needed <= limit {
                continue;
            }
            let others = some_of(&Vec::from_iter(growing.iter().map(|(_, id)| id)));
            for (step, workload) in growing {
                let message = format!(
                    "some Pods would be rejected: {id} allows {limit} of {name}, and with {others} it comes to {needed}"
                );
                effects.add(step, Effect::new(EffectType::PodRejected, message, [workload.clone(), id.clone()]));
            }
        }
    }
    Ok(())
}
