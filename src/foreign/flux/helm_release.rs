//! A HelmRelease: its chart, its values and its post-renderers.

use serde_json::{Value, json};

use super::{references, sources};
use crate::foreign::set_flag;
use crate::foreign::unit::{Chart, Notes, Part, Resolution, Rules, Unit, UnitId, Unrendered, Variables, Vault};
use crate::model::{digest, json};
use crate::template::is_placeholder;

/// Helm's limit.
const LONGEST_NAME: usize = 53;

pub fn helm_release(definition: &Value, resolution: &mut Resolution) -> Unit {
    let spec = &definition["spec"];
    let namespace = spec["targetNamespace"].as_str().filter(|it| !it.is_empty()).unwrap_or(resolution.id.namespace());
    let storage = spec["storageNamespace"].as_str().filter(|it| !it.is_empty()).unwrap_or(resolution.id.namespace());
    references::look_up_all(&spec["valuesFrom"], resolution);
    let is_suspended = spec["suspend"] == true;
    let rules = Rules {
        keeps_all: is_suspended.then_some("is suspended"),
        is_suspended,
        record: format!("{} {namespace} {storage}", release_name(spec, &resolution.id.object.name)),
        skips_crd_upgrades: spec["upgrade"]["crds"] != "CreateReplace",
        creates_namespace: spec["install"]["createNamespace"] == true,
        ..Rules::default()
    };
    Unit {
        cluster: references::cluster(spec, resolution),
        namespace: namespace.into(),
        rules,
        needs: references::needs(spec, resolution),
        parts: chart(spec, namespace, resolution).map(|chart| vec![Part::Chart(chart)]),
    }
}

fn chart(spec: &Value, namespace: &str, resolution: &mut Resolution) -> Result<Chart, Unrendered> {
    let id = sources::id_of(&spec["chartRef"], None, resolution);
    let mut chart = match &*id.object.kind.kind {
        _ if spec["chartRef"].is_null() => of_template(&spec["chart"]["spec"], None, resolution)?,
        "HelmChart" => of_template(&sources::find(&id, resolution)?["spec"], Some(id.namespace()), resolution)?,
        "OCIRepository" => of_registry(&sources::find(&id, resolution)?["spec"], resolution)?,
        _ => in_files(&id, "", &[], resolution)?,
    };
    chart.set_release(&release_name(spec, &resolution.id.object.name), namespace);
    add_values(spec, &mut chart, resolution)?;
    chart.skips_crds = spec["install"]["crds"] == "Skip" || spec["install"]["skipCRDs"] == true;
    chart.skips_tests = spec["test"]["enable"] != true;
    // A placeholder need not fit it either.
    chart.skips_schema = spec["upgrade"]["disableSchemaValidation"] == true
        || !resolution.notes.placeholders.is_empty()
        || chart.values.to_string().contains(Variables::UNSET);
    chart.metadata = spec["commonMetadata"].clone();
    for renderer in json::items(&spec["postRenderers"]).iter().map(|renderer| &renderer["kustomize"]) {
        // These fields hold patches themselves, and name no file.
        let patch = |entry: &Value| json!({"patch": entry["patch"], "target": entry["target"]});
        let merge = |patch: &Value| json!({"patch": patch.to_string()});
        let steps = |entry: &Value| json!({"patch": entry["patch"].to_string(), "target": entry["target"]});
        let list = |key: &str| json::items(&renderer[key]).iter();
        let patches = list("patches").map(patch).chain(list("patchesStrategicMerge").map(merge));
        let patches = Value::from_iter(patches.chain(list("patchesJson6902").map(steps)));
        chart.post_renderers.push(json!({"patches": patches, "images": json::items(&renderer["images"])}));
    }
    Ok(chart)
}

fn release_name(spec: &Value, own: &str) -> String {
    let name = match [&spec["releaseName"], &spec["targetNamespace"]].map(json::text) {
        ["", ""] => own.into(),
        ["", namespace] => format!("{namespace}-{own}"),
        [name, _] => name.into(),
    };
    if name.len() <= LONGEST_NAME { name } else { format!("{name:.40}-{:.12}", digest::of(name.as_bytes())) }
}

/// From the `spec` of a HelmChart, which is in `namespace` or beside the HelmRelease.
fn of_template(spec: &Value, namespace: Option<&str>, resolution: &mut Resolution) -> Result<Chart, Unrendered> {
    let name = spec["chart"].as_str().ok_or_else(|| Unrendered::mistake("it names no chart"))?;
    let id = sources::id_of(&spec["sourceRef"], namespace, resolution);
    let mut values_files = Vec::from_iter(json::items(&spec["valuesFiles"]).iter().map(json::text));
    if id.object.kind.kind != "HelmRepository" {
        if spec["ignoreMissingValuesFiles"] == true {
            values_files.retain(|file| sources::files(&id, file, resolution).is_ok());
        }
        resolution.notes.waits_for_new_version = spec["reconcileStrategy"] != "Revision";
        return in_files(&id, name, &values_files, resolution);
    }
    if let Some(file) = values_files.iter().find(|file| file.trim_start_matches("./") != "values.yaml") {
        return Err(Unrendered::unknown(format!("its values {file} are inside a remote chart")));
    }
    let repository = &sources::find(&id, resolution)?["spec"];
    let version = json::scalar_text(&spec["version"]).unwrap_or_default();
    remote(name, Some(json::text(&repository["url"])), &version, repository, resolution)
}

fn of_registry(repository: &Value, resolution: &mut Resolution) -> Result<Chart, Unrendered> {
    let url = json::text(&repository["url"]);
    let field = |key| json::scalar_text(&repository["ref"][key]).filter(|text| !text.is_empty());
    match field("digest") {
        Some(digest) => remote(&format!("{url}@{digest}"), None, "", repository, resolution),
        // A tag cannot have the `+` of a version.
        None => {
            let version = field("semver").or(field("tag")).unwrap_or("latest".into()).replace('_', "+");
            remote(url, None, &version, repository, resolution)
        }
    }
}

fn remote(
    name: &str,
    repo: Option<&str>,
    version: &str,
    source: &Value,
    resolution: &mut Resolution,
) -> Result<Chart, Unrendered> {
    let (tree, origin) = resolution.remote_chart(name, repo, version)?;
    let mut chart = Chart::new(tree, origin);
    if source["insecure"] == true {
        chart.options.insert("plainHttp".into(), true.into());
    }
    Ok(chart)
}

fn in_files(
    source: &UnitId,
    path: &str,
    values_files: &[&str],
    resolution: &mut Resolution,
) -> Result<Chart, Unrendered> {
    let files = sources::files(source, path, resolution)?;
    let mut chart = Chart::new(files.tree.clone(), resolution.local_chart(&files.tree, &files.path)?);
    for file in values_files {
        let file = sources::files(source, file, resolution)?;
        json::overlay(&mut chart.values, resolution.values(&file.tree, &file.path)?);
    }
    Ok(chart)
}

/// Those of `valuesFrom` in their order, and then its own. One with a `targetPath` goes over its own too.
fn add_values(spec: &Value, chart: &mut Chart, resolution: &mut Resolution) -> Result<(), Unrendered> {
    let vault = resolution.vault;
    let mut own = Some(spec["values"].clone()).filter(Value::is_object);
    let mut pointers = Vec::new();
    for reference in json::items(&spec["valuesFrom"]) {
        let id = references::holder(reference, resolution);
        let key = reference["valuesKey"].as_str().unwrap_or("values.yaml");
        let what = format!("the key {key} of {}", id.object);
        let target = json::text(&reference["targetPath"]);
        let value = match references::data(&id, resolution).map(|mut data| data.remove(key)) {
            Some(Some(text)) => Some(Value::from(text)),
            Some(None) if reference["optional"] == true => continue,
            Some(None) => return Err(Unrendered::mistake(format!("{what} does not exist"))),
            None => given(&id, key, target.is_empty(), resolution),
        };
        if value.is_none() {
            resolution.notes.placeholders.insert(what.clone());
        }
        if target.is_empty() {
            let text = vault.open_text(value.as_ref().map_or("", json::text));
            let values = match value {
                Some(values) if values.is_object() => values,
                Some(written) if !is_placeholder(&text) => parse_values(&what, json::text(&written), resolution)?,
                _ => {
                    resolution.notes.gaps.insert(format!("{} {what}", Notes::VALUES_IN), text);
                    continue;
                }
            };
            json::overlay(&mut chart.values, values);
            continue;
        }
        json::overlay(&mut chart.values, own.take().unwrap_or(json!({})));
        let value = value.unwrap_or_else(|| Variables::placeholder(&format!("{} {key}", id.object.name)).into());
        let written = json::scalar_text(&value).unwrap_or_default();
        let text = vault.open_text(&written);
        let unquoted = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
        let is_literal = reference["literal"] == true;
        let convert = |item: String| {
            let item = if is_literal {
                text.clone().into()
            } else if unquoted.is_some() {
                item.into()
            } else {
                set_flag::typed(item)
            };
            Some(if Vault::is_sealed(&written) { vault.seal(item) } else { item })
        };
        let assignment = format!("{target}={}", if is_literal { "" } else { unquoted.unwrap_or(&text) });
        let refused = || Unrendered::mistake(format!("Helm would refuse its targetPath {target}"));
        pointers.push(set_flag::assign(&mut chart.values, &assignment, &convert).ok_or_else(refused)?);
    }
    json::overlay(&mut chart.values, own.unwrap_or(json!({})));
    chart.keep_integers(&pointers);
    Ok(())
}

/// What `--var-file` has for a key of a ConfigMap or a Secret that is not in Git.
fn given(id: &UnitId, key: &str, is_whole: bool, resolution: &Resolution) -> Option<Value> {
    let name = &*id.object.name;
    let get = |keys: &[&str]| resolution.given.get(keys, !id.object.kind.is_secret(), resolution.vault);
    get(&[name, key]).or_else(|| if is_whole { get(&[name]) } else { None }).or_else(|| get(&[key]))
}

fn parse_values(what: &str, sealed: &str, resolution: &Resolution) -> Result<Value, Unrendered> {
    let vault = resolution.vault;
    let parse =
        |text: &str| resolution.documents(what, text).ok().map(|all| all.into_iter().next().unwrap_or(json!({})));
    let opened = parse(&vault.open_text(sealed)).filter(Value::is_object);
    let opened = opened.ok_or_else(|| Unrendered::mistake(format!("{what} is no map of values")))?;
    // If only some words of the text are secret, the other values stay in the open.
    Ok(parse(sealed)
        .filter(|values| values.is_object() && vault.open(values) == opened)
        .unwrap_or_else(|| vault.seal(opened)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_named_as_flux_names_it() {
        let long = "a-very-lengthy-helm-release-name-that-goes-past-the-limit";
        for (spec, name, expected) in [
            (json!({}), "web", "web".to_owned()),
            (json!({"targetNamespace": "shop"}), "web", "shop-web".into()),
            (json!({"targetNamespace": "shop", "releaseName": "own"}), "web", "own".into()),
            (json!({}), long, format!("{}-{}", &long[..40], &digest::of(long.as_bytes())[..12])),
        ] {
            assert_eq!(release_name(&spec, name), expected);
        }
    }
}
