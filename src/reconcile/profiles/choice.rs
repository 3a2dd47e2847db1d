//! The choice of a Pool for one sandbox, with all that went into it.

use serde::Serialize;
use serde_json::json;

use super::api::{Pool, Sandbox, Unusable, WAITING};
use super::plugins::{Pipeline, Score, Verdict};
use crate::model::Live;
use crate::reconcile::Finding;

/// A Pool of the sandbox's namespace, whether or not it could be read.
pub type Offer<'a> = (&'a Live, Result<Pool<'a>, Unusable>);

pub struct Choice {
    pub winner: Option<String>,
    /// Another Pool had the same total, and lost by its name.
    tie: bool,
    pools: Vec<Assessment>,
}

#[derive(Default, Serialize)]
struct Assessment {
    name: String,
    predicates: Vec<Verdict>,
    scores: Vec<Score>,
    /// Only candidates have one.
    total: Option<f64>,
    error: Option<String>,
    #[serde(skip)]
    usage: String,
}

impl Choice {
    /// `offers` are in the order of their names.
    pub fn make(pipeline: &Pipeline, sandbox: &Sandbox, offers: &[Offer]) -> Self {
        let pools: Vec<_> = offers.iter().map(|offer| Assessment::of(pipeline, sandbox, offer)).collect();
        let best = pools.iter().filter_map(|pool| pool.total).reduce(f64::max);
        let mut leaders = pools.iter().filter(|pool| best.is_some() && pool.total == best);
        Self { winner: leaders.next().map(|pool| pool.name.clone()), tie: leaders.next().is_some(), pools }
    }

    pub fn finding(&self, sandbox: &Sandbox, profile: &str) -> Finding {
        let headline = match &self.winner {
            Some(winner) if self.tie => format!("Pool {winner} wins under profile {profile}, by name in a tie"),
            Some(winner) => format!("Pool {winner} wins under profile {profile}"),
            None => format!("no Pool is eligible under profile {profile}"),
        };
        let headline = match sandbox.pool_ref.as_str() {
            WAITING => headline,
            "" => format!("{headline}; it asks for no Pool"),
            assigned => format!("{headline}; it is assigned to Pool {assigned}"),
        };
        let data = json!({"poolRef": sandbox.pool_ref, "profile": profile, "winner": self.winner, "tie": self.tie, "pools": self.pools});
        let details = self.pools.iter().flat_map(Assessment::lines).collect();
        Finding::new("assignment", Some(&sandbox.object.id), headline, data).detailed(details)
    }
}

impl Assessment {
    fn of(pipeline: &Pipeline, sandbox: &Sandbox, (object, pool): &Offer) -> Self {
        let name = object.id.name.clone();
        let pool = match pool {
            Ok(pool) => pool,
            Err(unusable) => return Self { name, error: Some(unusable.problem.message.clone()), ..Self::default() },
        };
        let predicates = pipeline.verdicts(sandbox, pool);
        if predicates.iter().any(|verdict| !verdict.passed) {
            return Self { name, predicates, ..Self::default() };
        }
        let scores = pipeline.scores(pool);
        let total = scores.iter().fold(0.0, |total, it| total + it.score * it.weight as f64);
        let usage = format!("{} of {} allocated", pool.allocated, pool.total);
        Self { name, predicates, scores, total: Some(total), error: None, usage }
    }

    fn lines(&self) -> Vec<String> {
        let standing = self.total.map_or("no candidate".into(), |total| format!("total {}", rounded(total)));
        let verdict =
            |it: &Verdict| format!("  {} {}: {}", it.name, if it.passed { "passes" } else { "fails" }, it.compared);
        let score = |it: &Score| format!("  {} scores {} × {}: {}", it.name, rounded(it.score), it.weight, self.usage);
        let mut lines = vec![format!("Pool {}: {standing}", self.name)];
        lines.extend(self.error.iter().map(|error| format!("  {error}")));
        lines.extend(self.predicates.iter().map(verdict).chain(self.scores.iter().map(score)));
        lines
    }
}

/// For people only: JSON has the exact figures, and so does the comparison.
fn rounded(number: f64) -> String {
    format!("{number:.6}").trim_end_matches('0').trim_end_matches('.').into()
}
