//! Pruning and teardown, and the guards against deleting too much.

mod consent;
mod dependents;
mod empty_inputs;
mod failed_reads;
mod pruning;
mod teardown;
mod unknown;
