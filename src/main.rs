//! kubeplan makes a Kubernetes cluster match a template. `docs/architecture.md` is the map.

mod chart_api;
mod cli;
mod cluster;
mod diff;
mod export;
mod expr;
mod health;
mod history;
mod kinds;
mod model;
mod output;
mod plan;
mod reconcile;
mod sandbox;
mod schema;
mod ssa;
mod stack;
mod status;
mod sync;
mod template;

fn main() -> std::process::ExitCode {
    cli::main()
}
