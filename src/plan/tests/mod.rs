//! Tables for the planner. What the API server really answers is tested in `tests/cli`; here the answers are canned.

mod data_loss;
mod dependents;
mod downtime;
mod fixture;
mod guards;
mod handover;
mod helm_records;
mod hooks;
mod jobs;
mod objects;
mod ordering;
mod pruning;
mod replacing;
mod rollback;
