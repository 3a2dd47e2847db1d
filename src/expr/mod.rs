//! The one expression language: Jinja's expressions, with a bound on their work. Nothing here does I/O.

mod compile;
mod functions;
mod predicate;
mod uses;
mod weight;

pub use compile::{Missing, compile, environment, explain};
pub use functions::{NAMES as FUNCTIONS, to_error, to_json, to_text};
pub use predicate::Predicate;
pub use weight::Trace;
