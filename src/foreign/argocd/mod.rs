//! Argo CD's Applications and ApplicationSets, as units.

mod application;
mod application_set;
mod generators;
mod globs;
mod source;
mod templating;

pub use application::application;
pub use application_set::application_set;
