//! The problems of several runs in one list.

use std::collections::HashMap;

use kubeplan::model::Problem;
use kubeplan::model::words::some_of;

/// Each problem once, with the runs that have it.
#[derive(Default)]
pub struct ByRun {
    problems: Vec<(Problem, Vec<String>)>,
    places: HashMap<Problem, usize>,
}

impl ByRun {
    pub fn add(&mut self, run: Option<&str>, problems: impl IntoIterator<Item = Problem>) {
        let earlier = self.problems.len();
        for problem in problems {
            let names = Vec::from_iter(run.map(String::from));
            let dedup_key = Problem { object: None, ..problem.clone() };
            match *self.places.entry(dedup_key).or_insert(self.problems.len()) {
                place if place < earlier => self.problems[place].1.extend(names),
                _ => self.problems.push((problem, names)),
            }
        }
    }

    pub fn into_problems(self) -> Vec<Problem> {
        let named = |(problem, mut names): (Problem, Vec<String>)| {
            names.dedup();
            if names.is_empty() { problem } else { problem.about(format!("in {}", some_of(&names))) }
        };
        self.problems.into_iter().map(named).collect()
    }
}
