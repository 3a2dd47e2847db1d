//! The flags that `diff`, `sync`, `rollback` and `delete` share.

use std::path::PathBuf;
use std::str::FromStr;

use super::cluster_flags::ClusterFlags;
use super::exit::Exit;
use super::template_flags::TemplateFlags;
use crate::output::prompt::Keyboard;
use crate::output::{Console, Detail, Ui};
use kubeplan::foreign::helmfile;
use kubeplan::history;
use kubeplan::model::{AdoptFrom, Code, EffectType, Problem, Problems, Reclaim};
use kubeplan::ops::stack::Selector;
use kubeplan::ops::{self, Outcome, PreviewRequest, Request, Verb, Verdict};
use kubeplan::plan::scope::Filter;
use kubeplan::plan::{Options, Soak};
use kubeplan::sync::Settings;

/// The flags of one of those commands, resolved once.
pub struct PlanCommand {
    pub request: Request,
    template: TemplateFlags,
    cluster: ClusterFlags,
    detail: Detail,
    exit_code: bool,
    yes: bool,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Plan")]
pub struct PlanFlags {
    /// Show the plan, and write nothing
    #[arg(short, long)]
    pub dry_run: bool,
    /// Also show the bodies of creates and destroys
    #[arg(short, long)]
    pub verbose: bool,
    /// Show every diff in full: shared label changes with each object, and the schemas of CRDs
    #[arg(long)]
    pub full: bool,
    /// Show the steps and their effects, with no diffs
    #[arg(long, conflicts_with = "full")]
    pub summary: bool,
    /// With a dry run: exit 3 if anything would change
    #[arg(long)]
    pub exit_code: bool,
    /// With a dry run: record the plan, for --plan
    #[arg(long, value_name = "FILE")]
    pub save_plan: Option<PathBuf>,
    /// Go ahead only if the plan is still the one in this file
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Ask the server about every object and run Helm for every chart, with no shortcut
    #[arg(long)]
    pub recheck: bool,
    /// Run no hook of Helm, Argo CD or kluctl
    #[arg(long)]
    pub no_hooks: bool,
    /// Go without these settings of a helmfile, which kubeplan does not honour, such as hooks
    #[arg(long, value_name = "SETTING", value_delimiter = ',')]
    pub skip: Vec<String>,
    /// Also delete the sets that have left the Stack
    #[arg(long)]
    pub prune_sets: bool,
    /// Delete a Namespace or CRD even if others' objects go with it
    #[arg(long, help_heading = "Guards")]
    pub allow_cascade: bool,
    /// Refuse a plan that deletes more than N objects
    #[arg(long, value_name = "N", help_heading = "Guards")]
    pub max_deletes: Option<usize>,
    /// Refuse a plan that has an effect of these types
    #[arg(long, value_name = "TYPE", value_delimiter = ',', help_heading = "Guards")]
    pub deny: Vec<EffectType>,
    /// Accept effects of these types in this run: data-loss, or what the set denies
    #[arg(long, value_name = "TYPE", value_delimiter = ',', hide_possible_values = true, help_heading = "Guards")]
    pub allow: Vec<EffectType>,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Guards")]
pub struct WriteFlags {
    /// Take over existing objects: from anyone, or from one owner (helm:RELEASE, argocd:APP, flux:NAME, kapp, kubectl, set:NAME); repeatable
    #[arg(long, value_name = "OWNER", num_args = 0..=1, require_equals = true, default_missing_value = "any")]
    pub adopt: Vec<AdoptFrom>,
    /// Delete Helm's records of the set's releases, once their objects are adopted
    #[arg(long, conflicts_with = "no_prune")]
    pub forget_helm: bool,
    /// Delete and create again an object whose immutable field changed
    #[arg(long)]
    pub allow_replace: bool,
    /// Remove the fields that kubectl, or another field manager, added to members, and stop it co-owning the template's; repeatable
    #[arg(long, value_name = "MANAGER", num_args = 0..=1, require_equals = true, default_missing_value = "kubectl")]
    pub reclaim: Vec<Reclaim>,
    /// Create the set's namespace if it is missing; it does not become a member
    #[arg(long, help_heading = "Plan")]
    pub create_namespace: bool,
    /// Change only these objects: KIND/NAME with `*`, label:SELECTOR or include:NAME; of a Stack, also set:GLOB and cluster:GLOB; repeatable
    #[arg(long, value_name = "FILTER", help_heading = "Plan")]
    pub only: Vec<Only>,
    /// Leave the members that the template no longer has, and the changes that would make a controller delete anything
    #[arg(long, conflicts_with = "prune_sets", help_heading = "Plan")]
    pub no_prune: bool,
    /// Have a chart make up the passwords, keys and certificates of this object anew; repeatable
    #[arg(long, value_name = "KIND/NAME", value_parser = Filter::of_name, help_heading = "Plan")]
    pub regenerate: Vec<Filter>,
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "History")]
pub struct HistoryFlags {
    /// A note to store with the revision
    #[arg(long, value_name = "TEXT", value_parser = message, allow_hyphen_values = true)]
    pub message: Option<String>,
    /// How many revisions to keep; 0 stores none [default: the Template's, or 10]
    #[arg(long, value_name = "N")]
    pub history: Option<usize>,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Execution")]
pub struct RunFlags {
    /// Do not ask before destroying or replacing; with no terminal nothing asks
    #[arg(short, long)]
    pub yes: bool,
    /// Stream the logs of the Jobs and hooks that are awaited
    #[arg(long)]
    pub logs: bool,
    /// Once the deadline has passed, remove third parties' finalizers from our terminating members
    #[arg(long)]
    pub force_finalizers: bool,
}

/// One value of `--only`.
#[derive(Clone)]
pub enum Only {
    Runs(Selector),
    Objects(Filter),
}

impl FromStr for Only {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':').map(|(kind, _)| kind.trim()) {
            Some("set" | "cluster") => Ok(Self::Runs(text.parse()?)),
            _ => text.parse().map(Self::Objects),
        }
    }
}

/// It goes into an annotation, and those are limited.
fn message(text: &str) -> Result<String, &'static str> {
    if text.len() <= 16 << 10 { Ok(text.into()) } else { Err("a message has at most 16 KiB") }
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
            wait: false,
            soak: Soak::None,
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
            is_base: false,
            max_deletes: plan.max_deletes,
            only,
            no_prune: write.no_prune,
            regenerate: write.regenerate,
            forget_helm: write.forget_helm,
            disowns: false,
            to_helm: None,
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
            ui.error(Problem::new(Code::Usage, "--exit-code and --save-plan are for dry runs").hint("add --dry-run"));
            return Ok(Exit::Usage);
        }
        if request.options.forget_helm && !request.options.only.is_empty() {
            let problem =
                Problem::new(Code::Usage, "--forget-helm is for whole releases, and --only selects some objects");
            ui.error(problem.hint("with it, use only set:GLOB and cluster:GLOB"));
            return Ok(Exit::Usage);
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
