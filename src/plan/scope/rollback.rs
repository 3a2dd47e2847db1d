//! What a rollback does not take back: data, CRDs, Jobs, and secrets that it does not have.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::hold;
use crate::kinds::cascade::cascades_on_delete;
use crate::kinds::references;
use crate::kinds::storage::{self, When};
use crate::kinds::workload::{self, Workload};
use crate::model::kind::PVC;
use crate::model::{
    FieldPath, GroupKind, Hook, HookEvent, KeptReason, Live, Manifest, ObjectId, PART_OF, Problem, Scalar,
    SecretFields, Segment, Target, Withheld, json,
};
use crate::plan::annotations::{Annotations, Replace};
use crate::plan::desired::{ALL_DATA, Desired, Hold};
use crate::plan::inputs::release_label;
use crate::plan::{DesiredObjects, Inputs, Plan, ReleaseKey, ReleaseRecord, Rollback, Step};
use crate::ssa;

impl Rollback {
    /// The template with what must stay held. `left` are the objects that an earlier plan has shown to be among that.
    pub fn narrow(&self, inputs: Inputs, left: &BTreeMap<ObjectId, KeptReason>) -> DesiredObjects {
        let mut narrowed = inputs.desired().clone();
        let mut objects = narrowed.take_objects();
        let mut kept = BTreeSet::new();
        let of_hooks = match self {
            Self::OfRun { hook_objects, .. } => {
                hook_objects.iter().filter_map(|it| hook_object_of_run(inputs, it)).collect()
            }
            Self::ToRevision { .. } => hook_objects_of_revision(inputs),
        };
        let restored: HashSet<_> = of_hooks.iter().map(|desired| desired.id().clone()).collect();
        objects.extend(of_hooks);
        // A release runs all of its rollback hooks, or none.
        let mut incomplete = HashMap::new();
        for hook in objects.iter().filter(|it| it.event().is_some_and(HookEvent::is_rollback)) {
            let reason = hook.withheld.map(|_| KeptReason::SecretElsewhere).or(left.get(hook.id()).copied());
            incomplete.extend(reason.map(|reason| (hook.release_key(), reason)));
        }
        for desired in &mut objects {
            let reason = match desired.event() {
                _ if is_no_longer_served(desired, inputs) => held(desired, inputs, KeptReason::VersionNotServed),
                Some(event) => {
                    let of_release = if event.is_rollback() { incomplete.get(&desired.release_key()) } else { None };
                    let reason = of_release.or(left.get(desired.id())).copied();
                    if reason.is_some() || desired.withheld.is_some() || !event.is_rollback() && desired.runs() {
                        hold::hold(desired, inputs.observed);
                    }
                    reason
                }
                None if left.contains_key(desired.id()) => held(desired, inputs, left[desired.id()]),
                None if matches!(self, Self::OfRun { unselected, .. } if unselected.contains(desired.id())) => {
                    desired.hold = Some(Hold::Unchanged);
                    None
                }
                None => hold_ordinary(desired, inputs),
            };
            kept.extend(reason.map(|reason| (desired.id().clone(), reason)));
        }
        let of_volumes = secrets_of_volumes(inputs);
        let mut leftovers = Vec::new();
        for found in hold::pruned(inputs).filter(|found| !restored.contains(&found.live.id)) {
            let id = &found.live.id;
            let reason = self.reason_to_stay(inputs, &found.live);
            let reason =
                reason.or(of_volumes.contains(id).then_some(KeptReason::SecretOfVolume)).or(left.get(id).copied());
            leftovers.extend(reason.map(|_| &found.live));
            if reason.is_some() || matches!(self, Self::OfRun { created, .. } if !created.contains(id)) {
                objects.push(hold::held_member(found, None));
                kept.extend(reason.map(|reason| (id.clone(), reason)));
            }
        }
        narrowed.put_objects(objects);
        narrowed.kept = kept.into_iter().collect();
        if let Self::OfRun { records, .. } = self {
            narrowed.other_records.clone_from(records);
        }
        record_leftovers(&mut narrowed, inputs, &leftovers);
        narrowed
    }

    /// The errors that it can get past by holding their objects. Nobody is there to mend them after a failed run, and
    /// the rest is still worth restoring.
    pub fn refusals(&self, plan: &Plan) -> Vec<(ObjectId, Problem)> {
        let Self::OfRun { .. } = self else { return Vec::new() };
        let refusal = |problem: &Problem| {
            let mut refusal = problem.clone().hint("to restore it, roll the set back, or sync the earlier template");
            if let Some(hint) = &problem.hint {
                refusal.add_hint(hint);
            }
            Some((problem.object.as_deref()?.clone(), refusal))
        };
        plan.errors.iter().filter_map(refusal).collect()
    }

    /// For a member that the revision does not have.
    fn reason_to_stay(&self, inputs: Inputs, live: &Live) -> Option<KeptReason> {
        let id = &live.id;
        // No revision could bring it back.
        let is_secret_elsewhere = id.kind.is_secret() && id.namespace.as_ref() != Some(&inputs.set.namespace);
        if live.is_terminating() {
            None
        } else if is_data(&id.kind) {
            Some(KeptReason::HoldsData)
        } else if id.kind.is_job() && workload::is_running(&id.kind, &live.body()) {
            Some(KeptReason::RunningJob)
        } else if matches!(self, Self::ToRevision { prunable: Some(ids), .. } if !ids.contains(id)) {
            Some(KeptReason::MayHaveMoved)
        } else {
            (is_secret_elsewhere && matches!(self, Self::ToRevision { .. })).then_some(KeptReason::SecretElsewhere)
        }
    }
}

/// The Secrets of the pruned workloads that have a PVC, and of the others in their releases, which may keep their
/// accounts there. A chart would make up other passwords for the same data.
fn secrets_of_volumes(inputs: Inputs) -> HashSet<ObjectId> {
    let mut workloads = Vec::new();
    let mut releases = HashSet::new();
    let mut secrets = HashSet::new();
    for live in hold::pruned(inputs).map(|found| &found.live).filter(|live| workload::makes_pods(&live.id.kind)) {
        let body = live.body();
        let named = references::of_pods(&body, live.id.namespace.as_deref());
        let has_volume = named.iter().any(|it| it.id.kind == PVC) || !Workload(&body).claim_templates().is_empty();
        if has_volume {
            releases.extend(release_label(live));
        }
        workloads.push((release_label(live), has_volume, named));
    }
    for (release, has_volume, named) in workloads {
        if has_volume || release.is_some_and(|name| releases.contains(name)) {
            secrets.extend(named.into_iter().map(|it| it.id).filter(|id| id.kind.is_secret()));
        }
    }
    secrets
}

/// With no record, what stays of a release that the rollback drops would make its next install pass for an upgrade.
fn record_leftovers(narrowed: &mut DesiredObjects, inputs: Inputs, leftovers: &[&Live]) {
    for (key, _) in inputs.observed.release_records() {
        let ReleaseKey::Chart(id) = key else { continue };
        let is_left = |live: &&Live| release_label(live).is_none_or(|name| name == id.name);
        if !narrowed.releases.contains_key(key) && leftovers.iter().any(is_left) {
            narrowed.other_records.entry(key.clone()).or_insert(ReleaseRecord::of_leftovers());
        }
    }
}

fn is_data(kind: &GroupKind) -> bool {
    cascades_on_delete(kind) || storage::is_pvc_or_pv(kind)
}

/// Whether only the earlier CRD has its version. A CRD that exists is not reverted.
fn is_no_longer_served(desired: &Desired, inputs: Inputs) -> bool {
    let all = inputs.desired();
    let observed = inputs.observed;
    let gvk = &desired.target.resource.gvk;
    let Some(crd) = all.crd_of(&desired.id().kind) else { return false };
    observed.discovery.find(gvk).is_none()
        && (observed.live(all[crd].id()).is_some() || observed.discovery.preferred(&desired.id().kind).is_some())
}

/// Holds an ordinary object, or a part of it. Returns why, unless that makes no difference.
fn hold_ordinary(desired: &mut Desired, inputs: Inputs) -> Option<KeptReason> {
    let kind = desired.id().kind.clone();
    let member = hold::member(inputs.observed, desired).map(|found| &found.live);
    let is_complete = match (desired.withheld, member) {
        (None, _) => true,
        (Some(Withheld::SecretFields), Some(live)) => fill_in_secrets(Arc::make_mut(&mut desired.body), &live.body()),
        _ => false,
    };
    if !is_complete {
        let reason = if member.is_some() { KeptReason::SecretElsewhere } else { KeptReason::SecretMissing };
        return held(desired, inputs, reason);
    }
    let is_job = kind.is_job() || desired.runs();
    let Some(live) = member else {
        // It may exist outside the set.
        desired.annotations.create_only |= kind.is_crd() || storage::is_pvc_or_pv(&kind);
        return if is_job { held(desired, inputs, KeptReason::Job) } else { None };
    };
    let is_same =
        || ssa::applied(live)["spec"] == desired.body["spec"] || ssa::is_unchanged(&desired.body, live, &live.body());
    if is_job || kind.is_crd() {
        if is_same() {
            desired.hold = Some(Hold::Unchanged);
            return None;
        }
        return held(desired, inputs, if is_job { KeptReason::Job } else { KeptReason::Crd });
    }
    if storage::is_pvc_or_pv(&kind) && !is_same() {
        json::set(Arc::make_mut(&mut desired.body), &["spec"], hold::as_applied(live)["spec"].take());
        return Some(KeptReason::VolumeSpec);
    }
    if storage::deletes_pvcs(&desired.body, When::Scaled) {
        let replicas = workload::pod_count(&kind, &live.body());
        if Workload(&desired.body).stated_replicas().is_some_and(|wanted| wanted < replicas) {
            hold::keep_replicas(desired, live);
            return Some(KeptReason::Replicas);
        }
    }
    desired.withheld.take().map(|_| KeptReason::SecretFieldsElsewhere)
}

fn held(desired: &mut Desired, inputs: Inputs, reason: KeptReason) -> Option<KeptReason> {
    hold::hold(desired, inputs.observed);
    Some(reason)
}

/// The objects whose steps delete a PVC, a PV, a Namespace or a CRD, directly or through a controller.
pub fn deleting_data(plan: &Plan) -> impl Iterator<Item = &ObjectId> {
    let deletes_data = |step: &&Step| {
        let own = step.operation.deleted().filter(|live| !live.is_terminating()).map(|live| &live.id);
        own.into_iter().chain(step.change.also_deleted()).any(|id| is_data(&id.kind))
    };
    plan.steps().filter(deletes_data).map(|step| &step.target.id)
}

/// A hook that is no Job or Pod leaves an object that workloads go on using. A rollback restores it as an ordinary one.
///
/// These are the objects as the hooks of a revision left them. An upgrade does not touch what only an install makes.
fn hook_objects_of_revision(inputs: Inputs) -> Vec<Desired> {
    let all = inputs.desired();
    let observed = inputs.observed;
    let mut objects = Vec::new();
    let mut seen = BTreeSet::new();
    for desired in all.iter().filter(|it| !inputs.options.no_hooks && !all.has(it.id())) {
        let Some(hook) = desired.hook else { continue };
        let uses = || all.hooks_named(desired.id()).iter().filter_map(|index| all[*index].event());
        // A rollback hook restores its own object.
        if hook.event.is_install() || uses().any(HookEvent::is_rollback) || hook.cleanup.on_success || desired.runs() {
            continue;
        }
        let member = hold::member(observed, desired).map(|found| &found.live);
        // A release that has left the set comes back by its install hooks.
        let is_recorded =
            observed.release_record(&desired.release_key()).is_some_and(|it| *it != ReleaseRecord::of_leftovers());
        let was_there = hook.event.is_sync() || is_recorded && uses().any(HookEvent::is_install);
        if (member.is_some() || was_there) && seen.insert(desired.id()) {
            let mut object = as_ordinary(desired.clone());
            // Made-up values go back together with the objects that repeat them, unless the chart no longer rendered it.
            if let Some(live) = member
                && std::mem::take(&mut object.random_fields) == [ALL_DATA]
            {
                json::set(Arc::make_mut(&mut object.body), &["data"], live.body()["data"].take());
            }
            objects.push(object);
        }
    }
    objects
}

/// An object as it was before a hook of the failed run changed it.
fn hook_object_of_run(inputs: Inputs, (target, manifest): &(Target, Manifest)) -> Option<Desired> {
    let is_cleaned_up = manifest.hook().is_some_and(|Hook { cleanup, .. }| cleanup.on_success);
    if is_cleaned_up || workload::can_complete(&target.id.kind) || inputs.desired().has(&target.id) {
        return None;
    }
    let mut manifest = manifest.clone();
    json::set(&mut manifest.body, &["metadata", "labels", PART_OF], inputs.observed.label.as_str().into());
    let (annotations, _) = Annotations::read(&target.id.kind, &manifest.body);
    Some(as_ordinary(Desired::new(target.clone(), manifest, annotations)))
}

/// As for the hook, a replace needs no flag unless it loses data.
fn as_ordinary(mut desired: Desired) -> Desired {
    desired.hook = None;
    desired.annotations.replace.get_or_insert(Replace::OtherTools);
    desired
}

/// Gives each field that was withheld the secret that it has now. Returns whether each has one.
fn fill_in_secrets(body: &mut Value, now: &Value) -> bool {
    let record = SecretFields::of(body);
    let secret_now = SecretFields::of(now);
    let (secret, public): (Vec<_>, Vec<_>) =
        Scalar::all_in(body).into_iter().map(|scalar| scalar.path).partition(|path| record.has(path));
    // An index is only a position: in a list that has changed, another secret may be there.
    let is_same = |list: FieldPath| {
        let length = |object| list.get(object).map(|list| json::items(list).len());
        let mut others = public.iter().filter(|path| path.0.starts_with(&list.0));
        length(body) == length(now) && others.all(|path| path.get(body) == path.get(now))
    };
    let is_same_field = |path: &FieldPath| {
        let mut indexes = (0..path.0.len()).filter(|at| matches!(path.0[*at], Segment::Index(_)));
        secret_now.has(path) && indexes.all(|at| is_same(FieldPath(path.0[..at].into())))
    };
    if !secret.iter().all(is_same_field) {
        return false;
    }
    for path in secret {
        let (Some(field), Some(value)) = (path.get_mut(body), path.get(now)) else { return false };
        field.clone_from(value);
    }
    true
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::json;

    use super::*;

    /// The arguments in capitals, and the empty ones, are secret.
    fn with_args(args: &str) -> Value {
        let mut body = json!({"containers": [{"name": "c", "args": Vec::from_iter(args.split(' '))}]});
        let secret = Scalar::all_in(&body).into_iter().filter(|it| it.text == it.text.to_uppercase());
        SecretFields::write(&mut body, &Vec::from_iter(secret.map(|it| it.path)), &BTreeSet::new());
        body
    }

    #[test]
    fn a_secret_is_taken_by_its_position_only_from_the_same_list() {
        for (now, is_filled) in [
            ("--password A", true),
            ("--token B", false),
            ("--token B --password A", false),
            ("--password A --more", false),
            ("--password plain", false),
        ] {
            let mut body = with_args("--password ");
            assert_eq!(fill_in_secrets(&mut body, &with_args(now)), is_filled, "{now}");
            assert_eq!(body, with_args(if is_filled { now } else { "--password " }));
        }
    }
}
