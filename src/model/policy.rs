//! What a Template says about the runs on its set.

use serde::{Deserialize, Serialize};

use super::EffectType;

/// The inventory stores it, for the runs that have no template. So does each revision.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    pub deny: Vec<EffectType>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<EffectType>,
    /// Ask before any change, and not only before a loss.
    pub always_confirms: bool,
    /// How many revisions are kept, if it says so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<usize>,
}

impl Policy {
    /// Stands for one that cannot be read.
    pub fn strictest() -> Self {
        Self { deny: EffectType::NAMES.map(|(_, it)| it).into(), always_confirms: true, ..Self::default() }
    }

    /// Adds what an environment says, which overrules what was said before.
    pub fn add(&mut self, deny: &[EffectType], allow: &[EffectType]) {
        for list in [&mut self.deny, &mut self.allow] {
            list.retain(|it| !deny.contains(it) && !allow.contains(it));
        }
        self.deny.extend(deny);
        self.allow.extend(allow);
    }

    /// The part that the inventory stores.
    pub fn guards(&self) -> Self {
        Self { history: None, ..self.clone() }
    }
}
