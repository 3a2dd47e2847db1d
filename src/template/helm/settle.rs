//! Renders a set's charts until each has seen the truth: which CRDs the run brings, and whether it is an install.
//! Both depend on what the charts render, so a chart is rendered again if either turns out otherwise.

use std::collections::{BTreeMap, HashMap};

use super::chart::{Chart, Crds};
use super::contents::{self, is_in_crds_folder};
use super::output::{self, Defined, Kinds};
use super::run::{Conditions, Helm, Installed, Rendering};
use crate::model::{Code, Manifest, ObjectId, Problem, ReleaseId, kind};
use crate::template::parallel;
use crate::template::program::Failure;

/// How many objects are read to tell whether a release is installed.
const SAMPLE_SIZE: usize = 6;

pub struct Outcome {
    pub rendering: Rendering,
    pub is_install: bool,
}

/// The outcome of each chart. The `plain` kinds are those that the run brings, and no chart defines.
pub fn render_all(helm: &Helm, charts: &[&Chart], plain: Kinds) -> Vec<Result<Outcome, Problem>> {
    let failures = parallel::map(charts, |chart| helm.path(chart).err());
    let states = charts.iter().zip(failures).map(|(chart, failure)| ChartState::new(chart, failure)).collect();
    let mut set = Charts { helm, states, plain };
    let mut guesses = Vec::new();
    if let Some(cluster) = helm.cluster {
        for (index, release) in charts.iter().map(|chart| &chart.release).enumerate() {
            if charts[..index].iter().any(|earlier| earlier.release == *release) {
                continue;
            }
            let installed = cluster.is_installed(release);
            let (Installed::Recorded(is_upgrade) | Installed::Guessed(is_upgrade)) = installed;
            set.assume(release, is_upgrade);
            guesses.extend(matches!(installed, Installed::Guessed(_)).then_some((release, is_upgrade)));
        }
    }
    set.settle();
    for (release, guess) in guesses {
        set.check_guess(release, guess);
    }
    set.states.into_iter().map(ChartState::into_outcome).collect()
}

struct Charts<'a> {
    helm: &'a Helm<'a>,
    states: Vec<ChartState<'a>>,
    plain: Kinds,
}

struct ChartState<'a> {
    chart: &'a Chart,
    conditions: Conditions,
    renderings: HashMap<Conditions, Result<(Rendering, Defined), Failure>>,
    is_rendered: bool,
    defined: Defined,
    /// A failure that no other conditions can cure.
    failure: Option<Failure>,
}

impl Charts<'_> {
    fn assume(&mut self, release: &ReleaseId, is_upgrade: bool) {
        for state in self.states.iter_mut().filter(|state| state.chart.release == *release) {
            state.conditions.is_upgrade = is_upgrade;
        }
    }

    /// Renders all at once, as things stand. Only those that then see another chart's CRDs are rendered again.
    fn render_ahead(&mut self) {
        let mut open = Vec::new();
        for (index, state) in self.states.iter().enumerate().filter(|(_, state)| state.failure.is_none()) {
            let conditions = Conditions { added: self.kinds_for(state).into_iter().collect(), ..state.conditions };
            if !state.renderings.contains_key(&conditions) {
                open.push((index, state.chart, conditions));
            }
        }
        let results = parallel::map(&open, |(_, chart, conditions)| render(self.helm, chart, conditions));
        for ((index, _, conditions), result) in open.into_iter().zip(results) {
            self.states[index].renderings.insert(conditions, result);
        }
    }

    fn settle(&mut self) {
        self.render_ahead();
        // That is enough for a chain of charts that each need the CRDs of the next, and for their own.
        for _ in 0..2 * self.states.len() + 2 {
            let mut changed = false;
            for index in 0..self.states.len() {
                let added = self.kinds_for(&self.states[index]);
                changed |= self.states[index].render(self.helm, added);
            }
            if !changed {
                return;
            }
        }
        for index in 0..self.states.len() {
            if self.kinds_for(&self.states[index]).iter().ne(&self.states[index].conditions.added) {
                let message = "its CRDs come and go with `.Capabilities`, so its objects never settle";
                let problem = Problem::new(Code::UnstableChart, message);
                let problem = problem.hint("set `crds: skip`, and include the CRDs as plain manifests");
                self.states[index].failure.get_or_insert(Failure::Other(problem));
            }
        }
    }

    /// As under Helm, a chart does not see the CRDs in its own templates: it may render them only if they are missing.
    fn kinds_for(&self, state: &ChartState) -> Kinds {
        let defined = self.states.iter().flat_map(|it| it.defined.in_crds_folder.union(&it.defined.in_templates));
        let of_charts = defined.filter(|kind| !state.defined.in_templates.contains(*kind));
        let all = of_charts.chain(&self.plain).cloned();
        all.filter(|kind| self.helm.cluster.is_none_or(|cluster| !cluster.serves(&kind.gvk))).collect()
    }

    fn check_guess(&mut self, release: &ReleaseId, guess: bool) {
        // A chart may refuse to upgrade what was never installed, or the other way round.
        let objects = self.objects(release).or_else(|| {
            self.assume(release, !guess);
            self.settle();
            self.objects(release)
        });
        let exists = objects.zip(self.helm.cluster).map_or(Ok(None), |(objects, it)| it.has_any(&sample(objects)));
        match exists {
            Ok(exists) => self.assume(release, exists.unwrap_or(guess)),
            Err(problem) => {
                for state in self.states.iter_mut().filter(|state| state.chart.release == *release) {
                    state.failure = Some(Failure::Other(problem.clone()));
                }
            }
        }
        self.settle();
    }

    /// The objects that show whether a release is installed. `None` if one of its charts failed.
    fn objects(&self, release: &ReleaseId) -> Option<Vec<ObjectId>> {
        let mut objects = Vec::new();
        for state in self.states.iter().filter(|state| state.chart.release == *release) {
            let (rendering, _) = state.renderings.get(&state.conditions)?.as_ref().ok()?;
            for mut manifest in output::manifests(rendering.output.clone()).into_iter().filter(is_evidence) {
                manifest.namespace.get_or_insert_with(|| release.namespace.clone());
                objects.push(manifest.id());
            }
        }
        Some(objects)
    }
}

impl<'a> ChartState<'a> {
    fn new(chart: &'a Chart, failure: Option<Failure>) -> Self {
        let conditions = Conditions::default();
        Self { chart, conditions, renderings: HashMap::new(), is_rendered: false, defined: Defined::default(), failure }
    }

    /// Returns whether the kinds that the chart defines have changed.
    fn render(&mut self, helm: &Helm, added: Kinds) -> bool {
        if self.failure.is_some() {
            return false;
        }
        self.conditions.added = added.into_iter().collect();
        let is_first = !std::mem::replace(&mut self.is_rendered, true);
        let entry = self.renderings.entry(self.conditions.clone());
        let result = entry.or_insert_with(|| render(helm, self.chart, &self.conditions));
        let defined = match result {
            Err(failure @ (Failure::NotInstalled | Failure::Other(_))) => {
                self.failure = Some(failure.clone());
                return false;
            }
            _ if self.chart.crds == Crds::Skip => return false,
            Ok((_, defined)) => defined.clone(),
            // It may insist on its own CRDs. Only its output tells which subcharts are enabled, so this comes second.
            Err(_) if is_first => Defined { in_crds_folder: crds_folder(helm, self.chart), ..Defined::default() },
            Err(_) => return false,
        };
        std::mem::replace(&mut self.defined, defined) != self.defined
    }

    fn into_outcome(mut self) -> Result<Outcome, Problem> {
        let result = match (self.failure, self.renderings.remove(&self.conditions)) {
            (None, Some(result)) => result,
            (failure, _) => Err(failure.unwrap_or(Failure::NotInstalled)),
        };
        let (rendering, _) =
            result.map_err(|it| it.explain("helm", &format!("render the chart {}", self.chart.name)))?;
        Ok(Outcome { rendering, is_install: !self.conditions.is_upgrade })
    }
}

fn render(helm: &Helm, chart: &Chart, conditions: &Conditions) -> Result<(Rendering, Defined), Failure> {
    let rendering = helm.render(chart, conditions)?;
    let defined = Defined::by(&rendering.output);
    Ok((rendering, defined))
}

fn crds_folder(helm: &Helm, chart: &Chart) -> Kinds {
    let files = helm.path(chart).ok().flatten().and_then(|path| contents::read(&path).ok()).unwrap_or_default();
    let crds = files.iter().filter(|(path, _)| is_in_crds_folder(path));
    crds.flat_map(|(_, bytes)| output::kinds_defined_in(&String::from_utf8_lossy(bytes))).collect()
}

/// The others may well be there before the release is.
fn is_evidence(manifest: &Manifest) -> bool {
    let kind = manifest.gvk.group_kind();
    let is_default_account = kind == kind::SERVICE_ACCOUNT && manifest.name == "default";
    manifest.hook().is_none() && !kind.is_namespace() && !kind.is_crd() && !is_default_account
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
