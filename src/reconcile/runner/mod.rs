//! Reads what a controller asks for, makes its writes, and repeats until it has none. It prints nothing.

mod send;
mod settle;
mod source_watches;
mod watch;
mod write_history;

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;

use super::{Controller, Finding, ObservedState, Source};
use crate::cluster::Cluster;
use crate::model::{Change, Discovery, Live, Problem, Query, Target};

#[derive(Clone)]
pub struct Runner {
    pub cluster: Cluster,
    pub dry_run: bool,
    /// Also show the bodies of creates and destroys.
    pub verbose: bool,
    /// How long a watch waits for its first list before it goes on without.
    pub timeout: Duration,
}

/// Everything from one reading of the cluster until the controller had settled.
#[derive(Debug, Default)]
pub struct Round {
    /// One for each object, however many writes it took.
    pub changes: Vec<Change>,
    pub unchanged: usize,
    pub findings: Vec<Finding>,
    pub warnings: Vec<Problem>,
    pub errors: Vec<Problem>,
    /// In a watch: the errors of the round before have all cleared.
    pub recovered: bool,
}

impl Runner {
    /// Reads whatever the controller wants and the state lacks.
    async fn read(&self, controller: &dyn Controller, state: &mut ObservedState) {
        loop {
            let wanted: BTreeSet<_> = controller.sources(state).into_iter().filter(|it| !state.has_read(it)).collect();
            if wanted.is_empty() {
                return;
            }
            let readings = join_all(wanted.iter().map(|source| self.read_source(source, &state.discovery))).await;
            for (source, reading) in wanted.iter().zip(readings) {
                state.record(source, reading);
            }
        }
    }

    async fn read_source(&self, source: &Source, discovery: &Discovery) -> Result<Vec<Live>, Problem> {
        let query = query(source, discovery)?;
        let Some(name) = &source.name else {
            return self.cluster.list(&query).await.map_err(|error| error.problem(format!("list {query}")));
        };
        let target = Target::new(&query.resource, source.namespace.as_deref(), name);
        if !source.is_addressable() {
            return Ok(Vec::new());
        }
        let object = if source.metadata_only {
            self.cluster.get_metadata(&target).await
        } else {
            self.cluster.get(&target).await
        };
        object.map(Vec::from_iter).map_err(|error| source.concerning(error.problem(format!("get {source}"))))
    }
}

fn query(source: &Source, discovery: &Discovery) -> Result<Query, Problem> {
    let resource = discovery.find(&source.gvk).ok_or_else(|| source.unserved())?;
    let query = Query { metadata_only: source.metadata_only, ..Query::new(resource, source.namespace.as_deref()) };
    Ok(match &source.name {
        Some(name) => query.field("metadata.name", name),
        None => query,
    })
}
