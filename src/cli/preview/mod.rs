//! `diff --base`: what the working tree changes against a commit, with no credentials.

mod command;
mod sandbox;
mod versions;

pub use command::run;
