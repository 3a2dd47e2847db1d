//! What a sync, a rollback, a delete or a preview comes to, and whom it tells on the way.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use futures::future::LocalBoxFuture;
use serde::Serialize;

use crate::history::{BroughtBack, Destination, Revision};
use crate::model::{Change, KeptReason, KindNames, MadeUp, ObjectId, Problem, ReleaseId, SetId};
use crate::plan::Plan;
use crate::sync::Listener;

#[derive(Default)]
pub struct Outcome {
    /// `None` for a Template.
    pub stack: Option<String>,
    /// What a preview compares with, in place of a cluster.
    pub base: Option<String>,
    /// The selected sets, or the environments of a preview, in the order in which they go.
    pub sets: Vec<SetOutcome>,
    /// A revision of the run that the rollback of a Stack takes back.
    pub takes_back: Option<Revision>,
    /// What there is to say of the whole.
    pub findings: Vec<String>,
    /// What a preview finds in no single set.
    pub comparison: Comparison,
    /// The branch touches a unit of Argo CD or Flux, and what that does is not known.
    pub has_unknown_units: bool,
    /// Those that are no single set's.
    pub errors: Vec<Problem>,
    pub verdict: Verdict,
    pub has_executed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Verdict {
    #[default]
    Succeeded,
    /// The plan has errors.
    Refused,
    Failed,
    Interrupted,
}

#[derive(Clone, Debug, Default)]
pub struct SetOutcome {
    pub in_stack: Option<RunName>,
    /// Only as one of several.
    pub environment: Option<String>,
    /// `None` if it could not be opened.
    pub set: Option<SetId>,
    pub context: String,
    pub server: String,
    pub has_plan: bool,
    /// It has no plan, or one with errors.
    pub is_refused: bool,
    pub changes: Vec<Change>,
    pub unchanged: usize,
    /// How many changes a partial sync leaves for later.
    pub pending: usize,
    pub names: KindNames,
    /// Remarks that are neither changes nor problems.
    pub findings: Vec<String>,
    pub made_up: Vec<(ReleaseId, MadeUp)>,
    /// The `NOTES.txt` of each release that it installs or upgrades.
    pub notes: Vec<(ReleaseId, String)>,
    /// Those of planning. Later ones are events.
    pub warnings: Vec<Problem>,
    pub errors: Vec<Problem>,
    pub result: SetResult,
    /// The one that the run has recorded.
    pub revision: Option<u32>,
    pub rollback: Option<RollbackOutcome>,
    pub brings_back: Option<BroughtBack>,
    pub comparison: Comparison,
}

/// What a preview finds besides steps.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// As in `redis 19.6.4 to 20.0.0`.
    pub charts: BTreeSet<String>,
    /// In settings, in hooks that no sync runs, and in which sets there are.
    pub other_changes: Vec<String>,
    /// What it cannot compare.
    pub unknown: Vec<String>,
    /// The units that cannot be rendered, and that the branch does not touch. They are no change.
    pub untouched_unknown: Vec<String>,
}

impl Comparison {
    pub fn is_empty(&self) -> bool {
        self.charts.is_empty() && self.other_changes.is_empty() && self.unknown.is_empty()
    }
}

impl Outcome {
    /// Whether anything would change, or may.
    pub fn has_changes(&self) -> bool {
        !self.comparison.is_empty() || self.sets.iter().any(|set| !set.changes.is_empty() || !set.comparison.is_empty())
    }
}

/// One set of a Stack on one cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct RunName {
    #[serde(rename = "clusterName")]
    pub cluster: String,
    #[serde(rename = "setName")]
    pub set: String,
    /// From 1.
    pub stage: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SetResult {
    #[default]
    Planned,
    Done,
    Failed,
    NotStarted,
}

/// What there is to say of a rollback, besides its changes.
#[derive(Clone, Debug, Default)]
pub struct RollbackOutcome {
    /// `None` after a failure, when it goes back to the cluster as it was.
    pub to: Option<Destination>,
    pub kept: Vec<(ObjectId, KeptReason)>,
    /// Those that have run since.
    pub jobs: Vec<String>,
    /// `None` in a dry run.
    pub succeeded: Option<bool>,
    /// After a failure it is a run of its own, and the outcome that holds it is of the run that failed.
    pub run: Option<Box<SetOutcome>>,
}

/// Whoever follows an operation. With its defaults, nobody does.
pub trait Observer {
    /// For the progress of one set.
    fn listener(&self, _: &SetOutcome) -> Listener {
        Arc::new(drop)
    }

    /// Every set has its plan or its errors.
    fn planned(&self, _: &Outcome) {}

    fn on(&self, _: &SetOutcome, _: SetEvent) {}

    /// Whether a person agrees to a plan that loses so many objects. `None` if nobody is asked.
    fn confirm<'a>(&'a self, _: Shown<'a>, _losses: usize) -> LocalBoxFuture<'a, Option<bool>> {
        Box::pin(async { None })
    }
}

impl Observer for () {}

#[derive(Clone, Copy)]
pub enum Shown<'a> {
    All(&'a Outcome),
    One(&'a SetOutcome),
}

#[derive(Clone, Copy)]
pub enum SetEvent<'a> {
    /// Under the lock it has less to do than was shown.
    PlanShrank,
    /// Under the lock it has a plan that was not shown.
    PlanChanged,
    /// Its execution has ended.
    Executed {
        succeeded: bool,
    },
    /// The outcome is that of the rollback of a run that has failed.
    UndoPlanned,
    UndoExecuted {
        succeeded: bool,
    },
    Failed(&'a [Problem]),
}

impl SetOutcome {
    /// In place of an earlier one.
    pub(super) fn take_plan(&mut self, plan: &Plan) {
        self.has_plan = true;
        self.is_refused = !plan.errors.is_empty();
        self.changes = plan.steps().map(|step| step.change.clone()).collect();
        self.unchanged = plan.unchanged;
        self.pending = plan.pending;
        self.names = KindNames::among(plan.inventory_during.kinds.iter().chain(plan.also_deleted().map(|id| &id.kind)));
        self.warnings.clone_from(&plan.warnings);
        self.errors.clone_from(&plan.errors);
        self.findings.clear();
        for (id, set) in &plan.handed_over {
            self.findings.push(format!("{id} is not pruned: it is handed over to the set {}.", set.name));
        }
        self.notes.clone_from(&plan.notes);
        self.made_up.clone_from(&plan.made_up);
        if plan.changes_policy {
            self.findings.push("The set's deny, allow or confirm changes, and is stored in its inventory.".into());
        }
        if plan.creates_namespace
            && let Some(SetId { namespace, .. }) = &self.set
        {
            self.findings.push(format!("The namespace {namespace} is created first, and does not become a member."));
        }
        if let Some(rollback) = &mut self.rollback {
            rollback.kept.clone_from(&plan.kept);
        }
    }

    pub(super) fn refuse(&mut self, errors: impl IntoIterator<Item = Problem>) {
        self.errors.extend(errors);
        self.is_refused = true;
    }
}

impl fmt::Display for RunName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.cluster, self.set)
    }
}
