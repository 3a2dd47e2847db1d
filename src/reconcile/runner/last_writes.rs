//! Notices a write that the server does not keep.

use std::collections::{HashMap, HashSet};

use crate::model::{Live, ObjectId};
use crate::reconcile::{Operation, Write};

/// The last write to each object, and the version that it left.
///
/// A controller that asks for the same write on that version did not get what it sent, as happens when an older CRD
/// drops fields. Sending it again would never end.
#[derive(Default)]
pub struct LastWrites(HashMap<ObjectId, (String, Operation)>);

impl LastWrites {
    pub fn record(&mut self, write: &Write, after: &Live) {
        self.0.insert(after.id.clone(), (after.meta.resource_version.clone(), write.operation.clone()));
    }

    pub fn keep_only(&mut self, ids: &HashSet<ObjectId>) {
        self.0.retain(|id, _| ids.contains(id));
    }

    pub fn is_repeated_by(&self, write: &Write) -> bool {
        let last = self.0.get(&write.object.id);
        last.is_some_and(|(version, sent)| *version == write.object.meta.resource_version && *sent == write.operation)
    }
}
