//! What containers print: the last lines behind a failure, and with `--logs`, all lines of awaited Jobs as they come.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::ops::ControlFlow;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::StreamExt;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::cluster::{LogRange, WatchEvent};
use crate::health::{self, Suspect};
use crate::kinds::references;
use crate::model::{ApiError, Container, Live, Logs, ObjectId, Query, Resource, Secrets, Target, json};
use crate::sync::{Event, RunContext};

const LINES: usize = 20;
const LINE_CHARACTERS: usize = 1000;
const TIMEOUT: Duration = Duration::from_secs(5);

/// `secrets` are those of [`Secrets::line_by_line`].
pub async fn last_lines(context: &RunContext, secrets: &Secrets, suspect: &Suspect) -> Logs {
    let secrets = &match with_secrets_of_pod(context, secrets, &suspect.secrets).await {
        Ok(secrets) => secrets,
        Err(note) => return Logs { container: Some(suspect.container.clone()), lines: Vec::new(), note: Some(note) },
    };
    let mut logs = of_last_run(context, secrets, suspect).await;
    let mut last_words = fit_to_show(&suspect.last_words, secrets);
    // It may be the end of the logs over again.
    if last_words.last().is_some_and(|line| !logs.lines.contains(line)) {
        logs.lines.extend(last_words.split_off(last_words.len().saturating_sub(LINES)));
        logs.note = None;
    }
    logs
}

/// A Pod may be given Secrets that are not the set's. The error says why its logs cannot be shown.
async fn with_secrets_of_pod(
    context: &RunContext,
    known: &Secrets,
    ids: &BTreeSet<ObjectId>,
) -> Result<Secrets, String> {
    let mut given = Secrets::default();
    for id in ids {
        let target = Target::new(&Resource::secrets(), id.namespace.as_deref(), &id.name);
        match timeout(TIMEOUT, context.cluster.get(&target)).await {
            Ok(Ok(live)) => given.add_live(&live),
            _ => {
                return Err(format!(
                    "they may hold {id}, which cannot be read in order to mask it; use `kubectl logs`"
                ));
            }
        }
    }
    let mut all = given.line_by_line();
    all.add_all(known);
    Ok(all)
}

async fn of_last_run(context: &RunContext, secrets: &Secrets, suspect: &Suspect) -> Logs {
    let logs = last_lines_of(context, secrets, &suspect.container).await;
    if logs.note.is_none() || !suspect.has_crashed() {
        return logs;
    }
    // In a crash loop, the kubelet may have started the next run since, or have removed the one before.
    let other = Container { previous: !suspect.container.previous, ..suspect.container.clone() };
    Some(last_lines_of(context, secrets, &other).await).filter(|logs| logs.note.is_none()).unwrap_or(logs)
}

async fn last_lines_of(context: &RunContext, secrets: &Secrets, container: &Container) -> Logs {
    let mut lines = VecDeque::new();
    let read = context.cluster.read_logs(container, LogRange::Last(LINES), |line| {
        lines.push_back(line.to_owned());
        if lines.len() > LINES {
            lines.pop_front();
        }
        ControlFlow::Continue(())
    });
    let note = match timeout(TIMEOUT, read).await {
        // The kubelet sends this as if the container had printed it.
        Ok(Ok(())) if lines.len() == 1 && lines[0].starts_with("unable to retrieve container logs") => {
            lines.clear();
            "the kubelet has removed them".into()
        }
        Ok(Ok(())) => "it printed nothing".into(),
        Ok(Err(error)) => why_unreadable(&error, secrets),
        Err(_) => format!("its node gave no answer for {}s", TIMEOUT.as_secs()),
    };
    let lines = fit_to_show(&String::from_iter(lines), secrets);
    Logs { container: Some(container.clone()), note: lines.is_empty().then_some(note), lines }
}

pub fn why_unreadable(error: &ApiError, secrets: &Secrets) -> String {
    if error.status() == Some(403) {
        "they need the permissions to list and watch pods, and to get pods/log".into()
    } else {
        secrets.scrub(error.message())
    }
}

/// Lines are cut last, so that no secret loses the part by which it is recognised.
fn fit_to_show(text: &str, secrets: &Secrets) -> Vec<String> {
    let plain = |line: &str| {
        // A progress bar draws over itself, and a terminal would show only its last state.
        let last_state = line.trim_end().rsplit('\r').next().unwrap_or_default();
        let unstyled = anstream::adapter::strip_str(last_state).to_string();
        unstyled.replace(|c: char| c.is_control() && c != '\t' || json::needs_escape(c), "") + "\n"
    };
    let cut = |line: &str| match line.char_indices().nth(LINE_CHARACTERS) {
        Some((end, _)) => format!("{} (cut)", &line[..end]),
        None => line.into(),
    };
    secrets.scrub(&secrets.scrub(text).lines().map(plain).collect::<String>()).lines().map(cut).collect()
}

const LINES_PER_CONTAINER: usize = 10_000;
const CONTAINERS_AT_ONCE: usize = 16;
/// How long the last lines may take once the wait is over.
const DRAIN: Duration = Duration::from_secs(3);

/// Dropping it ends every stream.
pub struct LogStreams {
    tasks: JoinSet<()>,
    shared: Arc<Shared>,
}

struct Shared {
    context: RunContext,
    secrets: Secrets,
    /// The UIDs of the Jobs and Pods.
    awaited: HashSet<String>,
    slots: Semaphore,
    wait_is_over: CancellationToken,
    has_complained: AtomicBool,
}

impl LogStreams {
    /// `awaited` are Jobs and Pods.
    pub fn start(context: &RunContext, awaited: &[&Live]) -> Self {
        let shared = Arc::new(Shared {
            context: context.clone(),
            secrets: context.secrets.line_by_line(),
            awaited: awaited.iter().map(|live| live.meta.uid.clone()).collect(),
            slots: Semaphore::new(CONTAINERS_AT_ONCE),
            wait_is_over: CancellationToken::new(),
            has_complained: false.into(),
        });
        let scopes = awaited.iter().map(|live| (&live.id.namespace, (!live.id.kind.is_job()).then_some(&live.id.name)));
        let mut tasks = JoinSet::new();
        for (namespace, pod) in BTreeSet::from_iter(scopes) {
            let pods = Query::new(&Resource::pods(), namespace.as_deref());
            let pods = match pod {
                Some(name) => pods.field("metadata.name", name),
                None => pods.labels("job-name"),
            };
            tasks.spawn(follow_pods(shared.clone(), pods));
        }
        Self { tasks, shared }
    }

    /// Comes before any cleanup, which would take the logs with it.
    pub async fn finish(self) {
        self.shared.wait_is_over.cancel();
        let _ = timeout(DRAIN, self.tasks.join_all()).await;
    }
}

async fn follow_pods(shared: Arc<Shared>, query: Query) {
    let mut begun = HashSet::new();
    let mut streams = JoinSet::new();
    let mut follow = |pod: &Live| {
        let mut uids = pod.meta.owner_references.iter().map(|owner| &owner.uid).chain([&pod.meta.uid]);
        if uids.any(|uid| shared.awaited.contains(uid)) {
            for (container, restarts) in health::started_containers(&pod.body()) {
                if begun.insert((container.clone(), restarts)) {
                    streams.spawn(follow_container(shared.clone(), container, references::secrets_in(&pod.body())));
                }
            }
        }
    };
    let cluster = &shared.context.cluster;
    let mut events = pin!(cluster.watch(query.clone(), None).take_until(shared.wait_is_over.cancelled()));
    while let Some(event) = events.next().await {
        let pods = match event {
            Ok(WatchEvent::All(pods)) => pods,
            Ok(WatchEvent::Changed(pod)) => vec![pod],
            Ok(WatchEvent::Deleted(_)) => continue,
            Err(error) => {
                shared.complain(&error);
                continue;
            }
        };
        for pod in &pods {
            follow(pod);
        }
    }
    // The end of a short Job may be seen before the start of its Pod.
    shared.wait_is_over.cancelled().await;
    for pod in cluster.best_effort().list(&query).await.unwrap_or_default() {
        follow(&pod);
    }
    streams.join_all().await;
}

async fn follow_container(shared: Arc<Shared>, container: Container, given: BTreeSet<ObjectId>) {
    let _slot = shared.slots.acquire().await;
    let context = &shared.context;
    let mut left = LINES_PER_CONTAINER;
    let name = format!("{}/{}", container.pod, container.name);
    let secrets = match with_secrets_of_pod(context, &shared.secrets, &given).await {
        Ok(secrets) => secrets,
        Err(why) => return context.emit(Event::Note(format!("no logs of {name}: {why}"))),
    };
    let pass_on = |text: &str| {
        if left == 0 {
            context
                .emit(Event::Note(format!("{name} printed more than {LINES_PER_CONTAINER} lines; no more are shown")));
            return ControlFlow::Break(());
        }
        left -= 1;
        for line in fit_to_show(text, &secrets) {
            context.emit(Event::Note(format!("{name} | {line}")));
        }
        ControlFlow::Continue(())
    };
    if let Err(error) = context.cluster.read_logs(&container, LogRange::Follow, pass_on).await {
        shared.complain(&error);
    }
}

impl Shared {
    fn complain(&self, error: &ApiError) {
        if *error != ApiError::Stopped && !self.has_complained.swap(true, Ordering::Relaxed) {
            let why = why_unreadable(error, &self.secrets);
            self.context.emit(Event::Note(format!("cannot stream all logs: {why}")));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_holds_no_secret_and_steers_no_terminal() {
        let mut secrets = Secrets::default();
        secrets.add_variable("hunter2");
        secrets.add_variable("-----BEGIN KEY-----\nMIIEvQIBADANBg\nkqhkiG9w0BAQEF\n-----END KEY-----");
        let long = "x".repeat(LINE_CHARACTERS - 3);
        for (printed, shown) in [
            ("\u{1b}[31mred\u{1b}[0m\tand plain\r\n", "red\tand plain"),
            ("\u{1b}]0;title\u{7}a\u{8}\u{0}\u{9b}\u{202e}b", "ab"),
            ("10%\r50%\r100%\n", "100%"),
            ("hun\u{1b}[1mter2", "(secret)"),
            ("key: kqhkiG9w0BAQEF", "key: (secret)"),
            (&format!("{long}hunter2"), &format!("{long}(se (cut)")),
        ] {
            assert_eq!(fit_to_show(printed, &secrets.line_by_line()), [shown], "{printed:?}");
        }
    }
}
