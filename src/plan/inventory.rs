//! The inventory, a ConfigMap that is the ApplySet's parent: which kinds and namespaces may hold members, which Jobs and
//! hooks have run, and what the set denies.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::core::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use super::StackMembership;
use super::release::record::{ReleaseKey, ReleaseRecord, ReleaseRecords};
use crate::model::{Code, GroupKind, Live, ObjectId, Policy, Problem, Resource, SetId, Target};

/// What every helmfile's Stack is called. Only the sets that a helmfile lists count as its own, so they can share it.
pub const HELMFILE_STACK: &str = "helmfile";

const ID: &str = "applyset.kubernetes.io/id";
const TOOLING: &str = "applyset.kubernetes.io/tooling";
const KINDS: &str = "applyset.kubernetes.io/contains-group-kinds";
const NAMESPACES: &str = "applyset.kubernetes.io/additional-namespaces";
const FORMAT: &str = "kubeplan.dev/format";
const POLICY: &str = "kubeplan.dev/policy";
const LAST_RUN: &str = "kubeplan.dev/last-run";
pub const CHANGED_AT: &str = "kubeplan.dev/changed-at";
/// A key of `data`. No kind starts with an underscore, so no Job has it.
const RELEASES: &str = "_releases";
const CURRENT_FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inventory {
    pub kinds: BTreeSet<GroupKind>,
    /// Besides the set's own.
    pub namespaces: BTreeSet<String>,
    pub(super) jobs: BTreeMap<String, JobRecord>,
    pub releases: ReleaseRecords,
    /// It was stored with no records of releases. [`super::migrate`] makes them, once the template is known.
    pub predates_releases: bool,
    pub stack: Option<StackMembership>,
    /// `None` if the last writer stored it only in the revision.
    pub policy: Option<Policy>,
    /// What somebody removed from the stored ConfigMap. A search has to make up for it.
    pub lost: Lost,
    /// That of the stored ConfigMap, which owns the set's revisions.
    pub uid: Option<String>,
    /// When the stored ConfigMap was last written.
    pub changed_at: Option<Timestamp>,
    pub last_run: LastRun,
}

/// What the history has of the last run that wrote. It spares most plans a look at the revisions.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum LastRun {
    /// A sync whose revision needs no second look.
    #[default]
    Settled,
    /// A rollback, or a sync whose revision is not good yet.
    Unsettled,
    /// The run with this id has no revision.
    Unrecorded(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lost {
    pub kinds: bool,
    pub namespaces: bool,
    tooling: bool,
}

/// What is known of a Job that may vanish, or of a hook.
#[derive(Clone, Debug, PartialEq)]
pub enum JobRecord {
    /// It has run as this digest describes it.
    Ran(String),
    /// It has yet to succeed, and the object with this UID (if any) does not count.
    Due(Option<String>),
}

impl Inventory {
    /// The label that the inventory of every ApplySet has, whichever tool made it.
    pub const LABEL: &str = ID;

    /// One that records nothing else.
    pub fn of_stack(stack: Option<StackMembership>) -> Self {
        Self { stack, ..Self::default() }
    }

    /// Whether the set may differ from its latest revision, since the last run has stored none.
    pub fn is_unrecorded(&self) -> bool {
        matches!(self.last_run, LastRun::Unrecorded(_))
    }

    pub fn target(set: &SetId) -> Target {
        Target::new(&Resource::config_maps(), Some(&set.namespace), &set.inventory_name())
    }

    pub fn lease(set: &SetId) -> Target {
        Target::new(&Resource::leases(), Some(&set.namespace), &set.inventory_name())
    }

    pub fn lease_body(set: &SetId, spec: LeaseSpec) -> Value {
        let metadata = ObjectMeta { name: Some(set.inventory_name()), ..ObjectMeta::default() };
        json!(Lease { metadata, spec: Some(spec) })
    }

    /// The objects that kubeplan keeps for a set, which are not its members.
    pub fn own_objects(set: &SetId) -> [ObjectId; 2] {
        [Self::target(set).id, Self::lease(set).id]
    }

    /// The set that a ConfigMap is the inventory of, if kubeplan made it.
    pub fn set_of(stored: &Live) -> Option<SetId> {
        let name = stored.id.name.strip_prefix(SetId::INVENTORY_PREFIX)?;
        let set = SetId { name: name.into(), namespace: stored.id.namespace.clone()? };
        match stored.annotation(TOOLING) {
            Some(tooling) => tooling.starts_with("kubeplan/").then_some(set),
            None => (stored.label(ID) == Some(&set.label())).then_some(set),
        }
    }

    pub fn read(set: &SetId, stored: &Live) -> Result<Self, Problem> {
        let refuse =
            |what: String| Problem::new(Code::InvalidInventory, format!("{} {what}", stored.id)).object(&stored.id);
        let tool = stored.annotation(TOOLING).map(|tooling| tooling.rsplit_once('/').map_or(tooling, |(tool, _)| tool));
        let other_tool = tool.filter(|tool| *tool != "kubeplan");
        if other_tool.is_some() || stored.label(ID) != Some(&set.label()) {
            let owner = other_tool.map(|tool| format!(": it belongs to {tool}")).unwrap_or_default();
            let problem = refuse(format!("exists, and is not kubeplan's inventory of this set{owner}"));
            return Err(problem.hint("choose another --name"));
        }
        let format = stored.annotation(FORMAT).unwrap_or("1");
        if !format.parse().is_ok_and(|format: u32| format <= CURRENT_FORMAT) {
            let problem = refuse(format!("has format {format}, and this kubeplan reads up to {CURRENT_FORMAT}"));
            return Err(problem.hint("upgrade kubeplan"));
        }
        let list =
            |key| stored.annotation(key).unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty());
        let record = |text: &str| match text.strip_prefix("due:") {
            Some("") => JobRecord::Due(None),
            Some(uid) => JobRecord::Due(Some(uid.into())),
            None => JobRecord::Ran(text.into()),
        };
        let config_map =
            ConfigMap::deserialize(stored.body()).map_err(|_| refuse("is not a valid ConfigMap".into()))?;
        let mut data = config_map.data.unwrap_or_default();
        let releases: Option<ReleaseRecords> = data.remove(RELEASES).and_then(|text| serde_json::from_str(&text).ok());
        Ok(Self {
            predates_releases: releases.is_none(),
            releases: releases.unwrap_or_default(),
            stack: StackMembership::read(stored),
            policy: stored.annotation(POLICY).map(|text| serde_json::from_str(text).unwrap_or(Policy::strictest())),
            uid: Some(stored.meta.uid.clone()),
            changed_at: stored.annotation(CHANGED_AT).and_then(|time| time.parse().ok()),
            last_run: match stored.annotation(LAST_RUN).map(|text| text.strip_prefix("unrecorded:")) {
                None => LastRun::Settled,
                Some(None) => LastRun::Unsettled,
                Some(Some(run)) => LastRun::Unrecorded(run.into()),
            },
            kinds: list(KINDS).map(GroupKind::parse).collect(),
            namespaces: list(NAMESPACES).map(Into::into).collect(),
            jobs: data.into_iter().map(|(key, text)| (key, record(&text))).collect(),
            // Every version writes all three, and no set is without a kind.
            lost: Lost {
                kinds: list(KINDS).next().is_none(),
                namespaces: stored.annotation(NAMESPACES).is_none(),
                tooling: tool.is_none(),
            },
        })
    }

    /// The warning for an inventory that has lost annotations.
    pub fn damage(&self, set: &SetId) -> Option<Problem> {
        let Lost { kinds, namespaces, tooling } = self.lost;
        let keys = [(KINDS, kinds), (NAMESPACES, namespaces), (TOOLING, tooling)];
        let lost: Vec<_> = keys.into_iter().filter(|(_, is_lost)| *is_lost).map(|(key, _)| key).collect();
        if lost.is_empty() {
            return None;
        }
        let id = Self::target(set).id;
        let message = format!("the inventory {id} has lost its annotation {}", lost.join(" and "));
        let hint = "kubeplan finds the members by their label instead, and a sync repairs the inventory";
        Some(Problem::new(Code::InvalidInventory, message).object(&id).hint(hint))
    }

    /// The error for one that has lost annotations, when the search for its members fails for `reason`.
    pub fn beyond_repair(set: &SetId, reason: &str) -> Problem {
        let id = Self::target(set).id;
        let message = format!("the inventory {id} has lost annotations, and its members cannot be found: {reason}");
        let hint = format!(
            "run a sync as a user who may list everything; or annotate it with {KINDS}=KIND.GROUP,... and \
             {NAMESPACES}=NAMESPACE,... yourself, where the second may be empty"
        );
        Problem::new(Code::InvalidInventory, message).object(&id).hint(hint)
    }

    /// The ConfigMap to apply.
    pub fn body(&self, set: &SetId, changed_at: Timestamp) -> Value {
        let joined = |items: BTreeSet<String>| items.into_iter().collect::<Vec<_>>().join(",");
        let mut annotations = BTreeMap::from([
            (TOOLING.into(), concat!("kubeplan/", env!("CARGO_PKG_VERSION")).into()),
            (KINDS.into(), joined(self.kinds.iter().map(ToString::to_string).collect())),
            (NAMESPACES.into(), joined(self.namespaces.clone())),
            (FORMAT.into(), CURRENT_FORMAT.to_string()),
            (CHANGED_AT.into(), format!("{changed_at:.0}")),
        ]);
        annotations.extend(self.policy.as_ref().map(|policy| (POLICY.into(), json!(policy).to_string())));
        annotations.extend(match &self.last_run {
            LastRun::Settled => None,
            LastRun::Unsettled => Some((LAST_RUN.into(), "unsettled".into())),
            LastRun::Unrecorded(run) => Some((LAST_RUN.into(), format!("unrecorded:{run}"))),
        });
        let mut data = BTreeMap::new();
        for (key, record) in &self.jobs {
            let text = match record {
                JobRecord::Ran(digest) => digest.clone(),
                JobRecord::Due(uid) => format!("due:{}", uid.as_deref().unwrap_or_default()),
            };
            data.insert(key.clone(), text);
        }
        if !self.predates_releases {
            data.insert(RELEASES.into(), json!(self.releases).to_string());
        }
        let metadata = ObjectMeta {
            name: Some(set.inventory_name()),
            namespace: Some(set.namespace.clone()),
            labels: Some([(ID.into(), set.label())].into()),
            annotations: Some(annotations),
            ..ObjectMeta::default()
        };
        let mut body = json!(ConfigMap { metadata, data: Some(data), ..ConfigMap::default() });
        if let Some(membership) = &self.stack {
            membership.write(&mut body);
        }
        body
    }

    pub fn add(&mut self, set: &SetId, id: &ObjectId) {
        self.kinds.insert(id.kind.clone());
        self.namespaces.extend(id.namespace.clone().filter(|namespace| *namespace != set.namespace));
    }

    /// Whether a member with this identity would be found.
    pub fn covers(&self, set: &SetId, id: &ObjectId) -> bool {
        self.kinds.contains(&id.kind)
            && id.namespace.as_ref().is_none_or(|name| *name == set.namespace || self.namespaces.contains(name))
    }

    pub fn release(&self, key: &ReleaseKey) -> Option<&ReleaseRecord> {
        self.releases.get(key)
    }

    pub fn record_release(&mut self, key: &ReleaseKey, record: ReleaseRecord) {
        self.releases.insert(key.clone(), record);
    }

    pub fn may_have_delete_hooks(&self) -> bool {
        self.predates_releases || self.releases.values().any(|record| record.has_delete_hooks)
    }

    pub fn job(&self, id: &ObjectId) -> Option<&JobRecord> {
        self.jobs.get(&job_key(id))
    }

    pub(super) fn forget_job(&mut self, id: &ObjectId) {
        self.jobs.remove(&job_key(id));
    }

    pub fn record_job(&mut self, id: &ObjectId, record: JobRecord) {
        self.jobs.insert(job_key(id), record);
    }
}

fn job_key(id: &ObjectId) -> String {
    format!("{}.{}.{}", id.kind.kind.to_lowercase(), id.namespace.as_deref().unwrap_or_default(), id.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Format 1 as it stands in clusters. It must keep opening.
    #[test]
    fn a_stored_inventory_reads_and_writes_back_the_same() {
        let set = SetId { name: "shop".into(), namespace: "a".into() };
        let stored = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {
                "name": "kubeplan.shop",
                "namespace": "a",
                "labels": {"applyset.kubernetes.io/id": set.label()},
                "annotations": {
                    "applyset.kubernetes.io/tooling": concat!("kubeplan/", env!("CARGO_PKG_VERSION")),
                    "applyset.kubernetes.io/contains-group-kinds": "ConfigMap,Job.batch",
                    "applyset.kubernetes.io/additional-namespaces": "b,c",
                    "kubeplan.dev/format": "1",
                    "kubeplan.dev/changed-at": "2026-01-01T00:00:00Z",
                },
            },
            "data": {"job.a.done": "digest", "job.b.failed": "due:", "job.b.owed": "due:uid"},
        });
        let inventory = Inventory::read(&set, &Live::from_json(&stored)).unwrap();
        let job = |namespace, name| ObjectId::new(crate::model::kind::JOB, Some(namespace), name);
        assert_eq!(inventory.job(&job("a", "done")), Some(&JobRecord::Ran("digest".into())));
        assert_eq!(inventory.job(&job("b", "owed")), Some(&JobRecord::Due(Some("uid".into()))));
        assert_eq!(inventory.job(&job("b", "failed")), Some(&JobRecord::Due(None)));
        assert!(inventory.covers(&set, &job("c", "any")) && !inventory.covers(&set, &job("d", "any")));
        assert_eq!(inventory.body(&set, "2026-01-01T00:00:00.5Z".parse().unwrap()), stored);
    }
}
