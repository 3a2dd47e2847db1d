//! The file that records a plan.

use std::collections::{BTreeMap, BTreeSet};

use json_patch::{AddOperation, PatchOperation, ReplaceOperation};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::fields::restart;
use super::fingerprint::Digests;
use super::steps::RandomFields;
use super::{Plan, Step};
use crate::model::{Action, Code, GroupKind, Live, ObjectId, Problem, SetId};

const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedPlan {
    format_version: u32,
    pub(super) cluster: ClusterId,
    pub(super) set: SetId,
    pub(super) salt: String,
    pub(super) changes: Vec<SavedChange>,
    /// What controllers delete because of the changes. Absent if that was not known in full.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) also_deletes: Option<BTreeSet<String>>,
    /// The seals of [`Plan::random_charts`].
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) charts: BTreeMap<String, String>,
    /// Those of [`Plan::random_fields`]. Absent in the plans of earlier versions.
    #[serde(default)]
    pub(super) random_fields: Option<BTreeMap<String, SavedFields>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct SavedFields {
    pub seal: String,
    pub renews: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedStack {
    format_version: u32,
    pub(super) stack: String,
    pub(super) runs: Vec<SavedPlan>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum PlanFile {
    Set(Box<SavedPlan>),
    Stack(SavedStack),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    format_version: u64,
    stack: Option<IgnoredAny>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ClusterId {
    pub context: String,
    pub server: String,
    /// The UID of `kube-system`, if the user may read it. It outlasts a change of address.
    pub uid: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SavedChange {
    pub(super) action: Action,
    group: String,
    kind: String,
    namespace: Option<String>,
    name: String,
    /// See [`Plan::random_names`].
    #[serde(default, rename = "randomName", skip_serializing_if = "Option::is_none")]
    random_name: Option<usize>,
    /// What was reviewed, masked. The seal is what is compared.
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
            random_name: plan.random_names.get(&step.target.id).copied(),
            patch: step.change.delta.as_ref().map(|delta| delta.patch.clone()).unwrap_or_default(),
            seal: step.fingerprint.seal(&salt),
        };
        let changes = plan.steps().map(change).collect();
        let also_deletes =
            (!plan.has_unknown_dependents).then(|| plan.also_deleted().map(ObjectId::full_name).collect());
        let charts = plan.random_charts.iter().map(|(name, it)| (name.clone(), it.seal(&salt).predicted)).collect();
        let seal = |it: &RandomFields| SavedFields { seal: it.fingerprint.seal(&salt).predicted, renews: it.renews };
        let random_fields = Some(plan.random_fields.iter().map(|(id, it)| (id.full_name(), seal(it))).collect());
        Self { format_version: FORMAT, cluster, set: set.clone(), salt, changes, also_deletes, charts, random_fields }
    }

    pub(super) fn seals(&self) -> impl Iterator<Item = (ObjectId, (Action, Digests<String>))> {
        self.changes
            .iter()
            .map(|change| (compared_id(&change.id(), change.random_name), (change.action, change.seal.clone())))
    }
}

/// What a step is known by in two plans that make up different names for its object.
pub(super) fn compared_id(id: &ObjectId, random_name: Option<usize>) -> ObjectId {
    let name = random_name.map_or(id.name.clone(), |number| format!("(random name {})", number + 1));
    ObjectId { name, ..id.clone() }
}

impl SavedChange {
    pub(super) fn has_random_name(&self) -> bool {
        self.random_name.is_some()
    }

    pub fn id(&self) -> ObjectId {
        ObjectId::new(GroupKind::new(&self.group, &self.kind), self.namespace.as_deref(), &self.name)
    }

    /// Whether `live` is as this change leaves it, as far as the masked patch can tell. Stamps depend on new UIDs.
    pub(super) fn is_shown_by(&self, live: &Live) -> bool {
        let body = live.body();
        let holds = |edit: &PatchOperation| {
            let now = body.pointer(edit.path().as_str());
            match edit {
                PatchOperation::Add(AddOperation { value, .. })
                | PatchOperation::Replace(ReplaceOperation { value, .. }) => {
                    now == Some(value) || ["secret)", restart::STAMP].iter().any(|it| value.to_string().contains(it))
                }
                _ => now.is_none() || edit.path().last().is_some_and(|token| token.to_index().is_ok()),
            }
        };
        let mut edits = self.patch.0.iter().filter(|edit| !edit.path().as_str().contains("kubeplan.dev"));
        self.action != Action::Update || edits.all(holds)
    }
}

impl PlanFile {
    pub fn of_stack(name: &str, runs: Vec<SavedPlan>) -> Self {
        Self::Stack(SavedStack { format_version: FORMAT, stack: name.into(), runs })
    }

    pub fn parse(text: &[u8]) -> Result<Self, Problem> {
        let broken = |error| {
            Problem::new(Code::InvalidPlanFile, format!("it is not a saved plan: {error}"))
                .hint("make one with `diff --save-plan FILE`")
        };
        // A tree of a large file that is no plan would take gigabytes.
        let Head { format_version: format, stack } = serde_json::from_slice(text).map_err(broken)?;
        if format > FORMAT.into() {
            let message = format!("it has format {format}, and this kubeplan reads up to {FORMAT}");
            return Err(Problem::new(Code::InvalidPlanFile, message).hint("upgrade kubeplan"));
        }
        match stack {
            Some(_) => serde_json::from_slice(text).map(Self::Stack).map_err(broken),
            None => serde_json::from_slice(text).map(Self::Set).map_err(broken),
        }
    }
}

impl ClusterId {
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.uid.as_ref().zip(other.uid.as_ref()).map_or(self.server == other.server, |(a, b)| a == b)
    }
}
