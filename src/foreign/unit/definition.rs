//! What names a unit, and what its controller does with its objects.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::part::Part;
use crate::model::{Code, GroupKind, ObjectId, Problem, Problems};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UnitKind {
    Application,
    ApplicationSet,
    Kustomization,
    HelmRelease,
    ResourceSet,
}

impl UnitKind {
    pub fn of(kind: &GroupKind) -> Option<Self> {
        Some(match (&*kind.group, &*kind.kind) {
            ("argoproj.io", "Application") => Self::Application,
            ("argoproj.io", "ApplicationSet") => Self::ApplicationSet,
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => Self::Kustomization,
            ("helm.toolkit.fluxcd.io", "HelmRelease") => Self::HelmRelease,
            ("fluxcd.controlplane.io", "ResourceSet") => Self::ResourceSet,
            _ => return None,
        })
    }

    pub fn is_argo(self) -> bool {
        matches!(self, Self::Application | Self::ApplicationSet)
    }

    /// Whether objects of this kind are units, or tell Flux where the files of one are.
    pub fn is_for_controller(kind: &GroupKind) -> bool {
        Self::of(kind).is_some() || matches!(&*kind.group, "source.toolkit.fluxcd.io" | "source.extensions.fluxcd.io")
    }
}

/// The object that defines a unit, or one that a unit refers to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnitId {
    /// `None` for the cluster that `-f` is for.
    pub cluster: Option<String>,
    pub object: ObjectId,
}

impl UnitId {
    pub fn namespace(&self) -> &str {
        self.object.namespace.as_deref().unwrap_or_default()
    }

    pub fn kind(&self) -> Option<UnitKind> {
        UnitKind::of(&self.object.kind)
    }
}

impl fmt::Display for UnitId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.cluster {
            Some(cluster) => write!(f, "{} on {cluster}", self.object),
            None => self.object.fmt(f),
        }
    }
}

/// The units, their sources, and the ConfigMaps and Secrets that have been rendered so far. They are sealed.
pub type Index = BTreeMap<UnitId, Arc<Value>>;

#[derive(Clone)]
pub struct Unit {
    /// Where its objects go.
    pub cluster: Option<String>,
    /// For those that name none.
    pub namespace: String,
    pub rules: Rules,
    pub needs: Vec<UnitId>,
    pub parts: Result<Vec<Part>, Unrendered>,
}

#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Why an object that leaves it stays in the cluster. `None` if it prunes.
    pub keeps_dropped: Option<&'static str>,
    /// Why its objects stay when it is deleted. `None` if it cascades.
    pub keeps_all: Option<&'static str>,
    /// It prunes nothing if it would have no object left.
    pub refuses_empty: bool,
    /// It updates no object.
    pub only_creates: bool,
    /// The name and the namespaces of its release. With others, it is uninstalled and installed anew.
    pub record: String,
    pub is_suspended: bool,
    /// It deletes and recreates an object whose immutable field changes.
    pub replaces: bool,
    /// An upgrade leaves those in its chart's `crds` folder as they are.
    pub skips_crd_upgrades: bool,
    pub creates_namespace: bool,
}

/// Why the objects of a unit are unknown.
#[derive(Clone)]
pub struct Unrendered {
    pub problems: Problems,
    /// Its controller would fail too.
    pub is_mistake: bool,
}

impl Unrendered {
    pub fn unknown(reason: impl Into<String>) -> Self {
        Self { problems: Problem::new(Code::UnknownUnit, reason).into(), is_mistake: false }
    }

    pub fn mistake(reason: impl Into<String>) -> Self {
        Self { problems: Problem::new(Code::InvalidObject, reason).into(), is_mistake: true }
    }

    /// In one line.
    pub fn reason(&self) -> String {
        let Some(first) = self.problems.0.first() else { return String::new() };
        let lines = first.message.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("# Warn"));
        let reason = format!("{:.400}", Vec::from_iter(lines).join(" ")).replacen(" failed ", " failed: ", 1);
        match (&first.hint, &first.location) {
            (Some(hint), _) if first.code == Code::UnknownUnit => format!("{reason}; {hint}"),
            (_, Some(location)) if !location.file.starts_with('<') => format!("{location}: {reason}"),
            _ => reason,
        }
    }
}

impl From<Problems> for Unrendered {
    fn from(problems: Problems) -> Self {
        // kustomize downloads its remote bases itself.
        let signs =
            ["cannot download", "cannot list the tags", "is not installed", "git fetch", "from 'http", "helm pull"];
        let is_out_of_reach = |problem: &Problem| {
            matches!(problem.code, Code::NotCached | Code::UnknownUnit | Code::SecretExposed)
                || signs.iter().any(|sign| problem.message.contains(sign))
        };
        Self { is_mistake: !problems.0.iter().any(is_out_of_reach), problems }
    }
}

impl From<Problem> for Unrendered {
    fn from(problem: Problem) -> Self {
        Problems::from(problem).into()
    }
}
