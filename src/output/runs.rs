//! The plans of several environments, or of a Stack's sets, as one report.

use std::collections::{BTreeMap, HashMap};

use super::{Report, text};
use kubeplan::model::words::{count, some_of};
use kubeplan::model::{Change, Effect, KindNames, Note, Outcome, PART_OF, Sign};
use kubeplan::ops::{RunName, SetResult};
use kubeplan::plan::fields::restart::STAMP;

/// A change, and the run that has it.
type Occurrence<'a> = (&'a Change, &'a Report);

impl Report {
    /// A change that several runs have is shown once, with their names.
    pub fn of_runs(mut self, runs: Vec<Self>) -> Self {
        let mut indexes = HashMap::new();
        let mut groups = Vec::<Vec<Occurrence>>::new();
        let mut findings = BTreeMap::<_, Vec<_>>::new();
        for run in by_set(&runs) {
            for change in &run.changes {
                let index = *indexes.entry(dedup_key(change, run)).or_insert(groups.len());
                if index == groups.len() {
                    groups.push(Vec::new());
                }
                groups[index].push((change, run));
            }
            self.preface.extend(run.preface.iter().map(|line| format!("{}: {line}", name(run))));
            for finding in run.remarks() {
                findings.entry(finding).or_default().extend(run.in_stack.as_ref());
            }
        }
        for (finding, names) in findings {
            self.findings.push(after_names(&names, &finding));
        }
        self.comparison.charts.extend(runs.iter().flat_map(|run| run.comparison.charts.clone()));
        self.comparison.other_changes = each_once(&runs, |run| &run.comparison.other_changes);
        self.comparison.unknown = each_once(&runs, |run| &run.comparison.unknown);
        let mut previous_set = None;
        for (index, group) in groups.iter().enumerate() {
            let (_, run) = group[0];
            if let Some(name) = set(run)
                && previous_set != Some(name)
            {
                self.sections.insert(index, name.into());
            }
            previous_set = set(run);
        }
        self.changes = groups.iter().map(|group| merged(group)).collect();
        for of_cluster in runs.chunk_by(|a, b| cluster(a) == cluster(b)) {
            self.findings.extend(cluster_line(of_cluster));
            self.findings.extend(of_cluster.iter().filter(|run| !has_failed(run)).filter_map(run_line));
        }
        // In a log, the last lines are the ones that are read.
        self.findings.extend(runs.iter().filter(|run| has_failed(run)).filter_map(run_line));
        self.names = KindNames::among(self.changes.iter().map(|change| &change.id.kind));
        self.unchanged = runs.iter().map(|run| run.unchanged).sum();
        self.pending = runs.iter().map(|run| run.pending).sum();
        // A set may be refused under its lock, when others have run.
        let has_written =
            |run: &Report| run.changes.iter().any(|it| matches!(it.outcome, Outcome::Done | Outcome::Failed));
        self.refused |= runs.iter().any(|run| run.refused) && !runs.iter().any(has_written);
        Self { runs: Some(runs), ..self }
    }
}

/// Each text with the runs that have it.
fn each_once(runs: &[Report], texts: impl Fn(&Report) -> &Vec<String>) -> Vec<String> {
    let mut names = BTreeMap::<_, Vec<_>>::new();
    for run in runs {
        for text in texts(run) {
            names.entry(text).or_default().extend(run.label());
        }
    }
    names.into_iter().map(|(text, names)| after_names(&names, text)).collect()
}

fn after_names(names: &[impl ToString], text: &str) -> String {
    if names.is_empty() { text.into() } else { format!("{}: {text}", some_of(names)) }
}

fn has_failed(run: &Report) -> bool {
    run.refused || run.result == SetResult::Failed
}

fn name(run: &Report) -> String {
    run.label().unwrap_or_default()
}

fn cluster(run: &Report) -> Option<&str> {
    run.in_stack.as_ref().map(|name| &*name.cluster)
}

fn set(run: &Report) -> Option<&str> {
    run.in_stack.as_ref().map(|name| &*name.set)
}

/// The runs of one set follow each other.
fn by_set(runs: &[Report]) -> Vec<&Report> {
    let mut indexes = HashMap::new();
    let mut sorted = Vec::from_iter(runs);
    for (index, run) in runs.iter().enumerate() {
        indexes.entry(set(run)).or_insert(index);
    }
    sorted.sort_by_key(|run| indexes[&set(run)]);
    sorted
}

fn cluster_line(runs: &[Report]) -> Option<String> {
    let Report { in_stack, context, server, .. } = runs.first()?;
    let RunName { cluster, stage, .. } = in_stack.as_ref()?;
    let place = if server.is_empty() { String::new() } else { format!(", context {context} ({server})") };
    let sets = count(runs.len(), "set");
    let idle = runs.iter().filter(|run| run_line(run).is_none()).count();
    Some(format!("Stage {stage}, cluster {cluster}{place}: {sets}, {idle} with no changes."))
}

/// `None` for a set of a Stack that has nothing to do.
fn run_line(run: &Report) -> Option<String> {
    let counts = match run.result {
        _ if run.refused => "has errors".into(),
        SetResult::Failed => format!("failed; {}", run.done()),
        _ if run.in_stack.is_some() && run.has_no_changes() => return None,
        SetResult::Planned => run.planned(),
        SetResult::Done => format!("done; {}", run.done()),
        SetResult::NotStarted => format!("not started; {}", run.planned()),
    };
    let set = run.set.as_ref().map(|set| format!(" ({set})")).unwrap_or_default();
    Some(format!("{}{set}: {counts}.", run.label()?))
}

/// The first of the same changes. An effect that not all of them have says where it is.
fn merged(group: &[Occurrence]) -> Change {
    let (first, run) = group[0];
    if run.label().is_none() {
        return first.clone();
    }
    let mut places = Vec::new();
    let mut effects = BTreeMap::<_, (&Effect, Vec<_>)>::new();
    for (change, run) in group {
        places.push(match &change.id.namespace {
            Some(namespace) if change.id != first.id => format!("{} (namespace {namespace})", name(run)),
            _ => name(run),
        });
        for effect in &change.effects {
            let key = (effect.r#type, without_namespace(&effect.message, run));
            effects.entry(key).or_insert((effect, Vec::new())).1.push(name(run));
        }
    }
    let located = |(effect, names): (&Effect, Vec<String>)| {
        if names.len() < group.len() {
            Effect { message: format!("in {}: {}", names.join(", "), effect.message), ..effect.clone() }
        } else {
            effect.clone()
        }
    };
    let notes = [vec![Note::InRuns(places)], first.notes.clone()].concat();
    Change { notes, effects: effects.into_values().map(located).collect(), ..first.clone() }
}

/// A change's step and the lines that it changes, less what must differ between sets.
fn dedup_key(change: &Change, run: &Report) -> String {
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
    let set = set(run);
    let outcome = change.outcome;
    let version = &change.api_version;
    format!("{set:?} {outcome:?} {version} {}{}", without_namespace(&step, run), text::plain_diff(&hunks))
}

fn without_namespace(text: &str, run: &Report) -> String {
    run.set.as_ref().map_or(text.into(), |set| text.replace(&format!(" {}/", set.namespace), " /"))
}
