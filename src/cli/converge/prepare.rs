//! Makes the run that a command asks for, from the template or from the set's history.

use super::load::load;
use super::{Request, Verb};
use crate::cli::subject::Subject;
use crate::history::{self, History, Provenance, Recorder, Revision};
use crate::model::{Code, Policy, Problem, Problems, Rendered};
use crate::output::{Rollback, Ui};
use crate::plan::scope::{self, Previous};
use crate::plan::{Inventory, Options};
use crate::sync::{Fault, RunContext, SetHeader, SetRun};
use crate::template::Source;

pub struct Prepared {
    pub run: SetRun,
    /// A delete has none.
    pub recorder: Option<Recorder>,
    pub always_confirms: bool,
    pub rollback: Option<Rollback>,
}

pub struct Preparation<'a> {
    pub request: &'a Request,
    pub ui: &'a Ui,
    pub context: RunContext,
}

impl Preparation<'_> {
    pub async fn of(self, subject: Subject) -> Result<Prepared, Fault> {
        let source = match subject {
            Subject::Template(source) => Some(*source),
            Subject::Named(_) => None,
        };
        match (self.request.verb, source) {
            (Verb::Sync, Some(source)) => self.sync(source).await,
            (Verb::Rollback { to }, source) => self.rollback(to, source.as_ref().and_then(Source::policy)).await,
            (_, source) => self.delete(source).await,
        }
    }

    async fn sync(self, source: Source) -> Result<Prepared, Fault> {
        let policy = source.policy().unwrap_or_default();
        let options = self.options(Some(policy.clone()));
        let provenance = Provenance {
            revision: Revision::of_environment(source.environment()),
            variables: source.public_variables(),
            folder: Some(source.folder()),
        };
        let loaded = load(&self.context, source, options.dry_run);
        let ((header, mut rendered), previous) = tokio::try_join!(loaded, async { Ok(self.previous().await) })?;
        let mut dropped = Vec::new();
        if let Some(inventory) = header.inventory.as_ref().filter(|_| !options.no_hooks) {
            dropped = history::for_dropped_releases(&self.context, inventory, &mut rendered).await?;
        }
        self.ui.hide(&rendered.secrets);
        self.ui.warn_all(rendered.warnings.clone());
        let run = SetRun::sync(self.context.clone(), header, rendered, dropped, options)?.after(previous);
        Ok(self.recorded(run, provenance, policy))
    }

    async fn rollback(self, to: Option<u32>, of_template: Option<Policy>) -> Result<Prepared, Fault> {
        let RunContext { cluster, set, .. } = &self.context;
        let (header, history) = tokio::try_join!(SetHeader::read(cluster, set), History::require(cluster, set))?;
        let target = to.map_or_else(|| history.last_success(), |number| history.find(number))?;
        let (content, previous) = tokio::join!(history.read(cluster, target), self.previous());
        let content = content?;
        let latest = &history.revisions().next().unwrap_or(target).policy;
        let (policy, options) = match (of_template, header.policy()) {
            (None, Some(stored)) => (Policy { history: latest.history, ..stored.clone() }, self.options(None)),
            (policy, _) => {
                let policy = policy.unwrap_or_else(|| latest.clone());
                (policy.clone(), self.options(Some(policy)))
            }
        };
        self.ui.hide(&content.rendered.secrets);
        let is_in_stack = header.inventory.as_ref().is_some_and(|inventory| inventory.stack.is_some());
        let prunable = if is_in_stack { Some(history.created_since(cluster, target.number).await?) } else { None };
        let scope = scope::Rollback::ToRevision { not_installed: content.not_installed, prunable };
        let run = SetRun::rollback(self.context.clone(), header, content.rendered, scope, options)?;
        let rollback =
            Rollback { to: Some(target.number), jobs: history.jobs_since(target.number), ..Rollback::default() };
        let prepared = self.recorded(run.after(previous), Provenance::of_rollback(target, content.variables), policy);
        Ok(Prepared { rollback: Some(rollback), ..prepared })
    }

    async fn delete(self, source: Option<Source>) -> Result<Prepared, Fault> {
        let header = SetHeader::read(&self.context.cluster, &self.context.set).await?;
        let mut policy = source.as_ref().and_then(Source::policy);
        if policy.is_none() && header.inventory.is_some() && header.policy().is_none() {
            policy = self.policy_of_latest_revision().await?;
        }
        let always_confirms = policy.as_ref().or(header.policy()).is_some_and(|policy| policy.always_confirms);
        let options = self.options(policy);
        let mut hooks = Rendered::default();
        if let Some(inventory) = header.inventory.as_ref().filter(|it| !options.no_hooks && it.may_have_delete_hooks())
        {
            hooks = self.delete_hooks(inventory, source).await?;
            self.ui.hide(&hooks.secrets);
        }
        let run = SetRun::delete(self.context, header, hooks, options);
        Ok(Prepared { run, recorder: None, always_confirms, rollback: None })
    }

    fn options(&self, policy: Option<Policy>) -> Options {
        Options { policy, ..self.request.options.clone() }
    }

    /// For an inventory that holds none. A delete needs no right to read Secrets.
    async fn policy_of_latest_revision(&self) -> Result<Option<Policy>, Fault> {
        let error = match History::list(&self.context.cluster, &self.context.set).await {
            Ok(history) => return Ok(history.revisions().next().map(|revision| revision.policy.clone())),
            Err(error) => error,
        };
        let problem = error.problem("read the set's `deny` and `confirm` from its history");
        if !error.is_forbidden() {
            return Err(Fault::unless_stopped(&error, problem));
        }
        self.ui.warn(Problem { code: Code::Unchecked, ..problem });
        Ok(None)
    }

    /// A delete needs no template, so one that cannot be rendered leaves the hooks to the history.
    async fn delete_hooks(&self, inventory: &Inventory, source: Option<Source>) -> Result<Rendered, Fault> {
        let mut problems = Vec::new();
        if let Some(source) = source {
            match load(&self.context, source, self.request.options.dry_run).await {
                Ok((_, rendered)) => return Ok(rendered),
                Err(Fault::Failed(Problems(found))) => problems = found,
                Err(Fault::Stopped) => return Err(Fault::Stopped),
            }
        }
        let stored = history::for_delete(&self.context, inventory).await?;
        if stored.other_hooks.is_empty() {
            let skipped = |it| Problem { code: Code::HooksSkipped, ..it }.about("cannot look for delete hooks");
            self.ui.warn_all(problems.into_iter().take(1).map(skipped));
        } else if !problems.is_empty() {
            self.ui.note("the template cannot be rendered, so the delete hooks are those of the latest revision");
        }
        Ok(stored)
    }

    async fn previous(&self) -> Option<Previous> {
        match self.request.options.is_partial() {
            true => History::previous(&self.context.cluster, &self.context.set).await,
            false => None,
        }
    }

    fn recorded(&self, run: SetRun, mut provenance: Provenance, policy: Policy) -> Prepared {
        let always_confirms = policy.always_confirms;
        (provenance.revision.policy, provenance.revision.message) = (policy, self.request.history.message.clone());
        let mut recorder = Recorder::new(provenance, self.request.history.history);
        recorder.may_be_undone = self.request.rollback_on_failure;
        Prepared { run, recorder: Some(recorder), always_confirms, rollback: None }
    }
}
