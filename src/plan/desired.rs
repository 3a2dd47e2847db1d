//! A template's objects as they are sent, and what a run is to do with them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Deref;
use std::sync::Arc;

use serde_json::Value;
use typed_index_collections::TiVec;

use super::annotations::{Annotations, Wave};
use super::release::record::{ReleaseKey, ReleaseRecord, ReleaseRecords};
use crate::kinds::{order, storage, workload};
use crate::model::{
    Cleanup, Code, FieldPath, GroupKind, HelmRelease, HookEvent, KeptReason, Manifest, ObjectId, Origin, Problem,
    ReleaseId, Rendered, Secrets, Target, Withheld, searchable,
};

/// The one random field of what a hook has left, and its chart no longer renders.
pub(super) const ALL_DATA: &str = "/data";

/// Which object of the template.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DesiredIndex(usize);

/// One `T` for each object of the template.
pub type PerDesired<T> = TiVec<DesiredIndex, T>;

/// The ordinary objects, and then each hook once for each of its events.
#[derive(Clone, Debug, Default)]
pub struct DesiredObjects {
    objects: PerDesired<Desired>,
    by_id: HashMap<ObjectId, DesiredIndex>,
    hooks_by_id: HashMap<ObjectId, Vec<DesiredIndex>>,
    /// The CRDs, by the kind that they define.
    crds: HashMap<GroupKind, DesiredIndex>,
    /// Every chart, and whatever else has hooks.
    pub(super) releases: BTreeMap<ReleaseKey, DesiredRelease>,
    /// Why more objects may have been meant.
    pub empty_inputs: Vec<Problem>,
    /// What a revision stores besides the ordinary objects. All the hooks are in its `other_hooks`.
    pub(super) rest: Rendered,
    /// What a rollback leaves as it is.
    pub(super) kept: Vec<(ObjectId, KeptReason)>,
    /// The records that releases have afterwards, if the run does nothing for them.
    pub(super) other_records: ReleaseRecords,
}

#[derive(Clone, Debug, Default)]
pub struct DesiredRelease {
    pub chart: Option<HelmRelease>,
    pub has_delete_hooks: bool,
    /// Its objects, if the template no longer has it or the set is deleted. It is here for its delete hooks.
    pub dropped: Option<BTreeSet<ObjectId>>,
}

#[derive(Clone, Debug)]
pub struct Desired {
    pub target: Target,
    pub body: Arc<Value>,
    pub hook: Option<HookUse>,
    /// The error for its kind, unless a hook Job installs that. Until then `target` is a guess.
    pub unknown_kind: Option<Problem>,
    pub(super) annotations: Annotations,
    pub(super) links: Links,
    pub(super) wave: Wave,
    pub release: Option<ReleaseId>,
    pub(super) include: Option<String>,
    pub(super) random_fields: Vec<String>,
    pub(super) origin: Origin,
    pub(super) withheld: Option<Withheld>,
    pub(super) hold: Option<Hold>,
    /// It is a member that the template no longer has, and is held.
    pub(super) is_leftover: bool,
}

/// An object that gets no step and is not awaited, since a rollback or a partial sync leaves it alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hold {
    Unchanged,
    /// Its body is what the cluster has, and not what the template wants.
    Differs,
    /// It is not created, or it is a hook that does not run.
    Absent,
}

/// A hook at one of its events.
#[derive(Clone, Copy, Debug)]
pub struct HookUse {
    pub event: HookEvent,
    pub weight: i64,
    pub cleanup: Cleanup,
}

/// The objects that its annotations name.
#[derive(Clone, Debug, Default)]
pub struct Links {
    pub depends_on: Vec<DesiredIndex>,
    pub restart_on: Vec<DesiredIndex>,
}

impl DesiredObjects {
    /// The ordinary objects that a revision lacks or has otherwise, as far as it can tell.
    pub fn changed_since(&self, revision: &Self) -> Vec<&ObjectId> {
        let content = |desired: &Desired| Manifest::without_source(Value::clone(&desired.body)).without_secret_fields();
        let differs = |new: &&Desired| match revision.by_id.get(new.id()).map(|index| &revision.objects[*index]) {
            Some(old) => old.withheld.is_none() && content(old) != content(new),
            None => new.random_fields.is_empty(),
        };
        self.ordinary().filter(differs).map(Desired::id).collect()
    }

    pub(super) fn put_objects(&mut self, objects: PerDesired<Desired>) {
        for (index, desired) in objects.iter_enumerated() {
            if desired.is_hook() {
                self.hooks_by_id.entry(desired.id().clone()).or_default().push(index);
            } else if desired.is_ordinary() {
                self.by_id.insert(desired.id().clone(), index);
                if desired.id().kind.is_crd() {
                    self.crds.insert(GroupKind::defined_by(&desired.body), index);
                }
            }
        }
        self.objects = objects;
    }

    /// To change them, and put them back.
    pub(super) fn take_objects(&mut self) -> PerDesired<Desired> {
        (self.by_id, self.hooks_by_id, self.crds) = Default::default();
        std::mem::take(&mut self.objects)
    }

    /// Those of the template.
    pub fn secrets(&self) -> &Secrets {
        &self.rest.secrets
    }

    pub fn charts(&self) -> &[HelmRelease] {
        &self.rest.releases
    }

    /// Whether it has a test hook of this name, in whichever namespace.
    pub(super) fn test_named(&self, id: &ObjectId) -> Option<&Manifest> {
        let is_test = |hook: &Manifest| hook.hook().is_some_and(|hook| hook.events.contains(&HookEvent::Test));
        self.rest
            .other_hooks
            .iter()
            .find(|hook| hook.name == id.name && hook.gvk.group_kind() == id.kind && is_test(hook))
    }

    /// All but the hooks.
    pub fn ordinary(&self) -> impl Iterator<Item = &Desired> {
        self.iter().filter(|desired| desired.is_ordinary())
    }

    /// The objects, hooks aside, that the cluster lacks and the run does not create.
    pub fn absent(&self) -> impl Iterator<Item = &ObjectId> {
        self.iter().filter(|desired| !desired.is_hook() && desired.hold == Some(Hold::Absent)).map(Desired::id)
    }

    /// For an include, the names of those that must be ready before it.
    pub(super) fn needs(&self) -> &BTreeMap<String, BTreeSet<String>> {
        &self.rest.needs
    }

    pub(super) fn drops(&self, release: &ReleaseKey) -> bool {
        self.releases.get(release).is_some_and(|release| release.dropped.is_some())
    }

    /// The template that the set holds after the run, as far as that is known without a plan.
    pub(super) fn as_applied(&self) -> Rendered {
        let mut rendered = self.rest.clone();
        // What a hook has left, and a partial sync does not prune, is no object of the template.
        rendered.manifests.extend(self.ordinary().map(Desired::manifest).filter(|it| it.hook_to_run().is_none()));
        let is_for_syncs = |hook: &mut Manifest| !hook.is_other_hook();
        rendered.manifests.extend(rendered.other_hooks.extract_if(.., is_for_syncs));
        rendered
    }

    pub(super) fn hooks_of(&self, release: &ReleaseKey) -> impl Iterator<Item = &Desired> {
        self.iter().filter(move |desired| desired.is_hook() && desired.release_key() == *release)
    }

    pub fn hooks_named(&self, id: &ObjectId) -> &[DesiredIndex] {
        self.hooks_by_id.get(id).map_or(&[], Vec::as_slice)
    }

    /// The ordinary object of this name.
    pub fn find(&self, id: &ObjectId) -> Option<DesiredIndex> {
        self.by_id.get(id).copied()
    }

    pub(super) fn ordinary_named(&self, id: &ObjectId) -> Option<&Desired> {
        Some(&self[self.find(id)?])
    }

    /// Whether it has an object or a hook of this name, whose change is not left for later.
    pub(super) fn is_in_force(&self, id: &ObjectId) -> bool {
        let mut named = self.find(id).into_iter().chain(self.hooks_named(id).iter().copied());
        named.any(|index| matches!(self[index].hold, None | Some(Hold::Unchanged)))
    }

    /// The one that has this PVC from a claim template.
    pub(super) fn stateful_set_using(&self, pvc: &ObjectId) -> Option<&Desired> {
        let mut makers = storage::possible_makers(pvc).into_iter().filter_map(|id| self.ordinary_named(&id));
        makers.find(|it| storage::uses_pvc(&it.body, pvc))
    }

    pub fn has(&self, id: &ObjectId) -> bool {
        self.by_id.contains_key(id)
    }

    pub fn crd_of(&self, kind: &GroupKind) -> Option<DesiredIndex> {
        self.crds.get(kind).copied()
    }

    pub(super) fn crds(&self) -> impl Iterator<Item = &Value> {
        self.crds.values().map(|index| &*self[*index].body)
    }
}

impl Deref for DesiredObjects {
    type Target = PerDesired<Desired>;

    fn deref(&self) -> &Self::Target {
        &self.objects
    }
}

impl Desired {
    /// An ordinary object with no links.
    pub(super) fn new(target: Target, manifest: Manifest, annotations: Annotations) -> Self {
        let Manifest { body, release, include, random_fields, origin, withheld, .. } = manifest;
        Self {
            wave: annotations.wave(&target.id.kind),
            target,
            body: Arc::new(body),
            hook: None,
            unknown_kind: None,
            annotations,
            links: Links::default(),
            release,
            include,
            random_fields,
            origin,
            withheld,
            hold: None,
            is_leftover: false,
        }
    }

    pub fn id(&self) -> &ObjectId {
        &self.target.id
    }

    pub(super) fn has_random_name(&self) -> bool {
        self.random_fields.iter().any(|pointer| pointer == "/metadata/name")
    }

    /// Whether it has a `restart-on` annotation.
    pub fn restarts(&self) -> bool {
        !self.links.restart_on.is_empty()
    }

    /// Whether it is awaited, and run afresh instead of updated.
    pub fn runs(&self) -> bool {
        self.annotations.run.is_some() || self.is_hook() && workload::can_complete(&self.id().kind)
    }

    /// Whether others may change it, or a part of it, once it exists.
    pub fn is_left_to_others(&self) -> bool {
        self.annotations.create_only || !self.annotations.ignore_fields.is_empty()
    }

    pub fn is_hook(&self) -> bool {
        self.hook.is_some()
    }

    /// Whether it is no hook, and the set holds it after the run.
    pub(super) fn is_ordinary(&self) -> bool {
        !self.is_hook() && self.hold != Some(Hold::Absent)
    }

    pub fn event(&self) -> Option<HookEvent> {
        self.hook.map(|hook| hook.event)
    }

    pub(super) fn release_key(&self) -> ReleaseKey {
        match &self.release {
            _ if self.event().is_some_and(HookEvent::is_sync) => ReleaseKey::Set,
            Some(id) => ReleaseKey::Chart(id.clone()),
            None => ReleaseKey::Manifests,
        }
    }

    /// Whether it is one of the ordinary objects whose change sets off the hooks of `release`.
    pub(super) fn is_part_of(&self, release: &ReleaseKey) -> bool {
        !self.is_hook()
            && match release {
                ReleaseKey::Chart(id) => self.release.as_ref() == Some(id),
                ReleaseKey::Manifests => self.release.is_none(),
                ReleaseKey::Set => true,
            }
    }

    /// Helm's order among the hooks of one release. It sorts them by kind before it prints them.
    pub(super) fn hook_order(&self) -> impl Ord {
        let rank = order::rank(&self.id().kind, &self.body);
        (self.event(), self.hook.map(|hook| hook.weight), &self.id().name, rank)
    }

    /// `body` without what its chart invents, such as a first password, which differs between any two plans.
    pub(super) fn without_random_fields(&self, body: &Arc<Value>) -> Arc<Value> {
        let mut stable = body.clone();
        for pointer in &self.random_fields {
            Arc::make_mut(&mut stable).pointer_mut(&as_stored(pointer)).map(Value::take);
        }
        stable
    }

    pub(super) fn random_values_in(&self, body: &Value) -> Vec<Option<Value>> {
        self.random_fields.iter().map(|pointer| body.pointer(&as_stored(pointer)).cloned()).collect()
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
            release: self.release.clone(),
            include: self.include.clone(),
            random_fields: self.random_fields.clone(),
            withheld: self.withheld,
        }
    }
}

fn as_stored(pointer: &str) -> String {
    pointer.replace("/stringData/", "/data/")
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

pub enum Goal {
    /// The set is to hold these objects and no others.
    Sync(DesiredObjects),
    /// The same, except that it leaves what a rollback does not take back.
    Rollback(DesiredObjects, Arc<Rollback>),
    /// The whole set is to go, and its inventory with it. These are its delete hooks.
    Delete(DesiredObjects),
    /// These test hooks are to run, and all else stays as it is.
    Test(DesiredObjects),
}

pub enum Rollback {
    ToRevision {
        /// The releases that it left partly installed.
        not_installed: BTreeSet<ReleaseKey>,
        created: BTreeSet<ObjectId>,
        made_up: BTreeSet<String>,
    },
    /// Of a run that has just failed, to a template that was made from the cluster as it was before.
    OfRun {
        created: BTreeSet<ObjectId>,
        made_up: BTreeSet<String>,
        /// What a partial sync left alone.
        unselected: BTreeSet<ObjectId>,
        records: ReleaseRecords,
        /// The objects of hooks that it has changed, as they were.
        hook_objects: Vec<(Target, Manifest)>,
    },
}

impl Rollback {
    /// What the set has created since. Nothing else is pruned.
    pub(super) fn created(&self) -> &BTreeSet<ObjectId> {
        let (Self::ToRevision { created, .. } | Self::OfRun { created, .. }) = self;
        created
    }

    /// Whether a field has a value that a chart has made up in what is taken back.
    pub(super) fn is_made_up(&self, field: &Value) -> bool {
        let (Self::ToRevision { made_up, .. } | Self::OfRun { made_up, .. }) = self;
        let text = searchable(field);
        made_up.iter().any(|value| text.contains(value))
    }

    /// The record of a release before the run that is taken back.
    pub(super) fn record_before(&self, key: &ReleaseKey) -> Option<&ReleaseRecord> {
        let Self::OfRun { records, .. } = self else { return None };
        records.get(key)
    }

    /// Whether the revision had only a part of a release.
    pub(super) fn was_not_installed(&self, key: &ReleaseKey) -> bool {
        matches!(self, Self::ToRevision { not_installed, .. } if not_installed.contains(key))
    }
}

impl Goal {
    pub fn is_delete(&self) -> bool {
        matches!(self, Self::Delete(_))
    }

    pub fn is_rollback(&self) -> bool {
        matches!(self, Self::Rollback(..))
    }

    pub fn is_test(&self) -> bool {
        matches!(self, Self::Test(_))
    }

    /// Whether it takes back a run that has just failed.
    pub(super) fn is_undo(&self) -> bool {
        matches!(self, Self::Rollback(_, rollback) if matches!(**rollback, Rollback::OfRun { .. }))
    }

    /// What the run may apply.
    pub fn desired(&self) -> &DesiredObjects {
        let (Self::Sync(desired) | Self::Rollback(desired, _) | Self::Delete(desired) | Self::Test(desired)) = self;
        desired
    }

    /// The same goal, with some of its objects held.
    pub(super) fn narrowed(&self, desired: DesiredObjects) -> Self {
        match self {
            Self::Sync(_) => Self::Sync(desired),
            Self::Rollback(_, rollback) => Self::Rollback(desired, rollback.clone()),
            Self::Delete(_) => Self::Delete(desired),
            Self::Test(_) => Self::Test(desired),
        }
    }
}
