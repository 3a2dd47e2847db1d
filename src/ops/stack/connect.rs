//! Opens a Stack's sets, connects to its clusters, and finds the sets that have left it.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use futures::{StreamExt, stream};

use super::{ClusterSets, Scope, run_name};
use crate::cluster::Cluster;
use crate::model::words::shell_word;
use crate::model::{ApiError, Code, Problem, Problems, Query, ReleaseId, Resource, SetId, helm_record, parallel};
use crate::ops::run::{ClusterRuns, Run, Stage};
use crate::ops::{Connector, Session, SetOutcome, Subject};
use crate::plan::{Inventories, Inventory, StackMembership};
use crate::sync::Fault;
use crate::template::{SetEntry, SetSettings, Source, own_name};

/// How many clusters are logged in to at once.
const LOGINS: usize = 16;

/// One for each selected cluster. The errors are those of whole clusters, and of the request; the other clusters can
/// still be used. The sets that have left are selected only if it `prunes_sets`.
pub async fn open(scope: &Scope, connector: &Connector, prunes_sets: bool) -> (Vec<ClusterRuns>, Vec<Problem>) {
    let open = |on: &ClusterSets| parallel::map(&on.sets, |set| Source::open(set.options.clone()));
    let sources = tokio::task::block_in_place(|| Vec::from_iter(scope.clusters.iter().map(open)));
    let at_once = if connector.logins_may_ask { 1 } else { LOGINS };
    let log_in = async |on: &ClusterSets| connector.for_cluster(&on.cluster).connect(&[]).await;
    let sessions: Vec<_> = stream::iter(&scope.clusters).map(log_in).buffered(at_once).collect().await;
    let clusters = scope.clusters.iter().zip(sources).zip(sessions);
    let results =
        join_all(clusters.map(|((on, sources), session)| reach(scope, on, connector, sources, session))).await;

    let usable = scope.clusters.iter().zip(&results).filter(|(_, result)| result.is_ok());
    let others: String =
        usable.map(|(on, _)| format!(" --only {}", shell_word(&format!("cluster:{}", on.cluster.name)))).collect();
    let mut all = Vec::new();
    let mut errors = Vec::new();
    for (on, result) in scope.clusters.iter().zip(results) {
        all.push(result.unwrap_or_else(|fault| {
            errors.extend(unusable(&on.cluster.name, fault, &others));
            let runs = on.sets.iter().map(|entry| run_of(scope, on, entry, None, None)).collect();
            ClusterRuns { stage: on.cluster.stage, runs, ..ClusterRuns::default() }
        }));
    }
    if errors.is_empty() {
        let removed = all.iter().flat_map(|cluster| &cluster.runs).filter(|run| run.is_removed);
        errors = scope.unused_flags(removed.map(|run| &*run.name));
    }
    errors.extend(duplicates(scope, &mut all));
    for (on, cluster) in scope.clusters.iter().zip(&mut all) {
        for run in cluster.runs.iter_mut().filter(|run| run.is_removed && run.is_selected && !prunes_sets) {
            run.is_selected = false;
            connector.warn(run.outcome.set.iter().map(|set| left_stack(set).about(format!("in {}", on.cluster.name))));
        }
    }
    (all, errors)
}

/// For the commands that need only the history. The commit that is to be rolled back may have broken a set's files, so
/// one that cannot be opened is found by its inventory.
pub async fn open_existing(scope: &Scope, connector: &Connector) -> (Vec<ClusterRuns>, Vec<Problem>) {
    let (mut clusters, errors) = open(scope, connector, false).await;
    for ClusterRuns { runs, inventories, .. } in &mut clusters {
        for run in runs {
            // Only a sync changes what an inventory says of its Stack.
            let (Some(own), None) = (run.membership.take(), &run.outcome.set) else { continue };
            let is_this = |it: &StackMembership| (&it.flags, &it.cluster) == (&own.flags, &own.cluster);
            let found = inventories
                .0
                .iter()
                .filter(|(set, it)| set.name == own_name(&run.name) && it.stack.as_ref().is_some_and(is_this));
            if let [(set, _)] = Vec::from_iter(found)[..] {
                run.stage = Stage::Opened(set.clone(), Subject::Named(set.name.clone()));
                run.outcome =
                    SetOutcome { set: Some(set.clone()), errors: Vec::new(), is_refused: false, ..run.outcome.clone() };
            }
        }
    }
    (clusters, errors)
}

/// For a `flag` that names a revision.
pub fn require_one_set(clusters: &[ClusterRuns], flag: &str) -> Result<(), Problem> {
    let selected = clusters.iter().flat_map(|cluster| &cluster.runs).filter(|run| run.is_selected);
    if selected.count() == 1 {
        return Ok(());
    }
    let problem = Problem::new(Code::Usage, format!("{flag} is for one set, since each numbers its own revisions"));
    Err(problem.hint("select one with --only set:NAME and --only cluster:NAME"))
}

/// The warning for a set that has left, and is not deleted.
pub fn left_stack(set: &SetId) -> Problem {
    Problem::new(Code::LeftStack, format!("the set {set} has left the Stack, and stays in the cluster"))
        .hint("to delete it, add --prune-sets; to keep it, remove the label kubeplan.dev/stack from its inventory")
}

async fn reach(
    scope: &Scope,
    on: &ClusterSets,
    connector: &Connector,
    sources: Vec<Result<Source, Problems>>,
    session: Result<Session, Problem>,
) -> Result<ClusterRuns, Fault> {
    let session = session?;
    let mut runs = Vec::new();
    for (entry, source) in on.sets.iter().zip(sources) {
        let located = source.and_then(|source| {
            on.cluster.check_pins(if connector.sandbox { &[] } else { source.contexts() })?;
            Ok((source.set(entry.namespace.as_deref(), &session.namespace)?, source))
        });
        let mut run = run_of(scope, on, entry, located.as_ref().ok().map(|(set, _)| set.clone()), Some(&session));
        let mut membership = StackMembership { needs: entry.needs.clone(), ..scope.membership(&on.cluster) };
        if entry.namespace.is_none()
            && scope.namespace.is_none()
            && let Ok((set, source)) = &located
            && source.takes_context_namespace()
        {
            membership.context_namespace.clone_from(&set.namespace);
        }
        run.membership = Some(membership);
        run.advance(
            located.map(|(set, source)| Stage::Opened(set, Subject::Template(source.into()))).map_err(Fault::from),
        );
        runs.push(run);
    }
    let known = runs.iter().filter_map(|run| run.outcome.set.as_ref());
    let namespaces = known.map(|set| &*set.namespace).chain([&*session.namespace]).collect();
    let cluster = &session.cluster;
    let own = StackMembership { context_namespace: session.namespace.clone(), ..scope.membership(&on.cluster) };
    let (discovery, id, inventories) =
        tokio::join!(cluster.cached_discovery(), session.identify(), find_inventories(cluster, &own, namespaces));
    discovery.map_err(|error| Fault::unless_stopped(&error, error.problem("use the cluster")))?;
    let (mut inventories, warning) = inventories?;
    let mut foreign = BTreeMap::new();
    if let Some(listed) = scope.stack.foreign_sets(&on.cluster) {
        for set in listed {
            let namespace = set.namespace.as_ref().unwrap_or(&session.namespace).clone();
            foreign.entry(SetId { namespace, name: own_name(&set.name).into() }).or_insert(set);
        }
        inventories.0.retain(|set, _| foreign.contains_key(set));
    }
    connector.warn(warning.map(|warning| warning.about(format!("in {}", on.cluster.name))));
    let clusters = Vec::from_iter(scope.stack.clusters.iter().map(|cluster| &*cluster.name));
    for (set, inventory) in &inventories.0 {
        let Some(stored) = inventory.stack.as_ref().filter(|stored| own.covers(stored, &clusters)) else { continue };
        // Where a set cannot be opened, its namespace is unknown.
        if !runs
            .iter()
            .any(|run| own_name(&run.name) == set.name && run.outcome.set.as_ref().is_none_or(|it| it == set))
        {
            let name = foreign.get(set).map_or(&set.name, |it| &it.name);
            let unsupported = foreign.get(set).map(|it| it.unsupported.clone()).unwrap_or_default();
            let stage = Stage::Opened(set.clone(), Subject::Named(set.name.clone()));
            let run = Run::new(&set.name, Some(set.clone()), Some(&session), stage);
            let membership = StackMembership { needs: stored.needs.clone(), ..scope.membership(&on.cluster) };
            runs.push(Run {
                membership: Some(membership),
                is_selected: scope.selection.has_set(&on.cluster, name),
                settings: SetSettings { unsupported, ..SetSettings::default() },
                is_removed: true,
                ..run.in_stack(run_name(&on.cluster, name), stored.needs.clone())
            });
        }
    }
    let mut uninstalled = Vec::new();
    for (set, listed) in &foreign {
        // The plan that deletes a set says what becomes of Helm's records.
        let is_set = runs.iter().any(|run| run.outcome.set.as_ref() == Some(set));
        if listed.template.is_none() && !is_set && scope.selection.has_set(&on.cluster, &listed.name) {
            uninstalled.push(left_with_helm(cluster, set));
        }
    }
    connector.warn(join_all(uninstalled).await.into_iter().flatten());
    let inventories = inventories.into();
    let stage = on.cluster.stage;
    Ok(ClusterRuns { stage, session: Some(session), id: id?, runs, inventories, ..Default::default() })
}

/// The warning for a release with `installed: false` that Helm still has. Only a set can be pruned.
async fn left_with_helm(cluster: &Cluster, set: &SetId) -> Option<Problem> {
    let release = ReleaseId { namespace: set.namespace.clone(), name: set.name.clone() };
    let records = match cluster.best_effort().list(&helm_record::query(&release).metadata_only()).await {
        Ok(records) => records,
        Err(error) => {
            let problem = error.problem(format!("see whether Helm still has the release {release}"));
            return Some(Problem { code: Code::Unchecked, ..problem });
        }
    };
    records.iter().find(|record| record.label("status") == Some("deployed"))?;
    let message = format!("the release {release} has `installed: false`, and Helm still has it");
    // `helm uninstall` would also delete what a set has adopted since, and with no guard.
    let hint = "to remove it with a plan, first sync it with `installed: true`, --adopt=helm and --forget-helm";
    Some(Problem::new(Code::HelmReleaseRemains, message).hint(hint))
}

fn run_of(scope: &Scope, on: &ClusterSets, entry: &SetEntry, set: Option<SetId>, session: Option<&Session>) -> Run {
    let run = Run::new(&entry.name, set, session, Stage::Ended);
    let run = run.in_stack(run_name(&on.cluster, &entry.name), entry.needs.clone());
    Run { is_selected: scope.selection.has_set(&on.cluster, &entry.name), settings: entry.settings.clone(), ..run }
}

/// A user who may not list ConfigMaps everywhere finds those in `namespaces`, and gets the warning.
async fn find_inventories(
    cluster: &Cluster,
    stack: &StackMembership,
    namespaces: BTreeSet<&str>,
) -> Result<(Inventories, Option<Problem>), Fault> {
    let list =
        async |namespace| cluster.list(&Query::new(&Resource::config_maps(), namespace).labels(stack.selector())).await;
    let mut lists = vec![list(None).await];
    let mut warning = None;
    if lists[0].as_ref().is_err_and(ApiError::is_forbidden) {
        lists = join_all(namespaces.into_iter().map(|name| list(Some(name)))).await;
        lists.retain(|listed| !listed.as_ref().is_err_and(ApiError::is_forbidden));
        let message = "you may not list ConfigMaps in all namespaces, so a set that has left the Stack may be missed";
        warning = Some(Problem::new(Code::Unchecked, message));
    }
    let mut inventories = Inventories::default();
    for listed in lists {
        let fault = |error| Fault::unless_stopped(&error, error.problem("list the inventories of the Stack"));
        for stored in listed.map_err(fault)? {
            let Some(set) = Inventory::set_of(&stored) else { continue };
            // A run on the set says what is wrong with it.
            let unreadable = |_| Inventory::of_stack(StackMembership::read(&stored));
            inventories.0.insert(set.clone(), Inventory::read(&set, &stored).unwrap_or_else(unreadable));
        }
    }
    Ok((inventories, warning))
}

/// `others` are the flags that select the clusters which can be used.
fn unusable(name: &str, fault: Fault, others: &str) -> Vec<Problem> {
    let Fault::Failed(Problems(mut problems)) = fault else { return vec![Fault::interrupted()] };
    for problem in &mut problems {
        *problem = problem.clone().about(format!("the cluster {name}"));
        if !others.is_empty() {
            problem.add_hint(&format!("to leave it out, pass{others}"));
        }
    }
    problems
}

/// Two contexts may lead to one cluster. The second is then not planned.
fn duplicates(scope: &Scope, all: &mut [ClusterRuns]) -> Vec<Problem> {
    let mut problems = Vec::new();
    for second in 0..all.len() {
        let is_usable = |index: &usize| all[*index].session.is_some();
        let is_same =
            |first: &usize| is_usable(first) && is_usable(&second) && all[*first].id.is_same_as(&all[second].id);
        let Some(first) = (0..second).find(is_same) else { continue };
        let [a, b] = [first, second].map(|index| &scope.clusters[index].cluster);
        let message = format!(
            "the clusters {} and {} are the same one, through the contexts {} and {}",
            a.name, b.name, a.context, b.context
        );
        problems.push(Problem::new(Code::DuplicateCluster, message).hint("correct one context, or remove one cluster"));
        all[second].session = None;
    }
    problems
}
