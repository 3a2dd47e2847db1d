//! A set as the cluster has it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::Value;

use super::{Inventory, JobRecord, ReleaseKey, ReleaseRecord};
use crate::health::{self, Expectation};
use crate::kinds::workload;
use crate::model::{
    ApiError, Code, Discovery, Found, GroupKind, Hook, KindRef, KubeContext, Live, ObjectId, Problem, Query, Unlistable,
};

#[derive(Clone, Debug)]
pub struct Observed {
    /// The set's value of the `part-of` label.
    pub label: String,
    pub kube_context: KubeContext,
    pub discovery: Discovery,
    /// By the server's clock.
    pub read_at: Timestamp,
    pub inventory: Option<Inventory>,
    pub namespace_exists: bool,
    /// Those of the namespaces that the template uses without defining them.
    pub terminating_namespaces: BTreeSet<String>,
    /// Whatever carries the set's label.
    pub labelled: BTreeMap<ObjectId, Found>,
    /// The lists that the user may not make. What they would show is unknown, never absent.
    pub forbidden: Vec<(Query, ApiError)>,
}

/// Whether a member works. What a hook has left says nothing of that, and neither does what is on its way out.
pub fn is_ready(member: &Live, now: Timestamp) -> bool {
    Hook::is_helm_hook(member)
        || member.is_terminating()
        || health::health(&member.id.kind, &member.body(), Expectation::default(), now).is_ready()
}

impl Observed {
    pub fn members(&self) -> impl Iterator<Item = &Found> {
        self.labelled.values().filter(|found| found.live.is_member(&self.label))
    }

    pub fn live_members(&self) -> impl Iterator<Item = &Live> {
        self.members().map(|found| &found.live)
    }

    /// Those in a namespace, or with `None`, in any.
    pub fn members_of(&self, kind: KindRef, namespace: Option<&str>) -> impl Iterator<Item = &Live> + use<'_> {
        let first = ObjectId::new(kind, namespace, "");
        let later = self.labelled.range(&first..).map(|(_, found)| &found.live);
        let is_wanted = move |id: &ObjectId| {
            id.kind == first.kind && (first.namespace.is_none() || id.namespace == first.namespace)
        };
        later.take_while(move |live| is_wanted(&live.id)).filter(|live| live.is_member(&self.label))
    }

    /// The object of this name, if it carries the set's label.
    pub fn live(&self, id: &ObjectId) -> Option<&Live> {
        self.labelled.get(id).map(|found| &found.live)
    }

    pub fn release_record(&self, key: &ReleaseKey) -> Option<&ReleaseRecord> {
        self.inventory.as_ref()?.release(key)
    }

    pub fn release_records(&self) -> impl Iterator<Item = (&ReleaseKey, &ReleaseRecord)> {
        self.inventory.iter().flat_map(|inventory| &inventory.releases)
    }

    pub fn job_record(&self, id: &ObjectId) -> Option<&JobRecord> {
        self.inventory.as_ref()?.job(id)
    }

    /// Whether the absence of this ordinary object is a fault. A Job may delete itself.
    pub fn must_have(&self, id: &ObjectId, body: &Value) -> bool {
        let has_run = matches!(self.job_record(id), Some(JobRecord::Ran(_)));
        !(has_run && workload::deletes_itself(&id.kind, body))
    }

    pub fn is_ready(&self) -> bool {
        self.live_members().all(|live| is_ready(live, self.read_at))
    }

    /// An install that stopped early has listed kinds of which it created nothing.
    pub fn has_every_kind(&self) -> bool {
        let has_member = |kind: &GroupKind| self.live_members().any(|live| live.id.kind == *kind);
        self.inventory.iter().flat_map(|inventory| &inventory.kinds).all(has_member)
    }

    pub fn changed_at(&self) -> Option<Timestamp> {
        self.inventory.as_ref()?.changed_at
    }

    /// Whether the set has neither an inventory nor members.
    pub fn set_is_absent(&self) -> bool {
        self.inventory.is_none() && self.labelled.is_empty()
    }

    /// Whether a plan would come out the same, given the same answers.
    pub fn is_same_as(&self, other: &Self) -> bool {
        fn version(found: &Found) -> (&str, &str) {
            (&found.live.meta.uid, &found.live.meta.resource_version)
        }
        (&self.inventory, &self.discovery, &self.forbidden) == (&other.inventory, &other.discovery, &other.forbidden)
            && self.terminating_namespaces == other.terminating_namespaces
            && self.labelled.values().map(version).eq(other.labelled.values().map(version))
    }

    /// Whether the user may not list what would show this object.
    pub fn is_forbidden(&self, id: &ObjectId) -> bool {
        self.forbidden
            .iter()
            .any(|(query, _)| query.resource.gvk.group_kind() == id.kind && query.namespace == id.namespace)
    }

    /// The kinds of the inventory that the cluster does not serve for now, so that their members are unknown.
    pub fn unlistable_kinds(&self) -> impl Iterator<Item = (&GroupKind, Unlistable)> {
        let kinds = self.inventory.iter().flat_map(|inventory| &inventory.kinds);
        kinds.filter_map(|kind| Some((kind, self.discovery.unlistable(kind)?)))
    }

    /// Why there may be members that were not seen.
    pub fn unknown_members(&self) -> Vec<Problem> {
        let served = self.unlistable_kinds().filter(|(_, why)| *why != Unlistable::CrdUnknown);
        self.forbidden_kinds().into_iter().chain(served.map(|(kind, why)| unlistable(kind, why))).collect()
    }

    pub(super) fn forbidden_kinds(&self) -> Vec<Problem> {
        let doing = |query| format!("list {query}, so members of that kind are unknown");
        self.forbidden.iter().map(|(query, error)| error.problem(doing(query))).collect()
    }
}

pub(super) fn unlistable(GroupKind { group, kind }: &GroupKind, why: Unlistable) -> Problem {
    let (cause, hint) = match why {
        Unlistable::ApiDown => (
            format!("the API server of {group} does not answer"),
            "repair or delete its APIService, which is not available",
        ),
        Unlistable::NoServedVersion => (
            format!("the CRD of {kind}.{group} serves no version"),
            "set `served: true` on one of its versions, and run again",
        ),
        Unlistable::CrdUnknown => (
            format!("the cluster does not serve {kind}.{group}, and you may not check that its CRD is gone"),
            "the inventory keeps that kind until a user who may list CRDs runs this command",
        ),
    };
    Problem::new(Code::ApiUnavailable, format!("{cause}, so members of kind {kind} are unknown")).hint(hint)
}
