//! The rules for names, labels and keys.

use serde_json::Value;

use super::{Findings, quoted};
use crate::model::{FieldPath, Manifest, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    Label,
    Subdomain,
    LabelKey,
    LabelValue,
    DataKey,
}

impl Naming {
    pub fn allows(self, text: &str) -> bool {
        let word = |text: &str, inside: fn(char) -> bool| {
            let ends = |c: char| c.is_ascii_alphanumeric();
            text.starts_with(ends) && text.ends_with(ends) && text.chars().all(inside)
        };
        let dns = |text: &str| word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
        let loose = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        match self {
            Self::Label => text.len() <= 63 && dns(text),
            Self::Subdomain => text.len() <= 253 && text.split('.').all(dns),
            Self::LabelValue => text.is_empty() || text.len() <= 63 && word(text, loose),
            Self::LabelKey => {
                let (prefix, name) = text.split_once('/').unwrap_or(("x", text));
                Self::Subdomain.allows(prefix) && !name.is_empty() && Self::LabelValue.allows(name)
            }
            Self::DataKey => {
                (1..=253).contains(&text.len()) && text.chars().all(loose) && text != "." && !text.starts_with("..")
            }
        }
    }

    pub fn rule(self) -> &'static str {
        match self {
            Self::Label => "use at most 63 lower-case letters, digits and `-`, with a letter or digit at each end",
            Self::Subdomain => {
                "use at most 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each end"
            }
            Self::LabelValue => "use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end",
            Self::LabelKey => "after an optional `example.com/`, use at most 63 letters, digits, `-`, `_` and `.`",
            Self::DataKey => "use at most 253 letters, digits, `-`, `_` and `.`",
        }
    }

    /// The rule for the names of a kind, where it is certain.
    fn of_kind(manifest: &Manifest) -> Option<Self> {
        let kind = manifest.gvk.group_kind();
        match kind.parts() {
            ("", "Namespace" | "Service") | ("apps", "StatefulSet") => Some(Self::Label),
            ("", "Event") | ("networking.k8s.io", "IPAddress") | ("policy", _) => None,
            ("" | "apps" | "batch" | "autoscaling" | "networking.k8s.io" | "apiextensions.k8s.io", _) => {
                Some(Self::Subdomain)
            }
            _ => (!kind.is_built_in()).then_some(Self::Subdomain),
        }
    }
}

/// Checks the names of an object, and its labels wherever it has them.
pub fn check(findings: &mut Findings) {
    let manifest = findings.manifest;
    let mut require = |naming: Naming, text: &str, path: FieldPath, what: &str| {
        if !naming.allows(text) {
            findings.add(&path, format!("{} is not a valid {what}", quoted(text)), Some(naming.rule().into()));
        }
    };
    if let Some(naming) = Naming::of_kind(manifest) {
        require(naming, &manifest.name, FieldPath::of(&["metadata", "name"]), "name");
    }
    if let Some(namespace) = &manifest.namespace {
        require(Naming::Label, namespace, FieldPath::of(&["metadata", "namespace"]), "namespace");
    }
    let kind = manifest.gvk.group_kind();
    let entries = |path: &FieldPath| path.get(&manifest.body).into_iter().flat_map(json::entries);
    let pod = super::certain::pod_path(&kind);
    let mut labels = vec![FieldPath::of(&["metadata", "labels"])];
    let mut annotations = vec![FieldPath::of(&["metadata", "annotations"])];
    if let Some(pod) = pod.map(FieldPath::of) {
        labels.extend([pod.key("metadata").key("labels"), FieldPath::of(&["spec", "selector", "matchLabels"])]);
        annotations.push(pod.key("metadata").key("annotations"));
        for list in ["containers", "initContainers", "volumes"].map(|key| pod.key("spec").key(key)) {
            for (index, item) in json::items(list.get(&manifest.body).unwrap_or(&Value::Null)).iter().enumerate() {
                let Some(name) = item["name"].as_str() else { continue };
                require(Naming::Label, name, list.index(index).key("name"), "name");
            }
        }
    }
    labels.extend((kind.parts() == ("", "Service")).then(|| FieldPath::of(&["spec", "selector"])));
    for path in &labels {
        for (key, value) in entries(path) {
            require(Naming::LabelKey, key, path.key(key), "label key");
            require(Naming::LabelValue, json::text(value), path.key(key), "label value");
        }
    }
    for path in &annotations {
        entries(path)
            .for_each(|(key, _)| require(Naming::LabelKey, &key.to_lowercase(), path.key(key), "annotation key"));
    }
    if matches!(kind.parts(), ("", "ConfigMap" | "Secret")) {
        for path in ["data", "stringData", "binaryData"].map(|key| FieldPath::of(&[key])) {
            entries(&path).for_each(|(key, _)| require(Naming::DataKey, key, path.key(key), "key"));
        }
    }
}
