//! What every part of a run needs.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::{Event, Fault, Listener};
use crate::cluster::Cluster;
use crate::model::{ApiError, ObjectId, Secrets, SetId};
use crate::plan::{DesiredObjects, Observed};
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

    pub fn emit(&self, event: Event) {
        (self.listener)(event);
    }

    /// Says that the run waits for one object, because of the server's `error`.
    pub(super) fn emit_retry(&self, id: &ObjectId, error: &ApiError) {
        self.emit(Event::Waiting(vec![(id.clone(), self.secrets.scrub(error.message()))]));
    }

    pub(super) fn with_cluster(&self, cluster: Cluster) -> Self {
        Self { cluster, ..self.clone() }
    }

    pub(super) fn fault(&self, error: ApiError, doing: impl Display) -> Fault {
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
