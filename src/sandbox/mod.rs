//! The local control plane: a real etcd, kube-apiserver and kube-controller-manager on loopback.

mod folder;
mod identity;
mod install;
mod lifeline;
mod programs;
mod servers;

use std::path::{Path, PathBuf};

use folder::{Folder, POLL, Say, failed};
pub use install::cache;
use lifeline::Lifeline;
pub use servers::Options;
use servers::Servers;
use tempfile::TempDir;

use crate::model::Problem;

/// A control plane in use. Its servers end when the last command that uses them drops this, or dies.
pub struct Sandbox {
    folder: Folder,
    kubeconfig: PathBuf,
    lifeline: Option<Lifeline>,
    /// Empty if another command started them.
    servers: Servers,
    /// The folder of a throwaway one, which goes with it.
    _temporary: Option<TempDir>,
}

impl Sandbox {
    /// Uses the running `kubeplan sandbox`, or else starts one. `say` reports slow steps.
    pub async fn attach_or_start(say: Say<'_>) -> Result<Self, Problem> {
        let folder = Folder::open()?;
        let command_lock = folder.lock_commands(say).await?;
        let sandbox = match join(&folder) {
            Some(lifeline) => Self::new(folder, lifeline, Servers::default()),
            None => Self::launch(folder, Options::default(), say).await?,
        };
        drop(command_lock);
        Ok(sandbox)
    }

    /// Starts a control plane, and refuses if one is running in the same folder.
    pub async fn start(options: Options, say: Say<'_>) -> Result<Self, Problem> {
        let folder = Folder::open()?;
        let _command_lock = folder.lock_commands(say).await?;
        if join(&folder).is_some() {
            return Err(failed(format!("a sandbox is already running in {}", folder.path().display()))
                .hint("use it with --sandbox, stop it first, or set KUBEPLAN_SANDBOX_DIR to run another"));
        }
        Self::launch(folder, options, say).await
    }

    /// Starts an empty control plane that no other command sees, and whose data nobody can read afterwards.
    pub async fn throwaway(say: Say<'_>) -> Result<Self, Problem> {
        let temporary = tempfile::Builder::new()
            .prefix("kubeplan-sandbox-")
            .tempdir()
            .map_err(|error| failed(format!("cannot make a folder for the sandbox: {error}")))?;
        let options = Options { encrypts: true, ..Options::default() };
        let mut sandbox = Self::launch(Folder::at(temporary.path())?, options, say).await?;
        sandbox._temporary = Some(temporary);
        Ok(sandbox)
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
        let kubeconfig = folder.file(folder::KUBECONFIG);
        Self { folder, kubeconfig, lifeline: Some(lifeline), servers, _temporary: None }
    }

    async fn launch(folder: Folder, options: Options, say: Say<'_>) -> Result<Self, Problem> {
        let programs = programs::find_or_install(say).await?;
        let servers_lock = folder.lock_servers().await?;
        folder.prepare_data(options.reset)?;
        say("starting the sandbox");
        let (lifeline, server_end) = Lifeline::create(&folder, servers_lock)?;
        let servers = Servers::start(&folder, &programs, &server_end, options).await?;
        folder.mark_ready()?;
        Ok(Self::new(folder, lifeline, servers))
    }
}

/// Takes hold of a control plane that is up. One whose starter died halfway is let go again.
fn join(folder: &Folder) -> Option<Lifeline> {
    let lifeline = Lifeline::hold(folder)?;
    let is_up = folder.file(folder::READY).exists() && servers::listening(folder);
    is_up.then_some(lifeline)
}

impl Drop for Sandbox {
    /// The last command to leave returns only once the servers are gone.
    fn drop(&mut self) {
        let command_lock = self.folder.lock_blocking(folder::COMMAND_LOCK);
        self.lifeline = None;
        if command_lock.is_some() && !Lifeline::is_held(&self.folder) {
            self.servers.kill();
            self.folder.lock_blocking(folder::SERVERS_LOCK);
        }
    }
}
