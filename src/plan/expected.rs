//! Which objects of a template must exist once it has been synced.

use super::desired::Desired;
use super::{JobRecord, Observed};
use crate::kinds::workload;

impl Desired {
    /// Whether its absence is a fault. A hook exists only once an event has called for it, and a Job may delete itself.
    pub fn must_exist(&self, observed: &Observed) -> bool {
        match observed.job_record(self.id()) {
            Some(JobRecord::Due(_)) => true,
            Some(JobRecord::Ran(_)) => !self.is_hook() && !workload::deletes_itself(&self.id().kind, &self.body),
            None => !self.is_hook(),
        }
    }
}
