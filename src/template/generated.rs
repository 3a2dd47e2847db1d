//! A Stack that is made from another tool's files, and exists only in memory.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use crate::model::{Problem, Problems, Rendered};

pub struct GeneratedStack {
    /// What it is made from. Paths start from its folder, and the lock file lies there.
    pub file: PathBuf,
    /// The one that the other tool has taken, however it was named. `None` for its default.
    pub environment: Option<String>,
    /// The Stack, with no clusters, and with no `path` in its sets.
    pub document: Value,
    /// A set is here once for each cluster that it is on.
    pub sets: Vec<GeneratedSet>,
    pub warnings: Vec<Problem>,
}

#[derive(Clone, Default)]
pub struct GeneratedSet {
    /// As `needs` would name it.
    pub name: String,
    pub namespace: Option<String>,
    /// `None` for the current one.
    pub context: Option<String>,
    /// `None` if it is to be uninstalled.
    pub template: Option<Value>,
    /// What it comes to, if that had to be found out to make the Stack. Its Template is then empty.
    pub rendered: Option<Arc<Result<Rendered, Problems>>>,
    /// The values of its Template's variables, which are all secret.
    pub secrets: Value,
    pub labels: BTreeMap<String, String>,
    /// The settings that would change the result, and that are not honoured.
    pub unsupported: Vec<String>,
}
