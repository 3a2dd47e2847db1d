//! What a controller asks to see, and what was seen.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::model::{Code, Discovery, Gvk, Live, ObjectId, Problem};

/// The objects that a command was pointed at.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// `None` for every namespace.
    pub namespace: Option<String>,
    pub name: Option<String>,
}

impl Scope {
    pub fn source(&self, gvk: Gvk) -> Source {
        Source { gvk, namespace: self.namespace.clone(), name: self.name.clone(), metadata_only: false }
    }
}

/// The objects of one kind: all of them, a namespace's, or one by name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    pub gvk: Gvk,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub metadata_only: bool,
}

impl Source {
    pub fn all(gvk: Gvk) -> Self {
        Scope::default().source(gvk)
    }

    pub fn within(gvk: Gvk, namespace: Option<&str>) -> Self {
        Self { namespace: namespace.map(Into::into), ..Self::all(gvk) }
    }

    pub fn one(gvk: Gvk, namespace: Option<&str>, name: &str) -> Self {
        Self { name: Some(name.into()), ..Self::within(gvk, namespace) }
    }

    pub fn metadata(self) -> Self {
        Self { metadata_only: true, ..self }
    }

    /// The source of the whole kind. Where that is read, it answers for this one too.
    pub fn whole_kind(&self) -> Self {
        Self { namespace: None, name: None, ..self.clone() }
    }

    pub fn covers(&self, object: &Live) -> bool {
        self.gvk == object.gvk
            && (self.namespace.is_none() || self.namespace == object.id.namespace)
            && self.name.as_ref().is_none_or(|name| *name == object.id.name)
    }

    /// Whether an object could have this name and namespace. Others would change the meaning of a URL.
    pub fn is_addressable(&self) -> bool {
        let is_segment = |text: &String| !matches!(text.as_str(), "" | "." | "..") && !text.contains(['/', '%']);
        self.namespace.iter().chain(&self.name).all(is_segment)
    }

    pub fn unserved(&self) -> Problem {
        Problem::new(Code::UnknownKind, format!("the cluster does not serve {}", self.gvk))
            .hint("install its CustomResourceDefinition, or check the --context")
    }

    pub fn not_found(&self) -> Problem {
        self.concerning(Problem::new(Code::NotFound, format!("{self} does not exist")))
    }

    /// `problem`, with the object that this source names, if it names one.
    pub fn concerning(&self, problem: Problem) -> Problem {
        match self.id() {
            Some(id) => problem.object(&id),
            None => problem,
        }
    }

    /// The object that it names, if it names one.
    pub fn id(&self) -> Option<ObjectId> {
        Some(ObjectId::new(self.gvk.group_kind(), self.namespace.as_deref(), self.name.as_ref()?))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.id(), &self.namespace) {
            (Some(id), _) => id.fmt(f),
            (None, Some(namespace)) => write!(f, "every {} in {namespace}", self.gvk),
            (None, None) => write!(f, "every {}", self.gvk),
        }
    }
}

type Objects = BTreeMap<ObjectId, Live>;

/// Everything a controller knows. A read that failed stays a failure: it never looks like an empty list.
#[derive(Clone, Debug, Default)]
pub struct ObservedState {
    pub discovery: Discovery,
    /// The run is a watch.
    pub watching: bool,
    readings: BTreeMap<Source, Result<Objects, Problem>>,
    /// The latest object of each source that names one, which outlasts its deletion.
    last_seen: BTreeMap<Source, Live>,
    /// The UIDs that our writes removed, until a watch confirms it.
    deleted_uids: BTreeSet<String>,
}

impl ObservedState {
    pub fn new(discovery: Discovery) -> Self {
        Self { discovery, ..Self::default() }
    }

    pub fn for_watch(discovery: Discovery) -> Self {
        Self { watching: true, ..Self::new(discovery) }
    }

    /// The objects of a source, by namespace and name.
    pub fn list(&self, source: &Source) -> Result<Vec<&Live>, Problem> {
        let reading = self.readings.get(source).or_else(|| self.readings.get(&source.whole_kind()));
        let reading =
            reading.ok_or_else(|| Problem::new(Code::CannotReconcile, format!("{source} has not been read")))?;
        let objects = reading.as_ref().map_err(Problem::clone)?;
        Ok(match source.id() {
            Some(id) => objects.get(&id).into_iter().collect(),
            None => objects.values().filter(|object| source.covers(object)).collect(),
        })
    }

    /// The object of a source that names one.
    pub fn get(&self, source: &Source) -> Result<Option<&Live>, Problem> {
        Ok(self.list(source)?.pop())
    }

    pub fn last_seen(&self, source: &Source) -> Option<&Live> {
        self.last_seen.get(source)
    }

    /// Fails unless the kind is served with a status subresource.
    pub fn require_status(&self, gvk: &Gvk) -> Result<(), Problem> {
        let resource = self.discovery.find(gvk).ok_or_else(|| Source::all(gvk.clone()).unserved())?;
        if resource.has_status {
            return Ok(());
        }
        let message = format!("the CRD of {gvk} is unusable: it has no status subresource");
        Err(Problem::new(Code::UnusableCrd, message).hint("give its version `subresources: {status: {}}`"))
    }

    pub(super) fn has_read(&self, source: &Source) -> bool {
        self.readings.contains_key(source)
    }

    pub(super) fn record(&mut self, source: &Source, reading: Result<Vec<Live>, Problem>) {
        for object in reading.iter().flatten() {
            remember(&mut self.last_seen, source, object);
        }
        let by_id = |objects: Vec<Live>| objects.into_iter().map(|object| (object.id.clone(), object)).collect();
        self.readings.insert(source.clone(), reading.map(by_id));
    }

    /// Drops readings, so that they are made again if they are still wanted.
    pub(super) fn forget(&mut self, unwanted: impl Fn(&Source) -> bool) {
        self.readings.retain(|source, _| !unwanted(source));
    }

    /// Takes in a version of an object, unless a later one is known: a watch delivers our own writes after their
    /// replies. Returns whether it was new.
    pub(super) fn update(&mut self, source: &Source, object: &Live) -> bool {
        let Some(Ok(objects)) = self.readings.get_mut(source) else { return false };
        let is_new = !self.deleted_uids.contains(&object.meta.uid)
            && objects.get(&object.id).is_none_or(|known| !supersedes(known, object));
        if is_new {
            objects.insert(object.id.clone(), object.clone());
            remember(&mut self.last_seen, source, object);
        }
        is_new
    }

    /// Takes in the result of a write.
    pub(super) fn put(&mut self, object: &Live) {
        for (source, reading) in &mut self.readings {
            if let Ok(objects) = reading
                && source.covers(object)
                && !source.metadata_only
            {
                objects.insert(object.id.clone(), object.clone());
                remember(&mut self.last_seen, source, object);
            }
        }
    }

    /// Takes in a write that left nothing of the object.
    pub(super) fn record_deletion(&mut self, object: &Live) {
        self.remove(object);
        self.deleted_uids.insert(object.meta.uid.clone());
    }

    /// Returns whether the object was known. A recreated object of the same name stays.
    pub(super) fn remove(&mut self, object: &Live) -> bool {
        self.deleted_uids.remove(&object.meta.uid);
        let mut was_known = false;
        for objects in self.readings.values_mut().flatten() {
            if objects.get(&object.id).is_some_and(|known| known.meta.uid == object.meta.uid) {
                objects.remove(&object.id);
                was_known = true;
            }
        }
        was_known
    }
}

fn remember(last_seen: &mut BTreeMap<Source, Live>, source: &Source, object: &Live) {
    if source.name.is_some() && !source.metadata_only {
        last_seen.insert(source.clone(), object.clone());
    }
}

fn supersedes(known: &Live, other: &Live) -> bool {
    let version = |object: &Live| object.meta.resource_version.parse::<u128>().ok();
    known.meta.uid == other.meta.uid && version(known).zip(version(other)).is_some_and(|(known, other)| known >= other)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::{Resource, kind};

    fn config_map(uid: &str, version: &str) -> Live {
        let metadata = json!({"name": "a", "namespace": "app", "uid": uid, "resourceVersion": version});
        Live::from_json(&json!({"apiVersion": "v1", "kind": kind::CONFIG_MAP.name, "metadata": metadata}))
    }

    #[test]
    fn late_events_do_not_undo_what_is_known() {
        let source = Source::all(Resource::config_maps().gvk.clone());
        let mut state = ObservedState::default();
        state.record(&source, Ok(vec![config_map("first", "10")]));
        assert!(!state.update(&source, &config_map("first", "9")));
        assert!(!state.update(&source, &config_map("first", "10")));
        assert!(state.update(&source, &config_map("second", "12")));
        assert!(!state.remove(&config_map("first", "11")));
        assert_eq!(state.list(&source).unwrap()[0].meta.uid, "second");
        state.record_deletion(&config_map("second", "13"));
        assert!(!state.update(&source, &config_map("second", "13")));
        assert!(state.list(&source).unwrap().is_empty());
    }

    #[test]
    fn what_was_not_read_is_not_empty() {
        let source = Source::one(Resource::config_maps().gvk.clone(), Some("app"), "a");
        let mut state = ObservedState::default();
        assert!(state.get(&source).is_err());
        state.record(&source.whole_kind(), Err(Problem::new(Code::Forbidden, "forbidden")));
        assert_eq!(state.get(&source).unwrap_err().message, "forbidden");
        state.record(&source.whole_kind(), Ok(vec![config_map("first", "1")]));
        assert!(state.get(&source).unwrap().is_some());
    }
}
