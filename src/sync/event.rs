//! What a run tells of itself as it goes.

use std::sync::Arc;
use std::time::Duration;

use crate::model::{Action, HookEvent, ObjectId, Problem};

pub type Listener = Arc<dyn Fn(Event) + Send + Sync>;

pub enum Event {
    /// A batch of requests begins.
    Began {
        doing: Activity,
        total: usize,
    },
    /// One request of the batch has its answer.
    Advanced,
    Done(Action, ObjectId),
    /// All that is being waited for now, each with the reason. It replaces the last such event.
    Waiting(Vec<(ObjectId, String)>),
    /// Nothing is going on until the next event.
    Paused,
    Note(String),
    Warning(Problem),
}

#[derive(Clone, Debug)]
pub enum Activity {
    Reading,
    Checking,
    /// From the agreement to a plan until its first phase.
    Starting,
    Soaking(Duration),
    Applying {
        phase: usize,
        of: usize,
    },
    Hook {
        phase: usize,
        of: usize,
        event: HookEvent,
        id: ObjectId,
    },
    TearingDown {
        phase: usize,
        of: usize,
    },
}
