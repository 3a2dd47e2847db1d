//! Opens a Stack's sets, and connects to its clusters: once each.

use std::io::{self, IsTerminal};

use futures::future::join_all;
use futures::{StreamExt, stream};

use super::Scope;
use crate::cli::session::{ClusterFlags, Session};
use crate::model::words::shell_word;
use crate::model::{Code, Problem, Problems, SetId};
use crate::output::Ui;
use crate::plan::{ClusterId, Inventories, StackMark};
use crate::stack::{ClusterSets, Departed, find_inventories};
use crate::sync::Fault;
use crate::template::{Source, parallel};

/// How many clusters are logged in to at once.
const LOGINS: usize = 16;

/// One for each selected cluster.
#[derive(Default)]
pub struct Connected {
    /// `None` if the cluster cannot be used.
    pub link: Option<(Session, ClusterId)>,
    /// One for each of its sets.
    pub sets: Vec<Result<Located, Problems>>,
    pub departed: Vec<Departed>,
    pub inventories: Inventories,
}

pub struct Located {
    pub source: Source,
    pub set: SetId,
}

/// The errors are those of whole clusters, and of the flags. The other clusters can still be used.
pub async fn connect(scope: &Scope, flags: &ClusterFlags, ui: &Ui) -> (Vec<Connected>, Vec<Problem>) {
    let open = |on: &ClusterSets| parallel::map(&on.sets, |set| Source::open(set.options.clone()));
    let sources = tokio::task::block_in_place(|| Vec::from_iter(scope.clusters.iter().map(open)));
    // A login at a terminal may ask something.
    let at_once = if io::stdin().is_terminal() { 1 } else { LOGINS };
    let log_in = async |on: &ClusterSets| flags.for_cluster(&on.cluster).connect(&[], ui).await;
    let sessions: Vec<_> = stream::iter(&scope.clusters).map(log_in).buffered(at_once).collect().await;
    let clusters = scope.clusters.iter().zip(sources).zip(sessions);
    let results =
        join_all(clusters.map(|((on, sources), session)| reach(scope, on, flags, sources, session, ui))).await;

    let usable = scope.clusters.iter().zip(&results).filter(|(_, result)| result.is_ok());
    let others: String =
        usable.map(|(on, _)| format!(" --only {}", shell_word(&format!("cluster:{}", on.cluster.name)))).collect();
    let (mut all, mut errors) = (Vec::new(), Vec::new());
    for (on, result) in scope.clusters.iter().zip(results) {
        all.push(result.unwrap_or_else(|fault| {
            errors.extend(unusable(&on.cluster.name, fault, &others));
            Connected { sets: on.sets.iter().map(|_| Err(Problems::default())).collect(), ..Connected::default() }
        }));
    }
    if errors.is_empty() {
        errors = scope.unused_flags(all.iter().flat_map(|it| &it.departed).map(|departed| &*departed.set.name));
    }
    errors.extend(duplicates(scope, &mut all));
    (all, errors)
}

async fn reach(
    scope: &Scope,
    on: &ClusterSets,
    flags: &ClusterFlags,
    sources: Vec<Result<Source, Problems>>,
    session: Result<Session, Problem>,
    ui: &Ui,
) -> Result<Connected, Fault> {
    let (session, mut sets) = (session?, Vec::new());
    for (entry, source) in on.sets.iter().zip(sources) {
        sets.push(source.and_then(|source| {
            on.cluster.check_pins(if flags.sandbox { &[] } else { source.contexts() })?;
            Ok(Located { set: source.set(entry.namespace.as_deref(), &session.namespace)?, source })
        }));
    }
    // Where a set cannot be opened, its namespace is unknown.
    let is_current = |stored: &SetId| {
        let mut current = on.sets.iter().zip(&sets);
        current.any(|(entry, set)| entry.name == stored.name && set.as_ref().map_or(true, |it| it.set == *stored))
    };
    let namespaces = sets.iter().flatten().map(|it| &*it.set.namespace).chain([&*session.namespace]).collect();
    let (cluster, mark) =
        (&session.cluster, StackMark { context_namespace: session.namespace.clone(), ..scope.mark(&on.cluster) });
    let (discovery, id, inventories) =
        tokio::join!(cluster.cached_discovery(), session.identify(), find_inventories(cluster, &mark, namespaces));
    discovery.map_err(|error| Fault::unless_stopped(&error, error.problem("use the cluster")))?;
    let (inventories, warning) = inventories?;
    let clusters = Vec::from_iter(scope.stack.clusters.iter().map(|cluster| &*cluster.name));
    let departed = Departed::among(&inventories, |set, stored| mark.covers(stored, &clusters) && !is_current(set));
    ui.warn_all(warning.map(|warning| warning.about(format!("in {}", on.cluster.name))));
    Ok(Connected { link: Some((session, id?)), sets, departed, inventories })
}

/// `others` are the flags that select the clusters which can be used.
fn unusable(name: &str, fault: Fault, others: &str) -> Vec<Problem> {
    let Fault::Failed(Problems(mut problems)) = fault else { return vec![Fault::interrupted()] };
    for problem in &mut problems {
        *problem = problem.clone().about(format!("the cluster {name}"));
        if !others.is_empty() {
            // Its own hint may name --context, which a Stack does not take.
            let own = problem.hint.take().map(|hint| hint.replace("--context", "the cluster's `context`") + "; ");
            problem.hint = Some(format!("{}to leave it out, pass{others}", own.unwrap_or_default()));
        }
    }
    problems
}

/// Two contexts may lead to one cluster. The second is then not planned.
fn duplicates(scope: &Scope, all: &mut [Connected]) -> Vec<Problem> {
    let mut problems = Vec::new();
    for second in 0..all.len() {
        let id = |place: usize| all[place].link.as_ref().map(|(_, id)| id);
        let is_same = |first: &usize| id(*first).zip(id(second)).is_some_and(|(a, b)| a.is_same_as(b));
        let Some(first) = (0..second).find(is_same) else { continue };
        let [a, b] = [first, second].map(|place| &scope.clusters[place].cluster);
        let message = format!(
            "the clusters {} and {} are the same one, through the contexts {} and {}",
            a.name, b.name, a.context, b.context
        );
        problems.push(Problem::new(Code::DuplicateCluster, message).hint("correct one context, or remove one cluster"));
        all[second].link = None;
    }
    problems
}
