//! Fields that the server requires only sometimes, or for which it does not take an empty value. The schemas have the rest.

use super::findings::Findings;
use super::pod::pod_path;
use crate::model::kind::{CRON_JOB, JOB, SERVICE};
use crate::model::{FieldPath, json};

pub fn check(findings: &mut Findings) {
    let (kind, body) = (findings.manifest.gvk.group_kind(), &findings.manifest.body);
    let spec = &body["spec"];
    let needs_ports = kind == SERVICE
        && spec["type"] != "ExternalName"
        && spec["clusterIP"] != "None"
        && spec["clusterIPs"][0] != "None";
    if needs_ports
        && spec.is_object()
        && (spec["ports"].is_null() || spec["ports"].as_array().is_some_and(Vec::is_empty))
    {
        findings.missing_field(&FieldPath::of(&["spec"]), "ports");
    }
    let Some(pod) = pod_path(&kind) else { return };
    let (path, spec) = (FieldPath::of(pod).key("spec"), &json::at(body, pod)["spec"]);
    if matches!(kind.to_ref(), JOB | CRON_JOB) && spec.is_object() && spec["restartPolicy"].is_null() {
        findings.missing_field(&path, "restartPolicy");
    }
    for list in ["initContainers", "containers"] {
        for (index, _) in json::items(&spec[list]).iter().enumerate().filter(|(_, container)| container["image"] == "")
        {
            findings.missing_field(&path.key(list).index(index), "image");
        }
    }
}
