//! The labels and patches of a Template wait until the charts are rendered, which needs all the rest of the set.

use super::loader::{Loader, PendingPatches};
use super::patches::apply_all;
use crate::model::{HelmRelease, Manifest};
use crate::template::header::Header;
use crate::template::masked::Object;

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
        let pending = std::mem::take(&mut self.gathered.pending_patches);
        let (releases, edits) = self.render_charts(&pending);
        let is_fully_loaded = self.errors.count() == 0 && self.reading.sops.failures().is_empty();
        let is_fully_loaded = is_fully_loaded && !self.gathered.shows_values;
        apply_all(&pending, &mut self.gathered.objects, is_fully_loaded, self.errors, &self.reading.budget);
        for (release, edit) in &edits {
            let is_meant = |object: &&mut Object| {
                let Manifest { gvk, name, namespace, .. } = &object.manifest;
                *name == edit.id.name
                    && object.manifest.release.as_ref() == Some(release)
                    && gvk.group_kind() == edit.id.kind
                    && namespace.as_ref().or(Some(&self.set.namespace)) == edit.id.namespace.as_ref()
            };
            for object in self.gathered.objects.iter_mut().filter(is_meant) {
                object.edit(edit);
            }
        }
        releases
    }
}
