//! Puts each release together from its settings, and from what Helm would have been given for it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::run::{Call, read_values};
use super::secrets::{self, SharedSecrets};
use super::state::{Repository, Spec, State, is_set};
use super::written::Written;
use crate::foreign::set_flag;
use crate::foreign::values;
use crate::foreign::{Origin, Release};
use crate::model::secret_texts::encodings;
use crate::model::words::some_of;
use crate::model::{Code, Problem, json};
use crate::template::{self, Options, SetSettings};

pub struct Evaluation<'a> {
    pub environment: &'a str,
    pub states: &'a [State],
    pub calls: &'a [Call],
    /// What the references of the environments stand for.
    pub resolved: SharedSecrets,
    pub written: Written,
    pub options: &'a Options,
}

impl<'a> Evaluation<'a> {
    /// Those that are enabled, and a warning for each setting that is not honoured.
    pub fn releases(&self) -> Result<(Vec<Release>, Vec<Problem>), Problem> {
        let specs = Vec::from_iter(self.states.iter().flat_map(State::releases).filter(Spec::is_enabled));
        let decrypted = self.decrypted()?;
        let shared = self.shared_secrets(&decrypted);
        let mut releases = Vec::new();
        let mut ignored = BTreeMap::<_, Vec<_>>::new();
        for spec in &specs {
            let release = self.release(*spec, &decrypted, &shared);
            let mut release = release.map_err(|it| it.about(format!("the release {}", spec.name())))?;
            let mut settings = spec.ignored();
            if release.origin.as_ref().is_some_and(|origin| needs_helmfile(origin, &release.values)) {
                settings.insert("values", None);
            }
            for (setting, remedy) in settings {
                release.settings.unsupported.extend(remedy.is_none().then(|| setting.into()));
                if release.origin.is_some() {
                    ignored.entry((setting, remedy)).or_default().push(spec.name());
                }
            }
            let place = |it: &Release| (it.name.clone(), it.namespace.clone(), it.context.clone(), it.origin.is_some());
            if release.origin.is_some() && releases.iter().any(|other| place(other) == place(&release)) {
                let message = format!("the helmfile has the release {} twice in one namespace", release.name);
                let hint = "remove one of the two, or give -f the file that has the one you mean";
                return Err(Problem::new(Code::InvalidTemplate, message).hint(hint));
            }
            releases.push(release);
        }
        order(&specs, &mut releases);
        Ok((releases, ignored.into_iter().map(|((setting, remedy), names)| warning(setting, remedy, &names)).collect()))
    }

    /// By their files.
    fn decrypted(&self) -> Result<BTreeMap<PathBuf, Value>, Problem> {
        let mut files = BTreeMap::new();
        for call in self.calls.iter().filter(|call| call.is("secrets")) {
            let path = call.path(call.arguments.last().map_or("", String::as_str));
            files.insert(path.canonicalize().unwrap_or(path), self.merged([call.notes.join("plain")])?);
        }
        Ok(files)
    }

    /// An environment's secrets may go anywhere. Those of a release are known by their places.
    fn shared_secrets(&self, decrypted: &BTreeMap<PathBuf, Value>) -> SharedSecrets {
        let of_releases = Vec::from_iter(self.states.iter().flat_map(State::releases).flat_map(secret_files));
        let SharedSecrets { mut texts, lacks_some } = self.resolved.clone();
        texts.extend(secrets::of_process());
        for (path, values) in decrypted.iter().filter(|(path, _)| !of_releases.contains(path)) {
            let stored = template::read_documents(path, &self.options.budget).unwrap_or_default();
            let is_plain = |leaf: &values::Leaf| stored.iter().any(|it| it.pointer(&leaf.pointer) == Some(leaf.value));
            let encrypted = values::leaves(values).into_iter().filter(|leaf| !is_plain(leaf));
            texts.extend(encrypted.filter_map(|leaf| Some(json::scalar_text(leaf.value)?.into_owned())));
        }
        SharedSecrets { texts: texts.iter().flat_map(|text| encodings(text)).collect(), lacks_some }
    }

    fn merged(&self, files: impl IntoIterator<Item = PathBuf>) -> Result<Value, Problem> {
        let mut all = json!({});
        for file in files {
            for document in read_values(&file, self.options)? {
                json::overlay(&mut all, document);
            }
        }
        Ok(all)
    }

    fn release(
        &self,
        spec: Spec<'a>,
        decrypted: &BTreeMap<PathBuf, Value>,
        shared: &SharedSecrets,
    ) -> Result<Release, Problem> {
        let is_on = |key| is_set(spec.setting(key));
        let mut release = Release {
            name: spec.name().into(),
            namespace: spec.namespace().map(String::from),
            context: spec.context(self.environment).map(String::from),
            labels: spec.labels(),
            settings: SetSettings {
                wait: Some(is_on("wait") || is_on("atomic") || is_on("rollbackOnFailure")),
                timeout: spec.setting("timeout").as_u64().filter(|seconds| *seconds > 0).map(Duration::from_secs),
                creates_namespace: spec.setting("createNamespace") != false,
                unsupported: Vec::new(),
            },
            ..Release::default()
        };
        if spec.fields["installed"] == false {
            return Ok(release);
        }
        let call = self.call_for(spec)?;
        let hint = "helmfile has made that file from the release's `values`: `helmfile write-values` shows it";
        release.values = self.merged(call.all("--values").map(|file| call.path(file))).map_err(|it| it.hint(hint))?;
        for path in secret_files(spec) {
            let Some(values) = decrypted.get(&path) else { continue };
            release.secrets.extend(values::leaves(values).into_iter().map(|leaf| leaf.pointer));
            release.encrypted.push((path, values.clone()));
        }
        let assigned = assign_all(spec, call, &mut release)?;
        release.secrets.extend(secrets::find(spec, &["values"], &release.values, shared, &self.written));
        let is_integer = |leaf: &values::Leaf| {
            leaf.value.is_i64() && is_within(&leaf.pointer, &assigned) && !release.secrets.contains(&leaf.pointer)
        };
        let integers = values::leaves(&release.values).into_iter().filter(is_integer);
        let integers = Vec::from_iter(integers.map(|leaf| leaf.pointer));
        let repository = repository_of(spec);
        let options = [
            ("integers", json!(integers)),
            ("apiVersions", Value::from_iter(call.all("--api-versions"))),
            ("kubeVersion", json!(call.one("--kube-version"))),
            ("plainHttp", json!(is_on("plainHttp") || repository.as_ref().is_some_and(|it| it.has("plainHttp")))),
            ("crds", json!(is_on("skipCRDs").then_some("skip"))),
        ];
        release.options = options.into_iter().filter(|(_, it)| is_set(it)).map(|(key, it)| (key.into(), it)).collect();
        release.origin = Some(origin(spec, call, repository)?);
        release.patches = self.patches(call)?;
        let patches = json!(release.patches);
        release.patch_secrets =
            secrets::find(spec, &["jsonPatches", "strategicMergePatches"], &patches, shared, &self.written);
        release.patch_secrets.extend(secrets::patched_into_secrets(&patches));
        Ok(release)
    }

    /// One release can be on several clusters. If its files give it those, it is rendered in the order of the files.
    fn call_for(&self, spec: Spec<'a>) -> Result<&Call, Problem> {
        let key = |it: &Spec<'a>| (it.name(), it.namespace(), it.own_context());
        let rendered = self.states.iter().flat_map(State::releases).filter(Spec::is_rendered);
        let earlier =
            rendered.take_while(|it| !std::ptr::eq(it.fields, spec.fields)).filter(|it| key(it) == key(&spec));
        let is_its = |call: &&Call| {
            call.is("template")
                && call.word(1) == spec.name()
                && call.one("--namespace") == spec.namespace()
                && call.renders_for(spec.own_context().unwrap_or_default())
        };
        let missing = Problem::new(Code::ProgramFailed, "helmfile lists it, and does not render it");
        self.calls
            .iter()
            .filter(is_its)
            .nth(earlier.count())
            .ok_or(missing.hint("see what `helmfile template` says of it"))
    }

    /// From the kustomization with which helmfile would have patched the chart that it hands to Helm.
    fn patches(&self, template: &Call) -> Result<Vec<Value>, Problem> {
        let Some(call) = self.calls.iter().find(|call| call.is("build") && call.word(1) == template.word(2)) else {
            return Ok(Vec::new());
        };
        let read = |name: &str| template::read_documents(&call.notes.join("patches").join(name), &self.options.budget);
        let mut patches = Vec::new();
        for entry in read("kustomization.yaml")?.iter().flat_map(|it| json::items(&it["patches"])) {
            for patch in read(json::text(&entry["path"]))? {
                patches.push(patch_of(&entry["target"], patch));
            }
        }
        Ok(patches)
    }
}

/// Sets what its `set`, `setString` and files say, in Helm's order. Returns the pointers of those that Helm gives a type.
fn assign_all(spec: Spec, call: &Call, release: &mut Release) -> Result<Vec<String>, Problem> {
    let written = Vec::from_iter(["set", "setString"].into_iter().flat_map(|key| json::items(&spec.fields[key])));
    let mut typed = Vec::new();
    for flag in ["--set", "--set-string", "--set-file"] {
        let convert = |text: String| match flag {
            "--set" => Some(set_flag::typed(text)),
            "--set-string" => Some(text.into()),
            _ => fs::read_to_string(call.path(&text)).ok().map(Value::from),
        };
        for assignment in call.all(flag).flat_map(|all| assignments(all, spec)) {
            let name = assignment.split('=').next().unwrap_or_default();
            let refused = || Problem::new(Code::InvalidTemplate, format!("Helm would refuse its `set` of {name}"));
            let pointer = set_flag::assign(&mut release.values, assignment, &convert).ok_or_else(refused)?;
            if written.iter().any(|entry| entry["name"] == name && !secrets::references(entry).is_empty()) {
                let leaves = values::leaves(&release.values).into_iter().map(|leaf| leaf.pointer);
                release.secrets.extend(leaves.filter(|leaf| is_within(leaf, std::slice::from_ref(&pointer))));
            }
            typed.extend((flag == "--set").then_some(pointer));
        }
    }
    Ok(typed)
}

/// helmfile joins only those of `env`, in which it escapes every other comma.
fn assignments<'a>(all: &'a str, spec: Spec) -> Vec<&'a str> {
    let mut found = Vec::new();
    let mut rest = all;
    for entry in json::items(&spec.fields["env"]) {
        if let Some(at) =
            rest.find(&format!(",{}=", json::text(&entry["name"]))).filter(|at| !rest[..*at].ends_with('\\'))
        {
            found.push(&rest[..at]);
            rest = &rest[at + 1..];
        }
    }
    found.push(rest);
    found
}

fn is_within(pointer: &str, outer: &[String]) -> bool {
    outer.iter().any(|outer| pointer.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
}

fn secret_files(spec: Spec) -> Vec<PathBuf> {
    json::items(&spec.fields["secrets"]).iter().flat_map(|entry| spec.files(entry)).collect()
}

fn repository_of(spec: Spec) -> Option<Repository> {
    let (name, _) = spec.text("chart")?.split_once('/')?;
    spec.state.repositories().into_iter().find(|repository| repository.name == name)
}

fn origin(spec: Spec, call: &Call, repository: Option<Repository>) -> Result<Origin, Problem> {
    let chart = spec.text("chart").or(spec.text("directory")).unwrap_or_default();
    if let Ok(path) = spec.state.folder.join(chart).canonicalize() {
        return Ok(Origin::local(path));
    }
    // helmfile's own lock file may have narrowed it.
    let any = if is_set(spec.setting("devel")) { ">=0.0.0-0" } else { "*" };
    let version = Some(call.one("--version").map(str::trim).or(spec.text("version")).unwrap_or(any));
    if let Some((address, reference)) =
        chart.strip_prefix("git::").map(|rest| rest.split_once('?').unwrap_or((rest, "")))
    {
        let reference = reference.split('&').find_map(|it| it.strip_prefix("ref=")).unwrap_or("HEAD");
        // helmfile writes an `@` before the folder.
        let at_folder =
            address.rsplit_once('@').filter(|(url, _)| url.split_once("://").is_some_and(|it| it.1.contains('/')));
        let address =
            at_folder.map_or(address.into(), |(url, folder)| format!("{url}//{}", folder.trim_start_matches('/')));
        return Ok(Origin::remote(&format!("git::{address}?ref={reference}"), None, None));
    }
    let tagged = chart.rsplit_once(':').filter(|(_, tag)| !tag.contains('/') && !chart.contains('@'));
    let (chart, version) = tagged.map_or((chart, version), |(chart, tag)| (chart, Some(tag)));
    Ok(match (repository, chart.split_once('/')) {
        (Some(repository), Some((_, name))) if repository.oci => {
            Origin::remote(&format!("{}/{name}", repository.address()), None, version)
        }
        (Some(repository), Some((_, name))) => Origin::remote(name, Some(&repository.address()), version),
        _ if chart.starts_with("http") || chart.contains("@sha256:") => Origin::remote(chart, None, None),
        (_, Some(_)) if !chart.starts_with(['.', '/']) => Origin::remote(chart, None, version),
        _ => return Err(Problem::new(Code::UnreadableFile, format!("its chart {chart} does not exist"))),
    })
}

/// Whether helmfile would make something of a folder that is no chart, with its values or as Go templates.
fn needs_helmfile(origin: &Origin, values: &Value) -> bool {
    let has_templates = |folder: &Path| {
        let pattern = format!("{}/**/*.gotmpl", glob::Pattern::escape(&folder.to_string_lossy()));
        glob::glob(&pattern).is_ok_and(|mut found| found.next().is_some())
    };
    match origin {
        Origin::Kustomization(_) => values::has_entries(values),
        Origin::Manifests(folder) => has_templates(folder),
        _ => false,
    }
}

/// A patch of kustomize's, as a Template has it.
fn patch_of(target: &Value, mut patch: Value) -> Value {
    if patch.is_array() {
        let known = json::entries(target).filter(|(key, value)| *key != "version" && is_set(value));
        // To kustomize it is no error if a target matches nothing.
        return json!({"target": Map::from_iter(known.map(|(key, value)| (key.clone(), value.clone()))), "json": patch, "optional": true});
    }
    let mut target = json!({"kind": patch["kind"], "name": patch["metadata"]["name"]});
    if let Some(namespace) = json::remove(&mut patch, &["metadata", "namespace"]) {
        target["namespace"] = namespace;
    }
    if patch["$patch"] == "delete" {
        return json!({"target": target, "delete": true});
    }
    for path in [&["apiVersion"][..], &["kind"], &["metadata", "name"]] {
        json::remove(&mut patch, path);
    }
    if !values::has_entries(&patch["metadata"]) {
        json::remove(&mut patch, &["metadata"]);
    }
    json!({"target": target, "strategic": patch})
}

/// Gives each release its `needs`. helmfile also goes through its files one after another.
fn order(specs: &[Spec], releases: &mut [Release]) {
    let is_installed = Vec::from_iter(releases.iter().map(|release| release.origin.is_some()));
    let mut last = Vec::<usize>::new();
    let mut start = 0;
    for group in specs.chunk_by(|a, b| std::ptr::eq(a.state, b.state)) {
        let own = Vec::from_iter((start..start + group.len()).filter(|index| is_installed[*index]));
        start += group.len();
        for &index in &own {
            let spec = &specs[index];
            let is_needed = |other: &usize| {
                json::items(&spec.fields["needs"]).iter().any(|it| specs[*other].is_named(json::text(it), spec))
            };
            let is_near = |other: &usize| releases[*other].context == releases[index].context;
            let mut needs = BTreeSet::from_iter(own.iter().copied().filter(is_needed).filter(is_near));
            if needs.is_empty() {
                needs.extend(last.iter().copied().filter(is_near));
            }
            releases[index].needs = needs;
        }
        last.extend(&own);
        last.retain(|index| !own.iter().any(|later| releases[*later].needs.contains(index)));
    }
}

fn warning(setting: &str, remedy: Option<&str>, releases: &[&str]) -> Problem {
    let message = format!("helmfile's `{setting}` is not honoured, for {}", some_of(releases));
    match remedy {
        Some(remedy) => Problem::new(Code::IgnoredSetting, message).hint(remedy),
        None => Problem::new(Code::IgnoredSetting, format!("{message}, and would change the result"))
            .hint(format!("a sync of those is refused; if they can do without it, add --skip {setting}")),
    }
}
