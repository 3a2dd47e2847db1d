//! The ways in which the server normalizes a value of a built-in kind without changing it.
//!
//! Each rule says that applying one value stores exactly another. A missing rule costs a dry run and nothing else.

use serde_json::{Value, json};

use crate::model::kind::{PVC, RBAC};
use crate::model::{GroupKind, Quantity, json};

/// Maps whose keys are the user's own, so no key in them has a meaning.
const FREE_MAPS: [&str; 10] = [
    "data",
    "binaryData",
    "labels",
    "annotations",
    "matchLabels",
    "selector",
    "nodeSelector",
    "parameters",
    "volumeAttributes",
    "options",
];
const QUANTITY_MAPS: [&str; 9] =
    ["limits", "requests", "hard", "capacity", "default", "defaultRequest", "max", "min", "overhead"];

/// Where a value stands: the name of its field, and of the field around that.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    /// False where keys are arbitrary, and only equality counts.
    typed: bool,
    parent: &'a str,
    name: &'a str,
}

impl<'a> Position<'a> {
    pub fn root(kind: &GroupKind) -> Self {
        Self { typed: kind.is_built_in() && !kind.is_crd(), parent: "", name: "" }
    }

    pub fn child<'b>(self, name: &'b str) -> Position<'b>
    where
        'a: 'b,
    {
        Position { typed: self.typed && !FREE_MAPS.contains(&self.name), parent: self.name, name }
    }

    /// Whether applying `wanted` as a whole stores `live`.
    pub fn stores(self, wanted: &Value, live: Option<&Value>) -> bool {
        match (wanted, live) {
            (_, Some(live)) if wanted == live => true,
            _ if !self.typed => false,
            (_, None) => self.is_omitted(wanted),
            (Value::Null, Some(live)) => *live == json!({}),
            (Value::Object(fields), Some(Value::Object(stored))) => {
                fields.iter().all(|(name, value)| self.child(name).stores(value, stored.get(name)))
                    && stored
                        .iter()
                        .all(|(name, value)| fields.contains_key(name) || self.child(name).is_default(value))
            }
            (Value::Array(items), Some(Value::Array(stored))) => {
                items.len() == stored.len()
                    && items.iter().zip(stored).all(|(item, stored)| self.stores(item, Some(stored)))
            }
            (_, Some(live)) => {
                (QUANTITY_MAPS.contains(&self.parent) || matches!(self.name, "sizeLimit" | "divisor" | "averageValue"))
                    && Quantity::from_json(wanted).is_some_and(|quantity| quantity.to_string() == json::text(live))
            }
        }
    }

    /// Zero values that are not stored. Only fields that cannot tell zero from unset are listed.
    fn is_omitted(self, wanted: &Value) -> bool {
        match wanted {
            Value::Null => true,
            Value::Array(items) => items.is_empty(),
            Value::Object(fields) => fields.is_empty() && self.name != "selector" && FREE_MAPS.contains(&self.name),
            Value::Bool(value) => {
                !value
                    && (matches!(
                        self.name,
                        "hostNetwork" | "hostPID" | "hostIPC" | "paused" | "stdin" | "tty" | "publishNotReadyAddresses"
                    ) || matches!((self.parent, self.name), ("volumeMounts" | "persistentVolumeClaim", "readOnly")))
            }
            Value::Number(_) => {
                *wanted == 0 && matches!(self.name, "initialDelaySeconds" | "minReadySeconds" | "hostPort")
            }
            Value::String(text) => {
                text.is_empty()
                    && matches!(
                        (self.parent, self.name),
                        ("env" | "tolerations", "value")
                            | ("volumeMounts", "subPath")
                            | ("subjects", "apiGroup")
                            | ("emptyDir", "medium")
                    )
            }
        }
    }

    /// Defaults that land inside values which are owned whole.
    fn is_default(self, value: &Value) -> bool {
        self.typed
            && match (self.parent, self.name) {
                ("fieldRef" | "volumeClaimTemplates", "apiVersion") => value == "v1",
                ("resourceFieldRef", "divisor") => value == "0",
                ("subjects" | "roleRef", "apiGroup") => value == RBAC,
                ("ports", "protocol") => value == "TCP",
                ("rules", "scope") => value == "*",
                ("serviceAccountToken", "expirationSeconds") => value == 3600,
                ("volumeClaimTemplates", "kind") => value == PVC.name,
                ("volumeClaimTemplates", "status") => *value == json!({"phase": "Pending"}),
                ("spec", "volumeMode") => value == "Filesystem",
                ("metadata", "creationTimestamp") => value.is_null(),
                _ => false,
            }
    }
}
