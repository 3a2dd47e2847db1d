//! From a kubeconfig to a client.

use std::path::PathBuf;

use crate::model::Problem;

/// Which cluster to use, and as whom.
#[derive(Clone, Debug, Default)]
pub struct Credentials {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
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

pub async fn connect(credentials: &Credentials) -> Result<Connection, Problem> {
    let fail = |error: &dyn std::fmt::Display| Problem::new(error.to_string());
    let file = match &credentials.kubeconfig {
        Some(path) => kube::config::Kubeconfig::read_from(path),
        None => kube::config::Kubeconfig::read(),
    };
    let file = file.map_err(|error| fail(&error))?;
    let context = credentials.context.clone().or(file.current_context.clone()).unwrap_or_default();
    let options = kube::config::KubeConfigOptions { context: Some(context.clone()), ..Default::default() };
    let mut config = kube::Config::from_custom_kubeconfig(file, &options).await.map_err(|error| fail(&error))?;
    config.default_retry = false;
    config.auth_info.impersonate = credentials.as_user.clone();
    let (server, namespace) = (config.cluster_url.to_string(), config.default_namespace.clone());
    Ok(Connection { client: config.try_into().map_err(|error| fail(&error))?, context, server, namespace })
}
