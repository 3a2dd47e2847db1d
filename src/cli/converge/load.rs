//! Renders the template while the cluster is asked about the set.

use std::sync::Arc;

use crate::chart_api::ClusterForCharts;
use crate::model::words::some_of;
use crate::model::{Code, GroupKind, Problem, Problems, Rendered, Secrets};
use crate::sync::{Fault, RunContext, SetHeader};
use crate::template::Source;

/// `is_preview` says that the objects are for a dry run.
pub async fn load(context: &RunContext, source: Source, is_preview: bool) -> Result<(SetHeader, Rendered), Fault> {
    let cluster = Arc::new(ClusterForCharts::new(context, is_preview));
    // A mistake in the template is reported even if the cluster is down.
    let (rendered, header) =
        tokio::try_join!(render(context, source, cluster.clone()), async { Ok(cluster.header().await) })?;
    Ok((header?.clone(), rendered))
}

async fn render(context: &RunContext, source: Source, cluster: Arc<ClusterForCharts>) -> Result<Rendered, Fault> {
    let source = source.with_kinds(context.siblings.kinds()).with_secrets(Secrets::clone(&context.secrets));
    let set = context.set.clone();
    let rendering = tokio::task::spawn_blocking(move || {
        let result = source.render(&set, Some(&*cluster));
        explain_forbidden_lookups(result, &cluster.forbidden_kinds())
            .map_err(|problems| cluster.fault().unwrap_or(problems.into()))
    });
    match context.cluster.unless_stopped(rendering).await {
        Err(_) => Err(Fault::Stopped),
        Ok(Err(error)) => Err(Problem::new(Code::SystemError, format!("cannot render the template: {error}")).into()),
        Ok(Ok(rendered)) => rendered,
    }
}

fn explain_forbidden_lookups(
    mut result: Result<Rendered, Problems>,
    kinds: &[GroupKind],
) -> Result<Rendered, Problems> {
    if kinds.is_empty() {
        return result;
    }
    let cause = format!("a chart looks up a kind that you may not read: {}", some_of(kinds));
    let remedy = "ask for that permission, or use a --context that has it";
    match &mut result {
        Ok(rendered) => {
            let message = format!("{cause}; it was told that there are none, so a sync may render other objects");
            rendered.warnings.push(Problem::new(Code::Unchecked, message).hint(remedy));
        }
        Err(Problems(problems)) => {
            for problem in problems.iter_mut().filter(|problem| problem.code == Code::ProgramFailed) {
                problem.hint.get_or_insert_with(|| format!("{cause}; {remedy}"));
            }
        }
    }
    result
}
