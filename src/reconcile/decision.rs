//! What a controller is, and what it makes of a state: writes with their reasons, findings and problems.

use jiff::Timestamp;
use serde_json::Value;

use super::credentials;
use super::state::{ObservedState, Source};
use crate::model::{Code, Gvk, Live, ObjectId, Problem, json};

pub trait Controller {
    /// What to read, given what has been read so far. It is asked again until it names nothing new.
    ///
    /// What it names first is essential: a watch that cannot read that does not start.
    fn sources(&self, state: &ObservedState) -> Vec<Source>;

    /// One pass. The runner repeats it on the results of its writes, until it has none.
    fn decide(&self, state: &ObservedState, now: Timestamp) -> Decision;

    /// Runs once before a watch, which starts only if this succeeds.
    fn before_watch(&self) -> Option<Box<dyn Controller>> {
        None
    }

    /// Runs once, on fresh reads, when a watch is told to stop.
    fn after_watch(&self) -> Option<Box<dyn Controller>> {
        None
    }
}

#[derive(Debug, Default)]
pub struct Decision {
    pub tasks: Vec<Task>,
    pub findings: Vec<Finding>,
    pub warnings: Vec<Problem>,
    pub errors: Vec<Problem>,
    /// The objects that it looked after, beside those that have a finding.
    pub examined: Vec<ObjectId>,
    /// When time alone will change the decision.
    pub wake_at: Option<Timestamp>,
}

impl Decision {
    /// The value, if there is one; else the error is noted, and other work can go on.
    pub fn check<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.errors.push(problem)).ok()
    }

    /// Adds a task of one write.
    pub fn write(&mut self, write: Write) {
        self.tasks.push(Task { subject: write.object.id.clone(), steps: vec![vec![write]] });
    }
}

/// The writes on behalf of one object. Tasks are independent of each other.
#[derive(Debug)]
pub struct Task {
    pub subject: ObjectId,
    /// In order; the writes of a step go in parallel. A conflict or a failure drops the later steps.
    pub steps: Vec<Vec<Write>>,
}

#[derive(Clone, Debug)]
pub struct Write {
    /// The object as it was observed, or as it is to be created.
    pub object: Live,
    pub operation: Operation,
    /// It goes to the status subresource.
    pub status: bool,
    /// The server must refuse fields that it would otherwise drop.
    pub strict: bool,
    pub reasons: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Create,
    /// RFC 7386. It is sent with the observed `resourceVersion`, so that it cannot overwrite what was not seen.
    Merge(Value),
    /// RFC 6902, with no precondition but its own paths.
    Json(json_patch::Patch),
    /// It is sent with the observed UID.
    Delete,
}

impl Write {
    pub fn new(object: &Live, operation: Operation, reasons: Vec<String>) -> Self {
        Self { object: object.clone(), operation, status: false, strict: false, reasons }
    }

    pub fn on_status(self) -> Self {
        Self { status: true, ..self }
    }

    pub fn strictly(self) -> Self {
        Self { strict: true, ..self }
    }

    /// The object with this write's body or patch applied.
    pub fn intended(&self) -> Result<Live, Problem> {
        let mut body = self.object.body();
        match &self.operation {
            Operation::Create | Operation::Delete => {}
            Operation::Merge(patch) => json_patch::merge(&mut body, patch),
            Operation::Json(patch) => json_patch::patch(&mut body, patch).map_err(|error| {
                Problem::new(Code::CannotReconcile, format!("cannot patch {}: {error}", self.object.id))
                    .object(&self.object.id)
            })?,
        }
        object(&self.object.gvk, &body)
    }

    /// The object as a server would have it after this write; `None` if it would be gone.
    pub fn predict(&self, now: Timestamp) -> Result<Option<Live>, Problem> {
        let after = match self.operation {
            Operation::Delete => {
                let mut body = self.object.body();
                json::set(&mut body, &["metadata", "deletionTimestamp"], now.to_string().into());
                object(&self.object.gvk, &body)?
            }
            _ => self.intended()?,
        };
        Ok(Some(after).filter(|after| !is_finalised(after)))
    }
}

/// Whether nothing holds a deleted object any longer.
pub fn is_finalised(object: &Live) -> bool {
    object.is_terminating() && object.meta.finalizers.is_empty()
}

/// An object that did not come from the cluster.
pub fn object(gvk: &Gvk, body: &Value) -> Result<Live, Problem> {
    Live::parse(gvk, &body.to_string())
        .map_err(|error| Problem::new(Code::InvalidObject, format!("a {} has malformed metadata: {error}", gvk.kind)))
}

/// Something that a controller has to tell, and does not write.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// Its `type` in JSON. With the object, this identifies it.
    pub topic: &'static str,
    pub object: Option<ObjectId>,
    pub headline: String,
    pub details: Vec<String>,
    /// The same facts as a JSON map.
    pub data: Value,
    /// What is never shown, but makes the finding new when it changes.
    concealed: Value,
}

/// Its object and its topic.
pub type FindingKey = (Option<ObjectId>, &'static str);

impl Finding {
    pub(super) fn new(topic: &'static str, object: Option<&ObjectId>, headline: String, mut data: Value) -> Self {
        credentials::hide(&mut data);
        let headline = credentials::hide_in_text(&headline);
        Self { topic, object: object.cloned(), headline, details: Vec::new(), data, concealed: Value::Null }
    }

    pub(super) fn detailed(self, details: Vec<String>) -> Self {
        Self { details: details.iter().map(|line| credentials::hide_in_text(line)).collect(), ..self }
    }

    pub(super) fn concealing(self, concealed: Value) -> Self {
        Self { concealed, ..self }
    }

    pub(super) fn key(&self) -> FindingKey {
        (self.object.clone(), self.topic)
    }
}
