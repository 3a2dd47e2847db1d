//! The files that a preview cannot compare, since git does not have them as the base had them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::base_tree::{BaseTree, Gap};
use super::checkout::InputFiles;
use super::git::Base;
use super::helm;

/// What a set of the base has read that git does not have for it.
#[derive(Default)]
pub struct Uncompared {
    pub unknown: BTreeSet<String>,
    /// Like a `--var-file`, these are the user's own, and go to both sides.
    pub var_files: BTreeSet<String>,
}

impl Base {
    /// `inputs` are those of a set of the base.
    pub fn uncompared(&self, inputs: &InputFiles) -> Uncompared {
        let BaseTree { repository, root, .. } = &*self.tree;
        let gaps = self.tree.gaps();
        let mut found = Uncompared::default();
        for (input, is_var_file) in inputs.all() {
            if let Ok(name) = input.strip_prefix(repository) {
                found.unknown.insert(format!(
                    "{} is named by an absolute path, so both sides read the branch's",
                    name.display()
                ));
            }
            let input = without_parents(&input);
            for (path, gap) in gaps.iter().filter(|(path, _)| path.starts_with(&input) || input.starts_with(path)) {
                let path = if input.starts_with(path) && matches!(gap, Gap::Ignored) { &input } else { path };
                let name = path.strip_prefix(root).unwrap_or(path).display();
                let why = match gap {
                    Gap::Ignored if is_var_file => {
                        found.var_files.insert(name.to_string());
                        continue;
                    }
                    Gap::Ignored if *path != input && self.is_same_in_chart(&input, path) => continue,
                    Gap::Ignored => "is ignored by git, so both sides read that of the working tree".into(),
                    Gap::LfsPointer => "has changed in Git LFS, and the base has only its pointer".into(),
                    Gap::MissingSubmodule => "is a submodule whose commit at the base is not at hand".into(),
                    Gap::Unreadable(reason) => format!("is missing at the base: {reason}"),
                };
                found.unknown.insert(format!("{name} {why}"));
            }
        }
        found
    }

    /// What has been read of the base so far and git could not give, and the submodules that change unseen.
    pub fn unseen(&self, changed_files: &BTreeSet<String>) -> BTreeSet<String> {
        let lacking = InputFiles::default();
        for (path, _) in self.tree.gaps().iter().filter(|(_, gap)| !matches!(gap, Gap::Ignored)) {
            lacking.add(path);
        }
        let mut unknown = self.uncompared(&lacking).unknown;
        for name in changed_files {
            if self.tree.repository.join(name).read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
                unknown.insert(format!("{name} is a submodule that changes, and is not checked out"));
            }
        }
        unknown
    }

    /// Whether an ignored `path` in a chart is none of its parts, or a dependency that each side gets as it asks.
    fn is_same_in_chart(&self, chart: &Path, path: &Path) -> bool {
        let part = path.strip_prefix(chart).ok().and_then(|inner| inner.iter().next()).unwrap_or_default();
        if part == "Chart.lock" || path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")) {
            return true;
        }
        let name = chart.strip_prefix(&self.tree.root).unwrap_or(chart);
        let in_branch = self.tree.repository.join(name);
        let old = helm::dependencies_of(chart);
        let is_built = |path: &PathBuf| old.iter().any(|dependency| dependency.may_be_built_as(path));
        let entries = fs::read_dir(path).map(|entries| Vec::from_iter(entries.flatten().map(|entry| entry.path())));
        let is_unchanged =
            || old == helm::dependencies_of(&in_branch) && !self.has_changed(&in_branch.join("Chart.lock"));
        part == "charts"
            && !old.is_empty()
            && (entries.unwrap_or(vec![path.into()]).iter().all(is_built) || is_unchanged())
    }
}

fn without_parents(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    plain
}
