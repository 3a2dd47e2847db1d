//! Gives a chart the dependencies that its `Chart.yaml` and its `Chart.lock` ask for. The user's files are only read.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::contents::{self, Contents, Subchart};
use crate::model::limits::Budget;
use crate::model::{Code, Problem, limits};
use crate::template::files::{self, AllowedPaths};
use crate::template::sources::{Content, Pin, Remote, Resolver, versions};

/// The first is that of Helm 2.
const LISTINGS: [&str; 2] = ["requirements.yaml", "Chart.yaml"];

pub struct Builder<'a> {
    resolver: &'a Resolver,
    allowed: &'a AllowedPaths,
    is_plain_http: bool,
    budget: &'a Budget,
    /// The charts that lead to the one at hand.
    chain: Vec<PathBuf>,
    /// Those of the `file://` dependencies.
    pub folders: Vec<PathBuf>,
    pub warnings: Vec<Problem>,
    pub has_built: bool,
}

#[derive(Default, Deserialize)]
struct Listing {
    dependencies: Option<Vec<Dependency>>,
}

#[derive(PartialEq, Deserialize)]
pub struct Dependency {
    name: String,
    version: Option<String>,
    repository: Option<String>,
}

impl Dependency {
    /// Whether this is a package of it that is replaced if it does not fit.
    pub fn may_be_built_as(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        !self.repository().is_empty() && name.starts_with(&format!("{}-", self.name)) && name.ends_with(".tgz")
    }

    fn range(&self) -> &str {
        self.version.as_deref().filter(|range| !range.is_empty()).unwrap_or(">=0.0.0-0")
    }

    fn repository(&self) -> &str {
        self.repository.as_deref().unwrap_or_default().trim_end_matches('/')
    }

    /// Its version in `Chart.lock`, unless `Chart.yaml` has moved on since.
    fn wanted<'a>(&'a self, locked: &'a [Dependency]) -> &'a str {
        // Helm locks the URL of a repository that is named by its alias.
        let is_same = |it: &&Dependency| it.repository() == self.repository() || !self.repository().contains("://");
        let namesakes = locked.iter().filter(|it| it.name == self.name).filter(is_same).map(Dependency::range);
        let fitting =
            namesakes.filter(|version| versions::is_exact(version) && versions::satisfies(version, self.range()));
        fitting.max_by_key(|version| versions::parse(version)).unwrap_or(self.range())
    }
}

impl<'a> Builder<'a> {
    pub fn new(resolver: &'a Resolver, allowed: &'a AllowedPaths, is_plain_http: bool, budget: &'a Budget) -> Self {
        let chain = Vec::new();
        Self {
            resolver,
            allowed,
            is_plain_http,
            budget,
            chain,
            folders: Vec::new(),
            warnings: Vec::new(),
            has_built: false,
        }
    }

    pub fn read(&mut self, path: &Path) -> Result<Contents, Problem> {
        let mut chart = contents::read(path, self.allowed.for_links(), self.budget)?;
        if !path.is_dir() {
            return Ok(chart);
        }
        let real = files::canonical(path)?;
        if self.chain.contains(&real) || self.chain.len() > limits::MODULE_DEPTH {
            let message = format!("the chart {} depends on itself", files::name(path));
            return Err(Problem::new(Code::InvalidTemplate, message).hint("remove one of its `file://` dependencies"));
        }
        let listed = |names: [&str; 2]| names.iter().find_map(|name| chart.parse::<Listing>(name)?.dependencies);
        let Some(dependencies) = listed(LISTINGS) else { return Ok(chart) };
        let locked = listed(["requirements.lock", "Chart.lock"]).unwrap_or_default();
        let present = chart.subcharts();
        let mut used = Vec::new();
        let mut built = Vec::new();
        self.chain.push(real);
        for dependency in &dependencies {
            let wanted = dependency.wanted(&locked);
            let about = |it: Problem| it.about(format!("the dependency {} of {}", dependency.name, files::name(path)));
            match self.choose(dependency, wanted, &present, path).map_err(about)? {
                Choice::Present(subchart) => used.push(subchart),
                Choice::Built(contents) => built.push(*contents),
                Choice::Missing => {}
            }
        }
        self.chain.pop();
        for subchart in present.iter().filter(|it| it.sha256.is_some() && !used.contains(it)) {
            if dependencies.iter().any(|dependency| dependency.name == subchart.chart.name) {
                chart.remove(subchart);
                self.has_built = true;
            } else {
                let message = format!("{} is no dependency, and is rendered all the same", named(path, subchart));
                let hint = "delete it, or list it in Chart.yaml";
                self.warnings.push(Problem::new(Code::AmbiguousInput, message).hint(hint));
            }
        }
        for contents in built {
            chart.add(contents);
            self.has_built = true;
        }
        Ok(chart)
    }

    fn choose<'s>(
        &mut self,
        dependency: &Dependency,
        wanted: &str,
        present: &'s [Subchart],
        path: &Path,
    ) -> Result<Choice<'s>, Problem> {
        let namesakes = Vec::from_iter(present.iter().filter(|it| it.chart.name == dependency.name));
        let fits = |subchart: &&Subchart| versions::satisfies(&subchart.chart.version, wanted);
        let repository = dependency.repository();
        // A folder in charts/ is the user's own work, and so is whatever has no repository.
        let own = Vec::from_iter(namesakes.iter().copied().filter(|it| it.sha256.is_none() || repository.is_empty()));
        if let Some(subchart) = own.iter().copied().find(fits).or(own.first().copied()) {
            if !fits(&subchart) {
                self.warn_of_version(&named(path, subchart), &subchart.chart.version, wanted);
            }
            return Ok(Choice::Present(subchart));
        }
        if repository.is_empty() {
            return Ok(Choice::Missing);
        }
        let copies = Vec::from_iter(namesakes.into_iter().filter(fits));
        let newest = copies.iter().copied().max_by_key(|it| versions::parse(&it.chart.version));
        // The folder may have changed since its copy was packaged, with no other version.
        if let Some(folder) = repository.strip_prefix("file://") {
            let folder = path.join(folder);
            if let Err(problem) = self.allowed.check(&folder) {
                return newest.map(Choice::Present).ok_or(problem);
            }
            let contents = self.read(&folder)?;
            let version = contents.chart().version;
            if !versions::satisfies(&version, dependency.range()) {
                if let Some(copy) = newest {
                    return Ok(Choice::Present(copy));
                }
                self.warn_of_version(&files::name(&folder), &version, dependency.range());
            }
            self.folders.push(folder);
            return Ok(Choice::Built(contents.into()));
        }
        let remote = Remote::chart(&dependency.name, Some(repository), Some(wanted), self.is_plain_http);
        let locked = remote.as_ref().map_or(Ok(None), |remote| self.resolver.locked(remote))?;
        let copy = locked.map_or(newest, |pin| copies.into_iter().find(|it| it.chart.version == pin.to_string()));
        if let Some(copy) = copy {
            if let (Ok(remote), Some(sha256)) = (&remote, &copy.sha256) {
                let checked = self.resolver.check_copy(remote, Pin::package(&copy.chart.version, sha256));
                checked.map_err(|problem| problem.about(named(path, copy)))?;
            }
            return Ok(Choice::Present(copy));
        }
        let resolved = self.resolver.resolve(&remote?)?;
        self.warnings.extend(resolved.warning);
        match resolved.content {
            Some(Content::Package(bytes)) => Ok(Choice::Built(contents::of_package(&bytes, self.budget)?.into())),
            Some(Content::Tree { .. }) | None => Ok(Choice::Missing),
        }
    }

    fn warn_of_version(&mut self, name: &str, version: &str, wanted: &str) {
        let message = format!("{name} has version {version}, and is used although {wanted} is asked for");
        let hint = "replace it, or correct the `dependencies` in Chart.yaml";
        self.warnings.push(Problem::new(Code::AmbiguousInput, message).hint(hint));
    }
}

enum Choice<'a> {
    Present(&'a Subchart),
    Built(Box<Contents>),
    /// Helm will say so.
    Missing,
}

fn named(chart: &Path, subchart: &Subchart) -> String {
    files::name(&chart.join(&subchart.path))
}

/// As the chart in this folder lists them.
pub fn dependencies_of(chart: &Path) -> Vec<Dependency> {
    let listed = |name: &str| serde_yaml::from_slice::<Listing>(&fs::read(chart.join(name)).ok()?).ok()?.dependencies;
    LISTINGS.into_iter().find_map(listed).unwrap_or_default()
}

/// Those of the `file://` dependencies of the chart in this folder.
pub fn dependency_folders(chart: &Path) -> Vec<PathBuf> {
    let folder = |it: &Dependency| chart.join(it.repository().strip_prefix("file://")?).canonicalize().ok();
    dependencies_of(chart).iter().filter_map(folder).collect()
}
