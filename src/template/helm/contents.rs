//! The files of a chart, whether it is a folder or a package.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use flate2::read::GzDecoder;
use glob::{MatchOptions, Pattern};
use serde::de::DeserializeOwned;

use crate::model::limits;
use crate::model::limits::{Budget, Cost};
use crate::model::{ChartVersion, Code, Problem, digest};
use crate::template::files::{AllowedPaths, TEMPLATE_FILE};
use crate::template::read::decode;

/// What a chart consists of, besides the files that its templates read.
const PARTS: [&str; 6] = ["Chart.yaml", "values.yaml", "values.schema.json", "templates", "crds", "charts"];

/// The files that kubeplan may parse whole.
const PARSED: [&str; 6] =
    ["Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock", "values.yaml", "values.schema.json"];

/// What Helm loads of a chart, apart from `.git`.
#[derive(Default)]
pub struct Contents {
    /// By their paths in the chart. Packaged subcharts are unpacked, since no two builds of a package are the same.
    pub files: BTreeMap<String, Vec<u8>>,
    /// The paths that may well be none of the chart's business: hidden files, and what lies beside a template.
    strays: BTreeSet<String>,
    /// The SHA-256 of each packaged subchart, by its path.
    packages: BTreeMap<String, String>,
    rules: String,
    budget: Budget,
    /// Where its symbolic links may lead, if not anywhere.
    allowed: Option<AllowedPaths>,
}

/// A chart in `charts/`.
#[derive(PartialEq)]
pub struct Subchart {
    pub path: String,
    pub chart: ChartVersion,
    /// Only for a package.
    pub sha256: Option<String>,
}

pub fn read(chart: &Path, allowed: Option<AllowedPaths>, budget: &Budget) -> Result<Contents, Problem> {
    let rules = ignore_rules(chart);
    let mut contents = Contents { rules, allowed, budget: budget.clone(), ..Contents::default() };
    let result = if chart.is_dir() {
        contents.folder(chart, "")
    } else {
        File::open(chart).and_then(|mut file| contents.package(&mut file, ""))
    };
    budget.check_not_exceeded().map_err(|problem| problem.about(chart.display()))?;
    result.map_err(|error| Problem::new(Code::UnreadableFile, format!("cannot read {}: {error}", chart.display())))?;
    Ok(contents)
}

/// Whether the `.helmignore` of a chart leaves out this path in it.
pub fn ignores(chart: &Path, path: &Path) -> bool {
    let contents = Contents { rules: ignore_rules(chart), ..Contents::default() };
    let mut parts = path.ancestors().filter(|part| part.file_name().is_some());
    parts.any(|part| contents.ignores(&part.to_string_lossy(), chart.join(part).is_dir()))
}

fn ignore_rules(chart: &Path) -> String {
    decode(fs::read(chart.join(".helmignore")).unwrap_or_default()).text
}

pub fn of_package(mut bytes: &[u8], budget: &Budget) -> Result<Contents, Problem> {
    let mut contents = Contents { budget: budget.clone(), ..Contents::default() };
    let unreadable = |error| Problem::new(Code::UnreadableFile, format!("cannot read its package: {error}"));
    let result = contents.package(&mut bytes, "");
    budget.check_not_exceeded()?;
    result.map_err(unreadable)?;
    Ok(contents)
}

pub fn is_template(path: &str) -> bool {
    path.starts_with("templates/") || in_subchart(path).is_some_and(is_template)
}

/// A path in which no folder passes for a package.
pub fn unpacked_name(path: &str) -> String {
    match path.strip_prefix("charts/").and_then(|rest| rest.split_once('/')) {
        Some((subchart, rest)) => format!("charts/{}/{}", subchart.replace(".tgz", "-tgz"), unpacked_name(rest)),
        None => path.into(),
    }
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

fn to_io(problem: Problem) -> io::Error {
    io::Error::other(problem.message)
}

impl Contents {
    pub fn parse<T: DeserializeOwned>(&self, path: &str) -> Option<T> {
        serde_yaml::from_str(&decode(self.files.get(path)?.clone()).text).ok()
    }

    pub fn chart(&self) -> ChartVersion {
        self.parse("Chart.yaml").unwrap_or_default()
    }

    pub fn subcharts(&self) -> Vec<Subchart> {
        let is_loaded = |name: &str| !name.contains('/') && !name.starts_with(['_', '.']);
        let mut subcharts = Vec::new();
        for file in self.files.keys() {
            if let Some(path) = file.strip_suffix("/Chart.yaml")
                && path.strip_prefix("charts/").is_some_and(is_loaded)
            {
                let chart = self.parse(file).unwrap_or_default();
                subcharts.push(Subchart { path: path.into(), chart, sha256: self.packages.get(path).cloned() });
            }
        }
        subcharts
    }

    pub fn remove(&mut self, subchart: &Subchart) {
        self.files.retain(|path, _| !Path::new(path).starts_with(&subchart.path));
    }

    /// Where `helm dependency build` would put it.
    pub fn add(&mut self, subchart: Self) {
        let ChartVersion { name, version } = subchart.chart();
        let prefix = format!("charts/{}.tgz/", format!("{name}-{version}").replace('/', "-"));
        self.strays.extend(subchart.strays.iter().map(|path| format!("{prefix}{path}")));
        self.files.extend(subchart.files.into_iter().map(|(path, bytes)| (format!("{prefix}{path}"), bytes)));
    }

    /// The files whose change is one of the chart. A stray counts only if a template could name it, by way of the chart's
    /// or the user's `values` or not: a saved plan beside it, or an editor's file, must not make an upgrade.
    pub fn significant(&self, values: &[u8]) -> Vec<(&String, &Vec<u8>)> {
        let is_source = |path: &str| is_template(path) || path.ends_with("values.yaml");
        let sources = self.files.iter().filter(|(path, _)| is_source(path)).map(|(_, bytes)| &bytes[..]);
        let sources = if self.strays.is_empty() { Vec::new() } else { sources.chain([values]).collect() };
        let text = String::from_iter(sources.into_iter().map(String::from_utf8_lossy));
        let is_named = |path: &&String| {
            let own = std::iter::successors(Some(path.as_str()), |path| in_subchart(path)).last().unwrap_or(path);
            let first = own.split('/').next().unwrap_or(own);
            let glob = format!("*.{}", own.rsplit('.').next().unwrap_or(own));
            let quoted = ['"', '`', '\'', ' '].map(|quote| format!("{quote}{first}"));
            let is_whole = |(at, name): (usize, &str)| !text[at + name.len()..].starts_with(char::is_alphanumeric);
            text.contains(&glob) || quoted.iter().any(|name| text.match_indices(name).any(is_whole))
        };
        let reads_files = text.contains(".Files");
        let unread = Vec::from_iter(self.strays.iter().filter(|path| !reads_files || !is_named(path)));
        let is_lock =
            |path: &str| ["Chart.lock", "requirements.lock"].contains(&path.rsplit('/').next().unwrap_or(path));
        let is_unread = |path: &str| unread.iter().any(|stray| Path::new(path).starts_with(stray));
        self.files.iter().filter(|(path, _)| !is_lock(path) && !is_unread(path)).collect()
    }

    fn folder(&mut self, folder: &Path, prefix: &str) -> io::Result<()> {
        let is_shared = folder.join(TEMPLATE_FILE).exists();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            self.budget.spend(Cost::FILE).map_err(to_io)?;
            let path = entry.path();
            let name = entry.file_name().to_string_lossy().into_owned();
            let inner = format!("{prefix}{name}");
            if name == ".git" || self.ignores(&inner, path.is_dir()) {
                continue;
            }
            if is_shared && !PARTS.contains(&&*name) || name.starts_with('.') {
                self.strays.insert(inner.clone());
            }
            if let Some(allowed) = &self.allowed
                && entry.file_type()?.is_symlink()
                && path.exists()
            {
                allowed.check(&path).map_err(to_io)?;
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
            self.budget.spend(Cost::OBJECT).map_err(to_io)?;
            // Helm takes a package that was made on Windows.
            let path = entry.path()?.to_string_lossy().replace('\\', "/");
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
        if name.starts_with('.') {
            self.strays.insert(path.clone());
        }
        let bytes = self.budget.read(content, 0)?.map_err(to_io)?;
        if PARSED.contains(&name) {
            self.budget.spend(Cost::of_text(&bytes)).map_err(to_io)?;
        }
        if is_packaged_subchart(&path) && !name.starts_with(['_', '.']) && path.matches('/').count() < limits::DEPTH {
            self.packages.insert(path.clone(), digest::of(&bytes));
            return self.package(&mut &bytes[..], &format!("{path}/"));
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
            let fits = Pattern::new(&pattern.trim_start_matches('/').replace("[^", "[!"))
                .is_ok_and(|it| it.matches_with(subject, options));
            (fits && (is_folder || !rule.ends_with('/'))) != is_negated
        };
        let mut rules = self.rules.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        matches("templates/.?*") || rules.any(matches)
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
        write(".helmignore", b"# editors\n*.[^x]ak\nout/\n");
        for path in ["Chart.yaml", "files/out"].iter().chain(other_files) {
            write(path, b"text");
        }
        write("templates/a.yaml", br#"{{ .Files.Get ".env" }}{{ .Files.Glob "sql/*" }}{{ .Files.Glob "*.json" }}"#);
        let contents = read(folder.path(), None, &Budget::default()).unwrap();
        contents.significant(b"script: run.sh").into_iter().map(|(path, bytes)| (path.clone(), bytes.clone())).collect()
    }

    #[test]
    fn two_checkouts_of_a_chart_have_the_same_contents() {
        let contents = checkout(1, &[]);
        let paths = ["Chart.yaml", "charts/db.tgz/crds/a.yaml", "files/out", "templates/a.yaml"];
        assert_eq!(Vec::from_iter(contents.keys()), paths);
        assert_eq!(
            contents,
            checkout(2, &[".git/HEAD", "Chart.lock", "templates/a.bak", "out/plan.json", ".DS_Store"])
        );
    }

    #[test]
    fn a_hidden_file_or_one_beside_a_template_counts_if_the_chart_may_read_it() {
        for (path, counts) in [
            (".env", true),
            ("sql/1.sql", true),
            ("sql/.first", true),
            ("board.json", true),
            ("run.sh", true),
            (".envrc", false),
            ("diff.txt", false),
            ("templates/.a.yaml.swp", false),
        ] {
            assert_eq!(checkout(1, &[TEMPLATE_FILE, path]).contains_key(path), counts, "{path}");
        }
    }
}
