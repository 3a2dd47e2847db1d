//! Runs a program, in the foreground or the background, and checks what it printed.

use std::ffi::OsStr;
use std::fmt;
use std::io::{Read, Write};
use std::ops::Deref;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{self, Child, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use rustix::process::{Pid, Signal};
use serde_json::{Value, json};

use super::comes_true;
use super::test::expand;

/// The exit code of a run that `Signal::KILL` ended.
pub const KILLED: i32 = 128 + 9;

#[must_use]
pub struct Command {
    inner: process::Command,
    ns: String,
    stdin: Vec<u8>,
}

impl Command {
    pub(super) fn new(program: &str, line: &str, ns: &str) -> Self {
        let mut inner = process::Command::new(program);
        inner.args(words(&line.replace("$NS", ns))).env_clear();
        Self { inner, ns: ns.into(), stdin: Vec::new() }
    }

    /// One more argument, taken as it is.
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.inner.arg(argument);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.inner.env(name, value);
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.inner.env_remove(name);
        self
    }

    /// Puts a folder at the front of its `PATH`.
    pub fn path_first(self, folder: impl AsRef<Path>) -> Self {
        let path = self.inner.get_envs().find_map(|(name, value)| value.filter(|_| name == "PATH")).unwrap();
        let path = format!("{}:{}", folder.as_ref().display(), path.display());
        self.env("PATH", path)
    }

    pub fn kubeconfig(self, path: impl AsRef<Path>) -> Self {
        self.env("KUBECONFIG", path.as_ref())
    }

    pub fn current_dir(mut self, path: impl AsRef<Path>) -> Self {
        self.inner.current_dir(path);
        self
    }

    pub fn stdin(mut self, text: impl AsRef<str>) -> Self {
        self.stdin = expand(text.as_ref(), &self.ns).into_bytes();
        self
    }

    /// Runs it on a pseudo-terminal, so that all it prints arrives as stdout. See [`Running::type_in`].
    pub fn at_terminal(mut self) -> Self {
        let quote = |word: &OsStr| format!("'{}'", word.to_string_lossy().replace('\'', r"'\''"));
        let words: Vec<_> = [self.inner.get_program()].into_iter().chain(self.inner.get_args()).map(quote).collect();
        let line = format!("stty cols 100 rows 40; exec {}", words.join(" "));
        let mut script = process::Command::new("script");
        if cfg!(target_os = "macos") {
            script.args(["-q", "/dev/null", "/bin/sh", "-c", &line]);
        } else {
            script.args(["-qefc", &line, "/dev/null"]);
        }
        script.env_clear().env("TERM", "xterm").current_dir(self.inner.get_current_dir().unwrap());
        script.envs(self.inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
        self.inner = script;
        self
    }

    #[track_caller]
    pub fn run(self) -> Output {
        let mut running = self.spawn();
        running.child.stdin = None;
        running.wait()
    }

    /// Starts it in the background. It is killed if the test ends first.
    #[track_caller]
    pub fn spawn(mut self) -> Running {
        let words = [self.inner.get_program()].into_iter().chain(self.inner.get_args());
        let line = words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
        self.inner.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut child = self.inner.spawn().unwrap_or_else(|error| panic!("cannot run {line}: {error}"));
        if !self.stdin.is_empty() {
            let mut pipe = child.stdin.take().unwrap();
            thread::spawn(move || pipe.write_all(&self.stdin));
        }
        let (stdout, stderr) = (Capture::of(child.stdout.take().unwrap()), Capture::of(child.stderr.take().unwrap()));
        Running { child, line, ns: self.ns, stdout, stderr }
    }
}

pub struct Running {
    child: Child,
    line: String,
    ns: String,
    stdout: Capture,
    stderr: Capture,
}

impl Running {
    /// Waits until stdout or stderr holds `text`.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        let text = text.replace("$NS", &self.ns);
        comes_true(|| self.so_far().all().contains(&text) || self.has_closed_its_output());
        let output = self.so_far();
        assert!(output.all().contains(&text), "it never printed {text:?}\n{output}");
        self
    }

    /// What it has printed until now. The code is -1 while it runs.
    pub fn so_far(&mut self) -> Printed {
        let status = self.child.try_wait().unwrap();
        let code = status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
        let (stdout, stderr) = (self.stdout.text(), self.stderr.text());
        Printed { code: code.unwrap_or(-1), stdout, stderr, line: self.line.clone(), ns: self.ns.clone() }
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Signals its whole process group, as a terminal does.
    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        if self.is_running() {
            let _ = rustix::process::kill_process_group(Pid::from_child(&self.child), signal);
        }
        self
    }

    pub fn type_in(&mut self, text: &str) -> &mut Self {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    pub fn wait(&mut self) -> Output {
        let ended = comes_true(|| !self.is_running() && self.has_closed_its_output());
        assert!(ended, "it did not end\n{}", self.so_far());
        Output(self.so_far())
    }

    fn has_closed_its_output(&self) -> bool {
        self.stdout.reader.is_finished() && self.stderr.reader.is_finished()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.signal(Signal::KILL).child.wait();
    }
}

struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Capture {
    fn of(mut pipe: impl Read + Send + 'static) -> Self {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let sink = bytes.clone();
        let reader = thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(length @ 1..) = pipe.read(&mut buffer) {
                sink.lock().unwrap().extend_from_slice(&buffer[..length]);
            }
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }
}

/// A run that has ended. Checking its exit code gives what it printed, for further checks.
#[must_use = "check the exit code, with `succeeds`, `fails` or `exits`"]
pub struct Output(Printed);

impl Output {
    #[track_caller]
    pub fn succeeds(self) -> Printed {
        self.exits(0)
    }

    #[track_caller]
    pub fn fails(self) -> Printed {
        self.exits(1)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Printed {
        assert!(self.code == code, "expected exit code {code}\n{self}");
        self.0
    }
}

/// For a test that allows several exit codes.
impl Deref for Output {
    type Target = Printed;

    fn deref(&self) -> &Printed {
        &self.0
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Every check returns it, for the next check; one that fails prints all of it.
#[derive(Clone)]
pub struct Printed {
    /// The exit code, or 128 plus the signal that killed it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    line: String,
    ns: String,
}

impl Printed {
    /// stdout holds `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(&text.replace("$NS", &self.ns)), "expected {text:?} on stdout\n{self}");
        self
    }

    /// stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(&text.replace("$NS", &self.ns)), "expected {text:?} on stderr\n{self}");
        self
    }

    /// The document of `-o json` has an error with this code, about this object: `Kind[.group] [namespace/]name`.
    #[track_caller]
    pub fn error<'a>(self, code: &str, object: impl Into<Option<&'a str>>) -> Self {
        self.reports("errors", code, object.into())
    }

    /// Like [`Printed::error`], for a warning.
    #[track_caller]
    pub fn warning<'a>(self, code: &str, object: impl Into<Option<&'a str>>) -> Self {
        self.reports("warnings", code, object.into())
    }

    /// Neither stdout nor stderr holds `text`.
    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        assert!(!self.all().contains(&text.replace("$NS", &self.ns)), "did not expect {text:?}\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("stdout is not JSON: {error}\n{self}"))
    }

    /// stdout, then stderr, with `$NS` for the namespace: for snapshots.
    pub fn transcript(&self) -> String {
        self.all().replace(&self.ns, "$NS")
    }

    #[track_caller]
    fn reports(self, list: &str, code: &str, object: Option<&str>) -> Self {
        let object = object.map_or(Value::Null, |object| object_id(&object.replace("$NS", &self.ns)));
        let is_it = |problem: &Value| problem["code"] == code && problem.get("object") == Some(&object);
        let found = self.json()[list].as_array().is_some_and(|problems| problems.iter().any(is_it));
        assert!(found, "expected {code} about {object} in {list}\n{self}");
        self
    }

    fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}

impl fmt::Display for Printed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { line, code, stdout, stderr, .. } = self;
        write!(f, "$ {line}\n--- exit code {code}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}

fn object_id(object: &str) -> Value {
    let (kind, name) = object.split_once(' ').expect("an object is named by its kind and its name");
    let (kind, group) = kind.split_once('.').unwrap_or((kind, ""));
    let (namespace, name) = name.split_once('/').map_or((None, name), |(namespace, name)| (Some(namespace), name));
    json!({"group": group, "kind": kind, "namespace": namespace, "name": name})
}

fn words(line: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for c in line.chars() {
        match quote {
            Some(open) if c == open => quote = None,
            None if c.is_whitespace() => words.extend(word.take()),
            None if c == '\'' || c == '"' => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    words
}
