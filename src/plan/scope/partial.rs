//! A sync of the objects that `--only` selects, or one with `--no-prune`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use json_patch::PatchOperation;

use super::{Filter, hold};
use crate::kinds::{rbac, references, storage};
use crate::model::kind::PV;
use crate::model::{
    Action, Code, EffectType, Live, Manifest, Note, ObjectId, Problem, Problems, ReleaseId, Rendered, Target, json,
};
use crate::plan::desired::{Desired, Hold};
use crate::plan::{DesiredObjects, Inputs, Plan, Step};
use crate::ssa;

/// The latest revision. It knows which include a pruned member came from, and how a held one was written.
pub struct Previous {
    pub rendered: Rendered,
    pub succeeded: bool,
}

pub struct Partial<'a> {
    inputs: Inputs<'a>,
    /// The plan of the whole set.
    whole: &'a Plan,
    previous: Option<&'a Previous>,
    earlier: HashMap<ObjectId, &'a Manifest>,
}

impl<'a> Partial<'a> {
    pub fn new(inputs: Inputs<'a>, whole: &'a Plan, previous: Option<&'a Previous>) -> Self {
        let earlier = previous.iter().flat_map(|it| it.rendered.all()).map(|it| (it.id(), it)).collect();
        Self { inputs, whole, previous, earlier }
    }

    /// The template with all that is not selected held, and the filters that match nothing.
    pub fn narrow(&self, postponed: &Postponed) -> Result<(DesiredObjects, Vec<Filter>), Problems> {
        let inputs = self.inputs;
        let mut narrowed = self.inputs.desired().clone();
        let mut selection = Selection { filters: &inputs.options.only, used: BTreeSet::new() };
        let changing: HashSet<_> = self.whole.steps().map(|step| &step.target.id).chain(self.refused()).collect();
        let mut touched = BTreeSet::new();
        let mut pruned = HashSet::new();
        let mut unpruned = Vec::new();
        for found in hold::pruned(inputs) {
            let live = &found.live;
            let earlier = self.earlier.get(&found.live.id).copied();
            let include = earlier.and_then(|it| it.include.as_deref());
            if selection.has(&found.target, &live.meta.labels, include) && !inputs.options.no_prune {
                touched.insert(earlier.and_then(|it| it.release.clone()));
                pruned.insert(&live.id);
            } else {
                unpruned.push(self.as_recorded(hold::held_member(found, earlier)));
            }
        }
        // A release that the template has dropped is on record until the last of it is pruned.
        let is_dropped = |id: &&ReleaseId| narrowed.rest.releases.iter().all(|release| release.id != **id);
        for release in unpruned.iter().filter_map(|it| it.release.as_ref()).filter(is_dropped) {
            touched.remove(&Some(release.clone()));
        }
        let mut objects = narrowed.take_objects();
        for desired in &mut objects {
            let labels = json::labels(&desired.body);
            let is_selected = selection.has(&desired.target, &labels, desired.include.as_deref());
            let release = narrowed.releases.get(&desired.release_key());
            if let Some(members) = release.and_then(|release| release.dropped.as_ref()) {
                // Delete hooks go with the members of their release.
                if !members.iter().any(|id| pruned.contains(id)) {
                    desired.hold = Some(Hold::Absent);
                }
            } else if is_selected && postponed.0.get(desired.id()) != Some(&Part::Whole) {
                if postponed.0.get(desired.id()) == Some(&Part::Replicas)
                    && let Some(live) = inputs.observed.live(desired.id())
                {
                    hold::keep_replicas(desired, live);
                }
                touched.insert(desired.release.clone());
            } else if desired.is_hook() || changing.contains(desired.id()) {
                hold::hold(desired, inputs.observed);
                *desired = self.as_recorded(desired.clone());
            } else {
                desired.hold.get_or_insert(Hold::Unchanged);
                narrowed.kept.retain(|(id, _)| id != desired.id());
            }
        }
        objects.extend(unpruned);
        narrowed.put_objects(objects);
        narrowed.other_records = inputs.observed.inventory.as_ref().map(|it| it.releases.clone()).unwrap_or_default();
        self.record_unselected(&mut narrowed, &touched);
        Problems([self.unselected_creates(&narrowed), split_renewals(&narrowed)].concat())
            .or((narrowed, selection.unused()))
    }

    /// How many changes of the whole set are not in `plan`.
    pub fn pending(&self, plan: &Plan) -> usize {
        let mut pending: HashSet<_> = self.whole.steps().map(|step| (&step.target.id, step.change.hook)).collect();
        pending.extend(self.refused().map(|id| (id, None)));
        for step in plan.steps() {
            pending.remove(&(&step.target.id, step.change.hook));
        }
        pending.len()
    }

    fn refused(&self) -> impl Iterator<Item = &'a ObjectId> {
        let inputs = self.inputs;
        let objects = self.whole.errors.iter().filter_map(|problem| problem.object.as_deref());
        objects.filter(move |id| inputs.desired().has(id) || inputs.observed.live(id).is_some())
    }

    /// A held object as the last revision has it, if that is still true. The cluster has lost what others overwrote.
    fn as_recorded(&self, mut desired: Desired) -> Desired {
        let agrees = |earlier: &Manifest, live: &Live| {
            let differences = json_patch::diff(&earlier.body, &ssa::applied(live));
            earlier.withheld.is_none() && differences.iter().all(|it| matches!(it, PatchOperation::Remove(_)))
        };
        if desired.hold == Some(Hold::Differs)
            && self.previous.is_some_and(|previous| previous.succeeded)
            && let Some(earlier) = self.earlier.get(desired.id())
            && let Some(live) = self.inputs.observed.live(desired.id())
            && agrees(earlier, live)
        {
            desired.body = Arc::new(earlier.body.clone());
        }
        desired
    }

    /// The next revision has a hook that is not selected as the last one did, and so the chart and all the hooks of a
    /// release of which nothing is selected.
    fn record_unselected(&self, narrowed: &mut DesiredObjects, touched: &BTreeSet<Option<ReleaseId>>) {
        let Some(Previous { rendered: earlier, .. }) = self.previous else { return };
        let held = narrowed.iter().filter(|it| it.is_hook() && it.hold.is_some());
        let held: HashSet<_> = held.map(|it| (it.id().kind.clone(), it.id().name.clone())).collect();
        let Rendered { other_hooks: hooks, releases, secrets, .. } = &mut narrowed.rest;
        hooks.retain(|hook| touched.contains(&hook.release));
        for hook in hooks.iter_mut().filter(|it| held.contains(&(it.gvk.group_kind(), it.name.clone()))) {
            let is_same = |it: &&Manifest| (it.id(), &it.release) == (hook.id(), &hook.release);
            if let Some(before) = earlier.all().filter(is_same).find(|it| it.hook() == hook.hook()) {
                hook.clone_from(before);
            }
        }
        hooks.extend(earlier.all().filter(|it| it.hook_to_run().is_some() && !touched.contains(&it.release)).cloned());
        let is_touched = |id: &ReleaseId| touched.contains(&Some(id.clone()));
        releases.retain(|release| is_touched(&release.id));
        releases.extend(earlier.releases.iter().filter(|release| !is_touched(&release.id)).cloned());
        secrets.add_all(&earlier.secrets);
    }

    fn unselected_creates(&self, narrowed: &DesiredObjects) -> Vec<Problem> {
        let all = self.inputs.desired();
        let creates = self.whole.steps().filter(|it| it.change.action == Action::Create && it.change.hook.is_none());
        let is_absent = |id: &&ObjectId| !narrowed.has(id) && all.has(id);
        let left_out: BTreeSet<_> =
            creates.map(|step| &step.target.id).chain(self.refused()).filter(is_absent).collect();
        let changing: HashSet<_> = self.whole.steps().map(|step| &step.target.id).collect();
        let mut problems = Vec::new();
        for desired in narrowed.iter().filter(|it| it.hold.is_none() && changing.contains(it.id())) {
            for need in needs(all, desired, self.inputs).iter().filter(|need| left_out.contains(need)) {
                let message = format!("{} needs {need}, which does not exist and is not selected", desired.id());
                let hint = format!("add --only {}/{}", need.kind.kind, need.name);
                problems.push(desired.problem(Code::UnmetDependency, message).hint(hint));
            }
        }
        problems
    }
}

/// A password or a certificate that is renewed in one object must be so wherever it is repeated.
fn split_renewals(narrowed: &DesiredObjects) -> Vec<Problem> {
    let mut problems = Vec::new();
    for chart in narrowed.charts() {
        let is_linked =
            |it: &&Desired| chart.made_up.linked.iter().any(|id| id.kind == it.id().kind && id.name == it.id().name);
        let (written, held): (Vec<_>, Vec<_>) = narrowed.ordinary().filter(is_linked).partition(|it| it.hold.is_none());
        let Some(first) = written.first() else { continue };
        for other in held.iter().filter(|it| it.hold == Some(Hold::Differs)).map(|it| it.id()) {
            let message =
                format!("{} gets a new made-up value, and so does {other}, which is not selected", first.id());
            let hint = format!("add --only {}/{}", other.kind.kind, other.name);
            problems.push(first.problem(Code::UnmetDependency, message).hint(hint));
        }
    }
    problems
}

/// The objects without which this one cannot be applied, or cannot work.
fn needs(all: &DesiredObjects, desired: &Desired, inputs: Inputs) -> BTreeSet<ObjectId> {
    let id = desired.id();
    let links = &desired.links;
    let mut needs = BTreeSet::from_iter(references::needs(&desired.body, id.namespace.as_deref()));
    needs.extend(id.namespace.iter().chain([&inputs.set.namespace]).map(|name| ObjectId::of_namespace(name)));
    if rbac::is_binding(&id.kind) {
        needs.insert(rbac::role_of(id, &desired.body));
    }
    let linked = links.depends_on.iter().chain(&links.restart_on).copied().chain(all.crd_of(&id.kind));
    needs.extend(linked.map(|index| all[index].id().clone()));
    if let Some(includes) = desired.include.as_ref().and_then(|name| all.needs().get(name)) {
        let is_needed = |other: &&Desired| other.include.as_ref().is_some_and(|name| includes.contains(name));
        needs.extend(all.ordinary().filter(is_needed).map(|other| other.id().clone()));
    }
    needs
}

struct Selection<'a> {
    filters: &'a [Filter],
    /// Those that have matched, by their index.
    used: BTreeSet<usize>,
}

impl Selection<'_> {
    fn has(&mut self, target: &Target, labels: &BTreeMap<String, String>, include: Option<&str>) -> bool {
        let matching = (0..self.filters.len()).filter(|index| self.filters[*index].matches(target, labels, include));
        let matching = Vec::from_iter(matching);
        self.used.extend(&matching);
        self.filters.is_empty() || !matching.is_empty()
    }

    fn unused(&self) -> Vec<Filter> {
        let unused = (0..self.filters.len()).filter(|index| !self.used.contains(index));
        unused.map(|index| self.filters[index].clone()).collect()
    }
}

/// The changes that `--no-prune` leaves pending, because they delete something without pruning it.
#[derive(Default)]
pub struct Postponed(BTreeMap<ObjectId, Part>);

/// How much of a change is left for later.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Replicas,
    Whole,
}

impl Postponed {
    /// Returns whether `plan` has any more of them. Of a scale-down, it first tries to leave only the replicas.
    pub fn add_from(&mut self, plan: &Plan) -> bool {
        let mut has_grown = false;
        for step in plan.steps().filter(|step| deletes(step)) {
            let id = &step.target.id;
            let is_by_policy = step.change.notes.iter().any(|note| matches!(note, Note::DeletesPvcs(_)));
            let is_scaled = is_by_policy && step.operation.deleted().is_none() && !self.0.contains_key(id);
            let part = if is_scaled { Part::Replicas } else { Part::Whole };
            has_grown |= self.0.insert(id.clone(), part) != Some(part);
        }
        has_grown
    }

    pub fn warnings(&self) -> impl Iterator<Item = Problem> {
        self.0.iter().map(|(id, part)| {
            let message = match part {
                Part::Replicas => format!("{id} keeps its replicas, since fewer would delete PVCs"),
                Part::Whole => format!("{id} is left as it is, since its change would delete data or other objects"),
            };
            Problem::new(Code::NotPruned, message).object(id).hint("a sync without --no-prune makes that change")
        })
    }
}

/// What an earlier run of a Job owns is meant to go with that, unless it is a volume.
fn deletes(step: &Step) -> bool {
    let change = &step.change;
    let is_rerun = step.operation.deleted().is_some() && !change.is_loss();
    let is_volume = |id: &ObjectId| storage::is_pvc_or_pv(&id.kind);
    change.also_deleted().any(|id| !is_rerun || is_volume(id))
        || change.notes.iter().any(|note| matches!(note, Note::Cascades(_)))
        || change.is_loss() && is_volume(&change.id)
        || change.id.kind == PV && change.effects.iter().any(|effect| effect.r#type == EffectType::DataLoss)
}
