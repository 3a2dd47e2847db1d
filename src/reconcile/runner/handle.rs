//! The cluster and the settings of a run.

use std::time::Duration;

use crate::cluster::Cluster;

#[derive(Clone)]
pub struct Runner {
    pub cluster: Cluster,
    pub dry_run: bool,
    /// Also show the bodies of creates and destroys.
    pub verbose: bool,
    /// How long a watch waits for its first list before it goes on without.
    pub timeout: Duration,
}

impl Runner {
    pub(super) fn is_stopped(&self) -> bool {
        futures::FutureExt::now_or_never(self.cluster.stopped()).is_some()
    }
}
