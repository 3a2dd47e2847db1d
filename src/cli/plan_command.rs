//! Runs a command that makes a plan: its flags to a request, and the outcome to an exit code.

use super::cluster_flags::ClusterFlags;
use super::exit::{Exit, usage_error};
use super::plan_flags::{HistoryFlags, Only, PlanFlags, RunFlags, WriteFlags};
use super::template_flags::TemplateFlags;
use crate::output::prompt::Keyboard;
use crate::output::{Console, Detail, Ui};
use kubeplan::foreign::helmfile;
use kubeplan::history;
use kubeplan::model::Problems;
use kubeplan::ops::stack::Selector;
use kubeplan::ops::{self, Outcome, PreviewRequest, Request, Verb, Verdict};
use kubeplan::plan::Options;
use kubeplan::sync::Settings;

/// The flags of such a command, resolved once.
pub struct PlanCommand {
    pub request: Request,
    template: TemplateFlags,
    cluster: ClusterFlags,
    detail: Detail,
    exit_code: bool,
    yes: bool,
}

impl PlanCommand {
    pub fn new(
        verb: Verb,
        mut template: TemplateFlags,
        plan: PlanFlags,
        write: WriteFlags,
        run: RunFlags,
        cluster: ClusterFlags,
    ) -> Self {
        template.recheck = plan.recheck;
        template.namespace.clone_from(&cluster.namespace);
        let mut selectors = Vec::new();
        let mut only = Vec::new();
        for value in write.only {
            match value {
                Only::Runs(selector) => selectors.push(selector),
                Only::Objects(filter) => match filter.labels() {
                    Some(labels) if helmfile::is_helmfile(&template.files) => {
                        selectors.push(Selector::Labels(labels.clone()))
                    }
                    _ => only.push(filter),
                },
            }
        }
        let options = Options {
            has_saved_plan: plan.plan.is_some() || plan.save_plan.is_some(),
            dry_run: plan.dry_run,
            bodies: plan.verbose,
            recheck: plan.recheck,
            no_hooks: plan.no_hooks,
            create_namespace: write.create_namespace,
            adopt: write.adopt,
            reclaim: write.reclaim,
            allow_replace: write.allow_replace,
            allow_cascade: plan.allow_cascade,
            deny: plan.deny,
            allow: plan.allow,
            max_deletes: plan.max_deletes,
            only,
            no_prune: write.no_prune,
            regenerate: write.regenerate,
            forget_helm: write.forget_helm,
            ..Options::default()
        };
        let request = Request {
            verb,
            selection: selectors.into_iter().collect(),
            prune_sets: plan.prune_sets,
            options,
            settings: Settings { logs: run.logs, force_finalizers: run.force_finalizers, ..cluster.settings() },
            expected_plan: plan.plan,
            save_plan: plan.save_plan,
            message: None,
            history: None,
            rollback_on_failure: false,
            skip: plan.skip,
            is_timeout_given: cluster.timeout.is_some(),
            run: history::new_run_id(),
        };
        let detail = Detail::new(plan.full, plan.summary);
        Self { request, template, cluster, detail, exit_code: plan.exit_code, yes: run.yes }
    }

    pub fn recording(mut self, flags: HistoryFlags, wait: bool) -> Self {
        self.request.message = flags.message;
        self.request.history = flags.history;
        self.request.options.wait = wait;
        self
    }

    pub async fn run(self, ui: &Ui) -> Result<Exit, Problems> {
        let Self { request, template, .. } = &self;
        if !request.options.dry_run && (self.exit_code || request.save_plan.is_some()) {
            return Ok(usage_error(ui, "--exit-code and --save-plan are for dry runs", "add --dry-run"));
        }
        if request.options.forget_helm && !request.options.only.is_empty() {
            let message = "--forget-helm is for whole releases, and --only selects some objects";
            return Ok(usage_error(ui, message, "with it, use only set:GLOB and cluster:GLOB"));
        }
        let files = match request.verb {
            Verb::Sync => template.read(ui).map(Some),
            Verb::Rollback { .. } | Verb::Delete | Verb::Test => template.read_unless_named(ui),
        };
        let sets = files.and_then(|files| template.sets(files));
        let console = self.console(ui);
        let outcome = match sets {
            Ok(sets) => ops::sync(request, sets, &self.cluster.connector(ui), &console).await,
            Err(Problems(errors)) => Outcome { errors, verdict: Verdict::Failed, ..Outcome::default() },
        };
        console.finish(&outcome);
        Ok(self.exit(&outcome))
    }

    pub async fn preview(self, asked: PreviewRequest, ui: &Ui) -> Exit {
        let console = self.console(ui).listing_runs(asked.all_environments);
        let options = self.template.options(ui);
        let connector = self.cluster.connector(ui);
        let outcome = ops::preview(self.request.clone(), options, &asked, &connector, &console).await;
        console.finish(&outcome);
        self.exit(&outcome)
    }

    fn console(&self, ui: &Ui) -> Console {
        let keyboard = if self.template.reads_stdin() { Keyboard::Tty } else { Keyboard::Stdin };
        Console::new(ui, self.request.options.dry_run, self.detail, (!self.yes).then_some(keyboard))
    }

    fn exit(&self, outcome: &Outcome) -> Exit {
        match outcome.verdict {
            Verdict::Succeeded if outcome.has_unknown_units || self.exit_code && outcome.has_changes() => {
                Exit::ChangesPending
            }
            Verdict::Succeeded => Exit::Done,
            Verdict::Refused | Verdict::Failed => Exit::Failed,
            Verdict::Interrupted => Exit::Interrupted,
        }
    }
}
