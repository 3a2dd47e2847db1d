//! What a run reports.

use crate::model::{Change, Problem};
use crate::reconcile::Finding;

/// Everything from one reading of the cluster until the controller had settled.
#[derive(Debug, Default)]
pub struct Round {
    /// One for each object, however many writes it took.
    pub changes: Vec<Change>,
    pub unchanged: usize,
    pub findings: Vec<Finding>,
    pub warnings: Vec<Problem>,
    pub errors: Vec<Problem>,
    /// In a watch: the errors of the round before have all cleared.
    pub recovered: bool,
}
