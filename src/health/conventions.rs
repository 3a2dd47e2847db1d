//! Custom resources of any operator, by the conventions that most of them follow.
//!
//! A sign that is not understood counts for nothing, since a wrong guess could hold up every sync.

use serde_json::Value;

use super::signs::{Condition, STALE, Sense, StateField, conditions_are_stale, error_in};
use super::verdict::{Check, Expectation, Health, require};
use super::wording::{Meaning, ends_with_any, is_among, meaning, words};
use crate::model::{GroupKind, json};

/// Lists whose items have conditions of their own, as in Gateway API, its policies and OpenShift's routes.
const PARTS: [&str; 4] = ["parents", "ancestors", "listeners", "ingress"];
/// Fields that count what is ready, each with the fields that may say how many should be.
const COUNTS: [(&str, &[&str]); 8] = [
    ("readyReplicas", REPLICAS),
    ("availableReplicas", REPLICAS),
    ("updatedReadyReplicas", REPLICAS),
    ("readyInstances", &["/spec/instances", "/status/instances"]),
    ("numberReady", &["/status/desiredNumberScheduled"]),
    ("availableNodes", &["/status/expectedNodes"]),
    ("currentHealthy", &["/status/desiredHealthy"]),
    ("ready", &["/status/size", "/status/desired"]),
];
const REPLICAS: &[&str] = &["/status/desiredReplicas", "/spec/replicas", "/status/replicas"];

pub fn check(kind: &GroupKind, object: &Value, expectation: Expectation) -> Check {
    let status = &object["status"];
    let has_status = json::entries(status).next().is_some();
    require(has_status || !expectation.reports_status, "no controller has written its status")?;
    let signs = Signs { status, conditions: Condition::all_in(status), states: StateField::all_in(status) };
    signs.failed()?;
    signs.failing()?;
    signs.paused()?;
    signs.busy()?;
    if signs.ready().is_none() {
        require(!expectation.reports_ready, "it has no Ready condition yet")?;
        signs.is_understood()?;
        has_ended(kind, &signs)?;
        flags(status)?;
        if !signs.has_finished() {
            counts(object)?;
        }
    }
    parts(object)
}

struct Signs<'a> {
    status: &'a Value,
    conditions: Vec<Condition<'a>>,
    states: Vec<StateField<'a>>,
}

impl Signs<'_> {
    fn ready(&self) -> Option<&Condition<'_>> {
        self.conditions.iter().find(|it| it.name == "Ready" && it.is_true())
    }

    /// The worst that the fields about the whole object say.
    fn summary(&self) -> Option<Meaning> {
        self.states.iter().filter(|it| it.is_summary && it.meaning != Meaning::Unknown).map(|it| it.meaning).max()
    }

    fn has_finished(&self) -> bool {
        self.summary() == Some(Meaning::Finished)
    }

    /// Whether the operator says that the whole is well. Then what it says of a part is no more than a warning.
    fn is_well(&self) -> bool {
        self.ready().is_some() || self.summary().is_some_and(|meaning| meaning <= Meaning::Good)
    }

    /// The true conditions of one sense. One that came before `Ready` was most likely never cleared.
    fn raised(&self, sense: Sense) -> impl Iterator<Item = &Condition<'_>> {
        let ready_since = self.ready().and_then(|ready| ready.since);
        let is_left_over = move |it: &Condition| {
            it.since.is_some() && it.since < ready_since && !is_among(it.name, "Degraded Reconciling Stalled")
        };
        self.conditions.iter().filter(move |it| it.sense == sense && it.is_true() && !is_left_over(it))
    }

    fn states(&self, meaning: Meaning) -> impl Iterator<Item = &StateField<'_>> {
        self.states.iter().filter(move |it| it.meaning == meaning && (it.is_summary || !self.is_well()))
    }

    fn failed(&self) -> Check {
        if let Some(stalled) = self.raised(Sense::Fault).find(|it| it.name == "Stalled") {
            return Err(Health::Failed(stalled.describe()));
        }
        let is_retrying = self.raised(Sense::Activity).any(|it| it.name == "Reconciling");
        let verdict = if is_retrying || self.ready().is_some() { Health::Failing } else { Health::Failed };
        let is_overdue = |it: &&Condition| it.reason == "ProgressDeadlineExceeded" && it.holds == Some(false);
        let failed = self.raised(Sense::Fault).find(|it| it.name == "Failed" && !self.has_finished());
        if let Some(condition) = failed.or(self.conditions.iter().find(is_overdue)) {
            return Err(verdict(condition.describe()));
        }
        match self.states(Meaning::Failed).find(|it| it.is_summary) {
            Some(state) => Err(verdict(state.describe(self.status))),
            None => Ok(()),
        }
    }

    fn failing(&self) -> Check {
        if let Some(fault) = self.raised(Sense::Fault).find(|it| words(it.name).len() == 1 || !self.is_well()) {
            let verdict = if meaning(fault.reason) == Meaning::Busy { Health::Pending } else { Health::Failing };
            return Err(verdict(fault.describe()));
        }
        if let Some(condition) = self.conditions.iter().find(|it| it.blames_error() && self.depends_on(it)) {
            return Err(Health::Failing(condition.describe()));
        }
        if let Some(state) = self.states(Meaning::Failed).chain(self.states(Meaning::Error)).next() {
            return Err(Health::Failing(state.describe(self.status)));
        }
        let says_it_works = self.is_well() || self.conditions.iter().any(|it| it.is_summary() && it.is_true());
        match error_in(self.status) {
            Some(error) if !says_it_works => Err(Health::Failing(error.into())),
            _ => Ok(()),
        }
    }

    /// Whether it counts against the object that this condition is false.
    fn depends_on(&self, condition: &Condition) -> bool {
        match condition.sense {
            _ if condition.is_summary() => true,
            _ if self.ready().is_some() || self.has_finished() || condition.is_about_unused_feature() => false,
            Sense::Goal => true,
            Sense::Activity | Sense::Unknown => !self.is_well(),
            Sense::Pause | Sense::Fault => false,
        }
    }

    fn paused(&self) -> Check {
        let state = self.states(Meaning::Paused).find(|it| it.is_summary).map(|it| it.describe(self.status));
        let condition = self.raised(Sense::Pause).find(|it| words(it.name).len() == 1).map(Condition::describe);
        state.or(condition).map_or(Ok(()), |reason| Err(Health::NotAwaited(reason)))
    }

    fn busy(&self) -> Check {
        let unmet = |it: &&Condition| match (it.sense, self.ready()) {
            _ if it.is_true() || !self.depends_on(it) => false,
            (Sense::Goal, Some(_)) => it.holds == Some(false) && meaning(it.reason) == Meaning::Busy,
            (Sense::Goal, None) => it.is_summary() || it.holds == Some(false) || !self.is_well(),
            (Sense::Unknown, _) => it.sounds_like_goal() && !self.conditions.iter().any(Condition::is_true),
            _ => false,
        };
        let mut unmet: Vec<_> = self.conditions.iter().filter(unmet).collect();
        unmet.sort_by_key(|it| it.name != "Ready");
        // As with a Deployment, `Progressing` may stay true for good.
        let is_under_way = |it: &&Condition| match meaning(it.reason) {
            Meaning::Finished | Meaning::Good => is_among(it.name, "Reconciling Running"),
            reason => it.name != "Progressing" || reason == Meaning::Busy && it.reason != it.name || !self.is_settled(),
        };
        if let Some(condition) = unmet.into_iter().chain(self.raised(Sense::Activity).filter(is_under_way)).next() {
            return Err(Health::Pending(condition.describe()));
        }
        self.states(Meaning::Busy).next().map_or(Ok(()), |state| Err(Health::Pending(state.describe(self.status))))
    }

    /// An operator that has begun to set conditions will most likely set one that says that it is done.
    fn is_understood(&self) -> Check {
        let says_nothing = |it: &Condition| it.sense == Sense::Unknown && it.is_true() && !it.sounds_like_goal();
        let is_silent = !self.conditions.is_empty() && self.conditions.iter().all(says_nothing);
        require(!is_silent || !self.states.is_empty(), "none of its conditions says that it is ready")
    }

    fn is_settled(&self) -> bool {
        self.is_well() || self.conditions.iter().any(|it| it.sense == Sense::Goal && it.is_true())
    }
}

/// A backup or the like is not done while it runs.
fn has_ended(kind: &GroupKind, signs: &Signs) -> Check {
    let ends = ends_with_any(&kind.kind, "backup job restore run snapshot");
    let state = signs.states.iter().find(|state| state.text.eq_ignore_ascii_case("running"));
    let is_over = |it: &Condition| it.is_true() && (meaning(it.name) == Meaning::Finished || it.reason == "Successful");
    let condition = signs.conditions.iter().find(|it| it.name == "Running" && it.is_true());
    match state.map(|state| state.describe(signs.status)).or(condition.map(Condition::describe)) {
        Some(reason) if ends && !signs.has_finished() && !signs.conditions.iter().any(is_over) => {
            Err(Health::Pending(reason))
        }
        _ => Ok(()),
    }
}

fn flags(status: &Value) -> Check {
    for flag in ["ready", "healthy", "available", "readyToUse", "synced", "valid", "created"] {
        let text = json::scalar_text(&status[flag]).unwrap_or_default();
        let is_short = text.split_once('/').is_some_and(|(some, all)| some.parse::<u32>().ok() < all.parse().ok());
        require(!is_short && !text.eq_ignore_ascii_case("false"), &format!("status.{flag} is {text}"))?;
    }
    Ok(())
}

fn counts(object: &Value) -> Check {
    let count = |field: &str| object["status"][field].as_i64();
    if let Some(count @ 1..) = count("unavailableReplicas") {
        return Err(Health::Pending(format!("status.unavailableReplicas is {count}")));
    }
    let is_partitioned = json::keys(&object["spec"]).contains(&"partition");
    if let (Some(updated), Some(all), false) = (count("updatedReplicas"), count("replicas"), is_partitioned) {
        require(updated >= all, &format!("status.updatedReplicas is {updated} of {all}"))?;
    }
    for (field, goals) in COUNTS.into_iter().filter(|(field, _)| !(is_partitioned && field.starts_with("updated"))) {
        let wanted = goals.iter().find_map(|pointer| object.pointer(pointer)?.as_i64());
        if let (Some(count), Some(wanted)) = (count(field), wanted) {
            require(count >= wanted, &format!("status.{field} is {count} of {wanted}"))?;
        }
    }
    Ok(())
}

fn parts(object: &Value) -> Check {
    let mut pending = None;
    for list in PARTS {
        let parts = json::items(&object["status"][list]);
        let is_current = |part: &Value| !conditions_are_stale(part, object);
        for part in parts {
            if !is_current(part) {
                // A controller may leave behind its entry for a parent that the object no longer names.
                let has_moved_on =
                    |other: &Value| other["controllerName"] == part["controllerName"] && is_current(other);
                require(parts.iter().any(has_moved_on), STALE)?;
                continue;
            }
            for unmet in Condition::all_in(part).iter().filter(|it| it.sense == Sense::Goal && !it.is_true()) {
                let is_refusal = is_among(unmet.name, "Accepted Admitted ResolvedRefs") && unmet.reason != "Pending";
                let reason = format!("{}{}", part_name(part), unmet.describe());
                if unmet.blames_error() || is_refusal && unmet.holds == Some(false) {
                    return Err(Health::Failing(reason));
                }
                pending.get_or_insert(reason);
            }
        }
    }
    pending.map_or(Ok(()), |reason| Err(Health::Pending(reason)))
}

fn part_name(part: &Value) -> String {
    let names = [&part["parentRef"]["name"], &part["ancestorRef"]["name"], &part["name"], &part["routerName"]];
    names.into_iter().find_map(Value::as_str).map(|name| format!("for {name}, ")).unwrap_or_default()
}
