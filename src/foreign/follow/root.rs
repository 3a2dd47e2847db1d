//! What `-f` names: manifests, a kustomization, a Template, or a chart of Applications with its default values.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::settings::{Shared, for_units};
use crate::foreign::unit::{Build, Chart, Output, Part, Renderer, UnitKind};
use crate::foreign::{Origin, helmfile};
use crate::model::{Code, Problem, Problems, Rendered, SetId};
use crate::template::tree::Tree;
use crate::template::{Options, RootFiles, Source, kustomization_file};

#[derive(Clone, Default)]
pub struct Root {
    pub output: Arc<Output>,
    pub namespace: String,
    /// The files and folders that it has read, by their paths in the repository.
    pub inputs: Vec<String>,
}

impl Root {
    pub fn read(options: &Options, shared: &Shared) -> Result<Self, Problems> {
        let options = &for_units(options);
        let here = &Tree::of(options)?;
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
        let (rendered, inputs) = if is_template || options.files.is_empty() || !options.files.iter().all(is_here) {
            load(options, &set, is_template)?
        } else {
            let mut parts = Vec::new();
            let mut inputs = Vec::new();
            for path in &options.files {
                here.admit(path)?;
                add_parts(&path.canonicalize().unwrap_or_default(), here, options, &mut parts, &mut inputs)?;
            }
            shared.refuse_ignored(here, &inputs)?;
            let renderer = Renderer { here, vault: &shared.vault, options: options.clone(), set };
            (renderer.render(&parts).map_err(|failure| failure.problems)?.rendered, inputs)
        };
        let mut kinds = rendered.manifests.iter().filter_map(|manifest| UnitKind::of(&manifest.gvk.group_kind()));
        let usual = if kinds.any(UnitKind::is_argo) { "argocd" } else { "flux-system" };
        let namespace = shared.namespace.clone().unwrap_or(usual.into());
        let inputs = inputs
            .iter()
            .chain(&options.files)
            .filter_map(|path| Some(here.name(&path.canonicalize().ok()?)))
            .collect();
        Ok(Self { output: Output::new(rendered, &namespace, &shared.vault).into(), namespace, inputs })
    }
}

/// Reads a path as either controller would: with what sops has encrypted, and past files that are no manifests.
fn add_parts(
    path: &Path,
    here: &Tree,
    options: &Options,
    parts: &mut Vec<Part>,
    inputs: &mut Vec<PathBuf>,
) -> Result<(), Problem> {
    if path.join("Chart.yaml").is_file() {
        parts.push(Part::Chart(Chart::new(here.clone(), Origin::Chart(path.into()), "root", "argocd")));
        inputs.extend(here.files(path)?);
        return Ok(());
    }
    let mut manifests = Vec::new();
    let mut kustomizations = BTreeSet::new();
    for file in here.files(path)? {
        let folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(path));
        let is_hidden =
            file.strip_prefix(path).is_ok_and(|name| name.iter().any(|it| it.as_encoded_bytes().starts_with(b".")));
        let is_data = file
            .extension()
            .is_some_and(|it| ["yaml", "yml", "json"].iter().any(|known| it.eq_ignore_ascii_case(known)));
        if let Some(kustomization) = folders.filter_map(kustomization_file).last() {
            kustomizations.insert(kustomization);
        } else if file == path || is_data && !is_hidden && Part::is_manifest(&here.read(&file)?) {
            manifests.push(file);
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

/// The variables are for the units, unless there is a Template to declare them.
fn load(options: &Options, set: &SetId, is_template: bool) -> Result<(Rendered, Vec<PathBuf>), Problems> {
    let mut options = options.clone();
    if !is_template {
        (options.vars, options.var_files) = Default::default();
    }
    let source = Source::open(options)?;
    let inputs = source.input_files();
    let set = source.set_or_nameless(None, &set.namespace)?;
    let rendered = source.render(&set, None)?;
    Ok((rendered, inputs.all().into_iter().map(|(path, _)| path).collect()))
}
