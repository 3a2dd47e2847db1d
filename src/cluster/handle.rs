//! The handle that all requests go through, and the limits that it puts on them.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use kube::client::APIGroupDiscovery;
use tokio::sync::{Mutex, OnceCell, Semaphore, watch::Receiver};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::Connection;
use super::server::{Notice, Server};
use crate::model::{ApiError, Discovery, KubeContext};

/// A handle on one API server. Every request is bounded in number and in time, and retried if its failure is transient.
#[derive(Clone)]
pub struct Cluster {
    pub(super) shared: Arc<SharedByHandles>,
    /// How long a request is retried.
    pub(super) retry_timeout: Duration,
    /// Waits for no free slot, and goes ahead after an interrupt.
    pub(super) uncancellable: bool,
    permission: Option<Receiver<Permission>>,
}

pub(super) struct SharedByHandles {
    pub server: Server,
    pub slots: Semaphore,
    pub discovery: Mutex<Option<CachedDiscovery>>,
    /// The server's answer for `/version`.
    pub version: OnceCell<Bytes>,
    kube_context: KubeContext,
    concurrency: usize,
    stop: CancellationToken,
}

/// One answer of discovery, which all runs on this cluster share.
pub(super) struct CachedDiscovery {
    pub at: Instant,
    pub groups: Arc<[APIGroupDiscovery]>,
    pub discovery: Discovery,
}

pub struct Settings {
    pub concurrency: usize,
    pub timeout: Duration,
    /// Once cancelled, reads end and no write begins. Writes in flight finish.
    pub stop: CancellationToken,
    pub notify: Box<dyn Fn(Notice) + Send + Sync>,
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
        let shared = SharedByHandles {
            server: Server::new(connection, settings.notify),
            kube_context: connection.kube_context.clone(),
            concurrency: settings.concurrency,
            slots: Semaphore::new(settings.concurrency),
            stop: settings.stop,
            discovery: None.into(),
            version: OnceCell::new(),
        };
        Self { shared: Arc::new(shared), retry_timeout: settings.timeout, uncancellable: false, permission: None }
    }

    /// A handle that gives up soon: for requests that the run can do without.
    pub fn best_effort(&self) -> Self {
        self.retrying_for(Duration::from_secs(3))
    }

    /// A handle that retries a request for this long at most.
    pub fn retrying_for(&self, timeout: Duration) -> Self {
        Self { retry_timeout: self.retry_timeout.min(timeout), ..self.clone() }
    }

    /// A best-effort handle that skips the queue and still works after an interrupt: for locks and for cleaning up.
    pub fn uncancellable(&self) -> Self {
        Self { uncancellable: true, permission: None, ..self.best_effort() }
    }

    /// A handle that writes only while it has permission.
    pub fn fenced(&self, permission: Receiver<Permission>) -> Self {
        Self { permission: Some(permission), ..self.clone() }
    }

    pub fn kube_context(&self) -> &KubeContext {
        &self.shared.kube_context
    }

    /// How many requests may be in flight.
    pub fn concurrency(&self) -> usize {
        self.shared.concurrency
    }

    /// The time by the server's clock, which all runs share.
    pub fn now(&self) -> Timestamp {
        self.shared.server.now()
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

    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, ApiError> {
        tokio::select! {
            biased;
            () = self.stopped() => Err(ApiError::Stopped),
            done = work => Ok(done),
        }
    }

    /// How long the server may say nothing: long enough for the slowest webhook, short enough for another attempt.
    pub(super) fn silence_limit(&self) -> Duration {
        (self.retry_timeout / 3).clamp(Duration::from_secs(3), Duration::from_secs(35))
    }

    pub(super) async fn await_permission(&self, deadline: Instant) -> Result<(), ApiError> {
        let Some(mut permission) = self.permission.clone() else { return Ok(()) };
        let valid = permission.wait_for(|now| matches!(now, Permission::Until(end) if *end > Instant::now()));
        match timeout_at(deadline, valid).await {
            Ok(Ok(_)) => Ok(()),
            _ => Err(ApiError::Unreachable("the lock could not be renewed".into())),
        }
    }
}
