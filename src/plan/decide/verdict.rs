//! What has been decided of each object.

use std::collections::BTreeMap;

use crate::model::{Live, Note, ObjectId, Owner, Problem};
use crate::plan::desired::PerDesired;
use crate::plan::release::life_cycle::ReleaseRun;
use crate::plan::release::record::ReleaseKey;
use crate::plan::{DesiredIndex, Grace, Operation, Prior, Step};

pub struct Decisions {
    pub desired: PerDesired<Decision>,
    /// The destroys and releases of the members that the template no longer has.
    pub pruned: Vec<Draft>,
    pub releases: ReleaseRuns,
    /// Our admission webhooks by name, each with its configuration.
    pub webhooks: BTreeMap<String, ObjectId>,
    pub refusals: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

pub struct Decision {
    pub verdict: Verdict,
    /// What the inventory remembers of a Job once it has run.
    pub job_digest: Option<String>,
}

pub type ReleaseRuns = BTreeMap<ReleaseKey, ReleaseRun>;

pub enum Verdict {
    Unchanged(Live),
    /// A Job that has run and gone, or a hook with nothing to do: neither made nor awaited.
    NoStep,
    Change(Box<Draft>),
    Refused,
}

/// A step, before it is scheduled.
pub struct Draft {
    pub step: Step,
    /// Desired objects that must be applied first, although the order of kinds does not say so.
    pub after: Vec<DesiredIndex>,
    /// Pruned members that must be gone first.
    pub blockers: Vec<ObjectId>,
}

/// Another step of the plan, without which the server would refuse a write.
#[derive(Clone)]
pub enum Prerequisite {
    Applied(DesiredIndex, Note),
    /// By a set that this one needs.
    AppliedEarlier(Note),
    Destroyed(Vec<ObjectId>),
    /// Revisions give up their share of a quota.
    FewerRevisions,
}

impl Draft {
    pub fn with(mut self, prerequisite: Option<Prerequisite>) -> Self {
        if let Some(prerequisite) = prerequisite {
            self.require(prerequisite);
        }
        self
    }

    pub fn require(&mut self, prerequisite: Prerequisite) {
        let note = match prerequisite {
            Prerequisite::Applied(index, note) => {
                self.after.push(index);
                note
            }
            Prerequisite::AppliedEarlier(note) => note,
            Prerequisite::Destroyed(ids) => {
                self.blockers.extend(ids.iter().cloned());
                Note::NeedsDestroyed(ids)
            }
            Prerequisite::FewerRevisions => Note::NeedsRevisionsDeleted,
        };
        if !self.step.change.notes.contains(&note) {
            self.step.change.notes.push(note);
        }
        if let Operation::Apply(apply) = &mut self.step.operation {
            apply.grace = Grace::ForCaches;
        }
    }

    /// The object that it adopts, and from whom.
    pub fn adopted(&self) -> Option<(&Live, &Owner)> {
        Some((self.step.apply()?.prior.live()?, self.adopted_from()?))
    }

    pub fn adopted_from(&self) -> Option<&Owner> {
        self.step.change.adopted_from()
    }
}

impl From<Step> for Draft {
    fn from(step: Step) -> Self {
        Self { step, after: Vec::new(), blockers: Vec::new() }
    }
}

impl From<Draft> for Verdict {
    fn from(draft: Draft) -> Self {
        Self::Change(Box::new(draft))
    }
}

impl Verdict {
    pub fn draft(&self) -> Option<&Draft> {
        match self {
            Self::Change(draft) => Some(draft),
            _ => None,
        }
    }

    pub fn prior(&self) -> Option<&Prior> {
        Some(&self.draft()?.step.apply()?.prior)
    }

    /// The live object, if it is neither deleted nor replaced.
    pub fn staying(&self) -> Option<&Live> {
        match (self, self.prior()) {
            (Self::Unchanged(live), _) => Some(live),
            (_, Some(Prior::Updated(update))) => Some(&update.live),
            _ => None,
        }
    }
}
