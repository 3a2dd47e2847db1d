//! A cluster in memory, for the controllers' table tests.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::{Controller, Decision, Finding, ObservedState, Write};
use crate::model::kind::NAMESPACE;
use crate::model::{Code, Discovery, Gvk, Live, Problem, Resource, json};

pub const NOW: &str = "2026-01-01T12:00:00Z";

pub fn now() -> Timestamp {
    NOW.parse().unwrap()
}

/// `base`, with `patch` merged into it.
pub fn merged(mut base: Value, patch: Value) -> Value {
    json_patch::merge(&mut base, &patch);
    base
}

#[derive(Default)]
pub struct World {
    discovery: Discovery,
    objects: Vec<Live>,
    /// The kinds that cannot be read.
    pub forbidden: Vec<&'static str>,
}

/// All that happened until a controller had nothing left to write.
#[derive(Default)]
pub struct Settled {
    pub writes: Vec<Write>,
    pub findings: Vec<Finding>,
    pub last: Decision,
}

impl World {
    pub fn serving(kinds: &[(&str, &str)], objects: &[Value]) -> Self {
        let resource = |(api_version, kind): &(&str, &str)| {
            let namespaced = !["Synthesizer", NAMESPACE.name].contains(kind);
            let gvk = Gvk::new(api_version, kind);
            Arc::new(Resource { gvk, plural: String::new(), namespaced, has_status: true, stored: true })
        };
        let discovery = Discovery { resources: kinds.iter().map(resource).collect(), ..Discovery::default() };
        Self { discovery, objects: objects.iter().map(Live::from_json).collect(), forbidden: Vec::new() }
    }

    pub fn state(&self, controller: &dyn Controller) -> ObservedState {
        let mut state = ObservedState::new(self.discovery.clone());
        while let Some(source) = controller.sources(&state).into_iter().find(|source| !state.has_read(source)) {
            let reading = match self.discovery.find(&source.gvk) {
                None => Err(source.unserved()),
                Some(_) if self.forbidden.contains(&source.gvk.kind.as_str()) => {
                    Err(Problem::new(Code::Forbidden, "forbidden"))
                }
                Some(_) => Ok(self.objects.iter().filter(|object| source.covers(object)).cloned().collect()),
            };
            state.record(&source, reading);
        }
        state
    }

    pub fn settle(&mut self, controller: &dyn Controller) -> Settled {
        let mut settled = Settled::default();
        for _ in 0..10 {
            let mut decision = controller.decide(&self.state(controller), now());
            settled.findings.splice(0..0, decision.findings.clone());
            let writes: Vec<_> = decision.tasks.drain(..).flat_map(|task| task.steps).flatten().collect();
            if writes.is_empty() {
                return Settled { last: decision, ..settled };
            }
            for write in writes {
                self.objects.retain(|object| object.id != write.object.id);
                self.objects.extend(write.predict(now()).unwrap());
                settled.writes.push(write);
            }
        }
        panic!("it does not settle");
    }

    /// Null if there is no such object.
    pub fn body(&self, kind: &str, name: &str) -> Value {
        let found = self.objects.iter().find(|object| object.gvk.kind == kind && object.id.name == name);
        found.map(Live::body).unwrap_or_default()
    }
}

impl Settled {
    /// The data of the latest finding on a topic.
    pub fn finding(&self, topic: &str) -> Value {
        let found = self.findings.iter().find(|finding| finding.topic == topic);
        found.map(|finding| finding.data.clone()).unwrap_or_default()
    }

    pub fn errors(&self) -> Vec<&str> {
        self.last.errors.iter().map(|problem| problem.message.as_str()).collect()
    }

    pub fn warnings(&self) -> Vec<&str> {
        self.last.warnings.iter().map(|problem| problem.message.as_str()).collect()
    }
}

/// One field of each item of a list, as text.
pub fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    json::items(list).iter().map(|item| json::text(&item[field])).collect()
}
