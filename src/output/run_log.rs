//! What one set of a Stack has to say. It is held back at first, so that what many say alike is said once.

use std::collections::HashSet;

use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;

use super::printable;
use kubeplan::model::Problem;
use kubeplan::ops::RunName;

pub(super) struct RunLog {
    pub name: RunName,
    entries: Mutex<Entries>,
}

#[derive(Default)]
pub(super) struct Entries {
    /// Its results for people. `None` once all is shown as it comes.
    pub held: Option<String>,
    pub warnings: Vec<Problem>,
    pub errors: Vec<Problem>,
    pub document: Option<Value>,
}

impl RunLog {
    pub fn new(name: RunName) -> Self {
        Self { name, entries: Entries { held: Some(String::new()), ..Entries::default() }.into() }
    }

    pub fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock()
    }

    /// Each line, after the name of the run.
    pub fn name_lines(&self, styled: &str) -> String {
        let name = printable(&self.name.to_string()).into_owned();
        styled.split_inclusive('\n').map(|line| format!("{name}: {line}")).collect()
    }

    /// Returns those of `problems` that are to be shown now. `list` picks the warnings or the errors.
    pub fn record(&self, list: fn(&mut Entries) -> &mut Vec<Problem>, problems: Vec<Problem>) -> Vec<Problem> {
        let mut entries = self.entries();
        let mut to_show = Vec::new();
        let known: HashSet<_> = list(&mut entries).iter().cloned().collect();
        for problem in problems.into_iter().filter(|problem| !known.contains(problem)) {
            if entries.held.is_none() {
                to_show.push(problem.clone().about(format!("in {}", self.name)));
            }
            list(&mut entries).push(problem);
        }
        to_show
    }
}
