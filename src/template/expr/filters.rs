//! The filters and the function that only a template's expressions have.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use minijinja::value::{Kwargs, Rest, Serde};
use minijinja::{Environment, Error, Value as Jinja};

use super::tracked::{self, Tracked};
use crate::expr::{Trace, to_error};
use crate::model::limits::Budget;
use crate::model::words::type_name;
use crate::model::{Code, Problem, json};
use crate::template::files::{self, AllowedPaths};
use crate::template::masked::Marked;
use crate::template::read;

/// `combine` and `fromyaml`.
pub fn register_filters(jinja: &mut Environment<'static>, budget: &Arc<Budget>, trace: &Arc<Trace>) {
    let shared = (budget.clone(), trace.clone());
    jinja.add_filter("combine", move |Rest(mut maps): Rest<Jinja>| {
        let mut is_deep = true;
        if let Some(options) = maps.pop_if(|last| last.is_kwargs()) {
            let options = Kwargs::try_from(options)?;
            is_deep = options.get::<Option<bool>>("recursive")?.unwrap_or(true);
            options.assert_all_used()?;
        }
        combine(&maps, is_deep, &shared.0, &shared.1).map_err(to_error)
    });
    let budget = budget.clone();
    jinja.add_filter("fromyaml", move |text: &str| -> Result<Jinja, Error> {
        budget.copied_bytes.spend(text.len()).map_err(to_error)?;
        let invalid =
            || Problem::new(Code::InvalidExpression, "`fromyaml` was given text that is not one YAML document");
        Ok(Serde(read::value(text, &budget).ok_or_else(invalid).map_err(to_error)?).into())
    });
}

/// Later maps win. Null counts as an empty one, so that an optional variable can be given.
fn combine(maps: &[Jinja], is_deep: bool, budget: &Budget, trace: &Arc<Trace>) -> Result<Jinja, Problem> {
    let mut all: Option<Marked> = None;
    for map in maps.iter().filter(|map| !map.is_none()) {
        let map = tracked::unpack(map, trace, budget)?;
        if !map.value.is_object() {
            let message = format!("`combine` takes maps, not {}", type_name(&map.value));
            return Err(Problem::new(Code::InvalidExpression, message));
        }
        let Some(all) = &mut all else {
            all = Some(map);
            continue;
        };
        if !is_deep {
            for (key, _) in json::entries(&map.value) {
                json::remove(&mut all.value, &[key]);
                json::remove(&mut all.redacted, &[key]);
            }
        }
        all.merge(&map);
    }
    let all = all.unwrap_or_else(|| Marked::public(serde_json::json!({})));
    Ok(Tracked::of(&all.value, &all.redacted, trace).0)
}

/// `file("path")`.
pub fn register_file(jinja: &mut Environment<'static>, allowed: AllowedPaths, budget: &Arc<Budget>, trace: Arc<Trace>) {
    let budget = budget.clone();
    jinja.add_function("file", move |path: &str| {
        // A path is normalized before it is shown, and a secret could not be recognised in that.
        let hide_secret_path = |problem| {
            if !trace.read_secret.load(Relaxed) || budget.is_exceeded() {
                return problem;
            }
            Problem::new(Code::UnreadableFile, "cannot read the file that a secret names")
                .hint("`file` takes a path, not the content")
        };
        let read = allowed.resolve(path).and_then(|path| files::read(&path, &budget));
        let bytes = read.map_err(hide_secret_path).map_err(to_error)?;
        // Not decoded: `b64encode` and `sha256` must see the exact bytes, with any byte order mark.
        Ok::<_, Error>(String::from_utf8(bytes).map_or_else(|error| Jinja::from_bytes(error.into_bytes()), Jinja::from))
    });
}
