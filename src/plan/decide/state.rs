//! What every decision may consult: the inputs, and the verdicts so far.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::verdict::{ReleaseRuns, Verdict};
use crate::kinds::cascade::Contents;
use crate::kinds::{admission, workload};
use crate::model::{Found, HookEvent, Live, ObjectId, parallel};
use crate::plan::desired::{Desired, PerDesired};
use crate::plan::guards::pvc_in_use::PvcUsers;
use crate::plan::release::life_cycle::ReleaseRun;
use crate::plan::release::wanted::job_digest;
use crate::plan::{DesiredIndex, Halt, Inputs, is_kept};
use crate::ssa;

pub struct DecisionState<'a> {
    pub inputs: Inputs<'a>,
    /// The members that the template no longer has, sorted by identity.
    pub pruned: Vec<&'a Found>,
    /// The admission webhooks of the set and of those that it needs, now or to come, each with its configuration.
    pub webhooks: BTreeMap<String, ObjectId>,
    /// Worked out once: with a secret in it, a digest is slow on purpose.
    pub job_digests: PerDesired<Option<String>>,
    /// Whether the member is certain to match the body in the template. Most are, so all cores find that out first.
    matches_member: PerDesired<bool>,
    /// For each Namespace and CRD, the first object that stays in it.
    staying: OnceLock<HashMap<Contents, ObjectId>>,
    pub pvc_users: PvcUsers,
    pub verdicts: PerDesired<Option<Verdict>>,
    /// Known once the ordinary objects have their verdicts.
    pub releases: Option<ReleaseRuns>,
    /// Decisions wait for one another in a circle, so each must assume that the other changes.
    pub deadlocked: bool,
}

impl<'a> DecisionState<'a> {
    pub fn new(inputs: Inputs<'a>) -> Self {
        let objects = inputs.desired();
        let observed = inputs.observed;
        // One object can have two identities, so what counts is the UID that the template still resolves to.
        let staying: HashSet<_> =
            observed.members().filter(|found| inputs.stays(&found.live)).map(|found| &found.live.meta.uid).collect();
        let matches_member = |desired: &&Desired| {
            observed.live(desired.id()).is_some_and(|live| ssa::is_unchanged(&desired.body, live, &live.body()))
        };
        Self {
            inputs,
            pruned: observed.members().filter(|found| !staying.contains(&found.live.meta.uid)).collect(),
            webhooks: webhooks(inputs),
            job_digests: objects.iter().map(|it| is_recorded(it).then(|| job_digest(inputs, it))).collect(),
            matches_member: parallel::map_in_batches(&Vec::from_iter(objects.iter()), matches_member).into(),
            staying: OnceLock::new(),
            pvc_users: PvcUsers::default(),
            releases: None,
            verdicts: objects.iter().map(|desired| held(inputs, desired)).collect(),
            deadlocked: false,
        }
    }

    /// A shortcut for [`ssa::is_unchanged`]. It knows only of the member, and of the body as the template has it.
    pub fn is_known_unchanged(&self, index: DesiredIndex, body: &Arc<Value>, live: &Live) -> bool {
        let desired = &self.inputs.desired()[index];
        let is_member = self.inputs.observed.live(desired.id()).is_some_and(|member| std::ptr::eq(&**member, &**live));
        self.matches_member[index] && is_member && Arc::ptr_eq(body, &desired.body)
    }

    /// Another object's verdict. It halts until there is one, unless that would be for ever.
    pub fn verdict(&self, index: DesiredIndex) -> Result<Option<&Verdict>, Halt> {
        match &self.verdicts[index] {
            None if !self.deadlocked => Err(Halt::Ask(Vec::new())),
            verdict => Ok(verdict.as_ref()),
        }
    }

    /// Whether the event of a hook happens in this run. It halts until that is known.
    pub fn is_due(&self, index: DesiredIndex) -> Result<bool, Halt> {
        let releases = self.releases.as_ref().ok_or(Halt::Ask(Vec::new()))?;
        let hook = &self.inputs.desired()[index];
        let happens = |(run, event): (&ReleaseRun, _)| run.events.contains(&event);
        let may_run = hook.hold.is_none() && !self.inputs.options.no_hooks;
        Ok(may_run && releases.get(&hook.release_key()).zip(hook.event()).is_some_and(happens))
    }

    pub fn changes(&self, index: DesiredIndex) -> Result<bool, Halt> {
        Ok(!matches!(self.verdict(index)?, Some(Verdict::Unchanged(_) | Verdict::NoStep)))
    }

    pub fn staying_among(&self, contents: &Contents) -> Option<&ObjectId> {
        let inputs = self.inputs;
        let index = || {
            let applied = inputs.desired().iter().filter(|it| !it.event().is_some_and(HookEvent::is_delete));
            let kept = inputs.observed.live_members().filter(|live| !inputs.prunes(live));
            let mut first = HashMap::new();
            for id in applied.map(Desired::id).chain(kept.map(|live| &live.id)) {
                if let Some(namespace) = &id.namespace {
                    first.entry(Contents::InNamespace(namespace.clone())).or_insert_with(|| id.clone());
                }
                first.entry(Contents::OfKind(id.kind.clone())).or_insert_with(|| id.clone());
            }
            first
        };
        self.staying.get_or_init(index).get(contents)
    }

    /// The pruned members that are not marked to be kept.
    pub fn to_delete(&self) -> impl Iterator<Item = &Found> {
        self.pruned.iter().copied().filter(|found| !is_kept(&found.live))
    }

    pub fn deletes(&self, id: &ObjectId) -> bool {
        self.pruned
            .binary_search_by(|found| found.live.id.cmp(id))
            .is_ok_and(|index| !is_kept(&self.pruned[index].live))
    }
}

/// What is held needs no decision.
fn held(inputs: Inputs, desired: &Desired) -> Option<Verdict> {
    desired.hold?;
    let live = if desired.is_ordinary() { inputs.observed.live(desired.id()) } else { None };
    Some(live.cloned().map_or(Verdict::NoStep, Verdict::Unchanged))
}

fn webhooks(inputs: Inputs) -> BTreeMap<String, ObjectId> {
    let mut webhooks = BTreeMap::new();
    let mut add = |id: &ObjectId, configuration: &Value| {
        webhooks.extend(admission::webhook_names(configuration).map(|name| (name.to_owned(), id.clone())));
    };
    let objects = inputs.stack.earlier.templates().chain([inputs.desired()]).flat_map(|all| all.iter());
    for desired in objects.filter(|desired| admission::is_admission(&desired.id().kind)) {
        add(desired.id(), &desired.body);
    }
    for Found { live, .. } in inputs.observed.members().filter(|found| admission::is_admission(&found.live.id.kind)) {
        add(&live.id, &live.body());
    }
    webhooks
}

/// The inventory remembers a Job that deletes itself. A hook is covered by the record of its release.
fn is_recorded(desired: &Desired) -> bool {
    !desired.is_hook() && desired.hold.is_none() && workload::deletes_itself(&desired.id().kind, &desired.body)
}
