//! The local control plane: a real etcd, kube-apiserver and kube-controller-manager on loopback.

mod folder;
mod identity;
mod install;
mod lifeline;
mod programs;
mod servers;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use folder::Folder;
use lifeline::Lifeline;
use servers::Servers;

use crate::model::{Code, Problem};

const POLL: Duration = Duration::from_millis(20);
const START_DEADLINE: Duration = Duration::from_secs(180);
const STOP_DEADLINE: Duration = Duration::from_secs(10);

type Say<'a> = &'a (dyn Fn(&str) + Sync);

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Start with no data.
    pub reset: bool,
    /// Call admission webhooks.
    pub webhooks: bool,
}

/// A control plane in use. Its servers end when the last command that uses them drops this, or dies.
pub struct Sandbox {
    folder: Folder,
    kubeconfig: PathBuf,
    lifeline: Option<Lifeline>,
    /// Empty if another command started them.
    servers: Servers,
}

impl Sandbox {
    /// Uses the running `kubeplan sandbox`, or else starts one. `say` reports slow steps.
    pub async fn attach_or_start(say: &(dyn Fn(&str) + Sync)) -> Result<Self, Problem> {
        let folder = Folder::open()?;
        let gate = folder.enter(say).await?;
        let sandbox = match join(&folder) {
            Some(lifeline) => Self::new(folder, lifeline, Servers::default()),
            None => Self::launch(folder, Options::default(), say).await?,
        };
        drop(gate);
        Ok(sandbox)
    }

    /// Starts a control plane, and refuses if one is running in the same folder.
    pub async fn start(options: Options, say: &(dyn Fn(&str) + Sync)) -> Result<Self, Problem> {
        let folder = Folder::open()?;
        let _gate = folder.enter(say).await?;
        if join(&folder).is_some() {
            return Err(Problem::new(
                Code::SandboxFailed,
                format!("a sandbox is already running in {}", folder.path().display()),
            )
            .hint("use it with --sandbox, stop it first, or set KUBEPLAN_SANDBOX_DIR to run another"));
        }
        Self::launch(folder, options, say).await
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Waits until one of the servers that this command started ends, and says why it did.
    pub async fn failure(&mut self) -> Problem {
        loop {
            match self.servers.check() {
                Ok(()) => tokio::time::sleep(10 * POLL).await,
                Err(problem) => return problem,
            }
        }
    }

    /// Ends the servers that this command started, even if others still use them.
    pub fn stop(mut self) {
        self.servers.kill();
    }

    fn new(folder: Folder, lifeline: Lifeline, servers: Servers) -> Self {
        Self { kubeconfig: folder.file(folder::KUBECONFIG), folder, lifeline: Some(lifeline), servers }
    }

    async fn launch(folder: Folder, options: Options, say: Say<'_>) -> Result<Self, Problem> {
        let programs = programs::find_or_install(say).await?;
        let claim = folder.claim().await?;
        folder.remove(folder::READY)?;
        if options.reset {
            folder.remove(folder::DATA)?;
        }
        say("starting the sandbox");
        let (lifeline, tether) = Lifeline::create(&folder, claim)?;
        let servers = Servers::start(&folder, &programs, &tether, options.webhooks).await?;
        folder.write(folder::READY, "")?;
        Ok(Self::new(folder, lifeline, servers))
    }
}

/// Takes hold of a control plane that is up. One whose starter died halfway is let go again.
fn join(folder: &Folder) -> Option<Lifeline> {
    Lifeline::hold(folder).filter(|_| folder.file(folder::READY).exists() && servers::listening(folder))
}

impl Drop for Sandbox {
    /// The last command to leave returns only once the servers are gone.
    fn drop(&mut self) {
        let gate = patiently(|| self.folder.try_lock(folder::GATE).ok().flatten());
        self.lifeline = None;
        if gate.is_some() && !Lifeline::is_held(&self.folder) {
            self.servers.kill();
            patiently(|| self.folder.try_lock(folder::CLAIM).ok().flatten());
        }
    }
}

fn patiently<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            None if start.elapsed() < STOP_DEADLINE => std::thread::sleep(POLL / 4),
            result => return result,
        }
    }
}
