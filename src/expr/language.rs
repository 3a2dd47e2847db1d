//! Jinja as kubeplan sets it up, and its errors in kubeplan's words.

use std::error::Error as _;
use std::sync::Arc;

use minijinja::{Environment, ErrorKind, UndefinedBehavior};

use super::compile::{Compiled, Missing};
use super::functions;
use super::weight::{self, Trace};
use crate::model::limits::{self, Budget};
use crate::model::words::did_you_mean;
use crate::model::{Code, Problem};

pub fn environment(undefined: UndefinedBehavior, budget: &Arc<Budget>, trace: &Arc<Trace>) -> Environment<'static> {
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
    Compiled::new(source, missing).map_err(|error| explain(&error, error.detail()))
}

/// Jinja's `detail` quotes values, so it must be left out once a secret has been read.
pub fn explain(error: &minijinja::Error, detail: Option<&str>) -> Problem {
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
