//! An object that exists: unchanged, or updated in place.

use std::sync::Arc;

use serde_json::{Value, json};

use super::prerequisite::Excuse;
use super::{Draft, Subject, Verdict, replace};
use crate::diff;
use crate::kinds::service;
use crate::model::{Action, ApiError, Change, Checked, Live, ObjectId, PART_OF, Query, Resource, Target, json};
use crate::plan::owner::Owner;
use crate::plan::question::Basis;
use crate::plan::saved::Fingerprint;
use crate::plan::{Apply, Halt, Operation, Prior, Question, Step, annotations};
use crate::ssa::field_set;
use crate::ssa::merge::{self, Ownership};
use crate::ssa::takeover::Takeover;
use crate::ssa::unchanged;

/// An update under consideration.
struct Proposal<'a> {
    live: &'a Live,
    body: Arc<Value>,
    takeover: Takeover,
    hands_over_replicas: bool,
}

impl Subject<'_> {
    pub(super) fn update(&self, live: &Live, owner: Option<&Owner>) -> Result<Verdict, Halt> {
        let options = self.planner.inputs.options;
        let stored = live.body();
        let may_skip = owner.is_none() && !options.recheck;
        // A keep mark must reach even an object that is never updated, since it is read from there.
        if self.is_create_only() && owner.is_none() && annotations::keeps(&self.body) == annotations::is_kept(live) {
            return Ok(Verdict::Unchanged(live.clone()));
        }
        if !self.desired.unstable.is_empty() && !self.is_create_only() {
            let problem = self
                .desired
                .problem(format!("the chart renders {} differently each time, so it would never settle", live.id));
            return Err(problem
                .hint(
                    "patch it with the annotation kubeplan.dev/create-only: \"true\", or give the chart a fixed value",
                )
                .into());
        }
        if may_skip && unchanged::is_unchanged(&self.body, live, &stored) {
            return Ok(Verdict::Unchanged(live.clone()));
        }
        let mut proposal = self.propose(live, &stored, owner)?;
        if may_skip
            && !Arc::ptr_eq(&proposal.body, &self.body)
            && unchanged::is_unchanged(&proposal.body, live, &stored)
        {
            return Ok(Verdict::Unchanged(live.clone()));
        }
        let new_schema = self.changing_definition()?.is_some();
        let answer = if self.is_served() { self.rehearse_around_edits(&mut proposal)? } else { Ok(None) };
        let (result, excuse) = match answer {
            Ok(result) => (result, Excuse::default()),
            Err(error) if replace::is_immutable(error) && !self.may_become_mutable()? => {
                return self.replace(live, error);
            }
            Err(_) if new_schema => (None, Excuse::default()),
            // It was deleted since it was listed.
            Err(error) if error.is_conflict() && self.read_again(live)?.is_none() => return self.create(None),
            Err(error) => (None, self.excuse(error)?.ok_or_else(|| self.refusal("update", error))?),
        };
        let checked = match result {
            _ if new_schema => Checked::Schema,
            Some(_) => Checked::Server,
            None => Checked::None,
        };
        match self.describe(proposal, result, checked)? {
            Some(_) if self.runs() && !self.is_create_only() && owner.is_none() && live.our_entry().is_some() => {
                self.run_again(live, "it changed")
            }
            Some(draft) => Ok(excuse.attach(draft).into()),
            None => Ok(Verdict::Unchanged(live.clone())),
        }
    }

    fn propose<'a>(&self, live: &'a Live, stored: &Value, owner: Option<&Owner>) -> Result<Proposal<'a>, Halt> {
        if self.is_create_only() {
            let body = Arc::new(self.marks_only(live, stored, owner.is_some()));
            return Ok(Proposal { live, body, takeover: Takeover::default(), hands_over_replicas: false });
        }
        let managers = owner.map(|owner| owner.managers(&self.planner.inputs.options.adopt)).unwrap_or_default();
        let takeover = Takeover::new(live, stored, &self.body, &managers);
        let mut proposal = Proposal { live, body: self.body.clone(), takeover, hands_over_replicas: false };
        // A field that once held a secret variable may live on as another's, as after a rollback.
        let mut outlasting = diff::recorded_fields(stored);
        outlasting.retain(|path| path.get(&self.body).is_none());
        if !outlasting.is_empty() {
            let after = self.predict(&proposal, live).1;
            outlasting.retain(|path| path.get(&after).is_some());
            outlasting.extend(diff::recorded_fields(&self.body));
            diff::record_fields(Arc::make_mut(&mut proposal.body), outlasting);
        }
        let (wanted, current) = (&self.body["spec"]["replicas"], &stored["spec"]["replicas"]);
        // Zero switches an autoscaler off, so to and from zero the template decides.
        if current.is_i64() && *current != 0 && *wanted != 0 {
            let owned = !proposal.takeover.ours(live)["f:spec"]["f:replicas"].is_null();
            let at_stake = if owned { wanted != current } else { !wanted.is_null() };
            if at_stake && self.is_autoscaled(live)? {
                let body = Arc::make_mut(&mut proposal.body);
                json::remove(body, &["spec", "replicas"]);
                if owned {
                    json::set(body, &["spec", "replicas"], current.clone());
                }
                proposal.hands_over_replicas = owned;
            }
        }
        Ok(proposal)
    }

    /// For a create-only object: what we own of it as it stands, with the template's keep marks, or on adoption all
    /// of its labels and annotations.
    fn marks_only(&self, live: &Live, stored: &Value, adopting: bool) -> Value {
        let mut body = live.our_entry().map_or(json!({}), |entry| field_set::extract(&entry.fields(), stored));
        let identity = json!({"name": live.id.name, "labels": {PART_OF: self.planner.label}});
        let metadata = if adopting { &self.body["metadata"] } else { &identity };
        json_patch::merge(
            &mut body,
            &json!({"apiVersion": self.body["apiVersion"], "kind": self.body["kind"], "metadata": metadata}),
        );
        annotations::copy_keep_marks(&self.body, &mut body);
        diff::strip_bookkeeping(&mut body);
        body
    }

    /// An edit by another can be invalid beside the template's value. Then it is undone too, if that helps.
    fn rehearse_around_edits(&self, proposal: &mut Proposal) -> Result<Result<Option<&Live>, &ApiError>, Halt> {
        let answer = self.rehearse(proposal)?;
        if let Err(error) = answer
            && error.is_invalid()
            && !replace::is_immutable(error)
        {
            let merged = self.predict(proposal, proposal.live).1;
            for takeover in proposal.takeover.around_obstacles(proposal.live, &merged, error) {
                let wider = Proposal { takeover, body: proposal.body.clone(), ..*proposal };
                if let Ok(result) = self.rehearse(&wider)? {
                    proposal.takeover = wider.takeover;
                    return Ok(Ok(result));
                }
            }
        }
        Ok(answer)
    }

    fn is_autoscaled(&self, live: &Live) -> Result<bool, Halt> {
        let scalers = Resource::autoscalers();
        let (id, kind) = (&live.id, scalers.gvk.group_kind());
        let scales_it = |scaler: &Value| {
            let target = &scaler["spec"]["scaleTargetRef"];
            target["kind"] == *id.kind.kind && target["name"] == *id.name
        };
        let beside = |other: &ObjectId| other.kind == kind && other.namespace == id.namespace;
        if self.planner.inputs.desired.iter().any(|other| beside(other.id()) && scales_it(&other.body)) {
            return Ok(true);
        }
        Ok(match self.answers.many(Question::List(Query::new(&scalers, id.namespace.as_deref())))? {
            // One of our own that is not desired as such is on its way out.
            Ok(found) => found.iter().any(|scaler| {
                (!scaler.is_member(&self.planner.label) || crate::plan::is_kept(scaler)) && scales_it(&scaler.body())
            }),
            Err(_) => live
                .meta
                .managed_fields
                .iter()
                .any(|entry| entry.subresource == "scale" && entry.manager == "kube-controller-manager"),
        })
    }

    /// The server's version of the result. An apply cannot rehearse a takeover, since the fields are not ours yet, so
    /// there the server is given the predicted result to default and validate.
    fn rehearse(&self, proposal: &Proposal) -> Result<Result<Option<&Live>, &ApiError>, Halt> {
        let basis = Basis::new(&self.desired.target, proposal.live);
        let apply = Question::ApplyOver(basis.clone(), proposal.body.clone());
        if !proposal.takeover.is_needed() {
            return self.answers.one(apply);
        }
        let (before, after) = self.predict(proposal, proposal.live);
        let patch = Question::Patch(basis, json!(json_patch::diff(&before, &after)));
        self.answers.require([apply.clone(), patch.clone()])?;
        match self.answers.one(apply)? {
            Err(error) if error.status() == Some(500) && !error.is_invalid() => Ok(Err(error)),
            _ => self.answers.one(patch),
        }
    }

    fn predict(&self, proposal: &Proposal, live: &Live) -> (Value, Value) {
        let before = content(live, &self.desired.target);
        let ownership = Ownership { ours: &proposal.takeover.ours(live), theirs: &proposal.takeover.theirs(live) };
        let mut after = merge::applied(&live.id.kind, &before, &proposal.body, ownership);
        diff::strip_bookkeeping(&mut after);
        (before, after)
    }

    /// `None` if nothing would change.
    fn describe(&self, proposal: Proposal, result: Option<&Live>, checked: Checked) -> Result<Option<Draft>, Halt> {
        let (target, mut live) = (&self.desired.target, proposal.live);
        // A dry run starts from the latest version; another's edit since the list must not show as ours.
        if let Some(result) = result.filter(|result| result.meta.resource_version != live.meta.resource_version) {
            live = self.read_again(result)?.filter(|latest| latest.meta.uid == live.meta.uid).unwrap_or(live);
        }
        let (before, predicted) = self.predict(&proposal, live);
        let mut after = result.map_or_else(|| predicted.clone(), |result| content(result, target));
        service::hide_invented(&mut after, &[&before, &proposal.body]);
        if before == after && live.is_member(&self.planner.label) {
            return Ok(None);
        }
        let mut change = Change { checked, ..Change::new(Action::Update, target) };
        change.edits = field_set::undone_edits(live, &before, &after, |entry| proposal.takeover.takes(entry));
        if before == after {
            change.notes.push("its record of kubeplan's fields was lost, and is written again".into());
        }
        if proposal.body["spec"]["replicas"] != self.body["spec"]["replicas"] && !self.is_create_only() {
            change.notes.push("spec.replicas is left to its autoscaler".into());
        }
        let mut fingerprint = Fingerprint::of_edit(live, &before, &predicted);
        if result.is_some() {
            fingerprint = fingerprint.confirmed_by(Fingerprint::of_edit(live, &before, &after));
        }
        change.delta = Some(diff::delta(before, after, self.planner.inputs.secrets));
        let Proposal { body, takeover, hands_over_replicas, .. } = proposal;
        let prior = Prior::Updated { live: live.clone(), takeover, hands_over_replicas };
        let apply = Apply { body, needs_grace: checked == Checked::Schema, ..self.apply(prior) };
        Ok(Some(Step { change, target: target.clone(), operation: Operation::Apply(apply), fingerprint }.into()))
    }

    /// The object as it is now, given that it is no older than `known`.
    fn read_again(&self, known: &Live) -> Result<Option<&Live>, Halt> {
        self.answers
            .one(Question::Latest(Basis::new(&self.desired.target, known)))?
            .map_err(|error| self.refusal("read", error))
    }
}

/// An object without what the server and its controllers keep in it.
pub fn content(live: &Live, target: &Target) -> Value {
    let mut body = live.body();
    diff::strip_bookkeeping(&mut body);
    json::remove(&mut body, &["metadata", "annotations", "deprecated.daemonset.template.generation"]);
    if target.resource.has_status {
        json::remove(&mut body, &["status"]);
    }
    body
}
