//! Runs the user's own programs: with no shell, with a deadline, and with bounded output.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use super::read;
use crate::model::words::shell_word;
use crate::model::{Code, Problem, Secrets, limits};

const TIMEOUT_VARIABLE: &str = "KUBEPLAN_PROGRAM_TIMEOUT";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_STDERR_LINES: usize = 100;

#[derive(Clone, Debug)]
pub enum Failure {
    NotInstalled,
    /// It ran and failed, with this on its standard error.
    Exited(String),
    Other(Problem),
}

impl Failure {
    /// Whether the program has printed this on its standard error.
    pub fn says(&self, text: &str) -> bool {
        matches!(self, Self::Exited(stderr) if stderr.contains(text))
    }

    /// `doing` completes "cannot …".
    pub fn explain(self, program: &str, doing: &str) -> Problem {
        match self {
            Self::NotInstalled => {
                Problem::new(Code::ProgramFailed, format!("cannot {doing}: {program} is not installed"))
                    .hint(format!("install {program}, and put it on PATH"))
            }
            Self::Exited(stderr) => {
                Problem::new(Code::ProgramFailed, format!("cannot {doing}: {program} failed\n{stderr}"))
            }
            Self::Other(problem) => problem.about(format!("cannot {doing}")),
        }
    }
}

/// Variables that start with this would send Helm to another cluster than kubeplan's, or there as another user.
const HELM_CLUSTER_PREFIX: &str = "HELM_KUBE";
/// In a git hook these are set, and would make git take any folder for the root of the hook's repository.
const GIT_HOOK_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

/// All that a program has of the environment in a preview.
const SETTINGS: &str = "PATH HOME USER TMPDIR LANG LC_* XDG_* HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_* \
                        CURL_CA_BUNDLE DOCKER_CONFIG HELM_CACHE_HOME HELM_CONFIG_HOME HELM_DATA_HOME HELM_PLUGINS \
                        HELM_REGISTRY_CONFIG HELM_REPOSITORY_CACHE HELM_REPOSITORY_CONFIG ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR";
/// Not Vault's token, which sops would send to whichever address a file names.
const KEYS: &str = "SOPS_* GNUPGHOME GPG_*";
const CLOUD_LOGINS: &str = "AWS_* AZURE_* GOOGLE_* CLOUDSDK_*";

static IS_RESTRICTED: AtomicBool = AtomicBool::new(false);

/// For the rest of the process, which is a preview.
pub fn restrict_environment() {
    IS_RESTRICTED.store(true, Relaxed);
}

/// What the program prints when it is given `input`, if it succeeds. `secrets` are kept out of the debug log.
pub fn run(program: &str, arguments: &[OsString], input: &str, secrets: &Secrets) -> Result<Vec<u8>, Failure> {
    run_with(program, arguments, &[], input, secrets)
}

/// Like [`run`], with more environment variables. Unlike arguments, they are hidden from other users.
pub fn run_with(
    program: &str,
    arguments: &[OsString],
    environment: &[(&str, &str)],
    input: &str,
    secrets: &Secrets,
) -> Result<Vec<u8>, Failure> {
    let timeout = timeout().map_err(Failure::Other)?;
    let started = Instant::now();
    let result = execute(command(program, arguments).args(arguments).envs(environment.iter().copied()), input, timeout);
    log::debug!(
        "run {}: {} in {}ms",
        command_line(program, arguments, secrets),
        result.as_ref().map_or_else(Unfinished::to_string, |finished| finished.status.to_string()),
        started.elapsed().as_millis()
    );
    let Output { status, stdout, stderr } = result.map_err(|unfinished| unfinished.into_failure(program))?;
    if status.success() {
        return Ok(stdout);
    }
    let stderr = read::decode(stderr).text;
    let lines: Vec<_> = stderr.lines().filter(|line| !line.trim().is_empty()).take(MAX_STDERR_LINES).collect();
    Err(Failure::Exited(if lines.is_empty() { status.to_string() } else { lines.join("\n") }))
}

/// In one argument, so that no value can pass for a flag.
pub fn flag(name: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut flag = OsString::from(format!("--{name}="));
    flag.push(value);
    flag
}

/// The file that would be run.
pub fn find(program: &str) -> Option<PathBuf> {
    let runs = |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(program)).find(runs)
}

/// Why a program has no exit status, in the words of the debug log.
#[derive(Debug, thiserror::Error)]
enum Unfinished {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("timed out")]
    TimedOut(Duration),
    #[error("too much output")]
    TooMuchOutput,
}

impl Unfinished {
    fn into_failure(self, program: &str) -> Failure {
        Failure::Other(match self {
            Self::Io(error) if error.kind() == ErrorKind::NotFound => return Failure::NotInstalled,
            Self::Io(error) => Problem::new(Code::ProgramFailed, format!("cannot run {program}: {error}")),
            Self::TimedOut(timeout) => {
                let message = format!("{program} did not finish within {}", humantime::format_duration(timeout));
                Problem::new(Code::ProgramFailed, message)
                    .hint(format!("see whether it can reach what it needs, or set {TIMEOUT_VARIABLE}=10m"))
            }
            Self::TooMuchOutput => {
                Problem::new(Code::LimitExceeded, format!("the output of {program} exceeds the limit of 512 MiB"))
            }
        })
    }
}

/// Without the variables that would mislead it.
fn command(program: &str, arguments: &[OsString]) -> Command {
    let mut command = Command::new(program);
    if IS_RESTRICTED.load(Relaxed) && !["git", "helmfile"].contains(&program) {
        // These run nothing that a branch has written.
        let logs_in = program == "sops"
            || program == "helm"
                && arguments.first().is_some_and(|it| it == "pull" || it == "repo" || it == "registry");
        let is_among = |names: &str, name: &str| {
            names
                .split_whitespace()
                .any(|known| known.strip_suffix('*').map_or(name == known, |it| name.starts_with(it)))
        };
        for (name, _) in std::env::vars_os() {
            let upper = name.to_string_lossy().to_uppercase();
            let is_key = program == "sops" && is_among(KEYS, &upper);
            if !(is_among(SETTINGS, &upper) || is_key || logs_in && is_among(CLOUD_LOGINS, &upper)) {
                command.env_remove(name);
            }
        }
    }
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with(HELM_CLUSTER_PREFIX)) {
        command.env_remove(name);
    }
    for name in GIT_HOOK_VARIABLES {
        command.env_remove(name);
    }
    command
}

/// The standard error of a program that succeeds is left empty.
fn execute(command: &mut Command, input: &str, timeout: Duration) -> Result<Output, Unfinished> {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let mut running = Running { _watchdog: Watchdog::start(r#"kill -9 "$1""#, child.id().to_string()), child };
    let child = &mut running.child;
    let stdin = child.stdin.take();
    let input = input.to_owned();
    // A program that does not read its input says why by failing.
    thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
    let stdout = collect(child.stdout.take());
    let stderr = collect(child.stderr.take());

    let started = Instant::now();
    let time_left = || timeout.saturating_sub(started.elapsed());
    let stdout = stdout.recv_timeout(time_left()).map_err(|_| Unfinished::TimedOut(timeout))??;
    if stdout.len() > limits::FILE_BYTES {
        return Err(Unfinished::TooMuchOutput);
    }
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if time_left().is_zero() {
            return Err(Unfinished::TimedOut(timeout));
        }
        thread::sleep(Duration::from_millis(1));
    };
    if status.success() {
        return Ok(Output { status, stdout, stderr: Vec::new() });
    }
    let stderr = stderr.recv_timeout(time_left()).ok().and_then(Result::ok).unwrap_or_default();
    Ok(Output { status, stdout, stderr })
}

fn timeout() -> Result<Duration, Problem> {
    let Ok(text) = std::env::var(TIMEOUT_VARIABLE) else { return Ok(DEFAULT_TIMEOUT) };
    humantime::parse_duration(&text).map_err(|_| {
        Problem::new(Code::Usage, format!("{TIMEOUT_VARIABLE} is not a duration")).hint("write it as 90s or 10m")
    })
}

fn collect(stream: Option<impl Read + Send + 'static>) -> Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let read = stream.map_or(Ok(0), |stream| stream.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
        sender.send(read.map(|_| bytes))
    });
    receiver
}

/// A child that outlives neither its use nor kubeplan.
struct Running {
    child: Child,
    _watchdog: Watchdog,
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A command as the debug log may show it.
fn command_line(program: &str, arguments: &[OsString], secrets: &Secrets) -> String {
    let mut words = vec![shell_word(program)];
    for argument in arguments {
        // Secrets go first: one that has been cut or quoted is no longer recognised.
        let masked = secrets.hide_variables(&argument.to_string_lossy());
        words.push(shell_word(&shorten_url(&masked)));
    }
    words.join(" ")
}

/// Leaves only the host of a URL: repositories take tokens in the user name, the path and the query.
fn shorten_url(argument: &str) -> String {
    let Some((scheme, rest)) = argument.split_once("://") else { return argument.into() };
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    // A password with a `/` in it makes its first half look like the host. A digest is no such case.
    if path.replace("@sha256:", "").contains('@') {
        return format!("{scheme}://...");
    }
    let host = authority.rsplit_once('@').map_or(authority, |(_, host)| host);
    format!("{scheme}://{host}{}", if path.is_empty() { "" } else { "/..." })
}

/// Cleans up if kubeplan ends before it can, even by `kill -9`. It is a shell that waits on a pipe from kubeplan, which
/// closes however kubeplan ends. Dropping it calls it off.
pub struct Watchdog(Option<Child>);

impl Watchdog {
    /// `script` gets `argument` as `$1`.
    pub fn start(script: &str, argument: impl AsRef<OsStr>) -> Self {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("read -r _; {script}"), "sh"]).arg(argument).process_group(0);
        // An image with no shell still runs its programs.
        Self(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok())
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some(shell) = &mut self.0 {
            let _ = shell.kill();
            let _ = shell.wait();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_quoted_and_hold_no_credential() {
        let mut secrets = Secrets::default();
        secrets.add_variable("it's secret");
        for (argument, shown) in [
            ("./my chart", "'./my chart'"),
            ("./it's secret", "'./(secret)'"),
            ("--repo=https://example.com", "--repo=https://example.com"),
            ("--repo=https://me:token@example.com:8443", "--repo=https://example.com:8443"),
            ("--repo=https://me:to/ken@example.com", "--repo=https://..."),
            ("--repo=https://example.com/token/charts", "--repo=https://example.com/..."),
            ("--repo=https://example.com?key=token", "--repo=https://example.com/..."),
            ("oci://example.com/app@sha256:0", "oci://example.com/..."),
        ] {
            assert_eq!(command_line("helm", &[argument.into()], &secrets), format!("helm {shown}"));
        }
    }
}
