//! Runs Helm.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::calls::Script;
use super::chart::{Chart, Crds};
use super::cluster::{Answers, Brought, ChartCluster, ChartView};
use super::conversation::Conversation;
use super::loaded::LoadedChart;
use super::made_up::Version;
use super::output::{self, without_prose};
use super::package::{self, Chance, Purpose};
use super::{SharedCharts, schema};
use crate::model::limits::Budget;
use crate::model::{GroupKind, HelmMarks, ObjectId, Problem, ReleaseId, Resource, Secrets, digest, json};
use crate::plan::Occasion;
use crate::template::program::{self, Failure, flag};
use crate::template::temp_folder::{TempFolder, unusable};

pub struct Helm<'a> {
    pub cluster: Option<&'a dyn ChartCluster>,
    pub marks: Arc<HelmMarks>,
    pub secrets: &'a Secrets,
    /// What a chart makes up gets a placeholder.
    pub is_preview: bool,
    pub upgrades: &'a Upgrades,
    pub shared: &'a SharedCharts,
    pub budget: &'a Budget,
}

/// The releases that count as installed where there is no cluster to ask.
#[derive(Clone, Default)]
pub enum Upgrades {
    #[default]
    None,
    All,
    Of(Arc<BTreeSet<ReleaseId>>),
}

impl Upgrades {
    pub fn has(&self, release: &ReleaseId) -> bool {
        matches!(self, Self::All) || matches!(self, Self::Of(releases) if releases.contains(release))
    }
}

/// What a rendering depends on, besides the chart, its values and the cluster.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Conditions {
    /// The kinds that the chart sees, although the cluster does not serve them yet.
    pub added: Vec<Arc<Resource>>,
    /// What the chart is told, which may differ from the occasion.
    pub is_upgrade: bool,
    pub occasion: Occasion,
    pub brought: Arc<[Brought]>,
    /// Its objects that `--regenerate` names.
    pub hidden: Vec<ObjectId>,
}

/// One chart, ready to be rendered any number of times.
pub struct Invocation<'a> {
    helm: &'a Helm<'a>,
    chart: &'a Chart,
    loaded: &'a LoadedChart,
    purpose: Purpose,
    pub(super) chance: Chance,
    pub looked_up: Arc<Mutex<BTreeSet<GroupKind>>>,
    /// What the cluster has told its renderings.
    pub(super) answers: Arc<Mutex<Answers>>,
}

impl Helm<'_> {
    pub(super) fn invocation<'a>(&'a self, chart: &'a Chart, loaded: &'a LoadedChart) -> Invocation<'a> {
        let purpose = match self.cluster {
            _ if self.is_preview => Purpose::Preview,
            Some(_) => Purpose::Plan,
            None => Purpose::Render,
        };
        let chance = chart.chance(loaded);
        Invocation { helm: self, chart, loaded, purpose, chance, looked_up: Arc::default(), answers: Arc::default() }
    }

    /// What the chart has as `.Values`.
    pub fn values(&self, chart: &Chart, loaded: &LoadedChart) -> Result<Value, Problem> {
        let invocation = Invocation { purpose: Purpose::Values, ..self.invocation(chart, loaded) };
        let output = invocation.run(&Conditions::default(), &chart.values, Script::new());
        let output =
            output.map_err(|it| it.explain("helm", &format!("merge the values of the chart {}", chart.name)))?;
        let mut texts =
            output::manifests(output.output).into_iter().map(|it| STANDARD.decode(json::text(&it.body["data"])));
        Ok(texts.find_map(|text| serde_json::from_slice(&text.ok()?).ok()).unwrap_or_default())
    }
}

impl Invocation<'_> {
    /// Neither a look-alike nor a placeholder has to fit the chart's schema.
    pub fn run(&self, conditions: &Conditions, values: &str, script: Script) -> Result<Version, Failure> {
        let result = self.run_with(conditions, values, script.clone(), None);
        let Err(Failure::Exited(stderr)) = &result else { return result };
        let Some(complaints) = schema::complaints(stderr) else { return result };
        let is_decoy = values != self.chart.values;
        if !self.chart.skips_schema && !is_decoy && !schema::are_all_about(complaints, &self.chart.placeholders) {
            return result;
        }
        match self.run_with(conditions, values, script, Some("--skip-schema-validation")) {
            // Helm has that from 3.16.
            Err(failure) if failure.says("unknown flag") => result,
            retried => retried,
        }
    }

    fn run_with(
        &self,
        conditions: &Conditions,
        values: &str,
        script: Script,
        more: Option<&str>,
    ) -> Result<Version, Failure> {
        let more = more.map(OsString::from);
        let Helm { shared, secrets, .. } = self.helm;
        // See `may_drop_last_line`.
        let input = format!("{values}\n");
        let path = self.path()?;
        let Some(cluster) = self.helm.cluster else {
            let arguments = self.arguments(conditions, offline_flags(self.chart, &conditions.added).chain(more), &path);
            let output = shared.with_permit(|| program::run("helm", &arguments, &input, secrets))?;
            return Ok(Version { output: without_prose(output), ..Version::default() });
        };
        let major_version = shared.major_version()?;
        let conversation = Arc::new(Conversation::new(conditions.occasion.revision, script));
        let view = self.view(conditions, conversation.clone());
        let address = cluster.address(view).map_err(Failure::Other)?;
        // Helm needs no credentials, and must neither use nor fill the user's cache of discovery.
        let environment =
            [("HELM_KUBEAPISERVER", &*address), ("KUBECONFIG", "/dev/null"), ("KUBECACHEDIR", "/dev/null")];
        // In memory if it can be: what sops has decrypted must not reach a disk.
        let folder = match TempFolder::in_memory() {
            Err(_) if !self.chart.may_hold_plaintext => Some(TempFolder::new().map_err(Failure::Other)?),
            folder => folder.ok(),
        };
        let mut flags = vec!["--dry-run=server".into(), "--disable-openapi-validation".into()];
        // With `--output-dir`, Helm does not check each object against the server. See `output::collect`.
        flags.extend(folder.iter().map(|folder| flag("output-dir", folder.path())));
        // Without it Helm 3 makes up the capabilities. Helm 4 refuses it.
        flags.extend((major_version == 3).then(|| "--validate".into()));
        let arguments = self.arguments(conditions, flags.into_iter().chain(more), &path);
        let log = shared.with_permit(|| program::run_with("helm", &arguments, &environment, &input, secrets))?;
        let output = match folder {
            Some(folder) => output::collect(folder.path(), &log).map_err(|it| Failure::Other(unusable(it)))?,
            None => without_prose(log),
        };
        Ok(Version { output, transcript: conversation.transcript() })
    }

    pub(super) fn view(&self, conditions: &Conditions, conversation: Arc<Conversation>) -> ChartView {
        ChartView {
            release: self.chart.release.clone(),
            added: conditions.added.clone(),
            marks: self.helm.marks.clone(),
            brought: conditions.brought.clone(),
            hidden: conditions.hidden.clone(),
            conversation,
            looked_up: self.looked_up.clone(),
            answers: self.answers.clone(),
        }
    }

    /// A digest of all that Helm reads, apart from the cluster and the revision. `None` if some of that is unknown.
    pub(super) fn key(&self, conditions: &Conditions) -> Option<String> {
        let Self { helm, chart, loaded, purpose, .. } = *self;
        let traits = loaded.traits();
        let programs = if traits.has_remote_schema { None } else { helm.shared.programs() }?;
        let files = Vec::from_iter(chart.values_files.iter().map(|(_, text)| digest::of(text)));
        let values = json!([files, chart.values, chart.decoy_values, chart.placeholders, chart.integers]);
        let cluster = (helm.cluster.is_some(), &conditions.added, &chart.api_versions, &chart.kube_version);
        let release = (&chart.release, conditions.is_upgrade, chart.crds, chart.skips_schema);
        let inputs = format!("{programs} {purpose:?} {} {release:?} {cluster:?} {values}", traits.digest);
        Some(digest::of(inputs.as_bytes()))
    }

    /// What Helm is given as the chart.
    fn path(&self) -> Result<PathBuf, Failure> {
        let Self { helm, loaded, purpose, chance, .. } = *self;
        if let (Some(path), Purpose::Render) = (&loaded.path, purpose) {
            return Ok(path.clone());
        }
        let copy = || {
            if purpose == Purpose::Preview {
                schema::refuse_other_files(&loaded.contents.files)?;
            }
            let path = helm.shared.new_folder()?.join("chart.tgz");
            package::write(&package::adapt(loaded.contents.files.clone(), purpose, chance), &path).map_err(unusable)?;
            Ok(path)
        };
        let key = (loaded.traits().digest.clone(), purpose, chance.in_texts);
        helm.shared.copies.get_or_make(key, || copy().map_err(Failure::Other))
    }

    /// The arguments of `helm template`, with more `flags`.
    fn arguments(&self, conditions: &Conditions, flags: impl Iterator<Item = OsString>, path: &Path) -> Vec<OsString> {
        let chart = self.chart;
        let mut arguments = vec!["template".into()];
        arguments.extend((chart.crds != Crds::Skip).then(|| "--include-crds".into()));
        arguments.push(flag("namespace", &chart.release.namespace));
        arguments.extend(conditions.is_upgrade.then(|| "--is-upgrade".into()));
        arguments.extend(flags.chain(chart.values_files.iter().map(|(file, _)| flag("values", as_csv(file)))));
        arguments.extend(chart.integers.iter().map(|assignment| flag("set", assignment)));
        arguments.extend(["--values=-", "--", &chart.release.name].map(OsString::from));
        arguments.push(path.into());
        arguments
    }
}

/// Helm 4 reads values through a buffer of 4,096 bytes. It ignores a last line that has no line break and ends where
/// the buffer does.
pub fn may_drop_last_line(values: &[u8]) -> bool {
    values.rsplit(|byte| *byte == b'\n').next().is_some_and(|line| line.len() >= 4096)
}

fn offline_flags(chart: &Chart, added: &[Arc<Resource>]) -> impl Iterator<Item = OsString> {
    let added = added.iter().flat_map(|it| [it.gvk.api_version(), format!("{}/{}", it.gvk.api_version(), it.gvk.kind)]);
    let api_versions = chart.api_versions.iter().cloned().chain(added).map(|version| flag("api-versions", version));
    chart.kube_version.iter().map(|version| flag("kube-version", version)).chain(api_versions)
}

/// Helm reads `--values` as a line of CSV.
fn as_csv(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('"', "\"\""))
}
