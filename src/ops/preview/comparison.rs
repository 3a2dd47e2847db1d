//! Plans the sets of one cluster against their bases.

use super::versions::{self, Versions};
use super::{changes, model, sandbox};
use crate::model::{Problems, SetId};
use crate::ops::offline::Loaded;
use crate::ops::plan::plan;
use crate::ops::run::{ClusterRuns, Run};
use crate::ops::stack::{ClusterSets, Scope};
use crate::ops::{Comparison, Connector, Observer, Outcome, Request};
use crate::plan::guards::denied_effect;
use crate::plan::offline::{drop_outside_references, drop_unknown};
use crate::plan::{Plan, Step};
use crate::sync::Fault;
use crate::template::{self, Base};

pub struct Preview<'a> {
    pub request: Request,
    pub policies: Option<Loaded>,
    pub connector: &'a Connector,
    pub observer: &'a dyn Observer,
    pub outcome: Outcome,
    /// One for each environment, or each cluster of a Stack.
    pub clusters: Vec<ClusterRuns>,
}

/// The sets of a Stack on one cluster.
#[derive(Default)]
pub struct Compared {
    pub cluster: ClusterRuns,
    pub comparison: Comparison,
    /// The sets that leave the Stack and are not deleted, each with what is said of that.
    pub leaving: Vec<(SetId, Option<String>)>,
    /// The sets that were left out may change the result.
    pub concerns_others: bool,
}

impl Preview<'_> {
    /// The sets of one cluster that it `covers`.
    pub async fn compare_cluster(
        &self,
        scope: &Scope,
        on: &ClusterSets,
        covers: &dyn Fn(&str) -> bool,
        at_base: Result<Option<&Scope>, &Problems>,
        base: &Base,
    ) -> Result<Compared, Fault> {
        let mut compared = Compared::default();
        let mut sets = match versions::of_stack(scope, on, covers, at_base, base, &mut compared.comparison) {
            Ok(sets) => sets,
            Err(failures) => return Ok(Compared { cluster: ClusterRuns::unplanned(failures), ..compared }),
        };
        for (run, versions) in &mut sets {
            let mut listed = scope.stack.foreign_sets(&on.cluster).into_iter().flatten();
            if let Some(set) = listed.find(|set| set.name == run.name) {
                run.settings.unsupported.clone_from(&set.unsupported);
            }
            // A release that is no longer listed stays, as it does under helmfile.
            if run.is_removed
                && let Some(mut listed) = scope.stack.foreign_sets(&on.cluster)
                && !listed.any(|set| set.name == run.name)
            {
                run.is_selected = false;
                compared
                    .comparison
                    .other_changes
                    .push(format!("The release {} is no longer listed, and stays as it is.", versions.set));
            } else if run.is_removed
                && scope.selection.has_set(&on.cluster, &run.name)
                && !(run.is_selected && self.request.prune_sets)
            {
                run.is_selected = false;
                compared.leaving.push((versions.set.clone(), versions.base.as_ref().map(changes::leaving)));
            }
            compared.concerns_others |= versions.both().any(|it| !it.policy.deny.is_empty());
            compared.concerns_others |=
                versions.both().any(|it| it.asks_cluster()) && !run.needs.iter().all(|it| covers(it));
        }
        compared.cluster = self.plan(sets, base).await?;
        // With no cluster, only their templates show that other sets use a key, a port or a label.
        let mut steps = compared.cluster.selected().filter_map(Run::plan).flat_map(Plan::steps);
        compared.concerns_others |= compared.cluster.concerns_others() || steps.any(Step::may_break_others);
        drop(steps);
        Ok(compared)
    }

    /// Plans the sets of one cluster, against a model or a throwaway control plane that holds their bases.
    pub async fn plan(&self, sets: Vec<(Run, Versions)>, base: &Base) -> Result<ClusterRuns, Fault> {
        let (runs, mut sets): (Vec<_>, Vec<_>) = sets.into_iter().unzip();
        for versions in &mut sets {
            versions.note_asking_charts();
        }
        let is_sandbox = self.connector.sandbox;
        let mut cluster = if is_sandbox {
            sandbox::open(&self.request, self.connector, runs, &mut sets, self.policies.as_ref(), base).await?
        } else {
            for versions in &mut sets {
                versions.note_installs();
                let Some(head) = &versions.head else { continue };
                versions.warnings.extend(template::tidy(versions.new_schema_problems(), &head.rendered.secrets));
            }
            model::open(&self.request, runs, &mut sets, base).await?
        };
        plan(&mut cluster, &self.request, self.observer, false).await;
        if cluster.session.take().is_some_and(|session| session.stop.is_cancelled()) {
            return Err(Fault::Stopped);
        }
        let unless = if sets.iter().all(|versions| versions.base.is_none()) { "" } else { " or taken over" };
        for (Run { stage, outcome, .. }, versions) in cluster.runs.iter_mut().zip(&sets) {
            if let Some(planned) = stage.planned_mut() {
                let plan = &mut planned.plan;
                if is_sandbox {
                    sandbox::mark_unchecked(plan, &sets)
                } else {
                    drop_unknown(plan)
                }
                drop_outside_references(plan, &planned.observed);
                let policy = versions.head.as_ref().or(versions.base.as_ref()).map(|it| it.policy.clone());
                plan.errors = std::mem::take(&mut outcome.errors);
                plan.errors.extend(denied_effect::check(plan, &self.request.options, &policy.unwrap_or_default()));
                outcome.take_plan(plan);
            }
            outcome.warnings.splice(..0, versions.warnings.clone());
            outcome.comparison = versions.comparison.clone();
            if versions.is_new {
                outcome
                    .findings
                    .insert(0, format!("The set {} is new, so all of it is created{unless}.", versions.set));
            }
        }
        Ok(cluster)
    }
}
