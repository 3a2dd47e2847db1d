//! Who an object belongs to, by the marks that each tool leaves.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;

use super::helm_marks::{RELEASE_NAME, RELEASE_NAMESPACE};
use super::words::shell_word;
use super::{Live, MANAGER, ManagedEntry, PART_OF};

/// The commands that write whole objects, as opposed to edits such as `scale` and `rollout restart`.
const KUBECTL: [&str; 8] = [
    "kubectl",
    "kubectl-autoscale",
    "kubectl-client-side-apply",
    "kubectl-create",
    "kubectl-expose",
    "kubectl-last-applied",
    "kubectl-replace",
    "kubectl-run",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Tool {
    Set,
    Flux,
    ArgoCd,
    Kapp,
    Kluctl,
    Timoni,
    Kpt,
    Helm,
    Kubectl,
    Unknown,
}

/// Each tool, its name in `--adopt=`, and its name in messages.
const TOOLS: [(Tool, &str, &str); 10] = [
    (Tool::Set, "set", "the set"),
    (Tool::Flux, "flux", "Flux"),
    (Tool::ArgoCd, "argocd", "Argo CD"),
    (Tool::Kapp, "kapp", "kapp"),
    (Tool::Kluctl, "kluctl", "kluctl"),
    (Tool::Timoni, "timoni", "timoni"),
    (Tool::Kpt, "kpt", "kpt"),
    (Tool::Helm, "helm", "Helm release"),
    (Tool::Kubectl, "kubectl", "kubectl"),
    (Tool::Unknown, "manager", "the field manager"),
];

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// It owns the label that a released object gets, so that any adoption removes that.
pub const RELEASE_MANAGER: &str = "kubeplan-release";
const ARGO_CD: &str = "argocd-controller";
const INSTANCE: &str = "app.kubernetes.io/instance";

/// A label or an annotation in which a tool names the release or application that an object belongs to.
pub struct OwnerMark {
    tool: Tool,
    map: &'static str,
    key: &'static str,
}

/// The first that an object has decides: Flux's Helm controller also leaves Helm's.
pub const OWNER_MARKS: [OwnerMark; 8] = [
    OwnerMark::label(Tool::Flux, "kustomize.toolkit.fluxcd.io/name"),
    OwnerMark::label(Tool::Flux, "helm.toolkit.fluxcd.io/name"),
    OwnerMark::annotation(Tool::ArgoCd, "argocd.argoproj.io/tracking-id"),
    OwnerMark::label(Tool::Kapp, "kapp.k14s.io/app"),
    OwnerMark::label(Tool::Kluctl, "kluctl.io/discriminator"),
    OwnerMark::label(Tool::Timoni, "instance.timoni.sh/name"),
    OwnerMark::annotation(Tool::Kpt, "config.k8s.io/owning-inventory"),
    OwnerMark::annotation(Tool::Helm, RELEASE_NAME),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Owner {
    pub tool: Tool,
    /// The release, application or set; empty if the object does not say.
    pub name: String,
    pub namespace: Option<String>,
}

/// One value of `--adopt`.
#[derive(Clone, Debug, PartialEq)]
pub enum AdoptFrom {
    Anyone,
    Tool(Tool, Option<String>),
}

/// One value of `--reclaim`.
#[derive(Clone, Debug, PartialEq)]
pub enum Reclaim {
    /// All of its field managers, of which each command has its own.
    Kubectl,
    Manager(String),
}

impl Owner {
    pub fn of(live: &Live) -> Self {
        if let Some(successor) = Self::successor(live) {
            return successor;
        }
        if let Some(set) = live.label(PART_OF) {
            return Self::new(Tool::Set, set, live);
        }
        if let Some(owner) = Self::by_marks(live, |_| true) {
            return owner;
        }
        if is_managed_by(live, &["helm"]) {
            return Self::new(Tool::Helm, "", live);
        }
        if live.annotation(LAST_APPLIED).is_some() || is_managed_by(live, &KUBECTL) {
            return Self::new(Tool::Kubectl, "", live);
        }
        let first = live.meta.managed_fields.iter().find(|entry| entry.subresource.is_empty());
        Self::new(Tool::Unknown, first.map_or("", |entry| &entry.manager), live)
    }

    /// The tool that has taken over a member of a set. Adoption removes all such marks, so this one came later.
    pub fn successor(live: &Live) -> Option<Self> {
        if live.label(PART_OF).is_none() || live.our_entry().is_none() {
            return None;
        }
        let others = || live.meta.managed_fields.iter().filter(|entry| !entry.manager.starts_with(MANAGER));
        Self::by_marks(live, |mark| others().any(|entry| mark.is_owned_by(entry)))
    }

    fn by_marks(live: &Live, counts: impl Fn(&OwnerMark) -> bool) -> Option<Self> {
        for mark in &OWNER_MARKS {
            // `counts` may parse managedFields, so it is asked only about a mark that is there.
            let value = if mark.value(live).is_some() && counts(mark) { mark.value(live) } else { None };
            let name = match (mark.tool, value) {
                // A tracking id that names another object was only copied here.
                (Tool::ArgoCd, Some(id)) if id.ends_with(&format!("/{}", live.id.name)) => id.split(':').next(),
                (Tool::ArgoCd, _) if is_managed_by(live, &[ARGO_CD]) => live.label(INSTANCE).or(Some("")),
                (Tool::ArgoCd, _) => None,
                (_, name) => name,
            };
            if let Some(name) = name {
                return Some(Self::new(mark.tool, name, live));
            }
        }
        None
    }

    fn new(tool: Tool, name: &str, live: &Live) -> Self {
        let namespace = if tool == Tool::Helm { live.annotation(RELEASE_NAMESPACE) } else { None };
        Self { tool, name: name.into(), namespace: namespace.map(Into::into) }
    }

    /// The managers whose fields move to us on adoption. An unknown one may be a controller, so it has to be named.
    pub fn managers(&self, adopt: &[AdoptFrom]) -> Vec<&str> {
        let is_named = adopt.contains(&AdoptFrom::Tool(Tool::Unknown, Some(self.name.clone())));
        let own: &[&str] = match self.tool {
            Tool::Flux => &["kustomize-controller", "helm-controller"],
            Tool::Kapp => &["kapp"],
            Tool::Kluctl => &["kluctl"],
            Tool::Timoni => &["timoni"],
            Tool::Unknown if is_named => &[&self.name],
            _ => &[],
        };
        [own, &KUBECTL, &["helm", ARGO_CD, RELEASE_MANAGER]].concat()
    }

    /// The narrowest flag that adopts from this owner.
    pub fn flag(&self) -> String {
        let tool = self.names().0;
        if self.name.is_empty() {
            format!("--adopt={tool}")
        } else {
            format!("--adopt={tool}:{}", shell_word(&self.name))
        }
    }

    fn names(&self) -> (&'static str, &'static str) {
        TOOLS.iter().find(|(tool, ..)| *tool == self.tool).map_or(("", ""), |(_, flag, prose)| (flag, prose))
    }
}

fn is_managed_by(live: &Live, managers: &[&str]) -> bool {
    let mut entries = live.meta.managed_fields.iter();
    entries.any(|entry| entry.subresource.is_empty() && managers.contains(&entry.manager.as_str()))
}

impl OwnerMark {
    const fn label(tool: Tool, key: &'static str) -> Self {
        Self { tool, map: "labels", key }
    }

    const fn annotation(tool: Tool, key: &'static str) -> Self {
        Self { tool, map: "annotations", key }
    }

    pub fn path(&self) -> [&'static str; 3] {
        ["metadata", self.map, self.key]
    }

    pub fn is_owned_by(&self, entry: &ManagedEntry) -> bool {
        let fields: Value = serde_json::from_str(entry.fields_v1()).unwrap_or_default();
        entry.subresource.is_empty()
            && self.path().iter().fold(&fields, |node, key| &node[format!("f:{key}")]).is_object()
    }

    pub fn value<'a>(&self, live: &'a Live) -> Option<&'a str> {
        if self.map == "labels" { live.label(self.key) } else { live.annotation(self.key) }
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.tool, self.name.as_str(), &self.namespace) {
            (Tool::Unknown, "", _) => f.write_str("no known tool"),
            (Tool::Unknown, MANAGER, _) => f.write_str("no set (kubeplan released it, or its label was removed)"),
            (Tool::Helm, "", _) => f.write_str("Helm"),
            (_, "", _) => f.write_str(self.names().1),
            (_, name, Some(namespace)) => write!(f, "{} {namespace}/{name}", self.names().1),
            (Tool::Set | Tool::Helm | Tool::Unknown, name, None) => write!(f, "{} {name}", self.names().1),
            (_, name, None) => write!(f, "{} ({name})", self.names().1),
        }
    }
}

impl AdoptFrom {
    pub fn covers(&self, owner: &Owner) -> bool {
        let Self::Tool(tool, name) = self else { return true };
        let qualified = owner.namespace.as_ref().map(|namespace| format!("{namespace}/{}", owner.name));
        *tool == owner.tool && name.as_ref().is_none_or(|name| *name == owner.name || Some(name) == qualified.as_ref())
    }
}

impl Reclaim {
    pub fn covers(&self, entry: &ManagedEntry) -> bool {
        match self {
            Self::Kubectl => entry.is_kubectl(),
            Self::Manager(name) => entry.manager == *name,
        }
    }
}

impl FromStr for Reclaim {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "" => Err("name a field manager, or leave out the `=`"),
            "kubectl" => Ok(Self::Kubectl),
            name => Ok(Self::Manager(name.into())),
        }
    }
}

impl FromStr for AdoptFrom {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (tool, name) = text.split_once(':').map_or((text, None), |(tool, name)| (tool, Some(name.to_owned())));
        let tool = if tool == "kubeplan" { "set" } else { tool };
        match TOOLS.iter().find(|(_, flag, _)| *flag == tool) {
            Some((tool, ..)) => Ok(Self::Tool(*tool, name)),
            None if text == "any" => Ok(Self::Anyone),
            None => Err(format!(
                "an owner is TOOL or TOOL:NAME, where TOOL is one of {}",
                TOOLS.map(|(_, flag, _)| flag).join(", ")
            )),
        }
    }
}
