//! Ties the servers' lives to the commands that use them.
//!
//! Each command holds the writing end of a named pipe, and beside each server a shell waits at the reading end. When
//! the last command ends, even by `kill -9`, the shells read end-of-file and kill their servers.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::fs::OFlags;

use super::folder::Folder;
use crate::model::Problem;

const PIPE: &str = "lifeline";

/// Arrives with the pipe as stdin, the servers' lock as stdout and the log as stderr. The server inherits the lock.
const GUARD: &str = r#"exec 3<&0 4>&1 </dev/null >&2; (read -r _ <&3; kill -9 0) & exec "$@" 3<&-"#;

/// Keeps the servers alive.
pub struct Lifeline {
    _writer: File,
}

/// The servers' end of the lifeline.
pub struct ServerEnd {
    reader: File,
    servers_lock: File,
}

impl Lifeline {
    pub fn create(folder: &Folder, servers_lock: File) -> Result<(Self, ServerEnd), Problem> {
        folder.remove(PIPE)?;
        let create = || {
            make_pipe(&folder.file(PIPE))?;
            let reader = open(folder, OpenOptions::new().read(true))?;
            let writer = open(folder, OpenOptions::new().write(true))?;
            rustix::fs::fcntl_setfl(&reader, OFlags::empty())?;
            Ok((Self { _writer: writer }, ServerEnd { reader, servers_lock }))
        };
        create().map_err(|error| folder.problem(PIPE, &error))
    }

    /// `None` if no server is at the other end.
    pub fn hold(folder: &Folder) -> Option<Self> {
        open(folder, OpenOptions::new().write(true)).ok().map(|writer| Self { _writer: writer })
    }

    /// Whether any command holds it.
    pub fn is_held(folder: &Folder) -> bool {
        let read = open(folder, OpenOptions::new().read(true)).and_then(|mut pipe| pipe.read(&mut [0]));
        read.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}

impl ServerEnd {
    /// A command for `program`, in a process group of its own, which Ctrl-C at the terminal does not reach.
    pub fn command(&self, program: &Path, log: File) -> io::Result<Command> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", GUARD, "sh"]).arg(program).process_group(0);
        command.stdin(self.reader.try_clone()?).stdout(self.servers_lock.try_clone()?).stderr(log);
        Ok(command)
    }
}

fn open(folder: &Folder, options: &mut OpenOptions) -> io::Result<File> {
    options.custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(folder.file(PIPE))
}

#[cfg(not(target_vendor = "apple"))]
fn make_pipe(path: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, Mode};
    Ok(rustix::fs::mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?)
}

#[cfg(target_vendor = "apple")]
fn make_pipe(path: &Path) -> io::Result<()> {
    let started = std::time::Instant::now();
    let status = Command::new("/usr/bin/mkfifo").args(["-m", "600"]).arg(path).status()?;
    log::debug!("run mkfifo ...: {status} in {}ms", started.elapsed().as_millis());
    if status.success() { Ok(()) } else { Err(io::Error::other("mkfifo failed")) }
}
