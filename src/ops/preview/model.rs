//! A model of a cluster that holds the base.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::versions::{Versions, explain};
use crate::model::{Discovery, Problems, random};
use crate::ops::Request;
use crate::ops::offline::Loaded;
use crate::ops::prepare::run_on_change;
use crate::ops::run::{ClusterRuns, PlanTarget, Prepared, Run, Stage};
use crate::plan::offline::{self, Model};
use crate::plan::{self, Answers, DroppedRelease, Goal, Inventories, Options, StackContext};
use crate::sync::{Fault, Intent};
use crate::template::Base;

/// Installs each base in a model, and prepares each of the `runs` for that.
pub async fn open(
    request: &Request,
    mut runs: Vec<Run>,
    sets: &mut [Versions],
    base: &Base,
) -> Result<ClusterRuns, Fault> {
    // A model is never stored, so its records need no protection from guessing.
    for version in sets.iter_mut().flat_map(|it| it.head.iter_mut().chain(&mut it.base)) {
        for release in &mut version.rendered.releases {
            release.sealed_inputs = Some(release.inputs.clone());
        }
    }
    let salt = STANDARD.encode(random::key()?);
    let versions = sets.iter().flat_map(|it| it.head.iter().chain(&it.base));
    let discovery = offline::discovery(&Vec::from_iter(versions.flat_map(|it| it.rendered.all())));
    let mut models = Vec::new();
    let mut members = BTreeMap::new();
    let mut inventories = Inventories::default();
    for versions in sets.iter_mut() {
        let mut model = install(versions, &discovery, &salt).await;
        if versions.head.is_some()
            && let Err(errors) = &model
        {
            versions.drop_base(explain(errors.clone(), base));
            model = install(versions, &discovery, &salt).await;
        }
        if let Ok(model) = &model {
            members.extend(model.objects().map(|live| (live.id.clone(), live.clone())));
            inventories.0.extend(model.observed.inventory.clone().map(|inventory| (versions.set.clone(), inventory)));
        }
        models.push(model.map_err(|errors| explain(errors, base)));
    }
    let members = Arc::new(members);
    for ((run, versions), model) in runs.iter_mut().zip(sets).zip(models) {
        let prepared = model.and_then(|mut model| {
            model.cluster = members.clone();
            let goal = goal(versions, &discovery)?.into();
            let target = PlanTarget::Model(model.into());
            Ok(Prepared {
                set: versions.set.clone(),
                goal,
                options: request.options.clone(),
                previous: None,
                render_again: None,
                target,
            })
        });
        run.advance(prepared.map(|prepared| Stage::Prepared(prepared.into())).map_err(Fault::from));
    }
    Ok(ClusterRuns { runs, inventories: inventories.into(), ..ClusterRuns::default() })
}

async fn install(versions: &Versions, discovery: &Discovery, salt: &str) -> Result<Model, Problems> {
    let set = versions.set.clone();
    let mut model = Model::empty(&set, discovery.clone());
    for version in versions.both() {
        model.secrets.add_all(&version.rendered.secrets);
    }
    let Some(Loaded { rendered, .. }) = &versions.base else { return Ok(model) };
    let mut rendered = run_on_change(&versions.constant_jobs(), rendered.clone());
    for release in &mut rendered.releases {
        release.is_install = true;
    }
    let desired = plan::resolve(rendered, &set, discovery)?;
    let options = Options { dry_run: true, is_base: true, ..Options::default() };
    let intent = Intent {
        set,
        goal: Goal::Sync(desired).into(),
        options,
        previous: None,
        render_again: None,
        stack: StackContext::default(),
    };
    let server = (&model, intent.goal.desired());
    let plan = intent.plan(model.observed.clone(), &model.secrets, &server, Answers::default()).await?.plan;
    Problems(plan.errors.clone()).or(())?;
    model.install(plan, intent.goal.desired(), salt);
    Ok(model)
}

fn goal(versions: &Versions, discovery: &Discovery) -> Result<Goal, Problems> {
    let base = versions.base.as_ref().map(|base| &base.rendered);
    let Some(head) = &versions.head else {
        return plan::resolve_delete_hooks(base.cloned().unwrap_or_default(), &versions.set, discovery)
            .map(Goal::Delete);
    };
    let mut head = run_on_change(&versions.constant_jobs(), head.rendered.clone());
    let mut dropped = Vec::new();
    if let Some(base) = base {
        dropped = DroppedRelease::between(base, &mut head);
        for release in &mut head.releases {
            release.is_install = base.releases.iter().all(|old| old.id != release.id);
        }
    }
    plan::resolve_dropping(head, dropped, &versions.set, discovery).map(Goal::Sync)
}
