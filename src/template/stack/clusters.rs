//! The `clusters` and the `stages` of a Stack.

use std::time::Duration;

use serde_json::{Map, Value, json};

use crate::model::words::did_you_mean;
use crate::model::{Code, Glob, Problem, json};
use crate::template::field::Field;
use crate::template::header::one_or_more;
use crate::template::known_fields;

const LONGEST_SOAK: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Clone, Debug, Default)]
pub struct ClusterEntry {
    pub name: String,
    pub context: String,
    pub environment: Option<String>,
    /// False for the current context of a Stack that lists no cluster.
    pub is_listed: bool,
    /// The index of its stage.
    pub stage: usize,
    vars: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stage {
    pub soak: Duration,
    /// How many of its clusters may run at once.
    pub parallel: Option<usize>,
}

impl ClusterEntry {
    /// The cluster of a Stack that lists none.
    pub fn of_context(context: &str) -> Self {
        Self { name: context.into(), context: context.into(), ..Self::default() }
    }

    pub fn listed(context: &str) -> Self {
        Self { is_listed: true, ..Self::of_context(context) }
    }

    /// `pinned` are the contexts that a set's environment allows; none allows any.
    pub fn check_pins(&self, pinned: &[String]) -> Result<(), Problem> {
        if pinned.is_empty() || pinned.contains(&self.context) {
            return Ok(());
        }
        let environment = self.environment.as_deref().unwrap_or_default();
        let message =
            format!("the environment {environment} is for context {}, not {}", pinned.join(" or "), self.context);
        let hint =
            if self.is_listed { "correct the cluster's `env` or `context`" } else { "choose that with --context" };
        Err(Problem::new(Code::Usage, message).hint(hint))
    }

    /// What expressions see as `cluster`.
    pub(super) fn as_seen(&self) -> Value {
        let Self { name, context, environment, vars, .. } = self;
        json!({"name": name, "context": context, "env": environment.as_deref().unwrap_or_default(), "vars": vars})
    }
}

pub fn read(spec: Field) -> Vec<ClusterEntry> {
    let mut clusters = Vec::<ClusterEntry>::new();
    for entry in listed(spec, "clusters", "remove it to use the current context") {
        let Some(name) = entry.only(known_fields::STACK_CLUSTER).require("name").and_then(literal) else { continue };
        // A `context:` that a script left empty must not mean another context.
        let context = entry.get_or_null("context").map_or(Some(name), literal).unwrap_or(name);
        if clusters.iter().any(|other| other.name == name) {
            entry.refuse(format!("two clusters are named `{name}`"), "rename one");
            continue;
        }
        if let Some(other) = clusters.iter().find(|other| other.context == context) {
            let message =
                format!("the clusters {} and {name} are the same one: both have context {context}", other.name);
            let hint = "correct one context, or remove one cluster";
            entry.report(Problem::new(Code::DuplicateCluster, message).hint(hint));
        }
        let environment = entry.get("env").and_then(literal).map(String::from);
        let vars = entry.entries_at("vars").into_iter().map(|field| (field.name.into(), value(field))).collect();
        let cluster = ClusterEntry::of_context(context);
        clusters.push(ClusterEntry { name: name.into(), environment, is_listed: true, vars, ..cluster });
    }
    clusters
}

/// Also gives each cluster its stage.
pub fn read_stages(spec: Field, clusters: &mut [ClusterEntry]) -> Vec<Stage> {
    let entries = listed(spec, "stages", "remove it to have one stage with every cluster");
    let (Some(list), [_, ..]) = (spec.get("stages"), &entries[..]) else { return vec![Stage::default()] };
    let mut stages = Vec::new();
    let mut is_staged = vec![false; clusters.len()];
    for (stage, entry) in entries.into_iter().enumerate() {
        entry.only(known_fields::STACK_STAGE).require("clusters");
        for pattern in one_or_more(entry.get("clusters")) {
            for index in matching(pattern, clusters) {
                let ClusterEntry { name, stage: earlier, .. } = &clusters[index];
                if std::mem::replace(&mut is_staged[index], true) && *earlier != stage {
                    let message = format!("the cluster {name} is in two stages: {} and {}", earlier + 1, stage + 1);
                    pattern.refuse(message, "narrow one of the patterns");
                }
                clusters[index].stage = stage;
            }
        }
        stages.push(Stage { soak: entry.get("soak").and_then(soak).unwrap_or_default(), parallel: parallel(entry) });
    }
    for (cluster, _) in clusters.iter().zip(is_staged).filter(|(_, is_staged)| !is_staged) {
        list.refuse(format!("the cluster {} is in no stage", cluster.name), "add it to the `clusters` of one");
    }
    stages
}

/// An empty list must not pass for one that is left out: it would mean the current context, or all clusters at once.
fn listed<'a>(spec: Field<'a>, key: &str, hint: &str) -> Vec<Field<'a>> {
    let items = spec.items_at(key);
    if items.is_empty()
        && let Some(list) = spec.get_or_null(key)
    {
        list.refuse(format!("`{key}` lists nothing"), hint);
    }
    items
}

fn literal(field: Field<'_>) -> Option<&str> {
    let text = field.text()?;
    let mistake = match text {
        "" => "is empty",
        _ if text.contains("${{") => "cannot have an expression",
        _ => return Some(text),
    };
    field.or_report(Err(Problem::new(Code::InvalidTemplate, format!("`{}` {mistake}", field.name))))
}

/// As for a variable with no type, `1.10` stays the text "1.10".
fn value(field: Field) -> Value {
    let value = field.node.to_value();
    if field.was_computed() {
        field.refuse("the `vars` of a cluster cannot have an expression", "write it in the `vars` of a set");
    }
    match field.as_written() {
        Some(text) if !text.eq_ignore_ascii_case(&json::encode(&value)) => text.into(),
        _ => value,
    }
}

fn matching(pattern: Field, clusters: &[ClusterEntry]) -> Vec<usize> {
    let Some(text) = pattern.text() else { return Vec::new() };
    let glob = Glob::new(text);
    let found: Vec<_> = (0..clusters.len()).filter(|index| glob.matches(&clusters[*index].name)).collect();
    if found.is_empty() {
        let hint = did_you_mean(text, clusters.iter().map(|cluster| &*cluster.name));
        let hint = hint.as_deref().unwrap_or("a stage takes the names under `clusters`, with `*`");
        pattern.refuse(format!("`{text}` matches no cluster"), hint);
    }
    found
}

pub fn parse_soak(text: &str) -> Option<Duration> {
    humantime::parse_duration(text).ok().filter(|soak| *soak <= LONGEST_SOAK)
}

fn soak(field: Field) -> Option<Duration> {
    let text = field.node.as_str().or(field.as_written());
    let soak = text.and_then(parse_soak);
    let problem = Problem::new(Code::InvalidTemplate, "`soak` must be a time of at most 7 days");
    field.or_report(soak.ok_or(problem.hint("write it as 90s, 5m or 1h")))
}

fn parallel(stage: Field) -> Option<usize> {
    let field = stage.get("parallel")?;
    let problem = Problem::new(Code::InvalidTemplate, "`parallel` must be 1 or more");
    field.or_report(Some(field.count()?).filter(|count| *count > 0).ok_or(problem.hint("remove it for no limit")))
}
