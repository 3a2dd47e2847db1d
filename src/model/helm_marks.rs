//! The ownership marks that Helm puts on a release's objects. kubeplan stores none, but a chart's `lookup` must find them:
//! a chart may render an object only if that is absent or its release's own, and it would be pruned otherwise.

use std::collections::HashSet;

use json_patch::PatchOperation;
use serde_json::{Value, json};

use super::{GroupKind, Hook, Live, ManagedEntry, Manifest, PART_OF, ReleaseId, json, patch};

pub const RELEASE_NAME: &str = "meta.helm.sh/release-name";
pub const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";

/// The labels in which a chart that follows the convention names its release.
pub const RELEASE_LABELS: [&str; 2] = ["app.kubernetes.io/instance", "release"];

/// The field manager of Helm.
pub const MANAGER: &str = "helm";
const MANAGED_BY: [&str; 3] = ["metadata", "labels", "app.kubernetes.io/managed-by"];

/// The edits that give a member Helm's marks, and Helm the fields that are ours.
pub fn handover(live: &Live, release: &ReleaseId) -> Vec<PatchOperation> {
    let mut edits = vec![patch::add(&MANAGED_BY, "Helm")];
    if live.body()["metadata"]["annotations"].is_null() {
        edits.push(patch::add(&["metadata", "annotations"], json!({})));
    }
    for (key, value) in [(RELEASE_NAME, &release.name), (RELEASE_NAMESPACE, &release.namespace)] {
        edits.push(patch::add(&["metadata", "annotations", key], value.as_str()));
    }
    if let Some(index) = live.meta.managed_fields.iter().position(ManagedEntry::is_ours) {
        let manager = ["metadata", "managedFields", &index.to_string(), "manager"];
        edits.extend([patch::test(&manager, super::MANAGER), patch::replace(&manager, MANAGER)]);
    }
    edits
}

/// Tells which release of a set a member belongs to.
pub struct HelmMarks {
    /// Those of the sets that its releases have moved from, and then the set's own.
    set_labels: Vec<String>,
    releases: Vec<ReleaseId>,
    /// The kinds and names of the set's objects that no chart renders.
    plain: HashSet<(GroupKind, String)>,
}

impl HelmMarks {
    pub fn new(set_labels: Vec<String>, releases: Vec<ReleaseId>, plain: &[&Manifest]) -> Self {
        let plain = plain.iter().map(|manifest| (manifest.gvk.group_kind(), manifest.name.clone())).collect();
        Self { set_labels, releases, plain }
    }

    pub fn set_label(&self) -> &str {
        self.set_labels.last().map_or("", String::as_str)
    }

    /// Marks an object that a chart of the release `reader` has looked up.
    pub fn add(&self, kind: &GroupKind, object: &mut Value, reader: &ReleaseId) {
        let Some(release) = self.release_of(kind, object, reader) else { return };
        json::set(object, &["metadata", "annotations", RELEASE_NAME], release.name.as_str().into());
        json::set(object, &["metadata", "annotations", RELEASE_NAMESPACE], release.namespace.as_str().into());
        json::set(object, &MANAGED_BY, "Helm".into());
    }

    /// Whether one of this set's charts has rendered an object.
    pub fn is_of_charts(&self, kind: &GroupKind, object: &Value) -> bool {
        let metadata = &object["metadata"];
        self.set_labels.iter().any(|label| metadata["labels"][PART_OF] == **label)
            && !self.plain.contains(&(kind.clone(), json::text(&metadata["name"]).into()))
    }

    /// In doubt it is the reader's. At worst two charts then render one object, which is an error and no loss.
    fn release_of<'a>(&'a self, kind: &GroupKind, object: &Value, reader: &'a ReleaseId) -> Option<&'a ReleaseId> {
        let metadata = &object["metadata"];
        // Helm marks no hook.
        if !self.is_of_charts(kind, object) || Hook::of(object, true).is_some() {
            return None;
        }
        let named = RELEASE_LABELS.iter().find_map(|key| metadata["labels"][key].as_str());
        let candidates = self.releases.iter().filter(|release| Some(&*release.name) == named);
        let closest = candidates.max_by_key(|it| (metadata["namespace"] == *it.namespace, *it == reader));
        Some(closest.unwrap_or(reader))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_is_of_the_release_in_its_label_or_else_of_the_reader() {
        let release = |namespace: &str, name: &str| ReleaseId { namespace: namespace.into(), name: name.into() };
        let releases = vec![release("a", "web"), release("b", "web"), release("a", "db")];
        let plain = Manifest::from_json(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "plain"}}));
        let marks = HelmMarks::new(vec!["ours".into()], releases.clone(), &[&plain]);
        let of = |name: &str| json!({PART_OF: "ours", "app.kubernetes.io/instance": name});
        for (metadata, expected) in [
            (json!({"labels": {PART_OF: "ours"}}), "a/web"),
            (json!({"labels": of("web")}), "a/web"),
            (json!({"labels": of("web"), "namespace": "b"}), "b/web"),
            (json!({"labels": of("db")}), "a/db"),
            (json!({"labels": {PART_OF: "ours", "release": "db"}}), "a/db"),
            (json!({"labels": of("web-proxy")}), "a/web"),
            (json!({"labels": of("web"), "name": "plain"}), "/"),
            (json!({"labels": of("web"), "annotations": {"helm.sh/hook": "pre-install"}}), "/"),
            (json!({"labels": {PART_OF: "theirs", "app.kubernetes.io/instance": "web"}}), "/"),
            (json!({"annotations": {RELEASE_NAMESPACE: "c", RELEASE_NAME: "other"}}), "c/other"),
        ] {
            let mut object = json!({"metadata": metadata});
            marks.add(&plain.gvk.group_kind(), &mut object, &releases[0]);
            let found =
                [RELEASE_NAMESPACE, RELEASE_NAME].map(|key| json::text(&object["metadata"]["annotations"][key]));
            assert_eq!(found.join("/"), expected, "{metadata}");
        }
    }
}
