//! Verdicts to a plan: phases, waits, and the inventory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::annotations::{Policy, Wave};
use super::decide::{Draft, Planner, Verdict};
use super::order::{self, Directory, Rank, TeardownRank};
use super::{Desired, Inputs, JobRecord, Member, Phase, Plan, Prior, cascade, checks, finalizers};
use crate::health;
use crate::model::ObjectId;

/// A desired object's wave and rank, and how many dependencies pushed it further back.
type Slot = ((Wave, Rank), usize);

pub fn assemble(planner: &mut Planner) -> Plan {
    let slots = slots(planner);
    let mut plan = Plan { webhooks: planner.webhooks.clone(), ..Plan::default() };
    plan.errors.extend(checks::unmet_needs(planner, &slots.iter().map(|((wave, _), _)| *wave).collect::<Vec<_>>()));
    plan.errors.extend(checks::address_clashes(planner));
    let inputs = planner.inputs;
    let mut verdicts: Vec<_> = std::mem::take(&mut planner.verdicts).into_iter().flatten().collect();
    // With a secret in it, a digest is slow on purpose.
    let digests: Vec<_> = inputs.desired.iter().map(|desired| planner.job_digest(desired)).collect();
    record(planner, &verdicts, &digests, &mut plan);
    let mut seen = HashSet::new();
    for verdict in &mut verdicts {
        match verdict {
            Verdict::Refused(problems) => {
                plan.errors.extend(problems.drain(..).filter(|problem| seen.insert(problem.message.clone())))
            }
            Verdict::Unchanged(_) | Verdict::Dormant => plan.unchanged += 1,
            Verdict::Change(_) => {}
        }
    }
    let departures = verdicts.split_off(inputs.desired.len());
    let mut departures: Vec<_> = departures.into_iter().filter_map(into_draft).collect();
    order_writes(inputs.desired, verdicts, &digests, &slots, &mut departures, &mut plan);
    plan.teardown = order_teardown(departures, &inputs.set.namespace);
    for (place, phase) in plan.phases.iter_mut().chain(&mut plan.teardown).enumerate() {
        phase.steps.sort_by(|a, b| (a.change.action, &a.target.id).cmp(&(b.change.action, &b.target.id)));
        phase.steps.iter_mut().for_each(|step| step.change.phase = place + 1);
    }
    checks::whole(inputs, &mut plan);
    plan
}

fn into_draft(verdict: Verdict) -> Option<Draft> {
    match verdict {
        Verdict::Change(draft) => Some(*draft),
        _ => None,
    }
}

fn slots(planner: &Planner) -> Vec<Slot> {
    let (mut keys, mut follows) = (Vec::new(), Vec::new());
    for (desired, verdict) in planner.inputs.desired.iter().zip(planner.verdicts.iter().flatten()) {
        let id = desired.id();
        let installing =
            desired.policy.hook.is_some() && planner.is_installing(desired.release.as_deref()).unwrap_or(false);
        keys.push((desired.policy.wave(&id.kind, installing), order::rank(&id.kind, &desired.body)));
        let namespace = id.namespace.as_deref().and_then(|name| planner.places.get(&ObjectId::of_namespace(name)));
        let leaders = (desired.links.depends_on.iter().chain(&desired.links.restart_on))
            .chain(namespace)
            .chain(planner.definitions.get(&id.kind))
            .chain(verdict.draft().into_iter().flat_map(|draft| &draft.after));
        follows.push(leaders.copied().collect());
    }
    order::level(&keys, &follows)
}

/// Works out the parent during and after the run.
fn record(planner: &Planner, verdicts: &[Verdict], digests: &[Option<String>], plan: &mut Plan) {
    let Inputs { set, observed, desired, .. } = planner.inputs;
    let stored = observed.inventory.clone().unwrap_or_default();
    plan.widened = stored.clone();
    planner.departing.iter().for_each(|found| plan.widened.add(set, &found.live.id));
    for kind in stored.kinds.iter().filter(|kind| observed.is_out_of_reach(kind)) {
        plan.narrowed.kinds.insert(kind.clone());
        plan.narrowed.namespaces.clone_from(&stored.namespaces);
    }
    for ((desired, verdict), digest) in desired.iter().zip(verdicts).zip(digests) {
        let id = desired.id();
        plan.widened.add(set, id);
        plan.narrowed.add(set, id);
        let Some(digest) = digest.clone() else { continue };
        let earlier = match verdict.prior() {
            Some(Prior::EarlierRun(live) | Prior::Replaced(live) | Prior::Terminating(live)) => {
                Some(live.meta.uid.clone())
            }
            Some(Prior::Nothing) => Some(String::new()),
            _ => None,
        };
        earlier.into_iter().for_each(|uid| plan.widened.record_job(id, JobRecord::Due(uid)));
        let record = match (verdict, stored.job(id)) {
            (Verdict::Dormant, Some(record)) => record.clone(),
            _ if verdict.survivor().is_some_and(|live| health::has_failed(&live.body())) => {
                JobRecord::Due(String::new())
            }
            _ => JobRecord::Ran(digest),
        };
        if matches!(verdict, Verdict::Dormant) {
            plan.widened.record_job(id, record.clone());
        }
        plan.narrowed.record_job(id, record);
    }
}

fn order_writes(
    desired: &[Desired],
    verdicts: Vec<Verdict>,
    digests: &[Option<String>],
    slots: &[Slot],
    departures: &mut Vec<Draft>,
    plan: &mut Plan,
) {
    let mut member_places = HashMap::new();
    let mut by_slot: BTreeMap<Slot, Vec<(usize, Draft)>> = BTreeMap::new();
    for (place, verdict) in verdicts.into_iter().enumerate().filter(|(_, verdict)| !matches!(verdict, Verdict::Dormant))
    {
        member_places.insert(place, plan.members.len());
        let (target, runs) = (desired[place].target.clone(), desired[place].runs());
        plan.members.push(Member { target, runs, live: verdict.survivor().cloned(), digest: digests[place].clone() });
        into_draft(verdict).into_iter().for_each(|draft| by_slot.entry(slots[place]).or_default().push((place, draft)));
    }
    let mut awaited_below = Wave::FOUNDATION;
    for (((wave, _), _), drafts) in by_slot {
        let blockers: HashSet<_> = drafts.iter().flat_map(|(_, draft)| &draft.blockers).collect();
        plan.phases.extend(pull_forward(departures, &blockers));
        let earlier = (0..slots.len()).filter(|place| (awaited_below..wave).contains(&slots[*place].0.0));
        let named = drafts.iter().flat_map(|(place, _)| desired[*place].links.depends_on.iter().copied());
        let waits_for = earlier.chain(named).filter_map(|place| member_places.get(&place).copied()).collect();
        plan.phases.push(Phase { waits_for, steps: drafts.into_iter().map(|(_, draft)| draft.step).collect() });
        awaited_below = wave;
    }
    let gates = plan.phases.iter().flat_map(|phase| &phase.waits_for).map(|place| &plan.members[*place]);
    plan.awaited =
        gates.chain(plan.members.iter().filter(|member| member.runs)).map(|member| member.target.id.clone()).collect();
}

/// Takes departing members out of their turn, as a phase of their own.
fn pull_forward(departures: &mut Vec<Draft>, blockers: &HashSet<&ObjectId>) -> Option<Phase> {
    let mut steps: Vec<_> =
        departures.extract_if(.., |draft| blockers.contains(&draft.step.target.id)).map(|draft| draft.step).collect();
    steps.iter_mut().for_each(|step| step.change.notes.push("goes early, since it blocks another change".into()));
    (!steps.is_empty()).then(|| Phase { steps, ..Phase::default() })
}

fn order_teardown(mut departures: Vec<Draft>, home: &str) -> Vec<Phase> {
    let blockers: Vec<_> = departures.iter().flat_map(|draft| draft.blockers.clone()).collect();
    let early = pull_forward(&mut departures, &blockers.iter().collect());
    let ids: Vec<_> = departures.iter().map(|draft| draft.step.target.id.clone()).collect();
    let directory = Directory::new(&ids);
    let (mut keys, mut follows) = (Vec::new(), vec![Vec::new(); ids.len()]);
    for (place, live) in departures.iter().filter_map(|draft| draft.step.operation.leaving()).enumerate() {
        let body = live.body();
        let (policy, _) = Policy::read(&live.id.kind, &body);
        // A container goes after its content in any case.
        let is_container = cascade::is_container(&live.id);
        let wave = if is_container { Wave::FOUNDATION } else { policy.wave(&live.id.kind, false) };
        keys.push((wave, order::teardown_rank(live, &body, home), !finalizers::forcible(live).is_empty()));
        let dependencies =
            policy.depends_on.iter().filter(|_| !is_container).filter_map(|named| directory.find(named, &live.id));
        dependencies.for_each(|dependency| follows[dependency].push(place));
    }
    // Any workload may be the controller that a finalizer waits for, whatever the waves say.
    let last_workloads =
        keys.iter().filter(|(_, rank, _)| *rank == TeardownRank::Workload).map(|(wave, ..)| *wave).max();
    let key = |(wave, rank, is_held): (Wave, TeardownRank, bool)| {
        let lift = last_workloads.filter(|_| is_held && rank == TeardownRank::NeedsController);
        (Reverse(wave.max(lift.unwrap_or(wave))), rank, Reverse(wave))
    };
    let keys: Vec<_> = keys.into_iter().map(key).collect();
    let mut phases: BTreeMap<_, Phase> = BTreeMap::new();
    for (level, draft) in order::level(&keys, &follows).into_iter().zip(departures) {
        phases.entry(level).or_default().steps.push(draft.step);
    }
    early.into_iter().chain(phases.into_values()).collect()
}
