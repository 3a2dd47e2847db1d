//! Random syncs, failures, partial syncs, kills and rollbacks, against a model of the rules in `docs/history.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use super::*;
use crate::sync::properties::{rounds, seeded};

/// The value of each ConfigMap. One that is `bad` has failed.
type State = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Standing {
    SeenWorking,
    NotAwaited,
    NeverReady,
    NotGood,
}

#[derive(Debug)]
struct Revision {
    state: State,
    standing: Standing,
    is_finished: bool,
    /// The cluster has had this state.
    was_reached: bool,
    target: Option<usize>,
}

#[derive(Debug, Default)]
struct Model {
    cluster: State,
    revisions: Vec<Revision>,
}

fn works(state: &State) -> bool {
    state.values().all(|value| value != "bad")
}

impl Revision {
    fn is_good(&self) -> bool {
        matches!(self.standing, Standing::SeenWorking | Standing::NotAwaited)
    }
}

impl Model {
    /// Records a run that has yet to end. Returns whether the revision before it is good.
    fn begin(&mut self, state: &State, target: Option<usize>) -> bool {
        let mut follows_good = true;
        if let Some(latest) = self.revisions.last_mut() {
            if latest.standing == Standing::NotAwaited && !works(&self.cluster) {
                latest.standing = Standing::NeverReady;
            }
            follows_good = latest.is_good();
            let left = latest.state.clone();
            for revision in &mut self.revisions {
                if target.is_some() && revision.state == left && left != *state {
                    revision.standing = Standing::NotGood;
                }
            }
        }
        let standing = Standing::NotGood;
        self.revisions.push(Revision {
            state: state.clone(),
            standing,
            is_finished: false,
            was_reached: false,
            target,
        });
        follows_good
    }

    fn succeed(&mut self, standing: Standing) {
        let latest = self.revisions.last_mut().unwrap();
        (latest.standing, latest.is_finished, latest.was_reached) = (standing, true, true);
        self.cluster = latest.state.clone();
    }

    fn sync(&mut self, state: &State, waits: bool) {
        if *state == self.cluster {
            if works(state) && self.revisions.last().is_some_and(|it| it.state == *state && !it.is_good()) {
                self.succeed(Standing::SeenWorking);
            } else if let Some(latest) =
                self.revisions.last_mut().filter(|it| it.state == *state && waits && !works(state))
            {
                latest.standing = Standing::NotGood;
            }
            return;
        }
        self.begin(state, None);
        if waits && !works(state) {
            // A sync that fails prunes nothing.
            self.cluster.extend(state.clone());
            self.revisions.last_mut().unwrap().was_reached = self.cluster == *state;
        } else {
            self.succeed(if waits { Standing::SeenWorking } else { Standing::NotAwaited });
        }
    }

    fn sync_only_a(&mut self, value: &str) {
        let mut state = self.cluster.clone();
        state.insert("a".into(), value.into());
        if state != self.cluster {
            let follows_good = self.begin(&state, None);
            self.succeed(if follows_good { Standing::NotAwaited } else { Standing::NotGood });
        }
    }

    fn target(&self) -> Option<usize> {
        let (latest, earlier) = self.revisions.split_last()?;
        if !latest.is_finished && latest.target.is_some() {
            return latest.target;
        }
        let is_there = self.revisions.iter().rev().take_while(|it| it.state == latest.state).any(|it| it.was_reached);
        let differs = |revision: &Revision| !is_there || revision.state != latest.state;
        let good = earlier.iter().rposition(|it| differs(it) && it.is_good());
        good.or(earlier.iter().rposition(|it| differs(it) && it.standing == Standing::NeverReady))
    }
}

fn cluster(t: &Test) -> State {
    let value = |it: Value| Some((it["metadata"]["name"].as_str()?.into(), it["data"]["v"].as_str()?.into()));
    t.list("ConfigMap").into_iter().filter_map(value).collect()
}

fn declare(t: &Test, state: &State) {
    let object = |(name, value)| version(name, value).annotated("kubeplan.dev/failed-when", "data.v == 'bad'");
    t.declare(&Vec::from_iter(state.iter().map(|(name, value)| (name.as_str(), value)).map(object)));
}

/// Kills a run that has its revision: at its write of `b` if that is `early`, and at the latest before it can say how
/// it has ended.
fn kill(t: &Test, line: &str, early: bool) {
    let forwarded = Arc::new(OnceLock::new());
    let stalled = forwarded.clone();
    let mut writes = 0;
    let mut inventory_writes = 0;
    let proxy = t.proxy(move |request| {
        let path = request.path();
        inventory_writes += usize::from(request.is_write() && path.ends_with("/configmaps/kubeplan.shop"));
        let is_end = inventory_writes > 1 || path.contains("/secrets/kubeplan.shop.v");
        if request.is_write() && (is_end || early && path.ends_with("/configmaps/b")) {
            stalled.get_or_init(|| writes);
        }
        writes += usize::from(request.is_write());
        if request.is_write() && stalled.get().is_some() { Fault::Hang } else { Fault::None }
    });
    let mut run = t.kubeplan(line).kubeconfig(&proxy.kubeconfig).spawn();
    let landed = || proxy.writes().iter().filter(|write| write.status.is_some()).count();
    eventually("it stalls, and its earlier writes have landed", || forwarded.get() == Some(&landed()));
    run.signal(Signal::KILL).wait().exits(KILLED);
    t.delete("Lease/kubeplan.shop");
}

#[test]
fn the_cluster_always_equals_the_model() {
    let t = Test::new();
    let mut random = seeded(3);
    let mut model = Model::default();
    let sync = format!("{SYNC} --history 1000");
    let mut template = State::from([("a".into(), "0".into()), ("b".into(), "0".into())]);
    declare(&t, &template);
    t.run(&sync).succeeds();
    model.sync(&template, false);
    let mut played = BTreeSet::new();
    for round in 0..rounds(70) {
        let action = random.usize(..12);
        if action < 7 {
            template.insert("a".into(), random.u8(..3).to_string());
            template.insert("b".into(), random.choice(["0", "1", "2", "bad"]).unwrap().into());
            template.remove("extra");
            template.extend(random.bool().then(|| ("extra".into(), "0".into())));
            declare(&t, &template);
        }
        let step = match (action, model.target()) {
            (0, _) if template != model.cluster => {
                kill(&t, &sync, random.bool());
                model.begin(&template, None);
                model.cluster = cluster(&t);
                "killed sync"
            }
            (1, _) => {
                t.run(&format!("{sync} --only ConfigMap/a")).succeeds();
                model.sync_only_a(&template["a"]);
                "partial sync"
            }
            (..=7, _) => {
                let waits = random.bool();
                let has_failed = waits && !works(&template);
                t.run(&format!("{sync} {}", if waits { "--wait" } else { "" })).exits(has_failed.into());
                model.sync(&template, waits);
                if has_failed { "failed sync" } else { "sync" }
            }
            (_, None) => {
                t.run(&format!("{ROLLBACK} -o json")).fails().error("not-found", None);
                continue;
            }
            (_, Some(target)) => {
                let was_killed = model.revisions.last().is_some_and(|it| !it.is_finished && it.target.is_some());
                model.begin(&model.revisions[target].state.clone(), Some(target));
                if action == 8 {
                    kill(&t, ROLLBACK, random.bool());
                    model.cluster = cluster(&t);
                    "killed rollback"
                } else {
                    let report = t.run(&format!("{ROLLBACK} -o json")).succeeds().json();
                    assert_eq!(report["rollback"]["to"], target + 1, "round {round}: {model:#?}");
                    model.succeed(Standing::NotAwaited);
                    if was_killed { "finished rollback" } else { "rollback" }
                }
            }
        };
        played.insert(step);
        let good = Value::from_iter(t.history().iter().rev().map(|it| it["good"].clone()));
        let expected = Value::from_iter(model.revisions.iter().map(Revision::is_good));
        assert_eq!((cluster(&t), good), (model.cluster.clone(), expected), "round {round}, {step}: {model:#?}");
    }
    assert_eq!(played.len(), 7, "{played:?}");
}
