//! Finds and reads files.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::limits::{self, Budget};
use super::read::{self, Parsed, Quoting};
use crate::model::words::did_you_mean;
use crate::model::{Code, Problem};

pub const TEMPLATE_FILE: &str = "kubeplan.yaml";
const KUSTOMIZATION_FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The folder that a template's paths start from, and the folders that they may not leave.
#[derive(Clone, Debug)]
pub struct Confines {
    base: PathBuf,
    allowed: Vec<PathBuf>,
}

impl Confines {
    pub fn new(base: &Path, allowed_dirs: &[PathBuf]) -> Result<Self, Problem> {
        let folder = real(&tidy(base))?;
        let repository = folder.ancestors().find(|ancestor| ancestor.join(".git").exists());
        let root = Ok(repository.unwrap_or(&folder).to_owned());
        let allowed = [root].into_iter().chain(allowed_dirs.iter().map(|dir| real(dir))).collect::<Result<_, _>>()?;
        Ok(Self { base: base.into(), allowed })
    }

    /// The path of something that the template names, which exists and may be read.
    pub fn resolve(&self, written: &str) -> Result<PathBuf, Problem> {
        let path = tidy(&self.base.join(written));
        self.check(&path).map(|()| path)
    }

    pub fn has(&self, written: &str) -> bool {
        self.base.join(written).exists()
    }

    fn check(&self, path: &Path) -> Result<(), Problem> {
        let target = real(path)?;
        if !self.allowed.iter().any(|allowed| target.starts_with(allowed)) {
            let folder = if target.is_dir() { &target } else { target.parent().unwrap_or(&target) };
            return Err(Problem::new(
                Code::UnreadableFile,
                format!("{} is outside {}", path.display(), self.allowed[0].display()),
            )
            .hint(format!("to let the template read it, pass --allowed-dir {}", folder.display())));
        }
        if !target.is_file() && !target.is_dir() {
            return Err(special(path));
        }
        Ok(())
    }
}

/// A pipe or a device, which may never end.
fn special(path: &Path) -> Problem {
    Problem::new(Code::UnreadableFile, format!("{} is neither a file nor a folder", path.display()))
}

/// The path without its `.` parts.
fn tidy(path: &Path) -> PathBuf {
    let tidied: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    if tidied.as_os_str().is_empty() { ".".into() } else { tidied }
}

fn real(path: &Path) -> Result<PathBuf, Problem> {
    path.canonicalize().map_err(|error| unreadable(path, &error))
}

fn unreadable(path: &Path, error: &io::Error) -> Problem {
    if error.kind() != ErrorKind::NotFound {
        return Problem::new(Code::UnreadableFile, format!("cannot read {}: {error}", path.display()));
    }
    let folder = tidy(path.parent().unwrap_or(path));
    let siblings = fs::read_dir(folder).into_iter().flatten().flatten();
    let siblings: Vec<_> = siblings.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let hint = match path.to_string_lossy() {
        text if text.contains(":/") => "kubeplan reads no URLs: download the file, or pipe it to `-f -`".into(),
        text if text.contains('*') => "patterns are not expanded: name the folder instead".into(),
        _ => did_you_mean(&name, siblings.iter().map(String::as_str)).unwrap_or_else(|| "check the path".into()),
    };
    Problem::new(Code::UnreadableFile, format!("{} does not exist", path.display())).hint(hint)
}

/// Something that yields objects.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Found {
    File(PathBuf),
    Kustomization(PathBuf),
}

pub fn is_kustomization(folder: &Path) -> bool {
    KUSTOMIZATION_FILES.iter().any(|name| folder.join(name).is_file())
}

/// A file itself, or what a folder holds at any depth, in the order of their names.
pub fn find(path: &Path, confines: Option<&Confines>) -> Result<Vec<Found>, Problem> {
    let mut found = Vec::new();
    walk(path, confines, &mut Vec::new(), &mut found)?;
    Ok(found)
}

fn walk(
    path: &Path,
    confines: Option<&Confines>,
    visited: &mut Vec<PathBuf>,
    found: &mut Vec<Found>,
) -> Result<(), Problem> {
    if !path.is_dir() {
        found.push(Found::File(path.into()));
        return Ok(());
    }
    if is_kustomization(path) {
        found.push(Found::Kustomization(path.into()));
        return Ok(());
    }
    if path.join("Chart.yaml").is_file() {
        return Err(Problem::new(
            Code::UnreadableFile,
            format!("{} is a Helm chart, not a folder of manifests", path.display()),
        )
        .hint("include it in a Template with `helm:`, or pipe `helm template` to `-f -`"));
    }
    let folder = real(path)?;
    if visited.contains(&folder) {
        return Err(Problem::new(
            Code::UnreadableFile,
            format!("{} leads back to {}, which is a cycle", path.display(), folder.display()),
        )
        .hint("remove the symbolic link"));
    }
    visited.push(folder);
    let entries = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = entries.map_err(|error| unreadable(path, &error))?;
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let child = tidy(&entry.path());
        let extension = child.extension().unwrap_or_default();
        if ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known)) || child.is_dir() {
            match confines {
                _ if entry.file_type().is_ok_and(|kind| kind.is_file()) => {}
                Some(confines) => confines.check(&child)?,
                None if child.exists() && !child.is_file() && !child.is_dir() => return Err(special(&child)),
                None => {}
            }
            walk(&child, confines, visited, found)?;
        }
    }
    Ok(())
}

/// Refuses files that are too much together, before any is parsed. Each comes with how often it is used.
pub fn foresee<'a>(files: impl Iterator<Item = (&'a Path, usize)>, budget: &Budget) -> Result<(), Problem> {
    // A pipe can be read only once, and what cannot be read is reported when its turn comes.
    let size = |path: &Path| usize::try_from(path.metadata().ok().filter(fs::Metadata::is_file)?.len()).ok();
    let files: Vec<_> = files.filter_map(|(path, uses)| Some((path, uses, size(path)?))).collect();
    // One file is refused as soon on its own, and by name.
    if files.len() < 2 {
        return Ok(());
    }
    budget.bytes.foresee(files.iter().fold(0, |sum, (.., size)| size.saturating_add(sum)))?;
    let bytes = files.iter().map(|(_, uses, size)| uses * size).sum();
    read::foresee_values(bytes, files.iter().filter_map(|(path, uses, _)| Some((fs::read(path).ok()?, *uses))), budget)
}

pub fn read(path: &Path, budget: &Budget) -> Result<Vec<u8>, Problem> {
    let file = File::open(path).map_err(|error| unreadable(path, &error))?;
    let size = file.metadata().map_or(0, |metadata| usize::try_from(metadata.len()).unwrap_or(usize::MAX));
    read_stream(path, file, size, budget)
}

/// All that `stream` has, which is expected to be `size` bytes.
pub fn read_stream(name: &Path, stream: impl Read, size: usize, budget: &Budget) -> Result<Vec<u8>, Problem> {
    let named = |problem: Problem| problem.about(name.display());
    budget.bytes.foresee(size).map_err(named)?;
    let mut bytes = Vec::with_capacity(size + 1);
    stream.take(limits::INPUT_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|error| unreadable(name, &error))?;
    budget.bytes.spend(bytes.len()).map_err(named)?;
    Ok(bytes)
}

pub fn parse(path: &Path, quoting: Quoting, budget: &Budget) -> Result<Parsed, Problem> {
    Ok(read::parse(&tidy(path).to_string_lossy(), read(path, budget)?, quoting, budget))
}

/// The results of `work` on every item, in order, from as many threads as there are cores.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let claimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        claimed.map_while(|index| Some((index, work(items.get(index)?)))).collect::<Vec<_>>()
    };
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let threads = if items.len() < 2 { 1 } else { cores().min(items.len()) };
    let mut results = std::thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(worker)).collect();
        let mut results = worker();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
