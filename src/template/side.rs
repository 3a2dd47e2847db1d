//! What a template may see. In a preview the branch is not trusted: it reads only the repository, and has of the
//! environment only what the base has. Whatever reads a file or a variable for a template asks here.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Map, Value};

use super::base_tree::BaseTree;
use super::checkout::InputFiles;
use super::read::Node;
use crate::model::{Code, Manifest, Problem, Rendered, Scalar, Secrets};

#[derive(Clone, Default)]
pub enum Side {
    /// It is no preview.
    #[default]
    Only,
    Base(Arc<BaseTree>),
    Branch(Arc<Branch>),
}

pub struct Branch {
    /// The working tree, and those of `--allowed-dir`.
    pub(super) folders: Vec<PathBuf>,
    /// The `--var-file`s that git does not track. It gets their variables, and not their text.
    var_files: Vec<PathBuf>,
    of_base: Mutex<Inherited>,
    /// Those of each of its templates.
    inputs: Mutex<Vec<InputFiles>>,
}

/// What the templates of the base read, and keep secret.
#[derive(Default)]
pub struct Inherited {
    environment: BTreeSet<String>,
    secret_environment: BTreeSet<String>,
    secret_variables: BTreeSet<String>,
    secrets: Secrets,
}

impl Side {
    /// What comes from another repository is as untrusted as a branch, and may read only that repository.
    pub(super) fn of_checkout(root: &Path) -> Self {
        Self::Branch(Branch::new(vec![root.into()], Vec::new()).into())
    }

    /// Where one of its templates notes what it reads.
    pub(super) fn new_inputs(&self) -> InputFiles {
        let inputs = InputFiles::default();
        if let Self::Branch(branch) = self {
            branch.inputs.lock().push(inputs.clone());
        }
        inputs
    }

    pub fn is_base(&self) -> bool {
        matches!(self, Self::Base(_))
    }

    pub fn is_branch(&self) -> bool {
        matches!(self, Self::Branch(_))
    }

    /// Comes before a file or a folder is read. What is in a folder may still be a link to elsewhere.
    pub fn admit(&self, path: &Path) -> Result<(), Problem> {
        match self {
            Self::Only => {}
            Self::Base(tree) => tree.provide(path),
            Self::Branch(branch) => {
                // Even that a file is missing there, or what its neighbours are called, is none of its business.
                let absolute = std::path::absolute(path).unwrap_or_default();
                let target = absolute.ancestors().find_map(|it| it.canonicalize().ok()).unwrap_or_default();
                check_within(&branch.folders, path, &target)?;
                if branch.var_files.iter().any(|file| file.canonicalize().is_ok_and(|file| file == target)) {
                    let message = format!("{} is a --var-file, which may hold secrets", path.display());
                    return Err(Problem::new(Code::UnreadableFile, message).hint("read its variables instead"));
                }
            }
        }
        Ok(())
    }

    /// Comes before another program reads what it likes.
    pub fn provide_all(&self) {
        if let Self::Base(tree) = self {
            tree.provide(&tree.root);
        }
    }

    pub(super) fn admit_var_file(&self, path: &Path) -> Result<(), Problem> {
        match self {
            Self::Branch(branch) if branch.var_files.iter().any(|given| given == path) => Ok(()),
            _ => self.admit(path),
        }
    }

    pub(super) fn may_read_environment(&self, key: &str) -> bool {
        let Self::Branch(branch) = self else { return true };
        branch.of_base.lock().environment.contains(key)
    }

    /// Whether the base keeps secret a variable of this name, or one from this variable of the environment.
    pub(super) fn keeps_secret(&self, name: &str, from_env: Option<&str>) -> bool {
        let Self::Branch(branch) = self else { return false };
        let of_base = branch.of_base.lock();
        of_base.secret_variables.contains(name) || from_env.is_some_and(|key| of_base.secret_environment.contains(key))
    }

    /// The texts that are secret at the base, however the branch may come by them.
    pub(super) fn secrets(&self) -> Secrets {
        let Self::Branch(branch) = self else { return Secrets::default() };
        branch.of_base.lock().secrets.clone()
    }
}

impl Branch {
    pub(super) fn new(folders: Vec<PathBuf>, var_files: Vec<PathBuf>) -> Self {
        Self { folders, var_files, of_base: Mutex::default(), inputs: Mutex::default() }
    }

    /// All that it has read so far.
    pub(super) fn inputs(&self) -> BTreeSet<PathBuf> {
        self.inputs.lock().iter().flat_map(InputFiles::all).map(|(path, _)| path).collect()
    }

    pub fn reads_environment(&self) -> bool {
        !self.of_base.lock().environment.is_empty()
    }

    /// `header` is a Template of the base.
    pub(super) fn inherit_variables(&self, header: &Node) {
        let mut of_base = self.of_base.lock();
        for variable in header.get("spec").and_then(|spec| spec.get("vars")).map_or(&[][..], Node::entries) {
            let key = variable.value.text_at("fromEnv").map(String::from);
            if variable.value.get("secret").is_some_and(|flag| flag.to_value() != false) {
                of_base.secret_variables.insert(variable.key.clone());
                of_base.secret_environment.extend(key.clone());
            }
            of_base.environment.extend(key);
        }
    }

    /// `variables` are those of a set of the base that are not declared secret. One that went only into Secrets is.
    pub fn inherit_secrets(&self, rendered: &Rendered, variables: &Map<String, Value>) {
        let secrets = &mut self.of_base.lock().secrets;
        secrets.add_variables_of(&rendered.secrets);
        for Scalar { text, .. } in variables.values().flat_map(Scalar::all_in) {
            let is_shown = |manifest: &Manifest| {
                let is_value = |it: &Scalar| manifest.gvk.group_kind().is_secret() && !it.is_under("metadata");
                Scalar::all_in(&manifest.body).iter().any(|it| !is_value(it) && it.text.contains(&text))
            };
            if rendered.secrets.values().any(|value| value.contains(&text)) && !rendered.all().any(is_shown) {
                secrets.add_variable(&text);
            }
        }
    }
}

/// `target` is where `path` leads. A checkout leaves its token in `.git`, so no template reads that.
pub fn check_within(folders: &[PathBuf], path: &Path, target: &Path) -> Result<(), Problem> {
    let refuse = |why: String| Problem::new(Code::UnreadableFile, format!("{} is {why}", path.display()));
    let inner = Vec::from_iter(folders.iter().filter_map(|folder| target.strip_prefix(folder).ok()));
    if inner.is_empty() {
        let folder = if target.is_dir() { target } else { target.parent().unwrap_or(target) };
        let hint = format!("if you trust the template with all that is there, pass --allowed-dir {}", folder.display());
        return Err(refuse(format!("outside {}", folders[0].display())).hint(hint));
    }
    if inner.iter().flat_map(|path| path.iter()).any(|part| part.eq_ignore_ascii_case(".git")) {
        return Err(refuse("in .git, which may hold credentials".into()).hint("pass what you need of it with --var"));
    }
    Ok(())
}
