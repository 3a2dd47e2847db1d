//! Reads the user's files, and decrypts those that need it.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::checkout::InputFiles;
use super::files::{self, AllowedPaths};
use super::masked::Marked;
use super::read::{self, Decoded, Parsed, Quoting};
use super::side::Side;
use super::sops::Sops;
use super::sources::Resolver;
use crate::model::limits::Budget;
use crate::model::parallel::Memo;
use crate::model::{Code, Problem};

/// What all the files of a template share, its modules' included.
#[derive(Clone, Default)]
pub struct Reading {
    pub budget: Budget,
    pub sops: Sops,
    pub environment: Option<String>,
    pub resolver: Resolver,
    pub side: Side,
    pub inputs: InputFiles,
}

impl Reading {
    /// For a module from git.
    pub fn of_checkout(&self, root: &Path) -> Self {
        Self { side: Side::of_checkout(root), inputs: InputFiles::default(), ..self.clone() }
    }

    /// `folder` is that of the Template or the Stack, if it is in a file.
    pub fn allowed_paths(&self, folder: Option<&Path>, allowed_dirs: &[PathBuf]) -> Result<AllowedPaths, Problem> {
        AllowedPaths::new(folder.unwrap_or(Path::new(".")), allowed_dirs, &self.side, &self.inputs)
    }

    pub fn parse(&self, path: &Path, quoting: Quoting) -> Result<Parsed, Problem> {
        refuse_go_template(path)?;
        self.side.admit(path)?;
        self.inputs.add(path);
        Ok(self.sops.open(files::parse(path, quoting, &self.budget)?, &self.budget))
    }

    /// YAML, JSON or `KEY=VALUE` lines, whatever it is called: it may be a pipe.
    pub fn variables(&self, path: &Path) -> Result<Parsed, Problem> {
        refuse_go_template(path)?;
        self.side.admit_var_file(path)?;
        self.inputs.add_var_file(path);
        // A pipe gives its bytes once, and every set, environment and side wants them.
        static PIPES: LazyLock<Memo<PathBuf, Result<Vec<u8>, Problem>>> = LazyLock::new(Memo::default);
        let read = || files::read(path, &self.budget);
        let bytes = if path.is_file() { read()? } else { PIPES.get_or_make(path.into(), read)? };
        let parsed = read::parse_variables(&files::name(path), bytes.clone(), &self.budget);
        Ok(self.sops.open_variables(files::warn_if_empty(parsed, path), &bytes, &self.budget))
    }

    /// A file as text. An editor ends even a single line with a line break, which nobody means as part of a value.
    pub fn text(&self, path: &Path) -> Result<Marked, Problem> {
        let bytes = files::read(path, &self.budget)?;
        let decrypted = self.sops.open_bytes(&files::name(path), &bytes)?;
        let is_secret = decrypted.is_some();
        let Decoded { text, has_replacements } = read::decode(decrypted.unwrap_or(bytes));
        if has_replacements {
            let hint = if is_secret {
                "encrypt its base64 instead, and put that in the `data` of a Secret as it is"
            } else {
                "read it with `file(\"PATH\") | b64encode`"
            };
            return Err(Problem::new(Code::UnreadableFile, format!("{} is not text", path.display())).hint(hint));
        }
        let value = if text.lines().count() == 1 { text.trim_end_matches(['\r', '\n']) } else { &text };
        Ok(if is_secret { Marked::secret(value.into()) } else { Marked::public(value.into()) })
    }
}

/// Such a file is often valid YAML, so `"{{ requiredEnv `PASSWORD` }}"` would become the password.
fn refuse_go_template(path: &Path) -> Result<(), Problem> {
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gotmpl")) {
        return Ok(());
    }
    let message = format!(
        "{} is a Go template for helmfile, which kubeplan does not render, so each `{{{{ … }}}}` would stay text",
        files::name(path)
    );
    let hint = "write its expressions as `${{ … }}` and rename it to .yaml; in `valuesFiles`, list it as \
                `{path: FILE, substitute: true}`";
    Err(Problem::new(Code::InvalidTemplate, message).hint(hint))
}
