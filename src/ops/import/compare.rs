//! What the original and the imported Stack render, side by side.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::foreign::helm_release::Installed;
use crate::foreign::{Release, values};
use crate::kinds::secret;
use crate::model::kind::{CRD, SECRET};
use crate::model::secret_texts::is_plain_word;
use crate::model::{Manifest, Problems, Scalar, Secrets};
use crate::ops::stack::{Scope, Selection};
use crate::template::{self, Options, RootFiles, Upgrades};

#[derive(Clone, Default)]
pub struct Objects {
    /// By the name of their set, and their own.
    bodies: BTreeMap<(String, String), Value>,
    /// They are Helm's, so what its charts have made up or looked up is in them, and their hooks and CRDs are not.
    is_recorded: bool,
}

impl Objects {
    /// How many of the `imported` are the same, and which objects are not.
    pub fn compare<'a>(&'a self, imported: &'a Self) -> (usize, Vec<&'a str>) {
        let is_unrecorded =
            |body: &Value| body["kind"] == CRD.name || !body["metadata"]["annotations"]["helm.sh/hook"].is_null();
        let mut same = 0;
        let mut differing = Vec::new();
        for key @ (_, id) in BTreeSet::from_iter(self.bodies.keys().chain(imported.bodies.keys())) {
            match [self, imported].map(|objects| objects.bodies.get(key)) {
                [None, Some(body)] if self.is_recorded && is_unrecorded(body) => {}
                [old, new] if old == new => same += 1,
                _ => differing.push(&**id),
            }
        }
        (same, differing)
    }

    pub fn add(&mut self, set: &str, namespace: &str, manifests: impl IntoIterator<Item = Manifest>) {
        for manifest in manifests {
            let id = format!(
                "{} {}/{}",
                manifest.gvk.kind,
                manifest.namespace.as_deref().unwrap_or(namespace),
                manifest.name
            );
            self.bodies.insert((set.into(), id), manifest.without_secret_fields());
        }
    }
}

/// By the contexts of the clusters; the current one has an empty name. What charts make up is the same each time.
pub fn render(options: &Options) -> Result<BTreeMap<String, Objects>, Problems> {
    let options = Options { hides_random: true, upgrades: Upgrades::All, name: None, ..options.clone() };
    let scope = Scope::offline(RootFiles::read(options)?, &Selection::default(), None)?;
    let mut all = BTreeMap::new();
    for on in &scope.clusters {
        let objects: &mut Objects =
            all.entry(if on.cluster.is_listed { on.cluster.context.clone() } else { String::new() }).or_default();
        for (_, loaded) in scope.render_selected(on) {
            let loaded = loaded?;
            objects.add(&loaded.set.name, &loaded.set.namespace, loaded.rendered.manifests);
        }
    }
    Ok(all)
}

pub fn of_records(installed: &[Installed]) -> Objects {
    let mut objects = Objects { is_recorded: true, ..Objects::default() };
    for Installed { release, manifest } in installed {
        let namespace = release.namespace.as_deref().unwrap_or_default();
        objects.add(&release.name, namespace, template::manifests(manifest.clone().into()));
    }
    objects
}

/// The JSON pointers of those of its values that go into a Secret, and that no other object shows.
pub fn only_in_secrets(release: &Release, objects: &Objects) -> BTreeSet<String> {
    let mut secrets = Secrets::default();
    let mut shown = Vec::new();
    for (_, body) in objects.bodies.iter().filter(|((set, _), _)| *set == release.name) {
        let mut body = body.clone();
        if body["kind"] == SECRET.name {
            secrets.add_object(&secret::without_addresses(body.clone()));
            body = body["metadata"].take();
        }
        shown.extend(Scalar::all_in(&body).into_iter().map(|scalar| scalar.text));
    }
    let is_secret = |text: &str| {
        let is_in = |value: &str| value == text || !is_plain_word(text) && value.contains(text);
        secrets.values().any(is_in) && !shown.iter().any(|it| it.contains(text))
    };
    let leaves = values::leaves(&release.values).into_iter();
    leaves.filter(|leaf| leaf.value.as_str().is_some_and(is_secret)).map(|leaf| leaf.pointer).collect()
}
