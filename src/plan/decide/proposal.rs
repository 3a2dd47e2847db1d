//! What an update sends: the template's body, less what is left to others, and the fields to take over first.

use std::sync::Arc;

use serde_json::{Value, json};

use super::subject::Subject;
use crate::diff::{self, Exposure};
use crate::kinds::workload;
use crate::model::kind::HPA;
use crate::model::{
    FieldPath, Live, ManagedEntry, Owner, PART_OF, Query, Resource, Scalar, SecretFields, Target, json,
};
use crate::plan::desired::Desired;
use crate::plan::{Halt, Question, annotations, is_kept};
use crate::ssa::merge::{self, Ownership};
use crate::ssa::{self, FieldSet, Takeover};

pub struct Proposal<'a> {
    pub live: &'a Live,
    pub body: Arc<Value>,
    pub takeover: Takeover,
    pub hands_over_replicas: bool,
}

/// The content of an object on either side of the update, worked out locally.
pub struct Prediction {
    pub before: Value,
    pub after: Value,
}

impl<'a> Proposal<'a> {
    /// `stored` is the body of `live`, and `owner` is who it is being adopted from.
    pub fn new(subject: &Subject, live: &'a Live, stored: &Value, owner: Option<&Owner>) -> Result<Self, Halt> {
        if subject.is_create_only() {
            let body = Arc::new(marks_only(subject, live, stored, owner));
            return Ok(Self { live, body, takeover: Takeover::default(), hands_over_replicas: false });
        }
        let managers = owner.map(|owner| owner.managers(&subject.inputs.options.adopt)).unwrap_or_default();
        let takeover = Takeover::new(live, stored, &subject.body, &managers);
        let mut proposal = Self { live, body: subject.body.clone(), takeover, hands_over_replicas: false };
        proposal.keep_secret_fields_masked(subject, stored);
        proposal.leave_replicas_to_autoscaler(subject, stored)?;
        Ok(proposal)
    }

    pub fn predict(&self, live: &Live, target: &Target) -> Prediction {
        let before = ssa::content(live, target);
        let ownership = Ownership { ours: Some(&self.takeover.ours(live)), theirs: Some(&self.takeover.theirs(live)) };
        let mut after = merge::applied(&live.id.kind, &before, &self.body, ownership);
        diff::strip_bookkeeping(&mut after);
        Prediction { before, after }
    }

    /// A field that once held a secret variable may live on as another's, as after a rollback. So may the server's
    /// copy of a secret that now changes. And a chart that reads its secret back by `lookup` writes it again
    /// with no variable in it.
    fn keep_secret_fields_masked(&mut self, subject: &Subject, stored: &Value) {
        let (old, new) = (SecretFields::of(stored), SecretFields::of(&subject.body));
        if old.is_empty() {
            return;
        }
        let after = self.predict(self.live, subject.target()).after;
        let (was, still) = (Exposure::of(stored, &ssa::applied(self.live)), Exposure::of(&after, &Value::Null));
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
        SecretFields::write(Arc::make_mut(&mut self.body), &fields, &keys);
    }

    fn leave_replicas_to_autoscaler(&mut self, subject: &Subject, stored: &Value) -> Result<(), Halt> {
        const REPLICAS: &[&str] = &["spec", "replicas"];
        let (wanted, current) = (json::at(&subject.body, REPLICAS), json::at(stored, REPLICAS));
        // Zero switches an autoscaler off, so to and from zero the template decides.
        if !current.is_i64() || *current == 0 || *wanted == 0 {
            return Ok(());
        }
        let owned = self.takeover.ours(self.live).at(REPLICAS).is_some();
        let at_stake = if owned { wanted != current } else { !wanted.is_null() };
        if at_stake && is_autoscaled(subject, self.live)? {
            let body = Arc::make_mut(&mut self.body);
            json::remove(body, REPLICAS);
            if owned {
                json::set(body, REPLICAS, current.clone());
            }
            self.hands_over_replicas = owned;
        }
        Ok(())
    }
}

/// For a create-only object: what we own of it as it stands, with the template's keep marks, or on adoption all of its
/// labels and annotations.
fn marks_only(subject: &Subject, live: &Live, stored: &Value, adopted_from: Option<&Owner>) -> Value {
    let wanted = &subject.body;
    let owned = live.our_entry().map(FieldSet::of).unwrap_or_default();
    let mut body = if owned.is_empty() { json!({}) } else { owned.extract(stored) };
    let identity = json!({"name": live.id.name, "labels": {PART_OF: subject.inputs.observed.label}});
    let metadata = if adopted_from.is_some() { &wanted["metadata"] } else { &identity };
    json_patch::merge(
        &mut body,
        &json!({"apiVersion": wanted["apiVersion"], "kind": wanted["kind"], "metadata": metadata}),
    );
    annotations::copy_keep_marks(wanted, &mut body);
    diff::strip_bookkeeping(&mut body);
    body
}

fn is_autoscaled(subject: &Subject, live: &Live) -> Result<bool, Halt> {
    let id = &live.id;
    let scales_it = |other: &Desired| {
        other.id().kind == HPA && other.id().namespace == id.namespace && workload::is_scaled_by(id, &other.body)
    };
    if subject.inputs.desired().ordinary().any(scales_it) {
        return Ok(true);
    }
    // One of our own that the template does not have is about to be pruned.
    let stays = |autoscaler: &&Live| !autoscaler.is_member(&subject.inputs.observed.label) || is_kept(autoscaler);
    let is_by_autoscaler =
        |entry: &ManagedEntry| entry.subresource == "scale" && entry.manager == "kube-controller-manager";
    let query = Query::new(&Resource::autoscalers(), id.namespace.as_deref());
    match subject.answers.many(Question::List(query.clone()))? {
        Ok(autoscalers) => Ok(autoscalers.iter().filter(stays).any(|it| workload::is_scaled_by(id, &it.body()))),
        Err(error) if error.status() == Some(403) => Ok(live.meta.managed_fields.iter().any(is_by_autoscaler)),
        Err(error) => Err(error.problem(format!("list {query}, to see whether one of them scales {id}")).into()),
    }
}
