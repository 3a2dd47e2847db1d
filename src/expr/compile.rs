//! Jinja as kubeplan sets it up, and its errors in kubeplan's words. An expression is compiled with a call to
//! [`weight`] wherever Jinja could do more work than it counts.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::error::Error as _;
use std::sync::Arc;

use minijinja::machinery::ast::{self, BinOpKind, CallArg, Expr, Spanned, UnaryOpKind};
use minijinja::machinery::{self, CodeGenerator, Instructions, Span};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior, Value as Jinja};

use super::functions;
use super::uses::Uses;
use super::weight::{self, Trace};
use crate::model::limits::{self, Budget};
use crate::model::words::did_you_mean;
use crate::model::{Code, Problem};

/// Filters that never look inside the items of a list.
const SHALLOW: [&str; 6] = ["count", "d", "default", "first", "length", "typed"];
/// Filters that use their arguments once for each item.
const PER_ITEM: [&str; 5] = ["map", "reject", "rejectattr", "select", "selectattr"];
/// Filters that compare each item many times.
const SORTING: [&str; 4] = ["dictsort", "groupby", "sort", "unique"];

type Order = fn(Ordering) -> bool;
/// The tests that stand in for `<` and its like, under names that no expression can spell.
pub const ORDER_TESTS: [(&str, Order); 4] =
    [("(lt)", Ordering::is_lt), ("(le)", Ordering::is_le), ("(gt)", Ordering::is_gt), ("(ge)", Ordering::is_ge)];

/// What `<` and its like make of an undefined value.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Missing {
    #[default]
    IsError,
    /// They are false, where Jinja would take it for the least of all values.
    IsUnordered,
}

pub struct Compiled<'a> {
    instructions: Instructions<'a>,
    /// The names that must be defined, each with its attributes: `vars.db.host`.
    pub names: BTreeSet<String>,
    pub reads_item: bool,
    pub(super) uses: Uses,
}

impl<'a> Compiled<'a> {
    /// The value, and the steps that it took.
    pub fn evaluate(&self, jinja: &Environment<'a>, context: Jinja) -> Result<(Jinja, usize), Error> {
        let blocks = BTreeMap::new();
        let mut nothing = String::new();
        let mut output = machinery::make_string_output(&mut nothing);
        let (value, state) =
            machinery::eval(jinja, &self.instructions, context, &blocks, &mut output, AutoEscape::None)?;
        Ok((value.unwrap_or_default(), state.fuel_levels().map_or(0, |(used, _)| used as usize)))
    }
}

pub fn environment(undefined: UndefinedBehavior, budget: &Budget, trace: &Arc<Trace>) -> Environment<'static> {
    let mut jinja = Environment::new();
    jinja.set_undefined_behavior(undefined);
    jinja.set_debug(false);
    jinja.set_fuel(Some(limits::EXPRESSION_STEPS as u64));
    functions::register(&mut jinja, budget);
    weight::register(&mut jinja, budget, trace);
    jinja
}

pub fn compile(source: &str, missing: Missing) -> Result<Compiled<'_>, Problem> {
    if source.len() > limits::EXPRESSION_LENGTH {
        let message = format!("the expression exceeds the limit of {} characters", limits::EXPRESSION_LENGTH);
        return Err(Problem::new(Code::LimitExceeded, message));
    }
    let parsed = machinery::parse_expr(source).map_err(|error| explain(&error, error.detail()))?;
    let mut rewriter = Rewriter { missing, ..Rewriter::default() };
    let mut generator = CodeGenerator::new("<expression>", source);
    generator.compile_expr(&rewriter.copy(&parsed));
    let Rewriter { reads_item, names, uses, .. } = rewriter;
    Ok(Compiled { instructions: generator.finish().0, names, reads_item, uses })
}

/// Jinja's `detail` quotes values, so it must be left out once a secret has been read.
pub fn explain(error: &Error, detail: Option<&str>) -> Problem {
    let wrapped = error.source().and_then(|source| source.downcast_ref::<functions::WrappedProblem>());
    match (wrapped, error.kind()) {
        (Some(wrapped), _) => wrapped.0.clone(),
        (_, ErrorKind::UndefinedError) => functions::undefined(),
        (_, ErrorKind::OutOfFuel) => {
            Problem::new(Code::LimitExceeded, "the expression exceeds the limit of 1 million steps")
        }
        (_, kind) => {
            let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
            let problem = Problem::new(Code::InvalidExpression, format!("{kind} in the expression{detail}"));
            if kind != ErrorKind::UnknownFilter {
                return problem;
            }
            let filter = detail.split_whitespace().nth(2);
            Problem { hint: filter.and_then(|name| did_you_mean(name, functions::NAMES)), ..problem }
        }
    }
}

#[derive(Default)]
struct Rewriter {
    missing: Missing,
    reads_item: bool,
    names: BTreeSet<String>,
    uses: Uses,
}

impl Rewriter {
    fn copy<'a>(&mut self, expr: &Expr<'a>) -> Expr<'a> {
        self.uses.note(expr);
        if let Some(name) = dotted_name(expr) {
            self.reads_item |= name.split('.').next() == Some("item");
            self.names.insert(name);
            return Self::default().copy_parts(expr);
        }
        self.copy_parts(expr)
    }

    fn copy_parts<'a>(&mut self, expr: &Expr<'a>) -> Expr<'a> {
        match expr {
            Expr::Var(it) => Expr::Var(node(ast::Var { id: it.id })),
            Expr::Const(it) => constant(it.value.clone()),
            Expr::Slice(it) => self.slice(it),
            Expr::UnaryOp(it) => {
                let op = if matches!(it.op, UnaryOpKind::Not) { UnaryOpKind::Not } else { UnaryOpKind::Neg };
                Expr::UnaryOp(node(ast::UnaryOp { op, expr: self.copy(&it.expr) }))
            }
            Expr::BinOp(it) => self.operator(it),
            Expr::Compare(it) => self.comparison(it),
            Expr::IfExpr(it) => Expr::IfExpr(node(ast::IfExpr {
                test_expr: self.copy(&it.test_expr),
                true_expr: self.copy(&it.true_expr),
                false_expr: it.false_expr.as_ref().map(|it| self.copy(it)),
            })),
            Expr::Filter(it) => self.filter(it),
            Expr::Test(it) => {
                let expr = self.weighed(&it.expr);
                Expr::Test(node(ast::Test { name: it.name, expr, args: self.arguments(&it.args, Self::weighed) }))
            }
            Expr::GetAttr(it) => Expr::GetAttr(node(ast::GetAttr { expr: self.copy(&it.expr), name: it.name })),
            Expr::GetItem(it) => item(self.copy(&it.expr), self.weighed(&it.subscript_expr)),
            Expr::Call(it) => {
                Expr::Call(node(ast::Call { expr: self.copy(&it.expr), args: self.arguments(&it.args, Self::weighed) }))
            }
            Expr::List(it) => Expr::List(node(ast::List { items: self.each(&it.items, Self::copy) })),
            Expr::Tuple(it) => Expr::Tuple(node(ast::Tuple { items: self.each(&it.items, Self::copy) })),
            Expr::Map(it) => Expr::Map(node(ast::Map {
                keys: self.each(&it.keys, Self::weighed),
                values: self.each(&it.values, Self::copy),
            })),
        }
    }

    /// A copy whose value is charged in full, for an operation that may visit all of it.
    fn weighed<'a>(&mut self, expr: &Expr<'a>) -> Expr<'a> {
        let copy = self.copy(expr);
        if may_be_huge(expr) { through(weight::ONCE, copy) } else { copy }
    }

    fn each<'a>(&mut self, items: &[Expr<'a>], copy: fn(&mut Self, &Expr<'a>) -> Expr<'a>) -> Vec<Expr<'a>> {
        items.iter().map(|item| copy(self, item)).collect()
    }

    fn slice<'a>(&mut self, it: &ast::Slice<'a>) -> Expr<'a> {
        let [start, stop, step] = [&it.start, &it.stop, &it.step].map(|bound| bound.as_ref().map(|it| self.copy(it)));
        let expr = self.copy(&it.expr);
        through(weight::COLLECT, Expr::Slice(node(ast::Slice { expr, start, stop, step })))
    }

    fn operator<'a>(&mut self, it: &ast::BinOp<'a>) -> Expr<'a> {
        if self.missing == Missing::IsUnordered
            && let Some(name) = order_test(it.op)
        {
            let expr = self.weighed(&it.left);
            let args = vec![CallArg::Pos(self.weighed(&it.right))];
            return Expr::Test(node(ast::Test { name, expr, args }));
        }
        let copy = if matches!(it.op, BinOpKind::ScAnd | BinOpKind::ScOr | BinOpKind::Mul | BinOpKind::Add) {
            Self::copy
        } else {
            Self::weighed
        };
        let result =
            Expr::BinOp(node(ast::BinOp { op: it.op, left: copy(self, &it.left), right: copy(self, &it.right) }));
        let is_lazy = matches!(it.op, BinOpKind::Mul | BinOpKind::Add) && may_be_huge(&result);
        if is_lazy { through(weight::COLLECT, result) } else { result }
    }

    fn comparison<'a>(&mut self, it: &ast::Compare<'a>) -> Expr<'a> {
        let ops = it.ops.iter().map(|it| ast::CompareOp { op: it.op, expr: self.weighed(&it.expr) }).collect();
        Expr::Compare(node(ast::Compare { expr: self.weighed(&it.expr), ops }))
    }

    fn filter<'a>(&mut self, it: &ast::Filter<'a>) -> Expr<'a> {
        let repeats_arguments = PER_ITEM.contains(&it.name);
        let expr = it.expr.as_ref().map(|input| {
            if SHALLOW.contains(&it.name) {
                self.copy(input)
            } else if SORTING.contains(&it.name) && may_be_huge(input) {
                through(weight::SORTED, self.copy(input))
            } else if repeats_arguments {
                through(weight::COUNT_ITEMS, self.weighed(input))
            } else {
                self.weighed(input)
            }
        });
        let args = if repeats_arguments {
            self.arguments(&it.args, |this, argument| through(weight::PER_ITEM, this.copy(argument)))
        } else {
            self.arguments(&it.args, Self::weighed)
        };
        Expr::Filter(node(ast::Filter { name: it.name, expr, args }))
    }

    fn arguments<'a>(&mut self, all: &[CallArg<'a>], copy: fn(&mut Self, &Expr<'a>) -> Expr<'a>) -> Vec<CallArg<'a>> {
        let argument = |argument: &CallArg<'a>| match argument {
            CallArg::Pos(expr) => CallArg::Pos(copy(self, expr)),
            CallArg::Kwarg(name, expr) => CallArg::Kwarg(name, copy(self, expr)),
            CallArg::PosSplat(expr) => CallArg::PosSplat(copy(self, expr)),
            CallArg::KwargSplat(expr) => CallArg::KwargSplat(copy(self, expr)),
        };
        all.iter().map(argument).collect()
    }
}

fn order_test(operator: BinOpKind) -> Option<&'static str> {
    let index = match operator {
        BinOpKind::Lt => 0,
        BinOpKind::Lte => 1,
        BinOpKind::Gt => 2,
        BinOpKind::Gte => 3,
        _ => return None,
    };
    Some(ORDER_TESTS[index].0)
}

fn dotted_name(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Var(it) => Some(it.id.into()),
        Expr::GetAttr(it) => Some(format!("{}.{}", dotted_name(&it.expr)?, it.name)),
        _ => None,
    }
}

/// Whether it may give a list or a map that is larger than the template. A variable is not, and Jinja counts text.
fn may_be_huge(expr: &Expr) -> bool {
    match expr {
        Expr::Var(_) | Expr::Const(_) | Expr::UnaryOp(_) | Expr::Compare(_) | Expr::Test(_) => false,
        Expr::GetAttr(it) => may_be_huge(&it.expr),
        Expr::GetItem(it) => may_be_huge(&it.expr),
        Expr::BinOp(it) => match it.op {
            // Only a list can be added to a list.
            BinOpKind::Add => ![&it.left, &it.right].iter().any(|side| matches!(side, Expr::Const(_))),
            op => matches!(op, BinOpKind::Mul | BinOpKind::ScAnd | BinOpKind::ScOr),
        },
        _ => true,
    }
}

/// `([expr] | filter)[0]`. Without the list, Jinja would charge a text twice more for passing through the filter.
fn through<'a>(filter: &'static str, expr: Expr<'a>) -> Expr<'a> {
    let list = Expr::List(node(ast::List { items: vec![expr] }));
    item(Expr::Filter(node(ast::Filter { name: filter, expr: Some(list), args: Vec::new() })), constant(0.into()))
}

fn item<'a>(expr: Expr<'a>, subscript_expr: Expr<'a>) -> Expr<'a> {
    Expr::GetItem(node(ast::GetItem { expr, subscript_expr }))
}

fn constant<'a>(value: Jinja) -> Expr<'a> {
    Expr::Const(node(ast::Const { value }))
}

fn node<T>(content: T) -> Spanned<T> {
    Spanned::new(content, Span::default())
}
