//! Builds a kustomization with the user's kustomize, or with the one inside kubectl.

use std::path::Path;

use super::files;
use super::program::{self, Failure};
use crate::model::{Code, Problem, Secrets};

pub fn build(folder: &Path, secrets: &Secrets) -> Result<Vec<u8>, Problem> {
    if !files::is_kustomization(folder) {
        return Err(Problem::new(
            Code::InvalidTemplate,
            format!("{} is not a folder with a kustomization.yaml", folder.display()),
        )
        .hint("for plain manifests, use `path:`"));
    }
    let doing = format!("build {}", folder.display());
    // With the dot, a name can be taken neither for a flag nor for a repository.
    let path = Path::new(".").join(folder).into_os_string();
    match program::run("kustomize", &["build".into(), path.clone()], "", secrets) {
        Err(Failure::NotInstalled) => {
            program::run("kubectl", &["kustomize".into(), path], "", secrets).map_err(|failure| {
                let program = if matches!(failure, Failure::NotInstalled) { "kustomize" } else { "kubectl" };
                failure.explain(program, &doing)
            })
        }
        result => result.map_err(|failure| failure.explain("kustomize", &doing)),
    }
}
