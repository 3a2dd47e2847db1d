//! The local control plane.

use std::path::Path;

use crate::model::Problem;

/// A control plane in use. One that this command started ends when this is dropped.
pub struct Sandbox;

impl Sandbox {
    /// Uses the running `kubeplan sandbox`, or else starts one. `say` reports slow steps.
    pub async fn attach_or_start(_say: &(dyn Fn(&str) + Sync)) -> Result<Self, Problem> {
        Err(Problem::new("the sandbox is not built yet"))
    }

    pub fn kubeconfig(&self) -> &Path {
        Path::new("")
    }
}
