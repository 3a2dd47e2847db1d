//! Finds what people have put in a namespace.

use futures::future::join_all;

use super::written;
use crate::cluster::Cluster;
use crate::model::kind::{ENDPOINTS, EVENT, LEASE, SERVICE, SERVICE_ACCOUNT};
use crate::model::{Code, HISTORY_OF, Live, Problem, Query};

/// Labels that mark a tool's inventory of what it installed.
const INVENTORY_LABELS: [&str; 4] =
    [HISTORY_OF, "applyset.kubernetes.io/id", "kapp.k14s.io/is-app", "kapp.k14s.io/is-app-change"];

/// The objects, and a warning of what could not be read.
pub async fn objects_in(
    cluster: &Cluster,
    namespace: &str,
    selector: Option<&str>,
) -> Result<(Vec<Live>, Option<Problem>), Problem> {
    let discovery = cluster.discover().await.map_err(|error| error.problem("use the cluster"))?;
    let kinds = discovery.namespace_contents().into_iter();
    let kinds = kinds.filter(|kind| !matches!(kind.gvk.group_kind().to_ref(), EVENT | LEASE));
    let queries = kinds.map(|kind| Query { labels: selector.map(String::from), ..Query::new(kind, Some(namespace)) });
    let (endpoints, others): (Vec<_>, Vec<_>) = queries.partition(|query| query.resource.gvk.group_kind() == ENDPOINTS);

    let mut unread = Vec::from_iter(discovery.stale_groups.iter().map(|group| (group.clone(), Code::ApiUnavailable)));
    let mut objects = list(cluster, &others, &mut unread).await?;
    // People write Endpoints only for a Service with no selector, and listing them earns a deprecation warning.
    if objects.iter().any(|live| live.id.kind == SERVICE && live.body()["spec"]["selector"].is_null()) {
        objects.extend(list(cluster, &endpoints, &mut unread).await?);
    }
    let (unread, codes): (Vec<_>, Vec<_>) = unread.into_iter().unzip();
    let code = if codes.contains(&Code::Forbidden) { Code::Forbidden } else { Code::ApiUnavailable };
    let warning = (!unread.is_empty()).then(|| {
        Problem::new(code, format!("the export lacks whatever there is of: {}", unread.join(", ")))
            .hint("you may not list these, or their API server does not answer")
    });
    Ok((objects, warning))
}

/// Adds the kinds that cannot be listed to `unread`, each with the reason.
async fn list(cluster: &Cluster, queries: &[Query], unread: &mut Vec<(String, Code)>) -> Result<Vec<Live>, Problem> {
    let mut objects = Vec::new();
    for (query, list) in queries.iter().zip(join_all(queries.iter().map(|query| cluster.list(query))).await) {
        let kind = query.resource.gvk.group_kind().to_string();
        match list {
            Ok(list) => objects.extend(list.into_iter().filter(is_authored)),
            // The kind may have been removed after discovery.
            Err(error) if error.is_not_found() => {
                if cluster.confirm_absence(&query.resource, error).await.is_err() {
                    unread.push((kind, Code::ApiUnavailable));
                }
            }
            Err(error) if error.is_forbidden() => unread.push((kind, Code::Forbidden)),
            Err(error) => return Err(error.problem(format!("list {query}"))),
        }
    }
    Ok(objects)
}

/// Whether a person, or a tool of theirs, made the object.
fn is_authored(live: &Live) -> bool {
    let entries = &live.meta.managed_fields;
    let is_inventory = INVENTORY_LABELS.iter().any(|label| live.label(label).is_some())
        || live.id.kind.is_secret() && live.id.name.starts_with("sh.helm.release.");
    let authored = if !live.meta.owner_references.is_empty() {
        entries.iter().any(|entry| written::is_by_known_tool(entry) && entry.operation == "Apply")
    } else if entries.is_empty() {
        !(live.id.kind == SERVICE_ACCOUNT && live.id.name == "default")
    } else {
        entries.iter().any(written::is_intent)
    };
    authored && !is_inventory && !live.is_terminating()
}
