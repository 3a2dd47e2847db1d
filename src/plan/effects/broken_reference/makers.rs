//! What in the template may yet create an object that is missing.

use std::collections::HashMap;

use serde_json::Value;

use crate::kinds::references;
use crate::kinds::workload::{self, Workload};
use crate::model::kind::SECRET;
use crate::model::{ObjectId, Scalar, json};
use crate::plan::desired::Desired;
use crate::plan::effects::World;

/// Who in the template may write an object that it does not have.
pub enum Writers<'a> {
    /// A Job of this plan has its name in a command.
    Job,
    Perhaps(&'a ObjectId),
    None,
}

/// The template's objects, by the words in them that may name what they make.
#[derive(Default)]
pub struct Makers<'a> {
    /// In the command of a container.
    in_commands: HashMap<String, Vec<&'a Desired>>,
    /// In the spec of a custom resource.
    in_specs: HashMap<String, Vec<&'a Desired>>,
    /// Under `spec.tls`, or as an annotation. Those name Secrets.
    in_tls: HashMap<String, Vec<&'a Desired>>,
    /// Custom resources by their own names, from which operators derive others.
    by_own_name: HashMap<&'a str, Vec<&'a Desired>>,
    /// The Jobs that run, by their namespace.
    jobs: HashMap<Option<&'a str>, Vec<&'a Desired>>,
}

impl<'a> Makers<'a> {
    pub fn new(world: &World<'a>) -> Self {
        let mut this = Self::default();
        for desired in world.inputs.desired().iter() {
            let ObjectId { kind, name, namespace } = desired.id();
            let body = &*desired.body;
            let add = |map: &mut HashMap<String, Vec<_>>, value: &Value| {
                let is_edge = |c: char| !c.is_alphanumeric() && !"-.".contains(c);
                for word in Scalar::all_in(value).iter().flat_map(|scalar| scalar.text.split(is_edge)) {
                    map.entry(word.into()).or_default().push(desired);
                }
            };
            for container in Workload(body).pod().containers() {
                add(&mut this.in_commands, &container.0["command"]);
                add(&mut this.in_commands, &container.0["args"]);
            }
            add(&mut this.in_tls, &body["spec"]["tls"]);
            for text in json::children(&body["metadata"]["annotations"]).filter_map(Value::as_str) {
                this.in_tls.entry(text.into()).or_default().push(desired);
            }
            if !kind.is_built_in() && !workload::makes_pods(kind) && !references::has_targets(kind) {
                add(&mut this.in_specs, &body["spec"]);
                this.by_own_name.entry(name).or_default().push(desired);
            }
            if kind.is_job() && world.step_of(desired.id()).is_some() {
                this.jobs.entry(namespace.as_deref()).or_default().push(desired);
            }
        }
        this
    }

    pub fn writers_of(&self, world: &World, id: &ObjectId, exists: bool) -> Writers<'a> {
        let is_beside =
            |it: &&Desired| it.id() != id && (it.id().namespace.is_none() || it.id().namespace == id.namespace);
        let can_do_without = |it: &&Desired| !references::needs(&it.body, id.namespace.as_deref()).contains(id);
        let naming = |map: &HashMap<String, Vec<&'a Desired>>| map.get(&id.name).cloned().unwrap_or_default();
        let in_commands =
            Vec::from_iter(naming(&self.in_commands).into_iter().filter(is_beside).filter(can_do_without));
        if in_commands.iter().any(|it| it.id().kind.is_job() && world.step_of(it.id()).is_some()) {
            return Writers::Job;
        }
        let name = id.name.as_str();
        let parts =
            (0..name.len()).flat_map(|start| (start + 1..=name.len()).filter_map(move |end| name.get(start..end)));
        let mut others = naming(&self.in_specs);
        if !self.by_own_name.is_empty() {
            others.extend(parts.filter_map(|part| self.by_own_name.get(part)).flatten());
        }
        if id.kind == SECRET {
            others.extend(naming(&self.in_tls));
        }
        let jobs = if id.kind == SECRET && !exists { self.jobs.get(&id.namespace.as_deref()) } else { None };
        let jobs = jobs.into_iter().flatten().copied().filter(can_do_without);
        let writer = others.into_iter().filter(is_beside).chain(in_commands).chain(jobs).next();
        writer.map_or(Writers::None, |it| Writers::Perhaps(it.id()))
    }
}
