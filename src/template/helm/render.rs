//! All the runs of Helm that one rendering of a chart takes.

use std::panic::resume_unwind;
use std::thread::ScopedJoinHandle;

use super::calls::{Answer, Script};
use super::chart::{Chart, Crds};
use super::cluster::Brought;
use super::made_up::{self, Kept, LiveObject, Source, Version};
use super::output;
use super::run::{Conditions, Helm, Invocation};
use crate::model::{Manifest, ObjectId, Problem};
use crate::plan::Occasion;
use crate::template::program::Failure;

/// A chart in its set.
pub struct Request<'a> {
    pub chart: &'a Chart,
    /// The digest of what the user gave its release.
    pub inputs: String,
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

/// Another cluster's rendering will do if it looked nothing up, and made nothing up: no two clusters get one password.
pub fn render(
    helm: &Helm,
    invocation: &Invocation,
    request: &Request,
    conditions: &Conditions,
) -> Result<Rendering, Failure> {
    let renderer = Renderer { helm, invocation, request, conditions, applied: &[] };
    let renderings = match &helm.shared.renderings {
        Some(renderings) if helm.is_preview || helm.cluster.is_some() => renderings,
        _ => return Ok(renderer.render_anew()?.0),
    };
    let mut own = None;
    let shared = renderings.get_or_make(invocation.key(conditions)?, || {
        let (rendering, versions) = own.insert(renderer.render_anew()).as_ref().ok()?;
        let transcript = &versions.0.transcript;
        let is_stable = transcript.calls.is_empty() && rendering.second_render.as_ref() == Some(&rendering.output);
        (is_stable && !transcript.has_read_revision && invocation.looked_up.lock().is_empty()).then(|| versions.clone())
    });
    match (own, shared) {
        (Some(own), _) => Ok(own?.0),
        (None, Some((version, decoy))) => Ok(rendering(&version, Some(&version), decoy.as_ref(), Kept::default())),
        (None, None) => Ok(renderer.render_anew()?.0),
    }
}

impl Renderer<'_> {
    fn render_anew(&self) -> Result<(Rendering, (Version, Option<Version>)), Failure> {
        let Self { helm, request, conditions, .. } = *self;
        let chart = request.chart;
        let (first, second, mut decoy) = std::thread::scope(|scope| {
            let spawn = |values| scope.spawn(move || self.invocation.run(conditions, values, Script::new()));
            let second = helm.is_preview.then(|| spawn(&chart.values));
            let decoy = chart.decoy_values.as_deref().map(spawn);
            let join = |thread: ScopedJoinHandle<_>| thread.join().unwrap_or_else(|panic| resume_unwind(panic));
            let first = self.render(Script::new())?;
            Ok::<_, Failure>((first, second.map(join).transpose()?, decoy.map(join).and_then(Result::ok)))
        })?;
        if let Some(second) = second {
            let mut kept = Kept::default();
            if first.output != second.output {
                kept = made_up::placeholders(&request.objects(&first.output), request.objects(&second.output));
            }
            return Ok((rendering(&first, Some(&second), decoy.as_ref(), kept), (first, decoy)));
        }
        let (version, mut kept) = made_up::keep(self, first, &conditions.occasion)?;
        if conditions.occasion.is_new && kept.has_annotations() && !self.invocation.looked_up.lock().is_empty() {
            self.foresee_annotations(&version, &mut kept);
        }
        // With the same results, it differs only in what the chart makes of the secrets.
        if let Some(values) = &chart.decoy_values
            && !version.transcript.calls.is_empty()
        {
            let script = version.transcript.calls.iter().map(|it| (it.function, Answer::Fixed(it.result.clone())));
            decoy = self.invocation.run(conditions, values, script.collect()).ok();
        }
        let second = helm.cluster.and(Some(&version));
        Ok((rendering(&version, second, decoy.as_ref(), kept), (version, decoy)))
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
        self.helm.cluster.map_or(Ok(LiveObject::Absent), |cluster| cluster.read(id, &manifest.gvk.version))
    }

    fn is_regenerated(&self, id: &ObjectId) -> bool {
        self.applied.is_empty()
            && self.helm.cluster.is_some_and(|cluster| cluster.regenerated().iter().any(|filter| filter.names(id)))
    }
}

fn rendering(version: &Version, second: Option<&Version>, decoy: Option<&Version>, kept: Kept) -> Rendering {
    let notes = &version.transcript.notes;
    Rendering {
        output: version.output.clone(),
        second_render: second.map(|it| it.output.clone()),
        decoy: decoy.map(|it| it.output.clone()),
        kept,
        notes: decoy.map_or(notes.clone(), |decoy| made_up::mask_differences(notes, &decoy.transcript.notes)),
    }
}
