//! A CRD that the charts of several sets bring. It is a member of one of them, and names the others in an annotation.
//! When that set lets go of it, it passes to the next that still has it.

use std::sync::Arc;

use serde_json::Value;

use super::state::DecisionState;
use super::subject::Subject;
use super::update::{self, InPlace};
use super::verdict::Verdict;
use crate::model::{AdoptFrom, Code, Live, Note, Owner, PART_OF, Problem, Release, SetId, Tool, json};
use crate::plan::annotations::{self, SHARED_WITH};
use crate::plan::fingerprint::Fingerprint;
use crate::plan::guards::foreign_object;
use crate::plan::question::SeenVersion;
use crate::plan::{Answers, Halt, Inputs, Inventory, Question};
use crate::ssa;

/// `None` unless `live` is another set's CRD, and this set shares it or is to.
pub fn decide(subject: &Subject, live: &Live) -> Result<Option<Verdict>, Halt> {
    let inputs = subject.inputs;
    let Some((owner, holder)) = holder(subject, live)? else { return Ok(None) };
    let is_named = |adopt: &AdoptFrom| *adopt != AdoptFrom::Anyone && adopt.covers(&owner);
    let mut sharers = annotations::sharers(live);
    let is_sharer = sharers.contains(inputs.set);
    let is_handed_over = inputs.stack.owners.has(&holder, &live.id) == Some(false);
    let is_taken = inputs.options.adopt.iter().any(is_named);
    if !is_sharer && (is_taken || is_handed_over) {
        return Ok(None);
    }
    let adds_keep = annotations::keeps(&subject.body) && !annotations::is_marked_to_keep(live);
    if is_sharer && !is_taken && !(adds_keep && has_same_spec(subject, live)?) {
        return Ok(Some(Verdict::Unchanged(live.clone())));
    }
    if !is_taken && !has_same_spec(subject, live)? {
        return Ok(None);
    }
    sharers.push(holder.clone());
    let InPlace::Update(mut draft) =
        update::decide(&naming(subject, live, sharers).create_only(false), live, Some(&owner))?
    else {
        return Ok(None);
    };
    draft.step.change.notes.insert(0, Note::SharedWith(holder));
    // It may have been planned as a create, before the other set had run.
    draft.step.fingerprint = Fingerprint::new(&subject.written, &[&subject.body]);
    Ok(Some(Verdict::Change(draft)))
}

/// The subject with the marks that the other sets rely on.
pub fn with_sharers<'a>(subject: &Subject<'a>, live: &Live) -> Subject<'a> {
    naming(subject, live, annotations::sharers(live))
}

/// Why a member that is pruned stays, if another set still has it.
pub fn next_set(inputs: Inputs, live: &Live, answers: &Answers) -> Result<Option<Release>, Halt> {
    let mut sets = Vec::new();
    for set in annotations::sharers(live).into_iter().filter(|set| set != inputs.set) {
        let brings_it = |inventory: Inventory| {
            inventory.releases.values().any(|it| it.crds.as_ref().is_none_or(|crds| crds.contains(&live.id.name)))
                && inventory.covers(&set, &live.id)
        };
        let has_it = match inputs.stack.owners.has(&set, &live.id) {
            Some(has_it) => has_it,
            None => match answers.one(Question::Get(Inventory::target(&set)))? {
                Ok(stored) => stored.is_some_and(|stored| Inventory::read(&set, stored).map_or(true, brings_it)),
                Err(_) => true,
            },
        };
        if has_it {
            sets.push(set);
        }
    }
    Ok((!sets.is_empty()).then_some(Release::Shared(sets)))
}

/// Only the set whose member it is changes it.
pub fn warnings(state: &DecisionState, answers: &Answers) -> Result<Vec<Problem>, Halt> {
    let mut warnings = Vec::new();
    for (index, verdict) in state.verdicts.iter_enumerated() {
        let Some(Verdict::Unchanged(live)) = verdict else { continue };
        if !live.id.kind.is_crd() || state.inputs.desired()[index].hold.is_some() {
            continue;
        }
        let subject = &Subject::new(state, index, answers)?;
        if let Some((owner, holder)) = holder(subject, live)?
            && !has_same_spec(subject, live)?
        {
            let message = format!(
                "{} is shared with the set {holder}, which has another version of it, and stays as it is",
                live.id
            );
            let hint = format!("give both sets the same CRD; to apply this one now, add {}", owner.flag());
            warnings.push(subject.desired.problem(Code::ForeignObject, message).hint(hint));
        }
    }
    Ok(warnings)
}

/// The other set whose member a chart's CRD is.
fn holder(subject: &Subject, live: &Live) -> Result<Option<(Owner, SetId)>, Halt> {
    let is_of_other_set = live.label(PART_OF).is_some_and(|label| label != subject.inputs.observed.label);
    if !live.id.kind.is_crd() || subject.desired.release.is_none() || !is_of_other_set || live.our_entry().is_none() {
        return Ok(None);
    }
    let mut owner = Owner::of(live);
    if owner.tool == Tool::Set {
        foreign_object::name_set(&mut owner, &live.id, subject.answers)?;
    }
    let namespace = if owner.tool == Tool::Set { owner.namespace.clone() } else { None };
    Ok(namespace.map(|namespace| (owner.clone(), SetId { name: owner.name, namespace })))
}

fn has_same_spec(subject: &Subject, live: &Live) -> Result<bool, Halt> {
    if ssa::applied(live)["spec"] == subject.body["spec"] {
        return Ok(true);
    }
    // The server drops what is empty.
    let question = Question::ApplyOver(SeenVersion::new(subject.target(), live), subject.body.clone());
    Ok(matches!(subject.answers.one(question)?, Ok(Some(result)) if result.body()["spec"] == live.body()["spec"]))
}

/// It is kept if any of the sets has said so.
fn naming<'a>(subject: &Subject<'a>, live: &Live, mut sharers: Vec<SetId>) -> Subject<'a> {
    let mut named = subject.create_only(subject.is_create_only);
    sharers.retain(|set| set != subject.inputs.set);
    if !sharers.is_empty() {
        let body: &mut Value = Arc::make_mut(&mut named.body);
        json::set(body, &["metadata", "annotations", SHARED_WITH], annotations::list_sharers(&sharers).into());
        if !annotations::keeps(body) {
            annotations::copy_keep_marks(&live.body(), body);
        }
        named.written = named.body.clone();
    }
    named
}
