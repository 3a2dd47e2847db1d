//! What the hook annotations of Helm, Argo CD and kluctl say.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Live, json};

const HELM: &str = "helm.sh/hook";
const ARGO: &str = "argocd.argoproj.io/hook";
const KLUCTL: &str = "kluctl.io/hook";

/// For each command, in the order in which they happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HookEvent {
    #[serde(rename = "PreSync")]
    PreSync,
    PreInstall,
    PreUpgrade,
    #[serde(rename = "Sync")]
    Sync,
    PostInstall,
    PostUpgrade,
    #[serde(rename = "PostSync")]
    PostSync,
    PreDelete,
    PostDelete,
    PreRollback,
    PostRollback,
    Test,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hook {
    /// Empty if it is only for occasions that kubeplan does not have, such as Argo CD's `SyncFail`.
    pub events: Vec<HookEvent>,
    /// The annotation's value.
    pub written: String,
    pub weight: i64,
    pub cleanup: Cleanup,
}

/// When a hook's object is deleted after it has run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cleanup {
    pub on_success: bool,
    pub on_failure: bool,
}

impl Hook {
    /// In a chart Helm's annotation wins, since Helm reads no other. Elsewhere Argo CD's does, as it does in Argo CD.
    pub fn of(object: &Value, is_in_chart: bool) -> Option<Self> {
        let order = if is_in_chart { [HELM, ARGO, KLUCTL] } else { [ARGO, KLUCTL, HELM] };
        order.into_iter().find_map(|key| Self::by(key, object))
    }

    /// The annotation by which an object is meant as a hook, if [`Hook::of`] understands none of them.
    pub fn unknown_annotation(object: &Value) -> Option<&'static str> {
        if Self::of(object, false).is_some() {
            return None;
        }
        // Helm 2 applied such a CRD before all else, as kubeplan does with any.
        let is_ordinary = |key: &str, written: &str| key == HELM && words(written).all(|name| name == "crd-install");
        let written = |key: &str| json::annotation(object, key);
        [HELM, ARGO, KLUCTL].into_iter().find(|key| written(key).is_some_and(|text| !is_ordinary(key, text)))
    }

    fn by(key: &str, object: &Value) -> Option<Self> {
        let get = |key: &str| json::annotation(object, key);
        let written = get(key)?;
        let names: Vec<_> = words(written).collect();
        let mut events: Vec<_> = names.iter().filter_map(|name| event(key, name)).collect();
        events.sort();
        events.dedup();
        if events.is_empty() && !names.iter().any(|name| is_never_run(key, name)) {
            return None;
        }
        // Argo CD and kluctl read Helm's settings too.
        let settings = |suffix: &str| [key, HELM].map(|key| get(&format!("{key}-{suffix}"))).into_iter().flatten();
        let has_policy = |name: &str| settings("delete-policy").flat_map(words).any(|it| it.replace('-', "") == name);
        Some(Self {
            events,
            written: written.into(),
            // Helm reads a weight that is no number as 0.
            weight: settings("weight").next().and_then(|text| text.parse().ok()).unwrap_or(0),
            cleanup: Cleanup { on_success: has_policy("hooksucceeded"), on_failure: has_policy("hookfailed") },
        })
    }

    pub fn is_helm_hook(live: &Live) -> bool {
        live.annotation(HELM).is_some()
    }

    pub fn runs_on_sync(&self) -> bool {
        self.events.iter().any(|event| event.is_of_sync())
    }

    /// Whether a sync leaves its object in the cluster.
    pub fn stays(&self) -> bool {
        self.runs_on_sync() && !self.cleanup.on_success
    }

    pub fn runs_on_delete(&self) -> bool {
        self.events.iter().any(|event| event.is_delete())
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(',').map(|word| word.trim().to_lowercase())
}

fn is_never_run(key: &str, name: &str) -> bool {
    matches!(
        (key, name),
        (HELM, "test-failure") | (ARGO, "skip" | "syncfail") | (KLUCTL, "pre-rollback" | "post-rollback")
    )
}

fn event(key: &str, name: &str) -> Option<HookEvent> {
    Some(match (key, name) {
        (HELM, "pre-install") | (KLUCTL, "pre-deploy-initial") => HookEvent::PreInstall,
        (HELM, "post-install") | (KLUCTL, "post-deploy-initial") => HookEvent::PostInstall,
        (HELM, "pre-upgrade") | (KLUCTL, "pre-deploy-upgrade") => HookEvent::PreUpgrade,
        (HELM, "post-upgrade") | (KLUCTL, "post-deploy-upgrade") => HookEvent::PostUpgrade,
        (HELM, "pre-delete") | (ARGO, "predelete") => HookEvent::PreDelete,
        (HELM, "post-delete") | (ARGO, "postdelete") => HookEvent::PostDelete,
        (HELM, "pre-rollback") => HookEvent::PreRollback,
        (HELM, "post-rollback") => HookEvent::PostRollback,
        (HELM, "test" | "test-success") => HookEvent::Test,
        (ARGO, "presync") | (KLUCTL, "pre-deploy") => HookEvent::PreSync,
        (ARGO, "sync") => HookEvent::Sync,
        (ARGO, "postsync") | (KLUCTL, "post-deploy") => HookEvent::PostSync,
        _ => return None,
    })
}

impl HookEvent {
    pub fn is_delete(self) -> bool {
        matches!(self, Self::PreDelete | Self::PostDelete)
    }

    pub fn is_rollback(self) -> bool {
        matches!(self, Self::PreRollback | Self::PostRollback)
    }

    /// Whether a sync may run hooks for it.
    pub fn is_of_sync(self) -> bool {
        !self.is_delete() && !self.is_rollback() && self != Self::Test
    }

    /// Whether it concerns the whole set, as Argo CD's do, and not one release.
    pub fn is_sync(self) -> bool {
        matches!(self, Self::PreSync | Self::Sync | Self::PostSync)
    }

    pub fn is_install(self) -> bool {
        matches!(self, Self::PreInstall | Self::PostInstall)
    }

    pub fn is_pre(self) -> bool {
        matches!(self, Self::PreSync | Self::PreInstall | Self::PreUpgrade | Self::PreDelete | Self::PreRollback)
    }
}

impl fmt::Display for HookEvent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(annotations: Value, is_in_chart: bool) -> Option<Hook> {
        Hook::of(&json!({"metadata": {"annotations": annotations}}), is_in_chart)
    }

    #[test]
    fn each_tool_names_its_events_in_its_own_way() {
        let both = json!({HELM: "post-install", ARGO: "PreSync"});
        for (annotations, is_in_chart, expected) in [
            (json!({HELM: " Post-Upgrade,PRE-INSTALL, pre-install"}), true, Some("pre-install post-upgrade")),
            (json!({HELM: "test,pre-delete"}), true, Some("pre-delete test")),
            (
                json!({HELM: "post-rollback,pre-rollback,post-upgrade"}),
                true,
                Some("post-upgrade pre-rollback post-rollback"),
            ),
            (json!({HELM: "test-success"}), true, Some("test")),
            (json!({HELM: "test-failure"}), true, Some("")),
            (json!({HELM: "crd-install"}), false, None),
            (json!({HELM: ""}), true, None),
            (both.clone(), true, Some("post-install")),
            (both, false, Some("PreSync")),
            (json!({HELM: "pre-install", ARGO: "Skip"}), false, Some("")),
            (json!({HELM: "pre-install", ARGO: "Unknown"}), false, Some("pre-install")),
            (json!({ARGO: "PostSync,PostDelete"}), true, Some("PostSync post-delete")),
            (json!({KLUCTL: "pre-deploy-initial,post-deploy"}), false, Some("pre-install PostSync")),
        ] {
            let events = |hook: Hook| Vec::from_iter(hook.events.iter().map(ToString::to_string)).join(" ");
            assert_eq!(read(annotations.clone(), is_in_chart).map(events).as_deref(), expected, "{annotations}");
        }
    }

    #[test]
    fn a_value_that_is_not_known_makes_no_ordinary_object() {
        for (annotations, expected) in [
            (json!({HELM: "pre-instal"}), Some(HELM)),
            (json!({HELM: "PreSync"}), Some(HELM)),
            (json!({HELM: "crd-install,later"}), Some(HELM)),
            (json!({HELM: " "}), Some(HELM)),
            (json!({ARGO: "Pre-Sync"}), Some(ARGO)),
            (json!({ARGO: "PreSync PostSync"}), Some(ARGO)),
            (json!({ARGO: ""}), Some(ARGO)),
            (json!({HELM: "crd-install", ARGO: "Later"}), Some(ARGO)),
            (json!({KLUCTL: "pre-delete"}), Some(KLUCTL)),
            (json!({ARGO: "PreSync,Later"}), None),
            (json!({HELM: "pre-install", ARGO: "Later"}), None),
            (json!({HELM: "test-success"}), None),
            (json!({HELM: "crd-install"}), None),
            (json!({HELM: null}), None),
        ] {
            let object = json!({"metadata": {"annotations": annotations}});
            assert_eq!(Hook::unknown_annotation(&object), expected, "{object}");
        }
    }

    #[test]
    fn a_chart_reads_only_helms_delete_policy() {
        let annotations = json!({
            HELM: "pre-install", "helm.sh/hook-delete-policy": "before-hook-creation, Hook-Failed",
            ARGO: "PreSync", "argocd.argoproj.io/hook-delete-policy": "HookSucceeded",
        });
        let cleanup = |is_in_chart| read(annotations.clone(), is_in_chart).unwrap().cleanup;
        assert_eq!(cleanup(true), Cleanup { on_success: false, on_failure: true });
        assert_eq!(cleanup(false), Cleanup { on_success: true, on_failure: true });
    }
}
