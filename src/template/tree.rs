//! The files of one repository, for whoever reads another tool's. It keeps to what its side may see.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::checkout::repository_root;
use super::files::{self, Kustomization};
use super::options::{InStack, Options};
use super::read::{self, Content, Node, Quoting};
use super::reading::Reading;
use super::root_files::RootFiles;
use super::side::Side;
use super::source::Source;
use super::sources::{Resolver, Sources};
use super::temp_folder::{TempFolder, unusable};
use super::{kustomize, kustomize_inputs};
use crate::model::limits::{Budget, Cost};
use crate::model::{Code, Problem, Problems, Rendered, Secrets, SetId, json, yaml};

#[derive(Clone)]
pub struct Tree {
    pub root: PathBuf,
    side: Side,
    budget: Budget,
}

/// A kustomization that takes the place of the one in its folder.
#[derive(Clone)]
pub struct EditedKustomization {
    pub folder: PathBuf,
    pub document: Value,
    /// The files that kustomize reads for it.
    pub inputs: BTreeSet<PathBuf>,
    pub has_charts: bool,
}

impl Tree {
    /// The one that holds what `-f` names. If that is in none, it is the current one, or else the current folder.
    pub fn of(options: &Options) -> Result<Self, Problem> {
        let root = match &options.side {
            Side::Base(tree) => tree.root.clone(),
            Side::Branch(branch) => branch.folders[0].clone(),
            Side::Only => {
                let given = Path::new(".").join(options.files.first().cloned().unwrap_or_default());
                let folder = given.ancestors().find(|it| it.is_dir()).unwrap_or(Path::new("."));
                let found = repository_root(folder).or_else(|_| repository_root(Path::new(".")));
                files::canonical(&found.unwrap_or(".".into()))?
            }
        };
        Ok(Self { root, side: options.side.clone(), budget: options.budget.clone() })
    }

    /// Another repository, which is as untrusted as a branch.
    pub fn elsewhere(&self, root: &Path) -> Result<Self, Problem> {
        let root = files::canonical(root)?;
        Ok(Self { side: Side::of_checkout(&root), root, budget: self.budget.clone() })
    }

    /// The same limits, with a folder of it as the root.
    pub fn within(self, root: PathBuf) -> Self {
        Self { root, ..self }
    }

    /// Fails for a place on this machine that its templates may not read.
    pub fn admit(&self, path: &Path) -> Result<(), Problem> {
        self.side.admit(path)
    }

    /// Where `written` leads from a folder, or from the root if it starts with `/`. It may not exist.
    pub fn join(&self, folder: &Path, written: &str) -> Result<PathBuf, Problem> {
        let mut path = PathBuf::from(folder);
        for part in Path::new(written).components() {
            match part {
                Component::RootDir => path.clone_from(&self.root),
                Component::ParentDir if path == self.root => {
                    return Err(Problem::new(Code::UnreadableFile, format!("{written} is outside its repository")));
                }
                Component::ParentDir => drop(path.pop()),
                Component::Normal(name) => path.push(name),
                _ => {}
            }
        }
        self.admit(&path)?;
        Ok(path)
    }

    /// The same for what must exist.
    pub fn find(&self, folder: &Path, written: &str) -> Result<PathBuf, Problem> {
        let path = self.join(folder, written)?;
        if path.exists() {
            return Ok(path);
        }
        Err(Problem::new(Code::UnreadableFile, format!("{} does not exist", self.name(&path))))
    }

    /// Its path from the root.
    pub fn name(&self, path: &Path) -> String {
        let name = PathBuf::from_iter(path.strip_prefix(&self.root).unwrap_or(path).components());
        if name.as_os_str().is_empty() { ".".into() } else { name.to_string_lossy().into() }
    }

    /// A file itself, or all that a folder holds at any depth, in the order of their names.
    pub fn files(&self, path: &Path) -> Result<Vec<PathBuf>, Problem> {
        self.admit(path)?;
        let mut found = Vec::new();
        let mut visited = BTreeSet::new();
        let mut open = vec![path.to_owned()];
        while let Some(path) = open.pop() {
            self.budget.spend(Cost::FILE)?;
            if path.is_symlink() {
                self.admit(&path)?;
            }
            if path.is_file() {
                found.push(path);
            } else if path.is_dir() && (!path.is_symlink() || visited.insert(files::canonical(&path)?)) {
                let entries = fs::read_dir(&path).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
                let entries = entries.map_err(|error| files::unreadable(&path, &error))?.into_iter();
                open.extend(entries.filter(|entry| entry.file_name() != ".git").map(|entry| entry.path()));
            }
        }
        found.sort();
        Ok(found)
    }

    pub fn read(&self, path: &Path) -> Result<Vec<u8>, Problem> {
        self.admit(path)?;
        files::read(path, &self.budget)
    }

    /// As plain data. What sops has encrypted stays so.
    pub fn documents(&self, path: &Path) -> Result<Vec<Value>, Problem> {
        read::documents(&self.name(path), self.read(path)?, &self.budget)
    }

    /// Finds what kustomize would read for this `document` in a folder.
    pub fn kustomization(
        &self,
        folder: &Path,
        document: Value,
        sources: &Arc<Sources>,
    ) -> (EditedKustomization, Result<(), Problem>) {
        let text = yaml::to_string(&document);
        let walk = |enable_helm| {
            let resolver = Resolver { sources: sources.clone(), ..Resolver::default() };
            let reading =
                Reading { side: self.side.clone(), budget: self.budget.clone(), resolver, ..Reading::default() };
            let kustomization = Kustomization { folder: folder.into(), enable_helm, loads_from_anywhere: true };
            let result = kustomize_inputs::admit_edited(&kustomization, &text, &reading);
            (BTreeSet::from_iter(reading.inputs.all().into_iter().map(|(path, _)| path)), result)
        };
        let (inputs, result) = walk(false);
        let names_charts = |text: &str| text.contains("helmCharts:") || text.contains("HelmChartInflationGenerator");
        let has_charts =
            names_charts(&text) || inputs.iter().any(|path| fs::read_to_string(path).is_ok_and(|it| names_charts(&it)));
        let (inputs, result) = if has_charts { walk(true) } else { (inputs, result) };
        (EditedKustomization { folder: folder.into(), document, inputs, has_charts }, result)
    }

    /// Builds it among copies of its inputs, so that the repository is only read.
    pub fn build(&self, edited: &EditedKustomization) -> Result<Vec<Value>, Problem> {
        // kustomize refuses one that has nothing.
        if json::entries(&edited.document)
            .all(|(key, value)| matches!(&**key, "apiVersion" | "kind") || *value == json!([]))
        {
            return Ok(Vec::new());
        }
        let temporary = TempFolder::new()?;
        let mirror = files::canonical(temporary.path())?;
        let copy = || {
            for input in &edited.inputs {
                copy_to(&mirror, input)?;
            }
            let folder = copy_to(&mirror, &edited.folder)?;
            fs::write(folder.join(files::KUSTOMIZATION_FILES[0]), yaml::to_string(&edited.document)).map(|()| folder)
        };
        let folder = copy().map_err(unusable)?;
        build(Kustomization { folder, enable_helm: edited.has_charts, loads_from_anywhere: true }, &self.budget)
            .map_err(|problem| {
                let root = format!("{}{}", mirror.display(), self.root.display());
                Problem {
                    message: problem.message.replace(&format!("{root}/"), "").replace(&root, "."),
                    hint: None,
                    ..problem
                }
            })
    }

    /// What a Template at the root renders, with no cluster and no lock file. Its objects follow it in `documents`, and
    /// `secrets` are the values of its variables. It may render nothing, or an object twice.
    pub fn render(
        &self,
        documents: &[Value],
        secrets: Value,
        set: &SetId,
        options: &Options,
    ) -> Result<Rendered, Problems> {
        let empty = read::parse("", Vec::new(), Quoting::Nothing, &self.budget);
        let in_stack = InStack {
            vars: Node::from_value(secrets, Default::default()),
            file: empty.file,
            lock_paths: Vec::new(),
            template: None,
            rendered: None,
            undeclared: Default::default(),
        };
        // It does not exist, but paths start from its folder.
        let file = files::shortest(&self.root)?.join(&set.name);
        let options = Options {
            files: vec![file.clone()],
            name: Some(set.name.clone()),
            environment: None,
            vars: Vec::new(),
            var_files: Vec::new(),
            side: self.side.clone(),
            in_stack: Some(in_stack),
            ..options.clone()
        };
        let files = RootFiles::of_documents(&format!("<the objects of {}>", set.name), documents, &file, options)?;
        let (mut rendered, Problems(mut errors)) = Source::of(files)?.load(set, None);
        errors.retain(|error| !matches!(error.code, Code::EmptyTemplate | Code::DuplicateObject));
        rendered.warnings.retain(|warning| !matches!(warning.code, Code::EmptyTemplate | Code::NotLocked));
        Problems(errors).or(rendered)
    }
}

/// With whether they were encrypted.
type GivenVariables = (Map<String, Value>, bool);

/// Those of each `--var-file`, and of `--var`. `1.10` stays the text "1.10".
pub fn given_variables(options: &Options) -> Result<Vec<GivenVariables>, Problem> {
    let reading = Reading { side: options.side.clone(), budget: options.budget.clone(), ..Reading::default() };
    let mut all = Vec::new();
    for path in &options.var_files {
        let parsed = reading.variables(path)?;
        parsed.check()?;
        let value = |node: &Node| match node.to_value() {
            Value::Number(_) if parsed.encrypted.is_none() => parsed.file.text[node.extent.range()].into(),
            value => value,
        };
        for document in parsed.documents.iter().filter(|document| !document.is_null()) {
            if !matches!(document.content, Content::Map(_)) {
                let problem = Problem::new(Code::InvalidVariable, format!("{} is no map of variables", path.display()));
                return Err(problem.hint("write a line `NAME: VALUE` or `NAME=VALUE` for each"));
            }
            let variables = document.entries().iter().map(|entry| (entry.key.clone(), value(&entry.value)));
            all.push((variables.collect(), parsed.encrypted.is_some()));
        }
    }
    all.push((options.vars.iter().map(|(name, value)| (name.clone(), (**value).into())).collect(), false));
    Ok(all)
}

/// What a kustomization that names no file makes of these objects.
pub fn kustomize_objects(mut document: Value, objects: &[Value], budget: &Budget) -> Result<Vec<Value>, Problem> {
    let temporary = TempFolder::new()?;
    let folder = temporary.path();
    document["resources"] = vec!["objects.yaml"].into();
    let text = Vec::from_iter(objects.iter().map(yaml::to_string)).join("---\n");
    fs::write(folder.join("objects.yaml"), text).map_err(unusable)?;
    fs::write(folder.join(files::KUSTOMIZATION_FILES[0]), yaml::to_string(&document)).map_err(unusable)?;
    build(Kustomization { folder: folder.into(), ..Kustomization::default() }, budget).map_err(|problem| Problem {
        message: problem.message.replace(&*folder.to_string_lossy(), "the patches of the chart"),
        hint: None,
        ..problem
    })
}

fn build(kustomization: Kustomization, budget: &Budget) -> Result<Vec<Value>, Problem> {
    budget.spend(Cost::PROGRAM)?;
    let output = kustomize::build(&kustomization, &Secrets::default())?;
    budget.spend(Cost::BYTE * output.len())?;
    read::documents("<kustomize build>", output, budget)
}

/// Copies a file or makes a folder in a `mirror` of the file system, with the links and the folders on the way there.
fn copy_to(mirror: &Path, path: &Path) -> std::io::Result<PathBuf> {
    let copy_of = |real: &Path| mirror.join(real.strip_prefix("/").unwrap_or(real));
    let mut real = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(part);
        if real.is_symlink() {
            let link = copy_of(&real);
            real = real.canonicalize()?;
            fs::create_dir_all(copy_of(&real).with_file_name(""))?;
            if !link.is_symlink() {
                symlink(copy_of(&real), link)?;
            }
        }
        if real.is_dir() {
            fs::create_dir_all(copy_of(&real))?;
        }
    }
    if real.is_file() {
        fs::write(copy_of(&real), fs::read(&real)?)?;
    }
    Ok(copy_of(&real))
}
