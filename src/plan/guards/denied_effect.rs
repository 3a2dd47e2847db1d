//! A plan must have no effect that `--deny` or the Template's `deny` names. One that is unknown may be there.

use crate::model::{Certainty, Code, Problem};
use crate::plan::{Options, Plan};

pub fn check(plan: &Plan, options: &Options) -> Vec<Problem> {
    let mut problems = Vec::new();
    for change in plan.steps().map(|step| &step.change) {
        for effect in &change.effects {
            let (id, name) = (&change.id, effect.r#type);
            let way_out = if options.deny.contains(&name) {
                format!("drop {name} from --deny")
            } else if options.denied_by_template.contains(&name) {
                format!("add --allow {name} for this run")
            } else {
                continue;
            };
            let (has, first) = match effect.certainty {
                Certainty::Certain => ("has", "change the template"),
                Certainty::Possible => ("may have", "change the template"),
                Certainty::Unknown => ("may have", "remove what hides it"),
            };
            let message = format!(
                "the {} of {id} {has} the effect {name}, which is denied: {}",
                change.action.name(),
                effect.message
            );
            problems.push(Problem::new(Code::DeniedEffect, message).object(id).hint(format!("{first}, or {way_out}")));
        }
    }
    problems
}
