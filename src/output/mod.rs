//! Everything that reaches the terminal: text, progress, JSON and Markdown.

mod diagnostic;
mod ui;

pub use ui::{Format, Ui, printable};
