//! Chooses the cluster and the user. Exactly one source is tried, so a broken one never leads to another cluster.

use std::path::{Path, PathBuf};

use super::environment::variable;
use super::kubeconfig::{Cluster, Kubeconfig, List, User};
use crate::model::{Code, Problem};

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

pub struct Target {
    /// `None` for the Pod's own cluster.
    pub context: Option<String>,
    pub namespace: String,
    pub cluster: Cluster,
    pub user: User,
}

impl Target {
    pub fn choose(credentials: &Credentials) -> Result<Self, Problem> {
        let mut target = Self::from_first_source(credentials)?;
        if credentials.as_user.is_some() {
            target.user.as_user = credentials.as_user.clone().into();
        }
        if !credentials.as_groups.is_empty() {
            target.user.as_groups = List(credentials.as_groups.clone());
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
        let Kubeconfig { current_context, contexts, clusters, users, .. } = Kubeconfig::read(paths)?;
        let files = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
        let names: Vec<_> = contexts.0.iter().map(|entry| entry.name.as_str()).collect();
        let choices = match names.as_slice() {
            [] => OR_SANDBOX.into(),
            names => format!("choose one with --context: {}", names.join(", ")),
        };
        let lacks = |what: &str| Problem::new(Code::InvalidKubeconfig, format!("the kubeconfig {files} has no {what}"));

        // Of the pinned contexts, the current one, or else the first that this kubeconfig has.
        let pin = pinned
            .iter()
            .map(String::as_str)
            .min_by_key(|pin| (current_context.get() != Some(pin), !names.contains(pin)));
        let name = context.or(pin).or(current_context.get()).ok_or_else(|| lacks("current context").hint(&choices))?;
        let context = contexts.take(name).ok_or_else(|| lacks(&format!("context {name}")).hint(&choices))?;
        let dangling = |kind: &str, entry: &str| {
            lacks(&format!("{kind} {entry:?}, which context {name} names"))
                .hint("correct it, or choose another --context")
        };
        let cluster = context.cluster.get().unwrap_or_default();
        Ok(Self {
            context: Some(name.into()),
            namespace: context.namespace.get().map_or_else(default_namespace, Into::into),
            cluster: clusters.take(cluster).ok_or_else(|| dangling("cluster", cluster))?,
            user: match context.user.get() {
                Some(user) => users.take(user).ok_or_else(|| dangling("user", user))?,
                None => User::default(),
            },
        })
    }

    /// The Pod's own cluster and ServiceAccount.
    fn in_cluster() -> Option<Self> {
        let Pod { host, port, folder } = Pod::detect()?;
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        Some(Self {
            context: None,
            namespace: default_namespace(),
            cluster: Cluster {
                server: Some(format!("https://{host}:{port}")).into(),
                certificate_authority: Some(format!("{folder}/ca.crt")).into(),
                ..Cluster::default()
            },
            user: User { token_file: Some(format!("{folder}/token")).into(), ..User::default() },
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
        let (host, port) = (variable("KUBERNETES_SERVICE_HOST")?, variable("KUBERNETES_SERVICE_PORT")?);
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
    Problem::new(Code::InvalidKubeconfig, format!("no kubeconfig: {why}")).hint(OR_SANDBOX)
}
