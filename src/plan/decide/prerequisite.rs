//! Dry runs that fail only because the rest of the plan has not happened yet.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Draft, Planner, Subject};
use crate::kinds::quota;
use crate::kinds::service;
use crate::model::{ApiError, GroupKind, ObjectId, json};
use crate::plan::{Desired, Found, Halt, Operation, is_kept};

const ADMISSION: &str = "admissionregistration.k8s.io";

/// Why a refused dry run does not doom the write, and what has to happen first.
#[derive(Default)]
pub struct Excuse {
    note: Option<String>,
    after: Vec<usize>,
    blockers: Vec<ObjectId>,
}

impl Excuse {
    pub fn attach(self, mut draft: Draft) -> Draft {
        if let Operation::Apply(apply) = &mut draft.step.operation {
            apply.needs_grace |= self.note.is_some();
        }
        draft.step.change.notes.extend(self.note);
        draft.after.extend(self.after);
        draft.blockers.extend(self.blockers);
        draft
    }

    pub fn blocked_by(blockers: Vec<ObjectId>) -> Option<Self> {
        let note = format!("needs {} destroyed first", crate::plan::cascade::some_of(&blockers));
        (!blockers.is_empty()).then(|| Self { note: Some(note), after: Vec::new(), blockers })
    }

    pub fn after(place: usize, note: String) -> Option<Self> {
        Some(Self { note: Some(note), after: vec![place], blockers: Vec::new() })
    }
}

/// The admission webhooks of the set, now or to come, each with its configuration.
pub fn webhooks(desired: &[Desired], members: &[&Found]) -> BTreeMap<String, ObjectId> {
    let named = |id: &ObjectId, body: &Value| {
        json::items(&body["webhooks"])
            .iter()
            .map(|webhook| (json::text(&webhook["name"]).to_owned(), id.clone()))
            .collect::<Vec<_>>()
    };
    let to_come = desired
        .iter()
        .filter(|desired| desired.id().kind.group == ADMISSION)
        .flat_map(|desired| named(desired.id(), &desired.body));
    let now = members
        .iter()
        .filter(|found| found.live.id.kind.group == ADMISSION)
        .flat_map(|found| named(&found.live.id, &found.live.body()));
    to_come.chain(now).collect()
}

impl Planner<'_> {
    /// The departing members that are deleted, not released.
    fn doomed(&self) -> impl Iterator<Item = &Found> {
        self.departing.iter().copied().filter(|found| !is_kept(&found.live))
    }

    pub(super) fn is_doomed(&self, id: &ObjectId) -> bool {
        self.doomed().any(|found| found.live.id == *id)
    }

    /// The webhook configuration, policy or quota of ours that a refusal names.
    fn gatekeepers(&self, error: &ApiError, namespace: Option<&str>) -> Vec<ObjectId> {
        let between =
            |start: &str, end: char| error.message().split_once(start).and_then(|(_, rest)| rest.split(end).next());
        let named = |group, kind, namespace, name: Option<&str>| {
            Some(ObjectId::new(GroupKind::new(group, kind), namespace, name?))
        };
        let candidates = [
            between("webhook \"", '"').and_then(|name| self.webhooks.get(name)).cloned(),
            named(ADMISSION, "ValidatingAdmissionPolicyBinding", None, between("with binding '", '\'')),
            named(ADMISSION, "ValidatingAdmissionPolicy", None, between("ValidatingAdmissionPolicy '", '\'')),
            named("", "ResourceQuota", namespace, between("exceeded quota: ", ',')),
        ];
        candidates.into_iter().flatten().collect()
    }
}

impl Subject<'_> {
    pub(super) fn excuse(&self, error: &ApiError) -> Result<Option<Excuse>, Halt> {
        let (planner, id) = (self.planner, self.desired.id());
        if error.is_forbidden() {
            return Ok(planner.inputs.options.dry_run.then(Excuse::default));
        }
        for gatekeeper in planner.gatekeepers(error, id.namespace.as_deref()) {
            match (planner.places.get(&gatekeeper), error.dead_webhook()) {
                (None, _) if planner.is_doomed(&gatekeeper) => return Ok(Excuse::blocked_by(vec![gatekeeper])),
                (Some(&place), Some(name)) => {
                    return Ok(Excuse::after(
                        place,
                        format!("webhook {name} does not answer; the write is retried until it does"),
                    ));
                }
                (Some(&place), None) if place != self.place && planner.changes(place)? => {
                    return Ok(Excuse::after(
                        place,
                        format!("{gatekeeper} refuses it as things stand, and is changed first"),
                    ));
                }
                _ => {}
            }
        }
        if service::is_clash(error) {
            return self.excuse_clash();
        }
        Ok(self.missing_prerequisite(error).or_else(|| Excuse::blocked_by(self.rivals(error))))
    }

    fn missing_prerequisite(&self, error: &ApiError) -> Option<Excuse> {
        let message = error.message().to_lowercase();
        if !message.contains("not found") && !message.contains("was found") {
            return None;
        }
        let inputs = self.planner.inputs;
        let is_named = |id: &ObjectId| {
            message.contains(&id.kind.kind.to_lowercase())
                && message.split(|c: char| c.is_whitespace() || "\"'/,".contains(c)).any(|word| word == id.name)
        };
        let in_reach = |id: &ObjectId| id.namespace.is_none() || id.namespace == self.desired.id().namespace;
        let role = &self.body["roleRef"];
        let is_missing = |id: &ObjectId| !inputs.observed.labelled.contains_key(id) && id != self.desired.id();
        let supplies = |id: &ObjectId| {
            is_missing(id)
                && in_reach(id)
                && (is_named(id) || role["kind"] == *id.kind.kind && role["name"] == *id.name)
        };
        let place = inputs.desired.iter().position(|other| supplies(other.id()))?;
        Excuse::after(place, format!("needs {}, which is created first", inputs.desired[place].id()))
    }

    /// The departing members of the same kind that hold what this object is refused for.
    fn rivals(&self, error: &ApiError) -> Vec<ObjectId> {
        let (id, shortfalls) = (self.desired.id(), quota::shortfalls(error));
        let is_named = |other: &ObjectId| {
            let qualified = format!("{}/{}", other.namespace.as_deref().unwrap_or_default(), other.name);
            error.message().split(|c: char| c.is_whitespace() || "\"',".contains(c)).any(|word| word == qualified)
        };
        // A claim is never given up early to make room.
        let shares_quota =
            |other: &ObjectId| other.namespace == id.namespace && id.kind.kind != "PersistentVolumeClaim";
        let blocks = |(other, body): &(&ObjectId, Value)| {
            shares_quota(other) && quota::is_used_by(&shortfalls, body) || error.is_denied() && is_named(other)
        };
        let alike = self.planner.doomed().filter(|found| found.live.id.kind == id.kind);
        let (ids, bodies): (Vec<_>, Vec<_>) =
            alike.map(|found| (&found.live.id, found.live.body())).filter(blocks).unzip();
        let helps = shortfalls.is_empty() || quota::is_freed_by(&shortfalls, &bodies);
        ids.into_iter().filter(|_| helps).cloned().collect()
    }
}
