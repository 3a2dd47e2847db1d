//! The `helm` field of an include.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::{Value, json};

use super::contents;
use super::public_words::PublicWords;
use crate::model::limits::Budget;
use crate::model::{ChartVersion, Code, Problem, ReleaseId, SetId, digest, json};
use crate::template::field::Field;
use crate::template::files::{self, AllowedPaths};
use crate::template::known_fields;

#[derive(Debug)]
pub struct Chart {
    /// As the template names it.
    pub name: String,
    pub release: ReleaseId,
    pub(super) source: ChartSource,
    pub values_files: Vec<PathBuf>,
    /// As JSON. They may hold secrets, so they go to standard input.
    pub(super) values: String,
    /// The same, with look-alikes for the secrets.
    pub decoy_values: Option<String>,
    /// Its values may hold what sops has decrypted, which must not reach a disk.
    pub may_hold_plaintext: bool,
    /// The JSON pointers of the values that may be placeholders, which need not fit its schema.
    pub placeholders: Vec<String>,
    pub crds: Crds,
    /// What stands in for the cluster when there is none.
    pub(super) api_versions: Vec<String>,
    pub(super) kube_version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum ChartSource {
    Local(PathBuf),
    Remote { name: String, repo: Option<String>, version: Option<String> },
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
    ) -> Option<Self> {
        let chart = field.only(known_fields::HELM).require("chart")?;
        let name = chart.text()?;
        let text = |key| field.text_at(key).map(String::from);
        let repo = text("repo");
        let version = text("version");
        let remote = repo.is_some() || name.starts_with("oci://") || version.is_some() && !allowed.has(name);
        if remote && field.get("version").is_none() && !name.contains("@sha256:") {
            let hint = "without one, the same template would give other objects tomorrow";
            chart.refuse(format!("the chart {name} is remote, so it needs a `version`"), hint);
            return None;
        }
        if repo.as_deref().into_iter().chain([name]).any(has_password) {
            let message = "a password in a chart's address would show in the list of processes";
            let hint = "use `helm repo add` or `helm registry login`, and leave it out here";
            return field.or_report(Err(Problem::new(Code::SecretExposed, message).hint(hint)));
        }
        let release = field.text_at("release").or(Some(&*set.name).filter(|name| !name.is_empty()));
        let missing = || Problem::new(Code::InvalidTemplate, "`release` is missing from `helm`");
        let release = field.or_report(release.ok_or_else(missing))?;
        let modes = [("manage", Crds::Manage), ("keep", Crds::Keep), ("skip", Crds::Skip)];
        Some(Self {
            name: name.into(),
            release: ReleaseId { namespace: text("namespace").unwrap_or(set.namespace.clone()), name: release.into() },
            source: if remote {
                ChartSource::Remote { name: name.into(), repo, version }
            } else {
                ChartSource::Local(Path::new(".").join(chart.or_report(allowed.resolve(name))?))
            },
            values_files,
            values: json::encode(values),
            may_hold_plaintext: false,
            decoy_values: None,
            placeholders: Vec::new(),
            crds: field.get("crds").map_or(Some(Crds::Manage), |crds| crds.one_of(&modes))?,
            api_versions: field.items_at("apiVersions").iter().filter_map(Field::text).map(String::from).collect(),
            kube_version: text("kubeVersion"),
        })
    }

    /// For the branch of a preview. Helm is then given a copy, which has no `.git`.
    pub fn check_reach(&self, allowed: &AllowedPaths) -> Result<(), Problem> {
        let ChartSource::Local(path) = &self.source else { return Ok(()) };
        contents::read_within(path, Some(allowed.clone())).map(drop)
    }

    /// The words of the chart at `path`, of its release, and of its values that are not secret.
    pub fn public_words(&self, path: &Path) -> PublicWords {
        let files = contents::read(path).map(|contents| contents.files).unwrap_or_default();
        let values_files = self.values_files.iter().filter_map(|it| files::read(it, &Budget::default()).ok());
        let own = [self.decoy_values.as_ref().unwrap_or(&self.values), &self.release.name, &self.release.namespace];
        PublicWords::of(files.into_values().chain(values_files).chain(own.map(|text| text.clone().into())))
    }

    /// Whether the chart at `path` or its values name the capabilities or `kubeVersion`, or print all that they see.
    pub(super) fn may_read_capabilities(&self, path: &Path) -> bool {
        static MENTION: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"Capabilities|kubeVersion|\bto\w+\s+[.$][\s|)}-]|[\s({][.$]\s*\|\s*to")
                .expect("the pattern is valid")
        });
        let Ok(contents) = contents::read(path) else { return true };
        contents.files.values().chain([&self.all_values()]).any(|text| MENTION.is_match(text))
    }

    /// The text of its values files and of its inline values.
    pub(super) fn all_values(&self) -> Vec<u8> {
        let mut texts =
            Vec::from_iter(self.values_files.iter().filter_map(|it| files::read(it, &Budget::default()).ok()));
        texts.push(self.values.clone().into());
        texts.join(&b'\n')
    }

    /// Its version, and a digest of the chart and its values. No path goes into that, so it is the same in every checkout.
    pub fn identify(&self) -> Result<(ChartVersion, String), Problem> {
        let (version, chart) = match &self.source {
            ChartSource::Remote { name, repo, version } => (
                ChartVersion { name: name.clone(), version: version.clone().unwrap_or_default() },
                json!([name, repo, version]),
            ),
            ChartSource::Local(path) => {
                let contents = contents::read(path)?;
                let version = contents.files.get("Chart.yaml").and_then(|text| serde_yaml::from_slice(text).ok());
                let digests =
                    contents.significant(&self.all_values()).into_iter().map(|(name, it)| (name, digest::of(it)));
                (version.unwrap_or_default(), Value::from_iter(digests))
            }
        };
        let read = |path: &PathBuf| files::read(path, &Budget::default()).map(|bytes| digest::of(&bytes));
        let values_files: Vec<_> = self.values_files.iter().map(read).collect::<Result<_, _>>()?;
        Ok((version, digest::of_json(&json!([chart, values_files, self.values]))))
    }
}

fn has_password(address: &str) -> bool {
    address.split_once("://").and_then(|(_, rest)| rest.split('/').next()).is_some_and(|host| host.contains('@'))
}
