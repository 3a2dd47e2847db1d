//! The plans of several environments as one report.

use std::collections::{BTreeMap, HashMap};

use super::{Report, text};
use crate::model::{Change, Effect, KindNames, Note, PART_OF, Sign};
use crate::plan::restart::STAMP;

/// A change, and the run that has it.
type Occurrence<'a> = (&'a Change, &'a Report);

impl Report {
    /// A change that several environments have is shown once, with their names.
    pub fn of_environments(mut self, runs: Vec<Self>) -> Self {
        let (mut places, mut groups) = (HashMap::new(), Vec::<Vec<Occurrence>>::new());
        for run in &runs {
            for change in &run.changes {
                let place = *places.entry(gist(change, run)).or_insert(groups.len());
                groups.resize_with(groups.len().max(place + 1), Vec::new);
                groups[place].push((change, run));
            }
            self.findings.extend(run.findings.iter().cloned());
        }
        self.changes = groups.iter().map(|group| merged(group)).collect();
        for run in runs.iter().filter(|run| run.environment.is_some()) {
            let set = run.set.as_ref().map(|set| format!(" ({set})")).unwrap_or_default();
            let counts = if run.refused { "has errors".into() } else { run.planned() };
            self.findings.push(format!("{}{set}: {counts}.", name(run)));
        }
        self.names = KindNames::among(self.changes.iter().map(|change| &change.id.kind));
        self.unchanged = runs.iter().map(|run| run.unchanged).sum();
        self.refused = runs.iter().any(|run| run.refused);
        Self { runs: Some(runs), ..self }
    }
}

fn name(run: &Report) -> &str {
    run.environment.as_deref().unwrap_or_default()
}

/// The first of the same changes. An effect that not all of them have says where it is.
fn merged(group: &[Occurrence]) -> Change {
    let (first, run) = group[0];
    if run.environment.is_none() {
        return first.clone();
    }
    let (mut places, mut effects) = (Vec::new(), BTreeMap::<_, (&Effect, Vec<_>)>::new());
    for (change, run) in group {
        places.push(match &change.id.namespace {
            Some(namespace) if change.id != first.id => format!("{} (namespace {namespace})", name(run)),
            _ => name(run).into(),
        });
        for effect in &change.effects {
            let key = (effect.r#type, without_namespace(&effect.message, run));
            effects.entry(key).or_insert((effect, Vec::new())).1.push(name(run));
        }
    }
    let located = |(effect, names): (&Effect, Vec<&str>)| match names.len() < group.len() {
        true => Effect { message: format!("in {}: {}", names.join(", "), effect.message), ..effect.clone() },
        false => effect.clone(),
    };
    let notes = [vec![Note::InEnvironments(places)], first.notes.clone()].concat();
    Change { notes, effects: effects.into_values().map(located).collect(), ..first.clone() }
}

/// A change's step and the lines that it changes, less what must differ between sets.
fn gist(change: &Change, run: &Report) -> String {
    let namespace = run.set.as_ref().map(|set| &set.namespace).filter(|it| change.id.namespace.as_ref() == Some(it));
    let own_namespace = namespace.map(|name| format!("  namespace: {name}"));
    let mut hunks = change.delta.as_ref().map(|delta| delta.hunks.clone()).unwrap_or_default();
    for hunk in &mut hunks {
        let mut is_in_metadata = false;
        hunk.lines.retain(|line| {
            let text = String::from_iter(line.spans.iter().map(|span| span.text.as_str()));
            if hunk.path.is_empty() && !text.starts_with(' ') {
                is_in_metadata = text == "metadata:";
            }
            let is_mark = [PART_OF, STAMP].iter().any(|key| text.trim_start().starts_with(key));
            !(line.sign == Sign::Context || is_mark || is_in_metadata && Some(text) == own_namespace)
        });
    }
    let step = text::change(&Change { delta: None, effects: Vec::new(), ..change.clone() }, &Report::default());
    format!("{} {}{}", change.api_version, without_namespace(&step, run), text::plain_diff(&hunks))
}

fn without_namespace(text: &str, run: &Report) -> String {
    run.set.as_ref().map_or(text.into(), |set| text.replace(&format!(" {}/", set.namespace), " /"))
}
