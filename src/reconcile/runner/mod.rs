//! Reads what a controller asks for, makes its writes, and repeats until it has none. It prints nothing.

mod handle;
mod send;
mod settle;
mod source_watches;
mod watch;
mod write_history;

pub use handle::{Round, Runner};
