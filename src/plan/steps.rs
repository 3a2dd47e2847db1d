//! A plan: its steps, in phases.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::fingerprint::Fingerprint;
use super::{DesiredIndex, Inventory};
use crate::model::{Change, Live, ObjectId, Problem, Target};
use crate::ssa::Takeover;

#[derive(Debug, Default)]
pub struct Plan {
    /// Creates, updates and replaces, and the destroys that they cannot do without.
    pub phases: Vec<Phase>,
    /// The destroys and releases of pruned members: last, and only if all else succeeded.
    pub teardown: Vec<Phase>,
    /// Every object that the set holds afterwards.
    pub members: BTreeMap<DesiredIndex, Member>,
    /// The members that are awaited even without `--wait`.
    pub awaited: BTreeSet<DesiredIndex>,
    pub unchanged: usize,
    /// `--create-namespace` has work to do.
    pub creates_namespace: bool,
    /// While the plan runs: it covers both what the set holds and what it will hold.
    pub inventory_during: Inventory,
    /// Once the plan has succeeded.
    pub inventory_after: Inventory,
    /// Our admission webhooks by name, each with its configuration.
    pub webhooks: BTreeMap<String, ObjectId>,
    pub warnings: Vec<Problem>,
    pub errors: Vec<Problem>,
}

#[derive(Debug, Default)]
pub struct Phase {
    /// The members that must be ready before it begins.
    pub waits_for: BTreeSet<DesiredIndex>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub target: Target,
    /// It runs to completion, and is awaited even without `--wait`.
    pub runs: bool,
    /// As it was observed.
    pub live: Option<Live>,
    /// What the inventory remembers of a Job once it has run.
    pub job_digest: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub change: Change,
    pub target: Target,
    pub operation: Operation,
    pub fingerprint: Fingerprint,
}

#[derive(Clone, Debug)]
pub enum Operation {
    Apply(Apply),
    Destroy(Live),
    Release(Live),
}

#[derive(Clone, Debug)]
pub struct Apply {
    pub desired: DesiredIndex,
    pub body: Arc<Value>,
    pub prior: Prior,
    pub grace: Grace,
}

/// Whether a write that the server refuses is tried again for a moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grace {
    None,
    /// It relies on something done earlier in the run, which the server's caches may not show at once.
    ForCaches,
}

/// What stands where an object is applied.
#[derive(Clone, Debug)]
pub enum Prior {
    Nothing,
    /// Awaited first.
    Terminating(Live),
    /// Deleted and awaited first.
    Replaced(Live),
    /// A finished or outdated Job: like `Replaced`, but no guard applies.
    EarlierRun(Live),
    Updated(Update),
}

#[derive(Clone, Debug)]
pub struct Update {
    pub live: Live,
    pub takeover: Takeover,
    /// `spec.replicas` goes to a placeholder manager, so that dropping it does not scale down under an autoscaler.
    pub hands_over_replicas: bool,
}

impl Operation {
    /// The member that leaves the set.
    pub fn pruned(&self) -> Option<&Live> {
        match self {
            Self::Destroy(live) | Self::Release(live) => Some(live),
            Self::Apply(_) => None,
        }
    }

    /// The object that is deleted, for good or to be created again.
    pub fn deleted(&self) -> Option<&Live> {
        match self {
            Self::Destroy(live) | Self::Apply(Apply { prior: Prior::Replaced(live) | Prior::EarlierRun(live), .. }) => {
                Some(live)
            }
            _ => None,
        }
    }
}

impl Plan {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.phases.iter().chain(&self.teardown).flat_map(|phase| &phase.steps)
    }

    pub fn is_empty(&self) -> bool {
        self.steps().next().is_none()
    }

    /// How many objects are lost: those destroyed, and those replaced, apart from Jobs that run again.
    pub fn losses(&self) -> usize {
        let loses = |step: &&Step| {
            matches!(step.operation, Operation::Destroy(_) | Operation::Apply(Apply { prior: Prior::Replaced(_), .. }))
        };
        self.steps().filter(loses).count()
    }
}
