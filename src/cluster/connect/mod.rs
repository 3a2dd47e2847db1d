//! From a kubeconfig to a client, by kubectl's rules.

mod auth;
mod exec;
mod kubeconfig;
mod proxy;
mod sender;
mod target;
mod tls;
mod transport;

use std::path::PathBuf;

use sender::Sender;
use target::Target;

use crate::model::Problem;

/// Which cluster to use, and as whom.
#[derive(Clone, Debug, Default)]
pub struct Credentials {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// Without `context`: the only contexts that may be chosen. Empty allows the current one.
    pub pinned: Vec<String>,
    pub as_user: Option<String>,
    pub as_groups: Vec<String>,
}

/// A client, and what it is connected to.
pub struct Connection {
    /// Sends each request once: retries and deadlines are the caller's.
    pub client: kube::Client,
    pub context: String,
    pub server: String,
    /// The context's namespace.
    pub namespace: String,
}

/// Reads the credentials, running their plugin if they have one. It sends no request.
pub async fn connect(credentials: &Credentials) -> Result<Connection, Problem> {
    let Target { context, namespace, cluster, user } = Target::choose(credentials)?;
    let sender = Sender::new(cluster, user).await.map_err(|problem| problem.about(format!("context {context}")))?;
    Ok(Connection { server: sender.server().into(), client: sender.into_client(&namespace), context, namespace })
}

/// An environment variable, unless it is empty.
fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
}
