//! What an inventory says of the Stack that its set is in. That is how a set that has left the Stack is found.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::model::{Live, json};

pub const NAME: &str = "kubeplan.dev/stack";
const FLAGS: &str = "kubeplan.dev/stack-flags";
const CLUSTER: &str = "kubeplan.dev/stack-cluster";
const CONTEXT_NAMESPACE: &str = "kubeplan.dev/stack-context-namespace";
const NEEDS: &str = "kubeplan.dev/stack-needs";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StackMembership {
    pub name: String,
    /// The `-e` and `-n` of the command. With others, the same Stack makes other sets, which may share the cluster.
    pub flags: String,
    /// The name of the cluster, if the Stack lists any. Two of them may turn out to be one.
    pub cluster: String,
    /// The context's namespace, if the set has it for want of another. A context with another one makes another set.
    pub context_namespace: String,
    /// The sets that it needs. They give the order in which sets that have left are deleted.
    pub needs: BTreeSet<String>,
}

impl StackMembership {
    /// Finds the inventories of this Stack.
    pub fn selector(&self) -> String {
        format!("{NAME}={}", self.name)
    }

    /// Whether a run with this mark answers for a set with the `stored` one. `clusters` are all that the Stack lists.
    pub fn covers(&self, stored: &Self, clusters: &[&str]) -> bool {
        (&self.name, &self.flags) == (&stored.name, &stored.flags)
            && (stored.cluster == self.cluster || !clusters.contains(&&*stored.cluster))
            && (stored.context_namespace.is_empty() || stored.context_namespace == self.context_namespace)
    }

    pub fn read(stored: &Live) -> Option<Self> {
        let text = |key| stored.annotation(key).unwrap_or_default();
        let needs = text(NEEDS).split(',').filter(|name| !name.is_empty()).map(String::from).collect();
        let [flags, cluster, context_namespace] = [FLAGS, CLUSTER, CONTEXT_NAMESPACE].map(|key| text(key).into());
        Some(Self { name: stored.label(NAME)?.into(), flags, cluster, context_namespace, needs })
    }

    pub(in crate::plan) fn write(&self, body: &mut Value) {
        json::set(body, &["metadata", "labels", NAME], self.name.as_str().into());
        let Self { flags, cluster, context_namespace, .. } = self;
        let needs = &Vec::from_iter(self.needs.clone()).join(",");
        for (key, text) in [(FLAGS, flags), (CLUSTER, cluster), (CONTEXT_NAMESPACE, context_namespace), (NEEDS, needs)]
        {
            if !text.is_empty() {
                json::set(body, &["metadata", "annotations", key], text.as_str().into());
            }
        }
    }
}
