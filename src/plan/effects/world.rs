//! The cluster before and after a plan, as far as its effects need to know it.
//!
//! A read whose answer is not in yet looks like one that failed, and is noted. So one pass finds all the questions of a
//! round, and its effects are thrown away.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use crate::model::kind::{CONFIG_MAP, SERVICE_ACCOUNT};
use crate::model::{ApiError, GroupKind, KindRef, Live, ObjectId, Query, Resource, Target};
use crate::plan::checks::dependents::Dependents;
use crate::plan::{Answers, Halt, Inputs, Operation, Plan, Question, Step, question};

/// Up to so many reads of one kind are cheaper than the list that has them all.
const FEW: usize = 8;

/// A step, by its index in the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StepIndex(pub usize);

/// Why something could not be read.
#[derive(Clone)]
pub struct Unreadable(pub String);

/// An object on either side of its step. `None` is that it does not exist.
pub struct Transition<'a> {
    pub index: StepIndex,
    pub step: &'a Step,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

pub struct World<'a> {
    pub inputs: Inputs<'a>,
    pub plan: &'a Plan,
    pub steps: Vec<&'a Step>,
    pub dependents: &'a Dependents,
    answers: &'a Answers,
    last_steps: BTreeMap<&'a ObjectId, StepIndex>,
    also_deleted: HashMap<&'a ObjectId, StepIndex>,
    /// For each step, the index of its phase. Those of the teardown come after the others.
    phases: Vec<usize>,
    open: RefCell<HashSet<Question>>,
}

impl<'a> World<'a> {
    pub fn new(inputs: Inputs<'a>, plan: &'a Plan, dependents: &'a Dependents, answers: &'a Answers) -> Self {
        let steps: Vec<_> = plan.steps().collect();
        let mut last_steps = BTreeMap::new();
        let mut also_deleted = HashMap::new();
        for (index, step) in steps.iter().enumerate() {
            last_steps.insert(&step.target.id, StepIndex(index));
            for id in step.change.also_deleted().chain(dependents.of(&step.target.id)) {
                also_deleted.entry(id).or_insert(StepIndex(index));
            }
        }
        let all_phases = plan.phases.iter().chain(&plan.teardown).enumerate();
        let phases = all_phases.flat_map(|(index, phase)| std::iter::repeat_n(index, phase.steps.len())).collect();
        Self { inputs, plan, steps, dependents, answers, last_steps, also_deleted, phases, open: RefCell::default() }
    }

    pub fn step(&self, index: StepIndex) -> &'a Step {
        self.steps[index.0]
    }

    pub fn indexed_steps(&self) -> impl Iterator<Item = (StepIndex, &'a Step)> {
        self.steps.iter().enumerate().map(|(index, step)| (StepIndex(index), *step))
    }

    /// Whether a run may wait for this object to be ready.
    pub fn can_await(&self, id: &ObjectId) -> bool {
        self.inputs.desired().find(id).and_then(|index| self.plan.members.get(&index)).is_some_and(|it| !it.is_held)
    }

    /// Whether a step begins only once a member is ready, by `--wait`, a wave or a dependency.
    pub fn awaits_before(&self, member: &ObjectId, step: StepIndex) -> bool {
        let Some(member) = self.inputs.desired().find(member) else { return false };
        let writes = &self.plan.phases;
        if self.phases[step.0] >= writes.len() {
            return self.inputs.options.wait || self.plan.awaited.contains(&member);
        }
        let mut seen = HashSet::new();
        let mut open = vec![self.phases[step.0]];
        while let Some(phase) = open.pop().map(|index| &writes[index]) {
            if phase.waits_for.contains(&member) {
                return true;
            }
            open.extend(phase.follows.iter().filter(|earlier| seen.insert(**earlier)));
        }
        false
    }

    pub fn transitions(&self, is_wanted: impl Fn(&GroupKind) -> bool) -> Vec<Transition<'a>> {
        let wanted = self.indexed_steps().filter(|(_, step)| is_wanted(&step.target.id.kind));
        wanted.map(|(index, _)| self.transition(index)).collect()
    }

    pub fn transition(&self, index: StepIndex) -> Transition<'a> {
        let step = self.step(index);
        let (before, after) = match &step.operation {
            Operation::Destroy(live) => (Some(live.body()), None),
            Operation::WriteRecord(_) | Operation::DeleteRecord(_) => (None, None),
            Operation::Release(live) => (Some(live.body()), Some(live.body())),
            Operation::Apply(apply) => (apply.prior.live().map(Live::body), Some(apply.result())),
        };
        Transition { index, step, before, after }
    }

    /// The objects of a kind in a namespace that have a step.
    pub fn planned(&self, kind: KindRef, namespace: Option<&str>) -> Vec<&'a ObjectId> {
        let first = ObjectId::new(kind, namespace, "");
        let later = self.last_steps.range::<ObjectId, _>(&first..).map(|(id, _)| *id);
        later.take_while(|id| id.kind == first.kind && id.namespace == first.namespace).collect()
    }

    /// The step that writes or deletes an object, directly or through a controller.
    pub fn step_of(&self, id: &ObjectId) -> Option<StepIndex> {
        self.last_steps.get(id).or(self.also_deleted.get(id)).copied()
    }

    /// Each object that is deleted, directly or through a controller, with the step that does it.
    pub fn deleted(&self) -> impl Iterator<Item = (&'a ObjectId, StepIndex)> {
        let own = self.indexed_steps().filter_map(|(index, step)| Some((&step.operation.deleted()?.id, index)));
        let others = self.also_deleted.iter().filter(|(id, _)| !self.last_steps.contains_key(*id));
        own.chain(others.map(|(id, index)| (*id, *index)))
    }

    pub fn is_deleted(&self, id: &ObjectId) -> bool {
        match self.last_steps.get(id) {
            Some(index) => self.step(*index).operation.deleted().is_some(),
            None => self.also_deleted.contains_key(id),
        }
    }

    pub fn before(&self, id: &ObjectId) -> Result<Option<Value>, Unreadable> {
        if let Some(live) = self.inputs.observed.live(id) {
            return Ok(Some(live.body()));
        }
        match (self.last_steps.get(id), self.inputs.stack.earlier.pending(id)) {
            (Some(index), _) => Ok(self.transition(*index).before),
            (None, Some(pending)) => Ok(Some(pending.result())),
            (None, None) => Ok(self.get(id)?.map(Live::body)),
        }
    }

    pub fn after(&self, id: &ObjectId) -> Result<Option<Value>, Unreadable> {
        match self.last_steps.get(id) {
            Some(index) => Ok(self.transition(*index).after),
            None if self.also_deleted.contains_key(id) => Ok(None),
            None => self.before(id),
        }
    }

    /// Whether an object is there only once the plan, or a set that it needs, has made it.
    pub fn will_be_created(&self, id: &ObjectId) -> bool {
        self.inputs.stack.earlier.creates(id) || self.last_steps.contains_key(id) && matches!(self.before(id), Ok(None))
    }

    pub fn is_made_by_kubernetes(&self, id: &ObjectId) -> bool {
        matches!((id.kind.to_ref(), id.name.as_str()), (SERVICE_ACCOUNT, "default") | (CONFIG_MAP, "kube-root-ca.crt"))
            || self.inputs.desired().stateful_set_using(id).is_some()
    }

    pub fn is_new_namespace(&self, name: &str) -> bool {
        name == self.inputs.set.namespace && !self.inputs.observed.namespace_exists
            || self.will_be_created(&ObjectId::of_namespace(name))
    }

    /// The live objects of a kind, in one namespace or in all.
    pub fn list(&self, kind: impl Into<GroupKind>, namespace: Option<&str>) -> Result<&'a [Live], Unreadable> {
        let Some(resource) = self.resource(&kind.into(), namespace)? else { return Ok(&[]) };
        self.list_at(resource, namespace)
    }

    pub fn list_at(&self, resource: &Arc<Resource>, namespace: Option<&str>) -> Result<&'a [Live], Unreadable> {
        let query = Query::new(resource, namespace);
        let all = match self.answers.many(Question::List(Query::new(resource, None))) {
            Ok(Ok(all)) => all,
            _ => self.read(Question::List(query.clone()), &format!("list {query}"))?,
        };
        Ok(question::in_namespace(all, query.namespace.as_deref()))
    }

    /// `None` until the answer is in.
    pub fn ask(&self, question: Question) -> Option<Result<&'a [Live], &'a ApiError>> {
        let answer = self.answers.many(question.clone()).ok();
        if answer.is_none() {
            self.open.borrow_mut().insert(question);
        }
        answer
    }

    pub fn why(&self, error: &ApiError, doing: &str) -> Unreadable {
        if error.is_forbidden() {
            return Unreadable(format!("you may not {doing}"));
        }
        Unreadable(format!("cannot {doing}: {}", self.inputs.secrets.scrub(error.message())))
    }

    /// Halts with the questions so far, if there are any. Many about one kind become one.
    pub fn finish(self) -> Result<(), Halt> {
        let mut questions = Vec::new();
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for question in self.open.into_inner() {
            let key = match &question {
                Question::Get(Target { resource, id }) => (resource.clone(), id.namespace.clone()),
                Question::List(query) => (query.resource.clone(), None),
                _ => {
                    questions.push(question);
                    continue;
                }
            };
            groups.entry(key).or_default().push(question);
        }
        for ((resource, namespace), group) in groups {
            let wider = Question::List(Query::new(&resource, namespace.as_deref()));
            let is_untried = self.answers.many(wider.clone()).is_err();
            questions.extend(if group.len() > FEW && is_untried { vec![wider] } else { group });
        }
        if questions.is_empty() { Ok(()) } else { Err(Halt::Ask(questions)) }
    }

    fn get(&self, id: &ObjectId) -> Result<Option<&'a Live>, Unreadable> {
        let namespace = id.namespace.as_deref();
        let Some(resource) = self.resource(&id.kind, namespace)? else { return Ok(None) };
        if let Ok(Ok(all)) = self.answers.many(Question::List(Query::new(resource, namespace))) {
            return Ok(all.binary_search_by(|live| live.id.cmp(id)).ok().map(|index| &all[index]));
        }
        let question = Question::Get(Target::new(resource, namespace, &id.name));
        Ok(self.read(question, &format!("read {id}"))?.first())
    }

    /// `None` if there can be no such object yet.
    fn resource(&self, kind: &GroupKind, namespace: Option<&str>) -> Result<Option<&'a Arc<Resource>>, Unreadable> {
        let discovery = &self.inputs.observed.discovery;
        match discovery.preferred(kind) {
            _ if namespace.is_some_and(|name| self.is_new_namespace(name)) => Ok(None),
            None if discovery.unlistable(kind).is_some() => {
                Err(Unreadable(format!("the cluster does not serve {kind} now")))
            }
            resource => Ok(resource),
        }
    }

    fn read(&self, question: Question, doing: &str) -> Result<&'a [Live], Unreadable> {
        self.ask(question).ok_or(Unreadable(String::new()))?.map_err(|error| self.why(error, doing))
    }
}
