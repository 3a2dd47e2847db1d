//! What the garbage collector deletes because the plan deletes its owners.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::question::NotFound;
use super::{Answers, Halt, Inputs, Plan, Question};
use crate::kinds::cascade;
use crate::model::kind::{CRON_JOB, POD_TEMPLATE};
use crate::model::words::some_of;
use crate::model::{Code, Live, Note, ObjectId, Problem, Query, Rejection};

/// Beyond this many namespaces, one list of the whole cluster is cheaper.
const FEW_NAMESPACES: usize = 10;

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
        let mut by_owner: HashMap<&str, Vec<&Live>> = HashMap::new();
        for live in found.search(&roots, inputs, answers)? {
            // Those that stay are for the guard, which knows how the plan changes their ownerReferences.
            if !live.is_terminating() && !staying.contains_key(&live.id) && !is_run_of_cron_job(live) {
                for owner in &live.meta.owner_references {
                    by_owner.entry(&owner.uid).or_default().push(live);
                }
            }
        }
        for root in roots {
            let mut owners = vec![root];
            while let Some(owner) = owners.pop() {
                for &live in by_owner.get(owner.meta.uid.as_str()).into_iter().flatten() {
                    let is_orphan = live.meta.owner_references.iter().all(|it| found.deleted.contains_key(&it.uid));
                    if is_orphan && !found.deleted.contains_key(&live.meta.uid) {
                        found.deleted.insert(live.meta.uid.clone(), live.id.clone());
                        found.by_step.entry(root.id.clone()).or_default().push(live.clone());
                        owners.push(live);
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

    /// Names them in the notes of their steps, and warns of what could not be searched.
    pub fn add_to(&self, plan: &mut Plan) {
        let named: HashSet<_> = plan.steps().flat_map(|step| step.change.also_deleted()).cloned().collect();
        for step in plan.steps_mut() {
            let dependents = self.by_step.get(&step.target.id).into_iter().flatten().map(|live| live.id.clone());
            let ids: BTreeSet<_> = dependents.filter(|id| !named.contains(id)).collect();
            if !ids.is_empty() {
                step.change.notes.push(Note::DeletesDependents(ids.into_iter().collect()));
            }
        }
        plan.has_unknown_dependents = !self.unlisted.is_empty();
        if plan.has_unknown_dependents {
            let message = format!(
                "the garbage collector may delete more than the plan shows, since these could not be listed: {}",
                some_of(&Vec::from_iter(&self.unlisted))
            );
            let hint = "an object of these kinds goes too if all its ownerReferences name objects that are deleted";
            plan.warnings.push(Problem::new(Code::Unchecked, message).hint(hint));
        }
    }

    /// The objects with an ownerReference, wherever `roots` can own any.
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
                queries.extend(namespaces.iter().map(|name| Query::new(resource, Some(name)).metadata_only()));
            }
        }
        let mut objects = Vec::new();
        while !queries.is_empty() {
            answers.require(queries.iter().cloned().map(Question::Dependents))?;
            for query in std::mem::take(&mut queries) {
                let error = match answers.many(Question::Dependents(query.clone()))? {
                    Ok(found) => {
                        objects.extend(found);
                        continue;
                    }
                    Err(error) => error,
                };
                if error.is_forbidden() && query.resource.namespaced && query.namespace.is_none() {
                    queries
                        .extend(namespaces.iter().map(|name| Query::new(&query.resource, Some(name)).metadata_only()));
                    if !is_cluster_wide {
                        continue;
                    }
                }
                if error.is_not_found() && answers.why_not_found(&query.resource)? != NotFound::Unexplained {
                    continue;
                }
                // Pruning has to work with rights to the members alone, and while somebody else's operator is down.
                let is_lasting = error.is_forbidden() || error.rejection() == Rejection::ConversionWebhookDown;
                if !is_lasting && !inputs.options.allow_cascade {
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

fn is_run_of_cron_job(live: &Live) -> bool {
    live.id.kind.is_job() && live.meta.owner_references.iter().any(|owner| owner.group_kind() == CRON_JOB)
}
