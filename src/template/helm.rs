//! Renders a chart with the user's `helm template`.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::field::Field;
use super::files::AllowedPaths;
use super::known_fields;
use super::program::{self, Failure};
use super::read;
use crate::model::{Code, Problem, Secrets, json};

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
    pub values_files: Vec<PathBuf>,
    /// The arguments that choose the chart and its values.
    arguments: Vec<OsString>,
    /// As JSON. They may hold secrets, so they go to standard input.
    values: String,
    /// The same, with look-alikes for the secrets.
    pub decoy_values: Option<String>,
}

pub struct Rendering {
    pub output: Vec<u8>,
    /// With a cluster, a second rendering, which shows what the chart makes up anew each time.
    pub again: Option<Vec<u8>>,
    /// A rendering with the look-alikes, if the chart accepts them.
    pub decoy: Option<Vec<u8>>,
    /// There is a cluster, but the chart could look nothing up in it.
    pub without_lookup: bool,
}

impl Chart {
    pub fn read(field: Field, set_name: &str, set_namespace: &str, allowed: &AllowedPaths) -> Option<Self> {
        let chart = field.only(known_fields::HELM).require("chart")?;
        let name = chart.text()?;
        let (repo, version) = (field.text_at("repo"), field.text_at("version"));
        let local = |field: Field| Some(Path::new(".").join(field.or_report(allowed.resolve(field.text()?))?));
        let values_files: Vec<_> = field.items_at("valuesFiles").into_iter().map(local).collect::<Option<_>>()?;
        let mut arguments: Vec<_> = values_files.iter().map(|file| flag("values", as_csv(file))).collect();
        arguments.extend(repo.map(|repo| flag("repo", repo)));
        arguments.extend(version.map(|version| flag("version", version)));
        let remote = repo.is_some() || name.starts_with("oci://") || version.is_some() && !allowed.has(name);
        if remote && field.get("version").is_none() && !name.contains("@sha256:") {
            let problem =
                Problem::new(Code::InvalidTemplate, format!("the chart {name} is remote, so it needs a `version`"));
            return chart
                .or_report(Err(problem.hint("without one, the same template would give other objects tomorrow")));
        }
        if field.text_at("repo").into_iter().chain([name]).any(has_password) {
            let problem = Problem::new(
                Code::SecretExposed,
                "a password in a chart's address would show in the list of processes",
            );
            return field
                .or_report(Err(problem.hint("use `helm repo add` or `helm registry login`, and leave it out here")));
        }
        arguments.extend(["--values=-".into(), "--".into()]);
        let release = field.text_at("release").or(Some(set_name).filter(|name| !name.is_empty()));
        let release = field.or_report(
            release.ok_or_else(|| Problem::new(Code::InvalidTemplate, "`release` is missing from `helm`")),
        )?;
        arguments.extend([release.into(), if remote { name.into() } else { local(chart)?.into_os_string() }]);
        let values = field.get("values").filter(|values| !values.entries().is_empty());
        Some(Self {
            name: name.into(),
            release: release.into(),
            namespace: field.text_at("namespace").unwrap_or(set_namespace).into(),
            values_files,
            arguments,
            values: values.map_or_else(|| "{}".into(), |values| json::encode(&values.node.to_value())),
            decoy_values: None,
        })
    }

    pub fn render(&self, cluster: Option<&ChartCluster>, secrets: &Secrets) -> Result<Rendering, Problem> {
        let rendered = match cluster {
            None => self.render_all(&[], None, secrets),
            Some(cluster) => self.render_against(cluster, secrets),
        };
        rendered.map_err(|failure| failure.explain("helm", &format!("render the chart {}", self.name)))
    }

    fn render_against(&self, cluster: &ChartCluster, secrets: &Secrets) -> Result<Rendering, Failure> {
        let mut upgrade = Vec::new();
        if cluster.set_exists || self.is_installed(cluster, secrets)? {
            upgrade.push("--is-upgrade".into());
        }
        let twice =
            |flags: Vec<OsString>| self.render_all(&[flags, upgrade.clone()].concat(), Some(&self.values), secrets);
        match twice(cluster.dry_run_flags()) {
            // Helm 4 refuses a kind that is not served yet, even if the chart itself brings its CRD.
            Err(Failure::Exited(stderr)) if stderr.contains("no matches for kind") => {
                Ok(Rendering { without_lookup: true, ..twice(cluster.capabilities(secrets)?)? })
            }
            result => result,
        }
    }

    /// Renders with the values, with those for `again`, and with the decoys, all at once.
    fn render_all(&self, flags: &[OsString], again: Option<&str>, secrets: &Secrets) -> Result<Rendering, Failure> {
        let (output, [again, decoy]) = std::thread::scope(|scope| {
            let others = [again, self.decoy_values.as_deref()]
                .map(|values| values.map(|values| scope.spawn(move || self.template(flags, values, secrets))));
            let output = self.template(flags, &self.values, secrets);
            (output, others.map(|thread| Some(thread?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))))
        });
        Ok(Rendering {
            output: output?,
            again: again.transpose()?,
            decoy: decoy.and_then(Result::ok),
            without_lookup: false,
        })
    }

    fn template(&self, flags: &[OsString], values: &str, secrets: &Secrets) -> Result<Vec<u8>, Failure> {
        let command = ["template".into(), "--include-crds".into(), flag("namespace", &self.namespace)];
        program::run("helm", &[&command, flags, &self.arguments].concat(), values, secrets)
    }

    fn is_installed(&self, cluster: &ChartCluster, secrets: &Secrets) -> Result<bool, Failure> {
        let filter = flag("filter", format!("^{}$", regex::escape(&self.release)));
        let command = ["list".into(), "--output=json".into(), filter, flag("namespace", &self.namespace)];
        let releases = program::run("helm", &[&command[..], &cluster.flags()].concat(), "", secrets)?;
        let releases: Value = serde_json::from_slice(&releases).unwrap_or_default();
        Ok(json::items(&releases).iter().any(|release| release["status"] != "uninstalled"))
    }
}

impl ChartCluster {
    fn dry_run_flags(&self) -> Vec<OsString> {
        // The plan validates the objects, and says where they came from.
        let dry_run = ["--dry-run=server", "--take-ownership", "--disable-openapi-validation"];
        [self.flags(), dry_run.map(OsString::from).into()].concat()
    }

    /// The flags that tell a chart, with no cluster, what `.Capabilities` would say with this one.
    fn capabilities(&self, secrets: &Secrets) -> Result<Vec<OsString>, Failure> {
        const CHART: &str = "{apiVersion: v2, name: capabilities, version: 1.0.0}";
        const TEMPLATE: &str = "# --kube-version={{ .Capabilities.KubeVersion }}\n\
                                {{ range .Capabilities.APIVersions }}# --api-versions={{ . }}\n{{ end }}";
        let write = || {
            let folder = tempfile::tempdir()?;
            fs::create_dir(folder.path().join("templates"))?;
            fs::write(folder.path().join("Chart.yaml"), CHART)?;
            fs::write(folder.path().join("templates/flags.yaml"), TEMPLATE).map(|()| folder)
        };
        let folder = write().map_err(|error| {
            Failure::Other(Problem::new(Code::SystemError, format!("cannot write a temporary file: {error}")))
        })?;
        let command = ["template".into(), "kubeplan-capabilities".into(), folder.path().into()];
        let output = program::run("helm", &[&command[..], &self.dry_run_flags()].concat(), "", secrets)?;
        let text = read::decode(output).text;
        Ok(text.lines().filter_map(|line| line.strip_prefix("# --")).map(|flag| format!("--{flag}").into()).collect())
    }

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
