//! The command line: one file per command, flags in, exit code out.

mod cluster_flags;
mod completions;
mod delete;
mod diff;
mod disown;
mod exit;
mod export;
mod help;
mod history;
mod import;
mod list;
mod lock;
mod plan_command;
mod plan_flags;
mod reconcile;
mod render;
mod rollback;
mod sandbox;
mod status;
mod sync;
mod template_flags;
mod test;
mod validate;

use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::exit::Exit;
use crate::output::{Format, Ui, debug};
use kubeplan::model::{Code, Problem, Problems};

/// Makes a Kubernetes cluster match a template
#[derive(Parser)]
#[command(name = "kubeplan", version, max_term_width = 110)]
#[command(after_help = "Example:\n  kubeplan sync -f templates/quickstart --sandbox")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The format of the result
    #[arg(short, long, global = true, value_enum, default_value_t, value_name = "FORMAT", help_heading = "Output")]
    output: Format,
    /// When to use colour
    #[arg(long, global = true, value_enum, default_value_t, value_name = "WHEN", help_heading = "Output")]
    color: clap::ColorChoice,
    /// Log each request and each program that is run, on stderr
    #[arg(long, global = true, help_heading = "Output")]
    debug: bool,
}

#[derive(Subcommand)]
enum Command {
    Validate(validate::Args),
    Render(render::Args),
    Diff(diff::Args),
    Sync(sync::Args),
    Rollback(rollback::Args),
    Delete(delete::Args),
    Test(test::Args),
    Status(status::Args),
    History(history::Args),
    List(list::Args),
    Lock(lock::LockArgs),
    Outdated(lock::OutdatedArgs),
    Import(import::Args),
    Disown(disown::Args),
    Export(export::Args),
    Reconcile(reconcile::Args),
    Sandbox(sandbox::Args),
    Completions(completions::Args),
}

pub fn main() -> ExitCode {
    let cli = parse().unwrap_or_else(|error| with_our_command(error).exit());
    let ui = Ui::new(cli.output, cli.color);
    if cli.debug {
        debug::enable(&ui);
    }
    let result = match tokio::runtime::Runtime::new() {
        Ok(runtime) => {
            let result = runtime.block_on(run(cli.command, &ui));
            // Long enough to end a credential plugin. A blocked name lookup or a pending question is left behind.
            runtime.shutdown_timeout(std::time::Duration::from_millis(100));
            result
        }
        Err(error) => Err(Problem::new(Code::SystemError, format!("cannot start: {error}")).into()),
    };
    log::debug!("{}", ui.budget.describe());
    let mut exit = result.unwrap_or_else(|problems| {
        ui.error_all(problems.0);
        Exit::Failed
    });
    if let Err(error) = ui.finish() {
        ui.error(Problem::new(Code::SystemError, format!("cannot write the result: {error}")));
        exit = Exit::Failed;
    }
    ExitCode::from(exit as u8)
}

fn parse() -> Result<Cli, clap::Error> {
    let is_brief = std::env::args_os().any(|argument| argument == "-h");
    let command = if is_brief { help::everyday(Cli::command()) } else { Cli::command() };
    Cli::from_arg_matches(&command.try_get_matches()?)
}

/// Points from a command of kubectl, Helm or Terraform to the one that does its job.
fn with_our_command(mut error: clap::Error) -> clap::Error {
    let Some(ContextValue::String(typed)) = error.get(ContextKind::InvalidSubcommand) else { return error };
    let tip = match typed.as_str() {
        "apply" | "install" | "upgrade" => "use `kubeplan sync`, which plans and executes",
        "plan" => "use `kubeplan diff`, which shows the plan and writes nothing",
        "destroy" | "uninstall" => "use `kubeplan delete`",
        "template" => "use `kubeplan render`",
        "lint" => "use `kubeplan validate`",
        _ => return error,
    };
    error.remove(ContextKind::SuggestedSubcommand);
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    error
}

async fn run(command: Command, ui: &Ui) -> Result<Exit, Problems> {
    match command {
        Command::Validate(args) => validate::run(args, ui).await,
        Command::Render(args) => render::run(args, ui).await,
        Command::Diff(args) => diff::run(args, ui).await,
        Command::Sync(args) => sync::run(args, ui).await,
        Command::Rollback(args) => rollback::run(args, ui).await,
        Command::History(args) => history::run(args, ui).await,
        Command::Delete(args) => delete::run(args, ui).await,
        Command::Test(args) => test::run(args, ui).await,
        Command::Status(args) => status::run(args, ui).await,
        Command::List(args) => list::run(args, ui).await,
        Command::Lock(args) => lock::lock(args, ui).await,
        Command::Outdated(args) => lock::outdated(args, ui).await,
        Command::Import(args) => import::run(args, ui).await,
        Command::Disown(args) => disown::run(args, ui).await,
        Command::Export(args) => export::run(args, ui).await,
        Command::Reconcile(args) => reconcile::run(args, ui).await,
        Command::Sandbox(args) => sandbox::run(args, ui).await,
        Command::Completions(args) => completions::run(args, Cli::command(), ui),
    }
}
