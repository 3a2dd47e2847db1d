//! Variables: their declarations, and where their values come from.

mod sources;
mod variable;

pub use sources::{UndeclaredVars, Variables, is_within};
