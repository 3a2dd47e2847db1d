//! Lists a set's revisions, chooses one, and reads it.

use std::collections::BTreeSet;

use super::store::{self, Stored};
use super::{Content, Revision, RunResult};
use crate::cluster::Cluster;
use crate::model::words::some_of;
use crate::model::{ApiError, Code, HISTORY_OF, Live, Manifest, ObjectId, Problem, Query, Resource, SetId};
use crate::plan::scope::Previous;
use crate::secrets::SecretRegistry;
use crate::sync::{Fault, RunContext};

pub struct History {
    set: SetId,
    /// Newest first.
    pub(super) stored: Vec<Stored>,
}

impl History {
    pub async fn list(cluster: &Cluster, set: &SetId) -> Result<Self, ApiError> {
        Ok(Self::of(set, &cluster.list(&Query::history(set)).await?))
    }

    /// The same, for a command that cannot do without it.
    pub async fn require(cluster: &Cluster, set: &SetId) -> Result<Self, Fault> {
        Self::list(cluster, set).await.map_err(|error| unreadable(set, &error))
    }

    /// The metadata of the revisions of every set in a namespace, or in all.
    pub async fn secrets_in(cluster: &Cluster, namespace: Option<&str>) -> Result<Vec<Live>, ApiError> {
        cluster.list(&Query::new(&Resource::secrets(), namespace).labels(HISTORY_OF).metadata_only()).await
    }

    /// `secrets` may be of other sets too.
    pub fn of(set: &SetId, secrets: &[Live]) -> Self {
        let beside = secrets.iter().filter(|secret| secret.id.namespace.as_ref() == Some(&set.namespace));
        Self { set: set.clone(), stored: store::assemble(set, beside.cloned()) }
    }

    /// Those that can be listed, newest first.
    pub fn revisions(&self) -> impl Iterator<Item = &Revision> {
        self.stored.iter().filter_map(|stored| stored.revision.as_ref().ok())
    }

    /// Newest first. A damaged revision has none.
    pub(super) fn results(&self) -> Vec<Option<RunResult>> {
        self.stored.iter().map(|stored| Some(stored.revision.as_ref().ok()?.result)).collect()
    }

    /// What is wrong with those that cannot be listed.
    pub fn damage(&self) -> Vec<Problem> {
        self.stored.iter().filter_map(|stored| stored.revision.as_ref().err().cloned()).collect()
    }

    pub fn latest(&self) -> Option<&Revision> {
        self.stored.first()?.revision.as_ref().ok()
    }

    pub fn find(&self, number: u32) -> Result<&Revision, Problem> {
        match self.stored.iter().find(|stored| stored.number == number) {
            Some(stored) => stored.revision.as_ref().map_err(Problem::clone),
            None => Err(self.not_found(&format!("revision {number}"))),
        }
    }

    /// The latest revision that succeeded before the current one. One that is damaged may have.
    pub fn last_success(&self) -> Result<&Revision, Problem> {
        for stored in self.stored.iter().skip(1) {
            let revision = stored.revision.as_ref().map_err(Problem::clone)?;
            if revision.result == RunResult::Succeeded {
                return Ok(revision);
            }
        }
        Err(self.not_found("successful revision before the current one"))
    }

    fn not_found(&self, what: &str) -> Problem {
        let numbers: Vec<_> = self.stored.iter().map(|stored| stored.number).collect();
        let hint = match &numbers[..] {
            [] => "it has no revisions: check --name and -n, or sync the template as it was then".into(),
            _ => format!("its revisions are {}; the `history` command shows them", some_of(&numbers)),
        };
        Problem::new(Code::NotFound, format!("the set {} has no {what}", self.set)).hint(hint)
    }

    /// The Jobs that were started after a revision, oldest first.
    pub fn jobs_since(&self, number: u32) -> Vec<String> {
        let later: Vec<_> = self.revisions().filter(|revision| revision.number > number).collect();
        let jobs =
            later.iter().rev().flat_map(|it| it.jobs.iter().map(|job| format!("{job} (revision {})", it.number)));
        jobs.collect()
    }

    /// The objects that the set has created after a revision, and that its latest revision still has.
    pub async fn created_since(&self, context: &RunContext, number: u32) -> Result<BTreeSet<ObjectId>, Fault> {
        let mut created = BTreeSet::new();
        let mut latest = None;
        for revision in self.revisions().filter(|revision| revision.number > number) {
            let content = match self.read(&context.cluster, revision, &context.registry).await {
                Ok(content) => content,
                Err(Fault::Stopped) => return Err(Fault::Stopped),
                // What it has created is unknown, and so stays.
                Err(Fault::Failed(_)) => continue,
            };
            created.extend(content.created().cloned());
            latest.get_or_insert_with(|| BTreeSet::from_iter(content.rendered.all().map(Manifest::id)));
        }
        Ok(&created & &latest.unwrap_or_default())
    }

    pub async fn read(
        &self,
        cluster: &Cluster,
        revision: &Revision,
        registry: &SecretRegistry,
    ) -> Result<Content, Fault> {
        let set = &self.set;
        let secrets =
            cluster.list(&store::query(set, revision.number)).await.map_err(|error| unreadable(set, &error))?;
        let content = Content::decode(&store::join(set, revision, &secrets)?, set);
        let content = content.map_err(|reason| store::damaged(set, revision.number, reason))?;
        registry.add(&content.rendered.secrets);
        Ok(content)
    }

    /// The latest revision, for a partial sync, which can do without it.
    pub async fn previous(context: &RunContext) -> Option<Previous> {
        let cluster = context.cluster.best_effort();
        let history = Self::list(&cluster, &context.set).await.ok()?;
        let revision = history.latest()?;
        let rendered = history.read(&cluster, revision, &context.registry).await.ok()?.rendered;
        Some(Previous { rendered, succeeded: revision.result == RunResult::Succeeded })
    }
}

pub(super) fn unreadable(set: &SetId, error: &ApiError) -> Fault {
    Fault::unless_stopped(error, error.problem(format!("list the Secrets that hold the revisions of {set}")))
}
