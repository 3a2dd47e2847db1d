//! Syncs the base into a control plane of its own, and plans the working tree against that.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::versions::{Version, Versions, run_on_change};
use crate::cli::converge::{Request, load};
use crate::cli::session::Session;
use crate::cli::signals;
use crate::cluster::Write;
use crate::history::Recorder;
use crate::model::kind::NAMESPACE;
use crate::model::words::some_of;
use crate::model::{AdoptFrom, Checked, Code, GroupKind, Gvk, ObjectId, Problem, Problems, Resource, Target, json};
use crate::output::{Progress, Ui};
use crate::plan::{Options, Plan, offline};
use crate::sandbox::Sandbox;
use crate::sync::{Fault, RunContext, SetRun};
use crate::template::{Base, Source};

const DISCOVERY_PAUSE: Duration = Duration::from_millis(100);

pub async fn plan(
    request: &Request,
    versions: &Versions,
    base: &Base,
    options: Options,
    ui: &Ui,
) -> Result<Plan, Fault> {
    let (stop, say) = (signals::stop_on_signal(ui)?, |step: &str| ui.note(step));
    let sandbox = stop.run_until_cancelled(Sandbox::throwaway(&say)).await.ok_or(Fault::Stopped)??;
    let session = request.cluster.connect_to(Some(sandbox), &[], ui).await?;
    let unknown = offline::without_definition(&versions.manifests());
    prepare(&session, versions, &unknown, request.settings.timeout).await?;

    let progress = Progress::start(ui);
    // What happens to the base is no part of the result.
    let quiet = RunContext::new(session.cluster.clone(), versions.set.clone(), request.settings, Arc::new(|_| {}));
    if let Some(version) = &versions.base {
        ui.note("syncing the base");
        install(&session, quiet.clone(), versions, version).await.map_err(|fault| match fault {
            Fault::Failed(all) => Problems(all.0.into_iter().map(|it| base.explain(it)).collect()).into(),
            Fault::Stopped => Fault::Stopped,
        })?;
    }
    let context = RunContext { listener: progress.listener(), ..quiet };
    let mut planned = sync_of(&session, context, versions, &versions.head, options).await?.plan().await?;
    progress.pause();
    offline::drop_outside_references(&mut planned.plan, &planned.observed);
    mark_unchecked(&mut planned.plan, &unknown.iter().map(Gvk::group_kind).collect());
    Ok(planned.plan)
}

/// Makes the namespaces and the kinds that the template expects to find.
async fn prepare(
    session: &Session,
    versions: &Versions,
    kinds: &BTreeSet<Gvk>,
    timeout: Duration,
) -> Result<(), Fault> {
    let manifests = versions.manifests();
    let mut namespaces: BTreeSet<_> = manifests.iter().filter_map(|manifest| manifest.namespace.as_ref()).collect();
    namespaces.insert(&versions.set.namespace);
    // The sync makes those of the first version itself. One that only the working tree defines is new, or adopted.
    let first = versions.base.as_ref().unwrap_or(&versions.head);
    let defines = |version: &Version, name| version.rendered.all().any(|it| it.id() == ObjectId::of_namespace(name));
    let uses = |name: &String| {
        *name == versions.set.namespace || first.rendered.all().any(|it| it.namespace.as_ref() == Some(name))
    };
    namespaces.retain(|name| !defines(first, name) && (uses(name) || !defines(&versions.head, name)));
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

async fn install(session: &Session, context: RunContext, versions: &Versions, base: &Version) -> Result<(), Fault> {
    // The control plane has objects of its own, such as the Namespace `default`, which a set may hold.
    let options = Options { adopt: vec![AdoptFrom::Anyone], ..Options::default() };
    let mut run = sync_of(session, context, versions, base, options).await?;
    let mut planned = run.plan().await?;
    let result = run.execute(&mut planned, &mut None::<Recorder>, async |_, _| Ok(())).await;
    run.unlock().await;
    result
}

/// Each version is rendered again, so that its charts see the server.
async fn sync_of(
    session: &Session,
    context: RunContext,
    versions: &Versions,
    version: &Version,
    options: Options,
) -> Result<SetRun, Fault> {
    let (header, rendered) = load(session, &versions.set, Source::open(version.options.clone())?, true).await?;
    Ok(SetRun::sync(context, header, run_on_change(&versions.constant_jobs(), rendered), Vec::new(), options)?)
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
