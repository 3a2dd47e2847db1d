//! The errors that show only between the sets of a cluster. Each is added to the set that it is about.

use std::sync::Arc;

use super::runs::Run;
use crate::model::{Code, Problem, SetId};
use crate::plan::{Claims, DesiredObjects, Goal};

/// Finds which set has which object, and refuses two that have the same.
pub fn claims(runs: &mut [Run]) -> Arc<Claims> {
    let set_of =
        |run: &Run| run.view.report.set.clone().unwrap_or(SetId { name: run.name.clone(), namespace: String::new() });
    let (sets, departure) =
        (Vec::from_iter(runs.iter().map(set_of)), Arc::new(Goal::Delete(DesiredObjects::default())));
    let goals = runs.iter().zip(&sets).map(|(run, set)| {
        let goal = if run.is_departed { Some(&departure) } else { run.prepared.as_ref().map(|it| it.run.goal()) };
        (set, goal, run.is_selected)
    });
    let (claims, mut conflicts) = Claims::of(goals);
    for (run, set) in runs.iter_mut().zip(&sets) {
        run.errors.extend(conflicts.remove(set).unwrap_or_default());
    }
    claims
}

/// A set that is deleted leaves behind what it hands over, so the set that takes that has to run first.
pub fn handovers(runs: &mut [Run]) {
    let idle = Vec::from_iter(runs.iter().filter(|run| !run.is_selected).filter_map(|run| run.view.report.set.clone()));
    for run in runs {
        let deleted = run.planned.iter().filter(|set| set.run.goal().is_delete());
        let mut handed_over = deleted.flat_map(|set| &set.planned.plan.handed_over);
        if let Some((id, taker)) = handed_over.find(|(_, taker)| idle.contains(taker)) {
            let message = format!("{id} has yet to be handed over to the set {}, which is not selected", taker.name);
            let problem = Problem::new(Code::UnmetDependency, message).object(id);
            run.errors.push(problem.hint(format!("first sync the Stack with --only set:{}", taker.name)));
        }
    }
}

/// Says so if another set brings the kind or the namespace that is missing.
pub fn explain_missing(run: &mut Run, claims: &Claims) {
    for problem in &mut run.errors {
        let bringer = match (problem.code, &problem.object) {
            (Code::UnknownKind, Some(id)) => claims.set_of_crd(&id.kind),
            (Code::NamespaceMissing, Some(id)) => claims.set_of(id),
            _ => None,
        };
        if let Some(SetId { name, .. }) = bringer.filter(|set| set.name != run.name) {
            problem.hint = Some(match run.mark.needs.contains(name) {
                true => format!("the set {name} defines it: sync that too, and check the version that it serves"),
                false => format!("the set {name} defines it: add that to the `needs` of {}", run.name),
            });
        }
    }
}
