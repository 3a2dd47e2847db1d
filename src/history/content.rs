//! The bulk of a revision, as gzipped JSON.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::{self, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::store;
use super::{Revision, withhold};
use crate::diff;
use crate::kinds::workload;
use crate::model::limits::Budget;
use crate::model::{
    Action, Change, Checked, Delta, HookEvent, Manifest, ObjectId, PART_OF, Problem, Rendered, SetId, digest, json,
};
use crate::plan::ReleaseKey;
use crate::sync::RunContext;

#[derive(Default, Serialize, Deserialize)]
pub struct Content {
    /// Those that are not secret.
    pub variables: Map<String, Value>,
    pub rendered: Rendered,
    /// The releases of which its plan installs only a part.
    #[serde(default, rename = "notInstalled")]
    pub not_installed: BTreeSet<ReleaseKey>,
    changes: Vec<StoredChange>,
    /// The objects that its plan adopts, or leaves for another set to take over.
    #[serde(default, rename = "notOwn")]
    pub(super) not_own: BTreeSet<ObjectId>,
    /// Those of the revisions before it, back to where a rollback would go.
    #[serde(default)]
    pub(super) earlier: Vec<Arrival>,
}

/// How an object came into the set.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Arrival {
    pub revision: u32,
    pub object: ObjectId,
    /// If not, it is or was another's.
    pub is_created: bool,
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
    pub(super) fn of_objects(mut rendered: Rendered, context: &RunContext) -> Self {
        withhold::from_objects(&mut rendered, &context.set, &context.secrets);
        Self { rendered, ..Self::default() }
    }

    pub(super) fn with_changes(
        self,
        mut changes: Vec<Change>,
        mut variables: Map<String, Value>,
        RunContext { set, secrets, .. }: &RunContext,
    ) -> Self {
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
        Self { variables, changes: changes.into_iter().map(stored).collect(), ..self }
    }

    /// All but the hooks.
    pub(super) fn objects(&self) -> impl Iterator<Item = &Manifest> {
        self.rendered.manifests.iter().filter(|manifest| manifest.hook_to_run().is_none())
    }

    /// Of the objects, whatever the set is called. Hooks differ between an install and an upgrade of the same chart.
    pub(super) fn digest(&self) -> String {
        let mut bodies = BTreeMap::new();
        for manifest in self.objects() {
            let mut body = manifest.body.clone();
            json::remove(&mut body, &["metadata", "labels", PART_OF]);
            bodies.insert(manifest.id(), body.to_string());
        }
        digest::of(String::from_iter(bodies.into_values()).as_bytes())
    }

    /// Whether it updates what a hook has left, or an object whose secrets are withheld.
    pub(super) fn changes_more_than_its_digest(&self) -> bool {
        let withheld: HashSet<_> = self.objects().filter(|it| it.withheld.is_some()).map(Manifest::id).collect();
        let is_lasting_hook = |it: &StoredChange| it.hook.is_some() && !workload::can_complete(&it.object.kind);
        let mut updates = self.changes.iter().filter(|change| change.action == Action::Update);
        updates.any(|change| is_lasting_hook(change) || withheld.contains(&change.object))
    }

    pub(super) fn encode(&self) -> io::Result<Vec<u8>> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&serde_json::to_vec(self)?)?;
        encoder.finish()
    }

    /// The error quotes nothing of what was stored.
    pub(super) fn decode(bytes: &[u8], set: &SetId, number: u32) -> Result<Self, Problem> {
        let damaged = |reason: &str| store::damaged(set, number, reason);
        // It has a budget of its own, so that a large template does not bar the way back from its own sync.
        let text =
            Budget::default().read_to_parse(GzDecoder::new(bytes)).map_err(|_| damaged("its data is corrupt"))?;
        let text = text.map_err(|refusal| Problem { hint: refusal.hint, ..damaged(&refusal.message) })?;
        let mut content: Self =
            serde_json::from_slice(&text).map_err(|_| damaged("its data is not what kubeplan writes"))?;
        if !content.rendered.all().all(|manifest| manifest.body["metadata"].is_object()) {
            return Err(damaged("one of its objects has no metadata"));
        }
        // The set may have had another name.
        for manifest in content.rendered.manifests.iter_mut().chain(&mut content.rendered.other_hooks) {
            if manifest.body["metadata"]["labels"][PART_OF].is_string() {
                json::set(&mut manifest.body, &["metadata", "labels", PART_OF], set.label().into());
            }
        }
        // What a chart made up is fixed now. The digests of hooks still go without it.
        for manifest in content.rendered.manifests.iter_mut().filter(|it| it.hook_to_run().is_none()) {
            manifest.random_fields.clear();
        }
        content.rendered.recover_secrets(&set.namespace);
        Ok(content)
    }

    /// `revision` is its own number.
    pub(super) fn arrivals(&self, revision: u32) -> impl Iterator<Item = Arrival> {
        let created = self.changes.iter().filter(|change| change.action == Action::Create).map(|it| (&it.object, true));
        let own = created.chain(self.not_own.iter().map(|id| (id, false)));
        let own = own.map(move |(id, is_created)| Arrival { revision, object: id.clone(), is_created });
        self.earlier.iter().cloned().chain(own)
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
