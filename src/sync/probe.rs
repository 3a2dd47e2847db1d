//! Puts the planner's questions to the server: reads and dry runs. None of them writes.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use futures::future::join_all;
use futures::{StreamExt, stream};

use super::{Activity, Event, Fault, RunContext};
use crate::cluster::{Cluster, Mode, Patch, Precondition, Propagation, Write, if_absent, if_same_object};
use crate::kinds::secret;
use crate::model::{ApiError, Live, ObjectId, Query, Resource, Target};
use crate::plan::{Answers, Question, Server};

/// Up to this many creates of one kind in one namespace, their dry runs are cheaper than a list.
const FEW: usize = 8;

/// Asks each question once, side by side. Refusals are answers; a server that cannot be reached is a fault.
pub async fn ask(context: &RunContext, questions: Vec<Question>, answers: &mut Answers) -> Result<(), Fault> {
    let mut seen = HashSet::new();
    let questions: Vec<_> = questions.iter().filter(|question| seen.insert(*question)).cloned().collect();
    let ask = |question| async move { (answer(&context.cluster, &question).await, question) };
    let mut replies = stream::iter(questions).map(ask).buffer_unordered(context.cluster.concurrency());
    let fault = |error| context.fault(error, "check the plan");
    while let Some((reply, question)) = replies.next().await {
        match reply {
            Err(error) if matches!(error.status(), None | Some(401)) || question == Question::Discovery => {
                return Err(fault(error));
            }
            // It has just been read, so this makes no request.
            _ if question == Question::Discovery => {
                answers.insert_discovery(context.cluster.complete_discovery().await.map_err(fault)?);
            }
            reply => answers.insert(question, reply),
        }
        context.emit(Event::Advanced);
    }
    Ok(())
}

/// Forgets the dry run of each create, unless a list shows that its name is still free.
pub async fn forget_taken_names(cluster: &Cluster, answers: &mut Answers) {
    let mut groups: BTreeMap<_, HashSet<ObjectId>> = BTreeMap::new();
    for Target { resource, id } in answers.new_objects() {
        groups.entry((resource.clone(), id.namespace.clone())).or_default().insert(id.clone());
    }
    let doubtful = groups.into_iter().map(async |((resource, namespace), ids)| {
        if ids.len() > FEW
            && let Ok(existing) = cluster.list(&Query::new(&resource, namespace.as_deref()).metadata_only()).await
        {
            return existing.iter().map(|live| live.id.clone()).filter(|id| ids.contains(id)).collect();
        }
        ids
    });
    answers.forget_new_objects(&join_all(doubtful).await.into_iter().flatten().collect());
}

/// For a moment after a CRD changes, discovery and the server's handlers may disagree.
async fn list(cluster: &Cluster, query: &Query) -> Result<Vec<Live>, ApiError> {
    match cluster.list(query).await {
        Err(error) if error.is_not_found() => tokio::time::sleep(Duration::from_millis(250)).await,
        result => return result,
    }
    cluster.list(query).await
}

async fn answer(cluster: &Cluster, question: &Question) -> Result<Vec<Live>, ApiError> {
    let dry_run = Write { mode: Mode::DryRun, strict: true, ..Write::default() };
    let found = match question {
        Question::List(query) => return list(cluster, query).await,
        Question::Dependents(query) => {
            let mut objects = list(cluster, query).await?;
            objects.retain(|live| {
                !live.meta.owner_references.is_empty() || live.annotation(secret::ACCOUNT_NAME).is_some()
            });
            return Ok(objects);
        }
        Question::Discovery => cluster.complete_discovery().await.map(|_| None)?,
        Question::Definition(resource) => cluster.definition(resource).await?,
        Question::User => Some(cluster.review_user().await?),
        Question::Apply(target, body) => {
            Some(cluster.patch(target, Patch::Apply(body), Write { metadata_only: true, ..dry_run }).await?)
        }
        Question::Get(target) => cluster.get(target).await?,
        Question::Latest(seen) => cluster.get(&seen.target).await?,
        Question::ApplyNew { target, body, whole } => {
            let dry_run = Write { metadata_only: !whole, ..dry_run };
            Some(cluster.patch(target, Patch::Apply(&if_absent(body)), dry_run).await?)
        }
        Question::ApplyOver(seen, body) => {
            Some(cluster.patch(&seen.target, Patch::Apply(&if_same_object(body, &seen.uid)), dry_run).await?)
        }
        Question::Create(target, body) => {
            Some(cluster.create(target, body, Write { metadata_only: true, ..dry_run }).await?)
        }
        Question::AdmitPod(namespace, pod) => {
            let dry_run = Write { strict: false, quiet: true, ..dry_run };
            Some(cluster.create(&Target::new(&Resource::pods(), Some(namespace), ""), pod, dry_run).await?)
        }
        Question::Patch(seen, patch) => Some(cluster.patch(&seen.target, Patch::Json(&patch.0), dry_run).await?),
        Question::Delete(seen) => {
            let precondition = Precondition::same_object(&seen.uid);
            cluster.delete(&seen.target, precondition, Propagation::Background, Mode::DryRun).await?
        }
    };
    Ok(found.into_iter().collect())
}

impl Server for RunContext {
    type Error = Fault;

    async fn answer(&self, questions: Vec<Question>, answers: &mut Answers) -> Result<(), Fault> {
        self.emit(Event::Began { doing: Activity::Checking, total: questions.len() });
        ask(self, questions, answers).await
    }
}
