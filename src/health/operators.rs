//! What the best-known operators mean by their status, where the conventions do not tell. The rules are in
//! `operators.yaml`.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::signs::{self, with_message};
use super::values::{Unset, read_by};
use super::verdict::{Check, Health};
use crate::expr::Predicate;
use crate::model::GroupKind;

static OPERATORS: LazyLock<Vec<Operator>> =
    LazyLock::new(|| serde_yaml::from_str(include_str!("operators.yaml")).unwrap_or_default());

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Operator {
    #[cfg_attr(not(test), expect(dead_code, reason = "the test of the docs reads it"))]
    name: String,
    groups: Vec<String>,
    rules: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Rule {
    kinds: Vec<String>,
    no_status: Option<String>,
    stale: Option<String>,
    paused: Option<String>,
    failed: Option<String>,
    failing: Option<String>,
    pending: Option<String>,
    ready: Option<String>,
}

pub fn rule_for(kind: &GroupKind) -> &'static Rule {
    static NONE: LazyLock<Rule> = LazyLock::new(Rule::default);
    let fits = |patterns: &[String], name: &str| {
        patterns.iter().any(|it| it.strip_prefix('*').map_or(it == name, |ending| name.ends_with(ending)))
    };
    let operators = OPERATORS.iter().filter(|operator| fits(&operator.groups, &kind.group));
    operators.flat_map(|operator| &operator.rules).find(|rule| fits(&rule.kinds, &kind.kind)).unwrap_or(&NONE)
}

impl Rule {
    pub fn may_lack_status(&self, object: &Value) -> bool {
        holds(&self.no_status, object).is_some()
    }

    /// Whether the status is about an earlier spec.
    pub fn is_stale(&self, kind: &GroupKind, object: &Value) -> bool {
        if self.stale.is_some() { holds(&self.stale, object).is_some() } else { signs::is_stale(kind, object) }
    }

    /// A stale status may tell of a pause that has just been lifted.
    pub fn pause(&self, object: &Value, is_stale: bool) -> Option<String> {
        let paused = holds(&self.paused, object).filter(|paused| !(is_stale && paused.reads_status()))?;
        Some(format!("it is paused: {}", read_by(&paused, object, Unset::LeftOut)))
    }

    /// `by_convention` is the verdict of the general rules.
    pub fn check(&self, object: &Value, by_convention: Check) -> Check {
        let reason = |it: &Predicate| with_message(read_by(it, object, Unset::LeftOut), &object["status"]);
        if let Some(failed) = holds(&self.failed, object) {
            return Err(Health::Failed(reason(&failed)));
        }
        if let Some(failing) = holds(&self.failing, object) {
            return Err(Health::Failing(reason(&failing)));
        }
        if let Some(pending) = holds(&self.pending, object) {
            return Err(Health::Pending(reason(&pending)));
        }
        if holds(&self.ready, object).is_some() {
            return Ok(());
        }
        match (by_convention, predicate(&self.ready)) {
            (Ok(()), Some(ready)) if !self.may_lack_status(object) => Err(Health::Pending(reason(&ready))),
            (Err(Health::Failed(reason)), _) if self.failed.is_some() => Err(Health::Failing(reason)),
            (verdict, _) => verdict,
        }
    }
}

fn predicate(source: &Option<String>) -> Option<Predicate<'_>> {
    Predicate::new(source.as_ref()?).ok()
}

fn holds<'a>(source: &'a Option<String>, object: &Value) -> Option<Predicate<'a>> {
    predicate(source).filter(|predicate| predicate.holds(object) == Ok(true))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_rule_is_valid_and_survives_an_empty_object() {
        let operators: Vec<Operator> = serde_yaml::from_str(include_str!("operators.yaml")).unwrap();
        for (Operator { name, .. }, rule) in operators.iter().flat_map(|it| it.rules.iter().map(move |rule| (it, rule)))
        {
            let Rule { kinds, no_status, stale, paused, failed, failing, pending, ready } = rule;
            assert!(!kinds.is_empty(), "{name}");
            for source in [no_status, stale, paused, failed, failing, pending, ready].into_iter().flatten() {
                let checked = Predicate::new(source).and_then(|it| it.check(&json!({})).and(it.holds(&json!({}))));
                assert!(checked.is_ok(), "{name}: {source}: {checked:?}");
            }
            for source in [stale, paused, failed, failing] {
                assert!(holds(source, &json!({})).is_none(), "{name}: {source:?} holds of nothing");
            }
        }
    }

    #[test]
    fn the_docs_name_every_operator() {
        let names: Vec<_> = OPERATORS.iter().map(|operator| operator.name.as_str()).collect();
        let docs = include_str!("../../docs/readiness.md").replace('\n', " ");
        assert!(docs.contains(&format!(": {}.", names.join(", "))), "{}", names.join(", "));
    }
}
