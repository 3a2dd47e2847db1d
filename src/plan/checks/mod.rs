//! The errors and warnings that concern more than one object. The guards of `docs/safety.md` are in `guards/`.

pub mod adoption;
pub mod bookkeeping;
pub mod dependents;
pub mod quotas;
pub mod renamed_secrets;

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::kinds::references::{self, Reference};
use crate::kinds::{rbac, secret, service};
use crate::model::kind::CRON_JOB;
use crate::model::words::some_of;
use crate::model::{Checked, Code, GroupKind, Live, ObjectId, PART_OF, Problem, Unlistable, json};
use crate::plan::decide::{Decision, ReleaseRuns};
use crate::plan::desired::PerDesired;
use crate::plan::fields::{immutable, manual_edits};
use crate::plan::schedule::{Order, Stage};
use crate::plan::{
    Answers, Apply, DesiredObjects, HELMFILE_STACK, Halt, Inputs, Operation, Plan, Prior, Question, ReleaseKey, Step,
    graph,
};
use crate::ssa::Takeover;

/// A wave waits for the Pods of the one before, and a release for those of its hooks. So those Pods must not need
/// anything that is created after that wait.
pub fn unmet_needs(inputs: Inputs, decisions: &PerDesired<Decision>, order: &Order) -> Vec<Problem> {
    let objects = inputs.desired();
    let slots = &order.slots;
    let last = slots.iter().map(|slot| slot.wave).max();
    let mut problems = Vec::new();
    for (index, desired) in objects.iter_enumerated() {
        let id = desired.id();
        let slot = slots[index];
        let is_hook_to_run = matches!(slot.stage, Stage::PreHook(_) | Stage::PostHook(_)) && desired.runs();
        // By name alone: an operator's own CronJob starts no Pod at once either.
        let is_awaited = is_hook_to_run || Some(slot.wave) != last && (desired.runs() || !desired.is_hook());
        if !is_awaited || id.kind.kind == CRON_JOB.name || decisions[index].verdict.draft().is_none() {
            continue;
        }
        let references = references::of_pods(&desired.body, id.namespace.as_deref());
        for Reference { id: need, part, .. } in BTreeSet::from_iter(references.into_iter().filter(|it| !it.is_optional))
        {
            let provides = |body: &Value| {
                part.as_ref().is_none_or(|key| references::has_part(body, key))
                    || secret::is_service_account_token(&need.kind, body)
            };
            // A hook that does not run provides nothing.
            let mut writers = Vec::from_iter(objects.hooks_named(&need).iter().copied().chain(objects.find(&need)));
            writers.retain(|other| decisions[*other].verdict.draft().is_some() && provides(&objects[*other].body));
            let live =
                writers.iter().find_map(|other| decisions[*other].verdict.staying()).or(inputs.observed.live(&need));
            let Some(other) = writers.iter().copied().min_by_key(|other| slots[*other]) else { continue };
            let is_unknown = inputs.observed.is_forbidden(&need) || need.name == "default";
            if is_unknown || inputs.options.is_base || live.is_some_and(|live| provides(&live.body())) {
                continue;
            }
            let is_of_release = objects[other].release_key() == desired.release_key();
            let follows_hook = is_hook_to_run && is_of_release && slots[other] > slot;
            if slots[other].wave > slot.wave || follows_hook {
                let missing = match (&part, live) {
                    (Some(key), Some(_)) => format!("the key {key} of {need}"),
                    _ => need.to_string(),
                };
                let when = if follows_hook { "after this hook" } else { "in a later wave" };
                let message = format!("{id} needs {missing}, which does not exist and comes {when}");
                let earlier = if objects[other].is_hook() {
                    "a lower helm.sh/hook-weight"
                } else {
                    "an earlier kubeplan.dev/wave"
                };
                problems.push(desired.problem(Code::UnmetDependency, message).hint(format!("give {need} {earlier}")));
            }
        }
    }
    problems.dedup();
    problems
}

/// A kind that the cluster does not serve is a mistake, unless a hook Job runs before its object is applied.
pub fn unknown_kinds(inputs: Inputs, decisions: &PerDesired<Decision>, order: &Order) -> Vec<Problem> {
    let steps =
        || inputs.desired().iter().zip(&order.slots).zip(decisions).filter(|(_, it)| it.verdict.draft().is_some());
    let first_job = steps().filter(|((it, _), _)| it.is_hook() && it.runs()).map(|((_, slot), _)| slot).min();
    let too_early = steps().filter(|((_, slot), _)| first_job.is_none_or(|job| job >= slot));
    too_early.filter_map(|((desired, _), _)| desired.unknown_kind.clone()).collect()
}

/// The releases that go without their delete hooks.
pub fn missing_delete_hooks(inputs: Inputs, runs: &ReleaseRuns) -> Vec<Problem> {
    let all = inputs.desired();
    let mut warnings = Vec::new();
    let records = inputs.observed.release_records();
    for (name, _) in records.filter(|(key, record)| record.has_delete_hooks && !runs.contains_key(key)) {
        // Plain manifests stay in the set without their hooks.
        let is_leaving = inputs.goal.is_delete() || *name != ReleaseKey::Manifests;
        let has_moved = inputs.other_set_of_release(name).is_some();
        if !is_leaving || has_moved || inputs.options.no_hooks || all.other_records.contains_key(name) {
            continue;
        }
        let reason = if inputs.goal.is_rollback() {
            "a rollback runs none"
        } else if all.releases.contains_key(name) {
            "some of its objects stay"
        } else {
            "neither a template nor a revision has them"
        };
        let message = format!("the delete hooks of the release {name} are skipped, since {reason}");
        let hint = "to run one by hand, take it from `helm template`";
        warnings.push(Problem::new(Code::HooksSkipped, message).hint(hint));
    }
    warnings
}

/// Each Service is checked against those that exist; this checks them against each other.
pub fn address_conflicts(objects: &DesiredObjects, decisions: &PerDesired<Decision>) -> Vec<Problem> {
    let mut first_to_ask = HashMap::new();
    let mut follows = PerDesired::new();
    let mut problems = Vec::new();
    for (desired, decision) in objects.iter().zip(decisions) {
        let addresses = service::allocations(&desired.body);
        follows.push(match decision.verdict.draft() {
            Some(draft) if !addresses.is_empty() => draft.after.clone(),
            _ => Vec::new(),
        });
        for address in addresses {
            let first: &ObjectId = first_to_ask.entry(address).or_insert(desired.id());
            if first != desired.id() {
                let message = format!("{first} and {} both ask for {address}", desired.id());
                problems.push(desired.problem(Code::AddressConflict, message).hint("give one of them another"));
            }
        }
    }
    if let Some(cycle) = graph::cycle(&follows) {
        let ids: Vec<_> = cycle.iter().map(|index| objects[*index].id()).collect();
        let message = format!("{} wait for one another's port or address", some_of(&ids));
        let hint = "move one of them to a free one in a sync of its own";
        problems.push(objects[cycle[0]].problem(Code::AddressConflict, message).hint(hint));
    }
    problems
}

/// The inventory and the lock need the set's namespace.
pub fn missing_namespace(inputs: Inputs) -> Option<Problem> {
    let id = ObjectId::of_namespace(&inputs.set.namespace);
    let will_be_created = inputs.desired().has(&id) || inputs.stack.earlier.creates(&id);
    if inputs.observed.namespace_exists || inputs.goal.is_delete() || will_be_created {
        return None;
    }
    let problem = Problem::new(Code::NamespaceMissing, format!("the namespace {} does not exist", id.name));
    Some(problem.object(&id).hint("add --create-namespace, or add its Namespace to the template"))
}

/// What is in a terminating Namespace is about to vanish, however healthy it looks.
pub fn terminating_namespaces(inputs: Inputs) -> Vec<Problem> {
    let mut problems = Vec::new();
    for name in &inputs.observed.terminating_namespaces {
        if inputs.stack.earlier.creates(&ObjectId::of_namespace(name)) {
            continue;
        }
        let message = format!("the namespace {name} is terminating, and the template's objects go with it");
        let hint = "wait until it is gone, create it again, and run again";
        problems.push(Problem::new(Code::NamespaceMissing, message).object(&ObjectId::of_namespace(name)).hint(hint));
    }
    problems
}

/// A dry run may go on with a partial view, and a sync can do without a kind that is not served for now. A delete
/// cannot, since it takes the inventory, and with it the only way to find those members again.
pub fn unknown_members(inputs: Inputs, plan: &mut Plan) {
    let Inputs { goal, observed, options, .. } = inputs;
    let forbidden = if options.dry_run { &mut plan.warnings } else { &mut plan.errors };
    forbidden.extend(observed.forbidden_kinds());
    for (kind, why) in observed.unlistable_kinds() {
        let defines_it = |live: &Live| live.id.kind.is_crd() && GroupKind::defined_by(&live.body()) == *kind;
        if plan.steps().filter_map(|step| step.operation.deleted()).any(defines_it) {
            continue;
        }
        let is_error = goal.is_delete() && !options.dry_run && why != Unlistable::CrdUnknown;
        let problems = if is_error { &mut plan.errors } else { &mut plan.warnings };
        problems.push(super::observed::unlistable(kind, why));
    }
}

/// A set may move from one Stack to another, but two that both have it would overwrite each other.
pub fn other_stack(inputs: Inputs) -> Option<Problem> {
    let stored = inputs.observed.inventory.as_ref()?.stack.as_ref()?;
    let membership = inputs.stack.membership.as_ref()?;
    let message = format!("the set {} was last synced by the Stack {}", inputs.set, stored.name);
    let hint = "remove it from that Stack, or give it another name here";
    // `import` makes a Stack of a helmfile, to take its place.
    (stored.name != membership.name && stored.name != HELMFILE_STACK)
        .then(|| Problem::new(Code::OtherStack, message).hint(hint))
}

/// Objects with our label that we did not apply, such as one restored from a backup. They are never pruned.
pub fn labelled_by_others(inputs: Inputs) -> Vec<Problem> {
    let mut warnings = Vec::new();
    for (id, found) in &inputs.observed.labelled {
        if found.live.our_entry().is_none() && !found.live.may_inherit_labels() && !inputs.stays(&found.live) {
            let message = format!("{id} has this set's label, but kubeplan did not apply it, so it is left alone");
            let hint = format!("delete it yourself, remove its label {PART_OF}, or add it to the template");
            warnings.push(Problem::new(Code::NotAMember, message).object(id).hint(hint));
        }
    }
    warnings
}

pub fn unchecked_changes(plan: &Plan) -> Option<Problem> {
    let count = plan.steps().filter(|step| step.apply().is_some() && step.change.checked == Checked::None).count();
    let message = format!("{count} of the changes were not checked by the server; their diffs are computed locally");
    (count > 0).then(|| Problem::new(Code::Unchecked, message))
}

/// How the members that stay will still differ from a fresh install of the template.
pub fn remaining_differences(inputs: Inputs, decisions: &PerDesired<Decision>) -> Vec<Problem> {
    let mut warnings = Vec::new();
    let nothing = Takeover::default();
    let all = inputs.desired().iter().zip(decisions);
    for (desired, Decision { verdict, .. }) in all.filter(|(it, _)| !it.is_hook() && it.hold.is_none()) {
        let Some(live) = verdict.staying() else { continue };
        let takeover = if let Some(Prior::Updated(update)) = verdict.prior() { &update.takeover } else { &nothing };
        warnings.extend(manual_edits::warnings(desired, live, takeover, inputs.secrets));
        warnings.extend(immutable::retained_warning(desired, live));
    }
    warnings
}

/// Warns of a plan that takes away the rights of the user who runs it.
pub fn own_access(inputs: Inputs, plan: &Plan, answers: &Answers) -> Result<Vec<Problem>, Halt> {
    let steps: Vec<_> = plan.steps().filter(|step| may_remove_access(step)).collect();
    if steps.is_empty() {
        return Ok(Vec::new());
    }
    let Ok(Some(review)) = answers.one(Question::User)? else { return Ok(Vec::new()) };
    let user = &review.body()["status"]["userInfo"];
    if rbac::needs_no_binding(user) {
        return Ok(Vec::new());
    }
    let members = inputs.observed.live_members().filter(|live| rbac::is_binding(&live.id.kind));
    let own_bindings: Vec<&Live> = members.filter(|live| rbac::binds_user(&live.id, &live.body(), user)).collect();
    let mut warnings = Vec::new();
    for Step { target, operation, change, .. } in steps {
        let id = &target.id;
        let is_own_binding = own_bindings.iter().any(|binding| binding.id == *id);
        let is_own_role = own_bindings.iter().any(|binding| {
            rbac::binds_role(&binding.body(), id)
                && id.namespace.iter().all(|it| binding.id.namespace.as_ref() == Some(it))
        });
        let removes_access = match operation {
            Operation::Apply(Apply { prior: Prior::Updated(_), body, .. }) => {
                is_own_binding && !rbac::binds_user(id, body, user)
            }
            _ => is_own_binding || is_own_role || rbac::is_user(id, user),
        };
        if removes_access {
            let name = json::text(&user["username"]);
            let verb = change.action.name();
            let message = format!("{name} runs this plan with rights from {id}, and the plan would {verb} that");
            let hint = "the run may fail from that step on, and be unable to put it back; to keep it, annotate it with \
                        kubeplan.dev/keep: \"true\" and manage it in another set";
            warnings.push(Problem::new(Code::OwnAccess, message).object(id).hint(hint));
        }
    }
    Ok(warnings)
}

fn may_remove_access(step: &Step) -> bool {
    let kind = &step.target.id.kind;
    let edits_subjects = rbac::is_binding(kind) && step.change.edited_paths().any(|path| path.starts_with("/subjects"));
    rbac::grants_access(kind) && (step.operation.deleted().is_some() || edits_subjects)
}
