//! Two Stacks whose comparison says what the controllers would do. The planner knows only kubeplan's own marks, so their
//! rules are put into those.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::leaving;
use super::members::{HiddenCopy, Member, Members};
use super::sides::Sides;
use super::translation::{drop_unheeded_marks, skip_updates, translate};
use super::walk::{Node, nothing_to_follow};
use crate::foreign::unit::{UnitId, UnitKind};
use crate::kinds::cascade::Contents;
use crate::kinds::namespace;
use crate::model::kind::PVC;
use crate::model::words::{count, some_of};
use crate::model::{GroupKind, HelmRelease, Manifest, ObjectId, Problem, Rendered};
use crate::plan;
use crate::template::GeneratedStack;

pub struct Compared {
    pub base: GeneratedStack,
    pub head: GeneratedStack,
    pub findings: Findings,
}

#[derive(Default)]
pub struct Findings {
    /// The names of the sets that may change.
    pub touched: BTreeSet<String>,
    /// For each set, its controller's equivalent of `kubeplan.dev/keep`.
    pub keep_marks: HashMap<String, &'static str>,
    /// Why objects stay, by the name of their set and their own.
    pub left_behind: HashMap<(String, ObjectId), String>,
    /// Each text of these is there with the name of its set.
    pub other_changes: Vec<(String, String)>,
    pub unknown: Vec<(String, String)>,
    /// The units that cannot be rendered, and that the branch does not touch.
    pub untouched_unknown: Vec<(String, String)>,
    /// Those of the units that the branch breaks.
    pub errors: Vec<(String, Problem)>,
}

/// An object on a cluster.
type Place = (Option<String>, ObjectId);

struct Comparison<'a> {
    sides: &'a Sides,
    findings: Findings,
    /// The units that are in neither Stack.
    left_out: BTreeSet<UnitId>,
    /// The objects of the branch, each with the unit that has it.
    present: HashMap<Place, String>,
    staying: HashSet<Place>,
    /// What goes with the Namespaces and the CRDs that are deleted.
    emptied: Vec<(Option<String>, Contents)>,
}

impl Compared {
    pub fn of(sides: &Sides) -> Self {
        let mut members = Members::of(Some(&sides.base), &sides.head);
        members.place_objects();
        let hidden = members.remove_repeated(true);
        let mut present = HashMap::new();
        for member in &members.0 {
            let ids = member.head.iter().flat_map(|head| &head.manifests).map(Manifest::id);
            present.extend(ids.map(|id| ((member.cluster.clone(), id), describe(member))));
        }
        let mut comparison = Comparison {
            sides,
            findings: Findings::default(),
            left_out: BTreeSet::new(),
            present,
            staying: HashSet::new(),
            emptied: Vec::new(),
        };
        let is_flux = sides.head.nodes.keys().any(|id| id.kind() == Some(UnitKind::Kustomization));
        for HiddenCopy { id, dropped, kept } in hidden {
            let [dropped, kept] = [dropped, kept].map(|index| &members.0[index]);
            // A unit that deploys the folder of `-f` may patch what is there.
            if dropped.id.is_none() && kept.id.as_ref().is_some_and(|unit| sides.reads_changes_of_root(unit)) {
                continue;
            }
            let text = format!("which {id} holds: {} and {} have other versions", describe(dropped), describe(kept));
            comparison.findings.unknown.push((dropped.name.clone(), text));
        }
        for member in &mut members.0 {
            let kind = member.id.as_ref().and_then(UnitId::kind).or(is_flux.then_some(UnitKind::Kustomization));
            comparison.findings.keep_marks.insert(member.name.clone(), leaving::how_to_keep(kind));
            if let ids @ [_, ..] = &drop_unheeded_marks(member, kind)[..] {
                let text = format!("Annotations that the controller does not heed change in {}.", some_of(ids));
                comparison.findings.other_changes.push((member.name.clone(), text));
            }
            comparison.add(member);
        }
        for text in sides.unknown_in_root() {
            comparison.findings.unknown.push((members.0[0].name.clone(), text));
        }
        for member in &mut members.0 {
            comparison.empty(member);
        }
        if let Some(error) = sides.base_errors.first() {
            let cause = error.message.lines().next().unwrap_or_default();
            let text = format!("what there is now, so all of it shows as created; {cause}");
            comparison.findings.unknown.push((members.0[0].name.clone(), text));
        }
        let needs = members.needs();
        let mut head = members.stack(&sides.head.here, &needs, Member::home, |member| member.head.clone().map(Ok));
        head.warnings = [sides.base_errors.clone(), sides.head.warnings(|id| sides.is_touched(id))].concat();
        if sides.base.nodes.is_empty() && sides.head.nodes.is_empty() {
            head.warnings.push(nothing_to_follow());
        }
        let base = members.stack(&sides.base.here, &needs, Member::home, |member| member.base.clone().map(Ok));
        Self { base, head, findings: comparison.findings }
    }
}

impl Comparison<'_> {
    fn add(&mut self, member: &mut Member) {
        let Some(id) = member.id.clone() else {
            let bodies =
                |it: &Option<Rendered>| Vec::from_iter(it.iter().flat_map(Rendered::all).map(|it| it.body.clone()));
            if bodies(&member.base) != bodies(&member.head) {
                self.findings.touched.insert(member.name.clone());
            }
            let kept = member.base.iter().flat_map(|base| &base.manifests).filter(|it| plan::keeps(&it.body));
            self.staying.extend(kept.map(|manifest| (None, manifest.id())));
            return;
        };
        let [old, new] = [&self.sides.base, &self.sides.head].map(|walk| walk.nodes.get(&id));
        if self.is_left_out(&id, &member.name, old, new) {
            self.left_out.insert(id);
            member.base = None;
            member.head = None;
            return;
        }
        let Some(node) = new.or(old) else { return };
        translate(member, &id, node);
        if !self.sides.is_touched(&id) {
            return;
        }
        self.findings.touched.insert(member.name.clone());
        // With no object it is no set, so nothing else would say this.
        if let Some(head) = member.head.as_ref().filter(|head| head.manifests.is_empty()) {
            let texts = head.releases.iter().filter_map(HelmRelease::unseen_offline);
            self.findings.unknown.extend(texts.map(|text| (member.name.clone(), text)));
        }
        if new.is_some_and(|node| node.unit.rules.is_suspended) {
            let text = format!("{id} is suspended, so its changes wait until it is resumed.");
            self.findings.other_changes.push((member.name.clone(), text));
        }
        self.findings.other_changes.extend(skip_updates(member, &id, node).map(|text| (member.name.clone(), text)));
        if let Some((old, new)) = old.zip(new) {
            self.compare_versions(member, &id, old, new);
        }
        self.mark_leaving(member, &id, node, new.is_none());
    }

    /// What the objects of the two do not show.
    fn compare_versions(&mut self, Member { name, base, head, .. }: &mut Member, id: &UnitId, old: &Node, new: &Node) {
        let Findings { unknown, other_changes, .. } = &mut self.findings;
        let gaps = [&old.notes.gaps, &new.notes.gaps];
        for what in BTreeSet::from_iter(
            gaps.iter().flat_map(|it| it.keys()).filter(|key| gaps[0].get(*key) != gaps[1].get(*key)),
        ) {
            unknown.push((name.clone(), format!("what else {id} changes, for want of {what}")));
        }
        let versions =
            [&*base, &*head].map(|it| Vec::from_iter(it.iter().flat_map(|it| &it.releases).flat_map(|it| &it.charts)));
        if new.notes.waits_for_new_version && old.files != new.files && versions[0] == versions[1] {
            let text =
                format!("The chart of {id} keeps its version, so Flux does not take up the changes to its files.");
            other_changes.push((name.clone(), text));
        }
        if old.unit.rules.record != new.unit.rules.record {
            let text =
                format!("how long {id} is down: its release has another name or place, so Flux uninstalls it first");
            unknown.push((name.clone(), text));
            // One plan cannot delete an object and create it again. Of a PVC, the delete is what matters.
            let is_lost = |it: &Manifest| {
                it.gvk.group_kind() == PVC && leaving::reason_to_stay(it, id, &old.unit.rules, true).is_none()
            };
            let lost = HashSet::<_>::from_iter(
                base.iter().flat_map(|it| &it.manifests).filter(|it| is_lost(it)).map(Manifest::id),
            );
            self.present.retain(|(cluster, object), _| *cluster != new.unit.cluster || !lost.contains(object));
            if let Some(head) = head {
                head.manifests.retain(|manifest| !lost.contains(&manifest.id()));
            }
        }
    }

    /// Whether a unit cannot be compared. Notes why, unless its parent is left out too.
    fn is_left_out(&mut self, id: &UnitId, name: &str, old: Option<&Node>, new: Option<&Node>) -> bool {
        let Findings { unknown, untouched_unknown, other_changes, errors, .. } = &mut self.findings;
        let only = old.xor(new);
        if only.and_then(|node| node.parent.as_ref()).is_some_and(|parent| self.left_out.contains(parent)) {
            return true;
        }
        if new.is_none() && self.staying.contains(&(id.cluster.clone(), id.object.clone())) {
            other_changes.push((name.into(), format!("{id} is left behind, and goes on as it is.")));
            return true;
        }
        let parent = new.and_then(|new| self.sides.head.nodes.get(new.parent.as_ref()?));
        let has_other_definition = old.zip(new).is_some_and(|(old, new)| old.definition != new.definition);
        if has_other_definition && parent.is_some_and(|parent| parent.unit.rules.only_creates) {
            return true;
        }
        let failure = new.and_then(Node::failure).map(|it| it.reason());
        let failure = failure.or(old.and_then(Node::failure).map(|it| format!("at the base, {}", it.reason())));
        let Some(reason) = failure.or_else(|| lost_reference(old?, new?)) else { return false };
        if !self.sides.is_touched(id) {
            untouched_unknown.push((name.into(), format!("{id}: {reason}")));
            return true;
        }
        let what = if new.is_none() { "what goes with" } else { "what changes in" };
        unknown.push((name.into(), format!("{what} {id}: {reason}")));
        let worked_at_base = old.is_none_or(|old| old.failure().is_none());
        if worked_at_base && let Some(failure) = new.filter(|new| new.is_mistaken()).and_then(Node::failure) {
            errors.extend(failure.problems.0.iter().map(|problem| (name.into(), problem.clone().about(id))));
        }
        true
    }

    /// Marks each object that leaves a unit as one to keep, or to delete.
    fn mark_leaving(&mut self, member: &mut Member, id: &UnitId, node: &Node, is_removed: bool) {
        let has_moved = !is_removed && node.unit.cluster != member.cluster;
        let own = HashSet::<_>::from_iter(member.head.iter().flat_map(|head| &head.manifests).map(Manifest::id));
        let Some(base) = &mut member.base else { return };
        if has_moved || !is_removed || node.unit.rules.keeps_all.is_some() {
            base.other_hooks.retain(|hook| !own.is_empty() || !hook.is_delete_hook());
        }
        let mut moved = BTreeMap::<_, Vec<_>>::new();
        for manifest in base.manifests.iter_mut().filter(|it| it.hook_to_run().is_none() && !own.contains(&it.id())) {
            let place = (member.cluster.clone(), manifest.id());
            let reason = if has_moved {
                Some(format!("{} goes to another cluster now", id.object))
            } else {
                let refuses = own.is_empty() && !is_removed && node.unit.rules.refuses_empty;
                leaving::reason_to_stay(manifest, id, &node.unit.rules, is_removed)
                    .or(refuses.then(|| format!("{} would have no object, and lacks `allowEmpty`", id.object)))
            };
            if let Some(other) = self.present.get(&place) {
                if reason.is_none() && !self.sides.base_has_twice(&place.1) {
                    moved.entry(other).or_default().push(place.1);
                }
                continue;
            }
            plan::set_kept(&mut manifest.body, reason.is_some());
            if let Some(reason) = reason {
                self.findings.left_behind.insert((member.name.clone(), place.1.clone()), reason);
                self.staying.insert(place);
            } else if place.1.kind.is_crd() {
                self.emptied.push((place.0, Contents::OfKind(GroupKind::defined_by(&manifest.body))));
            } else if place.1.kind.is_namespace() && !namespace::is_protected(&place.1) {
                self.emptied.push((place.0, Contents::InNamespace(place.1.name)));
            }
        }
        for (other, ids) in moved {
            let objects = format!("{} ({})", count(ids.len(), "object"), some_of(&ids));
            let mark = leaving::how_to_keep(id.kind());
            let text = format!(
                "whether {id} deletes {objects} before {other} has taken over; first annotate them with {mark}"
            );
            self.findings.unknown.push((member.name.clone(), text));
        }
    }

    /// No controller asks what else is in a Namespace, or of a CRD's kind, before it deletes that.
    fn empty(&mut self, Member { name, cluster, base, head, .. }: &mut Member) {
        let goes = |manifest: &Manifest| {
            self.emptied.iter().any(|(on, contents)| on == cluster && contents.include(&manifest.id()))
        };
        for manifest in base.iter_mut().flat_map(|base| &mut base.manifests).filter(|manifest| goes(manifest)) {
            plan::set_kept(&mut manifest.body, false);
            self.findings.touched.insert(name.clone());
        }
        if let Some(head) = head {
            head.manifests.retain(|manifest| !goes(manifest));
        }
    }
}

/// A ConfigMap or a Secret that only one side has would show as placeholders on the other.
fn lost_reference(old: &Node, new: &Node) -> Option<String> {
    let differs = |(id, body): &(&UnitId, &Option<_>)| {
        id.object.kind.group.is_empty()
            && old.notes.looked_up.get(id).is_some_and(|old| old.is_some() != body.is_some())
    };
    let (id, body) = new.notes.looked_up.iter().find(differs)?;
    Some(format!(
        "it reads {}, which {} does not have",
        id.object,
        if body.is_some() { "the base" } else { "the branch" }
    ))
}

fn describe(member: &Member) -> String {
    member.id.as_ref().map_or("whatever applies -f".into(), UnitId::to_string)
}
