//! The flags of `diff`, `sync`, `rollback` or `delete`, resolved once.

use std::path::PathBuf;

use super::{HistoryFlags, PlanFlags, RunFlags, WriteFlags};
use crate::cli::session::ClusterFlags;
use crate::cli::template_flags::TemplateFlags;
use crate::model::{EffectType, Policy};
use crate::output::Detail;
use crate::plan::Options;
use crate::sync::Settings;

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Sync,
    Rollback { to: Option<u32> },
    Delete,
}

pub struct Request {
    pub verb: Verb,
    pub template: TemplateFlags,
    pub cluster: ClusterFlags,
    pub options: Options,
    pub settings: Settings,
    /// The saved plan that the run must match.
    pub expected_plan: Option<PathBuf>,
    pub save_plan: Option<PathBuf>,
    pub exit_code: bool,
    pub detail: Detail,
    /// The effects whose denial by the Template is lifted.
    pub allow: Vec<EffectType>,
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
            denied_by_template: Vec::new(),
            max_deletes: plan.max_deletes,
            only: write.only,
            no_prune: write.no_prune,
        };
        Self {
            verb,
            template,
            options,
            settings: Settings { logs: run.logs, force_finalizers: run.force_finalizers, ..cluster.settings() },
            cluster,
            expected_plan: plan.plan,
            save_plan: plan.save_plan,
            exit_code: plan.exit_code,
            detail: Detail::new(plan.full, plan.summary),
            allow: plan.allow,
            confirmed: run.yes,
            history: HistoryFlags::default(),
            rollback_on_failure: false,
        }
    }

    /// Its options, with what a Template denies.
    pub fn options_under(&self, policy: &Policy) -> Options {
        let denied_by_template = policy.deny.iter().copied().filter(|it| !self.allow.contains(it)).collect();
        Options { denied_by_template, ..self.options.clone() }
    }

    pub fn waiting(mut self, wait: bool) -> Self {
        (self.settings.wait, self.options.wait) = (wait, wait);
        self
    }
}
