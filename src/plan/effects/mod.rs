//! What a plan does to what is running: one file for each type of effect.

mod access;
mod broken_reference;
mod data_loss;
mod downtime;
mod exposure;
mod found;
mod pod_rejected;
mod restart;
mod search;
mod stale_config;
mod workloads;
mod world;

pub use found::Effects;
pub use search::find;
use workloads::Workloads;
use world::World;
