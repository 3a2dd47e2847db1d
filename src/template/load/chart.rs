//! Makes a chart's output into members of the set.

use std::collections::HashSet;

use serde_json::Value;

use super::loader::{Expressions, Loader};
use crate::model::{Code, Problem, json};
use crate::template::field::Field;
use crate::template::helm::{Chart, Rendering};
use crate::template::limits::Budget;
use crate::template::objects;
use crate::template::read::{self, Quoting};

impl Loader<'_> {
    pub(super) fn chart(&mut self, field: Field) -> Option<()> {
        let before = self.errors.count();
        for argument in field.entries().iter().filter(|entry| entry.name != "values" && entry.was_computed()) {
            if self.scope.holds_secret(argument.node) {
                let problem = Problem::new(
                    Code::SecretExposed,
                    format!("a secret in `{}` would show in the list of processes", argument.name),
                );
                argument.report(problem.hint("only `values` can take one; for a repository, use `helm repo add`"));
            }
        }
        let chart = Chart::read(field, &self.set.name, &self.set.namespace, self.allowed)?;
        if self.errors.count() > before {
            return None;
        }
        let has_secret = field.get("values").is_some_and(|values| self.scope.holds_secret(values.node));
        if has_secret {
            self.scope.remember_line_by_line();
        }
        let rendering = chart.render(self.cluster, &self.scope.secrets());
        let Rendering { output: first, again: second, without_lookup } = field.or_report(rendering)?;
        if without_lookup {
            let message = format!("the chart {} uses a kind that the cluster does not serve yet", chart.name);
            let hint = "until it does, Helm cannot ask the cluster, and the chart's `lookup` calls find nothing";
            self.warnings.push(Problem::new(Code::UnknownKind, message).at(field.location()).hint(hint));
        }
        let name = format!("<helm template {} {}>", chart.release, chart.name);
        field.or_report(self.budget.bytes.spend(first.len()))?;
        let differing = second.filter(|second| *second != first).map(|second| {
            let parsed = read::parse(&name, second, Quoting::Nothing, &Budget::default());
            let mut bodies = Vec::new();
            for (body, origin) in parsed.documents.into_iter().map(|document| document.split(&parsed.file)) {
                objects::flatten(body, origin, &mut |found| bodies.extend(found.map(|manifest| manifest.body)));
            }
            bodies
        });
        // There is no telling what a chart makes of a secret, or where it puts that.
        let quoting = if has_secret { Quoting::Nothing } else { Quoting::AllButSecrets };
        let parsed = read::parse(&name, first, quoting, self.budget);
        if parsed.is_empty() {
            let problem = Problem::new(Code::EmptyTemplate, format!("the chart {} renders no object", chart.name));
            return field.or_report(Err(problem.hint("check its values, or leave it out with `when`")));
        }
        let mut crds = HashSet::new();
        for mut manifest in self.objects(parsed, &Expressions::Kept) {
            // A subchart that is used twice brings its CRDs twice.
            if manifest.gvk.group_kind().is_crd() && !crds.insert(manifest.body.clone()) {
                continue;
            }
            manifest.unstable =
                differing.as_ref().map(|bodies| differences(&manifest.body, bodies)).unwrap_or_default();
            manifest.release = Some(chart.release.clone());
            if manifest.namespace.is_none() && chart.namespace != self.set.namespace {
                json::set(&mut manifest.body, &["metadata", "namespace"], chart.namespace.as_str().into());
                manifest.namespace = Some(chart.namespace.clone());
            }
            self.manifests.push(manifest);
        }
        Some(())
    }
}

/// Where an object differs from its counterpart in another rendering.
fn differences(body: &Value, others: &[Value]) -> Vec<String> {
    let identity = ["/kind", "/metadata/name", "/metadata/namespace"];
    let counterpart =
        others.iter().find(|other| identity.iter().all(|field| other.pointer(field) == body.pointer(field)));
    json_patch::diff(body, counterpart.unwrap_or(&Value::Null)).iter().map(|edit| edit.path().to_string()).collect()
}
