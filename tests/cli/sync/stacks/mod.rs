//! Stacks. Each test's is called `$NS`, so that none takes another's sets for its own.

mod charts;
mod clusters;
mod handover;
mod input;
mod losses;
mod plans;
mod previews;
mod rollback;

use super::fixtures::*;

impl Test {
    /// Writes `kubeplan.yaml`, with this `spec`.
    fn stack(&self, spec: Value) {
        let stack = object("kubeplan.dev/v1", "Stack", "$NS", json!({"spec": spec}));
        self.write("kubeplan.yaml", format!("{stack:#}"));
    }

    /// Writes `NAME.yaml`, and returns the entry of a set that has it.
    fn set(&self, name: &str, objects: &[Value]) -> Value {
        self.write(&format!("{name}.yaml"), String::from_iter(objects.iter().map(|it| format!("---\n{it:#}\n"))));
        json!({"name": name, "path": format!("{name}.yaml")})
    }
}

fn needing(set: Value, needs: &[&str]) -> Value {
    set.with(json!({"needs": needs}))
}

/// Each run of a JSON report, as `cluster/set result`.
pub fn results(report: &Value) -> Vec<String> {
    let line = |run: &Value| format!("{}/{} {}", run["clusterName"], run["setName"], run["result"]).replace('"', "");
    report["runs"].as_array().unwrap().iter().map(line).collect()
}

/// The changes of all runs, as `set: action Kind/name`.
pub fn steps(report: &Value) -> Vec<String> {
    let of_run = |run: &Value| {
        Vec::from_iter(actions(run).iter().map(|it| format!("{}: {it}", run["setName"].as_str().unwrap())))
    };
    report["runs"].as_array().unwrap().iter().flat_map(of_run).collect()
}
