//! The one handle through which a command prints. Results go to stdout; all else to stderr.

use std::collections::HashSet;
use std::io::{self, ErrorKind, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anstream::{AutoStream, ColorChoice};
use indicatif::{MultiProgress, ProgressDrawTarget};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};

use super::diagnostic::{self, Severity};
use super::document::{Envelope, FORMAT_VERSION, Stack, StackName, StackRun};
use super::run_log::{Entries, RunLog};
use super::{ByRun, printable, repeats, workflow};
use kubeplan::model::limits::Budget;
use kubeplan::model::{Problem, Secrets, json};
use kubeplan::ops::RunName;
use kubeplan::secrets::SecretRegistry;
use kubeplan::sync::{Event, Listener};

/// The width of a log, where there is no terminal to ask.
const LOG_WIDTH: usize = 140;
/// Nobody reads more at once, and drawing them takes longer than finding them.
const PROBLEMS_SHOWN: usize = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

/// Callers always style their text; colour is stripped here where it is not wanted. Text that comes from a template
/// or a cluster must pass through [`printable`] before it is styled.
#[derive(Clone)]
pub struct Ui {
    pub format: Format,
    stdout_colour: ColorChoice,
    stderr_colour: ColorChoice,
    pub(super) bars: MultiProgress,
    is_interactive: bool,
    registry: SecretRegistry,
    /// What the command may still spend on reading.
    pub budget: Budget,
    state: Arc<Mutex<Printed>>,
    last_output: Arc<Mutex<Instant>>,
    /// If this handle is for one set of a Stack.
    run: Option<Arc<RunLog>>,
}

#[derive(Default)]
struct Printed {
    seen: HashSet<Problem>,
    warnings: Vec<Problem>,
    errors: Vec<Problem>,
    /// The JSON result, held back so that it can carry every warning and error.
    document: Option<Value>,
    /// A JSON result has been written in full.
    streamed: bool,
    write_error: Option<io::Error>,
}

impl Ui {
    pub fn new(format: Format, colour: clap::ColorChoice) -> Self {
        let choose = |detected| match colour {
            clap::ColorChoice::Auto => detected,
            clap::ColorChoice::Always => ColorChoice::Always,
            clap::ColorChoice::Never => ColorChoice::Never,
        };
        Self {
            format,
            stdout_colour: choose(AutoStream::choice(&io::stdout())),
            stderr_colour: choose(AutoStream::choice(&io::stderr())),
            bars: MultiProgress::with_draw_target(ProgressDrawTarget::stderr()),
            is_interactive: !ProgressDrawTarget::stderr().is_hidden(),
            registry: SecretRegistry::default(),
            budget: Budget::default(),
            state: Arc::default(),
            last_output: Arc::new(Mutex::new(Instant::now())),
            run: None,
        }
    }

    /// A handle for one set of a Stack, which names it in every line. Until [`Ui::release`] it shows only progress.
    pub fn for_run(&self, name: RunName) -> Self {
        Self { run: Some(Arc::new(RunLog::new(name))), ..self.clone() }
    }

    /// [`Ui::for_run`] for a set of a Stack, and this handle for a set on its own.
    pub fn for_set(&self, in_stack: Option<&RunName>) -> Self {
        in_stack.map_or_else(|| self.clone(), |name| self.for_run(name.clone()))
    }

    pub fn run_name(&self) -> Option<&RunName> {
        self.run.as_ref().map(|run| &run.name)
    }

    /// Shows what these runs have held back, and each problem once for all that have it.
    pub fn release<'a>(&self, runs: impl IntoIterator<Item = &'a Self>) {
        let mut warnings = ByRun::default();
        let mut errors = ByRun::default();
        for run in runs.into_iter().filter_map(|ui| ui.run.as_ref()) {
            let name = run.name.to_string();
            let mut entries = run.entries();
            let Some(text) = entries.held.take() else { continue };
            self.print(&text);
            warnings.add(Some(&name), entries.warnings.clone());
            errors.add(Some(&name), entries.errors.clone());
        }
        self.warn_all(warnings.into_problems());
        self.error_all(errors.into_problems());
    }

    /// The result of a Stack under `-o json`: its own `fields`, and the document of each run.
    pub fn set_stack_document<'a>(&self, name: &str, fields: impl Serialize, runs: impl IntoIterator<Item = &'a Self>) {
        let masked = |problems: &[Problem]| problems.iter().map(|it| it.clone().masked(&self.registry.all())).collect();
        let document_of = |run: &Arc<RunLog>| {
            let mut entries = run.entries();
            let warnings = masked(&entries.warnings);
            let errors = masked(&entries.errors);
            let result = entries.document.take();
            StackRun {
                name: run.name.clone(),
                document: Envelope { format_version: FORMAT_VERSION, warnings, errors, result },
            }
        };
        let runs = runs.into_iter().filter_map(|ui| ui.run.as_ref()).map(document_of).collect();
        self.set_document(Stack { stack: StackName { name }, fields, runs });
    }

    /// What it holds is hidden in errors and warnings, and the names in all but [`Ui::verbatim`].
    pub fn registry(&self) -> SecretRegistry {
        self.registry.clone()
    }

    /// For the notes and warnings that are no single set's.
    pub fn listener(&self) -> Listener {
        let ui = self.clone();
        Arc::new(move |event| match event {
            Event::Note(note) => ui.note(&note),
            Event::Warning(problem) => ui.warn(problem),
            _ => {}
        })
    }

    /// A result for people. It is dropped under `-o json`, where stdout holds the document alone.
    pub fn print(&self, styled: &str) {
        if let Some(run) = &self.run
            && let Some(held) = &mut run.entries().held
        {
            return held.push_str(styled);
        }
        if self.format != Format::Json {
            self.write_stdout(AutoStream::new(io::stdout(), self.stdout_colour), &self.for_people(&self.named(styled)));
        }
    }

    /// The whole result, as input for other tools: neither masked nor followed by a JSON document.
    pub fn verbatim(&self, text: &str) {
        self.state.lock().streamed = true;
        self.write_stdout(io::stdout(), text);
    }

    /// [`Ui::verbatim`] for a JSON document.
    pub fn print_json(&self, document: &Value) {
        self.verbatim(&workflow::disarm_data(&json::escape(format!("{document:#}\n"))));
    }

    /// The result under `-o json`. It is printed when the command ends, with `formatVersion`, `warnings` and `errors`.
    pub fn set_document(&self, document: impl Serialize) {
        match &self.run {
            Some(run) => run.entries().document = Some(json!(document)),
            None => self.state.lock().document = Some(json!(document)),
        }
    }

    /// Under `-o json`, prints the document now, on one line: for commands that report again and again.
    pub fn stream_document(&self) {
        if self.format == Format::Json {
            self.verbatim(&workflow::disarm_data(&(json::encode(&self.take_document()) + "\n")));
        }
    }

    /// A line of progress.
    pub fn note(&self, text: &str) {
        self.say(&self.named(&format!("{}\n", printable(text))));
    }

    fn named(&self, styled: &str) -> String {
        self.run.as_ref().map_or_else(|| styled.into(), |run| run.name_lines(styled))
    }

    /// Styled text for stderr.
    pub fn say(&self, styled: &str) {
        self.write_stderr(&self.for_people(styled));
    }

    fn for_people(&self, styled: &str) -> String {
        let text = self.registry.all().hide_names(styled);
        if workflow::is_github_actions() { workflow::disarm(&text) } else { text }
    }

    fn write_stderr(&self, text: &str) {
        // With stderr closed there is nobody left to tell.
        let _ = self.bars.suspend(|| AutoStream::new(io::stderr(), self.stderr_colour).write_all(text.as_bytes()));
        *self.last_output.lock() = Instant::now();
    }

    pub fn warn(&self, problem: Problem) {
        self.warn_all([problem]);
    }

    pub fn error(&self, problem: Problem) {
        self.error_all([problem]);
    }

    /// Prints the warnings that were not printed before.
    pub fn warn_all(&self, problems: impl IntoIterator<Item = Problem>) {
        let problems = self.to_show_now(|entries| &mut entries.warnings, Vec::from_iter(problems));
        let unseen = problems.into_iter().filter(|problem| self.state.lock().seen.insert(problem.clone()));
        let problems = self.report(Severity::Warning, unseen);
        self.state.lock().warnings.extend(problems);
    }

    pub fn error_all(&self, problems: impl IntoIterator<Item = Problem>) {
        let problems = self.to_show_now(|entries| &mut entries.errors, Vec::from_iter(problems));
        let problems = self.report(Severity::Error, problems.into_iter());
        self.state.lock().errors.extend(problems);
    }

    /// A set of a Stack records its problems, and may hold them back.
    fn to_show_now(&self, list: fn(&mut Entries) -> &mut Vec<Problem>, problems: Vec<Problem>) -> Vec<Problem> {
        match &self.run {
            Some(run) => run.record(list, problems),
            None => problems,
        }
    }

    /// The warnings and the errors so far.
    pub(super) fn problems(&self) -> (Vec<Problem>, Vec<Problem>) {
        let state = self.state.lock();
        (state.warnings.clone(), state.errors.clone())
    }

    pub(super) fn hide_variables(&self, message: &str) -> String {
        self.registry.all().hide_variables(message)
    }

    /// Whether stderr is a terminal that can redraw lines.
    pub fn is_interactive(&self) -> bool {
        self.is_interactive
    }

    /// Keeps the rows of other sets from being drawn over a question.
    pub(super) async fn without_bars<T>(&self, ask: impl Future<Output = T>) -> T {
        let _ = self.bars.clear();
        self.bars.set_draw_target(ProgressDrawTarget::hidden());
        let answer = ask.await;
        self.bars.set_draw_target(ProgressDrawTarget::stderr());
        answer
    }

    /// How many lines the terminal has.
    pub fn height(&self) -> usize {
        let rows = rustix::termios::tcgetwinsize(io::stderr()).map_or(0, |size| size.ws_row.into());
        if rows == 0 { 24 } else { rows }
    }

    pub(super) fn width(&self) -> usize {
        terminal_columns().unwrap_or(80)
    }

    /// Styled text as stderr would get it, for lines that are drawn in place.
    pub(super) fn for_stderr(&self, styled: &str) -> String {
        let text = self.for_people(styled);
        if self.stderr_has_colour() { text } else { anstream::adapter::strip_str(&text).to_string() }
    }

    pub(super) fn silent_for(&self) -> Duration {
        self.last_output.lock().elapsed()
    }

    pub(super) fn stderr_has_colour(&self) -> bool {
        self.stderr_colour != ColorChoice::Never
    }

    /// Ends the output. An error means that the result did not reach stdout.
    pub fn finish(&self) -> io::Result<()> {
        if self.format == Format::Json && !self.state.lock().streamed {
            self.print_json(&self.take_document());
        }
        self.state.lock().write_error.take().map_or(Ok(()), Err)
    }

    fn take_document(&self) -> Value {
        let mut state = self.state.lock();
        let warnings = std::mem::take(&mut state.warnings);
        let errors = std::mem::take(&mut state.errors);
        let mut document =
            json!(Envelope { format_version: FORMAT_VERSION, warnings, errors, result: state.document.take() });
        if self.registry.all().has_names() {
            hide_in_strings(&mut document, &self.registry.all());
        }
        document
    }

    fn report(&self, severity: Severity, problems: impl Iterator<Item = Problem>) -> Vec<Problem> {
        let problems: Vec<_> = problems.map(|problem| problem.masked(&self.registry.all())).collect();
        let width = terminal_columns().unwrap_or(LOG_WIDTH);
        let groups = repeats::group(&problems);
        let left_out = groups.len().saturating_sub(PROBLEMS_SHOWN);
        for repeated in groups.into_iter().take(PROBLEMS_SHOWN) {
            self.say(&diagnostic::render(severity, repeated.first, &repeated.other_objects(), width));
            if workflow::is_github_actions() {
                for problem in [repeated.first].into_iter().chain(repeated.others) {
                    self.write_stderr(&diagnostic::annotation(severity, problem));
                }
            }
        }
        if left_out > 0 {
            self.say(&format!("and {left_out} more, which `-o json` lists\n\n"));
        }
        problems
    }

    fn write_stdout(&self, mut stdout: impl Write, text: &str) {
        let written = self.bars.suspend(|| stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()));
        // A reader that has left, such as `head`, must not stop a sync halfway.
        if let Some(error) = written.err().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
            self.state.lock().write_error = Some(error);
        }
    }
}

/// `None` if stderr is no terminal, or one that has no size.
fn terminal_columns() -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(io::stderr()).ok()?;
    (size.ws_col > 0).then_some(size.ws_col.into())
}

/// Spares the words of the format itself, which a name may equal.
fn hide_in_strings(value: &mut Value, secrets: &Secrets) {
    const FIXED: [&str; 8] = ["action", "certainty", "checked", "code", "health", "op", "result", "type"];
    match value {
        Value::String(text) => *text = secrets.hide_names(text),
        Value::Array(items) => {
            for item in items {
                hide_in_strings(item, secrets);
            }
        }
        Value::Object(map) => {
            for (_, item) in map.iter_mut().filter(|(key, item)| !(item.is_string() && FIXED.contains(&key.as_str()))) {
                hide_in_strings(item, secrets);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_to_mask_add_up() {
        let ui = Ui::new(Format::Text, clap::ColorChoice::Never);
        for value in ["first-secret", "second-secret"] {
            let mut secrets = Secrets::default();
            secrets.add_variable(value);
            ui.registry.add(&secrets);
        }
        assert_eq!(ui.registry.all().scrub("first-secret second-secret"), "(secret) (secret)");
    }
}
