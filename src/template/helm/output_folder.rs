//! Takes Helm's output through a folder.
//!
//! Against a cluster, Helm checks every object that it prints: it runs discovery anew for each, asks whether it exists,
//! and refuses a kind that is not served yet. It does none of that for what it writes to `--output-dir`.

use std::collections::HashMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempDir;

use crate::template::program::Watchdog;

/// Removed when it is dropped, or when kubeplan ends.
pub struct OutputFolder {
    folder: TempDir,
    _watchdog: Watchdog,
}

impl OutputFolder {
    pub fn in_memory() -> io::Result<Self> {
        Self::new(Path::new("/dev/shm"))
    }

    pub fn on_disk() -> io::Result<Self> {
        Self::new(&std::env::temp_dir())
    }

    /// It will hold Secrets, so it is private.
    fn new(parent: &Path) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("kubeplan-").permissions(Permissions::from_mode(0o700));
        let folder = builder.tempdir_in(parent)?;
        // The pause lets Helm be killed first, which would make the folder again.
        let _watchdog = Watchdog::start(r#"command -p sleep 1; command -p rm -rf -- "$1""#, folder.path());
        Ok(Self { folder, _watchdog })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// What Helm would have printed. Its `log` has a line for each document that it appended to a file.
    pub fn collect(&self, log: &[u8]) -> io::Result<Vec<u8>> {
        let (log, prefix) = (String::from_utf8_lossy(log), format!("wrote {}/", self.path().display()));
        let names: Vec<_> = log.lines().filter_map(|line| line.strip_prefix(&prefix)).collect();
        let last_mention: HashMap<_, _> = names.iter().enumerate().map(|(index, name)| (*name, index)).collect();
        let mut files = HashMap::new();
        for name in last_mention.keys() {
            files.insert(*name, fs::read(self.path().join(name))?);
        }
        let mut unread: HashMap<_, _> = files.iter().map(|(name, bytes)| (*name, &bytes[..])).collect();
        let mut output = Vec::new();
        for (index, name) in names.into_iter().enumerate() {
            let (rest, next) = (unread.entry(name).or_default(), format!("\n---\n# Source: {name}\n"));
            let is_last = last_mention[name] == index;
            let end = if is_last { None } else { rest.windows(next.len()).position(|bytes| bytes == next.as_bytes()) };
            let (document, after) = rest.split_at(end.map_or(rest.len(), |end| end + 1));
            output.extend(document);
            *rest = after;
        }
        Ok(output)
    }
}
