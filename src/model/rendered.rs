//! What a template comes to, and all that a plan needs of it.

use serde::{Deserialize, Serialize};

use super::{Manifest, Problem, Secrets};

/// It needs no file, variable or chart any more, so it can be stored and planned later. Its serialised form holds the
/// secrets in the clear, like the objects themselves.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rendered {
    pub manifests: Vec<Manifest>,
    pub secrets: Secrets,
    /// They concern the files, so they are shown once and not stored.
    #[serde(skip)]
    pub warnings: Vec<Problem>,
}
