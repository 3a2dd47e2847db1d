//! What a plan records of its charts: their notes, and the names and values that they make up.

use std::collections::HashSet;

use super::decide::ReleaseRuns;
use super::fingerprint::Fingerprint;
use super::saved::compared_id;
use super::steps::RandomFields;
use super::{DesiredIndex, DesiredObjects, Goal, Inputs, Plan, ReleaseKey, Step};
use crate::model::{HelmRelease, Live, MadeUp, ObjectId};

pub fn describe(inputs: Inputs, runs: &ReleaseRuns, plan: &mut Plan) {
    let all = inputs.desired();
    let written: HashSet<_> = plan.steps().filter_map(Step::apply).map(|apply| apply.desired).collect();
    for (number, (index, desired)) in all.iter_enumerated().filter(|(_, it)| it.has_random_name()).enumerate() {
        if written.contains(&index) && inputs.observed.live(desired.id()).is_none() {
            plan.random_names.entry(desired.id().clone()).or_insert(number);
        }
    }
    for chart in all.charts() {
        let key = ReleaseKey::Chart(chart.id.clone());
        if written.iter().any(|index| all[*index].release_key() == key && !all[*index].random_fields.is_empty()) {
            plan.random_charts.insert(chart.id.to_string(), Fingerprint::of_secret(&chart.inputs));
        }
        describe_made_up(inputs, chart, &written, plan);
        let (Some(run), Goal::Sync(_)) = (runs.get(&key), inputs.goal) else { continue };
        if !chart.made_up.kept.is_empty() || !chart.made_up.renewed.is_empty() {
            plan.made_up.push((chart.id.clone(), chart.made_up.clone()));
        }
        if !run.events.is_empty() && !chart.notes.trim().is_empty() {
            plan.notes.push((chart.id.clone(), inputs.secrets.scrub(&chart.notes)));
        }
    }
}

/// What a saved plan needs to know of the fields that the fingerprints of the steps leave out.
fn describe_made_up(inputs: Inputs, chart: &HelmRelease, written: &HashSet<DesiredIndex>, plan: &mut Plan) {
    let all = inputs.desired();
    let MadeUp { renewed, linked, surroundings, .. } = &chart.made_up;
    if surroundings.is_empty() && !chart.may_ask_cluster {
        return;
    }
    let is_named = |id: &ObjectId| inputs.options.regenerate.iter().any(|filter| filter.names(id));
    for (index, desired) in all.iter_enumerated() {
        let id = desired.id();
        if !written.contains(&index) || desired.release.as_ref() != Some(&chart.id) {
            continue;
        }
        if chart.may_ask_cluster {
            let charts = inputs.stack.earlier.templates().chain([all]).flat_map(DesiredObjects::charts);
            plan.may_copy
                .extend(charts.filter(|it| it.id != chart.id).flat_map(|it| it.made_up.new_secrets()).cloned());
        }
        let digests = Vec::from_iter(surroundings.iter().filter(|(own, _)| MadeUp::is_same(own, id)).map(|it| &it.1));
        if digests.is_empty() {
            continue;
        }
        // A plan renews only the values that it has seen, so it does that only once.
        let mut replaced = None;
        if renewed.iter().any(is_named) && renewed.iter().any(|own| MadeUp::is_same(own, id)) {
            let live = inputs.observed.live(id).map(Live::body).unwrap_or_default();
            replaced = Some((is_named(id), desired.random_values_in(&live)));
        }
        let renews = linked.iter().any(|own| MadeUp::is_same(own, id));
        let fingerprint = Fingerprint::of_secret(&(digests, replaced));
        let id = compared_id(id, plan.random_names.get(id).copied());
        plan.random_fields.insert(id, RandomFields { fingerprint, renews });
    }
}
