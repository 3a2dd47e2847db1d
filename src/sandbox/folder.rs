//! The sandbox's folder: its files, which only the user can read, its two locks, and its errors.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::install;
use crate::model::{Code, Problem};

pub const VARIABLE: &str = "KUBEPLAN_SANDBOX_DIR";

pub const KUBECONFIG: &str = "kubeconfig";
pub const DATA: &str = "etcd";
/// Exists once every server has come up.
pub const READY: &str = "ready";
/// Exists while the data has never served anyone. Data without it is never removed unasked.
const UNFINISHED: &str = "unfinished";
/// Locked by a command while it starts, joins or leaves the control plane.
pub const COMMAND_LOCK: &str = "gate.lock";
/// Locked for as long as any server lives.
pub const SERVERS_LOCK: &str = "servers.lock";

/// Long enough for another command to install the programs.
const COMMAND_LOCK_DEADLINE: Duration = Duration::from_secs(20 * 60);
pub const POLL: Duration = Duration::from_millis(20);
const STOP_DEADLINE: Duration = Duration::from_secs(10);

/// Reports a slow step.
pub type Say<'a> = &'a (dyn Fn(&str) + Sync);

pub struct Folder(PathBuf);

impl Folder {
    pub fn open() -> Result<Self, Problem> {
        let path = match install::variable(VARIABLE) {
            Some(path) => PathBuf::from(path),
            None => install::cache().map_err(|error| failed(error.to_string()))?.join("sandbox"),
        };
        Self::at(&path)
    }

    pub fn at(path: &Path) -> Result<Self, Problem> {
        make_private(path).map(Self).map_err(|error| {
            if is_disk_full(path, &error.to_string()) {
                return disk_full(Code::SandboxFailed, "cannot make the sandbox's folder", path, VARIABLE);
            }
            failed(format!("cannot keep the sandbox in {}: {error}", path.display()))
                .hint("set KUBEPLAN_SANDBOX_DIR to a new or empty folder")
        })
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.file(name)).ok()
    }

    /// A reader sees the old text or the new, never a part.
    pub fn write(&self, name: &str, text: &str) -> Result<(), Problem> {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            file.write_all(text.as_bytes())?;
            file.persist(self.file(name))?;
            Ok(())
        };
        write().map_err(|error| self.problem(name, &error))
    }

    pub fn create(&self, name: &str) -> Result<File, Problem> {
        let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(self.file(name));
        file.map_err(|error| self.problem(name, &error))
    }

    pub fn remove(&self, name: &str) -> Result<(), Problem> {
        let path = self.file(name);
        let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        match removed {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(self.problem(name, &error)),
            _ => Ok(()),
        }
    }

    fn try_lock(&self, name: &str) -> Result<Option<File>, Problem> {
        let file = self.create(name)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(self.problem(name, &error)),
        }
    }

    /// Blocks until it has the lock, for at most [`STOP_DEADLINE`].
    pub fn lock_blocking(&self, name: &str) -> Option<File> {
        let start = Instant::now();
        loop {
            match self.try_lock(name).ok().flatten() {
                None if start.elapsed() < STOP_DEADLINE => std::thread::sleep(POLL / 4),
                lock => return lock,
            }
        }
    }

    /// Takes the [`COMMAND_LOCK`].
    pub async fn lock_commands(&self, say: Say<'_>) -> Result<File, Problem> {
        if let Some(command_lock) = self.lock(COMMAND_LOCK, Duration::from_secs(1)).await? {
            return Ok(command_lock);
        }
        say("waiting for another command to start the sandbox");
        self.lock(COMMAND_LOCK, COMMAND_LOCK_DEADLINE)
            .await?
            .ok_or_else(|| self.busy("another command is still starting the sandbox"))
    }

    /// Takes the [`SERVERS_LOCK`], once the servers of an earlier run have ended.
    pub async fn lock_servers(&self) -> Result<File, Problem> {
        self.lock(SERVERS_LOCK, STOP_DEADLINE)
            .await?
            .ok_or_else(|| self.busy("a sandbox that does not answer is running"))
    }

    /// Removes etcd's data on a reset, or if a first start was cut short, which can leave it beyond repair.
    pub fn prepare_data(&self, reset: bool) -> Result<(), Problem> {
        let exists = |name| self.file(name).exists();
        if exists(READY) {
            self.remove(UNFINISHED)?;
        }
        self.remove(READY)?;
        if reset || !exists(DATA) {
            self.create(UNFINISHED)?;
        }
        if exists(UNFINISHED) {
            self.remove(DATA)?;
        }
        Ok(())
    }

    /// For when all the servers are up.
    pub fn mark_ready(&self) -> Result<(), Problem> {
        self.remove(UNFINISHED)?;
        self.write(READY, "")
    }

    pub fn problem(&self, name: &str, error: &io::Error) -> Problem {
        if is_disk_full(&self.0, &error.to_string()) {
            return disk_full(Code::SystemError, &format!("cannot write the sandbox's {name}"), &self.0, VARIABLE);
        }
        Problem::new(Code::SystemError, format!("cannot write {}: {error}", self.file(name).display()))
    }

    async fn lock(&self, name: &str, deadline: Duration) -> Result<Option<File>, Problem> {
        let start = Instant::now();
        loop {
            match self.try_lock(name)? {
                None if start.elapsed() < deadline => tokio::time::sleep(POLL).await,
                lock => return Ok(lock),
            }
        }
    }

    fn busy(&self, what: &str) -> Problem {
        failed(format!("{what} in {}", self.0.display()))
            .hint("end the commands that use it, or set KUBEPLAN_SANDBOX_DIR to another folder")
    }
}

/// The sandbox overwrites and deletes files by name, so it takes no folder that holds anything else.
fn make_private(path: &Path) -> io::Result<PathBuf> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    if path.metadata()?.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("it belongs to another user"));
    }
    if path.read_dir()?.next().is_some() && !path.join(COMMAND_LOCK).exists() {
        return Err(io::Error::other("it holds other files"));
    }
    fs::set_permissions(path, Permissions::from_mode(0o700))?;
    std::path::absolute(path)
}

/// With less room than this, a program may not even have been able to log its complaint.
const LEAST_BYTES: u64 = 1 << 20;

pub fn failed(message: impl Into<String>) -> Problem {
    Problem::new(Code::SandboxFailed, message)
}

/// Whether a failure in `folder`, of which a program or the system `said` this, comes from a full disk. The advice for
/// other failures, a reset, would lose the data for nothing.
pub fn is_disk_full(folder: &Path, said: &str) -> bool {
    let said = said.to_lowercase();
    let disk = folder.ancestors().find_map(|path| rustix::fs::statvfs(path).ok());
    ["no space left on device", "disk quota exceeded"].iter().any(|words| said.contains(words))
        || disk.is_some_and(|disk| disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST_BYTES)
}

/// `variable` moves `folder` elsewhere.
pub fn disk_full(code: Code, what: &str, folder: &Path, variable: &str) -> Problem {
    Problem::new(code, format!("{what}: the disk that holds {} is full", folder.display()))
        .hint(format!("free some space, or set {variable} to a folder on another disk"))
}
