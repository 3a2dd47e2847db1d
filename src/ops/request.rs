//! What is asked of a sync, a rollback, a delete or a test.

use std::path::PathBuf;

use super::stack::Selection;
use crate::model::{Code, Problem, Problems, SetId};
use crate::plan::Options;
use crate::sync::Settings;
use crate::template::{self, RootFiles, Source};

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Sync,
    Rollback { to: Option<u32> },
    Delete,
    Test,
}

impl Verb {
    pub fn is_rollback(self) -> bool {
        matches!(self, Self::Rollback { .. })
    }
}

#[derive(Clone)]
pub struct Request {
    pub verb: Verb,
    pub selection: Selection,
    pub prune_sets: bool,
    pub options: Options,
    pub settings: Settings,
    /// The saved plan that the run must match.
    pub expected_plan: Option<PathBuf>,
    pub save_plan: Option<PathBuf>,
    /// A note for the revision.
    pub message: Option<String>,
    /// How many revisions to keep, if not as the Template says.
    pub history: Option<usize>,
    pub rollback_on_failure: bool,
    /// The settings of another tool that a sync may do without.
    pub skip: Vec<String>,
    /// It goes before a set's own.
    pub is_timeout_given: bool,
    /// The id that all its revisions get.
    pub run: String,
}

/// What a command is about.
pub enum Sets {
    One(Subject),
    Stack(Box<RootFiles>),
}

/// One set: the template's, or one that is only named.
#[derive(Clone)]
pub enum Subject {
    Template(Box<Source>),
    Named(String),
}

impl Request {
    /// For a command that is about one set.
    pub(super) fn refuse_stack_options(&self) -> Result<(), Problem> {
        if self.prune_sets {
            return Err(Problem::new(Code::Usage, "--prune-sets is for a Stack").hint("leave it out"));
        }
        self.selection.refuse_any()
    }
}

impl Subject {
    /// `namespace` overrides the Template's, and that the context's.
    pub(super) fn set(&self, namespace: Option<&str>, context_namespace: &str) -> Result<SetId, Problems> {
        match self {
            Self::Template(source) => source.set(namespace, context_namespace),
            Self::Named(name) => {
                let set = SetId { name: name.clone(), namespace: context_namespace.into() };
                template::check_set(&set)?;
                Ok(set)
            }
        }
    }
}
