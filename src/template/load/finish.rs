//! The labels and patches of a Template. They wait until the charts are rendered, which needs all the rest of the set.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde_json::json;

use super::loader::Loader;
use crate::model::{HelmRelease, SourceFile, digest};
use crate::template::field::Field;
use crate::template::header::Header;
use crate::template::labels;
use crate::template::masked::{Masked, Object};
use crate::template::patch::{Loaded, Patching};
use crate::template::read::Node;

/// With their expressions evaluated.
pub struct Finish {
    file: Arc<SourceFile>,
    /// The Template's own number, and those of the modules within it.
    modules: RangeInclusive<usize>,
    namespace: String,
    labels: Option<(Node, Option<Masked>)>,
    patches: Vec<(Node, Option<Masked>)>,
}

impl Loader<'_> {
    pub(super) fn put_off_patches(&mut self, header: &Header) {
        let mut patches = Vec::new();
        for mut patch in header.patches.iter().cloned() {
            let when = patch.remove("when");
            if when.is_none_or(|when| self.condition(&when, None, header) == Some(true)) {
                patches.extend(self.evaluate(&patch, None, header));
            }
        }
        let labels = header.labels.as_ref().and_then(|labels| self.evaluate(labels, None, header));
        let (file, modules) = (header.file.clone(), self.module.number..=self.gathered.modules);
        self.gathered.finishes.push(Finish { file, modules, namespace: self.set.namespace.clone(), labels, patches });
    }

    /// Renders the charts, and then applies the labels and patches of each Template, a module's before its includer's.
    pub fn finish(&mut self) -> Vec<HelmRelease> {
        let owners = Vec::from_iter(self.gathered.charts.iter().map(|it| (it.chart.release.clone(), it.module)));
        let mut releases = self.render_charts();
        let loaded = if self.errors.count() == 0 && self.reading.sops.failures().is_empty() {
            Loaded::All
        } else {
            Loaded::Partly
        };
        for Finish { file, modules, namespace, labels, patches } in std::mem::take(&mut self.gathered.finishes) {
            let (objects, reaches) = (&mut self.gathered.objects, |object: &Object| modules.contains(&object.module));
            if let Some((labels, masked)) = &labels {
                let field = Field::new("labels", labels, &file, self.errors);
                labels::apply(field, masked.as_ref(), objects.iter_mut().filter(|object| reaches(object)));
            }
            let patching = Patching { reaches: &reaches, namespace: &namespace, loaded, budget: &self.reading.budget };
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
