//! What a command planned or did.

use std::collections::BTreeMap;

use serde::Serialize;

use super::RunName;
use crate::model::{Action, Change, KindNames, ObjectId, Outcome, SetId, Spared, Summary, words};
use crate::plan::Plan;

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// `None` for a reconcile, and for a run that failed before it knew.
    pub set: Option<SetId>,
    pub context: String,
    pub server: String,
    /// What a preview compares with, in place of a cluster.
    pub base: Option<String>,
    /// Only as one of several runs.
    pub environment: Option<String>,
    pub in_stack: Option<RunName>,
    /// For a set of a Stack.
    pub result: SetResult,
    /// The name of the Stack whose sets it covers.
    pub stack: Option<String>,
    /// Those of each environment or set, if it covers several. `changes` then has what they share only once.
    pub runs: Option<Vec<Report>>,
    pub dry_run: bool,
    pub detail: Detail,
    /// The plan has errors, so `changes` may be incomplete and none of them is made.
    pub refused: bool,
    pub changes: Vec<Change>,
    pub unchanged: usize,
    /// How many changes a partial sync leaves for later.
    pub pending: usize,
    /// The one that the run has recorded.
    pub revision: Option<u32>,
    pub rollback: Option<Rollback>,
    pub names: KindNames,
    /// Remarks that are neither changes nor problems, for the text and Markdown forms.
    pub findings: Vec<String>,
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
pub struct Rollback {
    /// `None` after a failure, when it goes back to the cluster as it was.
    pub to: Option<u32>,
    pub spared: Vec<(ObjectId, Spared)>,
    /// Those that have run since.
    pub jobs: Vec<String>,
    /// `None` in a dry run.
    pub succeeded: Option<bool>,
    /// After a failure it is a run of its own, and the report that holds it is of the run that failed.
    pub run: Option<Box<Report>>,
}

impl Rollback {
    pub fn remarks(&self, names: &KindNames) -> Vec<String> {
        let mut remarks = Vec::from_iter(self.to.map(|number| format!("This goes back to revision {number}.")));
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for (id, reason) in &self.spared {
            by_reason.entry(reason).or_default().push(names.object(id));
        }
        for (reason, objects) in by_reason {
            let state = if *reason == Spared::SecretMissing { "Missing" } else { "Left as it is" };
            remarks.push(format!("{state}, since {reason}: {}", objects.join(", ")));
        }
        if !self.jobs.is_empty() {
            remarks
                .push(format!("These Jobs have run since, and what they did is not undone: {}", self.jobs.join(", ")));
        }
        remarks
    }
}

/// How much of its diffs a report shows to people.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Detail {
    Summary,
    /// A change to labels or annotations that objects share is shown once, and a CRD's schemas are summed up.
    Brief,
    #[default]
    Full,
}

impl Detail {
    pub fn new(full: bool, summary: bool) -> Self {
        match (full, summary) {
            (true, _) => Self::Full,
            (_, true) => Self::Summary,
            _ => Self::Brief,
        }
    }
}

impl Report {
    /// Takes the changes and the counts of a plan.
    pub fn show(&mut self, plan: &Plan) {
        self.changes = plan.steps().map(|step| step.change.clone()).collect();
        (self.unchanged, self.pending, self.refused) = (plan.unchanged, plan.pending, !plan.errors.is_empty());
        for (id, set) in &plan.handed_over {
            let finding = format!("{id} is not pruned: it is handed over to the set {}.", set.name);
            self.findings.push(finding);
        }
        if plan.changes_policy {
            self.findings.push("The set's deny, allow or confirm changes, and is stored in its inventory.".into());
        }
        self.names = KindNames::among(plan.inventory_during.kinds.iter().chain(plan.also_deleted().map(|id| &id.kind)));
    }

    /// With each one that several runs share, for each of them.
    pub fn every_change(&self) -> impl Iterator<Item = &Change> {
        self.every_run().iter().flat_map(|run| &run.changes)
    }

    /// Its runs, or itself.
    pub fn every_run(&self) -> &[Self] {
        self.runs.as_deref().unwrap_or(std::slice::from_ref(self))
    }

    /// What tells it from the other runs of a report.
    pub fn label(&self) -> Option<String> {
        self.in_stack.as_ref().map(ToString::to_string).or_else(|| self.environment.clone())
    }

    pub fn summary(&self) -> Summary {
        Summary::new(self.every_change(), self.unchanged, self.pending)
    }

    /// Its findings, and what there is to say of its rollback.
    pub fn remarks(&self) -> Vec<String> {
        let of_rollback = self.rollback.iter().flat_map(|rollback| rollback.remarks(&self.names));
        self.findings.iter().cloned().chain(of_rollback).collect()
    }

    /// `1 to create, 1 to update, 0 to destroy, 12 unchanged`. Replaces, releases and hooks show only if there are some.
    pub fn planned(&self) -> String {
        self.tally(|action| format!("to {}", action.name()), "to run", |_| true)
    }

    /// `1 created, 1 updated, 0 destroyed, 12 unchanged`, counting what was done.
    pub fn done(&self) -> String {
        self.tally(|action| action.past().into(), "run", |change| change.outcome == Outcome::Done)
    }

    pub fn with_outcome(&self, outcome: Outcome) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(move |change| change.outcome == outcome)
    }

    fn tally(&self, verb: impl Fn(Action) -> String, run: &str, counts: impl Fn(&Change) -> bool) -> String {
        let summary = Summary::new(self.every_change().filter(|it| counts(it)), self.unchanged, self.pending);
        let mut parts = Vec::new();
        for (action, count) in summary.by_action() {
            if count > 0 || !matches!(action, Action::Replace | Action::Release) {
                parts.push(format!("{count} {}", verb(action)));
            }
        }
        if summary.hooks > 0 {
            parts.push(format!("{} {run}", words::count(summary.hooks, "hook")));
        }
        parts.push(format!("{} unchanged", summary.unchanged));
        if summary.pending > 0 {
            parts.push(format!("{} left pending", summary.pending));
        }
        parts.join(", ")
    }
}
