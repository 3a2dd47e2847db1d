//! One change to one object, as it is shown. Everything in it is already masked.

use jiff::Timestamp;
use json_patch::PatchOperation;
use serde::{Deserialize, Serialize};

use super::{Effect, HookEvent, Note, ObjectId, Owner, PART_OF, Target};

#[derive(Clone, Debug)]
pub struct Change {
    pub action: Action,
    pub id: ObjectId,
    /// The event for which it runs a hook.
    pub hook: Option<HookEvent>,
    pub api_version: String,
    /// Its place in the order of execution, from 1. The changes of one phase run in parallel.
    pub phase: usize,
    pub checked: Checked,
    pub outcome: Outcome,
    /// How far it got, if it was begun and not finished.
    pub unfinished: Option<Note>,
    /// Why it is made, and what else a reviewer should know.
    pub notes: Vec<Note>,
    pub effects: Vec<Effect>,
    /// The edits by others that it undoes.
    pub drift: Vec<Drift>,
    /// Always there for an update or a replace; for the rest, only when bodies were asked for.
    pub delta: Option<Delta>,
}

impl Change {
    /// A planned change that the server has not seen.
    pub fn new(action: Action, target: &Target) -> Self {
        Self::of(action, target.id.clone(), target.resource.gvk.api_version())
    }

    pub fn of(action: Action, id: ObjectId, api_version: String) -> Self {
        Self {
            action,
            id,
            hook: None,
            api_version,
            phase: 1,
            checked: Checked::None,
            outcome: Outcome::Planned,
            unfinished: None,
            notes: Vec::new(),
            effects: Vec::new(),
            drift: Vec::new(),
            delta: None,
        }
    }

    /// Whether it loses its object. A Job or a hook that runs again is no loss.
    pub fn is_loss(&self) -> bool {
        let is_immutable = self.notes.iter().any(|note| matches!(note, Note::Immutable(_)));
        self.action == Action::Destroy || self.action == Action::Replace && is_immutable
    }

    /// Whether it is a destroy that comes before a write, which needs it gone.
    pub fn is_early(&self) -> bool {
        self.notes.contains(&Note::GoesEarly)
    }

    /// Whether it starts a Job, which no rollback can undo.
    pub fn starts_job(&self) -> bool {
        self.id.kind.is_job()
            && matches!(self.action, Action::Create | Action::Replace)
            && !self.hook.is_some_and(HookEvent::is_rollback)
            && (self.outcome != Outcome::Skipped || self.unfinished == Some(Note::StillRunning))
    }

    pub fn adopted_from(&self) -> Option<&Owner> {
        self.notes.iter().find_map(|note| match note {
            Note::Adopted(owner) => Some(owner),
            _ => None,
        })
    }

    /// Whether it is an adoption that only swaps another tool's labels and annotations for ours.
    pub fn only_changes_owner(&self) -> bool {
        let is_of_marks = |edit: &PatchOperation| {
            let is_our_label = edit.path().last().is_some_and(|key| key.decoded() == PART_OF);
            edit.path().as_str().starts_with("/metadata/")
                && (is_our_label || !matches!(edit, PatchOperation::Replace(_)))
        };
        self.adopted_from().is_some() && self.delta.iter().flat_map(|delta| &delta.patch.0).all(is_of_marks)
    }

    /// The objects that controllers delete because of it.
    pub fn also_deleted(&self) -> impl Iterator<Item = &ObjectId> {
        self.notes.iter().flat_map(Note::deleted)
    }

    pub fn only_changes_metadata(&self) -> bool {
        self.action == Action::Update && self.edited_paths().all(|path| path.starts_with("/metadata"))
    }

    /// The JSON pointer of each field that it changes.
    pub fn edited_paths(&self) -> impl Iterator<Item = &str> {
        self.delta.iter().flat_map(|delta| &delta.patch.0).map(|edit| edit.path().as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Replace,
    Destroy,
    /// Leaves the set, and stays in the cluster.
    Release,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Replace => "replace",
            Self::Destroy => "destroy",
            Self::Release => "release",
        }
    }

    pub fn past(self) -> &'static str {
        match self {
            Self::Create => "created",
            Self::Update => "updated",
            Self::Replace => "replaced",
            Self::Destroy => "destroyed",
            Self::Release => "released",
        }
    }
}

/// How many changes of each sort a plan has. Hooks count only as hooks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub create: usize,
    pub update: usize,
    pub replace: usize,
    pub destroy: usize,
    pub release: usize,
    pub hooks: usize,
    pub unchanged: usize,
    /// Those that a partial sync leaves for later.
    pub pending: usize,
}

impl Summary {
    pub fn new<'a>(changes: impl IntoIterator<Item = &'a Change>, unchanged: usize, pending: usize) -> Self {
        let mut summary = Self { unchanged, pending, ..Self::default() };
        for change in changes {
            *match change.action {
                _ if change.hook.is_some() => &mut summary.hooks,
                Action::Create => &mut summary.create,
                Action::Update => &mut summary.update,
                Action::Replace => &mut summary.replace,
                Action::Destroy => &mut summary.destroy,
                Action::Release => &mut summary.release,
            } += 1;
        }
        summary
    }

    pub fn by_action(&self) -> [(Action, usize); 5] {
        [
            (Action::Create, self.create),
            (Action::Update, self.update),
            (Action::Replace, self.replace),
            (Action::Destroy, self.destroy),
            (Action::Release, self.release),
        ]
    }
}

/// Who has confirmed that a change will be accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Checked {
    Server,
    Schema,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Planned,
    Done,
    Failed,
    Skipped,
}

/// Fields of the template that another field manager changed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Drift {
    pub manager: String,
    pub time: Option<Timestamp>,
    pub fields: Vec<String>,
}

/// A difference in both of its forms: for people, and as RFC 6902.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Delta {
    pub hunks: Vec<Hunk>,
    pub patch: json_patch::Patch,
    /// For a CRD, and for a change to labels or annotations.
    pub brief: Option<Brief>,
}

/// A difference in parts that can be shown more briefly.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Brief {
    /// One for each of the object's own labels and annotations that changes.
    pub marks: Vec<Hunk>,
    /// Of a CRD, its schemas are only summed up.
    pub rest: Vec<Hunk>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hunk {
    /// The field that holds the lines; empty for the object itself.
    pub path: String,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Line {
    pub sign: Sign,
    pub spans: Vec<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sign {
    Removed,
    Added,
    /// Only in the summary of a schema.
    Changed,
    Context,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub text: String,
    /// These are the words that differ within the line.
    pub changed: bool,
}
