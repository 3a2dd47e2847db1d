//! What Helm needs to know of a set's releases to carry on with them.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::model::words::some_of;
use crate::model::{
    ChartRecord, Code, Discovery, HelmRelease, Manifest, PrintedObject, Problem, Problems, ReleaseId, Rendered, SetId,
    json, yaml,
};
use crate::plan::{self, HelmHandover};

/// The manifests of a set with no chart become a release of its name, as they are under helmfile.
pub fn of(
    rendered: Rendered,
    synced: Option<Rendered>,
    set: &SetId,
    discovery: &Discovery,
    time: Timestamp,
) -> Result<Vec<HelmHandover>, Problems> {
    let mut releases = rendered.releases.clone();
    let is_plain = releases.is_empty();
    if is_plain {
        let id = ReleaseId { namespace: set.namespace.clone(), name: set.name.clone() };
        let metadata = json!({"apiVersion": "v2", "name": set.name, "version": "0.1.0"});
        releases.push(HelmRelease {
            records: vec![ChartRecord { metadata, ..ChartRecord::default() }],
            ..HelmRelease::new(id)
        });
    }
    let all = Vec::from_iter(rendered.all().cloned());
    let desired = plan::resolve(rendered, set, discovery)?;
    // Helm's diffs go by its record, so one of other objects than are running would hide that they differ.
    if let Some(synced) = synced.and_then(|synced| plan::resolve(synced, set, discovery).ok())
        && let changed @ [_, ..] = &desired.changed_since(&synced)[..]
    {
        let message = format!("the template is not what was last synced, in {}", some_of(changed));
        let hint = "sync first, so that Helm's record says what is running";
        return Err(Problem::new(Code::StalePlan, message).hint(hint).into());
    }
    let mut handovers = Vec::new();
    for HelmRelease { id, revision, records, .. } in releases {
        let [ChartRecord { metadata, defaults, values, printed }] = &records[..] else {
            let message = format!("the release {id} has several charts, and a release of Helm's has one");
            return Err(Problem::new(Code::Usage, message)
                .hint("give each chart a `release` of its own, and sync")
                .into());
        };
        let mut manifest = String::new();
        let mut hooks = Vec::new();
        let mut unmarked = Vec::new();
        for object in all.iter().filter(|it| is_plain || it.release.as_ref() == Some(&id)) {
            let original = printed.iter().find(|it| it.manifest.gvk == object.gvk && it.manifest.name == object.name);
            let text = text_of(object, original);
            if original.is_some_and(|it| it.is_in_crds_folder) {
                unmarked.push((object.gvk.group_kind(), &object.name));
            } else if json::annotation(&object.body, "helm.sh/hook").is_some() {
                hooks.push(hook(object, &text));
                unmarked.push((object.gvk.group_kind(), &object.name));
            } else {
                manifest += &format!("---\n{text}");
            }
        }
        let chart = json!({"metadata": metadata, "values": defaults});
        let content = json!({"chart": chart, "config": values, "manifest": manifest, "hooks": hooks});
        let own =
            desired.ordinary().filter(|it| is_plain || it.release.as_ref() == Some(&id)).map(|it| it.id().clone());
        let objects = own.filter(|it| !unmarked.contains(&(it.kind.clone(), &it.name))).collect();
        handovers.push(HelmHandover { release: id, revision, content, objects, time });
    }
    Ok(handovers)
}

/// As Helm has printed it, if that is still true: its plugin for diffs compares the texts.
fn text_of(object: &Manifest, original: Option<&PrintedObject>) -> String {
    let body = object.without_secret_fields();
    match original {
        Some(original) if !original.text.is_empty() && original.manifest.without_secret_fields() == body => {
            original.text.clone()
        }
        _ => format!("# Source: kubeplan/{}.yaml\n{}", object.gvk.kind.to_lowercase(), yaml::to_string(&body)),
    }
}

fn hook(object: &Manifest, text: &str) -> Value {
    let annotation = |key: &str| json::annotation(&object.body, key).unwrap_or_default();
    let list = |key| annotation(key).split(',').map(str::trim).filter(|word| !word.is_empty());
    let (source, manifest) = text.split_once('\n').unwrap_or_default();
    json!({
        "name": object.name,
        "kind": object.gvk.kind,
        "path": source.trim_start_matches("# Source: "),
        "manifest": manifest.trim_end(),
        "events": Value::from_iter(list("helm.sh/hook").map(|it| it.trim_end_matches("-success"))),
        "weight": annotation("helm.sh/hook-weight").parse::<i64>().unwrap_or(0),
        "delete_policies": Value::from_iter(list("helm.sh/hook-delete-policy")),
    })
}
