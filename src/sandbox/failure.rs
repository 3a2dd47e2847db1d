//! The errors of the sandbox. A full disk is told from the others, whose advice, a reset, would lose the data for nothing.

use std::path::Path;

use crate::model::{Code, Problem};

/// With less room than this, a program may not even have been able to log its complaint.
const LEAST_BYTES: u64 = 1 << 20;

pub fn failed(message: impl Into<String>) -> Problem {
    Problem::new(Code::SandboxFailed, message)
}

/// Whether a failure in `folder`, of which a program or the system `said` this, comes from a full disk.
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
