//! What the working tree changes against a commit, with no credentials.

mod changes;
mod counterpart;
mod model;
mod policies;
mod sandbox;
mod versions;

use std::collections::BTreeMap;
use std::path::PathBuf;

use self::versions::Versions;
use super::offline::{self, Loaded, OfflineSet};
use super::plan::{check_all, plan};
use super::run::{ClusterRuns, Run, Stage};
use super::stack::{ClusterSets, Scope, left_stack};
use super::{Comparison, Connector, Observer, Outcome, Request, SetResult, Verdict};
use crate::foreign::helmfile;
use crate::model::words::some_of;
use crate::model::{Code, Problem, Problems, SetId};
use crate::plan::guards::denied_effect;
use crate::plan::offline::{drop_outside_references, drop_unknown};
use crate::plan::{Plan, Step};
use crate::sync::Fault;
use crate::template::{self, Base, ClusterEntry, Options, RootFiles};

const OTHERS_SKIPPED: &str =
    "The other sets were not rendered, so effects on them are not seen; --recheck renders them.";

pub struct PreviewRequest {
    /// The git ref whose merge base it compares with.
    pub reference: String,
    pub all_environments: bool,
    /// The files of `--policy`.
    pub policies: Vec<PathBuf>,
}

struct Preview<'a> {
    request: Request,
    policies: Option<Loaded>,
    connector: &'a Connector,
    observer: &'a dyn Observer,
    outcome: Outcome,
    /// One for each environment, or each cluster of a Stack.
    clusters: Vec<ClusterRuns>,
}

/// The sets of a Stack on one cluster.
#[derive(Default)]
struct Compared {
    cluster: ClusterRuns,
    comparison: Comparison,
    /// The sets that leave the Stack and are not deleted, each with what is said of that.
    leaving: Vec<(SetId, Option<String>)>,
    /// The sets that were left out may change the result.
    concerns_others: bool,
}

/// `options` name the template in the working tree.
pub async fn preview(
    mut request: Request,
    options: Options,
    asked: &PreviewRequest,
    connector: &Connector,
    observer: &dyn Observer,
) -> Outcome {
    request.options.is_preview = true;
    let mut preview =
        Preview { request, policies: None, connector, observer, outcome: Outcome::default(), clusters: Vec::new() };
    let options = Options { placeholders: true, hides_random: true, ..options };
    let result = preview.compare(options, asked).await;
    let Preview { mut outcome, clusters, .. } = preview;
    match result {
        Ok(()) => {}
        Err(Fault::Failed(Problems(errors))) => outcome.errors.extend(errors),
        Err(Fault::Stopped) => return Outcome { verdict: Verdict::Interrupted, ..outcome },
    }
    outcome.sets = clusters.iter().flat_map(ClusterRuns::selected).map(|run| run.outcome.clone()).collect();
    for set in outcome.sets.iter_mut().filter(|set| set.is_refused) {
        set.result = SetResult::Failed;
    }
    if !outcome.errors.is_empty() || outcome.sets.iter().any(|set| set.is_refused) {
        outcome.verdict = Verdict::Refused;
    }
    if !outcome.sets.is_empty() {
        outcome.findings.push(if connector.sandbox {
            "A throwaway control plane held the base. The real cluster was not asked, so drift is not seen.".into()
        } else {
            "No cluster was asked, so drift is not seen, and nothing is checked by a server.".into()
        });
    }
    observer.planned(&outcome);
    Outcome { errors: Vec::new(), ..outcome }
}

impl Preview<'_> {
    async fn compare(&mut self, options: Options, asked: &PreviewRequest) -> Result<(), Fault> {
        let PreviewRequest { reference, all_environments, policies } = asked;
        let all_environments = *all_environments;
        offline::refuse_pipes(&options)?;
        let base = &Base::check_out(reference, &options)?;
        self.outcome.base = Some(format!("{reference} at {:.8}", base.commit));
        let options = base.of_branch(options);
        for path in policies.iter().filter(|path| base.has_changed(path)) {
            let text =
                format!("The rules in {} change. Where the base has them, its own are enforced.", path.display());
            self.outcome.comparison.other_changes.push(text);
        }
        if !policies.is_empty() {
            self.policies = Some(policies::load(policies, &options, base)?);
        }
        match RootFiles::read(options.clone()) {
            Ok(files) if files.is_stack() => return self.compare_stack(files, base).await,
            Err(problems) if helmfile::is_helmfile(&options.files) => return Err(problems.into()),
            _ => {}
        }
        self.request.refuse_stack_options()?;
        let environments = offline::environments(options.clone(), all_environments)?;
        let candidates = counterpart::candidates(&options, base)?;
        for candidate in &candidates {
            base.pass_on_variables(candidate);
        }
        let mut compared = Vec::new();
        for options in environments {
            let environment = if all_environments { options.environment.clone() } else { None };
            let input = OfflineSet::new(options, self.connector.namespace.clone());
            let versions = tokio::task::block_in_place(|| Versions::render(input, &candidates, base));
            compared.extend(versions.iter().flat_map(|it| &it.base).map(|old| old.input.options.clone()));
            let mut failed = versions.as_ref().map_or_else(|_| Run::new("", None, None, Stage::Ended), Versions::run);
            let planned = match versions {
                Ok(versions) => self.plan(vec![(versions.run(), versions)], base).await,
                Err(problems) => Err(problems.into()),
            };
            let mut cluster = match planned {
                Ok(cluster) => cluster,
                Err(Fault::Stopped) => return Err(Fault::Stopped),
                Err(Fault::Failed(Problems(errors))) => {
                    failed.outcome.refuse(errors);
                    ClusterRuns::unplanned(vec![failed])
                }
            };
            cluster.runs[0].outcome.environment = environment;
            self.clusters.push(cluster);
        }
        for name in if all_environments { dropped_environments(base, &options, &compared) } else { Vec::new() } {
            let message = format!("the environment {name} is gone, and its set is left as it is");
            let hint = "to remove it, delete it with that environment at the base: the sets of other environments may have the same name";
            self.connector.warn([Problem::new(Code::Unchecked, message).hint(hint)]);
            self.outcome.comparison.other_changes.push(format!("The environment {name} is gone, and its set stays."));
        }
        Ok(())
    }

    async fn compare_stack(&mut self, files: RootFiles, base: &Base) -> Result<(), Fault> {
        self.outcome.stack = Some(files.written_name());
        let scope = Scope::offline(files, &self.request.selection, self.connector.namespace.clone())?;
        scope.check_sandbox(self.connector)?;
        let at_base = versions::scope_at(base, &scope);
        let old = at_base.as_ref().ok().and_then(Option::as_ref);
        self.outcome.comparison.other_changes.extend(old.iter().flat_map(|old| changes::of_stack(old, &scope)));
        self.connector.warn(scope.stack.warnings.clone());
        self.connector.warn(old.iter().flat_map(|old| dropped_clusters(old, &scope)));
        let mut staying = BTreeMap::<_, Vec<_>>::new();
        let at_base = at_base.as_ref().map(Option::as_ref);
        // Only the other sets may show that a value from outside is a secret.
        let Options { vars, var_files, .. } = &scope.stack.options;
        let has_outside_values = !vars.is_empty() || !var_files.is_empty() || base.branch.reads_environment();
        let is_strict = self.connector.sandbox || self.request.options.recheck || !self.request.options.deny.is_empty();
        let may_skip = !has_outside_values && !is_strict;
        for on in &scope.clusters {
            let mut compared = None;
            let has_others = on.sets.iter().any(|set| !scope.selection.has_set(&set.name));
            if has_others && may_skip {
                let alone =
                    self.compare_cluster((&scope, on), &|name| scope.selection.has_set(name), at_base, base).await?;
                compared = (!alone.concerns_others).then_some(alone);
                if compared.is_some() && !self.outcome.findings.iter().any(|it| it == OTHERS_SKIPPED) {
                    self.outcome.findings.push(OTHERS_SKIPPED.into());
                }
            }
            let Compared { cluster, comparison, leaving, .. } = match compared {
                Some(compared) => compared,
                None => self.compare_cluster((&scope, on), &|_| true, at_base, base).await?,
            };
            let Comparison { other_changes, unknown, .. } = &mut self.outcome.comparison;
            other_changes
                .extend(Vec::from_iter(comparison.other_changes.into_iter().filter(|it| !other_changes.contains(it))));
            unknown.extend(comparison.unknown);
            for (set, change) in leaving {
                if !staying.contains_key(&set) {
                    other_changes.extend(change);
                }
                staying.entry(set).or_default().push(&on.cluster.name);
            }
            self.clusters.push(cluster);
        }
        self.connector.warn(staying.iter().map(|(set, names)| left_stack(set).about(format!("in {}", some_of(names)))));
        let mut errors = scope.unused_flags(old.iter().flat_map(|old| old.stack.set_names()));
        errors.extend(check_all(&self.clusters, &self.request, "Stack", &scope.stack.warnings));
        Ok(Problems(errors).or(())?)
    }

    /// The sets of one cluster that it `covers`.
    async fn compare_cluster(
        &self,
        (scope, on): (&Scope, &ClusterSets),
        covers: &dyn Fn(&str) -> bool,
        at_base: Result<Option<&Scope>, &Problems>,
        base: &Base,
    ) -> Result<Compared, Fault> {
        let mut compared = Compared::default();
        let mut sets = match versions::of_stack((scope, on), covers, at_base, base, &mut compared.comparison) {
            Ok(sets) => sets,
            Err(failures) => return Ok(Compared { cluster: ClusterRuns::unplanned(failures), ..compared }),
        };
        for (run, versions) in &mut sets {
            // A release that is no longer listed stays, as it does under helmfile.
            if let (Some(mut listed), true) = (scope.stack.foreign_sets(&on.cluster), run.is_removed)
                && !listed.any(|set| set.name == run.name)
            {
                run.is_selected = false;
                compared
                    .comparison
                    .other_changes
                    .push(format!("The release {} is no longer listed, and stays as it is.", versions.set));
            } else if run.is_removed
                && scope.selection.has_set(&run.name)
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
    async fn plan(&self, sets: Vec<(Run, Versions)>, base: &Base) -> Result<ClusterRuns, Fault> {
        let (runs, mut sets): (Vec<_>, Vec<_>) = sets.into_iter().unzip();
        for versions in &mut sets {
            versions.note_asking_charts();
        }
        let is_sandbox = self.connector.sandbox;
        let mut cluster = if is_sandbox {
            sandbox::open(&self.request, self.connector, runs, (&mut sets, self.policies.as_ref()), base).await?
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

/// `compared` are the versions of the base that an environment of the branch has been compared with.
fn dropped_environments(base: &Base, options: &Options, compared: &[Options]) -> Vec<String> {
    let old = compared.first().cloned().or_else(|| base.options(options).ok().flatten());
    let mut names = old.and_then(|old| RootFiles::environments(&old).ok()).unwrap_or_default();
    let now = RootFiles::environments(options).unwrap_or_default();
    names.retain(|name| !now.contains(name) && compared.iter().all(|it| it.environment.as_ref() != Some(name)));
    names
}

fn dropped_clusters(old: &Scope, new: &Scope) -> Vec<Problem> {
    let is_dropped = |was: &&ClusterEntry| new.stack.clusters.iter().all(|it| it.context != was.context);
    let warning = |ClusterEntry { name, .. }: &ClusterEntry| {
        let message = if new.stack.clusters.iter().any(|it| it.name == *name) {
            format!("the cluster {name} has another context, and this takes that to lead to the same cluster")
        } else {
            format!("the cluster {name} has left the Stack, and its sets stay as they are")
        };
        Problem::new(Code::LeftStack, message)
    };
    old.stack.clusters.iter().filter(is_dropped).map(warning).collect()
}
