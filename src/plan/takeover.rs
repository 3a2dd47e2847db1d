//! Moves fields into our `managedFields` entry, so that an apply which leaves them out removes them.

use serde_json::{Value, json};

use super::fields;
use crate::model::{Live, MANAGER, ManagedEntry, json};

/// The manager that holds `spec.replicas` until an autoscaler first writes it.
pub const HANDOVER: &str = "kubeplan-handover";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Takeover {
    /// Their entries are merged into ours. Never all managers: a controller's fields must stay its own.
    pub managers: Vec<&'static str>,
    /// A Deployment's defaulted `rollingUpdate` belongs to nobody, and would block the switch to Recreate.
    pub rolling_update: bool,
}

impl Takeover {
    pub fn is_needed(&self) -> bool {
        *self != Self::default()
    }

    pub fn takes(&self, entry: &ManagedEntry) -> bool {
        entry.is_ours() || entry.subresource.is_empty() && self.managers.contains(&entry.manager.as_str())
    }

    /// What we own afterwards.
    pub fn ours(&self, live: &Live) -> Value {
        let mut ours = fields::union(live.meta.managed_fields.iter().filter(|entry| self.takes(entry)));
        if self.rolling_update {
            let rolling = json!({".": {}, "f:maxSurge": {}, "f:maxUnavailable": {}});
            fields::add(&mut ours, &json!({"f:spec": {"f:strategy": {"f:rollingUpdate": rolling}}}));
        }
        ours
    }

    /// What the others own afterwards.
    pub fn theirs(&self, live: &Live) -> Value {
        let mut theirs = fields::union(live.meta.managed_fields.iter().filter(|entry| !self.takes(entry)));
        self.cede(&mut theirs);
        theirs
    }

    /// The JSON patch that does it. It conflicts if the object has changed since it was read.
    pub fn patch(&self, live: &Live) -> Value {
        let body = live.body();
        let entries = json::items(&body["metadata"]["managedFields"]).iter().zip(&live.meta.managed_fields);
        let mut entries: Vec<_> = entries.filter(|(_, entry)| !self.takes(entry)).map(|(raw, _)| raw.clone()).collect();
        entries.iter_mut().filter_map(|entry| entry.get_mut("fieldsV1")).for_each(|tree| self.cede(tree));
        entries.push(json!({
            "manager": MANAGER,
            "operation": "Apply",
            "apiVersion": live.gvk.api_version(),
            "fieldsType": "FieldsV1",
            "fieldsV1": self.ours(live),
        }));
        json!([
            {"op": "add", "path": "/metadata/managedFields", "value": entries},
            {"op": "replace", "path": "/metadata/resourceVersion", "value": live.meta.resource_version},
        ])
    }

    fn cede(&self, tree: &mut Value) {
        let path = ["f:spec", "f:strategy", "f:rollingUpdate"];
        if self.rolling_update && json::remove(tree, &path).is_some() {
            // A node left without children would mean that it is owned whole.
            for depth in [2, 1] {
                if path[..depth].iter().fold(&*tree, |node, key| &node[key]) == &json!({}) {
                    json::remove(tree, &path[..depth]);
                }
            }
        }
    }
}
