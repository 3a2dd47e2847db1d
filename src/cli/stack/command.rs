//! Takes `diff`, `sync` or `delete` of a Stack from its flags to its exit code.

use futures::future::join_all;

use super::plan::Planning;
use super::rollout::Rollout;
use super::runs::{ClusterPlan, Run};
use super::{Scope, connect};
use crate::cli::converge::{PlannedSet, Request, Verb, confirm, plan_file};
use crate::cli::exit::Exit;
use crate::cli::signals;
use crate::model::{Code, Problem, Problems};
use crate::output::{Format, Report, SetResult, Ui, text};
use crate::plan::PlanFile;
use crate::plan::guards::{empty_template, max_deletes, stale_plan};
use crate::stack::is_watched;
use crate::sync::Fault;
use crate::template::RootFiles;

struct Command<'a> {
    request: &'a Request,
    ui: &'a Ui,
    name: String,
    clusters: Vec<ClusterPlan>,
    /// The plan has errors.
    is_refused: bool,
    has_executed: bool,
}

pub async fn run(request: &Request, files: RootFiles, ui: &Ui) -> Exit {
    let name = files.stack_name();
    let mut command = Command { request, ui, name, clusters: Vec::new(), is_refused: false, has_executed: false };
    let result = command.run(files).await;
    command.conclude(result)
}

impl Command<'_> {
    async fn run(&mut self, files: RootFiles) -> Result<(), Fault> {
        let (request, ui) = (self.request, self.ui);
        let saved = request.expected_plan.as_deref().map(plan_file::read).transpose()?;
        if request.prune_sets && !request.options.only.is_empty() {
            let problem = Problem::new(Code::Usage, "--prune-sets deletes whole sets, and --only selects some objects");
            return Err(problem.hint("with --prune-sets, use only set:GLOB and cluster:GLOB").into());
        }
        let scope = Scope::online(files, &request.selection, &request.cluster, ui)?;
        let errors = self.plan(&scope).await;
        let stop = signals::stop_on_signal(ui)?;
        if stop.is_cancelled() {
            return Err(Fault::Stopped);
        }
        self.is_refused = !errors.is_empty() || self.runs().any(|run| run.view.report.refused);
        let report = self.report();
        if ui.format == Format::Text && (self.sets().next().is_some() || !self.is_refused) {
            report.print(ui);
        }
        ui.release(self.runs().map(|run| &run.view.ui));
        if self.is_refused {
            return Err(Problems(errors).into());
        }
        if let Some(saved) = &saved {
            self.check_saved(saved)?;
        }
        if let Some(path) = &request.save_plan {
            plan_file::write(path, &self.to_save()?)?;
        }
        if request.options.dry_run {
            return Ok(());
        }
        let must_ask = self.sets().any(|set| set.always_confirms && !set.planned.plan.is_empty());
        let was_asked = confirm(request, ui, (&report, self.losses()), must_ask, &stop).await?;
        drop(report);
        self.has_executed = true;
        let rollout = Rollout::new(request, stop.clone(), was_asked, self.losses());
        match rollout.run(&mut self.clusters, &scope.stack.stages).await {
            true => Ok(()),
            false if stop.is_cancelled() => Err(Fault::Stopped),
            // Each set has said why.
            false => Err(Problems::default().into()),
        }
    }

    /// Returns the errors that are no single set's.
    async fn plan(&mut self, scope: &Scope) -> Vec<Problem> {
        let (request, ui) = (self.request, self.ui);
        let (connected, mut errors) = connect(scope, &request.cluster, ui).await;
        let (planning, stages) =
            (Planning { scope, request, ui }, Vec::from_iter(scope.clusters.iter().map(|on| on.cluster.stage)));
        let plans = scope.clusters.iter().zip(connected).map(|(on, connected)| {
            planning.of_cluster(on, connected, is_watched(&scope.stack.stages, on.cluster.stage, &stages))
        });
        self.clusters = join_all(plans).await;
        if self.runs().all(|run| run.planned.is_some()) && errors.is_empty() {
            let is_unused = |filter: &&_| self.sets().all(|set| set.planned.plan.unused_filters.contains(filter));
            errors.extend(request.options.only.iter().filter(is_unused).map(|filter| filter.matches_nothing("Stack")));
        }
        if self.sets().all(|set| set.planned.plan.errors.iter().all(|error| error.code != Code::MaxDeletes)) {
            errors.extend(max_deletes::check(self.losses(), &request.options).err());
        }
        if request.verb == Verb::Sync {
            let of_sets = self.clusters.iter().flat_map(|cluster| &cluster.empty_inputs);
            let plans = Vec::from_iter(self.sets().map(|set| &set.planned.plan));
            errors.extend(empty_template::check_stack(scope.stack.warnings.iter().chain(of_sets), &plans));
        }
        for cluster in &mut self.clusters {
            cluster.drop_unmatched(request.options.only.len());
        }
        errors
    }

    fn check_saved(&self, saved: &PlanFile) -> Result<(), Problems> {
        let (saved, mut is_stale) = (stale_plan::runs_of(saved, &self.name)?, false);
        for (id, run, set) in self.clusters.iter().flat_map(ClusterPlan::planned) {
            if let Err(problem) = stale_plan::check_in_stack(saved, id, &set.run.context().set, &set.planned.plan) {
                run.view.ui.error(problem);
                is_stale = true;
            }
        }
        if is_stale {
            return Err(Problems::default());
        }
        for cluster in &self.clusters {
            let Some((_, id)) = &cluster.link else { continue };
            let plans = cluster.planned().map(|(.., set)| (set.run.inputs(&set.planned), &set.planned.plan));
            stale_plan::check_writes_remain(saved, id, &Vec::from_iter(plans))?;
        }
        Ok(())
    }

    fn to_save(&self) -> Result<PlanFile, Problem> {
        let mut runs = Vec::new();
        for (id, run, set) in self.clusters.iter().flat_map(ClusterPlan::planned) {
            let about = |problem: Problem| problem.about(format!("in {}", run.view.report.label().unwrap_or_default()));
            runs.push(plan_file::record(&set.planned, id.clone(), &set.run.context().set).map_err(about)?);
        }
        Ok(PlanFile::of_stack(&self.name, runs))
    }

    fn conclude(mut self, result: Result<(), Fault>) -> Exit {
        let (request, ui) = (self.request, self.ui);
        for run in self.clusters.iter_mut().flat_map(|cluster| &mut cluster.runs).filter(|_| !request.options.dry_run) {
            run.view.skip();
            if run.view.report.result == SetResult::Planned {
                run.view.report.result = SetResult::NotStarted;
            }
        }
        let (report, is_interrupted) = (self.report(), matches!(result, Err(Fault::Stopped)));
        let exit = Exit::of_run(result.is_ok(), is_interrupted, request.exit_code && !report.changes.is_empty());
        if ui.format == Format::Text && self.has_executed && (result.is_err() || !report.changes.is_empty()) {
            ui.print(&text::rolled_out(&report, result.is_ok()));
        }
        match result {
            Ok(()) => {}
            Err(Fault::Failed(Problems(errors))) => ui.error_all(errors),
            Err(Fault::Stopped) => ui.error(Fault::interrupted()),
        }
        if ui.format != Format::Text {
            report.print_stack(ui, Vec::from_iter(self.runs().map(|run| &run.view.ui)));
        }
        exit
    }

    /// The selected ones, in the order in which they go.
    fn runs(&self) -> impl Iterator<Item = &Run> {
        self.clusters.iter().flat_map(ClusterPlan::selected)
    }

    fn sets(&self) -> impl Iterator<Item = &PlannedSet> {
        self.runs().filter_map(|run| run.planned.as_ref())
    }

    fn losses(&self) -> usize {
        self.sets().map(|set| set.planned.plan.losses()).sum()
    }

    fn report(&self) -> Report {
        let (dry_run, detail, stack) = (self.request.options.dry_run, self.request.detail, Some(self.name.clone()));
        let report = Report { stack, dry_run, detail, refused: self.is_refused, ..Report::default() };
        report.of_runs(self.runs().map(|run| run.view.report.clone()).collect())
    }
}
