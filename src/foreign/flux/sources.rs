//! The objects that tell Flux where files are.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::foreign::unit::{Resolution, Revision, UnitId, Unrendered};
use crate::model::{KindRef, json};
use crate::template::tree::Tree;

/// `flux bootstrap` and the Flux Operator make a GitRepository of this name for the repository that they run from.
const OWN_SOURCE: &str = "flux-system";

pub struct Files {
    pub tree: Tree,
    pub path: PathBuf,
    /// The patterns of its `ignore`.
    pub ignored: Option<String>,
}

/// `namespace` is for a `reference` that has none.
pub fn id_of(reference: &Value, namespace: Option<&str>, resolution: &Resolution) -> UnitId {
    let kind = KindRef { group: "source.toolkit.fluxcd.io", name: json::text(&reference["kind"]) };
    resolution.reference(kind, reference["namespace"].as_str().or(namespace), json::text(&reference["name"]))
}

pub fn find(id: &UnitId, resolution: &mut Resolution) -> Result<Arc<Value>, Unrendered> {
    let missing = || {
        Unrendered::unknown(format!("its source {} is in nothing that was followed; add its file with -f", id.object))
    };
    resolution.look_up(id).ok_or_else(missing)
}

/// Where `path` is in a source.
pub fn files(id: &UnitId, path: &str, resolution: &mut Resolution) -> Result<Files, Unrendered> {
    let kind = &*id.object.kind.kind;
    if kind == "ExternalArtifact" {
        return generated_artifact(id, path, resolution);
    }
    let source = match find(id, resolution) {
        Err(_) if kind == "GitRepository" && id.object.name == OWN_SOURCE => json!({}).into(),
        found => found?,
    };
    let spec = &source["spec"];
    let url = json::text(&spec["url"]);
    let tree = match kind {
        "GitRepository" if spec.is_null() => resolution.here.clone(),
        "GitRepository" if !json::items(&spec["include"]).is_empty() => {
            return Err(Unrendered::unknown(format!("its source {} includes other repositories", id.object)));
        }
        "GitRepository" => resolution.git(url, &revision(&spec["ref"]))?,
        "Bucket" => resolution.artifact(json::text(&spec["bucketName"]), &Value::Null)?,
        _ => resolution.artifact(url, &spec["ref"])?,
    };
    Ok(Files { path: tree.find(&tree.root, path)?, ignored: spec["ignore"].as_str().map(Into::into), tree })
}

/// In the order in which Flux prefers them.
fn revision(reference: &Value) -> Revision {
    let field = |key| json::scalar_text(&reference[key]).filter(|text| !text.is_empty()).map(String::from);
    let named =
        |name: String| if name.starts_with("refs/heads/") { Revision::Branch(name) } else { Revision::Pinned(name) };
    let pinned = field("commit").map(Revision::Pinned).or(field("name").map(named));
    let tagged = field("semver").map(Revision::Range).or(field("tag").map(Revision::Pinned));
    pinned.or(tagged).unwrap_or(Revision::Branch(field("branch").unwrap_or("master".into())))
}

/// An ArtifactGenerator is followed if it copies whole folders of one source, and keeps their places to each other.
fn generated_artifact(id: &UnitId, path: &str, resolution: &mut Resolution) -> Result<Files, Unrendered> {
    let is_named = |artifact: &&Value| artifact["name"] == id.object.name;
    let makes_it = |(other, body): &(&UnitId, &Arc<Value>)| {
        (&other.cluster, other.namespace(), &*other.object.kind.kind)
            == (&id.cluster, id.namespace(), "ArtifactGenerator")
            && json::items(&body["spec"]["artifacts"]).iter().any(|artifact| is_named(&artifact))
    };
    let maker = resolution.index.iter().find(makes_it).map_or(id, |(maker, _)| maker);
    let generator = find(maker, resolution)?;
    let artifact = json::items(&generator["spec"]["artifacts"]).iter().find(is_named).unwrap_or(&Value::Null);
    let mut roots = Vec::from_iter(json::items(&artifact["copy"]).iter().map(root_of));
    roots.dedup();
    let unknown = || Unrendered::unknown(format!("{} rearranges the files of its source", maker.object));
    let [Some(root)] = roots[..] else { return Err(unknown()) };
    let (alias, folder) = root.split_once('/').unwrap_or((root, ""));
    let sources = json::items(&generator["spec"]["sources"]);
    let source =
        sources.iter().find(|it| it["alias"] == alias && it["kind"] != "ExternalArtifact").ok_or_else(unknown)?;
    files(&id_of(source, Some(id.namespace()), resolution), &format!("{folder}/{path}"), resolution)
}

/// The `ALIAS/FOLDER` that one entry of `copy` makes the root of the artifact. `None` unless it copies a whole folder
/// under its own name.
fn root_of(copy: &Value) -> Option<&str> {
    let from = json::text(&copy["from"]).strip_prefix('@')?.strip_suffix("/**")?;
    let to = json::text(&copy["to"]).strip_prefix("@artifact")?.trim_matches('/');
    if !copy["exclude"].is_null() || !copy["strategy"].is_null() || !Path::new(from).ends_with(to) {
        return None;
    }
    Some(from.strip_suffix(to)?.trim_end_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_folder_that_keeps_its_name_gives_a_root() {
        for (from, to, expected) in [
            ("@repo/apps/web/**", "@artifact/web/", Some("repo/apps")),
            ("@repo/apps/**", "@artifact/", Some("repo/apps")),
            ("@repo/my-web/**", "@artifact/web/", None),
            ("@r/a/b/**", "@artifact/a/././b/", None),
        ] {
            assert_eq!(root_of(&json!({"from": from, "to": to})), expected, "{from} {to}");
        }
    }
}
