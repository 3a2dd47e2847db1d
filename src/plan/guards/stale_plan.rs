//! A sync with `--plan` must make the changes that were saved, and no others.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::model::{Action, Code, ObjectId, Problem, SetId};
use crate::plan::fingerprint::Fingerprint;
use crate::plan::{ClusterId, Plan, PlanFile, SavedPlan, Step};

/// One way in which a plan is not the one that was reviewed.
pub struct Difference {
    text: String,
    /// It is more than a step that is no longer needed.
    pub goes_beyond: bool,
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
    refuse_any(&from_saved(saved, plan))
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
    differences.retain(|difference| difference.goes_beyond);
    refuse_any(&differences)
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
    let old_steps = summarise(old.steps().filter(|step| !is_done(step)), |fingerprint| fingerprint.hashes);
    let mut differences = compare(old_steps, summarise(new.steps(), |fingerprint| fingerprint.hashes));
    differences.extend(further_losses(new, &old.also_deleted().map(ObjectId::full_name).collect()));
    differences
}

fn other_subject(subject: String) -> Problem {
    Problem::new(Code::StalePlan, format!("the saved plan is for {subject}"))
        .hint("check -f, --context, --name and -n, or plan again")
}

fn from_saved(saved: &SavedPlan, plan: &Plan) -> Vec<Difference> {
    let mut differences = compare(numbered(saved.seals()), summarise(plan.steps(), |it| it.seal(&saved.salt)));
    if let Some(reviewed) = &saved.also_deletes {
        differences.extend(further_losses(plan, reviewed));
    }
    for (release, inputs) in &plan.unstable_charts {
        if saved.charts.get(release).is_some_and(|seal| *seal != inputs.seal(&saved.salt).predicted) {
            let text = format!("the release {release}: its chart or its values are not the same");
            differences.push(Difference { text, goes_beyond: true });
        }
    }
    differences
}

fn further_losses(plan: &Plan, reviewed: &BTreeSet<String>) -> Vec<Difference> {
    let further = plan.also_deleted().filter(|id| !reviewed.contains(&id.full_name()));
    let texts = further.map(|id| format!("{id}: would now be deleted too, which was not planned"));
    texts.map(|text| Difference { text, goes_beyond: true }).collect()
}

/// Hooks can give one object several steps, so each has its number among those.
type Summary<T> = BTreeMap<(ObjectId, usize), (Action, T)>;

fn summarise<'a, T>(steps: impl Iterator<Item = &'a Step>, digest: impl Fn(&Fingerprint) -> T) -> Summary<T> {
    numbered(steps.map(|step| (step.target.id.clone(), (step.change.action, digest(&step.fingerprint)))))
}

fn numbered<T>(steps: impl Iterator<Item = (ObjectId, (Action, T))>) -> Summary<T> {
    let (mut summary, mut counts) = (Summary::new(), HashMap::new());
    for (id, step) in steps {
        let number = *counts.entry(id.clone()).and_modify(|count| *count += 1).or_insert(0);
        summary.insert((id, number), step);
    }
    summary
}

fn compare<T: PartialEq>(old: Summary<T>, new: Summary<T>) -> Vec<Difference> {
    let ids: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let describe = |key @ (id, _): &(ObjectId, usize)| match (old.get(key), new.get(key)) {
        (old, new) if old == new => None,
        (Some((old, _)), Some((new, _))) if old == new => Some(format!("{id}: the {} is not the same", new.name())),
        (Some((old, _)), Some((new, _))) => Some(format!("{id}: was to {}, is now to {}", old.name(), new.name())),
        (Some((old, _)), None) => Some(format!("{id}: is no longer to {}", old.name())),
        (None, new) => new.map(|(new, _)| format!("{id}: is now to {}, which was not planned", new.name())),
    };
    let difference = |key| Some(Difference { text: describe(key)?, goes_beyond: new.contains_key(key) });
    ids.into_iter().filter_map(difference).collect()
}
