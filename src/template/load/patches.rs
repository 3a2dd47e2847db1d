//! Applies the labels and patches of a set's Templates.

use std::collections::BTreeMap;

use super::loader::PendingPatches;
use crate::kinds::workload::{self, Workload};
use crate::model::kind::{CRON_JOB, POD_TEMPLATE, REPLICATION_CONTROLLER};
use crate::model::limits::Budget;
use crate::model::words::quoted;
use crate::model::{Code, Manifest, Naming, Problem, json};
use crate::template::field::{Errors, Field};
use crate::template::masked::{Masked, Object};
use crate::template::patch::{PatchedObjects, Patching};

/// What the labels and patches will make of some objects of the set, each of which then has a namespace. Their mistakes
/// are reported when they are applied to all.
pub fn preview(
    pending: &[PendingPatches],
    mut objects: Vec<Object>,
    namespace: &str,
    budget: &Budget,
) -> Vec<Manifest> {
    apply_all(pending, &mut objects, false, &Errors::default(), budget);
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
    let mut by_module = BTreeMap::<usize, Vec<usize>>::new();
    for (index, object) in objects.iter().enumerate() {
        by_module.entry(object.module).or_default().push(index);
    }
    let mut patched = PatchedObjects::new(std::mem::take(objects));
    for PendingPatches { file, modules, namespace, labels, patches } in pending {
        let mut reach = Vec::from_iter(by_module.range(modules.clone()).flat_map(|(_, own)| own).copied());
        reach.sort_unstable();
        if let Some((labels, masked)) = labels
            && errors.or_report(budget.spend(labels.size().cost * reach.len())).is_some()
        {
            apply_labels(Field::new("labels", labels, file, errors), masked.as_ref(), &reach, &mut patched);
        }
        let patching = Patching { reach: &reach, namespace, is_fully_loaded, budget };
        for (patch, masked) in patches.iter().take_while(|_| !budget.is_exceeded()) {
            patching.apply(Field::new("patches", patch, file, errors), masked.as_ref(), &mut patched);
        }
    }
    *objects = patched.into_objects();
}

/// Adds each label where the key is not there already, since something may select by the value that is.
fn apply_labels(labels: Field, masked: Option<&Masked>, reach: &[usize], objects: &mut PatchedObjects) {
    let pairs: Vec<_> =
        labels.entries().into_iter().filter_map(|label| Some((label.name, label_value(label)?))).collect();
    for index in reach {
        let Some(object) = objects.get_mut(*index) else { continue };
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
