//! Tells the life cycle of each release what the plan does to it. That says which hooks run.

use super::state::DecisionState;
use super::verdict::{Draft, ReleaseRuns, Verdict};
use crate::kinds::cascade::cascades_on_delete;
use crate::model::{Hook, HookEvent, Note, ObjectId};
use crate::plan::desired::{Desired, DesiredRelease, Hold};
use crate::plan::inputs::release_label;
use crate::plan::release::life_cycle::{self, Aim, Changes, shows_install};
use crate::plan::release::record::ReleaseKey;
use crate::plan::release::wanted;
use crate::plan::{Goal, JobRecord};

/// Needs the verdicts on all ordinary objects.
pub fn decide(state: &DecisionState) -> ReleaseRuns {
    let inputs = state.inputs;
    let mut runs = ReleaseRuns::new();
    for (key, desired) in &inputs.desired().releases {
        let stored = inputs.observed.release_record(key);
        let release = Release { state, key, desired };
        let changes = release.changes();
        let aim = match inputs.goal {
            Goal::Delete(_) if release.is_deleted() && stored.is_some() => Aim::Delete,
            Goal::Test(_) if stored.is_some() || desired.chart.is_none() => Aim::Test,
            Goal::Delete(_) | Goal::Test(_) => continue,
            _ if desired.dropped.is_some() && release.is_deleted() => Aim::Delete,
            _ if desired.dropped.is_some() || release.is_unselected(&changes) => continue,
            Goal::Rollback(_, rollback) => Aim::Rollback {
                restored: rollback.record_before(key),
                was_not_installed: rollback.was_not_installed(key),
            },
            Goal::Sync(_) => Aim::Sync,
        };
        runs.insert(
            key.clone(),
            life_cycle::transition(key, stored, wanted::record(inputs, key, desired), aim, &changes),
        );
    }
    runs
}

struct Release<'a> {
    state: &'a DecisionState<'a>,
    key: &'a ReleaseKey,
    desired: &'a DesiredRelease,
}

impl Release<'_> {
    fn changes(&self) -> Changes {
        let is_rollback = self.state.inputs.goal.is_rollback();
        let mut needed = Vec::from_iter(self.objects().map(|(desired, _)| desired));
        // A rollback runs no Job, and an install hook is there only for a release that comes back.
        if is_rollback {
            needed.extend(self.hooks().filter(|hook| hook.event().is_some_and(HookEvent::is_install)));
            needed.retain(|it| !it.runs() && !it.id().kind.is_job());
        }
        let pruned = self.pruned();
        Changes {
            exists: self.exists(),
            adopts: self.drafts().any(|draft| draft.adopted_from().is_some()),
            writes: self.drafts().any(|draft| !only_changes_owner(draft)),
            prunes: pruned.contains(&Some(true)),
            may_prune: pruned.contains(&None),
            leaves_absent: needed.iter().any(|it| it.hold == Some(Hold::Absent)),
            leaves_outdated: self.objects().any(|(desired, _)| desired.hold == Some(Hold::Differs)),
            held_events: self.hooks().filter(|hook| hook.hold.is_some()).filter_map(Desired::event).collect(),
            leaves_hook_objects: is_rollback && self.leaves_hook_objects(),
        }
    }

    fn exists(&self) -> bool {
        let inputs = self.state.inputs;
        let evidence = Vec::from_iter(self.objects().filter(|(it, _)| shows_install(it.id(), &it.body)));
        let is_there = |(it, verdict): &(&Desired, &Verdict)| {
            verdict.staying().is_some() && (it.hold.is_none() || !inputs.goal.is_rollback())
        };
        let has_run = |hook: &Desired| matches!(inputs.observed.job_record(hook.id()), Some(JobRecord::Ran(_)));
        match &self.desired.chart {
            // Rendering has also asked Helm's record, for objects that the user may not read.
            Some(chart) if !chart.is_install && !inputs.goal.is_rollback() => true,
            None if evidence.is_empty() || self.hooks().any(has_run) => inputs.observed.inventory.is_some(),
            _ => evidence.iter().any(is_there),
        }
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
    fn is_unselected(&self, changes: &Changes) -> bool {
        self.state.inputs.options.is_partial()
            && self.drafts().next().is_none()
            && !changes.prunes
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

    /// For each pruned object, whether it came from this release. Only its labels tell, so that may be unknown.
    fn pruned(&self) -> Vec<Option<bool>> {
        let releases = &self.state.inputs.desired().releases;
        let is_chart = |name: &str| releases.keys().any(|key| matches!(key, ReleaseKey::Chart(id) if id.name == name));
        let pruned = self.state.pruned.iter().map(|found| &found.live);
        let is_ours = |live| match (self.key, release_label(live)) {
            (ReleaseKey::Chart(id), label) => label.map(|name| name == id.name),
            (ReleaseKey::Manifests, label) => Some(!label.is_some_and(is_chart)),
            (ReleaseKey::Set, _) => Some(true),
        };
        pruned.filter(|live| !live.is_terminating() && !Hook::is_helm_hook(live)).map(is_ours).collect()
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
    let is_shared = draft.step.change.notes.iter().any(|note| matches!(note, Note::SharedWith(_)));
    is_shared && draft.step.change.only_changes_metadata() || draft.step.change.only_changes_owner()
}
