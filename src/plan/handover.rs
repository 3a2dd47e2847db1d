//! The records that go with an object when it moves to another set of a Stack.

use std::collections::BTreeMap;

use super::release_record::{Progress, ReleaseKey};
use super::{Inputs, Inventory, JobRecord};
use crate::kinds::workload;
use crate::model::{Hook, Live, ObjectId, SetId};

/// The inventories of a Stack on one cluster, as they were before the run.
#[derive(Default)]
pub struct Inventories(pub BTreeMap<SetId, Inventory>);

impl Inventories {
    pub fn sets_with(&self, release: &ReleaseKey) -> impl Iterator<Item = &SetId> {
        self.0.iter().filter(|(_, inventory)| inventory.release(release).is_some()).map(|(set, _)| set)
    }

    /// The sets in which a Job has run, each with the digest of that run.
    pub(super) fn runs_of(&self, job: &ObjectId) -> impl Iterator<Item = (&SetId, &String)> {
        self.0.iter().filter_map(|(set, inventory)| match inventory.job(job)? {
            JobRecord::Ran(digest) => Some((set, digest)),
            JobRecord::Due(_) => None,
        })
    }
}

/// Adds the records of releases and Jobs that have moved, until their new set has its own: it may not run this time.
pub fn keep_records(inputs: Inputs, after: &mut Inventory) {
    let Some(stored) = &inputs.observed.inventory else { return };
    let inventories = &inputs.siblings.inventories.0;
    for (name, record) in stored.releases.iter().flatten() {
        let Some(taker) = inputs.other_set_of_release(name) else { continue };
        let taken = inventories.get(taker).and_then(|inventory| inventory.releases.as_ref()?.get(name));
        if taken.is_none_or(|taken| taken.progress != Progress::Done) {
            after.releases.get_or_insert_default().entry(name.clone()).or_insert_with(|| record.clone());
        }
    }
    if stored.jobs.is_empty() {
        return;
    }
    for (taker, job) in
        inputs.siblings.claims.of_others(inputs.set).filter(|(_, it)| workload::can_complete(&it.id().kind))
    {
        if let Some(record) = stored.job(job.id())
            && inventories.get(taker).is_none_or(|inventory| inventory.job(job.id()).is_none())
        {
            after.record_job(job.id(), record.clone());
        }
    }
}

/// The set that has taken the release whose hook left this member. It cannot adopt what the chart rendered only once.
pub fn taker_of_hook<'a>(inputs: Inputs<'a>, member: &Live) -> Option<&'a SetId> {
    let records = inputs.observed.inventory.as_ref().filter(|_| Hook::is_helm_hook(member))?.releases.as_ref()?;
    let (name, _) = records.iter().find(|(_, record)| record.hook_objects.contains(&member.id.full_name()))?;
    inputs.other_set_of_release(name)
}
