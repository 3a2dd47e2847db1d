//! What the garbage collector deletes because the plan deletes its owners.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;

use crate::kinds::{cascade, secret};
use crate::model::kind::{CRON_JOB, POD_TEMPLATE, SERVICE_ACCOUNT};
use crate::model::words::some_of;
use crate::model::{Code, GroupKind, Live, Note, ObjectId, OwnerReference, Problem, Query, Rejection, Target};
use crate::plan::question::NotFound;
use crate::plan::{Answers, Halt, Inputs, Plan, Question};

/// Beyond this many namespaces, one list of the whole cluster is cheaper.
pub const FEW_NAMESPACES: usize = 10;

#[derive(Default)]
pub struct Dependents {
    /// For each step that deletes an object, what goes with that, directly or not.
    by_step: BTreeMap<ObjectId, Vec<Live>>,
    /// Each object that goes, by UID, the steps' own included.
    deleted: HashMap<String, ObjectId>,
    /// The kinds that could not be searched.
    unlisted: BTreeSet<String>,
}

impl Dependents {
    pub fn find(inputs: Inputs, plan: &Plan, answers: &Answers) -> Result<Self, Halt> {
        let mut found = Self::default();
        let roots: Vec<_> = plan.steps().filter_map(|step| step.operation.deleted()).collect();
        if roots.is_empty() {
            return Ok(found);
        }
        found.deleted.extend(roots.iter().map(|live| (live.meta.uid.clone(), live.id.clone())));
        let staying = plan.owners_afterwards();
        let mut by_owner: HashMap<ObjectId, Vec<&Live>> = HashMap::new();
        for live in found.search(&roots, inputs, answers)? {
            // Those that stay are for the guard, which knows how the plan changes their ownerReferences.
            let is_released_token = live.meta.owner_references.is_empty() && !inputs.desired().has(&live.id);
            if !live.is_terminating() && (is_released_token || !staying.contains_key(&live.id)) {
                for owner in named_owners(inputs, live).map(|owner| owner.id).chain(account_of_token(live)) {
                    by_owner.entry(owner).or_default().push(live);
                }
            }
        }
        // What a step takes with it in other ways, such as the instances of a CRD, can be an owner too.
        let mut gone: HashSet<_> = plan.steps().flat_map(|step| step.change.also_deleted()).collect();
        gone.extend(roots.iter().map(|live| &live.id));
        for step in plan.steps() {
            let mut queue: Vec<_> = step.operation.deleted().map(|live| &live.id).into_iter().collect();
            queue.extend(step.change.also_deleted());
            while let Some(owner) = queue.pop() {
                for &live in by_owner.get(owner).into_iter().flatten() {
                    if !found.deleted.contains_key(&live.meta.uid) && is_orphan(inputs, live, &gone, answers)? {
                        found.deleted.insert(live.meta.uid.clone(), live.id.clone());
                        found.by_step.entry(step.target.id.clone()).or_default().push(live.clone());
                        gone.insert(&live.id);
                        queue.push(&live.id);
                    }
                }
            }
        }
        Ok(found)
    }

    /// Each dependent, after the object whose step it goes with.
    pub fn all(&self) -> impl Iterator<Item = (&ObjectId, &Live)> {
        self.by_step.iter().flat_map(|(step, dependents)| dependents.iter().map(move |live| (step, live)))
    }

    pub fn deleted(&self, uid: &str) -> Option<&ObjectId> {
        self.deleted.get(uid)
    }

    /// Whether objects of this kind could not be searched somewhere.
    pub fn may_lack(&self, kind: &GroupKind) -> bool {
        self.unlisted.contains(&kind.to_string())
    }

    /// What goes with the object of one step.
    pub fn of(&self, id: &ObjectId) -> impl Iterator<Item = &ObjectId> {
        self.by_step.get(id).into_iter().flatten().map(|live| &live.id)
    }

    /// Names them in the notes of their steps, and warns of what could not be searched.
    pub fn add_to(&self, plan: &mut Plan) {
        let named: HashSet<_> = plan.steps().flat_map(|step| step.change.also_deleted()).cloned().collect();
        for step in plan.steps_mut() {
            let dependents = self.by_step.get(&step.target.id).into_iter().flatten();
            let notable = dependents.filter(|live| !cascade::is_disposable(&live.id.kind) && !is_run_of_cron_job(live));
            let ids: BTreeSet<_> = notable.map(|live| live.id.clone()).filter(|id| !named.contains(id)).collect();
            if !ids.is_empty() {
                step.change.notes.push(Note::DeletesDependents(ids.into_iter().collect()));
            }
        }
        plan.has_unknown_dependents = !self.unlisted.is_empty();
        // The rerun of a Job is routine, and not worth a warning that most users can do nothing about.
        if plan.has_unknown_dependents && plan.losses() > 0 {
            let message = format!(
                "the garbage collector may delete more than the plan shows, since these could not be listed: {}",
                some_of(&Vec::from_iter(&self.unlisted))
            );
            let hint = "an object of these kinds goes too if all its ownerReferences name objects that are deleted";
            plan.warnings.push(Problem::new(Code::Unchecked, message).hint(hint));
        }
    }

    /// The objects with an owner, wherever `roots` can own any. Pods and the like are many, so they are listed only
    /// where something else names one as its owner.
    fn search<'a>(&mut self, roots: &[&Live], inputs: Inputs, answers: &'a Answers) -> Result<Vec<&'a Live>, Halt> {
        let discovery = answers.discovery()?;
        self.unlisted.extend(discovery.stale_storage_groups().cloned());
        let namespaces: BTreeSet<_> = roots.iter().filter_map(|live| live.id.namespace.as_deref()).collect();
        let is_cluster_wide = roots.iter().any(|live| live.id.namespace.is_none());
        let mut queries = Vec::new();
        for resource in discovery.stored_kinds().filter(|resource| resource.namespaced || is_cluster_wide) {
            let kind = resource.gvk.group_kind();
            if cascade::is_disposable(&kind) || kind == POD_TEMPLATE {
                continue;
            }
            if is_cluster_wide || namespaces.len() > FEW_NAMESPACES {
                queries.push(Query::new(resource, None).metadata_only());
            } else {
                queries.extend(namespaces.iter().map(|it| Query::new(resource, Some(it)).metadata_only()));
            }
        }
        let mut objects = Vec::new();
        let mut links = HashSet::new();
        while !queries.is_empty() {
            answers.require(queries.iter().cloned().map(Question::Dependents))?;
            for query in std::mem::take(&mut queries) {
                let error = match answers.many(Question::Dependents(query.clone()))? {
                    Ok(found) => {
                        objects.extend(found);
                        let owners = found.iter().flat_map(|live| disposable_owners(inputs, live));
                        queries.extend(owners.filter(|query| links.insert(query.clone())));
                        continue;
                    }
                    Err(error) => error,
                };
                if error.is_forbidden() && query.resource.namespaced && query.namespace.is_none() {
                    queries.extend(namespaces.iter().map(|it| Query::new(&query.resource, Some(it)).metadata_only()));
                    if !is_cluster_wide {
                        continue;
                    }
                }
                if error.is_not_found() && answers.why_not_found(&query.resource)? != NotFound::Unexplained {
                    continue;
                }
                // Pruning has to work with rights to the members alone, and while somebody else's operator is down.
                let is_tolerated = error.is_forbidden() || error.rejection() == Rejection::ConversionWebhookDown;
                if !is_tolerated && !inputs.options.allow_cascade {
                    let problem =
                        error.problem(format!("list {query}, to see what the garbage collector would delete"));
                    return Err(problem.hint("run again, or add --allow-cascade to go ahead unchecked").into());
                }
                self.unlisted.insert(query.resource.gvk.group_kind().to_string());
            }
        }
        Ok(objects)
    }
}

fn named_owners(inputs: Inputs, live: &Live) -> impl Iterator<Item = Target> {
    live.meta.owner_references.iter().filter_map(move |reference| owner_target(inputs, &live.id, reference))
}

fn account_of_token(live: &Live) -> Option<ObjectId> {
    let name = live.annotation(secret::ACCOUNT_NAME)?;
    live.id.kind.is_secret().then(|| ObjectId::new(SERVICE_ACCOUNT, live.id.namespace.as_deref(), name))
}

/// The lists that show its owners among the Pods and the like.
fn disposable_owners(inputs: Inputs, live: &Live) -> Vec<Query> {
    let owners = named_owners(inputs, live).filter(|owner| cascade::is_disposable(&owner.id.kind));
    owners.map(|owner| Query::new(&owner.resource, owner.id.namespace.as_deref()).metadata_only()).collect()
}

/// Whether nothing holds it once the objects `gone` are.
fn is_orphan(inputs: Inputs, live: &Live, gone: &HashSet<&ObjectId>, answers: &Answers) -> Result<bool, Halt> {
    if account_of_token(live).is_some_and(|account| gone.contains(&account)) {
        return Ok(true);
    }
    for reference in &live.meta.owner_references {
        let is_gone = owner_target(inputs, &live.id, reference).is_some_and(|owner| gone.contains(&owner.id));
        if !is_gone && lost_owner(inputs, &live.id, reference, answers)?.is_none() {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_run_of_cron_job(live: &Live) -> bool {
    live.id.kind.is_job() && live.meta.owner_references.iter().any(|owner| owner.group_kind() == CRON_JOB)
}

/// Why an owner holds nothing. It reads as the end of "Kubernetes would delete it".
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum LostOwner {
    Deleted(ObjectId),
    Terminating(ObjectId),
    Absent { kind: String, name: String, uid: String },
}

/// `None` if the owner holds its dependent, as things stand.
pub fn lost_owner(
    inputs: Inputs,
    dependent: &ObjectId,
    reference: &OwnerReference,
    answers: &Answers,
) -> Result<Option<LostOwner>, Halt> {
    let kind = reference.group_kind();
    let absent =
        LostOwner::Absent { kind: kind.kind.clone(), name: reference.name.clone(), uid: reference.uid.clone() };
    // The garbage collector leaves alone what it cannot look up.
    let Some(target) = owner_target(inputs, dependent, reference) else {
        let is_new_kind = inputs.observed.discovery.preferred(&kind).is_none() && inputs.crd_of(&kind).is_some();
        return Ok(is_new_kind.then_some(absent));
    };
    let owner = match inputs.observed.live(&target.id) {
        Some(member) => Some(member),
        None => match answers.one(Question::Get(target.clone()))? {
            Ok(owner) => owner,
            Err(error) if error.is_forbidden() => return Ok(None),
            Err(error) => return Err(error.problem(format!("read {}, which owns {dependent}", target.id)).into()),
        },
    };
    Ok(match owner.filter(|owner| owner.meta.uid == reference.uid) {
        None => Some(absent),
        Some(owner) if owner.is_terminating() && !owner.meta.finalizers.iter().any(|name| name == "orphan") => {
            Some(LostOwner::Terminating(owner.id.clone()))
        }
        Some(_) => None,
    })
}

/// What [`lost_owner`] will ask, for a caller that asks about many owners at once.
pub fn owner_question(inputs: Inputs, dependent: &ObjectId, reference: &OwnerReference) -> Option<Question> {
    let owner = owner_target(inputs, dependent, reference)?;
    inputs.observed.live(&owner.id).is_none().then_some(Question::Get(owner))
}

/// An owner is in its dependent's namespace, or in none.
fn owner_target(inputs: Inputs, dependent: &ObjectId, reference: &OwnerReference) -> Option<Target> {
    let resource = inputs.observed.discovery.preferred(&reference.group_kind())?;
    let namespace = dependent.namespace.as_deref();
    (namespace.is_some() || !resource.namespaced).then(|| Target::new(resource, namespace, &reference.name))
}

impl fmt::Display for LostOwner {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Deleted(owner) => write!(f, "with its owner {owner}"),
            Self::Terminating(owner) => write!(f, "with its owner {owner}, which is terminating"),
            Self::Absent { kind, name, uid } => {
                write!(f, "at once: its owner, the {kind} {name} with UID {uid}, does not exist")
            }
        }
    }
}
