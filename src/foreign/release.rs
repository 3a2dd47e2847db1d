//! A release as another tool has it, and the parts of a Stack and a Template that say the same.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::values::{self, Leaf, literal};
use crate::model::json;
use crate::template::{SetSettings, kustomization_file};

pub const OBJECTS_FILE: &str = "manifests.yaml";

#[derive(Clone, Default)]
pub struct Release {
    pub name: String,
    pub namespace: Option<String>,
    pub context: Option<String>,
    /// `None` if it is to be uninstalled.
    pub origin: Option<Origin>,
    /// All merged, with their secrets.
    pub values: Value,
    /// The JSON pointers of those.
    pub secrets: BTreeSet<String>,
    /// The files that sops has encrypted, each with what it has added to `values`.
    pub encrypted: Vec<(PathBuf, Value)>,
    /// The other fields of its `helm` include.
    pub options: Map<String, Value>,
    pub patches: Vec<Value>,
    /// The JSON pointers of the secrets in that list.
    pub patch_secrets: BTreeSet<String>,
    /// By their positions among all the releases.
    pub needs: BTreeSet<usize>,
    pub labels: BTreeMap<String, String>,
    pub settings: SetSettings,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// The fields that name it in a `helm` include.
    Remote(Map<String, Value>),
    Chart(PathBuf),
    Manifests(PathBuf),
    Kustomization(PathBuf),
    Files(Vec<PathBuf>),
    /// Its `values` are a map of them, by their kinds and names.
    Objects,
}

impl Origin {
    pub fn remote(chart: &str, repo: Option<&str>, version: Option<&str>) -> Self {
        let fields = [("chart", Some(chart)), ("repo", repo), ("version", version)];
        Self::Remote(fields.into_iter().filter_map(|(key, text)| Some((key.into(), text?.into()))).collect())
    }

    pub fn local(path: PathBuf) -> Self {
        match kustomization_file(&path) {
            _ if path.is_file() || path.join("Chart.yaml").exists() => Self::Chart(path),
            Some(_) => Self::Kustomization(path),
            None => Self::Manifests(path),
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Remote(_) | Self::Files(_) | Self::Objects => None,
            Self::Chart(path) | Self::Manifests(path) | Self::Kustomization(path) => Some(path),
        }
    }
}

impl Release {
    /// Its entry of `include`, or a list of them, with no values. `written` says how the Template names a folder.
    pub fn include(&self, written: impl Fn(&Path) -> String) -> Option<Value> {
        self.unescaped_include(written).as_ref().map(literal)
    }

    pub fn unescaped_include(&self, written: impl Fn(&Path) -> String) -> Option<Value> {
        let mut helm = self.options.clone();
        match self.origin.as_ref()? {
            Origin::Remote(fields) => helm.extend(fields.clone()),
            Origin::Chart(path) => drop(helm.insert("chart".into(), written(path).into())),
            Origin::Manifests(path) => return Some(json!({"path": written(path), "raw": true})),
            Origin::Files(paths) => {
                return Some(paths.iter().map(|it| json!({"path": written(it), "raw": true})).collect());
            }
            Origin::Objects => return Some(json!({"path": OBJECTS_FILE})),
            Origin::Kustomization(path) => {
                let options = json!({"path": written(path), "enableHelm": true, "loadRestrictor": "none"});
                return Some(json!({"kustomize": options}));
            }
        }
        Some(json!({"helm": helm}))
    }

    /// Its entry of `sets`, with no `path`. `names` are those of all the releases.
    pub fn entry(&self, names: &[String]) -> Value {
        let SetSettings { wait, timeout, creates_namespace, .. } = self.settings;
        let needs = BTreeSet::from_iter(self.needs.iter().map(|index| &names[*index]));
        let mut entry = json!({
            "name": self.name,
            "namespace": self.namespace,
            "needs": Some(needs).filter(|needs| !needs.is_empty()),
            "wait": wait,
            "timeout": timeout.map(|timeout| humantime::format_duration(timeout).to_string()),
            "createNamespace": creates_namespace.then_some(true),
        });
        if let Value::Object(fields) = &mut entry {
            fields.retain(|_, value| !value.is_null());
        }
        entry
    }

    /// A Template that has all of it, and the values of that Template's secret variables.
    pub fn template(&self, written: impl Fn(&Path) -> String) -> Option<(Value, Value)> {
        let mut include = self.include(written)?;
        let mut secrets = Map::new();
        let mut variable = |leaf: &Leaf| {
            let name = format!("secret{}", secrets.len() + 1);
            secrets.insert(name.clone(), leaf.value.clone());
            name
        };
        if include.get("helm").is_some() && values::has_entries(&self.values) {
            let written = values::with_variables(&self.values, &self.secrets, &mut variable);
            json::set(&mut include, &["helm", "values"], written);
        }
        let patches = values::with_variables(&json!(self.patches), &self.patch_secrets, variable);
        let vars = Map::from_iter(secrets.keys().map(|name| (name.clone(), json!({"secret": true}))));
        let spec = json!({"vars": vars, "include": [include], "patches": patches});
        let template =
            json!({"apiVersion": "kubeplan.dev/v1", "kind": "Template", "metadata": {"name": self.name}, "spec": spec});
        Some((template, secrets.into()))
    }
}

/// What `needs` and `--only` call each: its name, or `NAMESPACE/NAME` where several namespaces have that name.
pub fn set_names(releases: &[Release]) -> Vec<String> {
    let mut namespaces = BTreeMap::<_, BTreeSet<_>>::new();
    for release in releases {
        namespaces.entry(&release.name).or_default().insert(&release.namespace);
    }
    let name = |release: &Release| match namespaces[&release.name].len() {
        1 => release.name.clone(),
        _ => format!("{}/{}", release.namespace.as_deref().unwrap_or_default(), release.name),
    };
    releases.iter().map(name).collect()
}
