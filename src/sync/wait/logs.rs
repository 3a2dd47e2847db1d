//! The last lines of the container behind a failure.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::time::Duration;

use tokio::time::timeout;

use crate::cluster::LogRange;
use crate::model::{ApiError, Container, Logs, Secrets, json};
use crate::sync::RunContext;

const LINES: usize = 20;
const LINE_CHARACTERS: usize = 1000;
const TIMEOUT: Duration = Duration::from_secs(5);

/// `secrets` are those of [`Secrets::line_by_line`].
pub async fn last_lines(context: &RunContext, secrets: &Secrets, container: &Container) -> Logs {
    let mut lines = VecDeque::new();
    let read = context.cluster.read_logs(container, LogRange::Last(LINES), |line| {
        lines.push_back(line.to_owned());
        if lines.len() > LINES {
            lines.pop_front();
        }
        ControlFlow::Continue(())
    });
    let note = match timeout(TIMEOUT, read).await {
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
