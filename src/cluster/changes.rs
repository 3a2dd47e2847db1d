//! Follows objects for as long as a controller runs, with kube's watcher.

use std::fmt::Debug;

use futures::StreamExt;
use futures::stream::BoxStream;
use kube::api::{Api, ApiResource, DynamicObject};
use kube::core::PartialObjectMeta;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Cluster;
use super::verbs::malformed;
use crate::model::{ApiError, Live, Query};

pub enum Changed {
    /// Everything that matches: at the start, and after each gap in the watch.
    All(Vec<Live>),
    Applied(Live),
    Deleted(Live),
    /// The watcher backs off and tries again by itself.
    Failed(ApiError),
}

impl Cluster {
    /// An endless stream of changes to the objects of `query`.
    pub fn changes(&self, query: &Query) -> BoxStream<'static, Changed> {
        if query.metadata_only {
            self.changes_as::<PartialObjectMeta<DynamicObject>>(query)
        } else {
            self.changes_as::<DynamicObject>(query)
        }
    }

    fn changes_as<K>(&self, query: &Query) -> BoxStream<'static, Changed>
    where
        K: kube::Resource<DynamicType = ApiResource, Scope = kube::core::DynamicResourceScope>,
        K: Clone + Debug + Serialize + DeserializeOwned + Send + 'static,
    {
        let gvk = query.resource.gvk.clone();
        let resource = ApiResource {
            group: gvk.group.clone(),
            version: gvk.version.clone(),
            api_version: gvk.api_version(),
            kind: gvk.kind.clone(),
            plural: query.resource.plural.clone(),
        };
        let client = self.shared.client.clone();
        let api: Api<K> = match &query.namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource),
            None => Api::all_with(client, &resource),
        };
        let config = watcher::Config {
            label_selector: query.labels.clone(),
            field_selector: query.fields.clone(),
            ..Default::default()
        };
        let live = move |object: K| {
            serde_json::to_string(&object).and_then(|text| Live::parse(&gvk, &text)).map_err(malformed)
        };
        let mut listed = Vec::new();
        let events = watcher::watcher(api, config).default_backoff().filter_map(move |event| {
            let change = match event {
                Ok(Event::Init) => {
                    listed.clear();
                    Ok(None)
                }
                Ok(Event::InitApply(object)) => live(object).map(|object| listed.push(object)).map(|()| None),
                Ok(Event::InitDone) => Ok(Some(Changed::All(std::mem::take(&mut listed)))),
                Ok(Event::Apply(object)) => live(object).map(Changed::Applied).map(Some),
                Ok(Event::Delete(object)) => live(object).map(Changed::Deleted).map(Some),
                // An expired watch is routine, and a new list follows.
                Err(error) => Some(api_error(error)).filter(|error| error.status() != Some(410)).map_or(Ok(None), Err),
            };
            std::future::ready(change.unwrap_or_else(|error| Some(Changed::Failed(error))))
        });
        events.boxed()
    }
}

fn api_error(error: watcher::Error) -> ApiError {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(kube::Error::Api(status))
        | WatchStartFailed(kube::Error::Api(status))
        | WatchFailed(kube::Error::Api(status))
        | WatchError(status) => ApiError::Refused { status: status.code, message: status.message, causes: Vec::new() },
        other => ApiError::Unreachable(other.to_string()),
    }
}
