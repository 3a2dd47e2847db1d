//! What `-f` names: manifests, a kustomization, a Template, or a chart of Applications with its default values.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::settings::{Shared, for_units};
use crate::foreign::unit::{Build, Chart, Output, Part, Renderer, UnitKind};
use crate::foreign::{Origin, helmfile};
use crate::model::{Code, Problem, Problems, Rendered, SetId};
use crate::template::tree::Tree;
use crate::template::{Options, RootFiles, Source, is_manifest, kustomization_file};

#[derive(Clone, Default)]
pub struct Root {
    pub output: Arc<Output>,
    pub namespace: String,
    /// The files and folders that it has read, by their paths in the repository.
    pub inputs: Vec<String>,
    /// What it is read as. `None` if it does not exist.
    pub form: Option<&'static str>,
    /// The files that it leaves out, and that one of the controllers may apply.
    pub passed_over: Vec<PathBuf>,
}

#[derive(Default)]
struct Found {
    parts: Vec<Part>,
    inputs: Vec<PathBuf>,
    passed_over: Vec<PathBuf>,
}

impl Root {
    pub fn read(here: &Tree, options: &Options, shared: &Shared) -> Result<Self, Problems> {
        let options = &for_units(options);
        if helmfile::is_helmfile(&options.files) {
            let problem =
                Problem::new(Code::Usage, "--follow is for the files of Argo CD and Flux, and -f names a helmfile");
            return Err(problem.hint("leave it out").into());
        }
        let set = SetId { name: "root".into(), namespace: shared.namespace.clone().unwrap_or("default".into()) };
        let is_here = |path: &PathBuf| {
            (path.is_file() || path.is_dir()) && path.canonicalize().is_ok_and(|it| it.starts_with(&here.root))
        };
        let is_pipe = |path: &PathBuf| !path.is_file() && !path.is_dir();
        let is_template = !options.files.iter().any(is_pipe) && RootFiles::has_header(options);
        let mut found = Found::default();
        let (rendered, inputs) = if is_template || options.files.is_empty() || !options.files.iter().all(is_here) {
            load(options, &set, is_template)?
        } else {
            for path in &options.files {
                here.admit(path)?;
                add_parts(&path.canonicalize().unwrap_or_default(), here, options, &mut found)?;
            }
            shared.ignored.refuse(here, &found.inputs)?;
            let renderer = Renderer { here, vault: &shared.vault, options: options.clone(), set };
            (renderer.render(&found.parts).map_err(|failure| failure.problems)?.rendered, found.inputs)
        };
        let has_chart = found.parts.iter().any(|part| matches!(part, Part::Chart(_)));
        let form = if is_template {
            "a Template"
        } else if has_chart {
            "a chart"
        } else {
            "manifests"
        };
        let mut kinds = rendered.manifests.iter().filter_map(|manifest| UnitKind::of(&manifest.gvk.group_kind()));
        let usual = if kinds.any(UnitKind::is_argo) { "argocd" } else { "flux-system" };
        let namespace = shared.namespace.clone().unwrap_or(usual.into());
        let inputs = inputs
            .iter()
            .chain(&options.files)
            .filter_map(|path| Some(here.name(&path.canonicalize().ok()?)))
            .collect();
        let output = Output::new(rendered, &namespace, &shared.vault).into();
        Ok(Self { output, namespace, inputs, form: Some(form), passed_over: found.passed_over })
    }
}

/// Reads a path as either controller would: with what sops has encrypted, and past files that are no manifests.
fn add_parts(path: &Path, here: &Tree, options: &Options, found: &mut Found) -> Result<(), Problem> {
    let Found { parts, inputs, passed_over } = found;
    if path.join("Chart.yaml").is_file() {
        let mut chart = Chart::new(here.clone(), Origin::Chart(path.into()));
        chart.set_release("root", "argocd");
        parts.push(Part::Chart(chart));
        inputs.extend(here.files(path)?);
        return Ok(());
    }
    let mut manifests = Vec::new();
    let mut kustomizations = BTreeSet::new();
    for file in here.files(path)? {
        let folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(path));
        let is_data = is_manifest(&file);
        if let Some(kustomization) = folders.filter_map(kustomization_file).last() {
            kustomizations.insert(kustomization);
        } else if file == path || is_data && is_applied(&file, path, here, options)? {
            manifests.push(file);
        } else if is_data {
            passed_over.push(file);
        }
    }
    inputs.extend(manifests.clone());
    parts.push(Part::Files(here.clone(), manifests));
    for file in kustomizations {
        let document = here.documents(&file)?.into_iter().find(Value::is_object).unwrap_or(json!({}));
        let (kustomization, result) = here.kustomization(file.parent().unwrap_or(path), document, &options.sources);
        result?;
        inputs.extend(kustomization.inputs.clone());
        parts.push(Part::Build(Build::new(here, kustomization, true)));
    }
    Ok(())
}

/// Hidden folders, and most hidden files, are other tools'.
fn is_applied(file: &Path, folder: &Path, here: &Tree, options: &Options) -> Result<bool, Problem> {
    let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".");
    let name = file.strip_prefix(folder).unwrap_or(file);
    if name.parent().is_some_and(|inner| inner.iter().any(is_hidden)) {
        return Ok(false);
    }
    let bytes = here.read(file)?;
    Ok(Part::is_manifest(&bytes, &options.budget)
        && (!name.file_name().is_some_and(is_hidden) || Part::has_objects(&bytes, &options.budget)))
}

/// The variables are for the units, unless there is a Template to declare them.
fn load(options: &Options, set: &SetId, is_template: bool) -> Result<(Rendered, Vec<PathBuf>), Problems> {
    let mut options = options.clone();
    if !is_template {
        options.vars.clear();
        options.var_files.clear();
    }
    let source = Source::open(options)?;
    let inputs = source.input_files();
    let set = source.set_or_nameless(None, &set.namespace)?;
    let rendered = source.render(&set, None)?;
    Ok((rendered, inputs.all().into_iter().map(|(path, _)| path).collect()))
}
