//! What the working tree changes against a commit, with no credentials.

mod changes;
mod comparison;
mod counterpart;
mod followed;
mod model;
mod policies;
mod sandbox;
mod versions;

use std::collections::BTreeMap;
use std::path::PathBuf;

use self::comparison::{Compared, Preview};
use self::versions::Versions;
use super::offline::{self, OfflineSet};
use super::plan::check_all;
use super::run::{ClusterRuns, Run, Stage};
use super::stack::{Scope, left_stack};
use super::{Comparison, Connector, Observer, Outcome, Request, SetResult, Verdict};
use crate::foreign::unit::UnitKind;
use crate::foreign::{follow, helmfile};
use crate::model::words::some_of;
use crate::model::{Code, Problem, Problems};
use crate::sync::Fault;
use crate::template::{Base, ClusterEntry, Options, RootFiles};

const OTHERS_SKIPPED: &str =
    "The other sets were not rendered, so effects on them are not seen; --recheck renders them.";

pub struct PreviewRequest {
    /// The git ref whose merge base it compares with.
    pub reference: String,
    pub all_environments: bool,
    /// The files of `--policy`.
    pub policies: Vec<PathBuf>,
    pub follow: Option<follow::Settings>,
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
    let budget = options.budget.clone();
    let mut result = preview.compare(options, asked).await;
    // A base or a unit that cannot be read may pass for absent or unknown, and this says nothing of either.
    if result.is_ok()
        && let Err(refusal) = budget.check_not_exceeded()
    {
        result = Err(refusal.into());
    }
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
    let mut changed = outcome.sets.iter().flat_map(|set| &set.changes).map(|change| &change.id);
    if asked.follow.is_none()
        && let Some(id) = changed.find(|id| UnitKind::is_for_controller(&id.kind))
    {
        outcome.findings.push(format!("{id} tells a controller what to deploy; --follow shows what that changes."));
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
        let PreviewRequest { reference, follow, .. } = asked;
        offline::refuse_pipes(&options)?;
        let base = &Base::check_out(reference, &options).or_else(|problem| {
            // What is followed may start from a file that is in no repository.
            let here = Options { files: vec![".".into()], ..options.clone() };
            if follow.is_some() { Base::check_out(reference, &here) } else { Err(problem) }
        })?;
        self.outcome.base = Some(format!("{reference} at {:.8}", base.commit));
        let result = self.compare_with(base, base.of_branch(options.clone()), asked).await;
        // helmfile is trusted, and reads what it likes.
        if !helmfile::is_helmfile(&options.files)
            && let Err(refusal) = base.refuse_files_of_the_job(&options)
        {
            self.clusters.clear();
            self.outcome = Outcome::default();
            return Err(refusal.into());
        }
        result
    }

    async fn compare_with(&mut self, base: &Base, options: Options, asked: &PreviewRequest) -> Result<(), Fault> {
        let PreviewRequest { all_environments, policies, follow, .. } = asked;
        let all_environments = *all_environments;
        for path in policies.iter().filter(|path| base.has_changed(path)) {
            let text =
                format!("The rules in {} change. Where the base has them, its own are enforced.", path.display());
            self.outcome.comparison.other_changes.push(text);
        }
        if !policies.is_empty() {
            self.policies = Some(policies::load(policies, &options, base)?);
        }
        if let Some(settings) = follow {
            return followed::compare(self, settings, options, base).await;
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
            let has_others = on.sets.iter().any(|set| !scope.selection.has_set(&on.cluster, &set.name));
            if has_others && may_skip {
                let alone = self
                    .compare_cluster(&scope, on, &|name| scope.selection.has_set(&on.cluster, name), at_base, base)
                    .await?;
                compared = (!alone.concerns_others).then_some(alone);
                if compared.is_some() && !self.outcome.findings.iter().any(|it| it == OTHERS_SKIPPED) {
                    self.outcome.findings.push(OTHERS_SKIPPED.into());
                }
            }
            let Compared { cluster, comparison, leaving, .. } = match compared {
                Some(compared) => compared,
                None => self.compare_cluster(&scope, on, &|_| true, at_base, base).await?,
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
