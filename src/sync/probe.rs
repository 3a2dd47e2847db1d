//! Puts the planner's questions to the server. None of them writes.

use std::collections::HashSet;

use futures::{StreamExt, stream};

use super::apply::{ABSENT, with_metadata};
use super::{Context, Event, Fault};
use crate::cluster::{Cluster, Mode, Patch, Precondition, Propagation, Write};
use crate::model::{ApiError, Live};
use crate::plan::{Answers, Question};

/// Asks each question once, side by side. Refusals are answers; a server that cannot be reached is a fault.
pub async fn ask(context: Context<'_>, questions: Vec<Question>, answers: &mut Answers) -> Result<(), Fault> {
    let mut seen = HashSet::new();
    let questions: Vec<_> = questions.iter().filter(|question| seen.insert(*question)).collect();
    let ask = async |question| (question, answer(context.cluster, question).await);
    let mut replies = stream::iter(questions).map(ask).buffer_unordered(context.cluster.concurrency());
    while let Some((question, reply)) = replies.next().await {
        match reply {
            Err(error) if matches!(error.status(), None | Some(401)) => {
                return Err(context.fault(error, "check the plan"));
            }
            reply => answers.insert(question.clone(), reply),
        }
        (context.emit)(Event::Advanced);
    }
    Ok(())
}

async fn answer(cluster: &Cluster, question: &Question) -> Result<Vec<Live>, ApiError> {
    let dry = Write { mode: Mode::DryRun, strict: true, ..Write::default() };
    let found = match question {
        Question::List(query) => return cluster.list(query).await,
        Question::Get(target) => cluster.get(target).await?,
        Question::Latest(basis) => cluster.get(&basis.target).await?,
        Question::ApplyNew { target, body, whole } => {
            let dry = Write { metadata_only: !whole, ..dry };
            Some(cluster.patch(target, Patch::Apply(&with_metadata(body, &[("resourceVersion", ABSENT)])), dry).await?)
        }
        Question::ApplyOver(basis, body) => {
            Some(cluster.patch(&basis.target, Patch::Apply(&with_metadata(body, &[("uid", &basis.uid)])), dry).await?)
        }
        Question::Create(target, body) => {
            Some(cluster.create(target, body, Write { metadata_only: true, ..dry }).await?)
        }
        Question::Patch(basis, patch) => Some(cluster.patch(&basis.target, Patch::Json(patch), dry).await?),
        Question::Delete(basis) => {
            let precondition = Precondition { uid: &basis.uid, resource_version: None };
            cluster.delete(&basis.target, precondition, Propagation::Background, Mode::DryRun).await?
        }
    };
    Ok(found.into_iter().collect())
}
