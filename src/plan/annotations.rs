//! What an object's annotations ask for: ours, and their equivalents from other tools.

use serde_json::Value;

use super::fields::pull_secrets;
use crate::expr::Predicate;
use crate::health::{FAILED_WHEN, READY_WHEN, WAIT};
use crate::kinds::workload;
use crate::model::kind::{CONFIG_MAP, SECRET};
use crate::model::words::did_you_mean;
use crate::model::{
    ALLOW_CIPHERTEXT, FieldPath, GroupKind, HookEvent, Live, ObjectId, Owner, PART_OF, RUN, SECRET_FIELDS, Segment,
    SetId, json, path_list,
};
use crate::schema::Schema;

const WAVE: &str = "kubeplan.dev/wave";
pub const KEEP: &str = "kubeplan.dev/keep";
const REPLACE: &str = "kubeplan.dev/replace";
const CREATE_ONLY: &str = "kubeplan.dev/create-only";
pub const RESTART_ON: &str = "kubeplan.dev/restart-on";
pub const IGNORE_FIELDS: &str = "kubeplan.dev/ignore-fields";
/// On a CRD, the sets whose charts bring it besides the one whose member it is.
pub const SHARED_WITH: &str = "kubeplan.dev/shared-with";
pub const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";
const DEPENDENCY_FORMS: &str = "a list of GROUP/namespaces/NS/KIND/NAME or GROUP/KIND/NAME";
const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";
const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const KNOWN: &[&str] = &[
    WAVE,
    RUN,
    KEEP,
    REPLACE,
    CREATE_ONLY,
    RESTART_ON,
    READY_WHEN,
    FAILED_WHEN,
    WAIT,
    IGNORE_FIELDS,
    ALLOW_CIPHERTEXT,
    SECRET_FIELDS,
    SHARED_WITH,
    pull_secrets::RECORD,
];

/// Other tools' equivalents of [`KEEP`].
const KEEP_MARKS: &[(&str, &[&str])] = &[
    ("helm.sh/resource-policy", &["keep"]),
    ("cli-utils.sigs.k8s.io/on-remove", &["keep"]),
    ("client.lifecycle.config.k8s.io/deletion", &["detach"]),
    (ARGO_OPTIONS, &["Prune=false", "Delete=false", "Prune=confirm", "Delete=confirm"]),
    ("kapp.k14s.io/delete-strategy", &["orphan"]),
    ("kustomize.toolkit.fluxcd.io/prune", &["disabled"]),
    ("kustomize.toolkit.fluxcd.io/reconcile", &["disabled"]),
    ("kustomize.toolkit.fluxcd.io/ssa", &["Ignore"]),
    ("fluxcd.controlplane.io/prune", &["disabled"]),
    ("fluxcd.io/ignore", &["true", "sync_only"]),
    ("kluctl.io/skip-delete", &["true", "t", "1"]),
    ("action.timoni.sh/prune", &["disabled"]),
];

const REPLACE_MARKS: &[(&str, &[&str])] = &[
    ("kapp.k14s.io/update-strategy", &["fallback-on-replace"]),
    ("kustomize.toolkit.fluxcd.io/force", &["enabled"]),
    ("action.timoni.sh/force", &["enabled"]),
];

const CREATE_ONLY_MARKS: &[(&str, &[&str])] = &[("kustomize.toolkit.fluxcd.io/ssa", &["IfNotPresent"])];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Annotations {
    pub replace: Option<Replace>,
    pub create_only: bool,
    pub run: Option<Run>,
    pub wave: Option<i64>,
    /// Argo CD's, which counts where there is none of ours.
    sync_wave: Option<i64>,
    pub depends_on: Vec<ObjectId>,
    pub restart_on: Vec<ObjectId>,
    /// Filled in by `links`, which has the schemas.
    pub ignore_fields: Vec<FieldPath>,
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

/// Objects are applied once all those of lower waves are ready.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wave {
    number: i64,
    stage: Stage,
    weight: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Before,
    #[default]
    Main,
    After,
}

impl Wave {
    /// Before every wave that an annotation can name.
    pub const FOUNDATION: Self = Self { number: i64::MIN, stage: Stage::Before, weight: i64::MIN };

    /// For what runs at `event` and is awaited by the whole set: Argo CD's hooks stand before or after all waves,
    /// and a `run` Job with a Helm annotation just before or after its own.
    pub fn at(self, event: HookEvent, weight: i64) -> Self {
        let in_phase = if self.number == 0 { weight } else { self.number };
        match event {
            HookEvent::Sync => self,
            HookEvent::PreSync => Self { number: i64::MIN, stage: Stage::Before, weight: in_phase },
            HookEvent::PostSync => Self { number: i64::MAX, stage: Stage::After, weight: in_phase },
            _ => Self { stage: if event.is_pre() { Stage::Before } else { Stage::After }, weight, ..self },
        }
    }
}

/// What is wrong with one annotation.
pub struct Mistake {
    pub key: String,
    pub message: String,
    pub hint: Option<String>,
}

impl Annotations {
    /// Reads what it can, and lists the rest.
    pub fn read(kind: &GroupKind, object: &Value) -> (Self, Vec<Mistake>) {
        let mut reader = Reader::new(object);
        let can_run = workload::can_complete(kind);
        for key in [KEEP, REPLACE, CREATE_ONLY, WAIT] {
            reader.parse(key, "\"true\" or \"false\"", |text| text.parse::<bool>().ok());
        }
        reader.refuse_unknown_keys();
        for key in [READY_WHEN, FAILED_WHEN] {
            reader.check_predicate(key, object);
        }
        let run = reader.parse(RUN, "on-change or always, on a Job", |text| match text {
            "on-change" if can_run => Some(Run::OnChange),
            "always" if can_run => Some(Run::Always),
            _ => None,
        });
        let annotations = Self {
            replace: reader.replace(),
            create_only: is_create_only(object),
            run,
            wave: reader.parse(WAVE, "a whole number", integer),
            // Argo CD ignores one that is no number.
            sync_wave: reader.get(SYNC_WAVE).and_then(integer),
            depends_on: reader.list(DEPENDS_ON, DEPENDENCY_FORMS, dependency),
            restart_on: reader.list(RESTART_ON, "a list of ConfigMap/NAME and Secret/NAME", restart_source),
            ignore_fields: Vec::new(),
        };
        (annotations, reader.mistakes)
    }

    /// Namespaces precede every wave, and so do CRDs that name none.
    pub fn wave(&self, kind: &GroupKind) -> Wave {
        let number = self.wave.or(self.sync_wave);
        if kind.is_namespace() || kind.is_crd() && number.is_none() {
            return Wave::FOUNDATION;
        }
        Wave { number: number.unwrap_or(0), ..Wave::default() }
    }
}

/// Whether the key of an annotation is one of kubeplan's, or may be meant as one.
pub fn is_ours(key: &str) -> bool {
    key.starts_with("kubeplan.")
}

/// Whether it is the key of another tool's `keep`.
pub fn is_keep_mark(key: &str) -> bool {
    KEEP_MARKS.iter().any(|(mark, _)| *mark == key)
}

/// Whether a live object is released instead of deleted.
pub fn is_kept(live: &Live) -> bool {
    is_marked_to_keep(live) || Owner::successor(live).is_some()
}

/// It follows the name of a kept object.
pub fn why_kept(live: &Live) -> String {
    Owner::successor(live).map_or("is marked to be kept".into(), |owner| format!("has been taken over by {owner}"))
}

/// Flux also takes its marks as labels.
pub fn is_marked_to_keep(live: &Live) -> bool {
    has_keep_mark(|key| live.annotation(key)) || has_keep_mark(|key| live.label(key)) || unclear_keep(live).is_some()
}

/// Whether an object of the template is marked to be kept.
pub fn keeps(object: &Value) -> bool {
    ["annotations", "labels"].iter().any(|map| has_keep_mark(|key| object["metadata"][map][key].as_str()))
}

/// Makes an object one that a prune keeps, or deletes, whatever its marks said.
pub fn set_kept(object: &mut Value, is_kept: bool) {
    for key in KEEP_MARKS.iter().map(|(key, _)| *key).chain([KEEP]) {
        json::remove(object, &["metadata", "annotations", key]);
        json::remove(object, &["metadata", "labels", key]);
    }
    if is_kept {
        json::set(object, &["metadata", "annotations", KEEP], "true".into());
    }
}

pub fn sharers(live: &Live) -> Vec<SetId> {
    let names = live.annotation(SHARED_WITH).unwrap_or_default().split(',').filter_map(|set| set.split_once('/'));
    names.map(|(namespace, name)| SetId { name: name.into(), namespace: namespace.into() }).collect()
}

pub fn list_sharers(sets: &[SetId]) -> String {
    Vec::from_iter(sets.iter().map(SetId::to_string)).join(",")
}

pub fn is_create_only(object: &Value) -> bool {
    let reader = Reader::new(object);
    reader.get(CREATE_ONLY) == Some("true") || reader.has_any(CREATE_ONLY_MARKS)
}

/// Whether others may change an object of the template, or a part of it, once it exists.
pub fn is_left_to_others(object: &Value) -> bool {
    is_create_only(object) || json::annotation(object, IGNORE_FIELDS).is_some()
}

/// Whether it says `keep: "false"`, which is consent to the loss of its data.
pub fn is_expendable(object: &Value) -> bool {
    json::annotation(object, KEEP).is_some_and(is_false)
}

/// An annotation that somebody may have meant as `keep`. No validation sees those that are put on a live object.
pub fn unclear_keep(live: &Live) -> Option<&str> {
    let is_unclear = |key: &str, value: &str| {
        let is_clear = is_false(value) || key == KEEP && value == "true";
        is_ours(key) && strsim::osa_distance(&key.to_lowercase(), KEEP) <= 1 && !is_clear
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

fn integer(text: &str) -> Option<i64> {
    text.trim().parse::<i32>().ok().map(i64::from)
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
    labels: &'a Value,
    mistakes: Vec<Mistake>,
}

impl<'a> Reader<'a> {
    fn new(object: &'a Value) -> Self {
        let metadata = &object["metadata"];
        Self { annotations: &metadata["annotations"], labels: &metadata["labels"], mistakes: Vec::new() }
    }

    fn get(&self, key: &str) -> Option<&'a str> {
        self.annotations[key].as_str()
    }

    /// Flux and timoni also take their marks as labels.
    fn has_any(&self, marks: &[(&str, &[&str])]) -> bool {
        [self.annotations, self.labels].iter().any(|map| is_marked(marks, |key| map[key].as_str()))
    }

    fn parse<T>(&mut self, key: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let text = self.get(key)?;
        let parsed = parse(text);
        if parsed.is_none() {
            self.refuse(key, format!("{key} must be {expected}, not {text:?}"), None);
        }
        parsed
    }

    fn refuse(&mut self, key: &str, message: String, hint: Option<String>) {
        self.mistakes.push(Mistake { key: key.into(), message, hint });
    }

    fn check_predicate(&mut self, key: &str, object: &Value) {
        if let Some(Err(problem)) = self.get(key).map(|source| Predicate::new(source)?.check(object)) {
            self.refuse(key, format!("{key}: {}", problem.message), problem.hint);
        }
    }

    fn list(&mut self, key: &str, expected: &str, item: fn(&str) -> Option<ObjectId>) -> Vec<ObjectId> {
        self.parse(key, expected, |text| words(text).map(item).collect()).unwrap_or_default()
    }

    /// A misspelt `keep` would cost an object, so an unknown annotation of ours is an error.
    fn refuse_unknown_keys(&mut self) {
        for (key, _) in json::entries(self.annotations) {
            if key.starts_with("kubeplan.dev/") && !KNOWN.contains(&key.as_str()) {
                let guess =
                    did_you_mean(key, KNOWN.iter().copied()).map(|guess| format!("; {guess}")).unwrap_or_default();
                self.refuse(key, format!("unknown annotation {key}{guess}"), None);
            }
        }
    }

    fn replace(&self) -> Option<Replace> {
        // Alone, Argo CD's `Replace=true` is an update by PUT.
        let argo_has = |option| is_marked(&[(ARGO_OPTIONS, &[option])], |key| self.get(key));
        if self.get(REPLACE) == Some("true") {
            Some(Replace::Ours)
        } else if argo_has("Replace=true") && argo_has("Force=true") || self.has_any(REPLACE_MARKS) {
            Some(Replace::OtherTools)
        } else {
            None
        }
    }
}

/// The paths in [`IGNORE_FIELDS`].
pub fn read_ignore_fields(kind: &GroupKind, text: &str) -> Result<Vec<FieldPath>, Mistake> {
    let mut paths = path_list::parse(text).map_err(|rest| {
        let hint =
            r#"write paths as diffs print them, as in spec.ports[name=http].nodePort or metadata.labels["a.b/c"]"#;
        let unread = rest.split(", ").next().unwrap_or(rest).trim();
        path_mistake(format!("cannot read {unread:?} as a path"), Some(hint.into()))
    })?;
    for path in &mut paths {
        if is_identity(path) {
            let message = format!("{path} cannot be ignored, since kubeplan or the server goes by it");
            return Err(path_mistake(message, None));
        }
        if kind.is_secret() && path.0[0] == Segment::Key("stringData".into()) {
            path.0[0] = Segment::Key("data".into());
        }
    }
    Ok(paths)
}

/// A path that `body` has is left for the server to judge, whose schema may be newer.
pub fn check_ignore_fields(paths: &[FieldPath], body: &Value, schema: Schema) -> Result<(), Mistake> {
    if let Some(path) = paths.iter().find(|path| schema.is_list_key(path)) {
        return Err(path_mistake(format!("{path} cannot be ignored, since it is the key of its item"), None));
    }
    for path in paths.iter().filter(|path| path.get(body).is_none()) {
        schema.check_path(path).map_err(|stray| path_mistake(stray.message, stray.hint))?;
    }
    Ok(())
}

fn is_identity(path: &FieldPath) -> bool {
    match &path.0[..] {
        [.., Segment::Item { field, .. }, Segment::Key(key)] => field == key,
        [.., Segment::Key(key)] if key == PART_OF || is_ours(key) => true,
        _ => ["apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace"].contains(&&*path.to_string()),
    }
}

fn path_mistake(message: String, hint: Option<String>) -> Mistake {
    Mistake { key: IGNORE_FIELDS.into(), message: format!("{IGNORE_FIELDS}: {message}"), hint }
}
