//! A new Pod cannot start beside an old one.

use serde_json::Value;

use crate::kinds::pod::Pod;
use crate::kinds::workload::{self, Workload};
use crate::kinds::{node, references};
use crate::model::kind::{NODE, PVC};
use crate::model::{Certainty, Effect, EffectType, ObjectId, Selector, json};
use crate::plan::effects::World;
use crate::plan::effects::workloads::WorkloadChange;

#[derive(Clone)]
pub struct Obstacle {
    pub why: String,
    pub certainty: Certainty,
}

impl Obstacle {
    pub fn to_rollout(&self, id: &ObjectId) -> Effect {
        self.effect(id, "its rollout", "let it stop an old Pod first, by maxUnavailable")
    }

    pub fn effect(&self, id: &ObjectId, rollout: &str, way_out: &str) -> Effect {
        let verb = if self.certainty == Certainty::Unknown { "may" } else { "can" };
        let effect = Effect::new(
            EffectType::PodRejected,
            format!("{rollout} {verb} never finish, since {}; {way_out}", self.why),
            [id.clone()],
        );
        Effect { certainty: self.certainty, ..effect }
    }
}

/// What keeps the new Pods of `new` from starting while those of `old` run. In a rollout the two are one.
pub fn obstacle(world: &World, old: &WorkloadChange, new: &WorkloadChange) -> Option<Obstacle> {
    let before = old.before.as_deref()?;
    let after = new.after.as_deref()?;
    let is_rollout = old.id == new.id;
    let obstacle = |certainty, why: String| Some(Obstacle { why, certainty });
    let mounted = references::needs(before, old.id.namespace.as_deref());
    for pvc in references::needs(after, new.id.namespace.as_deref()) {
        let claim = if pvc.kind == PVC && mounted.contains(&pvc) { world.after(&pvc).ok().flatten() } else { None };
        let has_mode =
            |mode: &str| claim.iter().flat_map(|it| json::items(&it["spec"]["accessModes"])).any(|it| it == mode);
        if has_mode("ReadWriteOncePod") {
            return obstacle(Certainty::Certain, format!("{pvc} is ReadWriteOncePod, and an old Pod has it"));
        }
        // A team that rolls with such a volume keeps its Pods on one node.
        if !is_rollout && has_mode("ReadWriteOnce") && !has_mode("ReadWriteMany") {
            return obstacle(Certainty::Possible, format!("{pvc} is ReadWriteOnce, and the node of an old Pod has it"));
        }
    }
    let pod = Workload(after).pod();
    let conflict = conflict(Workload(before).pod(), pod)?;
    if workload::is_per_node(&new.id.kind) {
        return obstacle(Certainty::Certain, format!("{conflict} keeps a new Pod off the node of an old one"));
    }
    if world.inputs.options.is_preview {
        return None;
    }
    let needs = format!("{conflict} needs a node with no old Pod");
    let Ok(nodes) = world.list(NODE, None) else {
        return obstacle(Certainty::Unknown, format!("{needs}, and the nodes cannot be listed"));
    };
    let usable = i64::try_from(nodes.iter().filter(|it| node::may_take(&it.body(), pod)).count()).unwrap_or(i64::MAX);
    let wanted =
        if is_rollout { old.pods_before().min(new.pods_after()) + 1 } else { old.pods_before() + new.pods_after() };
    // An autoscaler may add one.
    if usable < wanted { obstacle(Certainty::Possible, format!("{needs}, and none is free")) } else { None }
}

/// What keeps the two off one node.
fn conflict(old: Pod, new: Pod) -> Option<String> {
    if let Some((port, _)) = new.host_ports().into_iter().find(|port| old.host_ports().contains(port)) {
        return Some(format!("the hostPort {port}"));
    }
    let repels = |pod: Pod, other: Pod| {
        let terms = &pod.spec()["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        // With `matchLabelKeys`, a term is about the Pods of one revision.
        let applies =
            |term: &&Value| term["topologyKey"] == "kubernetes.io/hostname" && term["matchLabelKeys"].is_null();
        let mut selectors = json::items(terms).iter().filter(applies).filter_map(|it| it.get("labelSelector"));
        selectors.any(|it| Selector::from_json(it).is_ok_and(|selector| selector.matches(&other.labels())))
    };
    (repels(new, old) || repels(old, new)).then(|| "its podAntiAffinity".into())
}
