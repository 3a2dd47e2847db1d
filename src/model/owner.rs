//! Who an object belongs to, by the marks that each tool leaves.

use std::fmt;
use std::str::FromStr;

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
        let managed_by = |names: &[&str]| {
            live.meta.managed_fields.iter().any(|entry| names.contains(&entry.manager.as_str())).then_some("")
        };
        let flux = ["kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"]
            .into_iter()
            .find_map(|key| live.label(key));
        // A tracking id that names another object was only copied here.
        let tracked =
            live.annotation("argocd.argoproj.io/tracking-id").filter(|id| id.ends_with(&format!("/{}", live.id.name)));
        let argo = tracked.and_then(|id| id.split(':').next());
        let instance = live.label("app.kubernetes.io/instance").unwrap_or_default();
        let argo = argo.or(managed_by(&["argocd-controller"]).and(Some(instance)));
        let marks = [
            (Tool::Set, live.label(PART_OF)),
            (Tool::Flux, flux),
            (Tool::ArgoCd, argo),
            (Tool::Kapp, live.label("kapp.k14s.io/app")),
            (Tool::Kluctl, live.label("kluctl.io/discriminator")),
            (Tool::Timoni, live.label("instance.timoni.sh/name")),
            (Tool::Kpt, live.annotation("config.k8s.io/owning-inventory")),
            (Tool::Helm, live.annotation(RELEASE_NAME).or(managed_by(&["helm"]))),
            (
                Tool::Kubectl,
                live.annotation("kubectl.kubernetes.io/last-applied-configuration")
                    .and(Some(""))
                    .or(managed_by(&KUBECTL)),
            ),
        ];
        let first_manager = live
            .meta
            .managed_fields
            .iter()
            .find(|entry| entry.subresource.is_empty())
            .map(|entry| entry.manager.as_str());
        let (tool, name) = marks
            .into_iter()
            .find_map(|(tool, name)| Some((tool, name?)))
            .unwrap_or((Tool::Unknown, first_manager.unwrap_or_default()));
        let namespace = if tool == Tool::Helm { live.annotation(RELEASE_NAMESPACE) } else { None };
        Self { tool, name: name.into(), namespace: namespace.map(Into::into) }
    }

    /// The managers whose fields move to us on adoption. An unknown one may be a controller, so it has to be named.
    pub fn managers(&self, adopt: &[AdoptFrom]) -> Vec<&str> {
        let is_named = adopt.contains(&AdoptFrom::Tool(Tool::Unknown, Some(self.name.clone())));
        let own: &[&str] = match self.tool {
            Tool::Flux => &["kustomize-controller", "helm-controller"],
            Tool::ArgoCd => &["argocd-controller"],
            Tool::Kapp => &["kapp"],
            Tool::Kluctl => &["kluctl"],
            Tool::Timoni => &["timoni"],
            Tool::Unknown if is_named => &[&self.name],
            _ => &[],
        };
        [own, &KUBECTL, &["helm"]].concat()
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
