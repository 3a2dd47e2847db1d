//! A set as the cluster has it.

use std::collections::BTreeMap;

use super::{Inventory, JobRecord};
use crate::model::{ApiError, Code, Discovery, Found, GroupKind, Live, ObjectId, Problem, Query};

#[derive(Clone, Debug)]
pub struct Observed {
    /// The set's value of the `part-of` label.
    pub label: String,
    pub discovery: Discovery,
    pub inventory: Option<Inventory>,
    pub namespace_exists: bool,
    /// Whatever carries the set's label.
    pub labelled: BTreeMap<ObjectId, Found>,
    /// The lists that the user may not make. What they would show is unknown, never absent.
    pub forbidden: Vec<(Query, ApiError)>,
}

impl Observed {
    pub fn members(&self) -> impl Iterator<Item = &Found> {
        self.labelled.values().filter(|found| found.live.is_member(&self.label))
    }

    /// The object of this name, if it carries the set's label.
    pub fn live(&self, id: &ObjectId) -> Option<&Live> {
        self.labelled.get(id).map(|found| &found.live)
    }

    pub fn job_record(&self, id: &ObjectId) -> Option<&JobRecord> {
        self.inventory.as_ref()?.job(id)
    }

    /// Whether the set has neither an inventory nor members.
    pub fn set_is_absent(&self) -> bool {
        self.inventory.is_none() && self.labelled.is_empty()
    }

    /// Whether the user may not list what would show this object.
    pub fn is_forbidden(&self, id: &ObjectId) -> bool {
        self.forbidden
            .iter()
            .any(|(query, _)| query.resource.gvk.group_kind() == id.kind && query.namespace == id.namespace)
    }

    /// The kinds of the inventory whose API server is down, so that their members are unknown.
    pub fn unavailable_kinds(&self) -> impl Iterator<Item = &GroupKind> {
        let kinds = self.inventory.iter().flat_map(|inventory| &inventory.kinds);
        kinds.filter(|kind| {
            self.discovery.stale_groups.contains(&kind.group) && self.discovery.preferred(kind).is_none()
        })
    }

    /// Why there may be members that were not seen.
    pub fn unknown_members(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (query, error) in &self.forbidden {
            problems.push(error.problem(format!("list {query}, so members of that kind are unknown")));
        }
        for GroupKind { group, kind } in self.unavailable_kinds() {
            let message = format!("the API server of {group} does not answer, so members of kind {kind} are unknown");
            let hint = "see `kubectl get apiservices`, and repair or delete the one that is not available";
            problems.push(Problem::new(Code::ApiUnavailable, message).hint(hint));
        }
        problems
    }
}
