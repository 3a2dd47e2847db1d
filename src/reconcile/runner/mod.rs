//! Reads what a controller asks for, makes its writes, and repeats until it has none. It prints nothing.

mod feeds;
mod ledger;
mod read;
mod send;
mod settle;
mod watch;

use std::time::Duration;

use super::{Controller, Finding, State};
use crate::cluster::Cluster;
use crate::model::{ApiError, Change, Discovery, Problem};

#[derive(Clone)]
pub struct Runner {
    pub cluster: Cluster,
    pub dry_run: bool,
    /// Also show the bodies of creates and destroys.
    pub verbose: bool,
    /// How long a watch waits for its first list before it goes on without.
    pub timeout: Duration,
}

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

impl Runner {
    pub async fn once(&self, controller: &dyn Controller) -> Round {
        match self.discover().await {
            Ok(discovery) => self.once_in(controller, discovery).await,
            Err(round) => *round,
        }
    }

    async fn once_in(&self, controller: &dyn Controller, discovery: Discovery) -> Round {
        self.settle(controller, &mut State::new(discovery, false), &mut settle::Echoes::default()).await.round
    }

    /// The cluster's kinds, or the round that says why they are unknown.
    async fn discover(&self) -> Result<Discovery, Box<Round>> {
        self.cluster.discover().await.map_err(|error| {
            let problem = (error != ApiError::Stopped).then(|| error.problem("discover the cluster's kinds"));
            Box::new(Round { errors: problem.into_iter().collect(), ..Round::default() })
        })
    }

    fn is_stopped(&self) -> bool {
        futures::FutureExt::now_or_never(self.cluster.stopped()).is_some()
    }
}

/// Pauses that double, from a quarter of a second to 16 seconds.
#[derive(Clone, Copy, Default)]
struct Backoff {
    failures: u32,
}

impl Backoff {
    fn next(&mut self) -> Duration {
        self.failures = self.failures.saturating_add(1);
        Duration::from_millis(125 << self.failures.min(7))
    }
}
