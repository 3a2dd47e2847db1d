//! A Kustomization: the kustomization that Flux builds for it, and its variables.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use regex::bytes::Regex;
use serde_json::{Value, json};

use super::references;
use super::sources::{self, Files};
use crate::foreign::kustomize_edits;
use crate::foreign::unit::{Build, Part, Resolution, Rules, Unit, Unrendered, Variables, Vault};
use crate::model::json;
use crate::template::kustomization_file;

/// The manifests that a source leaves out, unless it has an `ignore` of its own.
const IGNORED: &str = ".github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml \
                       codeship-services.yml codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml";

pub fn kustomization(definition: &Value, resolution: &mut Resolution) -> Unit {
    let spec = &definition["spec"];
    let keeps_dropped = (spec["prune"] != true).then_some("does not prune");
    let keeps_all = match json::text(&spec["deletionPolicy"]) {
        _ if spec["suspend"] == true => Some("is suspended"),
        "Orphan" => Some("has the deletionPolicy Orphan"),
        "Delete" | "WaitForTermination" => None,
        _ => keeps_dropped,
    };
    references::look_up_all(&spec["postBuild"]["substituteFrom"], resolution);
    let is_suspended = spec["suspend"] == true;
    Unit {
        cluster: references::cluster(spec, resolution),
        namespace: spec["targetNamespace"].as_str().filter(|it| !it.is_empty()).unwrap_or("default").into(),
        rules: Rules { keeps_dropped, keeps_all, is_suspended, replaces: spec["force"] == true, ..Rules::default() },
        needs: references::needs(spec, resolution),
        parts: build(spec, resolution).map(|build| vec![Part::Build(build)]),
    }
}

fn build(spec: &Value, resolution: &mut Resolution) -> Result<Build, Unrendered> {
    let source = sources::id_of(&spec["sourceRef"], None, resolution);
    let files = sources::files(&source, json::text(&spec["path"]), resolution)?;
    let Files { tree, path: folder, .. } = &files;
    if !folder.is_dir() {
        return Err(Unrendered::mistake(format!("{} is no folder", tree.name(folder))));
    }
    let own = resolution.kustomization(tree, folder)?;
    let mut document = match &own {
        Some(own) => own.clone(),
        None => json!({"resources": resources(&files)?}),
    };
    for (key, field) in [("namespace", "targetNamespace"), ("namePrefix", "namePrefix"), ("nameSuffix", "nameSuffix")] {
        kustomize_edits::set(&mut document, key, &spec[field]);
    }
    kustomize_edits::append(&mut document, "patches", json::items(&spec["patches"]).to_vec());
    kustomize_edits::add_components(&mut document, spec, tree, folder)?;
    for image in json::items(&spec["images"]) {
        let former = json::items(&document["images"]).iter().find(|other| other["name"] == image["name"]);
        let mut merged = former.cloned().unwrap_or(json!({}));
        json::overlay(&mut merged, image.clone());
        kustomize_edits::replace_named(&mut document, "images", merged);
    }
    let mut build = resolution.build(tree, folder, document, own.as_ref())?;
    build.metadata = spec["commonMetadata"].clone();
    build.variables = variables(&spec["postBuild"], &build, resolution)?;
    Ok(build)
}

/// Of a folder with no kustomization: its YAML files at any depth, and as a whole each folder that has one.
fn resources(Files { tree, path: folder, ignored }: &Files) -> Result<Vec<String>, Unrendered> {
    let files = tree.files(folder)?;
    let above = folder.ancestors().skip(1).take_while(|it| it.starts_with(&tree.root));
    let mut lists =
        Vec::from_iter(above.map(|it| it.join(".sourceignore")).filter(|it| tree.admit(it).is_ok() && it.is_file()));
    lists.extend(files.iter().filter(|file| file.ends_with(".sourceignore")).cloned());
    let mut rules = vec![patterns(&tree.root, &ignored.clone().unwrap_or(IGNORED.replace(' ', "\n")))];
    for list in lists {
        rules.push(patterns(list.parent().unwrap_or(&list), &String::from_utf8_lossy(&tree.read(&list)?)));
    }
    let is_ignored = |file: &Path| {
        let reaching = rules.iter().filter(|rules| file.starts_with(rules.path()));
        let mut verdicts = reaching.map(|rules| rules.matched_path_or_any_parents(file, false));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    };
    let mut resources = Vec::new();
    for file in files.iter().filter(|file| !is_ignored(file)) {
        let inner = file.ancestors().skip(1).take_while(|it| it != folder);
        let is_yaml = file.extension().is_some_and(|it| it == "yaml" || it == "yml");
        let resource = inner.filter(|it| kustomization_file(it).is_some()).last().or(is_yaml.then_some(file));
        resources.extend(resource.and_then(|it| Some(format!("./{}", it.strip_prefix(folder).ok()?.display()))));
    }
    resources.dedup();
    Ok(resources)
}

fn patterns(folder: &Path, text: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for line in text.lines() {
        // As for git, a line that is no pattern matches nothing.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or(Gitignore::empty())
}

fn variables(post_build: &Value, build: &Build, resolution: &mut Resolution) -> Result<Variables, Unrendered> {
    let mut variables = Variables::default();
    let mut missing = Vec::new();
    let mut in_git = Vec::new();
    for reference in json::items(&post_build["substituteFrom"]) {
        let id = references::holder(reference, resolution);
        match references::data(&id, resolution) {
            Some(data) => in_git.extend(data),
            None => missing.push(id.object),
        }
    }
    let Resolution { given, vault, .. } = *resolution;
    if !missing.is_empty() {
        variables.are_incomplete = true;
        let used = used_names(build)?;
        let mut take = |keys: &[&str], is_public: bool| {
            let name = keys[keys.len() - 1];
            if let Some(value) = given.get(keys, is_public && used.contains(name), vault) {
                variables.values.insert(name.into(), json::scalar_text(&value).unwrap_or_default().into());
            }
        };
        for name in given.keys(None) {
            take(&[name], missing.iter().all(|id| !id.kind.is_secret()));
        }
        for id in &missing {
            for name in given.keys(Some(&id.name)) {
                take(&[&id.name, name], !id.kind.is_secret());
            }
        }
    }
    let text = |(name, value): (&String, _)| (name.clone(), json::scalar_text(value).unwrap_or_default().into());
    variables.values.extend(in_git.into_iter().chain(json::entries(&post_build["substitute"]).map(text)));
    for value in variables.values.values_mut().filter(|value| vault.open_text(value).contains('\n')) {
        let joined = vault.open_text(value).replace('\n', "");
        *value = if Vault::is_sealed(value) { vault.seal_text(&joined) } else { joined };
    }
    Ok(variables)
}

fn used_names(Build { tree, kustomization, .. }: &Build) -> Result<BTreeSet<String>, Unrendered> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\$*)\$\{(\w+)").expect("the pattern is valid"));
    let mut texts = vec![kustomization.document.to_string().into_bytes()];
    for input in &kustomization.inputs {
        texts.push(tree.read(input)?);
    }
    let found = texts.iter().flat_map(|text| NAME.captures_iter(text)).filter(|found| found[1].is_empty());
    Ok(found.map(|found| String::from_utf8_lossy(&found[2]).into()).collect())
}
