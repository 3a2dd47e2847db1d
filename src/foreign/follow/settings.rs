//! What `--follow` is given, and what the two sides of a preview share.

use std::path::PathBuf;
use std::sync::Arc;

use crate::foreign::unit::{Output, Repositories, Shown, StandIn, Unrendered, Vault};
use crate::model::Problem;
use crate::model::parallel::Memo;
use crate::template::tree::Tree;
use crate::template::{IgnoredFiles, Options};

#[derive(Clone, Default)]
pub struct Settings {
    pub stand_ins: Vec<StandIn>,
    pub clusters: Option<PathBuf>,
    /// For the objects of `-f` that name none.
    pub namespace: Option<String>,
}

pub struct Shared {
    pub repositories: Repositories,
    pub namespace: Option<String>,
    /// Empty outside a preview.
    pub ignored: IgnoredFiles,
    pub vault: Vault,
    pub shown: Shown,
    /// By the fingerprint of a unit, and whether it is rendered as an upgrade.
    pub outputs: Memo<(String, bool), Result<Arc<Output>, Unrendered>>,
}

impl Shared {
    pub fn new(settings: &Settings, working_tree: Tree, ignored: IgnoredFiles) -> Result<Arc<Self>, Problem> {
        Ok(Arc::new(Self {
            repositories: Repositories::new(working_tree, &settings.stand_ins)?,
            namespace: settings.namespace.clone(),
            ignored,
            vault: Vault::default(),
            shown: Shown::default(),
            outputs: Memo::default(),
        }))
    }
}

/// Nothing that is followed reaches a cluster, so placeholders may stand in.
pub fn for_units(options: &Options) -> Options {
    Options { foreign: None, placeholders: true, keeps_all_hooks: true, ..options.clone() }
}
