//! Makes one attempt at a request, and judges whether another is worthwhile.

use std::error::Error;
use std::io::ErrorKind;
use std::time::Duration;

use bytes::Bytes;
use http::header::{DATE, RETRY_AFTER, WARNING};
use http::{HeaderMap, HeaderValue, StatusCode};
use http_body_util::BodyExt;
use jiff::{SignedDuration, Timestamp};
use kube::Client;
use kube::client::Body;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use super::connect::{Connection, Login};
use super::request::{Failure, Request};
use crate::model::{ApiError, Rejection, rejection};

/// A server that has just restarted refuses known users until its caches have filled.
const WARM_UP: Duration = Duration::from_secs(10);
const NOTICE_INTERVAL: Duration = Duration::from_secs(10);

pub struct Server {
    client: Client,
    /// The wait for a valid credential comes before each attempt, and takes none of that attempt's time.
    pub login: Login,
    url: String,
    notify: Box<dyn Fn(Notice) + Send + Sync>,
    history: Mutex<ServerHistory>,
}

/// Something the user should hear of, although no request has failed.
pub enum Notice {
    /// A `Warning` header.
    Warning(String),
    Retrying(String),
}

/// What the requests so far have shown of the server.
#[derive(Default)]
struct ServerHistory {
    answered: bool,
    last_outage: Option<Instant>,
    last_notice: Option<Instant>,
    clock_offset: SignedDuration,
}

impl Server {
    pub fn new(connection: &Connection, notify: Box<dyn Fn(Notice) + Send + Sync>) -> Self {
        let Connection { client, login, server, .. } = connection;
        Self { client: client.clone(), login: login.clone(), url: server.clone(), notify, history: Mutex::default() }
    }

    pub fn now(&self) -> Timestamp {
        let now = Timestamp::now();
        now.checked_add(self.history.lock().clock_offset).unwrap_or(now)
    }

    /// The whole body of a successful response.
    pub async fn fetch(&self, request: &Request, silence_limit: Duration) -> Result<Vec<u8>, Failure> {
        let mut log = RequestLog::start(request);
        let body = self.send(request, silence_limit, &mut log).await?;
        self.read_body(body, silence_limit).await.inspect_err(|_| log.outcome = "failed".into())
    }

    /// The body of a successful response, still to be read.
    pub async fn open(&self, request: &Request, silence_limit: Duration) -> Result<Body, Failure> {
        self.send(request, silence_limit, &mut RequestLog::start(request)).await
    }

    /// The next piece of a body; `None` at its end.
    pub async fn read_chunk(&self, body: &mut Body, silence_limit: Duration) -> Result<Option<Bytes>, Failure> {
        let frame = self.within(silence_limit, async { body.frame().await.transpose() }).await?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    pub fn announce_retry(&self, reason: &ApiError) {
        let mut history = self.history.lock();
        if history.last_notice.is_none_or(|last| last.elapsed() > NOTICE_INTERVAL) {
            history.last_notice = Some(Instant::now());
            drop(history);
            (self.notify)(Notice::Retrying(reason.to_string()));
        }
    }

    async fn send(
        &self,
        request: &Request,
        silence_limit: Duration,
        log: &mut RequestLog<'_>,
    ) -> Result<Body, Failure> {
        let is_at_expiry = self.login.is_at_expiry();
        let sent = match request.to_http() {
            Ok(built) => self.within(silence_limit, self.client.send(built)).await,
            Err(error) => Err(ApiError::Unreachable(error.to_string()).into()),
        };
        let (head, body) = sent.inspect_err(|_| log.outcome = "failed".into())?.into_parts();
        log.outcome = head.status.as_str().into();
        self.record_answer(&head.headers);
        if !request.quiet {
            self.pass_on_warnings(request, &head.headers);
        }
        if head.status.is_success() {
            return Ok(body);
        }
        let body = self.read_body(body, silence_limit).await?;
        let error = ApiError::from_response(head.status.as_u16(), &body, request.quoted_values);
        let pause = self.retry_after(&head.headers);
        let is_invited = head.status.is_server_error() && pause.is_some();
        let has_just_expired = head.status == StatusCode::UNAUTHORIZED && is_at_expiry;
        if !is_invited && !has_just_expired && !self.is_transient(request, &error) {
            return Err(error.into());
        }
        Err(Failure { error, retry_after: Some(pause.unwrap_or_default()) })
    }

    async fn read_body(&self, mut body: Body, silence_limit: Duration) -> Result<Vec<u8>, Failure> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.read_chunk(&mut body, silence_limit).await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    async fn within<T>(&self, limit: Duration, work: impl Future<Output = kube::Result<T>>) -> Result<T, Failure> {
        match timeout(limit, work).await {
            Ok(result) => result.map_err(|error| self.connection_failure(&error)),
            Err(_) => {
                let message = format!("{} gave no answer for {}s", self.url, limit.as_secs());
                Err(Failure { error: ApiError::Unreachable(message), retry_after: Some(Duration::ZERO) })
            }
        }
    }

    fn record_answer(&self, headers: &HeaderMap) {
        let offset = headers.get(DATE).and_then(parse_date).map(|date| date.duration_since(Timestamp::now()));
        let mut history = self.history.lock();
        history.answered = true;
        // The header has whole seconds, so a small offset is noise.
        history.clock_offset = offset.filter(|offset| offset.as_secs().abs() >= 2).unwrap_or_default();
    }

    fn pass_on_warnings(&self, request: &Request, headers: &HeaderMap) {
        for warning in headers.get_all(WARNING) {
            let warning = String::from_utf8_lossy(warning.as_bytes());
            let quoted = warning.find('"').map_or(&*warning, |start| &warning[start..]);
            let mut text: String = serde_json::from_str(quoted).unwrap_or_else(|_| quoted.to_owned());
            // Other warnings are about a kind or a field, and are shown once for all objects.
            if rejection::is_warning_of_policy(&text) {
                match request.object() {
                    Some(object) => text = format!("{object}: {text}"),
                    // The apply that goes with this patch gets it too.
                    None if request.body.starts_with(b"[") => continue,
                    None => {}
                }
            }
            (self.notify)(Notice::Warning(text));
        }
    }

    fn connection_failure(&self, error: &(dyn Error + 'static)) -> Failure {
        let causes: Vec<&dyn Error> = std::iter::successors(Some(error), |&cause| cause.source()).collect();
        let io_kind = causes.iter().rev().find_map(|cause| Some(cause.downcast_ref::<std::io::Error>()?.kind()));
        let connecting = causes.iter().any(|cause| {
            cause.downcast_ref::<hyper_util::client::legacy::Error>().is_some_and(|error| error.is_connect())
        });
        let cut =
            matches!(io_kind, Some(ErrorKind::ConnectionReset | ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe));
        let from_transport = causes.iter().any(|cause| cause.is::<hyper_util::client::legacy::Error>());
        let mut history = self.history.lock();
        if connecting {
            history.last_outage = Some(Instant::now());
        }
        // A server that was never reached is more likely misnamed than restarting.
        let transient = history.answered || cut || from_transport && !connecting;
        let root = causes.last().map(ToString::to_string).unwrap_or_default();
        let error = ApiError::Unreachable(format!("the connection to {} failed: {root}", self.url));
        Failure { error, retry_after: transient.then_some(Duration::ZERO) }
    }

    /// The header holds seconds or a date.
    fn retry_after(&self, headers: &HeaderMap) -> Option<Duration> {
        let value = headers.get(RETRY_AFTER)?;
        match parse_date(value) {
            Some(date) => Some(date.duration_since(self.now()).try_into().unwrap_or_default()),
            None => Some(Duration::from_secs(value.to_str().ok()?.parse::<u32>().ok()?.into())),
        }
    }

    /// A 500 is usually a mistake in the object, and a 409 a precondition that failed, so those need a known cause.
    fn is_transient(&self, request: &Request, error: &ApiError) -> bool {
        let warming_up = self.history.lock().last_outage.is_some_and(|outage| outage.elapsed() < WARM_UP);
        match (error.status(), error.rejection()) {
            (Some(429 | 502..=504), _) => true,
            (Some(500), Rejection::StorageFailure | Rejection::QuotaTimedOut) => true,
            (Some(409), Rejection::QuotaChanged(quota)) => !request.is_for_quota(quota),
            (Some(401), _) | (_, Rejection::Forbidden) => warming_up,
            _ => false,
        }
    }
}

/// The line that `--debug` prints for each attempt, with no header and no body. It is printed on drop, so that a request
/// which is abandoned halfway gets one too.
struct RequestLog<'a> {
    request: &'a Request,
    started: Instant,
    outcome: String,
}

impl<'a> RequestLog<'a> {
    fn start(request: &'a Request) -> Self {
        Self { request, started: Instant::now(), outcome: "cancelled".into() }
    }
}

impl Drop for RequestLog<'_> {
    fn drop(&mut self) {
        log::debug!("{} {} in {}ms", self.request, self.outcome, self.started.elapsed().as_millis());
    }
}

fn parse_date(value: &HeaderValue) -> Option<Timestamp> {
    jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()
}
