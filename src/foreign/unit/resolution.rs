//! Finds the sources of one unit, and notes all that it reads on the way.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::definition::{Index, UnitId, Unrendered};
use super::given::Given;
use super::part::Build;
use super::repositories::{Repositories, Revision};
use super::vault::Vault;
use crate::foreign::release::Origin;
use crate::model::{KindRef, ObjectId, Problem, digest, json};
use crate::template;
use crate::template::sources::versions;
use crate::template::tree::Tree;
use crate::template::{Options, kustomization_file};

/// How many `file://` dependencies are followed. A symbolic link can make them endless.
const MOST_CHARTS: usize = 1000;

pub struct Resolution<'a> {
    pub id: &'a UnitId,
    /// This repository: the working tree, or the base.
    pub here: &'a Tree,
    pub repositories: &'a Repositories,
    pub index: &'a Index,
    pub given: &'a Given,
    pub vault: &'a Vault,
    pub options: &'a Options,
    pub notes: Notes,
}

#[derive(Clone, Default)]
pub struct Notes {
    /// The files that decide what it renders, each with its path in its repository.
    pub inputs: BTreeMap<PathBuf, String>,
    pub looked_up: BTreeMap<UnitId, Option<Arc<Value>>>,
    /// What goes into it and is not at hand, each with something that changes when that does.
    pub gaps: BTreeMap<String, String>,
    /// What a placeholder stands in for.
    pub placeholders: BTreeSet<String>,
    /// A chart or a base of it comes from elsewhere, so its inputs do not show all that it may render.
    pub has_unseen_files: bool,
    /// Its controller takes up a change to its chart only with a new version.
    pub waits_for_new_version: bool,
    pub warnings: Vec<Problem>,
}

impl Notes {
    pub const VALUES_IN: &str = "the values in";

    /// The first gap that is a whole map of values.
    pub fn lacks_values(&self) -> Option<&String> {
        self.gaps.keys().find(|gap| gap.starts_with(Self::VALUES_IN))
    }
}

impl Resolution<'_> {
    /// An object on the unit's cluster. With no `namespace` it is in the unit's.
    pub fn reference(&self, kind: KindRef, namespace: Option<&str>, name: &str) -> UnitId {
        let namespace = namespace.filter(|it| !it.is_empty()).unwrap_or(self.id.namespace());
        UnitId { cluster: self.id.cluster.clone(), object: ObjectId::new(kind, Some(namespace), name) }
    }

    pub fn look_up(&mut self, id: &UnitId) -> Option<Arc<Value>> {
        self.notes.looked_up.entry(id.clone()).or_insert(self.index.get(id).cloned()).clone()
    }

    pub fn git(&mut self, url: &str, revision: &Revision) -> Result<Tree, Unrendered> {
        if Vault::is_sealed(&format!("{url} {revision:?}")) {
            return Err(Unrendered::unknown("the address of its repository holds a secret"));
        }
        let (tree, is_exact) = self.repositories.git(url, revision, self.here, &self.options.sources.fetcher)?;
        // The files at hand are taken for any branch, so they cannot show what a change of the branch does.
        if !is_exact {
            let revisions = self.notes.gaps.entry("the files of the other revision that it names".into()).or_default();
            let name = revision.name();
            if !revisions.split(' ').any(|other| other == name) {
                *revisions += &format!(" {name}");
            }
        }
        Ok(tree)
    }

    /// The folder that stands in for a registry's artifact or a bucket at this `revision`.
    pub fn artifact(&mut self, url: &str, revision: &Value) -> Result<Tree, Unrendered> {
        let Some((tree, folder)) = self.repositories.stand_in(url, self.here)? else {
            return Err(Unrendered::unknown(format!(
                "its manifests are in {url}; --source URL=FOLDER stands in for that"
            )));
        };
        self.notes.gaps.insert(format!("the revision of {url}, since a folder stands in"), revision.to_string());
        Ok(tree.within(folder))
    }

    /// Notes a file, or all those of a folder, and returns them.
    pub fn add_inputs(&mut self, tree: &Tree, path: &Path) -> Result<Vec<PathBuf>, Problem> {
        let files = tree.files(path)?;
        self.notes.inputs.extend(files.iter().map(|file| (file.clone(), tree.name(file))));
        Ok(files)
    }

    /// Those in a text that a definition holds.
    pub fn documents(&self, what: &str, text: &str) -> Result<Vec<Value>, Problem> {
        template::documents(what, text.into(), &self.options.budget)
    }

    /// The first document of a file, with what sops has encrypted decrypted and sealed.
    pub fn values(&mut self, tree: &Tree, path: &Path) -> Result<Value, Unrendered> {
        self.add_inputs(tree, path)?;
        let name = tree.name(path);
        let bytes = tree.read(path)?;
        let decrypted = self.vault.decrypt(&name, &bytes, &self.options.budget)?;
        self.notes.warnings.extend(decrypted.warnings.clone());
        // A chart may decide by the placeholders.
        if !decrypted.warnings.is_empty() {
            self.notes.gaps.insert(format!("a key to decrypt {name}"), digest::of(&bytes));
        }
        let mut documents = template::documents(&name, bytes, &self.options.budget)?;
        self.vault.replace_ciphertexts(&mut documents, &[decrypted]);
        match documents.into_iter().next() {
            Some(values) if !values.is_object() => Err(Unrendered::mistake(format!("{name} is no map"))),
            values => Ok(values.unwrap_or(json!({}))),
        }
    }

    /// The folder's own kustomization, if it has one.
    pub fn kustomization(&mut self, tree: &Tree, folder: &Path) -> Result<Option<Value>, Unrendered> {
        let Some(file) = kustomization_file(folder) else { return Ok(None) };
        self.add_inputs(tree, &file)?;
        Ok(Some(tree.documents(&file)?.into_iter().find(Value::is_object).unwrap_or(json!({}))))
    }

    /// `own` is what the folder has in the place of `document`.
    pub fn build(
        &mut self,
        tree: &Tree,
        folder: &Path,
        document: Value,
        own: Option<&Value>,
    ) -> Result<Build, Unrendered> {
        let is_unedited = own == Some(&document);
        let (kustomization, result) = tree.kustomization(folder, document, &self.options.sources);
        for input in &kustomization.inputs {
            let input = input.canonicalize().unwrap_or(input.clone());
            self.notes.inputs.insert(input.clone(), tree.name(&input));
        }
        result?;
        Ok(Build::new(tree, kustomization, is_unedited))
    }

    /// Notes its files, with those of the charts that it depends on.
    pub fn local_chart(&mut self, tree: &Tree, path: &Path) -> Result<Origin, Unrendered> {
        let mut visited = BTreeSet::new();
        let mut open = vec![path.to_owned()];
        while visited.len() < MOST_CHARTS
            && let Some(folder) = open.pop()
        {
            if !visited.insert(folder.clone()) {
                continue;
            }
            self.add_inputs(tree, &folder)?;
            for file in
                ["Chart.yaml", "requirements.yaml"].map(|name| folder.join(name)).iter().filter(|it| it.is_file())
            {
                for dependency in tree.documents(file)?.iter().flat_map(|chart| json::items(&chart["dependencies"])) {
                    match json::text(&dependency["repository"]).strip_prefix("file://") {
                        Some(other) => open.push(tree.join(&folder, other)?),
                        None => self.notes.has_unseen_files = true,
                    }
                }
            }
        }
        Ok(Origin::Chart(path.into()))
    }

    /// A chart in a repository or a registry. With no `repo`, `chart` is its whole address.
    pub fn remote_chart(
        &mut self,
        chart: &str,
        repo: Option<&str>,
        version: &str,
    ) -> Result<(Tree, Origin), Unrendered> {
        let address = repo.unwrap_or(chart).split("@sha256:").next().unwrap_or_default();
        let Some((tree, folder)) = self.repositories.stand_in(address, self.here)? else {
            self.notes.has_unseen_files = true;
            let version = Some(version).filter(|it| !it.is_empty()).or((!chart.contains("@sha256:")).then_some("*"));
            return Ok((self.here.clone(), Origin::remote(chart, repo, version)));
        };
        let name = if repo.is_some() { chart } else { address.rsplit('/').next().unwrap_or(chart) };
        let version_of = |file: &PathBuf| {
            let found = file.file_name()?.to_str()?.strip_prefix(name)?.strip_prefix('-')?.strip_suffix(".tgz")?;
            if version.is_empty() || versions::satisfies(found, version) { versions::parse(found) } else { None }
        };
        let package = tree.files(&folder)?.into_iter().filter(|it| version_of(it).is_some()).max_by_key(version_of);
        let path = match package {
            Some(package) => package,
            None => {
                let path = if folder.join("Chart.yaml").exists() { folder } else { tree.find(&folder, name)? };
                self.notes
                    .gaps
                    .insert(format!("the version of {name}, since a folder stands in"), format!("{chart} {version}"));
                path
            }
        };
        Ok((tree.clone(), self.local_chart(&tree, &path)?))
    }
}
