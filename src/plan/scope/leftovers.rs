//! Which members a rollback does not prune, although its target does not have them: what it has not created since, what
//! holds data, and all that an object which stays refers to.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::kinds::cascade::cascades_on_delete;
use crate::kinds::mentions::Candidates;
use crate::kinds::workload::{self, Workload};
use crate::kinds::{references, storage};
use crate::model::kind::{PVC, SECRET};
use crate::model::{GroupKind, KeptReason, Live, ObjectId};
use crate::plan::inputs::release_label;
use crate::plan::{Inputs, Plan, Step, is_kept};

/// `pruned` are the members that a sync would prune, and `held` the objects that stay for another reason. The result also
/// has the Secrets of the target that are needed so.
pub fn find(
    inputs: Inputs,
    created: &BTreeSet<ObjectId>,
    pruned: &[&Live],
    held: &BTreeMap<ObjectId, KeptReason>,
) -> BTreeMap<ObjectId, KeptReason> {
    let pruned = Vec::from_iter(pruned.iter().copied().filter(|live| !live.is_terminating()));
    let mut staying = BTreeMap::new();
    for live in &pruned {
        let reason = own_reason(inputs, live, created).or(held.get(&live.id).copied());
        staying.extend(reason.map(|reason| (live.id.clone(), reason)));
    }
    let of_charts =
        secrets_of_charts(inputs, &pruned).into_iter().filter(|id| pruned.iter().any(|live| live.id == *id));
    for id in secrets_of_volumes(inputs, &pruned).into_iter().chain(of_charts) {
        staying.entry(id).or_insert(KeptReason::SecretOfVolume);
    }
    let restored_secrets = inputs.observed.members_of(SECRET, None).filter(|live| inputs.desired().has(&live.id));
    let candidates = Candidates::new(pruned.iter().copied().chain(restored_secrets).map(|live| &live.id));
    // What is marked to be kept leaves the set, and stays in the cluster.
    let released = pruned.iter().filter(|live| is_kept(live)).map(|live| &live.id);
    let mut to_visit = Vec::from_iter(staying.keys().chain(held.keys()).chain(released).cloned());
    while let Some(id) = to_visit.pop() {
        let Some(live) = inputs.observed.live(&id) else { continue };
        for other in candidates.mentioned_by(&id, &live.body()) {
            if *other != id && !staying.contains_key(other) {
                staying.insert(other.clone(), KeptReason::Referenced);
                to_visit.push(other.clone());
            }
        }
    }
    staying
}

fn own_reason(inputs: Inputs, live: &Live, created: &BTreeSet<ObjectId>) -> Option<KeptReason> {
    let id = &live.id;
    if is_data(&id.kind) {
        Some(KeptReason::HoldsData)
    } else if !created.contains(id) {
        Some(KeptReason::NotCreatedSince)
    } else if id.kind.is_job() && workload::is_running(&id.kind, &live.body()) {
        Some(KeptReason::RunningJob)
    } else if id.kind.is_secret() && id.namespace.as_ref() != Some(&inputs.set.namespace) && !inputs.goal.is_undo() {
        // No revision could bring it back.
        Some(KeptReason::SecretElsewhere)
    } else {
        None
    }
}

/// The same as [`secrets_of_volumes`], also for the workloads of charts that are only reverted.
pub fn secrets_of_charts(inputs: Inputs, pruned: &[&Live]) -> HashSet<ObjectId> {
    let of_charts = inputs.desired().ordinary().filter(|it| it.release.is_some());
    let all = of_charts.filter_map(|it| inputs.observed.live(it.id())).chain(pruned.iter().copied());
    secrets_of_volumes(inputs, &Vec::from_iter(all))
}

/// A volume does not name its password. These are the Secrets of the workloads among `members` that have a PVC, and of
/// the others in their releases, which may keep their accounts there. A chart would make up other passwords for the same
/// data.
fn secrets_of_volumes(inputs: Inputs, members: &[&Live]) -> HashSet<ObjectId> {
    let mut workloads = Vec::new();
    let mut releases = HashSet::new();
    let mut secrets = HashSet::new();
    for live in members.iter().filter(|live| workload::makes_pods(&live.id.kind)) {
        let in_target = inputs.desired().ordinary_named(&live.id).and_then(|it| it.release.as_ref());
        let release = release_label(live).or(in_target.map(|id| id.name.as_str()));
        let body = live.body();
        let named = references::all_named(&body, live.id.namespace.as_deref());
        let has_volume = named.iter().any(|id| id.kind == PVC) || !Workload(&body).claim_templates().is_empty();
        if has_volume {
            releases.extend(release);
        }
        workloads.push((release, has_volume, named));
    }
    for (release, has_volume, named) in workloads {
        if has_volume || release.is_some_and(|name| releases.contains(name)) {
            secrets.extend(named.into_iter().filter(|id| id.kind.is_secret()));
        }
    }
    secrets
}

/// The objects whose steps delete a PVC, a PV, a Namespace or a CRD, directly or through a controller.
pub fn deleting_data(plan: &Plan) -> impl Iterator<Item = &ObjectId> {
    let deletes_data = |step: &&Step| {
        let own = step.operation.deleted().filter(|live| !live.is_terminating()).map(|live| &live.id);
        own.into_iter().chain(step.change.also_deleted()).any(|id| is_data(&id.kind))
    };
    plan.steps().filter(deletes_data).map(|step| &step.target.id)
}

fn is_data(kind: &GroupKind) -> bool {
    cascades_on_delete(kind) || storage::is_pvc_or_pv(kind)
}
