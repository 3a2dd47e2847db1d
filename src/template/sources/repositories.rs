//! Downloads charts with the user's Helm, which knows their logins, certificates and plugins.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde::Deserialize;

use super::remote::{Address, Remote};
use crate::model::limits::Budget;
use crate::model::parallel::Memo;
use crate::model::{Code, Problem, Secrets};
use crate::template::files;
use crate::template::program::{self, Failure, flag};
use crate::template::temp_folder::{TempFolder, unusable};

#[derive(Default)]
pub struct Repositories {
    pub logins: Mutex<Vec<Login>>,
    added: OnceLock<Vec<Added>>,
    indexes: Memo<Added, Result<Arc<Index>, Failure>>,
}

/// A repository or a registry as another tool's file describes it.
#[derive(Clone, Default)]
pub struct Login {
    pub name: String,
    pub url: String,
    /// A user name, and its password.
    pub account: Option<(String, String)>,
    /// Each by the flag that Helm takes it with.
    pub files: Vec<(&'static str, PathBuf)>,
    pub passes_credentials: bool,
    pub skips_verification: bool,
}

impl Login {
    pub fn is_needed(&self) -> bool {
        self.account.is_some() || !self.files.is_empty() || self.skips_verification
    }

    fn tls_flags(&self, insecure: &str) -> Vec<OsString> {
        let files = self.files.iter().map(|(name, path)| flag(name, path));
        files.chain(self.skips_verification.then(|| insecure.into())).collect()
    }

    /// Runs Helm with its account, which goes by standard input.
    fn helm(&self, mut arguments: Vec<OsString>, operands: &[&str]) -> Result<Vec<u8>, Failure> {
        let (user, password) = self.account.clone().unwrap_or_default();
        if self.account.is_some() {
            arguments.extend([flag("username", user), "--password-stdin".into()]);
        }
        arguments.extend(["--"].iter().chain(operands).map(OsString::from));
        program::run("helm", &arguments, &password, &Secrets::default())
    }
}

/// A line of `helm repo list`. The name is empty for a repository that is not there.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
struct Added {
    name: String,
    url: String,
}

/// The index of a repository. Helm gets a folder of its own for each, so that the index is fetched once however many
/// charts come from it, and the user's own copy of it stays as it is.
struct Index {
    /// What Helm calls the repository, when it is given these flags.
    name: String,
    flags: Vec<OsString>,
    _folder: TempFolder,
}

impl Repositories {
    /// The archive of the newest version that fits. It is Helm that decides what a range means.
    pub fn pull(&self, remote: &Remote) -> Result<Vec<u8>, Failure> {
        let folder = TempFolder::new().map_err(Failure::Other)?;
        let mut arguments = vec!["pull".into(), flag("destination", folder.path())];
        let mut config = None;
        let chart = match &remote.address {
            Address::Registry { reference, is_plain_http } => {
                arguments.extend(is_plain_http.then(|| "--plain-http".into()));
                let is_its = |login: &Login| reference.starts_with(&format!("{}/", login.url));
                if let Some(login) = self.login(is_its) {
                    arguments.extend(login.tls_flags("--insecure-skip-tls-verify"));
                    arguments.extend(log_in(&login, *is_plain_http, &mut config)?);
                }
                reference.clone()
            }
            Address::Archive(url) => url.clone(),
            address => {
                let index = self.index(address)?;
                arguments.extend(index.flags.clone());
                format!("{}/{}", index.name, remote.name)
            }
        };
        arguments.extend((!remote.wanted.is_empty()).then(|| flag("version", &remote.wanted)));
        arguments.extend(["--".into(), chart.into()]);
        helm(&arguments)?;
        let package = fs::read_dir(folder.path()).map_err(|it| Failure::Other(unusable(it)))?.flatten().next();
        let package = package.ok_or(Failure::Exited("it has downloaded nothing".into()))?;
        files::read(&package.path(), &Budget::default()).map_err(Failure::Other)
    }

    fn login(&self, is_meant: impl Fn(&Login) -> bool) -> Option<Login> {
        self.logins.lock().iter().find(|login| is_meant(login)).cloned()
    }

    fn index(&self, address: &Address) -> Result<Arc<Index>, Failure> {
        let written = address.to_string();
        let is_its = |it: &Login| it.url == written && it.is_needed() || format!("@{}", it.name) == written;
        if let Some(login) = self.login(is_its) {
            let repository = Added { name: String::new(), url: login.url.clone() };
            return self.indexes.get_or_make(repository.clone(), || Index::fetch(&repository, &login).map(Arc::new));
        }
        // Helm 3 fails if there is none.
        let list = || serde_json::from_slice(&helm(&["repo", "list", "--output=json"].map(OsString::from)).ok()?).ok();
        let mut added = self.added.get_or_init(|| list().unwrap_or_default()).iter().cloned();
        let repository = match address {
            Address::Added(name) => added.find(|it| it.name == *name).ok_or_else(|| {
                let problem = Problem::new(Code::ProgramFailed, format!("Helm knows no repository called {name}"));
                Failure::Other(problem.hint("add it with `helm repo add`, or write its URL as `repo`"))
            })?,
            _ => added
                .find(|it| it.url.trim_end_matches('/') == written)
                .unwrap_or(Added { name: String::new(), url: written }),
        };
        self.indexes.get_or_make(repository.clone(), || Index::fetch(&repository, &Login::default()).map(Arc::new))
    }
}

impl Index {
    fn fetch(Added { name, url }: &Added, login: &Login) -> Result<Self, Failure> {
        let folder = folder_for(login)?;
        let mut flags = vec![flag("repository-cache", folder.path())];
        let (command, operands) = if name.is_empty() {
            flags.push(flag("repository-config", folder.path().join("repositories.yaml")));
            ("add", vec!["repo", url])
        } else {
            ("update", vec![name.as_str()])
        };
        let mut arguments = vec!["repo".into(), command.into()];
        arguments.extend(flags.iter().cloned().chain(login.tls_flags("--insecure-skip-tls-verify")));
        arguments.extend(login.passes_credentials.then(|| "--pass-credentials".into()));
        let log = login.helm(arguments, &operands)?;
        let name = operands[0].to_owned();
        // Before 3.19, an update that fails only says so.
        if !folder.path().join(format!("{name}-index.yaml")).exists() {
            return Err(Failure::Exited(String::from_utf8_lossy(&log).trim().into()));
        }
        Ok(Self { name, flags, _folder: folder })
    }
}

/// Returns the flag with which Helm finds the login in `folder`. With no account it goes by the user's own.
fn log_in(login: &Login, is_plain_http: bool, folder: &mut Option<TempFolder>) -> Result<Option<OsString>, Failure> {
    if login.account.is_none() {
        return Ok(None);
    }
    let config = flag("registry-config", folder.insert(folder_for(login)?).path().join("config.json"));
    let mut arguments = vec!["registry".into(), "login".into(), config.clone()];
    arguments.extend(login.tls_flags("--insecure").into_iter().chain(is_plain_http.then(|| "--plain-http".into())));
    login.helm(arguments, &[login.url.trim_start_matches("oci://").split('/').next().unwrap_or_default()])?;
    Ok(Some(config))
}

/// Helm writes a password into it, so then it is in memory if it can be.
fn folder_for(login: &Login) -> Result<TempFolder, Failure> {
    let in_memory = if login.account.is_some() { TempFolder::in_memory().ok() } else { None };
    in_memory.map_or_else(TempFolder::new, Ok).map_err(Failure::Other)
}

/// No address may hold a secret, so there is none to keep out of the log.
fn helm(arguments: &[OsString]) -> Result<Vec<u8>, Failure> {
    program::run("helm", arguments, "", &Secrets::default())
}
