//! `${{ … }}`: evaluates expressions, inside scalars and once.

mod file;
mod scan;
mod scope;
mod substitute;

pub use scope::{Item, Scope};
pub use substitute::{Substituted, substitute};
