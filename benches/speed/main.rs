//! kubeplan against kubectl, Helm, flux and helmfile, and on its own at scale: `cargo bench --bench speed -- --help`.
//!
//! Each measurement goes to stderr as it is taken, and each finished table to stdout, in Markdown.

mod cluster;
mod delay;
#[path = "../../src/sandbox/install.rs"]
mod install;
mod jobs;
mod measure;
mod parts;
mod peers;
#[path = "../../tests/cli/support/programs.rs"]
mod programs;
mod releases;
mod stacks;
mod workload;

use clap::{Parser, ValueEnum};

use jobs::Tool;

/// Times kubeplan and its peers, each on a fresh sandbox
#[derive(Parser)]
#[command(after_help = "Example:\n  cargo bench --bench speed -- --parts peers --latency 0 --runs 3")]
struct Options {
    /// What to measure
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "peers,scale,history,others,bundle,value,trials,charts,sets,changes,namespaces,hooks"
    )]
    parts: Vec<Part>,
    /// The tools to compare
    #[arg(long, value_delimiter = ',', default_value = "kubeplan,chart,kubectl,helm,flux")]
    tools: Vec<Tool>,
    /// The round trips to compare them through, in milliseconds
    #[arg(long, value_delimiter = ',', default_value = "0,30")]
    latency: Vec<u64>,
    /// How many runs each median is of
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// The same for the other tools, which take minutes through a round trip [default: as --runs]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    peer_runs: Option<u16>,
    /// How many apps, of five objects each
    #[arg(long, default_value_t = 200)]
    apps: usize,
    /// The folder of a real chart, for the part `releases`
    #[arg(long, value_name = "FOLDER", required_if_eq("parts", "releases"))]
    chart: Option<std::path::PathBuf>,
    /// How many releases of it
    #[arg(long, value_delimiter = ',', default_value = "30,300")]
    releases: Vec<usize>,
    /// Given by `cargo bench`, and not by `cargo test --all-targets`
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The five jobs, by each tool
    Peers,
    /// The five jobs with ten times the objects
    Scale,
    /// A sync of 10 changes through a 30 ms round trip, with and without history
    History,
    /// A sync beside objects that belong to others
    Others,
    /// A plan of kube-prometheus, from KUBEPLAN_TEST_DATA
    Bundle,
    /// A plan of a one-line change in a 1 MB value
    Value,
    /// A reconcile of one experiment with 2,000 trials
    Trials,
    /// A Stack of 20 small charts with nothing changed, against helmfile
    Charts,
    /// A plan of a Stack of 20 plain sets, and of 200
    Sets,
    /// A sync of those with one change in each set
    Changes,
    /// Plans and previews of a Stack of many releases of --chart, against plain manifests and helmfile
    Releases,
    /// A delete of 500 Namespaces
    Namespaces,
    /// An install with 50 hooks, and with 500
    Hooks,
}

fn main() {
    measure::act_as_stopwatch_if_asked();
    let options = Options::parse();
    if !options.bench {
        return;
    }
    // A missing bundle should fail now, not after the slow parts.
    if options.parts.contains(&Part::Bundle) {
        parts::kube_prometheus();
    }
    for part in &options.parts {
        match part {
            Part::Peers => options.latency.iter().for_each(|latency| parts::peers(&options, *latency)),
            Part::Scale => parts::scale(&options),
            Part::History => parts::history(&options),
            Part::Others => parts::others(&options),
            Part::Bundle => parts::bundle(&options),
            Part::Value => parts::value(&options),
            Part::Trials => parts::trials(&options),
            Part::Namespaces => parts::namespaces(),
            Part::Hooks => parts::hooks(&options),
            Part::Charts => stacks::charts(&options),
            Part::Changes => stacks::changes(&options),
            Part::Releases => releases::releases(&options),
            Part::Sets => stacks::sets(&options),
        }
    }
}
