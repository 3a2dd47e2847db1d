//! The sets of one cluster, from when they are opened until they have run.

use std::sync::Arc;

use crate::cli::converge::{PlannedSet, Prepared, SetView};
use crate::cli::session::Session;
use crate::cli::subject::Subject;
use crate::model::{Problem, Problems, SetId};
use crate::plan::{ClusterId, Inventories, StackMark};
use crate::stack::Graph;
use crate::sync::Fault;

pub struct ClusterPlan {
    pub stage: usize,
    pub link: Option<(Session, ClusterId)>,
    /// The Stack's sets, and then those that have left it.
    pub runs: Vec<Run>,
    pub graph: Graph,
    pub order: Vec<usize>,
    /// Those of every set, selected or not.
    pub empty_inputs: Vec<Problem>,
}

pub struct Run {
    pub view: SetView,
    /// If not, it is never shown or executed.
    pub is_selected: bool,
    /// `None` if it is not selected, or could not be planned.
    pub planned: Option<PlannedSet>,
    pub name: String,
    pub mark: StackMark,
    pub inventories: Arc<Inventories>,
    pub is_departed: bool,
    /// Until it is prepared.
    pub subject: Option<(SetId, Subject)>,
    /// Until it is planned.
    pub prepared: Option<Prepared>,
    pub errors: Vec<Problem>,
}

impl ClusterPlan {
    /// In the order in which they go.
    pub fn selected(&self) -> impl Iterator<Item = &Run> {
        self.order.iter().map(|place| &self.runs[*place]).filter(|run| run.is_selected)
    }

    /// The selected sets that have a plan.
    pub fn planned(&self) -> impl Iterator<Item = (&ClusterId, &Run, &PlannedSet)> {
        self.selected().filter_map(|run| Some((&self.link.as_ref()?.1, run, run.planned.as_ref()?)))
    }

    /// A set in which none of so many `--only` filters matches an object is not selected.
    pub fn drop_unmatched(&mut self, filters: usize) {
        for run in &mut self.runs {
            let unused = run.planned.as_ref().map(|set| set.planned.plan.unused_filters.len());
            run.is_selected &= filters == 0 || unused != Some(filters);
        }
    }
}

impl Run {
    pub fn or_note<T>(&mut self, result: Result<T, Fault>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(Fault::Failed(Problems(errors))) => self.errors.extend(errors),
            Err(Fault::Stopped) => {}
        }
        None
    }
}
