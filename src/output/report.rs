//! What a command planned or did.

use std::collections::{BTreeMap, BTreeSet};

use super::rollback;
use kubeplan::history::BroughtBack;
use kubeplan::model::{Action, Change, KindNames, MadeUp, ObjectId, Outcome, ReleaseId, SetId, Summary, words};
use kubeplan::ops::{self, Comparison, RollbackOutcome, RunName, Session, SetOutcome, SetResult, Verdict};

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
    pub rollback: Option<RollbackOutcome>,
    pub brings_back: Option<BroughtBack>,
    /// What the text and Markdown forms say before all else.
    pub preface: Vec<String>,
    /// Of several runs, all that they have found.
    pub comparison: Comparison,
    /// In a Stack: the name of each set, by the index of its first change.
    pub sections: BTreeMap<usize, String>,
    pub names: KindNames,
    pub made_up: Vec<(ReleaseId, MadeUp)>,
    /// Remarks that are neither changes nor problems, for the text and Markdown forms.
    pub findings: Vec<String>,
}

fn made_up_remark((release, MadeUp { kept, renewed, .. }): &(ReleaseId, MadeUp)) -> String {
    let sorts = [("keeps", kept), ("renews", renewed)].into_iter().filter(|(_, ids)| !ids.is_empty());
    let name = |id: &ObjectId| format!("{}/{}", id.kind.kind, id.name);
    let list = |ids: &BTreeSet<_>| words::some_of(&Vec::from_iter(ids.iter().map(name)));
    let parts = Vec::from_iter(sorts.map(|(verb, ids)| format!("{verb} those in {}", list(ids))));
    format!("Of the values that its chart makes up, the release {release} {}.", parts.join(", and "))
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
    /// A report of this cluster, with nothing in it yet.
    pub fn of_session(session: &Session) -> Self {
        Self { context: session.context.clone(), server: session.server.clone(), ..Self::default() }
    }

    /// This blank report, filled in for one set.
    pub fn with_set(&self, set: &SetOutcome) -> Self {
        let set = set.clone();
        let brought_back = set.brings_back.iter().map(|it| rollback::brought_back(it, &set.names));
        let destination = set.rollback.iter().filter(|it| it.run.is_none()).flat_map(|it| &it.to);
        let preface = brought_back.chain(destination.map(rollback::destination)).collect();
        Self {
            set: set.set,
            context: set.context,
            server: set.server,
            environment: set.environment,
            in_stack: set.in_stack,
            result: set.result,
            refused: set.is_refused,
            changes: set.changes,
            unchanged: set.unchanged,
            pending: set.pending,
            revision: set.revision,
            rollback: set.rollback,
            brings_back: set.brings_back,
            preface,
            comparison: set.comparison,
            names: set.names,
            findings: set.findings.into_iter().chain(set.made_up.iter().map(made_up_remark)).collect(),
            made_up: set.made_up,
            runs: None,
            ..self.clone()
        }
    }

    /// The same for all the sets of a command.
    pub fn with(&self, outcome: &ops::Outcome) -> Self {
        let blank = Self { base: outcome.base.clone(), ..self.clone() };
        let mut runs = Vec::from_iter(outcome.sets.iter().map(|set| blank.with_set(set)));
        let mut report = if outcome.stack.is_some() || self.runs.is_some() {
            let preface = outcome.takes_back.iter().map(rollback::run_taken_back).collect();
            Self { stack: outcome.stack.clone(), preface, ..blank }.of_runs(runs)
        } else {
            runs.pop().unwrap_or(blank)
        };
        report.refused |= outcome.verdict == Verdict::Refused;
        report.findings.extend(outcome.findings.clone());
        report.comparison.other_changes.splice(..0, outcome.comparison.other_changes.clone());
        report.comparison.unknown.extend(outcome.comparison.unknown.clone());
        report.comparison.untouched_unknown.clone_from(&outcome.comparison.untouched_unknown);
        report
    }

    /// Whether it is known that nothing changes.
    pub fn has_no_changes(&self) -> bool {
        self.changes.is_empty() && self.pending == 0 && self.comparison.is_empty()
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
        let of_rollback = self.rollback.iter().flat_map(|it| rollback::remarks(it, &self.names));
        let unknown = self.comparison.untouched_unknown.iter().map(|what| format!("Unknown, but untouched: {what}"));
        self.findings.iter().cloned().chain(of_rollback).chain(unknown).collect()
    }

    /// `1 to create, 1 to update, 0 to destroy, 12 unchanged`. Replaces, releases and hooks show only if there are some.
    pub fn planned(&self) -> String {
        let mut text = self.tally(|action| format!("to {}", action.name()), "to run", |_| true);
        let Comparison { other_changes, unknown, .. } = &self.comparison;
        if !other_changes.is_empty() {
            text += &format!(", {}", words::count(other_changes.len(), "other change"));
        }
        if !unknown.is_empty() {
            text += &format!(", {} unknown", unknown.len());
        }
        text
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
