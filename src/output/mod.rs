//! Everything that reaches the terminal: text, progress, JSON and Markdown.

pub mod debug;
mod diagnostic;
pub mod markdown;
mod progress;
pub mod reconcile;
mod report;
pub mod status;
pub mod text;
mod ui;

pub use progress::Progress;
pub use report::Report;
pub use ui::{Format, Ui, printable};
