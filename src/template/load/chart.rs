//! Makes a chart's output into members of the set.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::loader::{Expressions, Loader};
use super::search::{Others, OutputSearch};
use crate::model::secret_texts::Search;
use crate::model::{Code, HelmRelease, ObjectId, Problem, ReleaseId, json};
use crate::template::field::Field;
use crate::template::helm::{Chart, Rendering};
use crate::template::limits::Budget;
use crate::template::masked::Masked;
use crate::template::read::{self, Quoting};
use crate::template::{decoy, files, objects};

impl Loader<'_> {
    /// `masked` is the twin of the whole include.
    pub(super) fn chart(&mut self, field: Field, masked: Option<&Masked>) -> Option<()> {
        let holds_secret =
            |it: &Field| masked.is_some_and(|all| all.covers(&it.node.to_value(), &all.value["helm"][it.name]));
        let before = self.errors.count();
        for argument in field.entries().iter().filter(|entry| entry.name != "values" && entry.was_computed()) {
            if holds_secret(argument) {
                let problem = Problem::new(
                    Code::SecretExposed,
                    format!("a secret in `{}` would show in the list of processes", argument.name),
                );
                argument.report(problem.hint("only `values` can take one; for a repository, use `helm repo add`"));
            }
        }
        let mut chart = Chart::read(field, &self.set.name, &self.set.namespace, self.allowed)?;
        if self.errors.count() > before {
            return None;
        }
        self.warnings.extend(chart.values_files.iter().filter_map(|path| files::check_not_empty(path)));
        let secret_values = field.get("values").filter(holds_secret).zip(masked);
        if let Some((values, masked)) = secret_values {
            self.scope.remember_line_by_line();
            // With no cluster there is no diff to mask, and it only has to tell a name from a secret that equals it.
            if self.cluster.is_some() || self.scope.secrets().has_plain_word() {
                let decoys = decoy::values(&values.node.to_value(), &masked.value["helm"]["values"], masked);
                chart.decoy_values = Some(json::encode(&decoys));
            }
        }
        let rendering = chart.render(self.cluster, &self.scope.secrets());
        let Rendering { output: first, again: second, decoy, without_lookup } = field.or_report(rendering)?;
        if without_lookup {
            let message = format!("the chart {} uses a kind that the cluster does not serve yet", chart.name);
            let hint = "until it does, Helm cannot ask the cluster, and the chart's `lookup` calls find nothing";
            self.warnings.push(Problem::new(Code::UnknownKind, message).at(field.location()).hint(hint));
        }
        let name = format!("<helm template {} {}>", chart.release, chart.name);
        field.or_report(self.budget.bytes.spend(first.len()))?;
        let is_stable = second.as_ref() == Some(&first);
        let differing = second.filter(|_| !is_stable).map(bodies);
        let decoys = decoy.map(bodies).unwrap_or_default();
        // There is no telling what a chart makes of a secret, or where it puts that.
        let (quoting, search) = match secret_values {
            Some(_) => (Quoting::Nothing, Search::Possible),
            None => (Quoting::AllButSecrets, Search::Certain),
        };
        let parsed = read::parse(&name, first, quoting, self.budget);
        if parsed.is_empty() {
            let problem = Problem::new(Code::EmptyTemplate, format!("the chart {} renders no object", chart.name));
            return field.or_report(Err(problem.hint("check its values, or leave it out with `when`")));
        }
        let id = ReleaseId { namespace: chart.namespace.clone(), name: chart.release.clone() };
        let (mut crds, mut objects) = (HashSet::new(), self.objects(parsed, &Expressions::Kept, Some(&id)));
        let is_install = self.cluster.is_none_or(|cluster| !cluster.set_exists);
        self.releases.push(HelmRelease { id, is_install, inputs: String::new() });
        // A subchart that is used twice brings its CRDs twice.
        objects.retain(|it| !it.manifest.gvk.group_kind().is_crd() || crds.insert(it.manifest.body.clone()));
        let secrets = self.scope.secrets();
        let mut search = OutputSearch::new(&secrets, search);
        for object in &mut objects {
            let (manifest, id) = (&object.manifest, object.manifest.id());
            let again = differing.as_ref().map(|bodies| bodies.get(&id).unwrap_or(&Value::Null));
            let others = Others { decoy: decoys.get(&id), again: if is_stable { Some(&manifest.body) } else { again } };
            object.masked = search.object(&manifest.body, others);
            let manifest = &mut object.manifest;
            manifest.unstable = again.map(|again| differences(&manifest.body, again)).unwrap_or_default();
            if manifest.namespace.is_none() && chart.namespace != self.set.namespace {
                json::set(&mut manifest.body, &["metadata", "namespace"], chart.namespace.as_str().into());
                manifest.namespace = Some(chart.namespace.clone());
            }
        }
        let derived = search.derived;
        drop(secrets);
        for text in &derived {
            self.scope.add_secret(text);
        }
        self.objects.extend(objects);
        Some(())
    }
}

/// The objects of a rendering that is only compared with.
fn bodies(output: Vec<u8>) -> HashMap<ObjectId, Value> {
    let parsed = read::parse("", output, Quoting::Nothing, &Budget::default());
    let mut bodies = HashMap::new();
    for (body, origin) in parsed.documents.into_iter().map(|document| document.split(&parsed.file)) {
        objects::flatten(body, &Value::Null, origin, &mut |found| {
            if let Ok((manifest, _)) = found {
                bodies.entry(manifest.id()).or_insert(manifest.body);
            }
        });
    }
    bodies
}

/// Where an object differs from its counterpart in another rendering.
fn differences(body: &Value, counterpart: &Value) -> Vec<String> {
    json_patch::diff(body, counterpart).iter().map(|edit| edit.path().to_string()).collect()
}
