//! The flags that all controllers share, and the run that they describe.

use crate::cli::cluster_flags::ClusterFlags;
use crate::cli::exit::Exit;
use crate::output::{Format, Report, Ui, reconcile as output};
use kubeplan::model::{Code, Naming, Problem, Problems};
use kubeplan::ops::Session;
use kubeplan::reconcile::{Controller, Runner, Scope};

#[derive(clap::Args)]
pub struct ScopeFlags {
    /// The one object to work on; by default, all in the namespace
    name: Option<String>,
    /// Work on every namespace
    #[arg(short = 'A', long, conflicts_with_all = ["name", "namespace"])]
    all_namespaces: bool,
}

impl ScopeFlags {
    pub fn resolve(self, namespace: &str) -> Scope {
        Scope { namespace: (!self.all_namespaces).then(|| namespace.into()), name: self.name }
    }
}

#[derive(clap::Args)]
pub struct RunFlags {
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
    pub watch: bool,
    #[command(flatten)]
    pub cluster: ClusterFlags,
}

impl RunFlags {
    /// Connects, and runs the controller that `build` makes for the session's namespace.
    pub async fn run<C: Controller>(
        &self,
        ui: &Ui,
        build: impl FnOnce(&str) -> Result<C, Problems>,
    ) -> Result<Exit, Problems> {
        if self.watch && ui.format == Format::Markdown {
            let problem = Problem::new(Code::Usage, "-o markdown writes one comment, and --watch has no end");
            return Ok(usage_error(ui, problem.hint("use -o text or -o json, or drop --watch")));
        }
        let session = self.cluster.connector(ui).connect(&[]).await?;
        let controller = build(&session.namespace)?;
        output::print_heading(ui, &self.report(&session));
        Ok(if self.watch {
            self.follow(&controller, &session, ui).await
        } else {
            self.once(&controller, &session, ui).await
        })
    }

    async fn once(&self, controller: &dyn Controller, session: &Session, ui: &Ui) -> Exit {
        let mut round = self.runner(session).once(controller).await;
        let exit = if session.stop.is_cancelled() {
            round.errors.push(
                Problem::new(Code::Interrupted, "interrupted before it had settled").hint("run it again to finish"),
            );
            Exit::Interrupted
        } else if !round.errors.is_empty() {
            Exit::Failed
        } else if self.exit_code && !round.changes.is_empty() {
            Exit::ChangesPending
        } else {
            Exit::Done
        };
        output::print(ui, self.report(session), round);
        exit
    }

    async fn follow(&self, controller: &dyn Controller, session: &Session, ui: &Ui) -> Exit {
        let print = |round| {
            output::print(ui, self.report(session), round);
            ui.stream_document();
        };
        if self.runner(session).watch(controller, print).await { Exit::Done } else { Exit::Failed }
    }

    fn report(&self, session: &Session) -> Report {
        Report { dry_run: self.dry_run, ..Report::of_session(session) }
    }

    fn runner(&self, session: &Session) -> Runner {
        let Self { dry_run, verbose, .. } = *self;
        Runner { cluster: session.cluster.clone(), dry_run, verbose, timeout: self.cluster.timeout }
    }
}

/// A namespace that does not come from `-n`, and so has not been checked yet.
pub fn checked_namespace(origin: &str, namespace: String, code: Code) -> Result<String, Problem> {
    if Naming::Label.allows(&namespace) {
        return Ok(namespace);
    }
    Err(Problem::new(code, format!("{origin} is {namespace:?}, which no namespace can be called"))
        .hint(Naming::Label.rule()))
}

pub fn usage_error(ui: &Ui, problem: Problem) -> Exit {
    ui.error(problem);
    Exit::Usage
}
