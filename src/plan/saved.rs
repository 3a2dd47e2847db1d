//! Telling whether two plans make the same changes, and the file that records a plan.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::{digest, pbkdf2};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Plan, Step};
use crate::model::{Action, Code, GroupKind, Live, ObjectId, Problem, SECRET_FIELDS, SetId};

const FORMAT: u32 = 1;
/// Slows the guessing of a secret from a seal. Changing it would make every saved plan stale.
const ROUNDS: u32 = 20_000;

/// Hashes of what a step does, with secrets unmasked. They stay in memory; only their seal is stored.
#[derive(Clone, Copy, Debug)]
pub struct Fingerprint {
    hashes: Digests<[u8; 32]>,
    sensitive: bool,
}

/// The change as worked out locally, and as the server confirmed it. A plan made with read-only rights lacks the
/// second, and must still match the same plan made with full rights.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Digests<T> {
    pub predicted: T,
    confirmed: Option<T>,
}

impl<T: PartialEq> PartialEq for Digests<T> {
    fn eq(&self, other: &Self) -> bool {
        self.predicted == other.predicted
            && self.confirmed.as_ref().zip(other.confirmed.as_ref()).is_none_or(|(a, b)| a == b)
    }
}

impl Fingerprint {
    /// `objects` are those that `essence` was drawn from.
    pub(super) fn new(essence: &impl Serialize, objects: &[&Value]) -> Self {
        let mut predicted = [0; 32];
        predicted.copy_from_slice(
            digest::digest(&digest::SHA256, &serde_json::to_vec(essence).unwrap_or_default()).as_ref(),
        );
        let is_sensitive = |object: &&Value| {
            object["kind"] == "Secret" || object["metadata"]["annotations"][SECRET_FIELDS].is_string()
        };
        Self { hashes: Digests { predicted, confirmed: None }, sensitive: objects.iter().any(is_sensitive) }
    }

    /// Covers the old and the new value of each field that changes, and nothing that does not.
    pub(super) fn of_edit(live: &Live, before: &Value, after: &Value) -> Self {
        Self::new(&(&live.meta.uid, json_patch::diff(before, after), json_patch::diff(after, before)), &[before, after])
    }

    pub(super) fn confirmed_by(mut self, server: Self) -> Self {
        self.hashes.confirmed = Some(server.hashes.predicted);
        self
    }

    /// Salted digests that are fit to be stored.
    pub fn seal(&self, salt: &str) -> Digests<String> {
        let rounds = NonZeroU32::new(ROUNDS).filter(|_| self.sensitive).unwrap_or(NonZeroU32::MIN);
        let seal = |hash: [u8; 32]| {
            let mut seal = [0; 24];
            pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, rounds, salt.as_bytes(), &hash, &mut seal);
            URL_SAFE_NO_PAD.encode(seal)
        };
        Digests { predicted: seal(self.hashes.predicted), confirmed: self.hashes.confirmed.map(seal) }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedPlan {
    format_version: u32,
    cluster: ClusterId,
    set: SetId,
    salt: String,
    changes: Vec<SavedChange>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClusterId {
    pub context: String,
    pub server: String,
    /// The UID of `kube-system`, if the user may read it. It outlasts a change of address.
    pub uid: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
struct SavedChange {
    action: Action,
    group: String,
    kind: String,
    namespace: Option<String>,
    name: String,
    /// What was reviewed, masked. It is for readers: the seal is what is compared.
    patch: json_patch::Patch,
    seal: Digests<String>,
}

impl SavedPlan {
    pub fn new(plan: &Plan, cluster: ClusterId, set: &SetId, salt: String) -> Self {
        let change = |step: &Step| SavedChange {
            action: step.change.action,
            group: step.target.id.kind.group.clone(),
            kind: step.target.id.kind.kind.clone(),
            namespace: step.target.id.namespace.clone(),
            name: step.target.id.name.clone(),
            patch: step.change.delta.as_ref().map(|delta| delta.patch.clone()).unwrap_or_default(),
            seal: step.fingerprint.seal(&salt),
        };
        let changes = plan.steps().map(change).collect();
        Self { format_version: FORMAT, cluster, set: set.clone(), salt, changes }
    }

    pub fn parse(text: &[u8]) -> Result<Self, Problem> {
        let broken = |error| {
            Problem::new(Code::Rejected, format!("it is not a saved plan: {error}"))
                .hint("make one with `diff --save-plan FILE`")
        };
        let value: Value = serde_json::from_slice(text).map_err(broken)?;
        match value["formatVersion"].as_u64() {
            Some(format) if format > FORMAT.into() => Err(Problem::new(
                Code::Rejected,
                format!("it has format {format}, and this kubeplan reads up to {FORMAT}"),
            )
            .hint("upgrade kubeplan")),
            _ => serde_json::from_value(value).map_err(broken),
        }
    }

    /// Refuses a plan that was made for another cluster or set.
    pub fn check_subject(&self, cluster: &ClusterId, set: &SetId) -> Result<(), Problem> {
        let ours = &self.cluster;
        let same_cluster =
            ours.uid.as_ref().zip(cluster.uid.as_ref()).map_or(ours.server == cluster.server, |(a, b)| a == b);
        let message = if !same_cluster {
            format!("the saved plan is for another cluster: context {} ({})", ours.context, ours.server)
        } else if self.set != *set {
            format!("the saved plan is for the set {}, not {set}", self.set)
        } else {
            return Ok(());
        };
        Err(Problem::new(Code::Rejected, message).hint("check --context, --name and -n, or plan again"))
    }

    pub fn differences(&self, plan: &Plan) -> Vec<String> {
        let id = |change: &SavedChange| {
            ObjectId::new(GroupKind::new(&change.group, &change.kind), change.namespace.as_deref(), &change.name)
        };
        let saved = self.changes.iter().map(|change| (id(change), (change.action, change.seal.clone())));
        compare(saved.collect(), summarise(plan, |fingerprint| fingerprint.seal(&self.salt)))
    }
}

/// How the changes of `new` differ from those of `old` that are not done yet, one line each.
pub fn differences(old: &Plan, new: &Plan, is_done: impl Fn(&ObjectId) -> bool) -> Vec<String> {
    let [mut old, new] = [old, new].map(|plan| summarise(plan, |fingerprint| fingerprint.hashes));
    old.retain(|id, _| !is_done(id));
    compare(old, new)
}

fn summarise<T>(plan: &Plan, digest: impl Fn(&Fingerprint) -> T) -> BTreeMap<ObjectId, (Action, T)> {
    plan.steps().map(|step| (step.target.id.clone(), (step.change.action, digest(&step.fingerprint)))).collect()
}

fn compare<T: PartialEq>(old: BTreeMap<ObjectId, (Action, T)>, new: BTreeMap<ObjectId, (Action, T)>) -> Vec<String> {
    let ids: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let describe = |id| match (old.get(id), new.get(id)) {
        (old, new) if old == new => None,
        (Some((old, _)), Some((new, _))) if old == new => Some(format!("{id}: the {} is not the same", new.name())),
        (Some((old, _)), Some((new, _))) => Some(format!("{id}: was to {}, is now to {}", old.name(), new.name())),
        (Some((old, _)), None) => Some(format!("{id}: is no longer to {}", old.name())),
        (None, new) => new.map(|(new, _)| format!("{id}: is now to {}, which was not planned", new.name())),
    };
    ids.into_iter().filter_map(describe).collect()
}
