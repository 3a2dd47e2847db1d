//! Finds the parts of a file that no excerpt may show.

use std::collections::HashSet;

use serde_json::Value;

use super::node::{Content, Node};
use crate::model::Extent;
use crate::model::kind::SECRET;

/// Adds the secrets of one document to `hidden`.
pub fn find(document: &Node, hidden: &mut Vec<Extent>) {
    if let Some(items) = document.get("items") {
        for item in items.items() {
            find(item, hidden);
        }
        return;
    }
    match document.text_at("kind") {
        Some("Template") => in_header(document, hidden),
        Some("Stack") => {
            for list in ["sets", "clusters"].iter().filter_map(|list| document.get("spec")?.get(list)) {
                handed_on(list, hidden);
            }
        }
        Some(kind) if !may_be_secret(kind) => {}
        _ => in_secret(document, hidden),
    }
}

/// Whether text that cannot be parsed may hold a secret.
pub fn may_be_in(text: &str) -> bool {
    let squeezed: String = text.chars().filter(|c| !" \t\"'".contains(*c)).map(|c| c.to_ascii_lowercase()).collect();
    ["kind:secret", "kindsecret", "kind:$", "stringdata", "secret:t", "secret:y", "secret:on"]
        .iter()
        .any(|sign| squeezed.contains(sign))
        || squeezed.contains("data:") && !squeezed.contains("kind:")
        || squeezed.contains("vars:")
            && ["kind:stack", "-template:", "{template:"].iter().any(|it| squeezed.contains(it))
}

fn may_be_secret(kind: &str) -> bool {
    let is_near = || strsim::osa_distance(&kind.to_lowercase(), &SECRET.name.to_lowercase()) <= 1;
    kind.contains("${{") || kind.len() < 9 && is_near()
}

/// Everything but the few fields that are known to be harmless, since `data` may be misspelt or misplaced.
fn in_secret(object: &Node, hidden: &mut Vec<Extent>) {
    const HARMLESS: [&str; 7] = ["apiVersion", "kind", "type", "immutable", "name", "namespace", "labels"];
    if !matches!(object.content, Content::Map(_)) {
        return values(object, hidden);
    }
    for entry in object.entries() {
        match entry.key.as_str() {
            "metadata" => in_secret(&entry.value, hidden),
            key if HARMLESS.contains(&key) => {}
            _ => values(&entry.value, hidden),
        }
    }
}

fn in_header(header: &Node, hidden: &mut Vec<Extent>) {
    let Some(spec) = header.get("spec") else { return };
    let declared = spec.get("vars").map_or(&[][..], Node::entries);
    let mut public = HashSet::new();
    for variable in declared {
        if variable.value.get("secret").is_none_or(|flag| matches!(flag.content, Content::Scalar(Value::Bool(false)))) {
            public.insert(&variable.key);
            continue;
        }
        for field in variable.value.entries() {
            if !["secret", "description", "fromEnv", "type"].contains(&field.key.as_str()) {
                values(&field.value, hidden);
            }
        }
    }
    let environments = spec.get("environments").map_or(&[][..], Node::entries).iter().map(|entry| &entry.value);
    for level in environments.clone() {
        let given = level.get("vars").map_or(&[][..], Node::entries).iter();
        for entry in given.filter(|entry| !public.contains(&entry.key)) {
            values(&entry.value, hidden);
        }
    }
    for includes in environments.clone().chain([spec]).filter_map(|level| level.get("include")) {
        handed_on(includes, hidden);
    }
    for patch in environments.chain([spec]).filter_map(|level| level.get("patches")).flat_map(Node::items) {
        if patch.get("target").and_then(|target| target.text_at("kind")).is_none_or(may_be_secret) {
            let operations = patch.get("json").map_or(&[][..], Node::items).iter();
            let merged = patch.get("merge").into_iter().chain(patch.get("strategic"));
            for value in operations.filter_map(|operation| operation.get("value")).chain(merged) {
                values(value, hidden);
            }
        }
    }
}

/// The `vars` that the entries of a list give to other Templates. Only those say which are secret.
fn handed_on(list: &Node, hidden: &mut Vec<Extent>) {
    for given in list.items().iter().filter_map(|entry| entry.get("vars")) {
        values(given, hidden);
    }
}

/// Every scalar under `node`, except an expression that holds no text of its own.
fn values(node: &Node, hidden: &mut Vec<Extent>) {
    let only_refers = |text: &str| {
        let inside = text.trim().strip_prefix("${{").and_then(|rest| rest.strip_suffix("}}"));
        inside.is_some_and(|inside| !inside.contains(['"', '\'', '}']))
    };
    match &node.content {
        Content::List(items) => {
            for item in items {
                values(item, hidden);
            }
        }
        Content::Map(entries) => {
            for entry in entries {
                values(&entry.value, hidden);
            }
        }
        _ if node.as_str().is_some_and(only_refers) => {}
        _ => hidden.push(node.extent),
    }
}
