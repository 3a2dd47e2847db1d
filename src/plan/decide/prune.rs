//! Pruning: a member that the template no longer has is destroyed, or released.

use serde_json::json;

use super::state::DecisionState;
use super::verdict::Draft;
use super::{retention, shared_crd};
use crate::kinds::cascade::Contents;
use crate::kinds::{namespace, workload};
use crate::model::{
    Action, Change, Checked, Found, HelmRelease, Live, Note, ObjectId, Owner, Rejection, Release, json,
};
use crate::plan::fingerprint::Fingerprint;
use crate::plan::guards::cascade_delete::{self, CascadeImpact};
use crate::plan::guards::pvc_in_use;
use crate::plan::question::SeenVersion;
use crate::plan::stack::handover;
use crate::plan::{Answers, Halt, Inputs, Operation, Question, ReleaseKey, Step, annotations, is_kept};
use crate::{diff, ssa};

/// Up to this many deletes each get a dry run. Of more, a real run dry-runs one for each kind and namespace, which
/// finds missing permissions and dead webhooks without doubling the work.
const ALWAYS_DRY_RUN: usize = 100;

pub fn decide(state: &DecisionState, member: &Found, answers: &Answers) -> Result<Draft, Halt> {
    let inputs = state.inputs;
    let live = &member.live;
    if inputs.options.disowns {
        let mut handovers = inputs.options.to_helm.iter().flat_map(|all| all.iter());
        let to_helm = handovers.find(|it| it.objects.contains(&live.id)).map(|it| Release::ToHelm(it.release.clone()));
        let reason = shared_crd::next_set(inputs, live, answers)?.or(Owner::successor(live).map(Release::TakenOver));
        return Ok(release(member, reason.or(to_helm).unwrap_or(Release::Disowned)));
    }
    if live.is_terminating() {
        return Ok(destroy(state, member, vec![Note::AlreadyTerminating], CascadeImpact::default()));
    }
    if let Some(reason) = shared_crd::next_set(inputs, live, answers)?.or_else(|| reason_to_release(state, live)) {
        return Ok(release(member, reason));
    }
    let impact = CascadeImpact::of(live, inputs, answers)?;
    if !impact.kept.is_empty() {
        return Ok(release(member, Release::HoldsKept(impact.kept)));
    }
    let mut notes = cascade_delete::check(&live.id, &impact, inputs.options)?;
    pvc_in_use::check(inputs, &state.pvc_users, live, answers)?;
    notes.extend(unavailable_apis(state, &live.id));
    notes.extend(retention::on_delete(inputs, live, answers)?);
    if !needs_dry_run(state, &live.id) {
        return Ok(destroy(state, member, notes, impact));
    }
    let answer = answers.one(Question::Delete(SeenVersion::new(&member.target, live)))?;
    let mut draft = destroy(state, member, notes, impact);
    let Err(error) = answer else {
        draft.step.change.checked = Checked::Server;
        return Ok(draft);
    };
    let refuses_dry_runs = matches!(error.rejection(), Rejection::WebhookRefusesDryRun(_));
    if error.is_conflict() || refuses_dry_runs || error.is_forbidden() && inputs.options.dry_run {
        return Ok(draft);
    }
    match error.dead_webhook().and_then(|name| state.webhooks.get(name)) {
        // A dead webhook whose configuration is pruned too.
        Some(configuration) if state.deletes(configuration) => draft.blockers.push(configuration.clone()),
        None if !error.is_denied() => {
            let problem = error.scrubbed(inputs.secrets).problem_with("delete", &live.id);
            return Err(problem.without_secrets_of(Some(live)).into());
        }
        // The earlier phases may well change admission's mind.
        _ => draft.step.change.notes.push(Note::RefusedForNow(inputs.secrets.scrub(error.message()))),
    }
    Ok(draft)
}

fn needs_dry_run(state: &DecisionState, id: &ObjectId) -> bool {
    let options = state.inputs.options;
    let pruned = &state.pruned;
    let previous = pruned[..pruned.partition_point(|other| other.live.id < *id)].last().map(|other| &other.live.id);
    let is_first_of_its_sort = previous.is_none_or(|other| other.kind != id.kind || other.namespace != id.namespace);
    options.dry_run || options.recheck || pruned.len() <= ALWAYS_DRY_RUN || is_first_of_its_sort
}

/// Kubernetes deletes no Namespace while an API server is down, unless its APIService goes first.
fn unavailable_apis(state: &DecisionState, id: &ObjectId) -> Option<Note> {
    if !id.kind.is_namespace() {
        return None;
    }
    let stale = &state.inputs.observed.discovery.stale_groups;
    let down: Vec<_> = stale.iter().filter(|group| !cascade_delete::prunes_api(state.inputs, group)).cloned().collect();
    if down.is_empty() { None } else { Some(Note::ApiUnavailable(down)) }
}

fn reason_to_release(state: &DecisionState, live: &Live) -> Option<Release> {
    if let Some(owner) = Owner::successor(live) {
        return Some(Release::TakenOver(owner));
    }
    if is_kept(live) {
        return Some(annotations::unclear_keep(live).map_or(Release::Kept, |key| Release::UnclearKeep(key.into())));
    }
    if let Some(new_set) = handover::new_set_of_hook(state.inputs, live) {
        return Some(Release::ChartMoved(new_set.name.clone()));
    }
    if is_skipped_crd(state.inputs, &live.id) {
        return Some(Release::CrdSkipped);
    }
    let contents = Contents::of(live)?;
    let inputs = state.inputs;
    // A delete of a set that others still need is refused by the cascade guard.
    let gives_way = !inputs.is_delete_command();
    let of_others = || if gives_way { inputs.stack.owners.first_among(&contents, inputs.set) } else { None };
    if let Some(staying) = state.staying_among(&contents).or_else(of_others) {
        return Some(Release::HoldsStaying(staying.clone()));
    }
    if live.id == ObjectId::of_namespace(&inputs.set.namespace) && !inputs.deletes_inventory() {
        return Some(Release::HoldsInventory);
    }
    namespace::is_protected(&live.id).then_some(Release::Protected)
}

/// A chart that skips its CRDs still needs them. Its record knows those that it renders no more.
fn is_skipped_crd(inputs: Inputs, id: &ObjectId) -> bool {
    let skips = |chart: &HelmRelease| {
        let Some(skipped) = &chart.skipped_crds else { return false };
        let record = inputs.observed.release_record(&ReleaseKey::Chart(chart.id.clone()));
        skipped.contains(&id.name) || record.and_then(|it| it.crds.as_ref()).is_some_and(|it| it.contains(&id.name))
    };
    id.kind.is_crd() && inputs.desired().charts().iter().any(skips)
}

fn destroy(state: &DecisionState, Found { target, live }: &Found, notes: Vec<Note>, impact: CascadeImpact) -> Draft {
    let mut change = Change { notes, ..Change::new(Action::Destroy, target) };
    let mut body = ssa::content(live, target);
    if state.inputs.options.bodies {
        change.delta = Some(diff::removal(body.clone(), &ssa::applied(live), state.inputs.secrets));
    }
    // Controllers churn metadata and scale; the rest is what the reviewer agreed to lose.
    let marks = json!({"kind": body["kind"], "metadata": json::remove(&mut body, &["metadata"])});
    json::remove(&mut body, workload::REPLICAS);
    json::remove(&mut body, &["status"]);
    let cascades_to: Vec<_> = [impact.foreign, impact.pvcs].iter().flatten().map(ToString::to_string).collect();
    let fingerprint = Fingerprint::new(&(&live.meta.uid, &body, cascades_to), &[&marks]);
    Step { change, target: target.clone(), operation: Operation::Destroy(live.clone()), fingerprint }.into()
}

fn release(Found { target, live }: &Found, reason: Release) -> Draft {
    let change = Change { notes: vec![Note::Released(reason)], ..Change::new(Action::Release, target) };
    let fingerprint = Fingerprint::new(&live.meta.uid, &[]);
    Step { change, target: target.clone(), operation: Operation::Release(live.clone()), fingerprint }.into()
}
