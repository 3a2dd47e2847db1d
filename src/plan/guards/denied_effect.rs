//! A plan must lose no data without consent, and have no effect that is denied. One that is unknown may be there.

use crate::model::{Certainty, Code, Effect, EffectType, Policy, Problem};
use crate::plan::{Options, Plan};

/// Who refuses an effect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Denial {
    Flag,
    Set,
    Default,
}

pub fn denial(effect: &Effect, options: &Options, policy: &Policy) -> Option<Denial> {
    let name = &effect.r#type;
    if options.deny.contains(name) {
        return Some(Denial::Flag);
    }
    if options.allow.contains(name) || policy.allow.contains(name) {
        return None;
    }
    if policy.deny.contains(name) {
        return Some(Denial::Set);
    }
    let loses_data = *name == EffectType::DataLoss && effect.certainty != Certainty::Possible;
    (loses_data && !effect.has_consent).then_some(Denial::Default)
}

pub fn check(plan: &Plan, options: &Options, policy: &Policy) -> Vec<Problem> {
    let mut problems = Vec::new();
    for change in plan.steps().map(|step| &step.change) {
        for effect in &change.effects {
            let Some(denial) = denial(effect, options, policy) else { continue };
            let id = &change.id;
            let name = effect.r#type;
            let has = if effect.certainty == Certainty::Certain { "has" } else { "may have" };
            let why = if denial == Denial::Default { "needs consent" } else { "is denied" };
            let action = change.action.name();
            let message = format!("the {action} of {id} {has} the effect {name}, which {why}: {}", effect.message);
            problems.push(Problem::new(Code::DeniedEffect, message).object(id).hint(hint(effect, denial)));
        }
    }
    problems
}

fn hint(effect: &Effect, denial: Denial) -> String {
    let name = effect.r#type;
    let way_out = match denial {
        Denial::Flag => format!("drop {name} from --deny"),
        Denial::Set | Denial::Default => format!("add --allow {name} for this run"),
    };
    match (&effect.remedy, effect.certainty) {
        (Some(remedy), _) => format!("to keep the data, {remedy}\nto go ahead all the same, {way_out}"),
        (None, Certainty::Unknown) => format!("remove what hides it, or {way_out}"),
        (None, _) => format!("change the template, or {way_out}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_word_decides_and_silence_refuses_only_a_loss_of_data() {
        use Certainty::{Certain, Possible, Unknown};
        use EffectType::{DataLoss, Downtime};
        for (r#type, certainty, said, expected) in [
            (DataLoss, Certain, "", Some(Denial::Default)),
            (DataLoss, Unknown, "", Some(Denial::Default)),
            (DataLoss, Possible, "", None),
            (Downtime, Certain, "", None),
            (DataLoss, Certain, "consent", None),
            (DataLoss, Certain, "--allow", None),
            (DataLoss, Certain, "allow:", None),
            (DataLoss, Possible, "deny:", Some(Denial::Set)),
            (DataLoss, Certain, "deny: consent", Some(Denial::Set)),
            (DataLoss, Certain, "deny: --allow", None),
            (DataLoss, Certain, "--deny --allow allow: consent", Some(Denial::Flag)),
            (Downtime, Unknown, "--deny", Some(Denial::Flag)),
        ] {
            let list = |word| Vec::from_iter(said.contains(word).then_some(r#type));
            let has_consent = said.contains("consent");
            let effect = Effect { certainty, has_consent, ..Effect::new(r#type, String::new(), []) };
            let options = Options { deny: list("--deny"), allow: list("--allow"), ..Options::default() };
            let policy = Policy { deny: list("deny:"), allow: list("allow:"), ..Policy::default() };
            assert_eq!(denial(&effect, &options, &policy), expected, "{type} {certainty:?} {said}");
        }
    }
}
