//! Chooses the cluster and the user. Exactly one source is tried, so a broken one never leads to another cluster.

use std::path::{Path, PathBuf};

use kube::config::{AuthInfo, Cluster, Kubeconfig};

use super::kubeconfig::{self, invalid, variable};
use crate::model::Problem;

const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const OR_SANDBOX: &str = "name a kubeconfig with --kubeconfig or KUBECONFIG, or try --sandbox for a local cluster";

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

pub struct ChosenContext {
    /// `None` for the Pod's own cluster.
    pub context: Option<String>,
    pub namespace: String,
    pub cluster: Cluster,
    pub user: AuthInfo,
}

impl ChosenContext {
    pub fn choose(credentials: &Credentials) -> Result<Self, Problem> {
        let mut target = Self::from_first_source(credentials)?;
        if credentials.as_user.is_some() {
            target.user.impersonate = credentials.as_user.clone().filter(|name| !name.is_empty());
        }
        if !credentials.as_groups.is_empty() {
            target.user.impersonate_groups = Some(credentials.as_groups.clone());
        }
        Ok(target)
    }

    fn from_first_source(credentials: &Credentials) -> Result<Self, Problem> {
        let context = credentials.context.as_deref().filter(|context| !context.is_empty());
        let pinned = &credentials.pinned;
        if let Some(path) = &credentials.kubeconfig {
            return Self::from_files(std::slice::from_ref(path), context, pinned);
        }
        if let Some(list) = variable("KUBECONFIG") {
            let paths: Vec<_> = std::env::split_paths(&list).filter(|path| may_exist(path)).collect();
            if paths.is_empty() {
                return Err(no_kubeconfig(&format!("KUBECONFIG names no file that exists ({list})")));
            }
            return Self::from_files(&paths, context, pinned);
        }
        if let Some(path) = std::env::home_dir().map(|home| home.join(".kube/config")).filter(|path| may_exist(path)) {
            return Self::from_files(&[path], context, pinned);
        }
        if context.is_none()
            && pinned.is_empty()
            && let Some(target) = Self::in_cluster()
        {
            return Ok(target);
        }
        Err(no_kubeconfig("KUBECONFIG is not set, and ~/.kube/config does not exist"))
    }

    fn from_files(paths: &[PathBuf], context: Option<&str>, pinned: &[String]) -> Result<Self, Problem> {
        let Kubeconfig { current_context, contexts, clusters, auth_infos, .. } = kubeconfig::read(paths)?;
        let files = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
        let names: Vec<_> = contexts.iter().map(|entry| entry.name.as_str()).collect();
        let choices = match names.as_slice() {
            [] => OR_SANDBOX.into(),
            names if context.is_some() => format!("choose one of its contexts: {}", names.join(", ")),
            names => format!("choose one with --context: {}", names.join(", ")),
        };
        let lacks = |what: &str| invalid(format!("the kubeconfig {files} has no {what}"));

        // Of the pinned contexts, the current one, or else the first that this kubeconfig has.
        let pin = pinned
            .iter()
            .map(String::as_str)
            .min_by_key(|pin| (current_context.as_deref() != Some(pin), !names.contains(pin)));
        let name =
            context.or(pin).or(current_context.as_deref()).ok_or_else(|| lacks("current context").hint(&choices))?;
        let entry = contexts.iter().find(|entry| entry.name == name);
        let entry = entry.ok_or_else(|| lacks(&format!("context {name}")).hint(&choices))?;
        let context = entry.context.clone().unwrap_or_default();
        let dangling = |kind: &str, entry: &str| {
            lacks(&format!("{kind} {entry:?}, which context {name} names"))
                .hint("correct it, or choose another context")
        };
        let cluster = clusters.into_iter().find(|entry| entry.name == context.cluster);
        let cluster = cluster.ok_or_else(|| dangling("cluster", &context.cluster))?.cluster.unwrap_or_default();
        let mut user = AuthInfo::default();
        if let Some(name) = &context.user {
            let entry = auth_infos.into_iter().find(|entry| entry.name == *name);
            user = entry.ok_or_else(|| dangling("user", name))?.auth_info.unwrap_or_default();
        }
        let namespace = context.namespace.unwrap_or_else(default_namespace);
        Ok(Self { context: Some(name.into()), namespace, cluster, user })
    }

    /// The Pod's own cluster and ServiceAccount.
    fn in_cluster() -> Option<Self> {
        let Pod { host, port, folder } = Pod::detect()?;
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        Some(Self {
            context: None,
            namespace: default_namespace(),
            cluster: Cluster {
                server: Some(format!("https://{host}:{port}")),
                certificate_authority: Some(format!("{folder}/ca.crt")),
                ..Cluster::default()
            },
            user: AuthInfo { token_file: Some(format!("{folder}/token")), ..AuthInfo::default() },
        })
    }
}

/// What Kubernetes tells a process that runs in a Pod.
struct Pod {
    host: String,
    port: String,
    /// The ServiceAccount's files.
    folder: String,
}

impl Pod {
    fn detect() -> Option<Self> {
        let host = variable("KUBERNETES_SERVICE_HOST")?;
        let port = variable("KUBERNETES_SERVICE_PORT")?;
        let folder = variable("KUBEPLAN_SERVICE_ACCOUNT_DIR").unwrap_or(SERVICE_ACCOUNT.into());
        may_exist(&Path::new(&folder).join("token")).then_some(Self { host, port, folder })
    }

    fn namespace(self) -> Option<String> {
        let text =
            variable("POD_NAMESPACE").or_else(|| std::fs::read_to_string(format!("{}/namespace", self.folder)).ok())?;
        Some(text.trim().to_owned()).filter(|name| !name.is_empty())
    }
}

/// As in kubectl, a Pod's namespace applies even to a kubeconfig for another cluster.
fn default_namespace() -> String {
    Pod::detect().and_then(Pod::namespace).unwrap_or("default".into())
}

/// A file that cannot be looked at is an error to report, not a file to skip.
fn may_exist(path: &Path) -> bool {
    path.try_exists().unwrap_or(true)
}

fn no_kubeconfig(why: &str) -> Problem {
    invalid(format!("no kubeconfig: {why}")).hint(OR_SANDBOX)
}
