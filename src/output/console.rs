//! Follows an operation at a terminal or in a log: its progress, its plan, its questions and its end.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use futures::future::LocalBoxFuture;
use kubeplan::model::{Problem, SetId};
use kubeplan::ops::status::{Row, StatusObserver};
use kubeplan::ops::{Observer, Outcome, RunName, SetEvent, SetOutcome, Shown, Verdict};
use kubeplan::sync::{Event, Fault, Listener};

use super::prompt::{self, Keyboard};
use super::{ByRun, Detail, Format, Progress, Report, Ui, status, text};

pub struct Console {
    ui: Ui,
    /// What every report of this command starts from.
    blank: Report,
    /// `None` if nobody is to be asked.
    keyboard: Option<Keyboard>,
    views: RefCell<HashMap<ViewKey, Rc<SetView>>>,
}

/// A set that has left its Stack may have the name of one that is in it, in another namespace.
type ViewKey = (Option<RunName>, Option<SetId>);

struct SetView {
    ui: Ui,
    progress: Progress,
}

impl Console {
    pub fn new(ui: &Ui, dry_run: bool, detail: Detail, keyboard: Option<Keyboard>) -> Self {
        let blank = Report { dry_run, detail, ..Report::default() };
        Self { ui: ui.clone(), blank, keyboard, views: RefCell::default() }
    }

    /// A preview of all the environments lists them, even if there is only one.
    pub fn listing_runs(mut self, lists_runs: bool) -> Self {
        self.blank.runs = lists_runs.then(Vec::new);
        self
    }

    /// In a Stack, it names the set in every line.
    pub fn ui_of(&self, set: &SetOutcome) -> Ui {
        self.view(set).ui.clone()
    }

    /// How far it came, why it stopped, and the result for programs. In a log, the last lines are the ones that are read.
    pub fn finish(&self, outcome: &Outcome) {
        let ui = &self.ui;
        let report = self.blank.with(outcome);
        let succeeded = outcome.verdict == Verdict::Succeeded;
        let is_stack = outcome.stack.is_some();
        if ui.format == Format::Text && is_stack && outcome.has_executed && (!succeeded || !report.changes.is_empty()) {
            ui.print(&text::rolled_out(&report, succeeded));
        }
        for view in self.views.borrow().values() {
            view.progress.pause();
        }
        ui.error_all(outcome.errors.clone());
        // A set on its own that was running has said so.
        if outcome.verdict == Verdict::Interrupted && (is_stack || !outcome.has_executed) {
            ui.error(Fault::interrupted());
        }
        if ui.format != Format::Text && is_stack {
            report.print_stack(ui, &Vec::from_iter(outcome.sets.iter().map(|set| self.ui_of(set))));
        } else if ui.format != Format::Text {
            report.print(ui);
        }
    }

    fn view(&self, set: &SetOutcome) -> Rc<SetView> {
        let mut views = self.views.borrow_mut();
        let view = views.entry((set.in_stack.clone(), set.set.clone())).or_insert_with(|| {
            let ui = self.ui.for_set(set.in_stack.as_ref());
            Rc::new(SetView { progress: Progress::paused(&ui), ui })
        });
        view.progress.use_names(&set.names);
        view.clone()
    }
}

impl Observer for Console {
    fn listener(&self, set: &SetOutcome) -> Listener {
        self.view(set).progress.listener()
    }

    fn planned(&self, outcome: &Outcome) {
        let ui = &self.ui;
        if ui.format == Format::Text
            && (outcome.verdict == Verdict::Succeeded || outcome.sets.iter().any(|it| it.has_plan))
        {
            self.blank.with(outcome).print(ui);
        }
        let mut warnings = ByRun::default();
        let mut errors = ByRun::default();
        let mut in_stack = Vec::new();
        for set in &outcome.sets {
            let view = self.view(set);
            if set.in_stack.is_some() {
                view.ui.warn_all(set.warnings.clone());
                view.ui.error_all(qualified(set, &set.errors));
                in_stack.push(view.ui.clone());
            } else {
                warnings.add(set.environment.as_deref(), set.warnings.clone());
                errors.add(set.environment.as_deref(), qualified(set, &set.errors));
            }
        }
        ui.release(&in_stack);
        ui.warn_all(warnings.into_problems());
        ui.error_all(errors.into_problems().into_iter().chain(outcome.errors.clone()));
    }

    fn on(&self, set: &SetOutcome, event: SetEvent) {
        let SetView { ui, progress } = &*self.view(set);
        let print = |text: &dyn Fn(&Report) -> String| {
            if ui.format == Format::Text {
                ui.print(&text(&self.blank.with_set(set)));
            }
        };
        progress.pause();
        match event {
            SetEvent::PlanShrank => ui.warn_all(set.warnings.clone()),
            SetEvent::PlanChanged | SetEvent::UndoPlanned => {
                if matches!(event, SetEvent::PlanChanged) {
                    ui.note("the cluster changed before the lock was taken, so this is the plan now:");
                }
                print(&text::report);
                ui.warn_all(set.warnings.clone());
            }
            SetEvent::Executed { .. } if set.changes.is_empty() => {}
            SetEvent::Executed { succeeded: false } => print(&text::stopped),
            SetEvent::Executed { succeeded: true } => {
                for (release, notes) in &set.notes {
                    ui.note(&format!("the notes of the release {release}:"));
                    for line in notes.trim_matches('\n').trim_end().lines() {
                        ui.note(format!("  {line}").trim_end());
                    }
                }
                print(&text::done);
            }
            SetEvent::UndoExecuted { succeeded } => print(&|report| text::rolled_back(report, succeeded)),
            SetEvent::Failed(errors) => ui.error_all(qualified(set, errors)),
        }
    }

    fn confirm<'a>(&'a self, shown: Shown<'a>, losses: usize) -> LocalBoxFuture<'a, Option<bool>> {
        Box::pin(async move {
            let keyboard = self.keyboard.filter(|keyboard| prompt::is_possible(*keyboard))?;
            let (ui, report) = match shown {
                Shown::All(outcome) => (self.ui.clone(), self.blank.with(outcome)),
                Shown::One(set) => (self.ui_of(set), self.blank.with_set(set)),
            };
            Some(prompt::confirm(&ui, &report, losses, keyboard).await)
        })
    }
}

impl StatusObserver for Console {
    fn listener(&self, set: &SetOutcome) -> Listener {
        Observer::listener(self, set)
    }

    fn rows(&self, set: &SetOutcome, rows: &[Row]) {
        let SetView { ui, progress } = &*self.view(set);
        if ui.is_interactive() && set.in_stack.is_none() {
            return progress.pin(&status::tree(&self.blank.with_set(set), rows, ui.height().saturating_sub(1)));
        }
        let waiting = rows.iter().filter_map(|row| Some((row.target.id.clone(), row.details("; ")?)));
        progress.show(Event::Waiting(waiting.collect()));
    }
}

/// With the group of each kind whose name the set has twice.
fn qualified(set: &SetOutcome, problems: &[Problem]) -> Vec<Problem> {
    let qualify =
        |it: &Problem| Problem { message: set.names.qualify(&it.message, it.object.as_deref()), ..it.clone() };
    problems.iter().map(qualify).collect()
}
