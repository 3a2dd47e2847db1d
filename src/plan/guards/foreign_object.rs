//! An object that exists and is not ours must not be written, unless `--adopt` covers its owner, another set of
//! the Stack hands it over, or this set has released it.

use crate::kinds::namespace;
use crate::model::{Code, Live, ObjectId, Owner, PART_OF, Query, RELEASED_BY, Resource, SetId, Tool};
use crate::plan::desired::Desired;
use crate::plan::{Answers, Halt, Inputs, Inventory, Question};

/// Returns the owner to adopt `live` from, or `None` if it is ours already.
pub fn check(inputs: Inputs, desired: &Desired, live: &Live, answers: &Answers) -> Result<Option<Owner>, Halt> {
    let id = &live.id;
    let observed = inputs.observed;
    let may_adopt = |owner: &Owner| inputs.options.adopt.iter().any(|adopt| adopt.covers(owner));
    // With its managedFields reset, a member has only the label, as does a controller's copy.
    if live.label(PART_OF) == Some(&observed.label) && (live.our_entry().is_some() || !live.may_inherit_labels()) {
        return Ok(Owner::successor(live).filter(may_adopt));
    }
    let mut owner = Owner::of(live);
    if let Some(old_set) = live.label(PART_OF).and_then(|label| inputs.stack.owners.old_set(label))
        && old_set != inputs.set
        && owner.tool == Tool::Set
        && live.our_entry().is_some()
        && inputs.other_set_of(id).is_none()
    {
        return Ok(Some(Owner { name: old_set.name.clone(), namespace: Some(old_set.namespace.clone()), ..owner }));
    }
    let in_our_namespace =
        id.namespace.as_ref().is_some_and(|name| observed.live(&ObjectId::of_namespace(name)).is_some());
    match owner.tool {
        Tool::Unknown if live.label(RELEASED_BY) == Some(&observed.label) => return Ok(Some(owner)),
        _ if in_our_namespace && namespace::is_in_every_namespace(live, &observed.discovery) => return Ok(Some(owner)),
        // A hook carries no mark of its release.
        Tool::Helm if owner.name.is_empty() => owner.name.extend(desired.release.iter().map(|id| &*id.name)),
        Tool::Set => name_set(&mut owner, id, answers)?,
        _ => {}
    }
    if may_adopt(&owner) {
        return Ok(Some(owner));
    }
    let problem = desired.problem(Code::ForeignObject, format!("{id} exists and is not ours: it belongs to {owner}"));
    let hint = if id.kind.is_crd() && desired.release.is_some() {
        format!("leave it to its owner with `crds: skip` on the chart, or take it over with {}", owner.flag())
    } else {
        format!("take it over with {}, or rename it", owner.flag())
    };
    Err(problem.hint(hint).into())
}

/// A label is a hash, so a set's name has to come from its inventory, if the user may list that.
pub fn name_set(owner: &mut Owner, member: &ObjectId, answers: &Answers) -> Result<(), Halt> {
    let selector = format!("{}={}", Inventory::LABEL, owner.name);
    for namespace in [None, member.namespace.as_deref()] {
        let query = Query::new(&Resource::config_maps(), namespace).labels(&selector).metadata_only();
        if let Ok(Some(inventory)) = answers.one(Question::List(query))? {
            let name = &inventory.id.name;
            owner.name = name.strip_prefix(SetId::INVENTORY_PREFIX).unwrap_or(name).into();
            owner.namespace.clone_from(&inventory.id.namespace);
            break;
        }
    }
    Ok(())
}
