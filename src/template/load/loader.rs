//! Turns parsed documents into the objects of the set.

use serde_json::Value;

use super::chart::IncludedChart;
use super::needs::Needs;
use crate::model::limits::{self, Budget};
use crate::model::{Code, FieldPath, Hook, Manifest, Problem, ReleaseId, SetId};
use crate::template::expr::{Item, Scope, Substituted, substitute};
use crate::template::field::Errors;
use crate::template::files::AllowedPaths;
use crate::template::helm::ChartCluster;
use crate::template::masked::{Masked, Object};
use crate::template::objects;
use crate::template::read::Parsed;

pub struct Loader<'a> {
    pub scope: &'a Scope<'a>,
    pub set: &'a SetId,
    pub cluster: Option<&'a dyn ChartCluster>,
    pub allowed: &'a AllowedPaths,
    pub budget: &'a Budget,
    pub errors: &'a Errors,
    pub objects: Vec<Object>,
    pub charts: Vec<IncludedChart>,
    pub needs: Needs,
    pub warnings: Vec<Problem>,
}

/// What becomes of the expressions in a file.
#[derive(Clone)]
pub enum Expressions {
    Kept,
    Evaluated(Option<Item>),
}

impl Loader<'_> {
    /// Adds the objects of a file.
    pub fn file(&mut self, parsed: Parsed, expressions: &Expressions) {
        let objects = self.objects(parsed, expressions, None);
        self.objects.extend(objects);
    }

    pub(super) fn objects(
        &mut self,
        parsed: Parsed,
        expressions: &Expressions,
        release: Option<&ReleaseId>,
    ) -> Vec<Object> {
        let Parsed { file, documents, errors, warnings } = parsed;
        self.errors.extend(errors);
        self.warnings.extend(warnings);
        let mut accepted = Vec::new();
        for mut document in documents {
            if self.budget.is_exceeded() {
                break;
            }
            let (mut complete, mut masked) = (true, None);
            if let Expressions::Evaluated(item) = expressions {
                Substituted { complete, masked } =
                    substitute(self.scope, &mut document, item.as_ref(), &file, self.errors);
                if document.size().depth > limits::DEPTH {
                    self.errors.push(limits::too_deep().at(file.locate(document.extent)));
                    continue;
                }
            }
            let (body, origin) = document.split(&file);
            let twin = masked.as_ref().map_or(&Value::Null, |masked| &masked.value);
            objects::flatten(body, twin, origin, &mut |found| match found {
                Ok((manifest, twin)) => {
                    let masked = masked.as_ref().map(|all| Masked { value: twin.clone(), keys: all.keys.clone() });
                    let manifest = Manifest { release: release.cloned(), ..manifest };
                    accepted.extend(self.accept(Object { manifest, masked, again: None }));
                }
                Err(problem) if complete => self.errors.push(problem),
                // An expression that failed has been reported, and the null that it left is no second mistake.
                Err(_) => {}
            });
        }
        accepted
    }

    /// The object, unless it is past the limit or a hook that is never run.
    fn accept(&mut self, object: Object) -> Option<Object> {
        let manifest = &object.manifest;
        if self.budget.is_exceeded() {
            return None;
        }
        if let Err(problem) = self.budget.objects.spend(1) {
            self.errors.push(problem.at(manifest.locate(&FieldPath::root())));
            return None;
        }
        let Some(Hook { written: hooks, .. }) = manifest.hook().filter(|hook| hook.events.is_empty()) else {
            return Some(object);
        };
        self.scope.secrets_mut().add_all(&object.names());
        let message =
            format!("{} {} is left out: kubeplan does not run {hooks} hooks", manifest.gvk.kind, manifest.name);
        self.warnings.push(Problem::new(Code::UnsupportedHook, message).object(&manifest.id()));
        None
    }
}
