//! A template's objects as they are sent.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use serde_json::Value;
use typed_index_collections::TiVec;

use super::annotations::Annotations;
use crate::kinds::workload;
use crate::model::{Code, FieldPath, GroupKind, Manifest, ObjectId, Origin, Problem, Target};

/// Which object of the template.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DesiredIndex(usize);

/// One `T` for each object of the template.
pub type PerDesired<T> = TiVec<DesiredIndex, T>;

#[derive(Debug, Default)]
pub struct DesiredObjects {
    objects: PerDesired<Desired>,
    by_id: HashMap<ObjectId, DesiredIndex>,
    /// The CRDs, by the kind that they define.
    crds: HashMap<GroupKind, DesiredIndex>,
    /// Why more objects may have been meant.
    pub empty_inputs: Vec<Problem>,
}

#[derive(Debug)]
pub struct Desired {
    pub target: Target,
    pub body: Arc<Value>,
    pub(super) annotations: Annotations,
    pub(super) links: Links,
    pub(super) release: Option<String>,
    pub(super) unstable: Vec<String>,
    pub(super) origin: Origin,
}

/// The objects that its annotations name.
#[derive(Debug, Default)]
pub struct Links {
    pub depends_on: Vec<DesiredIndex>,
    pub restart_on: Vec<DesiredIndex>,
}

impl DesiredObjects {
    pub(super) fn new(objects: PerDesired<Desired>) -> Self {
        let (mut by_id, mut crds) = (HashMap::new(), HashMap::new());
        for (index, desired) in objects.iter_enumerated() {
            by_id.insert(desired.id().clone(), index);
            if desired.id().kind.is_crd() {
                crds.insert(GroupKind::defined_by(&desired.body), index);
            }
        }
        Self { objects, by_id, crds, empty_inputs: Vec::new() }
    }

    pub fn find(&self, id: &ObjectId) -> Option<DesiredIndex> {
        self.by_id.get(id).copied()
    }

    pub fn has(&self, id: &ObjectId) -> bool {
        self.by_id.contains_key(id)
    }

    pub fn crd_of(&self, kind: &GroupKind) -> Option<DesiredIndex> {
        self.crds.get(kind).copied()
    }
}

impl Deref for DesiredObjects {
    type Target = PerDesired<Desired>;

    fn deref(&self) -> &Self::Target {
        &self.objects
    }
}

impl Desired {
    pub fn id(&self) -> &ObjectId {
        &self.target.id
    }

    /// Whether it has a `restart-on` annotation.
    pub fn restarts(&self) -> bool {
        !self.links.restart_on.is_empty()
    }

    /// Whether it is awaited, and run afresh instead of updated.
    pub fn runs(&self) -> bool {
        self.annotations.run.is_some() || self.is_hook() && workload::can_complete(&self.id().kind)
    }

    pub fn is_hook(&self) -> bool {
        self.annotations.hook.is_some()
    }

    /// A hook for installs only, such as a generated password, is never touched again either.
    pub fn is_create_only(&self) -> bool {
        self.annotations.create_only
            || self.annotations.hook.is_some_and(|hook| hook.on_upgrade.is_none()) && !self.runs()
    }

    /// Places a problem at one of the object's fields, or at the object for the empty path.
    pub fn locate(&self, problem: Problem, path: &FieldPath) -> Problem {
        problem.object(self.id()).at(self.origin.locate(&path.resolve(&self.body)))
    }

    pub(super) fn problem(&self, code: Code, message: impl Into<String>) -> Problem {
        self.locate(Problem::new(code, message), &FieldPath::root())
    }

    pub(super) fn manifest(&self) -> Manifest {
        Manifest {
            gvk: self.target.resource.gvk.clone(),
            name: self.id().name.clone(),
            namespace: self.id().namespace.clone(),
            body: (*self.body).clone(),
            origin: self.origin.clone(),
            release: None,
            include: None,
            unstable: self.unstable.clone(),
        }
    }
}

impl From<usize> for DesiredIndex {
    fn from(index: usize) -> Self {
        Self(index)
    }
}

impl From<DesiredIndex> for usize {
    fn from(index: DesiredIndex) -> Self {
        index.0
    }
}
