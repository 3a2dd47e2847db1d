//! Finds an object again in another rendering of its chart.

use std::collections::HashMap;

use serde_json::Value;

use crate::model::{GroupKind, Hook, Manifest};
use crate::template::helm;

/// A hook may share its name with other objects, so hooks are told apart by their annotation.
type Group = (GroupKind, Option<String>);

pub struct Counterparts {
    /// The objects of each group, and how many of them have been asked for.
    groups: HashMap<Group, (Vec<Manifest>, usize)>,
}

pub struct Counterpart<'a> {
    pub body: &'a Value,
    /// If not, it only stands in the same place.
    pub has_same_name: bool,
}

impl Counterparts {
    pub fn new(output: Vec<u8>) -> Self {
        let mut groups = HashMap::<_, (Vec<_>, _)>::new();
        for manifest in helm::manifests(output) {
            groups.entry(group(&manifest)).or_default().0.push(manifest);
        }
        Self { groups }
    }

    /// To be called for each object of the first rendering, in order.
    pub fn next(&mut self, manifest: &Manifest) -> Option<Counterpart<'_>> {
        let (others, asked) = self.groups.get_mut(&group(manifest))?;
        let in_same_place = others.get(*asked);
        *asked += 1;
        let is_same = |other: &&Manifest| other.name == manifest.name && other.namespace == manifest.namespace;
        let named = in_same_place.into_iter().chain(others.iter()).find(is_same);
        Some(Counterpart { body: &named.or(in_same_place)?.body, has_same_name: named.is_some() })
    }
}

impl<'a> Counterpart<'a> {
    pub fn if_same_name(&self) -> Option<&'a Value> {
        self.has_same_name.then_some(self.body)
    }
}

fn group(manifest: &Manifest) -> Group {
    (manifest.gvk.group_kind(), Hook::of(&manifest.body, true).map(|hook| hook.written))
}
