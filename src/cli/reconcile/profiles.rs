//! `kubeplan reconcile profiles`.

use std::path::PathBuf;

use super::flags::{RunFlags, ScopeFlags, checked_namespace};
use crate::cli::exit::Exit;
use crate::output::Ui;
use kubeplan::model::{Code, Problems};
use kubeplan::reconcile::profiles::{DEFAULT_PROFILE, Profiles, Subjects};
use kubeplan::template::{Options, Source};

/// Shows OpenSandbox's assignment profiles, and explains or makes each waiting BatchSandbox's choice of Pool
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubeplan reconcile profiles -n agents --assign")]
pub struct Args {
    #[command(flatten)]
    scope: ScopeFlags,
    /// Explain the BatchSandboxes in this file, folder or `-`, instead of the cluster's
    #[arg(short, long, conflicts_with_all = ["name", "all_namespaces", "assign"])]
    file: Option<PathBuf>,
    /// Where the ConfigMap pool-assign-profiles is [default: $POD_NAMESPACE, else opensandbox-system]
    #[arg(long, value_name = "NAMESPACE")]
    profiles_namespace: Option<String>,
    /// The profile to choose by
    #[arg(long, value_name = "NAME", default_value = DEFAULT_PROFILE)]
    profile: String,
    /// Write the winner to each sandbox whose poolRef is "*"
    #[arg(long)]
    assign: bool,
    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let Args { scope, file, profiles_namespace, profile, assign, flags } = args;
    let given = file.map(|file| Source::open(Options { files: vec![file], ..Options::default() })).transpose()?;
    let inherited = std::env::var("POD_NAMESPACE").ok().filter(|namespace| !namespace.is_empty());
    let source_namespace = match (profiles_namespace, inherited) {
        (Some(namespace), _) => checked_namespace("--profiles-namespace", namespace, Code::Usage)?,
        (None, Some(namespace)) => checked_namespace("POD_NAMESPACE", namespace, Code::InvalidSetting)?,
        (None, None) => "opensandbox-system".into(),
    };
    let build = |namespace: &str| {
        let subjects = match given {
            Some(source) => {
                let set = source.set_or_nameless(Some(namespace), namespace)?;
                Subjects::given(source.render(&set, None)?.manifests, namespace)?
            }
            None => Subjects::Cluster { scope: scope.resolve(namespace), assign },
        };
        Ok(Profiles { namespace: source_namespace, profile, subjects })
    };
    flags.run(ui, build).await
}
