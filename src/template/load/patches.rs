//! Applies the labels and patches of a set's Templates.

use super::loader::PendingPatches;
use crate::kinds::workload::{self, Workload};
use crate::model::kind::{CRON_JOB, POD_TEMPLATE, REPLICATION_CONTROLLER};
use crate::model::limits::Budget;
use crate::model::words::quoted;
use crate::model::{Code, Manifest, Naming, Problem, json};
use crate::template::field::{Errors, Field};
use crate::template::masked::{Masked, Object};
use crate::template::patch::Patching;

/// What the labels and patches will make of some objects of the set, each of which then has a namespace. Their mistakes
/// are reported when they are applied to all.
pub fn preview(pending: &[PendingPatches], mut objects: Vec<Object>, namespace: &str) -> Vec<Manifest> {
    apply_all(pending, &mut objects, false, &Errors::default(), &Budget::default());
    let mut manifests = Vec::from_iter(objects.into_iter().map(|object| object.manifest));
    for manifest in &mut manifests {
        manifest.namespace.get_or_insert_with(|| namespace.into());
    }
    manifests
}

pub fn apply_all(
    pending: &[PendingPatches],
    objects: &mut Vec<Object>,
    is_fully_loaded: bool,
    errors: &Errors,
    budget: &Budget,
) {
    for PendingPatches { file, modules, namespace, labels, patches } in pending {
        let reaches = |object: &Object| modules.contains(&object.module);
        if let Some((labels, masked)) = labels {
            let field = Field::new("labels", labels, file, errors);
            apply_labels(field, masked.as_ref(), objects.iter_mut().filter(|object| reaches(object)));
        }
        let patching = Patching { reaches: &reaches, namespace, is_fully_loaded, budget };
        for (patch, masked) in patches {
            patching.apply(Field::new("patches", patch, file, errors), masked.as_ref(), objects);
        }
    }
}

/// Adds each label where the key is not there already, since something may select by the value that is.
fn apply_labels<'a>(labels: Field, masked: Option<&Masked>, objects: impl Iterator<Item = &'a mut Object>) {
    let pairs: Vec<_> =
        labels.entries().into_iter().filter_map(|label| Some((label.name, label_value(label)?))).collect();
    for object in objects {
        for holder in label_holders(&object.manifest) {
            for (key, value) in &pairs {
                let path = [holder, &["metadata", "labels", key]].concat();
                if !json::at(&object.manifest.body, &path).is_null() {
                    continue;
                }
                object.set(&path, value);
                if let Some(masked) = masked {
                    let redacted = object.redacted();
                    json::set(&mut redacted.value, &path, masked.value[key].clone());
                    redacted.keys.extend(masked.keys.clone());
                }
            }
        }
    }
}

/// A null leaves the label out.
fn label_value(label: Field<'_>) -> Option<&str> {
    let value = if label.node.is_null() { None } else { label.text() }?;
    for (text, naming) in [(label.name, Naming::LabelKey), (value, Naming::LabelValue)] {
        if !naming.allows(text) {
            let problem = Problem::new(Code::InvalidTemplate, format!("{} cannot be in a label", quoted(text)));
            return label.or_report(Err(problem.hint(naming.rule())));
        }
    }
    Some(value)
}

/// The object itself, and the templates in it of Jobs and Pods.
fn label_holders(manifest: &Manifest) -> Vec<&'static [&'static str]> {
    let kind = manifest.gvk.group_kind();
    let body = &manifest.body;
    let mut holders: Vec<&[&str]> = vec![&[]];
    match kind.to_ref() {
        // Its selector would be made from the labels of its template.
        REPLICATION_CONTROLLER if body["spec"]["selector"].is_null() => return holders,
        CRON_JOB if body["spec"]["jobTemplate"].is_object() => holders.push(&["spec", "jobTemplate"]),
        POD_TEMPLATE if body["template"].is_object() => holders.push(&["template"]),
        _ => {}
    }
    if Workload(body).pod().spec()["containers"].is_array() {
        holders.extend(workload::template_path(body));
    }
    holders
}
