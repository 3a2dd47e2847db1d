//! Sends a request until it has a final answer or its time is up.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::handle::Cluster;
use super::request::Request;
use super::server::Failure;
use crate::model::{ApiError, Problem};

/// A controller runs for days, so it renews its watches seldom, and lets a slow list arrive.
pub const CONTROLLER_REQUEST_LIMIT: Duration = Duration::from_secs(290);

/// How often a request may be sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Attempts {
    UntilTimeout,
    One,
}

impl Cluster {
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
        self.unless_stopped(server.log_in(silence_limit)).await??;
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
