//! The labels and patches of a Template. They wait until the charts are rendered, which needs all the rest of the set.

use serde_json::json;

use super::loader::{Loader, PendingPatches};
use crate::kinds::workload::{self, Workload};
use crate::model::kind::{CRON_JOB, POD_TEMPLATE, REPLICATION_CONTROLLER};
use crate::model::words::quoted;
use crate::model::{Code, HelmRelease, Manifest, Naming, Problem, digest, json};
use crate::template::field::Field;
use crate::template::header::Header;
use crate::template::masked::{Masked, Object};
use crate::template::patch::Patching;

impl Loader<'_> {
    pub(super) fn defer_patches(&mut self, header: &Header) {
        let mut patches = Vec::new();
        for mut patch in header.patches.iter().cloned() {
            let when = patch.remove("when");
            if when.is_none_or(|when| self.condition(&when, None, header) == Some(true)) {
                patches.extend(self.evaluate(&patch, None, header));
            }
        }
        let labels = header.labels.as_ref().and_then(|labels| self.evaluate(labels, None, header));
        self.gathered.pending_patches.push(PendingPatches {
            file: header.file.clone(),
            modules: self.module.number..=self.gathered.modules,
            namespace: self.set.namespace.clone(),
            labels,
            patches,
        });
    }

    /// Renders the charts, and then applies the labels and patches of each Template, a module's before its includer's.
    pub fn finish(&mut self) -> Vec<HelmRelease> {
        let owners = Vec::from_iter(self.gathered.charts.iter().map(|it| (it.chart.release.clone(), it.module)));
        let mut releases = self.render_charts();
        let is_fully_loaded = self.errors.count() == 0 && self.reading.sops.failures().is_empty();
        let pending = std::mem::take(&mut self.gathered.pending_patches);
        for PendingPatches { file, modules, namespace, labels, patches } in pending {
            let objects = &mut self.gathered.objects;
            let reaches = |object: &Object| modules.contains(&object.module);
            if let Some((labels, masked)) = &labels {
                let field = Field::new("labels", labels, &file, self.errors);
                apply_labels(field, masked.as_ref(), objects.iter_mut().filter(|object| reaches(object)));
            }
            let budget = &self.reading.budget;
            let patching = Patching { reaches: &reaches, namespace: &namespace, is_fully_loaded, budget };
            let is_reached =
                |release: &&mut HelmRelease| owners.iter().any(|(id, it)| *id == release.id && modules.contains(it));
            for (patch, masked) in &patches {
                for release in releases.iter_mut().filter(is_reached) {
                    release.inputs = digest::of_json(&json!([release.inputs, patch.to_value()]));
                }
                patching.apply(Field::new("patches", patch, &file, self.errors), masked.as_ref(), objects);
            }
        }
        releases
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
