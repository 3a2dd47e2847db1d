//! Follows objects for the length of one wait.
//!
//! kube's watcher always begins with a list. A wait must be able to begin at the version that a write returned, or it
//! would miss the end of a Job that deletes itself.

use std::time::Duration;

use futures::channel::mpsc::{self, UnboundedSender};
use futures::{FutureExt, Stream, StreamExt, stream};
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep_until, timeout};

use super::Cluster;
use super::request::Request;
use super::retry::Failure;
use super::verbs::malformed;
use crate::model::{ApiError, Live, Query};

/// The least time between two watches, so that a server that drops them at once is not hammered.
const REOPEN_INTERVAL: Duration = Duration::from_millis(250);

pub enum WatchEvent {
    /// Everything that matches now. Whatever is missing from it is gone.
    All(Vec<Live>),
    Changed(Live),
    /// The object's last state.
    Deleted(Live),
}

#[derive(Deserialize)]
struct Event<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

type Sender = UnboundedSender<Result<WatchEvent, ApiError>>;

impl Cluster {
    /// What happens to the objects of `query` after the resource version `since`, or else from a list on. Dropped and
    /// expired watches are mended; the stream ends only after an error that is final.
    pub fn watch(
        &self,
        query: Query,
        since: Option<String>,
    ) -> impl Stream<Item = Result<WatchEvent, ApiError>> + Send + use<> {
        let (sender, receiver) = mpsc::unbounded();
        let cluster = self.clone();
        let driver = async move {
            let Err(error) = cluster.follow(&query, since, &sender).await;
            let _ = sender.unbounded_send(Err(error));
        };
        stream::select(receiver, driver.into_stream().filter_map(|()| async { None }))
    }

    async fn follow(
        &self,
        query: &Query,
        mut version: Option<String>,
        sender: &Sender,
    ) -> Result<std::convert::Infallible, ApiError> {
        loop {
            if version.is_none() {
                let (objects, listed_at) = match self.snapshot(query).await {
                    // The kind went with its CRD.
                    Err(error) if error.is_not_found() => (Vec::new(), None),
                    other => other.map(|(objects, version)| (objects, Some(version)))?,
                };
                version = listed_at;
                let _ = sender.unbounded_send(Ok(WatchEvent::All(objects)));
            }
            let mut reopen = Instant::now() + REOPEN_INTERVAL;
            match self.unless_stopped(self.stream_events(query, &mut version, sender)).await? {
                Ok(()) => {}
                Err(Failure { error, .. }) if matches!(error.status(), Some(404 | 410)) => version = None,
                Err(Failure { error, retry_after: Some(pause) }) => {
                    self.announce_retry(&error);
                    reopen = Instant::now() + pause.max(REOPEN_INTERVAL * 2);
                    // Where watches never get through, lists still make progress.
                    version = None;
                }
                Err(Failure { error, retry_after: None }) => return Err(error),
            }
            sleep_until(reopen).await;
        }
    }

    /// One watch, until it ends. Leaves in `version` where to go on, or `None` if a list is needed.
    async fn stream_events(&self, query: &Query, version: &mut Option<String>, sender: &Sender) -> Result<(), Failure> {
        // The server ends each watch soon, so a connection that died silently is noticed soon.
        let lifetime = self.silence_limit();
        let request = Request::query(query)
            .parameter("watch", "true")
            .parameter("allowWatchBookmarks", "true")
            .parameter("timeoutSeconds", &lifetime.as_secs().to_string())
            .optional("resourceVersion", version.as_deref());
        let mut body =
            self.open(&if query.metadata_only { request.metadata_only() } else { request }).await?.into_body();
        let mut pending = Vec::new();
        loop {
            let frame = match timeout(lifetime + Duration::from_secs(2), body.frame()).await {
                Ok(Some(Ok(frame))) => frame,
                Ok(None) if pending.is_empty() => return Ok(()),
                _ => break,
            };
            pending.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
            let complete = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
            for line in pending[..complete].split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
                let event: Event = serde_json::from_slice(line).map_err(malformed)?;
                if event.r#type == "ERROR" {
                    *version = None;
                    return Ok(());
                }
                let object = Live::parse(&query.resource.gvk, event.object.get()).map_err(malformed)?;
                *version = Some(object.meta.resource_version.clone());
                let _ = match event.r#type {
                    "BOOKMARK" => continue,
                    "DELETED" => sender.unbounded_send(Ok(WatchEvent::Deleted(object))),
                    _ => sender.unbounded_send(Ok(WatchEvent::Changed(object))),
                };
            }
            pending.drain(..complete);
        }
        *version = None;
        Ok(())
    }
}
