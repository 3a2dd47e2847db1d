//! Makes objects of a template stand for what the cluster has.

use std::sync::Arc;

use serde_json::Value;

use crate::kinds::workload;
use crate::model::{Found, Live, Manifest, json};
use crate::plan::annotations::Annotations;
use crate::plan::desired::{Desired, Hold};
use crate::plan::{Inputs, Observed};
use crate::ssa::{self, FieldSet};

/// The member of this name, if there is one.
pub fn member<'a>(observed: &'a Observed, desired: &Desired) -> Option<&'a Found> {
    observed.labelled.get(desired.id()).filter(|found| found.live.is_member(&observed.label))
}

/// The members that a sync would prune.
pub fn pruned<'a>(inputs: Inputs<'a>) -> impl Iterator<Item = &'a Found> {
    inputs.observed.members().filter(move |found| !inputs.stays(&found.live))
}

/// With what people have edited since: without that, a required field could be missing.
pub fn as_applied(live: &Live) -> Value {
    ssa::body_with(&FieldSet::union(live.meta.managed_fields.iter().filter(|entry| entry.is_intended())), live)
}

/// Leaves out the change that an object of the template would get. A hook does not run.
pub fn hold(desired: &mut Desired, observed: &Observed) {
    match member(observed, desired) {
        Some(Found { target, live }) if !desired.is_hook() => {
            desired.target = target.clone();
            desired.body = Arc::new(as_applied(live));
            desired.hold = Some(Hold::Differs);
            desired.withheld = None;
            desired.unknown_kind = None;
            desired.random_fields.clear();
        }
        _ => desired.hold = Some(Hold::Absent),
    }
}

/// Keeps a member that would be pruned. `earlier` is what a revision knows of it.
pub fn held_member(Found { target, live }: &Found, earlier: Option<&Manifest>) -> Desired {
    let mut manifest = Manifest::without_source(as_applied(live));
    if let Some(earlier) = earlier {
        manifest.release.clone_from(&earlier.release);
        manifest.include.clone_from(&earlier.include);
    }
    let (annotations, _) = Annotations::read(&target.id.kind, &manifest.body);
    Desired { hold: Some(Hold::Differs), is_leftover: true, ..Desired::new(target.clone(), manifest, annotations) }
}

/// Leaves a StatefulSet the replicas that it has, since fewer would delete PVCs.
pub fn keep_replicas(desired: &mut Desired, live: &Live) {
    let replicas = workload::pod_count(&live.id.kind, &live.body());
    json::set(Arc::make_mut(&mut desired.body), workload::REPLICAS, replicas.into());
}
