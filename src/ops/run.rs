//! The sets of one cluster, from when they are opened until they have run.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::stack::Graph;
use super::{Connector, RunName, Session, SetOutcome, Subject};
use crate::history::{Recorder, RolledBack};
use crate::model::{Code, ObjectId, Problem, Problems, Rendered, SetId};
use crate::plan::offline::Model;
use crate::plan::scope::Previous;
use crate::plan::{self, ClusterId, Goal, Inventories, Options, Plan, StackMembership};
use crate::sync::{Fault, Planned, RenderAgain, RunContext, SetHeader, SetRun};
use crate::template::{SetSettings, Source};

#[derive(Default)]
pub struct ClusterRuns {
    /// That of the Stack's rollout.
    pub stage: usize,
    /// `None` for a model, and for a cluster that cannot be used.
    pub session: Option<Session>,
    /// Empty unless it is needed: for a Stack, and where a plan is saved or checked.
    pub id: ClusterId,
    /// The Stack's sets, and then those that have left it.
    pub runs: Vec<Run>,
    pub inventories: Arc<Inventories>,
    /// The order in which they are planned and run.
    pub graph: Graph,
    /// Those of every set, selected or not.
    pub empty_inputs: Vec<Problem>,
}

pub struct Run {
    pub name: String,
    pub needs: BTreeSet<String>,
    pub membership: Option<StackMembership>,
    /// If not, it is never shown or executed.
    pub is_selected: bool,
    /// It has left the Stack.
    pub is_removed: bool,
    /// In the rollback of a Stack, the first revision of what is taken back.
    pub rollback_before: Option<u32>,
    pub settings: SetSettings,
    pub stage: Stage,
    pub outcome: SetOutcome,
}

#[derive(Default)]
pub enum Stage {
    Opened(SetId, Subject),
    /// The same in a sandbox that holds the base of a preview.
    OpenedForPreview(SetId, Box<PreviewSubject>),
    Prepared(Box<Prepared>),
    Planned(Box<PlannedSet>),
    /// Against a model, so it cannot be executed.
    Modelled(Box<Planned>),
    /// It has failed, follows one that has, or is not selected.
    #[default]
    Ended,
}

pub struct PreviewSubject {
    /// `None` if the set has left its Stack.
    pub source: Option<Source>,
    pub base: Option<Rendered>,
    /// They run only if they change.
    pub constant_jobs: BTreeSet<ObjectId>,
    /// Another set has these already.
    pub left_out: BTreeSet<ObjectId>,
}

pub struct Prepared {
    pub set: SetId,
    pub goal: Arc<Goal>,
    pub options: Options,
    pub previous: Option<Previous>,
    pub render_again: Option<RenderAgain>,
    pub target: PlanTarget,
}

pub enum PlanTarget {
    Cluster(Box<LiveSet>),
    Model(Box<Model>),
}

pub struct LiveSet {
    pub context: RunContext,
    pub header: SetHeader,
    /// A delete has none.
    pub recorder: Option<Recorder>,
    pub rolled_back: Option<RolledBack>,
}

pub struct PlannedSet {
    pub run: SetRun,
    pub planned: Planned,
    pub recorder: Option<Recorder>,
}

impl Stage {
    pub fn planned(&self) -> Option<&Planned> {
        match self {
            Self::Planned(set) => Some(&set.planned),
            Self::Modelled(planned) => Some(planned),
            _ => None,
        }
    }

    pub fn planned_mut(&mut self) -> Option<&mut Planned> {
        match self {
            Self::Planned(set) => Some(&mut set.planned),
            Self::Modelled(planned) => Some(planned),
            _ => None,
        }
    }
}

impl ClusterRuns {
    /// A Template is a Stack of one.
    pub async fn of_one(subject: Subject, connector: &Connector) -> Result<Self, Problems> {
        let (session, set) = connector.connect_for(&subject).await?;
        let run = Run::new(&set.name, Some(set.clone()), Some(&session), Stage::Opened(set.clone(), subject));
        Ok(Self { session: Some(session), runs: vec![run], ..Self::default() })
    }

    /// For sets that have failed before they could be planned.
    pub fn unplanned(runs: Vec<Run>) -> Self {
        let cluster = Self { runs, ..Self::default() };
        Self { graph: cluster.needs(), ..cluster }
    }

    /// In the order in which they go.
    pub fn selected(&self) -> impl Iterator<Item = &Run> {
        self.graph.order().into_iter().map(|index| &self.runs[index]).filter(|run| run.is_selected)
    }

    /// Whether the selected sets, planned as if they were alone, may get other plans once the rest is rendered.
    pub fn concerns_others(&self) -> bool {
        let is_about_others = |code| matches!(code, Code::UnknownKind | Code::NamespaceMissing | Code::ForeignObject);
        self.runs.iter().filter(|run| run.is_selected).any(|run| {
            let concerns = |it: &Planned| plan::may_concern_others(&it.plan, &it.observed, &self.inventories);
            run.stage.planned().is_some_and(concerns) || run.outcome.errors.iter().any(|it| is_about_others(it.code))
        })
    }

    pub fn needs(&self) -> Graph {
        Graph::new(self.runs.iter().map(|run| (&*run.name, &run.needs)))
    }
}

impl Run {
    /// A selected set that is in no Stack.
    pub fn new(name: &str, set: Option<SetId>, session: Option<&Session>, stage: Stage) -> Self {
        let mut outcome = SetOutcome { set, ..SetOutcome::default() };
        if let Some(session) = session {
            outcome.context.clone_from(&session.context);
            outcome.server.clone_from(&session.server);
        }
        let needs = BTreeSet::new();
        Self {
            name: name.into(),
            needs,
            membership: None,
            is_selected: true,
            is_removed: false,
            rollback_before: None,
            settings: SetSettings::default(),
            stage,
            outcome,
        }
    }

    pub fn in_stack(mut self, name: RunName, needs: BTreeSet<String>) -> Self {
        self.name.clone_from(&name.set);
        self.outcome.in_stack = Some(name);
        Self { needs, ..self }
    }

    pub fn plan(&self) -> Option<&Plan> {
        self.stage.planned().map(|planned| &planned.plan)
    }

    pub fn planned_set(&self) -> Option<&PlannedSet> {
        if let Stage::Planned(set) = &self.stage { Some(set) } else { None }
    }

    /// Goes on to the next stage, or ends with the errors.
    pub fn advance(&mut self, result: Result<Stage, Fault>) {
        match result {
            Ok(stage) => self.stage = stage,
            Err(Fault::Failed(Problems(errors))) => self.outcome.refuse(errors),
            Err(Fault::Stopped) => {}
        }
    }
}
