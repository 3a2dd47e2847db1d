//! The fields of each part of the `Template` document. A test holds the JSON Schema for editors to these.

pub const DOCUMENT: &[&str] = &["apiVersion", "kind", "metadata", "spec"];
pub const METADATA: &[&str] = &["name", "namespace"];
pub const SPEC: &[&str] = &["vars", "include", "labels", "patches", "deny", "history", "environments"];
pub const VARIABLE: &[&str] = &["description", "default", "type", "secret", "fromEnv", "fromFile", "merge", "value"];
pub const INCLUDE: &[&str] = &[
    "path",
    "kustomize",
    "helm",
    "template",
    "vars",
    "namespace",
    "url",
    "sha256",
    "forEach",
    "when",
    "raw",
    "name",
    "needs",
];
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
pub const PATCH: &[&str] = &["target", "merge", "strategic", "json", "delete", "when", "optional"];
pub const TARGET: &[&str] = &["group", "kind", "namespace", "name", "labelSelector"];
pub const ENVIRONMENT: &[&str] = &["extends", "context", "namespace", "varFiles", "vars", "patches", "deny", "confirm"];
pub const VAR_FILE: &[&str] = &["path", "optional"];
pub const VALUES_FILE: &[&str] = &["path", "optional", "substitute"];
