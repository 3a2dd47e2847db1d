//! `diff`, `sync`, `rollback`, `delete`, `history`, `status` and `list`.

mod applying;
mod charts;
mod deleting;
mod effects;
mod failures;
pub mod fixtures;
mod history;
mod hooks_and_jobs;
mod kubelet;
mod masking;
mod output;
mod ownership;
pub mod properties;
pub mod stacks;
mod waiting;
