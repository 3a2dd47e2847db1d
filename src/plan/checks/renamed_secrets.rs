//! An upgrade that renames a Secret or one of its keys must not replace a made-up password unasked.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::model::kind::SECRET;
use crate::model::words::shell_word;
use crate::model::{Code, Hook, Live, MadeUp, Problem, ReleaseId, json};
use crate::plan::desired::Desired;
use crate::plan::inputs::release_label;
use crate::plan::{Goal, Inputs, ReleaseKey};
use crate::ssa;

/// Nothing says which key a new one takes the place of, so it is any that goes and has the same name or shape.
pub fn check(inputs: Inputs) -> Vec<Problem> {
    let Goal::Sync(all) = inputs.goal else { return Vec::new() };
    let secrets = || all.iter().filter(|it| it.id().kind.is_secret() && !it.is_leftover);
    let is_in_template = |value: &Value| secrets().any(|it| json::entries(&it.body["data"]).any(|(_, it)| it == value));
    let mut problems = Vec::new();
    for chart in all.charts().iter().filter(|chart| !chart.is_install) {
        for (id, key) in &chart.made_up.new_keys {
            let is_written = |it: &&Desired| it.hold.is_none() && it.hook.is_none_or(|hook| !hook.cleanup.on_success);
            let Some(new) = secrets().filter(is_written).find(|it| MadeUp::is_same(id, it.id())) else { continue };
            let is_replaced = |(old_key, value): &(String, Value)| {
                (old_key == key || shape(value) == shape(&new.body["data"][key])) && !is_in_template(value)
            };
            let replaced = inputs.observed.members_of(SECRET, None).find_map(|old| {
                Some((&old.id, dropped_keys(inputs, old, new, &chart.id).into_iter().find(is_replaced)?.0))
            });
            let Some((old, old_key)) = replaced else { continue };
            let message = format!(
                "the chart makes up a new value for the key {key} of {id}, and no longer has the key {old_key} of {old}, \
                 whose value may be in use"
            );
            // `--regenerate` would go ahead too, but it also renews the other keys of the Secret.
            let patch = json!({"data": {&old_key: null}}).to_string();
            let command = format!(
                "kubectl patch secret {} -n {} -p {}",
                shell_word(&old.name),
                shell_word(old.namespace.as_deref().unwrap_or_default()),
                shell_word(&patch)
            );
            let hint = format!(
                "keep the old name, or give the chart that value, in its values or as an existing Secret; if nothing \
                 needs the value, drop it first: {}",
                inputs.kube_context().command(&command)
            );
            problems.push(new.problem(Code::UnstableChart, message).hint(hint));
        }
    }
    problems
}

/// The length of a value of a Secret, and whether it has only letters and digits, as most made-up ones do.
fn shape(encoded: &Value) -> (usize, bool) {
    let bytes = STANDARD.decode(json::text(encoded)).unwrap_or_default();
    (bytes.len(), bytes.iter().all(u8::is_ascii_alphanumeric))
}

/// What the release may have written into a Secret, and writes there no more.
fn dropped_keys(inputs: Inputs, old: &Live, new: &Desired, release: &ReleaseId) -> Vec<(String, Value)> {
    let wanted = inputs.desired().iter().find(|it| *it.id() == old.id && !it.is_leftover);
    let is_of_other = |key: &ReleaseKey| matches!(key, ReleaseKey::Chart(id) if id.name != release.name && Some(&*id.name) == release_label(old));
    let body = match wanted {
        Some(wanted) if wanted.release.as_ref() != Some(release) => Value::Null,
        Some(_) => ssa::applied(old),
        // A chart may render a hook only once.
        None if Hook::is_helm_hook(old) && !new.is_hook() => Value::Null,
        None if inputs.observed.release_records().any(|(key, _)| is_of_other(key)) => Value::Null,
        None => old.body(),
    };
    let dropped =
        json::entries(&body["data"]).filter(|(key, _)| wanted.is_none_or(|it| it.body["data"][key].is_null()));
    dropped.map(|(key, value)| (key.clone(), value.clone())).collect()
}
