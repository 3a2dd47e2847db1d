//! A set at one moment, held against its template.

use super::gaps::{self, Expected};
use super::row::{Row, RowState};
use super::vanishing::{self, Vanishing};
use crate::cluster::Cluster;
use crate::health::{Expectation, Health};
use crate::model::{Found, Problem};
use crate::plan::Observed;
use crate::sync::{Readiness, RunContext, Tracked};

pub struct SetSnapshot {
    pub observed: Observed,
    gaps: Vec<Row>,
    vanishing: Vanishing,
}

impl SetSnapshot {
    pub async fn take(cluster: &Cluster, observed: Observed, expected: &Expected) -> Self {
        let (gaps, vanishing) =
            tokio::join!(gaps::find(cluster, expected, &observed), vanishing::find(cluster, &observed));
        Self { observed, gaps, vanishing }
    }

    pub async fn readiness<'a>(&self, context: &'a RunContext) -> Readiness<'a> {
        let track = |Found { target, live }: &Found| Tracked::new(target.clone(), live.clone(), Expectation::default());
        Readiness::new(context, self.observed.members().map(track).collect()).await
    }

    pub fn has_vanishing_members(&self) -> bool {
        !self.vanishing.reasons.is_empty()
    }

    pub fn warnings(&self) -> &[Problem] {
        &self.vanishing.warnings
    }

    /// Every member and every gap, sorted. What the snapshot found overrules an older readiness.
    pub fn rows(&self, readiness: &Readiness) -> Vec<Row> {
        let mut rows = self.gaps.clone();
        // A Job that was seen to succeed may have deleted itself before the sync could record that.
        rows.retain(|gap| {
            !gap.target.id.kind.is_job() || !readiness.health(&gap.target.id).is_some_and(Health::is_ready)
        });
        for member in readiness.objects() {
            let id = &member.target.id;
            let health = match (&member.health, self.vanishing.reasons.get(id)) {
                (_, Some(reason)) => Health::Failed(reason.clone()),
                (health, None)
                    if health.is_ready() && self.observed.live(id).is_some_and(|live| live.is_terminating()) =>
                {
                    Health::Pending("it is terminating".into())
                }
                (health, None) => health.clone(),
            };
            rows.push(Row { causes: member.causes(), ..Row::new(&member.target, RowState::Member(health)) });
        }
        rows.sort_by(|a, b| a.target.id.cmp(&b.target.id));
        rows.dedup_by(|later, earlier| later.target.id == earlier.target.id);
        rows
    }
}
