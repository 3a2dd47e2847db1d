//! The order of kinds, and of objects that depend on one another.

use std::collections::HashMap;

use serde_json::Value;

use super::finalizers;
use crate::model::{GroupKind, Live, ObjectId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Foundation,
    Configuration,
    /// Only an admin may bind a role that does not exist yet, and a token without its account is deleted.
    Binding,
    Workload,
    /// After the workloads that serve them.
    Extension,
    Custom,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TeardownRank {
    /// First, while its controller still runs.
    NeedsController,
    Extension,
    Workload,
    Configuration,
    Access,
    Definition,
    Namespace,
    /// The set's own namespace, which takes the parent and the lock with it.
    Home,
}

pub fn rank(kind: &GroupKind, body: &Value) -> Rank {
    match kind.parts() {
        _ if kind.is_namespace() || kind.is_crd() => Rank::Foundation,
        _ if !kind.is_built_in() => Rank::Custom,
        (_, "RoleBinding" | "ClusterRoleBinding") => Rank::Binding,
        ("", "Secret") if body["type"] == "kubernetes.io/service-account-token" => Rank::Binding,
        ("apps" | "batch" | "autoscaling", _) | (_, "Pod" | "ReplicationController" | "Ingress") => Rank::Workload,
        ("admissionregistration.k8s.io" | "apiregistration.k8s.io", _) => Rank::Extension,
        _ => Rank::Configuration,
    }
}

pub fn teardown_rank(live: &Live, body: &Value, home: &str) -> TeardownRank {
    let kind = &live.id.kind;
    let balances_load = kind.kind == "Ingress" || kind.kind == "Service" && body["spec"]["type"] == "LoadBalancer";
    match rank(kind, body) {
        Rank::Foundation if kind.is_crd() => TeardownRank::Definition,
        Rank::Foundation if live.id.name == home => TeardownRank::Home,
        Rank::Foundation => TeardownRank::Namespace,
        Rank::Custom => TeardownRank::NeedsController,
        // Whatever else holds them, they are held by their Pods.
        _ if matches!(kind.kind.as_str(), "PersistentVolume" | "PersistentVolumeClaim") => TeardownRank::Configuration,
        _ if balances_load || !finalizers::forcible(live).is_empty() => TeardownRank::NeedsController,
        Rank::Extension => TeardownRank::Extension,
        Rank::Workload => TeardownRank::Workload,
        _ if kind.group == "rbac.authorization.k8s.io" || kind.kind == "ServiceAccount" => TeardownRank::Access,
        Rank::Configuration | Rank::Binding => TeardownRank::Configuration,
    }
}

/// Moves each item just behind all that it must follow, and leaves the rest where their keys put them. Items with
/// equal results can run side by side. Those in or behind a cycle follow only what is outside it.
pub fn level<K: Ord + Copy>(keys: &[K], follows: &[Vec<usize>]) -> Vec<(K, usize)> {
    let mut levels: Vec<_> = keys.iter().map(|key| (*key, 0)).collect();
    visit(follows, |item, leader| levels[item] = levels[item].max((levels[leader].0, levels[leader].1 + 1)));
    levels
}

/// One cycle, in order, if there is any.
pub fn cycle(follows: &[Vec<usize>]) -> Option<Vec<usize>> {
    let waiting = visit(follows, |_, _| {});
    let mut item = waiting.iter().position(|count| *count > 0)?;
    let (mut trail, mut seen) = (Vec::new(), HashMap::new());
    while !seen.contains_key(&item) {
        seen.insert(item, trail.len());
        trail.push(item);
        item = *follows[item].iter().find(|leader| waiting[**leader] > 0)?;
    }
    Some(trail.split_off(seen[&item]))
}

/// Calls `edge(item, leader)` in dependency order. Returns how many leaders each item still waits for.
fn visit(follows: &[Vec<usize>], mut edge: impl FnMut(usize, usize)) -> Vec<usize> {
    let mut waiting: Vec<_> = follows.iter().map(Vec::len).collect();
    let mut followers = vec![Vec::new(); follows.len()];
    for (item, leaders) in follows.iter().enumerate() {
        leaders.iter().for_each(|leader| followers[*leader].push(item));
    }
    let mut free: Vec<_> = (0..follows.len()).filter(|item| waiting[*item] == 0).collect();
    while let Some(leader) = free.pop() {
        for &item in &followers[leader] {
            edge(item, leader);
            waiting[item] -= 1;
            free.extend((waiting[item] == 0).then_some(item));
        }
    }
    waiting
}

/// Finds the objects that annotations name.
pub struct Directory<'a> {
    bearers: HashMap<(&'a GroupKind, &'a str), Vec<usize>>,
    ids: &'a [ObjectId],
}

impl<'a> Directory<'a> {
    pub fn new(ids: &'a [ObjectId]) -> Self {
        let mut bearers: HashMap<_, Vec<_>> = HashMap::new();
        for (place, id) in ids.iter().enumerate() {
            bearers.entry((&id.kind, id.name.as_str())).or_default().push(place);
        }
        Self { bearers, ids }
    }

    /// A name without a namespace means a cluster-scoped object, or one beside `from`.
    pub fn find(&self, named: &ObjectId, from: &ObjectId) -> Option<usize> {
        let fits = |namespace: &Option<String>| {
            *namespace == named.namespace || named.namespace.is_none() && *namespace == from.namespace
        };
        self.bearers
            .get(&(&named.kind, named.name.as_str()))?
            .iter()
            .copied()
            .find(|place| fits(&self.ids[*place].namespace))
    }

    pub fn only_bearer(&self, named: &ObjectId) -> Option<usize> {
        self.bearers.get(&(&named.kind, named.name.as_str())).filter(|places| places.len() == 1).map(|places| places[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levelling_respects_every_edge_and_moves_nothing_else() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let keys: Vec<_> = (0..8).map(|_| random.u8(..4)).collect();
            let follows: Vec<Vec<_>> = (0..8).map(|item| (0..item).filter(|_| random.u8(..5) == 0).collect()).collect();
            let levels = level(&keys, &follows);
            assert_eq!(cycle(&follows), None);
            for (item, leaders) in follows.iter().enumerate() {
                assert!(leaders.iter().all(|leader| levels[*leader] < levels[item]));
                assert!(!leaders.is_empty() || levels[item] == (keys[item], 0));
            }
        }
    }

    #[test]
    fn a_cycle_is_given_without_its_approach() {
        assert_eq!(cycle(&[vec![1], vec![2], vec![4, 3], vec![1], vec![]]), Some(vec![1, 2, 3]));
        assert_eq!(cycle(&[vec![0]]), Some(vec![0]));
    }
}
