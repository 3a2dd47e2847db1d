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
    "plainHttp",
    "release",
    "namespace",
    "values",
    "valuesFiles",
    "integers",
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
pub const STACK_SET: &[&str] =
    &["name", "path", "namespace", "needs", "when", "vars", "wait", "timeout", "createNamespace"];
pub const STACK_CLUSTER: &[&str] = &["name", "context", "env", "vars"];
pub const STACK_STAGE: &[&str] = &["clusters", "soak", "parallel"];

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::Value;

    use super::*;
    use crate::model::json;

    #[test]
    fn the_schema_for_editors_has_exactly_the_fields_that_are_read() {
        let schema: Value = serde_json::from_str(include_str!("../../docs/template.schema.json")).unwrap();
        let stack: Value = serde_json::from_str(include_str!("../../docs/stack.schema.json")).unwrap();
        let of_stack = [
            ("", DOCUMENT),
            ("/properties/metadata", STACK_METADATA),
            ("/properties/spec", STACK_SPEC),
            ("/definitions/set", STACK_SET),
            ("/definitions/cluster", STACK_CLUSTER),
            ("/definitions/stage", STACK_STAGE),
        ];
        let parts = [
            ("", DOCUMENT),
            ("/properties/metadata", METADATA),
            ("/properties/spec", SPEC),
            ("/definitions/variable", VARIABLE),
            ("/definitions/include", INCLUDE),
            ("/definitions/helm", HELM),
            ("/definitions/kustomize", KUSTOMIZE),
            ("/definitions/patch", PATCH),
            ("/definitions/target", TARGET),
            ("/definitions/environment", ENVIRONMENT),
            ("/definitions/varFile", VAR_FILE),
            ("/definitions/valuesFile", VALUES_FILE),
        ];
        let parts = parts.iter().map(|part| (&schema, part)).chain(of_stack.iter().map(|part| (&stack, part)));
        for (schema, &(pointer, fields)) in parts {
            let part = schema.pointer(pointer).unwrap();
            let described: BTreeSet<_> = json::entries(&part["properties"]).map(|(key, _)| key.as_str()).collect();
            assert_eq!(described, fields.iter().copied().collect(), "{pointer}");
            assert_eq!(part["additionalProperties"], false, "{pointer}");
        }
        let types = json::items(&schema["definitions"]["variable"]["properties"]["type"]["enum"]);
        let read: Vec<_> = crate::template::value_type::TYPES.iter().map(|(name, _)| *name).collect();
        assert_eq!(types, read);
    }
}
