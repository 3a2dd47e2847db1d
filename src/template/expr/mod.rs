//! `${{ … }}`: evaluates expressions, inside scalars and once.

mod derive;
mod scope;
mod substitute;
mod tracked;

pub use derive::derive;
pub use scope::{Globals, Item, Scope};
pub use substitute::{Substituted, substitute};
