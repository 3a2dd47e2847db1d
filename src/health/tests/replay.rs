//! Verdicts on what real controllers and a real kubelet have written, change by change. The tests in
//! `tests/cli/real_pods/` make the recordings.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::*;
use crate::health::cause::Cause;
use crate::health::stability::{Baseline, Lapse, PodState};
use crate::kinds::controller;
use crate::model::kind::{POD, REPLICA_SET};
use crate::model::{Live, ObjectId};

/// The namespace after one change. It has one workload.
#[derive(Clone)]
struct Moment {
    now: Timestamp,
    workload: Live,
    replica_sets: Vec<Live>,
    pods: Vec<Live>,
}

fn replay(name: &str) -> Vec<Moment> {
    let path = format!("{}/src/health/tests/recordings/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let mut objects = BTreeMap::<ObjectId, Live>::new();
    let mut now = Timestamp::MIN;
    let mut moments = Vec::new();
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let change: Value = line.parse().unwrap();
        now = now.max(change["at"].as_str().unwrap().parse().unwrap());
        let live = Live::from_json(&change["object"]);
        if change["isGone"] == true {
            objects.remove(&live.id);
        } else {
            objects.insert(live.id.clone(), live);
        }
        let of_kind = |kind| objects.values().filter(|it| it.id.kind == kind).cloned().collect();
        let workload = objects.values().find(|it| it.meta.owner_references.is_empty()).unwrap().clone();
        moments.push(Moment { now, workload, replica_sets: of_kind(REPLICA_SET), pods: of_kind(POD) });
    }
    moments
}

/// From the first of them that fits. There must be one.
#[track_caller]
fn since(moments: &[Moment], fits: impl Fn(&Moment) -> bool) -> &[Moment] {
    &moments[moments.iter().position(fits).expect("the recording has no such moment")..]
}

impl Moment {
    fn generation(&self) -> i64 {
        self.workload.meta.generation.unwrap()
    }

    fn by_status(&self) -> Health {
        let body = self.workload.body();
        let is_own_deadline = cause::is_own_deadline(&body, &self.replica_sets);
        health(&self.workload.id.kind, &body, Expectation { is_own_deadline, ..Expectation::default() }, self.now)
    }

    fn with_pods<T>(&self, judge: impl FnOnce(&[&PodState]) -> T) -> T {
        let states = Vec::from_iter(self.pods.iter().cloned().map(PodState::new));
        judge(&Vec::from_iter(&states))
    }

    fn health(&self) -> Health {
        self.with_pods(|pods| stability::with_pods(self.by_status(), &self.workload, pods, self.now))
    }

    fn cause(&self) -> Option<Cause<'_>> {
        cause::of(&self.workload, &self.pods, &self.replica_sets, self.now)
    }

    fn has_crash(&self) -> bool {
        self.pods.iter().any(|pod| !pod.is_terminating() && pod.mentions(r#""terminated""#))
    }

    fn later(&self, seconds: i64) -> Self {
        Self { now: self.now + SignedDuration::from_secs(seconds), ..self.clone() }
    }
}

#[test]
fn a_progress_deadline_fails_its_own_rollout_and_not_the_return_from_it() {
    let all = replay("return");
    let failed = &since(&all, |it| word(&it.health()) == "failed")[0];
    assert_eq!(failed.generation(), 2);
    assert!(failed.cause().is_some_and(|cause| !cause.is_old && cause.text.starts_with("Error (exit code 3)")));
    let back = since(&all, |it| it.generation() == 3);
    let is_misleading = |it: &Moment| {
        let body = it.workload.body();
        body["status"]["observedGeneration"] == 3 && cause::passed_deadline(&body).is_some()
    };
    assert!(back.iter().any(is_misleading));
    let mut words = Vec::from_iter(back.iter().map(|it| word(&it.health())));
    words.dedup();
    assert_eq!(words, ["pending", "ready"]);
}

#[test]
fn a_crash_loop_is_never_ready_although_its_deployment_says_so_between_crashes() {
    let all = replay("crash-loop");
    let last = all.last().unwrap().generation();
    let looping = since(&all, |it| it.generation() == last && it.has_crash());
    assert!(looping.iter().any(|it| it.by_status() == Health::Ready));
    assert!(looping.iter().all(|it| word(&it.health()) == "pending"));
}

#[test]
fn a_pod_that_has_restarted_is_ready_once_it_has_outlived_its_last_run() {
    let last = replay("restart").pop().unwrap();
    assert_eq!([0, 12, 18].map(|seconds| word(&last.later(seconds).health())), ["pending", "pending", "ready"]);
    let mention = |seconds| last.with_pods(|pods| stability::recent_restart(pods, last.later(seconds).now));
    assert!(mention(600).unwrap().contains("has restarted once, after Error (exit code 7), and has been up for 10m"));
    assert_eq!(mention(4000), None);
    // The time before the restart does not count towards a soak.
    let up_since = last.with_pods(|pods| stability::ready_since(&last.workload.body(), pods, Timestamp::MAX));
    assert!(up_since.unwrap() >= last.now - SignedDuration::from_secs(2));
}

#[test]
fn the_cause_is_the_same_all_through_a_crash_loop() {
    for (name, container, start, detail) in [
        ("out-of-memory", "main", "OOMKilled (exit code 137) in container main of Pod shop/web-", ""),
        ("no-such-file", "main", "StartError (exit code 128) in container main", "/bin/absent: no such file"),
        ("sidecar", "proxy", "Error (exit code 4) in container proxy", ""),
        ("job", "main", "Error (exit code 2) in container main", ""),
    ] {
        for moment in since(&replay(name), Moment::has_crash) {
            let Cause { text, suspect, .. } = moment.cause().unwrap();
            assert!(text.starts_with(start) && text.contains(detail), "{name}: {text}");
            assert_eq!(suspect.unwrap().container.name, container, "{name}");
        }
    }
}

#[test]
fn a_soak_fails_at_a_restart_or_a_failed_probe() {
    for (name, expected) in [("restart", "has restarted once, after Error (exit code 7)"), ("unready", "lost")] {
        let all = replay(name);
        let soaked = since(&all, |it| it.health() == Health::Ready);
        let kind = &soaked[0].workload.id.kind;
        let mut baseline = soaked[0].with_pods(|pods| Baseline::new(kind, &soaked[0].workload.body(), pods));
        let lapse = |it: &Moment| it.with_pods(|pods| baseline.lapse(kind, &it.workload.body(), &it.by_status(), pods));
        match soaked.iter().find_map(lapse) {
            Some(Lapse::Restart(text)) => assert!(text.ends_with(expected), "{name}: {text}"),
            Some(Lapse::LostReadiness(_)) => assert_eq!(expected, "lost", "{name}"),
            None => panic!("{name} has passed"),
        }
    }
}

#[test]
fn only_the_pod_of_the_bad_revision_holds_up_the_fix_of_a_stateful_set() {
    let all = replay("stuck");
    let fixed = &since(&all, |it| it.workload.body()["status"]["observedGeneration"] == 3)[0];
    let stuck = fixed.pods.iter().filter(|pod| controller::is_stuck_pod(&fixed.workload.body(), pod));
    assert_eq!(Vec::from_iter(stuck.map(|pod| &pod.id.name)), ["web-1"]);
    assert!(fixed.cause().is_some_and(|cause| cause.is_old && cause.text.contains("the old Pod shop/web-1")));
    assert_eq!(all.last().unwrap().health(), Health::Ready);
}
