//! Lists a set's revisions, and reads one.

use super::store::{self, Stored};
use super::{Content, Revision, RunResult, Timeline};
use crate::cluster::Cluster;
use crate::model::words::some_of;
use crate::model::{ApiError, Code, HISTORY_OF, Live, Problem, Problems, Query, Resource, SetId};
use crate::plan::scope::Previous;
use crate::secrets::SecretRegistry;
use crate::sync::{Fault, RunContext};

pub struct History {
    pub(super) set: SetId,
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

    /// The same for a rollback, which compares contents. A revision that was stored with no digest is read for it.
    pub async fn with_digests(context: &RunContext) -> Result<Self, Fault> {
        let mut history = Self::require(&context.cluster, &context.set).await?;
        let mut digests = Vec::new();
        for revision in history.revisions().filter(|revision| revision.digest.is_none()) {
            if let Some(content) = history.read_unless_damaged(context, revision).await? {
                digests.push((revision.number, content.digest(), content.changes_more_than_its_digest()));
            }
        }
        // Oldest first, since a rollback has the digest of its target.
        for (number, digest, changes_more) in digests.into_iter().rev() {
            let target = history.find(number).ok().filter(|it| it.summary.pending == 0).and_then(|it| it.rollback_to);
            let of_target = target.and_then(|number| history.find(number).ok()?.digest.clone());
            let mut revisions = history.stored.iter_mut().filter_map(|stored| stored.revision.as_mut().ok());
            if let Some(revision) = revisions.find(|revision| revision.number == number) {
                revision.set_digest(digest, changes_more);
                revision.digest = of_target.or(revision.digest.take());
            }
        }
        Ok(history)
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

    pub fn is_empty(&self) -> bool {
        self.stored.is_empty()
    }

    /// Those that can be listed, newest first.
    pub fn revisions(&self) -> impl Iterator<Item = &Revision> {
        self.stored.iter().filter_map(|stored| stored.revision.as_ref().ok())
    }

    pub fn timeline(&self) -> Timeline<'_> {
        Timeline(self.revisions().collect())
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

    /// The latest one, for a command that cannot do without.
    pub fn require_latest(&self) -> Result<&Revision, Problem> {
        self.stored.first().map_or_else(|| Err(self.not_found("revision")), |latest| self.find(latest.number))
    }

    pub(super) fn not_found(&self, what: &str) -> Problem {
        let numbers: Vec<_> = self.stored.iter().map(|stored| stored.number).collect();
        let hint = match &numbers[..] {
            [] => "it has no revisions: check --name and -n, or sync the template as it was then".into(),
            _ => format!(
                "its revisions are {}; the `history` command shows them, and `rollback --to` takes any",
                some_of(&numbers)
            ),
        };
        Problem::new(Code::NotFound, format!("the set {} has no {what}", self.set)).hint(hint)
    }

    pub async fn read(
        &self,
        cluster: &Cluster,
        revision: &Revision,
        registry: &SecretRegistry,
    ) -> Result<Content, Fault> {
        let set = &self.set;
        let content = Content::decode(&self.bytes(cluster, revision).await?, set, revision.number)?;
        registry.add(&content.rendered.secrets);
        Ok(content)
    }

    pub(super) async fn read_unless_damaged(
        &self,
        context: &RunContext,
        revision: &Revision,
    ) -> Result<Option<Content>, Fault> {
        match self.read(&context.cluster, revision, &context.registry).await {
            Err(Fault::Failed(Problems(all))) if all.iter().all(|it| it.code == Code::InvalidRevision) => Ok(None),
            result => result.map(Some),
        }
    }

    pub(super) async fn bytes(&self, cluster: &Cluster, revision: &Revision) -> Result<Vec<u8>, Fault> {
        let secrets = cluster.list(&store::query(&self.set, revision.number)).await;
        Ok(store::join(&self.set, revision, &secrets.map_err(|error| unreadable(&self.set, &error))?)?)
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
