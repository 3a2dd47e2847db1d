//! What happens before and after the hooks of an event, and where delete hooks go.

use std::collections::HashMap;

use super::teardown;
use crate::kinds::cascade::cascades_on_delete;
use crate::kinds::{storage, workload};
use crate::model::{Hook, HookEvent};
use crate::plan::decide::{Draft, ReleaseRuns};
use crate::plan::release::record::{ReleaseProgress, ReleaseRecord};
use crate::plan::{DesiredIndex, Inputs, Operation, Phase, Plan, ReleaseKey, Step, annotations};

/// Like Helm, deletes no hook's object before the last hook of its event has succeeded. Those of Argo CD stay until
/// the run ends.
pub fn end_events(inputs: Inputs, plan: &mut Plan, releases: &ReleaseRuns) {
    let objects = inputs.desired();
    let mut phases: Vec<_> = plan.phases.iter_mut().chain(&mut plan.teardown).collect();
    let mut events = HashMap::new();
    let mut last_of_release = HashMap::new();
    let mut last_write = HashMap::new();
    for (number, phase) in phases.iter().enumerate() {
        for step in &phase.steps {
            let Operation::Apply(apply) = &step.operation else { continue };
            let release = objects[apply.desired].release_key();
            if objects[apply.desired].wave != annotations::Wave::FOUNDATION {
                last_of_release.insert(release.clone(), number);
                if step.change.hook.is_none() {
                    last_write.insert(release.clone(), number);
                }
            }
            if let Some(event) = step.change.hook.filter(|event| !event.is_sync()) {
                let (last, ids): &mut (_, Vec<_>) = events.entry((release, event)).or_default();
                *last = number;
                if apply.cleanup.on_success {
                    ids.push(step.target.id.clone());
                }
            }
        }
    }
    for ((release, event), (last, ids)) in &events {
        phases[*last].cleans_up.extend(ids.iter().cloned());
        if event.is_pre()
            && let Some(run) = releases.get(release)
        {
            let progress =
                if event.is_delete() { ReleaseProgress::PreDeleteHooksDone } else { ReleaseProgress::PreHooksDone };
            phases[*last].records.push((release.clone(), ReleaseRecord { progress, ..run.during.clone() }));
        }
    }
    let stays = |key: &ReleaseKey| !inputs.goal.is_delete() && !objects.drops(key);
    for (release, run) in releases.iter().filter(|(key, _)| **key != ReleaseKey::Set && stays(key)) {
        if run.during.has_old_annotations
            && !run.after.has_old_annotations
            && let Some(last) = last_write.get(release)
        {
            let has_pre_hook = events.keys().any(|(key, event)| key == release && event.is_pre());
            let progress = if has_pre_hook { ReleaseProgress::PreHooksDone } else { run.during.progress };
            let record = ReleaseRecord { progress, has_old_annotations: false, ..run.during.clone() };
            phases[*last].records.push((release.clone(), record));
        }
        // With --wait, it has not succeeded before its objects are ready, which only a post hook has awaited by now.
        let has_post_hook = events.keys().any(|(key, event)| key == release && !event.is_pre());
        if inputs.options.wait && !has_post_hook {
            let is_awaited = |index: &DesiredIndex| objects[*index].is_part_of(release) && !plan.members[index].is_held;
            let members = plan.members.keys().copied().filter(is_awaited);
            plan.records_once_ready.push((members.collect(), (release.clone(), run.after.clone())));
        } else if let Some(last) = last_of_release.get(release) {
            phases[*last].records.push((release.clone(), run.after.clone()));
        }
    }
}

/// Hooks run one at a time, so each first waits for those that an earlier run of its release has left running.
pub fn await_earlier_runs(inputs: Inputs, plan: &mut Plan) {
    let mut running: HashMap<_, Vec<_>> = HashMap::new();
    for found in inputs.observed.members().filter(|found| workload::can_complete(&found.live.id.kind)) {
        if let Some(release) = inputs.release_of_hook(&found.live)
            && !inputs.desired().has(&found.live.id)
            && workload::is_running(&found.live.id.kind, &found.live.body())
        {
            running.entry(release).or_default().push(found.clone());
        }
    }
    for phase in &mut plan.phases {
        for apply in phase.steps.iter().filter_map(Step::hook) {
            let release = inputs.desired()[apply.desired].release_key();
            phase.awaits_end_of.extend(running.remove(&release).unwrap_or_default());
        }
    }
}

/// The teardown with its delete hooks. Post hooks may use what other hooks have left, and need their Namespace and
/// CRDs, so those go after them.
pub fn around_teardown(inputs: Inputs, mut hooks: Vec<(DesiredIndex, Draft)>, mut pruned: Vec<Draft>) -> Vec<Phase> {
    let objects = inputs.desired();
    hooks.sort_by_cached_key(|(index, _)| (objects[*index].release_key(), objects[*index].hook_order()));
    let mut leftovers = Vec::new();
    let mut before = Vec::new();
    let mut after = Vec::new();
    for (index, Draft { step, .. }) in hooks {
        let id = &step.target.id;
        let body = &objects[index].body;
        let is_kept = annotations::keeps(body) || inputs.observed.live(id).is_some_and(annotations::is_kept);
        if !is_kept && !storage::holds_data(&id.kind, body) {
            leftovers.push(id.clone());
        }
        let phases = if step.change.hook == Some(HookEvent::PreDelete) { &mut before } else { &mut after };
        phases.push(Phase { steps: vec![step], ..Phase::default() });
    }
    if let Some(last) = after.last_mut().or(before.last_mut()) {
        last.cleans_up = leftovers;
    }
    let goes_last = |draft: &mut Draft| {
        let live = draft.step.operation.pruned();
        !after.is_empty() && live.is_some_and(|live| cascades_on_delete(&live.id.kind) || Hook::is_helm_hook(live))
    };
    let last = pruned.extract_if(.., goes_last).collect();
    let teardown = |drafts| teardown::phases(drafts, &inputs.set.namespace);
    [before, teardown(pruned), after, teardown(last)].into_iter().flatten().collect()
}
