//! What `--follow` is given, and what the two sides of a preview share.

use std::path::PathBuf;
use std::sync::Arc;

use crate::foreign::unit::{Output, Repositories, Shown, StandIn, Unrendered, Vault};
use crate::model::{Code, Problem};
use crate::template::parallel::Memo;
use crate::template::tree::Tree;
use crate::template::{Options, is_left_in_charts};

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
    /// In a preview, what git ignores.
    ignored: Vec<PathBuf>,
    pub vault: Vault,
    pub shown: Shown,
    /// By the fingerprint of a unit, and whether it is rendered as an upgrade.
    pub outputs: Memo<(String, bool), Result<Arc<Output>, Unrendered>>,
}

impl Shared {
    /// `options` are those of the working tree.
    pub fn new(settings: &Settings, options: &Options, ignored: Vec<PathBuf>) -> Result<Arc<Self>, Problem> {
        Ok(Arc::new(Self {
            repositories: Repositories::new(Tree::of(options)?, &settings.stand_ins)?,
            namespace: settings.namespace.clone(),
            ignored,
            vault: Vault::default(),
            shown: Shown::default(),
            outputs: Memo::default(),
        }))
    }

    /// No controller has a file that git ignores, and a job may keep its credentials in one.
    pub fn refuse_ignored<'a>(&self, here: &Tree, files: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Problem> {
        if self.ignored.is_empty() {
            return Ok(());
        }
        for file in files {
            let name = PathBuf::from(here.name(&file.canonicalize().unwrap_or(file.clone())));
            if !is_left_in_charts(&name) && self.ignored.iter().any(|ignored| name.starts_with(ignored)) {
                let message = format!("git ignores {}, so no controller has it", name.display());
                return Err(Problem::new(Code::UnknownUnit, message).hint("move it out of the working tree"));
            }
        }
        Ok(())
    }
}

/// Nothing that is followed reaches a cluster, so placeholders may stand in.
pub fn for_units(options: &Options) -> Options {
    Options { foreign: None, placeholders: true, keeps_all_hooks: true, ..options.clone() }
}
