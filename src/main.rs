//! kubeplan makes a Kubernetes cluster match a template. `docs/architecture.md` is the map.

mod cli;
mod output;

fn main() -> std::process::ExitCode {
    cli::main()
}
