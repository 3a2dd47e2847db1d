//! A Template's `environments`, and what the chosen one inherits.

use super::field::Field;
use crate::model::words::did_you_mean;
use crate::model::{Code, Problem};

pub fn check_choice(chosen: Option<&str>, names: &[&str]) -> Result<(), Problem> {
    let choices = format!("pass -e with one of: {}", names.join(", "));
    match chosen {
        None if names.is_empty() => Ok(()),
        None => Err(Problem::new(Code::Usage, "the template has environments, and none is chosen").hint(choices)),
        Some(name) if names.contains(&name) => Ok(()),
        Some(name) => Err(Problem::new(Code::Usage, format!("unknown environment `{name}`")).hint(match names {
            [] => "the template has no environments: leave out -e".into(),
            _ => did_you_mean(name, names.iter().copied()).unwrap_or(choices),
        })),
    }
}

/// An environment after those that it extends, the furthest first.
pub fn lineage<'a>(environment: Field<'a>, all: &[Field<'a>]) -> Vec<Field<'a>> {
    let mut lineage = vec![environment];
    while let Some(field) = lineage[0].get("extends")
        && let Some(name) = field.text()
    {
        let problem = match all.iter().find(|other| other.name == name) {
            Some(_) if lineage.iter().any(|known| known.name == name) => Problem::new(
                Code::InvalidTemplate,
                format!("the environment `{name}` extends itself, which is a cycle"),
            )
            .hint("remove one `extends`"),
            Some(parent) => {
                lineage.insert(0, *parent);
                continue;
            }
            None => Problem {
                hint: did_you_mean(name, all.iter().map(|other| other.name)),
                ..Problem::new(Code::InvalidTemplate, format!("there is no environment `{name}` to extend"))
            },
        };
        field.report(problem);
        break;
    }
    lineage
}
