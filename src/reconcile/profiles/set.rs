//! The profiles in force, and where they came from.

use std::collections::BTreeMap;

use serde_json::{Map, json};

use super::document::{self, PluginConf, Plugins, Profile, Weighted};
use super::plugins;
use crate::model::{Code, Live, Problem, json};
use crate::reconcile::{Finding, Source};

pub const DEFAULT: &str = "default";

pub struct ProfileSet {
    profiles: BTreeMap<String, Profile>,
    origin: String,
    /// Why the built-in profile stands alone, if it does.
    fallback: Option<String>,
    pub warnings: Vec<Problem>,
}

impl ProfileSet {
    pub fn load(source: &Source, config_map: Option<&Live>) -> Self {
        let body = config_map.map(Live::body);
        let mut warnings = Vec::new();
        let loaded = match body.as_ref().map(|body| body["data"]["profiles"].as_str()) {
            None => Err(format!("{source} does not exist")),
            Some(None) => Err(format!("{source} has no data.profiles")),
            Some(Some("")) => Err(format!("data.profiles of {source} is empty")),
            Some(Some(text)) => document::parse(text).map_err(|reason| {
                let reason = format!("data.profiles of {source} is dropped whole: {reason}");
                let problem = source.concerning(Problem::new(Code::InvalidSetting, &reason));
                warnings.push(problem.hint("correct it; until then the built-in profile is in force"));
                reason
            }),
        };
        let fallback = loaded.as_ref().err().cloned();
        let profiles = loaded.unwrap_or_else(|_| vec![built_in()]);
        let profiles: BTreeMap<_, _> = profiles.into_iter().map(|profile| (profile.name.clone(), profile)).collect();
        warnings.extend(profiles.values().flat_map(plugins::problems).map(|problem| source.concerning(problem)));
        Self { profiles, origin: source.to_string(), fallback, warnings }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.profiles.contains_key(name)
    }

    /// An unknown name gives the built-in profile, never the set's own `default`.
    pub fn look_up(&self, name: &str) -> Profile {
        self.profiles.get(name).cloned().unwrap_or_else(built_in)
    }

    pub fn finding(&self) -> Finding {
        let headline = match &self.fallback {
            Some(reason) => format!("Profiles: built-in, because {reason}"),
            None => format!("Profiles: from {}", self.origin),
        };
        let mut details: Vec<_> = self.profiles.values().map(describe).collect();
        if !self.contains(DEFAULT) {
            details.push(format!("(built-in) {}", describe(&built_in())));
        }
        let origin = if self.fallback.is_some() { "builtIn" } else { "configMap" };
        let profiles: Vec<_> = self.profiles.values().collect();
        let data = json!({"origin": origin, "reason": self.fallback, "profiles": profiles});
        Finding::new("profiles", None, headline, data).detailed(details)
    }
}

fn built_in() -> Profile {
    let args = Map::from_iter([("strategy".into(), "LeastAllocated".into())]);
    Profile {
        name: DEFAULT.into(),
        plugins: Plugins {
            predicate: ["image", "resource", "nodeselector"].map(String::from).into(),
            score: vec![Weighted { name: "resbalance".into(), weight: 100 }],
        },
        plugin_conf: vec![PluginConf { name: "resbalance".into(), args }],
    }
}

fn describe(profile: &Profile) -> String {
    let with_args = |name: &String| match plugins::args(profile, name) {
        Some(args) if !args.is_empty() => format!("{name} {}", json::encode(&json!(args))),
        _ => name.clone(),
    };
    let listed = |items: Vec<String>| if items.is_empty() { "none".into() } else { items.join(", ") };
    let predicates = profile.plugins.predicate.iter().map(with_args).collect();
    let scorers = profile.plugins.score.iter().map(|it| format!("{} × {}", with_args(&it.name), it.weight)).collect();
    format!("{}: predicates {}; scorers {}", profile.name, listed(predicates), listed(scorers))
}
