//! What an object's own annotations say of its readiness.

use serde_json::Value;

use super::values::{Unset, read_by};
use super::verdict::{Check, Health};
use crate::expr::Predicate;
use crate::model::{GroupKind, json};

pub const READY_WHEN: &str = "kubeplan.dev/ready-when";
pub const FAILED_WHEN: &str = "kubeplan.dev/failed-when";
pub const WAIT: &str = "kubeplan.dev/wait";

pub fn opts_out(object: &Value) -> bool {
    json::annotation(object, WAIT) == Some("false")
}

pub fn defines_ready(object: &Value) -> bool {
    json::annotation(object, READY_WHEN).is_some()
}

/// `by_rules` is the verdict without the annotations.
pub fn overrule(kind: &GroupKind, object: &Value, mut by_rules: Check) -> Check {
    if let Some(failed) = predicate(object, FAILED_WHEN)? {
        if failed.holds(object) == Ok(true) && has_what_it_reads(&failed, object) {
            return Err(Health::Failed(format!("{FAILED_WHEN} is true{}", values_of(&failed, object))));
        }
        // It replaces a guess, but not Kubernetes' own word that a Job has failed.
        if !kind.is_built_in()
            && let Err(Health::Failed(reason) | Health::Failing(reason)) = by_rules
        {
            by_rules = Err(Health::Pending(reason));
        }
    }
    let Some(ready) = predicate(object, READY_WHEN)? else { return by_rules };
    let verdict = match ready.holds(object) {
        Ok(true) if has_what_it_reads(&ready, object) => return Ok(()),
        Err(problem) if ready.reads().iter().all(|path| path.get(object).is_some()) => {
            format!("{READY_WHEN} has no value, for {}", problem.message)
        }
        _ => format!("{READY_WHEN} is not true"),
    };
    match by_rules {
        Err(Health::Failed(_) | Health::Failing(_)) => by_rules,
        _ => Err(Health::Pending(format!("{verdict}{}", values_of(&ready, object)))),
    }
}

/// Two missing fields are equal, so `status.ready == status.total` would hold before anything has happened.
fn has_what_it_reads(predicate: &Predicate, object: &Value) -> bool {
    !predicate.reads_status() || json::entries(&object["status"]).next().is_some()
}

fn values_of(predicate: &Predicate, object: &Value) -> String {
    let values = read_by(predicate, object, Unset::Named);
    if values.is_empty() { values } else { format!(": {values}") }
}

/// No validation has seen an annotation that was put on the live object.
fn predicate<'a>(object: &'a Value, key: &str) -> Result<Option<Predicate<'a>>, Health> {
    let predicate = json::annotation(object, key).map(Predicate::new).transpose();
    predicate.map_err(|problem| Health::Failed(format!("{key} is invalid: {}", problem.message)))
}
