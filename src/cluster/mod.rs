//! The only code that speaks to the API server.

mod changes;
mod connect;
mod discovery;
mod request;
mod retry;
mod verbs;
mod watch;

use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use changes::Changed;
pub use connect::{Connection, Credentials, connect};
pub use request::Mode;
use tokio::sync::{Semaphore, watch::Receiver};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
pub use verbs::{Patch, Precondition, Propagation, Write};
pub use watch::WatchEvent;

use crate::model::Discovery;

/// A handle on one API server. Every request is bounded in number and in time, and retried if its failure is transient.
#[derive(Clone)]
pub struct Cluster {
    shared: Arc<Shared>,
    /// How long a request is retried.
    retry_timeout: Duration,
    /// Waits for no free slot, and goes ahead after an interrupt.
    uncancellable: bool,
    permission: Option<Receiver<Permission>>,
}

struct Shared {
    client: kube::Client,
    server: String,
    concurrency: usize,
    slots: Semaphore,
    stop: CancellationToken,
    notify: Box<dyn Fn(Notice) + Send + Sync>,
    contact: Mutex<retry::Contact>,
    discovery: tokio::sync::Mutex<Option<Discovery>>,
}

pub struct Settings {
    pub concurrency: usize,
    pub timeout: Duration,
    /// Once cancelled, reads end and no write begins. Writes in flight finish.
    pub stop: CancellationToken,
    pub notify: Box<dyn Fn(Notice) + Send + Sync>,
}

/// Something the user should hear of, although no request has failed.
pub enum Notice {
    /// A `Warning` header.
    Warning(String),
    Retrying(String),
}

/// Whether the holder of a lock may write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Permission {
    /// Past this time, writes pause until the lock is renewed.
    Until(Instant),
    Lost,
}

impl Cluster {
    pub fn new(connection: &Connection, settings: Settings) -> Self {
        let shared = Shared {
            client: connection.client.clone(),
            server: connection.server.clone(),
            concurrency: settings.concurrency,
            slots: Semaphore::new(settings.concurrency),
            stop: settings.stop,
            notify: settings.notify,
            contact: Mutex::default(),
            discovery: None.into(),
        };
        Self { shared: Arc::new(shared), retry_timeout: settings.timeout, uncancellable: false, permission: None }
    }

    /// A handle that gives up soon: for requests that the run can do without.
    pub fn best_effort(&self) -> Self {
        Self { retry_timeout: self.retry_timeout.min(Duration::from_secs(3)), ..self.clone() }
    }

    /// A brief handle that jumps the queue and still works after an interrupt: for locks and for cleaning up.
    pub fn uncancellable(&self) -> Self {
        Self { uncancellable: true, permission: None, ..self.best_effort() }
    }

    /// A handle that writes only while it has permission.
    pub fn fenced(&self, permission: Receiver<Permission>) -> Self {
        Self { permission: Some(permission), ..self.clone() }
    }

    /// How many requests may be in flight.
    pub fn concurrency(&self) -> usize {
        self.shared.concurrency
    }

    /// Completes when the run is interrupted or loses its lock.
    pub async fn stopped(&self) {
        let lost = async {
            let lost = match self.permission.clone() {
                Some(mut permission) => permission.wait_for(|now| *now == Permission::Lost).await.is_ok(),
                None => false,
            };
            if !lost {
                std::future::pending().await
            }
        };
        tokio::select! {
            () = self.shared.stop.cancelled(), if !self.uncancellable => {}
            () = lost => {}
        }
    }
}
