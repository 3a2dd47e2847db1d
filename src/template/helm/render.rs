//! All the runs of Helm that one rendering of a chart takes.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread::ScopedJoinHandle;

use jiff::Timestamp;
use serde_json::json;

use super::calls::{Answer, Made, Script};
use super::chart::{Chart, Crds};
use super::cluster::{Brought, ChartCluster, Question};
use super::conversation::Conversation;
use super::loaded::LoadedChart;
use super::made_up::{self, Kept, LiveObject, Source, Version};
use super::output;
use super::run::{Conditions, Helm, Invocation};
use super::shared::{Reused, Runs};
use crate::model::parallel::Memo;
use crate::model::{HelmRelease, Manifest, ObjectId, Problem, digest};
use crate::plan::Occasion;
use crate::template::program::Failure;

/// A chart in its set.
pub struct Request<'a> {
    pub chart: &'a Chart,
    pub loaded: &'a LoadedChart,
    /// With the digests of what the user gave it.
    pub release: HelmRelease,
    /// A digest of all that `patch` depends on.
    pub patches: String,
    pub include: Option<&'a str>,
    /// The includes that go before it, directly or not.
    pub needs: Vec<&'a str>,
    /// What the patches make of its objects.
    pub patch: Box<dyn Fn(Vec<Manifest>) -> Vec<Manifest> + Sync + 'a>,
}

#[derive(Clone, Default)]
pub struct Rendering {
    pub output: Vec<u8>,
    /// What the same values give again. `None` if that is not known.
    pub second_render: Option<Vec<u8>>,
    /// A rendering with the look-alikes, if the chart accepts them.
    pub decoy: Option<Vec<u8>>,
    pub kept: Kept,
    /// Without what derives from the secrets in its values.
    pub notes: String,
}

struct Renderer<'a> {
    helm: &'a Helm<'a>,
    invocation: &'a Invocation<'a>,
    request: &'a Request<'a>,
    conditions: &'a Conditions,
    /// These count as being in the cluster.
    applied: &'a [Manifest],
}

impl Request<'_> {
    /// The objects of an output, each with a namespace, as patches leave them.
    pub(super) fn objects(&self, output: &[u8]) -> Vec<Manifest> {
        let mut manifests = output::manifests(output.into());
        manifests.retain(|it| self.chart.crds != Crds::Skip || !it.gvk.group_kind().is_crd());
        for manifest in &mut manifests {
            manifest.release = Some(self.chart.release.clone());
        }
        (self.patch)(manifests)
    }

    /// The same, as the set gets them.
    pub(super) fn final_objects(&self, output: &[u8], kept: &Kept) -> Vec<Manifest> {
        let mut manifests = self.objects(output);
        for manifest in &mut manifests {
            let id = manifest.id();
            for edit in kept.edits.iter().filter(|edit| edit.id == id) {
                edit.apply(manifest);
            }
        }
        manifests
    }
}

/// Helm is not run if all that it would read is as in an earlier rendering.
pub fn render(
    helm: &Helm,
    invocation: &Invocation,
    request: &Request,
    conditions: &Conditions,
) -> Result<Rendering, Failure> {
    let renderer = Renderer { helm, invocation, request, conditions, applied: &[] };
    let reused = helm.shared.reused.as_ref();
    let (runs, kept) = match helm.cluster {
        Some(cluster) => renderer.for_cluster(cluster, reused)?,
        None if helm.is_preview => renderer.for_preview(reused)?,
        None => (renderer.run_all(false)?, Kept::default()),
    };
    let Runs { first, second, decoy } = runs;
    let is_compared = helm.is_preview || helm.cluster.is_some();
    let notes = first.transcript.notes;
    Ok(Rendering {
        second_render: is_compared.then(|| second.map_or_else(|| first.output.clone(), |it| it.output)),
        output: first.output,
        notes: decoy.as_ref().map_or(notes.clone(), |it| made_up::mask_differences(&notes, &it.transcript.notes)),
        decoy: decoy.map(|it| it.output),
        kept,
    })
}

impl Renderer<'_> {
    /// The two sides of a preview share a rendering. One with a secret in its values is not stored: it has no salt.
    fn for_preview(&self, reused: Option<&Reused>) -> Result<(Runs, Kept), Failure> {
        let chart = self.request.chart;
        let run = || self.run_all(reused.is_none() || self.invocation.chance.may_differ_offline());
        let runs = match reused.zip(self.invocation.key(self.conditions)) {
            Some((Reused { own, stored }, key)) => {
                let is_storable = chart.decoy_values.is_none();
                let read_or_run = || {
                    if is_storable && let Some(runs) = stored.read(&key, |_| Some(Vec::new())) {
                        return Ok(runs);
                    }
                    let runs = run()?;
                    if is_storable && !chart.was_edited() && !self.invocation.chance.may_read_clock {
                        stored.write(&key, Default::default(), None, &runs);
                    }
                    Ok(runs)
                };
                share(own, &key, |_| true, read_or_run)?
            }
            None => run()?,
        };
        let objects = |version: &Version| self.request.objects(&version.output);
        let kept = runs.second.as_ref().map(|second| made_up::placeholders(&objects(&runs.first), objects(second)));
        Ok((runs, kept.unwrap_or_default()))
    }

    fn for_cluster(&self, cluster: &dyn ChartCluster, reused: Option<&Reused>) -> Result<(Runs, Kept), Failure> {
        let Self { invocation, request, conditions, .. } = *self;
        let (Some((Reused { own, stored }, key)), []) = (reused.zip(invocation.key(conditions)), cluster.regenerated())
        else {
            return self.run_and_keep();
        };
        let capabilities = cluster.capabilities().map_err(Failure::Other)?;
        let purpose = (&conditions.occasion, cluster.has_saved_plan());
        let inputs = cluster.salt().map(|salt| format!("{key} {capabilities} {salt} {} {purpose:?}", request.patches));
        let ask = |questions: &[Question]| self.ask_again(cluster, questions);
        if let Some(found) = inputs.as_ref().and_then(|inputs| stored.read(inputs, ask)) {
            return Ok(found);
        }
        invocation.answers.lock().clear();
        // Another cluster's rendering will do if it looked nothing up, and made nothing up: no two get one password.
        let fits_others = |Runs { first, .. }: &Runs| {
            first.transcript.calls.is_empty()
                && !first.transcript.has_read_revision
                && invocation.looked_up.lock().is_empty()
        };
        let mut kept = Kept::default();
        let key =
            if request.chart.may_read_capabilities(request.loaded) { format!("{key} {capabilities}") } else { key };
        let runs = share(own, &key, fits_others, || {
            let runs;
            (runs, kept) = self.run_and_keep()?;
            Ok(runs)
        })?;
        let calls = &runs.first.transcript.calls;
        let reads_clock =
            invocation.chance.may_read_clock || calls.iter().any(|call| call.function.makes == Made::Time);
        // A new revision makes up its names and annotations anew.
        let has_new_values = kept.has_new_values || conditions.occasion.is_new && !calls.is_empty();
        if let Some(inputs) = inputs
            && !(reads_clock || has_new_values || request.chart.was_edited())
        {
            let certificates = calls.iter().filter(|call| call.function.makes == Made::Certificate);
            let valid_until = certificates.map(|call| made_up::renewal_time(call).unwrap_or(Timestamp::MIN)).min();
            let answers = invocation.answers.lock().clone().into_iter().unzip();
            stored.write(&inputs, answers, valid_until, &(&runs, &kept));
        }
        Ok((runs, kept))
    }

    /// The cluster learns of each question as if Helm had run, so its secrets are masked and its changes noticed.
    fn ask_again(&self, cluster: &dyn ChartCluster, questions: &[Question]) -> Option<Vec<String>> {
        let mut paths = Vec::new();
        for question in questions {
            match question {
                Question::Lookup(path) => paths.push(path.as_str()),
                Question::Object(id, version) => drop(self.read_object(cluster, id, version).ok()?),
            }
        }
        let silent = Arc::new(Conversation::new(self.conditions.occasion.revision, Script::new()));
        cluster.look_up(self.invocation.view(self.conditions, silent), &paths).ok()?;
        let answers = self.invocation.answers.lock();
        questions.iter().map(|question| answers.get(question).cloned()).collect()
    }

    fn read_object(&self, cluster: &dyn ChartCluster, id: &ObjectId, version: &str) -> Result<LiveObject, Problem> {
        let live = cluster.read(id, version)?;
        let answer = match &live {
            LiveObject::Found(object) => digest::of_json(object),
            LiveObject::Absent => "absent".into(),
            LiveObject::Unreadable => "unreadable".into(),
        };
        self.invocation.answers.lock().insert(Question::Object(id.clone(), version.into()), answer);
        Ok(live)
    }

    /// With the values and with their look-alikes, all at once.
    fn run_all(&self, renders_twice: bool) -> Result<Runs, Failure> {
        let chart = self.request.chart;
        std::thread::scope(|scope| {
            let spawn = |values| scope.spawn(move || self.invocation.run(self.conditions, values, Script::new()));
            let second = renders_twice.then(|| spawn(&chart.values));
            let decoy = chart.decoy_values.as_deref().map(spawn);
            let join = |thread: ScopedJoinHandle<_>| thread.join().unwrap_or_else(|panic| resume_unwind(panic));
            let first = self.render(Script::new())?;
            let second = second.map(join).transpose()?.filter(|second: &Version| second.output != first.output);
            Ok(Runs { first, second, decoy: decoy.map(join).and_then(Result::ok) })
        })
    }

    fn run_and_keep(&self) -> Result<(Runs, Kept), Failure> {
        let Self { request, conditions, .. } = *self;
        let Runs { first, mut decoy, .. } = self.run_all(false)?;
        let (version, mut kept) = made_up::keep(self, first, &conditions.occasion)?;
        if !kept.edits.is_empty() && self.helm.cluster.is_some_and(ChartCluster::has_saved_plan) {
            kept.made_up.surroundings = self.surroundings(&version, &kept);
        }
        if conditions.occasion.is_new && kept.has_annotations() && !self.invocation.looked_up.lock().is_empty() {
            self.foresee_annotations(&version, &mut kept);
        }
        // With the same results, it differs only in what the chart makes of the secrets.
        if let Some(values) = &request.chart.decoy_values
            && !version.transcript.calls.is_empty()
        {
            let script = version.transcript.calls.iter().map(|it| (it.function, Answer::Fixed(it.result.clone())));
            decoy = self.invocation.run(conditions, values, script.collect()).ok();
        }
        Ok((Runs { first: version, second: None, decoy }, kept))
    }

    /// With constants for all that is made up, a field differs between two plans only if something else in it does.
    fn surroundings(&self, version: &Version, kept: &Kept) -> Vec<(ObjectId, String)> {
        let objects = self.request.final_objects(&version.output, kept);
        let script = version.transcript.calls.iter().map(|call| (call.function, call.constant_answer())).collect();
        let rendered = self.objects(&version.output);
        let constants = self.render(script).map(|it| output::counterparts(&rendered, self.objects(&it.output)));
        // For a chart that parses its keys, all that it has looked up has to be the same.
        let mut answers = self.invocation.answers.lock().clone();
        answers.retain(|question, _| matches!(question, Question::Lookup(_)));
        let mut digests = Vec::new();
        for (index, object) in objects.iter().enumerate().filter(|(_, it)| !it.random_fields.is_empty()) {
            let content = match constants.as_ref().ok().and_then(|all| all.get(index)).filter(|it| !it.is_null()) {
                Some(body) => json!(Vec::from_iter(object.random_fields.iter().map(|pointer| body.pointer(pointer)))),
                None => json!(Vec::from_iter(answers.values())),
            };
            digests.push((object.id(), digest::of_json(&content)));
        }
        digests
    }

    /// A checksum of a Secret is random until the chart can look that up. It gets its next value now, or else the next
    /// sync would restart Pods although nothing has changed.
    fn foresee_annotations(&self, version: &Version, kept: &mut Kept) {
        let applied = self.request.final_objects(&version.output, kept);
        let occasion =
            Occasion { is_install: false, is_new: false, names: kept.random_names.clone(), ..self.conditions.occasion };
        let brought = applied.iter().filter(|it| it.hook().is_none_or(|hook| hook.stays())).map(Brought::of);
        let brought = brought.chain(self.conditions.brought.iter().cloned()).collect();
        let added = self.conditions.added.clone();
        let conditions = Conditions { added, is_upgrade: true, occasion, brought, hidden: Vec::new() };
        let next = Renderer { conditions: &conditions, applied: &applied, ..*self };
        // A chart that fails then will say so then.
        if let Ok((version, edits)) =
            next.render(Script::new()).and_then(|it| made_up::keep(&next, it, &conditions.occasion))
        {
            kept.take_annotations(&applied, &self.request.final_objects(&version.output, &edits));
        }
    }
}

impl Source for Renderer<'_> {
    fn render(&self, script: Script) -> Result<Version, Failure> {
        self.invocation.run(self.conditions, &self.request.chart.values, script)
    }

    fn objects(&self, output: &[u8]) -> Vec<Manifest> {
        self.request.objects(output)
    }

    fn read(&self, manifest: &Manifest, id: &ObjectId) -> Result<LiveObject, Problem> {
        if let Some(applied) = self.applied.iter().find(|applied| applied.id() == *id) {
            return Ok(LiveObject::Found(Brought::of(applied).body));
        }
        self.helm.cluster.map_or(Ok(LiveObject::Absent), |cluster| self.read_object(cluster, id, &manifest.gvk.version))
    }

    fn is_regenerated(&self, id: &ObjectId) -> bool {
        self.applied.is_empty()
            && self.helm.cluster.is_some_and(|cluster| cluster.regenerated().iter().any(|filter| filter.names(id)))
    }
}

/// What an earlier set of this command has got for the same `key`, if it `fits_others`, and else what `run` gives.
fn share(
    renderings: &Memo<String, Option<Arc<Runs>>>,
    key: &str,
    fits_others: impl FnOnce(&Runs) -> bool,
    mut run: impl FnMut() -> Result<Runs, Failure>,
) -> Result<Runs, Failure> {
    let mut own = None;
    let shared = renderings.get_or_make(key.into(), || {
        let runs = own.insert(run()).as_ref().ok()?;
        fits_others(runs).then(|| runs.clone().into())
    });
    own.or(shared.map(|runs| Ok(Runs::clone(&runs)))).unwrap_or_else(run)
}
