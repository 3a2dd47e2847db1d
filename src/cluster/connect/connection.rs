//! Puts the chosen cluster, the credentials and the transport together.

use super::Client;
use super::kubeconfig::{Cluster, User};
use super::login::Login;
use super::sender::Sender;
use super::target::{Credentials, Target};
use crate::model::{KubeContext, Problem};

/// What reports call the context of a Pod that has no kubeconfig.
const IN_CLUSTER: &str = "in-cluster";

/// A client, and what it is connected to.
pub struct Connection {
    /// Sends each request once: retries and deadlines are the caller's.
    pub client: Client,
    /// The client sends whichever credential this has. It is for the caller to see that it is valid.
    pub login: Login,
    pub context: String,
    pub kube_context: KubeContext,
    pub server: String,
    /// The context's namespace.
    pub namespace: String,
}

/// The name of the context that [`connect`] would use.
pub fn context_name(credentials: &Credentials) -> Result<String, Problem> {
    Ok(Target::choose(credentials)?.context.unwrap_or(IN_CLUSTER.into()))
}

/// Reads the credentials, running their plugin if they have one. It sends no request. `say` reports a slow plugin.
pub async fn connect(credentials: &Credentials, say: &(dyn Fn(&str) + Sync)) -> Result<Connection, Problem> {
    let Target { context, namespace, cluster, user } = Target::choose(credentials)?;
    let kube_context = KubeContext { name: context.clone(), kubeconfig: credentials.kubeconfig.clone() };
    let context = context.unwrap_or(IN_CLUSTER.into());
    let sender =
        Sender::new(cluster, user, say).await.map_err(|problem| problem.about(format!("context {context}")))?;
    let (server, login) = (sender.server.clone(), sender.login.clone());
    Ok(Connection { client: sender.into_client(), login, context, kube_context, server, namespace })
}

/// For a server that no kubeconfig names yet. `authority` is a certificate in PEM, in base64.
pub async fn client_with_token(server: String, authority: String, token: String) -> Result<Client, Problem> {
    let (server, certificate_authority_data) = (Some(server).into(), Some(authority).into());
    let cluster = Cluster { server, certificate_authority_data, ..Cluster::default() };
    Ok(Sender::new(cluster, User { token: Some(token).into(), ..User::default() }, &|_| {}).await?.into_client())
}
