//! Which parts of a plan's diffs are shown with their steps, and which once for many.

use std::collections::{BTreeMap, HashMap};

use super::{Detail, Report};
use kubeplan::model::words::count;
use kubeplan::model::{Action, Change, Hunk, Note, ObjectId, Outcome};

pub struct Layout<'a> {
    /// One for each change of the report.
    pub steps: Vec<StepDiff>,
    pub shared: Vec<Shared<'a>>,
    /// One line for each owner from which objects are adopted as they are.
    pub adoptions: Vec<String>,
}

#[derive(Default)]
pub struct StepDiff {
    pub hunks: Vec<Hunk>,
    pub has_shared: bool,
    /// It is among the `adoptions`, and is not listed.
    pub is_counted: bool,
}

/// The changes to labels and annotations that are the same in these objects.
pub struct Shared<'a> {
    pub objects: Vec<&'a ObjectId>,
    pub hunks: Vec<Hunk>,
}

pub fn layout(report: &Report) -> Layout<'_> {
    let is_counted = |change: &Change| {
        let is_plain = change.notes.iter().all(|note| matches!(note, Note::Adopted(_) | Note::InRuns(_)));
        let has_no_news = change.effects.is_empty() && change.drift.is_empty() && change.outcome != Outcome::Failed;
        report.detail != Detail::Full
            && change.action == Action::Update
            && change.only_changes_owner()
            && is_plain
            && has_no_news
    };
    let mut owners = BTreeMap::<_, usize>::new();
    for owner in report.every_change().filter(|change| is_counted(change)).filter_map(Change::adopted_from) {
        *owners.entry(owner).or_default() += 1;
    }
    let adoption = |(owner, number)| {
        format!("{} adopted from {owner}, with no other change; --full lists them", count(number, "object"))
    };
    let adoptions = owners.into_iter().map(adoption).collect();
    let mut briefs = Vec::new();
    for change in &report.changes {
        let is_brief = report.detail == Detail::Brief && !is_counted(change);
        briefs.push(if is_brief { change.delta.as_ref().and_then(|delta| delta.brief.as_ref()) } else { None });
    }
    let mut holders = HashMap::<&Hunk, Vec<usize>>::new();
    let mut in_order = Vec::new();
    for (index, brief) in briefs.iter().enumerate() {
        for mark in brief.iter().flat_map(|brief| &brief.marks) {
            let holders = holders.entry(mark).or_default();
            holders.push(index);
            if holders.len() == 2 {
                in_order.push(mark);
            }
        }
    }
    let mut steps = Vec::new();
    for (change, brief) in report.changes.iter().zip(briefs) {
        let has_shared = brief.is_some_and(|brief| brief.marks.iter().any(|mark| holders[mark].len() > 1));
        let hunks = match (brief, &change.delta) {
            (Some(brief), _) if has_shared || change.id.kind.is_crd() => {
                let own = brief.marks.iter().filter(|mark| holders[mark].len() == 1);
                [joined(own), brief.rest.clone()].concat()
            }
            (_, Some(delta)) if report.detail != Detail::Summary => delta.hunks.clone(),
            _ => Vec::new(),
        };
        steps.push(StepDiff { hunks, has_shared, is_counted: is_counted(change) });
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for mark in in_order {
        groups.entry(&holders[mark]).or_default().push(mark);
    }
    let shared = |(indexes, marks): (&Vec<usize>, Vec<&Hunk>)| Shared {
        objects: indexes.iter().map(|index| &report.changes[*index].id).collect(),
        hunks: joined(marks.into_iter()),
    };
    Layout { steps, adoptions, shared: groups.into_iter().map(shared).collect() }
}

/// Hunks of one map that follow each other get one heading.
fn joined<'a>(hunks: impl Iterator<Item = &'a Hunk>) -> Vec<Hunk> {
    let mut joined: Vec<Hunk> = Vec::new();
    for hunk in hunks {
        match joined.last_mut() {
            Some(last) if last.path == hunk.path && !hunk.path.contains(", line ") => {
                last.lines.extend(hunk.lines.clone())
            }
            _ => joined.push(hunk.clone()),
        }
    }
    joined
}
