//! Errors and warnings that say the same of several objects, or in several runs.

use std::collections::HashMap;

use kubeplan::model::Problem;
use kubeplan::model::words::some_of;

/// A problem, and the others that differ from it only in their objects.
pub struct Repeated<'a> {
    pub first: &'a Problem,
    pub others: Vec<&'a Problem>,
}

pub fn group(problems: &[Problem]) -> Vec<Repeated<'_>> {
    let mut groups = Vec::<Repeated>::new();
    let mut indexes = HashMap::new();
    for problem in problems {
        let mut index = groups.len();
        if problem.object.is_some() {
            let hint = problem.hint.as_ref().map(|hint| anonymous(problem, hint));
            let dedup_key = (problem.code, anonymous(problem, &problem.message), hint, &problem.logs);
            index = *indexes.entry(dedup_key).or_insert(index);
        }
        match groups.get_mut(index) {
            Some(group) => group.others.push(problem),
            None => groups.push(Repeated { first: problem, others: Vec::new() }),
        }
    }
    groups
}

/// `text` without the ways in which kubeplan and the server name the problem's object.
fn anonymous(problem: &Problem, text: &str) -> String {
    let Some(id) = &problem.object else { return text.into() };
    let names = [id.to_string(), format!("{} {}:", id.kind.kind, id.name), format!("\"{}\"", id.name)];
    names.iter().fold(text.into(), |text: String, name| text.replace(name, "\0"))
}

impl Repeated<'_> {
    /// Each of the other objects, with its place in the input.
    pub fn other_objects(&self) -> Vec<String> {
        let name = |problem: &&Problem| {
            let place = problem.location.as_ref().map(|location| format!(" ({location})")).unwrap_or_default();
            Some(format!("{}{place}", problem.object.as_ref()?))
        };
        self.others.iter().filter_map(name).collect()
    }
}

/// Each problem once, with the runs that have it.
#[derive(Default)]
pub struct ByRun {
    problems: Vec<(Problem, Vec<String>)>,
    indexes: HashMap<Problem, usize>,
}

impl ByRun {
    pub fn add(&mut self, run: Option<&str>, problems: impl IntoIterator<Item = Problem>) {
        let earlier = self.problems.len();
        for problem in problems {
            let names = Vec::from_iter(run.map(String::from));
            let dedup_key = Problem { object: None, ..problem.clone() };
            let index = *self.indexes.entry(dedup_key).or_insert(self.problems.len());
            if index < earlier {
                self.problems[index].1.extend(names);
            } else {
                self.problems.push((problem, names));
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
