//! Sends a request until it has a final answer or its time is up.

use std::error::Error;
use std::io::ErrorKind;
use std::sync::{MutexGuard, PoisonError};
use std::time::Duration;

use http::header::{DATE, RETRY_AFTER, WARNING};
use http::{HeaderMap, Response};
use http_body_util::BodyExt;
use jiff::{SignedDuration, Timestamp};
use kube::client::Body;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::request::Request;
use super::{Cluster, Notice, Permission};
use crate::model::{ApiError, Rejection};

/// A server that has just restarted refuses known users until its caches have filled.
const WARM_UP: Duration = Duration::from_secs(10);
const NOTICE_INTERVAL: Duration = Duration::from_secs(10);

/// What the requests so far have shown of the server.
#[derive(Default)]
pub struct Contact {
    answered: bool,
    last_outage: Option<Instant>,
    last_notice: Option<Instant>,
    clock_offset: SignedDuration,
}

/// A failed attempt.
pub struct Failure {
    pub error: ApiError,
    /// The least pause before another attempt; `None` if there is no point in one.
    pub retry_after: Option<Duration>,
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        Self { error, retry_after: None }
    }
}

impl Cluster {
    /// The time by the server's clock, which all runs share.
    pub fn now(&self) -> Timestamp {
        let now = Timestamp::now();
        now.checked_add(self.contact().clock_offset).unwrap_or(now)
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
            let attempt = async { self.read_body(self.open(request).await?.into_body()).await };
            let result = if request.writes {
                self.unless_stopped(self.await_permission(deadline)).await??;
                attempt.await
            } else {
                self.unless_stopped(attempt).await?
            };
            let (error, pause) = match result {
                Ok(body) => return Ok(body),
                Err(Failure { error, retry_after: None }) => return Err(error),
                Err(Failure { error, retry_after: Some(pause) }) => (error, pause.max(backoff)),
            };
            if Instant::now() + pause >= deadline {
                let retry_timeout = humantime::format_duration(self.retry_timeout);
                return Err(ApiError::Unreachable(format!("{error} (gave up after retrying for {retry_timeout})")));
            }
            self.announce_retry(&error);
            self.unless_stopped(sleep(pause)).await?;
            backoff = (backoff * 2).min(Duration::from_secs(2));
        }
    }

    /// One attempt, as far as the headers of a successful response.
    pub(super) async fn open(&self, request: &Request) -> Result<Response<Body>, Failure> {
        let built = request.build().map_err(|error| ApiError::Unreachable(error.to_string()))?;
        let sent = timeout(self.silence_limit(), self.shared.client.send(built)).await;
        let response = sent.map_err(|_| self.silent())?.map_err(|error| self.broken(&error))?;
        self.note_contact(response.headers());
        if !request.quiet {
            self.pass_on_warnings(response.headers());
        }
        if response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let error = ApiError::from_response(head.status.as_u16(), &self.read_body(body).await?, request.quoted_values);
        let warming_up = self.contact().last_outage.is_some_and(|outage| outage.elapsed() < WARM_UP);
        let asked = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse::<u32>().ok());
        let retry_after = is_transient(&error, warming_up).then(|| Duration::from_secs(asked.unwrap_or(0).into()));
        Err(Failure { error, retry_after })
    }

    pub(super) async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, ApiError> {
        tokio::select! {
            biased;
            () = self.stopped() => Err(ApiError::Stopped),
            done = work => Ok(done),
        }
    }

    pub(super) fn announce_retry(&self, reason: &dyn std::fmt::Display) {
        let mut contact = self.contact();
        if contact.last_notice.is_none_or(|last| last.elapsed() > NOTICE_INTERVAL) {
            contact.last_notice = Some(Instant::now());
            drop(contact);
            (self.shared.notify)(Notice::Retrying(reason.to_string()));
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

    async fn read_body(&self, mut body: Body) -> Result<Vec<u8>, Failure> {
        let mut bytes = Vec::new();
        while let Some(frame) = timeout(self.silence_limit(), body.frame()).await.map_err(|_| self.silent())? {
            let frame = frame.map_err(|error| self.broken(&error))?;
            bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        }
        Ok(bytes)
    }

    fn note_contact(&self, headers: &HeaderMap) {
        let date =
            headers.get(DATE).and_then(|date| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok());
        let offset = date.map(|date| date.duration_since(Timestamp::now()));
        let mut contact = self.contact();
        contact.answered = true;
        // The header has whole seconds, so a small offset is noise.
        contact.clock_offset = offset.filter(|offset| offset.as_secs().abs() >= 2).unwrap_or_default();
    }

    fn pass_on_warnings(&self, headers: &HeaderMap) {
        for warning in headers.get_all(WARNING) {
            let warning = String::from_utf8_lossy(warning.as_bytes());
            let quoted = warning.find('"').map_or(&*warning, |start| &warning[start..]);
            (self.shared.notify)(Notice::Warning(serde_json::from_str(quoted).unwrap_or_else(|_| quoted.to_owned())));
        }
    }

    fn silent(&self) -> Failure {
        let message = format!("{} gave no answer for {}s", self.shared.server, self.silence_limit().as_secs());
        Failure { error: ApiError::Unreachable(message), retry_after: Some(Duration::ZERO) }
    }

    fn broken(&self, error: &kube::Error) -> Failure {
        let causes: Vec<&dyn Error> =
            std::iter::successors(Some(error as &dyn Error), |&cause| cause.source()).collect();
        let io_kind = causes.iter().rev().find_map(|cause| Some(cause.downcast_ref::<std::io::Error>()?.kind()));
        let connecting = causes.iter().any(|cause| {
            cause.downcast_ref::<hyper_util::client::legacy::Error>().is_some_and(|error| error.is_connect())
        });
        let cut =
            matches!(io_kind, Some(ErrorKind::ConnectionReset | ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe));
        let from_transport = causes.iter().any(|cause| cause.is::<hyper_util::client::legacy::Error>());
        let mut contact = self.contact();
        if connecting {
            contact.last_outage = Some(Instant::now());
        }
        // A server that was never reached is more likely misnamed than restarting.
        let transient = contact.answered || cut || from_transport && !connecting;
        let root = causes.last().map(ToString::to_string).unwrap_or_default();
        let error = ApiError::Unreachable(format!("the connection to {} failed: {root}", self.shared.server));
        Failure { error, retry_after: transient.then_some(Duration::ZERO) }
    }

    fn contact(&self) -> MutexGuard<'_, Contact> {
        self.shared.contact.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A 500 is usually a mistake in the object, so only the storage layer's own count.
fn is_transient(error: &ApiError, warming_up: bool) -> bool {
    match error.status() {
        Some(429 | 502..=504) => true,
        Some(500) => error.rejection() == Rejection::StorageFailure,
        Some(401) => warming_up,
        _ => warming_up && error.is_forbidden(),
    }
}
