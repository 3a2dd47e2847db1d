//! Desired and observed state to questions for the server; with the answers, to a plan. Nothing here does I/O.
//!
//! `resolve` turns a rendered template into desired objects. The `Planner` then goes through `decide/`, `schedule/` and
//! `guards/`, and finds its `effects/`.

mod addresses;
mod adoption;
mod annotations;
mod applied;
mod bookkeeping;
mod checks;
mod claims;
pub mod consent;
mod decide;
mod dependents;
mod desired;
mod effects;
mod expected;
mod fingerprint;
mod graph;
pub mod guards;
mod handover;
mod helm_record;
mod ignore_fields;
mod immutable;
mod inputs;
mod inventory;
mod lasting;
mod links;
mod manual_edits;
mod observed;
pub mod offline;
mod others;
mod own_access;
mod owners;
mod planner;
mod pull_secrets;
mod question;
mod quotas;
pub mod recreate;
mod release_record;
mod resolve;
pub mod restart;
mod saved;
mod schedule;
pub mod scope;
mod siblings;
mod stack_mark;
mod steps;

pub use annotations::is_kept;
pub use applied::applied_template;
pub use claims::Claims;
pub use desired::{DesiredIndex, DesiredObjects};
pub use handover::Inventories;
pub use inputs::{Goal, Inputs, Options};
pub use inventory::{CHANGED_AT, Inventory, JobRecord};
pub use links::{Known, check_offline};
pub use observed::Observed;
pub use planner::Planner;
pub use pull_secrets::RECORD as PULL_SECRETS;
pub use question::{Answers, Halt, Question};
pub use release_record::{ReleaseKey, ReleaseRecord};
pub use resolve::{DroppedRelease, resolve, resolve_delete_hooks, resolve_dropping, resolve_rollback};
pub use saved::{ClusterId, PlanFile, SavedPlan};
pub use siblings::{EarlierSet, Siblings};
pub use stack_mark::StackMark;
pub use steps::{Apply, Grace, Operation, Phase, Plan, Prior, Step, StepKey, Update};

#[cfg(test)]
mod tests;
