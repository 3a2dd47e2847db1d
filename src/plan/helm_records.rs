//! The steps on Helm's own records: `--forget-helm` deletes them, and `disown --to helm` writes one for each release.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::fingerprint::Fingerprint;
use super::inputs::HelmHandover;
use super::{Answers, Halt, Inputs, Operation, Phase, Plan, Question, Step};
use crate::model::words::some_of;
use crate::model::{
    Action, Change, Checked, Code, Hook, Live, Note, ObjectId, Problem, Query, ReleaseId, Resource, Target,
    helm_record, json,
};

#[derive(Default)]
pub struct RecordSteps {
    writes: Vec<Step>,
    deletes: Vec<Step>,
    warnings: Vec<Problem>,
}

impl RecordSteps {
    pub fn find(inputs: Inputs, answers: &Answers) -> Result<Self, Halt> {
        let mut found = Self::default();
        if inputs.options.forget_helm && !inputs.goal.is_delete() {
            let releases = releases(inputs);
            answers.require(releases.iter().map(|release| Question::List(helm_record::query(release))))?;
            for release in &releases {
                found.forget(inputs, release, answers)?;
            }
        }
        if let Some(handovers) = &inputs.options.to_helm {
            for handover in handovers.iter() {
                found.writes.push(write(inputs, handover, answers)?);
            }
            let is_left = |live: &&Live| {
                let is_handed_over = handovers.iter().any(|it| it.objects.contains(&live.id));
                !is_handed_over && !live.id.kind.is_crd() && !Hook::is_helm_hook(live)
            };
            let left = Vec::from_iter(inputs.observed.live_members().filter(is_left).map(|live| &live.id));
            if !left.is_empty() {
                let message = format!("no chart renders {}, so no tool will manage that", some_of(&left));
                found.warnings.push(Problem::new(Code::NotAMember, message).hint("if it is to be pruned, sync first"));
            }
        }
        Ok(found)
    }

    /// A record is written before the objects are released, and deleted after they are adopted: so a run that fails
    /// leaves no object that neither tool knows.
    pub fn add_to(self, plan: &mut Plan) {
        plan.warnings.extend(self.warnings);
        if !self.writes.is_empty() {
            for step in plan.steps_mut() {
                step.change.phase += 1;
            }
            plan.teardown.insert(0, Phase { steps: self.writes, ..Phase::default() });
        }
        let mut steps = self.deletes;
        for step in &mut steps {
            step.change.phase = plan.last_phase() + 1;
        }
        plan.teardown.extend((!steps.is_empty()).then(|| Phase { steps, ..Phase::default() }));
    }

    fn forget(&mut self, inputs: Inputs, release: &ReleaseId, answers: &Answers) -> Result<(), Halt> {
        let records = list(helm_record::query(release), release, answers)?;
        let Some(latest) = records.iter().max_by_key(|record| helm_record::revision(record)) else { return Ok(()) };
        let warning = |message: String| Problem::new(Code::HelmReleaseRemains, message);
        let recorded = helm_record::objects(latest);
        let left = recorded.as_deref().map(|ids| left_behind(inputs, ids, &release.namespace));
        match left.as_deref() {
            Some([]) => {}
            Some(left) if Some(left.len()) != recorded.as_ref().map(Vec::len) => self.warnings.push(
                warning(format!("no tool will manage these objects of Helm's release {release}: {}", some_of(left)))
                    .hint("add them to the template, or delete them"),
            ),
            _ => {
                let message = format!("Helm's records of {release} stay: the latest names no object of this set");
                self.warnings.push(warning(message).hint("see what it is with `helm get manifest`"));
                return Ok(());
            }
        }
        for record in records {
            let target = Target::new(&Resource::secrets(), Some(&release.namespace), &record.id.name);
            let question = Question::Delete(super::question::SeenVersion::new(&target, record));
            let change = checked(inputs, Change::new(Action::Destroy, &target), release, question, answers)?;
            let fingerprint = Fingerprint::new(&record.meta.uid, &[]);
            self.deletes.push(Step { change, target, operation: Operation::DeleteRecord(record.clone()), fingerprint });
        }
        Ok(())
    }
}

/// Those that Helm may know the set by. To helmfile, a folder of manifests is a release too.
pub fn releases(inputs: Inputs) -> Vec<ReleaseId> {
    let charts = Vec::from_iter(inputs.desired().charts().iter().map(|chart| chart.id.clone()));
    let own = ReleaseId { namespace: inputs.set.namespace.clone(), name: inputs.set.name.clone() };
    if charts.is_empty() { vec![own] } else { charts }
}

/// Those of the objects in a record that the set does not have.
pub fn left_behind<'a>(inputs: Inputs, recorded: &'a [ObjectId], namespace: &str) -> Vec<&'a ObjectId> {
    let ours = BTreeSet::from_iter(inputs.desired().iter().map(|desired| desired.id()));
    let is_ours = |id: &ObjectId| {
        let homes = [None, Some(id.namespace.as_deref().unwrap_or(namespace))];
        homes.into_iter().any(|home| ours.contains(&ObjectId::new(id.kind.clone(), home, &id.name)))
    };
    recorded.iter().filter(|id| !is_ours(id)).collect()
}

fn write(inputs: Inputs, handover: &HelmHandover, answers: &Answers) -> Result<Step, Halt> {
    let HelmHandover { release, revision, content, time, .. } = handover;
    let earlier = list(helm_record::query(release).metadata_only(), release, answers)?;
    let revision =
        earlier.iter().map(|record| helm_record::revision(record).saturating_add(1)).fold(*revision, u32::max);
    let body: Arc<Value> = helm_record::secret(release, revision, *time, content).into();
    let target = Target::new(&Resource::secrets(), Some(&release.namespace), json::text(&body["metadata"]["name"]));
    let question = Question::Create(target.clone(), body.clone());
    let change = checked(inputs, Change::new(Action::Create, &target), release, question, answers)?;
    let fingerprint = Fingerprint::of_secret(&content["config"]);
    Ok(Step { change, target, operation: Operation::WriteRecord(body), fingerprint })
}

fn list<'a>(query: Query, release: &ReleaseId, answers: &'a Answers) -> Result<&'a [Live], Halt> {
    let records = answers.many(Question::List(query))?;
    Ok(records.map_err(|error| error.problem(format!("list Helm's records of {release}")))?)
}

fn checked(
    inputs: Inputs,
    mut change: Change,
    release: &ReleaseId,
    dry_run: Question,
    answers: &Answers,
) -> Result<Change, Halt> {
    change.notes.push(Note::HelmRecord(release.clone()));
    match answers.one(dry_run)? {
        Ok(_) => change.checked = Checked::Server,
        Err(error) if error.is_conflict() || error.is_forbidden() && inputs.options.dry_run => {}
        Err(error) => return Err(error.scrubbed(inputs.secrets).problem_with(change.action.name(), &change.id).into()),
    }
    Ok(change)
}
