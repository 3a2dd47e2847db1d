//! Variables with a `value`, which is an expression over the others.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::scope::{Globals, Scope};
use super::substitute::{Piece, pieces, substitute};
use crate::model::words::some_of;
use crate::model::{Code, Problem, Scalar, SourceFile, json};
use crate::template::field::{Errors, Field};
use crate::template::masked::Marked;
use crate::template::read::Node;
use crate::template::vars::{Variable, Variables};

static READ: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[^.\w])vars\b\s*(?:\.\s*(\w+)|\[\s*["']([^"']+)["']\s*\])?"#).expect("the pattern is valid")
});

/// Stands for a name that only the evaluation tells.
const ANY: &str = "";

/// Gives each its value, or the reason why it has none. That is an error only where the variable is needed.
pub fn derive(variables: &mut Variables, file: &Arc<SourceFile>, globals: Globals) {
    let derived = variables.by_name.iter().filter_map(|(name, it)| Some((name.as_str(), reads(it.derived.as_ref()?))));
    let reads = BTreeMap::from_iter(derived);
    if reads.is_empty() {
        return;
    }
    let (order, in_cycles) = order(&reads);
    let mut scope = Scope::new(variables, globals);
    for name in order {
        scope.define(name, evaluate(name, variables.by_name[name].clone(), &scope, file));
    }
    let is_read = HashSet::<&str>::from_iter(in_cycles.iter().flat_map(|name| &reads[name]).map(String::as_str));
    let names = Vec::from_iter(in_cycles.iter().copied().filter(|name| is_read.contains(name)));
    if let Some(first) = names.first() {
        let message = format!("these variables are derived from each other, which is a cycle: {}", some_of(&names));
        let problem = Problem::new(Code::InvalidVariable, message).at(variables.by_name[*first].declared.clone());
        let failure = Some(problem.hint("give one of them a `default` in place of its `value`"));
        for name in in_cycles {
            let mut variable = variables.by_name[name].clone();
            variable.failure.clone_from(&failure);
            scope.define(name, variable);
        }
    }
    *variables = scope.into_variables();
}

/// Each after those that it reads, and then those that have no such place. One that may read any comes as late as it can.
fn order<'a>(reads: &BTreeMap<&'a str, BTreeSet<String>>) -> (Vec<&'a str>, Vec<&'a str>) {
    let mut readers = HashMap::<&str, Vec<&str>>::new();
    let mut waits_for = BTreeMap::new();
    for (name, read) in reads {
        let derived = Vec::from_iter(read.iter().filter(|other| reads.contains_key(other.as_str())));
        waits_for.insert(*name, derived.len());
        for other in derived {
            readers.entry(other).or_default().push(name);
        }
    }
    let rank = |name: &'a str| (reads[name].contains(ANY), name);
    let mut ready = BTreeSet::from_iter(waits_for.iter().filter(|(_, count)| **count == 0).map(|(name, _)| rank(name)));
    let mut order = Vec::new();
    while let Some((_, name)) = ready.pop_first() {
        waits_for.remove(name);
        order.push(name);
        for reader in readers.remove(name).unwrap_or_default() {
            let count = waits_for.entry(reader).or_default();
            *count -= 1;
            if *count == 0 {
                ready.insert(rank(reader));
            }
        }
    }
    (order, waits_for.into_keys().collect())
}

fn evaluate(name: &str, mut variable: Variable, scope: &Scope, file: &Arc<SourceFile>) -> Variable {
    let Some(mut node) = variable.derived.clone() else { return variable };
    let errors = Errors::default();
    let result = substitute(scope, &mut node, None, file, &errors);
    if result.complete {
        variable.secret |= result.masked.as_ref().is_some_and(|masked| !masked.keys.is_empty());
        let field = Field::new("value", &node, file, &errors);
        let value = node.to_value();
        let given = Marked { redacted: result.masked.map_or_else(|| value.clone(), |masked| masked.value), value };
        variable.value = field.or_report(variable.read(name, field, given, scope.budget));
    }
    variable.failure = errors.take().into_iter().next().or(scope.budget.check_not_exceeded().err());
    variable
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
