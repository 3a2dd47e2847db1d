//! When each object of the template is applied, and beside which others.

use std::collections::{BTreeMap, HashMap};

use crate::kinds::order::{self, Rank};
use crate::model::{HookEvent, ObjectId};
use crate::plan::annotations::Wave;
use crate::plan::decide::Decision;
use crate::plan::desired::{Desired, PerDesired};
use crate::plan::{DesiredIndex, DesiredObjects, ReleaseKey, graph};

/// Objects with equal slots in one lane share a phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    /// Its own, or the highest of the includes that it needs.
    pub wave: Wave,
    /// How long the chain of `needs` behind it is.
    pub tier: usize,
    pub own_wave: Wave,
    pub stage: Stage,
    pub rank: Rank,
    /// How many dependencies pushed it further back.
    depth: usize,
}

/// Each hook has its position in the order of all hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// What has no lane of its own and needs no Pod, such as a Secret that a chart's hook reads.
    Configuration,
    PreHook(usize),
    Main,
    PostHook(usize),
}

/// The phases of one lane run in order. Whatever has to wait gets a lane of its own, so that it holds up nothing else.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Lane {
    Shared,
    Hooks(ReleaseKey),
    /// Releases whose hooks share a name take turns.
    SharedHooks,
    Needs(String),
}

pub struct Order {
    pub slots: PerDesired<Slot>,
    /// What each object must be applied after.
    pub leaders: PerDesired<Vec<DesiredIndex>>,
    /// Of the releases that run hooks.
    lanes: HashMap<ReleaseKey, Lane>,
}

impl Order {
    pub fn new(objects: &DesiredObjects, decisions: &PerDesired<Decision>) -> Self {
        let has_step =
            |index: DesiredIndex| decisions[index].verdict.draft().is_some_and(|it| it.step.hook().is_some());
        let mut hooks: Vec<_> =
            objects.keys().filter(|index| has_step(*index) && is_of_release(&objects[*index])).collect();
        hooks.sort_by_cached_key(|index| (objects[*index].release_key(), objects[*index].hook_order()));
        let mut lanes = HashMap::new();
        for hook in hooks.iter().map(|index| &objects[*index]) {
            let release = hook.release_key();
            let lane = lanes.entry(release.clone()).or_insert(Lane::Hooks(release.clone()));
            if objects.hooks_named(hook.id()).iter().any(|other| objects[*other].release_key() != release) {
                *lane = Lane::SharedHooks;
            }
        }
        let mut order = Self { slots: PerDesired::new(), leaders: PerDesired::new(), lanes };

        let mut waves: PerDesired<_> = objects.iter().map(|desired| desired.wave).collect();
        let mut stages = PerDesired::from(vec![None; objects.len()]);
        for (position, &index) in hooks.iter().enumerate() {
            let is_pre = objects[index].event().is_some_and(HookEvent::is_pre);
            stages[index] = Some(if is_pre { Stage::PreHook(position) } else { Stage::PostHook(position) });
            waves[index] = wave_of_hook(objects, &objects[index], is_pre);
        }
        let floors = floors(objects, &waves);
        let mut keys = PerDesired::new();
        for ((index, desired), decision) in objects.iter_enumerated().zip(decisions) {
            let id = desired.id();
            let own_wave = waves[index];
            let rank = order::rank(&id.kind, &desired.body);
            let is_early = rank < Rank::Workload && order.lane(objects, desired) == Lane::Shared;
            let stage = stages[index].unwrap_or(if is_early { Stage::Configuration } else { Stage::Main });
            let floor = desired.include.as_deref().and_then(|name| floors.get(name));
            let floor = if own_wave == Wave::FOUNDATION { None } else { floor };
            let (floor, tier) = floor.copied().unwrap_or((own_wave, 0));
            keys.push(Slot { wave: own_wave.max(floor), tier, own_wave, stage, rank, depth: 0 });

            let mut leaders = [&desired.links.depends_on[..], &desired.links.restart_on].concat();
            leaders.extend(id.namespace.as_deref().and_then(|name| objects.find(&ObjectId::of_namespace(name))));
            leaders.extend(objects.crd_of(&id.kind));
            leaders.extend(decision.verdict.draft().into_iter().flat_map(|draft| &draft.after));
            // A hook that does not run has no slot to follow.
            leaders.retain(|leader| !objects[*leader].is_hook() || has_step(*leader));
            order.leaders.push(leaders);
        }
        order.slots =
            graph::level(&keys, &order.leaders).into_iter().map(|(slot, depth)| Slot { depth, ..slot }).collect();
        order
    }

    pub fn lane(&self, objects: &DesiredObjects, desired: &Desired) -> Lane {
        if desired.wave == Wave::FOUNDATION { Lane::Shared } else { self.lane_of_release(objects, desired) }
    }

    /// Where the objects go that came with this one, even if it is a CRD or a Namespace, which go first.
    pub fn lane_of_release(&self, objects: &DesiredObjects, desired: &Desired) -> Lane {
        match (self.lanes.get(&desired.release_key()), &desired.include) {
            (Some(lane), _) => lane.clone(),
            (None, Some(name)) if objects.needs().contains_key(name) => Lane::Needs(name.clone()),
            _ => Lane::Shared,
        }
    }
}

/// Argo CD's hooks concern the whole set, and are ordered by waves alone.
pub fn is_of_release(desired: &Desired) -> bool {
    !desired.event().is_some_and(HookEvent::is_sync)
}

/// A chart's hooks stand before or after all its objects, whatever waves Argo CD's annotations give those. Only our
/// own annotation can put an object before a pre hook, or after a post hook.
fn wave_of_hook(objects: &DesiredObjects, hook: &Desired, is_pre: bool) -> Wave {
    if hook.annotations.wave.is_some() || hook.release.is_none() {
        return hook.wave;
    }
    let others = objects.ordinary().filter(|it| it.release == hook.release && it.wave != Wave::FOUNDATION);
    if is_pre {
        others.filter(|it| it.annotations.wave.is_none()).map(|it| it.wave).fold(Wave::default(), Wave::min)
    } else {
        others.map(|it| it.wave).fold(Wave::default(), Wave::max)
    }
}

/// For each include with `needs`: the highest wave of all that it needs, and the length of its longest chain.
fn floors<'a>(objects: &'a DesiredObjects, waves: &PerDesired<Wave>) -> BTreeMap<&'a str, (Wave, usize)> {
    let mut highest = BTreeMap::new();
    let mut floors = BTreeMap::new();
    for (desired, &wave) in objects.iter().zip(waves).filter(|(desired, _)| is_of_release(desired)) {
        let entry = highest.entry(desired.include.as_deref()).or_insert(wave);
        *entry = wave.max(*entry);
    }
    // No chain is longer than this, and each round carries it one include further.
    for _ in 0..objects.needs().len() {
        for (name, needed) in objects.needs() {
            let mut wave = Wave::FOUNDATION;
            let mut tier = 0;
            for other in needed.iter().map(String::as_str) {
                let (other_floor, other_tier) = floors.get(other).copied().unwrap_or((Wave::FOUNDATION, 0));
                let other_highest = highest.get(&Some(other)).copied().unwrap_or(other_floor);
                wave = wave.max(other_floor).max(other_highest);
                tier = tier.max(other_tier + 1);
            }
            floors.insert(name.as_str(), (wave, tier));
        }
    }
    floors
}
