//! The fields of each part of the `Template` document. A test holds the JSON Schema for editors to these.

pub const DOCUMENT: &[&str] = &["apiVersion", "kind", "metadata", "spec"];
pub const METADATA: &[&str] = &["name", "namespace"];
pub const SPEC: &[&str] = &["vars", "include", "patches", "deny", "history", "environments"];
pub const VARIABLE: &[&str] = &["description", "default", "type", "secret", "fromEnv"];
pub const INCLUDE: &[&str] = &["path", "kustomize", "helm", "forEach", "when", "raw", "name", "needs"];
pub const KUSTOMIZE: &[&str] = &["path", "enableHelm", "loadRestrictor"];
pub const HELM: &[&str] = &[
    "chart",
    "repo",
    "version",
    "release",
    "namespace",
    "values",
    "valuesFiles",
    "apiVersions",
    "kubeVersion",
    "crds",
];
pub const PATCH: &[&str] = &["target", "merge", "json"];
pub const TARGET: &[&str] = &["group", "kind", "namespace", "name", "labelSelector"];
pub const ENVIRONMENT: &[&str] = &["context", "namespace", "vars", "patches", "deny", "confirm"];
