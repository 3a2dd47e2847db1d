//! The `Template` document.

use std::sync::Arc;

use super::field::{Errors, Field};
use super::known_fields;
use super::read::{Content, Node};
use super::vars::Variables;
use crate::model::kind::LIST;
use crate::model::words::did_you_mean;
use crate::model::{Code, EffectType, Policy, Problem, SourceFile};

const API_VERSION: &str = "kubeplan.dev/v1";

/// A header with its environment chosen. Its nodes still hold their expressions.
#[derive(Debug)]
pub struct Header {
    pub file: Arc<SourceFile>,
    pub name: Option<Node>,
    pub namespace: Option<Node>,
    pub contexts: Vec<String>,
    pub policy: Policy,
    pub includes: Vec<Node>,
    /// The template's, then the environment's.
    pub patches: Vec<Node>,
}

/// Other projects have a kind called `Template` too, so the group decides.
pub fn is_header(document: &Node) -> bool {
    match document.text_at("apiVersion") {
        Some(api_version) => {
            api_version.split('/').next().is_some_and(|group| ["kubeplan.dev", "kubeplan"].contains(&group))
        }
        None => document.text_at("kind") == Some("Template"),
    }
}

/// Removes the headers from among the documents, and from the lists among them.
pub fn take_headers(documents: &mut Vec<Node>) -> Vec<Node> {
    let mut headers: Vec<_> = documents.extract_if(.., |document| is_header(document)).collect();
    for document in documents.iter_mut().filter(|document| document.text_at("kind") == Some(LIST.name)) {
        if let Some(Content::List(items)) = document.get_mut("items").map(|items| &mut items.content) {
            headers.extend(take_headers(items));
        }
    }
    headers
}

impl Header {
    /// Declares the header's variables in `variables`. `None` if the environment cannot be chosen.
    pub fn read(
        document: &Node,
        file: &Arc<SourceFile>,
        environment: Option<&str>,
        variables: &mut Variables,
        errors: &Errors,
    ) -> Option<Self> {
        let root = Field::new("Template", document, file, errors).only(known_fields::DOCUMENT);
        for (key, wanted) in [("apiVersion", API_VERSION), ("kind", "Template")] {
            if let Some(field) = root.require(key).filter(|field| field.node.as_str() != Some(wanted)) {
                field.report(Problem::new(
                    Code::InvalidTemplate,
                    format!("this version of kubeplan reads only `{key}: {wanted}`"),
                ));
            }
        }
        let metadata = root.get("metadata").map(|metadata| metadata.only(known_fields::METADATA));
        let spec = root.get("spec").map(|spec| spec.only(known_fields::SPEC));
        let entries = |key| spec.map(|spec| spec.entries_at(key)).unwrap_or_default();
        let text = |map: Option<Field>, key| {
            map?.get(key).filter(|field| field.text().is_some()).map(|field| field.node.clone())
        };

        for declaration in entries("vars") {
            variables.declare(declaration);
        }
        let mut header = Self {
            file: file.clone(),
            name: text(metadata, "name"),
            namespace: text(metadata, "namespace"),
            contexts: Vec::new(),
            policy: Policy {
                deny: spec.map(denied).unwrap_or_default(),
                always_confirms: false,
                history: spec.and_then(|spec| spec.get("history")?.count()),
            },
            includes: spec.iter().flat_map(|spec| spec.items_at("include")).map(include).collect(),
            patches: spec.map(patches).unwrap_or_default(),
        };
        // Every environment is checked, so that a mistake in one shows before its turn comes.
        let environments = entries("environments");
        for field in environments.iter().map(|field| field.only(known_fields::ENVIRONMENT)) {
            let (contexts, namespace, patches) = (contexts(field), text(Some(field), "namespace"), patches(field));
            let (deny, confirm) = (denied(field), field.get("confirm").and_then(|it| it.one_of(&[("always", true)])));
            let chosen = environment == Some(field.name);
            for value in field.entries_at("vars") {
                variables.warn_of_expression(value);
                if chosen {
                    variables.set(value);
                } else {
                    variables.check(value);
                }
            }
            if chosen {
                header.contexts = contexts;
                header.policy.deny.extend(deny);
                header.policy.always_confirms = confirm.is_some();
                header.namespace = namespace.or(header.namespace);
                header.patches.extend(patches);
            }
        }
        let names: Vec<_> = environments.iter().map(|field| field.name).collect();
        let field = spec.and_then(|spec| spec.get("environments")).unwrap_or(root);
        field.or_report(check_choice(environment, &names)).map(|()| header)
    }
}

pub fn check_choice(chosen: Option<&str>, names: &[&str]) -> Result<(), Problem> {
    let choices = format!("pass -e with one of: {}", names.join(", "));
    match chosen {
        None if names.is_empty() => Ok(()),
        None => Err(Problem::new(Code::Usage, "the template has environments, and none is chosen").hint(choices)),
        Some(name) if names.contains(&name) => Ok(()),
        Some(name) => Err(Problem::new(Code::Usage, format!("unknown environment `{name}`")).hint(match names {
            [] => "the template has no environments: leave out -e".into(),
            _ => did_you_mean(name, names.iter().copied()).unwrap_or(choices),
        })),
    }
}

fn contexts(environment: Field) -> Vec<String> {
    let names = one_or_more(environment.get("context"));
    if names.is_empty()
        && let Some(field) = environment.get_or_null("context")
    {
        field.report(
            Problem::new(Code::InvalidTemplate, "`context` names no context")
                .hint("name one, or remove it to allow any"),
        );
    }
    names.iter().filter_map(Field::text).map(String::from).collect()
}

fn denied(owner: Field) -> Vec<EffectType> {
    one_or_more(owner.get("deny")).iter().filter_map(|name| name.one_of(&EffectType::NAMES)).collect()
}

fn one_or_more(field: Option<Field>) -> Vec<Field> {
    match field {
        Some(list) if matches!(list.node.content, Content::List(_)) => list.items(),
        one => Vec::from_iter(one),
    }
}

fn include(entry: Field) -> Node {
    if entry.node.as_str().is_none() {
        check_written(entry.only(known_fields::INCLUDE).get("helm"), known_fields::HELM);
        check_written(entry.get("kustomize"), known_fields::KUSTOMIZE);
    }
    entry.node.clone()
}

/// The `patches` of the `spec`, or of an environment.
fn patches(owner: Field) -> Vec<Node> {
    let mut nodes = Vec::new();
    for patch in owner.items_at("patches") {
        let patch = patch.with_code(Code::InvalidPatch);
        check_written(Some(patch), known_fields::PATCH);
        check_written(patch.get("target"), known_fields::TARGET);
        nodes.push(patch.node.clone());
    }
    nodes
}

/// Checks the fields of a map now, even if it is never used. One that an expression makes is checked once it is made.
fn check_written(map: Option<Field>, known: &[&str]) {
    if let Some(map) = map.filter(|map| map.node.as_str().is_none()) {
        map.only(known);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::Value;

    use super::known_fields::*;
    use crate::model::json;

    #[test]
    fn the_schema_for_editors_has_exactly_the_fields_that_are_read() {
        let schema: Value = serde_json::from_str(include_str!("../../docs/template.schema.json")).unwrap();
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
        ];
        for (pointer, fields) in parts {
            let part = schema.pointer(pointer).unwrap();
            let described: BTreeSet<_> = json::entries(&part["properties"]).map(|(key, _)| key.as_str()).collect();
            assert_eq!(described, fields.iter().copied().collect(), "{pointer}");
            assert_eq!(part["additionalProperties"], false, "{pointer}");
        }
        let types = json::items(&schema["definitions"]["variable"]["properties"]["type"]["enum"]);
        let read: Vec<_> = crate::template::vars::TYPES.iter().map(|(name, _)| *name).collect();
        assert_eq!(types, read);
    }
}
