//! The kubeconfig format. As in kubectl, an empty or null field is an absent one.
//! kubectl also takes a context with no cluster, `interactiveMode: ""`, and an extension with no body.
//!
//! These types hold credentials, so none is `Debug`, and no error quotes the file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, Error};

use super::plain_yaml::PlainYaml;
use crate::model::{Code, Location, Problem};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Kubeconfig {
    kind: Text,
    pub current_context: Text,
    pub contexts: List<Named<Context>>,
    pub clusters: List<Named<Cluster>>,
    pub users: List<Named<User>>,
}

#[derive(Deserialize)]
pub struct Named<T: Default> {
    #[serde(default)]
    pub name: String,
    #[serde(default, rename = "context", alias = "cluster", alias = "user", alias = "extension")]
    pub value: Option<T>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Context {
    pub cluster: Text,
    pub user: Text,
    pub namespace: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Cluster {
    pub server: Text,
    pub tls_server_name: Text,
    #[serde(deserialize_with = "flag")]
    pub insecure_skip_tls_verify: Option<bool>,
    pub certificate_authority: Text,
    pub certificate_authority_data: Text,
    pub proxy_url: Text,
    #[serde(deserialize_with = "flag")]
    pub disable_compression: Option<bool>,
    pub extensions: List<Named<serde_json::Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct User {
    pub client_certificate: Text,
    pub client_certificate_data: Text,
    pub client_key: Text,
    pub client_key_data: Text,
    pub token: Text,
    #[serde(rename = "tokenFile")]
    pub token_file: Text,
    pub username: Text,
    pub password: Text,
    pub exec: Option<Exec>,
    pub auth_provider: Option<AuthProvider>,
    #[serde(rename = "as")]
    pub as_user: Text,
    pub as_uid: Text,
    pub as_groups: List<String>,
    pub as_user_extra: Option<BTreeMap<String, Vec<String>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AuthProvider {
    pub name: Text,
    pub config: Option<BTreeMap<String, Text>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Exec {
    pub api_version: Text,
    pub command: Text,
    pub args: List<String>,
    pub env: List<Variable>,
    pub install_hint: Text,
    pub interactive_mode: Text,
    #[serde(deserialize_with = "flag")]
    pub provide_cluster_info: Option<bool>,
}

#[derive(Deserialize)]
pub struct Variable {
    pub name: String,
    #[serde(default)]
    pub value: String,
}

/// A string that is not empty, if any.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "Option<String>")]
pub struct Text(Option<String>);

impl From<Option<String>> for Text {
    fn from(text: Option<String>) -> Self {
        Self(text.filter(|text| !text.is_empty()))
    }
}

impl Text {
    pub fn get(&self) -> Option<&str> {
        self.0.as_deref()
    }

    fn resolve(&mut self, folder: &Path) {
        self.0 = self.get().map(|path| folder.join(path).to_string_lossy().into_owned());
    }
}

pub struct List<T>(pub Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Option::deserialize(deserializer)?.unwrap_or_default()))
    }
}

impl<T: Default> List<Named<T>> {
    /// The first of that name.
    pub fn take(self, name: &str) -> Option<T> {
        self.0.into_iter().find(|entry| entry.name == name).map(|entry| entry.value.unwrap_or_default())
    }
}

impl Kubeconfig {
    /// Merges the files. Whichever sets something first wins.
    pub fn read(paths: &[PathBuf]) -> Result<Self, Problem> {
        let mut merged = Self::default();
        for path in paths {
            let file = Self::read_one(path)?;
            merged.current_context.0 = merged.current_context.0.or(file.current_context.0);
            merged.contexts.0.extend(file.contexts.0);
            merged.clusters.0.extend(file.clusters.0);
            merged.users.0.extend(file.users.0);
        }
        Ok(merged)
    }

    fn read_one(path: &Path) -> Result<Self, Problem> {
        let unreadable = |error| {
            Problem::new(Code::UnreadableFile, format!("cannot read the kubeconfig {}: {error}", path.display()))
                .hint("name another with --kubeconfig, or try --sandbox for a local cluster")
        };
        let bytes = std::fs::read(path).map_err(unreadable)?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let mut file = Self::parse(&text).map_err(|error| malformed(path, &error))?;
        if let Some(kind) = file.kind.get().filter(|kind| *kind != "Config") {
            return Err(Problem::new(
                Code::InvalidKubeconfig,
                format!("{} is a {kind}, not a kubeconfig", path.display()),
            ));
        }
        file.resolve_paths(std::path::absolute(path).map_err(unreadable)?.parent().unwrap_or(path));
        Ok(file)
    }

    fn parse(text: &str) -> Result<Self, serde_yaml::Error> {
        let first_document = || serde_yaml::Deserializer::from_str(text).next();
        if let Some(Ok(PlainYaml(plain))) = first_document().map(PlainYaml::deserialize)
            && let Ok(file) = Self::deserialize(plain)
        {
            return Ok(file);
        }
        // Read from the text, a mistake has a position, and a number serves as a string.
        Ok(first_document().map(Option::<Self>::deserialize).transpose()?.flatten().unwrap_or_default())
    }

    fn resolve_paths(&mut self, folder: &Path) {
        for cluster in self.clusters.0.iter_mut().filter_map(|entry| entry.value.as_mut()) {
            cluster.certificate_authority.resolve(folder);
        }
        for user in self.users.0.iter_mut().filter_map(|entry| entry.value.as_mut()) {
            // A bare command is looked up on PATH.
            let command = user.exec.as_mut().map(|exec| &mut exec.command);
            let command = command.filter(|command| command.get().is_some_and(|command| command.contains('/')));
            let files = [&mut user.client_certificate, &mut user.client_key, &mut user.token_file];
            for path in files.into_iter().chain(command) {
                path.resolve(folder);
            }
        }
    }
}

/// A boolean in any of YAML 1.1's spellings.
fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<bool>, D::Error> {
    let value = serde_json::Value::deserialize(deserializer)?;
    match value.as_str().map(str::to_ascii_lowercase).as_deref() {
        Some("y" | "yes" | "on") => Ok(Some(true)),
        Some("n" | "no" | "off") => Ok(Some(false)),
        _ => Option::deserialize(value).map_err(D::Error::custom),
    }
}

/// The parser's own message may quote a value, which may be a credential.
fn malformed(path: &Path, error: &serde_yaml::Error) -> Problem {
    let problem = Problem::new(Code::InvalidKubeconfig, format!("the kubeconfig {} is malformed", path.display()))
        .hint("correct it, or name another with --kubeconfig");
    let Some(at) = error.location() else { return problem };
    problem.at(Location::new(path.display().to_string(), at.line(), at.column()))
}

/// The content of a pair of fields such as `client-key-data` and `client-key`.
pub fn inline_or_file(field: &str, data: &Text, path: &Text) -> Result<Option<Vec<u8>>, Problem> {
    if let Some(data) = data.get() {
        let decoded = STANDARD.decode(data.split_whitespace().collect::<String>());
        return decoded
            .map(Some)
            .map_err(|_| Problem::new(Code::InvalidKubeconfig, format!("{field}-data is not valid base64")));
    }
    path.get().map(|path| read_file(field, path)).transpose()
}

pub fn read_file(field: &str, path: &str) -> Result<Vec<u8>, Problem> {
    std::fs::read(path).map_err(|error| {
        // A very long "path" is the credential itself, put in the wrong field.
        let path = if path.len() < 200 { path } else { "file" };
        Problem::new(Code::UnreadableFile, format!("cannot read the {field} {path}: {error}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_files_that_kubectl_takes_are_read() {
        for text in [
            "contexts: [{name: a, context: {namespace: shop}}]",
            "users: [{name: a, user: {exec: {command: login, interactiveMode: ''}}}]",
            "users: [{name: a, user: {exec: {command: login, provideClusterInfo: null}}}]",
            "clusters: [{name: a, cluster: {extensions: [{name: note}]}}]",
        ] {
            assert!(serde_yaml::from_str::<Kubeconfig>(text).is_ok(), "{text}");
        }
    }
}
