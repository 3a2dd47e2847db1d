//! The user's cache. A file appears whole or not at all, so any number of runs can share it. Without it a run is only
//! slower, so a failure to write is no error.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use crate::model::digest;

const DOWNLOADS: &str = "downloads";

#[derive(Clone, Default)]
pub struct Cache(pub Option<PathBuf>);

impl Cache {
    /// Bytes belong to the address that they came from: another address with the same digest must be asked itself.
    pub fn download(&self, address: &str, sha256: &str) -> Option<Vec<u8>> {
        self.read(DOWNLOADS, &name(address, sha256)).filter(|bytes| digest::of(bytes) == sha256)
    }

    pub fn keep_download(&self, address: &str, bytes: &[u8]) {
        self.write(DOWNLOADS, &name(address, &digest::of(bytes)), bytes);
    }

    pub fn read(&self, folder: &str, name: &str) -> Option<Vec<u8>> {
        fs::read(self.0.as_ref()?.join(folder).join(name)).ok()
    }

    pub fn write(&self, folder: &str, name: &str, bytes: &[u8]) {
        let Some(folder) = self.folder(folder) else { return };
        let write = || -> io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(bytes)?;
            file.persist(folder.join(name))?;
            Ok(())
        };
        if let Err(error) = write() {
            log::debug!("cannot write to {}: {error}", folder.display());
        }
    }

    /// It is private, since a chart may be. `None` if it cannot be made.
    pub fn folder(&self, name: &str) -> Option<PathBuf> {
        let folder = self.0.as_ref()?.join(name);
        fs::create_dir_all(folder.parent()?).ok()?;
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
        folder.canonicalize().ok()
    }
}

fn name(address: &str, sha256: &str) -> String {
    format!("{sha256}-{:.32}", digest::of(address.as_bytes()))
}
