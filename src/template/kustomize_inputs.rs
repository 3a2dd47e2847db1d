//! The files that a kustomization would read. kustomize cannot be told to stay in a repository, so this goes ahead of it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::files::{self, KUSTOMIZATION_FILES, Kustomization};
use super::helm;
use super::read::{self, Node, Quoting};
use super::reading::Reading;
use crate::model::{Code, Problem};

/// The fields of a kustomization, and of its built-in plugins, that name files. Their case does not matter to it.
const FILES: &str = "resources bases components crds configurations patchesstrategicmerge patches path paths files envs \
                     env valuesfile additionalvaluesfiles targetfilepath replacementfilepath";
/// These name the configurations of plugins, or hold them.
const PLUGINS: [&str; 3] = ["generators", "transformers", "validators"];

struct Walk<'a> {
    kustomization: &'a Kustomization,
    reading: &'a Reading,
    visited: HashSet<PathBuf>,
}

/// Has each of them admitted, and notes it as an input.
pub fn admit_all(kustomization: &Kustomization, reading: &Reading) -> Result<(), Problem> {
    Walk { kustomization, reading, visited: HashSet::new() }.folder(&kustomization.folder)
}

/// The same, if its folder's own file were this `text`.
pub fn admit_edited(kustomization: &Kustomization, text: &str, reading: &Reading) -> Result<(), Problem> {
    let mut walk = Walk { kustomization, reading, visited: HashSet::new() };
    let folder = &kustomization.folder;
    walk.text(&files::name(folder), text.into(), folder)?;
    if kustomization.enable_helm { walk.whole(&folder.join("charts")) } else { Ok(()) }
}

impl Walk<'_> {
    fn folder(&mut self, folder: &Path) -> Result<(), Problem> {
        for file in KUSTOMIZATION_FILES.map(|name| folder.join(name)) {
            self.reading.side.admit(&file)?;
            self.file(&file, folder)?;
        }
        if self.kustomization.enable_helm { self.whole(&folder.join("charts")) } else { Ok(()) }
    }

    /// A kustomization, or the configuration of a plugin. Its paths start from `root`.
    fn file(&mut self, path: &Path, root: &Path) -> Result<(), Problem> {
        let name = root.canonicalize().unwrap_or_default().join(path.strip_prefix(root).unwrap_or(path));
        if !path.is_file() || !self.visited.insert(name) {
            return Ok(());
        }
        self.reading.inputs.add(path);
        self.text(&files::name(path), files::read(path, &self.reading.budget)?, root)
    }

    fn text(&mut self, name: &str, text: Vec<u8>, root: &Path) -> Result<(), Problem> {
        let parsed = read::parse(name, text, Quoting::Nothing, &self.reading.budget);
        if self.reading.side.is_branch() {
            parsed.check()?;
        }
        for document in &parsed.documents {
            self.node(document, "", root)?;
        }
        Ok(())
    }

    fn node(&mut self, node: &Node, key: &str, root: &Path) -> Result<(), Problem> {
        for item in node.items() {
            self.node(item, key, root)?;
        }
        for entry in node.entries() {
            let is_chart =
                key.starts_with("helmchart") || node.text_at("kind").is_some_and(|it| it.starts_with("HelmChart"));
            // Go takes `ſ` for `s` too.
            match (&*entry.key.to_uppercase().to_lowercase(), entry.value.as_str()) {
                // Helm would run the plugins in there.
                ("confighome" | "helmhome" | "helmbin", Some(_)) => {
                    self.refuse(root, "has its own settings for Helm")?
                }
                (_, Some(text)) if is_chart && text.starts_with('-') => self.refuse(root, "passes a flag to Helm")?,
                ("values", Some(path)) if is_chart => self.named(path, root)?,
                ("name" | "chartname" | "version", Some(name)) if is_chart && name.contains('/') => {
                    self.refuse(root, "names a chart by a path")?;
                }
                ("repo" | "chartrepourl", Some(_)) if is_chart => self.require_network(root)?,
                // A chart's values, and the fields of objects, are no files.
                (
                    "valuesinline" | "valueslocal" | "fieldspecs" | "labels" | "commonlabels" | "commonannotations"
                    | "metadata",
                    _,
                ) => {}
                (key, _) => self.node(&entry.value, key, root)?,
            }
        }
        let Some(text) = node.as_str() else { return Ok(()) };
        if PLUGINS.contains(&key) {
            return self.plugin(text, root, root);
        }
        match key {
            "charthome" => self.whole(&root.join(text)),
            "files" => self.named(text.split_once('=').map_or(text, |(_, path)| path), root),
            _ if FILES.split_whitespace().any(|known| known == key) => self.named(text, root),
            _ => Ok(()),
        }
    }

    /// `text` is a plugin's configuration, or its path from `folder`.
    fn plugin(&mut self, text: &str, folder: &Path, root: &Path) -> Result<(), Problem> {
        let path = folder.join(text);
        self.named(text, folder)?;
        if path.is_file() {
            return self.file(&path, root);
        }
        let Some(file) = files::kustomization_file(&path) else {
            if text.contains("://") && !text.contains("kind") {
                self.refuse(root, "downloads the configuration of a plugin")?;
            }
            return self.text("a plugin", text.into(), root);
        };
        let parsed = files::parse(&file, Quoting::Nothing, &self.reading.budget)?;
        let is_new = self.visited.insert(files::canonical(&path)?.join("as a plugin"));
        for entry in parsed.documents.iter().flat_map(Node::entries) {
            match &*entry.key {
                "apiVersion" | "kind" => {}
                "resources" if is_new => {
                    for resource in entry.value.items().iter().filter_map(Node::as_str) {
                        self.plugin(resource, &path, root)?;
                    }
                }
                "resources" => {}
                // A patch could give it any file to read.
                _ if self.reads_anywhere() || root.join(".git").exists() => {
                    self.refuse(root, "builds the configuration of a plugin")?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn named(&mut self, text: &str, root: &Path) -> Result<(), Problem> {
        let path = root.join(text);
        let side = &self.reading.side;
        if side.is_base() {
            side.admit(&path)?;
        }
        if !path.exists() {
            // A kustomization in another repository stays in its clone, but a chart that it names does not.
            let is_remote = !text.contains('\n') && ["//", "@", "github.com"].iter().any(|sign| text.contains(sign));
            if is_remote {
                self.require_network(root)?;
            }
            if is_remote && (self.kustomization.enable_helm || text.to_lowercase().contains("file:")) {
                self.refuse(root, "names another repository")?;
            }
            return Ok(());
        }
        side.admit(&path)?;
        if path.is_dir() {
            return self.folder(&path);
        }
        self.reading.inputs.add(&path);
        Ok(())
    }

    /// Helm reads all of a chart, and follows its links.
    fn whole(&mut self, path: &Path) -> Result<(), Problem> {
        self.reading.side.admit(path)?;
        if path.is_file() {
            self.reading.inputs.add(path);
        } else if path.canonicalize().is_ok_and(|real| self.visited.insert(real)) {
            for entry in fs::read_dir(path).into_iter().flatten().flatten() {
                self.whole(&entry.path())?;
            }
            if self.reading.side.is_branch() && path.join("Chart.yaml").is_file() {
                helm::refuse_other_files_in(path, &self.reading.budget)?;
            }
        }
        Ok(())
    }

    fn require_network(&self, root: &Path) -> Result<(), Problem> {
        let result = self
            .reading
            .resolver
            .sources
            .fetcher
            .require_network(format!("a remote base or chart of {}", root.display()));
        result.map_err(|problem| {
            problem.hint("kustomize has no cache: copy it into the repository, or leave out --offline")
        })
    }

    fn reads_anywhere(&self) -> bool {
        self.kustomization.loads_from_anywhere || self.kustomization.enable_helm
    }

    /// For what a branch could read other files with.
    fn refuse(&self, root: &Path, what: &str) -> Result<(), Problem> {
        if !self.reading.side.is_branch() {
            return Ok(());
        }
        let message =
            format!("the kustomization {} {what}, so kubeplan cannot tell which files it reads", root.display());
        Err(Problem::new(Code::UnreadableFile, message).hint("name the files themselves"))
    }
}
