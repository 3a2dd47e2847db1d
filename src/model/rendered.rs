//! What a template comes to, and all that a plan needs of it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Code, MadeUp, MadeUpValues, Manifest, ObjectId, Problem, ReleaseId, Secrets};

/// It needs no file, variable or chart any more, so it can be stored and planned later. Its serialised form holds the
/// secrets in the clear, like the objects themselves.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rendered {
    pub manifests: Vec<Manifest>,
    /// The hooks that only a delete, a rollback or a test runs. They are no part of `manifests`.
    pub other_hooks: Vec<Manifest>,
    pub releases: Vec<HelmRelease>,
    /// For each include that has `needs`, the names of those that must be ready first. There is no cycle.
    pub needs: BTreeMap<String, BTreeSet<String>>,
    pub secrets: Secrets,
    /// They concern the files, so they are shown once and not stored.
    #[serde(skip)]
    pub warnings: Vec<Problem>,
}

impl Rendered {
    /// Every object, with the hooks of every event.
    pub fn all(&self) -> impl Iterator<Item = &Manifest> {
        self.manifests.iter().chain(&self.other_hooks)
    }

    /// For objects that were stored, or come from the cluster: their annotations say where the secrets are.
    pub fn recover_secrets(&mut self, default_namespace: &str) {
        let mut secrets = self.secrets.within(self.all().map(|manifest| &manifest.body));
        for manifest in self.all() {
            secrets.add_stored(&manifest.body, manifest.namespace.as_deref().unwrap_or(default_namespace));
        }
        self.secrets = secrets;
    }

    /// The warnings of files and folders that yielded nothing, so that objects may be missing by accident.
    pub fn empty_inputs(&self) -> Vec<Problem> {
        self.warnings.iter().filter(|warning| warning.code == Code::EmptyTemplate).cloned().collect()
    }
}

/// How a chart was rendered.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HelmRelease {
    pub id: ReleaseId,
    pub charts: Vec<ChartVersion>,
    /// No earlier run has installed it.
    pub is_install: bool,
    /// A hash of what the user gave: the chart, its values and the patches. Nothing in the cluster changes it.
    pub inputs: String,
    /// What its own set stores for `inputs`, if that is known already. It is slow to work out, on purpose.
    #[serde(skip)]
    pub sealed_inputs: Option<String>,
    /// The SHA-256 of each chart that was downloaded: its name and its `version` may stand for other bytes tomorrow.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<String>,
    /// What the charts saw as `.Release.Revision`.
    #[serde(default = "first_revision")]
    pub revision: u32,
    /// Its objects whose names are made up.
    #[serde(default)]
    pub random_names: Vec<ObjectId>,
    /// One of its charts renders nothing.
    #[serde(default)]
    pub has_empty_chart: bool,
    /// One of its charts has a `lookup`, or reads the capabilities.
    #[serde(skip)]
    pub may_ask_cluster: bool,
    /// In a preview: a condition in one of its charts goes by `now`.
    #[serde(skip)]
    pub decides_by_time: bool,
    /// It is an upgrade, and may have made up annotations that make Pods restart.
    #[serde(skip)]
    pub renews_annotations: bool,
    #[serde(skip)]
    pub made_up: MadeUp,
    #[serde(default, skip_serializing_if = "MadeUpValues::is_empty")]
    pub made_up_values: MadeUpValues,
    /// If one of its charts has `crds: skip`, the names of those that it leaves out.
    #[serde(skip)]
    pub skipped_crds: Option<BTreeSet<String>>,
    /// What its `NOTES.txt` says. It may hold secrets.
    #[serde(skip)]
    pub notes: String,
    /// The merged values of each of its charts, if those were asked for.
    #[serde(skip)]
    pub values: Vec<Value>,
    /// One for each of its charts, if it is to be handed to Helm.
    #[serde(skip)]
    pub records: Vec<ChartRecord>,
}

/// What Helm's record of a release says of its chart.
#[derive(Clone, Debug, Default)]
pub struct ChartRecord {
    /// Its `Chart.yaml`, and its default values.
    pub metadata: Value,
    pub defaults: Value,
    /// The user's, merged.
    pub values: Value,
    /// Each object as Helm has printed it.
    pub printed: Vec<PrintedObject>,
}

#[derive(Clone, Debug)]
pub struct PrintedObject {
    /// From its `# Source` line on.
    pub text: String,
    pub manifest: Manifest,
    pub is_in_crds_folder: bool,
}

fn first_revision() -> u32 {
    1
}

impl HelmRelease {
    pub fn new(id: ReleaseId) -> Self {
        Self { id, is_install: true, revision: first_revision(), ..Self::default() }
    }

    /// What a preview cannot show of a change to it.
    pub fn unseen_offline(&self) -> Option<String> {
        let why = match (self.may_ask_cluster, self.decides_by_time) {
            (true, _) => "asks what the cluster has",
            (_, true) => "decides by the time",
            _ => return None,
        };
        Some(format!("what else the change to the release {} does, since its chart {why}", self.id))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChartVersion {
    pub name: String,
    pub version: String,
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;
    use crate::model::{Extent, FieldPath, Origin, Places, SourceFile};

    #[test]
    fn it_is_stored_with_its_secrets_and_its_places_but_not_the_text_of_its_files() {
        let file = Arc::new(SourceFile::new("app.yaml", "# a comment\nkind: Secret\n".into(), Vec::new()));
        let mut places = Places::default();
        places.record("", Extent::new(12, 24), |_| {});
        let body = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}});
        let manifest = Manifest {
            origin: Origin::new(&file, places),
            include: Some("web".into()),
            ..Manifest::from_json(body.clone())
        };
        let mut rendered = Rendered { manifests: vec![manifest], ..Rendered::default() };
        rendered.secrets.add_variable("hunter2");

        let stored = serde_json::to_string(&rendered).unwrap();
        let Rendered { manifests, secrets, .. } = serde_json::from_str(&stored).unwrap();
        assert!(!stored.contains("a comment") && !stored.contains("kind: Secret"), "{stored}");
        assert_eq!((&manifests[0].body, manifests[0].include.as_deref()), (&body, Some("web")));
        assert_eq!(manifests[0].locate(&FieldPath::of(&["kind"])).to_string(), "app.yaml:2:1");
        assert_eq!(secrets.scrub("key hunter2"), "key (secret)");
    }
}
