//! A private folder that is removed when it is dropped, or when kubeplan ends.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempDir;

use super::program::Watchdog;
use crate::model::{Code, Problem};

const MEMORY: &str = "/dev/shm";

pub struct TempFolder {
    folder: TempDir,
    _watchdog: Watchdog,
}

impl TempFolder {
    pub fn new() -> Result<Self, Problem> {
        Self::within(&std::env::temp_dir()).or_else(|_| Self::in_memory()).map_err(unusable)
    }

    pub fn in_memory() -> io::Result<Self> {
        Self::within(Path::new(MEMORY))
    }

    pub fn within(parent: &Path) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("kubeplan-").permissions(Permissions::from_mode(0o700));
        let folder = builder.tempdir_in(parent)?;
        // The pause lets a program be killed first, which would make the folder again.
        let _watchdog = Watchdog::start(r#"command -p sleep 1; command -p rm -rf -- "$1""#, folder.path());
        Ok(Self { folder, _watchdog })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

pub fn unusable(error: io::Error) -> Problem {
    let problem = Problem::new(Code::SystemError, format!("cannot use a temporary folder: {error}"));
    problem.hint("set TMPDIR to one that can be written")
}
