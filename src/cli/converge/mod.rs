//! What `diff`, `sync` and `delete` have in common: load, plan, show, ask, execute, report.

mod flags;
mod plan_file;

use std::io::{BufRead, BufReader, IsTerminal};

pub use self::flags::{PlanFlags, RunFlags, WriteFlags};
use super::Exit;
use super::session::{ClusterFlags, Session};
use super::subject::Subject;
use super::template_flags::TemplateFlags;
use crate::model::{Code, Outcome, Problem, Problems, Rendered, Secrets, SetId};
use crate::output::{Format, Progress, Report, Ui, text};
use crate::plan::saved::SavedPlan;
use crate::plan::{self, Options, Plan};
use crate::sync::{self, Context, Fault, Run, Settings};
use crate::template::{ChartCluster, Source};

pub enum Goal {
    Template(WriteFlags),
    /// The whole set is to go.
    Nothing,
}

pub struct Request {
    pub goal: Goal,
    pub template: TemplateFlags,
    pub plan: PlanFlags,
    pub run: RunFlags,
    pub wait: bool,
    pub cluster: ClusterFlags,
}

/// A request on its way, and what there is to say about it.
struct Command<'a> {
    request: &'a Request,
    ui: &'a Ui,
    report: Report,
    /// Execution has begun, so the text ends with what was and was not done.
    executed: bool,
    interrupted: bool,
}

pub async fn run(request: Request, ui: &Ui) -> Result<Exit, Problems> {
    let flags = &request.plan;
    if !flags.dry_run && (flags.exit_code || flags.save_plan.is_some()) {
        ui.error(Problem::new(Code::Usage, "--exit-code and --save-plan are for dry runs").hint("add --dry-run"));
        return Ok(Exit::Usage);
    }
    let report = Report { dry_run: flags.dry_run, ..Report::default() };
    let mut command = Command { request: &request, ui, report, executed: false, interrupted: false };
    let result = command.connect_and_run().await;
    Ok(command.conclude(result))
}

impl Command<'_> {
    async fn connect_and_run(&mut self) -> Result<(), Fault> {
        let Request { goal, template, plan, cluster, .. } = self.request;
        let saved = plan.plan.as_deref().map(plan_file::read).transpose()?;
        let subject = match goal {
            Goal::Template(_) => Subject::Template(Box::new(template.open()?)),
            Goal::Nothing => Subject::named_or_template(template)?,
        };
        let (session, set) = subject.connect(cluster, self.ui).await?;
        self.report = Report { set: Some(set.clone()), ..session.report(plan.dry_run) };
        let source = subject.into_source().filter(|_| matches!(goal, Goal::Template(_)));
        let result = self.converge(&session, &set, source, saved).await;
        self.interrupted = session.stop.is_cancelled();
        result
    }

    async fn converge(
        &mut self,
        session: &Session,
        set: &SetId,
        source: Option<Source>,
        saved: Option<SavedPlan>,
    ) -> Result<(), Fault> {
        let (request, ui) = (self.request, self.ui);
        let progress = Progress::start(ui);
        let (survey, template) = load(session, set, source).await?;
        let (manifests, secrets) =
            template.map_or((Vec::new(), Secrets::default()), |Rendered { manifests, secrets, warnings }| {
                ui.hide(&secrets);
                warnings.into_iter().for_each(|warning| ui.warn(warning));
                (manifests, secrets)
            });
        let desired = plan::resolve(manifests, set, &survey.discovery, &secrets)?;
        let (options, emit) = (request.options(), |event| progress.show(event));
        let context =
            Context { cluster: &session.cluster, set, secrets: &secrets, settings: request.settings(), emit: &emit };
        let mut run = Run::new(context, &desired, &options);
        let mut planned = run.plan(survey).await?;
        progress.pause();
        if planned.set_is_absent() && desired.is_empty() {
            ui.note(&format!("the set {set} does not exist"));
        }
        self.present(&planned.plan)?;
        if let Some(saved) = &saved {
            saved.check_subject(&plan_file::identify(session).await, set)?;
            refuse_differences(&saved.differences(&planned.plan))?;
        }
        if let Some(path) = &request.plan.save_plan {
            if !planned.is_complete() {
                let problem = Problem::new(
                    Code::Usage,
                    "the plan is not saved: with kinds that it cannot read, no sync would ever match it",
                );
                return Err(problem.hint("plan with the right to list every kind in the set").into());
            }
            plan_file::write(path, &planned.plan, set, session).await?;
        }
        if request.plan.dry_run {
            return Ok(());
        }
        self.confirm(&planned.plan, session).await?;
        progress.resume();
        let review = async |plan: &Plan, differences: Vec<String>| {
            progress.pause();
            ui.note("the cluster changed before the lock was taken, so this is the plan now:");
            self.present(plan)?;
            refuse_differences(if saved.is_some() { &differences } else { &[] })?;
            self.confirm(plan, session).await
        };
        let result = run.execute(&mut planned, review).await;
        self.report.changes = run.changes(&planned);
        self.executed = true;
        result
    }

    /// Shows a plan, and refuses one with errors.
    fn present(&mut self, plan: &Plan) -> Result<(), Fault> {
        let report = &mut self.report;
        report.changes = plan.steps().map(|step| step.change.clone()).collect();
        (report.unchanged, report.refused) = (plan.unchanged, !plan.errors.is_empty());
        let namespace = report.set.iter().filter(|_| plan.creates_namespace).map(|set| &set.namespace);
        report.findings = namespace
            .map(|name| format!("The namespace {name} is created first, and does not become a member."))
            .collect();
        if self.ui.format == Format::Text {
            report.print(self.ui);
        }
        plan.warnings.iter().for_each(|warning| self.ui.warn(warning.clone()));
        Ok(Problems(plan.errors.clone()).or(())?)
    }

    /// At a terminal, asks before anything is lost. The answer comes from the terminal itself, since standard input
    /// may have been the template.
    async fn confirm(&self, plan: &Plan, session: &Session) -> Result<(), Fault> {
        let from_pipe = self.request.template.files.iter().any(|file| file.as_os_str() == "-");
        let at_terminal = std::io::stderr().is_terminal() && (std::io::stdin().is_terminal() || from_pipe);
        if self.request.run.yes || plan.losses() == 0 || !at_terminal {
            return Ok(());
        }
        if self.ui.format != Format::Text || !std::io::stdout().is_terminal() {
            self.ui.say(&text::report(&self.report));
        }
        self.ui.say(&text::question(plan.losses(), &session.context));
        let answer = tokio::task::spawn_blocking(move || {
            let mut line = String::new();
            let read = if from_pipe {
                BufReader::new(std::fs::File::open("/dev/tty")?).read_line(&mut line)
            } else {
                std::io::stdin().read_line(&mut line)
            };
            read.map(|_| line)
        });
        match session.stop.run_until_cancelled(answer).await {
            None => Err(Fault::Stopped),
            Some(Ok(Ok(line))) if matches!(line.trim().to_lowercase().as_str(), "y" | "yes") => Ok(()),
            Some(_) => Err(Problem::new(Code::Usage, "not confirmed, so the plan is not executed")
                .hint("answer y, or add --yes")
                .into()),
        }
    }

    fn conclude(mut self, result: Result<(), Fault>) -> Exit {
        let (ui, succeeded) = (self.ui, result.is_ok());
        result
            .err()
            .into_iter()
            .flat_map(|fault| fault.into_problems(self.interrupted))
            .for_each(|problem| ui.error(problem));
        if !self.executed && !self.report.dry_run {
            self.report.changes.iter_mut().for_each(|change| change.outcome = Outcome::Skipped);
        }
        match ui.format {
            Format::Text if self.executed && !self.report.changes.is_empty() => {
                ui.print(&text::outcome(&self.report, succeeded))
            }
            Format::Text => {}
            Format::Json | Format::Markdown => self.report.print(ui),
        }
        match succeeded {
            false if self.interrupted => Exit::Interrupted,
            false => Exit::Failed,
            true if self.request.plan.exit_code && !self.report.changes.is_empty() => Exit::ChangesPending,
            true => Exit::Done,
        }
    }
}

impl Request {
    fn options(&self) -> Options {
        let write = match &self.goal {
            Goal::Template(write) => write,
            Goal::Nothing => &WriteFlags::default(),
        };
        Options {
            dry_run: self.plan.dry_run,
            bodies: self.plan.verbose,
            recheck: self.plan.recheck,
            create_namespace: write.create_namespace,
            adopt: write.adopt.clone(),
            allow_replace: write.allow_replace,
            allow_cascade: self.plan.allow_cascade,
            max_deletes: self.plan.max_deletes,
        }
    }

    fn settings(&self) -> Settings {
        Settings {
            timeout: self.cluster.timeout,
            wait: self.wait,
            force_finalizers: self.run.force_finalizers,
            pods_run: !self.cluster.sandbox,
        }
    }
}

/// Renders the template while the cluster is surveyed. Only charts have to wait, to learn whether the set exists.
async fn load(
    session: &Session,
    set: &SetId,
    source: Option<Source>,
) -> Result<(sync::SetHeader, Option<Rendered>), Fault> {
    let survey = sync::survey(&session.cluster, set);
    let render = async |source: Source, cluster: Option<ChartCluster>| {
        let set = set.clone();
        let rendering = session
            .stop
            .run_until_cancelled(tokio::task::spawn_blocking(move || source.render(&set, cluster.as_ref())));
        let rendered = rendering.await.ok_or(Fault::Stopped)?;
        Ok::<_, Fault>(
            rendered.map_err(|error| Problem::new(Code::Usage, format!("cannot render the template: {error}")))??,
        )
    };
    match source {
        None => Ok((survey.await?, None)),
        Some(source) if source.has_charts() => {
            let survey = survey.await?;
            let crate::cluster::Credentials { kubeconfig, context, as_user, as_groups, .. } =
                session.credentials.clone();
            let cluster =
                ChartCluster { kubeconfig, context, as_user, as_groups, set_exists: survey.inventory.is_some() };
            Ok((survey, Some(render(source, Some(cluster)).await?)))
        }
        Some(source) => {
            // A mistake in the template is reported even if the cluster is down.
            let (template, survey) = tokio::try_join!(render(source, None), async { Ok(survey.await) })?;
            Ok((survey?, Some(template)))
        }
    }
}

fn refuse_differences(differences: &[String]) -> Result<(), Problem> {
    if differences.is_empty() { Ok(()) } else { Err(plan_file::stale(differences)) }
}
