//! Everything that reaches the terminal: text, progress, JSON and Markdown.

mod brief;
pub mod debug;
mod diagnostic;
pub mod document;
mod environments;
pub mod history;
pub mod markdown;
mod print;
mod printable;
mod progress;
pub mod prompt;
pub mod reconcile;
mod repeats;
mod report;
pub mod status;
mod table;
pub mod text;
mod ui;
pub mod workflow;

pub use printable::printable;
pub use progress::Progress;
pub use report::{Detail, Report, Rollback};
pub use ui::{Format, Ui};
