//! What a run is for each release: an install, an upgrade, a delete or nothing. That says which hooks run.

use json_patch::PatchOperation;

use super::state::DecisionState;
use super::verdict::{Draft, ReleaseRun, ReleaseRuns, Verdict};
use crate::kinds::cascade::cascades_on_delete;
use crate::model::{Code, Hook, HookEvent, ObjectId, PART_OF, Problem};
use crate::plan::desired::{Desired, DesiredRelease, Hold};
use crate::plan::inputs::release_label;
use crate::plan::release::record::{ReleaseKey, ReleaseProgress, ReleaseRecord};
use crate::plan::release::wanted;
use crate::plan::{Goal, JobRecord, Rollback, annotations};

/// Needs the verdicts on all ordinary objects.
pub fn decide(state: &DecisionState) -> ReleaseRuns {
    let mut runs = ReleaseRuns::new();
    for (key, desired) in &state.inputs.desired().releases {
        let stored = state.inputs.observed.release_record(key);
        let release = Release { state, key, desired, stored };
        let mut run = match state.inputs.goal {
            Goal::Delete(_) if release.is_deleted() && stored.is_some() => release.delete(),
            Goal::Delete(_) => continue,
            _ if desired.dropped.is_some() && release.is_deleted() => release.delete(),
            _ if desired.dropped.is_some() || release.is_unselected() => continue,
            Goal::Rollback(_, rollback) => release.rollback(rollback),
            Goal::Sync(_) => release.sync(),
        };
        if state.inputs.options.no_hooks {
            run.events.clear();
        }
        runs.insert(key.clone(), run);
    }
    runs
}

struct Release<'a> {
    state: &'a DecisionState<'a>,
    key: &'a ReleaseKey,
    desired: &'a DesiredRelease,
    stored: Option<&'a ReleaseRecord>,
}

impl Release<'_> {
    fn sync(&self) -> ReleaseRun {
        let wanted = self.record();
        let new_inputs = self.stored.is_some_and(|stored| stored.inputs != wanted.inputs);
        let objects_change = self.drafts().any(|draft| !only_changes_owner(draft)) || self.loses_objects(new_inputs);
        let hooks_change = match self.stored {
            // A chart may render its hooks differently once it is installed, which is no change of the user's.
            Some(stored) => stored.hooks != wanted.hooks && (new_inputs || self.desired.chart.is_none()),
            None => self.desired.chart.is_none() && !self.drafts().any(|draft| draft.adopted_from().is_some()),
        };
        let was_installed = self.stored.is_some_and(|stored| stored.installed);
        let is_install = self.stored.map_or_else(|| self.is_new(), |stored| !stored.installed);
        let progress = self.stored.map_or(ReleaseProgress::Done, |stored| stored.progress);
        if !is_install && !objects_change && !hooks_change && progress == ReleaseProgress::Done {
            let stored = self.stored.cloned().unwrap_or_else(|| ReleaseRecord { outputs: self.outputs(), ..wanted });
            let during = ReleaseRecord { installed: true, has_delete_hooks: self.desired.has_delete_hooks, ..stored };
            return ReleaseRun { during, ..ReleaseRun::default() };
        }
        let mut events = match self.key {
            ReleaseKey::Set => vec![HookEvent::PreSync, HookEvent::Sync, HookEvent::PostSync],
            _ if is_install => vec![HookEvent::PreInstall, HookEvent::PostInstall],
            _ => vec![HookEvent::PreUpgrade, HookEvent::PostUpgrade],
        };
        let resumes = progress == ReleaseProgress::PreHooksDone && !objects_change && !hooks_change && !new_inputs;
        if resumes {
            events.retain(|event| !event.is_pre());
        }
        let progress = if resumes { ReleaseProgress::PreHooksDone } else { ReleaseProgress::Begun };
        let refusal = (was_installed && self.is_new() && objects_change).then(|| {
            let message = format!("another run installed the release {} after its chart was rendered", self.key);
            Problem::new(Code::ObjectChanged, message).hint("run again, to plan afresh")
        });
        let is_pending = |hook: &Desired| hook.hold.is_some() && hook.event().is_some_and(|it| events.contains(&it));
        let is_unfinished = self.hooks().any(is_pending)
            || is_install && self.objects().any(|(desired, _)| desired.hold == Some(Hold::Absent));
        let during = ReleaseRecord { installed: !is_install, progress, outputs: self.outputs(), ..wanted };
        ReleaseRun { events, during, refusal, is_unfinished }
    }

    /// A release that had left the set comes back by its install hooks, of which the Jobs are held.
    fn rollback(&self, rollback: &Rollback) -> ReleaseRun {
        let mut wanted = self.record();
        let restored = rollback.record_before(self.key);
        if let Some(restored) = restored {
            wanted = ReleaseRecord { hook_objects: wanted.hook_objects, ..restored.clone() };
        }
        let new_inputs = self.stored.is_some_and(|stored| stored.inputs != wanted.inputs);
        let changes = self.drafts().next().is_some()
            || self.loses_objects(new_inputs)
            || self.stored.is_some_and(|stored| stored.progress != ReleaseProgress::Done);
        let was_gone = |(it, verdict): (&Desired, &Verdict)| {
            it.hold.is_some() || verdict.staying().is_none() || annotations::keeps(&it.body)
        };
        let is_back = match self.stored {
            Some(stored) => *stored == ReleaseRecord::of_leftovers(),
            None => self.objects().all(was_gone),
        };
        let events = match self.key {
            _ if !changes => Vec::new(),
            ReleaseKey::Chart(_) if is_back => vec![HookEvent::PreInstall, HookEvent::PostInstall],
            _ => vec![HookEvent::PreRollback, HookEvent::PostRollback],
        };
        let installed =
            restored.map_or_else(|| !self.is_partly_installed(rollback.was_not_installed(self.key)), |it| it.installed);
        let is_unfinished = !installed
            || restored.is_some_and(|restored| restored.progress != ReleaseProgress::Done)
            || changes && self.leaves_hook_objects();
        let progress = if changes { ReleaseProgress::Begun } else { ReleaseProgress::Done };
        let record = if changes { wanted } else { self.stored.cloned().unwrap_or(wanted) };
        ReleaseRun { events, during: ReleaseRecord { installed, progress, ..record }, refusal: None, is_unfinished }
    }

    /// Whether the next sync has to be an install after a rollback: a chart may refuse to upgrade without its Secret.
    /// An install may also make up new passwords, so a release that keeps all its objects stays installed.
    fn is_partly_installed(&self, was_not_installed: bool) -> bool {
        if self.stored.is_some_and(|stored| stored.installed) {
            return was_not_installed && self.loses_objects(true);
        }
        let is_missing = |it: &Desired| it.hold == Some(Hold::Absent) && !it.runs() && !it.id().kind.is_job();
        let is_of_install = |hook: &&Desired| hook.event().is_some_and(HookEvent::is_install);
        was_not_installed
            || self.objects().map(|(desired, _)| desired).chain(self.hooks().filter(is_of_install)).any(is_missing)
    }

    /// Whether a rollback does not restore what one of its hooks has left, so that the next sync has to run them.
    fn leaves_hook_objects(&self) -> bool {
        let all = self.state.inputs.desired();
        let is_left = |id: &ObjectId| {
            all.find(id).is_some_and(|index| all[index].hold == Some(Hold::Differs))
                || all.kept.iter().any(|(kept, _)| kept == id)
        };
        self.hooks().any(|hook| !hook.runs() && !hook.event().is_some_and(HookEvent::is_rollback) && is_left(hook.id()))
    }

    /// Whether a partial sync does nothing for it.
    fn is_unselected(&self) -> bool {
        self.state.inputs.options.is_partial()
            && self.drafts().next().is_none()
            && !self.loses_objects(false)
            && self.hooks().all(|hook| hook.hold.is_some())
    }

    /// Whether a release that is dropped really goes. Its objects may stay under another release's name, or in another set.
    fn is_deleted(&self) -> bool {
        let inputs = self.state.inputs;
        let all = inputs.desired();
        let is_shared = |id: &ObjectId| all.hooks_named(id).iter().any(|hook| all[*hook].release_key() != *self.key);
        let stays = |id: &ObjectId| !cascades_on_delete(&id.kind) && inputs.is_wanted(id);
        let can_run = |hook: &Desired| hook.hold.is_none() && !stays(hook.id()) && !is_shared(hook.id());
        !self.desired.dropped.iter().flatten().any(stays) && (inputs.goal.is_delete() || self.hooks().all(can_run))
    }

    fn delete(&self) -> ReleaseRun {
        let during = self.stored.cloned().unwrap_or(ReleaseRecord { installed: true, ..self.record() });
        let events = match during.progress {
            // What they need may be gone by now.
            ReleaseProgress::PreDeleteHooksDone => vec![HookEvent::PostDelete],
            _ => vec![HookEvent::PreDelete, HookEvent::PostDelete],
        };
        ReleaseRun { events, during, ..ReleaseRun::default() }
    }

    fn is_new(&self) -> bool {
        let is_evidence = |id: &ObjectId| !cascades_on_delete(&id.kind) && id.name != "default";
        let mut objects = self.objects().filter(|(desired, _)| is_evidence(desired.id())).peekable();
        let job_record = |hook: &Desired| self.state.inputs.observed.job_record(hook.id());
        let has_run = self.hooks().any(|hook| matches!(job_record(hook), Some(JobRecord::Ran(_))));
        match (&self.desired.chart, self.stored) {
            (Some(chart), Some(_)) => chart.is_install,
            // Rendering looked for its objects before patches could rename them.
            (Some(chart), None) => chart.is_install && objects.all(|(_, verdict)| verdict.staying().is_none()),
            (None, Some(stored)) => !stored.installed,
            (None, None) if has_run || objects.peek().is_none() => self.state.inputs.observed.inventory.is_none(),
            (None, None) => objects.all(|(_, verdict)| verdict.staying().is_none()),
        }
    }

    /// Only their labels tell which release the pruned objects came from.
    fn loses_objects(&self, new_inputs: bool) -> bool {
        let releases = &self.state.inputs.desired().releases;
        let is_chart = |name: &str| releases.keys().any(|key| matches!(key, ReleaseKey::Chart(id) if id.name == name));
        self.state.pruned.iter().map(|found| &found.live).any(|live| {
            let is_ours = match (self.key, release_label(live)) {
                (ReleaseKey::Chart(id), label) => label.map_or(new_inputs, |name| name == id.name),
                (ReleaseKey::Manifests, label) => !label.is_some_and(is_chart),
                (ReleaseKey::Set, _) => true,
            };
            is_ours && !live.is_terminating() && !Hook::is_helm_hook(live)
        })
    }

    fn record(&self) -> ReleaseRecord {
        wanted::record(self.state.inputs, self.key, self.desired)
    }

    /// Apart from the rest of the record, since a seal is slow on purpose.
    fn outputs(&self) -> Vec<String> {
        let outputs = self.desired.chart.iter().flat_map(|chart| &chart.outputs);
        outputs.map(|digest| ReleaseRecord::seal_output(self.state.inputs.set, digest)).collect()
    }

    fn hooks(&self) -> impl Iterator<Item = &Desired> {
        self.state.inputs.desired().hooks_of(self.key)
    }

    fn objects(&self) -> impl Iterator<Item = (&Desired, &Verdict)> {
        let all = self.state.inputs.desired().iter().zip(&self.state.verdicts);
        all.filter(|(desired, _)| desired.is_part_of(self.key))
            .filter_map(|(it, verdict)| Some((it, verdict.as_ref()?)))
    }

    fn drafts(&self) -> impl Iterator<Item = &Draft> {
        self.objects().filter_map(|(_, verdict)| verdict.draft())
    }
}

/// Whether all that a step does is to swap another tool's labels and annotations for ours.
fn only_changes_owner(draft: &Draft) -> bool {
    let mut edits = draft.step.change.delta.iter().flat_map(|delta| &delta.patch.0);
    let is_of_marks = |edit: &PatchOperation| {
        let is_our_label = edit.path().last().is_some_and(|key| key.decoded() == PART_OF);
        edit.path().as_str().starts_with("/metadata/") && (is_our_label || !matches!(edit, PatchOperation::Replace(_)))
    };
    draft.adopted_from().is_some() && edits.all(is_of_marks)
}
