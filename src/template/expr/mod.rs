//! `${{ … }}`: evaluates expressions, inside scalars and once.

mod functions;
mod scan;
mod scope;
mod substitute;
mod trace;

pub use scope::{Item, Scope};
pub use substitute::substitute;
