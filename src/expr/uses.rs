//! The fields, functions, filters and tests that an expression mentions.

use std::collections::BTreeSet;

use minijinja::machinery::ast::{CallArg, Expr};

use crate::model::{FieldPath, Segment};

/// The function that finds one of `status.conditions` by its type.
pub const CONDITION: &str = "condition";

/// What an expression mentions, whether or not its evaluation gets that far.
#[derive(Default)]
pub struct Uses {
    /// Each with all that lies above it. The name of a function is among them.
    pub paths: BTreeSet<FieldPath>,
    /// The empty path stands for what has no name.
    pub calls: BTreeSet<FieldPath>,
    pub filters: BTreeSet<String>,
    pub tests: BTreeSet<String>,
}

impl Uses {
    /// Notes one node, without its children.
    pub fn note(&mut self, expr: &Expr) {
        self.paths.extend(path(expr));
        match expr {
            Expr::Call(it) => self.calls.extend([path(&it.expr).unwrap_or_default()]),
            Expr::Filter(it) => self.filters.extend([it.name.into()]),
            Expr::Test(it) => self.tests.extend([it.name.into()]),
            _ => {}
        }
    }
}

fn path(expr: &Expr) -> Option<FieldPath> {
    match expr {
        Expr::Var(it) => Some(FieldPath::of(&[it.id])),
        Expr::GetAttr(it) => Some(path(&it.expr)?.key(it.name)),
        Expr::GetItem(it) => {
            let Expr::Const(key) = &it.subscript_expr else { return None };
            let parent = path(&it.expr)?;
            key.value.as_str().map(|key| parent.key(key)).or(key.value.as_usize().map(|index| parent.index(index)))
        }
        Expr::Call(it) => match (&it.expr, &it.args[..]) {
            (Expr::Var(function), [CallArg::Pos(Expr::Const(name))]) if function.id == CONDITION => {
                let item = Segment::Item { field: "type".into(), value: name.value.as_str()?.into() };
                Some(FieldPath::of(&["status", "conditions"]).child(item))
            }
            _ => None,
        },
        _ => None,
    }
}
