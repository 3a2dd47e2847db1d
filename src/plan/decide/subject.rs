//! One desired object under decision, and the body that is sent for it.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::state::DecisionState;
use super::verdict::{Draft, Verdict};
use crate::diff;
use crate::kinds::annotations::OF_CONTROLLERS;
use crate::kinds::storage;
use crate::model::{ApiError, Change, Cleanup, Code, Live, ObjectId, Rejection, Target, json};
use crate::plan::desired::Desired;
use crate::plan::fields::{pull_secrets, restart};
use crate::plan::fingerprint::Fingerprint;
use crate::plan::stack::context::Pending;
use crate::plan::{Answers, Apply, DesiredIndex, Grace, Halt, Inputs, Operation, Prior, Question, Step};
use crate::schema::Schema;

pub struct Subject<'a> {
    pub state: &'a DecisionState<'a>,
    pub inputs: Inputs<'a>,
    pub answers: &'a Answers,
    pub index: DesiredIndex,
    pub desired: &'a Desired,
    /// The desired body, with its restart stamp. Saved plans hold digests of it.
    pub written: Arc<Value>,
    /// What a create sends.
    pub body: Arc<Value>,
    /// An object that exists gets only our marks.
    pub is_create_only: bool,
    /// `--reclaim` applies to it.
    pub reclaims: bool,
}

impl<'a> Subject<'a> {
    pub fn new(state: &'a DecisionState<'a>, index: DesiredIndex, answers: &'a Answers) -> Result<Self, Halt> {
        let inputs = state.inputs;
        let desired = &inputs.desired()[index];
        let written = stamped(state, index)?;
        let body = to_send(inputs, desired, &written, answers)?;
        // Any change to a Job that is awaited would run it again.
        let reclaims = !inputs.options.reclaim.is_empty() && !desired.runs();
        let is_create_only = desired.annotations.create_only;
        Ok(Self { state, inputs, answers, index, desired, written, body, is_create_only, reclaims })
    }

    pub fn create_only(&self, is_create_only: bool) -> Self {
        Self { is_create_only, written: self.written.clone(), body: self.body.clone(), ..*self }
    }

    pub fn without_reclaim(&self) -> Self {
        Self { reclaims: false, ..self.create_only(self.is_create_only) }
    }

    pub fn id(&self) -> &'a ObjectId {
        self.desired.id()
    }

    pub fn target(&self) -> &'a Target {
        &self.desired.target
    }

    /// This object's CRD, if the template or a set that it needs creates that or changes its spec.
    pub fn changing_crd(&self) -> Result<Option<Pending<'a>>, Halt> {
        let objects = self.inputs.desired();
        let earlier = &self.inputs.stack.earlier;
        let kind = &self.id().kind;
        let Some(crd) = objects.crd_of(kind) else {
            return Ok(earlier.crd_of(kind).and_then(|(id, _)| earlier.pending(id)));
        };
        let verdict = self.state.verdict(crd)?;
        let only_relabelled = verdict.and_then(Verdict::draft).is_some_and(|it| it.step.change.only_changes_metadata());
        let pending = Pending { live: verdict.and_then(Verdict::staying), body: &objects[crd].body };
        Ok((self.state.changes(crd)? && !only_relabelled).then_some(pending))
    }

    /// Whether the cluster serves its kind at its version now, and not only once its CRD is applied.
    pub fn is_served(&self) -> bool {
        self.inputs.crd_of(&self.id().kind).is_none()
            || self.inputs.observed.discovery.find(&self.target().resource.gvk).is_some()
    }

    /// Whether its namespace is created, or created again, before it is.
    pub fn namespace_will_be_created(&self) -> Result<bool, Halt> {
        let Some(name) = &self.id().namespace else { return Ok(false) };
        let inputs = self.inputs;
        let id = ObjectId::of_namespace(name);
        if *name == inputs.set.namespace && !inputs.observed.namespace_exists || inputs.stack.earlier.creates(&id) {
            return Ok(true);
        }
        let is_desired = inputs.desired().has(&id);
        Ok(match inputs.observed.live(&id) {
            Some(namespace) => is_desired && namespace.is_terminating(),
            None if is_desired => {
                let answer = self.answers.one(Question::Get(Target::namespace(name)))?;
                answer.is_ok_and(|namespace| namespace.is_none_or(Live::is_terminating))
            }
            None => false,
        })
    }

    /// Whether its CRD is terminating, and takes it along before it is created again.
    pub fn crd_will_be_recreated(&self) -> bool {
        let crd = self.inputs.desired().crd_of(&self.id().kind).map(|index| self.inputs.desired()[index].id());
        crd.and_then(|id| self.inputs.observed.live(id)).is_some_and(Live::is_terminating)
    }

    /// The server's refusal, traced to the line that caused it.
    pub fn refusal(&self, verb: &str, error: &ApiError) -> Halt {
        if let (Rejection::NamespaceMissing, Some(name)) = (error.rejection(), &self.id().namespace) {
            let problem = self.desired.problem(Code::NamespaceMissing, format!("the namespace {name} does not exist"));
            let hint = "add its Namespace to the template, or create it first";
            return problem.object(&ObjectId::of_namespace(name)).hint(hint).into();
        }
        let problem = error.scrubbed(self.inputs.secrets).problem_with(verb, self.id());
        self.desired.locate(problem.without_secrets_of(self.inputs.observed.live(self.id())), &error.field()).into()
    }

    /// What its chart makes up may differ between two plans that are the same.
    pub fn fingerprint_of_edit(&self, live: &Live, before: &Value, after: &Value) -> Fingerprint {
        if self.desired.random_fields.is_empty() {
            return Fingerprint::of_edit(live, before, after);
        }
        let [before, after] = [before, after].map(|body| self.desired.without_random_fields(&Arc::new(body.clone())));
        Fingerprint::of_edit(live, &before, &after)
    }

    pub fn apply(&self, prior: Prior, grace: Grace) -> Apply {
        let body = self.body.clone();
        Apply { desired: self.index, body, after: None, prior, keeps_pods: false, grace, cleanup: Cleanup::default() }
    }

    pub fn draft(&self, change: Change, apply: Apply, fingerprint: Fingerprint) -> Draft {
        Step { change, target: self.target().clone(), operation: Operation::Apply(apply), fingerprint }.into()
    }
}

/// `written` without its nulls and what only a controller should write.
fn to_send(inputs: Inputs, desired: &Desired, written: &Arc<Value>, answers: &Answers) -> Result<Arc<Value>, Halt> {
    let kind = &desired.id().kind;
    let mut body = written.clone();
    if json::has_null(written) {
        let crd = definition(inputs, desired, answers)?;
        Schema::of(&desired.target.resource.gvk, &crd).drop_nulls(Arc::make_mut(&mut body));
    }
    for key in OF_CONTROLLERS.into_iter().filter(|key| written["metadata"]["annotations"].get(key).is_some()) {
        json::remove(Arc::make_mut(&mut body), &["metadata", "annotations", key]);
    }
    if storage::leaves_volume_open(kind, written) {
        json::remove(Arc::make_mut(&mut body), &["spec", "volumeName"]);
    }
    if pull_secrets::is_recorded(kind, &body) {
        pull_secrets::record(Arc::make_mut(&mut body));
    }
    if let Some(changed) = Arc::get_mut(&mut body) {
        diff::strip_bookkeeping(changed);
    }
    Ok(body)
}

/// The CRD that the object will have to fit, or null.
pub fn definition(inputs: Inputs, desired: &Desired, answers: &Answers) -> Result<Arc<Value>, Halt> {
    let resource = &desired.target.resource;
    let kind = &desired.id().kind;
    if let Some(crd) = inputs.crd_of(kind) {
        return Ok(crd.clone());
    }
    if kind.is_built_in() || desired.unknown_kind.is_some() {
        return Ok(Arc::default());
    }
    match answers.one(Question::Definition(resource.clone()))? {
        Ok(crd) => Ok(Arc::new(crd.map(|crd| crd.body()).unwrap_or_default())),
        Err(error) => Err(error.problem(format!("read the schema of {kind}")).into()),
    }
}

/// The template's body with its restart stamp.
fn stamped(state: &DecisionState, index: DesiredIndex) -> Result<Arc<Value>, Halt> {
    let objects = state.inputs.desired();
    let observed = state.inputs.observed;
    let desired = &objects[index];
    if !desired.restarts() {
        return Ok(desired.body.clone());
    }
    let sources = &desired.links.restart_on;
    let mut uids = HashMap::new();
    for &source in sources {
        // The verdict on a hook depends on this one.
        let live = if objects[source].is_hook() {
            observed.live(objects[source].id())
        } else {
            state.verdict(source)?.and_then(Verdict::staying)
        };
        if let Some(live) = live {
            uids.insert(source, live.meta.uid.clone());
        }
    }
    let mut body = (*desired.body).clone();
    restart::stamp(&mut body, objects, index, |source| uids.get(&source).cloned());
    if let Some(live) = observed.live(desired.id())
        && sources.iter().any(|source| observed.is_forbidden(objects[*source].id()))
    {
        restart::keep_stamp(&mut body, &live.body());
    }
    Ok(Arc::new(body))
}
