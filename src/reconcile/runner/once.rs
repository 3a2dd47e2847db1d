//! Settles a controller once, on fresh reads.

use super::handle::Runner;
use super::last_writes::LastWrites;
use super::round::Round;
use crate::model::{ApiError, Discovery};
use crate::reconcile::{Controller, State};

impl Runner {
    pub async fn once(&self, controller: &dyn Controller) -> Round {
        match self.discover().await {
            Ok(discovery) => self.once_with(controller, discovery).await,
            Err(round) => *round,
        }
    }

    pub(super) async fn once_with(&self, controller: &dyn Controller, discovery: Discovery) -> Round {
        self.settle(controller, &mut State::new(discovery), &mut LastWrites::default()).await.round
    }

    /// The cluster's kinds, or the round that says why they are unknown.
    pub(super) async fn discover(&self) -> Result<Discovery, Box<Round>> {
        self.cluster.discover().await.map_err(|error| match error {
            ApiError::Stopped => Box::default(),
            error => {
                Box::new(Round { errors: vec![error.problem("discover the cluster's kinds")], ..Round::default() })
            }
        })
    }
}
