//! A control plane of its own that holds the base.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::policies;
use super::versions::{Versions, explain};
use crate::cluster::Write;
use crate::kinds::storage;
use crate::model::kind::NAMESPACE;
use crate::model::words::some_of;
use crate::model::{AdoptFrom, Checked, Code, Gvk, Manifest, Problem, Problems, Resource, SetId, Target, json};
use crate::ops::offline::Loaded;
use crate::ops::plan::plan;
use crate::ops::run::{ClusterRuns, PreviewSubject, Run, Stage};
use crate::ops::{Connector, Request, Session};
use crate::plan::{DesiredObjects, Inventories, Options, Plan, offline};
use crate::sandbox::Sandbox;
use crate::sync::{Fault, SetHeader, SetRun};
use crate::template::{Base, Source};

const DISCOVERY_PAUSE: Duration = Duration::from_millis(100);

/// Starts it, syncs the base into it, and opens each of the `runs` there.
pub async fn open(
    request: &Request,
    connector: &Connector,
    mut runs: Vec<Run>,
    sets: &mut [Versions],
    rules: Option<&Loaded>,
    base: &Base,
) -> Result<ClusterRuns, Fault> {
    let stop = (connector.stop)()?;
    let sandbox = stop.run_until_cancelled(Sandbox::throwaway(&connector.say())).await.ok_or(Fault::Stopped)??;
    let session = connector.connect_to(Some(sandbox), &[]).await?;
    prepare(&session, sets, rules, request.settings.timeout).await?;
    let mut cluster = ClusterRuns { session: Some(session), ..ClusterRuns::default() };
    let mut inventories = Inventories::default();
    let mut bases = Vec::from_iter(sets.iter_mut().filter(|versions| versions.base.is_some()));
    bases.sort_by_key(|versions| versions.base_index);
    if !bases.is_empty() {
        connector.say()("syncing the base");
    }
    for versions in bases {
        let stage = opened(versions, versions.base.as_ref())?;
        match install(&mut cluster, request, &versions.set, stage).await {
            Ok(header) => inventories.0.extend(header.inventory.map(|inventory| (versions.set.clone(), inventory))),
            Err(Fault::Failed(errors)) if versions.head.is_some() => versions.drop_base(explain(errors, base)),
            Err(Fault::Failed(errors)) => return Err(explain(errors, base).into()),
            Err(Fault::Stopped) => return Err(Fault::Stopped),
        }
    }
    let sets = &*sets;
    let mut loaded = Vec::from_iter(sets.iter().flat_map(|it| &it.base).flat_map(|base| &base.rendered.manifests));
    // The rules come after the base, which need not keep to them.
    if let Some(rules) = rules {
        let left_out = BTreeSet::from_iter(loaded.iter().copied().map(Manifest::id));
        loaded.extend(rules.rendered.manifests.iter().filter(|it| !left_out.contains(&it.id())));
        let source = Some(Source::open(rules.input.options.clone())?);
        let subject = PreviewSubject { source, base: None, constant_jobs: BTreeSet::new(), left_out };
        install(&mut cluster, request, &rules.set, Stage::OpenedForPreview(rules.set.clone(), subject.into())).await?;
    }
    if let Some(session) = &cluster.session {
        let heads = Vec::from_iter(sets.iter().flat_map(|it| &it.head).flat_map(|head| &head.rendered.manifests));
        policies::enforce(&session.cluster, &loaded, &heads, request.settings.timeout).await?;
    }
    for (run, versions) in runs.iter_mut().zip(sets) {
        run.advance(opened(versions, versions.head.as_ref()));
    }
    Ok(ClusterRuns { session: cluster.session, runs, inventories: inventories.into(), ..ClusterRuns::default() })
}

/// Each version is rendered again, so that its charts see the server. With no `version`, the set is deleted.
fn opened(versions: &Versions, version: Option<&Loaded>) -> Result<Stage, Fault> {
    let subject = PreviewSubject {
        source: version.map(|version| Source::open(version.input.options.clone())).transpose()?,
        base: versions.base.as_ref().map(|base| base.rendered.clone()),
        constant_jobs: versions.constant_jobs(),
        left_out: BTreeSet::new(),
    };
    Ok(Stage::OpenedForPreview(versions.set.clone(), subject.into()))
}

/// One set after another, since the real cluster has what a base may lack in its `needs`. Nobody follows that.
async fn install(cluster: &mut ClusterRuns, request: &Request, id: &SetId, stage: Stage) -> Result<SetHeader, Fault> {
    // The control plane has objects of its own, such as the Namespace `default`, which a set may hold.
    let options = Options { adopt: vec![AdoptFrom::Anyone], dry_run: true, is_base: true, ..Options::default() };
    cluster.runs = vec![Run::new(&id.name, Some(id.clone()), None, stage)];
    plan(cluster, &Request { options, ..request.clone() }, &(), false).await;
    let Run { stage, outcome, .. } = &mut cluster.runs[0];
    Problems(outcome.errors.clone()).or(())?;
    let Stage::Planned(set) = stage else { return Err(Fault::Stopped) };
    let result = set.execute(outcome, async |_, _, _| Ok(())).await;
    set.run.unlock().await;
    result?;
    create_pvcs(&set.run, set.planned.goal.desired()).await?;
    SetHeader::read(&set.run.context().cluster, id).await
}

fn kinds_without_crd(sets: &[Versions], rules: Option<&Loaded>) -> BTreeSet<Gvk> {
    let manifests = sets.iter().flat_map(Versions::both).chain(rules).flat_map(|version| version.rendered.all());
    offline::without_definition(&Vec::from_iter(manifests))
}

/// Makes the namespaces and the kinds that the templates expect to find.
async fn prepare(session: &Session, sets: &[Versions], rules: Option<&Loaded>, timeout: Duration) -> Result<(), Fault> {
    let kinds = &kinds_without_crd(sets, rules);
    let bases = Vec::from_iter(sets.iter().filter_map(|versions| versions.base.as_ref()).chain(rules));
    let heads = Vec::from_iter(sets.iter().filter_map(|versions| versions.head.as_ref()));
    let used = |versions: &[&Loaded]| -> BTreeSet<String> {
        let of_objects = versions.iter().flat_map(|it| it.rendered.all()).filter_map(|it| it.namespace.clone());
        of_objects.chain(versions.iter().map(|it| it.set.namespace.clone())).collect()
    };
    let defined = |versions: &[&Loaded]| -> BTreeSet<String> {
        let objects = versions.iter().flat_map(|it| it.rendered.all());
        objects.filter(|it| it.gvk.group_kind().is_namespace()).map(|it| it.name.clone()).collect()
    };
    // The sync makes those of the base itself. One that only the working tree defines is new, or adopted.
    let namespaces = &(&used(&bases) | &(&used(&heads) - &defined(&heads))) - &defined(&bases);
    let namespace = |name| json!({"apiVersion": "v1", "kind": NAMESPACE.name, "metadata": {"name": name}});
    let objects = namespaces.into_iter().map(|name| (Resource::namespaces(), namespace(name)));
    let crds = offline::stand_in_crds(kinds).into_iter().map(|crd| (Resource::crds(), crd));
    for (resource, body) in objects.chain(crds).collect::<Vec<(_, Value)>>() {
        let target = Target::new(&resource, None, json::text(&body["metadata"]["name"]));
        match session.cluster.create(&target, &body, Write::default()).await {
            Err(error) if !error.is_conflict() => {
                return Err(Fault::unless_stopped(&error, error.problem_with("create", &target.id)));
            }
            _ => {}
        }
    }
    let deadline = tokio::time::Instant::now() + timeout;
    // A kind that never appears is reported by the plan.
    while let Ok(discovery) = session.cluster.cached_discovery().await
        && kinds.iter().any(|gvk| discovery.find(gvk).is_none())
        && tokio::time::Instant::now() < deadline
    {
        tokio::time::sleep(DISCOVERY_PAUSE).await;
        session.cluster.forget_discovery().await;
    }
    Ok(())
}

/// With no Pod that gets ready, a StatefulSet would make only those of its first replica, and in its own time.
async fn create_pvcs(run: &SetRun, desired: &DesiredObjects) -> Result<(), Fault> {
    for pvc in desired.ordinary().flat_map(|desired| storage::expected_pvcs(&desired.body)) {
        let metadata = &pvc["metadata"];
        let target = Target::new(&Resource::pvcs(), metadata["namespace"].as_str(), json::text(&metadata["name"]));
        match run.context().cluster.create(&target, &pvc, Write::default()).await {
            // The controller has been quicker, or would be refused too.
            Err(error) if error.is_conflict() || error.is_invalid() || error.status() == Some(403) => {}
            Err(error) => return Err(Fault::unless_stopped(&error, error.problem_with("create", &target.id))),
            Ok(_) => {}
        }
    }
    Ok(())
}

/// The control plane has a CRD that accepts anything for each kind that the template does not define.
pub fn mark_unchecked(plan: &mut Plan, sets: &[Versions]) {
    let kinds: BTreeSet<_> = kinds_without_crd(sets, None).iter().map(Gvk::group_kind).collect();
    let mut changed = BTreeSet::new();
    for step in plan.steps_mut().filter(|step| kinds.contains(&step.target.id.kind)) {
        step.change.checked = Checked::None;
        changed.insert(step.target.id.kind.clone());
    }
    if !changed.is_empty() {
        let names = some_of(&Vec::from_iter(changed));
        plan.warnings
            .push(Problem::new(Code::Unchecked, format!("the template has no CRD to check these kinds by: {names}")));
    }
}
