//! What people and pipelines see.

mod brevity;
mod terminal;
mod workflow;
mod workflow_commands;
