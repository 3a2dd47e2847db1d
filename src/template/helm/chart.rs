//! The `helm` field of an include.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use super::loaded::{self, ChartSource, LoadedChart};
use super::output;
use super::package::Chance;
use super::public_words::PublicWords;
use super::shared::SharedCharts;
use crate::model::limits::Budget;
use crate::model::{ChartRecord, ChartVersion, Code, Problem, ReleaseId, SetId, digest, json};
use crate::template::field::Field;
use crate::template::files::{self, AllowedPaths};
use crate::template::known_fields;
use crate::template::read::{self, Quoting};
use crate::template::sources::{Address, Remote, Resolver};

pub struct Chart {
    /// As the template names it.
    pub name: String,
    pub release: ReleaseId,
    source: ChartSource,
    /// Its `chart`, `repo` and `version`.
    written: Value,
    is_plain_http: bool,
    /// What the Template that includes it may read.
    allowed: AllowedPaths,
    /// Each with what it held when the template was read.
    pub(super) values_files: Vec<(PathBuf, Vec<u8>)>,
    /// As JSON. They may hold secrets, so they go to standard input.
    pub(super) values: String,
    /// The same, with look-alikes for the secrets.
    pub decoy_values: Option<String>,
    /// Its values may hold what sops has decrypted, which must not reach a disk.
    pub may_hold_plaintext: bool,
    /// The JSON pointers of the values that may be placeholders, which need not fit its schema.
    pub placeholders: Vec<String>,
    /// None of its values has to.
    pub skips_schema: bool,
    /// The arguments of `--set` for its integers: from a file, Helm reads every number as a float.
    pub(super) integers: Vec<String>,
    pub crds: Crds,
    /// What stands in for the cluster when there is none.
    pub(super) api_versions: Vec<String>,
    pub(super) kube_version: Option<String>,
}

/// What becomes of a chart's CRDs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Crds {
    Manage,
    Keep,
    Skip,
}

impl Chart {
    pub fn read(
        field: Field,
        set: &SetId,
        allowed: &AllowedPaths,
        values_files: Vec<PathBuf>,
        values: &Value,
        budget: &Budget,
    ) -> Option<Self> {
        let chart = field.only(known_fields::HELM).require("chart")?;
        let name = chart.text()?;
        let text = |key| field.text_at(key).map(String::from);
        let repo = field.text_at("repo");
        let version = field.text_at("version");
        let is_plain_http = field.flag_at("plainHttp") == Some(true);
        let is_remote =
            repo.is_some() || name.contains("://") || Remote::is_git(name) || version.is_some() && !allowed.has(name);
        let source = if is_remote {
            ChartSource::Remote(chart.or_report(Remote::chart(name, repo, version, is_plain_http))?)
        } else {
            ChartSource::Local(chart.or_report(allowed.resolve(name).and_then(|path| files::shortest(&path)))?)
        };
        let read = |path: PathBuf| files::read(&path, budget).map(|bytes| (path, bytes));
        let values_files = field.or_report(values_files.into_iter().map(read).collect())?;
        let release = field.text_at("release").or(Some(&*set.name).filter(|name| !name.is_empty()));
        let missing = || Problem::new(Code::InvalidTemplate, "`release` is missing from `helm`");
        let release = field.or_report(release.ok_or_else(missing))?;
        let modes = [("manage", Crds::Manage), ("keep", Crds::Keep), ("skip", Crds::Skip)];
        Some(Self {
            name: name.into(),
            release: ReleaseId { namespace: text("namespace").unwrap_or(set.namespace.clone()), name: release.into() },
            source,
            written: json!([name, repo, version]),
            is_plain_http,
            allowed: allowed.clone(),
            values_files,
            values: json::encode(values),
            may_hold_plaintext: false,
            decoy_values: None,
            placeholders: Vec::new(),
            skips_schema: false,
            integers: Vec::new(),
            crds: field.get("crds").map_or(Some(Crds::Manage), |crds| crds.one_of(&modes))?,
            api_versions: field.items_at("apiVersions").iter().filter_map(Field::text).map(String::from).collect(),
            kube_version: text("kubeVersion"),
        })
    }

    /// Has the chart see the value at this JSON pointer as an integer.
    pub fn add_integer(&mut self, pointer: &str) -> Result<(), Problem> {
        let values = self.merged_values();
        let Some(number) = values.pointer(pointer).and_then(Value::as_i64) else {
            let problem = Problem::new(Code::InvalidTemplate, format!("the values have no whole number at {pointer}"));
            return Err(problem.hint("write a JSON pointer into `values` or `valuesFiles`, such as /server/port"));
        };
        self.integers.push(format!("{}={number}", set_path(&values, pointer)));
        Ok(())
    }

    pub fn record(&self, loaded: &LoadedChart, output: &[u8]) -> ChartRecord {
        let part = |name: &str| loaded.contents.files.get(name).and_then(|text| documents(text).next());
        let mut metadata = part("Chart.yaml").unwrap_or_default();
        // Helm reads `version: 1.0` as text there, and would refuse a number in a record.
        metadata["version"] = loaded.version.version.clone().into();
        if let Some(text) = json::scalar_text(&metadata["appVersion"]).map(String::from) {
            metadata["appVersion"] = text.into();
        }
        // A record has no subcharts, and Helm would miss them.
        json::remove(&mut metadata, &["dependencies"]);
        let defaults = part("values.yaml").unwrap_or_default();
        ChartRecord { metadata, defaults, values: self.merged_values(), printed: output::printed(output) }
    }

    fn merged_values(&self) -> Value {
        let mut all = json!({});
        for values in self.values_texts().flat_map(documents) {
            json::overlay(&mut all, values);
        }
        all
    }

    /// Reads or downloads it, unless another include has.
    pub fn load(
        &self,
        resolver: &Resolver,
        shared: &SharedCharts,
        budget: &Budget,
    ) -> Result<Arc<LoadedChart>, Problem> {
        let Self { source, allowed, is_plain_http, .. } = self;
        let circumstances = format!("{:?} {} {is_plain_http}", resolver.lock_key()?, allowed.key());
        let load = || LoadedChart::load(source, resolver, allowed, *is_plain_http, budget).map(Arc::new);
        let loaded = shared.charts.get_or_make((source.clone(), circumstances), load)?;
        for folder in &loaded.dependency_folders {
            allowed.note_input(folder);
        }
        Ok(loaded)
    }

    /// The words of the chart, of its release, and of its values that are not secret.
    pub fn public_words(&self, loaded: &LoadedChart) -> PublicWords {
        let own = [self.decoy_values.as_ref().unwrap_or(&self.values), &self.release.name, &self.release.namespace];
        loaded.public_words().with(self.values_files.iter().map(|(_, text)| &text[..]).chain(own.map(String::as_bytes)))
    }

    /// Whether what it renders may depend on the kinds or the objects of a cluster.
    pub fn may_ask_cluster(&self, loaded: &LoadedChart) -> bool {
        loaded.traits().may_ask_cluster || loaded::may_ask_cluster(&self.all_values())
    }

    pub(super) fn may_read_capabilities(&self, loaded: &LoadedChart) -> bool {
        loaded.traits().may_read_capabilities || loaded::may_read_capabilities(&self.all_values())
    }

    pub(super) fn chance(&self, loaded: &LoadedChart) -> Chance {
        let mut chance = loaded.traits().chance;
        chance.add_text(&String::from_utf8_lossy(&self.all_values()));
        chance
    }

    /// Whether Helm has read other values than kubeplan.
    pub(super) fn was_edited(&self) -> bool {
        self.values_files.iter().any(|(path, text)| std::fs::read(path).ok().as_ref() != Some(text))
    }

    /// Its version, and a digest of the chart and its values. No path goes into that, so it is the same in every checkout.
    pub fn identify(&self, loaded: &LoadedChart) -> (ChartVersion, String) {
        let (version, chart) = match &self.source {
            ChartSource::Local(_) | ChartSource::Remote(Remote { address: Address::Git { .. }, .. }) => {
                (loaded.version.clone(), loaded.significant(&self.all_values()))
            }
            ChartSource::Remote(Remote { address: Address::Archive(_), .. }) => {
                (loaded.version.clone(), self.written.clone())
            }
            ChartSource::Remote(_) => {
                (ChartVersion { name: self.name.clone(), ..loaded.version.clone() }, self.written.clone())
            }
        };
        let values_files = Vec::from_iter(self.values_files.iter().map(|(_, text)| digest::of(text)));
        let mut inputs = vec![chart, json!(values_files), json!(self.values)];
        inputs.extend(self.integers.iter().cloned().map(Value::from));
        (version, digest::of_json(&inputs.into()))
    }

    /// Its values files, and then its inline values.
    fn values_texts(&self) -> impl Iterator<Item = &[u8]> {
        self.values_files.iter().map(|(_, text)| &text[..]).chain([self.values.as_bytes()])
    }

    fn all_values(&self) -> Vec<u8> {
        Vec::from_iter(self.values_texts()).join(&b'\n')
    }
}

/// The maps in a text. It was charged to the budget when it was read.
fn documents(text: &[u8]) -> impl Iterator<Item = Value> {
    let parsed = read::parse("", text.into(), Quoting::Nothing, &Budget::default());
    parsed.documents.into_iter().map(|document| document.to_value()).filter(Value::is_object)
}

/// A JSON pointer into `values`, as `--set` spells it.
fn set_path(values: &Value, pointer: &str) -> String {
    let mut path = String::new();
    let mut place = values;
    for key in json::pointer_keys(pointer) {
        if place.is_array()
            && let Ok(index) = key.parse::<usize>()
        {
            path += &format!("[{index}]");
            place = &place[index];
            continue;
        }
        if !path.is_empty() {
            path.push('.');
        }
        for c in key.chars() {
            if "\\.,=[".contains(c) {
                path.push('\\');
            }
            path.push(c);
        }
        place = &place[&key];
    }
    path
}
