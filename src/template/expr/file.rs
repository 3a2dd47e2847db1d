//! `file("path")`, which only a template's expressions have.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use minijinja::{Environment, Error, Value as Jinja};

use crate::expr::{Trace, to_error};
use crate::model::limits::Budget;
use crate::model::{Code, Problem};
use crate::template::files::{self, AllowedPaths};

pub fn register(jinja: &mut Environment<'static>, allowed: AllowedPaths, budget: &Arc<Budget>, trace: Arc<Trace>) {
    let budget = budget.clone();
    jinja.add_function("file", move |path: &str| {
        // A path is normalized before it is shown, and a secret could not be recognised in that.
        let hide_secret_path = |problem| match trace.read_secret.load(Relaxed) && !budget.is_exceeded() {
            true => Problem::new(Code::UnreadableFile, "cannot read the file that a secret names")
                .hint("`file` takes a path, not the content"),
            false => problem,
        };
        let bytes = allowed
            .resolve(path)
            .and_then(|path| files::read(&path, &budget))
            .map_err(hide_secret_path)
            .map_err(to_error)?;
        // Not decoded: `b64encode` and `sha256` must see the exact bytes, with any byte order mark.
        Ok::<_, Error>(String::from_utf8(bytes).map_or_else(|error| Jinja::from_bytes(error.into_bytes()), Jinja::from))
    });
}
