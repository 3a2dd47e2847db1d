//! What an object's annotations ask for: ours, and their equivalents from other tools.

use serde_json::Value;

use crate::kinds::workload;
use crate::model::kind::{CONFIG_MAP, SECRET};
use crate::model::words::did_you_mean;
use crate::model::{GroupKind, Live, ObjectId, json};

const WAVE: &str = "kubeplan.dev/wave";
const RUN: &str = "kubeplan.dev/run";
const KEEP: &str = "kubeplan.dev/keep";
const REPLACE: &str = "kubeplan.dev/replace";
const CREATE_ONLY: &str = "kubeplan.dev/create-only";
pub const RESTART_ON: &str = "kubeplan.dev/restart-on";
pub const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";
const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const KNOWN: [&str; 7] = [WAVE, RUN, KEEP, REPLACE, CREATE_ONLY, RESTART_ON, crate::model::SECRET_FIELDS];

/// Other tools' equivalents of [`KEEP`].
const KEEP_MARKS: &[(&str, &[&str])] = &[
    ("helm.sh/resource-policy", &["keep"]),
    ("cli-utils.sigs.k8s.io/on-remove", &["keep"]),
    ("client.lifecycle.config.k8s.io/deletion", &["detach"]),
    (ARGO_OPTIONS, &["Prune=false", "Delete=false", "Prune=confirm", "Delete=confirm"]),
    ("kapp.k14s.io/delete-strategy", &["orphan"]),
    ("kustomize.toolkit.fluxcd.io/prune", &["disabled"]),
    ("kluctl.io/skip-delete", &["true", "t", "1"]),
    ("action.timoni.sh/prune", &["disabled"]),
];

const REPLACE_MARKS: &[(&str, &[&str])] = &[
    ("kapp.k14s.io/update-strategy", &["fallback-on-replace"]),
    ("kustomize.toolkit.fluxcd.io/force", &["enabled"]),
    ("action.timoni.sh/force", &["enabled"]),
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Annotations {
    pub replace: Option<Replace>,
    pub create_only: bool,
    pub run: Option<Run>,
    pub hook: Option<Hook>,
    wave: Option<Wave>,
    pub depends_on: Vec<ObjectId>,
    pub restart_on: Vec<ObjectId>,
}

/// Whose annotation allows the object to be replaced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Replace {
    Ours,
    OtherTools,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Run {
    OnChange,
    Always,
}

/// When a Helm hook runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hook {
    pub on_install: Option<Stage>,
    pub on_upgrade: Option<Stage>,
    weight: i64,
}

/// Hooks run just before or after the rest of their wave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wave {
    number: i64,
    stage: Stage,
    weight: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Before,
    #[default]
    Main,
    After,
}

impl Wave {
    /// Before every wave that an annotation can name.
    pub const FOUNDATION: Self = Self { number: i64::MIN, stage: Stage::Before, weight: i64::MIN };
}

/// What a sync does to a Helm release, which decides which of its hooks run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReleaseEvent {
    Install,
    Upgrade,
}

/// What is wrong with one annotation.
pub struct Mistake {
    pub key: String,
    pub message: String,
}

impl Annotations {
    /// Reads what it can, and lists the rest.
    pub fn read(kind: &GroupKind, object: &Value) -> (Self, Vec<Mistake>) {
        let mut reader = Reader { annotations: &object["metadata"]["annotations"], mistakes: Vec::new() };
        let can_run = workload::can_complete(kind);
        for key in [KEEP, REPLACE, CREATE_ONLY] {
            reader.parse(key, "\"true\" or \"false\"", |text| text.parse::<bool>().ok());
        }
        reader.refuse_unknown_keys();
        let (tool_stage, tool_run) = reader.tool_hook();
        let run = reader.parse(RUN, "on-change or always, on a Job", |text| match text {
            "on-change" if can_run => Some(Run::OnChange),
            "always" if can_run => Some(Run::Always),
            _ => None,
        });
        let number = reader.integer(WAVE).or(reader.integer("argocd.argoproj.io/sync-wave"));
        let wave = match tool_stage {
            Stage::Main => number.map(|number| Wave { number, ..Wave::default() }),
            stage => Some(Wave {
                number: if stage == Stage::Before { i64::MIN } else { i64::MAX },
                stage,
                weight: number.or(reader.integer("kluctl.io/hook-weight")).unwrap_or(0),
            }),
        };
        let annotations = Self {
            replace: reader.replace(),
            create_only: reader.get(CREATE_ONLY) == Some("true"),
            run: if can_run { run.or(tool_run) } else { None },
            hook: if tool_run.is_none() { reader.helm_hook() } else { None },
            wave,
            depends_on: reader.list(
                DEPENDS_ON,
                "a list of GROUP/namespaces/NS/KIND/NAME or GROUP/KIND/NAME",
                dependency,
            ),
            restart_on: reader.list(RESTART_ON, "a list of ConfigMap/NAME and Secret/NAME", restart_source),
        };
        (annotations, reader.mistakes)
    }

    /// Namespaces precede every wave, and so do CRDs that name none.
    pub fn wave(&self, kind: &GroupKind, event: ReleaseEvent) -> Wave {
        if kind.is_namespace() || kind.is_crd() && self.wave.is_none() {
            return Wave::FOUNDATION;
        }
        let wave = self.wave.unwrap_or_default();
        let Some(Hook { on_install, on_upgrade, weight }) = self.hook else { return wave };
        let stage = match event {
            ReleaseEvent::Install => on_install.or(on_upgrade),
            ReleaseEvent::Upgrade => on_upgrade.or(on_install),
        };
        Wave { stage: stage.unwrap_or_default(), weight, ..wave }
    }
}

/// Whether a live object is released instead of deleted. Flux also takes its mark as a label.
pub fn is_kept(live: &Live) -> bool {
    has_keep_mark(|key| live.annotation(key)) || has_keep_mark(|key| live.label(key)) || unclear_keep(live).is_some()
}

/// Whether an object of the template is marked to be kept.
pub fn keeps(object: &Value) -> bool {
    ["annotations", "labels"].iter().any(|map| has_keep_mark(|key| object["metadata"][map][key].as_str()))
}

/// An annotation that somebody may have meant as `keep`. No validation sees those that are put on a live object.
pub fn unclear_keep(live: &Live) -> Option<&str> {
    let is_unclear = |key: &str, value: &str| {
        let is_clear = is_false(value) || key == KEEP && value == "true";
        key.starts_with("kubeplan.") && strsim::osa_distance(&key.to_lowercase(), KEEP) <= 1 && !is_clear
    };
    live.meta.annotations.iter().find(|(key, value)| is_unclear(key, value)).map(|(key, _)| key.as_str())
}

fn has_keep_mark<'a>(get: impl Fn(&str) -> Option<&'a str>) -> bool {
    get(KEEP).is_some_and(|value| !is_false(value)) || is_marked(KEEP_MARKS, get)
}

fn is_false(value: &str) -> bool {
    value.trim().eq_ignore_ascii_case("false")
}

pub fn copy_keep_marks(from: &Value, to: &mut Value) {
    for map in ["annotations", "labels"] {
        for key in KEEP_MARKS.iter().map(|(key, _)| *key).chain([KEEP]) {
            json::remove(to, &["metadata", map, key]);
            if let Some(mark) = from["metadata"][map].get(key) {
                json::set(to, &["metadata", map, key], mark.clone());
            }
        }
    }
}

fn is_marked<'a>(marks: &[(&str, &[&str])], get: impl Fn(&str) -> Option<&'a str>) -> bool {
    let holds =
        |text: &str, values: &[&str]| words(text).any(|word| values.iter().any(|v| v.eq_ignore_ascii_case(word)));
    marks.iter().any(|(key, values)| get(key).is_some_and(|text| holds(text, values)))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|word| !word.is_empty())
}

fn dependency(text: &str) -> Option<ObjectId> {
    match text.split('/').collect::<Vec<_>>()[..] {
        [group, "namespaces", namespace, kind, name] => {
            Some(ObjectId::new(GroupKind::new(group, kind), Some(namespace), name))
        }
        [group, kind, name] => Some(ObjectId::new(GroupKind::new(group, kind), None, name)),
        _ => None,
    }
}

fn restart_source(text: &str) -> Option<ObjectId> {
    let (kind, name) = text.split_once('/')?;
    let kind = [CONFIG_MAP, SECRET].into_iter().find(|source| source.name == kind)?;
    Some(ObjectId::new(kind, None, name))
}

struct Reader<'a> {
    annotations: &'a Value,
    mistakes: Vec<Mistake>,
}

impl<'a> Reader<'a> {
    fn get(&self, key: &str) -> Option<&'a str> {
        self.annotations[key].as_str()
    }

    fn parse<T>(&mut self, key: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let text = self.get(key)?;
        let parsed = parse(text);
        if parsed.is_none() {
            self.mistakes.push(Mistake { key: key.into(), message: format!("{key} must be {expected}, not {text:?}") });
        }
        parsed
    }

    fn integer(&mut self, key: &str) -> Option<i64> {
        self.parse(key, "a whole number", |text| text.trim().parse::<i32>().ok().map(i64::from))
    }

    fn list(&mut self, key: &str, expected: &str, item: fn(&str) -> Option<ObjectId>) -> Vec<ObjectId> {
        self.parse(key, expected, |text| words(text).map(item).collect()).unwrap_or_default()
    }

    /// A misspelt `keep` would cost an object, so an unknown annotation of ours is an error.
    fn refuse_unknown_keys(&mut self) {
        for (key, _) in json::entries(self.annotations) {
            if key.starts_with("kubeplan.dev/") && !KNOWN.contains(&key.as_str()) {
                let guess = did_you_mean(key, KNOWN).map(|guess| format!("; {guess}")).unwrap_or_default();
                self.mistakes.push(Mistake { key: key.clone(), message: format!("unknown annotation {key}{guess}") });
            }
        }
    }

    fn replace(&self) -> Option<Replace> {
        // Alone, Argo CD's `Replace=true` is an update by PUT.
        let argo_has = |option| is_marked(&[(ARGO_OPTIONS, &[option])], |key| self.get(key));
        if self.get(REPLACE) == Some("true") {
            Some(Replace::Ours)
        } else if argo_has("Replace=true") && argo_has("Force=true") || is_marked(REPLACE_MARKS, |key| self.get(key)) {
            Some(Replace::OtherTools)
        } else {
            None
        }
    }

    fn helm_hook(&self) -> Option<Hook> {
        let events: Vec<_> = words(self.get("helm.sh/hook")?).collect();
        let stage = |event| {
            let stages = [("pre", Stage::Before), ("post", Stage::After)];
            stages
                .into_iter()
                .find(|(when, _)| events.contains(&format!("{when}-{event}").as_str()))
                .map(|(_, stage)| stage)
        };
        // Helm reads a weight that is no number as 0.
        let weight = self.get("helm.sh/hook-weight").and_then(|text| text.trim().parse().ok()).unwrap_or(0);
        Some(Hook { on_install: stage("install"), on_upgrade: stage("upgrade"), weight })
            .filter(|hook| hook.on_install.or(hook.on_upgrade).is_some())
    }

    /// Argo CD's and kluctl's hooks, which stand before or after all waves.
    fn tool_hook(&self) -> (Stage, Option<Run>) {
        let events =
            ["argocd.argoproj.io/hook", "kluctl.io/hook"].into_iter().filter_map(|key| self.get(key)).flat_map(words);
        let mut stages = events.filter_map(|event| match event {
            "PreSync" => Some(Stage::Before),
            "Sync" => Some(Stage::Main),
            "PostSync" => Some(Stage::After),
            _ if event.starts_with("pre-deploy") => Some(Stage::Before),
            _ if event.starts_with("post-deploy") => Some(Stage::After),
            _ => None,
        });
        stages.next().map_or((Stage::Main, None), |stage| (stage, Some(Run::OnChange)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn waves_and_hooks_of_all_tools_fall_into_one_order() {
        let in_order = [
            json!({"argocd.argoproj.io/hook": "PreSync", "argocd.argoproj.io/sync-wave": "9"}),
            json!({"kubeplan.dev/wave": "-5", "argocd.argoproj.io/sync-wave": "7"}),
            json!({"helm.sh/hook": "pre-install", "helm.sh/hook-weight": "-1"}),
            json!({"helm.sh/hook": "post-upgrade, pre-install", "helm.sh/hook-weight": "100"}),
            json!({}),
            json!({"helm.sh/hook": "post-install", "helm.sh/hook-weight": "-100"}),
            json!({"argocd.argoproj.io/sync-wave": "1"}),
            json!({"kluctl.io/hook": "post-deploy"}),
        ];
        let job = crate::model::kind::JOB.into();
        let waves = in_order.map(|annotations| {
            Annotations::read(&job, &json!({"metadata": {"annotations": annotations}}))
                .0
                .wave(&job, ReleaseEvent::Install)
        });
        assert!(Wave::FOUNDATION < waves[0] && waves.is_sorted_by(|a, b| a < b), "{waves:#?}");
    }
}
