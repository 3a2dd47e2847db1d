//! The releases that Helm has installed in a cluster.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use serde_json::Value;

use super::{Origin, Release, values};
use crate::cluster::Cluster;
use crate::model::words::{shell_word, some_of};
use crate::model::{Code, Live, Problem, Problems, Query, Resource, Secrets, helm_record, json};
use crate::sync::Fault;
use crate::template::program::{self, flag};

pub struct Installed {
    pub release: Release,
    /// What Helm has applied for it, apart from hooks.
    pub manifest: String,
}

/// The latest revision of each that is deployed. `repositories` says where charts come from, by their names.
pub async fn list(
    cluster: &Cluster,
    namespace: Option<&str>,
    repositories: &BTreeMap<String, String>,
) -> Result<(Vec<Installed>, Vec<Problem>), Fault> {
    let query = Query::new(&Resource::secrets(), namespace).labels("owner=helm,status notin (superseded,uninstalled)");
    let mut records = cluster
        .list(&query)
        .await
        .map_err(|error| Fault::unless_stopped(&error, error.problem("list Helm's records")))?;
    records.sort_by_key(helm_record::revision);
    let mut by_release = BTreeMap::<_, Vec<&Live>>::new();
    for record in &records {
        by_release
            .entry((record.id.namespace.clone(), record.label("name").unwrap_or_default()))
            .or_default()
            .push(record);
    }
    let mut installed = Vec::new();
    let mut warnings = Vec::new();
    let mut errors = Vec::new();
    for ((namespace, name), records) in by_release {
        let id = format!("{}/{name}", namespace.as_deref().unwrap_or_default());
        let deployed = records.iter().rfind(|record| record.label("status") == Some("deployed"));
        if let Some(status) = records.last().and_then(|latest| latest.label("status")).filter(|it| *it != "deployed") {
            let outcome = if deployed.is_some() { "the one before it is taken" } else { "it is left out" };
            let message = format!("the latest revision of the release {id} is {status}, so {outcome}");
            warnings.push(Problem::new(Code::Unchecked, message));
        }
        let Some(record) = deployed else { continue };
        let Some(mut record) = helm_record::read(record) else {
            errors.push(Problem::new(Code::InvalidRevision, format!("Helm's record of the release {id} is damaged")));
            continue;
        };
        let values = json::remove(&mut record, &["config"])
            .filter(Value::is_object)
            .unwrap_or(Value::Object(Default::default()));
        let origin = match origin(&record["chart"]["metadata"], repositories) {
            Ok(origin) => Some(origin),
            Err(problem) => {
                if !errors.contains(&problem) {
                    errors.push(problem);
                }
                continue;
            }
        };
        let secrets = values::credentials(&values);
        let release = Release { name: name.into(), namespace, origin, secrets, values, ..Release::default() };
        installed.push(Installed { release, manifest: json::text(&record["manifest"]).into() });
    }
    Ok(Problems(errors).or((installed, warnings))?)
}

/// A record does not say where its chart came from.
fn origin(metadata: &Value, given: &BTreeMap<String, String>) -> Result<Origin, Problem> {
    let [name, version] = ["name", "version"].map(|key| json::text(&metadata[key]));
    let candidates = given.get(name).map_or_else(|| repositories_with(name, version), |url| vec![url.clone()]);
    let [address] = &candidates[..] else {
        let message = match candidates.len() {
            0 => format!("none of Helm's repositories has the chart {name} {version}"),
            _ => format!("several of Helm's repositories have the chart {name} {version}: {}", some_of(&candidates)),
        };
        let flag = format!("--repo {}", shell_word(&format!("{name}=ADDRESS")));
        let hint = format!("add {flag}, with the URL of its repository or registry, or with its folder");
        return Err(Problem::new(Code::NotFound, message).hint(hint));
    };
    if address.contains("://") {
        return Ok(Origin::remote(name, Some(address.trim_end_matches('/')), Some(version)));
    }
    let missing = |error| Problem::new(Code::UnreadableFile, format!("cannot read the chart {address}: {error}"));
    Path::new(address).canonicalize().map(Origin::local).map_err(missing)
}

/// By the indexes that Helm has. It fails if it has none.
fn repositories_with(chart: &str, version: &str) -> Vec<String> {
    let helm = |words: &[&str], more: &[OsString]| {
        let arguments = words.iter().chain(&["--output=json"]).map(OsString::from).chain(more.iter().cloned());
        let output = program::run("helm", &Vec::from_iter(arguments), "", &Secrets::default());
        output.ok().and_then(|output| serde_json::from_slice::<Value>(&output).ok()).unwrap_or_default()
    };
    let found = helm(&["search", "repo"], &[flag("version", version), "--".into(), chart.into()]);
    let has_it = |repository: &&Value| {
        json::items(&found).iter().any(|it| it["name"] == format!("{}/{chart}", json::text(&repository["name"])))
    };
    let repositories = helm(&["repo", "list"], &[]);
    let mut urls =
        Vec::from_iter(json::items(&repositories).iter().filter(has_it).map(|it| json::text(&it["url"]).to_owned()));
    urls.dedup();
    urls
}
