//! A running `kubeplan sandbox --webhooks`, which ends with the test process however that ends.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use super::programs::SERVERS;

/// Stops the sandbox when its stdin has a line or ends. Without a line, no restart follows, so the files go too.
const GUARD: &str = r#"
    "$0" sandbox --webhooks & exec >/dev/null
    read -r restart; kill $!; wait
    [ -n "$restart" ] || rm -rf "$1"
"#;

pub struct Sandbox {
    root: PathBuf,
    guard: Mutex<Option<Child>>,
}

impl Sandbox {
    pub fn new() -> Self {
        let root = tempfile::Builder::new().prefix("kubeplan-sandbox-").tempdir().unwrap().keep();
        let sandbox = Self { root, guard: Mutex::default() };
        sandbox.start();
        sandbox
    }

    /// Its `KUBEPLAN_SANDBOX_DIR`.
    pub fn folder(&self) -> PathBuf {
        self.root.join("sandbox")
    }

    /// Ends the servers at once, and keeps their data.
    pub fn stop(&self) {
        let mut guard = self.guard.lock().unwrap().take().expect("the sandbox is stopped already");
        guard.stdin.take().unwrap().write_all(b"restart\n").unwrap();
        guard.wait().unwrap();
    }

    /// Starts the servers, with the port and credentials that they had before.
    pub fn start(&self) {
        let log = self.root.join("stderr");
        let mut command = Command::new("/bin/sh");
        command.args(["-c", GUARD, env!("CARGO_BIN_EXE_kubeplan")]).arg(&self.root).process_group(0);
        command.env("KUBEPLAN_SANDBOX_DIR", self.folder()).env("KUBEPLAN_SANDBOX_BIN", &*SERVERS);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(&log).unwrap());
        let mut guard = self.guard.lock().unwrap();
        let stdout = guard.insert(command.spawn().unwrap()).stdout.take().unwrap();
        drop(guard);
        let ready = BufReader::new(stdout).lines().next().is_some();
        assert!(ready, "the sandbox did not start:\n{}", fs::read_to_string(log).unwrap());
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // Waiting closes the guard's stdin.
        let _ = match self.guard.get_mut().ok().and_then(Option::take) {
            Some(mut guard) => guard.wait().map(drop),
            None => fs::remove_dir_all(&self.root),
        };
    }
}
