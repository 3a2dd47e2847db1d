//! Puts the chosen cluster, the credentials and the transport together.

use super::sender::Sender;
use super::target::{Credentials, Target};
use crate::model::Problem;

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
