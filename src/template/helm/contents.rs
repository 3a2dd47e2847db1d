//! The files of a chart, whether it is a folder or a package.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use flate2::read::GzDecoder;
use glob::{MatchOptions, Pattern};

use crate::model::limits;
use crate::model::{Code, Problem};
use crate::template::files::TEMPLATE_FILE;

/// What a chart consists of, besides the files that its templates read.
const PARTS: [&str; 6] = ["Chart.yaml", "values.yaml", "values.schema.json", "templates", "crds", "charts"];

/// By their paths in the chart. Packaged subcharts are unpacked, since no two builds of a package are the same. Hidden
/// files, lock files and what `.helmignore` names are left out.
pub fn read(chart: &Path) -> Result<BTreeMap<String, Vec<u8>>, Problem> {
    let rules = fs::read_to_string(chart.join(".helmignore")).unwrap_or_default();
    let mut contents = Contents { files: BTreeMap::new(), rules: &rules, bytes_left: limits::INPUT_BYTES as u64 };
    let result = if chart.is_dir() {
        contents.folder(chart, "")
    } else {
        File::open(chart).and_then(|mut file| contents.package(&mut file, ""))
    };
    result.map_err(|error| Problem::new(Code::UnreadableFile, format!("cannot read {}: {error}", chart.display())))?;
    Ok(contents.files)
}

/// Whether a path in a chart is in its `crds/`, or in that of a subchart.
pub fn is_in_crds_folder(path: &str) -> bool {
    path.starts_with("crds/") || in_subchart(path).is_some_and(is_in_crds_folder)
}

fn in_subchart(path: &str) -> Option<&str> {
    Some(path.strip_prefix("charts/")?.split_once('/')?.1)
}

fn is_packaged_subchart(path: &str) -> bool {
    in_subchart(path).map_or(path.starts_with("charts/") && path.ends_with(".tgz"), is_packaged_subchart)
}

struct Contents<'a> {
    files: BTreeMap<String, Vec<u8>>,
    rules: &'a str,
    bytes_left: u64,
}

impl Contents<'_> {
    fn folder(&mut self, folder: &Path, prefix: &str) -> io::Result<()> {
        // Beside a template there are files that are not the chart's, such as a saved plan.
        let is_shared = folder.join(TEMPLATE_FILE).exists();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let path = entry.path();
            let name = entry.file_name().to_string_lossy().into_owned();
            let inner = format!("{prefix}{name}");
            if is_shared && !PARTS.contains(&&*name) || self.ignores(&inner, path.is_dir()) {
                continue;
            }
            if path.is_dir() {
                self.folder(&path, &format!("{inner}/"))?;
            } else if path.is_file() {
                self.file(inner, &mut File::open(path)?)?;
            }
        }
        Ok(())
    }

    fn package(&mut self, package: &mut dyn Read, prefix: &str) -> io::Result<()> {
        for entry in tar::Archive::new(GzDecoder::new(package)).entries()? {
            let mut entry = entry?;
            let path = entry.path()?.to_string_lossy().into_owned();
            if let Some((_, inner)) = path.split_once('/')
                && entry.header().entry_type().is_file()
            {
                self.file(format!("{prefix}{inner}"), &mut entry)?;
            }
        }
        Ok(())
    }

    fn file(&mut self, path: String, content: &mut dyn Read) -> io::Result<()> {
        let name = path.rsplit('/').next().unwrap_or_default();
        if name.starts_with('.') || ["Chart.lock", "requirements.lock"].contains(&name) {
            return Ok(());
        }
        if is_packaged_subchart(&path) && !name.starts_with('_') && path.matches('/').count() < limits::DEPTH {
            return self.package(content, &format!("{path}/"));
        }
        let mut bytes = Vec::new();
        self.bytes_left -= content.take(self.bytes_left).read_to_end(&mut bytes)? as u64;
        if self.bytes_left == 0 {
            return Err(io::Error::other("it exceeds the limit of 512 MiB"));
        }
        self.files.insert(path, bytes);
        Ok(())
    }

    /// A rule of `.helmignore` with a `/` in it matches the whole path, and any other the name.
    fn ignores(&self, path: &str, is_folder: bool) -> bool {
        let name = path.rsplit('/').next().unwrap_or_default();
        let matches = |line: &str| {
            let is_negated = line.starts_with('!');
            let rule = line.trim_start_matches('!');
            let pattern = rule.trim_end_matches('/');
            let subject = if pattern.contains('/') { path } else { name };
            let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
            let fits = Pattern::new(pattern.trim_start_matches('/')).is_ok_and(|it| it.matches_with(subject, options));
            (fits && (is_folder || !rule.ends_with('/'))) != is_negated
        };
        let mut rules = self.rules.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        name.starts_with('.') || rules.any(matches)
    }
}

#[cfg(test)]
mod tests {
    use flate2::write::GzEncoder;

    use super::*;

    fn checkout(time: u64, other_files: &[&str]) -> BTreeMap<String, Vec<u8>> {
        let folder = tempfile::tempdir().unwrap();
        let write = |path: &str, bytes: &[u8]| {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        };
        let mut package = tar::Builder::new(GzEncoder::new(Vec::new(), Default::default()));
        let mut header = tar::Header::new_gnu();
        header.set_mtime(time);
        header.set_size(1);
        package.append_data(&mut header, "db/crds/a.yaml", &b"a"[..]).unwrap();
        write("charts/db.tgz", &package.into_inner().unwrap().finish().unwrap());
        write(".helmignore", b"# editors\n*.bak\nout/\n");
        for path in ["Chart.yaml", "files/out"].iter().chain(other_files) {
            write(path, b"text");
        }
        read(folder.path()).unwrap()
    }

    #[test]
    fn two_checkouts_of_a_chart_have_the_same_contents() {
        let contents = checkout(1, &[]);
        assert_eq!(Vec::from_iter(contents.keys()), ["Chart.yaml", "charts/db.tgz/crds/a.yaml", "files/out"]);
        assert_eq!(contents, checkout(2, &[".git/HEAD", "Chart.lock", "templates/a.bak", "out/plan.json"]));
    }
}
