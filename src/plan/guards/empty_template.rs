//! A template with no object must not prune the whole set, nor an empty file what it used to hold.
//!
//! Rendering refuses an empty input too, and can say which file it was. This guard holds wherever the objects come from.

use crate::model::words::some_of;
use crate::model::{Code, Problem, Rendered};
use crate::plan::Plan;

/// A chart that renders nothing has a warning of its own, unless it did so last time too.
pub fn check(rendered: &Rendered) -> Result<(), Problem> {
    if !rendered.manifests.is_empty() || rendered.releases.iter().any(|release| release.has_empty_chart) {
        return Ok(());
    }
    let hint = "check what should have made the objects; to remove a whole set, use the `delete` command";
    Err(Problem::new(Code::EmptyTemplate, "the template is empty").hint(hint))
}

/// Nothing records which file a member came from, so any prune may be the empty input's doing.
pub fn check_inputs<'a>(warnings: impl Iterator<Item = &'a Problem>, plans: &[&Plan]) -> Vec<Problem> {
    let pruned = plans.iter().flat_map(|plan| plan.steps()).filter_map(|step| step.operation.pruned());
    let ids = Vec::from_iter(pruned.filter(|live| !live.is_terminating()).map(|live| &live.id));
    let mut refusals = Vec::new();
    if ids.is_empty() {
        return refusals;
    }
    for input in warnings.filter(|warning| warning.code == Code::EmptyTemplate) {
        let message = format!("{}, and the plan would prune {}", input.message, some_of(&ids));
        let refusal = Problem { message, ..input.clone() };
        if !refusals.contains(&refusal) {
            refusals.push(refusal);
        }
    }
    refusals
}
