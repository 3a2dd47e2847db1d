//! What a Template says about the runs on its set.

use serde::{Deserialize, Serialize};

use super::EffectType;

/// Each revision stores it, for a rollback with no template.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    /// The template's and the environment's.
    pub deny: Vec<EffectType>,
    /// Ask before any change, and not only before a loss.
    pub always_confirms: bool,
    /// How many revisions are kept, if it says so.
    pub history: Option<usize>,
}
