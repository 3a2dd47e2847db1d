//! A run as it happens: bars at a terminal, plain lines in a pipe.

use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use tokio::task::JoinHandle;

use super::{Format, Ui, printable, text};
use kubeplan::model::kind::CRD;
use kubeplan::model::words::count;
use kubeplan::model::{Action, KindNames, ObjectId};
use kubeplan::sync::{Activity, Event, Listener};

/// How many awaited objects get a line of their own.
const ROWS: usize = 6;
/// A wait that is over sooner is not worth a line.
const FIRST_MENTION: Duration = Duration::from_millis(900);
/// CI systems kill a job that stays silent.
const HEARTBEAT: Duration = Duration::from_secs(15);
const FRAME: Duration = Duration::from_millis(100);

pub struct Progress {
    display: Arc<Mutex<Display>>,
    clock: JoinHandle<()>,
}

struct Display {
    ui: Ui,
    names: KindNames,
    title: String,
    done: usize,
    total: usize,
    began: Instant,
    waiting: Vec<(ObjectId, String)>,
    /// Since when there has been a wait that no line has mentioned.
    unmentioned: Option<Instant>,
    /// The bar, then a row for each awaited object.
    rows: Vec<ProgressBar>,
    paused: bool,
}

impl Progress {
    /// It shows nothing before its first event.
    pub fn paused(ui: &Ui) -> Self {
        let display = Display {
            ui: ui.clone(),
            names: KindNames::default(),
            title: "working".into(),
            done: 0,
            total: 0,
            began: Instant::now(),
            waiting: Vec::new(),
            unmentioned: None,
            rows: Vec::new(),
            paused: true,
        };
        let display = Arc::new(Mutex::new(display));
        let shared = display.clone();
        let clock = tokio::spawn(async move {
            loop {
                tokio::time::sleep(FRAME).await;
                shared.lock().refresh();
            }
        });
        Self { display, clock }
    }

    pub fn show(&self, event: Event) {
        self.display.lock().show(event);
    }

    pub fn use_names(&self, names: &KindNames) {
        self.display.lock().names = names.clone();
    }

    /// For a run to send its events to.
    pub fn listener(&self) -> Listener {
        let display = self.display.clone();
        Arc::new(move |event| display.lock().show(event))
    }

    /// Clears the screen for a result or a question, until the next event.
    pub fn pause(&self) {
        self.show(Event::Paused);
    }

    /// Shows these lines in place at a terminal, until the next call or pause. In a pipe they are not shown.
    pub fn pin(&self, lines: &[String]) {
        let mut display = self.display.lock();
        display.paused = true;
        display.resize(lines.len());
        for (row, line) in display.rows.iter().zip(lines) {
            set_text(row, display.ui.for_stderr(line));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clock.abort();
        self.pause();
    }
}

impl Display {
    fn show(&mut self, event: Event) {
        if !matches!(event, Event::Note(_) | Event::Warning(_)) {
            self.paused = false;
        }
        match event {
            Event::Paused => {
                self.resize(0);
                self.paused = true;
                self.retitle("working".into(), 0);
            }
            Event::Began { doing, total } => {
                let objects = count(total, "object");
                let title = match doing {
                    Activity::Reading => return self.retitle("reading the cluster".into(), total),
                    Activity::Starting => return self.retitle("working".into(), total),
                    Activity::Checking => return self.retitle("checking the plan with the server".into(), total),
                    Activity::Soaking(time) => format!("soaking for {}", humantime::format_duration(time)),
                    Activity::Applying { phase, of } => format!("phase {phase} of {of}: applying {objects}"),
                    Activity::Hook { phase, of, event, id } => {
                        format!(
                            "phase {phase} of {of}: running the {event} hook {}",
                            printable(&self.names.object(&id))
                        )
                    }
                    Activity::Releasing { phase, of } => format!("phase {phase} of {of}: releasing {objects}"),
                    Activity::TearingDown { phase, of } => format!("phase {phase} of {of}: tearing down {objects}"),
                };
                if !self.ui.is_interactive() {
                    self.ui.note(&title);
                }
                self.retitle(title, total);
            }
            Event::Advanced => self.done += 1,
            Event::Done(action, id) => {
                self.done += 1;
                self.waiting.retain(|(other, _)| *other != id);
                if action == Action::Destroy && self.ui.format == Format::Text {
                    self.ui.print(&text::destroyed(&id, &self.names));
                }
            }
            Event::Waiting(waiting) => {
                if self.waiting.is_empty() {
                    self.unmentioned = Some(Instant::now());
                }
                self.waiting = waiting;
            }
            Event::Note(note) => self.ui.note(&note),
            Event::Warning(problem) => self.ui.warn(problem),
        }
    }

    fn retitle(&mut self, title: String, total: usize) {
        self.title = title;
        self.done = 0;
        self.total = total;
        self.began = Instant::now();
        self.waiting.clear();
    }

    fn refresh(&mut self) {
        if self.paused {
            return;
        }
        if self.ui.is_interactive() {
            // In a row that is cut to the terminal's width, the reason matters more than a long name.
            let room = self.ui.width() / if self.ui.run_name().is_some() { 4 } else { 2 };
            return self.draw(&self.wait_lines(|object| shorten(&object.replacen(CRD.name, "CRD", 1), room)));
        }
        let mut lines = self.wait_lines(|object| format!("waiting for {object}"));
        let is_news = !lines.is_empty() && self.unmentioned.take_if(|since| since.elapsed() >= FIRST_MENTION).is_some();
        if is_news || self.ui.silent_for() >= HEARTBEAT {
            if lines.is_empty() {
                lines.push(format!("still {} ({}s)", self.title, self.began.elapsed().as_secs()));
            }
            for line in lines {
                self.ui.note(&line);
            }
        }
    }

    fn wait_lines(&self, label: impl Fn(&str) -> String) -> Vec<String> {
        let lines =
            self.waiting.iter().take(ROWS).map(|(id, reason)| format!("{}: {reason}", label(&self.names.object(id))));
        lines.chain((self.waiting.len() > ROWS).then(|| format!("and {} more", self.waiting.len() - ROWS))).collect()
    }

    fn draw(&mut self, lines: &[String]) {
        let name = self.ui.run_name().map(|name| printable(&name.to_string()).into_owned());
        self.resize(if name.is_some() { 1 } else { lines.len() + 1 });
        let template = match (self.done < self.total, self.ui.stderr_has_colour()) {
            (true, true) => "{spinner:.cyan} {bar:20.cyan/blue} {pos}/{len} {wide_msg}",
            (true, false) => "{spinner} {bar:20} {pos}/{len} {wide_msg}",
            (false, _) => "{spinner} {wide_msg}",
        };
        let title = match (lines.is_empty(), self.done < self.total) {
            (true, _) => self.title.clone(),
            (false, true) => format!("{}, waiting for", self.title),
            (false, false) => "waiting for".into(),
        };
        let [bar, rows @ ..] = &self.rows[..] else { return };
        bar.set_style(style(template).progress_chars("━╸─"));
        let seconds = self.began.elapsed().as_secs();
        bar.set_message(match name {
            Some(name) => {
                let first = lines.first().map(|line| printable(line)).unwrap_or_default();
                self.ui.for_stderr(&format!("{name}  {seconds}s  {title} {first}"))
            }
            None => format!("{seconds}s  {title}"),
        });
        bar.update(|state| {
            state.set_len(self.total as u64);
            state.set_pos(self.done as u64);
        });
        for (row, line) in rows.iter().zip(lines) {
            set_text(row, self.ui.for_stderr(&format!("  {}", printable(line))));
        }
    }

    fn resize(&mut self, rows: usize) {
        for row in self.rows.drain(rows.min(self.rows.len())..) {
            row.finish_and_clear();
            self.ui.bars.remove(&row);
        }
        self.rows.resize_with(rows, || self.ui.bars.add(ProgressBar::no_length().with_style(style("{wide_msg}"))));
    }
}

/// Leaves out the middle: names tend to differ at their ends.
fn shorten(text: &str, room: usize) -> String {
    let letters = Vec::from_iter(text.chars());
    let room = room.max(1);
    if letters.len() <= room {
        return text.into();
    }
    let head = room / 3;
    let tail = room - head - 1;
    String::from_iter(letters[..head].iter().chain(&['…']).chain(&letters[letters.len() - tail..]))
}

/// One line, cut to the terminal's width.
fn set_text(row: &ProgressBar, text: String) {
    row.set_style(style("{wide_msg}"));
    row.set_message(text);
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}
