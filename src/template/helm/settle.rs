//! Renders a set's charts until each has seen the truth: which CRDs and objects the run brings before it, whether it is
//! an install, and whether it is a new revision. All of that depends on what the charts render, so a chart is rendered
//! again if something turns out otherwise.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use super::chart::Crds;
use super::cluster::{Brought, HelmRecord};
use super::contents::is_in_crds_folder;
use super::made_up::LiveObject;
use super::output::{self, Defined, Kinds, counterparts};
use super::render::{Rendering, Request, render};
use super::run::{Conditions, Helm, Invocation};
use crate::health;
use crate::model::limits::Cost;
use crate::model::{Code, Manifest, ObjectId, Problem, ReleaseId, kind, parallel};
use crate::plan::{self, Occasion, Past};
use crate::template::program::Failure;

/// How many objects are read to tell whether a release is installed.
const SAMPLE_SIZE: usize = 6;

pub struct Outcome {
    pub rendering: Rendering,
    pub occasion: Occasion,
    pub past: Past,
    /// With `crds: skip`, the names of those that the chart has.
    pub skipped_crds: Option<BTreeSet<String>>,
}

/// What the run brings, and no chart of the set renders.
pub struct Plain<'a> {
    pub kinds: Kinds,
    /// Those of the includes that a chart needs, as patches leave them.
    pub objects: LazyCell<Vec<Manifest>, Box<dyn FnOnce() -> Vec<Manifest> + 'a>>,
}

/// The outcome of each chart.
pub fn render_all(helm: &Helm, requests: &[Request], plain: Plain) -> Vec<Result<Outcome, Problem>> {
    let start = |index: &usize| ChartState::new(helm, &requests[*index]);
    let states = parallel::map(&Vec::from_iter(0..requests.len()), start);
    let mut set = Charts { helm, states, plain };
    set.settle();
    for (index, release) in requests.iter().map(|request| &request.chart.release).enumerate() {
        if requests[..index].iter().any(|earlier| earlier.chart.release == *release) {
            continue;
        }
        if helm.cluster.is_some() {
            set.check_past(release);
        } else if set.of_release(release).any(|state| state.rendered().is_none()) {
            // A chart may refuse to upgrade unless it can look up its passwords.
            set.assume(release, false);
        }
    }
    set.settle();
    set.states.into_iter().map(ChartState::into_outcome).collect()
}

struct Charts<'a, 'p> {
    helm: &'a Helm<'a>,
    states: Vec<ChartState<'a>>,
    plain: Plain<'p>,
}

struct ChartState<'a> {
    request: &'a Request<'a>,
    /// The error is a failure that no other conditions can cure.
    invocation: Result<Invocation<'a>, Failure>,
    past: Past,
    helm_record: Option<HelmRecord>,
    /// Its release changes, whatever its inputs say.
    is_changed: bool,
    /// It is told that an install is an upgrade, or the other way round.
    is_misled: bool,
    regenerated: Vec<ObjectId>,
    /// Those of its latest rendering.
    conditions: Option<Conditions>,
    renderings: HashMap<Conditions, Result<Rendered, Failure>>,
    defined: Defined,
}

struct Rendered {
    rendering: Rendering,
    defined: Defined,
    objects: OnceLock<Vec<Manifest>>,
}

impl<'a> Charts<'a, '_> {
    fn of_release(&mut self, release: &ReleaseId) -> impl Iterator<Item = &mut ChartState<'a>> {
        self.states.iter_mut().filter(move |state| state.request.chart.release == *release)
    }

    /// Renders all at once, as things stand. Only those that then see more of another chart are rendered again.
    fn render_ahead(&mut self) {
        let mut open = Vec::new();
        for (index, state) in self.states.iter().enumerate() {
            let conditions = self.conditions_for(state);
            if let Ok(invocation) = &state.invocation
                && !state.renderings.contains_key(&conditions)
            {
                open.push((index, invocation, state.request, conditions));
            }
        }
        let helm = self.helm;
        let results = parallel::map(&open, |(index, invocation, request, conditions)| {
            (*index, conditions.clone(), Rendered::new(helm, invocation, request, conditions))
        });
        for (index, conditions, result) in results {
            self.states[index].renderings.insert(conditions, result);
        }
    }

    fn settle(&mut self) {
        // That is enough for a chain of charts that each need something of the next, and for their own.
        for _ in 0..4 * self.states.len() + 4 {
            if self.states.iter().all(|state| self.is_settled(state)) {
                return;
            }
            self.render_ahead();
            for index in 0..self.states.len() {
                let conditions = self.conditions_for(&self.states[index]);
                self.states[index].render(self.helm, conditions);
                if self.states[index].needs_new_revision(self.helm) {
                    let release = &self.states[index].request.chart.release;
                    for state in self.of_release(release) {
                        state.is_changed = true;
                    }
                }
            }
        }
        for index in 0..self.states.len() {
            if !self.is_settled(&self.states[index]) {
                let message = "its CRDs come and go with `.Capabilities`, so its objects never settle";
                let problem = Problem::new(Code::UnstableChart, message);
                let problem = problem.hint("set `crds: skip`, and include the CRDs as plain manifests");
                self.states[index].invocation = Err(Failure::Other(problem));
            }
        }
    }

    fn is_settled(&self, state: &ChartState) -> bool {
        state.invocation.is_err() || state.conditions == Some(self.conditions_for(state))
    }

    fn conditions_for(&self, state: &ChartState) -> Conditions {
        let occasion = state.past.occasion(state.is_changed);
        let is_misled = state.is_misled && (occasion.is_install || !occasion.is_new);
        Conditions {
            added: self.kinds_for(state).into_iter().collect(),
            is_upgrade: occasion.is_install == is_misled,
            occasion,
            brought: self.brought_for(state),
            hidden: state.regenerated.clone(),
        }
    }

    /// As under Helm, a chart does not see the CRDs in its own templates: it may render them only if they are missing.
    fn kinds_for(&self, state: &ChartState) -> Kinds {
        let defined = self.states.iter().flat_map(|it| it.defined.in_crds_folder.union(&it.defined.in_templates));
        let of_charts = defined.filter(|kind| !state.defined.in_templates.contains(*kind));
        let all = of_charts.chain(&self.plain.kinds).cloned();
        all.filter(|kind| self.helm.cluster.is_none_or(|cluster| !cluster.serves(&kind.gvk))).collect()
    }

    /// What the includes that it needs bring, of the kinds that it has looked up.
    fn brought_for(&self, state: &ChartState) -> Arc<[Brought]> {
        let kinds = state.invocation.as_ref().map(|it| it.looked_up.lock().clone()).unwrap_or_default();
        if kinds.is_empty() || state.request.needs.is_empty() {
            return Arc::default();
        }
        let is_needed = |include: Option<&str>| include.is_some_and(|name| state.request.needs.contains(&name));
        let charts = self.states.iter().filter(|other| is_needed(other.request.include));
        let plain = self.plain.objects.iter().filter(|manifest| is_needed(manifest.include.as_deref()));
        let all = charts.filter_map(ChartState::objects).flatten().chain(plain);
        all.filter(|it| kinds.contains(&it.gvk.group_kind()) && it.hook_to_run().is_none()).map(Brought::of).collect()
    }

    fn check_past(&mut self, release: &ReleaseId) {
        let Some(past) = self.of_release(release).next().map(|state| state.past.clone()) else { return };
        let has_failed = |charts: &mut Self| charts.of_release(release).any(|state| state.rendered().is_none());
        let Past::Unrecorded { exists: guess, .. } = past else {
            // Helm would retry an install as an upgrade, and a chart may expect that. One that refuses any upgrade
            // without its passwords can still show that nothing has changed since it was installed.
            let Occasion { is_install, revision, is_new, .. } = past.occasion(false);
            for is_misled in [true, false] {
                if (is_install || revision == 1 && !is_new) && has_failed(self) {
                    for state in self.of_release(release) {
                        state.is_misled = is_misled;
                    }
                    self.settle();
                }
            }
            return;
        };
        // A chart may refuse to upgrade what was never installed, or the other way round.
        if has_failed(self) {
            self.assume(release, !guess);
            self.settle();
        }
        let mut exists = Ok(None);
        if let Some(cluster) = self.helm.cluster
            && !has_failed(self)
        {
            let states = self.states.iter().filter(|state| state.request.chart.release == *release);
            let evidence = states.filter_map(ChartState::objects).flatten().filter(|it| it.hook().is_none());
            let ids = evidence.filter(|it| plan::shows_install(&it.id(), &it.body)).map(Manifest::id);
            exists = cluster.has_any(&sample(ids.collect()));
        }
        match exists {
            Ok(exists) => self.assume(release, exists.unwrap_or(guess)),
            Err(problem) => {
                for state in self.of_release(release) {
                    state.invocation = Err(Failure::Other(problem.clone()));
                }
            }
        }
        self.settle();
    }

    fn assume(&mut self, release: &ReleaseId, is_there: bool) {
        for state in self.of_release(release) {
            if let Past::Unrecorded { exists, .. } = &mut state.past {
                *exists = is_there;
            }
        }
    }
}

impl<'a> ChartState<'a> {
    fn new(helm: &'a Helm<'a>, request: &'a Request<'a>) -> Self {
        let release = &request.chart.release;
        let assumed = Past::Unrecorded { exists: helm.upgrades.has(release), helm_revision: None, names: Vec::new() };
        let mut past = helm.cluster.map_or(assumed, |cluster| cluster.past(&request.release));
        let mut helm_record = None;
        if let Past::Unrecorded { exists, helm_revision, names } = &mut past
            && let Some(record) = helm.cluster.and_then(|cluster| cluster.helm_record(release))
        {
            *exists = true;
            *helm_revision = Some(record.revision);
            *names = request.objects(record.manifest.as_bytes()).iter().map(Manifest::id).collect();
            helm_record = Some(record);
        }
        Self {
            request,
            invocation: Ok(helm.invocation(request.chart, request.loaded)),
            past,
            helm_record,
            is_changed: false,
            is_misled: false,
            regenerated: Vec::new(),
            conditions: None,
            renderings: HashMap::new(),
            defined: Defined::default(),
        }
    }

    fn render(&mut self, helm: &Helm, conditions: Conditions) {
        let Ok(invocation) = &self.invocation else { return };
        let is_first = self.conditions.replace(conditions.clone()).is_none();
        let entry = self.renderings.entry(conditions.clone());
        let result = entry.or_insert_with(|| Rendered::new(helm, invocation, self.request, &conditions));
        match result {
            Err(failure @ (Failure::NotInstalled | Failure::Other(_))) => self.invocation = Err(failure.clone()),
            _ if self.request.chart.crds == Crds::Skip => {}
            Ok(rendered) => self.defined = rendered.defined.clone(),
            // It may insist on its own CRDs. Only its output tells which subcharts are enabled, so this comes second.
            Err(_) if is_first => self.defined.in_crds_folder = crds_folder(self.request),
            Err(_) => {}
        }
        let filters = helm.cluster.map_or(&[][..], |cluster| cluster.regenerated());
        if !filters.is_empty() && self.regenerated.is_empty() {
            let ids = self.objects().into_iter().flatten().map(Manifest::id);
            self.regenerated = ids.filter(|id| filters.iter().any(|filter| filter.names(id))).collect();
        }
    }

    fn rendered(&self) -> Option<&Rendered> {
        self.invocation.as_ref().ok()?;
        self.renderings.get(self.conditions.as_ref()?)?.as_ref().ok()
    }

    /// As the set gets them.
    fn objects(&self) -> Option<&[Manifest]> {
        let Rendered { rendering, objects, .. } = self.rendered()?;
        Some(objects.get_or_init(|| self.request.final_objects(&rendering.output, &rendering.kept)))
    }

    /// Whether a rendering that was to change nothing has shown that something does.
    fn needs_new_revision(&self, helm: &Helm) -> bool {
        if self.conditions.as_ref().is_none_or(|conditions| conditions.occasion.is_new) {
            return false;
        }
        !self.regenerated.is_empty()
            || self.rendered().is_some_and(|it| it.rendering.kept.changes_configuration)
            || self.differs_from_helm()
            || self.past.is_unfinished() && self.has_failed_job(helm)
    }

    fn differs_from_helm(&self) -> bool {
        let Some(record) = self.helm_record.as_ref().filter(|record| !record.manifest.is_empty()) else { return false };
        let is_recorded = |it: &&Manifest| it.hook().is_none() && !it.gvk.group_kind().is_crd();
        let ours = Vec::from_iter(self.objects().into_iter().flatten().filter(is_recorded).cloned());
        let theirs = counterparts(&ours, self.request.objects(record.manifest.as_bytes()));
        ours.iter().zip(theirs).any(|(ours, theirs)| {
            json_patch::diff(&ours.body, &theirs).iter().any(|it| !ours.random_fields.contains(&it.path().to_string()))
        })
    }

    /// A Job that is named by the revision runs again only in another.
    fn has_failed_job(&self, helm: &Helm) -> bool {
        let is_ordinary_job = |it: &&Manifest| it.gvk.group_kind().is_job() && it.hook().is_none();
        self.objects().into_iter().flatten().filter(is_ordinary_job).any(|job| {
            let live = helm.cluster.map(|cluster| cluster.read(&job.id(), &job.gvk.version));
            matches!(live, Some(Ok(LiveObject::Found(live))) if health::has_failed(&live))
        })
    }

    fn into_outcome(mut self) -> Result<Outcome, Problem> {
        let conditions = self.conditions.unwrap_or_default();
        let result =
            self.invocation.and_then(|_| self.renderings.remove(&conditions).unwrap_or(Err(Failure::NotInstalled)));
        let doing = format!("render the chart {}", self.request.chart.name);
        let Rendered { rendering, defined, .. } = result.map_err(|failure| failure.explain("helm", &doing))?;
        let mut skipped_crds = None;
        if self.request.chart.crds == Crds::Skip {
            skipped_crds =
                Some(crds_folder(self.request).union(&defined.in_templates).map(|it| it.crd_name()).collect());
        }
        Ok(Outcome { rendering, occasion: conditions.occasion, past: self.past, skipped_crds })
    }
}

impl Rendered {
    fn new(helm: &Helm, invocation: &Invocation, request: &Request, conditions: &Conditions) -> Result<Self, Failure> {
        helm.budget.check_not_exceeded().map_err(Failure::Other)?;
        let rendering = render(helm, invocation, request, conditions)?;
        helm.budget.spend(Cost::BYTE * rendering.output.len()).map_err(Failure::Other)?;
        Ok(Self { defined: Defined::by(&rendering.output), rendering, objects: OnceLock::new() })
    }
}

fn crds_folder(request: &Request) -> Kinds {
    let crds = request.loaded.contents.files.iter().filter(|(path, _)| is_in_crds_folder(path));
    crds.flat_map(|(_, bytes)| output::kinds_defined_in(&String::from_utf8_lossy(bytes))).collect()
}

/// A few of the objects: one of each kind before a second of any, and first those that a `view` user can read.
fn sample(objects: Vec<ObjectId>) -> Vec<ObjectId> {
    let mut seen = BTreeMap::new();
    let mut ranked = Vec::new();
    for id in objects {
        let is_restricted = id.kind.is_secret() || ![kind::CORE, kind::APPS, kind::BATCH].contains(&&*id.kind.group);
        ranked.push((*seen.entry(id.kind.clone()).and_modify(|count| *count += 1).or_insert(0), is_restricted, id));
    }
    ranked.sort();
    ranked.into_iter().take(SAMPLE_SIZE).map(|(.., id)| id).collect()
}
