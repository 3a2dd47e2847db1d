//! Renders the parts of a unit. Each becomes a Template in memory, so that it is read and masked like any other.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::definition::{UnitKind, Unrendered};
use super::part::{Build, Chart, Part};
use super::vault::Vault;
use crate::foreign::release::Release;
use crate::model::kind::CONFIG_MAP;
use crate::model::{GroupKind, HookEvent, Manifest, ObjectId, Problems, Rendered, SetId, digest, json};
use crate::template::Options;
use crate::template::tree::{self, Tree};

#[derive(Default)]
pub struct Output {
    pub rendered: Rendered,
    /// Those of its objects that a unit may be, or refer to. They are sealed.
    pub indexed: Vec<(ObjectId, Arc<Value>)>,
    /// The variables that have a placeholder.
    pub placeholders: BTreeSet<String>,
}

pub struct Renderer<'a> {
    pub here: &'a Tree,
    pub vault: &'a Vault,
    pub options: Options,
    pub set: SetId,
}

impl Output {
    /// `namespace` is for the objects that name none.
    pub fn new(rendered: Rendered, namespace: &str, vault: &Vault) -> Self {
        let mut indexed = Vec::new();
        for manifest in &rendered.manifests {
            let kind = manifest.gvk.group_kind();
            if UnitKind::is_for_controller(&kind) || kind.is_secret() || kind == CONFIG_MAP {
                let body = vault.sealed_body(manifest, &rendered.secrets);
                let metadata = &body["metadata"];
                let namespace = metadata["namespace"].as_str().filter(|it| !it.is_empty()).unwrap_or(namespace);
                indexed.push((ObjectId::new(kind, Some(namespace), json::text(&metadata["name"])), body.into()));
            }
        }
        Self { rendered, indexed, placeholders: BTreeSet::new() }
    }
}

impl Renderer<'_> {
    pub fn render(&self, parts: &[Part]) -> Result<Output, Unrendered> {
        let mut all = Rendered::default();
        let mut placeholders = BTreeSet::new();
        for part in parts {
            let rendered = match part {
                Part::Files(tree, files) => {
                    let include = |file| json!({"path": format!("./{}", tree.name(file)), "raw": true});
                    self.template(tree, Vec::from_iter(files.iter().map(|it| include(it))), &[], &self.options)?
                }
                Part::Build(build) => self.build(build, &mut placeholders)?,
                Part::Chart(chart) => self.chart(chart)?,
                Part::Objects(objects) => self.objects(objects)?,
            };
            add(&mut all, rendered);
        }
        // Of an object that it has twice, Argo CD takes the last.
        let mut seen = BTreeSet::new();
        let id = |it: &Manifest| ObjectId {
            namespace: it.namespace.clone().or(Some(self.set.namespace.clone())),
            ..it.id()
        };
        all.manifests.reverse();
        all.manifests.retain(|manifest| manifest.hook().is_some() || seen.insert(id(manifest)));
        all.manifests.reverse();
        Ok(Output { placeholders, ..Output::new(all, &self.set.namespace, self.vault) })
    }

    fn build(&self, build: &Build, placeholders: &mut BTreeSet<String>) -> Result<Rendered, Unrendered> {
        let Build { tree, kustomization, variables, metadata, .. } = build;
        let mut objects = tree.build(kustomization)?;
        let mut files = Vec::new();
        for input in &kustomization.inputs {
            files.push(self.vault.decrypt(&tree.name(input), &tree.read(input)?, &self.options.budget)?);
        }
        self.vault.replace_ciphertexts(&mut objects, &files);
        for object in &mut objects {
            *object = variables.substitute(object, self.vault, placeholders).map_err(|why| {
                let name = json::text(&object["metadata"]["name"]);
                Unrendered::mistake(format!("cannot substitute in {} {name}: {why}", json::text(&object["kind"])))
            })?;
            add_metadata(object, metadata);
        }
        let mut rendered = self.objects(&objects)?;
        rendered.warnings.extend(files.iter().flat_map(|file| file.warnings.clone()));
        Ok(rendered)
    }

    fn chart(&self, chart: &Chart) -> Result<Rendered, Unrendered> {
        let release =
            Release { origin: Some(chart.origin.clone()), options: chart.options.clone(), ..Release::default() };
        let mut include = release.unescaped_include(|path| format!("./{}", chart.tree.name(path))).unwrap_or_default();
        include["helm"]["values"] = chart.values.clone();
        let options = Options { skips_values_schemas: chart.skips_schema, ..self.options.clone() };
        let mut rendered = self.template(&chart.tree, vec![include], &[], &options)?;
        rendered.manifests.retain(|manifest| !chart.skips_crds || !is_in_crds_folder(manifest));
        let is_test = |hook: &Manifest| hook.hook().is_some_and(|hook| hook.events == [HookEvent::Test]);
        rendered.other_hooks.retain(|hook| !chart.skips_tests || !is_test(hook));
        // Helm passes neither hooks nor those CRDs to a post-renderer.
        let is_passed = |manifest: &Manifest| manifest.hook().is_none() && !is_in_crds_folder(manifest);
        if !chart.post_renderers.is_empty() && rendered.manifests.iter().any(is_passed) {
            let passed = rendered.manifests.extract_if(.., |manifest| is_passed(manifest));
            let mut objects = Vec::from_iter(passed.map(|it| self.vault.sealed_body(&it, &rendered.secrets)));
            for kustomization in &chart.post_renderers {
                objects = tree::kustomize_objects(kustomization.clone(), &objects, &self.options.budget)?;
            }
            let mut patched = self.objects(&objects)?;
            for release in &mut rendered.releases {
                release.inputs = digest::of_json(&json!([release.inputs, chart.post_renderers]));
                for manifest in &mut patched.manifests {
                    manifest.release = Some(release.id.clone());
                }
            }
            add(&mut rendered, patched);
        }
        for manifest in rendered.manifests.iter_mut().filter(|manifest| is_passed(manifest)) {
            add_metadata(&mut manifest.body, &chart.metadata);
        }
        Ok(rendered)
    }

    fn objects(&self, objects: &[Value]) -> Result<Rendered, Problems> {
        self.template(self.here, Vec::new(), objects, &self.options)
    }

    fn template(
        &self,
        tree: &Tree,
        includes: Vec<Value>,
        objects: &[Value],
        options: &Options,
    ) -> Result<Rendered, Problems> {
        let mut secrets = Map::new();
        let includes = self.vault.spelled(&includes.into(), &mut secrets);
        let objects = Vec::from_iter(objects.iter().map(|object| self.vault.spelled(object, &mut secrets)));
        let vars = Map::from_iter(secrets.keys().map(|name| (name.clone(), json!({"secret": true}))));
        let spec = json!({"vars": vars, "include": includes});
        let header = json!({"apiVersion": "kubeplan.dev/v1", "kind": "Template", "metadata": {}, "spec": spec});
        tree.render(&Vec::from_iter([header].into_iter().chain(objects)), secrets.into(), &self.set, options)
    }
}

fn add(all: &mut Rendered, more: Rendered) {
    all.manifests.extend(more.manifests);
    all.other_hooks.extend(more.other_hooks);
    all.releases.extend(more.releases);
    all.secrets.add_all(&more.secrets);
    all.warnings.extend(more.warnings);
}

fn add_metadata(object: &mut Value, metadata: &Value) {
    for map in ["labels", "annotations"] {
        for (key, value) in json::entries(&metadata[map]) {
            json::set(object, &["metadata", map, key], value.clone());
        }
    }
}

/// Helm installs those, and neither upgrades nor deletes them.
pub fn is_in_crds_folder(manifest: &Manifest) -> bool {
    if manifest.release.is_none() || !GroupKind::of(&manifest.body).is_crd() {
        return false;
    }
    let source = manifest.origin.source();
    source.contains("/crds/") && !source.contains("/templates/")
}

/// The nearest text that a set can be called.
pub fn set_name(text: &str) -> String {
    let name = Vault::masked(text).to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    let name = Vec::from_iter(name.split('.').map(|part| part.trim_matches('-')).filter(|it| !it.is_empty())).join(".");
    if (1..=63).contains(&name.len()) {
        return name;
    }
    format!("{}{:.8}", format!("{name:.54}").trim_end_matches('.'), digest::of(text.as_bytes()))
}
