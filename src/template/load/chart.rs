//! Makes the output of charts into members of the set.

use std::collections::{HashMap, VecDeque};

use serde_json::{Value, json};

use super::loader::{Expressions, IncludedChart, Loader};
use super::search::{OtherRenders, OutputSearch, decoy_values};
use super::values::Values;
use crate::model::secret_texts::{Search, is_plain_word};
use crate::model::{Code, HelmMarks, HelmRelease, Hook, Manifest, Problem, SetId, digest, json};
use crate::template::expr::Item;
use crate::template::field::Field;
use crate::template::helm::{self, Chart, Crds, Helm, Outcome, Rendering};
use crate::template::masked::{Masked, Object};
use crate::template::read::{self, Quoting};

const KEEP: [&str; 3] = ["metadata", "annotations", "kubeplan.dev/keep"];

impl Loader<'_> {
    /// `masked` is the redacted copy of the whole include.
    pub(super) fn chart(
        &mut self,
        field: Field,
        masked: Option<&Masked>,
        item: Option<&Item>,
        include: Option<String>,
    ) -> Option<()> {
        let holds_secret =
            |it: &Field| masked.is_some_and(|all| all.covers(&it.node.to_value(), &all.value["helm"][it.name]));
        let before = self.errors.count();
        for argument in field.entries() {
            if argument.name != "values" && argument.was_computed() && holds_secret(&argument) {
                let message = format!("a secret in `{}` would show in the list of processes", argument.name);
                let problem = Problem::new(Code::SecretExposed, message);
                argument.report(problem.hint("only `values` can take one; for a repository, use `helm repo add`"));
            }
        }
        let Values { files, inline, masked: secret_values } = self.values(field, masked, item);
        let mut chart = Chart::read(field, self.set, self.allowed, files, &inline)?;
        if self.errors.count() > before {
            return None;
        }
        if let Some(masked) = &secret_values {
            self.scope.remember_line_by_line();
            chart.may_hold_plaintext = self.reading.sops.has_decrypted();
            // With no diff to mask, it only has to tell a name from a secret that equals it.
            if self.cluster.is_some() || self.gathered.renders_twice || self.scope.secrets().has_plain_word() {
                chart.decoy_values =
                    Some(json::encode(&decoy_values(&inline, &masked.value, masked, &self.scope.secrets())));
            }
        }
        self.gathered.charts.push(IncludedChart {
            chart,
            include,
            secret_values,
            location: field.location(),
            position: self.gathered.objects.len(),
            module: self.module.number,
        });
        Some(())
    }

    /// Renders the charts, and puts the objects of each where it was included.
    pub(super) fn render_charts(&mut self) -> Vec<HelmRelease> {
        let included = std::mem::take(&mut self.gathered.charts);
        if included.is_empty() || self.budget().is_exceeded() {
            return Vec::new();
        }
        let charts: Vec<_> = included.iter().map(|it| &it.chart).collect();
        let others = Vec::from_iter(self.gathered.objects.iter().map(|object| &object.manifest));
        let releases = Vec::from_iter(charts.iter().map(|it| it.release.clone()));
        let former = self.cluster.map(|cluster| cluster.sets_with_any(&releases)).unwrap_or_default();
        let marks = HelmMarks::new(former.iter().chain([self.set]).map(SetId::label).collect(), releases, &others);
        let outcomes = helm::render_all(
            &Helm::new(self.cluster, marks, &self.scope.secrets(), self.gathered.renders_twice, &self.gathered.shared),
            &charts,
            helm::kinds_defined_by(others.into_iter()).into_iter().chain(self.gathered.kinds.clone()).collect(),
        );
        // The template may lack them: they are being rotated, or their set cannot be decrypted.
        let looked_up = self.cluster.map(|cluster| cluster.looked_up_secrets()).unwrap_or_default();
        for text in looked_up.values().filter(|text| !is_plain_word(text)) {
            self.scope.add_secret(text);
        }
        let mut releases = Vec::new();
        let mut inserted = 0;
        for (included, outcome) in included.iter().zip(outcomes) {
            let objects = outcome.and_then(|Outcome { rendering, is_install }| {
                add_release(&mut releases, &included.chart, is_install, &rendering)?;
                self.chart_objects(included, rendering)
            });
            let objects = self.errors.or_report(objects.map_err(|problem| problem.at(included.location.clone())));
            let position = included.position + inserted;
            let objects = objects.unwrap_or_default();
            inserted += objects.len();
            self.gathered.objects.splice(position..position, objects);
        }
        share_crds(&mut self.gathered.objects);
        releases
    }

    fn chart_objects(&mut self, included: &IncludedChart, rendering: Rendering) -> Result<Vec<Object>, Problem> {
        let chart = &included.chart;
        let Rendering { output: first, second_render: second, decoy } = rendering;
        self.budget().bytes.spend(first.len())?;
        let is_stable = second.as_ref() == Some(&first);
        // There is no telling what a chart makes of a secret, or where it puts that.
        let (quoting, search) = match included.secret_values {
            Some(_) => (Quoting::Nothing, Search::Possible),
            None => (Quoting::AllButSecrets, Search::Certain),
        };
        let name = format!("<helm template {} {}>", chart.release.name, chart.name);
        let mut parsed = read::parse(&name, first, quoting, self.budget());
        if included.module != 0 {
            parsed = parsed.included_from(included.location.clone());
        }
        if parsed.is_empty() {
            let problem = Problem::new(Code::EmptyTemplate, format!("the chart {} renders no object", chart.name));
            return Err(problem.hint("check its values, or leave it out with `when`"));
        }
        let mut objects = self.objects(parsed, &Expressions::Kept, Some(&chart.release));
        objects.retain(|object| chart.crds != Crds::Skip || !is_crd(object));
        let secrets = self.scope.secrets();
        let mut search = OutputSearch::new(&secrets, search, included.secret_values.as_ref());
        let differing = if is_stable { None } else { second };
        let others = [differing, decoy].map(|output| Some(counterparts(&objects, output?)));
        for (index, object) in objects.iter_mut().enumerate() {
            let body = &object.manifest.body;
            let [second_render, decoy] = others.each_ref().map(|bodies| bodies.as_ref()?.get(index));
            let repeated = if is_stable { Some(body) } else { second_render };
            object.masked = search.object(body, OtherRenders { decoy, second_render: repeated });
            object.second_render = second_render.cloned();
            object.manifest.include = included.include.clone();
            object.module = included.module;
            if object.manifest.namespace.is_none() && chart.release.namespace != self.set.namespace {
                object.move_to(&chart.release.namespace);
            }
            if chart.crds == Crds::Keep && is_crd(object) {
                object.set(&KEEP, "true");
            }
        }
        let derived = search.derived;
        drop(secrets);
        for text in &derived {
            self.scope.add_secret(text);
        }
        Ok(objects)
    }
}

/// Charts with the same release name and namespace are one release.
fn add_release(
    releases: &mut Vec<HelmRelease>,
    chart: &Chart,
    is_install: bool,
    rendering: &Rendering,
) -> Result<(), Problem> {
    let (version, inputs) = chart.identify()?;
    let output = digest::of(&rendering.output);
    if let Some(release) = releases.iter_mut().find(|release| release.id == chart.release) {
        release.inputs = digest::of_json(&json!([release.inputs, inputs]));
        release.charts.push(version);
        release.outputs.push(output);
    } else {
        let id = chart.release.clone();
        releases.push(HelmRelease { id, charts: vec![version], is_install, inputs, outputs: vec![output] });
    }
    Ok(())
}

fn is_crd(object: &Object) -> bool {
    object.manifest.gvk.group_kind().is_crd()
}

/// Leaves the first of the identical CRDs that several charts or subcharts bring. It is kept if any of them is.
fn share_crds(objects: &mut Vec<Object>) {
    let content = |object: &Object| {
        let mut body = object.manifest.body.clone();
        json::remove(&mut body, &["metadata", "namespace"]);
        json::set(&mut body, &KEEP, Value::Null);
        body
    };
    let mut first_by_name = HashMap::new();
    for object in std::mem::take(objects) {
        if object.manifest.release.is_some() && is_crd(&object) {
            let index = *first_by_name.entry(object.manifest.name.clone()).or_insert(objects.len());
            if let Some(first) = objects.get_mut(index).filter(|first| content(first) == content(&object)) {
                if json::at(&object.manifest.body, &KEEP) == "true" {
                    first.set(&KEEP, "true");
                }
                continue;
            }
        }
        objects.push(object);
    }
}

/// For each object, its body in the `output` of another rendering, or null. Namesakes are paired in order. So is what is
/// then left of each kind, since a name may be random or made from a secret.
fn counterparts(objects: &[Object], output: Vec<u8>) -> Vec<Value> {
    let mut others = helm::manifests(output);
    let mut paired = vec![Value::Null; objects.len()];
    for by_name in [true, false] {
        let key = |it: &Manifest| {
            (it.gvk.group_kind(), by_name.then(|| it.id()), Hook::of(&it.body, true).map(|hook| hook.written))
        };
        let mut unpaired = HashMap::<_, VecDeque<_>>::new();
        for (index, other) in others.iter().enumerate().filter(|(_, other)| !other.body.is_null()) {
            unpaired.entry(key(other)).or_default().push_back(index);
        }
        for (object, body) in objects.iter().zip(&mut paired).filter(|(_, body)| body.is_null()) {
            if let Some(index) = unpaired.get_mut(&key(&object.manifest)).and_then(VecDeque::pop_front) {
                *body = others[index].body.take();
            }
        }
    }
    paired
}
