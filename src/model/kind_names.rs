//! Tells apart kinds that share a name, such as the `Gateway` of Istio and that of Gateway API.

use std::collections::{BTreeMap, BTreeSet};

use super::{GroupKind, ObjectId};

#[derive(Clone, Debug, Default)]
pub struct KindNames {
    shared: BTreeSet<String>,
}

impl KindNames {
    pub fn among<'a>(kinds: impl IntoIterator<Item = &'a GroupKind>) -> Self {
        let mut groups = BTreeMap::new();
        let mut shared = BTreeSet::new();
        for GroupKind { kind, group } in kinds {
            if *groups.entry(kind).or_insert(group) != group {
                shared.insert(kind.clone());
            }
        }
        Self { shared }
    }

    /// With its group, if the name alone is not enough.
    pub fn kind(&self, kind: &GroupKind) -> String {
        if self.shared.contains(&kind.kind) { kind.to_string() } else { kind.kind.clone() }
    }

    pub fn object(&self, id: &ObjectId) -> String {
        id.to_string().replacen(&id.kind.kind, &self.kind(&id.kind), 1)
    }

    /// `text`, which names the objects `ids` in this order, with their groups where those are needed.
    pub fn qualify<'a>(&self, text: &str, ids: impl IntoIterator<Item = &'a ObjectId>) -> String {
        let mut done = String::new();
        let mut rest = text;
        for id in ids {
            if let Some((before, after)) = rest.split_once(&id.to_string()) {
                done += &(before.to_owned() + &self.object(id));
                rest = after;
            }
        }
        done + rest
    }
}
