//! The handle that all requests go through, the limits that it puts on them, and how it retries them.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use kube::client::APIGroupDiscovery;
use tokio::sync::watch::Receiver;
use tokio::sync::{Mutex, OnceCell, Semaphore};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use super::Connection;
use super::request::{Failure, Request};
use super::server::{Notice, Server};
use crate::model::{ApiError, Discovery, KubeContext, Problem};

/// A handle on one API server. Every request is bounded in number and in time, and retried if its failure is transient.
#[derive(Clone)]
pub struct Cluster {
    pub(super) shared: Arc<SharedByHandles>,
    /// How long a request is retried.
    pub(super) retry_timeout: Duration,
    /// Waits for no free slot, and goes ahead after an interrupt.
    uncancellable: bool,
    permission: Option<Receiver<Permission>>,
}

pub(super) struct SharedByHandles {
    pub server: Server,
    slots: Semaphore,
    /// Held by the one run that waits to begin.
    start_queue: Mutex<()>,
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

/// A controller runs for days, so it renews its watches seldom, and lets a slow list arrive.
pub const CONTROLLER_REQUEST_LIMIT: Duration = Duration::from_secs(290);

/// How often a request may be sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Attempts {
    UntilTimeout,
    One,
}

impl Cluster {
    pub fn new(connection: &Connection, settings: Settings) -> Self {
        let shared = SharedByHandles {
            server: Server::new(connection, settings.notify),
            kube_context: connection.kube_context.clone(),
            concurrency: settings.concurrency,
            slots: Semaphore::new(settings.concurrency),
            start_queue: Mutex::default(),
            stop: settings.stop,
            discovery: None.into(),
            version: OnceCell::new(),
        };
        Self { shared: Arc::new(shared), retry_timeout: settings.timeout, uncancellable: false, permission: None }
    }

    /// Waits until the requests of the runs that have begun leave room for another. If all began at once, each would
    /// hold its lock, and have to renew it, for as long as all of them take.
    pub async fn wait_for_free_slot(&self) {
        let _first = self.shared.start_queue.lock().await;
        let _ = self.unless_stopped(self.shared.slots.acquire()).await;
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
            if let Some(mut permission) = self.permission.clone()
                && permission.wait_for(|now| *now == Permission::Lost).await.is_ok()
            {
                return;
            }
            std::future::pending().await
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

    async fn await_permission(&self, deadline: Instant) -> Result<(), ApiError> {
        let Some(mut permission) = self.permission.clone() else { return Ok(()) };
        let valid = permission.wait_for(|now| matches!(now, Permission::Until(end) if *end > Instant::now()));
        match timeout_at(deadline, valid).await {
            Ok(Ok(_)) => Ok(()),
            _ => Err(ApiError::Unreachable("the lock could not be renewed".into())),
        }
    }

    /// For the list that starts a controller's watch. Like the watch itself, it waits for no free slot.
    pub(super) async fn fetch_once(&self, request: &Request) -> Result<Vec<u8>, ApiError> {
        let far_off = Instant::now() + CONTROLLER_REQUEST_LIMIT;
        self.attempt(request, CONTROLLER_REQUEST_LIMIT, far_off).await.map_err(|failure| failure.error)
    }

    /// The body of the successful response to `request`.
    pub(super) async fn fetch(&self, request: &Request) -> Result<Vec<u8>, ApiError> {
        let mut deadline = None;
        let mut backoff = Duration::from_millis(50);
        loop {
            let _slot =
                if self.uncancellable { None } else { self.unless_stopped(self.shared.slots.acquire()).await?.ok() };
            // Time in the queue does not count.
            let deadline = *deadline.get_or_insert_with(|| Instant::now() + self.retry_timeout);
            let (error, pause) = match self.attempt(request, self.silence_limit(), deadline).await {
                Ok(body) => return Ok(body),
                Err(Failure { error, retry_after: None }) => return Err(error),
                Err(Failure { error, retry_after: Some(pause) }) => (error, pause.max(backoff)),
            };
            if Instant::now() + pause >= deadline {
                return Err(self.give_up(error));
            }
            self.shared.server.announce_retry(&error);
            self.unless_stopped(sleep(pause)).await?;
            backoff = (backoff * 2).min(Duration::from_secs(2));
        }
    }

    async fn attempt(&self, request: &Request, silence_limit: Duration, deadline: Instant) -> Result<Vec<u8>, Failure> {
        let server = &self.shared.server;
        // The lock may lapse during a login, so it is checked afterwards.
        self.unless_stopped(server.login.ensure_valid(silence_limit)).await??;
        if request.writes {
            self.unless_stopped(self.await_permission(deadline)).await??;
            return server.fetch(request, silence_limit).await;
        }
        self.unless_stopped(server.fetch(request, silence_limit)).await?
    }

    /// The error for a failure that was still there at the deadline.
    fn give_up(&self, error: ApiError) -> ApiError {
        let retry_timeout = humantime::format_duration(self.retry_timeout);
        let message = format!("{error} (gave up after retrying for {retry_timeout})");
        match error {
            ApiError::LoginFailed(problem) => ApiError::LoginFailed(Problem { message, ..*problem }.into()),
            ApiError::Refused { status: 401, causes, .. } => ApiError::Refused { status: 401, message, causes },
            _ => ApiError::Unreachable(message),
        }
    }
}
