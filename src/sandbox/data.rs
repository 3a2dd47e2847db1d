//! Whether etcd's data is kept for a start. What a first start leaves when it is cut short can be beyond repair.

use super::folder::{DATA, Folder, READY};
use crate::model::Problem;

/// Exists while the data has never served anyone. Data without it is never removed unasked.
const UNFINISHED: &str = "unfinished";

/// Before the servers start.
pub fn prepare(folder: &Folder, reset: bool) -> Result<(), Problem> {
    let exists = |name| folder.file(name).exists();
    if exists(READY) {
        folder.remove(UNFINISHED)?;
    }
    folder.remove(READY)?;
    if reset || !exists(DATA) {
        folder.create(UNFINISHED)?;
    }
    if exists(UNFINISHED) {
        folder.remove(DATA)?;
    }
    Ok(())
}

/// Once they are all up.
pub fn mark_ready(folder: &Folder) -> Result<(), Problem> {
    folder.remove(UNFINISHED)?;
    folder.write(READY, "")
}
