//! A list that gets a 404 may be of a kind that went a moment ago. Only discovery can confirm that.

use std::time::Duration;

use crate::cluster::Cluster;
use crate::model::ApiError;

const ATTEMPTS: usize = 8;
const PAUSE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Rediscovery {
    attempts: usize,
}

impl Rediscovery {
    /// Whether to start again after a list failed with `error`. If so, discovery will be read afresh.
    pub async fn retries(&mut self, cluster: &Cluster, error: &ApiError) -> bool {
        if !error.is_not_found() || self.attempts == ATTEMPTS {
            return false;
        }
        self.attempts += 1;
        tokio::time::sleep(PAUSE).await;
        cluster.forget_discovery().await;
        true
    }
}
