//! The one place that says what a run is for a release: an install, an upgrade, a rollback, a delete or nothing.
//!
//! [`Past::occasion`] says it as far as a chart has to know before it is rendered, and [`transition`] once the changes
//! are known.

use serde_json::Value;

use super::record::{ReleaseKey, ReleaseProgress, ReleaseRecord};
use crate::kinds::cascade::cascades_on_delete;
use crate::model::kind::SERVICE_ACCOUNT;
use crate::model::{HookEvent, ObjectId};
use crate::plan::annotations;

/// What is known of a release before a run.
#[derive(Clone, Debug)]
pub enum Past {
    Recorded {
        record: Box<ReleaseRecord>,
        has_same_inputs: bool,
    },
    /// `exists` says that one of its objects [shows an install](shows_install). The rest is from Helm's own record.
    Unrecorded {
        exists: bool,
        helm_revision: Option<u32>,
        names: Vec<ObjectId>,
    },
}

/// What a chart is rendered for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Occasion {
    pub is_install: bool,
    pub revision: u32,
    /// Made-up names and annotations, and the time, are not those of an earlier rendering.
    pub is_new: bool,
    /// What its objects with made-up names may be called in the cluster.
    pub names: Vec<ObjectId>,
}

pub enum Aim<'a> {
    Sync,
    /// `restored` is the record from before a run that is taken back.
    Rollback {
        restored: Option<&'a ReleaseRecord>,
        was_not_installed: bool,
    },
    Delete,
    Test,
}

/// What a plan does to the ordinary objects of a release, and what it leaves out.
#[derive(Clone, Default)]
pub struct Changes {
    /// One of them [shows an install](shows_install).
    pub exists: bool,
    pub adopts: bool,
    /// More than their owner changes.
    pub writes: bool,
    pub prunes: bool,
    /// An object is pruned that does not say which release it is of.
    pub may_prune: bool,
    /// One that an install needs is not created.
    pub leaves_absent: bool,
    pub leaves_outdated: bool,
    /// The events of its hooks that are not run.
    pub held_events: Vec<HookEvent>,
    /// A rollback does not restore what one of its hooks has left.
    pub leaves_hook_objects: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct ReleaseRun {
    /// Its hooks for these events run.
    pub events: Vec<HookEvent>,
    /// Its record while the plan runs.
    pub during: ReleaseRecord,
    /// Its record once all its steps have succeeded.
    pub after: ReleaseRecord,
}

/// Whether a release must have been installed, if this object of it exists. The others may well be there before it is,
/// or stay when it has gone.
pub fn shows_install(id: &ObjectId, body: &Value) -> bool {
    let is_default_account = id.kind == SERVICE_ACCOUNT && id.name == "default";
    !cascades_on_delete(&id.kind) && !is_default_account && !annotations::keeps(body)
}

fn is_install(record: Option<&ReleaseRecord>, exists: bool) -> bool {
    !record.map_or(exists, |record| record.installed)
}

impl Default for Past {
    fn default() -> Self {
        Self::Unrecorded { exists: false, helm_revision: None, names: Vec::new() }
    }
}

impl Past {
    pub fn is_install(&self) -> bool {
        is_install(self.record(), matches!(self, Self::Unrecorded { exists: true, .. }))
    }

    pub fn is_unfinished(&self) -> bool {
        self.record().is_some_and(|record| record.progress != ReleaseProgress::Done)
    }

    pub fn had_empty_chart(&self) -> bool {
        self.record().is_some_and(|record| record.has_empty_chart)
    }

    /// `is_changed` says that it needs a new revision even with the same inputs.
    pub fn occasion(&self, is_changed: bool) -> Occasion {
        let is_install = self.is_install();
        match self {
            Self::Recorded { record, has_same_inputs } => {
                let is_next = is_changed || !has_same_inputs;
                let latest = record.revision.max(1);
                let revision = match record.restored_revision {
                    _ if **record == ReleaseRecord::of_leftovers() => 1,
                    _ if is_next => latest.saturating_add(1),
                    restored => restored.unwrap_or(latest),
                };
                let is_new = is_next || record.has_old_annotations;
                Occasion { is_install, revision, is_new, names: record.random_names.clone() }
            }
            Self::Unrecorded { exists: false, .. } => {
                Occasion { is_install, revision: 1, is_new: true, names: Vec::new() }
            }
            Self::Unrecorded { helm_revision, names, .. } => {
                let revision = helm_revision.unwrap_or(1).saturating_add(is_changed.into());
                Occasion { is_install, revision, is_new: is_changed, names: names.clone() }
            }
        }
    }

    fn record(&self) -> Option<&ReleaseRecord> {
        if let Self::Recorded { record, .. } = self { Some(record) } else { None }
    }
}

/// `wanted` is the record for the release as the template has it, with the revision that it was rendered for.
pub fn transition(
    key: &ReleaseKey,
    stored: Option<&ReleaseRecord>,
    wanted: ReleaseRecord,
    aim: Aim,
    changes: &Changes,
) -> ReleaseRun {
    match aim {
        Aim::Sync => sync(key, stored, wanted, changes),
        Aim::Rollback { restored, was_not_installed } => {
            let hook_objects = wanted.hook_objects.clone();
            let wanted = restored.map_or(wanted, |restored| ReleaseRecord { hook_objects, ..restored.clone() });
            rollback(key, stored, wanted, restored.is_some(), was_not_installed, changes)
        }
        Aim::Delete => {
            let record = stored.cloned().unwrap_or(ReleaseRecord { installed: true, ..wanted });
            let events = match record.progress {
                // What they need may be gone by now.
                ReleaseProgress::PreDeleteHooksDone => vec![HookEvent::PostDelete],
                _ => vec![HookEvent::PreDelete, HookEvent::PostDelete],
            };
            ReleaseRun { events, during: record.clone(), after: record }
        }
        Aim::Test => {
            let record = stored.cloned().unwrap_or(ReleaseRecord { installed: true, ..wanted });
            ReleaseRun { events: vec![HookEvent::Test], during: record.clone(), after: record }
        }
    }
}

fn sync(key: &ReleaseKey, stored: Option<&ReleaseRecord>, wanted: ReleaseRecord, changes: &Changes) -> ReleaseRun {
    let is_chart = matches!(key, ReleaseKey::Chart(_));
    let is_install = is_install(stored, changes.exists);
    let new_inputs = stored.is_some_and(|stored| !stored.has_same_inputs(&wanted));
    let objects_change = changes.writes || changes.prunes || changes.may_prune && new_inputs;
    let hooks_change = match stored {
        // A chart may render its hooks differently once it is installed, which is no change of the user's.
        Some(stored) => stored.hooks != wanted.hooks && (new_inputs || !is_chart),
        None => !is_chart && !changes.adopts,
    };
    let progress = stored.map_or(ReleaseProgress::Done, |stored| stored.progress);
    if !is_install && !objects_change && !hooks_change && progress == ReleaseProgress::Done {
        let mut record = stored.unwrap_or(&wanted).clone();
        record.installed = true;
        if !new_inputs {
            record.packages = wanted.packages;
        }
        record.has_delete_hooks = wanted.has_delete_hooks;
        record.has_empty_chart = wanted.has_empty_chart;
        record.has_old_annotations &= changes.leaves_outdated;
        record.crds = record.crds.and(wanted.crds);
        return ReleaseRun { events: Vec::new(), during: record.clone(), after: record };
    }
    let mut events = match key {
        ReleaseKey::Set => vec![HookEvent::PreSync, HookEvent::Sync, HookEvent::PostSync],
        _ if is_install => vec![HookEvent::PreInstall, HookEvent::PostInstall],
        _ => vec![HookEvent::PreUpgrade, HookEvent::PostUpgrade],
    };
    let resumes = progress == ReleaseProgress::PreHooksDone && !objects_change && !hooks_change && !new_inputs;
    if resumes {
        events.retain(|event| !event.is_pre());
    }
    let progress = if resumes { ReleaseProgress::PreHooksDone } else { ReleaseProgress::Begun };
    let mut during = ReleaseRecord { installed: !is_install, progress, ..wanted };
    // The objects that a rollback has restored are still those of their own revision.
    if let Some(stored) = stored.filter(|stored| stored.revision > during.revision) {
        during.restored_revision = Some(during.revision);
        during.revision = stored.revision;
    }
    let is_unfinished =
        changes.held_events.iter().any(|event| events.contains(event)) || is_install && changes.leaves_absent;
    let mut after = finished(&during, is_unfinished);
    after.has_old_annotations &= changes.leaves_outdated;
    for name in stored.iter().flat_map(|stored| &stored.random_names) {
        if !during.random_names.contains(name) {
            during.random_names.push(name.clone());
        }
    }
    if changes.leaves_outdated || changes.leaves_absent {
        after.random_names.clone_from(&during.random_names);
    }
    ReleaseRun { events, during, after }
}

/// A release that had left the set comes back by its install hooks, of which the Jobs are held.
fn rollback(
    key: &ReleaseKey,
    stored: Option<&ReleaseRecord>,
    wanted: ReleaseRecord,
    is_restored: bool,
    was_not_installed: bool,
    changes: &Changes,
) -> ReleaseRun {
    let new_inputs = stored.is_some_and(|stored| !stored.has_same_inputs(&wanted));
    let has_changes = changes.writes
        || changes.adopts
        || changes.prunes
        || changes.may_prune && new_inputs
        || stored.is_some_and(|stored| stored.progress != ReleaseProgress::Done);
    let is_back = stored.map_or(!changes.exists, |stored| *stored == ReleaseRecord::of_leftovers());
    let events = match key {
        _ if !has_changes => Vec::new(),
        ReleaseKey::Chart(_) if is_back => vec![HookEvent::PreInstall, HookEvent::PostInstall],
        _ => vec![HookEvent::PreRollback, HookEvent::PostRollback],
    };
    // A chart may refuse to upgrade without its Secret. An install may also make up new passwords, so a release that
    // keeps all its objects stays installed.
    let installed = if is_restored {
        wanted.installed
    } else if stored.is_some_and(|stored| stored.installed) {
        !was_not_installed || !changes.prunes && !changes.may_prune
    } else {
        !was_not_installed && !changes.leaves_absent
    };
    let is_unfinished = !installed
        || is_restored && wanted.progress != ReleaseProgress::Done
        || has_changes && changes.leaves_hook_objects;
    let mut during = match stored {
        Some(stored) if !has_changes => stored.clone(),
        Some(stored) if matches!(key, ReleaseKey::Chart(_)) => {
            let restored_revision = Some(wanted.restored_revision.unwrap_or(wanted.revision.max(1)));
            let revision = stored.revision.max(wanted.revision).max(1).saturating_add(1);
            ReleaseRecord { revision, restored_revision, ..wanted }
        }
        _ => wanted,
    };
    during.installed = installed;
    during.progress = if has_changes { ReleaseProgress::Begun } else { ReleaseProgress::Done };
    ReleaseRun { events, after: finished(&during, is_unfinished), during }
}

/// An unfinished run leaves out hooks or creates that the next sync has to make up for.
fn finished(during: &ReleaseRecord, is_unfinished: bool) -> ReleaseRecord {
    let progress = if is_unfinished { ReleaseProgress::Begun } else { ReleaseProgress::Done };
    ReleaseRecord { installed: during.installed || !is_unfinished, progress, ..during.clone() }
}

#[cfg(test)]
mod tests {
    use super::ReleaseProgress::{Begun, Done, PreDeleteHooksDone, PreHooksDone};
    use super::*;
    use crate::model::ReleaseId;

    /// With the inputs and the hooks `a`.
    fn record(installed: bool, progress: ReleaseProgress, revision: u32) -> ReleaseRecord {
        ReleaseRecord {
            installed,
            progress,
            revision,
            inputs: "a".into(),
            hooks: "a".into(),
            ..ReleaseRecord::default()
        }
    }

    fn installed() -> ReleaseRecord {
        record(true, Done, 3)
    }

    fn rolled_back() -> ReleaseRecord {
        ReleaseRecord { restored_revision: Some(1), ..installed() }
    }

    fn describe(record: &ReleaseRecord) -> String {
        let restored = record.restored_revision.map(|it| format!(" as {it}")).unwrap_or_default();
        let state = if record.installed { "installed" } else { "new" };
        format!("{state} {:?} {}{restored}", record.progress, record.revision)
    }

    /// `facts` are words for the changes, and for how the wanted record differs.
    fn run(key: &ReleaseKey, stored: Option<ReleaseRecord>, aim: Aim, revision: u32, facts: &str) -> String {
        let has = |word: &str| facts.split(' ').any(|it| it == word);
        let mut wanted = record(false, Done, revision);
        wanted.inputs = if has("inputs") { "b" } else { "a" }.into();
        wanted.hooks = if has("hooks") { "b" } else { "a" }.into();
        let changes = Changes {
            exists: has("exists"),
            adopts: has("adopts"),
            writes: has("writes"),
            prunes: has("prunes"),
            may_prune: has("may-prune"),
            leaves_absent: has("absent"),
            leaves_outdated: false,
            held_events: if has("held") { vec![HookEvent::PreUpgrade] } else { Vec::new() },
            leaves_hook_objects: has("hook-objects"),
        };
        let ReleaseRun { events, during, after } = transition(key, stored.as_ref(), wanted, aim, &changes);
        let events = Vec::from_iter(events.iter().map(ToString::to_string)).join(" ");
        format!("{events} | {} | {}", describe(&during), describe(&after))
    }

    fn chart() -> ReleaseKey {
        ReleaseKey::Chart(ReleaseId::default())
    }

    #[test]
    fn a_sync_installs_upgrades_or_does_nothing() {
        const INSTALL: &str = "pre-install post-install | new Begun 1 | installed Done 1";
        const UPGRADE: &str = "pre-upgrade post-upgrade | installed Begun 4 | installed Done 4";
        const REPAIR: &str = "pre-upgrade post-upgrade | installed Begun 3 | installed Done 3";
        const NOTHING: &str = " | installed Done 3 | installed Done 3";
        let halfway = |installed| Some(record(installed, PreHooksDone, 3));
        for (stored, revision, facts, expected) in [
            (None, 1, "writes", INSTALL),
            (None, 1, "adopts", INSTALL),
            (None, 1, "writes absent", "pre-install post-install | new Begun 1 | new Begun 1"),
            (None, 3, "exists adopts", NOTHING),
            (None, 4, "exists adopts writes", UPGRADE),
            (Some(ReleaseRecord::of_leftovers()), 1, "exists writes", INSTALL),
            (Some(record(false, Begun, 1)), 1, "exists", INSTALL),
            (halfway(false), 3, "", "post-install | new PreHooksDone 3 | installed Done 3"),
            (halfway(false), 4, "inputs", "pre-install post-install | new Begun 4 | installed Done 4"),
            (Some(installed()), 3, "", NOTHING),
            (Some(installed()), 3, "hooks", NOTHING),
            (Some(installed()), 3, "may-prune", NOTHING),
            (Some(installed()), 4, "inputs", NOTHING),
            (Some(installed()), 4, "inputs hooks", UPGRADE),
            (Some(installed()), 4, "inputs may-prune", UPGRADE),
            (Some(installed()), 4, "inputs writes", UPGRADE),
            (
                Some(installed()),
                4,
                "inputs writes held",
                "pre-upgrade post-upgrade | installed Begun 4 | installed Begun 4",
            ),
            (Some(installed()), 3, "writes", REPAIR),
            (Some(installed()), 3, "prunes", REPAIR),
            (Some(record(true, Begun, 3)), 3, "", REPAIR),
            (Some(record(true, PreDeleteHooksDone, 3)), 3, "", REPAIR),
            (halfway(true), 3, "", "post-upgrade | installed PreHooksDone 3 | installed Done 3"),
            (halfway(true), 3, "writes", REPAIR),
            (Some(rolled_back()), 1, "", " | installed Done 3 as 1 | installed Done 3 as 1"),
            (
                Some(rolled_back()),
                1,
                "writes",
                "pre-upgrade post-upgrade | installed Begun 3 as 1 | installed Done 3 as 1",
            ),
            (Some(rolled_back()), 4, "inputs writes", UPGRADE),
        ] {
            assert_eq!(run(&chart(), stored.clone(), Aim::Sync, revision, facts), expected, "{stored:?} {facts}");
        }
        for (key, stored, facts, expected) in [
            (ReleaseKey::Manifests, None, "exists", "pre-upgrade post-upgrade"),
            (ReleaseKey::Manifests, None, "exists adopts", ""),
            (ReleaseKey::Manifests, Some(installed()), "hooks", "pre-upgrade post-upgrade"),
            (ReleaseKey::Set, Some(installed()), "writes", "PreSync Sync PostSync"),
            (ReleaseKey::Set, Some(installed()), "", ""),
        ] {
            assert_eq!(run(&key, stored, Aim::Sync, 3, facts).split(" |").next(), Some(expected), "{key} {facts}");
        }
    }

    #[test]
    fn a_rollback_is_the_next_revision_with_the_objects_of_an_earlier_one() {
        const BACK: &str = "pre-rollback post-rollback | installed Begun 4 as 2 | installed Done 4 as 2";
        const PARTLY: &str = "pre-rollback post-rollback | new Begun 4 as 2 | new Begun 4 as 2";
        let before = [record(true, Done, 2), record(false, Begun, 2)];
        for (stored, restored, was_not_installed, facts, expected) in [
            (Some(installed()), None, false, "inputs", " | installed Done 3 | installed Done 3"),
            (Some(installed()), None, false, "inputs writes", BACK),
            (Some(installed()), None, false, "inputs may-prune", BACK),
            (Some(record(true, Begun, 3)), None, false, "", BACK),
            (Some(installed()), Some(&before[0]), false, "writes", BACK),
            (Some(installed()), Some(&before[1]), false, "writes", PARTLY),
            (Some(installed()), None, true, "writes", BACK),
            (Some(installed()), None, true, "prunes", PARTLY),
            (Some(record(false, Begun, 3)), None, false, "absent", PARTLY),
            (
                Some(installed()),
                None,
                false,
                "writes hook-objects",
                "pre-rollback post-rollback | installed Begun 4 as 2 | installed Begun 4 as 2",
            ),
            (None, None, false, "writes", "pre-install post-install | installed Begun 2 | installed Done 2"),
            (None, None, false, "exists writes", "pre-rollback post-rollback | installed Begun 2 | installed Done 2"),
        ] {
            let aim = Aim::Rollback { restored, was_not_installed };
            assert_eq!(run(&chart(), stored.clone(), aim, 2, facts), expected, "{stored:?} {facts}");
        }
    }

    #[test]
    fn a_delete_or_a_test_leaves_the_record_as_it_is() {
        for (progress, aim, events) in [
            (Done, Aim::Delete, "pre-delete post-delete"),
            (PreDeleteHooksDone, Aim::Delete, "post-delete"),
            (Begun, Aim::Test, "test"),
        ] {
            let stored = record(true, progress, 3);
            assert_eq!(
                run(&chart(), Some(stored.clone()), aim, 4, "inputs"),
                format!("{events} | {0} | {0}", describe(&stored))
            );
        }
    }

    #[test]
    fn a_chart_is_rendered_for_the_revision_that_it_is_or_becomes() {
        let recorded =
            |record: ReleaseRecord, has_same_inputs| Past::Recorded { record: record.into(), has_same_inputs };
        let of_helm = |exists| Past::Unrecorded { exists, helm_revision: Some(7), names: Vec::new() };
        for (past, is_changed, expected) in [
            (Past::default(), false, (true, 1, true)),
            (of_helm(false), false, (true, 1, true)),
            (of_helm(true), false, (false, 7, false)),
            (of_helm(true), true, (false, 8, true)),
            (recorded(installed(), true), false, (false, 3, false)),
            (recorded(installed(), true), true, (false, 4, true)),
            (recorded(installed(), false), false, (false, 4, true)),
            (recorded(record(true, Done, 0), true), false, (false, 1, false)),
            (recorded(record(true, Done, 0), false), false, (false, 2, true)),
            (recorded(rolled_back(), true), false, (false, 1, false)),
            (recorded(rolled_back(), false), false, (false, 4, true)),
            (recorded(record(false, Begun, 1), true), false, (true, 1, false)),
            (recorded(ReleaseRecord { has_old_annotations: true, ..installed() }, true), false, (false, 3, true)),
            (recorded(ReleaseRecord::of_leftovers(), false), false, (true, 1, true)),
        ] {
            let Occasion { is_install, revision, is_new, .. } = past.occasion(is_changed);
            assert_eq!((is_install, revision, is_new), expected, "{past:?} {is_changed}");
        }
    }
}
