//! Verdicts to a plan: phases, waits, the inventory, and the checks that concern the whole.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::decide::{Draft, Planner, Verdict};
use super::order::{self, Directory, Rank, TeardownRank};
use super::policy::{Policy, Wave};
use super::{Inputs, JobRecord, Member, Operation, Phase, Plan, Prior, health, pods};
use crate::model::{Action, Checked, Live, ObjectId, Problem};

/// A desired object's wave and rank, and how many dependencies pushed it further back.
type Slot = ((Wave, Rank), usize);

pub fn assemble(planner: &mut Planner) -> Plan {
    let slots = slots(planner);
    let mut plan = Plan { webhooks: planner.webhooks.clone(), ..Plan::default() };
    plan.errors.extend(unmet_needs(planner, &slots));
    let inputs = planner.inputs;
    let mut verdicts: Vec<_> = std::mem::take(&mut planner.verdicts).into_iter().flatten().collect();
    record(planner, &verdicts, &mut plan);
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
    order_writes(planner, verdicts, &slots, &mut departures, &mut plan);
    plan.teardown = order_teardown(departures, &inputs.set.namespace);
    for (place, phase) in plan.phases.iter_mut().chain(&mut plan.teardown).enumerate() {
        phase.steps.sort_by(|a, b| (a.change.action, &a.target.id).cmp(&(b.change.action, &b.target.id)));
        phase.steps.iter_mut().for_each(|step| step.change.phase = place + 1);
    }
    check_whole(inputs, &mut plan);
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
        keys.push((desired.policy.wave(&id.kind, installing), order::rank(&id.kind)));
        let namespace = id.namespace.as_deref().and_then(|name| planner.places.get(&ObjectId::of_namespace(name)));
        let leaders = (desired.links.depends_on.iter().chain(&desired.links.restart_on))
            .chain(namespace)
            .chain(planner.definitions.get(&id.kind))
            .chain(verdict.draft().into_iter().flat_map(|draft| &draft.after));
        follows.push(leaders.copied().collect());
    }
    order::level(&keys, &follows)
}

/// A wave waits for the Pods of the one before, so those must not need anything that it has yet to create.
fn unmet_needs(planner: &Planner, slots: &[Slot]) -> Vec<Problem> {
    let wave = |place: usize| slots[place].0.0;
    let verdict = |place: usize| planner.verdicts[place].as_ref();
    let last = (0..slots.len()).map(wave).max();
    let mut problems = Vec::new();
    for (place, desired) in planner.inputs.desired.iter().enumerate() {
        if Some(wave(place)) == last
            || desired.id().kind.kind == "CronJob"
            || verdict(place).and_then(Verdict::draft).is_none()
        {
            continue;
        }
        for need in pods::needs(&desired.body, desired.id().namespace.as_deref())
            .into_iter()
            .collect::<std::collections::BTreeSet<_>>()
        {
            let is_late = |other: &usize| {
                wave(*other) > wave(place) && matches!(verdict(*other).and_then(Verdict::prior), Some(Prior::Nothing))
            };
            if planner.places.get(&need).is_some_and(is_late)
                && !planner.inputs.observed.labelled.contains_key(&need)
                && need.name != "default"
            {
                let problem = desired
                    .problem(format!("{} needs {need}, which does not exist and comes in a later wave", desired.id()));
                problems.push(problem.hint(format!("give {need} an earlier kubeplan.dev/wave")));
            }
        }
    }
    problems
}

/// Works out the parent during and after the run.
fn record(planner: &Planner, verdicts: &[Verdict], plan: &mut Plan) {
    let Inputs { set, observed, desired, .. } = planner.inputs;
    let stored = observed.inventory.clone().unwrap_or_default();
    plan.widened = stored.clone();
    planner.departing.iter().for_each(|found| plan.widened.add(set, &found.live.id));
    for kind in stored.kinds.iter().filter(|kind| observed.is_out_of_reach(kind)) {
        plan.narrowed.kinds.insert(kind.clone());
        plan.narrowed.namespaces.clone_from(&stored.namespaces);
    }
    for (desired, verdict) in desired.iter().zip(verdicts) {
        let id = desired.id();
        plan.widened.add(set, id);
        plan.narrowed.add(set, id);
        let Some(digest) = planner.job_digest(desired) else { continue };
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
        plan.narrowed.record_job(id, record);
    }
}

fn order_writes(
    planner: &Planner,
    verdicts: Vec<Verdict>,
    slots: &[Slot],
    departures: &mut Vec<Draft>,
    plan: &mut Plan,
) {
    let desired = planner.inputs.desired;
    let mut member_places = HashMap::new();
    let mut by_slot: BTreeMap<Slot, Vec<(usize, Draft)>> = BTreeMap::new();
    for (place, verdict) in verdicts.into_iter().enumerate().filter(|(_, verdict)| !matches!(verdict, Verdict::Dormant))
    {
        member_places.insert(place, plan.members.len());
        let (target, runs) = (desired[place].target.clone(), desired[place].runs());
        plan.members.push(Member {
            target,
            runs,
            live: verdict.survivor().cloned(),
            digest: planner.job_digest(&desired[place]),
        });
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
    for (place, draft) in departures.iter().enumerate() {
        let (Operation::Destroy(live) | Operation::Release(live)) = &draft.step.operation else { continue };
        let (key, depends_on) = teardown_key(live, home);
        keys.push(key);
        // A container goes after its content in any case.
        let dependencies = depends_on.iter().filter(|_| !super::cascade::is_container(&live.id));
        dependencies
            .filter_map(|named| directory.find(named, &live.id))
            .for_each(|dependency| follows[dependency].push(place));
    }
    let mut phases: BTreeMap<_, Phase> = BTreeMap::new();
    for (level, draft) in order::level(&keys, &follows).into_iter().zip(departures) {
        phases.entry(level).or_default().steps.push(draft.step);
    }
    early.into_iter().chain(phases.into_values()).collect()
}

fn teardown_key(live: &Live, home: &str) -> ((Reverse<Wave>, TeardownRank), Vec<ObjectId>) {
    let body = live.body();
    let (policy, _) = Policy::read(&live.id.kind, &body);
    let wave =
        if super::cascade::is_container(&live.id) { Wave::FOUNDATION } else { policy.wave(&live.id.kind, false) };
    ((Reverse(wave), order::teardown_rank(live, &body, home)), policy.depends_on)
}

fn check_whole(inputs: Inputs, plan: &mut Plan) {
    let Inputs { set, observed, options, desired, .. } = inputs;
    let home = ObjectId::of_namespace(&set.namespace);
    if !observed.namespace_exists && !desired.is_empty() && !desired.iter().any(|desired| *desired.id() == home) {
        plan.creates_namespace = options.create_namespace;
        let problem = Problem::new(format!("the namespace {} does not exist", set.namespace));
        plan.errors.extend(
            (!options.create_namespace)
                .then(|| problem.hint("add --create-namespace, or add its Namespace to the template")),
        );
    }
    // A dry run may go on with a partial view. A sync can do without a kind whose server is down, but a delete
    // would take the parent, and with it the only way to find those members again.
    let is_fatal = !options.dry_run && (!observed.forbidden.is_empty() || desired.is_empty());
    if is_fatal { &mut plan.errors } else { &mut plan.warnings }.extend(observed.blind_spots());
    if let Some(limit) = options.max_deletes.filter(|limit| plan.losses() > *limit) {
        let problem =
            Problem::new(format!("the plan would delete {} objects, and --max-deletes is {limit}", plan.losses()));
        plan.errors.push(problem.hint("check that the template is complete, or raise --max-deletes"));
    }
    let unchecked = plan.steps().filter(|step| {
        step.change.checked == Checked::None
            && matches!(step.change.action, Action::Create | Action::Update | Action::Replace)
    });
    if let count @ 1.. = unchecked.count() {
        let message =
            format!("{count} of the changes were not checked by the server; their diffs are computed locally");
        plan.warnings.push(Problem::new(message));
    }
}
