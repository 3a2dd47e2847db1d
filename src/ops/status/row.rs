//! One object in the report of `status`.

use crate::health::Health;
use crate::model::{Code, Problem, Target};

#[derive(Clone)]
pub struct Row {
    pub target: Target,
    pub state: RowState,
    /// What lies behind a state that is not ready: a Pod, a container, an Event.
    pub causes: Vec<String>,
}

/// All but `Member` are for objects of the template, and hold the reason.
#[derive(Clone, PartialEq)]
pub enum RowState {
    Member(Health),
    Missing(String),
    NotInSet(String),
    Unknown(String),
}

impl Row {
    pub fn new(target: &Target, state: RowState) -> Self {
        Self { target: target.clone(), state, causes: Vec::new() }
    }

    pub fn is_ready(&self) -> bool {
        matches!(&self.state, RowState::Member(health) if health.is_ready())
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.state, RowState::Member(Health::Failed(_)))
    }

    /// Whether a sync that is under way may yet make it a member.
    pub fn may_arrive(&self) -> bool {
        matches!(self.state, RowState::Missing(_) | RowState::NotInSet(_))
    }

    pub fn reason(&self) -> Option<&str> {
        match &self.state {
            RowState::Member(health) => health.reason(),
            RowState::Missing(reason) | RowState::NotInSet(reason) | RowState::Unknown(reason) => Some(reason),
        }
    }

    /// The reason and the causes.
    pub fn details(&self, separator: &str) -> Option<String> {
        let causes = self.causes.iter().map(String::as_str);
        Some([self.reason()?].into_iter().chain(causes).collect::<Vec<_>>().join(separator))
    }

    /// The error for a wait that ends with the object in this state. An unknown one is the fault of a read.
    pub fn problem(&self) -> Option<Problem> {
        let id = &self.target.id;
        let reason = self.details("\n")?;
        let problem = match self.state {
            RowState::Unknown(_) => return None,
            RowState::Member(Health::Failing(_) | Health::Failed(_)) => {
                Problem::new(Code::ObjectFailed, format!("{id} failed: {reason}")).hint("fix the cause, and sync again")
            }
            _ => Problem::new(Code::NotReady, format!("{id} is not ready: {reason}"))
                .hint("a dry run shows what a sync would do about it"),
        };
        Some(problem.object(id))
    }
}
