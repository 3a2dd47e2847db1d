//! The five jobs, as each tool does them.

use std::time::Duration;

use serde_json::json;

use crate::cluster::{Cluster, KUBEPLAN};
use crate::measure::Sample;
use crate::peers;
use crate::workload::{self, KINDS, OBJECTS_PER_APP};

const CHANGED: usize = 10;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Tool {
    Kubeplan,
    /// kubeplan, with the same objects as a chart
    Chart,
    Kubectl,
    Helm,
    Flux,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Job {
    Install,
    Plan,
    Sync,
    Change,
    Delete,
}

/// One sample of each job that a tool can do.
pub type Round = Vec<(Job, Sample)>;

impl Job {
    /// In the order in which they run.
    pub const ALL: [Self; 5] = [Self::Install, Self::Plan, Self::Sync, Self::Change, Self::Delete];

    pub fn title(self) -> &'static str {
        match self {
            Self::Install => "Install",
            Self::Plan => "Plan, nothing changed",
            Self::Sync => "Sync, nothing changed",
            Self::Change => "Sync, 10 objects changed",
            Self::Delete => "Delete",
        }
    }
}

impl Tool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Kubeplan => "kubeplan",
            Self::Chart => "kubeplan, as a chart",
            Self::Flux => "flux",
            Self::Kubectl => "kubectl",
            Self::Helm => "Helm",
        }
    }

    pub fn is_ours(self) -> bool {
        matches!(self, Self::Kubeplan | Self::Chart)
    }

    /// Every tool reads the same file, which lies where a chart needs it.
    fn command(self, job: Job) -> Option<(&'static str, &'static str)> {
        Some(match (self, job) {
            (Self::Kubeplan, Job::Plan) => (KUBEPLAN, "diff -f chart/templates --name apps --exit-code"),
            (Self::Kubeplan | Self::Chart, Job::Delete) => (KUBEPLAN, "delete --name apps"),
            (Self::Kubeplan, _) => (KUBEPLAN, "sync -f chart/templates --name apps"),
            (Self::Chart, Job::Plan) => (KUBEPLAN, "diff --exit-code"),
            (Self::Chart, _) => (KUBEPLAN, "sync"),
            (Self::Flux, Job::Plan) => {
                (peers::flux(), "diff kustomization apps --path chart/templates --kustomization-file flux.yaml")
            }
            (Self::Flux, _) => return None,
            (Self::Kubectl, Job::Plan) => ("kubectl", "diff --server-side -f chart/templates"),
            (Self::Kubectl, Job::Delete) => ("kubectl", "delete --wait=false -f chart/templates"),
            (Self::Kubectl, _) => ("kubectl", "apply --server-side -f chart/templates"),
            (Self::Helm, Job::Plan) => return None,
            (Self::Helm, Job::Install) => ("helm", "install apps ./chart"),
            (Self::Helm, Job::Delete) => ("helm", "uninstall apps"),
            (Self::Helm, _) => ("helm", "upgrade apps ./chart"),
        })
    }

    /// Does the jobs on a fresh sandbox, and checks that each was really done.
    pub fn round(self, apps: usize, latency: u64) -> Round {
        let cluster = Cluster::start((latency > 0).then(|| Duration::from_millis(latency)));
        cluster.write("chart/Chart.yaml", "{apiVersion: v2, name: apps, version: 1.0.0}");
        cluster.write(
            "kubeplan.yaml",
            &workload::document("Template", "apps", json!({"include": [{"helm": {"chart": "chart"}}]})),
        );
        if self == Self::Flux {
            cluster.write("chart/templates/apps.yaml", &workload::apps("app", apps, 0));
            peers::install_as_flux(&cluster);
        }
        let count = |arguments: &str, text: &str| cluster.prepare("kubectl", arguments).matches(text).count();
        let objects = || count(&format!("get {KINDS} -l owner=app -o name"), "\n");
        let mut round = Round::new();
        for job in Job::ALL {
            let Some((program, arguments)) = self.command(job) else { continue };
            let changed = if matches!(job, Job::Change | Job::Delete) { CHANGED.min(apps) } else { 0 };
            cluster.write("chart/templates/apps.yaml", &workload::apps("app", apps, changed));
            let sample = cluster.measure(program, arguments, 0);
            match job {
                Job::Install => assert_eq!(objects(), apps * OBJECTS_PER_APP),
                Job::Change => assert_eq!(count("get configmaps -o jsonpath={..LOG_LEVEL}", "debug"), changed),
                Job::Delete => assert_eq!(objects(), 0),
                Job::Plan | Job::Sync => {}
            }
            eprintln!("{}, {} objects, {latency} ms: {}: {sample}", self.name(), apps * OBJECTS_PER_APP, job.title());
            round.push((job, sample));
        }
        round
    }
}

/// `None` if the tool cannot do the job.
pub fn median(rounds: &[Round], job: Job) -> Option<Sample> {
    let samples: Vec<_> = rounds.iter().flatten().filter(|(done, _)| *done == job).map(|(_, sample)| *sample).collect();
    (!samples.is_empty()).then(|| Sample::median(samples))
}
