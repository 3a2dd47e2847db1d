//! Finds the units of one version of a repository.
//!
//! Any unit may define another, or hold its source, its variables or its values. So the walk goes in rounds until nothing
//! changes. Unless it is asked for more, it renders only the units whose files show that they may be such a one,
//! and of those that make Applications only the ones that name this repository.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::root::Root;
use super::settings::{Settings, Shared, for_units};
use crate::foreign::unit::{
    Given, Index, Notes, Output, Part, Renderer, Resolution, Rules, Unit, UnitId, UnitKind, Unrendered, Vault,
    guess_inputs, set_name,
};
use crate::foreign::{argocd, flux};
use crate::model::parallel::{self, Memo};
use crate::model::words::some_of;
use crate::model::{Code, Problem, Problems, SetId, digest, limits};
use crate::template::tree::Tree;
use crate::template::{IgnoredFiles, Options, Upgrades};

const MOST_ROUNDS: usize = 60;
/// Every Application has this text, and every object of Flux one of those.
pub const ARGO_SIGN: &str = "repoURL";
const FLUX_SIGNS: [&str; 2] = [".fluxcd.io/v", "fluxcd.controlplane.io/v"];

pub struct Walk {
    pub here: Tree,
    pub root: Root,
    pub nodes: BTreeMap<UnitId, Node>,
    pub installed: Installed,
    pub options: Options,
    shared: Arc<Shared>,
    given: Given,
    /// The units to render, whatever they hold. `None` for all.
    asked: Option<BTreeSet<UnitId>>,
    files: Memo<PathBuf, Arc<InputFile>>,
}

struct InputFile {
    digest: String,
    text: String,
}

/// The HelmReleases that are rendered as upgrades. Argo CD renders every chart as an install.
pub enum Installed {
    None,
    All,
    Those(BTreeSet<UnitId>),
}

#[derive(Clone)]
pub struct Node {
    pub unit: Unit,
    /// The unit that deploys its object. `None` for `-f`.
    pub parent: Option<UnitId>,
    pub depth: usize,
    pub notes: Notes,
    /// Equal for two versions that render the same.
    pub fingerprint: String,
    /// `None` while it has not been rendered.
    pub output: Option<Result<Arc<Output>, Unrendered>>,
    pub definition: Arc<Value>,
    /// A digest of its inputs.
    pub files: String,
}

impl Node {
    pub fn rendered(&self) -> Option<&Arc<Output>> {
        self.output.as_ref()?.as_ref().ok()
    }

    pub fn failure(&self) -> Option<&Unrendered> {
        self.output.as_ref()?.as_ref().err()
    }

    /// Whether its controller would fail too. With a placeholder there is no telling.
    pub fn is_mistaken(&self) -> bool {
        let is_missing = |(id, body): (&UnitId, &Option<_>)| body.is_none() && id.object.kind.group.is_empty();
        let has_placeholders = self.notes.looked_up.iter().any(is_missing) || self.notes.lacks_values().is_some();
        self.failure().is_some_and(|failure| failure.is_mistake) && !has_placeholders
    }
}

impl Walk {
    pub fn new(
        shared: &Arc<Shared>,
        here: Tree,
        options: &Options,
        root: Root,
        clusters: Option<&Path>,
        installed: Installed,
    ) -> Result<Self, Problem> {
        let options = for_units(options);
        let given = Given::read(&options, clusters, shared.shown.clone(), &shared.vault)?;
        let asked = Some(BTreeSet::new());
        let mut walk = Self {
            here,
            root,
            nodes: BTreeMap::new(),
            installed,
            shared: shared.clone(),
            options,
            given,
            asked,
            files: Memo::default(),
        };
        walk.settle()?;
        Ok(walk)
    }

    /// Outside a preview, with every unit rendered.
    pub fn whole(settings: &Settings, options: &Options, installed: Installed) -> Result<Self, Problems> {
        let here = Tree::of(options)?;
        let shared = Shared::new(settings, here.clone(), IgnoredFiles::default())?;
        let root = Root::read(&here, options, &shared)?;
        let mut walk = Self::new(&shared, here, options, root, settings.clusters.as_deref(), installed)?;
        walk.render_all()?;
        Ok(walk)
    }

    pub fn vault(&self) -> &Vault {
        &self.shared.vault
    }

    pub fn render(&mut self, ids: impl IntoIterator<Item = UnitId>) -> Result<(), Problem> {
        if let Some(asked) = &mut self.asked {
            asked.extend(ids);
        }
        self.settle()
    }

    pub fn render_all(&mut self) -> Result<(), Problem> {
        self.asked = None;
        self.settle()
    }

    /// Those of the units that it `covers`.
    pub fn warnings(&self, covers: impl Fn(&UnitId) -> bool) -> Vec<Problem> {
        let mut warnings = Vec::new();
        let mut placeholders = BTreeSet::new();
        for node in self.nodes.iter().filter(|(id, _)| covers(id)).map(|(_, node)| node) {
            warnings.extend(node.notes.warnings.clone());
            placeholders
                .extend(node.rendered().iter().flat_map(|it| it.placeholders.iter().chain(&node.notes.placeholders)));
        }
        if !placeholders.is_empty() {
            let message =
                format!("these are not in Git, so placeholders stand in: {}", some_of(&Vec::from_iter(placeholders)));
            warnings.push(Problem::new(Code::Unchecked, message).hint("give their values with --var-file FILE"));
        }
        warnings
    }

    fn settle(&mut self) -> Result<(), Problem> {
        let mut seen = BTreeSet::new();
        for _ in 0..MOST_ROUNDS {
            self.find_units()?;
            let state =
                Vec::from_iter(self.nodes.values().map(|node| (node.fingerprint.clone(), node.output.is_some())));
            let is_new = seen.insert(state);
            let mut wanted = self.wanted();
            // Charts are slow, and wait until their values are known.
            let is_chart = |id: &UnitId| id.kind() == Some(UnitKind::HelmRelease);
            if !wanted.iter().all(is_chart) {
                wanted.retain(|id| !is_chart(id));
            }
            for (id, output) in wanted.iter().zip(parallel::map(&wanted, |id| self.render_unit(id))) {
                self.nodes.entry(id.clone()).and_modify(|node| node.output = Some(output));
            }
            if wanted.is_empty() || !is_new && wanted.iter().all(|id| self.nodes[id].failure().is_some()) {
                return Ok(());
            }
        }
        let message = format!("the units exceed the limit of {MOST_ROUNDS} levels, or keep changing each other");
        Err(Problem::new(Code::LimitExceeded, message).hint("look for one that makes itself under a new name"))
    }

    /// Makes a node for each unit that `-f` leads to, by what has been rendered so far.
    fn find_units(&mut self) -> Result<(), Problem> {
        let mut index = Index::new();
        let mut found = BTreeMap::<UnitId, (Option<UnitId>, usize)>::new();
        let mut of_root = BTreeSet::new();
        let mut queue = vec![(None, None, &self.root.output, 0)];
        let mut next = 0;
        while let Some((owner, cluster, output, depth)) = queue.get(next).cloned() {
            next += 1;
            for (object, body) in &output.indexed {
                let id = UnitId { cluster: cluster.clone(), object: object.clone() };
                // A unit that deploys the folder of `-f` may patch what is there.
                let is_first = !index.contains_key(&id);
                if !is_first && (owner.is_none() || !of_root.remove(&id)) {
                    continue;
                }
                of_root.extend(owner.is_none().then(|| id.clone()));
                index.insert(id.clone(), body.clone());
                if id.kind().is_some() && owner.as_ref() != Some(&id) {
                    found.insert(id.clone(), (owner.clone(), depth));
                }
                if is_first
                    && let Some(node) = self.nodes.get(&id)
                    && let Some(output) = node.rendered()
                {
                    queue.push((Some(id), node.unit.cluster.clone(), output, depth + 1));
                }
            }
        }
        if found.len() >= limits::STACK_ENTRIES {
            let problem = Problem::new(Code::LimitExceeded, "there are more units than the limit of 1,000");
            return Err(problem.hint("give -f a part of them"));
        }
        let nodes = parallel::map(&Vec::from_iter(found), |(id, (parent, depth))| {
            let is_current = |node: &&Node| {
                node.definition == index[id]
                    && node.notes.looked_up.iter().all(|(other, body)| index.get(other) == body.as_ref())
            };
            let known = self
                .nodes
                .get(id)
                .filter(is_current)
                .filter(|node| node.unit.parts.is_ok() || node.notes.looked_up.is_empty());
            let node = known.cloned().unwrap_or_else(|| self.resolve(id, &index));
            (id.clone(), Node { parent: parent.clone(), depth: *depth, ..node })
        });
        self.nodes = nodes.into_iter().collect();
        Ok(())
    }

    fn resolve(&self, id: &UnitId, index: &Index) -> Node {
        let definition = index[id].clone();
        let Self { here, shared, given, options, .. } = self;
        let Shared { repositories, vault, .. } = &**shared;
        let mut resolution =
            Resolution { id, here, repositories, index, given, vault, options, notes: Notes::default() };
        let mut unit = match id.kind() {
            Some(UnitKind::Application) => argocd::application(&definition, &mut resolution),
            Some(UnitKind::ApplicationSet) => argocd::application_set(&definition, &mut resolution),
            Some(UnitKind::Kustomization) => flux::kustomization(&definition, &mut resolution),
            Some(UnitKind::HelmRelease) => flux::helm_release(&definition, &mut resolution),
            Some(UnitKind::ResourceSet) | None => Unit {
                cluster: id.cluster.clone(),
                namespace: id.namespace().into(),
                rules: Rules::default(),
                needs: Vec::new(),
                parts: Err(Unrendered::unknown("only the Flux Operator renders a ResourceSet")),
            },
        };
        if let Err(problem) = shared.ignored.refuse(here, resolution.notes.inputs.keys()) {
            unit.parts = Err(problem.into());
        }
        let settings = match &unit.parts {
            Ok(parts) => parts.iter().map(Part::settings).collect(),
            Err(_) => {
                guess_inputs(&definition, &mut resolution);
                let objects = resolution.notes.looked_up.values().flatten().chain([&definition]);
                json!(Vec::from_iter(objects.map(|it| [&it["spec"], &it["data"], &it["stringData"]])))
            }
        };
        let notes = resolution.notes;
        let files = BTreeMap::from_iter(notes.inputs.iter().map(|(path, name)| (name, self.file(path).digest.clone())));
        let files = digest::of_json(&json!(files));
        let place = json!([id.to_string(), unit.cluster, unit.namespace, unit.rules.record]);
        let fingerprint = digest::of_json(&json!([place, settings, files, notes.gaps]));
        let former =
            self.nodes.get(id).filter(|node| node.fingerprint == fingerprint).and_then(|node| node.output.clone());
        let output = unit.parts.clone().err().map(|failure| Err(self.tidy(failure))).or(former);
        Node { unit, parent: None, depth: 0, notes, fingerprint, output, definition, files }
    }

    /// Whether the settings of a unit, or one of its files, have what is looked for.
    pub fn mentions(&self, node: &Node, has: impl Fn(&str) -> bool) -> bool {
        let settings = Value::from_iter(node.unit.parts.iter().flatten().map(Part::settings));
        has(&settings.to_string()) || node.notes.inputs.keys().any(|path| has(&self.file(path).text))
    }

    /// The units to render in this round.
    fn wanted(&self) -> Vec<UnitId> {
        let referred = self.nodes.values().flat_map(|node| &node.notes.looked_up).map(|(id, _)| &id.object);
        let holders = referred.filter(|object| object.kind.group.is_empty()).map(|object| &*object.name);
        let holders = BTreeSet::from_iter(holders);
        let has =
            |node: &Node, words: &[&str]| self.mentions(node, |text| words.iter().any(|word| text.contains(word)));
        let may_hold_more = |id: &UnitId, node: &Node| {
            let names_this = || self.mentions(node, |text| self.shared.repositories.is_named_in(text));
            has(node, &FLUX_SIGNS)
                || has(node, &[ARGO_SIGN]) && (id.kind() == Some(UnitKind::ApplicationSet) || names_this())
                // A HelmRelease names the Secrets that it reads, so for one that is no sign that it makes them.
                || id.kind() != Some(UnitKind::HelmRelease) && has(node, &Vec::from_iter(holders.iter().copied()))
        };
        let is_wanted = |(id, node): &(&UnitId, &Node)| {
            node.output.is_none()
                && (self.asked.as_ref().is_none_or(|asked| asked.contains(id)) || may_hold_more(id, node))
        };
        self.nodes.iter().filter(is_wanted).map(|(id, _)| id.clone()).collect()
    }

    /// For the parts of a unit that has been found.
    pub fn renderer(&self, id: &UnitId) -> Renderer<'_> {
        let upgrades = if self.is_upgrade(id) { Upgrades::All } else { Upgrades::None };
        let set = SetId { name: set_name(&id.object.name), namespace: self.nodes[id].unit.namespace.clone() };
        Renderer { here: &self.here, vault: self.vault(), options: Options { upgrades, ..self.options.clone() }, set }
    }

    fn is_upgrade(&self, id: &UnitId) -> bool {
        id.kind() == Some(UnitKind::HelmRelease)
            && match &self.installed {
                Installed::None => false,
                Installed::All => true,
                Installed::Those(ids) => ids.contains(id),
            }
    }

    fn render_unit(&self, id: &UnitId) -> Result<Arc<Output>, Unrendered> {
        let Node { unit, fingerprint, .. } = &self.nodes[id];
        self.shared.outputs.get_or_make((fingerprint.clone(), self.is_upgrade(id)), || {
            if Vault::is_sealed(&unit.namespace) {
                return Err(Unrendered::unknown("its namespace holds a secret"));
            }
            let parts = unit.parts.as_ref().map_err(Clone::clone)?;
            self.renderer(id).render(parts).map(Arc::new).map_err(|failure| self.tidy(failure))
        })
    }

    fn file(&self, path: &Path) -> Arc<InputFile> {
        self.files.get_or_make(path.into(), || {
            // It was admitted when it was noted as an input.
            let bytes = std::fs::read(path).unwrap_or_default();
            Arc::new(InputFile { digest: digest::of(&bytes), text: String::from_utf8_lossy(&bytes).into() })
        })
    }

    /// With its files named from the root, which differs between the sides.
    fn tidy(&self, mut failure: Unrendered) -> Unrendered {
        let root = format!("{}/", self.here.root.display());
        for problem in &mut failure.problems.0 {
            problem.message = Vault::masked(&problem.message.replace(&root, ""));
            if let Some(location) = &mut problem.location {
                location.file = location.file.replace(&root, "");
            }
        }
        failure
    }
}

pub fn nothing_to_follow() -> Problem {
    let message =
        "-f names no Application, ApplicationSet, Kustomization or HelmRelease, so there is nothing to follow";
    Problem::new(Code::Unchecked, message).hint("name the folder that the controller starts from")
}
