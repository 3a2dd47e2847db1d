//! Downloads charts with the user's Helm, which knows their logins, certificates and plugins.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;

use super::remote::{Address, Remote};
use crate::model::limits::Budget;
use crate::model::{Code, Problem, Secrets};
use crate::template::files;
use crate::template::parallel::Memo;
use crate::template::program::{self, Failure, flag};
use crate::template::temp_folder::{TempFolder, unusable};

#[derive(Default)]
pub struct Repositories {
    added: OnceLock<Vec<Added>>,
    indexes: Memo<Added, Result<Arc<Index>, Failure>>,
}

/// A line of `helm repo list`. The name is empty for a repository that is not there.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
struct Added {
    name: String,
    url: String,
}

/// The index of a repository, which is fetched once and into a folder of our own.
struct Index {
    /// What Helm calls the repository, when it is given these flags.
    name: String,
    flags: Vec<OsString>,
    _folder: TempFolder,
}

impl Repositories {
    /// The archive of the newest version that fits.
    pub fn pull(&self, remote: &Remote) -> Result<Vec<u8>, Failure> {
        let folder = TempFolder::new().map_err(Failure::Other)?;
        let mut arguments = vec!["pull".into(), flag("destination", folder.path())];
        let chart = match &remote.address {
            Address::Registry { reference, is_plain_http } => {
                arguments.extend(is_plain_http.then(|| "--plain-http".into()));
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

    fn index(&self, address: &Address) -> Result<Arc<Index>, Failure> {
        // Helm 3 fails if there is none.
        let list = || serde_json::from_slice(&helm(&["repo", "list", "--output=json"].map(OsString::from)).ok()?).ok();
        let mut added = self.added.get_or_init(|| list().unwrap_or_default()).iter().cloned();
        let repository = match address {
            Address::Added(name) => added.find(|it| it.name == *name).ok_or_else(|| {
                let problem = Problem::new(Code::ProgramFailed, format!("Helm knows no repository called {name}"));
                Failure::Other(problem.hint("add it with `helm repo add`, or write its URL as `repo`"))
            })?,
            _ => {
                let url = address.to_string();
                added.find(|it| it.url.trim_end_matches('/') == url).unwrap_or(Added { name: String::new(), url })
            }
        };
        self.indexes.get_or_make(repository.clone(), || Index::fetch(&repository).map(Arc::new))
    }
}

impl Index {
    fn fetch(Added { name, url }: &Added) -> Result<Self, Failure> {
        let folder = TempFolder::new().map_err(Failure::Other)?;
        let mut flags = vec![flag("repository-cache", folder.path())];
        let (command, operands) = if name.is_empty() {
            flags.push(flag("repository-config", folder.path().join("repositories.yaml")));
            ("add", vec!["repo", url])
        } else {
            ("update", vec![name.as_str()])
        };
        let mut arguments = vec!["repo".into(), command.into()];
        arguments.extend(flags.iter().cloned().chain(["--"].iter().chain(&operands).map(OsString::from)));
        let log = helm(&arguments)?;
        let name = operands[0].to_owned();
        // Before 3.19, an update that fails only says so.
        if !Path::exists(&folder.path().join(format!("{name}-index.yaml"))) {
            return Err(Failure::Exited(String::from_utf8_lossy(&log).trim().into()));
        }
        Ok(Self { name, flags, _folder: folder })
    }
}

/// No address may hold a secret, so there is none to keep out of the log.
fn helm(arguments: &[OsString]) -> Result<Vec<u8>, Failure> {
    program::run("helm", arguments, "", &Secrets::default())
}
