//! Sends one write, or its dry run, and sorts out what the answer means.

use super::Runner;
use super::write_history::{Answer, MadeWrite, WriteHistory};
use crate::cluster::{self, Mode, Patch, Precondition, Propagation};
use crate::model::{ApiError, Checked, Code, Discovery, Live, Problem, Rejection, Target, json};
use crate::reconcile::decision::is_finalised;
use crate::reconcile::{Operation, Source, Write};

impl Runner {
    pub(super) async fn send(&self, write: &Write, discovery: &Discovery, write_history: &WriteHistory) -> Answer {
        let gvk = &write.object.gvk;
        let id = &write.object.id;
        let Some(resource) = discovery.find(gvk) else {
            return Answer::Failed(Source::all(gvk.clone()).unserved());
        };
        if self.dry_run && write_history.has_created(id) {
            return self.predict(write, Checked::None, None);
        }
        match self.request(write, &Target { resource: resource.clone(), id: id.clone() }).await {
            // The server knows nothing of the earlier dry runs, so its answer would undo them.
            Ok(_) if self.dry_run && (write_history.has(id) || write.operation == Operation::Delete) => {
                self.predict(write, Checked::Server, None)
            }
            Ok(after) => {
                let after = after.filter(|it| !is_finalised(it));
                Answer::Made(MadeWrite { after, checked: Checked::Server, warning: None })
            }
            Err(ApiError::Stopped) => Answer::Skipped,
            Err(error) if self.dry_run && error.is_conflict() => self.predict(write, Checked::None, None),
            Err(error) if self.dry_run && error.is_forbidden() => {
                let message = format!("this user may not write {}, so those changes are unchecked", resource.plural);
                let warning = Problem::new(Code::Unchecked, message).hint("a real run needs that permission");
                self.predict(write, Checked::None, Some(warning))
            }
            Err(error) => refusal(write, &error),
        }
    }

    async fn request(&self, write: &Write, target: &Target) -> Result<Option<Live>, ApiError> {
        let mode = if self.dry_run { Mode::DryRun } else { Mode::Real };
        let options = cluster::Write { mode, strict: write.strict, status: write.status, ..Default::default() };
        let observed = &write.object.meta;
        match &write.operation {
            Operation::Create => self.cluster.create(target, &write.object.body(), options).await.map(Some),
            Operation::Merge(patch) => {
                let mut patch = patch.clone();
                json::set(&mut patch, &["metadata", "resourceVersion"], observed.resource_version.as_str().into());
                self.cluster.patch(target, Patch::Merge(&patch), options).await.map(Some)
            }
            Operation::Json(patch) => self.cluster.patch(target, Patch::Json(patch), options).await.map(Some),
            Operation::Delete => {
                let precondition = Precondition::same_object(&observed.uid);
                self.cluster.delete(target, precondition, Propagation::Background, mode).await
            }
        }
    }

    fn predict(&self, write: &Write, checked: Checked, warning: Option<Problem>) -> Answer {
        let made = |after| Answer::Made(MadeWrite { after, checked, warning });
        write.predict(self.cluster.now()).map_or_else(Answer::Failed, made)
    }
}

fn refusal(write: &Write, error: &ApiError) -> Answer {
    let id = &write.object.id;
    let verb = match write.operation {
        Operation::Create => "create",
        Operation::Merge(_) | Operation::Json(_) => "update",
        Operation::Delete => "delete",
    };
    // A JSON patch whose path has gone is refused with no cause, unlike one whose result is invalid.
    let misses_its_path = matches!(write.operation, Operation::Json(_)) && error.causes().is_empty();
    match error.status() {
        Some(409) => Answer::Conflict,
        Some(404) if write.operation != Operation::Create && error.is_object_not_found() => Answer::Vanished,
        _ if write.strict && error.rejection() == Rejection::UnknownField => {
            let gvk = &write.object.gvk;
            let message = format!("cannot {verb} {id}: the CRD of {gvk} is unusable: it drops {}", error.field());
            let hint = "apply a CRD that keeps that field, as those in kubeplan's templates/ do";
            Answer::Failed(Problem::new(Code::UnusableCrd, message).hint(hint).object(id))
        }
        Some(422) if misses_its_path && !error.is_denied() => Answer::Conflict,
        _ => Answer::Failed(error.problem_with(verb, id)),
    }
}
