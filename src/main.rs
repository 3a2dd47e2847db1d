//! kubeplan makes a Kubernetes cluster match a template. `docs/architecture.md` is the map.

mod cli;
mod output;

/// A plan is mostly trees of small values, which this makes and frees faster than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
