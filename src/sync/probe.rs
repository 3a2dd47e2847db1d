//! Puts the planner's questions to the server: reads and dry runs. None of them writes.

use std::collections::HashSet;

use futures::{StreamExt, stream};

use super::precondition::{if_absent, if_same_object};
use super::{Event, Fault, RunContext};
use crate::cluster::{Cluster, Mode, Patch, Precondition, Propagation, Write};
use crate::model::{ApiError, Live};
use crate::plan::{Answers, Question};

/// Asks each question once, side by side. Refusals are answers; a server that cannot be reached is a fault.
pub async fn ask(context: &RunContext, questions: Vec<Question>, answers: &mut Answers) -> Result<(), Fault> {
    let mut seen = HashSet::new();
    let questions: Vec<_> = questions.iter().filter(|question| seen.insert(*question)).cloned().collect();
    let ask = |question| async move { (answer(&context.cluster, &question).await, question) };
    let mut replies = stream::iter(questions).map(ask).buffer_unordered(context.cluster.concurrency());
    while let Some((reply, question)) = replies.next().await {
        match reply {
            Err(error) if matches!(error.status(), None | Some(401)) => {
                return Err(context.fault(error, "check the plan"));
            }
            reply => answers.insert(question, reply),
        }
        context.emit(Event::Advanced);
    }
    Ok(())
}

async fn answer(cluster: &Cluster, question: &Question) -> Result<Vec<Live>, ApiError> {
    let dry_run = Write { mode: Mode::DryRun, strict: true, ..Write::default() };
    let found = match question {
        Question::List(query) => return cluster.list(query).await,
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
        Question::Patch(seen, patch) => Some(cluster.patch(&seen.target, Patch::Json(patch), dry_run).await?),
        Question::Delete(seen) => {
            let precondition = Precondition { uid: &seen.uid, resource_version: None };
            cluster.delete(&seen.target, precondition, Propagation::Background, Mode::DryRun).await?
        }
    };
    Ok(found.into_iter().collect())
}
