//! A verdict on each object, reached in rounds of questions.

mod create;
mod jobs;
mod prerequisite;
mod prune;
mod replace;
mod service_conflicts;
mod update;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use self::jobs::Intent;
use super::owner::{Owner, Tool};
use super::{
    Answers, Apply, Desired, Found, Halt, Inputs, Operation, Plan, Prior, Question, Step, helm, restart, schedule,
};
use crate::model::{Action, ApiError, GroupKind, Live, ObjectId, Problem};

pub enum Verdict {
    Unchanged(Live),
    /// A Job that has run and gone, or a hook that is not due: neither made nor awaited.
    Dormant,
    Change(Box<Draft>),
    Refused(Vec<Problem>),
}

/// A step, before it has a place in the order.
pub struct Draft {
    pub step: Step,
    /// Desired objects that must be applied first, although the order of kinds does not say so.
    pub after: Vec<usize>,
    /// Departing members that must be gone first.
    pub blockers: Vec<ObjectId>,
    pub adopted_from: Option<Owner>,
}

impl From<Step> for Draft {
    fn from(step: Step) -> Self {
        Self { step, after: Vec::new(), blockers: Vec::new(), adopted_from: None }
    }
}

impl From<Draft> for Verdict {
    fn from(draft: Draft) -> Self {
        Self::Change(Box::new(draft))
    }
}

impl Verdict {
    pub fn draft(&self) -> Option<&Draft> {
        match self {
            Self::Change(draft) => Some(draft),
            _ => None,
        }
    }

    pub fn prior(&self) -> Option<&Prior> {
        match &self.draft()?.step.operation {
            Operation::Apply(Apply { prior, .. }) => Some(prior),
            _ => None,
        }
    }

    /// The live object that stays.
    pub fn survivor(&self) -> Option<&Live> {
        match (self, self.prior()) {
            (Self::Unchanged(live), _) | (_, Some(Prior::Updated { live, .. })) => Some(live),
            _ => None,
        }
    }
}

pub struct Planner<'a> {
    pub(super) inputs: Inputs<'a>,
    label: String,
    pub(super) places: HashMap<&'a ObjectId, usize>,
    /// The place of each desired CRD, by the kind that it defines.
    pub(super) definitions: HashMap<GroupKind, usize>,
    pub(super) webhooks: BTreeMap<String, ObjectId>,
    pub(super) departing: Vec<&'a Found>,
    /// One for each desired object, then one for each departing one.
    pub(super) verdicts: Vec<Option<Verdict>>,
    /// Decisions wait for one another in a circle, so each must assume that the other changes.
    deadlocked: bool,
}

/// One desired object under decision.
struct Subject<'a> {
    planner: &'a Planner<'a>,
    answers: &'a Answers,
    place: usize,
    desired: &'a Desired,
    /// The desired body, with its restart stamp.
    body: Arc<Value>,
}

impl<'a> Planner<'a> {
    pub fn new(inputs: Inputs<'a>) -> Self {
        let places: HashMap<_, _> =
            inputs.desired.iter().enumerate().map(|(place, desired)| (desired.id(), place)).collect();
        let members: Vec<_> = inputs.observed.members(inputs.set).collect();
        // One object can have two spellings, so what counts is the UID that the template still resolves to.
        let staying: HashSet<_> = members
            .iter()
            .filter(|found| places.contains_key(&found.live.id))
            .map(|found| &found.live.meta.uid)
            .collect();
        let departing: Vec<_> =
            members.iter().copied().filter(|found| !staying.contains(&found.live.meta.uid)).collect();
        let crds = inputs.desired.iter().enumerate().filter(|(_, desired)| desired.id().kind.is_crd());
        Self {
            inputs,
            label: inputs.set.label(),
            places,
            definitions: crds.map(|(place, crd)| (GroupKind::defined_by(&crd.body), place)).collect(),
            webhooks: prerequisite::webhooks(inputs.desired, &members),
            verdicts: std::iter::repeat_with(|| None).take(inputs.desired.len() + departing.len()).collect(),
            departing,
            deadlocked: false,
        }
    }

    /// The plan, or the questions that stand in its way.
    pub fn advance(&mut self, answers: &Answers) -> Result<Plan, Vec<Question>> {
        loop {
            let (mut questions, mut progressed) = (Vec::new(), false);
            for place in 0..self.verdicts.len() {
                if self.verdicts[place].is_none() {
                    match self.decide(place, answers) {
                        Ok(verdict) => self.verdicts[place] = Some(verdict),
                        Err(Halt::Refuse(problems)) => self.verdicts[place] = Some(Verdict::Refused(problems)),
                        Err(Halt::Ask(more)) => questions.extend(more),
                    }
                    progressed |= self.verdicts[place].is_some();
                }
            }
            if !questions.is_empty() {
                return Err(questions);
            }
            if self.verdicts.iter().all(Option::is_some) {
                let leftovers = self.helm_leftovers(answers)?;
                let mut plan = schedule::assemble(self);
                plan.warnings.extend(leftovers);
                return Ok(plan);
            }
            self.deadlocked = !progressed;
        }
    }

    fn decide(&self, place: usize, answers: &Answers) -> Result<Verdict, Halt> {
        let Some(desired) = self.inputs.desired.get(place) else {
            return self.depart(place - self.inputs.desired.len(), answers).map(Verdict::from);
        };
        Subject { planner: self, answers, place, desired, body: self.stamped(place)? }.decide()
    }

    /// Another object's verdict, once it has one.
    fn verdict(&self, place: usize) -> Result<Option<&Verdict>, Halt> {
        match &self.verdicts[place] {
            None if !self.deadlocked => Err(Halt::Ask(Vec::new())),
            verdict => Ok(verdict.as_ref()),
        }
    }

    fn changes(&self, place: usize) -> Result<bool, Halt> {
        Ok(!matches!(self.verdict(place)?, Some(Verdict::Unchanged(_) | Verdict::Dormant)))
    }

    fn stamped(&self, place: usize) -> Result<Arc<Value>, Halt> {
        let desired = &self.inputs.desired[place];
        let sources = &desired.links.restart_on;
        if sources.is_empty() {
            return Ok(desired.body.clone());
        }
        let mut uids = HashMap::new();
        for source in sources {
            uids.extend(
                self.verdict(*source)?.and_then(Verdict::survivor).map(|live| (*source, live.meta.uid.clone())),
            );
        }
        let mut body = (*desired.body).clone();
        restart::stamp(&mut body, self.inputs.desired, place, |source| uids.get(&source).cloned());
        if let Some(found) = self.inputs.observed.labelled.get(desired.id())
            && sources.iter().any(|source| self.is_hidden(self.inputs.desired[*source].id()))
        {
            restart::keep_stamp(&mut body, &found.live.body());
        }
        Ok(Arc::new(body))
    }

    /// Whether the user may not list what would show this object.
    fn is_hidden(&self, id: &ObjectId) -> bool {
        self.inputs
            .observed
            .forbidden
            .iter()
            .any(|(query, _)| query.resource.gvk.group_kind() == id.kind && query.namespace == id.namespace)
    }

    fn helm_leftovers(&self, answers: &Answers) -> Result<Vec<Problem>, Vec<Question>> {
        let owners = self.verdicts.iter().flatten().filter_map(|verdict| verdict.draft()?.adopted_from.as_ref());
        let releases: BTreeSet<_> = owners
            .filter(|owner| owner.tool == Tool::Helm)
            .filter_map(|owner| Some((&owner.name, owner.namespace.as_ref()?)))
            .collect();
        let warn = |(release, namespace): (&String, &String)| match helm::leftovers(
            release,
            namespace,
            self.inputs.desired,
            answers,
        ) {
            Ok(warning) => Ok(vec![warning]),
            Err(Halt::Refuse(problems)) => Ok(problems),
            Err(Halt::Ask(questions)) => Err(questions),
        };
        Ok(releases.into_iter().map(warn).collect::<Result<Vec<_>, _>>()?.concat())
    }
}

impl Subject<'_> {
    fn decide(&self) -> Result<Verdict, Halt> {
        let Planner { inputs, .. } = self.planner;
        if self.planner.is_hidden(self.desired.id()) {
            return Ok(self.unreadable());
        }
        if let Some(crd) = self.changing_definition()? {
            let problems = crate::schema::check_custom(&self.desired.manifest(), &inputs.desired[crd].body);
            if !problems.is_empty() {
                return Err(Halt::Refuse(problems));
            }
        }
        let live = inputs.observed.labelled.get(self.desired.id()).map(|found| &found.live);
        let doomed = self.namespace_is_to_come()?;
        let verdict = match live.filter(|live| !live.is_terminating() && !doomed) {
            Some(live) => self.existing(live)?,
            None if self.intent(None)? == Intent::Skip => Verdict::Dormant,
            None => self.create(live)?,
        };
        Ok(if let Verdict::Change(draft) = verdict { self.make_way(*draft)?.into() } else { verdict })
    }

    /// The object exists, as a member or as somebody else's.
    fn existing(&self, live: &Live) -> Result<Verdict, Halt> {
        let owner = self.foreign_owner(live)?;
        let mut verdict = match self.intent(Some(live))? {
            Intent::Skip => return Ok(Verdict::Dormant),
            Intent::RunAgain(reason) => self.run_again(live, reason)?,
            Intent::Apply => self.update(live, owner.as_ref())?,
        };
        if let (Verdict::Change(draft), Some(owner)) = (&mut verdict, owner) {
            draft.step.change.notes.insert(0, format!("adopted from {owner}"));
            draft.adopted_from = Some(owner);
        }
        Ok(verdict)
    }

    /// The ownership guard. `None` if the object is ours already.
    fn foreign_owner(&self, live: &Live) -> Result<Option<Owner>, Halt> {
        let Planner { inputs, label, .. } = self.planner;
        let id = &live.id;
        // With its managedFields reset, a member has only the label, as does a controller's copy.
        if live.label(crate::model::PART_OF) == Some(label)
            && (live.our_entry().is_some() || !live.may_inherit_labels())
        {
            return Ok(None);
        }
        let mut owner = Owner::of(live);
        if owner.tool == Tool::Helm && owner.name.is_empty() {
            // A hook carries no mark of its release.
            owner.name = self.desired.release.clone().unwrap_or_default();
        }
        let home = id.namespace.as_deref().and_then(|name| inputs.observed.labelled.get(&ObjectId::of_namespace(name)));
        let comes_with_our_namespace = home.is_some() && super::owner::is_stock(live) && owner.tool == Tool::Unknown;
        if comes_with_our_namespace {
            return Ok(Some(owner));
        }
        if owner.tool == Tool::Set {
            self.name_set(&mut owner)?;
        }
        if inputs.options.adopt.iter().any(|claim| claim.covers(&owner)) {
            return Ok(Some(owner));
        }
        let problem = self.desired.problem(format!("{id} exists and is not ours: it belongs to {owner}"));
        Err(problem.hint(format!("take it over with {}, or rename it", owner.flag())).into())
    }

    /// A label is a hash, so a set's name has to come from its parent, if that is in sight.
    fn name_set(&self, owner: &mut Owner) -> Result<(), Halt> {
        let parents = super::Inventory::parent(self.planner.inputs.set).resource;
        let selector = format!("{}={}", super::Inventory::PARENT_LABEL, owner.name);
        for namespace in [None, self.desired.id().namespace.as_deref()] {
            let query = crate::model::Query::new(&parents, namespace).labels(&selector).metadata_only();
            if let Ok(Some(parent)) = self.answers.one(Question::List(query))? {
                owner.name = parent.id.name.strip_prefix("kubeplan.").unwrap_or(&parent.id.name).into();
                owner.namespace.clone_from(&parent.id.namespace);
                break;
            }
        }
        Ok(())
    }

    /// The place of this object's CRD, if the template creates that or changes its spec.
    fn changing_definition(&self) -> Result<Option<usize>, Halt> {
        let Some(&crd) = self.planner.definitions.get(&self.desired.id().kind) else { return Ok(None) };
        let keeps_spec = |draft: &Draft| {
            let mut edits = draft.step.change.delta.iter().flat_map(|delta| &delta.patch.0);
            draft.step.change.action == Action::Update
                && edits.all(|edit| edit.path().as_str().starts_with("/metadata"))
        };
        let only_relabelled = self.planner.verdict(crd)?.and_then(Verdict::draft).is_some_and(keeps_spec);
        Ok((self.planner.changes(crd)? && !only_relabelled).then_some(crd))
    }

    fn is_served(&self) -> bool {
        !self.planner.definitions.contains_key(&self.desired.id().kind)
            || self.planner.inputs.observed.discovery.find(&self.desired.target.resource.gvk).is_some()
    }

    /// The server's refusal, traced to the line that caused it.
    fn refusal(&self, verb: &str, error: &ApiError) -> Halt {
        let problem = error.scrubbed(self.planner.inputs.secrets).problem(format!("{verb} {}", self.desired.id()));
        self.desired.locate(problem, &error.field()).into()
    }

    fn apply(&self, prior: Prior) -> Apply {
        Apply { desired: self.place, body: self.body.clone(), prior, needs_grace: false }
    }
}
