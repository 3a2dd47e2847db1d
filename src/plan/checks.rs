//! The errors and warnings that concern more than one object.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::annotations::Wave;
use super::decide::{Planner, Verdict};
use super::{Desired, Inputs, Operation, Plan, Prior, cascade, order};
use crate::kinds::service;
use crate::kinds::workload;
use crate::model::{Action, Checked, Code, Live, ObjectId, PART_OF, Problem};

/// A wave waits for the Pods of the one before, so those must not need anything that it has yet to create.
pub fn unmet_needs(planner: &Planner, waves: &[Wave]) -> Vec<Problem> {
    let wave = |place: usize| waves[place];
    let verdict = |place: usize| planner.verdicts[place].as_ref();
    let last = waves.iter().copied().max();
    let mut problems = Vec::new();
    for (place, desired) in planner.inputs.desired.iter().enumerate() {
        if Some(wave(place)) == last
            || desired.id().kind.kind == "CronJob"
            || verdict(place).and_then(Verdict::draft).is_none()
        {
            continue;
        }
        for need in
            workload::needs(&desired.body, desired.id().namespace.as_deref()).into_iter().collect::<BTreeSet<_>>()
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

/// Each Service is checked against those that exist; this checks them against each other.
pub fn address_clashes(planner: &Planner) -> Vec<Problem> {
    let desired = planner.inputs.desired;
    let (mut askers, mut problems) = (HashMap::new(), Vec::new());
    for one in desired {
        for address in service::allocations(&one.body) {
            let first: &ObjectId = askers.entry(address).or_insert(one.id());
            if first != one.id() {
                let problem = one.problem(format!("{first} and {} both ask for {address}", one.id()));
                problems.push(problem.hint("give one of them another"));
            }
        }
    }
    let leaders = |(one, verdict): (&Desired, &Option<Verdict>)| {
        let draft = verdict.as_ref().and_then(Verdict::draft).filter(|_| service::asks_for_any(&one.body));
        draft.map(|draft| draft.after.clone()).unwrap_or_default()
    };
    if let Some(cycle) = order::cycle(&desired.iter().zip(&planner.verdicts).map(leaders).collect::<Vec<_>>()) {
        let ids: Vec<_> = cycle.iter().map(|place| desired[*place].id()).collect();
        let message = format!("{} wait for one another's port or address", cascade::some_of(&ids));
        problems.push(desired[cycle[0]].problem(message).hint("move one of them to a free one in a sync of its own"));
    }
    problems
}

pub fn whole(inputs: Inputs, plan: &mut Plan) {
    let Inputs { set, observed, options, desired, .. } = inputs;
    let home = ObjectId::of_namespace(&set.namespace);
    if !observed.namespace_exists && !desired.is_empty() && !desired.iter().any(|desired| *desired.id() == home) {
        plan.creates_namespace = options.create_namespace;
        let problem = Problem::new(Code::Rejected, format!("the namespace {} does not exist", set.namespace));
        plan.errors.extend(
            (!options.create_namespace)
                .then(|| problem.hint("add --create-namespace, or add its Namespace to the template")),
        );
    }
    // A dry run may go on with a partial view. A sync can do without a kind whose server is down, but a delete
    // would take the parent, and with it the only way to find those members again.
    let is_fatal = !options.dry_run && (!observed.forbidden.is_empty() || desired.is_empty());
    if is_fatal { &mut plan.errors } else { &mut plan.warnings }.extend(observed.blind_spots());
    plan.errors.extend(collected_with_their_owners(plan));
    plan.warnings.extend(unproven(inputs));
    if let Some(limit) = options.max_deletes.filter(|limit| plan.losses() > *limit) {
        let problem = Problem::new(
            Code::Rejected,
            format!("the plan would delete {} objects, and --max-deletes is {limit}", plan.losses()),
        );
        plan.errors.push(problem.hint("check that the template is complete, or raise --max-deletes"));
    }
    let unchecked = plan.steps().filter(|step| {
        step.change.checked == Checked::None
            && matches!(step.change.action, Action::Create | Action::Update | Action::Replace)
    });
    if let count @ 1.. = unchecked.count() {
        let message =
            format!("{count} of the changes were not checked by the server; their diffs are computed locally");
        plan.warnings.push(Problem::new(Code::Rejected, message));
    }
}

/// Objects that are to stay, but that the garbage collector would take with a deleted owner.
fn collected_with_their_owners(plan: &Plan) -> Vec<Problem> {
    let deleted: HashMap<_, _> =
        plan.steps().filter_map(|step| step.operation.deleted()).map(|live| (&live.meta.uid, &live.id)).collect();
    let edits_owners = |id: &ObjectId| {
        let mut edits = plan
            .steps()
            .filter(|step| step.target.id == *id)
            .flat_map(|step| &step.change.delta)
            .flat_map(|delta| &delta.patch.0);
        edits.any(|edit| edit.path().as_str().starts_with("/metadata/ownerReferences"))
    };
    let released = plan
        .steps()
        .filter(|step| matches!(step.operation, Operation::Release(_)))
        .filter_map(|step| step.operation.leaving());
    let problem = |live: &Live| {
        let owners =
            live.meta.owner_references.iter().map(|owner| deleted.get(&owner.uid)).collect::<Option<Vec<_>>>()?;
        let message = format!(
            "{} is to stay, but Kubernetes would delete it with its owner {}",
            live.id,
            owners.first().filter(|_| !edits_owners(&live.id))?
        );
        Some(
            Problem::new(Code::Rejected, message)
                .hint("remove its metadata.ownerReferences first, for example with `kubectl edit`"),
        )
    };
    plan.members.iter().filter_map(|member| member.live.as_ref()).chain(released).filter_map(problem).collect()
}

/// Objects with our label that we did not apply, such as one restored from a backup. They are never deleted.
fn unproven(Inputs { observed, desired, .. }: Inputs) -> Vec<Problem> {
    let desired: HashSet<_> = desired.iter().map(Desired::id).collect();
    let labelled = observed.labelled.values().map(|found| &found.live);
    let strays =
        labelled.filter(|live| live.our_entry().is_none() && !live.may_inherit_labels() && !desired.contains(&live.id));
    let warning = |live: &Live| {
        let problem = Problem::new(
            Code::Rejected,
            format!("{} has this set's label, but kubeplan did not apply it, so it is left alone", live.id),
        );
        problem.hint(format!("delete it yourself, remove its label {PART_OF}, or add it to the template"))
    };
    strays.map(warning).collect()
}
