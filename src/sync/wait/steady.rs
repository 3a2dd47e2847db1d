//! Watches members that are ready, and fails at the first restart or loss of readiness.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, timeout};

use super::follow::WaitEvent;
use super::ready::Readiness;
use super::tracked::Tracked;
use crate::health::Health;
use crate::health::stability::{self, Baseline, Lapse};
use crate::model::{Code, ObjectId, Problem, Problems};
use crate::sync::Fault;

/// A workload's status may arrive before that of the Pod which explains it.
const CATCH_UP: Duration = Duration::from_millis(300);

impl Readiness<'_> {
    /// Since when every member has been ready without a break. `None` if no member says.
    pub fn ready_since(&self) -> Option<Timestamp> {
        let now = self.context.cluster.now();
        let since = |one: &Tracked| {
            let is_unknown = one.has_long_running_pods() && self.pods.hidden.contains_key(&one.target.id.namespace);
            if is_unknown {
                Some(now)
            } else {
                stability::ready_since(&one.live.body(), &self.pods.of(&one.target.id), now)
            }
        };
        self.objects().filter(|one| one.health == Health::Ready).filter_map(since).max()
    }

    /// A member that is being scaled when the time is up gets `--timeout` to be ready.
    pub async fn stay_ready(&mut self, length: Duration) -> Result<(), Fault> {
        let context = self.context;
        let began = Instant::now();
        let mut baselines = HashMap::new();
        for one in self.objects().filter(|one| one.health == Health::Ready) {
            let id = &one.target.id;
            baselines.insert(id.clone(), Baseline::new(&id.kind, &one.live.body(), &self.pods.of(id)));
        }
        let mut follower = self.follower(|one| baselines.contains_key(&one.target.id) && one.has_status());
        loop {
            let is_over = began.elapsed() >= length;
            if is_over && !self.objects().any(Tracked::is_waiting) {
                return Ok(());
            }
            let deadline = began + if is_over { length + context.settings.timeout } else { length };
            let changed = match self.next(&mut follower, deadline).await? {
                WaitEvent::Saw(states) => {
                    let mut changed = Vec::new();
                    for (id, seen) in states {
                        if let Some(one) = self.tracked.get_mut(&id) {
                            one.see(seen, context, &self.pods);
                            changed.push(id);
                        }
                    }
                    changed
                }
                WaitEvent::PodsChanged(workloads) => workloads,
                WaitEvent::Deadline if is_over => return Ok(self.verdict().await.or(())?),
                WaitEvent::Tick | WaitEvent::Deadline => continue,
            };
            for id in changed {
                let Some(baseline) = baselines.get_mut(&id) else { continue };
                let Some(lapse) = self.lapse(&id, baseline) else { continue };
                let after = began.elapsed();
                let _ = timeout(CATCH_UP, self.pods.follow()).await;
                let lapse = self.lapse(&id, baseline).unwrap_or(lapse);
                return Err(self.explain(&id, lapse, after).await.into());
            }
        }
    }

    fn lapse(&self, id: &ObjectId, baseline: &mut Baseline) -> Option<Lapse> {
        let one = self.tracked.get(id)?;
        baseline.lapse(&id.kind, &one.live.body(), &one.by_status, &self.pods.of(id))
    }

    async fn explain(&mut self, id: &ObjectId, lapse: Lapse, after: Duration) -> Problems {
        let context = self.context;
        if let Some(one) = self.tracked.get_mut(id) {
            one.diagnose(context, &self.pods).await;
        }
        self.read_logs(|one| one.target.id == *id).await;
        let Some(one) = self.tracked.get(id) else { return Problems::default() };
        let (code, what, reason) = match lapse {
            Lapse::Restart(reason) => (Code::ObjectFailed, "had a restart", context.secrets.scrub(&reason)),
            Lapse::LostReadiness(reason) => (Code::NotReady, "lost its readiness", reason),
        };
        let after = humantime::format_duration(Duration::from_secs(after.as_secs()));
        let details = Vec::from_iter([reason].into_iter().chain(one.diagnosed())).join("\n");
        let problem = Problem::new(code, format!("{id} {what} {after} into the soak: {details}"));
        one.with_logs(problem.hint("fix the cause and run again")).into()
    }
}
