//! Errors and warnings that say the same of several objects.

use std::collections::HashMap;

use kubeplan::model::Problem;

/// A problem, and the others that differ from it only in their objects.
pub struct Repeated<'a> {
    pub first: &'a Problem,
    pub others: Vec<&'a Problem>,
}

pub fn group(problems: &[Problem]) -> Vec<Repeated<'_>> {
    let mut groups = Vec::<Repeated>::new();
    let mut places = HashMap::new();
    for problem in problems {
        let dedup_key = problem.object.as_ref().map(|_| {
            (
                problem.code,
                anonymous(problem, &problem.message),
                problem.hint.as_ref().map(|it| anonymous(problem, it)),
                &problem.logs,
            )
        });
        match dedup_key
            .map(|dedup_key| *places.entry(dedup_key).or_insert(groups.len()))
            .and_then(|place| groups.get_mut(place))
        {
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
