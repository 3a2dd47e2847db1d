//! Renders a chart with the user's `helm template`.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::field::Field;
use super::files::Confines;
use super::header::fields;
use super::program::{self, Failure};
use crate::model::{Problem, json};

/// The cluster that charts may look things up in.
#[derive(Clone, Debug, Default)]
pub struct ChartCluster {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub as_user: Option<String>,
    pub as_groups: Vec<String>,
    pub set_exists: bool,
}

#[derive(Debug)]
pub struct Chart {
    /// As the template names it.
    pub name: String,
    pub release: String,
    pub namespace: String,
    /// The arguments that choose the chart and its values.
    arguments: Vec<OsString>,
    /// As JSON. They may hold secrets, so they go to standard input.
    values: String,
}

impl Chart {
    pub fn read(field: Field, set_name: &str, set_namespace: &str, confines: &Confines) -> Option<Self> {
        let chart = field.only(fields::HELM).require("chart")?;
        let name = chart.text()?;
        let (repo, version) = (field.text_at("repo"), field.text_at("version"));
        let local = |field: Field| Some(Path::new(".").join(field.keep(confines.resolve(field.text()?))?));
        let mut arguments = Vec::new();
        for file in field.items_at("valuesFiles") {
            arguments.push(flag("values", as_csv(&local(file)?)));
        }
        arguments.extend(repo.map(|repo| flag("repo", repo)));
        arguments.extend(version.map(|version| flag("version", version)));
        let remote = repo.is_some() || name.starts_with("oci://") || version.is_some() && !confines.has(name);
        if remote && field.get("version").is_none() && !name.contains("@sha256:") {
            let problem = Problem::new(format!("the chart {name} is remote, so it needs a `version`"));
            return chart.keep(Err(problem.hint("without one, the same template would give other objects tomorrow")));
        }
        if field.text_at("repo").into_iter().chain([name]).any(has_password) {
            let problem = Problem::new("a password in a chart's address would show in the list of processes");
            return field
                .keep(Err(problem.hint("use `helm repo add` or `helm registry login`, and leave it out here")));
        }
        arguments.extend(["--values=-".into(), "--".into()]);
        let release = field.text_at("release").or(Some(set_name).filter(|name| !name.is_empty()));
        let release = field.keep(release.ok_or_else(|| Problem::new("`release` is missing from `helm`")))?;
        arguments.extend([release.into(), if remote { name.into() } else { local(chart)?.into_os_string() }]);
        let values = field.get("values").filter(|values| !values.entries().is_empty());
        Some(Self {
            name: name.into(),
            release: release.into(),
            namespace: field.text_at("namespace").unwrap_or(set_namespace).into(),
            arguments,
            values: values.map_or_else(|| "{}".into(), |values| json::encode(&values.node.to_value())),
        })
    }

    /// The chart's manifests. With a cluster they come twice, which shows what the chart makes up anew each time.
    pub fn render(&self, cluster: Option<&ChartCluster>) -> Result<(Vec<u8>, Option<Vec<u8>>), Problem> {
        let rendered = match cluster {
            None => self.template(&[]).map(|output| (output, None)),
            Some(cluster) => self.render_twice(cluster),
        };
        rendered.map_err(|failure| failure.explain("helm", &format!("render the chart {}", self.name)))
    }

    fn render_twice(&self, cluster: &ChartCluster) -> Result<(Vec<u8>, Option<Vec<u8>>), Failure> {
        let mut flags = cluster.flags();
        if cluster.set_exists || self.is_installed(cluster)? {
            flags.push("--is-upgrade".into());
        }
        flags.extend(["--dry-run=server".into(), "--take-ownership".into()]);
        Ok((self.template(&flags)?, Some(self.template(&flags)?)))
    }

    fn template(&self, flags: &[OsString]) -> Result<Vec<u8>, Failure> {
        let command = ["template".into(), "--include-crds".into(), flag("namespace", &self.namespace)];
        program::run("helm", &[&command, flags, &self.arguments].concat(), &self.values)
    }

    fn is_installed(&self, cluster: &ChartCluster) -> Result<bool, Failure> {
        let filter = flag("filter", format!("^{}$", regex::escape(&self.release)));
        let command = ["list".into(), "--output=json".into(), filter, flag("namespace", &self.namespace)];
        let releases = program::run("helm", &[&command[..], &cluster.flags()].concat(), "")?;
        let releases: Value = serde_json::from_slice(&releases).unwrap_or_default();
        Ok(json::items(&releases).iter().any(|release| release["status"] != "uninstalled"))
    }
}

impl ChartCluster {
    fn flags(&self) -> Vec<OsString> {
        let kubeconfig = self.kubeconfig.iter().map(|path| flag("kubeconfig", path));
        let context = self.context.iter().map(|context| flag("kube-context", context));
        let user = self.as_user.iter().map(|user| flag("kube-as-user", user));
        let groups = self.as_groups.iter().map(|group| flag("kube-as-group", group));
        kubeconfig.chain(context).chain(user).chain(groups).collect()
    }
}

/// In one argument, so that no value can pass for a flag.
fn flag(name: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut flag = OsString::from(format!("--{name}="));
    flag.push(value);
    flag
}

/// Helm reads `--values` as a line of CSV.
fn as_csv(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('"', "\"\""))
}

fn has_password(address: &str) -> bool {
    address.split_once("://").and_then(|(_, rest)| rest.split('/').next()).is_some_and(|host| host.contains('@'))
}
