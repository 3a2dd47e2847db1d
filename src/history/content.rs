//! The bulk of a revision, as gzipped JSON.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Revision, withhold};
use crate::diff;
use crate::model::limits::INPUT_BYTES;
use crate::model::{Action, Change, Checked, Delta, HookEvent, Manifest, ObjectId, Rendered, Secrets, SetId};
use crate::plan::ReleaseKey;

/// Room for the largest template, and for its diffs.
const MOST_BYTES: u64 = 2 * INPUT_BYTES as u64;

#[derive(Serialize, Deserialize)]
pub struct Content {
    /// Those that are not secret.
    pub variables: Map<String, Value>,
    pub rendered: Rendered,
    /// The releases of which its plan installs only a part.
    #[serde(default, rename = "notInstalled")]
    pub not_installed: BTreeSet<ReleaseKey>,
    changes: Vec<StoredChange>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredChange {
    action: Action,
    object: ObjectId,
    api_version: String,
    hook: Option<HookEvent>,
    phase: usize,
    checked: Checked,
    /// Masked. That of a create would repeat the object.
    delta: Option<Delta>,
}

impl Content {
    pub(super) fn new(
        set: &SetId,
        mut variables: Map<String, Value>,
        mut rendered: Rendered,
        not_installed: BTreeSet<ReleaseKey>,
        mut changes: Vec<Change>,
        secrets: &Secrets,
    ) -> Self {
        withhold::from_objects(&mut rendered, set, secrets);
        for change in &mut changes {
            withhold::from_change(change, set, secrets);
        }
        for value in variables.values_mut() {
            withhold::from_variable(value, secrets);
        }
        let stored = |Change { action, id, api_version, hook, phase, checked, delta, .. }| {
            let delta = if action == Action::Create { None } else { delta };
            StoredChange { action, object: id, api_version, hook, phase, checked, delta }
        };
        Self { variables, rendered, not_installed, changes: changes.into_iter().map(stored).collect() }
    }

    pub(super) fn encode(&self) -> io::Result<Vec<u8>> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&serde_json::to_vec(self)?)?;
        encoder.finish()
    }

    /// The error quotes nothing of what was stored.
    pub(super) fn decode(bytes: &[u8], set: &SetId) -> Result<Self, &'static str> {
        let mut text = Vec::new();
        GzDecoder::new(bytes).take(MOST_BYTES).read_to_end(&mut text).map_err(|_| "its data is corrupt")?;
        let mut content: Self = serde_json::from_slice(&text).map_err(|_| "its data is not what kubeplan writes")?;
        if !content.rendered.all().all(|manifest| manifest.body["metadata"].is_object()) {
            return Err("one of its objects has no metadata");
        }
        // What a chart made up is fixed now. The digests of hooks still go without it.
        for manifest in content.rendered.manifests.iter_mut().filter(|it| it.hook_to_run().is_none()) {
            manifest.random_fields.clear();
        }
        content.rendered.recover_secrets(&set.namespace);
        Ok(content)
    }

    /// The objects that its plan was to create.
    pub(super) fn created(&self) -> impl Iterator<Item = &ObjectId> {
        self.changes.iter().filter(|change| change.action == Action::Create).map(|change| &change.object)
    }

    /// What `revision`, whose content this is, has changed.
    pub fn changes(&self, revision: &Revision) -> Vec<Change> {
        let whole = self.rendered.all().filter(|manifest| manifest.withheld.is_none());
        let manifests: HashMap<_, _> = whole.map(|manifest| (manifest.id(), manifest)).collect();
        let body = |manifest: &&Manifest| diff::delta(Value::Null, manifest.body.clone(), &self.rendered.secrets);
        let mut changes = Vec::new();
        for (index, stored) in self.changes.iter().enumerate() {
            let created = if stored.action == Action::Create { manifests.get(&stored.object) } else { None };
            changes.push(Change {
                hook: stored.hook,
                phase: stored.phase,
                checked: stored.checked,
                outcome: revision.outcome(index),
                delta: stored.delta.clone().or_else(|| created.map(body)),
                ..Change::of(stored.action, stored.object.clone(), stored.api_version.clone())
            });
        }
        changes
    }
}
