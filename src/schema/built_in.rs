//! The kinds that Kubernetes itself serves.
//!
//! `built_in.json` is made from a real API server's OpenAPI by the test in `tests/cli/template/checking/built_in.rs`.

use std::sync::LazyLock;

use serde_json::Value;

use super::check::Check;
use super::findings::Findings;
use crate::model::words::did_you_mean;
use crate::model::{Gvk, Resource, json};

static TABLE: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("built_in.json")).unwrap_or_default());

/// The version of Kubernetes that the table describes, such as `1.34`.
pub fn kubernetes_version() -> &'static str {
    json::text(&TABLE["version"])
}

/// The name of a kind's schema, or null.
pub fn schema_name(gvk: &Gvk) -> &'static Value {
    &TABLE["kinds"][format!("{} {}", gvk.api_version(), gvk.kind)]
}

/// Each kind as a cluster would serve it.
pub fn resources() -> impl Iterator<Item = Resource> {
    json::entries(&TABLE["resources"]).filter_map(|(name, facts)| {
        let (api_version, kind) = name.split_once(' ')?;
        let plural = json::text(&facts["plural"]).into();
        let [namespaced, has_status, stored] = ["namespaced", "status", "stored"].map(|key| facts[key] == true);
        Some(Resource { gvk: Gvk::new(api_version, kind), plural, namespaced, has_status, stored })
    })
}

/// False for a kind that is not built in.
pub fn is_cluster_scoped(gvk: &Gvk) -> bool {
    TABLE["resources"][format!("{} {}", gvk.api_version(), gvk.kind)]["namespaced"] == false
}

pub fn named(name: &str) -> &'static Value {
    &TABLE["types"][name]
}

pub fn metadata() -> &'static Value {
    named("meta.v1.ObjectMeta")
}

/// Checks an object of a built-in group. False for an alpha or beta kind that is not known, but may well exist.
pub fn check(findings: &mut Findings) -> bool {
    let gvk = &findings.manifest.gvk;
    if let schema @ Value::String(_) = schema_name(gvk) {
        Check::new(findings, &TABLE["types"]).object(schema, &["status"]);
        return true;
    }
    let kinds = || json::entries(&TABLE["kinds"]).filter_map(|(name, _)| name.split_once(' '));
    let served_as = kinds().filter(|(_, kind)| *kind == gvk.kind).last();
    let (field, hint) = match (served_as, did_you_mean(&gvk.kind, kinds().map(|(_, kind)| kind))) {
        (Some((api_version, _)), _) => ("apiVersion", format!("use `apiVersion: {api_version}`")),
        (None, Some(hint)) => ("kind", hint),
        _ if is_prerelease(gvk) => return false,
        _ => ("kind", "if it is a custom resource, its apiVersion needs its group".into()),
    };
    let message = format!("Kubernetes {} does not serve {gvk}", kubernetes_version());
    findings.unknown_kind(field, message, Some(hint));
    true
}

/// An alpha or beta API, which the table lacks because it is off by default.
fn is_prerelease(gvk: &Gvk) -> bool {
    gvk.group.ends_with(".k8s.io") && (gvk.version.contains("alpha") || gvk.version.contains("beta"))
}

/// Checks the `metadata` of a custom resource, which is the same for every kind.
pub fn check_metadata(findings: &mut Findings) {
    let value = &findings.manifest.body["metadata"];
    Check::new(findings, &TABLE["types"]).field("metadata", value, metadata());
}
