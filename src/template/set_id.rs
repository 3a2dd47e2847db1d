//! What a set may be called. The code of a problem depends on who gave the name: a flag or the Template.

use crate::model::words::quoted;
use crate::model::{Code, Naming, Problem, SetId};

/// Whether a set can have this name and namespace, which come from the command line.
pub fn check_set(set: &SetId) -> Result<(), Problem> {
    check_name(&set.name, Code::Usage)?;
    check_namespace(&set.namespace, Code::Usage)
}

pub fn check_name(name: &str, code: Code) -> Result<(), Problem> {
    check_name_of("a set", name, code)
}

/// A Stack's name follows the same rule as a set's.
pub fn check_name_of(owner: &str, name: &str, code: Code) -> Result<(), Problem> {
    if Naming::Subdomain.allows(name) && name.len() <= 63 {
        return Ok(());
    }
    Err(Problem::new(code, format!("{} cannot be the name of {owner}", quoted(name)))
        .hint("use at most 63 lower-case letters, digits, `-` and `.`, with a letter or digit at each end"))
}

pub fn check_namespace(namespace: &str, code: Code) -> Result<(), Problem> {
    if Naming::Label.allows(namespace) {
        return Ok(());
    }
    Err(Problem::new(code, format!("{} cannot be the name of a namespace", quoted(namespace)))
        .hint(Naming::Label.rule()))
}
