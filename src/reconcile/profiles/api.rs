//! OpenSandbox's BatchSandboxes and Pools, as far as assignment goes.

use std::collections::BTreeMap;

use crate::model::{Gvk, Live, Problem, Quantity};
use crate::reconcile::field::{self, Field, Malformed};

const API_VERSION: &str = "sandbox.opensandbox.io/v1alpha1";

/// The `poolRef` that asks for a Pool.
pub const WAITING: &str = "*";

pub type Requests = BTreeMap<String, Quantity>;

pub struct Sandbox<'a> {
    pub object: &'a Live,
    pub pool_ref: String,
    pub pod: Pod,
    /// The required node selector terms: one of them must hold in full.
    pub terms: Vec<Vec<Expression>>,
}

pub struct Pool<'a> {
    pub object: &'a Live,
    pub pod: Pod,
    pub allocated: i64,
    pub total: i64,
}

/// What matters of a pod template. An absent template reads as an empty one.
pub struct Pod {
    pub images: Vec<String>,
    pub requests: Requests,
    pub node_selector: BTreeMap<String, String>,
}

pub struct Expression {
    pub key: String,
    pub operator: String,
    pub values: Vec<String>,
}

/// Why a Pool is no candidate for anything.
pub struct Unusable {
    pub problem: Problem,
    /// The server validates no template, so this is to be expected, and fails no run.
    pub is_bad_quantity: bool,
}

impl<'a> Sandbox<'a> {
    pub fn gvk() -> Gvk {
        Gvk::new(API_VERSION, "BatchSandbox")
    }

    pub fn pool_ref(object: &Live) -> Result<String, Problem> {
        field::read(object, |root| root.at("spec.poolRef")?.text())
    }

    pub fn read(object: &'a Live) -> Result<Self, Problem> {
        field::read(object, |root| {
            let spec = root.at("spec.template.spec")?;
            let required = spec.at("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution")?;
            let terms =
                required.at("nodeSelectorTerms")?.each(|it| it.at("matchExpressions")?.each(Expression::read))?;
            Ok(Self { object, pool_ref: root.at("spec.poolRef")?.text()?, pod: Pod::read(&spec)??, terms })
        })
    }
}

impl<'a> Pool<'a> {
    pub fn gvk() -> Gvk {
        Gvk::new(API_VERSION, "Pool")
    }

    pub fn read(object: &'a Live) -> Result<Self, Unusable> {
        let pool = field::read(object, |root| {
            let allocated = root.at("status.allocated")?.integer()?.unwrap_or(0);
            let total = root.at("status.total")?.integer()?.unwrap_or(0);
            Ok(Pod::read(&root.at("spec.template.spec")?)?.map(|pod| Self { object, pod, allocated, total }))
        });
        let pool = pool.map_err(|problem| Unusable { problem, is_bad_quantity: false })?;
        pool.map_err(|quantity| Unusable { problem: quantity.of(&object.id), is_bad_quantity: true })
    }

    /// Its labels, overlaid with its node selector.
    pub fn attribute(&self, key: &str) -> Option<&str> {
        self.pod.node_selector.get(key).map(String::as_str).or(self.object.label(key))
    }
}

impl Pod {
    /// The outer error is one of shape; the inner, a quantity that cannot be parsed.
    fn read(spec: &Field) -> Result<Result<Self, Malformed>, Malformed> {
        let containers = spec.at("containers")?;
        let mut images = containers.each(|container| container.at("image")?.text())?;
        images.retain(|image| !image.is_empty());
        let node_selector = spec.at("nodeSelector")?.map(Field::text)?;
        let amounts = containers.each(|it| it.at("resources.requests")?.map(|amount| Ok(quantity(amount))))?;
        Ok(sum_by_name(amounts.into_iter().flatten()).map(|requests| Self { images, requests, node_selector }))
    }
}

fn sum_by_name(amounts: impl Iterator<Item = (String, Result<Quantity, Malformed>)>) -> Result<Requests, Malformed> {
    let mut sums = Requests::new();
    for (name, amount) in amounts {
        let amount = amount?;
        sums.entry(name).and_modify(|sum| *sum = *sum + amount).or_insert(amount);
    }
    Ok(sums)
}

fn quantity(amount: &Field) -> Result<Quantity, Malformed> {
    let parsed = if amount.is_present() { Quantity::from_json(amount.value) } else { Some(Quantity::default()) };
    parsed.ok_or_else(|| amount.malformed(format!("{} is not a quantity", amount.value)))
}

impl Expression {
    fn read(item: &Field) -> Result<Self, Malformed> {
        let key = item.at("key")?.text()?;
        let operator = item.at("operator")?.text()?;
        Ok(Self { key, operator, values: item.at("values")?.each(Field::text)? })
    }

    pub fn holds(&self, attribute: Option<&str>) -> bool {
        let is_listed = attribute.is_some_and(|attribute| self.values.iter().any(|value| value == attribute));
        let numbers = || attribute?.parse::<i64>().ok().zip(self.values.first()?.parse::<i64>().ok());
        match self.operator.as_str() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => attribute.is_some(),
            "DoesNotExist" => attribute.is_none(),
            "Gt" => numbers().is_some_and(|(attribute, bound)| attribute > bound),
            "Lt" => numbers().is_some_and(|(attribute, bound)| attribute < bound),
            _ => false,
        }
    }
}
