//! What a list of revisions shows. It is an annotation, so that a list needs only metadata.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Change, ChartVersion, Outcome, Policy, ReleaseId, Summary};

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
    pub(super) is_first_install: bool,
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
