//! Runs the user's own programs: with no shell, with a deadline, and with bounded output.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use super::limits;
use crate::model::{Code, Problem};

const DEADLINE_VARIABLE: &str = "KUBEPLAN_PROGRAM_TIMEOUT";
const DEADLINE: Duration = Duration::from_secs(120);
const COMPLAINT_LINES: usize = 100;

#[derive(Debug)]
pub enum Failure {
    NotInstalled,
    /// It ran, and this is what it said.
    Refused(String),
    Other(Problem),
}

impl Failure {
    /// `doing` completes "cannot …".
    pub fn explain(self, program: &str, doing: &str) -> Problem {
        match self {
            Self::NotInstalled => {
                Problem::new(Code::ProgramFailed, format!("cannot {doing}: {program} is not installed"))
                    .hint(format!("install {program}, and put it on PATH"))
            }
            Self::Refused(complaint) => {
                Problem::new(Code::ProgramFailed, format!("cannot {doing}: {program} failed\n{complaint}"))
            }
            Self::Other(problem) => problem.about(format!("cannot {doing}")),
        }
    }
}

/// These would send Helm to another cluster than kubeplan's, or there as another user.
const OTHER_CLUSTER: &str = "HELM_KUBE";

/// What the program prints when it is given `input`, if it succeeds.
pub fn run(program: &str, arguments: &[OsString], input: &str) -> Result<Vec<u8>, Failure> {
    let patience = patience().map_err(Failure::Other)?;
    let broken = |error: io::Error| match error.kind() {
        ErrorKind::NotFound => Failure::NotInstalled,
        _ => Failure::Other(Problem::new(Code::ProgramFailed, format!("cannot run {program}: {error}"))),
    };
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with(OTHER_CLUSTER)) {
        command.env_remove(name);
    }
    let mut running = Running::start(&mut command).map_err(broken)?;
    let child = &mut running.child;
    let (stdin, input) = (child.stdin.take(), input.to_owned());
    // A program that does not read its input says why by failing.
    thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
    let (stdout, stderr) = (collect(child.stdout.take()), collect(child.stderr.take()));

    let started = Instant::now();
    let left = || patience.saturating_sub(started.elapsed());
    let late = || {
        let problem = Problem::new(
            Code::ProgramFailed,
            format!("{program} did not finish within {}", humantime::format_duration(patience)),
        );
        Failure::Other(problem.hint(format!("see whether it can reach what it needs, or set {DEADLINE_VARIABLE}=10m")))
    };
    let output = stdout.recv_timeout(left()).map_err(|_| late())?.map_err(broken)?;
    if output.len() > limits::INPUT_BYTES {
        return Err(Failure::Other(Problem::new(
            Code::ProgramFailed,
            format!("the output of {program} exceeds the limit of 512 MiB"),
        )));
    }
    let status = loop {
        match child.try_wait().map_err(broken)? {
            Some(status) => break status,
            None if left().is_zero() => return Err(late()),
            None => thread::sleep(Duration::from_millis(1)),
        }
    };
    if status.success() {
        return Ok(output);
    }
    let complaint = stderr.recv_timeout(left()).ok().and_then(Result::ok).unwrap_or_default();
    let complaint = String::from_utf8_lossy(&complaint);
    let lines: Vec<_> = complaint.lines().filter(|line| !line.trim().is_empty()).take(COMPLAINT_LINES).collect();
    Err(Failure::Refused(if lines.is_empty() { status.to_string() } else { lines.join("\n") }))
}

fn patience() -> Result<Duration, Problem> {
    let Ok(text) = std::env::var(DEADLINE_VARIABLE) else { return Ok(DEADLINE) };
    humantime::parse_duration(&text).map_err(|_| {
        Problem::new(Code::ProgramFailed, format!("{DEADLINE_VARIABLE} is not a duration"))
            .hint("write it as 90s or 10m")
    })
}

fn collect(stream: Option<impl Read + Send + 'static>) -> Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let read = stream.map_or(Ok(0), |stream| stream.take(limits::INPUT_BYTES as u64 + 1).read_to_end(&mut bytes));
        sender.send(read.map(|_| bytes))
    });
    receiver
}

/// A child that outlives neither its use nor kubeplan.
struct Running {
    child: Child,
    /// Waits on a pipe from kubeplan, which closes however kubeplan ends, and then kills the child.
    watchdog: Option<Child>,
}

impl Running {
    fn start(command: &mut Command) -> io::Result<Self> {
        let child = command.spawn()?;
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", r#"read -r _; kill -9 "$1""#, "sh", &child.id().to_string()]).process_group(0);
        // An image with no shell still runs its programs.
        let watchdog = watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
        Ok(Self { child, watchdog })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        for process in self.watchdog.iter_mut().chain([&mut self.child]) {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}
