//! The base and the branch of a preview, and the units that the branch touches.

use std::collections::BTreeSet;
use std::path::Path;

use super::root::Root;
use super::settings::{Settings, Shared};
use super::walk::{ARGO_SIGN, Installed, Node, Walk};
use crate::foreign::unit::{Part, UnitId, UnitKind};
use crate::model::{Code, Manifest, ObjectId, Problem, Problems, parallel};
use crate::template::tree::Tree;
use crate::template::{Base, Options, RootFiles, Side};

pub struct Sides {
    pub(super) base: Walk,
    pub(super) head: Walk,
    /// Why the base counts as empty.
    pub(super) base_errors: Vec<Problem>,
    pub changed_files: BTreeSet<String>,
}

impl Sides {
    /// Renders the units that the branch touches. `options` are those of the branch.
    pub fn new(settings: &Settings, options: &Options, base: &Base) -> Result<Self, Problems> {
        let here = Tree::of(options)?;
        let shared = Shared::new(settings, here.clone(), base.ignored_files())?;
        let clusters = Vec::from_iter(settings.clusters.clone());
        for path in &clusters {
            base.side_with(&clusters).admit(path)?;
        }
        let old_clusters =
            base.with_files(Vec::new(), &Options { var_files: clusters, ..options.clone() }).var_files.pop();
        let old_clusters = old_clusters.as_deref().or(settings.clusters.as_deref());
        let mut base_errors = Vec::new();
        let (root, old_root) = if options.files.iter().any(|file| base.is_outside(file)) {
            let root = read_outside(options, &shared, base)?;
            (root.clone(), root)
        } else {
            let old_options = base.options(options)?;
            if let Some(options) = &old_options {
                base.pass_on_variables(options);
            }
            let old_root = old_options.map_or(Ok(Root::default()), |old| Root::read(&Tree::of(&old)?, &old, &shared));
            let old_root = old_root.unwrap_or_else(|Problems(errors)| {
                base_errors.extend(errors.into_iter().map(|error| base.explain(error)));
                Root::default()
            });
            base.branch.inherit_secrets(&old_root.output.rendered, &Default::default());
            (Root::read(&here, options, &shared)?, old_root)
        };
        let old_options = base.with_files(Vec::new(), options);
        let old_tree = Tree::of(&old_options)?;
        let walk_base = || Walk::new(&shared, old_tree, &old_options, old_root, old_clusters, Installed::All);
        let walk_head = || Walk::new(&shared, here, options, root, settings.clusters.as_deref(), Installed::All);
        // Which variables the branch may show depends on the base.
        let has_variables = !options.vars.is_empty() || !options.var_files.is_empty();
        let (old, head) = if has_variables { (walk_base(), walk_head()) } else { parallel::both(walk_base, walk_head) };
        let old = old?;
        let mut head = head?;
        head.installed = Installed::Those(old.nodes.keys().cloned().collect());
        let mut sides = Self { base: old, head, base_errors, changed_files: base.changed_files() };
        sides.render_touched(BTreeSet::new())?;
        // Applications from a remote chart, or from another repository, may read those.
        let mut asked = BTreeSet::new();
        while !sides.unread_files().is_empty() {
            let head = &sides.head;
            let may_read = |(id, node): &(&UnitId, &Node)| {
                id.kind() == Some(UnitKind::Application) && node.notes.has_unseen_files
                    || head.mentions(node, |text| text.contains(ARGO_SIGN))
            };
            let more = BTreeSet::from_iter(head.nodes.iter().filter(may_read).map(|(id, _)| id.clone()));
            if more == asked {
                break;
            }
            asked.clone_from(&more);
            sides.render_touched(more)?;
        }
        Ok(sides)
    }

    pub fn render_all(&mut self) -> Result<(), Problem> {
        self.base.render_all()?;
        self.head.installed = Installed::Those(self.base.nodes.keys().cloned().collect());
        self.head.render_all()
    }

    /// Renders the units whose files have one of these names. Returns whether there was one.
    pub fn render_mentioning(&mut self, names: &BTreeSet<String>) -> Result<bool, Problem> {
        let head = &self.head;
        let has_name = |text: &str| names.iter().any(|name| text.contains(name));
        let found = head.nodes.iter().filter(|(_, node)| node.output.is_none() && head.mentions(node, has_name));
        let ids = BTreeSet::from_iter(found.map(|(id, _)| id.clone()));
        let is_any = !ids.is_empty();
        self.render_touched(ids).map(|()| is_any)
    }

    /// How many units there are, and how many of them have not been rendered.
    pub fn skipped(&self) -> (usize, usize) {
        (self.head.nodes.len(), self.head.nodes.values().filter(|node| node.output.is_none()).count())
    }

    /// The manifests that the branch changes, and that no unit is known to read.
    pub fn unread_files(&self) -> Vec<&String> {
        let walks = [&self.base, &self.head];
        let read = BTreeSet::from_iter(
            walks.iter().flat_map(|walk| walk.nodes.values()).flat_map(|it| it.notes.inputs.values()),
        );
        let is_unread = |name: &&String| {
            let is_manifest =
                [".yaml", ".yml", ".json", ".tpl"].iter().any(|end| name.ends_with(end)) && !name.starts_with('.');
            let is_given =
                walks.iter().flat_map(|it| &it.root.inputs).any(|it| it == "." || Path::new(name).starts_with(it));
            is_manifest && !is_given && !read.contains(name)
        };
        self.changed_files.iter().filter(is_unread).collect()
    }

    /// Nothing says which controller applies `-f`, and they do not read a folder alike.
    pub(super) fn unknown_in_root(&self) -> BTreeSet<String> {
        let mut unknown = BTreeSet::new();
        if let (Some(old), Some(new)) = (self.base.root.form, self.head.root.form)
            && old != new
        {
            unknown.insert(format!("what a controller makes of -f, which was {old} and is {new} now"));
        }
        for walk in [&self.base, &self.head] {
            for file in &walk.root.passed_over {
                let name = walk.here.name(file);
                if self.changed_files.contains(&name)
                    && !walk.nodes.values().any(|node| node.notes.inputs.contains_key(file))
                    && walk.here.read(file).map_or(true, |bytes| Part::has_objects(&bytes, &walk.options.budget))
                {
                    unknown.insert(format!("whether the controller of -f applies {name}"));
                }
            }
        }
        for name in self.changed_files.iter().filter(|name| Path::new(name).ends_with(".sourceignore")) {
            let folder = Path::new(name).with_file_name("");
            if self.head.root.inputs.iter().any(|input| Path::new(input).starts_with(&folder)) {
                unknown.insert(format!("which files of -f Flux leaves out, since {name} changes"));
            }
        }
        unknown
    }

    /// Whether a unit reads every file of `-f` that the branch changes.
    pub(super) fn reads_changes_of_root(&self, id: &UnitId) -> bool {
        let Some(node) = self.head.nodes.get(id) else { return false };
        let mut changed = self.head.root.inputs.iter().filter(|name| self.changed_files.contains(*name));
        changed.all(|name| node.notes.inputs.values().any(|input| input == name))
    }

    pub(super) fn is_touched(&self, id: &UnitId) -> bool {
        let [base, head] = [&self.base, &self.head].map(|walk| walk.nodes.get(id).map(|node| &node.fingerprint));
        base != head
    }

    /// Whether several units of the base have an object.
    pub(super) fn base_has_twice(&self, id: &ObjectId) -> bool {
        let is_it = |it: &Manifest| {
            it.name == id.name
                && it.gvk.group_kind() == id.kind
                && it.namespace.as_ref().is_none_or(|it| id.namespace.as_ref().is_none_or(|own| own == it))
        };
        let outputs = self.base.nodes.values().filter_map(Node::rendered);
        outputs.filter(|output| output.rendered.manifests.iter().any(is_it)).count() > 1
    }

    /// Renders the touched units and the `asked` ones, and then any touched units that those define.
    fn render_touched(&mut self, mut asked: BTreeSet<UnitId>) -> Result<(), Problem> {
        let mut done = BTreeSet::new();
        loop {
            asked
                .extend(self.base.nodes.keys().chain(self.head.nodes.keys()).filter(|id| self.is_touched(id)).cloned());
            if asked == done {
                return Ok(());
            }
            let Self { base, head, .. } = self;
            let (old, new) = parallel::both(|| base.render(asked.clone()), || head.render(asked.clone()));
            old.and(new)?;
            done.clone_from(&asked);
        }
    }
}

/// A root Application is often in no repository. Such a file is the job's own, and the same for both sides.
fn read_outside(options: &Options, shared: &Shared, base: &Base) -> Result<Root, Problems> {
    let options = Options { side: Side::Only, ..options.clone() };
    if options.files.iter().all(|file| base.is_outside(file) && file.is_file()) && !RootFiles::has_header(&options) {
        return Root::read(&Tree::of(&options)?, &options, shared);
    }
    let problem = Problem::new(Code::BaseUnavailable, "-f names something outside the repository, which has no base");
    Err(problem.hint("give -f either paths of the repository, or only files of manifests from elsewhere").into())
}
