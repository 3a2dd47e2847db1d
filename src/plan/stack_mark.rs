//! What an inventory says of the Stack that its set is in. That is how a set that has left the Stack is found.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::model::{Live, json};

const NAME: &str = "kubeplan.dev/stack";
const FLAGS: &str = "kubeplan.dev/stack-flags";
const NEEDS: &str = "kubeplan.dev/stack-needs";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StackMark {
    pub name: String,
    /// The `-e` and `-n` of the command. With others, the same Stack makes other sets, which may share the cluster.
    pub flags: String,
    /// The sets that it needs. They give the order in which sets that have left are deleted.
    pub needs: BTreeSet<String>,
}

impl StackMark {
    /// Finds the inventories of this Stack.
    pub fn selector(&self) -> String {
        format!("{NAME}={}", self.name)
    }

    pub fn is_same_stack(&self, other: &Self) -> bool {
        (&self.name, &self.flags) == (&other.name, &other.flags)
    }

    pub fn read(stored: &Live) -> Option<Self> {
        let text = |key| stored.annotation(key).unwrap_or_default();
        let needs = text(NEEDS).split(',').filter(|name| !name.is_empty()).map(String::from).collect();
        Some(Self { name: stored.label(NAME)?.into(), flags: text(FLAGS).into(), needs })
    }

    pub(super) fn write(&self, body: &mut Value) {
        json::set(body, &["metadata", "labels", NAME], self.name.as_str().into());
        for (key, text) in [(FLAGS, self.flags.clone()), (NEEDS, Vec::from_iter(self.needs.clone()).join(","))] {
            if !text.is_empty() {
                json::set(body, &["metadata", "annotations", key], text.into());
            }
        }
    }
}
