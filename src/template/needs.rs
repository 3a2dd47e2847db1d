//! The names of includes, or of a Stack's sets, and which of them wait for which.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graphmap::DiGraphMap;

use super::field::Errors;
use crate::model::limits::{Budget, Cost};
use crate::model::words::did_you_mean;
use crate::model::{Code, Location, Problem};

#[derive(Default)]
pub struct Needs {
    /// For each include, the names that it needs and where it says so.
    included: BTreeMap<String, BTreeMap<String, Location>>,
    /// The names of the includes that were switched off.
    left_out: BTreeSet<String>,
    /// The names of the includes that are modules. Those within one start with its name and a `/`.
    modules: BTreeSet<String>,
    are_sets: bool,
}

impl Needs {
    pub fn of_sets() -> Self {
        Self { are_sets: true, ..Self::default() }
    }

    pub fn add(&mut self, name: &str, needs: impl IntoIterator<Item = (String, Location)>) {
        self.included.entry(name.into()).or_default().extend(needs);
    }

    pub fn add_module(&mut self, name: &str) {
        self.modules.insert(name.into());
    }

    pub fn leave_out(&mut self, name: Option<String>) {
        self.left_out.extend(name);
    }

    /// Reports unknown names and cycles. What was switched off is not waited for.
    pub fn check(&self, errors: &Errors, budget: &Budget) -> BTreeMap<String, BTreeSet<String>> {
        let mut graph = DiGraphMap::<&str, &Location>::new();
        for (name, needs) in &self.included {
            for (needed, location) in needs.iter().filter(|(needed, _)| !self.is_left_out(needed)) {
                if self.included.contains_key(needed) {
                    graph.add_edge(name, needed, location);
                } else {
                    errors.push(self.unknown(needed, name).at(location.clone()));
                }
            }
        }
        for component in kosaraju_scc(&graph) {
            self.cut(&mut graph, &BTreeSet::from_iter(component), errors);
        }
        let mut whole = BTreeMap::<String, BTreeSet<String>>::new();
        for (name, needed, _) in graph.all_edges() {
            let cost = Cost::VALUE * self.parts(name).count() * self.parts(needed).count();
            if errors.or_report(budget.spend(cost)).is_none() {
                break;
            }
            for part in self.parts(name) {
                whole.entry(part.into()).or_default().extend(self.parts(needed).map(String::from));
            }
        }
        whole
    }

    /// Takes out the needs among names that all lead to each other, and reports one cycle of them.
    fn cut<'a>(&self, graph: &mut DiGraphMap<&'a str, &'a Location>, component: &BTreeSet<&'a str>, errors: &Errors) {
        let edges =
            component.iter().flat_map(|name| graph.edges(name)).filter(|(_, needed, _)| component.contains(needed));
        let edges = Vec::from_iter(edges.map(|(name, needed, location)| (name, needed, *location)));
        let Some(&(name, needed, location)) = edges.last() else { return };
        let within = DiGraphMap::<&str, &Location>::from_edges(&edges);
        let (_, path) = astar(&within, needed, |at| at == name, |_| 1, |_| 0).unwrap_or_default();
        errors.push(self.cycle(&format!("{name} needs {}", path.join(" needs "))).at(location.clone()));
        for (name, needed, _) in edges {
            graph.remove_edge(name, needed);
        }
    }

    /// An include, and for a module, those within it.
    fn parts<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        // `0` is the character after `/`.
        let within = self.modules.contains(name).then(|| self.included.range(format!("{name}/")..format!("{name}0")));
        within.into_iter().flatten().map(|(other, _)| other.as_str()).chain([name])
    }

    fn is_left_out(&self, name: &str) -> bool {
        self.left_out.contains(name) && !self.included.contains_key(name)
    }

    fn cycle(&self, path: &str) -> Problem {
        let problem = if self.are_sets {
            Problem::new(Code::DependencyCycle, format!("these sets form a cycle: {path}"))
        } else {
            Problem::new(Code::InvalidTemplate, format!("these includes wait for each other: {path}"))
        };
        problem.hint("remove one of these `needs`")
    }

    fn unknown(&self, name: &str, needed_by: &str) -> Problem {
        let others = self.included.keys().chain(&self.left_out).filter(|other| *other != needed_by);
        let hint = did_you_mean(name, others.map(String::as_str));
        if self.are_sets {
            let hint = hint.unwrap_or_else(|| "`needs` takes the names of other sets of this Stack".into());
            return Problem::new(Code::InvalidTemplate, format!("no set is named `{name}`")).hint(hint);
        }
        Problem::new(Code::InvalidTemplate, format!("no include is named `{name}`"))
            .hint(hint.unwrap_or_else(|| "give the include a `name`; a chart's is its release by default".into()))
    }
}
