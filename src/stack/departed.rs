//! Finds the sets that a Stack has synced, and no longer has.

use std::collections::BTreeSet;

use futures::future::join_all;

use crate::cluster::Cluster;
use crate::model::{ApiError, Code, Problem, Query, Resource, SetId};
use crate::plan::{Inventories, Inventory, StackMark};
use crate::sync::Fault;

pub struct Departed {
    pub set: SetId,
    pub needs: BTreeSet<String>,
}

impl Departed {
    /// The warning for one that is not deleted.
    pub fn warning(set: &SetId) -> Problem {
        Problem::new(Code::LeftStack, format!("the set {set} has left the Stack, and stays in the cluster"))
            .hint("to delete it, add --prune-sets; to keep it, remove the label kubeplan.dev/stack from its inventory")
    }

    pub fn among(inventories: &Inventories, has_left: impl Fn(&SetId, &StackMark) -> bool) -> Vec<Self> {
        let marks = inventories.0.iter().filter_map(|(set, inventory)| Some((set, inventory.stack.as_ref()?)));
        let marks = marks.filter(|(set, mark)| has_left(set, mark));
        marks.map(|(set, mark)| Self { set: set.clone(), needs: mark.needs.clone() }).collect()
    }
}

/// A user who may not list ConfigMaps everywhere finds those in `namespaces`, and gets the warning.
pub async fn find_inventories(
    cluster: &Cluster,
    stack: &StackMark,
    namespaces: BTreeSet<&str>,
) -> Result<(Inventories, Option<Problem>), Fault> {
    let list =
        async |namespace| cluster.list(&Query::new(&Resource::config_maps(), namespace).labels(stack.selector())).await;
    let (mut lists, mut warning) = (vec![list(None).await], None);
    if lists[0].as_ref().is_err_and(ApiError::is_forbidden) {
        lists = join_all(namespaces.into_iter().map(|name| list(Some(name)))).await;
        lists.retain(|listed| !listed.as_ref().is_err_and(ApiError::is_forbidden));
        let message = "you may not list ConfigMaps in all namespaces, so a set that has left the Stack may be missed";
        warning = Some(Problem::new(Code::Unchecked, message));
    }
    let mut inventories = Inventories::default();
    for listed in lists {
        let fault = |error| Fault::unless_stopped(&error, error.problem("list the inventories of the Stack"));
        for stored in listed.map_err(fault)? {
            let Some(set) = Inventory::set_of(&stored) else { continue };
            // A run on the set says what is wrong with it.
            let unreadable = |_| Inventory::of_stack(StackMark::read(&stored));
            inventories.0.insert(set.clone(), Inventory::read(&set, &stored).unwrap_or_else(unreadable));
        }
    }
    Ok((inventories, warning))
}
