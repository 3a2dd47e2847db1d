//! Renders the template while the cluster is asked about the set.

use std::sync::Arc;

use super::charts::ClusterForCharts;
use crate::cli::session::Session;
use crate::model::{Code, Problem, Rendered, SetId};
use crate::sync::{Fault, SetHeader};
use crate::template::Source;

pub async fn load(session: &Session, set: &SetId, source: Source) -> Result<(SetHeader, Rendered), Fault> {
    let cluster = Arc::new(ClusterForCharts::new(&session.cluster, set));
    // A mistake in the template is reported even if the cluster is down.
    let (rendered, header) =
        tokio::try_join!(render(session, set, source, cluster.clone()), async { Ok(cluster.header().await) })?;
    let SetHeader { discovery, inventory } = header?;
    Ok((SetHeader { discovery: discovery.clone(), inventory: inventory.clone() }, rendered))
}

async fn render(
    session: &Session,
    set: &SetId,
    source: Source,
    cluster: Arc<ClusterForCharts>,
) -> Result<Rendered, Fault> {
    let set = set.clone();
    let rendering = tokio::task::spawn_blocking(move || {
        source.render(&set, Some(&*cluster)).map_err(|problems| cluster.fault().unwrap_or(problems.into()))
    });
    match session.stop.run_until_cancelled(rendering).await {
        None => Err(Fault::Stopped),
        Some(Err(error)) => Err(Problem::new(Code::SystemError, format!("cannot render the template: {error}")).into()),
        Some(Ok(rendered)) => rendered,
    }
}
