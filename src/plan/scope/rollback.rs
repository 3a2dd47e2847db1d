//! What a rollback does not take back of the objects that its target has: data, protection, CRDs, Jobs, and secrets that
//! it does not have.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::{hold, leftovers, made_up};
use crate::kinds::storage::{self, When};
use crate::kinds::workload::{self, Workload};
use crate::model::{
    Code, FieldPath, Hook, HookEvent, KeptReason, Live, Manifest, ObjectId, Owner, PART_OF, Problem, ReleaseId, Scalar,
    SecretFields, Segment, Target, Tool, Withheld, json,
};
use crate::plan::annotations::{self, Annotations, Replace};
use crate::plan::desired::{ALL_DATA, Desired, Hold, PerDesired};
use crate::plan::inputs::release_label;
use crate::plan::{Answers, DesiredObjects, Inputs, Plan, Question, ReleaseKey, ReleaseRecord, Rollback};
use crate::ssa;

impl Rollback {
    /// The template with what must stay held. `left` are the objects that an earlier plan has shown to be among that.
    pub fn narrow(&self, inputs: Inputs, left: &BTreeMap<ObjectId, KeptReason>) -> DesiredObjects {
        let mut narrowed = inputs.desired().clone();
        let mut objects = narrowed.take_objects();
        let mut kept = BTreeMap::new();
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
        // A failed run is taken back to the cluster as it was, of which nothing is withheld.
        if let Self::ToRevision { .. } = self {
            made_up::keep_in_use(inputs, &mut narrowed.rest.releases, &mut objects, &mut kept);
        }
        forget_moved_releases(&mut narrowed, &mut objects, left);
        let pruned = Vec::from_iter(hold::pruned(inputs).filter(|found| !restored.contains(&found.live.id)));
        let lives = Vec::from_iter(pruned.iter().map(|found| &found.live));
        let mut held = left.clone();
        held.extend(kept.iter().filter(|(_, reason)| reason.leaves_references()).map(|(id, it)| (id.clone(), *it)));
        let staying = leftovers::find(inputs, self.created(), &lives, &held);
        let of_volumes = leftovers::secrets_of_charts(inputs, &lives);
        for secret in objects.iter_mut().filter(|it| it.hold.is_none() && !it.is_hook()) {
            let is_needed = staying.contains_key(secret.id());
            if !is_needed && !of_volumes.contains(secret.id()) {
                continue;
            }
            // Any other key may be the setting that broke a workload, and a sync can bring it back.
            let stays = |value: &Value| is_needed || self.is_made_up(value);
            if inputs.observed.live(secret.id()).is_some_and(|live| keep_keys(secret, live, stays)) {
                kept.insert(secret.id().clone(), KeptReason::SecretKeys);
            }
        }
        let mut leftovers = Vec::new();
        for found in pruned {
            let Some(reason) = staying.get(&found.live.id) else { continue };
            leftovers.push(&found.live);
            objects.push(hold::held_member(found, None));
            kept.insert(found.live.id.clone(), *reason);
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
}

/// The objects of the target that another set has now.
pub fn handed_over<'a>(inputs: Inputs<'a>, plan: &'a Plan, answers: &'a Answers) -> impl Iterator<Item = &'a ObjectId> {
    let is_of_other_set = move |id: &&ObjectId| {
        let Some(resource) = inputs.observed.discovery.preferred(&id.kind) else { return false };
        let wanted = inputs.desired().iter().find(|it| it.id() == *id).map(|it| it.target.clone());
        let served = Target { resource: resource.clone(), id: (*id).clone() };
        let live = |target| answers.one(Question::Get(target)).ok()?.ok()?;
        wanted.into_iter().chain([served]).find_map(live).is_some_and(|live| Owner::of(live).tool == Tool::Set)
    };
    let foreign = plan.errors.iter().filter(|problem| problem.code == Code::ForeignObject);
    foreign.filter_map(|problem| problem.object.as_deref()).filter(is_of_other_set)
}

/// A chart that has moved to another set is that set's. With a record here, the next sync would run its delete hooks.
fn forget_moved_releases(
    narrowed: &mut DesiredObjects,
    objects: &mut PerDesired<Desired>,
    left: &BTreeMap<ObjectId, KeptReason>,
) {
    let has_moved = |it: &&Desired| left.get(it.id()) == Some(&KeptReason::HandedOver);
    let mut moved = BTreeSet::from_iter(objects.iter().filter(has_moved).filter_map(|it| it.release.clone()));
    for release in objects.iter().filter(|it| it.is_ordinary() && !it.id().kind.is_crd()).flat_map(|it| &it.release) {
        moved.remove(release);
    }
    let is_moved = |release: &Option<ReleaseId>| release.as_ref().is_some_and(|id| moved.contains(id));
    for desired in objects.iter_mut().filter(|it| it.is_hook() && is_moved(&it.release)) {
        desired.hold = Some(Hold::Absent);
    }
    narrowed.rest.other_hooks.retain(|hook| !is_moved(&hook.release));
    narrowed.rest.releases.retain(|release| !moved.contains(&release.id));
    narrowed.releases.retain(|key, _| !matches!(key, ReleaseKey::Chart(id) if moved.contains(id)));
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
    let has_other_volume = storage::is_pvc_or_pv(&kind) && !is_same();
    let protection = keep_protection(desired, live).then_some(KeptReason::Protection);
    if has_other_volume {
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
    desired.withheld.take().map(|_| KeptReason::SecretFieldsElsewhere).or(protection)
}

fn held(desired: &mut Desired, inputs: Inputs, reason: KeptReason) -> Option<KeptReason> {
    hold::hold(desired, inputs.observed);
    Some(reason)
}

/// Leaves a Secret the keys that it has gained. Returns whether there are any.
fn keep_keys(secret: &mut Desired, live: &Live, stays: impl Fn(&Value) -> bool) -> bool {
    let now = ssa::applied(live);
    let mut gained = Vec::from_iter(json::entries(&now["data"]));
    gained.retain(|(key, value)| secret.body["data"].get(key).is_none() && stays(value));
    for (key, value) in &gained {
        json::set(Arc::make_mut(&mut secret.body), &["data", key], Value::clone(value));
    }
    !gained.is_empty()
}

/// Leaves an object the marks and the policy that protect it or its data now. Returns whether the target has less.
fn keep_protection(desired: &mut Desired, live: &Live) -> bool {
    let now = live.body();
    let mut body = desired.body.clone();
    if annotations::keeps(&now) && !annotations::keeps(&body)
        || annotations::is_expendable(&body) && !annotations::is_expendable(&now)
    {
        // Another field manager's mark stays anyway.
        annotations::copy_keep_marks(&ssa::applied(live), Arc::make_mut(&mut body));
    }
    for when in [When::Deleted, When::Scaled] {
        if storage::deletes_pvcs(&body, when) && !storage::deletes_pvcs(&now, when) {
            json::set(Arc::make_mut(&mut body), &when.path(), "Retain".into());
        }
    }
    let has_changed = !Arc::ptr_eq(&body, &desired.body);
    desired.body = body;
    has_changed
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
