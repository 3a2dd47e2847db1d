//! Members that Kubernetes is about to delete, along with their Namespace, their CRD or their owners.

use std::collections::HashMap;

use super::gaps::{LookedUp, look_up};
use crate::cluster::Cluster;
use crate::model::words::some_of;
use crate::model::{Code, Discovery, Found, ObjectId, Problem, Resource, Target};
use crate::plan::Observed;

#[derive(Default)]
pub struct Vanishing {
    pub reasons: HashMap<ObjectId, String>,
    /// The reads that failed. One that is forbidden is not worth a warning, since most users may not read CRDs.
    pub warnings: Vec<Problem>,
}

/// What a member cannot outlive.
struct Supports<'a> {
    /// Its Namespace and its CRD.
    containers: Vec<Target>,
    /// Each with its UID. Empty if the garbage collector cannot resolve one of them, and so never deletes the member.
    owners: Vec<(Target, &'a str)>,
}

pub async fn find(cluster: &Cluster, observed: &Observed) -> Vanishing {
    let members: Vec<_> = observed.members().map(|found| (found, Supports::of(found, &observed.discovery))).collect();
    let targets = members.iter().flat_map(|(_, supports)| supports.targets());
    let mut known = look_up(cluster, targets.filter(|target| observed.live(&target.id).is_none())).await;
    known.extend(observed.labelled.iter().map(|(id, found)| (id.clone(), Ok(Some(found.live.clone())))));

    let mut vanishing = Vanishing::default();
    for (member, supports) in &members {
        vanishing.reasons.extend(supports.why_lost(&known).map(|reason| (member.live.id.clone(), reason)));
    }
    for (id, answer) in &known {
        if let Err(error) = answer
            && !error.is_forbidden()
        {
            let message = format!("cannot check whether {id} is being deleted: {error}");
            vanishing.warnings.push(Problem::new(Code::Unchecked, message).object(id));
        }
    }
    vanishing.warnings.sort_by(|a, b| a.object.cmp(&b.object));
    vanishing
}

impl<'a> Supports<'a> {
    fn of(Found { target, live }: &'a Found, discovery: &Discovery) -> Self {
        let namespace = target.id.namespace.as_deref();
        let mut containers: Vec<_> = namespace.map(Target::namespace).into_iter().collect();
        if !target.id.kind.is_built_in() {
            containers.push(Target::new(&Resource::crds(), None, &target.resource.crd_name()));
        }
        let owners = live.meta.owner_references.iter().map(|owner| {
            let resource = discovery.preferred(&owner.group_kind())?;
            let resolves = namespace.is_some() || !resource.namespaced;
            resolves.then(|| (Target::new(resource, namespace, &owner.name), owner.uid.as_str()))
        });
        Self { containers, owners: owners.collect::<Option<_>>().unwrap_or_default() }
    }

    fn targets(&self) -> impl Iterator<Item = &Target> {
        self.containers.iter().chain(self.owners.iter().map(|(owner, _)| owner))
    }

    fn why_lost(&self, known: &LookedUp) -> Option<String> {
        for Target { id, .. } in &self.containers {
            if matches!(known.get(id), Some(Ok(Some(live))) if live.is_terminating()) {
                return Some(format!("it will be deleted with {id}, which is terminating"));
            }
        }
        let is_lost = |(owner, uid): &(Target, &str)| match known.get(&owner.id) {
            Some(Ok(None)) => true,
            Some(Ok(Some(live))) => {
                let orphans = live.meta.finalizers.iter().any(|finalizer| finalizer == "orphan");
                live.meta.uid != *uid || live.is_terminating() && !orphans
            }
            Some(Err(_)) | None => false,
        };
        if self.owners.is_empty() || !self.owners.iter().all(is_lost) {
            return None;
        }
        let owners: Vec<_> = self.owners.iter().map(|(owner, _)| &owner.id).collect();
        Some(format!("it will be garbage collected, since every owner is gone or terminating: {}", some_of(&owners)))
    }
}
