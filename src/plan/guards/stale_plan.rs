//! A run must do no more than it showed, and with `--plan` just what was saved.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::model::{Action, Code, Live, ObjectId, Problem, SetId};
use crate::plan::fingerprint::Fingerprint;
use crate::plan::saved::{SavedChange, compared_id};
use crate::plan::{ClusterId, Inputs, Plan, PlanFile, SavedPlan, Step};

/// One way in which a plan is not the one that was reviewed.
pub struct Difference {
    text: String,
    extent: Extent,
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    /// A step is no longer needed.
    Less,
    More,
    /// It destroys or replaces something that was not shown.
    NewLoss,
}

impl Difference {
    pub fn goes_beyond(&self) -> bool {
        self.extent != Extent::Less
    }
}

pub fn check(saved: &PlanFile, cluster: &ClusterId, set: &SetId, plan: &Plan) -> Result<(), Problem> {
    let saved = match saved {
        PlanFile::Set(saved) => saved,
        PlanFile::Stack(saved) => return Err(other_subject(format!("the Stack {}, not one set", saved.stack))),
    };
    let ClusterId { context, server, .. } = &saved.cluster;
    if !saved.cluster.is_same_as(cluster) {
        return Err(other_subject(format!("another cluster: context {context} ({server})")));
    }
    if saved.set != *set {
        return Err(other_subject(format!("the set {}, not {set}", saved.set)));
    }
    refuse_any(&from_saved(saved, plan)).map_err(|problem| explain_copies(problem, plan))
}

/// The saved plans of a Stack's sets.
pub fn runs_of<'a>(saved: &'a PlanFile, stack: &str) -> Result<&'a [SavedPlan], Problem> {
    match saved {
        PlanFile::Stack(saved) if saved.stack == stack => Ok(&saved.runs),
        PlanFile::Stack(saved) => Err(other_subject(format!("the Stack {}, not {stack}", saved.stack))),
        PlanFile::Set(saved) => Err(other_subject(format!("the set {}, not a Stack", saved.set))),
    }
}

/// A set of a Stack may have less to do than was saved, so that a rollout can be run again, or one part at a time.
pub fn check_in_stack(runs: &[SavedPlan], cluster: &ClusterId, set: &SetId, plan: &Plan) -> Result<(), Problem> {
    let mut of_cluster = runs.iter().filter(|saved| saved.cluster.is_same_as(cluster)).peekable();
    if of_cluster.peek().is_none() {
        return Err(other_subject("other clusters".into()));
    }
    let mut differences = match of_cluster.find(|saved| saved.set == *set) {
        Some(saved) => from_saved(saved, plan),
        None => differences(&Plan::default(), plan, |_| false),
    };
    differences.retain(Difference::goes_beyond);
    refuse_any(&differences).map_err(|problem| explain_copies(problem, plan))
}

/// A copy of a value that is new in every plan makes each of them stale.
fn explain_copies(mut problem: Problem, plan: &Plan) -> Problem {
    if !plan.may_copy.is_empty() {
        let only = Vec::from_iter(plan.may_copy.iter().map(|id| format!("--only Secret/{}", id.name))).join(" ");
        problem.add_hint(&format!(
            "if a chart looks up a password that this run makes up, no two plans are the same: first sync with {only} \
             and any --regenerate, and then plan the rest"
        ));
    }
    problem
}

/// But it destroys nothing unless each saved write on its cluster is done, or is to be done in this run: that may be what
/// takes the place of the destroyed object. These are the ones that have to be done. `plans` are those of the selected sets.
pub fn writes_taken_as_done<'a>(
    runs: &'a [SavedPlan],
    cluster: &ClusterId,
    plans: &[(Inputs, &Plan)],
) -> Vec<&'a SavedChange> {
    if plans.iter().all(|(inputs, plan)| plan.losses() == 0 || inputs.is_delete_command()) {
        return Vec::new();
    }
    let planned: HashSet<_> = plans.iter().flat_map(|(_, plan)| plan.steps()).map(|step| &step.target.id).collect();
    let is_deleted = |set: &SetId| plans.iter().any(|(inputs, _)| inputs.set == set && inputs.goal.is_delete());
    let saved = runs.iter().filter(|saved| saved.cluster.is_same_as(cluster) && !is_deleted(&saved.set));
    let writes =
        saved.flat_map(|saved| &saved.changes).filter(|it| !matches!(it.action, Action::Destroy | Action::Release));
    let is_destroyed = |id: &ObjectId| plans.iter().all(|(inputs, _)| inputs.stack.owners.set_of(id).is_none());
    let writes = writes.filter(|write| !write.has_random_name());
    writes.filter(|write| !planned.contains(&write.id()) || is_destroyed(&write.id())).collect()
}

/// `writes` are those of [`writes_taken_as_done`], each with its object as it is now.
pub fn check_done(writes: &[(&SavedChange, Option<Live>)], plans: &[(Inputs, &Plan)]) -> Result<(), Problem> {
    let mut differences = Vec::new();
    for (write, live) in writes {
        let id = write.id();
        // A Job or a hook may be gone once it has run. Its set would have a step for it if it had not.
        let has_run = |(inputs, _): &(Inputs, &Plan)| {
            let all = inputs.desired();
            all.is_in_force(&id) && (id.kind.is_job() || !all.has(&id))
        };
        let is_wanted = plans.iter().any(|(inputs, _)| inputs.stack.owners.set_of(&id).is_some());
        let is_shown = |live: &Live| is_wanted && write.is_shown_by(live);
        if !plans.iter().any(has_run) && !live.as_ref().is_some_and(is_shown) {
            let text =
                format!("{id}: is no longer to {}, and the destroys were reviewed with that", write.action.name());
            differences.push(Difference { text, extent: Extent::Less });
        }
    }
    refuse_any(&differences)
}

/// For a second plan that nobody is there to look at.
pub fn refuse_new_losses(differences: &[Difference]) -> Result<(), Problem> {
    let losses = differences.iter().filter(|difference| difference.extent == Extent::NewLoss);
    let lines = Vec::from_iter(losses.map(|difference| &*difference.text)).join("\n");
    if lines.is_empty() {
        return Ok(());
    }
    let message = format!("the plan now removes what it did not show at first:\n{lines}");
    let hint = "another run may have made these: check that this template is the latest, and only then run again";
    Err(Problem::new(Code::StalePlan, message).hint(hint))
}

pub fn refuse_any(differences: &[Difference]) -> Result<(), Problem> {
    if differences.is_empty() {
        return Ok(());
    }
    let lines = Vec::from_iter(differences.iter().map(|difference| &*difference.text)).join("\n");
    let message = format!("the plan is no longer the saved one:\n{lines}");
    Err(Problem::new(Code::StalePlan, message).hint("plan again with --save-plan, and review the new plan"))
}

/// How the changes of `new` differ from those of `old` that are not done yet.
pub fn differences(old: &Plan, new: &Plan, is_done: impl Fn(&Step) -> bool) -> Vec<Difference> {
    let old_steps = summarise(old, |step| !is_done(step), |fingerprint| fingerprint.hashes);
    let unshown = unshown_deletes(old, new);
    let mut differences = compare(old_steps, summarise(new, |_| true, |fingerprint| fingerprint.hashes), &unshown);
    if new.changes_policy && !old.changes_policy {
        let text = "the set's deny, allow or confirm: is now to change, which was not planned".into();
        differences.push(Difference { text, extent: Extent::NewLoss });
    }
    for (id, now) in &new.random_fields {
        let shown = old.random_fields.get(id).map(|it| (it.fingerprint.hashes == now.fingerprint.hashes, it.renews));
        differences.extend(in_random_fields(id, shown, now.renews));
    }
    differences.extend(further_losses(new, &old.also_deleted().map(ObjectId::full_name).collect()));
    differences
}

/// The objects that `new` destroys or replaces, and `old` did not. A Job that runs again need only have had a step.
fn unshown_deletes<'a>(old: &Plan, new: &'a Plan) -> HashSet<&'a ObjectId> {
    let had_step: HashSet<_> = old.steps().map(|step| &step.target.id).collect();
    let shown: HashSet<_> =
        old.steps().filter_map(|step| Some(&step.operation.replaced_or_destroyed()?.meta.uid)).collect();
    let mut unshown = HashSet::new();
    for step in new.steps() {
        let Some(live) = step.operation.replaced_or_destroyed() else { continue };
        let is_routine = !step.change.is_loss() && (step.change.hook.is_some() || had_step.contains(&live.id));
        if !is_routine && !live.is_terminating() && !shown.contains(&live.meta.uid) {
            unshown.insert(&live.id);
        }
    }
    unshown
}

fn other_subject(subject: String) -> Problem {
    Problem::new(Code::StalePlan, format!("the saved plan is for {subject}"))
        .hint("check -f, --context, --name and -n, or plan again")
}

fn from_saved(saved: &SavedPlan, plan: &Plan) -> Vec<Difference> {
    let steps = summarise(plan, |_| true, |fingerprint| fingerprint.seal(&saved.salt));
    let mut differences = compare(numbered(saved.seals()), steps, &HashSet::new());
    if let Some(reviewed) = &saved.also_deletes {
        differences.extend(further_losses(plan, reviewed));
    }
    for (release, inputs) in &plan.random_charts {
        if saved.charts.get(release).is_some_and(|seal| *seal != inputs.seal(&saved.salt).predicted) {
            let text = format!("the release {release}: its chart or its values are not the same");
            differences.push(Difference { text, extent: Extent::More });
        }
    }
    if let Some(all) = &saved.random_fields {
        for (id, now) in &plan.random_fields {
            let seal = now.fingerprint.seal(&saved.salt).predicted;
            differences.extend(in_random_fields(
                id,
                all.get(&id.full_name()).map(|it| (it.seal == seal, it.renews)),
                now.renews,
            ));
        }
    }
    differences
}

/// `shown` says whether the reviewed plan has the same fingerprint for them, and whether it renews a value there.
fn in_random_fields(id: &ObjectId, shown: Option<(bool, bool)>, renews: bool) -> Option<Difference> {
    let (is_same, was_to_renew) = shown.unwrap_or_default();
    let text = if renews && !was_to_renew {
        format!("{id}: a made-up value is now to be renewed, which was not planned")
    } else if !is_same {
        format!("{id}: a field with a made-up value is not the same")
    } else {
        return None;
    };
    Some(Difference { text, extent: Extent::More })
}

fn further_losses(plan: &Plan, reviewed: &BTreeSet<String>) -> Vec<Difference> {
    let further = plan.also_deleted().filter(|id| !reviewed.contains(&id.full_name()));
    let texts = further.map(|id| format!("{id}: would now be deleted too, which was not planned"));
    texts.map(|text| Difference { text, extent: Extent::NewLoss }).collect()
}

/// Hooks can give one object several steps, so each has its number among those.
type Summary<T> = BTreeMap<(ObjectId, usize), (Action, T)>;

fn summarise<T>(plan: &Plan, counts: impl Fn(&Step) -> bool, digest: impl Fn(&Fingerprint) -> T) -> Summary<T> {
    let id = |step: &Step| compared_id(&step.target.id, plan.random_names.get(&step.target.id).copied());
    numbered(
        plan.steps().filter(|it| counts(it)).map(|step| (id(step), (step.change.action, digest(&step.fingerprint)))),
    )
}

fn numbered<T>(steps: impl Iterator<Item = (ObjectId, (Action, T))>) -> Summary<T> {
    let mut summary = Summary::new();
    let mut counts = HashMap::new();
    for (id, step) in steps {
        let number = *counts.entry(id.clone()).and_modify(|count| *count += 1).or_insert(0);
        summary.insert((id, number), step);
    }
    summary
}

fn compare<T: PartialEq>(old: Summary<T>, new: Summary<T>, new_losses: &HashSet<&ObjectId>) -> Vec<Difference> {
    let ids: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let describe = |key @ (id, _): &(ObjectId, usize)| match (old.get(key), new.get(key)) {
        (old, new) if old == new => None,
        // Another set that brings the same CRD has created it.
        (Some((Action::Create, old)), Some((Action::Update, new))) if id.kind.is_crd() && old == new => None,
        (Some((old, _)), Some((new, _))) if old == new => Some(format!("{id}: the {} is not the same", new.name())),
        (Some((old, _)), Some((new, _))) => Some(format!("{id}: was to {}, is now to {}", old.name(), new.name())),
        (Some((old, _)), None) => Some(format!("{id}: is no longer to {}", old.name())),
        (None, new) => new.map(|(new, _)| format!("{id}: is now to {}, which was not planned", new.name())),
    };
    let extent = |key @ (id, _): &(ObjectId, usize)| match new.get(key) {
        None => Extent::Less,
        Some(_) if new_losses.contains(id) => Extent::NewLoss,
        Some(_) => Extent::More,
    };
    let difference = |key| Some(Difference { text: describe(key)?, extent: extent(key) });
    ids.into_iter().filter_map(difference).collect()
}
