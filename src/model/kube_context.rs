//! How a command in a hint reaches the cluster that the hint is about.

use std::path::PathBuf;

use super::ObjectId;
use super::words::shell_word;

/// The default is a Pod's own cluster, which needs no flag.
#[derive(Clone, Debug, Default)]
pub struct KubeContext {
    pub name: Option<String>,
    /// Only if a flag names it: the next command inherits `KUBECONFIG`.
    pub kubeconfig: Option<PathBuf>,
}

impl KubeContext {
    /// For a preview, which does not know the cluster that the change will reach.
    pub fn placeholder() -> Self {
        Self { name: Some("CONTEXT".into()), kubeconfig: None }
    }

    /// `command` is one of kubectl, flux or kubeplan, which share these flags.
    pub fn command(&self, command: &str) -> String {
        let mut command = command.to_owned();
        if let Some(name) = &self.name {
            command += &format!(" --context {}", shell_word(name));
        }
        if let Some(path) = &self.kubeconfig {
            command += &format!(" --kubeconfig {}", shell_word(&path.to_string_lossy()));
        }
        command
    }

    /// `kubectl VERB KIND NAME -n NAMESPACE`, and then the `arguments`.
    pub fn kubectl(&self, verb: &str, id: &ObjectId, arguments: &[&str]) -> String {
        let kind = id.kind.to_string().to_lowercase();
        let mut words = vec![verb, &kind, &id.name];
        if let Some(namespace) = &id.namespace {
            words.extend(["-n", namespace]);
        }
        words.extend(arguments);
        self.command(&format!("kubectl {}", Vec::from_iter(words.into_iter().map(shell_word)).join(" ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::kind::{PV, STATEFUL_SET};

    #[test]
    fn a_command_names_its_cluster_and_quotes_what_a_shell_would_split() {
        let named = KubeContext { name: Some("prod eu".into()), kubeconfig: Some("my config".into()) };
        assert_eq!(
            named.kubectl("patch", &ObjectId::new(STATEFUL_SET, Some("shop"), "db"), &["-p", "{}"]),
            "kubectl patch statefulset.apps db -n shop -p '{}' --context 'prod eu' --kubeconfig 'my config'"
        );
        let in_pod = KubeContext::default().kubectl("describe", &ObjectId::new(PV, None, "disk"), &[]);
        assert_eq!(in_pod, "kubectl describe persistentvolume disk");
    }
}
