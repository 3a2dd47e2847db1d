//! Follows objects as they change, for waits and for controllers.
//!
//! A watch need not begin with a list. A wait must be able to begin at the version that a write returned, or it
//! would miss the end of a Job that deletes itself.

use std::convert::Infallible;
use std::time::Duration;

use futures::{Stream, stream};
use http::header::{ACCEPT, ACCEPT_ENCODING};
use kube::api::WatchParams;
use kube::core::WatchEvent as Event;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::handle::{Attempts, CONTROLLER_REQUEST_LIMIT, Cluster};
use super::request::{Failure, METADATA, Request};
use crate::model::{ApiError, Live, Query};

/// The least time between two watches, so that a server that drops them at once is not hammered.
const REOPEN_INTERVAL: Duration = Duration::from_millis(250);
/// The status of a watch whose resource version is too old. That is routine, and a new list follows.
const EXPIRED: u16 = 410;
/// The status of a watch while the server fills its cache, as for a new CRD.
const TOO_MANY_REQUESTS: u16 = 429;

pub enum WatchEvent {
    /// Everything that matches now. Whatever is missing from it is gone.
    All(Vec<Live>),
    Changed(Live),
    /// The object's last state.
    Deleted(Live),
}

/// How the connection of a watch request ended.
enum WatchEnd {
    Closed,
    /// It broke or fell silent. The events up to the last whole one have arrived.
    Cut,
}

/// Why a watch request failed.
enum WatchError {
    /// The server did not start it, or sent something that is not an event.
    Failed(Failure),
    /// The server started it, and then ended it with an error.
    Interrupted(ApiError),
}

/// The state of one stream, across its lists and watch requests.
struct Watcher {
    cluster: Cluster,
    query: Query,
    /// Where to go on; `None` if a list is needed.
    version: Option<String>,
    attempts: Attempts,
    /// The server ends each request after this long, which exposes a connection that died silently.
    lifetime: Duration,
    events: UnboundedSender<Result<WatchEvent, ApiError>>,
}

impl Cluster {
    /// What happens to the objects of `query` after the resource version `since`, or else from a list on. Dropped and
    /// expired watches are reopened; the stream ends only after an error that is final.
    pub fn watch(
        &self,
        query: Query,
        since: Option<String>,
    ) -> impl Stream<Item = Result<WatchEvent, ApiError>> + Send + use<> {
        self.start_watcher(query, since, Attempts::UntilTimeout, self.silence_limit())
    }

    /// Like [`Cluster::watch`] from a list, but a failure ends the stream: a controller must know that its view is
    /// out of date. A kind that is not served is a failure too.
    pub fn watch_until_failure(&self, query: Query) -> impl Stream<Item = Result<WatchEvent, ApiError>> + Send + use<> {
        self.start_watcher(query, None, Attempts::One, CONTROLLER_REQUEST_LIMIT)
    }

    fn start_watcher(
        &self,
        query: Query,
        version: Option<String>,
        attempts: Attempts,
        lifetime: Duration,
    ) -> impl Stream<Item = Result<WatchEvent, ApiError>> + Send + use<> {
        let (events, receiver) = mpsc::unbounded_channel();
        let mut watcher = Watcher { cluster: self.clone(), query, version, attempts, lifetime, events };
        // A task of its own, so that its timeouts do not expire while the reader is busy. It ends with the stream.
        let mut task = JoinSet::new();
        task.spawn(async move {
            let Err(error) = watcher.run().await;
            watcher.emit(Err(error));
        });
        stream::unfold((receiver, task), |(mut receiver, task)| async {
            Some((receiver.recv().await?, (receiver, task)))
        })
    }
}

impl Watcher {
    async fn run(&mut self) -> Result<Infallible, ApiError> {
        let cluster = self.cluster.clone();
        loop {
            if self.version.is_none() {
                self.list().await?;
            }
            let mut reopen_at = Instant::now() + REOPEN_INTERVAL;
            match cluster.unless_stopped(self.stream_events()).await? {
                Ok(WatchEnd::Closed) => {}
                // Load balancers cut idle connections. If the server is gone too, the next request shows it.
                Ok(WatchEnd::Cut) if self.attempts == Attempts::One => {}
                // Where watches never get through, lists still make progress.
                Ok(WatchEnd::Cut) => self.version = None,
                Err(error) => {
                    reopen_at = reopen_at.max(Instant::now() + self.pause_after(error)?);
                    self.version = None;
                }
            }
            sleep_until(reopen_at).await;
        }
    }

    async fn list(&mut self) -> Result<(), ApiError> {
        let objects = match self.cluster.snapshot(&self.query, self.attempts).await {
            Ok((objects, version)) => {
                self.version = Some(version);
                objects
            }
            Err(error) if self.attempts == Attempts::One => return Err(error),
            // The kind may have gone with its CRD.
            Err(error) => self.cluster.confirm_absence(&self.query.resource, error).await.map(|()| Vec::new())?,
        };
        self.emit(Ok(WatchEvent::All(objects)));
        Ok(())
    }

    /// How long to wait before listing again, or the error that ends the stream.
    fn pause_after(&self, error: WatchError) -> Result<Duration, ApiError> {
        let (WatchError::Failed(Failure { error: cause, .. }) | WatchError::Interrupted(cause)) = &error;
        if cause.status() == Some(EXPIRED) {
            return Ok(Duration::ZERO);
        }
        // After too many requests, the list that follows keeps a controller's view up to date, or fails.
        if self.attempts == Attempts::One && cause.status() != Some(TOO_MANY_REQUESTS) {
            return Err(cause.clone());
        }
        match error {
            WatchError::Interrupted(_) => Ok(Duration::ZERO),
            WatchError::Failed(Failure { error, .. }) if error.is_not_found() => Ok(Duration::ZERO),
            WatchError::Failed(Failure { error, retry_after: None }) => Err(error),
            WatchError::Failed(Failure { error, retry_after: Some(pause) }) => {
                self.cluster.shared.server.announce_retry(&error);
                Ok(pause.max(REOPEN_INTERVAL * 2))
            }
        }
    }

    fn request(&self) -> Result<Request, ApiError> {
        let Query { resource, namespace, labels, fields, metadata_only } = &self.query;
        let params = WatchParams {
            label_selector: labels.clone(),
            field_selector: fields.clone(),
            timeout: self.lifetime.as_secs().try_into().ok(),
            ..WatchParams::default()
        };
        let version = self.version.as_deref().unwrap_or_default();
        let mut request = Request::new(resource, namespace.as_deref(), |all| all.watch(&params, version))?;
        if *metadata_only {
            request = request.header(ACCEPT, METADATA);
            request.quiet = true;
        }
        // Kubernetes 1.37 makes a gzip member of each event, and the decoder would stop after the first.
        Ok(request.header(ACCEPT_ENCODING, "identity"))
    }

    /// One watch request, until it ends.
    async fn stream_events(&mut self) -> Result<WatchEnd, WatchError> {
        let request = self.request().map_err(|error| WatchError::Failed(error.into()))?;
        let shared = self.cluster.shared.clone();
        let silence_limit = self.cluster.silence_limit();
        shared.server.login.ensure_valid(silence_limit).await.map_err(WatchError::Failed)?;
        let mut body = shared.server.open(&request, silence_limit).await.map_err(WatchError::Failed)?;
        let mut pending = Vec::new();
        loop {
            let chunk = match shared.server.read_chunk(&mut body, self.lifetime + Duration::from_secs(2)).await {
                Ok(Some(chunk)) => chunk,
                Ok(None) if pending.is_empty() => return Ok(WatchEnd::Closed),
                _ => return Ok(WatchEnd::Cut),
            };
            pending.extend_from_slice(&chunk);
            let complete = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
            for line in pending[..complete].split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
                self.handle_event(line, &request)?;
            }
            pending.drain(..complete);
        }
    }

    fn handle_event(&mut self, line: &[u8], request: &Request) -> Result<(), WatchError> {
        let unreadable = |error| WatchError::Failed(ApiError::malformed(error).into());
        let mut reordered = String::new();
        let event = parse_event(line, &mut reordered).map_err(unreadable)?;
        let (object, wrap): (_, fn(Live) -> WatchEvent) = match event {
            Event::Added(object) | Event::Modified(object) => (object, WatchEvent::Changed),
            Event::Deleted(object) => (object, WatchEvent::Deleted),
            Event::Bookmark(bookmark) => {
                self.version = Some(bookmark.metadata.resource_version);
                return Ok(());
            }
            Event::Error(status) => {
                let code = if status.code == 0 { 500 } else { status.code };
                return Err(WatchError::Interrupted(ApiError::from_status(code, *status, request.quoted_values)));
            }
        };
        let object = Live::parse(&self.query.resource.gvk, object.get()).map_err(unreadable)?;
        self.version = Some(object.meta.resource_version.clone());
        self.emit(Ok(wrap(object)));
        Ok(())
    }

    fn emit(&self, event: Result<WatchEvent, ApiError>) {
        // It fails only once the stream is dropped, and this watcher with it.
        let _ = self.events.send(event);
    }
}

/// The object can be borrowed as text only if the type comes before it. A proxy may have sorted the keys, and then the
/// event is written to `reordered`.
fn parse_event<'a>(line: &'a [u8], reordered: &'a mut String) -> serde_json::Result<Event<&'a RawValue>> {
    serde_json::from_slice(line).or_else(|_| {
        let event: Value = serde_json::from_slice(line)?;
        *reordered = format!(r#"{{"type":{},"object":{}}}"#, event["type"], event["object"]);
        serde_json::from_str(reordered)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_keys_of_an_event_may_come_in_any_order() {
        for line in [r#"{"type":"DELETED","object":{"a":1}}"#, r#"{"object":{"a":1},"type":"DELETED"}"#] {
            let mut reordered = String::new();
            let event = parse_event(line.as_bytes(), &mut reordered);
            assert!(matches!(event, Ok(Event::Deleted(object)) if object.get() == r#"{"a":1}"#), "{line}");
        }
    }
}
