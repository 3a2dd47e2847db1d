//! The flags that choose a cluster, and the connection made from them.

use std::path::PathBuf;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::signals;
use crate::cluster::{self, Cluster, Credentials, Notice, Settings};
use crate::model::{Code, Naming, Problem, SetId, Target};
use crate::output::{Report, Ui};
use crate::plan::{ClusterId, DesiredObjects, Observed};
use crate::sandbox::Sandbox;
use crate::sync::{self, Fault, SetHeader};
use crate::template::ClusterEntry;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterFlags {
    /// The namespace; an object that names another keeps it
    #[arg(short, long, value_parser = namespace)]
    pub namespace: Option<String>,
    /// The kubeconfig context to use
    #[arg(long)]
    pub context: Option<String>,
    /// The kubeconfig file to use
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The user to impersonate
    #[arg(long = "as", value_name = "USER")]
    as_user: Option<String>,
    /// A group to impersonate; repeatable
    #[arg(long = "as-group", value_name = "GROUP", requires = "as_user")]
    as_groups: Vec<String>,
    /// Use the local control plane, starting it if need be
    #[arg(long, conflicts_with_all = ["context", "kubeconfig"])]
    pub sandbox: bool,
    /// The deadline of each wait
    #[arg(long, default_value = "5m", value_name = "DURATION", value_parser = deadline)]
    pub timeout: Duration,
    /// How many requests may be in flight
    #[arg(long, default_value_t = 32, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    concurrency: u16,
    /// What messages call the cluster, if it is one of a Stack's.
    #[arg(skip)]
    label: Option<String>,
}

pub struct Session {
    pub cluster: Cluster,
    pub context: String,
    pub server: String,
    /// `-n`, or else the context's.
    pub namespace: String,
    /// Cancelled by SIGINT and SIGTERM. From then on only `Cluster::uncancellable` sends requests.
    pub stop: CancellationToken,
    sandbox: Option<Sandbox>,
}

impl ClusterFlags {
    /// `pinned` are the contexts that the template's environment allows; none allows any.
    pub async fn connect(&self, pinned: &[String], ui: &Ui) -> Result<Session, Problem> {
        let sandbox = match self.sandbox {
            true => Some(Sandbox::attach_or_start(&|step| ui.note(step)).await?),
            false => None,
        };
        self.connect_to(sandbox, pinned, ui).await
    }

    pub async fn connect_to(&self, sandbox: Option<Sandbox>, pinned: &[String], ui: &Ui) -> Result<Session, Problem> {
        if self.sandbox {
            ui.note("using the sandbox: waits that need a Pod are skipped, and admission webhooks are off by default");
        }
        let pinned = if self.sandbox { &[] } else { pinned };
        self.check_context(pinned)?;
        let mut credentials = Credentials { pinned: pinned.into(), ..self.credentials() };
        if let Some(sandbox) = &sandbox {
            credentials.kubeconfig = Some(sandbox.kubeconfig().into());
        }
        let connection = cluster::connect(&credentials, &|step| ui.note(step)).await?;
        let stop = signals::stop_on_signal(ui)?;
        let (listener, about) = (ui.clone(), self.label.as_ref().map(|label| format!("{label}: ")).unwrap_or_default());
        let notify = Box::new(move |notice| match notice {
            Notice::Warning(text) => listener
                .warn(Problem::new(Code::ServerWarning, format!("{about}the server says: {}", listener.scrub(&text)))),
            Notice::Retrying(reason) => listener.note(&format!("{about}retrying: {}", listener.scrub(&reason))),
        });
        let settings =
            Settings { concurrency: self.concurrency.into(), timeout: self.timeout, stop: stop.clone(), notify };
        Ok(Session {
            cluster: Cluster::new(&connection, settings),
            context: connection.context,
            server: connection.server,
            namespace: self.namespace.clone().unwrap_or(connection.namespace),
            stop,
            sandbox,
        })
    }

    /// The flags for one cluster of a Stack.
    pub fn for_cluster(&self, cluster: &ClusterEntry) -> Self {
        let context = (!self.sandbox && cluster.is_listed).then(|| cluster.context.clone()).or(self.context.clone());
        Self { context, label: Some(cluster.name.clone()), ..self.clone() }
    }

    /// The name of the context that would be used.
    pub fn context_name(&self) -> Result<String, Problem> {
        if self.sandbox { Ok("sandbox".into()) } else { cluster::context_name(&self.credentials()) }
    }

    fn credentials(&self) -> Credentials {
        let Self { kubeconfig, context, as_user, as_groups, .. } = self.clone();
        Credentials { kubeconfig, context, pinned: Vec::new(), as_user, as_groups }
    }

    /// The settings of a run that has no flags of its own.
    pub fn settings(&self) -> sync::Settings {
        sync::Settings { timeout: self.timeout, logs: false, force_finalizers: false, pods_run: !self.sandbox }
    }

    fn check_context(&self, pinned: &[String]) -> Result<(), Problem> {
        match &self.context {
            Some(context) if !pinned.is_empty() && !pinned.contains(context) => Err(Problem::new(
                Code::Usage,
                format!("this environment is for context {}, not {context}", pinned.join(" or ")),
            )
            .hint("drop --context, or choose another environment with -e")),
            _ => Ok(()),
        }
    }
}

impl Session {
    /// A set as the cluster has it, with no template.
    pub async fn observe_existing(&self, set: &SetId) -> Result<Observed, Fault> {
        let header = SetHeader::read(&self.cluster, set).await?;
        let observed = sync::observe(&self.cluster, set, header, &DesiredObjects::default()).await?;
        if observed.set_is_absent() {
            return Err(self.no_such_set(set).into());
        }
        Ok(observed)
    }

    pub fn no_such_set(&self, set: &SetId) -> Problem {
        let list = match self.sandbox {
            Some(_) => "kubeplan list -A --sandbox".into(),
            None => self.cluster.kube_context().command("kubeplan list -A"),
        };
        Problem::new(Code::NotFound, format!("the set {set} does not exist")).hint(format!("`{list}` shows the sets"))
    }

    pub async fn identify(&self) -> Result<ClusterId, Problem> {
        let system = Target::namespace("kube-system");
        let uid = match self.cluster.get_metadata(&system).await {
            Ok(namespace) => namespace.map(|namespace| namespace.meta.uid.clone()),
            Err(error) if error.status() == Some(403) => None,
            Err(error) => return Err(error.problem(format!("read {}, which identifies the cluster", system.id))),
        };
        Ok(ClusterId { context: self.context.clone(), server: self.server.clone(), uid })
    }

    /// An empty report that names this cluster.
    pub fn report(&self) -> Report {
        Report { context: self.context.clone(), server: self.server.clone(), ..Report::default() }
    }
}

fn namespace(text: &str) -> Result<String, &'static str> {
    if Naming::Label.allows(text) { Ok(text.into()) } else { Err(Naming::Label.rule()) }
}

fn deadline(text: &str) -> Result<Duration, &'static str> {
    let year = Duration::from_secs(365 * 24 * 3600);
    let duration = humantime::parse_duration(text).ok().filter(|duration| !duration.is_zero() && *duration <= year);
    duration.ok_or("give a time above zero and within a year, such as 90s or 5m")
}
