//! What became of one write.

use crate::model::{Checked, Live, Problem};

pub enum Answer {
    Made(Effect),
    /// The object had gone already.
    Vanished,
    /// The object is no longer as it was read.
    Conflict,
    Failed(Problem),
    /// It was not sent: the run was stopped, or an earlier write of its task failed.
    Skipped,
}

pub struct Effect {
    /// `None` if nothing is left of the object.
    pub after: Option<Live>,
    /// Whether the server accepted the write, if only as a dry run.
    pub checked: Checked,
    pub warning: Option<Problem>,
}
