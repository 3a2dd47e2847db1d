//! A StatefulSet leaves PVCs behind. That is a loss if it starts again on empty ones, under another name or elsewhere.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use serde_json::Value;

use crate::kinds::workload::Workload;
use crate::kinds::{references, storage};
use crate::model::kind::{PVC, STATEFUL_SET};
use crate::model::words::some_of;
use crate::model::{Effect, EffectType, Live, Note, ObjectId, PART_OF, json};
use crate::plan::annotations::is_expendable;
use crate::plan::effects::world::{Transition, Unreadable};
use crate::plan::effects::{Effects, World};
use crate::plan::question;

const STARTS_EMPTY: &str = "it starts on empty volumes while PVCs with data stay behind";

/// How many losses are reported for each similarity between a new StatefulSet and old ones.
const MOST_REPORTED: usize = 3;

pub fn find(world: &World, effects: &mut Effects) {
    let unwanted = LazyCell::new(|| Predecessors::new(world));
    for transition in world.transitions(|kind| *kind == STATEFUL_SET) {
        if let Some(note) = left_behind(world, &transition) {
            effects.note(transition.index, note);
        }
        let Some(new) = &transition.after else { continue };
        let id = &transition.step.target.id;
        let loss = |old: &Value| if starts_empty(world, old, new) { of_move(world, old, new, id) } else { None };
        let mut losses = Vec::new();
        match &transition.before {
            Some(old) if stops_using_a_volume(old, new) => losses.extend(loss(old)),
            Some(_) => {}
            None => {
                if let Some(Unreadable(why)) = &unwanted.unreadable
                    && starts_empty(world, &Value::Null, new)
                {
                    losses.push(Effect::unknown(EffectType::DataLoss, STARTS_EMPTY, why, id));
                }
                for group in similarities(new).iter().filter_map(|similarity| unwanted.by_similarity.get(similarity)) {
                    losses.extend(group.iter().filter_map(|old| loss(old)).take(MOST_REPORTED));
                }
            }
        }
        for effect in losses {
            effects.add_loss(world, transition.index, effect, &Value::Null);
        }
    }
}

/// The StatefulSets that no template has any more, and that leave data behind.
struct Predecessors {
    /// Those whose loss needs consent come first.
    by_similarity: HashMap<Similarity, Vec<Rc<Value>>>,
    /// Why there may be more.
    unreadable: Option<Unreadable>,
}

/// What suggests that a new StatefulSet takes the place of an old one.
#[derive(PartialEq, Eq, Hash)]
enum Similarity {
    Name(Value),
    Selector(Value),
    Image(Option<String>),
    /// One application may just have made way for another.
    None,
}

impl Predecessors {
    fn new(world: &World) -> Self {
        let (unwanted, unreadable) = unwanted_stateful_sets(world);
        let mut with_data = Vec::new();
        for old in unwanted {
            match volumes_left(world, &old) {
                Ok(pvcs) if pvcs.is_empty() => {}
                Ok(pvcs) => {
                    with_data.push((is_expendable(&old) || pvcs.iter().all(|it| is_expendable(&it.body())), old))
                }
                Err(_) => with_data.push((is_expendable(&old), old)),
            }
        }
        with_data.sort_by_key(|(has_consent, _)| *has_consent);
        let mut by_similarity = HashMap::<_, Vec<_>>::new();
        for old in with_data.into_iter().map(|(_, old)| Rc::new(old)) {
            for similarity in similarities(&old) {
                by_similarity.entry(similarity).or_default().push(old.clone());
            }
        }
        Self { by_similarity, unreadable }
    }
}

fn similarities(stateful_set: &Value) -> [Similarity; 4] {
    [
        Similarity::Name(stateful_set["metadata"]["name"].clone()),
        Similarity::Selector(stateful_set["spec"]["selector"].clone()),
        Similarity::Image(image_name(stateful_set).map(String::from)),
        Similarity::None,
    ]
}

/// The PVCs from its claim templates that it no longer uses after its step, and that stay.
fn left_behind(world: &World, transition: &Transition) -> Option<Note> {
    let after = transition.after.as_ref();
    let before = transition.before.as_ref().filter(|before| storage::drops_pvcs(before, after))?;
    let listed = world.list(PVC, transition.step.target.id.namespace.as_deref()).ok()?;
    let mut pvcs = Vec::from_iter(question::pvcs_of(listed, before).into_iter().map(|(pvc, _)| pvc));
    let is_left =
        |pvc: &ObjectId| after.is_none_or(|after| storage::uses_pvc(before, pvc) && !storage::uses_pvc(after, pvc));
    pvcs.retain(|pvc| is_left(&pvc.id) && stays(world, pvc));
    (!pvcs.is_empty()).then(|| Note::LeavesPvcs(pvcs.iter().map(|pvc| pvc.id.clone()).collect()))
}

fn stays(world: &World, pvc: &Live) -> bool {
    !pvc.is_terminating() && !world.is_deleted(&pvc.id)
}

/// The members of this set, and of the others of its Stack, that no template has any more. It makes no difference
/// whether this run prunes them. The second part says why there may be more.
fn unwanted_stateful_sets(world: &World) -> (Vec<Value>, Option<Unreadable>) {
    let inputs = world.inputs;
    let owners = &inputs.stack.owners;
    let mut members = Vec::from_iter(inputs.observed.live_members());
    let mut namespaces = BTreeSet::new();
    for (set, inventory) in &owners.inventories.0 {
        if set != inputs.set && inventory.kinds.contains(&STATEFUL_SET.into()) {
            namespaces.extend(inventory.namespaces.iter().chain([&set.namespace]));
        }
    }
    let mut unreadable = None;
    for namespace in namespaces {
        let is_of_other =
            |live: &&Live| live.label(PART_OF).and_then(|it| owners.old_set(it)).is_some_and(|it| it != inputs.set);
        match world.list(STATEFUL_SET, Some(namespace)) {
            Ok(all) => members.extend(all.iter().filter(is_of_other)),
            Err(why) => unreadable = Some(why),
        }
    }
    let is_unwanted = |live: &&Live| match inputs.desired().ordinary_named(&live.id) {
        Some(desired) => desired.is_leftover,
        None => !inputs.is_wanted(&live.id),
    };
    let unwanted = members.into_iter().filter(|live| live.id.kind == STATEFUL_SET).filter(is_unwanted);
    (unwanted.map(Live::body).collect(), unreadable)
}

/// By another name for a claim template, by other ordinals, or by mounting another PVC. Scaling is no such change.
fn stops_using_a_volume(before: &Value, after: &Value) -> bool {
    let old = storage::ordinals(before);
    let new = storage::ordinals(after);
    old.start != new.start && !new.contains(&old.start) && !old.contains(&new.start)
        || storage::claim_names(before).iter().any(|claim| !storage::claim_names(after).contains(claim))
        || mounted_pvcs(before).iter().any(|pvc| !mounted_pvcs(after).contains(pvc))
}

/// Those that its Pods name, as opposed to those from its claim templates.
fn mounted_pvcs(stateful_set: &Value) -> Vec<ObjectId> {
    let mut ids = references::needs(stateful_set, stateful_set["metadata"]["namespace"].as_str());
    ids.retain(|id| id.kind == PVC);
    ids
}

/// Whether the first Pod of `new` would get a volume with no data. A data source that `old` has too lacks what was
/// written since.
fn starts_empty(world: &World, old: &Value, new: &Value) -> bool {
    let old_templates = storage::pvcs_of_pod(old, 0);
    let names_data = |claim: &Value| {
        let source = storage::data_source(claim);
        source.is_some() && old_templates.iter().all(|(_, template)| storage::data_source(template) != source)
    };
    let is_empty = |pvc: &ObjectId, template: &Value| match world.after(pvc) {
        Ok(Some(claim)) => !names_data(&claim) && (world.will_be_created(pvc) || !world.inputs.options.is_preview),
        _ => !names_data(template),
    };
    let mut claims = storage::pvcs_of_pod(new, storage::ordinals(new).start).into_iter();
    claims.any(|(pvc, template)| is_empty(&pvc, template))
        || mounted_pvcs(new).iter().any(|pvc| world.will_be_created(pvc) && is_empty(pvc, &Value::Null))
        || turns_pvc_into_empty_dir(old, new)
}

/// What a chart does when its persistence is switched off. A volume is known by its name, or by where it is mounted.
fn turns_pvc_into_empty_dir(old: &Value, new: &Value) -> bool {
    fn volumes_of<'a>(stateful_set: &'a Value, r#type: &str) -> Vec<&'a str> {
        let volumes = Workload(stateful_set).pod().volumes().iter();
        volumes.filter(|volume| volume.get(r#type).is_some()).map(|volume| json::text(&volume["name"])).collect()
    }
    fn with_paths<'a>(stateful_set: &'a Value, names: Vec<&'a str>) -> BTreeSet<&'a str> {
        let mounts = Workload(stateful_set).pod().containers().flat_map(|it| json::items(&it.0["volumeMounts"]));
        let paths = mounts.filter(|it| names.contains(&json::text(&it["name"]))).map(|it| json::text(&it["mountPath"]));
        paths.chain(names.iter().copied()).collect()
    }
    let persistent = with_paths(old, [storage::claim_names(old), volumes_of(old, "persistentVolumeClaim")].concat());
    !persistent.is_disjoint(&with_paths(new, volumes_of(new, "emptyDir")))
}

fn are_alike(old: &Value, new: &Value) -> bool {
    similarities(old).iter().zip(similarities(new)).any(|(old, new)| *old == new && new != Similarity::None)
}

/// The first container's image, with no registry, tag or digest.
fn image_name(stateful_set: &Value) -> Option<&str> {
    let image = Workload(stateful_set).pod().app_containers().next()?.image()?;
    image.rsplit('/').next()?.split([':', '@']).next()
}

/// The PVCs of a StatefulSet that hold data, and that stay.
fn volumes_left<'a>(world: &World<'a>, old: &Value) -> Result<Vec<&'a Live>, Unreadable> {
    let mounted = mounted_pvcs(old);
    if mounted.is_empty() && storage::claim_names(old).is_empty() {
        return Ok(Vec::new());
    }
    let listed = world.list(PVC, old["metadata"]["namespace"].as_str())?;
    let mut pvcs = Vec::from_iter(question::pvcs_of(listed, old).into_iter().map(|(pvc, _)| pvc));
    pvcs.extend(mounted.iter().filter_map(|id| Some(&listed[listed.binary_search_by(|it| it.id.cmp(id)).ok()?])));
    pvcs.sort_by_key(|pvc| &pvc.id);
    pvcs.dedup_by_key(|pvc| &pvc.id);
    pvcs.retain(|pvc| {
        stays(world, pvc) && (world.inputs.options.is_preview || storage::volume_of(&pvc.body()).is_some())
    });
    Ok(pvcs)
}

fn of_move(world: &World, old: &Value, new: &Value, id: &ObjectId) -> Option<Effect> {
    let mut effect = match volumes_left(world, old) {
        Err(Unreadable(why)) => Effect::unknown(EffectType::DataLoss, STARTS_EMPTY, &why, id),
        Ok(mut pvcs) => {
            pvcs.retain(|pvc| !storage::uses_pvc(new, &pvc.id) && !mounted_pvcs(new).contains(&pvc.id));
            if pvcs.is_empty() {
                return None;
            }
            let ids = Vec::from_iter(pvcs.iter().map(|pvc| pvc.id.clone()));
            let message = format!("{id} starts on empty volumes, and the data stays behind in {}", some_of(&ids));
            let has_consent = pvcs.iter().all(|pvc| is_expendable(&pvc.body()));
            Effect { has_consent, ..Effect::new(EffectType::DataLoss, message, ids) }
        }
    };
    effect.has_consent |= is_expendable(old);
    let remedy = "leave it its name, its namespace and its claims, or first make the new PVCs from the old ones";
    Some(effect.possible_if(!are_alike(old, new)).with_remedy(remedy))
}
