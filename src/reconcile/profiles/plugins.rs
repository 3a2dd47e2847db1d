//! The predicates and the scorer that a profile can name, and the choice of a Pool that they make for one sandbox.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::api::{Expression, Pool, Sandbox, Unusable, WAITING};
use super::document::Profile;
use crate::model::{Code, Live, Problem, json};
use crate::reconcile::Finding;

const SCORER: &str = "resbalance";

/// A profile, ready to judge Pools. Unknown plugins are left out.
pub struct Pipeline {
    predicates: Vec<(String, Predicate)>,
    scorers: Vec<(Strategy, i64)>,
}

enum Predicate {
    Image,
    Resource,
    NodeSelector,
    LabelSelector { keys: Vec<String> },
}

#[derive(Clone, Copy)]
enum Strategy {
    LeastAllocated,
    MostAllocated,
}

#[derive(Serialize)]
struct Verdict {
    name: String,
    passed: bool,
    /// The values that decided it.
    compared: String,
}

#[derive(Serialize)]
struct Score {
    name: &'static str,
    score: f64,
    weight: i64,
}

impl Pipeline {
    pub fn build(profile: &Profile) -> Result<Self, String> {
        let predicate = |name: &String| Some((name.clone(), Predicate::named(profile, name)?));
        let scorers = profile.plugins.score.iter().filter(|scorer| scorer.name == SCORER);
        let scorers =
            scorers.map(|scorer| Ok((Strategy::of(profile)?, scorer.weight))).collect::<Result<_, String>>()?;
        Ok(Self { predicates: profile.plugins.predicate.iter().filter_map(predicate).collect(), scorers })
    }
}

/// What is wrong with a profile, whether or not it is used.
pub fn problems(profile: &Profile) -> Vec<Problem> {
    let about = |what: String| Problem::new(Code::InvalidSetting, format!("profile {:?}: {what}", profile.name));
    let predicates = profile.plugins.predicate.iter().filter(|name| Predicate::named(profile, name).is_none());
    let predicates = predicates.map(|name| {
        about(format!("the unknown predicate {name:?} is skipped"))
            .hint("the predicates are image, resource, nodeselector and labelselector")
    });
    let scorers = profile.plugins.score.iter().filter(|scorer| scorer.name != SCORER).map(|scorer| {
        about(format!("the unknown scorer {:?} is skipped", scorer.name)).hint("the only scorer is resbalance")
    });
    predicates.chain(scorers).chain(Pipeline::build(profile).err().map(about)).collect()
}

pub fn args<'a>(profile: &'a Profile, plugin: &str) -> Option<&'a Map<String, Value>> {
    profile.plugin_conf.iter().find(|conf| conf.name == plugin).map(|conf| &conf.args)
}

impl Strategy {
    fn of(profile: &Profile) -> Result<Self, String> {
        match args(profile, SCORER).and_then(|args| args.get("strategy")).map_or("", json::text) {
            "" | "LeastAllocated" => Ok(Self::LeastAllocated),
            "MostAllocated" => Ok(Self::MostAllocated),
            other => Err(format!("unknown strategy {other:?}: {SCORER} has LeastAllocated and MostAllocated")),
        }
    }

    fn score(self, pool: &Pool) -> f64 {
        let ratio = pool.allocated as f64 / pool.total as f64;
        match self {
            _ if pool.total == 0 => 0.0,
            Self::LeastAllocated => 1.0 - ratio,
            Self::MostAllocated => ratio,
        }
    }
}

/// Whether a check passed, and on which values.
type Check = (bool, String);

impl Predicate {
    fn named(profile: &Profile, name: &str) -> Option<Self> {
        match name {
            "image" => Some(Self::Image),
            "resource" => Some(Self::Resource),
            "nodeselector" => Some(Self::NodeSelector),
            "labelselector" => {
                let keys = args(profile, name).and_then(|args| args.get("keys")).map_or(&[][..], json::items);
                Some(Self::LabelSelector { keys: keys.iter().filter_map(Value::as_str).map(Into::into).collect() })
            }
            _ => None,
        }
    }

    fn judge(&self, sandbox: &Sandbox, pool: &Pool) -> Check {
        let checks = match self {
            Self::Image => image(sandbox, pool).into_iter().collect(),
            Self::Resource => resources(sandbox, pool),
            Self::NodeSelector => node_selector(sandbox, pool),
            Self::LabelSelector { keys } => keys.iter().map(|key| label(key, sandbox, pool)).collect(),
        };
        all(checks, "; ")
    }
}

fn all(checks: Vec<Check>, separator: &str) -> Check {
    let (passed, compared): (Vec<_>, Vec<_>) = checks.into_iter().unzip();
    (!passed.contains(&false), if compared.is_empty() { "asks for nothing".into() } else { compared.join(separator) })
}

fn image(sandbox: &Sandbox, pool: &Pool) -> Option<Check> {
    let wanted = &sandbox.pod.images;
    let offered = &pool.pod.images;
    let has = if offered.is_empty() { "none".into() } else { offered.join(", ") };
    let passed = wanted.iter().any(|image| offered.contains(image));
    (!wanted.is_empty()).then(|| (passed, format!("wants {}, has {has}", wanted.join(" or "))))
}

fn resources(sandbox: &Sandbox, pool: &Pool) -> Vec<Check> {
    let check = |(name, wanted)| match pool.pod.requests.get(name) {
        Some(offered) => (offered >= wanted, format!("wants {name} {wanted}, has {offered}")),
        None => (false, format!("wants {name} {wanted}, has none")),
    };
    sandbox.pod.requests.iter().map(check).collect()
}

fn node_selector(sandbox: &Sandbox, pool: &Pool) -> Vec<Check> {
    let pair = |(key, wanted): (&String, &String)| {
        let offered = pool.attribute(key);
        (offered == Some(wanted), format!("wants {key}={wanted}, has {}", offered.unwrap_or("none")))
    };
    let expression = |it: &Expression| {
        let offered = pool.attribute(&it.key);
        let wanted = format!("{} {} [{}]", it.key, it.operator, it.values.join(", "));
        (it.holds(offered), format!("wants {wanted}, has {}", offered.unwrap_or("none")))
    };
    let terms = sandbox.terms.iter().map(|term| all(term.iter().map(expression).collect(), " and "));
    let affinity = terms.reduce(|(either, first), (or, second)| (either || or, format!("{first}; or {second}")));
    sandbox.pod.node_selector.iter().map(pair).chain(affinity).collect()
}

fn label(key: &str, sandbox: &Sandbox, pool: &Pool) -> Check {
    let offered = pool.object.label(key);
    match sandbox.object.label(key) {
        Some(wanted) => (offered == Some(wanted), format!("wants {key}={wanted}, has {}", offered.unwrap_or("none"))),
        None => (false, format!("the sandbox has no label {key}")),
    }
}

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
        let mut predicates = Vec::new();
        for (name, predicate) in &pipeline.predicates {
            let (passed, compared) = predicate.judge(sandbox, pool);
            predicates.push(Verdict { name: name.clone(), passed, compared });
        }
        if predicates.iter().any(|verdict| !verdict.passed) {
            return Self { name, predicates, ..Self::default() };
        }
        let score = |&(strategy, weight): &(Strategy, i64)| Score { name: SCORER, score: strategy.score(pool), weight };
        let scores: Vec<_> = pipeline.scorers.iter().map(score).collect();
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
