//! Everything that a plan is made from, apart from the server's answers.

use std::sync::LazyLock;

use super::{DesiredObjects, Observed, is_kept};
use crate::model::{AdoptFrom, Live, Secrets, SetId, Unlistable};

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub set: &'a SetId,
    pub goal: &'a Goal,
    pub observed: &'a Observed,
    pub options: &'a Options,
    pub secrets: &'a Secrets,
}

pub enum Goal {
    /// The set is to hold these objects and no others.
    Sync(DesiredObjects),
    /// The whole set is to go, and its inventory with it.
    Delete,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Nothing will be executed, so missing permissions only lower what is checked.
    pub dry_run: bool,
    /// Also show the bodies of creates and destroys.
    pub bodies: bool,
    pub recheck: bool,
    pub create_namespace: bool,
    pub adopt: Vec<AdoptFrom>,
    pub allow_replace: bool,
    pub allow_cascade: bool,
    pub max_deletes: Option<usize>,
}

impl Goal {
    pub fn is_delete(&self) -> bool {
        matches!(self, Self::Delete)
    }

    /// The objects that the set holds afterwards.
    pub fn desired(&self) -> &DesiredObjects {
        static NONE: LazyLock<DesiredObjects> = LazyLock::new(DesiredObjects::default);
        match self {
            Self::Sync(desired) => desired,
            Self::Delete => &NONE,
        }
    }
}

impl<'a> Inputs<'a> {
    pub fn desired(&self) -> &'a DesiredObjects {
        self.goal.desired()
    }

    /// Whether the run ends by deleting the inventory. That is the only way to members that may still turn up.
    pub fn deletes_inventory(&self) -> bool {
        self.goal.is_delete() && self.observed.unlistable_kinds().all(|(_, why)| why != Unlistable::CrdUnknown)
    }

    /// Whether a member leaves the cluster, as opposed to staying in the template or being released.
    pub(super) fn prunes(&self, member: &Live) -> bool {
        !self.desired().has(&member.id) && !is_kept(member)
    }
}
