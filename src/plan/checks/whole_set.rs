//! What the set lacks before a run, and what the run leaves unknown or undone. None of it needs the server's answers.

use crate::model::{Checked, Code, GroupKind, Live, ObjectId, PART_OF, Problem, Unlistable};
use crate::plan::decide::{Decision, ReleaseRuns};
use crate::plan::desired::PerDesired;
use crate::plan::fields::{immutable, manual_edits};
use crate::plan::observed::unlistable;
use crate::plan::{HELMFILE_STACK, Inputs, Plan, Prior, ReleaseKey};
use crate::ssa::Takeover;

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
        problems.push(unlistable(kind, why));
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
