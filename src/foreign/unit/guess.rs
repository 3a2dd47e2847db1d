//! The files that a unit may read, although it cannot be rendered. A change to one of them touches it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::resolution::Resolution;
use crate::model::json;

/// Notes what its definition names in this repository, with all that those name in turn.
pub fn guess_inputs(definition: &Value, resolution: &mut Resolution) {
    static IMPORT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\bimport(?:str|bin)?\s*["']([^"']+)"#).expect("the pattern is valid"));
    let here = resolution.here;
    let mut open = named_paths(&definition["spec"], resolution);
    let mut visited = BTreeSet::new();
    while let Some(path) = open.pop() {
        if !visited.insert(path.clone()) {
            continue;
        }
        // Each notes as much as it can read.
        if let Ok(Some(own)) = resolution.kustomization(here, &path) {
            let _ = resolution.build(here, &path, own, None);
        }
        let _ = resolution.local_chart(here, &path);
        for file in here.files(&path).unwrap_or_default() {
            if file.extension().is_some_and(|it| it == "jsonnet" || it == "libsonnet") {
                let text = String::from_utf8_lossy(&here.read(&file).unwrap_or_default()).into_owned();
                open.extend(IMPORT.captures_iter(&text).filter_map(|it| here.find(file.parent()?, &it[1]).ok()));
            }
        }
    }
}

/// Each from the root, and from each of the others: a values file starts from its chart.
fn named_paths(spec: &Value, resolution: &Resolution) -> Vec<PathBuf> {
    static IN_TEMPLATE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\bpath: ["']?([^\s"']+)"#).expect("the pattern is valid"));
    let here = resolution.here;
    let mut written = texts(spec, "", &["path", "chart", "valueFiles", "valuesFiles", "libs", "components"]);
    written.extend(
        IN_TEMPLATE.captures_iter(json::text(&spec["resourcesTemplate"])).filter_map(|it| Some(it.get(1)?.as_str())),
    );
    let written = BTreeSet::from_iter(written.into_iter().filter_map(fixed_part));
    let folders = Vec::from_iter(written.iter().filter_map(|path| here.find(&here.root, path).ok()));
    let inner = folders.iter().flat_map(|folder| written.iter().filter_map(|path| here.find(folder, path).ok()));
    let mut paths = Vec::from_iter(inner.chain(folders.clone()));
    // Every repository has a root, so that counts only if it is known to be this one's.
    let sources = resolution.notes.looked_up.values().flatten().flat_map(|source| source["spec"]["url"].as_str());
    if !texts(spec, "", &["repoURL"]).into_iter().chain(sources).any(|url| resolution.repositories.is_this(url)) {
        paths.retain(|path| *path != here.root);
    }
    paths
}

/// Those under one of the `wanted` keys, at any depth. A chart's values name no files.
fn texts<'a>(value: &'a Value, key: &str, wanted: &[&str]) -> Vec<&'a str> {
    let entries = json::entries(value).filter(|(key, _)| !["values", "valuesObject"].contains(&key.as_str()));
    let inner =
        entries.map(|(key, inner)| (key.as_str(), inner)).chain(json::items(value).iter().map(|item| (key, item)));
    let own = if wanted.contains(&key) { value.as_str() } else { None };
    inner.flat_map(|(key, inner)| texts(inner, key, wanted)).chain(own).collect()
}

/// Without the scheme of a plugin or the `$NAME` of a source, and up to the folder in which a template or a pattern begins.
fn fixed_part(written: &str) -> Option<&str> {
    let path = written.rsplit_once("://").map_or(written, |(_, path)| path);
    let path = if path.starts_with('$') { &path[path.find('/')?..] } else { path };
    let Some(open) = path.find(['{', '<', '*', '$']) else { return Some(path) };
    Some(&path[..path[..open].rfind('/')?]).filter(|folder| !folder.trim_matches('.').is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_counts_as_far_as_it_is_fixed() {
        for (written, expected) in [
            ("apps/web", Some("apps/web")),
            ("../envs/{{name}}.yaml", Some("../envs")),
            ("secrets://../envs/a.yaml", Some("../envs/a.yaml")),
            ("$values/envs/*.yaml", Some("/envs")),
            ("./<< inputs.id >>", None),
            ("{{.path.path}}", None),
        ] {
            assert_eq!(fixed_part(written), expected, "{written}");
        }
    }
}
