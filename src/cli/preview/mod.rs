//! `diff --base`: what the working tree changes against a commit, with no credentials.

mod command;
mod plans;
mod sandbox;
mod stack;
mod versions;

pub use command::run;
