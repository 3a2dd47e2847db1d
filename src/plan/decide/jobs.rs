//! When a Job runs that is no hook.

use super::subject::Subject;
use crate::health;
use crate::model::{Live, Rerun};
use crate::plan::JobRecord;
use crate::plan::annotations::Run;
use crate::plan::release::wanted::job_digest_in;

#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    /// Created if absent, and compared if not, like any object.
    Apply,
    RunAgain(Rerun),
    Skip,
}

pub fn intent(subject: &Subject, live: Option<&Live>) -> Intent {
    let desired = subject.desired;
    match live {
        Some(_) if desired.annotations.create_only => Intent::Apply,
        _ if desired.annotations.run == Some(Run::Always) => Intent::RunAgain(Rerun::Always),
        Some(live) if desired.runs() && health::has_failed(&live.body()) => Intent::RunAgain(Rerun::Failed),
        None if has_run_as_it_is(subject) => Intent::Skip,
        _ => Intent::Apply,
    }
}

fn has_run_as_it_is(subject: &Subject) -> bool {
    let inputs = subject.inputs;
    match inputs.observed.job_record(subject.id()) {
        Some(JobRecord::Ran(digest)) => Some(digest) == subject.state.job_digests[subject.index].as_ref(),
        Some(JobRecord::Due(_)) => false,
        // It may have run in another set of the Stack.
        None => {
            let mut runs = inputs.stack.owners.inventories.runs_of(subject.id());
            runs.any(|(set, digest)| *digest == job_digest_in(&set.label(), inputs, subject.desired))
        }
    }
}
