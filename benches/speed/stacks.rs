//! The parts of the benchmark that are about Stacks.

use serde_json::json;

use crate::Options;
use crate::cluster::{Cluster, KUBEPLAN};
use crate::measure::Sample;
use crate::parts::{repeat, table};
use crate::peers::helmfile;
use crate::workload::{self, OBJECTS_PER_APP, document};

const CHARTS: usize = 20;
const APPS_PER_SET: usize = 5;

pub fn charts(options: &Options) {
    let (cluster, helmfile) = (Cluster::start(None), helmfile());
    let (mut sets, mut releases) = (Vec::new(), Vec::new());
    for name in (0..CHARTS).map(|index| format!("app{index}")) {
        cluster.write(
            &format!("{name}/chart/Chart.yaml"),
            &json!({"apiVersion": "v2", "name": name, "version": "1.0.0"}).to_string(),
        );
        cluster.write(
            &format!("{name}/chart/templates/app.yaml"),
            &workload::apps("x", 1, 0).replace("x-0", "a{{ .Release.Name }}"),
        );
        cluster.write(
            &format!("{name}/kubeplan.yaml"),
            &document("Template", &name, json!({"include": [{"helm": {"chart": "chart"}}]})),
        );
        sets.push(json!({"name": name, "path": name, "namespace": "ours"}));
        releases.push(json!({"name": name, "chart": format!("./{name}/chart"), "namespace": "theirs"}));
    }
    cluster.write("stack.yaml", &document("Stack", "charts", json!({"sets": sets})));
    cluster.write("helmfile.yaml", &serde_yaml::to_string(&json!({"releases": releases})).unwrap());
    cluster.prepare(KUBEPLAN, "sync -f stack.yaml --create-namespace");
    cluster.prepare(helmfile, "sync");
    let round = |_| [cluster.measure(KUBEPLAN, "sync -f stack.yaml", 0), cluster.measure(helmfile, "sync", 0)];
    let rounds: Vec<_> = (0..options.runs).map(round).collect();
    let [ours, theirs] = [0, 1].map(|side| Sample::median(rounds.iter().map(|round| round[side])));
    table(
        &format!("Sync of {CHARTS} charts of {OBJECTS_PER_APP} objects, nothing changed (median of {})", options.runs),
        &["kubeplan", "helmfile", "Ratio"],
        [vec![ours.to_string(), theirs.to_string(), format!("{:.1}×", theirs.seconds / ours.seconds)]],
    );
}

/// A Stack of so many plain sets, in each of which one object has this `version`.
fn write_sets(cluster: &Cluster, count: usize, version: u16) {
    let mut sets = Vec::new();
    for name in (0..count).map(|index| format!("set{index}")) {
        let marker = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"v": version.to_string()}});
        cluster.write(&format!("{name}.yaml"), &format!("{}\n---\n{marker}\n", workload::apps(&name, APPS_PER_SET, 0)));
        sets.push(json!({"name": name, "path": format!("{name}.yaml")}));
    }
    cluster.write("stack.yaml", &document("Stack", "sets", json!({"sets": sets})));
}

fn with_sets(count: usize) -> Cluster {
    let cluster = Cluster::start(None);
    write_sets(&cluster, count, 0);
    cluster.prepare(KUBEPLAN, "sync -f stack.yaml");
    cluster
}

pub fn changes(options: &Options) {
    let sync_of = |count: usize| {
        let cluster = with_sets(count);
        Sample::median((1..=options.runs).map(|version| {
            write_sets(&cluster, count, version);
            cluster.measure(KUBEPLAN, "sync -f stack.yaml", 0)
        }))
    };
    let [few, many] = [20, 200].map(sync_of);
    table(
        &format!("Sync of sets with one change each (median of {})", options.runs),
        &["20 sets", "200 sets", "Requests"],
        [vec![few.to_string(), many.to_string(), format!("{:.1}×", many.requests / few.requests)]],
    );
}

pub fn sets(options: &Options) {
    let plan_of = |count: usize| {
        let cluster = with_sets(count);
        repeat(options, || cluster.measure(KUBEPLAN, "diff -f stack.yaml --exit-code", 0))
    };
    let [few, many] = [20, 200].map(plan_of);
    table(
        &format!(
            "Plan of sets of {} objects, nothing changed (median of {})",
            APPS_PER_SET * OBJECTS_PER_APP + 1,
            options.runs
        ),
        &["20 sets", "200 sets", "Time"],
        [vec![few.to_string(), many.to_string(), format!("{:.1}×", many.seconds / few.seconds)]],
    );
}
