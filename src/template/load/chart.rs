//! Makes the output of charts into members of the set.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};

use super::clock::decides_by_time;
use super::loader::{Expressions, Gathered, IncludedChart, Loader, PendingPatches};
use super::patches;
use super::search::{OtherRenders, OutputSearch, decoy_values};
use super::values::Values;
use crate::kinds::repeated_env;
use crate::model::limits::Cost;
use crate::model::secret_texts::{Search, is_plain_word, passwords_in};
use crate::model::words::some_of;
use crate::model::{Code, HelmMarks, HelmRelease, Manifest, Problem, ReleaseId, SetId, digest, json, parallel};
use crate::template::expr::Item;
use crate::template::field::{Errors, Field};
use crate::template::helm::{self, Chart, Crds, Edit, Helm, LoadedChart, Outcome, Plain, Rendering, Request};
use crate::template::masked::{Masked, Object};
use crate::template::placeholder;
use crate::template::read::{self, Quoting};

type Loaded = (IncludedChart, Arc<LoadedChart>);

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
        field.or_report(self.budget().spend(Cost::PROGRAM))?;
        let before = self.errors.count();
        for argument in field.entries() {
            if argument.name != "values" && argument.was_computed() && holds_secret(&argument) {
                let message = format!("a secret in `{}` would show in the list of processes", argument.name);
                let problem = Problem::new(Code::SecretExposed, message);
                argument.report(problem.hint("only `values` can take one; for a repository, use `helm repo add`"));
            }
        }
        let Values { files, inline, masked: secret_values } = self.values(field, masked, item);
        let mut chart = Chart::read(field, self.set, self.allowed, files, &inline, self.budget())?;
        let integers = if self.is_listing() { Vec::new() } else { field.items_at("integers") };
        for integer in integers {
            let pointer = integer.text()?;
            if secret_values.as_ref().is_some_and(|masked| masked.value.pointer(pointer) != inline.pointer(pointer)) {
                let problem =
                    Problem::new(Code::SecretExposed, "a secret in `integers` would show in the list of processes");
                integer.report(problem.hint("leave it out"));
            }
            integer.or_report(chart.add_integer(pointer));
        }
        if self.errors.count() > before {
            return None;
        }
        chart.skips_schema = self.gathered.skips_values_schemas;
        if let Some(masked) = &secret_values {
            if self.gathered.has_placeholders {
                chart.placeholders = placeholder::pointers(&inline, &masked.value);
            }
            self.scope.remember_line_by_line();
            chart.may_hold_plaintext = self.reading.sops.has_decrypted();
            // With no diff to mask, it only has to tell a name from a secret that equals it.
            if self.cluster.is_some() || self.gathered.hides_random || self.scope.secrets().has_plain_word() {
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

    /// Renders the charts, and puts the objects of each where it was included. The edits are for after the patches.
    pub(super) fn render_charts(&mut self, pending: &[PendingPatches]) -> (Vec<HelmRelease>, Vec<(ReleaseId, Edit)>) {
        let included = std::mem::take(&mut self.gathered.charts);
        if included.is_empty() || self.budget().is_exceeded() {
            return Default::default();
        }
        let included = self.load_charts(included);
        if self.is_listing() {
            return Default::default();
        }
        let mut releases = identify(&included, pending);
        if let Some(cluster) = self.cluster {
            let shared = &*self.gathered.shared;
            let set = self.set;
            let salt = cluster.salt();
            let sealed = parallel::map(&releases, |release| shared.seal(release, set, salt.as_deref()));
            for (release, sealed) in releases.iter_mut().zip(sealed) {
                release.sealed_inputs = Some(sealed);
            }
        }
        let outcomes = self.outcomes(&included, &mut releases, pending);
        // The template may lack them: they are being rotated, or their set cannot be decrypted.
        let looked_up = self.cluster.map(|cluster| cluster.looked_up_secrets()).unwrap_or_default();
        let of_others = looked_up.of_others.values().flat_map(|text| passwords_in(text).chain([text]));
        let made_up = outcomes.iter().flatten().flat_map(|it| &it.rendering.kept.secrets).map(String::as_str);
        for text in of_others.chain(made_up).filter(|text| !is_plain_word(text)) {
            self.scope.add_secret(text);
        }
        // What a chart has put into its own Secret from public values must not become a secret in the second sync.
        let is_new = |text: &&str| !is_plain_word(text) && !self.scope.secrets().holds_variable(text, Search::Certain);
        let mut own =
            Vec::from_iter(looked_up.own.values().flat_map(|text| passwords_in(text).chain([text])).filter(is_new));
        for (included, loaded) in &included {
            if !own.is_empty() {
                let words = included.chart.public_words(loaded);
                own.retain(|text| !words.others_in(text).is_empty());
            }
        }
        // A chart that looks its password up makes it up only once. The rest are texts that have a password in them.
        let is_password = |text: &&&str| {
            !text.contains(char::is_whitespace) && own.iter().all(|other| other == *text || !text.contains(other))
        };
        let read_back = Vec::from_iter(own.iter().filter(is_password).map(|text| text.to_string()));
        for text in own {
            self.scope.add_secret(text);
        }
        let mut edits = Vec::new();
        let mut inserted = 0;
        for ((included, loaded), outcome) in included.iter().zip(outcomes) {
            let Some(release) = releases.iter_mut().find(|release| release.id == included.chart.release) else {
                continue;
            };
            let objects = outcome.and_then(|Outcome { mut rendering, occasion, past, skipped_crds }| {
                let kept = std::mem::take(&mut rendering.kept);
                let notes = self.cluster.map(|cluster| cluster.scrub(&rendering.notes)).unwrap_or_default();
                release.is_install = occasion.is_install;
                release.may_ask_cluster |= included.chart.may_ask_cluster(loaded);
                release.decides_by_time |= self.gathered.hides_random && decides_by_time(&loaded.contents.files);
                release.revision = occasion.revision;
                release.renews_annotations |= occasion.is_new && !occasion.is_install && !kept.edits.is_empty();
                release.random_names.extend(kept.random_names);
                release.made_up.add(kept.made_up);
                release.made_up_values.texts.extend(kept.values.into_iter().chain(read_back.iter().cloned()));
                if let Some(names) = skipped_crds {
                    release.skipped_crds.get_or_insert_default().extend(names);
                }
                release.notes += &notes;
                if self.gathered.keeps_records {
                    release.records.push(included.chart.record(loaded, &rendering.output));
                }
                edits.extend(kept.edits.into_iter().map(|edit| (release.id.clone(), edit)));
                let before = self.errors.count();
                let objects = self.chart_objects(included, rendering, loaded)?;
                if objects.is_empty() && self.errors.count() == before && included.chart.crds != Crds::Skip {
                    release.has_empty_chart = true;
                    self.warnings.extend((!past.had_empty_chart()).then(|| empty_chart(included)));
                }
                Ok(objects)
            });
            let objects = self.errors.or_report(objects.map_err(|problem| problem.at(included.location.clone())));
            let position = included.position + inserted;
            let objects = objects.unwrap_or_default();
            inserted += objects.len();
            self.gathered.objects.splice(position..position, objects);
        }
        share_crds(&mut self.gathered.objects);
        (releases, edits)
    }

    /// Leaves out those that cannot be had.
    fn load_charts(&mut self, included: Vec<IncludedChart>) -> Vec<Loaded> {
        let resolver = &self.reading.resolver;
        let shared = &*self.gathered.shared;
        let budget = self.budget();
        let results = parallel::map(&included, |it| it.chart.load(resolver, shared, budget));
        let mut all = Vec::new();
        for (included, result) in included.into_iter().zip(results) {
            let locate = |problem: Problem| problem.at(included.location.clone());
            let Some(loaded) = self.errors.or_report(result.map_err(locate)) else { continue };
            self.warnings.extend(loaded.warnings.iter().cloned().map(locate));
            all.push((included, loaded));
        }
        all
    }

    fn outcomes(
        &self,
        included: &[Loaded],
        releases: &mut [HelmRelease],
        pending: &[PendingPatches],
    ) -> Vec<Result<Outcome, Problem>> {
        let Gathered { objects, shared, hides_random, upgrades, .. } = &*self.gathered;
        let others = Vec::from_iter(objects.iter().map(|object| &object.manifest));
        let ids = Vec::from_iter(included.iter().map(|(it, _)| it.chart.release.clone()));
        let former = self.cluster.map(|cluster| cluster.sets_with_any(&ids)).unwrap_or_default();
        let marks = HelmMarks::new(former.iter().chain([self.set]).map(SetId::label).collect(), ids, &others).into();
        let budget = self.budget();
        let helm = Helm {
            cluster: self.cluster,
            marks,
            secrets: &self.scope.secrets(),
            is_preview: *hides_random,
            upgrades,
            shared,
            budget,
        };
        if self.gathered.shows_values {
            let all = parallel::map(included, |(it, loaded)| helm.values(&it.chart, loaded));
            for ((it, _), values) in included.iter().zip(all) {
                let values = self.errors.or_report(values.map_err(|problem| problem.at(it.location.clone())));
                if let Some(release) = releases.iter_mut().find(|release| release.id == it.chart.release) {
                    release.values.extend(values);
                }
            }
            return Vec::new();
        }
        let needs = self.gathered.needs.check(&Errors::default(), budget);
        let namespace = &self.set.namespace;
        let mut requests = Vec::new();
        let all_patches = digest_of(pending, namespace);
        for (IncludedChart { chart, include, module, .. }, loaded) in included {
            let patch = move |manifests: Vec<Manifest>| {
                let mut objects = Vec::from_iter(manifests.into_iter().map(|it| Object::public(it, *module)));
                for object in &mut objects {
                    place(object, chart, namespace);
                }
                patches::preview(pending, objects, namespace, budget)
            };
            let release = releases.iter().find(|release| release.id == chart.release).cloned().unwrap_or_default();
            let patches = format!("{all_patches} {module}");
            let needs = needed_by(include.as_deref(), &needs);
            requests.push(Request {
                chart,
                loaded,
                release,
                patches,
                include: include.as_deref(),
                needs,
                patch: Box::new(patch),
            });
        }
        let needed = || {
            let is_needed = |name: &str| requests.iter().any(|request| request.needs.contains(&name));
            let needed = objects.iter().filter(|object| object.manifest.include.as_deref().is_some_and(is_needed));
            let copies = needed.map(|object| Object::public(object.manifest.clone(), object.module));
            patches::preview(pending, copies.collect(), namespace, budget)
        };
        let kinds = helm::kinds_defined_by(others.into_iter()).into_iter().chain(self.gathered.kinds.clone()).collect();
        helm::render_all(&helm, &requests, Plain { kinds, objects: LazyCell::new(Box::new(needed)) })
    }

    fn chart_objects(
        &mut self,
        included: &IncludedChart,
        rendering: Rendering,
        loaded: &LoadedChart,
    ) -> Result<Vec<Object>, Problem> {
        let chart = &included.chart;
        let Rendering { output: first, second_render: second, decoy, .. } = rendering;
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
        parsed.warnings.retain(|warning| warning.code != Code::EmptyTemplate);
        let mut objects = self.objects(parsed, &Expressions::Kept, Some(&chart.release));
        objects.retain(|object| chart.crds != Crds::Skip || !is_crd(object));
        let secrets = self.scope.secrets();
        let mut search = OutputSearch::new(&secrets, search, included.secret_values.as_ref());
        if chart.decoy_values.is_some() && decoy.is_none() {
            search.public_words = Some(chart.public_words(loaded));
            let message =
                format!("the chart {} rejects look-alikes of its secrets, so they cannot be traced", chart.name);
            let hint = "every word that is neither in the chart nor in its public values is masked";
            self.warnings.push(Problem::new(Code::Unchecked, message).at(included.location.clone()).hint(hint));
        }
        let differing = if is_stable { None } else { second };
        let others = [differing, decoy]
            .map(|output| Some(helm::counterparts(objects.iter().map(|it| &it.manifest), helm::manifests(output?))));
        for (index, object) in objects.iter_mut().enumerate() {
            let body = &object.manifest.body;
            let [second_render, decoy] = others.each_ref().map(|bodies| bodies.as_ref()?.get(index));
            let repeated = if is_stable { Some(body) } else { second_render };
            object.masked = search.object(body, OtherRenders { decoy, second_render: repeated });
            object.manifest.include = included.include.clone();
            object.module = included.module;
            place(object, chart, &self.set.namespace);
            if chart.crds == Crds::Keep && is_crd(object) {
                object.set(&KEEP, "true");
            }
        }
        let derived = search.derived;
        for object in &mut objects {
            self.warnings.extend(resolve_repeated_env(object));
        }
        drop(secrets);
        for text in &derived {
            self.scope.add_secret(text);
        }
        Ok(objects)
    }
}

/// Each release with its charts and its inputs. Charts with the same release name and namespace are one release.
fn identify(included: &[Loaded], pending: &[PendingPatches]) -> Vec<HelmRelease> {
    let mut releases = Vec::<HelmRelease>::new();
    for (IncludedChart { chart, .. }, loaded) in included {
        let (version, inputs) = chart.identify(loaded);
        let packages = Vec::from_iter(loaded.package.clone());
        if let Some(release) = releases.iter_mut().find(|release| release.id == chart.release) {
            release.inputs = digest::of_json(&json!([release.inputs, inputs]));
            release.charts.push(version);
            release.packages.extend(packages);
        } else {
            releases.push(HelmRelease {
                charts: vec![version],
                inputs,
                packages,
                ..HelmRelease::new(chart.release.clone())
            });
        }
    }
    for release in &mut releases {
        let own = included.iter().map(|(it, _)| it).filter(|it| it.chart.release == release.id);
        let modules = BTreeSet::from_iter(own.map(|it| it.module));
        for reaching in pending.iter().filter(|patches| modules.range(patches.modules.clone()).next().is_some()) {
            for (patch, _) in &reaching.patches {
                release.inputs = digest::of_json(&json!([release.inputs, patch.to_value()]));
            }
        }
    }
    releases
}

/// Of all that the labels and the patches do to the objects of a chart.
fn digest_of(pending: &[PendingPatches], namespace: &str) -> String {
    let part = |PendingPatches { modules, namespace, labels, patches, .. }: &PendingPatches| {
        let nodes = Vec::from_iter(labels.iter().chain(patches).map(|(node, _)| node.to_value()));
        json!([modules, namespace, labels.is_some(), nodes])
    };
    digest::of_json(&json!([namespace, Vec::from_iter(pending.iter().map(part))]))
}

/// The includes that one needs, directly or not.
fn needed_by<'a>(include: Option<&str>, needs: &'a BTreeMap<String, BTreeSet<String>>) -> Vec<&'a str> {
    let direct = |name: &str| needs.get(name).into_iter().flatten().map(String::as_str);
    let mut all = Vec::from_iter(include.into_iter().flat_map(direct));
    let mut seen = BTreeSet::from_iter(all.clone());
    let mut next = 0;
    while let Some(&name) = all.get(next) {
        all.extend(direct(name).filter(|other| seen.insert(*other)));
        next += 1;
    }
    all
}

fn place(object: &mut Object, chart: &Chart, set_namespace: &str) {
    if object.manifest.namespace.is_none() && chart.release.namespace != set_namespace {
        object.move_to(&chart.release.namespace);
    }
}

fn resolve_repeated_env(object: &mut Object) -> Option<Problem> {
    let kind = object.manifest.gvk.group_kind();
    let names = repeated_env::resolve(&kind, &mut object.manifest.body);
    if names.is_empty() {
        return None;
    }
    let mut shown = names;
    if let Some(masked) = &mut object.masked {
        shown = repeated_env::resolve(&kind, &mut masked.value);
    }
    let id = object.manifest.id();
    let message = format!("a container of {id} sets {} twice, so the last counts, as for the kubelet", some_of(&shown));
    Some(
        Problem::new(Code::AmbiguousInput, message)
            .object(&id)
            .hint("see whether your values repeat what the chart sets"),
    )
}

/// As a warning, it refuses any prune.
fn empty_chart(included: &IncludedChart) -> Problem {
    let problem = Problem::new(Code::EmptyTemplate, format!("the chart {} renders no object", included.chart.name));
    problem.at(included.location.clone()).hint("check its values; to remove its objects, leave it out with `when`")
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
