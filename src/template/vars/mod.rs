//! Variables: their declarations, their types, and where their values come from.

mod key_path;
mod sources;
mod types;
mod variable;

pub use sources::{PassedOver, Variables, is_within};
#[cfg(test)]
pub use types::TYPES;
pub use types::Type;
use variable::Variable;
