//! The `sets` of a Stack.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::clusters::parse_soak;
use crate::model::limits::Budget;
use crate::model::{Code, Problem, SourceFile};
use crate::template::expr::Scope;
use crate::template::field::{Errors, Field};
use crate::template::header::{self, one_or_more};
use crate::template::known_fields;
use crate::template::needs::Needs;
use crate::template::options::Options;
use crate::template::read::Node;

/// Its node still holds its expressions.
pub struct WrittenSet {
    /// `NAMESPACE/NAME` if several sets have its name.
    pub name: String,
    pub needs: BTreeSet<String>,
    node: Node,
}

/// A set as one cluster gets it.
#[derive(Clone)]
pub struct SetEntry {
    /// `NAMESPACE/NAME` if several sets have its name.
    pub name: String,
    pub namespace: Option<String>,
    /// A set that this cluster does not get is replaced by those that it needs.
    pub needs: BTreeSet<String>,
    pub options: Options,
    pub settings: SetSettings,
}

/// How one set is synced, whatever the flags are.
#[derive(Clone, Debug, Default)]
pub struct SetSettings {
    /// With `None` it is awaited if another set needs it.
    pub wait: Option<bool>,
    pub timeout: Option<Duration>,
    pub creates_namespace: bool,
    /// The settings of another tool that would change the result, and that are not honoured.
    pub unsupported: Vec<String>,
}

/// In the order in which they are written, except that each comes after those that it needs.
pub fn read(spec: Field, has_paths: bool, errors: &Errors, budget: &Budget) -> Vec<WrittenSet> {
    let entries = spec.items_at("sets");
    if let Some(list) = spec.require("sets")
        && entries.is_empty()
    {
        let hint = "list at least one; to remove them all, use the `delete` command";
        list.report(Problem::new(Code::EmptyTemplate, "the Stack has no set").hint(hint));
    }
    let mut waiting = Vec::<WrittenSet>::new();
    let mut needs = Needs::of_sets();
    for &entry in &entries {
        if has_paths {
            entry.require("path");
        }
        let Some(mut name) =
            entry.only(known_fields::STACK_SET).require("name").and_then(|name| read_name(name, "a set"))
        else {
            continue;
        };
        let namespace = |entry: &Field| entry.node.text_at("namespace").unwrap_or_default().to_owned();
        if entries
            .iter()
            .any(|other| other.node.text_at("name") == Some(&name) && namespace(other) != namespace(&entry))
        {
            if namespace(&entry).contains("${{") {
                entry.refuse(
                    format!("two sets are named `{name}`, so their `namespace` cannot have an expression"),
                    "rename one",
                );
            }
            name = format!("{}/{name}", namespace(&entry));
        }
        if waiting.iter().any(|other| other.name == name) {
            let hint = "rename one, or give each a `namespace`; for a path that differs by cluster, use an expression";
            entry.refuse(format!("two sets are named `{name}`"), hint);
            continue;
        }
        let needed = one_or_more(entry.get("needs"));
        needs.add(&name, needed.iter().filter_map(|need| Some((need.text()?.to_owned(), need.location()))));
        waiting.push(WrittenSet { name, needs: BTreeSet::new(), node: entry.node.clone() });
    }
    let mut graph = needs.check(errors, budget);
    for set in &mut waiting {
        set.needs = graph.remove(&set.name).unwrap_or_default();
    }
    let mut ordered = Vec::new();
    let mut placed = BTreeSet::new();
    while let Some(next) = waiting.iter().position(|set| set.needs.is_subset(&placed)) {
        placed.insert(waiting[next].name.clone());
        ordered.push(waiting.remove(next));
    }
    ordered
}

pub fn read_name(field: Field, of: &str) -> Option<String> {
    let name = field.text()?;
    field.or_report(header::check_name_of(of, name, Code::InvalidTemplate))?;
    Some(name.into())
}

/// `options` makes those of a set from its entry and its `vars`. It gives `None` for one that the cluster does not get.
pub fn evaluate(
    written: &[WrittenSet],
    scope: &Scope,
    file: &Arc<SourceFile>,
    errors: &Errors,
    options: impl Fn(&str, Field, Node) -> Option<Options>,
) -> Vec<SetEntry> {
    let evaluate = |node: Node| Some(scope.evaluated(&node, None, file, errors)?.0);
    let mut sets = Vec::new();
    let mut left_out = BTreeMap::<&String, BTreeSet<String>>::new();
    for WrittenSet { name, needs, node } in written {
        let in_place_of = |need: &String| left_out.get(need).cloned().unwrap_or_else(|| [need.clone()].into());
        let needs = needs.iter().flat_map(in_place_of).collect();
        let mut node = node.clone();
        let is_on = |when| {
            evaluate(when).and_then(|when| Field::new("when", &when, file, errors).quotable_flag()) == Some(true)
        };
        if !node.remove("when").is_none_or(is_on) {
            left_out.insert(name, needs);
            continue;
        }
        let Some(mut node) = evaluate(node) else { continue };
        let vars = node.remove("vars").unwrap_or(Node::from_value(Value::Null, node.extent));
        let entry = Field::new("sets", &node, file, errors);
        let namespace = entry.get("namespace").and_then(|field| {
            let namespace = field.text()?;
            field.or_report(header::check_namespace(namespace, Code::InvalidTemplate)).map(|()| namespace.into())
        });
        let Some(options) = options(name, entry, vars) else {
            left_out.insert(name, needs);
            continue;
        };
        let options = Options { name: Some(own_name(name).into()), ..options };
        let settings = SetSettings {
            wait: entry.flag_at("wait"),
            timeout: entry.get("timeout").and_then(timeout),
            creates_namespace: entry.flag_at("createNamespace") == Some(true),
            unsupported: Vec::new(),
        };
        sets.push(SetEntry { name: name.clone(), namespace, needs, options, settings });
    }
    sets
}

/// Without the namespace that tells it from its namesakes.
pub fn own_name(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

fn timeout(field: Field) -> Option<Duration> {
    let problem = Problem::new(Code::InvalidTemplate, "`timeout` must be a time of at most 7 days");
    field.or_report(field.node.as_str().and_then(parse_soak).ok_or(problem.hint("write it as 90s, 5m or 1h")))
}

pub fn paths(entry: Field, scope: &Scope) -> Vec<PathBuf> {
    let fields = one_or_more(entry.get("path"));
    if fields.is_empty() || fields.iter().any(|field| field.node.as_str() == Some("")) {
        entry.report(Problem::new(Code::InvalidTemplate, "`path` names no file or folder"));
    }
    let resolve = |field: &Field| field.or_report(scope.globals.allowed.resolve(field.text()?));
    // A file that is called `-` is not standard input.
    let literally = |path: PathBuf| if path == Path::new("-") { "./-".into() } else { path };
    fields.iter().filter_map(resolve).map(literally).collect()
}
