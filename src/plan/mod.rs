//! Desired and observed state to questions for the server; with the answers, to a plan. Nothing here does I/O.

mod annotations;
pub mod cascade;
mod checks;
mod decide;
mod desired;
pub mod finalizers;
mod helm;
mod inventory;
mod order;
pub mod owner;
mod question;
pub mod recreate;
pub mod restart;
pub mod saved;
mod schedule;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use annotations::is_kept;
pub use decide::Planner;
pub use desired::{Desired, check_offline, resolve};
pub use inventory::{CHANGED_AT, Inventory, JobRecord, TOOLING};
pub use question::{Answers, Halt, Question};
use serde_json::Value;

use crate::model::{
    ApiError, Change, Code, Discovery, GroupKind, Live, ObjectId, Problem, Query, Secrets, SetId, Target,
};
use crate::ssa::takeover;

/// Everything that a plan is made from, apart from the server's answers.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub set: &'a SetId,
    /// Empty when the whole set is to go.
    pub desired: &'a [Desired],
    pub observed: &'a Observed,
    pub options: &'a Options,
    pub secrets: &'a Secrets,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Nothing will be executed, so missing rights only lower what is checked.
    pub dry_run: bool,
    /// Also show the bodies of creates and destroys.
    pub bodies: bool,
    pub recheck: bool,
    pub create_namespace: bool,
    pub adopt: Vec<owner::AdoptFrom>,
    pub allow_replace: bool,
    pub allow_cascade: bool,
    pub max_deletes: Option<usize>,
}

/// A set as the cluster has it.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub discovery: Discovery,
    /// `None` if the set has no parent.
    pub inventory: Option<Inventory>,
    pub namespace_exists: bool,
    /// Whatever carries the set's label.
    pub labelled: BTreeMap<ObjectId, Found>,
    /// The lists that the user may not make. What they would show is unknown, never absent.
    pub forbidden: Vec<(Query, ApiError)>,
}

/// A live object, and where to reach it.
#[derive(Clone, Debug)]
pub struct Found {
    pub target: Target,
    pub live: Live,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// Creates, updates and replaces, and the destroys that they cannot do without.
    pub phases: Vec<Phase>,
    /// Destroys and releases: last, and only if all else succeeded.
    pub teardown: Vec<Phase>,
    /// Every object that the set holds afterwards.
    pub members: Vec<Member>,
    /// The members that are awaited even without `--wait`.
    pub awaited: BTreeSet<ObjectId>,
    pub unchanged: usize,
    /// `--create-namespace` has work to do.
    pub creates_namespace: bool,
    /// The parent while the plan runs, and after it has succeeded.
    pub widened: Inventory,
    pub narrowed: Inventory,
    /// Our admission webhooks by name, each with its configuration.
    pub webhooks: BTreeMap<String, ObjectId>,
    pub warnings: Vec<Problem>,
    pub errors: Vec<Problem>,
}

#[derive(Debug, Default)]
pub struct Phase {
    /// What must be ready before it begins, as places in `Plan::members`.
    pub waits_for: BTreeSet<usize>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub target: Target,
    /// It runs to completion, and is awaited even without `--wait`.
    pub runs: bool,
    /// As it was observed.
    pub live: Option<Live>,
    /// What the parent remembers of a Job once it has run.
    pub digest: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub change: Change,
    pub target: Target,
    pub operation: Operation,
    pub fingerprint: saved::Fingerprint,
}

#[derive(Clone, Debug)]
pub enum Operation {
    Apply(Apply),
    Destroy(Live),
    Release(Live),
}

#[derive(Clone, Debug)]
pub struct Apply {
    /// Its place in the desired objects.
    pub desired: usize,
    pub body: Arc<Value>,
    pub prior: Prior,
    /// It relies on something done earlier in the run, which the server's caches may not show at once.
    pub needs_grace: bool,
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
    Updated {
        live: Live,
        takeover: takeover::Takeover,
        /// `spec.replicas` goes to a placeholder manager, so that dropping it does not scale down under an autoscaler.
        hands_over_replicas: bool,
    },
}

impl Operation {
    /// The member that leaves the set.
    pub fn leaving(&self) -> Option<&Live> {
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

impl Observed {
    /// Whether the set has neither a parent nor members.
    pub fn set_is_absent(&self) -> bool {
        self.inventory.is_none() && self.labelled.is_empty()
    }

    /// Why there may be members that were not seen.
    pub fn blind_spots(&self) -> Vec<Problem> {
        let forbidden = self
            .forbidden
            .iter()
            .map(|(query, error)| error.problem(format!("list {query}, so members of that kind are unknown")));
        let kinds =
            self.inventory.iter().flat_map(|inventory| &inventory.kinds).filter(|kind| self.is_out_of_reach(kind));
        let down = kinds.map(|GroupKind { group, kind }| {
            Problem::new(
                Code::Rejected,
                format!("the API server of {group} does not answer, so members of kind {kind} are unknown"),
            )
            .hint("see `kubectl get apiservices`, and repair or delete the one that is not available")
        });
        forbidden.chain(down).collect()
    }

    /// Whether the API server behind a kind is down, so that its members are unknown.
    pub fn is_out_of_reach(&self, kind: &GroupKind) -> bool {
        self.discovery.stale_groups.contains(&kind.group) && self.discovery.preferred(kind).is_none()
    }

    pub fn members<'a>(&'a self, set: &SetId) -> impl Iterator<Item = &'a Found> + use<'a> {
        let label = set.label();
        self.labelled.values().filter(move |found| found.live.is_member(&label))
    }
}
