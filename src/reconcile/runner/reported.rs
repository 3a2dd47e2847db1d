//! Keeps a watch from reporting the same thing in every round.

use std::collections::{BTreeMap, HashSet};

use super::round::Round;
use crate::model::{Change, Note, ObjectId, Outcome, Problem};
use crate::reconcile::Finding;

/// What the rounds so far have reported, and is still so.
#[derive(Default)]
pub struct Reported {
    anything: bool,
    /// The changes that were not made, and so come up again.
    pending: HashSet<(ObjectId, Vec<Note>)>,
    findings: BTreeMap<(Option<ObjectId>, &'static str), Finding>,
    warnings: HashSet<Problem>,
    errors: HashSet<Problem>,
}

impl Reported {
    /// The part of a round that has not been reported yet, if there is any. The first round is always reported.
    pub fn only_new(&mut self, mut round: Round) -> Option<Round> {
        let key = |change: &Change| (change.id.clone(), change.notes.clone());
        let pending = round.changes.iter().filter(|change| change.outcome != Outcome::Done).map(key).collect();
        let before = std::mem::replace(&mut self.pending, pending);
        round.changes.retain(|change| change.outcome == Outcome::Done || !before.contains(&key(change)));

        let mut findings: BTreeMap<_, _> = round.findings.iter().map(|it| (it.key(), it.clone())).collect();
        round.findings.retain(|finding| self.findings.get(&finding.key()) != Some(finding));
        // A finding that is absent because of an outage has not ceased to hold.
        if round.errors.is_empty() {
            self.findings.clear();
        }
        self.findings.append(&mut findings);

        round.recovered = round.errors.is_empty() && !self.errors.is_empty();
        for (problems, reported) in [(&mut round.warnings, &mut self.warnings), (&mut round.errors, &mut self.errors)] {
            let before = std::mem::replace(reported, problems.iter().cloned().collect());
            problems.retain(|problem| !before.contains(problem));
        }
        let size = round.changes.len() + round.findings.len() + round.warnings.len() + round.errors.len();
        (!std::mem::replace(&mut self.anything, true) || size > 0 || round.recovered).then_some(round)
    }
}
