//! A chart's files with its dependencies, and what can be told from them. Each chart is read once in a command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use regex::bytes::Regex;
use serde_json::{Value, json};

use super::contents::{self, Contents, is_template};
use super::dependencies::Builder;
use super::package::Chance;
use super::public_words::PublicWords;
use super::schema;
use crate::model::limits::Budget;
use crate::model::{ChartVersion, Code, Problem, digest};
use crate::template::files::AllowedPaths;
use crate::template::sources::{Content, Remote, Resolver};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ChartSource {
    Local(PathBuf),
    Remote(Remote),
}

#[derive(Default)]
pub struct LoadedChart {
    pub contents: Contents,
    pub version: ChartVersion,
    /// The SHA-256 of its archive, if that was downloaded.
    pub package: Option<String>,
    /// Where Helm finds it on this machine, unless a part of it comes from elsewhere.
    pub path: Option<PathBuf>,
    /// The user's other folders that went into it.
    pub dependency_folders: Vec<PathBuf>,
    pub warnings: Vec<Problem>,
    digests: BTreeMap<String, String>,
    traits: OnceLock<Traits>,
    public_words: OnceLock<PublicWords>,
}

pub struct Traits {
    /// Of all that Helm is given.
    pub digest: String,
    pub may_ask_cluster: bool,
    pub may_read_capabilities: bool,
    /// Helm would fetch a part of its schema from elsewhere.
    pub has_remote_schema: bool,
    pub chance: Chance,
}

impl LoadedChart {
    pub fn load(
        source: &ChartSource,
        resolver: &Resolver,
        allowed: &AllowedPaths,
        is_plain_http: bool,
        budget: &Budget,
    ) -> Result<Self, Problem> {
        let mut chart = Self::default();
        match source {
            ChartSource::Local(path) => {
                if !chart.build(path, Builder::new(resolver, allowed, is_plain_http, budget))? {
                    chart.path = Some(path.clone());
                }
            }
            ChartSource::Remote(remote) => {
                remote.local_repository().map_or(Ok(()), |folder| allowed.check(folder))?;
                let resolved = resolver.resolve(remote)?;
                chart.warnings.extend(resolved.warning);
                match resolved.content {
                    Some(Content::Package(bytes)) => {
                        chart.contents = contents::of_package(&bytes, budget).map_err(|it| it.about(remote))?;
                        chart.package = Some(resolved.pin.hash().into());
                    }
                    Some(Content::Tree { root, path }) => {
                        if !path.join("Chart.yaml").exists() {
                            let problem = Problem::new(Code::UnreadableFile, format!("{remote} has no Chart.yaml"));
                            return Err(problem.hint("name the chart's folder after `//`"));
                        }
                        let allowed = AllowedPaths::of_checkout(&root);
                        allowed.check(&path)?;
                        chart.build(&path, Builder::new(resolver, &allowed, is_plain_http, budget))?;
                        chart.dependency_folders.clear();
                    }
                    None => {}
                }
            }
        }
        chart.version = chart.contents.chart();
        chart.digests = chart.contents.files.iter().map(|(name, bytes)| (name.clone(), digest::of(bytes))).collect();
        Ok(chart)
    }

    /// Returns whether a dependency had to be built.
    fn build(&mut self, path: &Path, mut builder: Builder) -> Result<bool, Problem> {
        self.contents = builder.read(path)?;
        self.warnings.extend(builder.warnings);
        self.dependency_folders = builder.folders;
        Ok(builder.has_built)
    }

    /// The digest of each file whose change is one of the chart, with these values.
    pub fn significant(&self, values: &[u8]) -> Value {
        self.contents.significant(values).into_iter().map(|(name, _)| (name, self.digests[name].as_str())).collect()
    }

    pub fn public_words(&self) -> PublicWords {
        self.public_words
            .get_or_init(|| PublicWords::default().with(self.contents.files.values().map(Vec::as_slice)))
            .clone()
    }

    pub fn traits(&self) -> &Traits {
        self.traits.get_or_init(|| {
            let files = &self.contents.files;
            Traits {
                digest: digest::of_json(&json!(self.digests)),
                may_ask_cluster: files
                    .iter()
                    .any(|(path, text)| (is_template(path) || path.ends_with("values.yaml")) && may_ask_cluster(text)),
                may_read_capabilities: files.values().any(|text| may_read_capabilities(text)),
                has_remote_schema: schema::refers_elsewhere(files),
                chance: Chance::of(files),
            }
        })
    }
}

/// Whether what a template renders may depend on the kinds or the objects of a cluster.
pub fn may_ask_cluster(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    ["lookup ", "APIVersions"].iter().any(|word| text.contains(word))
}

/// Whether a text names the capabilities or `kubeVersion`, or prints all that it sees.
pub fn may_read_capabilities(text: &[u8]) -> bool {
    static MENTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)Capabilities|kubeVersion|\bto\w+\s+[.$][\s|)}-]|[\s({][.$]\s*\|\s*to")
            .expect("the pattern is valid")
    });
    MENTION.is_match(text)
}
