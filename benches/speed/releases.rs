//! Many releases of a real chart, each a set of one Stack.

use serde_json::{Value, json};

use crate::Options;
use crate::cluster::{Cluster, KUBEPLAN};
use crate::measure::Sample;
use crate::parts::table;
use crate::peers::helmfile;
use crate::workload::document;

const PLAN: &str = "diff -f repository/stack.yaml --exit-code";
const PREVIEW: &str = "diff -f repository/stack.yaml --base main --exit-code";

pub fn releases(options: &Options) {
    for count in &options.releases {
        let cluster = Cluster::start(None);
        write_releases(&cluster, options, *count);
        let plain_cluster = as_plain_manifests(&cluster);
        cluster.prepare(KUBEPLAN, "sync -f repository/stack.yaml");
        let cold = |line, code| {
            cluster.empty_cache();
            cluster.measure(KUBEPLAN, line, code)
        };
        let round = |_| {
            let plans = [
                plain_cluster.measure(KUBEPLAN, "diff -f stack.yaml --exit-code", 0),
                cold(PLAN, 0),
                cluster.measure(KUBEPLAN, PLAN, 0),
                cold("diff -f repository/stack.yaml --only set:app0", 0),
                cluster.measure(helmfile(), "template -f repository/helmfile.yaml --skip-deps", 0),
            ];
            write_values(&cluster, 0, 1);
            let first = cold(PREVIEW, 3);
            // Another change, so that the one release has to be rendered.
            write_values(&cluster, 0, 2);
            let previews = [
                cluster.measure("helm", "template app repository/chart", 0),
                first,
                cluster.measure(KUBEPLAN, PREVIEW, 3),
            ];
            write_values(&cluster, 0, 0);
            [&plans[..], &previews].concat()
        };
        let rounds = Vec::from_iter((0..options.runs).map(round));
        let median = |job: usize| Sample::median(rounds.iter().map(|round| round[job]));
        let jobs = [
            ("Plan of the same objects as plain manifests", 0),
            ("Plan, with an empty cache", 0),
            ("Plan", 0),
            ("Plan with `--only`, with an empty cache", 0),
            ("`helmfile template`", 0),
            ("One `helm template`", 5),
            ("Preview of one changed release, with an empty cache", 5),
            ("Preview of one changed release", 5),
        ];
        let row = |(job, (title, unit)): (usize, (&str, usize))| {
            vec![title.into(), median(job).to_string(), format!("{:.1}×", median(job).seconds / median(unit).seconds)]
        };
        let title = format!("{count} releases (median of {})", options.runs);
        table(&title, &["Job", "Cost", "Ratio"], jobs.into_iter().enumerate().map(row));
    }
}

fn write_releases(cluster: &Cluster, options: &Options, count: usize) {
    cluster.link("original", &options.chart.as_ref().expect("--chart is missing").canonicalize().unwrap());
    let mut sets = Vec::new();
    let mut releases = Vec::new();
    for index in 0..count {
        let name = format!("app{index}");
        let include = json!({"helm": {"chart": "../chart", "valuesFiles": ["values.yaml"]}});
        cluster.write(
            &format!("repository/{name}/kubeplan.yaml"),
            &document("Template", &name, json!({"include": [include]})),
        );
        write_values(cluster, index, 0);
        sets.push(json!({"name": name, "path": name}));
        releases.push(json!({"name": name, "chart": "./chart", "values": [format!("{name}/values.yaml")]}));
    }
    cluster.write("repository/stack.yaml", &document("Stack", "releases", json!({"sets": sets})));
    cluster.write("repository/helmfile.yaml", &serde_yaml::to_string(&json!({"releases": releases})).unwrap());
    cluster.prepare("cp", "-RL original repository/chart");
    for line in ["init --initial-branch main", "add --all", "commit --message first"] {
        cluster.prepare("git", &format!("-C repository -c user.name=bench -c user.email=bench@example.com {line}"));
    }
}

/// Most charts have these two values.
fn write_values(cluster: &Cluster, index: usize, version: usize) {
    let values = json!({"podAnnotations": {"version": format!("v{version}")}, "commonAnnotations": {"version": format!("v{version}")}});
    cluster.write(&format!("repository/app{index}/values.yaml"), &format!("{values}\n"));
}

/// Another cluster, with the objects of each release as a plain set.
fn as_plain_manifests(cluster: &Cluster) -> Cluster {
    let plain = Cluster::start(None);
    let rendered: Value =
        serde_json::from_str(&cluster.prepare(KUBEPLAN, "render -f repository/stack.yaml -o json")).unwrap();
    let mut sets = Vec::new();
    for run in rendered["runs"].as_array().unwrap() {
        let name = run["setName"].as_str().unwrap();
        let objects = run["items"].as_array().unwrap().iter();
        let text = String::from_iter(objects.map(|it| format!("---\n{}", kubeplan::model::yaml::to_string(it))));
        plain.write(&format!("{name}.yaml"), &text);
        sets.push(json!({"name": name, "path": format!("{name}.yaml")}));
    }
    plain.write("stack.yaml", &document("Stack", "releases", json!({"sets": sets})));
    plain.prepare(KUBEPLAN, "sync -f stack.yaml");
    plain
}
