//! A helmfile as a Stack. The user's own helmfile evaluates it.

mod releases;
mod run;
mod secrets;
mod state;
mod written;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use self::releases::Evaluation;
use self::run::{Workspace, read_values};
use self::secrets::SharedSecrets;
use self::state::State;
use self::written::Written;
use super::{Release, set_names, values};
use crate::model::parallel::Memo;
use crate::model::{Code, Problem, Problems, json};
use crate::plan::HELMFILE_STACK;
use crate::template::program::{Failure, flag};
use crate::template::temp_folder::unusable;
use crate::template::{ForeignReader, GeneratedSet, GeneratedStack, Options};

const DEFAULT_ENVIRONMENT: &str = "default";

pub struct Helmfile {
    pub releases: Vec<Release>,
    pub warnings: Vec<Problem>,
}

#[derive(Default)]
pub struct Reader {
    /// The user lets a file run its commands.
    is_trusted: bool,
    /// As with helmfile's own `-n`, every release goes there.
    namespace: Option<String>,
    /// By the file and the environment.
    evaluated: Memo<(PathBuf, String), Result<Arc<Helmfile>, Problem>>,
}

/// Whether `-f` names a helmfile.
pub fn is_helmfile(files: &[PathBuf]) -> bool {
    let [path] = files else { return false };
    if path.is_dir() {
        return has_usual_name(path);
    }
    let text = if path.is_file() { fs::read_to_string(path).unwrap_or_default() } else { String::new() };
    let has_key = |key: &str| text.lines().any(|line| line.trim_start_matches('\u{feff}').starts_with(key));
    let has_releases = ["releases:", "helmfiles:", "bases:"].into_iter().any(has_key);
    path.is_file() && !has_key("kind:") && (has_releases || has_usual_name(path) && !text.contains("apiVersion"))
}

fn has_usual_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if path.is_dir() {
        return name == "helmfile.d";
    }
    name.starts_with("helmfile")
        || name.ends_with(".gotmpl")
        || path.parent().is_some_and(|it| it.ends_with("helmfile.d"))
}

impl Reader {
    pub fn new(is_trusted: bool, namespace: Option<String>) -> Self {
        Self { is_trusted, namespace, ..Self::default() }
    }

    /// `options` must name a helmfile.
    pub fn evaluate(&self, options: &Options) -> Result<Arc<Helmfile>, Problem> {
        let path = options.files.first().cloned().unwrap_or_default();
        self.check_trust(&path, options)?;
        if !options.vars.is_empty() || !options.var_files.is_empty() {
            let hint = "give it variables of the environment, as you do for helmfile";
            return Err(Problem::new(Code::Usage, "a helmfile takes no --var or --var-file").hint(hint));
        }
        let environment = environment(options).unwrap_or(DEFAULT_ENVIRONMENT.into());
        options.side.provide_all();
        self.evaluated.get_or_make((path.clone(), environment.clone()), || {
            evaluate(&path, &environment, self.namespace.as_deref(), options).map(Arc::new)
        })
    }

    fn check_trust(&self, path: &Path, options: &Options) -> Result<(), Problem> {
        if self.is_trusted {
            return Ok(());
        }
        let why = "evaluating a helmfile runs its commands, with this job's files and credentials";
        let (message, hint) = if options.side.is_base() || options.side.is_branch() {
            let hint = "add --trust, but only for branches whose authors may run commands here: never for a fork";
            (format!("a preview does not trust the branch, and {why}"), hint)
        } else if has_usual_name(path) {
            return Ok(());
        } else {
            // Whoever can edit a Template must not get to run commands by making a helmfile of it.
            (format!("{} looks like a helmfile, and {why}", path.display()), "add --trust")
        };
        Err(Problem::new(Code::Usage, message).hint(hint))
    }
}

impl ForeignReader for Reader {
    fn read(&self, options: &Options) -> Result<Option<GeneratedStack>, Problems> {
        if !is_helmfile(&options.files) {
            return Ok(None);
        }
        let Helmfile { releases, warnings } = &*self.evaluate(options)?;
        let file = options.files[0].components().collect::<PathBuf>();
        let folder = Path::new(".").join(&file).with_file_name("").canonicalize().unwrap_or_default();
        let names = set_names(releases);
        let mut entries = Vec::<(&String, Value)>::new();
        let mut sets = Vec::new();
        for (release, name) in releases.iter().zip(&names) {
            let entry = release.entry(&names);
            match entries.iter_mut().find(|(other, _)| *other == name) {
                Some((_, first)) => {
                    first["needs"] = [json::items(&first["needs"]), json::items(&entry["needs"])].concat().into()
                }
                None => entries.push((name, entry)),
            }
            let written =
                |path: &Path| Path::new(".").join(path.strip_prefix(&folder).unwrap_or(path)).display().to_string();
            let (template, secrets) = release.template(written).unzip();
            let Release { namespace, context, labels, settings, .. } = release.clone();
            let secrets = secrets.unwrap_or_default();
            sets.push(GeneratedSet {
                name: name.clone(),
                namespace,
                context,
                template,
                rendered: None,
                secrets,
                labels,
                unsupported: settings.unsupported,
            });
        }
        let spec = json!({"sets": Value::from_iter(entries.into_iter().map(|(_, entry)| entry))});
        let document = json!({"apiVersion": "kubeplan.dev/v1", "kind": "Stack", "metadata": {"name": HELMFILE_STACK}, "spec": spec});
        Ok(Some(GeneratedStack { file, environment: environment(options), document, sets, warnings: warnings.clone() }))
    }
}

/// `None` for the default one.
fn environment(options: &Options) -> Option<String> {
    let name = options.environment.clone().or(std::env::var("HELMFILE_ENVIRONMENT").ok());
    name.filter(|name| !name.is_empty() && name != DEFAULT_ENVIRONMENT)
}

fn evaluate(path: &Path, environment: &str, namespace: Option<&str>, options: &Options) -> Result<Helmfile, Problem> {
    let workspace = Workspace::new()?;
    let mut flags = vec![flag("file", path), flag("environment", environment)];
    flags.extend(namespace.map(|namespace| flag("namespace", namespace)));
    // The versions that have this flag would print a folder's files in any order.
    let in_order = "--sequential-helmfiles";
    flags.extend(workspace.knows_flag(in_order).then(|| in_order.into()));
    let run = |command: Vec<OsString>| {
        let (output, calls) = workspace.run(&[flags.clone(), command].concat());
        let explain = |failure: Failure| failure.explain("helmfile", &format!("evaluate {}", path.display()));
        output.map(|output| (output, calls)).map_err(explain)
    };
    // `build` gives the settings, and `template` the values.
    let (output, mut calls) = run(vec!["build".into()])?;
    let states = state::parse(&output)?;
    calls.retain(|call| call.is("secrets"));
    if states.iter().flat_map(State::releases).any(|spec| spec.is_rendered()) {
        calls.extend(run(workspace.template())?.1);
    }
    for state in &states {
        for repository in state.repositories() {
            options.sources.fetcher.add_login(repository.login(&state.folder));
        }
    }
    let resolved = resolve_references(&states, &workspace, options)?;
    let written = Written::read(path, environment, &states);
    let evaluation = Evaluation { environment, states: &states, calls: &calls, resolved, written, options };
    let (releases, warnings) = evaluation.releases()?;
    Ok(Helmfile { releases, warnings })
}

/// What the `ref+…` values of the environments stand for. Any template may pass one on, and helmfile then resolves it
/// with no trace. So it is given each once more, as the values of a release of its own.
fn resolve_references(states: &[State], workspace: &Workspace, options: &Options) -> Result<SharedSecrets, Problem> {
    // By each form in which it is tried.
    let mut references = BTreeMap::new();
    for state in states {
        for leaf in secrets::references(&state.document["renderedvalues"]) {
            // These two read files: from the helmfile's folder, or from this one if helmfile was given several.
            for folder in [state.folder.clone(), std::env::current_dir().unwrap_or_default()] {
                let mut form = json::text(leaf.value).to_owned();
                for scheme in ["ref+file://", "ref+sops://"] {
                    if !form.contains(&format!("{scheme}/")) {
                        form = form.replace(scheme, &format!("{scheme}{}", folder.join("").display()));
                    }
                }
                references.insert(form, json::text(leaf.value));
            }
        }
    }
    if references.is_empty() {
        return Ok(SharedSecrets::default());
    }
    let release = |(n, it)| json!({"name": format!("r{n}"), "chart": "any/chart", "values": [{"value": it}]});
    let releases = Value::from_iter(references.keys().enumerate().map(release));
    let file = workspace.path("references.yaml");
    fs::write(&file, format!("releases: {releases}")).map_err(unusable)?;
    let arguments =
        [flag("file", &file), flag("environment", DEFAULT_ENVIRONMENT)].into_iter().chain(workspace.template());
    // It fails if one cannot be resolved, which is no error if no release uses that.
    let (_, calls) = workspace.run(&Vec::from_iter(arguments));
    let mut texts = BTreeSet::new();
    let mut unresolved = BTreeSet::from_iter(references.values());
    for (number, reference) in references.values().enumerate() {
        let Some(call) = calls.iter().find(|call| call.word(1) == format!("r{number}")) else { continue };
        unresolved.remove(reference);
        for file in call.all("--values") {
            let documents = json!(read_values(&call.path(file), options)?);
            texts.extend(
                values::leaves(&documents).iter().filter_map(|leaf| Some(json::scalar_text(leaf.value)?.into())),
            );
        }
    }
    Ok(SharedSecrets { texts, lacks_some: !unresolved.is_empty() })
}
