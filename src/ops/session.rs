//! How to reach a cluster, and the connection to one.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::Subject;
use crate::cluster::{self, Cluster, Credentials, Notice, Settings};
use crate::model::{Code, Problem, Problems, SetId, Target};
use crate::plan::{ClusterId, DesiredObjects, Observed};
use crate::sandbox::Sandbox;
use crate::secrets::SecretRegistry;
use crate::sync::{self, Event, Fault, Listener, RunContext, SetHeader};
use crate::template::ClusterEntry;

#[derive(Clone)]
pub struct Connector {
    pub credentials: Credentials,
    /// It overrides the context's.
    pub namespace: Option<String>,
    pub sandbox: bool,
    pub timeout: Duration,
    pub concurrency: usize,
    /// A login may ask the user something, so they must go one at a time.
    pub logins_may_ask: bool,
    /// What messages call the cluster, if it is one of a Stack's.
    pub label: Option<String>,
    /// For the notes and warnings that are no single set's.
    pub listener: Listener,
    pub registry: SecretRegistry,
    /// The token that an interrupt cancels. It is asked for only once there is something to finish.
    pub stop: Arc<dyn Fn() -> Result<CancellationToken, Problem>>,
}

pub struct Session {
    pub cluster: Cluster,
    pub context: String,
    pub server: String,
    /// The one that was asked for, or else the context's.
    pub namespace: String,
    /// Cancelled by an interrupt. From then on only `Cluster::uncancellable` sends requests.
    pub stop: CancellationToken,
    pub registry: SecretRegistry,
    sandbox: Option<Sandbox>,
}

impl Connector {
    /// `pinned` are the contexts that the template's environment allows; none allows any.
    pub async fn connect(&self, pinned: &[String]) -> Result<Session, Problem> {
        if !self.sandbox {
            return self.connect_to(None, pinned).await;
        }
        self.connect_to(Some(Sandbox::attach_or_start(&self.say()).await?), &[]).await
    }

    pub async fn connect_for(&self, subject: &Subject) -> Result<(Session, SetId), Problems> {
        // A bad name is reported before any cluster is started or any login asked for.
        subject.set(self.namespace.as_deref(), "default")?;
        let session =
            self.connect(if let Subject::Template(source) = subject { source.contexts() } else { &[] }).await?;
        let set = subject.set(self.namespace.as_deref(), &session.namespace)?;
        Ok((session, set))
    }

    pub(super) async fn connect_to(&self, sandbox: Option<Sandbox>, pinned: &[String]) -> Result<Session, Problem> {
        self.check_context(pinned)?;
        let mut credentials = Credentials { pinned: pinned.into(), ..self.credentials.clone() };
        if let Some(sandbox) = &sandbox {
            self.say()(
                "using the sandbox: waits that need a Pod are skipped, and admission webhooks are off by default",
            );
            credentials.kubeconfig = Some(sandbox.kubeconfig().into());
        }
        let connection = cluster::connect(&credentials, &self.say()).await?;
        let stop = (self.stop)()?;
        let Self { listener, registry, concurrency, timeout, .. } = self.clone();
        let about = self.label.as_ref().map(|label| format!("{label}: ")).unwrap_or_default();
        let notify = Box::new(move |notice| {
            let event = match notice {
                Notice::Warning(text) => {
                    let message = format!("{about}the server says: {}", registry.all().scrub(&text));
                    Event::Warning(Problem::new(Code::ServerWarning, message))
                }
                Notice::Retrying(reason) => Event::Note(format!("{about}retrying: {}", registry.all().scrub(&reason))),
            };
            listener(event);
        });
        Ok(Session {
            cluster: Cluster::new(&connection, Settings { concurrency, timeout, stop: stop.clone(), notify }),
            context: connection.context,
            server: connection.server,
            namespace: self.namespace.clone().unwrap_or(connection.namespace),
            stop,
            registry: self.registry.clone(),
            sandbox,
        })
    }

    pub(super) fn for_cluster(&self, cluster: &ClusterEntry) -> Self {
        let mut connector = Self { label: Some(cluster.name.clone()), ..self.clone() };
        if !self.sandbox && cluster.is_listed {
            connector.credentials.context = Some(cluster.context.clone());
        }
        connector
    }

    /// The name of the context that would be used.
    pub(super) fn context_name(&self) -> Result<String, Problem> {
        if self.sandbox { Ok("sandbox".into()) } else { cluster::context_name(&self.credentials) }
    }

    pub(super) fn say(&self) -> impl Fn(&str) + Sync {
        let listener = self.listener.clone();
        move |text| listener(Event::Note(text.into()))
    }

    pub(super) fn warn(&self, problems: impl IntoIterator<Item = Problem>) {
        for problem in problems {
            (self.listener)(Event::Warning(problem));
        }
    }

    fn check_context(&self, pinned: &[String]) -> Result<(), Problem> {
        match &self.credentials.context {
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
    pub(super) fn context_for(&self, set: SetId, settings: sync::Settings, listener: Listener) -> RunContext {
        let registry = self.registry.clone();
        RunContext { cluster: self.cluster.clone(), set, secrets: Arc::default(), registry, settings, listener }
    }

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

    pub(super) async fn identify(&self) -> Result<ClusterId, Problem> {
        let system = Target::namespace("kube-system");
        let uid = match self.cluster.get_metadata(&system).await {
            Ok(namespace) => namespace.map(|namespace| namespace.meta.uid.clone()),
            Err(error) if error.status() == Some(403) => None,
            Err(error) => return Err(error.problem(format!("read {}, which identifies the cluster", system.id))),
        };
        Ok(ClusterId { context: self.context.clone(), server: self.server.clone(), uid })
    }
}
