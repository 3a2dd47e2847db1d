//! Reads and writes the file of `--save-plan` and `--plan`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::model::limits::{Budget, Cost};
use crate::model::{Code, Problem, SetId, random};
use crate::plan::{ClusterId, PlanFile, SavedPlan};
use crate::sync::Planned;

/// `docs/pipelines/README.md` states it.
const MOST_MIB: u64 = 128;
const MOST_BYTES: u64 = MOST_MIB << 20;

pub fn read(path: &Path) -> Result<PlanFile, Problem> {
    let missing = |error: std::io::Error| {
        Problem::new(Code::UnreadableFile, error.to_string()).hint("make one with `diff --save-plan FILE`")
    };
    // A pipe or a device tells its size only by ending.
    let mut text = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut text));
    let read = read.map_err(missing).and_then(|_| parse(&text));
    read.map_err(|problem| problem.about(format!("cannot use the plan {}", path.display())))
}

pub fn record(planned: &Planned, cluster: ClusterId, set: &SetId) -> Result<SavedPlan, Problem> {
    if !planned.observed.forbidden.is_empty() {
        let message = "the plan is not saved: with kinds that it cannot read, no sync would ever match it";
        return Err(Problem::new(Code::Forbidden, message).hint("plan with permission to list every kind in the set"));
    }
    Ok(SavedPlan::new(&planned.plan, cluster, set, URL_SAFE_NO_PAD.encode(&random::key()?[..16])))
}

pub fn write(path: &Path, saved: &PlanFile) -> Result<(), Problem> {
    let failed = |reason: String| {
        Problem::new(Code::SystemError, format!("cannot save the plan to {}: {reason}", path.display()))
            .hint("choose another --save-plan")
    };
    let text = serde_json::to_string_pretty(saved).map_err(|error| failed(error.to_string()))? + "\n";
    if let Err(problem) = parse(text.as_bytes()) {
        let hint =
            "save it with `sync --dry-run` and no --verbose, which leaves out the bodies of creates and destroys";
        return Err(problem.about(format!("cannot save the plan to {}", path.display())).hint(hint));
    }
    std::fs::write(path, text).map_err(|error| failed(error.to_string()))
}

fn parse(text: &[u8]) -> Result<PlanFile, Problem> {
    if text.len() as u64 > MOST_BYTES {
        let problem =
            Problem::new(Code::LimitExceeded, format!("it is larger than {MOST_MIB} MiB, the limit for a saved plan"));
        return Err(problem.hint("name a file that --save-plan wrote"));
    }
    Budget::default().spend(Cost::of_text(text))?;
    PlanFile::parse(text)
}
