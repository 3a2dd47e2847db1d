//! What a plan says of a rollback: where it goes, what it leaves, and when a sync undoes it.

use std::collections::BTreeMap;

use kubeplan::history::{BroughtBack, Destination, Reason, Revision, Standing};
use kubeplan::model::words::some_of;
use kubeplan::model::{KeptReason, KindNames};
use kubeplan::ops::RollbackOutcome;

pub fn destination(Destination { revision, reason, passed_over }: &Destination) -> String {
    let mut text = format!("This goes back to revision {} ({})", revision.number, when_and_what(revision));
    text += &match reason {
        Reason::Asked => ", as asked.".into(),
        Reason::Finishes(number) => format!(", since revision {number} was to go there and is unfinished."),
        Reason::LatestGood => ", the latest good one with other content.".into(),
        Reason::NoneIsGood => ". None is good: this one succeeded, but was not seen ready.".into(),
    };
    let why = |(number, standing): &(u32, Standing)| match standing {
        Standing::RolledBack => format!("{number} (rolled back)"),
        _ => format!("{number} (not seen working)"),
    };
    if !passed_over.is_empty() {
        text += &format!(" It passes over {}.", some_of(&Vec::from_iter(passed_over.iter().map(why))));
    }
    text
}

/// From one of its revisions.
pub fn run_taken_back(revision: &Revision) -> String {
    format!("This takes back the run {} ({}).", revision.run.as_deref().unwrap_or_default(), when_and_what(revision))
}

pub fn brought_back(BroughtBack { revision, user, time, objects }: &BroughtBack, names: &KindNames) -> String {
    let objects = some_of(&Vec::from_iter(objects.iter().map(|id| names.object(id))));
    let user = user.as_deref().unwrap_or("somebody");
    format!("This brings back what {user} rolled back at {time}, in revision {revision}: {objects}.")
}

/// What it does not take back.
pub fn remarks(rollback: &RollbackOutcome, names: &KindNames) -> Vec<String> {
    let mut remarks = Vec::new();
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for (id, reason) in &rollback.kept {
        by_reason.entry(reason).or_default().push(names.object(id));
    }
    for (reason, objects) in by_reason {
        let state = if *reason == KeptReason::SecretMissing { "Missing" } else { "Left as it is" };
        remarks.push(format!("{state}, since {reason}: {}", objects.join(", ")));
    }
    if !rollback.jobs.is_empty() {
        remarks
            .push(format!("These Jobs have run since, and what they did is not undone: {}", rollback.jobs.join(", ")));
    }
    remarks
}

/// `2026-03-02T09:20:41Z by ci, commit 5be2f1c0, "hotfix"`.
fn when_and_what(revision: &Revision) -> String {
    let by = revision.user.as_ref().map(|user| format!(" by {user}")).unwrap_or_default();
    let commit = commit(revision, 8).map(|commit| format!(", commit {commit}")).unwrap_or_default();
    let message = first_line(revision).map(|line| format!(", \"{line}\"")).unwrap_or_default();
    format!("{}{by}{commit}{message}", revision.time)
}

pub fn first_line(revision: &Revision) -> Option<&str> {
    revision.message.as_deref()?.lines().find(|line| !line.trim().is_empty())
}

pub fn commit(revision: &Revision, digits: usize) -> Option<String> {
    let commit: String = revision.commit.as_ref()?.chars().take(digits).collect();
    Some(if revision.dirty { commit + "-dirty" } else { commit })
}
