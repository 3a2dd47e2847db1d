//! The JSON document of each command, as `docs/output.md` describes it. A released field keeps its name and its type.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value};

use kubeplan::history::{BroughtBack, Chart, RunError, RunResult};
use kubeplan::model::{
    Action, Checked, Drift, Effect, HookEvent, ObjectId, Outcome, Problem, ReleaseId, SetId, Summary,
};
use kubeplan::ops::{RunName, SetResult};
use kubeplan::template::sources::Pin;

pub const FORMAT_VERSION: u32 = 1;

/// What every document has, around the fields of its command.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    pub format_version: u32,
    pub warnings: Vec<Problem>,
    pub errors: Vec<Problem>,
    #[serde(flatten)]
    pub result: Option<Value>,
}

#[derive(Serialize)]
pub struct Cluster<'a> {
    pub context: &'a str,
    pub server: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan<'a> {
    pub set: Option<&'a SetId>,
    pub cluster: Option<Cluster<'a>>,
    pub dry_run: bool,
    pub summary: Summary,
    pub changes: Vec<Change<'a>>,
}

/// `diff`, `sync`, `rollback` and `delete`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run<'a> {
    #[serde(flatten)]
    pub plan: Plan<'a>,
    pub revision: Option<u32>,
    pub rollback: Option<Rollback<'a>>,
    pub brings_back: Option<&'a BroughtBack>,
    pub made_up: Vec<MadeUp<'a>>,
    #[serde(flatten)]
    pub comparison: Option<Comparison<'a>>,
    /// Only in a Stack.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<SetResult>,
}

/// Only in a preview.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison<'a> {
    pub other_changes: &'a [String],
    pub unknown: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub untouched_unknown: &'a [String],
}

#[derive(Serialize)]
pub struct MadeUp<'a> {
    pub release: &'a ReleaseId,
    pub kept: Vec<Object<'a>>,
    pub renewed: Vec<Object<'a>>,
}

/// Any command on a Stack.
#[derive(Serialize)]
pub struct Stack<'a, T> {
    pub stack: StackName<'a>,
    #[serde(flatten)]
    pub fields: T,
    pub runs: Vec<StackRun>,
}

#[derive(Serialize)]
pub struct StackName<'a> {
    pub name: &'a str,
}

#[derive(Serialize)]
pub struct StackRun {
    #[serde(flatten)]
    pub name: RunName,
    #[serde(flatten)]
    pub document: Envelope,
}

/// The own fields of `diff`, `sync` and `delete` on a Stack.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals<'a> {
    pub dry_run: bool,
    pub summary: Summary,
    #[serde(flatten)]
    pub comparison: Option<Comparison<'a>>,
}

/// `diff --all-envs`.
#[derive(Serialize)]
pub struct Runs<'a> {
    #[serde(flatten)]
    pub totals: Totals<'a>,
    pub runs: Vec<EnvironmentRun<'a>>,
}

#[derive(Serialize)]
pub struct EnvironmentRun<'a> {
    pub environment: Option<&'a str>,
    pub failed: bool,
    #[serde(flatten)]
    pub run: Run<'a>,
}

#[derive(Serialize)]
pub struct Rollback<'a> {
    pub to: Option<u32>,
    pub result: Option<RunResult>,
    pub kept: Vec<Kept<'a>>,
    pub jobs: &'a [String],
    #[serde(flatten)]
    pub run: Option<Undo<'a>>,
}

/// The rollback of a run that has failed.
#[derive(Serialize)]
pub struct Undo<'a> {
    pub revision: Option<u32>,
    pub summary: Summary,
    pub changes: Vec<Change<'a>>,
}

#[derive(Serialize)]
pub struct Kept<'a> {
    #[serde(flatten)]
    pub object: Object<'a>,
    pub reason: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change<'a> {
    pub action: Action,
    pub hook: Option<HookEvent>,
    pub api_version: &'a str,
    #[serde(flatten)]
    pub object: Object<'a>,
    pub phase: usize,
    pub checked: Checked,
    pub result: Outcome,
    pub notes: Vec<String>,
    pub effects: &'a [Effect],
    pub also_deletes: Vec<&'a ObjectId>,
    pub edited_by: &'a [Drift],
    pub diff: String,
    pub patch: &'a [json_patch::PatchOperation],
}

#[derive(Serialize)]
pub struct Object<'a> {
    kind: &'a str,
    namespace: Option<&'a str>,
    name: &'a str,
}

impl<'a> From<&'a ObjectId> for Object<'a> {
    fn from(id: &'a ObjectId) -> Self {
        Self { kind: &id.kind.kind, namespace: id.namespace.as_deref(), name: &id.name }
    }
}

#[derive(Serialize)]
pub struct Reconcile<'a> {
    #[serde(flatten)]
    pub plan: Plan<'a>,
    pub findings: Vec<Finding<'a>>,
}

#[derive(Serialize)]
pub struct Finding<'a> {
    /// Each controller has its own fields.
    #[serde(flatten)]
    pub data: &'a Value,
    pub r#type: &'a str,
    #[serde(flatten)]
    pub object: Option<Object<'a>>,
}

#[derive(Serialize)]
pub struct Status<'a> {
    pub set: Option<&'a SetId>,
    pub cluster: Option<Cluster<'a>>,
    pub ready: bool,
    pub members: Vec<Member<'a>>,
    pub missing: Vec<Gap<'a>>,
    pub unknown: Vec<Gap<'a>>,
}

#[derive(Serialize)]
pub struct StackStatus {
    pub ready: bool,
}

/// An object of the template that is not known to be a member.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Gap<'a> {
    pub api_version: String,
    #[serde(flatten)]
    pub object: Object<'a>,
    /// Null if that is unknown.
    pub exists: Option<bool>,
    pub reason: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Member<'a> {
    pub api_version: String,
    #[serde(flatten)]
    pub object: Object<'a>,
    pub health: &'a str,
    pub reason: Option<&'a str>,
    pub causes: &'a [String],
}

#[derive(Serialize)]
pub struct List<'a> {
    pub cluster: Option<Cluster<'a>>,
    pub sets: &'a [SetRow],
}

/// One row of `kubeplan list`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SetRow {
    #[serde(flatten)]
    pub set: SetId,
    pub changed_at: Option<Timestamp>,
    pub kinds: Vec<String>,
    pub revision: Option<u32>,
    pub result: Option<RunResult>,
}

#[derive(Serialize)]
pub struct History<'a> {
    pub set: Option<&'a SetId>,
    pub cluster: Option<Cluster<'a>>,
    pub revisions: Vec<Revision<'a>>,
    #[serde(flatten)]
    pub shown: Option<Shown<'a>>,
}

#[derive(Serialize)]
pub struct Revision<'a> {
    pub revision: u32,
    pub run: Option<&'a str>,
    pub time: Timestamp,
    pub user: Option<&'a str>,
    pub commit: Option<&'a str>,
    pub dirty: bool,
    pub environment: Option<&'a str>,
    pub charts: &'a [Chart],
    pub message: Option<&'a str>,
    pub result: RunResult,
    pub good: bool,
    pub errors: &'a [RunError],
    pub summary: Summary,
    pub rollback: Option<Target>,
}

#[derive(Serialize)]
pub struct Target {
    pub to: Option<u32>,
}

/// What `--revision` adds.
#[derive(Serialize)]
pub struct Shown<'a> {
    pub variables: &'a Map<String, Value>,
    pub changes: Vec<Change<'a>>,
}

#[derive(Serialize)]
pub struct Validate<'a> {
    pub valid: bool,
    /// Absent if the template could not be opened.
    #[serde(flatten)]
    pub checked: Option<Validated>,
    /// Only with `--all-envs`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environments: Option<&'a [ValidatedEnvironment]>,
}

#[derive(Serialize)]
pub struct ValidatedEnvironment {
    pub name: String,
    pub valid: bool,
    pub objects: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Validated {
    pub objects: usize,
    pub kubernetes_version: String,
    pub unchecked_kinds: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RenderedStack<'a> {
    pub format_version: u32,
    pub stack: StackName<'a>,
    pub runs: Vec<RenderedSet>,
}

#[derive(Serialize)]
pub struct RenderedSet {
    #[serde(flatten)]
    pub name: RunName,
    pub set: SetId,
    #[serde(flatten)]
    pub list: Value,
}

#[derive(Serialize)]
pub struct Sandbox<'a> {
    pub kubeconfig: &'a str,
}

#[derive(Serialize)]
pub struct Lock<'a> {
    pub file: &'a str,
    pub written: bool,
    pub sources: Vec<LockedSource<'a>>,
}

#[derive(Serialize)]
pub struct LockedSource<'a> {
    pub name: &'a str,
    pub address: &'a str,
    pub wanted: &'a str,
    #[serde(rename = "locked")]
    pub pin: &'a Pin,
    pub before: Option<&'a Pin>,
    pub action: &'static str,
}

#[derive(Serialize)]
pub struct Outdated<'a> {
    pub sources: Vec<OutdatedSource<'a>>,
}

#[derive(Serialize)]
pub struct OutdatedSource<'a> {
    pub name: &'a str,
    pub address: String,
    pub wanted: &'a str,
    pub locked: Option<&'a Pin>,
    pub allowed: &'a Pin,
    pub newest: &'a Option<String>,
    pub outdated: bool,
}

#[derive(Serialize)]
pub struct Import {
    pub files: Vec<std::path::PathBuf>,
    pub sets: usize,
    pub same: usize,
    pub differing: Vec<String>,
    pub remaining: Vec<String>,
}
