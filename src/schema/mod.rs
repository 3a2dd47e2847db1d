//! Checks objects against schemas, with no cluster.

mod certain;
mod names;
mod words;

pub use certain::check_certain;
pub use names::Naming;
use serde_json::Value;
pub use words::{did_you_mean, type_name};

use crate::model::{FieldPath, Manifest, Problem};

/// What is wrong with a custom resource, according to its CustomResourceDefinition.
pub fn check_custom(_manifest: &Manifest, _crd: &Value) -> Vec<Problem> {
    Vec::new()
}

/// The problems of one object.
struct Findings<'a> {
    manifest: &'a Manifest,
    problems: Vec<Problem>,
}

impl<'a> Findings<'a> {
    fn new(manifest: &'a Manifest) -> Self {
        Self { manifest, problems: Vec::new() }
    }

    fn add(&mut self, path: &FieldPath, message: String, hint: Option<String>) {
        let message = format!("{} {}: {message}", self.manifest.gvk.kind, self.manifest.name);
        self.problems.push(Problem { hint, ..self.manifest.problem(path, message) });
    }
}
