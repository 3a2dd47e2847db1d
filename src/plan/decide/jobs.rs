//! When a Job or a hook runs.

use super::state::State;
use super::subject::Subject;
use super::verdict::Verdict;
use crate::health;
use crate::kinds::cascade::cascades_on_delete;
use crate::model::{Live, Rerun};
use crate::plan::annotations::{Annotations, Hook, Run};
use crate::plan::desired::Desired;
use crate::plan::{Halt, JobRecord, Prior};

#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    /// Created if absent, and compared if not, like any object.
    Apply,
    RunAgain(Rerun),
    Skip,
}

pub fn intent(subject: &Subject, live: Option<&Live>) -> Result<Intent, Halt> {
    let (desired, annotations) = (subject.desired, &subject.desired.annotations);
    let record = subject.inputs.observed.job_record(subject.id());
    let has_failed = desired.runs() && live.is_some_and(|live| health::has_failed(&live.body()));
    Ok(match (annotations.run, annotations.hook) {
        _ if annotations.create_only && live.is_some() => Intent::Apply,
        (Some(Run::Always), _) => Intent::RunAgain(Rerun::Always),
        (None, Some(hook)) if !desired.runs() => {
            let is_due = live.is_some() || matches!(record, Some(JobRecord::Due(_)));
            if is_due || supporting_hook_is_needed(subject, hook)? { Intent::Apply } else { Intent::Skip }
        }
        (None, Some(hook)) => match record {
            Some(JobRecord::Due(_)) if has_failed => Intent::RunAgain(Rerun::Failed),
            Some(JobRecord::Due(stale)) if live.is_some_and(|live| Some(&live.meta.uid) != stale.as_ref()) => {
                Intent::Apply
            }
            Some(JobRecord::Due(_)) => Intent::RunAgain(Rerun::NeverSucceeded),
            _ => {
                if hook_fires(subject, hook)? {
                    Intent::RunAgain(Rerun::ReleaseChanges)
                } else {
                    Intent::Skip
                }
            }
        },
        _ if has_failed => Intent::RunAgain(Rerun::Failed),
        _ if live.is_none() && has_run_as_it_is(subject) => Intent::Skip,
        _ => Intent::Apply,
    })
}

/// Whether a release has only new objects, hooks aside. Plain manifests count as one release.
pub fn is_installing(state: &State, release: Option<&str>) -> Result<bool, Halt> {
    let verdicts =
        verdicts_in(state, release, |desired| !desired.is_hook() && !cascades_on_delete(&desired.id().kind))?;
    let is_new = |verdict: &&Verdict| matches!(verdict.prior(), Some(Prior::Nothing | Prior::Terminating(_)));
    let all_new =
        if verdicts.is_empty() { state.inputs.observed.inventory.is_none() } else { verdicts.iter().all(is_new) };
    Ok(all_new && !is_renamed(state, release))
}

fn has_run_as_it_is(subject: &Subject) -> bool {
    match subject.inputs.observed.job_record(subject.id()) {
        Some(JobRecord::Ran(digest)) => Some(digest) == subject.state.job_digests[subject.index].as_ref(),
        _ => false,
    }
}

fn hook_fires(subject: &Subject, hook: Hook) -> Result<bool, Halt> {
    let (state, release) = (subject.state, subject.desired.release.as_deref());
    if is_installing(state, release)? {
        return Ok(hook.on_install.is_some());
    }
    let is_new = subject.inputs.observed.job_record(subject.id()).is_none();
    let itself_changes = if subject.desired.runs() { !has_run_as_it_is(subject) } else { is_new };
    let ordinary = verdicts_in(state, release, |desired| !desired.is_hook())?;
    let release_changes = ordinary.iter().any(|verdict| verdict.draft().is_some()) || loses_objects(state, release);
    Ok(hook.on_upgrade.is_some() && (itself_changes || release_changes))
}

/// A hook that is no Job, such as the ServiceAccount that one runs as, is made when it is first needed.
fn supporting_hook_is_needed(subject: &Subject, hook: Hook) -> Result<bool, Halt> {
    let (state, release) = (subject.state, subject.desired.release.as_deref());
    if hook.on_install.and(hook.on_upgrade).is_some() || hook_fires(subject, hook)? {
        return Ok(true);
    }
    let shares_event =
        |other: Hook| other.on_install.and(hook.on_install).or(other.on_upgrade.and(hook.on_upgrade)).is_some();
    let jobs = verdicts_in(state, release, |other| other.runs() && other.annotations.hook.is_some_and(shares_event))?;
    Ok(!is_installing(state, release)? && jobs.iter().any(|verdict| verdict.draft().is_some()))
}

/// Whether a release was installed before, with objects that now all have other names.
fn is_renamed(state: &State, release: Option<&str>) -> bool {
    let has_run = |hook: &Desired| {
        hook.release.as_deref() == release
            && matches!(state.inputs.observed.job_record(hook.id()), Some(JobRecord::Ran(_)))
    };
    state.inputs.desired().iter().filter(|desired| desired.is_hook()).any(has_run)
        && releases_of_pruned(state).any(|label| release.is_none() || label.is_none() || label == release)
}

fn loses_objects(state: &State, release: Option<&str>) -> bool {
    let has_no_charts = state.inputs.desired().iter().all(|desired| desired.release.is_none());
    releases_of_pruned(state).any(|label| has_no_charts || label == release)
}

/// The release of each ordinary object that this plan begins to prune, which only its labels can tell.
fn releases_of_pruned<'a>(state: &'a State) -> impl Iterator<Item = Option<&'a str>> {
    let pruned = state.pruned.iter().map(|found| &found.live).filter(|live| !live.is_terminating());
    let ordinary = pruned.filter(|live| Annotations::read(&live.id.kind, &live.body()).0.hook.is_none());
    ordinary.map(|live| live.label("app.kubernetes.io/instance").or(live.label("release")))
}

fn verdicts_in<'a>(
    state: &'a State,
    release: Option<&str>,
    wanted: impl Fn(&Desired) -> bool,
) -> Result<Vec<&'a Verdict>, Halt> {
    let mut verdicts = Vec::new();
    for (index, desired) in state.inputs.desired().iter_enumerated() {
        if desired.release.as_deref() == release && wanted(desired) {
            verdicts.extend(state.verdict(index)?);
        }
    }
    Ok(verdicts)
}
