//! `combine` and `fromyaml`, which only a template's expressions have.

use std::sync::Arc;

use minijinja::value::{Kwargs, Rest, Serde};
use minijinja::{Environment, Error, Value as Jinja};

use super::tracked::{self, Tracked};
use crate::expr::{Trace, to_error};
use crate::model::limits::Budget;
use crate::model::words::type_name;
use crate::model::{Code, Problem, json};
use crate::template::masked::Marked;
use crate::template::read;

pub fn register(jinja: &mut Environment<'static>, budget: &Arc<Budget>, trace: &Arc<Trace>) {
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
            return Err(Problem::new(
                Code::InvalidExpression,
                format!("`combine` takes maps, not {}", type_name(&map.value)),
            ));
        }
        let Some(all) = &mut all else {
            all = Some(map);
            continue;
        };
        for (key, _) in json::entries(&map.value).filter(|_| !is_deep) {
            json::remove(&mut all.value, &[key]);
            json::remove(&mut all.twin, &[key]);
        }
        all.merge(&map);
    }
    let all = all.unwrap_or_else(|| Marked::public(serde_json::json!({})));
    Ok(Tracked::of(&all.value, &all.twin, trace).0)
}
