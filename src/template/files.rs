//! Finds and reads files.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::checkout::InputFiles;
use super::field::Field;
use super::read::{self, Parsed, Quoting};
use super::side::{self, Side};
use super::sources::Download;
use crate::model::limits::{Budget, Cost};
use crate::model::words::did_you_mean;
use crate::model::{Code, Problem};

pub const TEMPLATE_FILE: &str = "kubeplan.yaml";
pub const KUSTOMIZATION_FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The folder that a template's paths start from, and the folders that they may not leave.
#[derive(Clone)]
pub struct AllowedPaths {
    base: PathBuf,
    folders: Vec<PathBuf>,
    /// It is told of the files and the charts that are resolved.
    inputs: InputFiles,
    side: Side,
}

impl AllowedPaths {
    pub fn new(base: &Path, allowed_dirs: &[PathBuf], side: &Side, inputs: &InputFiles) -> Result<Self, Problem> {
        let folder = canonical(&without_dots(base))?;
        let repository = folder.ancestors().find(|ancestor| ancestor.join(".git").exists());
        let root = Ok(repository.unwrap_or(&folder).to_owned());
        let folders = match side {
            Side::Branch(branch) => branch.folders.clone(),
            _ => [root].into_iter().chain(allowed_dirs.iter().map(|dir| canonical(dir))).collect::<Result<_, _>>()?,
        };
        Ok(Self { base: base.into(), folders, inputs: inputs.clone(), side: side.clone() })
    }

    /// That of the Template or the Stack.
    pub fn folder(&self) -> PathBuf {
        Path::new(".").join(&self.base)
    }

    /// The same limits, for a Template in another folder.
    pub fn within(&self, base: &Path) -> Self {
        Self { base: base.into(), ..self.clone() }
    }

    /// For what comes from git.
    pub fn of_checkout(root: &Path) -> Self {
        Self {
            base: root.into(),
            folders: vec![root.into()],
            inputs: InputFiles::default(),
            side: Side::of_checkout(root),
        }
    }

    /// Where the symbolic links of a chart may lead, if not anywhere.
    pub fn for_links(&self) -> Option<Self> {
        self.side.is_branch().then(|| self.clone())
    }

    /// Equal for those that allow the same.
    pub fn key(&self) -> String {
        format!("{:?} {}", self.folders, self.side.is_branch())
    }

    /// For a folder that something else has led to, and that has been checked.
    pub fn note_input(&self, path: &Path) {
        self.inputs.add(path);
    }

    /// The path of something that the template names, which exists and may be read.
    pub fn resolve(&self, written: &str) -> Result<PathBuf, Problem> {
        let path = without_dots(&self.base.join(written));
        self.check(&path)?;
        if path.is_file() || path.join("Chart.yaml").is_file() {
            self.inputs.add(&path);
        }
        Ok(path)
    }

    pub fn has(&self, written: &str) -> bool {
        let path = self.base.join(written);
        self.side.admit(&path).is_err() || path.exists()
    }

    pub fn check(&self, path: &Path) -> Result<(), Problem> {
        self.side.admit(path)?;
        let target = canonical(path)?;
        side::check_within(&self.folders, path, &target)?;
        if !target.is_file() && !target.is_dir() {
            return Err(special_file(path));
        }
        Ok(())
    }
}

/// A pipe or a device, which may never end.
fn special_file(path: &Path) -> Problem {
    Problem::new(Code::UnreadableFile, format!("{} is neither a file nor a folder", path.display()))
}

/// The path without its `.` parts.
fn without_dots(path: &Path) -> PathBuf {
    let parts: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    if parts.as_os_str().is_empty() { ".".into() } else { parts }
}

pub fn canonical(path: &Path) -> Result<PathBuf, Problem> {
    path.canonicalize().map_err(|error| unreadable(path, &error))
}

/// The same for all paths that lead to one place. It starts from the current folder if it can, and never with a name.
pub fn shortest(path: &Path) -> Result<PathBuf, Problem> {
    let real = canonical(path)?;
    let inner =
        std::env::current_dir().ok().and_then(|current| Some(Path::new(".").join(real.strip_prefix(current).ok()?)));
    Ok(inner.unwrap_or(real))
}

pub fn unreadable(path: &Path, error: &io::Error) -> Problem {
    if error.kind() != ErrorKind::NotFound {
        return Problem::new(Code::UnreadableFile, format!("cannot read {}: {error}", path.display()));
    }
    let folder = without_dots(path.parent().unwrap_or(path));
    let siblings = fs::read_dir(folder).into_iter().flatten().flatten();
    let siblings: Vec<_> = siblings.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let hint = match path.to_string_lossy() {
        text if text.contains(":/") => "include it in a Template with `url` and `sha256`, or pipe it to `-f -`".into(),
        text if text.contains('*') => "patterns are not expanded: name the folder instead".into(),
        _ => did_you_mean(&name, siblings.iter().map(String::as_str)).unwrap_or_else(|| "check the path".into()),
    };
    Problem::new(Code::UnreadableFile, format!("{} does not exist", path.display())).hint(hint)
}

/// A file or a kustomization that yields objects.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Found {
    File(PathBuf),
    Kustomization(Kustomization),
    Download(Download),
    /// The warning for a place that should have yielded some.
    Nothing(Problem),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kustomization {
    pub folder: PathBuf,
    pub enable_helm: bool,
    /// It may read files outside its folder.
    pub loads_from_anywhere: bool,
}

/// What a failed generator leaves behind. The `empty-template` guard goes by this warning's code.
fn empty_input(path: &Path, what: &str, hint: &str) -> Problem {
    Problem::new(Code::EmptyTemplate, format!("{} {what}", without_dots(path).display())).hint(hint)
}

pub fn empty_folder(path: &Path) -> Problem {
    let hint = "check what should have filled it; if it is meant to be empty, add a .yaml file with only a comment";
    empty_input(path, "holds no .yaml, .yml or .json file", hint)
}

/// By its name.
pub fn is_manifest(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

pub fn kustomization_file(folder: &Path) -> Option<PathBuf> {
    KUSTOMIZATION_FILES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// A file itself, or what a folder holds at any depth, in the order of their names.
pub fn find(path: &Path, allowed: Option<&AllowedPaths>, budget: &Budget) -> Result<Vec<Found>, Problem> {
    let mut found = Vec::new();
    walk(path, allowed, budget, &mut Vec::new(), &mut found)?;
    Ok(found)
}

fn walk(
    path: &Path,
    allowed: Option<&AllowedPaths>,
    budget: &Budget,
    visited: &mut Vec<PathBuf>,
    found: &mut Vec<Found>,
) -> Result<(), Problem> {
    if !path.is_dir() {
        found.push(Found::File(path.into()));
        return Ok(());
    }
    if kustomization_file(path).is_some() {
        found.push(Found::Kustomization(Kustomization { folder: path.into(), ..Kustomization::default() }));
        return Ok(());
    }
    if path.join("Chart.yaml").is_file() {
        // Only the paths that a Template names are restricted; the others come from `-f`.
        let code = if allowed.is_some() { Code::InvalidTemplate } else { Code::Usage };
        return Err(Problem::new(code, format!("{} is a Helm chart, not a folder of manifests", path.display()))
            .hint("include it in a Template with `helm:`, or pipe `helm template` to `-f -`"));
    }
    let folder = canonical(path)?;
    if visited.contains(&folder) {
        let message = format!("{} leads back to {}, which is a cycle", path.display(), folder.display());
        return Err(Problem::new(Code::UnreadableFile, message).hint("remove the symbolic link"));
    }
    visited.push(folder);
    let entries = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = entries.map_err(|error| unreadable(path, &error))?;
    budget.spend(Cost::FILE * (entries.len() + 1))?;
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    if entries.is_empty() {
        found.push(Found::Nothing(empty_folder(path)));
    }
    for entry in entries {
        let child = without_dots(&entry.path());
        if is_manifest(&child) || child.is_dir() {
            if !entry.file_type().is_ok_and(|kind| kind.is_file()) {
                if let Some(allowed) = allowed {
                    allowed.check(&child)?;
                } else if child.exists() && !child.is_file() && !child.is_dir() {
                    return Err(special_file(&child));
                }
            }
            walk(&child, allowed, budget, visited, found)?;
        } else if !child.exists() {
            let hint = "restore what it points to, or remove the link";
            found.push(Found::Nothing(empty_input(&child, "is a symbolic link to nothing", hint)));
        }
    }
    Ok(())
}

/// Refuses files that are too large together, before any is read.
pub fn check_total_size<'a>(paths: impl Iterator<Item = &'a Path>, budget: &Budget) -> Result<(), Problem> {
    // A pipe has no size, and what cannot be read is reported when its turn comes.
    let size = |path: &Path| usize::try_from(path.metadata().ok().filter(fs::Metadata::is_file)?.len()).ok();
    let sizes: Vec<_> = paths.filter_map(size).collect();
    // One file is refused as soon on its own, and by name.
    if sizes.len() < 2 {
        return Ok(());
    }
    budget.check(sizes.into_iter().map(|size| Cost::BYTE * size).sum())
}

pub fn read(path: &Path, budget: &Budget) -> Result<Vec<u8>, Problem> {
    let file = File::open(path).map_err(|error| unreadable(path, &error))?;
    let size = file.metadata().map_or(0, |metadata| usize::try_from(metadata.len()).unwrap_or(usize::MAX));
    read_stream(path, file, size, budget)
}

/// All that `stream` has, which is expected to be `size` bytes.
pub fn read_stream(name: &Path, stream: impl Read, size: usize, budget: &Budget) -> Result<Vec<u8>, Problem> {
    let named = |problem: Problem| problem.about(name.display());
    budget.spend(Cost::FILE).map_err(named)?;
    budget.read(stream, size).map_err(|error| unreadable(name, &error))?.map_err(named)
}

pub fn parse(path: &Path, quoting: Quoting, budget: &Budget) -> Result<Parsed, Problem> {
    Ok(warn_if_empty(read::parse(&name(path), read(path, budget)?, quoting, budget), path))
}

/// As plain data. No error quotes it.
pub fn read_documents(path: &Path, budget: &Budget) -> Result<Vec<Value>, Problem> {
    read::documents(&name(path), read(path, budget)?, budget)
}

/// What messages call a file.
pub fn name(path: &Path) -> String {
    without_dots(path).to_string_lossy().into()
}

pub fn warn_if_empty(mut parsed: Parsed, path: &Path) -> Parsed {
    if parsed.is_empty() && !parsed.file.text.contains('#') {
        let hint = "check what should have written it; if it is meant to be empty, put a comment in it";
        parsed.warnings.push(empty_input(path, "is empty", hint));
    }
    parsed
}

/// The warning for an empty file that another program is to read.
pub fn check_not_empty(path: &Path, budget: &Budget) -> Option<Problem> {
    let warnings = parse(path, Quoting::Nothing, budget).ok()?.warnings;
    warnings.into_iter().find(|warning| warning.code == Code::EmptyTemplate)
}

/// An entry of `varFiles` or `valuesFiles`: a path, or a map with one.
pub struct FileEntry<'a> {
    pub path: Field<'a>,
    is_optional: bool,
    pub substitutes: bool,
}

impl<'a> FileEntry<'a> {
    /// `known` are the fields that the map may have.
    pub fn read(entry: Field<'a>, known: &[&str]) -> Option<Self> {
        if entry.node.entries().is_empty() {
            return entry.text().map(|_| Self { path: entry, is_optional: false, substitutes: false });
        }
        let path = entry.only(known).require("path")?;
        let is_on = |key| entry.flag_at(key) == Some(true);
        path.text().map(|_| Self { path, is_optional: is_on("optional"), substitutes: is_on("substitute") })
    }

    /// `None` if it is optional and missing, or if its problem has been reported.
    pub fn resolve(&self, written: &str, allowed: &AllowedPaths) -> Option<PathBuf> {
        if self.is_optional && !allowed.has(written) { None } else { self.path.or_report(allowed.resolve(written)) }
    }
}
