//! An upgrade that renames a Secret or one of its keys must not replace a made-up password unasked.

use serde_json::Value;

use crate::model::kind::SECRET;
use crate::model::{Code, Hook, Live, MadeUp, Problem, ReleaseId, json};
use crate::plan::desired::Desired;
use crate::plan::inputs::release_label;
use crate::plan::{Goal, Inputs, ReleaseKey};
use crate::ssa;

/// Nothing says which key a new one takes the place of, so it is any that goes and has the same name or length.
pub fn check(inputs: Inputs) -> Vec<Problem> {
    let Goal::Sync(all) = inputs.goal else { return Vec::new() };
    let secrets = || all.iter().filter(|it| it.id().kind.is_secret() && !it.is_leftover);
    let is_in_template = |value: &Value| secrets().any(|it| json::entries(&it.body["data"]).any(|(_, it)| it == value));
    let mut problems = Vec::new();
    for chart in all.charts().iter().filter(|chart| !chart.is_install) {
        for (id, key) in &chart.made_up.new_keys {
            let is_written = |it: &&Desired| it.hold.is_none() && it.hook.is_none_or(|hook| !hook.cleanup.on_success);
            let Some(new) = secrets().filter(is_written).find(|it| MadeUp::is_same(id, it.id())) else { continue };
            let length = json::text(&new.body["data"][key]).len();
            let is_replaced = |(old_key, value): &(String, Value)| {
                (old_key == key || json::text(value).len() == length) && !is_in_template(value)
            };
            let replaced = inputs.observed.members_of(SECRET, None).find_map(|old| {
                Some((&old.id, dropped_keys(inputs, old, new, &chart.id).into_iter().find(is_replaced)?.0))
            });
            let Some((old, old_key)) = replaced else { continue };
            let message = format!(
                "the chart makes up a new value for the key {key} of {id}, and no longer has the key {old_key} of {old}, \
                 whose value may be in use"
            );
            let hint = format!(
                "keep the old name, or give the chart the value that is in use, in its values or as an existing Secret; \
                 to make up a new one, add --regenerate Secret/{}",
                id.name
            );
            problems.push(new.problem(Code::UnstableChart, message).hint(hint));
        }
    }
    problems
}

/// What the release may have written into a Secret, and writes there no more.
fn dropped_keys(inputs: Inputs, old: &Live, new: &Desired, release: &ReleaseId) -> Vec<(String, Value)> {
    let wanted = inputs.desired().iter().find(|it| *it.id() == old.id && !it.is_leftover);
    let is_of_other = |key: &ReleaseKey| matches!(key, ReleaseKey::Chart(id) if id.name != release.name && Some(&*id.name) == release_label(old));
    let body = match wanted {
        Some(wanted) if wanted.release.as_ref() != Some(release) => Value::Null,
        Some(_) if old.id != *new.id() => ssa::applied(old),
        Some(_) => old.body(),
        // A chart may render a hook only once.
        None if Hook::is_helm_hook(old) && !new.is_hook() => Value::Null,
        None if inputs.observed.release_records().any(|(key, _)| is_of_other(key)) => Value::Null,
        None => old.body(),
    };
    let dropped =
        json::entries(&body["data"]).filter(|(key, _)| wanted.is_none_or(|it| it.body["data"][key].is_null()));
    dropped.map(|(key, value)| (key.clone(), value.clone())).collect()
}
