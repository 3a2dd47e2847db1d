//! Builds a kustomization with the user's kustomize, or with the one inside kubectl.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::files::{self, Kustomization};
use super::program::{self, Failure};
use super::read::{Node, Quoting};
use crate::model::limits::Budget;
use crate::model::{Code, Problem, Secrets};

pub fn build(kustomization: &Kustomization, secrets: &Secrets) -> Result<Vec<u8>, Problem> {
    let folder = &kustomization.folder;
    if files::kustomization_file(folder).is_none() {
        let message = format!("{} is not a folder with a kustomization.yaml", folder.display());
        return Err(Problem::new(Code::InvalidTemplate, message).hint("for plain manifests, use `path:`"));
    }
    let run = |program, command: &str| {
        // With the dot, a name can be taken neither for a flag nor for a repository.
        let mut arguments: Vec<OsString> = vec![command.into(), Path::new(".").join(folder).into()];
        arguments.extend(kustomization.enable_helm.then(|| "--enable-helm".into()));
        arguments.extend(kustomization.loads_from_anywhere.then(|| "--load-restrictor=LoadRestrictionsNone".into()));
        program::run(program, &arguments, "", secrets)
    };
    match run("kustomize", "build") {
        Err(Failure::NotInstalled) => run("kubectl", "kustomize").map_err(|failure| {
            let program = if matches!(failure, Failure::NotInstalled) { "kustomize" } else { "kubectl" };
            explain(failure, program, folder)
        }),
        result => result.map_err(|failure| explain(failure, "kustomize", folder)),
    }
}

fn explain(failure: Failure, program: &str, folder: &Path) -> Problem {
    let remedies = [
        ("must specify --enable-helm", "enableHelm: true"),
        ("is not in or below", "loadRestrictor: LoadRestrictionsNone"),
    ];
    let remedy = remedies.into_iter().find(|(sign, _)| failure.says(sign));
    let problem = failure.explain(program, &format!("build {}", folder.display()));
    let Some((_, option)) = remedy else { return problem };
    problem.hint(format!("if you trust it, include it in a Template with `kustomize: {{path: FOLDER, {option}}}`"))
}

/// The warnings for the empty files among the local `resources` of a kustomization, and of those that it builds on.
pub fn empty_resources(folder: &Path, budget: &Budget) -> Vec<Problem> {
    let mut warnings = Vec::new();
    let mut visited = HashSet::new();
    let mut paths = vec![folder.to_owned()];
    while let Some(path) = paths.pop() {
        // What does not exist here is a URL.
        if !path.canonicalize().is_ok_and(|path| visited.insert(path)) {
            continue;
        }
        if path.is_file() {
            warnings.extend(files::check_not_empty(&path, budget));
        } else {
            paths.extend(resources(&path, budget).unwrap_or_default());
        }
    }
    warnings
}

fn resources(folder: &Path, budget: &Budget) -> Option<Vec<PathBuf>> {
    let parsed = files::parse(&files::kustomization_file(folder)?, Quoting::Nothing, budget).ok()?;
    let document = parsed.documents.first()?;
    let lists = ["resources", "bases", "components"].into_iter().filter_map(|key| document.get(key));
    Some(lists.flat_map(Node::items).filter_map(Node::as_str).map(|path| folder.join(path)).collect())
}
