//! Writes a Stack from a helmfile, from the units of Argo CD or Flux, or from the releases that Helm has installed, and
//! compares it with the original.

mod compare;
mod files;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use self::compare::Objects;
use self::files::{Files, Layout, Variant, relative};
use super::{Connector, lock};
use crate::foreign::helmfile::Reader;
use crate::foreign::unit::{Cluster, set_name};
use crate::foreign::{Origin, Release, follow, helm_release, values};
use crate::model::secret_texts::is_plain_word;
use crate::model::words::{count, some_of};
use crate::model::{Code, Problem, Problems};
use crate::sync::Fault;
use crate::template::sources::{Fetcher, LOCK_FILE, Update};
use crate::template::{self, Options};

pub struct Import {
    pub folder: PathBuf,
    /// That of the Stack.
    pub name: Option<String>,
    pub options: Options,
    pub fetcher: Fetcher,
}

#[derive(Default)]
pub struct Imported {
    pub files: Vec<PathBuf>,
    pub sets: usize,
    /// How many objects are as in the original, and which are not.
    pub same: usize,
    pub differing: Vec<String>,
    /// What is left to do by hand.
    pub remaining: Vec<String>,
    pub warnings: Vec<Problem>,
}

impl Import {
    /// `environments` may be empty.
    pub fn of_helmfile(self, reader: &Reader, environments: &[String]) -> Result<Imported, Problems> {
        self.check_folder()?;
        let mut variants = Vec::new();
        let mut originals = Vec::new();
        let mut imported = Imported::default();
        let chosen =
            if environments.is_empty() { vec![None] } else { environments.iter().cloned().map(Some).collect() };
        for environment in &chosen {
            let options = Options { environment: environment.clone(), ..self.options.clone() };
            let helmfile = reader.evaluate(&options)?;
            for warning in &helmfile.warnings {
                if !imported.remaining.contains(&warning.message) {
                    imported.remaining.push(warning.message.clone());
                }
            }
            let contexts = BTreeSet::from_iter(helmfile.releases.iter().map(|release| &release.context));
            if contexts.len() > 1 && (chosen.len() > 1 || contexts.contains(&None)) {
                let hint = "give every release a `kubeContext`, and import one environment at a time";
                return Err(Problem::new(Code::Usage, "the releases of one environment go to several contexts")
                    .hint(hint)
                    .into());
            }
            let rendered = compare::render(&options)?;
            for context in contexts {
                let mut releases = helmfile.releases.clone();
                for release in releases.iter_mut().filter(|release| release.context != *context) {
                    release.origin = None;
                }
                let name = if chosen.len() > 1 { environment } else { context };
                variants.push(Variant { name: name.clone().unwrap_or_default(), context: context.clone(), releases });
                originals.push(rendered.get(context.as_deref().unwrap_or_default()).cloned().unwrap_or_default());
            }
        }
        let lists_clusters = chosen.len() == 1 && variants.iter().any(|variant| variant.context.is_some());
        self.write(variants, &originals, lists_clusters, imported)
    }

    pub fn of_followed(self, settings: &follow::Settings) -> Result<Imported, Problems> {
        self.check_folder()?;
        let follow::Releases { all, mut remaining } =
            follow::releases(settings, &self.options, &real_path(&self.folder))?;
        let contexts = BTreeSet::from_iter(all.iter().map(|(release, _)| &release.context));
        let lists_clusters = contexts.iter().any(|context| context.is_some());
        let mut variants = Vec::new();
        let mut originals = Vec::new();
        for context in contexts {
            let mut original = Objects::default();
            let mut releases = Vec::new();
            for (release, manifests) in &all {
                let is_here = release.context == *context;
                if is_here {
                    original.add(&release.name, release.namespace.as_deref().unwrap_or_default(), manifests.clone());
                }
                let origin = if is_here { release.origin.clone() } else { None };
                releases.push(Release { origin, ..release.clone() });
            }
            let name = if lists_clusters {
                set_name(context.as_deref().unwrap_or(Cluster::LOCAL_NAME))
            } else {
                String::new()
            };
            variants.push(Variant { context: lists_clusters.then(|| name.clone()), name, releases });
            originals.push(original);
        }
        if lists_clusters {
            remaining.push("give each cluster in kubeplan.yaml its `context` in your kubeconfig".into());
        }
        let imported = Imported { remaining, ..Imported::default() };
        let options = Options { var_files: Vec::new(), ..self.options.clone() };
        Self { options, ..self }.write(variants, &originals, lists_clusters, imported)
    }

    /// `repositories` says where charts come from, by their names.
    pub async fn of_helm(
        self,
        connector: &Connector,
        all_namespaces: bool,
        repositories: &BTreeMap<String, String>,
    ) -> Result<Imported, Fault> {
        self.check_folder()?;
        let session = connector.connect(&[]).await?;
        let namespace = (!all_namespaces).then_some(&*session.namespace);
        let (installed, warnings) = helm_release::list(&session.cluster, namespace, repositories).await?;
        let original = compare::of_records(&installed);
        let releases = installed.into_iter().map(|it| it.release).collect();
        let variants = vec![Variant { name: String::new(), context: None, releases }];
        let imported = Imported { warnings, ..Imported::default() };
        Ok(tokio::task::block_in_place(|| self.write(variants, &[original], false, imported))?)
    }

    /// Before the slow part.
    fn check_folder(&self) -> Result<(), Problem> {
        self.refuse_existing(["kubeplan.yaml", LOCK_FILE].map(Path::new))
    }

    fn refuse_existing<'a>(&self, names: impl IntoIterator<Item = &'a Path>) -> Result<(), Problem> {
        let Some(path) =
            names.into_iter().map(|name| self.folder.join(name)).find(|path| path.symlink_metadata().is_ok())
        else {
            return Ok(());
        };
        let message = format!("{} exists, and import overwrites nothing", path.display());
        Err(Problem::new(Code::Usage, message).hint("give --to a new folder"))
    }

    fn write(
        self,
        mut variants: Vec<Variant>,
        originals: &[Objects],
        lists_clusters: bool,
        mut imported: Imported,
    ) -> Result<Imported, Problems> {
        // A unit that was cut short would be left out as if it were unknown.
        self.options.budget.check_not_exceeded()?;
        let releases = Vec::from_iter(variants.iter().flat_map(|it| &it.releases).filter(|it| it.origin.is_some()));
        if releases.is_empty() {
            let hint =
                imported.remaining.first().map_or("check -e for a helmfile, and -n or -A for --helm", String::as_str);
            return Err(Problem::new(Code::EmptyTemplate, "there is no release to import").hint(hint).into());
        }
        let folder = real_path(&self.folder);
        let copied = folders_to_copy(&releases, &folder);
        for (variant, original) in variants.iter_mut().zip(originals) {
            for release in variant.releases.iter_mut().filter(|it| it.origin != Some(Origin::Objects)) {
                release.secrets.extend(compare::only_in_secrets(release, original));
            }
        }
        let place = |path: &Path| copied.get(path).cloned().unwrap_or_else(|| relative(&folder, path));
        let environment =
            std::env::vars_os().filter_map(|(name, value)| Some((value.into_string().ok()?, name.into_string().ok()?)));
        // A variable that holds a plain word may equal a secret by chance.
        let is_meant = |(value, name): &(String, String)| !is_plain_word(value) || values::names_secret(name);
        let environment = &environment.filter(is_meant).collect();
        let stack = &self.name.clone().unwrap_or_else(|| stack_name(&folder));
        template::check_stack_name(stack)?;
        let mut files = Layout { stack, variants: &variants, lists_clusters, place: &place, environment }.files();
        for (from, to) in &copied {
            add_copies(from, to, &mut files).map_err(|error| unwritable(from, &error))?;
        }
        self.refuse_existing(files.texts.keys().chain(files.copies.keys()).map(PathBuf::as_path))?;
        imported.sets = files.texts.keys().filter(|path| path.ends_with("kubeplan.yaml")).count() - 1;
        imported.files = self.save(&files)?;

        for variable in &files.variables {
            if variable.values.values().any(|value| environment.get(value) != Some(&variable.from_env)) {
                imported.remaining.push(format!("set ${} to {}", variable.from_env, variable.description));
            }
        }
        let logins = self.options.sources.fetcher.logins();
        for login in logins
            .iter()
            .filter(|login| login.is_needed() && files.texts.values().any(|text| text.contains(&login.url)))
        {
            let command = if login.url.starts_with("oci://") { "helm registry login" } else { "helm repo add" };
            imported.remaining.push(format!("give the login for {} to `{command}`", login.url));
        }
        let Self { folder, options, fetcher, .. } = self;
        for login in logins {
            fetcher.add_login(login);
        }
        let options = Options { files: vec![folder.join("kubeplan.yaml")], name: None, environment: None, ..options };
        let names = if lists_clusters || variants.len() == 1 {
            vec![None]
        } else {
            variants.iter().map(|it| Some(it.name.clone())).collect()
        };
        let locked = lock::lock_environments(options.clone(), &names, fetcher, Update::Named(Vec::new()));
        imported.files.push(locked.map_err(|problems| written_so_far(problems, &folder))?.path);
        for (variant, original) in variants.iter().zip(originals) {
            let values = files.variables.iter().filter_map(|it| {
                let value = it.values.get(&variant.name).or(it.values.values().next())?;
                Some((it.name.clone(), value.clone()))
            });
            let environment = (!lists_clusters && variants.len() > 1).then(|| variant.name.clone());
            let rendered = compare::render(&Options { environment, vars: values.collect(), ..options.clone() });
            let mut rendered = rendered.map_err(|problems| written_so_far(problems, &folder))?;
            let own = rendered.remove(if lists_clusters { &*variant.name } else { "" }).unwrap_or_default();
            let (same, differing) = original.compare(&own);
            let place = if variants.len() > 1 { format!(" in {}", variant.name) } else { String::new() };
            imported.same += same;
            imported.differing.extend(differing.into_iter().map(|id| format!("{id}{place}")));
        }
        if !imported.differing.is_empty() {
            let differing = &imported.differing;
            imported.remaining.push(format!(
                "check in the plan that {} differ only in what a chart makes up or looks up: {}",
                count(differing.len(), "object"),
                some_of(differing)
            ));
        }
        Ok(imported)
    }

    fn save(&self, files: &Files) -> Result<Vec<PathBuf>, Problem> {
        let mut saved = Vec::new();
        let texts = files.texts.iter().map(|(name, text)| (name, Ok(text.clone().into_bytes())));
        for (name, bytes) in texts.chain(files.copies.iter().map(|(name, from)| (name, fs::read(from)))) {
            let path = self.folder.join(name);
            let create = || {
                fs::create_dir_all(path.with_file_name(""))?;
                fs::File::create_new(&path)?.write_all(&bytes?)
            };
            create().map_err(|error| unwritable(&path, &error))?;
            saved.push(path);
        }
        Ok(saved)
    }
}

fn written_so_far(Problems(mut problems): Problems, folder: &Path) -> Problems {
    if let Some(problem) = problems.first_mut() {
        problem
            .add_hint(&format!("the Stack is in {}: once this is mended, run `kubeplan lock` on it", folder.display()));
    }
    Problems(problems)
}

fn unwritable(path: &Path, error: &io::Error) -> Problem {
    Problem::new(Code::SystemError, format!("cannot import {}: {error}", path.display()))
}

/// For a path that may not exist yet.
fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or(path.into());
    let real = path.ancestors().find_map(|it| Some(it.canonicalize().ok()?.join(path.strip_prefix(it).ok()?)));
    real.unwrap_or(path).components().collect()
}

/// Two Stacks on one cluster need two names, so it has that of the folder above too.
fn stack_name(folder: &Path) -> String {
    let parts =
        Vec::from_iter(folder.iter().skip(folder.iter().count().saturating_sub(2)).map(|part| part.to_string_lossy()));
    let text = parts.join(" ").to_lowercase();
    let name =
        Vec::from_iter(text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty())).join("-");
    let name = name[name.len().saturating_sub(50)..].trim_matches('-');
    if name.is_empty() { "imported" } else { name }.into()
}

/// A Template reads only its own repository. So the charts that lie outside are copied, with their `file://`
/// dependencies, and keep their places relative to each other. Each has its new path.
fn folders_to_copy(releases: &[&Release], folder: &Path) -> BTreeMap<PathBuf, PathBuf> {
    let root = folder.ancestors().find(|it| it.join(".git").exists()).unwrap_or(folder);
    let paths = releases.iter().filter_map(|release| release.origin.as_ref().and_then(Origin::path));
    let mut open = Vec::from_iter(paths.filter(|path| !path.starts_with(root)).map(Path::to_owned));
    let mut all = BTreeSet::new();
    while let Some(path) = open.pop() {
        if all.insert(path.clone()) {
            open.extend(template::dependency_folders(&path));
        }
    }
    let first = all.first().and_then(|path| path.parent()).unwrap_or(Path::new("/"));
    let above = first
        .ancestors()
        .find(|above| all.iter().all(|path| path.starts_with(above) && path != above))
        .unwrap_or(first);
    all.iter().map(|path| (path.clone(), Path::new("charts").join(relative(above, path)))).collect()
}

fn add_copies(from: &Path, to: &Path, files: &mut Files) -> io::Result<()> {
    if !from.is_dir() {
        files.copies.insert(to.into(), from.into());
        return Ok(());
    }
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        if name != ".git" && from.join(&name).exists() {
            add_copies(&from.join(&name), &to.join(&name), files)?;
        }
    }
    Ok(())
}
