//! The fields of each part of a `Template` and of a `Stack`. A test holds the JSON Schemas for editors to these.

pub const DOCUMENT: &[&str] = &["apiVersion", "kind", "metadata", "spec"];
pub const METADATA: &[&str] = &["name", "namespace"];
pub const SPEC: &[&str] = &["vars", "include", "labels", "patches", "deny", "allow", "history", "environments"];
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
pub const ENVIRONMENT: &[&str] =
    &["extends", "context", "namespace", "varFiles", "vars", "patches", "deny", "allow", "confirm"];
pub const VAR_FILE: &[&str] = &["path", "optional"];
pub const VALUES_FILE: &[&str] = &["path", "optional", "substitute"];

pub const STACK_METADATA: &[&str] = &["name"];
pub const STACK_SPEC: &[&str] = &["sets", "clusters", "stages"];
pub const STACK_SET: &[&str] = &["name", "path", "namespace", "needs", "when", "vars"];
pub const STACK_CLUSTER: &[&str] = &["name", "context", "env", "vars"];
pub const STACK_STAGE: &[&str] = &["clusters", "soak", "parallel"];
