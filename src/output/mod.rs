//! Everything that reaches the terminal: text, progress, JSON and Markdown.

mod diagnostic;
pub mod markdown;
pub mod reconcile;
mod report;
pub mod text;
mod ui;

pub use report::Report;
pub use ui::{Format, Ui, printable};
