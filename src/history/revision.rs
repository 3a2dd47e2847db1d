//! What a list of revisions shows. It is an annotation, so that a list needs only metadata.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::model::{Change, ChartVersion, ObjectId, Outcome, Policy, Problem, ReleaseId, Summary, json, random};
use crate::sync::RunContext;
use crate::template::checkout::InputFiles;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    #[serde(rename = "revision")]
    pub number: u32,
    pub time: Timestamp,
    pub user: Option<String>,
    pub commit: Option<String>,
    pub dirty: bool,
    pub environment: Option<String>,
    pub charts: Vec<Chart>,
    pub message: Option<String>,
    pub result: RunResult,
    pub summary: Summary,
    /// The set had no members before it. A set may well be older than its revision 1.
    #[serde(default)]
    pub is_first_install: bool,
    pub is_rollback: bool,
    /// `None` for the rollback of a failed run, which goes back to the cluster as it was.
    pub rollback_to: Option<u32>,
    /// The Jobs that it started, or may have.
    pub jobs: Vec<String>,
    pub policy: Policy,
    /// A letter for each change, once a run has ended without succeeding: `d`one, `f`ailed or `s`kipped.
    pub(super) outcomes: String,
    /// How many Secrets it takes.
    pub(super) parts: usize,
    /// The same for all the revisions that one command has recorded, on every cluster.
    pub run: Option<String>,
    /// The same for revisions with the same content. A whole rollback has that of its target.
    pub(super) digest: Option<String>,
    /// Its run has waited for the set, or a later one has found nothing to change and everything ready.
    #[serde(default)]
    pub(super) was_seen_working: bool,
    /// Before it began, a member was not ready. That is a verdict on the revision before it.
    #[serde(default)]
    pub(super) found_unready: bool,
    #[serde(default)]
    pub is_partial: bool,
    /// It has succeeded, but has left alone members that were not last seen working, or a rerun has failed to see it ready.
    #[serde(default)]
    pub(super) is_unproven: bool,
    /// For a sync with `--rollback-on-failure`, and for that rollback: the revision that the set had before.
    pub(super) back_to: Option<u32>,
    #[serde(default)]
    pub errors: Vec<RunError>,
}

/// What is known of a revision before its run.
#[derive(Clone, Default)]
pub struct Provenance {
    pub revision: Revision,
    pub variables: Map<String, Value>,
    /// To ask git for the commit.
    pub files: Option<InputFiles>,
}

/// Why a run has failed: masked, and without logs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunError {
    pub code: String,
    pub message: String,
    pub object: Option<ObjectId>,
}

/// Ids sort by the time at which they were made.
pub fn new_run_id() -> String {
    let [a, b, ..] = random::key().unwrap_or_default();
    format!("{:011x}{a:02x}{b:02x}", Timestamp::now().as_millisecond())
}

impl Provenance {
    /// A rollback applies what the commit and the variables of its target made.
    pub fn of_rollback(target: &Revision, variables: Map<String, Value>) -> Self {
        let Revision { number, commit, dirty, environment, digest, .. } = target.clone();
        let rollback_to = Some(number);
        let revision =
            Revision { commit, dirty, environment, digest, is_rollback: true, rollback_to, ..Revision::default() };
        Self { revision, variables, files: None }
    }
}

impl RunError {
    /// Annotations are limited to 256 KiB.
    const MOST: usize = 20;
    const MOST_BYTES: usize = 1_000;

    pub(super) fn all(problems: &[Problem], context: &RunContext) -> Vec<Self> {
        let stored = |problem: &Problem| {
            let secrets = context.registry.all();
            let Problem { code, message, object, .. } = problem.clone().masked(&secrets);
            let mut message = context.secrets.scrub(&secrets.scrub(&message));
            message.truncate(message.floor_char_boundary(Self::MOST_BYTES));
            Self { code: json::text(&json!(code)).into(), message, object: object.map(|id| *id) }
        };
        problems.iter().take(Self::MOST).map(stored).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chart {
    pub release: ReleaseId,
    #[serde(flatten)]
    pub chart: ChartVersion,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunResult {
    Succeeded,
    Failed,
    /// Also while the run goes on: a run that is killed cannot say so.
    #[default]
    Interrupted,
}

impl Revision {
    /// Annotations are limited to 256 KiB.
    const MOST_JOBS: usize = 100;

    pub fn of_environment(name: Option<&str>) -> Self {
        Self { environment: name.map(Into::into), ..Self::default() }
    }

    /// Whether its run has succeeded, or a later one has found that it needs nothing more.
    pub fn is_finished(&self) -> bool {
        self.result == RunResult::Succeeded || self.was_seen_working
    }

    pub(super) fn has_made_every_change(&self) -> bool {
        self.is_finished() || !self.outcomes.is_empty() && self.outcomes.bytes().all(|letter| letter == b'd')
    }

    /// For a rollback. One after a failure takes back only the revision before it.
    pub(super) fn went_back_to(&self) -> u32 {
        self.rollback_to.or(self.back_to).unwrap_or(self.number.saturating_sub(2))
    }

    pub(super) fn has_content_of(&self, other: &Self) -> bool {
        self.number == other.number || self.digest.is_some() && self.digest == other.digest
    }

    /// If it `changes_more` than `objects` covers, its content is like no earlier one.
    pub(super) fn set_digest(&mut self, objects: String, changes_more: bool) {
        self.digest = Some(if changes_more { format!("{objects}+{}", self.number) } else { objects });
    }

    pub(super) fn has_objects(&self, digest: &str) -> bool {
        self.digest.as_ref().is_some_and(|own| own.starts_with(digest))
    }

    pub(super) fn note_jobs(&mut self, changes: &[Change]) {
        let jobs = changes.iter().filter(|change| change.starts_job());
        self.jobs = jobs.take(Self::MOST_JOBS).map(|change| change.id.to_string()).collect();
    }

    pub(super) fn conclude(&mut self, result: RunResult, changes: &[Change]) {
        let letter = |change: &Change| match change.outcome {
            Outcome::Done => 'd',
            Outcome::Failed => 'f',
            Outcome::Planned | Outcome::Skipped => 's',
        };
        self.result = result;
        self.note_jobs(changes);
        if result != RunResult::Succeeded {
            self.outcomes = changes.iter().map(letter).collect();
        }
    }

    /// `Planned` if that is unknown.
    pub(super) fn outcome(&self, change: usize) -> Outcome {
        match self.outcomes.as_bytes().get(change) {
            _ if self.result == RunResult::Succeeded => Outcome::Done,
            Some(b'd') => Outcome::Done,
            Some(b'f') => Outcome::Failed,
            Some(_) => Outcome::Skipped,
            None => Outcome::Planned,
        }
    }
}

impl RunResult {
    pub fn name(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
        }
    }
}
