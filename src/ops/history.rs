//! Reads the revisions of a set, or of all those of a Stack.

use std::sync::Arc;

use futures::future::join_all;
use serde_json::{Map, Value};

use super::run::{ClusterRuns, Run, Stage};
use super::stack::{self, Scope, Selection};
use super::{Connector, SetOutcome, Sets};
use crate::history::History;
use crate::model::{KindNames, Problem, Problems};
use crate::sync::{Fault, RunContext, SetHeader, Settings};

pub struct Histories {
    /// `None` for a Template.
    pub stack: Option<String>,
    pub sets: Vec<(SetOutcome, Result<SetHistory, Fault>)>,
    /// Those that are no single set's.
    pub errors: Vec<Problem>,
}

pub struct SetHistory {
    pub history: History,
    /// Those of the revision that was asked for, whose changes are in the outcome.
    pub variables: Map<String, Value>,
}

/// With a `revision`, of one set only.
pub async fn read(
    sets: Sets,
    selection: &Selection,
    revision: Option<u32>,
    settings: Settings,
    connector: &Connector,
) -> Result<Histories, Problems> {
    let (stack, mut clusters, errors) = match sets {
        Sets::One(subject) => {
            selection.refuse_any()?;
            (None, vec![ClusterRuns::of_one(subject, connector).await?], Vec::new())
        }
        Sets::Stack(files) => {
            let scope = Scope::online(*files, selection, connector)?;
            let (clusters, errors) = stack::open_existing(&scope, connector).await;
            if revision.is_some() {
                stack::require_one_set(&clusters, "--revision")?;
            }
            (Some(scope.stack.name), clusters, errors)
        }
    };
    for cluster in &mut clusters {
        cluster.runs.retain(|run| run.is_selected);
    }
    let read_one = async |cluster: &ClusterRuns, context: &RunContext| {
        let history = History::require(&context.cluster, &context.set).await?;
        let content = match revision {
            Some(number) => Some(history.read(&context.cluster, history.find(number)?, &context.registry).await?),
            None => None,
        };
        if stack.is_none()
            && history.is_empty()
            && let Some(session) = &cluster.session
            && SetHeader::read(&context.cluster, &context.set).await?.inventory.is_none()
        {
            return Err(session.no_such_set(&context.set).into());
        }
        Ok((history, content))
    };
    let results = read_each(&clusters, settings, read_one).await;
    let mut sets = Vec::new();
    for (Run { mut outcome, .. }, result) in clusters.iter_mut().flat_map(|it| it.runs.drain(..)).zip(results) {
        let result =
            result.unwrap_or_else(|| Err(Problems(outcome.errors.clone()).into())).map(|(history, content)| {
                let (Some(content), Some(revision)) = (content, revision.and_then(|number| history.find(number).ok()))
                else {
                    return SetHistory { history, variables: Map::new() };
                };
                outcome.changes = content.changes(revision);
                outcome.names = KindNames::among(outcome.changes.iter().map(|change| &change.id.kind));
                outcome.unchanged = revision.summary.unchanged;
                outcome.pending = revision.summary.pending;
                SetHistory { history, variables: content.variables }
            });
        sets.push((outcome, result));
    }
    Ok(Histories { stack, sets, errors })
}

/// One result for each run of each cluster, all read at once. A set that is not open, or has left its Stack, has none.
pub(super) async fn read_each<T>(
    clusters: &[ClusterRuns],
    settings: Settings,
    read: impl AsyncFn(&ClusterRuns, &RunContext) -> Result<T, Fault>,
) -> Vec<Option<Result<T, Fault>>> {
    let of_run = async |cluster: &ClusterRuns, run: &Run| {
        if run.is_removed {
            return None;
        }
        let Stage::Opened(set, _) = &run.stage else { return None };
        let session = cluster.session.as_ref()?;
        Some(read(cluster, &session.context_for(set.clone(), settings, Arc::new(drop))).await)
    };
    let runs = clusters.iter().flat_map(|cluster| cluster.runs.iter().map(move |run| (cluster, run)));
    join_all(runs.map(|(cluster, run)| of_run(cluster, run))).await
}
