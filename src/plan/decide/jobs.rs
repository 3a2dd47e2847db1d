//! When a Job or a hook runs.

use super::{Planner, Subject, Verdict};
use crate::health;
use crate::model::Live;
use crate::plan::annotations::{Hook, Policy, Run};
use crate::plan::saved::Fingerprint;
use crate::plan::{Desired, Halt, JobRecord, Prior, cascade};

#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    /// Created if absent, and compared if not, like any object.
    Apply,
    RunAgain(&'static str),
    Skip,
}

impl Desired {
    /// Whether it is awaited, and run afresh instead of updated.
    pub(in crate::plan) fn runs(&self) -> bool {
        let kind = &self.id().kind;
        self.policy.run.is_some() || self.policy.hook.is_some() && (kind.is_job() || kind.parts() == ("", "Pod"))
    }
}

impl Planner<'_> {
    /// What the parent remembers of a Job whose absence says nothing: one that deletes itself, or a hook.
    pub(in crate::plan) fn job_digest(&self, desired: &Desired) -> Option<String> {
        if desired.policy.hook.is_some() && !desired.runs() {
            return Some("known".into());
        }
        let deletes_itself = desired.id().kind.is_job() && desired.body["spec"]["ttlSecondsAfterFinished"].is_i64();
        (deletes_itself || desired.policy.hook.is_some()).then(|| {
            let sources = desired.links.restart_on.iter().map(|source| &*self.inputs.desired[*source].body);
            let bodies: Vec<_> = std::iter::once(&*desired.body).chain(sources).collect();
            Fingerprint::new(&bodies, &bodies).seal(&self.label).predicted
        })
    }

    /// Whether a release has only new objects, hooks aside. Plain manifests count as one release.
    pub(in crate::plan) fn is_installing(&self, release: Option<&str>) -> Result<bool, Halt> {
        let verdicts =
            self.verdicts_in(release, |desired| desired.policy.hook.is_none() && !cascade::is_container(desired.id()))?;
        let is_new = |verdict: &&Verdict| matches!(verdict.prior(), Some(Prior::Nothing | Prior::Terminating(_)));
        let all_new =
            if verdicts.is_empty() { self.inputs.observed.inventory.is_none() } else { verdicts.iter().all(is_new) };
        Ok(all_new && !self.is_renamed(release))
    }

    /// Whether a release was installed before, with objects that now all have other names.
    fn is_renamed(&self, release: Option<&str>) -> bool {
        let is_known = |hook: &Desired| {
            let record = self.inputs.observed.inventory.as_ref().and_then(|inventory| inventory.job(hook.id()));
            hook.release.as_deref() == release && matches!(record, Some(JobRecord::Ran(_)))
        };
        self.inputs.desired.iter().filter(|desired| desired.policy.hook.is_some()).any(is_known)
            && self.departing_releases().any(|label| release.is_none() || label.is_none() || label == release)
    }

    fn loses_objects(&self, release: Option<&str>) -> bool {
        let has_no_charts = self.inputs.desired.iter().all(|desired| desired.release.is_none());
        self.departing_releases().any(|label| has_no_charts || label == release)
    }

    /// The release of each ordinary object that begins to leave, which only its labels can tell.
    fn departing_releases(&self) -> impl Iterator<Item = Option<&str>> {
        let leaving = self.departing.iter().map(|found| &found.live).filter(|live| !live.is_terminating());
        let ordinary = leaving.filter(|live| Policy::read(&live.id.kind, &live.body()).0.hook.is_none());
        ordinary.map(|live| live.label("app.kubernetes.io/instance").or(live.label("release")))
    }

    fn verdicts_in(&self, release: Option<&str>, wanted: impl Fn(&Desired) -> bool) -> Result<Vec<&Verdict>, Halt> {
        let places = self
            .inputs
            .desired
            .iter()
            .enumerate()
            .filter(|(_, desired)| desired.release.as_deref() == release && wanted(desired));
        places.filter_map(|(place, _)| self.verdict(place).transpose()).collect()
    }
}

impl Subject<'_> {
    pub(super) fn runs(&self) -> bool {
        self.desired.runs()
    }

    /// A hook for installs only, such as a generated password, is never touched again.
    pub(super) fn is_create_only(&self) -> bool {
        self.desired.policy.create_only
            || self.desired.policy.hook.is_some_and(|hook| hook.on_upgrade.is_none()) && !self.runs()
    }

    pub(super) fn intent(&self, live: Option<&Live>) -> Result<Intent, Halt> {
        let policy = &self.desired.policy;
        let record =
            self.planner.inputs.observed.inventory.as_ref().and_then(|inventory| inventory.job(self.desired.id()));
        let has_run = matches!(record, Some(JobRecord::Ran(digest)) if Some(digest) == self.planner.job_digest(self.desired).as_ref());
        let has_failed = self.runs() && live.is_some_and(|live| health::has_failed(&live.body()));
        Ok(match (policy.run, policy.hook) {
            _ if policy.create_only && live.is_some() => Intent::Apply,
            (Some(Run::Always), _) => Intent::RunAgain("it runs on every sync"),
            (None, Some(hook)) if !self.runs() => {
                let is_owed = live.is_some() || matches!(record, Some(JobRecord::Due(_)));
                if is_owed || self.support_is_needed(hook, record.is_none())? { Intent::Apply } else { Intent::Skip }
            }
            (None, Some(hook)) => match record {
                Some(JobRecord::Due(_)) if has_failed => Intent::RunAgain("it failed"),
                Some(JobRecord::Due(stale)) if live.is_some_and(|live| live.meta.uid != *stale) => Intent::Apply,
                Some(JobRecord::Due(_)) => Intent::RunAgain("it has yet to succeed"),
                _ if self.hook_fires(hook, !has_run)? => Intent::RunAgain("its release changes"),
                _ => Intent::Skip,
            },
            _ if has_failed => Intent::RunAgain("it failed"),
            _ if has_run && live.is_none() => Intent::Skip,
            _ => Intent::Apply,
        })
    }

    fn hook_fires(&self, hook: Hook, itself_changed: bool) -> Result<bool, Halt> {
        let release = self.desired.release.as_deref();
        if self.planner.is_installing(release)? {
            return Ok(hook.on_install.is_some());
        }
        let ordinary = self.planner.verdicts_in(release, |desired| desired.policy.hook.is_none())?;
        let changes = ordinary.iter().any(|verdict| verdict.draft().is_some()) || self.planner.loses_objects(release);
        Ok(hook.on_upgrade.is_some() && (itself_changed || changes))
    }

    /// A hook that is no Job, such as the account that one runs as, is made when it is first needed.
    fn support_is_needed(&self, hook: Hook, is_new: bool) -> Result<bool, Halt> {
        if hook.on_install.and(hook.on_upgrade).is_some() || self.hook_fires(hook, is_new)? {
            return Ok(true);
        }
        let shares_event =
            |other: Hook| other.on_install.and(hook.on_install).or(other.on_upgrade.and(hook.on_upgrade)).is_some();
        let jobs = self.planner.verdicts_in(self.desired.release.as_deref(), |other| {
            other.runs() && other.policy.hook.is_some_and(shares_event)
        })?;
        Ok(!self.planner.is_installing(self.desired.release.as_deref())?
            && jobs.iter().any(|verdict| verdict.draft().is_some()))
    }
}
