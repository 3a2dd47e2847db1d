//! A Stack, and the part of it that is asked for.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::{ClusterSets, Selection};
use crate::model::words::some_of;
use crate::model::{Code, Problem, Problems};
use crate::ops::offline::{Loaded, OfflineSet};
use crate::ops::{Connector, RunName};
use crate::plan::StackMembership;
use crate::template::{ClusterEntry, RootFiles, SetEntry, Stack};

/// What a command with no cluster calls the current context.
const CURRENT: &str = "current";

pub struct Scope {
    pub stack: Stack,
    pub selection: Selection,
    pub clusters: Vec<ClusterSets>,
    /// The `-n`. It is for the sets that have no other.
    pub namespace: Option<String>,
    /// The `-e` is for the clusters that have no other, by their names.
    takes_environment: Vec<String>,
}

impl Scope {
    /// For a command that uses the clusters.
    pub fn online(files: RootFiles, selection: &Selection, connector: &Connector) -> Result<Self, Problems> {
        let stack = Stack::of(files)?;
        if connector.credentials.context.is_some() && !stack.takes_current_context() {
            let problem = Problem::new(Code::Usage, "--context is not for a Stack that lists its clusters");
            return Err(problem.hint("select clusters with --only cluster:NAME").into());
        }
        let current = if stack.takes_current_context() { connector.context_name()? } else { String::new() };
        let scope = Self::new(stack, &current, selection, connector.namespace.clone())?;
        connector.warn(scope.stack.warnings.clone());
        scope.check_sandbox(connector)?;
        Ok(scope)
    }

    pub fn offline(files: RootFiles, selection: &Selection, namespace: Option<String>) -> Result<Self, Problems> {
        Self::new(Stack::of(files)?, CURRENT, selection, namespace)
    }

    pub fn check_sandbox(&self, connector: &Connector) -> Result<(), Problem> {
        let names = Vec::from_iter(self.clusters.iter().map(|it| &it.cluster.name));
        if !connector.sandbox || names.len() == 1 {
            return Ok(());
        }
        let problem = Problem::new(Code::Usage, "--sandbox is one cluster, and more of the Stack's are selected");
        Err(problem.hint(format!("select one with --only cluster:NAME: {}", some_of(&names))))
    }

    /// Renders all the sets of a cluster offline and in parallel, each knowing the CRDs of those that it needs.
    pub fn render(
        &self,
        on: &ClusterSets,
        load: impl Fn(OfflineSet) -> Result<Loaded, Problems> + Sync,
    ) -> Vec<Result<Loaded, Problems>> {
        let namespace = self.namespace.as_deref();
        let work = |index: usize, earlier: Vec<&(_, Vec<Arc<Value>>)>| {
            let needed_crds = earlier.iter().flat_map(|(_, crds)| crds.iter().cloned()).collect();
            let result = load(OfflineSet::in_stack(&on.sets[index], namespace, needed_crds));
            let manifests = result.iter().flat_map(|loaded| &loaded.rendered.manifests);
            let crds =
                manifests.filter(|it| it.gvk.group_kind().is_crd()).map(|crd| Arc::new(crd.body.clone())).collect();
            (result, crds)
        };
        let results = tokio::task::block_in_place(|| on.graph().map(work));
        results.into_iter().map(|(result, _)| result).collect()
    }

    /// The same for the selected sets. Of the others, only those are rendered whose kinds a chart may ask for.
    pub fn render_selected(&self, on: &ClusterSets) -> Vec<(SetEntry, Result<Loaded, Problems>)> {
        let render = |on: &ClusterSets| {
            Vec::from_iter(on.sets.iter().cloned().zip(self.render(on, |set| set.load()?.without_errors())))
        };
        let mut results = render(&on.only(|name| self.selection.has_set(&on.cluster, name)));
        let asking = results.iter().filter(|(_, result)| result.as_ref().map_or(true, Loaded::asks_cluster));
        let needed = asking.flat_map(|(entry, _)| entry.needs.clone());
        let lacking = BTreeSet::from_iter(needed.filter(|name| !self.selection.has_set(&on.cluster, name)));
        if !lacking.is_empty() {
            results = render(&on.only(|name| self.selection.has_set(&on.cluster, name) || lacking.contains(name)));
            results.retain(|(entry, _)| self.selection.has_set(&on.cluster, &entry.name));
        }
        results
    }

    /// The mistakes in the flags that show once the sets have been opened. `removed` are the sets that have left.
    pub fn unused_flags<'a>(&'a self, removed: impl Iterator<Item = &'a str>) -> Vec<Problem> {
        [self.selection.unmatched_sets(&self.stack, removed), self.stack.unused_variables()].concat()
    }

    /// What the inventories on a cluster say of this Stack.
    pub fn membership(&self, cluster: &ClusterEntry) -> StackMembership {
        let environment = match self.stack.generated() {
            Some(generated) => generated.environment.as_ref(),
            None if self.takes_environment.contains(&cluster.name) => cluster.environment.as_ref(),
            None => None,
        };
        let flags = environment.map(|name| format!("-e {name}")).into_iter();
        let flags = Vec::from_iter(flags.chain(self.namespace.iter().map(|name| format!("-n {name}")))).join(" ");
        let cluster = if cluster.is_listed { cluster.name.clone() } else { String::new() };
        StackMembership { name: self.stack.name.clone(), flags, cluster, ..StackMembership::default() }
    }

    fn new(
        mut stack: Stack,
        current: &str,
        selection: &Selection,
        namespace: Option<String>,
    ) -> Result<Self, Problems> {
        if stack.options.name.is_some() {
            let problem = Problem::new(Code::Usage, "--name is not for a Stack, which names its sets");
            return Err(problem.hint("select sets with --only set:NAME").into());
        }
        stack.add_current_context(current);
        let mut selection = selection.clone();
        selection.find_labelled(&stack)?;
        let given = stack.options.environment.clone();
        let mut takes_environment = Vec::new();
        for cluster in stack.clusters.iter_mut().filter(|cluster| cluster.environment.is_none()) {
            cluster.environment.clone_from(&given);
            takes_environment.push(cluster.name.clone());
        }
        let clusters = selection.clusters(&stack)?;
        let other = clusters.iter().map(|it| &it.cluster).find(|cluster| cluster.environment != given);
        if !stack.options.side.is_base()
            && let Some((given, cluster)) = given.as_ref().zip(other)
        {
            let message = format!("-e is {given}, but the Stack gives the cluster {} another `env`", cluster.name);
            return Err(Problem::new(Code::Usage, message).hint("select clusters with --only cluster:NAME").into());
        }
        Ok(Self { stack, selection, clusters, namespace, takes_environment })
    }
}

pub fn run_name(cluster: &ClusterEntry, set: &str) -> RunName {
    RunName { cluster: cluster.name.clone(), set: set.into(), stage: cluster.stage + 1 }
}
