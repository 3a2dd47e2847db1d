//! What every part of a run needs, and how it reports to its caller.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::Fault;
use crate::cluster::Cluster;
use crate::model::{Action, ApiError, Change, HookEvent, ObjectId, Problem, Secrets, SetId, Summary};
use crate::plan::{DesiredObjects, Inputs, LastRun, Observed, Plan};
use crate::secrets::SecretRegistry;

#[derive(Clone)]
pub struct RunContext {
    /// Clones of one handle share its connection and its discovery.
    pub cluster: Cluster,
    pub set: SetId,
    /// Those of this set, with the places in its objects where they went.
    pub secrets: Arc<Secrets>,
    pub registry: SecretRegistry,
    pub settings: Settings,
    pub listener: Listener,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The deadline of each wait.
    pub timeout: Duration,
    /// Stream the logs of awaited Jobs.
    pub logs: bool,
    pub force_finalizers: bool,
    /// False in the sandbox, where waits that need a Pod are skipped.
    pub pods_run: bool,
}

impl RunContext {
    /// Those known so far stay: a message may quote a secret that has changed, or that the template no longer has.
    pub fn learn_secrets(&mut self, desired: &DesiredObjects, observed: &Observed) {
        let secrets = Arc::make_mut(&mut self.secrets);
        secrets.add_all(desired.secrets());
        secrets.add_live(observed.members().map(|found| &found.live));
    }

    /// In a Stack, once every set is rendered: a message about one set may quote the secret of another.
    pub fn learn_secrets_of_others(&mut self) {
        Arc::make_mut(&mut self.secrets).add_texts_of(&self.registry.all());
    }

    pub fn emit(&self, event: Event) {
        (self.listener)(event);
    }

    /// Says that the run waits for one object, because of the server's `error`.
    pub(super) fn emit_retry(&self, id: &ObjectId, error: &ApiError) {
        self.emit(Event::Waiting(vec![(id.clone(), self.secrets.scrub(error.message()))]));
    }

    pub fn fault(&self, error: ApiError, doing: impl Display) -> Fault {
        Fault::unless_stopped(&error, error.scrubbed(&self.secrets).problem(doing))
    }

    /// `error` as the reason why `verb` failed on one object.
    pub(super) fn fault_with(&self, error: ApiError, verb: &str, id: &ObjectId) -> Fault {
        Fault::unless_stopped(&error, error.scrubbed(&self.secrets).problem_with(verb, id))
    }

    pub(super) fn deadline(&self) -> Instant {
        Instant::now() + self.settings.timeout
    }

    pub(super) fn timeout(&self) -> impl Display {
        humantime::format_duration(self.settings.timeout)
    }
}

pub type Listener = Arc<dyn Fn(Event) + Send + Sync>;

/// What a run tells of itself as it goes.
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
    Releasing {
        phase: usize,
        of: usize,
    },
    TearingDown {
        phase: usize,
        of: usize,
    },
}

/// Lets the caller keep a record of a run, which calls it under the lock, in this order. It can only warn.
#[expect(async_fn_in_trait, reason = "no caller needs to name the futures")]
pub trait Journal {
    /// Beside the reads with which the plan is checked again.
    async fn prepare(&mut self, context: &RunContext);

    /// Whether the run is worth a record even if its plan is empty.
    fn wants_empty_plan(&self) -> bool;

    /// What the inventory is to say of the run, as far as is known now, or once it has succeeded.
    fn last_run(&self, has_succeeded: bool) -> Option<LastRun>;

    /// Before the first member is written.
    async fn begin(&mut self, context: &RunContext, entry: Entry<'_>);

    /// However the run has ended.
    async fn end(&mut self, context: &RunContext, changes: &[Change], result: &Result<(), Fault>);
}

pub struct Entry<'a> {
    pub inputs: Inputs<'a>,
    pub plan: &'a Plan,
    pub changes: Vec<Change>,
    pub summary: Summary,
    pub inventory_uid: &'a str,
}

impl<J: Journal> Journal for Option<J> {
    async fn prepare(&mut self, context: &RunContext) {
        if let Some(journal) = self {
            journal.prepare(context).await;
        }
    }

    fn wants_empty_plan(&self) -> bool {
        self.as_ref().is_some_and(J::wants_empty_plan)
    }

    fn last_run(&self, has_succeeded: bool) -> Option<LastRun> {
        self.as_ref()?.last_run(has_succeeded)
    }

    async fn begin(&mut self, context: &RunContext, entry: Entry<'_>) {
        if let Some(journal) = self {
            journal.begin(context, entry).await;
        }
    }

    async fn end(&mut self, context: &RunContext, changes: &[Change], result: &Result<(), Fault>) {
        if let Some(journal) = self {
            journal.end(context, changes, result).await;
        }
    }
}
