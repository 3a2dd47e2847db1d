//! The last lines that a failed container has printed, masked and made fit to show.

use std::collections::{BTreeSet, VecDeque};
use std::ops::ControlFlow;
use std::time::Duration;

use tokio::time::timeout;

use crate::cluster::LogRange;
use crate::health::Suspect;
use crate::model::{ApiError, Container, Logs, ObjectId, Resource, Secrets, Target, json};
use crate::sync::RunContext;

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
pub async fn with_secrets_of_pod(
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
    let other_logs = last_lines_of(context, secrets, &other).await;
    if other_logs.note.is_none() { other_logs } else { logs }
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
pub fn fit_to_show(text: &str, secrets: &Secrets) -> Vec<String> {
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
