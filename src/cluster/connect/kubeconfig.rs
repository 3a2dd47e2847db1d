//! Reads and merges kubeconfig files. They hold credentials, so no error quotes them.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kube::config::Kubeconfig;

use super::normalize;
use crate::model::{Code, Location, Problem};

/// Whichever file sets something first wins. No string field of the result is empty, except a name.
pub fn read(paths: &[PathBuf]) -> Result<Kubeconfig, Problem> {
    let mut merged = Kubeconfig::default();
    for path in paths {
        merged = merged.merge(read_one(path)?).map_err(|error| invalid(error.to_string()))?;
    }
    Ok(merged)
}

fn read_one(path: &Path) -> Result<Kubeconfig, Problem> {
    let unreadable = |error| {
        Problem::new(Code::UnreadableFile, format!("cannot read the kubeconfig {}: {error}", path.display()))
            .hint("name another with --kubeconfig, or try --sandbox for a local cluster")
    };
    let bytes = std::fs::read(path).map_err(unreadable)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let mut file = normalize::parse(&text).map_err(|error| malformed(path, &error))?;
    if let Some(kind) = file.kind.as_ref().filter(|kind| *kind != "Config") {
        return Err(invalid(format!("{} is a {kind}, not a kubeconfig", path.display())));
    }
    resolve_paths(&mut file, std::path::absolute(path).map_err(unreadable)?.parent().unwrap_or(path));
    Ok(file)
}

fn resolve_paths(file: &mut Kubeconfig, folder: &Path) {
    let clusters = file.clusters.iter_mut().filter_map(|entry| entry.cluster.as_mut());
    let mut paths = Vec::from_iter(clusters.filter_map(|cluster| cluster.certificate_authority.as_mut()));
    for user in file.auth_infos.iter_mut().filter_map(|entry| entry.auth_info.as_mut()) {
        paths.extend([&mut user.client_certificate, &mut user.client_key, &mut user.token_file].into_iter().flatten());
        // A bare command is looked up on PATH.
        paths.extend(user.exec.as_mut().and_then(|exec| exec.command.as_mut()).filter(|command| command.contains('/')));
    }
    for path in paths {
        *path = folder.join(&path).to_string_lossy().into_owned();
    }
}

pub fn invalid(message: impl Into<String>) -> Problem {
    Problem::new(Code::InvalidKubeconfig, message)
}

/// An environment variable, unless it is empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
}

/// The parser's own message may quote a value, which may be a credential.
fn malformed(path: &Path, error: &serde_yaml::Error) -> Problem {
    let problem = invalid(format!("the kubeconfig {} is malformed", path.display()))
        .hint("correct it, or name another with --kubeconfig");
    let Some(at) = error.location() else { return problem };
    problem.at(Location::new(path.display().to_string(), at.line(), at.column()))
}

/// The content of a pair of fields such as `client-key-data` and `client-key`.
pub fn inline_or_file(field: &str, data: Option<&str>, path: Option<&str>) -> Result<Option<Vec<u8>>, Problem> {
    if let Some(data) = data {
        let decoded = STANDARD.decode(data.split_whitespace().collect::<String>());
        return decoded.map(Some).map_err(|_| invalid(format!("{field}-data is not valid base64")));
    }
    path.map(|path| read_file(field, path)).transpose()
}

pub fn read_file(field: &str, path: &str) -> Result<Vec<u8>, Problem> {
    std::fs::read(path).map_err(|error| {
        // A very long "path" is the credential itself, put in the wrong field.
        let path = if path.len() < 200 { path } else { "file" };
        Problem::new(Code::UnreadableFile, format!("cannot read the {field} {path}: {error}"))
    })
}
