//! Everything that a plan is made from, apart from the server's answers.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::release::record::ReleaseProgress;
use super::scope::Filter;
use super::{DesiredObjects, Goal, Observed, ReleaseKey, StackContext, is_kept, sharers};
use crate::kinds::{storage, workload};
use crate::model::helm_marks::RELEASE_LABELS;
use crate::model::{
    AdoptFrom, EffectType, GroupKind, Hook, KubeContext, Live, ObjectId, Policy, Reclaim, ReleaseId, Secrets, SetId,
    Unlistable,
};

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub set: &'a SetId,
    pub goal: &'a Goal,
    pub observed: &'a Observed,
    pub options: &'a Options,
    pub secrets: &'a Secrets,
    pub stack: &'a StackContext,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Nothing will be executed, so missing permissions only lower what is checked.
    pub dry_run: bool,
    /// Also show the bodies of creates and destroys.
    pub bodies: bool,
    pub recheck: bool,
    /// Wait for every member to be ready. Destroys and post hooks come only after that.
    pub wait: bool,
    pub soak: Soak,
    pub no_hooks: bool,
    pub create_namespace: bool,
    pub adopt: Vec<AdoptFrom>,
    pub reclaim: Vec<Reclaim>,
    pub allow_replace: bool,
    pub allow_cascade: bool,
    pub deny: Vec<EffectType>,
    pub allow: Vec<EffectType>,
    /// The Template's. With none, the inventory's holds.
    pub policy: Option<Policy>,
    /// The cluster only stands in for the real one, in which any volume may hold data.
    pub is_preview: bool,
    /// It fills such a cluster with the base, which the real one may have got step by step.
    pub is_base: bool,
    pub max_deletes: Option<usize>,
    pub only: Vec<Filter>,
    pub no_prune: bool,
    /// The objects in which charts are to make up their values anew.
    pub regenerate: Vec<Filter>,
    /// The plan is saved, or compared with a saved one.
    pub has_saved_plan: bool,
    /// Delete Helm's records of the set's releases.
    pub forget_helm: bool,
    /// A delete releases every member.
    pub disowns: bool,
    /// And hands these releases to Helm. It is empty until the set is rendered.
    pub to_helm: Option<Arc<[HelmHandover]>>,
}

#[derive(Debug)]
pub struct HelmHandover {
    pub release: ReleaseId,
    pub revision: u32,
    /// The `chart`, `config`, `manifest` and `hooks` of its record.
    pub content: Value,
    /// Those of its manifest, which get Helm's marks.
    pub objects: BTreeSet<ObjectId>,
    pub time: Timestamp,
}

/// How long a set must stay ready after a sync.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Soak {
    #[default]
    None,
    /// That of `--rollback-on-failure`. A set in which nothing has a status goes without.
    Default,
    Asked(Duration),
}

impl Soak {
    pub fn length(self) -> Duration {
        match self {
            Self::None => Duration::ZERO,
            // With no readiness probe, a Pod that crashes just after its start is ready first.
            Self::Default => Duration::from_secs(10),
            Self::Asked(length) => length,
        }
    }
}

impl Options {
    pub fn is_partial(&self) -> bool {
        !self.only.is_empty() || self.no_prune
    }
}

impl<'a> Inputs<'a> {
    pub fn desired(&self) -> &'a DesiredObjects {
        self.goal.desired()
    }

    /// Only a sync lifts what the inventory denies: the Template of a delete or a rollback may be an older one.
    pub fn policy(&self) -> Policy {
        let stored =
            self.observed.inventory.as_ref().and_then(|inventory| inventory.policy.clone()).unwrap_or_default();
        match (&self.options.policy, self.goal) {
            (None, _) => stored,
            (Some(own), Goal::Sync(_)) => own.guards(),
            (Some(own), _) => {
                let always_confirms = stored.always_confirms || own.always_confirms;
                let mut policy = Policy { deny: stored.deny, always_confirms, ..Policy::default() };
                policy.add(&own.deny, &own.allow);
                policy
            }
        }
    }

    /// For the commands in hints.
    pub(super) fn kube_context(&self) -> KubeContext {
        if self.options.is_preview { KubeContext::placeholder() } else { self.observed.kube_context.clone() }
    }

    /// Whether the command is `delete`, as opposed to a sync that deletes a set which has left its Stack.
    pub(super) fn is_delete_command(&self) -> bool {
        self.goal.is_delete() && !self.stack.owners.is_sync
    }

    /// Whether the run ends by deleting the inventory. That is the only way to members that may still turn up.
    pub fn deletes_inventory(&self) -> bool {
        self.goal.is_delete() && self.observed.unlistable_kinds().all(|(_, why)| why != Unlistable::CrdUnknown)
    }

    /// Whether a member leaves the cluster, as opposed to staying in the set or being released.
    pub(super) fn prunes(&self, member: &Live) -> bool {
        !self.stays(member) && !is_kept(member)
    }

    pub(super) fn stays(&self, member: &Live) -> bool {
        self.goal.is_test()
            || self.desired().has(&member.id)
            || self.new_set_of(member).is_some()
            || self.release_of_hook(member).is_some_and(|it| !self.missed_cleanup(member, &it))
    }

    /// Whether the template has it, or another set of the Stack does.
    pub(super) fn is_wanted(&self, id: &ObjectId) -> bool {
        self.desired().has(id) || self.other_set_of(id).is_some()
    }

    /// The other set of the Stack that has this object. A member stays until that set takes it over.
    pub(super) fn other_set_of(&self, id: &ObjectId) -> Option<&'a SetId> {
        self.stack.owners.set_of(id).filter(|set| *set != self.set)
    }

    /// The set that is to take a member over. A CRD that sets share passes on by a step of the old one.
    pub(super) fn new_set_of(&self, member: &Live) -> Option<&'a SetId> {
        self.other_set_of(&member.id).filter(|set| !self.desired().has(&member.id) && !sharers(member).contains(set))
    }

    /// The same for a chart.
    pub(super) fn other_set_of_release(&self, key: &ReleaseKey) -> Option<&'a SetId> {
        self.stack.owners.set_of_release(key).filter(|set| *set != self.set)
    }

    /// The CRD of a kind, if the template has it, or a set that it needs.
    pub(super) fn crd_of(&self, kind: &GroupKind) -> Option<&'a Arc<Value>> {
        let own = self.desired().crd_of(kind).map(|index| &self.desired()[index].body);
        own.or_else(|| Some(self.stack.earlier.crd_of(kind)?.1))
    }

    /// Whether an unfinished run did not get to delete this object by its policy, and no hook of this run will.
    fn missed_cleanup(&self, member: &Live, release: &ReleaseKey) -> bool {
        let record = self.observed.release_record(release);
        let runs_again = !self.options.no_hooks && !self.desired().hooks_named(&member.id).is_empty();
        if runs_again || record.is_none_or(|record| record.progress == ReleaseProgress::Done) {
            return false;
        }
        let kind = &member.id.kind;
        let body = member.body();
        let is_due = Hook::of(&body, matches!(release, ReleaseKey::Chart(_))).is_some_and(|it| it.cleanup.on_success);
        is_due && !is_kept(member) && !storage::holds_data(kind, &body) && !workload::is_running(kind, &body)
    }

    /// The release that a member stays with because a hook left it. A chart may render a hook only once, such as one
    /// with a generated password, so its object lasts as long as the release.
    pub(super) fn release_of_hook(&self, member: &Live) -> Option<ReleaseKey> {
        let (Goal::Sync(desired) | Goal::Rollback(desired, _)) = self.goal else { return None };
        let mut of_hooks = desired.hooks_named(&member.id).iter().map(|hook| desired[*hook].release_key());
        if let Some(release) = of_hooks.find(|key| !desired.drops(key)) {
            return Some(release);
        }
        if !Hook::is_helm_hook(member) {
            return None;
        }
        if let Some(test) = desired.test_named(&member.id) {
            return Some(ReleaseKey::of(test));
        }
        let name = member.id.full_name();
        let is_of = |key: &&ReleaseKey| {
            let record = self.observed.release_record(key);
            matches!(key, ReleaseKey::Chart(_)) && record.is_some_and(|record| record.hook_objects.contains(&name))
        };
        desired.releases.keys().filter(|key| !desired.drops(key)).find(is_of).cloned()
    }
}

/// The name of the release that an object belongs to, if its chart follows the convention.
pub(super) fn release_label(live: &Live) -> Option<&str> {
    RELEASE_LABELS.iter().find_map(|key| live.label(key))
}
