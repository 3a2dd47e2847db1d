//! Looks at a set, or at all those of a Stack, once or until they are ready.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::{Instant, sleep_until};

use super::gaps::{Expected, resolve, resolve_revision};
use super::row::Row;
use super::snapshot::SetSnapshot;
use crate::history::History;
use crate::model::words::some_of;
use crate::model::{Code, KindNames, Problem, Problems};
use crate::ops::chart_cluster::ClusterForCharts;
use crate::ops::prepare::load;
use crate::ops::run::{ClusterRuns, Run, Stage};
use crate::ops::stack::{self, Scope, Selection};
use crate::ops::{Connector, Session, SetOutcome, Subject};
use crate::plan::{DesiredObjects, EarlierSets, Inventory, Observed, Options};
use crate::sync::{Activity, Event, Fault, Listener, Readiness, RunContext, Settings};
use crate::template::{RootFiles, Source};

/// The least pause between two looks for objects that are missing.
const POLL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct StatusRequest {
    pub wait: bool,
    pub settings: Settings,
}

pub trait StatusObserver {
    fn listener(&self, set: &SetOutcome) -> Listener;
    /// The rows as they are while it waits.
    fn rows(&self, set: &SetOutcome, rows: &[Row]);
}

pub struct SetStatus {
    /// Which set it is, with the warnings.
    pub set: SetOutcome,
    /// `None` if it could not be looked at.
    pub rows: Option<Vec<Row>>,
    pub is_ready: bool,
    pub result: Result<(), Fault>,
}

pub struct StackStatus {
    pub name: String,
    pub sets: Vec<SetStatus>,
    /// Those that are no single set's.
    pub errors: Vec<Problem>,
}

/// For a set that is not shown.
struct Unwatched;

impl StatusObserver for Unwatched {
    fn listener(&self, _: &SetOutcome) -> Listener {
        Arc::new(drop)
    }

    fn rows(&self, _: &SetOutcome, _: &[Row]) {}
}

/// A set as the cluster has it, and what it should have.
struct Found<'a> {
    session: &'a Session,
    context: RunContext,
    observed: Observed,
    expected: Expected,
}

/// With `None` if its cluster cannot be used.
type Opened<'a> = (SetOutcome, Result<Option<Found<'a>>, Fault>);

/// What every look at one set needs.
struct Look<'a> {
    session: &'a Session,
    observer: &'a dyn StatusObserver,
    context: RunContext,
    set: &'a mut SetOutcome,
    expected: Expected,
}

/// The last look, and how the wait for it has ended.
type Seen = (SetSnapshot, Vec<Row>, Result<(), Fault>);

pub async fn of_set(
    request: StatusRequest,
    subject: Subject,
    connector: &Connector,
    observer: &dyn StatusObserver,
) -> Result<SetStatus, Problems> {
    let (session, set) = connector.connect_for(&subject).await?;
    let run = Run::new(&set.name, Some(set.clone()), Some(&session), Stage::Opened(set.clone(), subject));
    let opened = open(request, run, Some(&session), observer).await;
    Ok(look(request, opened, observer).await)
}

/// All sets are looked at, or awaited, at once.
pub async fn of_stack(
    request: StatusRequest,
    files: RootFiles,
    selection: &Selection,
    connector: &Connector,
    observer: &dyn StatusObserver,
) -> Result<StackStatus, Problems> {
    let scope = Scope::online(files, selection, connector)?;
    let (mut clusters, errors) = stack::open(&scope, connector, false).await;
    let mut opening = Vec::new();
    // One set may quote the secret of another, so all are read before any is looked at, even if they are not selected.
    for ClusterRuns { session, runs, .. } in &mut clusters {
        let session = session.as_ref();
        for run in runs.drain(..).filter(|run| !run.is_removed) {
            let is_selected = run.is_selected;
            opening.push(async move {
                let opened = open(request, run, session, if is_selected { observer } else { &Unwatched }).await;
                is_selected.then_some(opened)
            });
        }
    }
    let looks = join_all(opening).await.into_iter().flatten().map(|opened| look(request, opened, observer));
    Ok(StackStatus { name: scope.stack.name.clone(), sets: join_all(looks).await, errors })
}

async fn open<'a>(
    request: StatusRequest,
    run: Run,
    session: Option<&'a Session>,
    observer: &dyn StatusObserver,
) -> Opened<'a> {
    let (Stage::Opened(id, subject), Some(session)) = (run.stage, session) else {
        let errors = Problems(run.outcome.errors.clone());
        return (run.outcome, errors.or(None).map_err(Fault::from));
    };
    let mut context = session.context_for(id, request.settings, observer.listener(&run.outcome));
    context.emit(Event::Began { doing: Activity::Reading, total: 0 });
    let read = async {
        let observed = session.observe_existing(&context.set).await?;
        let is_revision = matches!(subject, Subject::Named(_));
        let objects = match subject {
            Subject::Template(source) => template_objects(&context, *source).await?,
            Subject::Named(_) => revision_objects(&context, &observed).await?,
        };
        context.learn_secrets(&objects, &observed);
        context.registry.add(&context.secrets);
        Ok(Some(Found { session, context, observed, expected: Expected { objects, is_revision } }))
    };
    (run.outcome, read.await)
}

async fn look(request: StatusRequest, (set, found): Opened<'_>, observer: &dyn StatusObserver) -> SetStatus {
    let mut status = SetStatus { set, rows: None, is_ready: false, result: Ok(()) };
    let listener = observer.listener(&status.set);
    let seen = match found {
        Ok(None) => return status,
        Ok(Some(found)) => found.see(request, observer, &mut status.set).await,
        Err(fault) => Err(fault),
    };
    listener(Event::Paused);
    match seen {
        Ok((snapshot, rows, waited)) => {
            let unknown = snapshot.observed.unknown_members();
            status.is_ready = unknown.is_empty() && rows.iter().all(Row::is_ready);
            status.set.warnings = snapshot.warnings().to_vec();
            status.rows = Some(rows);
            status.result = waited.and(Problems(unknown).or(()).map_err(Fault::from));
        }
        Err(fault) => status.result = Err(fault),
    }
    status
}

impl Found<'_> {
    async fn see(
        self,
        request: StatusRequest,
        observer: &dyn StatusObserver,
        set: &mut SetOutcome,
    ) -> Result<Seen, Fault> {
        let Self { session, mut context, observed, expected } = self;
        context.learn_secrets_of_others();
        let ids = observed.labelled.keys().chain(expected.objects.iter().map(|it| it.id()));
        set.names = KindNames::among(ids.map(|id| &id.kind));
        let snapshot = SetSnapshot::take(&session.cluster, observed, &expected).await;
        let seen = if request.wait {
            Look { session, observer, context, set, expected }.wait(snapshot).await?
        } else {
            let mut readiness = snapshot.readiness(&context).await;
            readiness.diagnose().await;
            let rows = snapshot.rows(&readiness);
            (snapshot, rows, Ok(()))
        };
        if seen.2.is_ok() && session.stop.is_cancelled() { Err(Fault::Stopped) } else { Ok(seen) }
    }
}

/// A template that cannot be rendered, as for want of a secret variable, still names the set.
async fn template_objects(context: &RunContext, source: Source) -> Result<DesiredObjects, Fault> {
    let options = Options { dry_run: true, ..Options::default() };
    let cluster = ClusterForCharts::new(context, EarlierSets::default(), Default::default(), options);
    let resolved = match load(context, source, cluster.into()).await {
        Ok((header, rendered)) => resolve(rendered, &context.set, header.discovery),
        Err(Fault::Failed(problems)) => Err(problems),
        Err(Fault::Stopped) => return Err(Fault::Stopped),
    };
    Ok(resolved.unwrap_or_else(|Problems(problems)| {
        let reasons = some_of(&problems.iter().map(|problem| &problem.message).collect::<Vec<_>>());
        let message = format!("cannot check whether objects of the template are missing: {reasons}");
        let hint = problems.into_iter().find_map(|problem| problem.hint);
        context.emit(Event::Warning(Problem { hint, ..Problem::new(Code::Unchecked, message) }));
        DesiredObjects::default()
    }))
}

/// With no template, the latest revision knows the members.
async fn revision_objects(context: &RunContext, observed: &Observed) -> Result<DesiredObjects, Fault> {
    let RunContext { cluster, set, registry, .. } = context;
    let read = async {
        let history = History::require(cluster, set).await?;
        if !history.is_empty() && observed.inventory.as_ref().is_some_and(Inventory::is_unrecorded) {
            return Err(Problem::new(Code::HistoryNotRecorded, "the last run has recorded no revision").into());
        }
        let rendered = history.read(cluster, history.require_latest()?, registry).await?.rendered;
        Ok(resolve_revision(rendered, set, observed.discovery.clone())?)
    };
    read.await.or_else(|fault| {
        let Fault::Failed(Problems(problems)) = fault else { return Err(Fault::Stopped) };
        let reasons = some_of(&Vec::from_iter(problems.iter().map(|problem| &problem.message)));
        let problem = Problem::new(Code::Unchecked, format!("cannot see missing members: {reasons}"));
        context.emit(Event::Warning(problem.hint("give the template with -f")));
        Ok(DesiredObjects::default())
    })
}

impl Look<'_> {
    /// Waits for the missing objects, which a sync may be creating, and then for all to be ready.
    async fn wait(mut self, mut snapshot: SetSnapshot) -> Result<Seen, Fault> {
        let deadline = Instant::now() + self.context.settings.timeout;
        let mut pause = POLL;
        loop {
            let mut readiness = snapshot.readiness(&self.context).await;
            let rows = snapshot.rows(&readiness);
            if !rows.iter().any(Row::may_arrive) && !snapshot.has_vanishing_members() {
                return self.wait_until_ready(snapshot, readiness).await;
            }
            if rows.iter().any(Row::has_failed) || Instant::now() >= deadline {
                readiness.diagnose().await;
                return Ok(judged(snapshot, &readiness));
            }
            self.observer.rows(self.set, &rows);
            self.session.stop.run_until_cancelled(sleep_until(deadline.min(Instant::now() + pause))).await;
            let began = Instant::now();
            snapshot = self.snapshot().await?;
            self.context.learn_secrets(&self.expected.objects, &snapshot.observed);
            // A large set is not listed without a break.
            pause = POLL.max(began.elapsed() * 4);
        }
    }

    async fn wait_until_ready(&self, mut snapshot: SetSnapshot, mut readiness: Readiness<'_>) -> Result<Seen, Fault> {
        let must_wait = !snapshot.rows(&readiness).iter().all(Row::is_ready);
        let waited = readiness.wait(|now| self.observer.rows(self.set, &snapshot.rows(now))).await;
        if waited.is_err() {
            let rows = snapshot.rows(&readiness);
            return Ok((snapshot, rows, waited));
        }
        // What was ready at first has not been watched since.
        if must_wait {
            snapshot = self.snapshot().await?;
        }
        Ok(judged(snapshot, &readiness))
    }

    async fn snapshot(&self) -> Result<SetSnapshot, Fault> {
        let cluster = &self.session.cluster;
        cluster.forget_discovery().await;
        Ok(SetSnapshot::take(cluster, self.session.observe_existing(&self.context.set).await?, &self.expected).await)
    }
}

/// The errors are the failures, or if there are none, all that is not ready.
fn judged(snapshot: SetSnapshot, readiness: &Readiness) -> Seen {
    let rows = snapshot.rows(readiness);
    let any_failed = rows.iter().any(Row::has_failed);
    let errors = rows.iter().filter(|row| row.has_failed() || !any_failed).filter_map(Row::problem).collect();
    (snapshot, rows, Problems(errors).or(()).map_err(Fault::from))
}
