//! ResourceQuotas over a whole plan. A dry run checks one object, and writes that fit one by one may not fit together.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::kinds::quota;
use crate::model::kind::PVC;
use crate::model::words::some_of;
use crate::model::{Action, Code, Live, Note, ObjectId, Problem, Quantity, Query, Resource};
use crate::plan::checks::dependents::FEW_NAMESPACES;
use crate::plan::decide::{Decisions, Draft, Prerequisite, Verdict};
use crate::plan::{Answers, DesiredIndex, Halt, Inputs, Inventory, Prior, Question};

/// Puts first the steps that make room, and refuses what has none. Quotas that the user may not list are left to the
/// dry runs.
pub fn fit(inputs: Inputs, decisions: &mut Decisions, answers: &Answers) -> Result<(), Halt> {
    if !decisions.refusals.is_empty() {
        return Ok(());
    }
    for live in quotas(inputs, decisions, answers)? {
        let body = live.body();
        for (name, limit) in quota::limits(&body) {
            let growth = growth(inputs, decisions, &live.id, name);
            let needed = growth.total + quota::used(&body, name);
            if growth.writes.is_empty() || needed <= limit {
                continue;
            }
            let mut first = Vec::from_iter(room(inputs, decisions, &live.id, name, needed, limit));
            // Revisions go before any member does.
            if !matches!(first[..], [Prerequisite::Applied(..)])
                && live.id.namespace.as_ref() == Some(&inputs.set.namespace)
                && quota::counts(name, &Resource::secrets())
                && let revisions @ 1.. = revision_secrets(inputs, answers)?
            {
                let rest = needed - Quantity::whole(revisions);
                first = if rest <= limit {
                    vec![Prerequisite::FewerRevisions]
                } else {
                    let more = room(inputs, decisions, &live.id, name, rest, limit);
                    more.map_or(Vec::new(), |more| vec![Prerequisite::FewerRevisions, more])
                };
            }
            if first.is_empty() {
                let ids = some_of(&Vec::from_iter(growth.writes.iter().map(|index| inputs.desired()[*index].id())));
                let message = format!("{} allows {limit} of {name}, and with {ids} it comes to {needed}", live.id);
                let problem = Problem::new(Code::QuotaExceeded, message).object(&live.id);
                decisions.refusals.push(problem.hint("raise the quota, or ask for less"));
            }
            for index in growth.writes {
                for prerequisite in &first {
                    if let Verdict::Change(draft) = &mut decisions.desired[index].verdict {
                        draft.require(prerequisite.clone());
                    }
                }
            }
        }
    }
    Ok(())
}

/// How many Secrets the set's history takes up. It gives them up when members need their share of a quota.
pub fn revision_secrets(inputs: Inputs, answers: &Answers) -> Result<usize, Halt> {
    Ok(answers.many(Question::List(Query::history(inputs.set)))?.map_or(0, |secrets| secrets.len()))
}

/// Those of the namespaces where two or more writes may use one up.
fn quotas<'a>(inputs: Inputs, decisions: &Decisions, answers: &'a Answers) -> Result<Vec<&'a Live>, Halt> {
    let mut writes: BTreeMap<_, usize> = BTreeMap::new();
    for (_, draft) in drafts(decisions) {
        let id = &draft.step.target.id;
        let may_grow = draft.step.change.action == Action::Create || quota::is_measured(&id.kind);
        if may_grow && let Some(namespace) = &id.namespace {
            *writes.entry(namespace).or_default() += 1;
        }
    }
    // The inventory is one more ConfigMap.
    if inputs.observed.inventory.is_none() {
        writes.entry(&inputs.set.namespace).and_modify(|count| *count += 1);
    }
    writes.retain(|_, count| *count > 1);
    let list = |namespace: Option<&str>| Question::List(Query::new(&Resource::quotas(), namespace));
    if writes.len() > FEW_NAMESPACES
        && let Ok(all) = answers.many(list(None))?
    {
        let is_written_to = |live: &&Live| live.id.namespace.as_ref().is_some_and(|it| writes.contains_key(it));
        return Ok(all.iter().filter(is_written_to).collect());
    }
    answers.require(writes.keys().map(|namespace| list(Some(namespace))))?;
    let mut found = Vec::new();
    for namespace in writes.keys() {
        found.extend(answers.many(list(Some(namespace)))?.unwrap_or_default());
    }
    Ok(found)
}

/// A hook's object may be gone again before the next one comes.
fn drafts(decisions: &Decisions) -> impl Iterator<Item = (DesiredIndex, &Draft)> {
    let all = decisions.desired.iter_enumerated().filter_map(|(index, it)| Some((index, it.verdict.draft()?)));
    all.filter(|(_, draft)| draft.step.change.hook.is_none())
}

#[derive(Default)]
struct Growth {
    /// Less what is destroyed early anyway.
    total: Quantity,
    writes: Vec<DesiredIndex>,
}

fn growth(inputs: Inputs, decisions: &Decisions, quota: &ObjectId, name: &str) -> Growth {
    let mut growth = Growth::default();
    for (index, Draft { step, .. }) in drafts(decisions) {
        let Some(apply) = step.apply() else { continue };
        if step.target.id.namespace != quota.namespace || !quota::counts(name, &step.target.resource) {
            continue;
        }
        let old = match &apply.prior {
            // It may exist, and then is counted already.
            Prior::Nothing if step.change.action != Action::Create => continue,

            Prior::Nothing => Quantity::default(),
            Prior::Updated(update) => quota::usage(name, &update.live.body()),
            Prior::Terminating(it) | Prior::Replaced(it) | Prior::EarlierRun(it) => quota::usage(name, &it.body()),
        };
        let new = quota::usage(name, &apply.result());
        growth.total = growth.total + new - old;
        growth.writes.extend((new > old).then_some(index));
    }
    let inventory = Inventory::target(inputs.set);
    if inputs.observed.inventory.is_none()
        && inventory.id.namespace == quota.namespace
        && quota::counts(name, &inventory.resource)
    {
        growth.total = growth.total + Quantity::whole(1);
    }
    let early = early(decisions);
    for (id, freed) in pruned(decisions, quota, name) {
        if early.contains(id) {
            growth.total = growth.total - freed;
        }
    }
    growth
}

/// What has to come first for `needed` to fit: a change to the quota, or as few destroys as will do.
fn room(
    inputs: Inputs,
    decisions: &Decisions,
    quota: &ObjectId,
    name: &str,
    mut needed: Quantity,
    limit: Quantity,
) -> Option<Prerequisite> {
    let allows_it =
        |body: &Value| quota::limits(body).iter().all(|(limited, limit)| *limited != name || needed <= *limit);
    if let Some(index) = inputs.desired().find(quota).filter(|index| allows_it(&inputs.desired()[*index].body)) {
        return Some(Prerequisite::Applied(index, Note::AdmissionChangesFirst(quota.clone())));
    }
    if decisions.pruned.iter().any(|draft| draft.step.operation.deleted().is_some_and(|live| live.id == *quota)) {
        return Some(Prerequisite::Destroyed(vec![quota.clone()]));
    }
    let early = early(decisions);
    let mut ids = Vec::new();
    // A PVC is never given up early to make room.
    for (id, freed) in pruned(decisions, quota, name) {
        if needed > limit && id.kind != PVC && !early.contains(id) {
            needed = needed - freed;
            ids.push(id.clone());
        }
    }
    (needed <= limit).then_some(Prerequisite::Destroyed(ids))
}

fn early(decisions: &Decisions) -> BTreeSet<&ObjectId> {
    drafts(decisions).flat_map(|(_, draft)| &draft.blockers).collect()
}

/// The members that are destroyed, each with its share of the quota.
fn pruned<'a>(decisions: &'a Decisions, quota: &ObjectId, name: &str) -> Vec<(&'a ObjectId, Quantity)> {
    let counted = decisions.pruned.iter().filter(|draft| quota::counts(name, &draft.step.target.resource));
    let deleted =
        counted.filter_map(|draft| draft.step.operation.deleted()).filter(|it| it.id.namespace == quota.namespace);
    let shares = deleted.map(|live| (&live.id, quota::usage(name, &live.body())));
    shares.filter(|(_, share)| *share > Quantity::default()).collect()
}
