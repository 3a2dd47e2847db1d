//! The parts of the benchmark. Each prints one table.

use std::path::PathBuf;
use std::time::Duration;

use crate::Options;
use crate::cluster::{Cluster, KUBEPLAN};
use crate::jobs::{Job, Round, Tool, median};
use crate::measure::Sample;
use crate::workload::{self, OBJECTS_PER_APP};

const CHANGES_PENDING: i32 = 3;

pub fn peers(options: &Options, latency: u64) {
    let runs = |tool: Tool| options.peer_runs.filter(|_| !tool.is_ours()).unwrap_or(options.runs);
    let mut results: Vec<(Tool, Vec<Round>)> = options.tools.iter().map(|tool| (*tool, Vec::new())).collect();
    // The tools take turns, so that a slow spell of the machine falls on all of them.
    for run in 0..runs(Tool::Kubeplan).max(runs(Tool::Helm)) {
        for (tool, rounds) in results.iter_mut().filter(|(tool, _)| run < runs(*tool)) {
            rounds.push(tool.round(options.apps, latency));
        }
    }

    let names = results.iter().map(|(tool, rounds)| format!("{} (median of {})", tool.name(), rounds.len()));
    table(
        &format!("{} objects, {latency} ms added to each round trip", options.apps * OBJECTS_PER_APP),
        &[
            "Job",
            &names.collect::<Vec<_>>().join(" | "),
            "Against kubectl or Helm",
            "Against flux",
            "The chart against Helm",
        ],
        Job::ALL.map(|job| {
            let fastest = |tools: &[Tool]| {
                let side = results.iter().filter(|(tool, _)| tools.contains(tool));
                side.filter_map(|(_, rounds)| Some(median(rounds, job)?.seconds)).reduce(f64::min)
            };
            let ratio = |ours, peers: &[Tool]| Some(format!("{:.1}×", fastest(peers)? / fastest(&[ours])?));
            let ratios = [
                ratio(Tool::Kubeplan, &[Tool::Kubectl, Tool::Helm]),
                ratio(Tool::Kubeplan, &[Tool::Flux]),
                ratio(Tool::Chart, &[Tool::Helm]),
            ];
            let cells = results.iter().map(|(_, rounds)| median(rounds, job).map(|sample| sample.to_string()));
            let cells = cells.chain(ratios).map(|cell| cell.unwrap_or("–".into()));
            [job.title().into()].into_iter().chain(cells).collect()
        }),
    );
}

pub fn scale(options: &Options) {
    let sizes = [options.apps, 10 * options.apps];
    let [small, large] = sizes.map(|apps| (0..options.runs).map(|_| Tool::Kubeplan.round(apps, 0)).collect::<Vec<_>>());
    let [few, many] = sizes.map(|apps| format!("{} objects", apps * OBJECTS_PER_APP));
    table(
        &format!("Ten times the objects (median of {})", options.runs),
        &["Job", &few, &many, "Time", "Memory"],
        Job::ALL.map(|job| {
            let (small, large) = (median(&small, job).unwrap(), median(&large, job).unwrap());
            let ratios = [large.seconds / small.seconds, large.megabytes / small.megabytes];
            let [time, memory] = ratios.map(|ratio| format!("{ratio:.1}×"));
            vec![job.title().into(), small.to_string(), large.to_string(), time, memory]
        }),
    );
}

pub fn history(options: &Options) {
    const LIMITS: [u16; 2] = [0, 10];
    let cluster = Cluster::start(Some(Duration::from_millis(30)));
    let line = |limit: u16, round: u16| {
        let name = format!("keeps-{limit}");
        cluster.write(&format!("{name}.yaml"), &workload::apps(&name, options.apps, usize::from(round % 2) * 10));
        format!("sync -f {name}.yaml --name {name} --history {limit}")
    };
    // With a full history, each sync also deletes a revision.
    for (round, limit) in (0..10).flat_map(|round| LIMITS.map(|limit| (round, limit))) {
        cluster.prepare(KUBEPLAN, &line(limit, round));
    }
    let round = |round| LIMITS.map(|limit| cluster.measure(KUBEPLAN, &line(limit, round), 0));
    let rounds: Vec<_> = (0..options.runs).map(round).collect();
    let [off, on] = [0, 1].map(|side| Sample::median(rounds.iter().map(|round| round[side])));
    table(
        &format!("Sync, 10 objects changed, 30 ms added to each round trip (median of {})", options.runs),
        &["With --history 0", "With history", "Added"],
        [vec![off.to_string(), on.to_string(), format!("{:.0}%", (on.seconds / off.seconds - 1.0) * 100.0)]],
    );
}

pub fn others(options: &Options) {
    let cluster = Cluster::start(Some(Duration::ZERO));
    let install = |name: &str| {
        cluster.write(&format!("{name}.yaml"), &workload::apps(name, options.apps, 0));
        cluster.prepare(KUBEPLAN, &format!("sync -f {name}.yaml --name {name}"));
    };
    let row = |others: usize| {
        let sample = repeat(options, || cluster.measure(KUBEPLAN, "sync -f app.yaml --name app", 0));
        vec![others.to_string(), sample.to_string(), sample.bytes.to_string()]
    };
    install("app");
    let alone = row(0);
    install("other");
    table(
        &format!("Sync, nothing changed, beside others' objects (median of {})", options.runs),
        &["Others' objects in the namespace", "kubeplan", "Bytes received, with TLS"],
        [alone, row(options.apps * OBJECTS_PER_APP)],
    );
}

pub fn kube_prometheus() -> PathBuf {
    let data = std::env::var_os("KUBEPLAN_TEST_DATA").expect("the bundle part needs KUBEPLAN_TEST_DATA");
    PathBuf::from(data).join("bundles/kube-prometheus").canonicalize().expect("no bundles/kube-prometheus there")
}

pub fn bundle(options: &Options) {
    let cluster = Cluster::start(None);
    cluster.link("bundle", &kube_prometheus());
    cluster.prepare(KUBEPLAN, "sync -f bundle --name bundle");
    let sample = repeat(options, || cluster.measure(KUBEPLAN, "diff -f bundle --name bundle --exit-code", 0));
    single(options, "Plan of kube-prometheus, nothing changed", sample);
}

pub fn value(options: &Options) {
    let cluster = Cluster::start(None);
    cluster.write("large.yaml", &workload::large_value("before"));
    cluster.prepare(KUBEPLAN, "sync -f large.yaml --name large");
    cluster.write("large.yaml", &workload::large_value("after"));
    let diff = || cluster.measure(KUBEPLAN, "diff -f large.yaml --name large --exit-code", CHANGES_PENDING);
    single(options, "Plan of a one-line change in a 1 MB value", repeat(options, diff));
}

pub fn trials(options: &Options) {
    let round = |_| {
        let cluster = Cluster::start(None);
        cluster.write("experiment.yaml", &workload::experiment(2_000));
        cluster.prepare(KUBEPLAN, "sync -f experiment.yaml --name experiment");
        let reconcile = |flags, code| cluster.measure(KUBEPLAN, &format!("reconcile experiment {flags}"), code);
        let samples = [reconcile("--dry-run --exit-code", CHANGES_PENDING), reconcile("", 0), reconcile("", 0)];
        let phases = cluster.prepare("kubectl", "get trials -o jsonpath={.items[*].status.phase}");
        assert_eq!(phases.matches("Completed").count(), 2_000);
        samples
    };
    let rounds: Vec<_> = (0..options.runs).map(round).collect();
    let jobs = ["Dry run", "Complete them all", "Again, with nothing to write"].into_iter().enumerate();
    table(
        &format!("One experiment with 2,000 observed trials (median of {})", options.runs),
        &["Job", "kubeplan"],
        jobs.map(|(job, title)| vec![title.into(), Sample::median(rounds.iter().map(|round| round[job])).to_string()]),
    );
}

/// Once, since most of its minutes are the namespace controller's.
pub fn namespaces() {
    const COUNT: usize = 500;
    let cluster = Cluster::start(None);
    cluster.write("namespaces.yaml", &workload::namespaces(COUNT));
    cluster.prepare(KUBEPLAN, "sync -f namespaces.yaml --name teams");
    let samples =
        ["--dry-run", "--timeout 20m"].map(|flag| cluster.measure(KUBEPLAN, &format!("delete --name teams {flag}"), 0));
    table(
        &format!("Delete of {COUNT} Namespaces"),
        &["Dry run", "Real run"],
        [samples.map(|it| it.to_string()).into()],
    );
}

pub fn hooks(options: &Options) {
    let cluster = Cluster::start(None);
    let row = |count: usize| {
        let sample = Sample::median((0..options.runs).map(|run| {
            let name = format!("hooks-{count}-{run}");
            cluster.write("hooks.yaml", &workload::hooks(&name, count));
            cluster.measure(KUBEPLAN, &format!("sync -f hooks.yaml --name {name}"), 0)
        }));
        let each =
            format!("{:.1} ms, {:.1} requests", sample.seconds * 1e3 / count as f64, sample.requests / count as f64);
        vec![count.to_string(), sample.to_string(), each]
    };
    table(
        &format!("Install with hooks (median of {})", options.runs),
        &["Hooks", "kubeplan", "For each hook"],
        [50, 500].map(row),
    );
}

pub fn repeat(options: &Options, measure: impl Fn() -> Sample) -> Sample {
    Sample::median((0..options.runs).map(|_| measure()).inspect(|sample| eprintln!("kubeplan: {sample}")))
}

fn single(options: &Options, title: &str, sample: Sample) {
    table(&format!("{title} (median of {})", options.runs), &["kubeplan"], [vec![sample.to_string()]]);
}

pub fn table(title: &str, head: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
    let head = head.join(" | ");
    println!("### {title}\n\n| {head} |\n|{}", "---|".repeat(head.split('|').count()));
    rows.into_iter().for_each(|row| println!("| {} |", row.join(" | ")));
    println!();
}
