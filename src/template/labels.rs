//! `spec.labels`.

use super::field::Field;
use super::masked::{Masked, Object};
use crate::kinds::workload;
use crate::model::kind::{CRON_JOB, POD_TEMPLATE, REPLICATION_CONTROLLER};
use crate::model::words::quoted;
use crate::model::{Code, Manifest, Naming, Problem, json};

/// Adds each label where the key is not there already, since something may select by the value that is.
pub fn apply<'a>(labels: Field, masked: Option<&Masked>, objects: impl Iterator<Item = &'a mut Object>) {
    let pairs: Vec<_> = labels.entries().into_iter().filter_map(|label| Some((label.name, value(label)?))).collect();
    for object in objects {
        for holder in holders(&object.manifest) {
            for (key, value) in &pairs {
                let path = [holder, &["metadata", "labels", key]].concat();
                if !json::at(&object.manifest.body, &path).is_null() {
                    continue;
                }
                object.set(&path, value);
                if let Some(masked) = masked {
                    let twin = object.twin();
                    json::set(&mut twin.value, &path, masked.value[key].clone());
                    twin.keys.extend(masked.keys.clone());
                }
            }
        }
    }
}

/// A null leaves the label out.
fn value(label: Field<'_>) -> Option<&str> {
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
fn holders(manifest: &Manifest) -> Vec<&'static [&'static str]> {
    let (kind, body) = (manifest.gvk.group_kind(), &manifest.body);
    let mut holders: Vec<&[&str]> = vec![&[]];
    match kind.to_ref() {
        // Its selector would be made from the labels of its template.
        REPLICATION_CONTROLLER if body["spec"]["selector"].is_null() => return holders,
        CRON_JOB if body["spec"]["jobTemplate"].is_object() => holders.push(&["spec", "jobTemplate"]),
        POD_TEMPLATE if body["template"].is_object() => holders.push(&["template"]),
        _ => {}
    }
    holders.extend(workload::template_path(body).filter(|_| workload::pod_spec(body)["containers"].is_array()));
    holders
}
