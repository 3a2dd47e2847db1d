//! The file that records a plan.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::fingerprint::Digests;
use super::{Plan, Step};
use crate::model::{Action, Code, GroupKind, ObjectId, Problem, SetId};

const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedPlan {
    format_version: u32,
    pub(super) cluster: ClusterId,
    pub(super) set: SetId,
    pub(super) salt: String,
    changes: Vec<SavedChange>,
    /// What controllers delete because of the changes. Absent if that was not known in full.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) also_deletes: Option<BTreeSet<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    format_version: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClusterId {
    pub context: String,
    pub server: String,
    /// The UID of `kube-system`, if the user may read it. It outlasts a change of address.
    pub uid: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
struct SavedChange {
    action: Action,
    group: String,
    kind: String,
    namespace: Option<String>,
    name: String,
    /// What was reviewed, masked. It is for readers: the seal is what is compared.
    patch: json_patch::Patch,
    seal: Digests<String>,
}

impl SavedPlan {
    pub fn new(plan: &Plan, cluster: ClusterId, set: &SetId, salt: String) -> Self {
        let change = |step: &Step| SavedChange {
            action: step.change.action,
            group: step.target.id.kind.group.clone(),
            kind: step.target.id.kind.kind.clone(),
            namespace: step.target.id.namespace.clone(),
            name: step.target.id.name.clone(),
            patch: step.change.delta.as_ref().map(|delta| delta.patch.clone()).unwrap_or_default(),
            seal: step.fingerprint.seal(&salt),
        };
        let changes = plan.steps().map(change).collect();
        let also_deletes =
            (!plan.has_unknown_dependents).then(|| plan.also_deleted().map(ObjectId::full_name).collect());
        Self { format_version: FORMAT, cluster, set: set.clone(), salt, changes, also_deletes }
    }

    pub fn parse(text: &[u8]) -> Result<Self, Problem> {
        let broken = |error| {
            Problem::new(Code::InvalidPlanFile, format!("it is not a saved plan: {error}"))
                .hint("make one with `diff --save-plan FILE`")
        };
        // A tree of a large file that is no plan would take gigabytes.
        match serde_json::from_slice::<Version>(text).map_err(broken)?.format_version {
            format if format > FORMAT.into() => Err(Problem::new(
                Code::InvalidPlanFile,
                format!("it has format {format}, and this kubeplan reads up to {FORMAT}"),
            )
            .hint("upgrade kubeplan")),
            _ => serde_json::from_slice(text).map_err(broken),
        }
    }

    pub(super) fn seals(&self) -> impl Iterator<Item = (ObjectId, (Action, Digests<String>))> {
        self.changes.iter().map(|change| {
            let id =
                ObjectId::new(GroupKind::new(&change.group, &change.kind), change.namespace.as_deref(), &change.name);
            (id, (change.action, change.seal.clone()))
        })
    }
}
