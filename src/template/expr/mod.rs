//! `${{ … }}`: evaluates expressions, inside scalars and once.

mod compile;
mod functions;
mod scan;
mod scope;
mod substitute;
mod trace;
mod weight;

pub use scope::{Item, Scope};
pub use substitute::{Substituted, substitute};
