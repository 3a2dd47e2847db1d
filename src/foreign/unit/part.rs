//! One source of a unit, with all that it takes to render it. Its values are sealed.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::envsubst::Variables;
use crate::foreign::release::Origin;
use crate::model::limits::Budget;
use crate::template;
use crate::template::tree::{EditedKustomization, Tree};

#[derive(Clone)]
pub enum Part {
    Files(Tree, Vec<PathBuf>),
    Build(Build),
    Chart(Chart),
    Objects(Vec<Value>),
}

#[derive(Clone)]
pub struct Build {
    pub tree: Tree,
    pub kustomization: EditedKustomization,
    /// It is the folder's own, as it stands.
    pub is_unedited: bool,
    pub variables: Variables,
    /// The `labels` and `annotations` that every object gets.
    pub metadata: Value,
}

#[derive(Clone)]
pub struct Chart {
    /// That of a local chart.
    pub tree: Tree,
    pub origin: Origin,
    /// The other fields of its `helm` include.
    pub options: Map<String, Value>,
    pub values: Value,
    pub skips_crds: bool,
    pub skips_tests: bool,
    pub skips_schema: bool,
    /// Kustomizations that are applied to its objects, in turn.
    pub post_renderers: Vec<Value>,
    pub metadata: Value,
}

impl Build {
    pub fn new(tree: &Tree, kustomization: EditedKustomization, is_unedited: bool) -> Self {
        Self { tree: tree.clone(), kustomization, is_unedited, variables: Variables::default(), metadata: Value::Null }
    }

    /// Whether `kustomize build` gives the same in its folder.
    pub fn is_plain(&self) -> bool {
        self.is_unedited
            && self.variables.values.is_empty()
            && !self.variables.are_incomplete
            && self.metadata.is_null()
    }
}

impl Chart {
    pub fn new(tree: Tree, origin: Origin) -> Self {
        Self {
            tree,
            origin,
            options: Map::new(),
            values: json!({}),
            skips_crds: false,
            skips_tests: false,
            skips_schema: false,
            post_renderers: Vec::new(),
            metadata: Value::Null,
        }
    }

    pub fn set_release(&mut self, name: &str, namespace: &str) {
        self.options.insert("release".into(), name.into());
        self.options.insert("namespace".into(), namespace.into());
    }

    /// `--set` makes integers, where a values file makes floats.
    pub fn keep_integers(&mut self, pointers: &[String]) {
        let mut integers = Vec::new();
        for pointer in pointers {
            let Some(value) = self.values.pointer(pointer) else { continue };
            let items = value.as_array().into_iter().flatten().enumerate().filter(|(_, item)| item.is_i64());
            integers.extend(value.is_i64().then(|| pointer.clone()));
            integers.extend(items.map(|(index, _)| format!("{pointer}/{index}")));
        }
        if !integers.is_empty() {
            self.options.insert("integers".into(), integers.into());
        }
    }
}

impl Part {
    /// Argo CD passes over a file that is not meant as a manifest. One that is, and does not parse, is an error.
    pub fn is_manifest(bytes: &[u8], budget: &Budget) -> bool {
        let text = String::from_utf8_lossy(bytes).replace('\0', "");
        let fields = ["apiVersion", "kind", "metadata"].into_iter().filter(|key| text.contains(key));
        !text.contains("+argocd:skip-file-rendering") && (fields.count() > 1 || Self::has_objects(bytes, budget))
    }

    /// However its keys are spelled.
    pub fn has_objects(bytes: &[u8], budget: &Budget) -> bool {
        let is_object = |it: &Value| it["kind"].is_string() && (it["metadata"].is_object() || it["items"].is_array());
        template::documents("", bytes.into(), budget).is_ok_and(|documents| documents.iter().any(is_object))
    }

    /// With the contents of its files, this decides what it renders. It is the same wherever the repository lies.
    pub fn settings(&self) -> Value {
        match self {
            Self::Files(tree, files) => files.iter().map(|file| tree.name(file)).collect(),
            Self::Build(Build { tree, kustomization, variables, metadata, .. }) => {
                let folder = tree.name(&kustomization.folder);
                json!([folder, kustomization.document, variables.values, variables.are_incomplete, metadata])
            }
            Self::Chart(chart) => {
                let origin =
                    chart.origin.path().map_or_else(|| format!("{:?}", chart.origin), |it| chart.tree.name(it));
                let skips = [chart.skips_crds, chart.skips_tests, chart.skips_schema];
                json!([origin, chart.options, chart.values, skips, chart.post_renderers, chart.metadata])
            }
            Self::Objects(objects) => json!(objects),
        }
    }
}
