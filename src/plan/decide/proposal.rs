//! What an update sends: the template's body, less what is left to others, and the fields to take over first.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::{Value, json};

use super::subject::Subject;
use crate::diff::{self, Exposure};
use crate::kinds::service;
use crate::kinds::workload::{self, REPLICAS};
use crate::model::kind::{HPA, SCALED_OBJECT};
use crate::model::{
    FieldPath, KindRef, Live, ManagedEntry, Note, OWNER_MARKS, Owner, PART_OF, Query, RELEASED_BY, Resource, Scalar,
    SecretFields, Target, json,
};
use crate::plan::fields::manual_edits;
use crate::plan::fields::others::{self, LeftToOthers};
use crate::plan::{Halt, Question, annotations, is_kept};
use crate::ssa::{self, FieldSet, Prediction, Takeover};

#[derive(Clone)]
pub struct Proposal<'a> {
    pub live: &'a Live,
    /// Before anything is left to others. The write does that again, for the object as it is by then.
    pub wanted: Arc<Value>,
    pub body: Arc<Value>,
    pub takeover: Takeover,
    pub left_to_others: LeftToOthers,
    pub hands_over_replicas: bool,
    pub leaves_replicas: bool,
    /// What `--reclaim` does that no diff shows.
    pub notes: Vec<Note>,
}

impl<'a> Proposal<'a> {
    /// `stored` is the body of `live`, and `owner` is who it is being adopted from.
    pub fn new(subject: &Subject, live: &'a Live, stored: &Value, owner: Option<&Owner>) -> Result<Self, Halt> {
        let managers = owner.map(|owner| owner.managers(&subject.inputs.options.adopt)).unwrap_or_default();
        let sent = if subject.is_create_only { stored } else { &subject.body };
        let mut proposal = Self {
            live,
            wanted: subject.body.clone(),
            body: subject.body.clone(),
            takeover: Takeover::new(live, stored, sent, &managers),
            left_to_others: LeftToOthers::default(),
            hands_over_replicas: false,
            leaves_replicas: false,
            notes: Vec::new(),
        };
        if owner.is_some() {
            proposal.takeover.take_owner_marks(live);
            proposal.takeover.leave(others::filled_keys(&subject.desired.body, live));
        }
        if subject.is_create_only {
            let body = Arc::new(marks_only(subject, &proposal.takeover.ours(live), live, owner));
            return Ok(Self { wanted: body.clone(), body, ..proposal });
        }
        proposal.left_to_others = LeftToOthers::new(subject.desired, live);
        if subject.reclaims {
            proposal.reclaim(subject);
        }
        proposal.reset_family_policy(stored);
        proposal.leave_fields_to_others();
        proposal.choose_defaults_again(subject, stored);
        proposal.keep_secret_fields_masked(subject, stored);
        proposal.leave_replicas_to_autoscaler(subject, stored)?;
        proposal.leave_fields_to_others();
        proposal.takeover.rewrite_if_emptied(live, stored, &proposal.body);
        Ok(proposal)
    }

    /// The same, with more fields left as they are.
    pub fn leaving(&self, paths: Vec<FieldPath>) -> Self {
        let mut proposal = self.clone();
        proposal.left_to_others.paths.extend(paths);
        proposal.leave_fields_to_others();
        proposal
    }

    pub fn predict(&self, live: &Live, target: &Target) -> Prediction {
        self.takeover.predict(live, target, &self.body)
    }

    /// Whether its takeover would remove a field that is left to others.
    pub fn removes_what_is_left(&self, subject: &Subject) -> bool {
        let Prediction { before, after } = self.predict(self.live, subject.target());
        let is_removed = |path: &FieldPath| path.get(&before).is_some() && path.get(&after).is_none();
        self.left_to_others.paths.iter().any(is_removed)
    }

    fn reclaim(&mut self, subject: &Subject) {
        let is_reclaimed = |entry: &ManagedEntry| subject.inputs.options.reclaim.iter().any(|it| it.covers(entry));
        let found = manual_edits::find(self.live, &self.body, &self.left_to_others, &self.takeover, is_reclaimed);
        for (entry, edits) in found {
            if !edits.shared.is_empty() {
                let fields = manual_edits::masked(&edits.shared, self.live, subject.inputs.secrets);
                self.notes.push(Note::Reclaimed(entry.manager.clone(), fields));
            }
            self.takeover.reclaim(&entry.manager, edits.fields);
        }
    }

    /// The server would keep a policy that the template drops, or a default that no longer fits.
    fn reset_family_policy(&mut self, stored: &Value) {
        const POLICY: &[&str] = &["spec", "ipFamilyPolicy"];
        // The server fails on `RequireDualStack` for a Service that has an address, which is refused in any case.
        let loses_address = self.wanted["spec"]["clusterIP"] == "None" && stored["spec"]["clusterIP"] != "None";
        if !service::leaves_family_policy_open(&self.wanted) || loses_address {
            return;
        }
        let old = service::default_family_policy(stored);
        let new = service::default_family_policy(&self.wanted);
        if old != new && json::at(stored, POLICY) == old || self.takeover.ours(self.live).at(POLICY).is_some() {
            json::set(Arc::make_mut(&mut self.wanted), POLICY, new.into());
        }
    }

    fn leave_fields_to_others(&mut self) {
        self.body = match self.left_to_others.leave_alone(&self.wanted, self.live, &self.takeover) {
            Cow::Borrowed(_) => self.wanted.clone(),
            Cow::Owned(body) => Arc::new(body),
        };
    }

    fn choose_defaults_again(&mut self, subject: &Subject, stored: &Value) {
        if self.live.id.kind.is_built_in() {
            let after = self.predict(self.live, subject.target()).after;
            let is_settled =
                |path: &FieldPath| path.get(&self.body).is_some() || self.left_to_others.cover(path, stored);
            self.takeover.take_outdated_defaults(self.live, stored, &after, is_settled);
        }
    }

    /// A field that once held a secret variable may live on as another's, as after a rollback. So may the server's
    /// copy of a secret that now changes. And a chart that reads its secret back by `lookup` writes it again
    /// with no variable in it.
    fn keep_secret_fields_masked(&mut self, subject: &Subject, stored: &Value) {
        let old = SecretFields::of(stored);
        let new = SecretFields::of(&subject.body);
        if old.is_empty() {
            return;
        }
        let after = self.predict(self.live, subject.target()).after;
        let was = Exposure::of(stored, &ssa::applied(self.live));
        let still = Exposure::of(&after, &Value::Null);
        let mut fields: Vec<_> = Scalar::all_in(&after).into_iter().map(|scalar| scalar.path).collect();
        let is_still_secret = |path: &FieldPath| {
            let text = path.get(&after).map_or("", json::text);
            path.get(&after) == path.get(stored) || subject.inputs.secrets.scrub(text) != text
        };
        fields.retain(|path| match path.get(&subject.body) {
            Some(_) => old.has(path) && !new.has(path) && is_still_secret(path),
            None => old.has(path) || was.has(path) && !still.has(path),
        });
        let mut keys = old.keys_in(&after);
        let new_keys = new.keys_in(&subject.body);
        keys.retain(|key| !new_keys.contains(key));
        if fields.is_empty() && keys.is_empty() {
            return;
        }
        fields.extend(new.fields_in(&subject.body));
        keys.extend(new_keys);
        SecretFields::write(Arc::make_mut(&mut self.wanted), &fields, &keys);
    }

    fn leave_replicas_to_autoscaler(&mut self, subject: &Subject, stored: &Value) -> Result<(), Halt> {
        let wanted = json::at(&self.body, REPLICAS);
        let current = json::at(stored, REPLICAS);
        let owned = self.takeover.ours(self.live).at(REPLICAS).is_some();
        let at_stake = if owned { wanted != current } else { !wanted.is_null() };
        if !current.is_i64() || !at_stake {
            return Ok(());
        }
        // Zero switches a HorizontalPodAutoscaler off, so to and from zero the template decides.
        let hpa_is_on = *current != 0 && *wanted != 0;
        if hpa_is_on && has_hpa(subject, self.live)? || has_keda(subject, self.live)? {
            let body = Arc::make_mut(&mut self.wanted);
            json::remove(body, REPLICAS);
            if owned {
                json::set(body, REPLICAS, current.clone());
            }
            self.hands_over_replicas = owned;
            self.leaves_replicas = true;
        }
        Ok(())
    }
}

/// For a create-only object: what we own of it as it stands, with the template's keep marks. On adoption it gets all the
/// template's labels and annotations, and loses the marks of its old owner.
fn marks_only(subject: &Subject, owned: &FieldSet, live: &Live, adopted_from: Option<&Owner>) -> Value {
    let wanted = &subject.body;
    let mut body = if owned.is_empty() { json!({}) } else { owned.extract(&live.body()) };
    if adopted_from.is_some() {
        json::remove(&mut body, &["metadata", "labels", RELEASED_BY]);
        for mark in &OWNER_MARKS {
            json::remove(&mut body, &mark.path());
        }
    }
    let identity = json!({"name": live.id.name, "labels": {PART_OF: subject.inputs.observed.label}});
    let metadata = if adopted_from.is_some() { &wanted["metadata"] } else { &identity };
    let marks = json!({"apiVersion": wanted["apiVersion"], "kind": wanted["kind"], "metadata": metadata});
    json_patch::merge(&mut body, &marks);
    annotations::copy_keep_marks(wanted, &mut body);
    diff::strip_bookkeeping(&mut body);
    body
}

/// Unlike a HorizontalPodAutoscaler, KEDA also scales to and from zero.
fn has_keda(subject: &Subject, live: &Live) -> Result<bool, Halt> {
    if is_in_template(subject, SCALED_OBJECT) {
        return Ok(true);
    }
    let Some(resource) = subject.inputs.observed.discovery.preferred(&SCALED_OBJECT.into()) else { return Ok(false) };
    if let Some(found) = in_cluster(subject, Query::new(resource, live.id.namespace.as_deref()))? {
        return Ok(!found.is_empty());
    }
    let is_of_keda = |hpa: &&Live| hpa.meta.owner_references.iter().any(|owner| owner.group_kind() == SCALED_OBJECT);
    Ok(match autoscalers(subject)? {
        Some(found) => found.iter().any(is_of_keda),
        None => live.meta.managed_fields.iter().any(|entry| entry.subresource == "scale" && entry.manager == "keda"),
    })
}

fn has_hpa(subject: &Subject, live: &Live) -> Result<bool, Halt> {
    if is_in_template(subject, HPA) {
        return Ok(true);
    }
    let is_by_hpa = |entry: &ManagedEntry| entry.subresource == "scale" && entry.manager == "kube-controller-manager";
    Ok(autoscalers(subject)?.map_or_else(|| live.meta.managed_fields.iter().any(is_by_hpa), |found| !found.is_empty()))
}

fn autoscalers<'a>(subject: &Subject<'a>) -> Result<Option<Vec<&'a Live>>, Halt> {
    in_cluster(subject, Query::new(&Resource::autoscalers(), subject.id().namespace.as_deref()))
}

fn is_in_template(subject: &Subject, kind: KindRef) -> bool {
    let id = subject.id();
    let mut beside =
        subject.inputs.desired().ordinary().filter(|it| it.id().kind == kind && it.id().namespace == id.namespace);
    beside.any(|autoscaler| workload::is_scaled_by(id, &autoscaler.body))
}

/// The autoscalers of the workload that will still be there. `None` if the user may not list them.
fn in_cluster<'a>(subject: &Subject<'a>, query: Query) -> Result<Option<Vec<&'a Live>>, Halt> {
    let id = subject.id();
    // One of our own gets here only if the template has dropped it, or has given it another target.
    let is_ours = |autoscaler: &Live| autoscaler.is_member(&subject.inputs.observed.label) && !is_kept(autoscaler);
    let goes_with_owner = |autoscaler: &Live| {
        let mut owners = autoscaler.meta.owner_references.iter();
        owners.any(|owner| subject.state.to_delete().any(|found| found.live.meta.uid == owner.uid))
    };
    let scales_it = |it: &&Live| !is_ours(it) && !goes_with_owner(it) && workload::is_scaled_by(id, &it.body());
    match subject.answers.many(Question::List(query.clone()))? {
        Ok(autoscalers) => Ok(Some(autoscalers.iter().filter(scales_it).collect())),
        Err(error) if error.status() == Some(403) => Ok(None),
        Err(error) => Err(error.problem(format!("list {query}, to see whether one of them scales {id}")).into()),
    }
}
