//! The clusters and the sets that a command covers.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use super::Graph;
use crate::model::words::{did_you_mean, quoted, some_of};
use crate::model::{self, Code, Glob, Problem, Problems};
use crate::template::{ClusterEntry, SetEntry, Stack, own_name};

/// One `--only` that is for a Stack.
#[derive(Clone, Debug)]
pub enum Selector {
    Set(Glob),
    Cluster(Glob),
    /// For the releases of a helmfile.
    Labels(model::Selector),
}

/// Of each type, one selector must match, if there is any.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    sets: Vec<Glob>,
    clusters: Vec<Glob>,
    labels: Vec<model::Selector>,
    /// The sets that have these labels, by their clusters. One name may have other labels on each.
    labelled: BTreeMap<String, BTreeSet<String>>,
    /// The only sets that count, if a branch touches just these.
    among: Option<BTreeSet<String>>,
}

/// A selected cluster with all its sets, since those that are not selected may have taken objects over.
pub struct ClusterSets {
    pub cluster: ClusterEntry,
    pub sets: Vec<SetEntry>,
}

impl FromStr for Selector {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once(':').map(|(kind, glob)| (kind.trim(), glob.trim())) {
            Some(("set", glob)) if !glob.is_empty() => Ok(Self::Set(Glob::new(glob))),
            Some(("cluster", glob)) if !glob.is_empty() => Ok(Self::Cluster(Glob::new(glob))),
            Some(("label", text)) if !text.is_empty() => {
                model::Selector::parse(text).map(Self::Labels).map_err(|_| "write label:KEY=VALUE,KEY!=VALUE")
            }
            _ => Err("write set:GLOB or cluster:GLOB"),
        }
    }
}

impl FromIterator<Selector> for Selection {
    fn from_iter<T: IntoIterator<Item = Selector>>(selectors: T) -> Self {
        let mut selection = Self::default();
        for selector in selectors {
            match selector {
                Selector::Set(glob) => selection.sets.push(glob),
                Selector::Cluster(glob) => selection.clusters.push(glob),
                Selector::Labels(labels) => selection.labels.push(labels),
            }
        }
        selection
    }
}

impl Selection {
    pub fn has_set(&self, cluster: &ClusterEntry, name: &str) -> bool {
        let is_among = self.among.as_ref().is_none_or(|names| names.contains(name));
        let is_labelled =
            self.labels.is_empty() || self.labelled.get(&cluster.name).is_some_and(|it| it.contains(name));
        is_among && is_labelled && (has(&self.sets, name) || has(&self.sets, own_name(name)))
    }

    fn has_cluster(&self, cluster: &ClusterEntry) -> bool {
        has(&self.clusters, &cluster.name) && (self.labels.is_empty() || self.labelled.contains_key(&cluster.name))
    }

    pub fn narrow(&mut self, names: BTreeSet<String>) {
        self.among = Some(names);
    }

    pub fn find_labelled(&mut self, stack: &Stack) -> Result<(), Problem> {
        if self.labels.is_empty() {
            return Ok(());
        }
        if stack.clusters.iter().all(|cluster| stack.foreign_sets(cluster).is_none()) {
            return Err(labels_need_helmfile());
        }
        for cluster in stack.clusters.iter().filter(|cluster| has(&self.clusters, &cluster.name)) {
            for set in stack.foreign_sets(cluster).into_iter().flatten() {
                if self.labels.iter().any(|selector| selector.matches(&set.labels)) {
                    self.labelled.entry(cluster.name.clone()).or_default().insert(set.name.clone());
                }
            }
        }
        if self.labelled.is_empty() {
            let problem = Problem::new(Code::NotFound, "--only label: matches no release");
            return Err(problem.hint("`helmfile list` shows their labels"));
        }
        Ok(())
    }

    /// For a command that is about one set.
    pub fn refuse_any(&self) -> Result<(), Problem> {
        if !self.labels.is_empty() {
            return Err(labels_need_helmfile());
        }
        let problem = Problem::new(Code::Usage, "--only set: and --only cluster: are for a Stack");
        if self.sets.is_empty() && self.clusters.is_empty() { Ok(()) } else { Err(problem.hint("leave them out")) }
    }

    /// In the order of their stages.
    pub fn clusters(&self, stack: &Stack) -> Result<Vec<ClusterSets>, Problems> {
        let mut problems = unmatched("cluster", &self.clusters, stack.clusters.iter().map(|it| &*it.name).collect());
        let mut selected = Vec::new();
        for cluster in stack.clusters.iter().filter(|cluster| self.has_cluster(cluster)) {
            match stack.sets_on(cluster) {
                Ok(sets) => selected.push(ClusterSets { cluster: cluster.clone(), sets }),
                Err(Problems(found)) => {
                    problems.extend(found.into_iter().map(|it| it.about(format!("for the cluster {}", cluster.name))));
                }
            }
        }
        selected.sort_by_key(|it| it.cluster.stage);
        Problems(problems).or(selected)
    }

    /// The errors for selectors that match neither a set of the Stack nor one of those that have left it.
    pub fn unmatched_sets<'a>(&self, stack: &'a Stack, removed: impl Iterator<Item = &'a str>) -> Vec<Problem> {
        let names = stack.set_names().chain(removed).flat_map(|name| [name, own_name(name)]);
        unmatched("set", &self.sets, Vec::from_iter(BTreeSet::from_iter(names)))
    }
}

impl ClusterSets {
    /// Without the other sets. Those that stay still go in the same order.
    pub fn only(&self, stays: impl Fn(&str) -> bool) -> Self {
        let graph = self.graph();
        let mut sets = Vec::new();
        for (index, set) in self.sets.iter().enumerate().filter(|(_, set)| stays(&set.name)) {
            let needs = graph.before(index).iter().map(|needed| self.sets[*needed].name.clone()).collect();
            sets.push(SetEntry { needs, ..set.clone() });
        }
        Self { cluster: self.cluster.clone(), sets }
    }

    pub(super) fn graph(&self) -> Graph {
        Graph::new(self.sets.iter().map(|set| (&*set.name, &set.needs)))
    }
}

fn labels_need_helmfile() -> Problem {
    Problem::new(Code::Usage, "here --only label: is for the releases of a helmfile")
        .hint("use set:GLOB or cluster:GLOB")
}

fn has(globs: &[Glob], name: &str) -> bool {
    globs.is_empty() || globs.iter().any(|glob| glob.matches(name))
}

fn unmatched(kind: &str, globs: &[Glob], names: Vec<&str>) -> Vec<Problem> {
    let problem = |glob: &Glob| {
        let hint = did_you_mean(&glob.to_string(), names.iter().copied());
        Problem::new(Code::NotFound, format!("--only {} matches no {kind}", quoted(&format!("{kind}:{glob}"))))
            .hint(hint.unwrap_or_else(|| format!("the Stack has {}", some_of(&names))))
    };
    globs.iter().filter(|glob| !names.iter().any(|name| glob.matches(name))).map(problem).collect()
}
