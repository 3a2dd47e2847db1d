//! Whether a plan brings back what has just been rolled back, as it does until somebody reverts the template.

use std::collections::HashMap;

use jiff::Timestamp;
use json_patch::PatchOperation;
use serde::Serialize;
use serde_json::Value;

use super::{Content, History};
use crate::model::{Action, ObjectId};
use crate::plan::{DesiredObjects, Plan};
use crate::sync::RunContext;

/// The objects before and after the latest rollbacks.
pub struct RolledBack {
    by: BroughtBack,
    before: HashMap<ObjectId, Value>,
    after: HashMap<ObjectId, Value>,
}

/// The rollback that a plan undoes, and in which objects.
#[derive(Clone, Debug, Serialize)]
pub struct BroughtBack {
    pub revision: u32,
    pub user: Option<String>,
    pub time: Timestamp,
    pub objects: Vec<ObjectId>,
}

impl RolledBack {
    /// `None` unless the latest revision is a rollback. A sync can do without it.
    pub async fn read(history: &History, context: &RunContext) -> Option<Self> {
        let (rollback, left) = history.timeline().just_rolled_back()?;
        let cluster = context.cluster.best_effort();
        let objects = async |revision| {
            let content: Content = history.read(&cluster, revision, &context.registry).await.ok()?;
            Some(content.objects().map(|manifest| (manifest.id(), manifest.body.clone())).collect())
        };
        let (before, after) = tokio::join!(objects(left), objects(history.latest()?));
        let user = rollback.user.clone();
        let by = BroughtBack { revision: rollback.number, user, time: rollback.time, objects: Vec::new() };
        Some(Self { by, before: before?, after: after? })
    }

    pub fn brought_back_by(&self, plan: &Plan, desired: &DesiredObjects) -> Option<BroughtBack> {
        let mut objects = Vec::new();
        for step in plan.steps().filter(|step| step.change.hook.is_none()) {
            let id = &step.target.id;
            let is_pruned = matches!(step.change.action, Action::Destroy | Action::Release);
            let wanted = if is_pruned { None } else { desired.find(id).map(|index| &*desired[index].body) };
            if brings_back(self.before.get(id), self.after.get(id), wanted) {
                objects.push(id.clone());
            }
        }
        (!objects.is_empty()).then(|| BroughtBack { objects, ..self.by.clone() })
    }
}

/// Whether `wanted` has all that the rollback changed in one object, whatever else it changes.
fn brings_back(before: Option<&Value>, after: Option<&Value>, wanted: Option<&Value>) -> bool {
    let (Some(before), Some(after), Some(wanted)) = (before, after, wanted) else {
        return before != after && before == wanted;
    };
    let mut differences = json_patch::diff(after, before).0;
    // Charts make up annotations anew with each upgrade.
    let is_annotation = |difference: &PatchOperation| difference.path().as_str().contains("/metadata/annotations");
    if !differences.iter().all(is_annotation) {
        differences.retain(|difference| !is_annotation(difference));
    }
    let is_back = |difference: &PatchOperation| {
        let path = difference.path().as_str();
        wanted.pointer(path) == before.pointer(path)
    };
    !differences.is_empty() && differences.iter().all(is_back)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_is_brought_back_if_every_field_that_was_rolled_back_is() {
        let web = |image: &str, replicas: u8| Some(json!({"image": image, "replicas": replicas}));
        let stamped = |image: &str, stamp: u8| Some(json!({"image": image, "metadata": {"annotations": {"a": stamp}}}));
        for (before, after, wanted, expected) in [
            (stamped("bad", 2), stamped("good", 1), stamped("bad", 3), true),
            (stamped("good", 2), stamped("good", 1), stamped("good", 3), false),
            (web("bad", 1), web("good", 1), web("bad", 1), true),
            (web("bad", 1), web("good", 1), web("bad", 2), true),
            (web("bad", 1), web("good", 1), web("fixed", 1), false),
            (web("bad", 2), web("good", 1), web("fixed", 2), false),
            (web("good", 1), web("good", 1), web("good", 1), false),
            (web("bad", 1), None, web("bad", 1), true),
            (web("bad", 1), None, web("fixed", 1), false),
            (None, web("good", 1), None, true),
            (None, None, None, false),
            (web("bad", 1), web("good", 1), None, false),
        ] {
            assert_eq!(
                brings_back(before.as_ref(), after.as_ref(), wanted.as_ref()),
                expected,
                "{before:?} {wanted:?}"
            );
        }
    }
}
