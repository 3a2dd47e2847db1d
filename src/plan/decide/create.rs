//! An object that the set does not hold.

use std::sync::Arc;

use serde_json::Value;

use super::prerequisite::Excuse;
use super::{Draft, Subject, Verdict};
use crate::diff;
use crate::kinds::service;
use crate::model::{Action, ApiError, Change, Checked, Live, ObjectId, Target, json};
use crate::plan::saved::Fingerprint;
use crate::plan::{Halt, JobRecord, Operation, Prior, Question, Step, recreate};

impl Subject<'_> {
    /// `leaving` is a member of the same name that is on its way out.
    pub(super) fn create(&self, leaving: Option<&Live>) -> Result<Verdict, Halt> {
        let target = &self.desired.target;
        let prior = leaving.map_or(Prior::Nothing, |live| Prior::Terminating(live.clone()));
        let new_schema = self.changing_definition()?.is_some();
        if self.namespace_is_to_come()? {
            let (checked, excuse) =
                if new_schema { (Checked::Schema, Excuse::default()) } else { self.check_in_stand_in()? };
            return Ok(excuse.attach(self.creation(prior, checked, None)).into());
        }
        if let Some(live) = leaving {
            return self.succeed(live);
        }
        let answer = match self.is_served() {
            true => Some(self.answers.one(Question::ApplyNew {
                target: target.clone(),
                body: self.body.clone(),
                whole: self.planner.inputs.options.bodies,
            })?),
            false => None,
        };
        if let Some(Ok(result)) = answer {
            let checked = if new_schema { Checked::Schema } else { Checked::Server };
            return Ok(self.creation(prior, checked, result).into());
        }
        // Admission can refuse before the server notices that the name is taken, so any refusal leaves that open.
        match (self.look_up()?, answer.and_then(Result::err)) {
            (Some(live), _) if live.is_terminating() => self.succeed(live),
            (Some(live), _) => self.existing(live),
            (None, Some(error)) if !new_schema && !error.is_conflict() => match self.excuse(error)? {
                Some(excuse) => Ok(excuse.attach(self.creation(prior, Checked::None, None)).into()),
                None => Err(self.explain_refused_create(error)),
            },
            (None, _) => {
                Ok(self.creation(prior, if new_schema { Checked::Schema } else { Checked::None }, None).into())
            }
        }
    }

    /// The plan for an object that the user may not read.
    pub(super) fn unreadable(&self) -> Verdict {
        let mut draft = self.creation(Prior::Nothing, Checked::None, None);
        draft.step.change.action = Action::Update;
        draft.step.change.delta = None;
        draft.step.change.notes.push("it cannot be read with these rights: it may be new, changed or unchanged".into());
        draft.into()
    }

    /// Whether the namespace is created, or created again, before this object is.
    pub(super) fn namespace_is_to_come(&self) -> Result<bool, Halt> {
        let Some(name) = &self.desired.id().namespace else { return Ok(false) };
        let (inputs, id) = (self.planner.inputs, ObjectId::of_namespace(name));
        let is_desired = self.planner.places.contains_key(&id);
        Ok(match inputs.observed.labelled.get(&id) {
            Some(found) => is_desired && found.live.is_terminating(),
            None if *name == inputs.set.namespace && !inputs.observed.namespace_exists => true,
            None if is_desired => {
                let answer = self.answers.one(Question::Get(Target::namespace(name)))?;
                answer.is_ok_and(|namespace| namespace.is_none_or(Live::is_terminating))
            }
            None => false,
        })
    }

    /// Asks whether the object would be accepted once `predecessor` is gone.
    pub(super) fn check_as_successor(&self, predecessor: &Live) -> Result<(Checked, Excuse), Halt> {
        if self.changing_definition()?.is_some() {
            return Ok((Checked::Schema, Excuse::default()));
        }
        let body = Arc::new(recreate::rehearsal(&self.body, predecessor));
        match self.answers.one(Question::Create(self.desired.target.clone(), body))? {
            Err(error) if !recreate::is_only_blocked_by(predecessor, error) => {
                Ok((Checked::None, self.excuse(error)?.ok_or_else(|| self.refusal("create a successor to", error))?))
            }
            _ => Ok((Checked::Server, Excuse::default())),
        }
    }

    fn succeed(&self, terminating: &Live) -> Result<Verdict, Halt> {
        let (checked, excuse) = self.check_as_successor(terminating)?;
        Ok(excuse.attach(self.creation(Prior::Terminating(terminating.clone()), checked, None)).into())
    }

    fn look_up(&self) -> Result<Option<&Live>, Halt> {
        let id = self.desired.id();
        let any_version = self.planner.inputs.observed.discovery.preferred(&id.kind);
        let Some(resource) = (if self.is_served() { Some(&self.desired.target.resource) } else { any_version }) else {
            return Ok(None);
        };
        let target = Target { resource: resource.clone(), id: id.clone() };
        self.answers.one(Question::Get(target))?.map_err(|error| self.refusal("read", error))
    }

    /// In another namespace only the schema means anything: not its objects, its quota or its admission rules.
    fn check_in_stand_in(&self) -> Result<(Checked, Excuse), Halt> {
        const STAND_IN: &str = "default";
        let target = Target::new(&self.desired.target.resource, Some(STAND_IN), &self.desired.id().name);
        let mut body = (*self.body).clone();
        json::set(&mut body, &["metadata", "namespace"], STAND_IN.into());
        match self.answers.one(Question::Create(target, Arc::new(body)))? {
            // Ports and addresses belong to the whole cluster, so a clash is real.
            Err(error) if matches!(error.status(), Some(400 | 422)) && !error.is_denied() => {
                Ok((Checked::Schema, self.excuse(error)?.ok_or_else(|| self.refusal("create", error))?))
            }
            Err(error) if !error.is_conflict() => Ok((Checked::None, Excuse::default())),
            _ => Ok((Checked::Schema, Excuse::default())),
        }
    }

    fn explain_refused_create(&self, error: &ApiError) -> Halt {
        match &self.desired.id().namespace {
            Some(name) if error.is_not_found() && error.message().starts_with("namespaces ") => {
                let problem = self.desired.problem(format!("the namespace {name} does not exist"));
                problem.hint("add its Namespace to the template, or create it first").into()
            }
            _ => self.refusal("create", error),
        }
    }

    fn creation(&self, prior: Prior, checked: Checked, result: Option<&Live>) -> Draft {
        let (inputs, target) = (self.planner.inputs, &self.desired.target);
        let mut change = Change { checked, ..Change::new(Action::Create, target) };
        if matches!(prior, Prior::Terminating(_)) {
            change.notes.push("an object of this name is terminating, and is awaited first".into());
        }
        let record = inputs.observed.inventory.as_ref().and_then(|inventory| inventory.job(&target.id));
        if self.runs() && matches!(record, Some(JobRecord::Due(_))) {
            change.notes.push("no earlier run of it was seen to succeed".into());
        }
        if inputs.options.bodies {
            // For these the server makes up names and selectors that the real create will not repeat.
            let result = result.filter(|_| !matches!(target.id.kind.parts(), ("", "Pod") | ("batch", "Job")));
            let mut shown =
                result.map_or_else(|| (*self.body).clone(), |result| super::update::content(result, target));
            service::hide_invented(&mut shown, &[&self.body]);
            change.delta = Some(diff::delta(Value::Null, shown, inputs.secrets));
        }
        let mut apply = self.apply(prior);
        apply.needs_grace = checked != Checked::Server && self.planner.definitions.contains_key(&target.id.kind);
        // What a chart invents, such as a first password, differs between any two plans.
        let mut stable = self.body.clone();
        for pointer in &self.desired.unstable {
            Arc::make_mut(&mut stable).pointer_mut(&pointer.replace("/stringData/", "/data/")).map(Value::take);
        }
        let fingerprint = Fingerprint::new(&stable, &[&self.body]);
        Step { change, target: target.clone(), operation: Operation::Apply(apply), fingerprint }.into()
    }
}
