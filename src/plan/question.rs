//! How pure code asks the server.
//!
//! A decision looks its question up in [`Answers`]. If the answer is not there yet, `?` halts the decision with the
//! question; the caller asks all such questions in parallel, and runs the decision again.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::model::{ApiError, Live, Problem, Query, Target};

/// A read or a dry run. A question about a live object names its resource version, so an answer is never reused for
/// an object that has changed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    Get(Target),
    /// A get, asked after this version of the object was seen.
    Latest(SeenVersion),
    List(Query),
    /// A dry-run apply that creates what is absent, and conflicts with what exists. Without `whole`, the answer
    /// has only metadata.
    ApplyNew {
        target: Target,
        body: Arc<Value>,
        whole: bool,
    },
    ApplyOver(SeenVersion, Arc<Value>),
    /// A dry-run POST.
    Create(Target, Arc<Value>),
    /// A dry-run JSON patch.
    Patch(SeenVersion, Value),
    Delete(SeenVersion),
}

/// An object as it was when it was read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SeenVersion {
    pub target: Target,
    pub uid: String,
    resource_version: String,
}

impl SeenVersion {
    pub fn new(target: &Target, live: &Live) -> Self {
        Self {
            target: target.clone(),
            uid: live.meta.uid.clone(),
            resource_version: live.meta.resource_version.clone(),
        }
    }
}

/// Why a decision has no result.
#[derive(Debug)]
pub enum Halt {
    /// With no questions, it waits for another decision.
    Ask(Vec<Question>),
    Refuse(Vec<Problem>),
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Self::Refuse(vec![problem])
    }
}

#[derive(Default)]
pub struct Answers(HashMap<Question, Result<Vec<Live>, ApiError>>);

impl Answers {
    pub fn insert(&mut self, question: Question, answer: Result<Vec<Live>, ApiError>) {
        self.0.insert(question, answer);
    }

    pub fn many(&self, question: Question) -> Result<Result<&[Live], &ApiError>, Halt> {
        self.0.get(&question).map(Result::as_deref).ok_or_else(|| Halt::Ask(vec![question]))
    }

    /// The answer to a question about one object; `None` if it is absent.
    pub fn one(&self, question: Question) -> Result<Result<Option<&Live>, &ApiError>, Halt> {
        Ok(self.many(question)?.map(<[Live]>::first))
    }

    /// Halts until all of these are answered, so that they are asked side by side.
    pub fn require(&self, questions: impl IntoIterator<Item = Question>) -> Result<(), Halt> {
        let open: Vec<_> = questions.into_iter().filter(|question| !self.0.contains_key(question)).collect();
        if open.is_empty() { Ok(()) } else { Err(Halt::Ask(open)) }
    }
}
