//! Takes a preview from its flags to its exit code.

use super::versions::Versions;
use super::{plans, stack};
use crate::cli::converge::Request;
use crate::cli::environments;
use crate::cli::exit::Exit;
use crate::cli::offline::OfflineSet;
use crate::cli::stack::{Scope, run_name};
use crate::model::{Code, Problem, Problems};
use crate::output::{ByRun, Format, Report, SetResult, Ui};
use crate::plan::Plan;
use crate::plan::guards::{empty_template, max_deletes};
use crate::sync::Fault;
use crate::template::{Base, ClusterEntry, Options, RootFiles};

struct Preview<'a> {
    request: &'a Request,
    ui: &'a Ui,
    report: Report,
    runs: Vec<Report>,
    /// For a Stack, one for each run.
    uis: Vec<Ui>,
    /// Without their warnings.
    plans: Vec<Plan>,
    warnings: ByRun,
    errors: ByRun,
}

pub async fn run(request: Request, reference: &str, all_environments: bool, ui: &Ui) -> Result<Exit, Problems> {
    let report = Report { dry_run: true, detail: request.detail, ..Report::default() };
    let (runs, uis, plans, warnings, errors) = Default::default();
    let mut preview = Preview { request: &request, ui, report, runs, uis, plans, warnings, errors };
    match preview.compare(reference, all_environments).await {
        Ok(()) => {}
        Err(Fault::Failed(Problems(errors))) => preview.errors.add(None, errors),
        Err(Fault::Stopped) => return Ok(Exit::Interrupted),
    }
    Ok(preview.conclude(all_environments))
}

impl Preview<'_> {
    async fn compare(&mut self, reference: &str, all_environments: bool) -> Result<(), Fault> {
        let options = Options { placeholders: true, hides_random: true, ..self.request.template.options() };
        environments::refuse_pipes(&options)?;
        let base = &Base::check_out(reference, &options)?;
        self.report.base = Some(format!("{reference} at {:.8}", base.commit));
        self.warnings.add(None, base.missing_submodules.iter().map(missing_submodule));
        if let Some(files) = RootFiles::read(options.clone()).ok().filter(RootFiles::is_stack) {
            return self.compare_stack(files, base).await;
        }
        self.request.refuse_stack_flags()?;
        let environments = environments::runs(options.clone(), all_environments)?;
        if all_environments {
            self.warnings.add(None, dropped_environments(base, &options, &environments));
        }
        for options in environments {
            let environment = options.environment.clone().filter(|_| all_environments);
            let (mut report, namespace) =
                ([Report { environment, ..self.report.clone() }], self.request.cluster.namespace.clone());
            let plans =
                match tokio::task::block_in_place(|| Versions::render(OfflineSet::new(options, namespace), base)) {
                    Ok(versions) => plans::of_cluster(self.request, vec![versions], base, &mut report, self.ui).await,
                    Err(problems) => Err(problems.into()),
                };
            let plan = match plans {
                Ok(mut plans) => plans.pop().flatten().unwrap_or_default(),
                Err(Fault::Failed(problems)) => plans::refused(problems),
                Err(Fault::Stopped) => return Err(Fault::Stopped),
            };
            let [report] = report;
            self.add(report, plan);
        }
        Ok(())
    }

    async fn compare_stack(&mut self, files: RootFiles, base: &Base) -> Result<(), Fault> {
        let request = self.request;
        self.report.stack = Some(files.stack_name());
        let scope = Scope::offline(files, &request.selection, request.cluster.namespace.clone())?;
        scope.check_sandbox(&request.cluster)?;
        let old = stack::scope_at(base, &scope)?;
        self.warnings.add(None, scope.stack.warnings.clone());
        self.warnings.add(None, old.iter().flat_map(|old| dropped_clusters(old, &scope)));
        let mut empty_inputs = scope.stack.warnings.clone();
        for on in &scope.clusters {
            let (sets, warnings) = match stack::versions((&scope, on), old.as_ref(), base, request.prune_sets) {
                Ok(rendered) => rendered,
                Err(failures) => {
                    for (name, problems) in failures {
                        self.add(self.report_in_stack(&on.cluster, &name), plans::refused(problems));
                    }
                    continue;
                }
            };
            self.warnings.add(Some(&on.cluster.name), warnings);
            for head in sets.iter().filter_map(|versions| versions.head.as_ref()) {
                empty_inputs.extend(head.rendered.empty_inputs());
            }
            let mut reports = Vec::from_iter(sets.iter().map(|it| self.report_in_stack(&on.cluster, &it.set.name)));
            let plans = plans::of_cluster(request, sets, base, &mut reports, self.ui).await?;
            for (report, plan) in reports.into_iter().zip(plans) {
                if let Some(plan) = plan {
                    self.add(report, plan);
                }
            }
        }
        self.errors.add(None, scope.unused_flags(old.iter().flat_map(|old| old.stack.set_names())));
        self.errors.add(None, empty_template::check_stack(empty_inputs.iter(), &Vec::from_iter(&self.plans)));
        if self.runs.iter().all(|run| !run.refused) {
            max_deletes::check(self.plans.iter().map(Plan::losses).sum(), &request.options)?;
        }
        Ok(())
    }

    fn report_in_stack(&self, cluster: &ClusterEntry, set: &str) -> Report {
        Report { in_stack: Some(run_name(cluster, set)), stack: None, ..self.report.clone() }
    }

    fn add(&mut self, mut run: Report, mut plan: Plan) {
        run.show(&plan);
        if let Some(name) = &run.in_stack {
            let ui = self.ui.for_run(name.clone());
            ui.warn_all(plan.warnings.clone());
            ui.error_all(plan.errors.clone());
            self.uis.push(ui);
            run.result = if run.refused { SetResult::Failed } else { SetResult::Planned };
        }
        self.warnings.add(run.label().as_deref(), std::mem::take(&mut plan.warnings));
        self.errors.add(run.label().as_deref(), plan.errors.clone());
        self.plans.push(plan);
        self.runs.push(run);
    }

    fn conclude(self, all_environments: bool) -> Exit {
        let Self { request, ui, report, mut runs, uis, warnings, errors, .. } = self;
        let (errors, is_opened, is_stack) = (errors.into_problems(), !runs.is_empty(), report.stack.is_some());
        let report = Report { refused: is_stack && !errors.is_empty(), ..report };
        let mut report = if all_environments || is_stack { report.of_runs(runs) } else { runs.pop().unwrap_or(report) };
        if is_opened {
            report.findings.push(match request.cluster.sandbox {
                true => {
                    "A throwaway control plane held the base. The real cluster was not asked, so drift is not seen."
                        .into()
                }
                false => "No cluster was asked, so drift is not seen, and nothing is checked by a server.".into(),
            });
        }
        let exit = Exit::of_run(errors.is_empty(), false, request.exit_code && !report.changes.is_empty());
        if ui.format == Format::Text && (errors.is_empty() || !report.changes.is_empty()) {
            report.print(ui);
        }
        ui.warn_all(warnings.into_problems());
        ui.error_all(errors);
        match ui.format {
            Format::Text => {}
            _ if is_stack => report.print_stack(ui, &uis),
            _ => report.print(ui),
        }
        exit
    }
}

fn missing_submodule(name: &String) -> Problem {
    Problem::new(
        Code::Unchecked,
        format!("the base's commit of the submodule {name} is not at hand, so it counts as empty"),
    )
    .hint("if the template uses it, the preview is wrong: fetch that commit, or plan against the cluster")
}

fn dropped_environments(base: &Base, options: &Options, runs: &[Options]) -> Vec<Problem> {
    let old = base.options(options).ok().flatten().and_then(|options| RootFiles::environments(&options).ok());
    let is_dropped = |name: &String| runs.iter().all(|run| run.environment.as_ref() != Some(name));
    let warning = |name| {
        Problem::new(Code::Unchecked, format!("the environment {name} is gone, and its set is left as it is"))
            .hint("to remove it, delete it with that environment at the base: the sets of other environments may have the same name")
    };
    old.into_iter().flatten().filter(is_dropped).map(warning).collect()
}

fn dropped_clusters(old: &Scope, new: &Scope) -> Vec<Problem> {
    let is_dropped = |was: &&ClusterEntry| new.stack.clusters.iter().all(|it| it.context != was.context);
    let warning = |ClusterEntry { name, .. }: &ClusterEntry| {
        let message = match new.stack.clusters.iter().any(|it| it.name == *name) {
            true => format!("the cluster {name} has another context, and this takes that to lead to the same cluster"),
            false => format!("the cluster {name} has left the Stack, and its sets stay as they are"),
        };
        Problem::new(Code::LeftStack, message)
    };
    old.stack.clusters.iter().filter(is_dropped).map(warning).collect()
}
