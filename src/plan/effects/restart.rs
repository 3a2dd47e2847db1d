//! A workload's Pods roll.

use serde_json::Value;

use super::{Effects, Workloads, World};
use crate::diff;
use crate::kinds::workload::Workload;
use crate::model::kind::STATEFUL_SET;
use crate::model::words::{count, some_of};
use crate::model::{Effect, EffectType, FieldPath, Note, Segment, json};
use crate::plan::fields::restart::STAMP;

pub fn find(world: &World, workloads: &Workloads, effects: &mut Effects) {
    for workload in workloads.all.iter().filter(|workload| workload.rolling() > 0) {
        let (Some(step), Some(before), Some(after)) = (workload.step, &workload.before, &workload.after) else {
            continue;
        };
        if workload.id.kind == STATEFUL_SET && !is_settled(before) && !world.inputs.options.is_preview {
            effects.note(step, Note::DeletesStuckPods);
        }
        let (before, after) = diff::masked(Value::clone(before), Value::clone(after), world.inputs.secrets);
        let old = Workload(&before).pod().0;
        let new = Workload(&after).pod().0;
        let mut paths = changed_fields(old, new);
        paths.sort_by_key(|path| !is_image(path));
        let mut reasons = Vec::from_iter(paths.iter().map(|path| reason(path, old, new)));
        reasons.dedup();
        if !workload.changes_template() {
            reasons.push("a rollout that was held back goes on".into());
        }
        let verb = if workload.rolling() == 1 { "rolls" } else { "roll" };
        let pods = count(usize::try_from(workload.rolling()).unwrap_or_default(), "Pod");
        let message = format!("{pods} {verb}: {}", some_of(&reasons));
        effects.add(step, Effect::new(EffectType::Restart, message, [workload.id.clone()]));
    }
}

/// If not, a StatefulSet may wait for a Pod that is not ready, even when the template that broke it has been replaced.
fn is_settled(stateful_set: &Value) -> bool {
    let status = &stateful_set["status"];
    status["observedGeneration"] == stateful_set["metadata"]["generation"]
        && status["currentRevision"] == status["updateRevision"]
        && Workload(stateful_set).counts().ready_replicas >= Workload(stateful_set).replicas()
}

/// Labels and annotations are told one by one, even where their whole map is new.
fn changed_fields(old: &Value, new: &Value) -> Vec<FieldPath> {
    let [old, new] = [old, new].map(|template| {
        let mut template = template.clone();
        for map in ["labels", "annotations"] {
            if template["metadata"][map].is_null() {
                json::set(&mut template, &["metadata", map], serde_json::json!({}));
            }
        }
        template
    });
    diff::changed_fields(&old, &new)
}

fn is_image(path: &FieldPath) -> bool {
    matches!(&path.0[..], [_, _, Segment::Item { .. }, Segment::Key(field)] if field == "image")
}

fn reason(path: &FieldPath, old: &Value, new: &Value) -> String {
    use Segment::{Item, Key};
    let text = |template: &Value| json::text(path.get(template).unwrap_or(&Value::Null)).to_owned();
    match &path.0[..] {
        _ if is_image(path) => format!("image {} to {}", text(old), text(new)),
        [_, Key(list), Item { value, .. }, ..] if list == "volumes" => format!("volume {value}"),
        [_, _, Item { value, .. }, Key(field), ..] => format!("{field} of {value}"),
        [_, Key(map), Key(key)] if map == "annotations" && key == STAMP => "the data that restart-on names".into(),
        [_, Key(map), Key(key)] if map == "annotations" || map == "labels" => {
            format!("{} {key}", map.trim_end_matches('s'))
        }
        [_, Key(field), ..] => field.clone(),
        _ => path.to_string(),
    }
}
