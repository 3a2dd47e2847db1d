//! A cluster that holds one set, and checks no write.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::kinds::storage;
use crate::model::kind::{CLUSTER_ROLE, ROLE};
use crate::model::{
    ApiError, Certainty, Code, Discovery, Effect, EffectType, Found, Gvk, KubeContext, Live, MANAGER, ObjectId,
    Problems, Secrets, SetId, json,
};
use crate::plan::fields::restart;
use crate::plan::{Answers, DesiredObjects, Observed, Plan, Question, Server};

pub struct Model {
    pub observed: Observed,
    /// Those of both versions.
    pub secrets: Secrets,
    /// What all the models of the cluster hold.
    pub cluster: Arc<BTreeMap<ObjectId, Live>>,
    /// Those that its StatefulSets have made.
    pvcs: BTreeMap<ObjectId, Live>,
}

/// A model, while a plan for these objects is made against it.
impl Server for (&Model, &DesiredObjects) {
    type Error = Problems;

    async fn answer(&self, questions: Vec<Question>, answers: &mut Answers) -> Result<(), Problems> {
        let (model, desired) = *self;
        answers.insert_all(questions, &model.observed.discovery, |question| model.answer(question, desired));
        Ok(())
    }
}

impl Model {
    pub fn empty(set: &SetId, discovery: Discovery) -> Self {
        let observed = Observed {
            label: set.label(),
            kube_context: KubeContext::placeholder(),
            discovery,
            read_at: Default::default(),
            inventory: None,
            namespace_exists: true,
            terminating_namespaces: [].into(),
            labelled: [].into(),
            forbidden: Vec::new(),
        };
        Self { observed, secrets: Secrets::default(), cluster: Arc::default(), pvcs: BTreeMap::new() }
    }

    /// Takes the plan of a first install to have succeeded. UIDs key the stamps of `restart-on`, so `salt` must be secret.
    pub fn install(&mut self, plan: Plan, desired: &DesiredObjects, salt: &str) {
        let uid = |id: &ObjectId| format!("{salt}/{}", id.full_name());
        for step in plan.steps() {
            let Some(apply) = step.apply().filter(|apply| !apply.cleanup.on_success) else { continue };
            let target = step.target.clone();
            let mut body = (*apply.body).clone();
            if desired[apply.desired].restarts() {
                restart::stamp(&mut body, desired, apply.desired, |source| Some(uid(desired[source].id())));
            }
            for mut pvc in storage::expected_pvcs(&body) {
                let uid = uid(&target.id) + json::text(&pvc["metadata"]["name"]);
                json::set(&mut pvc, &["metadata", "uid"], uid.into());
                self.pvcs.extend(Live::predicted(&Gvk::of(&pvc), &pvc).map(|live| (live.id.clone(), live)));
            }
            if let Some(live) = Live::predicted(&target.resource.gvk, &stored(body, &target.id, uid(&target.id))) {
                self.observed.labelled.insert(target.id.clone(), Found { target, live });
            }
        }
        self.pvcs.retain(|id, _| !self.observed.labelled.contains_key(id));
        self.observed.inventory = Some(plan.inventory_after);
    }

    pub fn objects(&self) -> impl Iterator<Item = &Live> {
        self.observed.labelled.values().map(|found| &found.live).chain(self.pvcs.values())
    }

    fn live(&self, id: &ObjectId) -> Option<&Live> {
        self.observed.live(id).or_else(|| self.cluster.get(id))
    }

    fn answer(&self, question: &Question, desired: &DesiredObjects) -> Result<Vec<Live>, ApiError> {
        let refusal = |status, message: &str| ApiError::Refused { status, message: message.into(), causes: Vec::new() };
        match question {
            Question::Get(target) => {
                let id = &target.id;
                let live = self.live(id);
                let is_known = live.is_some() || desired.has(id) || !desired.hooks_named(id).is_empty();
                // To take `cluster-admin` for absent would hide what a binding to it grants.
                if !is_known && matches!(id.kind.to_ref(), ROLE | CLUSTER_ROLE) {
                    return Err(refusal(503, "no cluster is asked"));
                }
                Ok(Vec::from_iter(live.cloned()))
            }
            Question::Latest(seen) => Ok(Vec::from_iter(self.live(&seen.target.id).cloned())),
            Question::List(query) | Question::Dependents(query) => {
                let kind = query.resource.gvk.group_kind();
                let is_listed =
                    |id: &ObjectId| id.kind == kind && (query.namespace.is_none() || query.namespace == id.namespace);
                if query.labels.is_some() {
                    return Ok(Vec::new());
                }
                let later = self.cluster.range(ObjectId::new(kind.clone(), query.namespace.as_deref(), "")..);
                Ok(later.take_while(|(id, _)| is_listed(id)).map(|(_, live)| live.clone()).collect())
            }
            Question::Definition(_) => Ok(Vec::new()),
            // A user who may not make dry runs gets the same plan: unchecked, with diffs that are computed locally.
            _ => Err(refusal(403, "a preview cannot write resource \"any\"")),
        }
    }
}

/// `body` as a server would hold it after our apply, but for its defaults.
fn stored(mut body: Value, id: &ObjectId, uid: String) -> Value {
    let mut owned = fields(&body);
    for path in [&["f:apiVersion"][..], &["f:kind"], &["f:metadata", "f:name"], &["f:metadata", "f:namespace"]] {
        json::remove(&mut owned, path);
    }
    let entry = json!({"manager": MANAGER, "operation": "Apply", "apiVersion": body["apiVersion"], "fieldsV1": owned});
    json::set(&mut body, &["metadata", "managedFields"], json!([entry]));
    json::set(&mut body, &["metadata", "uid"], uid.into());
    if id.kind.is_job() {
        json::set(&mut body, &["status", "conditions"], json!([{"type": "Complete", "status": "True"}]));
    }
    body
}

/// With nobody else to own an item, every list can be owned whole.
fn fields(value: &Value) -> Value {
    Value::Object(json::entries(value).map(|(name, inner)| (format!("f:{name}"), fields(inner))).collect())
}

/// For a plan against a model. The report says once that no cluster was asked.
pub fn drop_unknown(plan: &mut Plan) {
    plan.warnings.retain(|warning| warning.code != Code::Unchecked);
    let is_grave = |effect: &Effect| matches!(effect.r#type, EffectType::Access | EffectType::DataLoss);
    for step in plan.steps_mut() {
        step.change.effects.retain(|effect| effect.certainty != Certainty::Unknown || is_grave(effect));
    }
}

/// What neither version of the template has may well exist in the real cluster.
pub fn drop_outside_references(plan: &mut Plan, observed: &Observed) {
    let planned: Vec<_> = plan.steps().map(|step| step.target.id.clone()).collect();
    let is_ours = |id: &ObjectId| observed.live(id).is_some() || planned.contains(id);
    let is_true = |effect: &Effect| effect.r#type != EffectType::BrokenReference || effect.objects.iter().all(is_ours);
    for step in plan.steps_mut() {
        step.change.effects.retain(is_true);
    }
}
