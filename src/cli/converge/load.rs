//! Renders the template while the cluster is asked about the set.

use crate::cli::session::Session;
use crate::cluster::Credentials;
use crate::model::{Code, Problem, Rendered, SetId};
use crate::sync::{Fault, SetHeader};
use crate::template::{ChartCluster, Source};

pub async fn load(session: &Session, set: &SetId, source: Source) -> Result<(SetHeader, Rendered), Fault> {
    let header = SetHeader::read(&session.cluster, set);
    // Only charts have to wait, to learn whether the set exists.
    if source.has_charts() {
        let header = header.await?;
        let Credentials { kubeconfig, context, as_user, as_groups, .. } = session.credentials.clone();
        let cluster = ChartCluster { kubeconfig, context, as_user, as_groups, set_exists: header.inventory.is_some() };
        return Ok((header, render(session, set, source, Some(cluster)).await?));
    }
    // A mistake in the template is reported even if the cluster is down.
    let (rendered, header) = tokio::try_join!(render(session, set, source, None), async { Ok(header.await) })?;
    Ok((header?, rendered))
}

async fn render(
    session: &Session,
    set: &SetId,
    source: Source,
    cluster: Option<ChartCluster>,
) -> Result<Rendered, Fault> {
    let set = set.clone();
    let rendering = tokio::task::spawn_blocking(move || source.render(&set, cluster.as_ref()));
    match session.stop.run_until_cancelled(rendering).await {
        None => Err(Fault::Stopped),
        Some(Err(error)) => Err(Problem::new(Code::SystemError, format!("cannot render the template: {error}")).into()),
        Some(Ok(rendered)) => Ok(rendered?),
    }
}
