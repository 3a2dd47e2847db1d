//! Finds the sets that a Stack has synced, and no longer has.

use std::collections::BTreeSet;

use futures::future::join_all;

use crate::cluster::Cluster;
use crate::model::{ApiError, Code, Problem, Query, Resource, SetId};
use crate::plan::{Inventory, StackMark};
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
}

/// A user who may not list ConfigMaps everywhere finds those in `namespaces`, and gets the warning.
pub async fn find_departed(
    cluster: &Cluster,
    stack: &StackMark,
    namespaces: BTreeSet<&str>,
    is_current: impl Fn(&SetId) -> bool,
) -> Result<(Vec<Departed>, Option<Problem>), Fault> {
    let list = async |namespace| {
        cluster.list(&Query::new(&Resource::config_maps(), namespace).labels(stack.selector()).metadata_only()).await
    };
    let (mut lists, mut warning) = (vec![list(None).await], None);
    if lists[0].as_ref().is_err_and(ApiError::is_forbidden) {
        lists = join_all(namespaces.into_iter().map(|name| list(Some(name)))).await;
        lists.retain(|listed| !listed.as_ref().is_err_and(ApiError::is_forbidden));
        let message = "you may not list ConfigMaps in all namespaces, so a set that has left the Stack may be missed";
        warning = Some(Problem::new(Code::Unchecked, message));
    }
    let mut departed = Vec::new();
    for listed in lists {
        let fault = |error| Fault::unless_stopped(&error, error.problem("list the inventories of the Stack"));
        for stored in listed.map_err(fault)? {
            if let Some((set, mark)) = Inventory::set_of(&stored).zip(StackMark::read(&stored))
                && mark.is_same_stack(stack)
                && !is_current(&set)
            {
                departed.push(Departed { set, needs: mark.needs });
            }
        }
    }
    Ok((departed, warning))
}
