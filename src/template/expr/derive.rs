//! Variables with a `value`, which is an expression over the others.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::scope::{Globals, Scope};
use super::substitute::{Piece, pieces, substitute};
use crate::model::{Code, Problem, Scalar, SourceFile, json};
use crate::template::field::{Errors, Field};
use crate::template::masked::Marked;
use crate::template::read::Node;
use crate::template::vars::Variables;

static READ: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[^.\w])vars\b\s*(?:\.\s*(\w+)|\[\s*["']([^"']+)["']\s*\])?"#).expect("the pattern is valid")
});

/// Stands for a name that only the evaluation tells.
const ANY: &str = "";

/// Gives each its value, or the reason why it has none. That is an error only where the variable is needed.
pub fn derive(variables: &mut Variables, file: &Arc<SourceFile>, globals: Globals) {
    let derived = variables.by_name.iter().filter_map(|(name, it)| Some((name.clone(), it.derived.clone()?)));
    let mut open: Vec<_> = derived.map(|(name, node)| (name, reads(&node), node)).collect();
    open.sort_by_key(|(_, reads, _)| reads.contains(ANY));
    while let Some(next) = open.iter().position(|(_, reads, _)| !open.iter().any(|(name, ..)| reads.contains(name))) {
        let (name, _, mut node) = open.remove(next);
        let errors = Errors::default();
        let result = substitute(&Scope::new(variables, globals), &mut node, None, file, &errors);
        let Some(variable) = variables.by_name.get_mut(&name) else { continue };
        if result.complete {
            variable.secret |= result.masked.as_ref().is_some_and(|masked| !masked.keys.is_empty());
            let field = Field::new("value", &node, file, &errors);
            let value = node.to_value();
            let given = Marked { redacted: result.masked.map_or_else(|| value.clone(), |masked| masked.value), value };
            variable.value = field.or_report(variable.read(&name, field, given, &globals.reading.budget));
        }
        variable.failure = errors.take().into_iter().next();
    }
    let in_circle = |name: &&String| open.iter().any(|(_, reads, _)| reads.contains(*name));
    let names: Vec<_> = open.iter().map(|(name, ..)| name).filter(in_circle).cloned().collect();
    let Some(first) = names.first().and_then(|name| variables.by_name.get(name)) else { return };
    let message = format!("these variables are derived from each other, which is a cycle: {}", names.join(", "));
    let problem = Problem::new(Code::InvalidVariable, message).at(first.declared.clone());
    for (name, ..) in open {
        if let Some(variable) = variables.by_name.get_mut(&name) {
            variable.failure = Some(problem.clone().hint("give one of them a `default` in place of its `value`"));
        }
    }
}

fn reads(node: &Node) -> BTreeSet<String> {
    let value = node.to_value();
    let keys = json::keys(&value).into_iter().map(String::from);
    let mut names = BTreeSet::new();
    for text in Scalar::all_in(&value).into_iter().map(|scalar| scalar.text).chain(keys) {
        for piece in pieces(&text).unwrap_or_default() {
            let Piece::Expression { source, .. } = piece else { continue };
            for found in READ.captures_iter(source) {
                names.insert(found.get(1).or(found.get(2)).map_or(ANY, |name| name.as_str()).to_owned());
            }
        }
    }
    names
}
