//! The three servers: their flags, their start in order, and their end.

use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kube::Client;
use rustix::process::{Pid, Signal};
use serde_json::json;

use super::folder::{self, Folder, POLL, disk_full, failed, is_disk_full};
use super::identity::{ACCOUNTS_KEY, ACCOUNTS_PUBLIC_KEY, CA, CA_KEY, Identity, SERVER, SERVER_KEY, TOKENS};
use super::install;
use super::lifeline::ServerEnd;
use super::programs::Programs;
use crate::model::{Code, Problem, random};

const START_DEADLINE: Duration = Duration::from_secs(180);
const PORT: &str = "port";
const ENCRYPTION: &str = "encryption.json";
/// Below the ports that the system hands to outgoing connections, one of which could take ours between two runs.
const PORTS: Range<u16> = 20000..32000;

// etcd has no password, so it listens on sockets inside the private folder. Their names are relative, since a socket's
// path may have only about 100 bytes, and end in a port, which etcd demands and ignores.
const ETCD_CLIENTS: &str = "etcd-clients:0";
const ETCD_PEERS: &str = "etcd-peers:0";

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Start with no data.
    pub reset: bool,
    /// Call admission webhooks.
    pub webhooks: bool,
    /// Encrypt the data with a key that only the running server has.
    pub encrypts: bool,
}

#[derive(Default)]
pub struct Servers(Vec<Server>);

struct Server {
    name: String,
    program: PathBuf,
    process: Child,
    log: PathBuf,
}

impl Servers {
    pub async fn start(
        folder: &Folder,
        programs: &Programs,
        server_end: &ServerEnd,
        options: Options,
    ) -> Result<Self, Problem> {
        let mut servers = Self::default();
        let started = async {
            let port = choose_port(folder)?;
            let identity = Identity::load_or_create(folder)?;
            folder.write(folder::KUBECONFIG, &identity.kubeconfig(port))?;
            let client = identity.client(port).await.map_err(|Problem { message: error, .. }| {
                failed(format!("cannot use the sandbox's keys: {error}"))
                    .hint(format!("delete {} to have new ones made", folder.file(TOKENS).display()))
            })?;

            folder.remove(ETCD_CLIENTS)?;
            servers.spawn(folder, server_end, &programs.etcd, &etcd_flags())?;
            servers.until(async || folder.file(ETCD_CLIENTS).exists()).await?;
            if options.encrypts {
                folder.write(ENCRYPTION, &encryption()?)?;
            }
            servers.spawn(folder, server_end, &programs.api_server, &api_server_flags(port, options))?;
            servers.until(async || answers(&client, "/readyz").await).await?;
            folder.remove(ENCRYPTION)?;
            servers.spawn(folder, server_end, &programs.controllers, &controller_flags())?;
            // A Pod is refused until the controllers have made its account.
            servers.until(async || answers(&client, "/api/v1/namespaces/default/serviceaccounts/default").await).await
        };
        started.await.inspect_err(|_| servers.kill())?;
        Ok(servers)
    }

    /// Fails if a server has ended.
    pub fn check(&mut self) -> Result<(), Problem> {
        for server in &mut self.0 {
            match server.process.try_wait() {
                Ok(None) => {}
                Ok(Some(status)) => return Err(server.problem(&format!("stopped ({status})"))),
                Err(error) => return Err(server.problem(&format!("is out of reach ({error})"))),
            }
        }
        Ok(())
    }

    /// There is no graceful stop: it takes many seconds, and etcd has logged every write that it acknowledged.
    pub fn kill(&mut self) {
        // Until a server's guard is killed here, it keeps the group's ID from being reused.
        for server in self.0.iter().rev() {
            let _ = rustix::process::kill_process_group(Pid::from_child(&server.process), Signal::KILL);
        }
        for mut server in self.0.drain(..) {
            let _ = server.process.wait();
        }
    }

    fn spawn(&mut self, folder: &Folder, server_end: &ServerEnd, program: &Path, flags: &str) -> Result<(), Problem> {
        let name = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let log = format!("{name}.log");
        let process = server_end.command(program, folder.create(&log)?).and_then(|mut command| {
            // The environment may hold proxies and etcd flags. A version manager's shim needs these two.
            command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "HOME"));
            // Collecting garbage less often trades memory for speed, and etcd 3.4 wants consent to run on Arm.
            command.env("GOGC", "400").env("ETCD_UNSUPPORTED_ARCH", install::ARCH);
            command.args(flags.split_whitespace()).current_dir(folder.path()).spawn()
        });
        let process = process.map_err(|error| failed(format!("cannot run {}: {error}", program.display())))?;
        log::debug!("run {} ...: started as process {}", program.display(), process.id());
        self.0.push(Server { name, program: program.into(), process, log: folder.file(&log) });
        Ok(())
    }

    /// Waits for the newest server to come up.
    async fn until(&mut self, ready: impl AsyncFn() -> bool) -> Result<(), Problem> {
        let start = Instant::now();
        while !ready().await {
            self.check()?;
            if let Some(server) = self.0.last()
                && start.elapsed() > START_DEADLINE
            {
                return Err(server.problem(&format!("was not ready after {} s", START_DEADLINE.as_secs())));
            }
            tokio::time::sleep(2 * POLL).await;
        }
        if let Some(server) = self.0.last() {
            log::debug!("run {} ...: ready in {}ms", server.program.display(), start.elapsed().as_millis());
        }
        Ok(())
    }
}

impl Server {
    fn problem(&self, what: &str) -> Problem {
        let log = std::fs::read_to_string(&self.log).unwrap_or_default();
        if let Some(folder) = self.log.parent()
            && is_disk_full(folder, &log)
        {
            let what = format!("the sandbox's {} {what}", self.name);
            return disk_full(Code::SandboxFailed, &what, folder, folder::VARIABLE);
        }
        let last_line = log.lines().rfind(|line| !line.trim().is_empty());
        let last_line = last_line.map(|line| format!(": {line:.300}")).unwrap_or_default();
        failed(format!("the sandbox's {} {what}{last_line}", self.name))
            .hint(format!("see {}; `kubeplan sandbox --reset` starts with no data", self.log.display()))
    }
}

pub fn listening(folder: &Folder) -> bool {
    last_port(folder).is_some_and(|port| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok())
}

fn last_port(folder: &Folder) -> Option<u16> {
    folder.read(PORT)?.trim().parse().ok()
}

/// The last run's port if it is free, so that copies of the kubeconfig stay good.
fn choose_port(folder: &Folder) -> Result<u16, Problem> {
    let start = RandomState::new().hash_one(()) as usize % PORTS.len();
    let mut candidates = last_port(folder).into_iter().chain(PORTS.cycle().skip(start).take(100));
    let port = candidates.find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok());
    let port = port.ok_or_else(|| failed("cannot listen on any port of 127.0.0.1"))?;
    folder.write(PORT, &format!("{port}\n"))?;
    Ok(port)
}

async fn answers(client: &Client, path: &str) -> bool {
    let Ok(request) = http::Request::get(path).body(Vec::new().into()) else { return false };
    let answer = tokio::time::timeout(Duration::from_secs(5), client.send(request)).await;
    matches!(answer, Ok(Ok(response)) if response.status().is_success())
}

/// With a single member there is nobody to hear from before an election, so its timeout is short.
fn etcd_flags() -> String {
    format!(
        "--data-dir={data} --unsafe-no-fsync --enable-grpc-gateway=false
         --heartbeat-interval=20 --election-timeout=100 --snapshot-count=5000
         --listen-client-urls=unix://{ETCD_CLIENTS} --advertise-client-urls=unix://{ETCD_CLIENTS}
         --listen-peer-urls=unix://{ETCD_PEERS} --initial-advertise-peer-urls=unix://{ETCD_PEERS}
         --initial-cluster=default=unix://{ETCD_PEERS}",
        data = folder::DATA
    )
}

/// Aggregator routing resolves a Service through its endpoints, so no cluster IP is ever dialled on the real network.
/// With `WatchList`, a watch that names no version times out on conda-forge's etcd, which cannot report its progress.
fn api_server_flags(port: u16, options: Options) -> String {
    let admission = if options.webhooks {
        ""
    } else {
        "--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook"
    };
    let encryption =
        if options.encrypts { format!("--encryption-provider-config={ENCRYPTION}") } else { String::new() };
    format!(
        "--etcd-servers=unix://{ETCD_CLIENTS}
         --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port} --endpoint-reconciler-type=none
         --tls-cert-file={SERVER} --tls-private-key-file={SERVER_KEY} --client-ca-file={CA}
         --token-auth-file={TOKENS} --anonymous-auth=false --authorization-mode=RBAC --profiling=false
         --service-account-key-file={ACCOUNTS_PUBLIC_KEY} --service-account-signing-key-file={ACCOUNTS_KEY}
         --service-account-issuer=https://kubernetes.default.svc --service-cluster-ip-range=10.96.0.0/16
         --allow-privileged=true --enable-aggregator-routing=true --feature-gates=WatchList=false {admission}
         {encryption}"
    )
}

/// A new key, for every kind: a secret variable can be anywhere.
fn encryption() -> Result<String, Problem> {
    let provider = json!({"secretbox": {"keys": [{"name": "key", "secret": STANDARD.encode(random::key()?)}]}});
    let resources = json!([{"resources": ["*.*"], "providers": [provider]}]);
    Ok(json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": resources})
        .to_string())
}

fn controller_flags() -> String {
    format!(
        "--kubeconfig={kubeconfig} --secure-port=0 --leader-elect=false
         --service-account-private-key-file={ACCOUNTS_KEY} --root-ca-file={CA}
         --cluster-signing-cert-file={CA} --cluster-signing-key-file={CA_KEY}
         --kube-api-qps=1000 --kube-api-burst=2000 --concurrent-namespace-syncs=32",
        kubeconfig = folder::KUBECONFIG
    )
}
