//! The units as the sets of a Stack: their names, their order, and which has which object.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use petgraph::algo::has_path_connecting;
use petgraph::graphmap::DiGraphMap;
use serde_json::{Value, json};

use super::walk::Walk;
use crate::foreign::unit::{UnitId, UnitKind, set_name};
use crate::model::{Discovery, GroupKind, Manifest, ObjectId, Problems, Rendered, json};
use crate::plan::offline;
use crate::template::tree::Tree;
use crate::template::{GeneratedSet, GeneratedStack};

const STACK: &str = "followed";

/// Parents come before their units.
pub struct Members(pub Vec<Member>);

/// A unit on one cluster, or what `-f` names.
#[derive(Default)]
pub struct Member {
    pub id: Option<UnitId>,
    pub name: String,
    pub cluster: Option<String>,
    /// For its objects that name none, in the working tree and at the base.
    pub namespace: String,
    base_namespace: String,
    /// Its parent, and its `dependsOn`.
    after: Vec<Option<UnitId>>,
    /// `None` if it is not rendered.
    pub base: Option<Rendered>,
    pub head: Option<Rendered>,
    pub errors: Option<Problems>,
}

/// A version of an object that the branch makes, and that gives way to another. The members are named by their indexes.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct HiddenCopy {
    pub id: ObjectId,
    pub dropped: usize,
    pub kept: usize,
}

impl Member {
    /// The namespace of the object that defines it.
    pub fn home(&self) -> &str {
        self.id.as_ref().map_or(&self.namespace, UnitId::namespace)
    }

    pub fn versions(&mut self) -> impl Iterator<Item = &mut Rendered> {
        self.base.iter_mut().chain(&mut self.head)
    }
}

impl Members {
    pub fn of(base: Option<&Walk>, head: &Walk) -> Self {
        let namespace = head.root.namespace.clone();
        let root = Member {
            base: base.map(|base| base.root.output.rendered.clone()),
            head: Some(head.root.output.rendered.clone()),
            base_namespace: namespace.clone(),
            namespace,
            ..Member::default()
        };
        let mut units = BTreeMap::<_, (usize, Member)>::new();
        for (walk, is_base) in base.map(|base| (base, true)).into_iter().chain([(head, false)]) {
            for (id, node) in &walk.nodes {
                let cluster = node.unit.cluster.clone();
                let member = Member { id: Some(id.clone()), cluster: cluster.clone(), ..Member::default() };
                let (_, member) = units.entry((id, cluster)).or_insert((node.depth, member));
                member.namespace.clone_from(&node.unit.namespace);
                member.after = node.unit.needs.iter().cloned().map(Some).chain([node.parent.clone()]).collect();
                let rendered = node.rendered().map(|output| output.rendered.clone());
                if is_base {
                    member.base = rendered;
                    member.base_namespace.clone_from(&node.unit.namespace);
                } else {
                    member.head = rendered;
                }
            }
        }
        let mut units = Vec::from_iter(units.into_values());
        units.sort_by_key(|(depth, _)| *depth);
        let mut members = Self([root].into_iter().chain(units.into_iter().map(|(_, member)| member)).collect());
        members.give_names();
        members
    }

    /// Each has the name of its unit. Of namesakes, those that deploy the workloads have the shorter names.
    fn give_names(&mut self) {
        let forms = |member: &Member| {
            let Some(UnitId { object, .. }) = &member.id else { return vec!["root".into(), "root.files".into()] };
            let ObjectId { kind, namespace, name } = object;
            let kind = &kind.kind;
            let namespace = namespace.as_deref().unwrap_or_default();
            let cluster = member.cluster.as_deref().unwrap_or_default();
            let forms = [
                name.clone(),
                format!("{name}.{kind}"),
                format!("{name}.{namespace}"),
                format!("{name}.{namespace}.{kind}"),
            ];
            Vec::from_iter(
                forms.into_iter().chain([format!("{name}.{namespace}.{kind}.{cluster}")]).map(|it| set_name(&it)),
            )
        };
        let mut taken = BTreeSet::new();
        for is_leaf in [true, false] {
            let leaves = [Some(UnitKind::Application), Some(UnitKind::HelmRelease)];
            let is_next = |member: &&mut Member| leaves.contains(&member.id.as_ref().and_then(UnitId::kind)) == is_leaf;
            let mut members = Vec::from_iter(self.0.iter_mut().filter(is_next));
            let mut counts = HashMap::<_, usize>::new();
            for form in members.iter().flat_map(|member| BTreeSet::from_iter(forms(member))) {
                *counts.entry(form).or_default() += 1;
            }
            for member in &mut members {
                let forms = forms(member);
                let numbered = (2..).map(|number| set_name(&format!("{}.{number}", forms[0])));
                let mut all = forms.iter().filter(|form| counts[*form] == 1).cloned().chain(numbered);
                member.name = all.find(|name| taken.insert(name.clone())).unwrap_or_default();
            }
        }
    }

    /// Gives each object the namespace that it has in the cluster, so that the set may be in another.
    pub fn place_objects(&mut self) {
        let discovery = self.discovery();
        for Member { base, head, namespace, base_namespace, .. } in &mut self.0 {
            for (rendered, default) in [(base, &*base_namespace), (head, &*namespace)] {
                let Some(Rendered { manifests, other_hooks, .. }) = rendered else { continue };
                for manifest in manifests.iter_mut().chain(other_hooks) {
                    manifest.namespace = id_of(manifest, default, &discovery).namespace;
                    json::remove(&mut manifest.body, &["metadata", "namespace"]);
                    if let Some(namespace) = &manifest.namespace {
                        json::set(&mut manifest.body, &["metadata", "namespace"], namespace.clone().into());
                    }
                }
            }
        }
    }

    /// `-f` gives up the objects that a unit has. With `among_units`, an object that several of those have stays in one:
    /// in the first that changes it, or else in the first.
    pub fn remove_repeated(&mut self, among_units: bool) -> BTreeSet<HiddenCopy> {
        let discovery = self.discovery();
        let mut holders = HashMap::<_, BTreeMap<usize, [Option<&Value>; 2]>>::new();
        for (index, member) in self.0.iter().enumerate() {
            for (side, rendered) in [&member.base, &member.head].into_iter().enumerate() {
                for manifest in rendered.iter().flat_map(|it| &it.manifests) {
                    let id = id_of(manifest, &member.namespace, &discovery);
                    holders.entry((member.cluster.clone(), id)).or_default().entry(index).or_default()[side] =
                        Some(&manifest.body);
                }
            }
        }
        let mut repeated = BTreeSet::new();
        let mut hidden = BTreeSet::new();
        for ((_, id), holders) in holders.into_iter().filter(|(_, holders)| holders.len() > 1) {
            for side in 0..2 {
                let mut here = Vec::from_iter(holders.iter().filter(|(_, bodies)| bodies[side].is_some()));
                here.sort_by_key(|(index, [base, head])| {
                    (**index == 0, base.is_none() || head.is_none(), base == head)
                });
                let Some(((kept, [_, shown]), others)) = here.split_first() else { continue };
                for (index, [base, head]) in others.iter().filter(|(index, _)| among_units || **index == 0) {
                    repeated.insert((**index, side, id.clone()));
                    if side == 1 && head != base && head != shown {
                        hidden.insert(HiddenCopy { id: id.clone(), dropped: **index, kept: **kept });
                    }
                }
            }
        }
        for (index, Member { base, head, namespace, .. }) in self.0.iter_mut().enumerate() {
            for (side, rendered) in [base, head].into_iter().enumerate() {
                if let Some(rendered) = rendered {
                    rendered
                        .manifests
                        .retain(|it| !repeated.contains(&(index, side, id_of(it, namespace, &discovery))));
                }
            }
        }
        hidden
    }

    /// For each, those that go before it: its parent, its `dependsOn`, and those that have its Namespaces and CRDs. A
    /// controller tries again and again, so it needs no order, and what would make a circle is left out.
    pub fn needs(&self) -> Vec<BTreeSet<usize>> {
        let manifests =
            |index: usize| self.0[index].head.iter().chain(&self.0[index].base).flat_map(|it| &it.manifests);
        let mut namespaces = HashMap::new();
        let mut kinds = HashMap::new();
        for (index, member) in self.0.iter().enumerate() {
            for manifest in manifests(index) {
                if manifest.gvk.group_kind().is_namespace() {
                    namespaces.entry((&member.cluster, &*manifest.name)).or_insert(index);
                } else if manifest.gvk.group_kind().is_crd() {
                    kinds.entry((&member.cluster, GroupKind::defined_by(&manifest.body))).or_insert(index);
                }
            }
        }
        let units = HashMap::<_, _>::from_iter(
            self.0.iter().enumerate().map(|(index, it)| ((&it.cluster, it.id.as_ref().map(UnitId::to_string)), index)),
        );
        let mut edges = Vec::new();
        for (index, member) in self.0.iter().enumerate() {
            for manifest in manifests(index) {
                let namespace = manifest.namespace.as_deref().unwrap_or(&member.namespace);
                edges.extend(kinds.get(&(&member.cluster, manifest.gvk.group_kind())).map(|other| (0, index, *other)));
                edges.extend(namespaces.get(&(&member.cluster, namespace)).map(|other| (1, index, *other)));
            }
            let written =
                member.after.iter().filter_map(|id| units.get(&(&member.cluster, id.as_ref().map(UnitId::to_string))));
            edges.extend(written.map(|other| (2, index, *other)));
        }
        let mut graph = DiGraphMap::<usize, ()>::new();
        let mut needs = vec![BTreeSet::new(); self.0.len()];
        for (_, index, other) in BTreeSet::from_iter(edges) {
            graph.add_node(index);
            graph.add_node(other);
            if !has_path_connecting(&graph, other, index, None) {
                graph.add_edge(index, other, ());
                needs[index].insert(other);
            }
        }
        needs
    }

    /// It lists them all, and has those for which `version` gives objects or errors. `needs` is from [`Self::needs`].
    pub fn stack(
        &self,
        here: &Tree,
        needs: &[BTreeSet<usize>],
        namespace: impl Fn(&Member) -> &str,
        version: impl Fn(&Member) -> Option<Result<Rendered, Problems>>,
    ) -> GeneratedStack {
        let mut entries = Vec::new();
        let mut sets = Vec::new();
        for (member, needs) in self.0.iter().zip(needs) {
            let name = member.name.clone();
            let namespace = set_name(namespace(member)).replace('.', "-");
            let needs = Vec::from_iter(needs.iter().map(|index| &self.0[*index].name));
            entries.push(json!({"name": name, "namespace": namespace, "needs": needs}));
            let rendered = version(member).filter(|result| !result.as_ref().is_ok_and(|it| it.manifests.is_empty()));
            let template =
                json!({"apiVersion": "kubeplan.dev/v1", "kind": "Template", "metadata": {"name": name}, "spec": {}});
            sets.push(GeneratedSet {
                name,
                context: member.cluster.as_deref().map(set_name),
                template: rendered.is_some().then_some(template),
                rendered: rendered.map(Into::into),
                ..GeneratedSet::default()
            });
        }
        let document = json!({"apiVersion": "kubeplan.dev/v1", "kind": "Stack", "metadata": {"name": STACK}, "spec": {"sets": entries}});
        GeneratedStack { file: here.root.join(STACK), environment: None, document, sets, warnings: Vec::new() }
    }

    fn discovery(&self) -> Discovery {
        let versions = self.0.iter().flat_map(|member| member.head.iter().chain(&member.base));
        offline::discovery(&Vec::from_iter(versions.flat_map(Rendered::all)))
    }
}

fn id_of(manifest: &Manifest, default_namespace: &str, discovery: &Discovery) -> ObjectId {
    let is_namespaced = discovery.find(&manifest.gvk).is_none_or(|resource| resource.namespaced);
    let namespace = is_namespaced.then(|| manifest.namespace.as_deref().unwrap_or(default_namespace));
    ObjectId::new(manifest.gvk.group_kind(), namespace, &manifest.name)
}
