//! A fresh sandbox, and commands measured on it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::delay::Delay;
use crate::measure::{self, Sample};
use crate::programs::{CLIENTS, SERVERS};

pub const KUBEPLAN: &str = env!("CARGO_BIN_EXE_kubeplan");
const ADMIN: &str = "sandbox/kubeconfig";
const MEASURED: &str = "kubeconfig";

/// The measured commands run as an account with a FlowSchema of its own, so that the API server's metrics count their
/// requests apart from the controllers'. Like the admin, it is exempt from queueing.
const ACCOUNT: &str = "
{apiVersion: v1, kind: ServiceAccount, metadata: {name: measured, namespace: kube-system}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: measured}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: measured, namespace: kube-system}]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: measured}
spec:
  matchingPrecedence: 2
  priorityLevelConfiguration: {name: exempt}
  rules:
    - subjects: [{kind: ServiceAccount, serviceAccount: {name: measured, namespace: kube-system}}]
      resourceRules: [{verbs: ['*'], apiGroups: ['*'], resources: ['*'], namespaces: ['*'], clusterScope: true}]
      nonResourceRules: [{verbs: ['*'], nonResourceURLs: ['*']}]
";

pub struct Cluster {
    folder: TempDir,
    sandbox: Child,
    delay: Option<Delay>,
}

impl Cluster {
    /// With a `round_trip`, even of zero, the measured commands go through a [`Delay`].
    pub fn start(round_trip: Option<Duration>) -> Self {
        let folder = tempfile::Builder::new().prefix("kubeplan-bench-").tempdir().unwrap();
        let mut command = Command::new(KUBEPLAN);
        command.env("KUBEPLAN_SANDBOX_DIR", folder.path().join("sandbox")).env("KUBEPLAN_SANDBOX_BIN", &*SERVERS);
        let sandbox = command.arg("sandbox").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut cluster = Self { folder, sandbox, delay: None };
        let ready = BufReader::new(cluster.sandbox.stdout.take().unwrap()).lines().next();
        let kubeconfig = ready.expect("the sandbox did not start: try `kubeplan sandbox`").unwrap();

        cluster.write("account.yaml", ACCOUNT);
        cluster.prepare("kubectl", "create -f account.yaml");
        let token = cluster.prepare("kubectl", "create token measured -n kube-system --duration 24h");
        let mut kubeconfig: Value = serde_yaml::from_slice(&fs::read(kubeconfig).unwrap()).unwrap();
        kubeconfig["users"][0]["user"]["token"] = json!(token.trim());
        if let Some(round_trip) = round_trip {
            let server = &mut kubeconfig["clusters"][0]["cluster"]["server"];
            let address = server.as_str().unwrap().trim_start_matches("https://").parse().unwrap();
            *server = json!(format!("https://{}", cluster.delay.insert(Delay::start(address, round_trip)).address));
        }
        cluster.write(MEASURED, &kubeconfig.to_string());
        // kubectl and Helm share a cache of discovery, which is warm in daily use.
        cluster.output(Command::new("kubectl"), "api-resources", MEASURED, 0);
        cluster
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn empty_cache(&self) {
        let _ = fs::remove_dir_all(self.folder.path().join(".cache/kubeplan"));
    }

    pub fn link(&self, name: &str, target: &std::path::Path) {
        std::os::unix::fs::symlink(target, self.folder.path().join(name)).unwrap();
    }

    /// Runs a command as the admin, with no delay, and returns its stdout.
    pub fn prepare(&self, program: &str, arguments: &str) -> String {
        self.output(Command::new(program), arguments, ADMIN, 0)
    }

    /// Measures a command that must end with `code`, once the controllers are quiet.
    pub fn measure(&self, program: &str, arguments: &str, code: i32) -> Sample {
        let bytes = || self.delay.as_ref().map_or(0, Delay::bytes_from_server) as f64;
        let before = (self.requests(), bytes());
        self.await_quiet();
        let reading = self.output(measure::stopwatch(program), arguments, MEASURED, code);
        Sample { requests: self.requests() - before.0, bytes: bytes() - before.1, ..Sample::parse(&reading) }
    }

    /// Waits for a second in which nothing is written.
    fn await_quiet(&self) {
        let revision = || {
            let list: Value =
                serde_json::from_str(&self.prepare("kubectl", "get --raw /api/v1/namespaces?limit=1")).unwrap();
            list["metadata"]["resourceVersion"].as_str().unwrap().to_owned()
        };
        let mut last = revision();
        for _ in 0..600 {
            std::thread::sleep(Duration::from_secs(1));
            if std::mem::replace(&mut last, revision()) == last {
                return;
            }
        }
        panic!("the controllers never went quiet");
    }

    fn requests(&self) -> f64 {
        let metrics = self.prepare("kubectl", "get --raw /metrics");
        let counter = r#"apiserver_flowcontrol_dispatched_requests_total{flow_schema="measured""#;
        let line = metrics.lines().find(|line| line.starts_with(counter)).expect("the server counts no requests");
        line.rsplit(' ').next().unwrap().parse().unwrap()
    }

    fn output(&self, mut command: Command, arguments: &str, kubeconfig: &str, code: i32) -> String {
        command.args(arguments.split_whitespace()).current_dir(&self.folder).stdin(Stdio::null()).env_clear();
        command.env("HOME", self.folder.path()).env("KUBECONFIG", kubeconfig);
        let output = command.env("PATH", format!("{}:/usr/bin:/bin", CLIENTS.display())).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = rustix::process::kill_process(Pid::from_child(&self.sandbox), Signal::TERM);
        let _ = self.sandbox.wait();
    }
}
