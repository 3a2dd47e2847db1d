//! A template, a cluster and canned answers, and the plan that comes of them as one line.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::FutureExt;
use serde_json::{Value, json};

use super::objects::{Edit, applied, other_set, set};
use crate::model::rejection::QuotedValues;
use crate::model::{
    ApiError, Change, Discovery, Found, Gvk, HelmRelease, KubeContext, Live, Manifest, ObjectId, PART_OF, Problem,
    Problems, Query, ReleaseId, Rendered, Resource, Secrets, SetId, Target,
};
use crate::plan::scope::{self, RunProgress};
use crate::plan::{
    Answers, Goal, Inputs, Inventory, JobRecord, ObjectOwners, Observed, Options, Plan, Question, ReleaseKey, Rollback,
    Server, StackContext, StackMembership, Step, migrate, plan_set, resolve, resolve_delete_hooks, resolve_rollback,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    List,
    Create,
    Update,
    Delete,
}

#[derive(Clone, Default)]
pub struct Case {
    template: Vec<Value>,
    deletes: bool,
    rollback: Option<Arc<Rollback>>,
    /// The template of the set `other` in the same Stack. The inner `None` is that it cannot be rendered.
    other_set: Option<Option<Vec<Value>>>,
    needs: BTreeMap<String, BTreeSet<String>>,
    /// The chart and the values of every release.
    inputs: &'static str,
    inventory: Option<Inventory>,
    live: Vec<Value>,
    options: Options,
    /// The verb, the name of the object (or for a list, the plural), and the answer.
    refusals: Vec<(Verb, &'static str, ApiError)>,
    jobs: Vec<(ObjectId, JobRecord)>,
    /// The name of an object that is gone when it is read a second time.
    vanishing: Option<&'static str>,
    stale_groups: BTreeSet<String>,
}

pub fn sync(template: impl IntoIterator<Item = Value>) -> Case {
    Case { template: template.into_iter().collect(), ..Case::default() }
}

pub fn delete() -> Case {
    sync([]).deleting()
}

/// Each row is a name, a case and its [`Case::outline`].
#[track_caller]
pub fn check<const N: usize>(table: [(&str, Case, &str); N]) {
    for (name, case, expected) in table {
        assert_eq!(case.outline(), expected, "{name}");
    }
}

impl Case {
    /// Objects that an earlier sync of the set applied.
    pub fn members(self, objects: impl IntoIterator<Item = Value>) -> Self {
        self.others(objects.into_iter().map(applied))
    }

    /// Objects in the cluster, just as they are given.
    pub fn others(mut self, objects: impl IntoIterator<Item = Value>) -> Self {
        self.live.extend(objects);
        self
    }

    /// Deletes the set, with the delete hooks of the template.
    pub fn deleting(self) -> Self {
        Self { deletes: true, ..self }
    }

    /// The template is that of a revision, since which the set has `created` these.
    pub fn rolling_back(self, created: BTreeSet<ObjectId>) -> Self {
        Self {
            rollback: Some(
                Rollback::ToRevision { not_installed: BTreeSet::new(), created, made_up: BTreeSet::new() }.into(),
            ),
            ..self
        }
    }

    /// What takes this sync back, if it has failed once it had begun the steps of these objects, and left these members.
    pub fn undone(&self, begun: &[&str], members: impl IntoIterator<Item = Value>) -> Self {
        let now = sync([]).members(members);
        let (observed, plan) = self.planned();
        let goal = self.goal(&set(), &observed.discovery).unwrap();
        let inputs = Inputs {
            set: &set(),
            goal: &goal,
            observed: &observed,
            options: &self.options,
            secrets: &Secrets::default(),
            stack: &StackContext::default(),
        };
        let (rendered, rollback) = scope::undo(inputs, &plan, &(begun, &now), None);
        let template = rendered.manifests.into_iter().map(|manifest| manifest.body).collect();
        Self { template, rollback: Some(rollback.into()), ..now }
    }

    pub fn beside(self, template: Option<Vec<Value>>) -> Self {
        Self { other_set: Some(template), ..self }
    }

    pub fn needing(mut self, include: &str, needed: &str) -> Self {
        self.needs.entry(include.into()).or_default().insert(needed.into());
        self
    }

    pub fn with_inputs(self, inputs: &'static str) -> Self {
        Self { inputs, ..self }
    }

    pub fn with_inventory(self, inventory: Inventory) -> Self {
        Self { inventory: Some(inventory), ..self }
    }

    pub fn options(mut self, edit: impl FnOnce(&mut Options)) -> Self {
        edit(&mut self.options);
        self
    }

    pub fn refusing(mut self, verb: Verb, name: &'static str, status: u16, message: &str) -> Self {
        self.refusals.push((verb, name, error(status, message)));
        self
    }

    /// The server does not let `name` be updated in place.
    pub fn immutable(self, name: &'static str) -> Self {
        self.refusing(Verb::Update, name, 422, "spec: field is immutable")
    }

    /// Somebody deletes `name` between its first read and its dry run.
    pub fn vanishing(self, name: &'static str) -> Self {
        Self { vanishing: Some(name), ..self.refusing(Verb::Update, name, 409, "uid mismatch") }
    }

    /// The API server of this group does not answer.
    pub fn with_api_down(mut self, group: &str) -> Self {
        self.stale_groups.insert(group.into());
        self
    }

    pub fn job_record(mut self, job: &Value, record: JobRecord) -> Self {
        self.jobs.push((Live::from_json(job).id.clone(), record));
        self
    }

    /// The phases, as in `create a, update b | destroy c`, or else the errors, as in `refused: max-deletes`.
    pub fn outline(&self) -> String {
        let plan = self.plan();
        if !plan.errors.is_empty() {
            return format!("refused: {}", plan.errors.iter().map(code_and_name).collect::<Vec<_>>().join(", "));
        }
        let mut phases = Vec::new();
        for phase in plan.phases.iter().chain(&plan.teardown) {
            let awaited = phase.waits_for.iter().map(|index| format!("await {}", plan.members[index].target.id.name));
            let verb = |change: &Change| change.hook.map_or(change.action.name().into(), |event| event.to_string());
            let steps = phase.steps.iter().map(|step| format!("{} {}", verb(&step.change), step.target.id.name));
            let cleaned = phase.cleans_up.iter().map(|id| format!("clean {}", id.name));
            phases.push(awaited.chain(steps).chain(cleaned).collect::<Vec<_>>().join(", "));
        }
        phases.join(" | ")
    }

    pub fn plan(&self) -> Plan {
        self.planned().1
    }

    pub fn planned(&self) -> (Observed, Plan) {
        let mut observed = self.observed();
        let goal = match self.goal(&set(), &observed.discovery) {
            Ok(goal) => Arc::new(goal),
            Err(Problems(errors)) => return (observed, Plan { errors, ..Plan::default() }),
        };
        let stack = &self.stack(&goal, &observed.discovery);
        let before = observed.clone();
        let inputs = Inputs {
            set: &set(),
            goal: &goal,
            observed: &before,
            options: &self.options,
            secrets: &Secrets::default(),
            stack,
        };
        observed.inventory = migrate(inputs).or(observed.inventory);
        let planned =
            plan_set(Inputs { observed: &observed, ..inputs }, None, self, &mut Answers::default()).now_or_never();
        (
            observed,
            planned.unwrap().map_or_else(|Problems(errors)| Plan { errors, ..Plan::default() }, |(_, plan)| plan),
        )
    }

    fn stack(&self, own: &Arc<Goal>, discovery: &Discovery) -> StackContext {
        let Some(template) = &self.other_set else { return StackContext::default() };
        let goal = template.clone().map(|objects| Arc::new(sync(objects).goal(&other_set(), discovery).unwrap()));
        let (mut owners, _) = ObjectOwners::of([(&other_set(), goal.as_ref(), true), (&set(), Some(own), true)]);
        owners.is_sync = !self.deletes;
        StackContext { membership: Some(StackMembership::default()), owners: owners.into(), ..StackContext::default() }
    }

    /// An object belongs to the chart that its label `chart` names, and to the include of that name.
    fn goal(&self, id: &SetId, discovery: &Discovery) -> Result<Goal, Problems> {
        let mut rendered = Rendered { needs: self.needs.clone(), ..Rendered::default() };
        for body in &self.template {
            let include = body["metadata"]["labels"]["chart"].as_str().map(String::from);
            let release = include.clone().map(|name| ReleaseId { namespace: set().namespace, name });
            if let Some(id) = release.clone().filter(|id| rendered.releases.iter().all(|other| other.id != *id)) {
                let exists = self.live.iter().any(|live| live["metadata"]["labels"]["chart"] == *id.name);
                let installed = self
                    .inventory
                    .as_ref()
                    .and_then(|inventory| Some(inventory.release(&ReleaseKey::Chart(id.clone()))?.installed));
                let inputs = self.inputs.into();
                rendered.releases.push(HelmRelease {
                    is_install: !installed.unwrap_or(exists),
                    inputs,
                    ..HelmRelease::new(id)
                });
            }
            rendered.manifests.push(Manifest { release, include, ..Manifest::from_json(body.clone()) });
        }
        if self.deletes {
            return resolve_delete_hooks(rendered, id, discovery).map(Goal::Delete);
        }
        match &self.rollback {
            Some(rollback) => Ok(Goal::Rollback(resolve_rollback(rendered, id, discovery)?, rollback.clone())),
            None => resolve(rendered, id, discovery).map(Goal::Sync),
        }
    }

    /// The cluster serves the kinds that the case speaks of.
    fn observed(&self) -> Observed {
        let set = set();
        let label = set.label();
        let objects = self
            .template
            .iter()
            .filter(|object| object["kind"] != "Unserved")
            .chain(&self.live)
            .chain(self.other_set.iter().flatten().flatten());
        let resources: Vec<_> = objects.map(resource).collect();
        let groups = resources.iter().map(|resource| resource.gvk.group.clone()).collect();
        let discovery =
            Discovery { resources, groups, stale_groups: self.stale_groups.clone(), ..Discovery::default() };
        let mut observed = Observed {
            label,
            kube_context: KubeContext { name: Some("test".into()), kubeconfig: None },
            discovery,
            read_at: "2026-01-01T00:00:00Z".parse().unwrap(),
            inventory: self.inventory.clone(),
            namespace_exists: true,
            terminating_namespaces: [].into(),
            labelled: [].into(),
            forbidden: Vec::new(),
        };
        for object in self.live.iter().filter(|object| object["metadata"]["labels"][PART_OF] == *set.label()) {
            let live = Live::from_json(object);
            let target = Target { resource: resource(object), id: live.id.clone() };
            observed.inventory.get_or_insert_with(with_no_records).add(&set, &live.id);
            observed.labelled.insert(live.id.clone(), Found { target, live });
        }
        for (id, record) in &self.jobs {
            observed.inventory.get_or_insert_with(with_no_records).record_job(id, record.clone());
        }
        observed
    }

    fn answer(&self, question: &Question) -> Result<Vec<Live>, ApiError> {
        let find = |target: &Target| self.live.iter().map(Live::from_json).find(|live| live.id == target.id);
        match question {
            Question::Definition(_) | Question::AdmitPod(..) => Ok(Vec::new()),
            Question::Get(target) => Ok(Vec::from_iter(find(target))),
            Question::Latest(seen) if self.vanishing == Some(&seen.target.id.name) => Ok(Vec::new()),
            Question::Latest(seen) => Ok(Vec::from_iter(find(&seen.target))),
            Question::List(query) | Question::Dependents(query) => self.list(query),
            Question::Discovery | Question::User => Ok(Vec::new()),
            Question::Apply(target, _) => self.refusal(Verb::Update, &target.id.name).map(|()| Vec::new()),
            Question::ApplyNew { target, body, .. } | Question::Create(target, body) => {
                self.refusal(Verb::Create, &target.id.name)?;
                if find(target).is_some() { Err(error(409, "it exists")) } else { Ok(vec![Live::from_json(body)]) }
            }
            Question::ApplyOver(seen, body) => {
                self.refusal(Verb::Update, &seen.target.id.name)?;
                Ok(vec![Live::from_json(&(**body).clone().with(json!({"metadata": {"uid": seen.uid}})))])
            }
            Question::Patch(seen, patch) => {
                let mut body = find(&seen.target).unwrap().body();
                json_patch::patch(&mut body, &patch.0).unwrap();
                Ok(vec![Live::from_json(&body)])
            }
            Question::Delete(seen) => self.refusal(Verb::Delete, &seen.target.id.name).map(|()| Vec::new()),
        }
    }

    fn list(&self, query: &Query) -> Result<Vec<Live>, ApiError> {
        self.refusal(Verb::List, &query.resource.plural)?;
        let matches = |live: &Live| {
            live.gvk == query.resource.gvk && (query.namespace.is_none() || query.namespace == live.id.namespace)
        };
        Ok(self.live.iter().map(Live::from_json).filter(matches).collect())
    }

    fn refusal(&self, verb: Verb, name: &str) -> Result<(), ApiError> {
        match self.refusals.iter().find(|refusal| refusal.0 == verb && refusal.1 == name) {
            Some((.., error)) => Err(error.clone()),
            None => Ok(()),
        }
    }
}

impl Server for Case {
    type Error = Problems;

    async fn answer(&self, questions: Vec<Question>, answers: &mut Answers) -> Result<(), Problems> {
        answers.insert_all(questions, &self.observed().discovery, |question| self.answer(question));
        Ok(())
    }
}

/// The names of the objects whose steps have begun, and the cluster afterwards.
impl RunProgress for (&[&str], &Case) {
    fn has_begun(&self, step: &Step) -> bool {
        self.0.contains(&&*step.target.id.name)
    }

    fn answer(&self, id: &ObjectId) -> Option<Live> {
        self.1.live.iter().map(Live::from_json).find(|live| live.id == *id && self.0.contains(&&*id.name))
    }
}

/// The migration then makes those of its releases.
fn with_no_records() -> Inventory {
    Inventory { predates_releases: true, ..Inventory::default() }
}

fn resource(object: &Value) -> Arc<Resource> {
    let gvk = Gvk::of(object);
    let namespaced = object["metadata"]["namespace"].is_string();
    Arc::new(Resource { plural: gvk.kind.to_lowercase() + "s", gvk, namespaced, has_status: true, stored: true })
}

fn error(status: u16, message: &str) -> ApiError {
    ApiError::from_response(status, json!({"message": message}).to_string().as_bytes(), QuotedValues::KeepShort)
}

fn code_and_name(problem: &Problem) -> String {
    let code = json!(problem.code).as_str().unwrap().to_owned();
    problem.object.as_ref().map_or(code.clone(), |id| format!("{code} {}", id.name))
}
