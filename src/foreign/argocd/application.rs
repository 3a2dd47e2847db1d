//! Where an Application deploys to, and what it deletes.

use serde_json::Value;

use super::source;
use crate::foreign::unit::{Cluster, Resolution, Rules, Unit};
use crate::model::json;

pub const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

pub fn application(definition: &Value, resolution: &mut Resolution) -> Unit {
    let spec = &definition["spec"];
    let automated = &spec["syncPolicy"]["automated"];
    let has_option = |option: &str| json::items(&spec["syncPolicy"]["syncOptions"]).iter().any(|it| it == option);
    let keeps_dropped = if automated.is_null() || automated["enabled"] == false {
        Some("is synced by hand, which prunes only if asked to")
    } else {
        (automated["prune"] != true || has_option("Prune=false")).then_some("does not prune")
    };
    let finalizers = json::items(&definition["metadata"]["finalizers"]);
    let cascades = finalizers.iter().any(|finalizer| json::text(finalizer).starts_with(FINALIZER));
    let rules = Rules {
        keeps_dropped,
        keeps_all: (!cascades || has_option("Delete=false")).then_some("has no finalizer that deletes its objects"),
        is_suspended: definition["metadata"]["annotations"]["argocd.argoproj.io/skip-reconcile"] == "true",
        replaces: has_option("Replace=true") && has_option("Force=true"),
        refuses_empty: automated["allowEmpty"] != true,
        creates_namespace: has_option("CreateNamespace=true"),
        ..Rules::default()
    };
    let namespace = spec["destination"]["namespace"].as_str().filter(|it| !it.is_empty()).unwrap_or("default");
    Unit {
        cluster: cluster(&spec["destination"], resolution),
        namespace: namespace.into(),
        rules,
        needs: Vec::new(),
        parts: source::parts(spec, namespace, resolution),
    }
}

fn cluster(destination: &Value, resolution: &Resolution) -> Option<String> {
    let name = json::text(&destination["name"]);
    let server = json::text(&destination["server"]).trim_end_matches('/');
    let mut known = resolution.given.clusters.iter().flatten();
    let known = known.find(|cluster| cluster.name == name || cluster.server.trim_end_matches('/') == server);
    let (name, server) = known.map_or((name, server), |cluster| (&cluster.name, &cluster.server));
    if server == Cluster::LOCAL_SERVER || server.is_empty() && (name.is_empty() || name == Cluster::LOCAL_NAME) {
        return resolution.id.cluster.clone();
    }
    Some(if name.is_empty() { server.trim_start_matches("https://") } else { name }.into())
}
