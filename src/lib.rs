//! The inside of the `kubeplan` command. It knows no flags and no terminal. **This is not a public API:** any release may
//! change any of it. `docs/architecture.md` is the map.

mod chart_api;
pub mod cluster;
pub mod diff;
pub mod export;
mod expr;
pub mod foreign;
pub mod health;
pub mod history;
pub mod kinds;
pub mod model;
pub mod ops;
pub mod plan;
pub mod reconcile;
pub mod sandbox;
pub mod schema;
pub mod secrets;
mod ssa;
pub mod sync;
pub mod template;
