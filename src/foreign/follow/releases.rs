//! The units as the releases of an imported Stack. It has no object that tells a controller what to deploy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Map, Value, json};

use super::members::{Member, Members};
use super::settings::Settings;
use super::walk::{Installed, Node, Walk};
use crate::foreign::unit::{Chart, Part, UnitId, UnitKind, Variables, Vault};
use crate::foreign::{Origin, Release, values};
use crate::model::words::some_of;
use crate::model::{Manifest, Problems, Rendered, json};
use crate::template::tree::Tree;
use crate::template::{Options, SetSettings, is_placeholder};

#[derive(Default)]
pub struct Releases {
    /// Each with the objects that it should render.
    pub all: Vec<(Release, Vec<Manifest>)>,
    /// What is left to do by hand.
    pub remaining: Vec<String>,
}

/// The Stack is to lie in `folder`.
pub fn releases(settings: &Settings, options: &Options, folder: &Path) -> Result<Releases, Problems> {
    let walk = Walk::whole(settings, &Options { hides_random: true, ..options.clone() }, Installed::All)?;
    let mut members = Members::of(None, &walk);
    members.remove_repeated(true);
    let mut releases = Releases::default();
    let mut indexes = BTreeMap::new();
    let mut copied = Vec::new();
    for (index, member) in members.0.iter().enumerate() {
        let Some((id, node)) = member.id.as_ref().and_then(|id| walk.nodes.get_key_value(id)) else { continue };
        let manifests = member.head.iter().flat_map(|head| &head.manifests);
        let manifests = manifests.filter(|it| !UnitKind::is_for_controller(&it.gvk.group_kind())).cloned();
        let (controller, mut own): (Vec<_>, Vec<_>) = manifests.partition(is_of_controller);
        if !controller.is_empty() {
            releases.remaining.push(format!("uninstall the controller last: {id} deploys it, and that is left out"));
            own.retain(|manifest| manifest.release.is_none());
        }
        if let Some(reason) = obstacle(node, &own) {
            releases.remaining.push(format!("add {id}, which is left out: {reason}"));
        } else if !own.is_empty()
            && let Some(rendered) = &member.head
        {
            let release = release(member, id, rendered, &own, &walk, folder)?;
            if release.origin == Some(Origin::Objects) {
                copied.push(&member.name);
            }
            indexes.insert(index, releases.all.len());
            releases.all.push((release, own));
        }
    }
    let needs = members.needs();
    for (index, position) in &indexes {
        // A set that is left out is replaced by those that it needs.
        let mut open = Vec::from_iter(&needs[*index]);
        let mut seen = BTreeSet::new();
        while let Some(needed) = open.pop() {
            match indexes.get(needed) {
                Some(other) => drop(releases.all[*position].0.needs.insert(*other)),
                None => open.extend(needs[*needed].iter().filter(|it| seen.insert(**it))),
            }
        }
    }
    if !copied.is_empty() {
        let sets = some_of(&copied);
        releases.remaining.push(format!(
            "from now on edit manifests.yaml of {sets}: it holds what the controller made of the old files"
        ));
    }
    Ok(releases)
}

/// Whether it is a part of Flux or Argo CD, which a sync of the imported Stack must not start again.
fn is_of_controller(manifest: &Manifest) -> bool {
    let label = |name: &str| json::text(&manifest.body["metadata"]["labels"][format!("app.kubernetes.io/{name}")]);
    ["flux", "argocd"].contains(&label("part-of"))
        || label("name") == "flux-operator"
        || manifest.gvk.kind == "FluxInstance"
}

/// Why a unit cannot be written as it is deployed.
fn obstacle(node: &Node, own: &[Manifest]) -> Option<String> {
    if let Some(failure) = node.failure() {
        return Some(failure.reason());
    }
    let output = node.rendered()?;
    let settings = node.unit.parts.iter().flatten().map(|part| part.settings().to_string());
    let mut texts = own.iter().map(|manifest| manifest.body.to_string()).chain(settings);
    let missing = Vec::from_iter(node.notes.placeholders.iter().chain(&output.placeholders));
    // A parent may have put one into its values.
    if !missing.is_empty() && !own.is_empty() || texts.any(|text| text.contains(Variables::UNSET)) {
        let names = if missing.is_empty() { "its variables".into() } else { some_of(&missing) };
        return Some(format!("give {names} with --var-file"));
    }
    let parts = node.unit.parts.as_deref().unwrap_or_default();
    if parts.len() > 1 && parts.iter().any(|part| matches!(part, Part::Chart(_))) {
        return Some("it has a chart among several sources".into());
    }
    node.notes.lacks_values().map(|gap| format!("sops cannot decrypt {gap}"))
}

fn release(
    member: &Member,
    id: &UnitId,
    rendered: &Rendered,
    own: &[Manifest],
    walk: &Walk,
    folder: &Path,
) -> Result<Release, Problems> {
    let vault = walk.vault();
    let node = &walk.nodes[id];
    let mut release = Release {
        name: member.name.clone(),
        namespace: Some(member.namespace.clone()),
        context: member.cluster.clone(),
        settings: SetSettings { creates_namespace: node.unit.rules.creates_namespace, ..SetSettings::default() },
        ..Release::default()
    };
    let is_whole = node.rendered().is_some_and(|output| output.rendered.manifests.len() == own.len());
    // A Template reads only its own repository.
    let may_read = |tree: &Tree| is_whole && tree.root == walk.here.root && folder.starts_with(&tree.root);
    let sealed = match node.unit.parts.as_deref().unwrap_or_default() {
        [Part::Chart(chart)] => {
            release.origin = Some(chart.origin.clone());
            release.options.clone_from(&chart.options);
            let patches = json!(patches(chart, rendered, own, walk, id)?);
            release.patch_secrets = secrets(&patches);
            release.patches = json::items(&vault.open(&patches)).to_vec();
            chart.values.clone()
        }
        [Part::Build(build)] if may_read(&build.tree) && build.is_plain() && !rendered.secrets.has_variables() => {
            release.origin = Some(Origin::Kustomization(build.kustomization.folder.clone()));
            Value::Null
        }
        [Part::Files(tree, files)] if may_read(tree) => {
            release.origin = Some(Origin::Files(files.clone()));
            Value::Null
        }
        _ => {
            release.origin = Some(Origin::Objects);
            let hidden = |manifest: &Manifest| {
                let mut body = vault.sealed_body(manifest, &rendered.secrets);
                if manifest.gvk.group_kind().is_secret() {
                    for map in ["data", "stringData"] {
                        if let Some(data) = body.get_mut(map) {
                            *data = vault.seal(vault.open(data));
                        }
                    }
                }
                body
            };
            let mut objects = Map::new();
            for manifest in own.iter().chain(&rendered.other_hooks) {
                let mut key = format!("{} {}", manifest.gvk.kind, manifest.name);
                while objects.contains_key(&key) {
                    key += " 2";
                }
                objects.insert(key, hidden(manifest));
            }
            objects.into()
        }
    };
    release.secrets = secrets(&sealed);
    release.values = vault.open(&sealed);
    if release.origin != Some(Origin::Objects) {
        release.secrets.extend(values::credentials(&release.values));
    }
    Ok(release)
}

/// The patches that turn what the chart renders into what the controller deploys.
fn patches(
    chart: &Chart,
    rendered: &Rendered,
    own: &[Manifest],
    walk: &Walk,
    id: &UnitId,
) -> Result<Vec<Value>, Problems> {
    let bare = Chart { post_renderers: Vec::new(), metadata: Value::Null, skips_crds: false, ..chart.clone() };
    let bare = walk.renderer(id).render(&[Part::Chart(bare)]).map_err(|failure| failure.problems)?.rendered;
    let mut patches = Vec::new();
    for before in &bare.manifests {
        let target = json!({"kind": before.gvk.kind, "name": before.name});
        let Some(after) = own.iter().find(|it| it.id() == before.id()) else {
            patches.push(json!({"target": target, "delete": true}));
            continue;
        };
        let [before, after] =
            [(before, &bare), (after, rendered)].map(|(it, all)| walk.vault().sealed_body(it, &all.secrets));
        if before != after {
            patches.push(json!({"target": target, "json": json_patch::diff(&before, &after)}));
        }
    }
    Ok(patches)
}

/// The JSON pointers of what is sealed, or a placeholder for what sops could not decrypt.
fn secrets(sealed: &Value) -> BTreeSet<String> {
    let is_secret = |text: &str| Vault::is_sealed(text) || is_placeholder(text);
    values::leaves(sealed)
        .into_iter()
        .filter(|leaf| is_secret(json::text(leaf.value)))
        .map(|leaf| leaf.pointer)
        .collect()
}
