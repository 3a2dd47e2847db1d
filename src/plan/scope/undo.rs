//! The template that takes back a run which has failed. It is made from the cluster as the run found it, so it needs no
//! history, and it brings back manual edits too.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::hold;
use crate::model::secret_texts::Search;
use crate::model::{
    Action, Live, ManagedEntry, Manifest, ObjectId, Owner, PART_OF, Rendered, Scalar, SecretFields, Secrets, json,
};
use crate::plan::annotations::is_marked_to_keep;
use crate::plan::desired::Hold;
use crate::plan::{Apply, Inputs, Operation, Plan, Prior, ReleaseKey, Rollback, Step};
use crate::ssa::{self, FieldSet};

/// What a run has come to.
pub trait RunProgress {
    fn has_begun(&self, step: &Step) -> bool;
    /// What the server answered to the apply of an object.
    fn answer(&self, id: &ObjectId) -> Option<Live>;
}

/// `previous` is the revision before the run. It gives the hooks and the charts, or else the run's own template does.
pub fn undo(
    inputs: Inputs,
    plan: &Plan,
    progress: &impl RunProgress,
    previous: Option<Rendered>,
) -> (Rendered, Rollback) {
    let desired = inputs.desired();
    let observed = inputs.observed;
    let records = observed.inventory.as_ref().map(|inventory| inventory.releases.clone());
    let mut rendered = previous.unwrap_or_else(|| desired.as_applied());
    let (hooks, earlier): (Vec<_>, Vec<_>) = rendered.manifests.drain(..).partition(|it| it.hook_to_run().is_some());
    let earlier: HashMap<_, _> = earlier.into_iter().map(|manifest| (manifest.id(), manifest)).collect();
    if let Some(records) = &records {
        rendered.releases.retain(|it| records.contains_key(&ReleaseKey::Chart(it.id.clone())));
    }
    rendered.manifests = hooks;
    let is_known =
        |hook: &Manifest| hook.release.as_ref().is_none_or(|id| rendered.releases.iter().any(|it| it.id == *id));
    rendered.manifests.retain(is_known);
    rendered.other_hooks.retain(is_known);

    let mut before: BTreeMap<_, _> = observed.members().map(|found| (&found.live.id, (&found.live, false))).collect();
    before.retain(|id, _| inputs.other_set_of(id).is_none());
    let mut created = BTreeSet::new();
    let mut begun = HashMap::new();
    let mut hook_objects = Vec::new();
    for step in plan.steps().filter(|step| progress.has_begun(step)) {
        let id = &step.target.id;
        begun.insert(id, &step.target);
        match &step.operation {
            Operation::Apply(_) if step.change.action == Action::Create => drop(created.insert(id.clone())),
            Operation::Apply(Apply { prior: Prior::Updated(update), .. }) => {
                // One that is adopted stays in the set.
                if progress.answer(id).is_some() {
                    before.insert(id, (&update.live, false));
                }
            }
            Operation::Apply(Apply { prior: Prior::Replaced(live), .. }) | Operation::Destroy(live) => {
                before.insert(id, (live, true));
            }
            Operation::Release(live) if is_marked_to_keep(live) && Owner::successor(live).is_none() => {
                before.insert(id, (live, true));
            }
            Operation::Release(_) => drop(before.remove(id)),
            Operation::Apply(_) | Operation::WriteRecord(_) | Operation::DeleteRecord(_) => {}
        }
    }
    for (id, (live, is_deleted)) in before.into_iter().filter(|(_, (live, _))| !live.is_terminating()) {
        let now = progress.answer(id);
        let body = if is_deleted { hold::as_applied(live) } else { ssa::body_with(&touched(live, now.as_ref()), live) };
        let mut manifest = Manifest::without_source(body);
        // One that was adopted from another set stays in this one.
        json::remove(&mut manifest.body, &["metadata", "labels", PART_OF]);
        let wanted = desired.find(id).or(desired.hooks_named(id).first().copied()).map(|index| &desired[index]);
        if begun.contains_key(id) && inputs.secrets.has_variables() {
            let adopter = if live.is_member(&observed.label) { None } else { wanted };
            mark_secrets(&mut manifest.body, adopter.map_or(&Value::Null, |it| &it.body), inputs.secrets);
        }
        let in_template = wanted.map(|it| (&it.release, &it.include));
        if let Some((release, include)) = earlier.get(id).map(|it| (&it.release, &it.include)).or(in_template) {
            manifest.release.clone_from(release);
            manifest.include.clone_from(include);
        }
        if manifest.hook_to_run().is_none() {
            rendered.manifests.push(manifest);
        } else if let Some(&target) = begun.get(id) {
            hook_objects.push((target.clone(), manifest));
        }
    }
    rendered.recover_secrets(&inputs.set.namespace);
    let unselected = desired.ordinary().filter(|it| it.hold.is_some_and(|hold| hold != Hold::Absent));
    let unselected = unselected.map(|desired| desired.id().clone()).collect();
    let made_up = desired.charts().iter().flat_map(|chart| &chart.made_up_values.texts).cloned().collect();
    (rendered, Rollback::OfRun { created, made_up, unselected, records: records.unwrap_or_default(), hook_objects })
}

/// An adopted object or a manual edit does not say where its secrets are: where a secret variable is found, and where
/// `adopter` puts its own.
fn mark_secrets(body: &mut Value, adopter: &Value, secrets: &Secrets) {
    let own = SecretFields::of(body);
    let other = SecretFields::of(adopter);
    let is_secret =
        |it: &Scalar| own.has(&it.path) || other.has(&it.path) || secrets.holds_variable(&it.text, Search::Certain);
    let fields: Vec<_> = Scalar::all_in(body).into_iter().filter(is_secret).map(|it| it.path).collect();
    let keys = [own, other].iter().flat_map(|record| record.keys_in(body)).collect();
    SecretFields::write(body, &fields, &keys);
}

/// The fields that were ours, that are ours now, or whose field manager the run has removed.
fn touched(before: &Live, now: Option<&Live>) -> FieldSet {
    let is_removed = |entry: &ManagedEntry| {
        let is_same = |other: &ManagedEntry| (&other.manager, &other.operation) == (&entry.manager, &entry.operation);
        entry.subresource.is_empty() && now.is_some_and(|now| !now.meta.managed_fields.iter().any(is_same))
    };
    let entries = before.meta.managed_fields.iter().filter(|entry| entry.is_ours() || is_removed(entry));
    FieldSet::union(entries.chain(now.and_then(Live::our_entry)))
}
