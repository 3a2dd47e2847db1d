//! An object that has to be deleted and created again.

use serde_json::Value;

use super::update::content;
use super::{Draft, Subject, Verdict};
use crate::diff;
use crate::model::{Action, ApiError, Change, Code, Live, json};
use crate::plan::saved::Fingerprint;
use crate::plan::{Halt, Operation, Prior, Step, cascade, is_kept};
use crate::ssa::merge;

/// The server has no one word for it. A match alone replaces nothing: the new object must also be valid.
const IMMUTABLE: [&str; 9] = [
    "immutable",
    "updates to",
    "cannot change",
    "may not change",
    "may not be changed",
    "cannot be changed",
    "can't be changed",
    "cannot be modified",
    "may not be updated",
];

pub fn is_immutable(error: &ApiError) -> bool {
    error.status() == Some(422) && !error.is_denied() && IMMUTABLE.iter().any(|words| error.message().contains(words))
}

/// The validation rules of a CRD that compare a field with its old value.
fn transition_rules(node: &Value) -> Vec<&Value> {
    let own = json::items(&node["x-kubernetes-validations"]).iter().map(|validation| &validation["rule"]);
    own.filter(|rule| json::text(rule).contains("oldSelf"))
        .chain(json::children(node).flat_map(transition_rules))
        .collect()
}

impl Subject<'_> {
    /// Whether the plan first drops or rewrites a rule of this object's CRD that makes a field immutable.
    pub(super) fn may_become_mutable(&self) -> Result<bool, Halt> {
        let Some(crd) = self.changing_definition()? else { return Ok(false) };
        let stored = self.planner.verdict(crd)?.and_then(Verdict::survivor).map(Live::body).unwrap_or_default();
        let (old, new) = (transition_rules(&stored), transition_rules(&self.planner.inputs.desired[crd].body));
        Ok(new.len() < old.len() || old.iter().any(|rule| !new.contains(rule)))
    }

    pub(super) fn replace(&self, live: &Live, error: &ApiError) -> Result<Verdict, Halt> {
        if self.runs() {
            return self.run_again(live, "it changed");
        }
        let (inputs, id) = (self.planner.inputs, &live.id);
        let reason = inputs.secrets.scrub(error.message());
        let mut draft = self.replacement(live, Prior::Replaced(live.clone()), &reason)?;
        let refuse = |why: &str, hint: &str| {
            let problem =
                crate::model::Problem::new(Code::Rejected, format!("{id} cannot be updated in place{why}: {reason}"))
                    .hint(hint);
            Err(self.desired.locate(problem, &error.field()).into())
        };
        let claims = cascade::claims_going_with(live);
        let holds_data = cascade::is_container(id)
            || claims.is_some()
            || matches!(id.kind.parts(), ("", "PersistentVolumeClaim" | "PersistentVolume"));
        draft.step.change.notes.extend(claims);
        if holds_data && !self.desired.policy.replace {
            return refuse(
                "",
                "replacing it loses its data; to do so all the same, annotate it with kubeplan.dev/replace: \"true\"",
            );
        }
        if !self.desired.policy.replace && !inputs.options.allow_replace {
            return refuse(
                "",
                "to delete it and create it again, add --allow-replace, or annotate it with kubeplan.dev/replace: \"true\"",
            );
        }
        if is_kept(live) {
            return refuse(", and is marked to be kept", "remove that mark in one sync, and replace it in the next");
        }
        self.planner.refuse_claim_in_use(live, self.answers)?;
        if cascade::is_container(id) {
            let holds = cascade::holds(live);
            if inputs.observed.members(inputs.set).any(|found| holds(&found.live.id)) {
                return refuse(
                    ", and replacing it would delete members of this set",
                    "remove those from the template in one sync, and replace it in the next",
                );
            }
            let casualties = cascade::casualties(inputs, live, self.answers)?;
            draft.step.change.notes.extend(casualties.guard(id, inputs.options.allow_cascade)?);
        }
        Ok(draft.into())
    }

    pub(super) fn run_again(&self, live: &Live, reason: &str) -> Result<Verdict, Halt> {
        Ok(self.replacement(live, Prior::EarlierRun(live.clone()), &format!("runs again, since {reason}"))?.into())
    }

    fn replacement(&self, live: &Live, prior: Prior, reason: &str) -> Result<Draft, Halt> {
        let (checked, excuse) = self.check_as_successor(live)?;
        let target = &self.desired.target;
        let before = content(live, target);
        let after = merge::recreated(live, &before, &self.body);
        let fingerprint = Fingerprint::of_edit(live, &before, &after);
        let change = Change {
            checked,
            notes: vec![reason.into()],
            delta: Some(diff::delta(before, after, self.planner.inputs.secrets)),
            ..Change::new(Action::Replace, target)
        };
        let mut apply = self.apply(prior);
        // The old object's share of a quota, or its ports, may be freed a moment after it is gone.
        apply.needs_grace = true;
        Ok(excuse
            .attach(Step { change, target: target.clone(), operation: Operation::Apply(apply), fingerprint }.into()))
    }
}
