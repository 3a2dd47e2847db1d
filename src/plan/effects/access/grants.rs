//! Who may do what, by the cluster's roles and bindings. Each list is indexed once for a plan.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use serde_json::Value;

use crate::kinds::rbac::{self, Permission, Subject};
use crate::model::kind::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE_BINDING};
use crate::model::{KindRef, Live, ObjectId, Selector, json};
use crate::plan::effects::World;
use crate::plan::effects::world::Unreadable;

pub type Permissions = BTreeSet<Permission>;

/// The kind and the namespace of a list.
type Scope = (&'static str, Option<String>);

pub struct Grants<'w, 'a> {
    pub world: &'w World<'a>,
    bindings: RefCell<HashMap<Scope, Rc<Bindings<'a>>>>,
    cluster_roles: OnceCell<Result<ClusterRoles, Unreadable>>,
}

#[derive(Default)]
struct Bindings<'a> {
    by_role: HashMap<ObjectId, Vec<&'a Live>>,
    roles_by_subject: BTreeMap<Subject, BTreeSet<ObjectId>>,
}

/// As they are afterwards.
struct ClusterRoles {
    all: BTreeMap<ObjectId, Value>,
    aggregated: Vec<ObjectId>,
}

impl<'w, 'a> Grants<'w, 'a> {
    pub fn new(world: &'w World<'a>) -> Self {
        Self { world, bindings: RefCell::default(), cluster_roles: OnceCell::new() }
    }

    /// What a subject may do now in a namespace, or everywhere, as far as can be read.
    pub fn held_by(&self, subject: &Subject, namespace: Option<&str>) -> Permissions {
        let mut visible = vec![self.bindings(CLUSTER_ROLE_BINDING, None)];
        if namespace.is_some() {
            visible.push(self.bindings(ROLE_BINDING, namespace));
        }
        let roles = visible.iter().flatten().filter_map(|bindings| bindings.roles_by_subject.get(subject)).flatten();
        roles.filter_map(|id| self.world.before(id).ok().flatten()).flat_map(|role| Permission::all_in(&role)).collect()
    }

    /// `roles` are Roles of this namespace, or else ClusterRoles.
    pub fn bindings_of(
        &self,
        roles: &BTreeSet<ObjectId>,
        namespace: Option<&str>,
    ) -> Result<Vec<&'a Live>, Unreadable> {
        let mut lists = vec![self.bindings(ROLE_BINDING, namespace)];
        if namespace.is_none() {
            lists.push(self.bindings(CLUSTER_ROLE_BINDING, None));
        }
        let mut found = Vec::new();
        for bindings in lists {
            let bindings = bindings?;
            found.extend(roles.iter().filter_map(|role| bindings.by_role.get(role)).flatten());
        }
        Ok(found)
    }

    fn bindings(&self, kind: KindRef<'static>, namespace: Option<&str>) -> Result<Rc<Bindings<'a>>, Unreadable> {
        let listed = self.world.list(kind, namespace)?;
        let index = || {
            let mut bindings = Bindings::default();
            for live in listed {
                let body = live.body();
                let role = rbac::role_of(&live.id, &body);
                for subject in rbac::subjects(&live.id, &body) {
                    bindings.roles_by_subject.entry(subject).or_default().insert(role.clone());
                }
                bindings.by_role.entry(role).or_default().push(live);
            }
            Rc::new(bindings)
        };
        Ok(self.bindings.borrow_mut().entry((kind.name, namespace.map(String::from))).or_insert_with(index).clone())
    }

    /// `seen` holds the roles on the way here, since aggregation can go in a circle.
    pub fn permissions_after(&self, id: &ObjectId, seen: &mut Vec<ObjectId>) -> Result<Permissions, Unreadable> {
        let role = match self.world.after(id)? {
            Some(role) if !seen.contains(id) => role,
            _ => return Ok(Permissions::new()),
        };
        seen.push(id.clone());
        if !rbac::is_aggregated(&id.kind, &role) {
            return Ok(Permission::all_in(&role));
        }
        let mut all = Permissions::new();
        for (other, body) in &self.cluster_roles()?.all {
            if aggregates(&role, body) {
                all.extend(self.permissions_after(other, seen)?);
            }
        }
        Ok(all)
    }

    /// The ClusterRoles that get the rules of this one, directly or not.
    pub fn aggregating(&self, id: &ObjectId) -> Result<BTreeSet<ObjectId>, Unreadable> {
        let ClusterRoles { all, aggregated } = self.cluster_roles()?;
        let mut found = BTreeSet::new();
        let mut open = vec![id];
        while let Some(part) = open.pop().and_then(|id| all.get(id)) {
            let wholes = aggregated.iter().filter(|whole| aggregates(&all[*whole], part));
            open.extend(wholes.filter(|whole| found.insert((*whole).clone())));
        }
        Ok(found)
    }

    fn cluster_roles(&self) -> Result<&ClusterRoles, Unreadable> {
        let read = || {
            let listed = self.world.list(CLUSTER_ROLE, None)?;
            let mut all = BTreeMap::from_iter(listed.iter().map(|live| (live.id.clone(), live.body())));
            for it in self.world.transitions(|kind| *kind == CLUSTER_ROLE) {
                all.remove(&it.step.target.id);
                all.extend(it.after.map(|after| (it.step.target.id.clone(), after)));
            }
            let aggregated =
                all.iter().filter(|(id, role)| rbac::is_aggregated(&id.kind, role)).map(|(id, _)| id.clone());
            Ok(ClusterRoles { aggregated: aggregated.collect(), all })
        };
        self.cluster_roles.get_or_init(read).as_ref().map_err(Unreadable::clone)
    }
}

fn aggregates(whole: &Value, part: &Value) -> bool {
    let selectors = json::items(&whole["aggregationRule"]["clusterRoleSelectors"]).iter();
    selectors
        .filter_map(|selector| Selector::from_json(selector).ok())
        .any(|selector| selector.matches(&json::labels(part)))
}
