//! Everything that reaches the terminal: text, progress, JSON and Markdown.

mod brief;
mod console;
pub mod debug;
mod diagnostic;
pub mod document;
mod highlights;
pub mod history;
pub mod markdown;
mod print;
mod printable;
mod progress;
pub mod prompt;
pub mod reconcile;
mod repeats;
mod report;
mod rollback;
mod run_log;
mod runs;
pub mod sources;
pub mod status;
mod table;
pub mod text;
mod ui;
pub mod workflow;

pub use console::Console;
pub use printable::printable;
pub use progress::Progress;
pub use repeats::ByRun;
pub use report::{Detail, Report};
pub use ui::{Format, Ui};
