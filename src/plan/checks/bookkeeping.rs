//! Dry runs of the writes that are no steps of a plan: those of the Lease and of the inventory.

use jiff::Timestamp;

use crate::model::{Action, ApiError, Checked, Code, ObjectId, Problem, Rejection};
use crate::plan::question::SeenVersion;
use crate::plan::{Answers, Halt, Inputs, Inventory, Plan, Question};

/// Refuses a plan that the server would not let begin or end. Returns a warning if it could not tell.
pub fn dry_run(inputs: Inputs, plan: &Plan, answers: &Answers) -> Result<Option<Problem>, Halt> {
    let Inputs { set, observed, .. } = inputs;
    let home = ObjectId::of_namespace(&set.namespace);
    let home_action = plan.steps().find(|step| step.target.id == home).map(|step| step.change.action);
    let writes = plan.must_write() || inputs.goal.is_delete() && observed.inventory.is_some();
    if !writes || !observed.namespace_exists || home_action == Some(Action::Create) {
        return Ok(None);
    }
    let lease = Inventory::lease(set);
    let inventory = Inventory::target(set);
    let take_lock = Question::Create(lease.clone(), Inventory::lease_body(set, Default::default()).into());
    let (verb, write) = if !inputs.goal.is_delete() {
        let body = plan.inventory_during.body(set, Timestamp::UNIX_EPOCH);
        ("update the inventory", Some(Question::Apply(inventory.clone(), body.into())))
    } else if inputs.deletes_inventory() && home_action != Some(Action::Destroy) {
        answers.require([take_lock.clone(), Question::Get(inventory.clone())])?;
        let stored = answers.one(Question::Get(inventory.clone()))?.unwrap_or_default();
        ("delete", stored.map(|stored| Question::Delete(SeenVersion::new(&inventory, stored))))
    } else {
        ("delete", None)
    };
    answers.require(write.iter().chain([&take_lock]).cloned())?;

    let mut refusals = Vec::new();
    // Admission can refuse before the server notices that a run holds the Lease, and so its share of a quota.
    if let Err(error) = answers.one(take_lock)?
        && stands(error, plan)
        && (error.is_forbidden() || !matches!(answers.one(Question::Get(lease.clone()))?, Ok(Some(_))))
    {
        refusals.push(error.problem_with("take the lock", &lease.id));
    }
    if let Some(write) = write
        && let Err(error) = answers.one(write)?
        && stands(error, plan)
    {
        refusals.push(error.problem_with(verb, &inventory.id));
    }
    if !inputs.options.dry_run || refusals.iter().any(|problem| problem.code != Code::Forbidden) {
        return if refusals.is_empty() { Ok(None) } else { Err(Halt::Refuse(refusals)) };
    }
    // A read-only user has been told already that nothing is checked.
    let may_write = plan.is_empty() || plan.steps().any(|step| step.change.checked != Checked::None);
    let warning = if may_write { refusals.into_iter().next() } else { None };
    Ok(warning
        .map(|problem| Problem { code: Code::Unchecked, ..problem }.about("this user could not execute the plan")))
}

/// Whether the real write would fail too.
fn stands(error: &ApiError, plan: &Plan) -> bool {
    match error.rejection() {
        Rejection::WebhookDown(name) => !plan.webhooks.contains_key(name),
        // A delete goes without the lock there, and a sync is refused for its objects.
        Rejection::NamespaceTerminating => false,
        Rejection::NamespaceNotReady | Rejection::WebhookRefusesDryRun(_) => false,
        _ => !error.is_conflict(),
    }
}
