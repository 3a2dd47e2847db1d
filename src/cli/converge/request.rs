//! The flags of `diff`, `sync`, `rollback` or `delete`, resolved once.

use std::path::PathBuf;

use super::{HistoryFlags, Only, PlanFlags, RunFlags, WriteFlags};
use crate::cli::session::ClusterFlags;
use crate::cli::template_flags::TemplateFlags;
use crate::model::{Code, Problem};
use crate::output::Detail;
use crate::plan::Options;
use crate::stack::Selection;
use crate::sync::Settings;

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Sync,
    Rollback { to: Option<u32> },
    Delete,
}

#[derive(Clone)]
pub struct Request {
    pub verb: Verb,
    pub template: TemplateFlags,
    pub cluster: ClusterFlags,
    pub selection: Selection,
    pub prune_sets: bool,
    pub options: Options,
    pub settings: Settings,
    /// The saved plan that the run must match.
    pub expected_plan: Option<PathBuf>,
    pub save_plan: Option<PathBuf>,
    pub exit_code: bool,
    pub detail: Detail,
    /// Do not ask before anything is lost.
    pub confirmed: bool,
    pub history: HistoryFlags,
    pub rollback_on_failure: bool,
}

impl Request {
    pub fn new(
        verb: Verb,
        template: TemplateFlags,
        plan: PlanFlags,
        write: WriteFlags,
        run: RunFlags,
        cluster: ClusterFlags,
    ) -> Self {
        let (mut selectors, mut only) = (Vec::new(), Vec::new());
        for value in write.only {
            match value {
                Only::Runs(selector) => selectors.push(selector),
                Only::Objects(filter) => only.push(filter),
            }
        }
        let options = Options {
            dry_run: plan.dry_run,
            bodies: plan.verbose,
            recheck: plan.recheck,
            wait: false,
            no_hooks: plan.no_hooks,
            create_namespace: write.create_namespace,
            adopt: write.adopt,
            reclaim: write.reclaim,
            allow_replace: write.allow_replace,
            allow_cascade: plan.allow_cascade,
            deny: plan.deny,
            allow: plan.allow,
            policy: None,
            is_preview: false,
            max_deletes: plan.max_deletes,
            only,
            no_prune: write.no_prune,
        };
        Self {
            verb,
            template,
            selection: selectors.into_iter().collect(),
            prune_sets: plan.prune_sets,
            options,
            settings: Settings { logs: run.logs, force_finalizers: run.force_finalizers, ..cluster.settings() },
            cluster,
            expected_plan: plan.plan,
            save_plan: plan.save_plan,
            exit_code: plan.exit_code,
            detail: Detail::new(plan.full, plan.summary),
            confirmed: run.yes,
            history: HistoryFlags::default(),
            rollback_on_failure: false,
        }
    }

    /// For a command that is about one set.
    pub fn refuse_stack_flags(&self) -> Result<(), Problem> {
        if self.prune_sets {
            return Err(Problem::new(Code::Usage, "--prune-sets is for a Stack").hint("leave it out"));
        }
        self.selection.refuse_any()
    }

    pub fn waiting(mut self, wait: bool) -> Self {
        self.options.wait = wait;
        self
    }
}
