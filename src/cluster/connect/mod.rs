//! From a kubeconfig to a client, by kubectl's rules.

mod auth;
mod credential;
mod exec;
mod kubeconfig;
mod login;
mod normalize;
mod oidc;
mod proxy;
mod sender;
mod target;
mod tls;
mod transport;

use kube::Client;
use kube::config::{AuthInfo, Cluster};

pub use login::Login;
use sender::Sender;
use target::ChosenContext;
pub use target::Credentials;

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
    Ok(ChosenContext::choose(credentials)?.context.unwrap_or(IN_CLUSTER.into()))
}

/// Reads the credentials, running their plugin if they have one. It sends no request. `say` reports a slow plugin.
pub async fn connect(credentials: &Credentials, say: &(dyn Fn(&str) + Sync)) -> Result<Connection, Problem> {
    let ChosenContext { context, namespace, cluster, user } = ChosenContext::choose(credentials)?;
    let kube_context = KubeContext { name: context.clone(), kubeconfig: credentials.kubeconfig.clone() };
    let context = context.unwrap_or(IN_CLUSTER.into());
    let sender =
        Sender::new(cluster, user, say).await.map_err(|problem| problem.about(format!("context {context}")))?;
    let server = sender.server.clone();
    let login = sender.login.clone();
    Ok(Connection { client: sender.into_client(), login, context, kube_context, server, namespace })
}

/// For a server that no kubeconfig names yet. `authority` is a certificate in PEM, in base64.
pub async fn client_with_token(server: String, authority: String, token: String) -> Result<Client, Problem> {
    let cluster = Cluster { server: Some(server), certificate_authority_data: Some(authority), ..Cluster::default() };
    let user = AuthInfo { token: Some(token.into()), ..AuthInfo::default() };
    Ok(Sender::new(cluster, user, &|_| {}).await?.into_client())
}
