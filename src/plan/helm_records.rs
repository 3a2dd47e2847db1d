//! The steps on Helm's own records. `--forget-helm` deletes them, as does the delete of their set, and
//! `disown --to helm` writes one for each release.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::fingerprint::Fingerprint;
use super::inputs::HelmHandover;
use super::question::SeenVersion;
use super::{Answers, HELMFILE_STACK, Halt, Inputs, Operation, Phase, Plan, Question, ReleaseKey, Step};
use crate::model::helm_marks::{RELEASE_NAME, RELEASE_NAMESPACE};
use crate::model::words::{shell_word, some_of};
use crate::model::{
    Action, Change, Checked, Code, Hook, Live, Note, ObjectId, Problem, Query, ReleaseId, Resource, Target, Unlistable,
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
        if inputs.goal.is_delete() && !inputs.options.disowns {
            let releases = synced_releases(inputs);
            answers.require(releases.iter().map(|release| Question::List(helm_record::query(release))))?;
            for release in &releases {
                found.uninstall(inputs, release, answers)?;
            }
        }
        if let Some(handovers) = &inputs.options.to_helm {
            for handover in handovers.iter() {
                refuse_other_records(inputs, handover, answers)?;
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
        if self.deletes.is_empty() {
            return;
        }
        let mut steps = self.deletes;
        // The set's Namespace takes the lock with it, so nothing can be written after that.
        let is_namespace = |step: &Step| step.operation.deleted().is_some_and(|live| live.id.kind.is_namespace());
        let with_namespace = plan.teardown.iter().rposition(|phase| phase.steps.iter().any(is_namespace));
        let number = with_namespace.map_or(plan.last_phase() + 1, |index| plan.teardown[index].steps[0].change.phase);
        for step in &mut steps {
            step.change.phase = number;
        }
        match with_namespace {
            Some(index) => drop(plan.teardown[index].steps.splice(..0, steps)),
            None => plan.teardown.push(Phase { steps, ..Phase::default() }),
        }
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
        self.delete(inputs, release, records, answers)
    }

    /// With a record that outlives its set, `helm uninstall` would delete whatever has those names by then.
    fn uninstall(&mut self, inputs: Inputs, release: &ReleaseId, answers: &Answers) -> Result<(), Halt> {
        let query = helm_record::query(release);
        // A delete needs no right to read Secrets.
        if let Err(error) = answers.many(Question::List(query.clone()))?
            && error.is_forbidden()
        {
            let problem = error.problem(format!("see whether Helm still has a record of {release}"));
            self.warnings.push(Problem { code: Code::Unchecked, ..problem });
            return Ok(());
        }
        let records = list(query, release, answers)?;
        let Some(latest) = records.iter().max_by_key(|record| helm_record::revision(record)) else { return Ok(()) };
        let reason = match helm_record::objects(latest) {
            None => "the latest cannot be read".into(),
            Some(recorded) => match &still_with_helm(inputs, &recorded, release, answers)?[..] {
                [] => return self.delete(inputs, release, records, answers),
                left => format!("Helm still manages {}", some_of(left)),
            },
        };
        let warning = Problem::new(Code::HelmReleaseRemains, format!("Helm's records of {release} stay: {reason}"));
        self.warnings.push(warning.hint("`helm get manifest` shows all that `helm uninstall` would delete"));
        Ok(())
    }

    fn delete(&mut self, inputs: Inputs, release: &ReleaseId, records: &[Live], answers: &Answers) -> Result<(), Halt> {
        for record in records {
            let target = Target::new(&Resource::secrets(), Some(&release.namespace), &record.id.name);
            let question = Question::Delete(SeenVersion::new(&target, record));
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
    if charts.is_empty() { vec![release_named_as_set(inputs)] } else { charts }
}

/// The same by its inventory, for a delete.
pub fn synced_releases(inputs: Inputs) -> Vec<ReleaseId> {
    let Some(inventory) = &inputs.observed.inventory else { return Vec::new() };
    let mut releases = Vec::new();
    for key in inventory.releases.keys() {
        if let ReleaseKey::Chart(id) = key {
            releases.push(id.clone());
        }
    }
    if releases.is_empty() && inventory.stack.as_ref().is_some_and(|stack| stack.name == HELMFILE_STACK) {
        releases.push(release_named_as_set(inputs));
    }
    releases
}

fn release_named_as_set(inputs: Inputs) -> ReleaseId {
    ReleaseId { namespace: inputs.set.namespace.clone(), name: inputs.set.name.clone() }
}

/// Where an object of a record is. `None` if the cluster does not serve its kind.
fn target_of(inputs: Inputs, id: &ObjectId, release_namespace: &str) -> Option<Target> {
    let resource = inputs.observed.discovery.preferred(&id.kind)?;
    Some(Target::new(resource, Some(id.namespace.as_deref().unwrap_or(release_namespace)), &id.name))
}

/// Those of the objects in a record that have the marks of its release, or cannot be read. Adoption removes the marks.
fn still_with_helm(
    inputs: Inputs,
    recorded: &[ObjectId],
    release: &ReleaseId,
    answers: &Answers,
) -> Result<Vec<ObjectId>, Halt> {
    let targets = Vec::from_iter(recorded.iter().filter_map(|id| target_of(inputs, id, &release.namespace)));
    answers.require(targets.iter().cloned().map(Question::Get))?;
    let is_marked = |live: &Live| {
        live.annotation(RELEASE_NAME) == Some(&release.name)
            && live.annotation(RELEASE_NAMESPACE) == Some(&release.namespace)
    };
    // A kind that is not served for now still has its objects.
    let is_out_of_reach = |id: &&ObjectId| {
        matches!(
            inputs.observed.discovery.unlistable(&id.kind),
            Some(Unlistable::ApiDown | Unlistable::NoServedVersion)
        )
    };
    let mut left = Vec::from_iter(recorded.iter().filter(is_out_of_reach).cloned());
    for target in targets {
        if answers.one(Question::Get(target.clone()))?.map_or(true, |live| live.is_some_and(is_marked)) {
            left.push(target.id);
        }
    }
    Ok(left)
}

/// Helm deletes what a record lists, whichever release has that by then.
fn refuse_other_records(inputs: Inputs, handover: &HelmHandover, answers: &Answers) -> Result<(), Halt> {
    let HelmHandover { release, objects, .. } = handover;
    let query = |namespace| {
        Query::new(&Resource::secrets(), namespace).labels("owner=helm,status!=superseded,status!=uninstalled")
    };
    // Records are large, so those of other namespaces are read only for a release that reaches beyond its own.
    let own = Some(&*release.namespace);
    let looks_everywhere = objects.iter().any(|id| id.namespace.as_deref() != own)
        && !answers.many(Question::List(query(None)))?.is_err_and(|error| error.is_forbidden());
    let mut records = Vec::from_iter(list(query(if looks_everywhere { None } else { own }), release, answers)?);
    records.sort_by_key(|record| helm_record::revision(record));
    let mut latest = BTreeMap::new();
    for record in records {
        let name = record.label("name").unwrap_or_default().into();
        latest.insert(ReleaseId { namespace: record.id.namespace.clone().unwrap_or_default(), name }, record);
    }
    latest.remove(release);
    for (other, record) in latest {
        let recorded = helm_record::objects(record).unwrap_or_default();
        let ids = recorded.iter().filter_map(|id| target_of(inputs, id, &other.namespace)).map(|target| target.id);
        let shared = Vec::from_iter(ids.filter(|id| objects.contains(id)));
        if shared.is_empty() {
            continue;
        }
        let message = format!(
            "Helm's record of the release {other} lists {}, so its next upgrade or uninstall would take that from {release}",
            some_of(&shared)
        );
        let selector = shell_word(&format!("owner=helm,name={}", other.name)).to_string();
        let command = format!("kubectl delete secret -n {} -l {selector}", shell_word(&other.namespace));
        let hint =
            format!("first drop that record, which deletes no object: {}", inputs.kube_context().command(&command));
        return Err(Problem::new(Code::HelmReleaseRemains, message).hint(hint).into());
    }
    Ok(())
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
