//! Which objects of a template must exist once it has been synced.

use super::desired::Desired;
use super::{JobRecord, Observed};
use crate::kinds::workload;

impl Desired {
    /// Whether the absence of this ordinary object is a fault. A Job may delete itself.
    pub fn must_exist(&self, observed: &Observed) -> bool {
        let has_run = matches!(observed.job_record(self.id()), Some(JobRecord::Ran(_)));
        !(has_run && workload::deletes_itself(&self.id().kind, &self.body))
    }
}
