//! Syncs the base into a control plane of its own, and plans the working tree against that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::versions::{Versions, run_on_change};
use crate::cli::converge::{Request, load};
use crate::cli::offline::Loaded;
use crate::cli::session::Session;
use crate::cli::signals;
use crate::cluster::Write;
use crate::history::Recorder;
use crate::kinds::storage;
use crate::model::kind::NAMESPACE;
use crate::model::words::some_of;
use crate::model::{AdoptFrom, Checked, Code, GroupKind, Gvk, Problem, Problems, Resource, SetId, Target, json};
use crate::output::{Progress, Ui};
use crate::plan::{Claims, DroppedRelease, EarlierSet, Options, Plan, Siblings, offline};
use crate::sandbox::Sandbox;
use crate::sync::{Fault, RunContext, SetHeader, SetRun};
use crate::template::{Base, Source};

const DISCOVERY_PAUSE: Duration = Duration::from_millis(100);

/// The plan of each selected set.
pub async fn plan(
    request: &Request,
    sets: &[Versions],
    base: &Base,
    options: Options,
    ui: &Ui,
) -> Result<Vec<Option<Plan>>, Fault> {
    let (stop, say) = (signals::stop_on_signal(ui)?, |step: &str| ui.note(step));
    let sandbox = stop.run_until_cancelled(Sandbox::throwaway(&say)).await.ok_or(Fault::Stopped)??;
    let session = request.cluster.connect_to(Some(sandbox), &[], ui).await?;
    let manifests = Vec::from_iter(sets.iter().flat_map(Versions::both).flat_map(|version| version.rendered.all()));
    let unknown = offline::without_definition(&manifests);
    prepare(&session, sets, &unknown, request.settings.timeout).await?;

    let progress = Progress::start(ui);
    let context =
        |set: &SetId, listener| RunContext::new(session.cluster.clone(), set.clone(), request.settings, listener);
    if sets.iter().any(|versions| versions.base.is_some()) {
        ui.note("syncing the base");
        // What happens to the base is no part of the result.
        install(sets, |set| context(set, Arc::new(drop))).await.map_err(|fault| match fault {
            Fault::Failed(all) => Problems(all.0.into_iter().map(|it| base.explain(it)).collect()).into(),
            Fault::Stopped => Fault::Stopped,
        })?;
    }
    let mut runs = Vec::<SetRun>::new();
    for versions in sets {
        let earlier = versions.follows.iter().filter_map(|place| runs.get(*place));
        let context = after(context(&versions.set, progress.listener()), earlier);
        runs.push(run_of(context, versions, versions.head.as_ref(), options.clone()).await?);
    }
    let (claims, mut conflicts) =
        Claims::of(sets.iter().zip(&runs).map(|(it, run)| (&it.set, Some(run.goal()), it.is_selected)));
    let (mut plans, mut earlier) = (Vec::new(), BTreeMap::new());
    for (place, (versions, mut run)) in sets.iter().zip(runs).enumerate() {
        plans.push(match conflicts.remove(&versions.set) {
            _ if !versions.is_selected => None,
            Some(errors) => Some(Plan { errors, ..Plan::default() }),
            None => {
                let before = versions.follows.iter().filter_map(|other| earlier.get(other).cloned()).collect();
                run.set_siblings(Siblings { claims: claims.clone(), is_sync: true, ..Siblings::after(before) });
                let mut planned = run.plan().await?;
                earlier.insert(place, Arc::new(run.as_earlier(&planned)));
                offline::drop_outside_references(&mut planned.plan, &planned.observed);
                mark_unchecked(&mut planned.plan, &unknown.iter().map(Gvk::group_kind).collect());
                Some(planned.plan)
            }
        });
    }
    Ok(plans)
}

/// Makes the namespaces and the kinds that the templates expect to find.
async fn prepare(session: &Session, sets: &[Versions], kinds: &BTreeSet<Gvk>, timeout: Duration) -> Result<(), Fault> {
    let bases = Vec::from_iter(sets.iter().filter_map(|versions| versions.base.as_ref()));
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

async fn install(sets: &[Versions], context: impl Fn(&SetId) -> RunContext) -> Result<(), Fault> {
    // The control plane has objects of its own, such as the Namespace `default`, which a set may hold.
    let options = Options { adopt: vec![AdoptFrom::Anyone], ..Options::default() };
    let (mut in_order, mut earlier) = (Vec::from_iter(sets.iter().filter(|it| it.base.is_some())), Vec::new());
    in_order.sort_by_key(|versions| versions.base_place);
    for versions in in_order {
        let context = after(context(&versions.set), earlier.iter());
        let mut run = run_of(context, versions, versions.base.as_ref(), options.clone()).await?;
        let mut planned = run.plan().await?;
        let result = run.execute(&mut planned, &mut None::<Recorder>, async |_, _| Ok(())).await;
        run.unlock().await;
        result?;
        create_pvcs(&run).await?;
        earlier.push(run);
    }
    Ok(())
}

/// With no Pod that gets ready, a StatefulSet would make only those of its first replica, and in its own time.
async fn create_pvcs(run: &SetRun) -> Result<(), Fault> {
    for pvc in run.goal().desired().ordinary().flat_map(|desired| storage::expected_pvcs(&desired.body)) {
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

/// Its charts see what the earlier sets have, and their secrets stay masked.
fn after<'a>(mut context: RunContext, earlier: impl Iterator<Item = &'a SetRun>) -> RunContext {
    let mut sets = Vec::new();
    for run in earlier {
        Arc::make_mut(&mut context.secrets).add_variables_of(&run.context().secrets);
        sets.push(EarlierSet::rendered(&run.context().set, run.goal().clone()).into());
    }
    RunContext { siblings: Siblings::after(sets).into(), ..context }
}

/// Each version is rendered again, so that its charts see the server. With no `version`, the set is deleted.
async fn run_of(
    context: RunContext,
    versions: &Versions,
    version: Option<&Loaded>,
    options: Options,
) -> Result<SetRun, Fault> {
    let Some(version) = version else {
        let header = SetHeader::read(&context.cluster, &context.set).await?;
        let hooks = versions.base.as_ref().map(|base| base.rendered.clone()).unwrap_or_default();
        return Ok(SetRun::delete(context, header, hooks, options));
    };
    let (header, mut rendered) = load(&context, Source::open(version.input.options.clone())?, true).await?;
    let dropped =
        versions.base.iter().flat_map(|base| DroppedRelease::between(&base.rendered, &mut rendered)).collect();
    Ok(SetRun::sync(context, header, run_on_change(&versions.constant_jobs(), rendered), dropped, options)?)
}

fn mark_unchecked(plan: &mut Plan, kinds: &BTreeSet<GroupKind>) {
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
