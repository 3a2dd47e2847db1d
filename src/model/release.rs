//! A chart's output within a set.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ReleaseId {
    pub namespace: String,
    pub name: String,
}

/// How a chart was rendered.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HelmRelease {
    pub id: ReleaseId,
    pub charts: Vec<ChartVersion>,
    /// What the chart saw as `.Release.IsInstall`.
    pub is_install: bool,
    /// A hash of what the user gave: the chart, its values and the patches. Nothing in the cluster changes it.
    pub inputs: String,
    /// A hash of what each chart printed.
    #[serde(default)]
    pub outputs: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChartVersion {
    pub name: String,
    pub version: String,
}

impl fmt::Display for ReleaseId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}
