//! `kubeplan reconcile`: one subcommand for each controller.

use std::path::PathBuf;

use super::cluster_flags::ClusterFlags;
use super::exit::{Exit, usage_error};
use crate::output::{Format, Report, Ui, reconcile as output};
use kubeplan::model::{Code, Naming, Problem, Problems};
use kubeplan::reconcile::experiment::Experiments;
use kubeplan::reconcile::inputs::Inputs;
use kubeplan::reconcile::operator::{Host, Operator, Settings, Step};
use kubeplan::reconcile::profiles::{DEFAULT_PROFILE, Profiles, Subjects};
use kubeplan::reconcile::{Controller, Runner, Scope};
use kubeplan::template::{Options, Source};

/// Runs a controller by hand, until it has nothing left to do
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubeplan reconcile experiment -A --dry-run")]
pub struct Args {
    #[command(subcommand)]
    controller: Choice,
}

#[derive(clap::Subcommand)]
enum Choice {
    /// Updates Red Sky and StormForge experiments and their trials, and deletes expired trials
    #[command(after_help = "Example:\n  kubeplan reconcile experiment -n tuning --dry-run")]
    Experiment(ScopedArgs),
    /// Records the current version of each input in the status of Eno Compositions
    #[command(after_help = "Example:\n  kubeplan reconcile inputs -A --watch")]
    Inputs(ScopedArgs),
    Profiles(ProfilesArgs),
    Operator(OperatorArgs),
}

#[derive(clap::Args)]
struct ScopedArgs {
    #[command(flatten)]
    scope: ScopeFlags,
    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    match args.controller {
        Choice::Experiment(ScopedArgs { scope, flags }) => {
            flags.run(ui, |namespace| Ok(Experiments { scope: scope.resolve(namespace) })).await
        }
        Choice::Inputs(ScopedArgs { scope, flags }) => {
            flags.run(ui, |namespace| Ok(Inputs { scope: scope.resolve(namespace) })).await
        }
        Choice::Profiles(args) => profiles(args, ui).await,
        Choice::Operator(args) => operator(args, ui).await,
    }
}

/// Shows OpenSandbox's assignment profiles, and explains or makes each waiting BatchSandbox's choice of Pool
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubeplan reconcile profiles -n agents --assign")]
struct ProfilesArgs {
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

async fn profiles(args: ProfilesArgs, ui: &Ui) -> Result<Exit, Problems> {
    let ProfilesArgs { scope, file, profiles_namespace, profile, assign, flags } = args;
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

/// Registers a Synapse Operator, marks it running or stopped, and shows its runner configuration
#[derive(clap::Args)]
#[command(after_help = "Example:\n  SYNAPSE_RUNNER_API=http://api:8080 kubeplan reconcile operator operator-1")]
struct OperatorArgs {
    /// The Operator's name. The SYNAPSE_RUNNER_* and SYNAPSE_RUNTIME_* variables configure one that is not registered yet [default: $SYNAPSE_OPERATOR_NAME]
    name: Option<String>,
    /// Only mark it stopped
    #[arg(long, conflicts_with = "watch")]
    stop: bool,
    #[command(flatten)]
    flags: RunFlags,
}

struct ThisMachine;

impl Host for ThisMachine {
    fn variable(&self, name: &str) -> Option<String> {
        std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
    }

    fn file(&self, path: &str) -> std::io::Result<String> {
        std::fs::read_to_string(path)
    }
}

async fn operator(OperatorArgs { name, stop, flags }: OperatorArgs, ui: &Ui) -> Result<Exit, Problems> {
    let Some(name) = name.filter(|name| !name.is_empty()).or_else(|| ThisMachine.setting("OPERATOR_NAME")) else {
        return Ok(usage_error(ui, "the Operator has no name", "give one, or set SYNAPSE_OPERATOR_NAME"));
    };
    let step = if stop {
        Step::Stop
    } else {
        let Settings { runner, warnings } = Settings::read(&ThisMachine)?;
        ui.warn_all(warnings);
        if flags.watch { Step::Follow(runner) } else { Step::Start(runner) }
    };
    let chosen = match (&flags.cluster.namespace, ThisMachine.setting("OPERATOR_NAMESPACE")) {
        (None, Some(namespace)) => {
            Some(checked_namespace("SYNAPSE_OPERATOR_NAMESPACE", namespace, Code::InvalidSetting)?)
        }
        _ => None,
    };
    flags.run(ui, |default| Ok(Operator { namespace: chosen.unwrap_or(default.into()), name, step })).await
}

#[derive(clap::Args)]
struct ScopeFlags {
    /// The one object to work on; by default, all in the namespace
    name: Option<String>,
    /// Work on every namespace
    #[arg(short = 'A', long, conflicts_with_all = ["name", "namespace"])]
    all_namespaces: bool,
}

impl ScopeFlags {
    fn resolve(self, namespace: &str) -> Scope {
        Scope { namespace: (!self.all_namespaces).then(|| namespace.into()), name: self.name }
    }
}

#[derive(clap::Args)]
struct RunFlags {
    /// Write nothing, and show the settled result
    #[arg(short, long)]
    dry_run: bool,
    /// With --dry-run: exit 3 if anything would change
    #[arg(long, requires = "dry_run", conflicts_with = "watch")]
    exit_code: bool,
    /// Also show the bodies of creates and destroys
    #[arg(short, long)]
    verbose: bool,
    /// Keep running, and reconcile whenever something changes
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    cluster: ClusterFlags,
}

impl RunFlags {
    /// Connects, and runs the controller that `build` makes for the session's namespace.
    async fn run<C: Controller>(
        &self,
        ui: &Ui,
        build: impl FnOnce(&str) -> Result<C, Problems>,
    ) -> Result<Exit, Problems> {
        if self.watch && ui.format == Format::Markdown {
            let message = "-o markdown writes one comment, and --watch has no end";
            return Ok(usage_error(ui, message, "use -o text or -o json, or drop --watch"));
        }
        let session = self.cluster.connector(ui).connect(&[]).await?;
        let controller = build(&session.namespace)?;
        let Self { dry_run, verbose, .. } = *self;
        let report = || Report { dry_run, ..Report::of_session(&session) };
        let runner = Runner { cluster: session.cluster.clone(), dry_run, verbose, timeout: self.cluster.timeout() };
        output::print_heading(ui, &report());
        if self.watch {
            let print = |round| {
                output::print(ui, report(), round);
                ui.stream_document();
            };
            return Ok(if runner.watch(&controller, print).await { Exit::Done } else { Exit::Failed });
        }
        let mut round = runner.once(&controller).await;
        let exit = if session.stop.is_cancelled() {
            let problem = Problem::new(Code::Interrupted, "interrupted before it had settled");
            round.errors.push(problem.hint("run it again to finish"));
            Exit::Interrupted
        } else if !round.errors.is_empty() {
            Exit::Failed
        } else if self.exit_code && !round.changes.is_empty() {
            Exit::ChangesPending
        } else {
            Exit::Done
        };
        output::print(ui, report(), round);
        Ok(exit)
    }
}

/// A namespace that does not come from `-n`, and so has not been checked yet.
fn checked_namespace(origin: &str, namespace: String, code: Code) -> Result<String, Problem> {
    if Naming::Label.allows(&namespace) {
        return Ok(namespace);
    }
    Err(Problem::new(code, format!("{origin} is {namespace:?}, which no namespace can be called"))
        .hint(Naming::Label.rule()))
}
