//! Desired and observed state to questions for the server; with the answers, to a plan. Nothing here does I/O.
//!
//! `resolve` turns a rendered template into desired objects. `plan_set` narrows those by `scope/`, and then goes through
//! `decide/`, `schedule/`, `checks/`, `effects/` and `guards/`.

mod annotations;
mod applied;
mod charts;
mod checks;
pub mod consent;
mod decide;
mod desired;
mod effects;
pub mod fields;
mod fingerprint;
mod graph;
pub mod guards;
mod helm_records;
mod inputs;
mod inventory;
mod links;
mod observed;
pub mod offline;
pub mod old_pods;
mod planner;
mod question;
mod release;
mod resolve;
mod saved;
mod schedule;
pub mod scope;
mod stack;
mod steps;

pub use annotations::{
    SHARED_WITH, is_create_only, is_kept, is_left_to_others, is_ours, keeps, list_sharers, set_kept, sharers,
};
pub use applied::applied_template;
pub use desired::{DesiredIndex, DesiredObjects, Goal, Rollback};
pub use fields::pull_secrets::RECORD as PULL_SECRETS;
pub use inputs::{HelmHandover, Inputs, Options, Soak};
pub use inventory::{CHANGED_AT, HELMFILE_STACK, Inventory, JobRecord, LastRun};
pub use links::{Known, check_offline};
pub use observed::{Observed, is_ready};
pub use planner::{Server, plan_set};
pub use question::{Answers, Halt, HashablePatch, Question};
pub use release::life_cycle::{Occasion, Past, shows_install};
pub use release::record::{ReleaseKey, ReleaseRecord, ReleaseRecords};
pub use release::wanted::migrate;
pub use resolve::{DroppedRelease, resolve, resolve_delete_hooks, resolve_dropping, resolve_rollback, resolve_tests};
pub use saved::{ClusterId, PlanFile, SavedPlan};
pub use stack::context::{EarlierSet, EarlierSets, StackContext};
pub use stack::handover::may_concern_others;
pub use stack::membership::StackMembership;
pub use stack::object_owners::{Inventories, ObjectOwners};
pub use steps::{Apply, Grace, Operation, Phase, Plan, Prior, Step, StepKey, Update};

#[cfg(test)]
mod tests;
