//! Turns parsed documents into the objects of the set.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use crate::model::limits::{self, Budget, Cost};
use crate::model::{Code, FieldPath, Hook, Location, Manifest, Problem, ReleaseId, Resource, SetId, SourceFile, json};
use crate::template::expr::{Item, Scope, Substituted, substitute};
use crate::template::field::Errors;
use crate::template::files::AllowedPaths;
use crate::template::helm::{Chart, ChartCluster, SharedCharts, Upgrades};
use crate::template::masked::{Marked, Masked, Object};
use crate::template::needs::Needs;
use crate::template::read::{Node, Parsed};
use crate::template::reading::Reading;
use crate::template::{objects, placeholder};

const IDENTITY: [&str; 4] = ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"];

/// Loads one Template: the root, or a module.
pub struct Loader<'a> {
    pub scope: &'a Scope<'a>,
    /// For a module, with its namespace.
    pub set: &'a SetId,
    pub cluster: Option<&'a dyn ChartCluster>,
    pub allowed: &'a AllowedPaths,
    pub reading: &'a Reading,
    pub errors: &'a Errors,
    pub warnings: &'a mut Vec<Problem>,
    pub module: Module,
    pub gathered: &'a mut Gathered,
}

/// What all the Templates of a set add to.
#[derive(Default)]
pub struct Gathered {
    pub objects: Vec<Object>,
    pub needs: Needs,
    pub charts: Vec<IncludedChart>,
    pub pending_patches: Vec<PendingPatches>,
    /// How many modules there have been.
    pub modules: usize,
    /// What charts make up gets placeholders.
    pub hides_random: bool,
    pub has_placeholders: bool,
    pub skips_values_schemas: bool,
    pub keeps_all_hooks: bool,
    pub upgrades: Upgrades,
    /// Charts give their values, and no objects.
    pub shows_values: bool,
    /// Each release gets what Helm would record of it.
    pub keeps_records: bool,
    /// An include was left out since one of its expressions has no value.
    pub has_unevaluated: bool,
    /// Those that charts see although no object of the set defines them.
    pub kinds: Vec<Arc<Resource>>,
    pub shared: Arc<SharedCharts>,
}

/// A chart that waits until the rest of the set is known.
pub struct IncludedChart {
    pub chart: Chart,
    pub module: usize,
    pub include: Option<String>,
    /// The redacted copy of its values, if they hold a secret.
    pub secret_values: Option<Masked>,
    pub location: Location,
    /// How many other objects come before its own.
    pub position: usize,
}

/// A Template's labels and patches, with their expressions evaluated. They wait until the charts are rendered.
pub struct PendingPatches {
    pub file: Arc<SourceFile>,
    /// The Template's own number, and those of the modules within it.
    pub modules: RangeInclusive<usize>,
    pub namespace: String,
    pub labels: Option<(Node, Option<Masked>)>,
    pub patches: Vec<(Node, Option<Masked>)>,
}

/// Where a Template stands among the others. The default is the root.
#[derive(Default)]
pub struct Module {
    pub(super) number: usize,
    /// The files of the Templates that lead to it, its own last.
    pub(super) chain: Vec<TemplateFile>,
    /// What the names of its includes start with.
    pub(super) prefix: String,
    /// The name of the include for those of its objects that have no other.
    pub(super) include: Option<String>,
}

#[derive(Clone)]
pub(super) struct TemplateFile {
    pub path: PathBuf,
    /// With no symbolic links.
    pub real: Option<PathBuf>,
}

impl TemplateFile {
    pub fn at(path: PathBuf) -> Self {
        Self { real: path.canonicalize().ok(), path }
    }
}

impl Module {
    pub fn root(file: Option<PathBuf>) -> Self {
        Self { chain: Vec::from_iter(file.map(TemplateFile::at)), ..Self::default() }
    }

    /// In a module, a problem in a file shows the includes that lead there.
    pub(super) fn locate(&self, parsed: Parsed, include: Location) -> Parsed {
        if self.number == 0 { parsed } else { parsed.included_from(include) }
    }
}

/// What becomes of the expressions in a file.
#[derive(Clone)]
pub enum Expressions {
    Kept,
    Evaluated(Option<Item>),
}

impl<'a> Loader<'a> {
    pub(super) fn budget(&self) -> &'a Budget {
        &self.reading.budget
    }

    /// Whether it only finds the remote charts and modules, and reads nothing else.
    pub(super) fn is_listing(&self) -> bool {
        self.reading.resolver.sources.is_listing()
    }

    /// Adds the objects of a file.
    pub fn file(&mut self, parsed: Parsed, expressions: &Expressions) {
        if self.is_listing() {
            return;
        }
        let objects = self.objects(parsed, expressions, None);
        self.gathered.objects.extend(objects);
    }

    pub(super) fn objects(
        &mut self,
        mut parsed: Parsed,
        expressions: &Expressions,
        release: Option<&ReleaseId>,
    ) -> Vec<Object> {
        self.errors.extend(parsed.errors.drain(..));
        self.warnings.append(&mut parsed.warnings);
        let file = &parsed.file;
        let mut accepted = Vec::new();
        for mut document in std::mem::take(&mut parsed.documents) {
            if self.budget().is_exceeded() {
                break;
            }
            let mut complete = true;
            let mut masked = None;
            if let Expressions::Evaluated(item) = expressions {
                Substituted { complete, masked } =
                    substitute(self.scope, &mut document, item.as_ref(), file, self.errors);
                if document.size().depth > limits::DEPTH {
                    self.errors.push(limits::too_deep().at(file.locate(document.extent)));
                    continue;
                }
            }
            if parsed.encrypted.is_some() {
                let Some(redacted) = self.redact_decrypted(&document, masked, &parsed) else { continue };
                masked = Some(redacted);
            }
            let (body, origin) = document.split(file);
            let redacted = masked.as_ref().map_or(&Value::Null, |masked| &masked.value);
            objects::flatten(body, redacted, origin, &mut |found| match found {
                Ok((manifest, redacted)) => {
                    let masked = masked.as_ref().map(|all| Masked { value: redacted.clone(), keys: all.keys.clone() });
                    let manifest = Manifest { release: release.cloned(), ..manifest };
                    let object = Object { manifest, masked, module: self.module.number };
                    accepted.extend(self.accept(object));
                }
                Err(problem) if complete => self.errors.push(problem),
                // An expression that failed has been reported, and the null that it left is no second mistake.
                Err(_) => {}
            });
        }
        accepted
    }

    /// What names an object is public, even if it was encrypted. `None` if that is unknown for want of a key.
    fn redact_decrypted(&mut self, document: &Node, masked: Option<Masked>, parsed: &Parsed) -> Option<Masked> {
        let mut marked = Marked::of(document, masked.as_ref(), parsed);
        let before = masked.as_ref().map_or(&marked.value, |masked| &masked.value).clone();
        let items = (0..json::items(&before["items"]).len()).map(|index| format!("/items/{index}"));
        for start in items.chain([String::new()]) {
            for pointer in IDENTITY.map(|field| format!("{start}{field}")) {
                if marked.value.pointer(&pointer).and_then(Value::as_str).is_some_and(placeholder::is_one) {
                    let message = "this object is left out, since its kind or its name is encrypted";
                    let hint = "encrypt only its values: `sops --encrypted-regex '^(data|stringData)$'`";
                    let location = parsed.file.locate(document.extent);
                    self.warnings.push(Problem::new(Code::Unchecked, message).at(location).hint(hint));
                    return None;
                }
                if let Some((field, public)) = marked.redacted.pointer_mut(&pointer).zip(before.pointer(&pointer)) {
                    field.clone_from(public);
                }
            }
        }
        self.scope.remember_secrets_in(&marked);
        Some(Masked { value: marked.redacted, keys: masked.map(|masked| masked.keys).unwrap_or_default() })
    }

    /// The object, unless it is past the limit or a hook that is never run.
    fn accept(&mut self, object: Object) -> Option<Object> {
        let manifest = &object.manifest;
        if self.budget().is_exceeded() {
            return None;
        }
        if let Err(problem) = self.budget().spend(Cost::OBJECT) {
            self.errors.push(problem.at(manifest.locate(&FieldPath::root())));
            return None;
        }
        let is_left_out = |hook: &Hook| hook.events.is_empty() && !self.gathered.keeps_all_hooks;
        let Some(Hook { written: hooks, .. }) = manifest.hook().filter(is_left_out) else {
            return Some(object);
        };
        self.scope.secrets_mut().add_all(&object.names());
        let message =
            format!("{} {} is left out: kubeplan does not run {hooks} hooks", manifest.gvk.kind, manifest.name);
        self.warnings.push(Problem::new(Code::UnsupportedHook, message).object(&manifest.id()));
        None
    }
}
