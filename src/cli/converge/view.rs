//! What is shown of one set's run, from its plan to its end.

use crate::model::{Code, Outcome, Problem, Problems};
use crate::output::{Format, Progress, Report, Ui, text};
use crate::plan::Plan;
use crate::sync::Fault;

pub struct SetView {
    pub ui: Ui,
    pub progress: Progress,
    pub report: Report,
    /// Execution has begun, so the text has yet to end with what was and was not done.
    pub(super) owes_end: bool,
}

impl SetView {
    pub fn new(ui: Ui, report: Report) -> Self {
        let report = Report { in_stack: ui.run_name().cloned(), ..report };
        Self { progress: Progress::paused(&ui), ui, report, owes_end: false }
    }

    /// Takes a plan into the report, and shows only its warnings.
    pub fn take(&mut self, plan: &Plan) {
        self.take_quietly(plan);
        self.ui.warn_all(plan.warnings.clone());
    }

    /// Shows a plan, and refuses one with errors.
    pub fn present(&mut self, plan: &Plan) -> Result<(), Problems> {
        self.take_quietly(plan);
        if self.ui.format == Format::Text {
            self.report.print(&self.ui);
        }
        self.ui.warn_all(plan.warnings.clone());
        Problems(plan.errors.clone()).or(())
    }

    pub fn present_again(&mut self, plan: &Plan) -> Result<(), Problems> {
        self.progress.pause();
        self.ui.note("the cluster changed before the lock was taken, so this is the plan now:");
        self.present(plan)
    }

    /// For a plan that was to be executed, and is not.
    pub fn skip(&mut self) {
        for change in self.report.changes.iter_mut().filter(|change| change.outcome == Outcome::Planned) {
            change.outcome = Outcome::Skipped;
        }
    }

    /// What was and was not done, once, and then why. In a terminal or a log, the last lines are the ones that are read.
    pub fn show_end(&mut self, result: Result<(), Fault>, is_interrupted: bool) {
        self.progress.pause();
        let (ui, report) = (&self.ui, &self.report);
        if std::mem::take(&mut self.owes_end) && ui.format == Format::Text && !report.changes.is_empty() {
            ui.print(&if result.is_ok() { text::done(report) } else { text::stopped(report) });
        }
        match result {
            Ok(()) => {}
            Err(Fault::Failed(Problems(mut problems))) => {
                for Problem { message, object, .. } in &mut problems {
                    *message = report.names.qualify(message, object.as_deref());
                }
                ui.error_all(problems);
            }
            Err(Fault::Stopped) if is_interrupted => ui.error(Fault::interrupted()),
            Err(Fault::Stopped) => {
                let problem = Problem::new(Code::LockLost, "this run lost its lock, and stopped writing");
                ui.error(problem.hint("see whether another run took over, then run again"));
            }
        }
    }

    fn take_quietly(&mut self, plan: &Plan) {
        let report = &mut self.report;
        self.progress.pause();
        report.findings.clear();
        report.show(plan);
        self.progress.use_names(&report.names);
        if let Some(set) = report.set.as_ref().filter(|_| plan.creates_namespace) {
            let finding = format!("The namespace {} is created first, and does not become a member.", set.namespace);
            report.findings.push(finding);
        }
        if let Some(rollback) = &mut report.rollback {
            rollback.spared.clone_from(&plan.spared);
        }
    }
}
