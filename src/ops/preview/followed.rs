//! A preview with `--follow`. The units that the branch touches are the selected sets of a Stack.

use std::collections::BTreeSet;

use tokio::task::block_in_place;

use super::comparison::Preview;
use crate::foreign::follow::{Compared, Findings, Settings, Sides};
use crate::foreign::unit::UnitKind;
use crate::kinds::cascade;
use crate::model::words::{count, some_of};
use crate::model::{Action, Code, Note, ObjectId, Problem, Problems, Release};
use crate::ops::plan::check_all;
use crate::ops::run::{ClusterRuns, Run};
use crate::ops::stack::{Scope, Selection};
use crate::plan::{Plan, Step};
use crate::sync::Fault;
use crate::template::{Base, Options, RootFiles};

struct Planned {
    scope: Scope,
    clusters: Vec<ClusterRuns>,
    findings: Findings,
    unknown: Vec<String>,
}

pub async fn compare(
    preview: &mut Preview<'_>,
    settings: &Settings,
    options: Options,
    base: &Base,
) -> Result<(), Fault> {
    // No controller asks before a delete takes more with it.
    preview.request.options.allow_cascade = true;
    preview.request.prune_sets = true;
    let mut sides = block_in_place(|| Sides::new(settings, &options, base))?;
    if preview.connector.sandbox || preview.request.options.recheck {
        block_in_place(|| sides.render_all())?;
    }
    let mut planned = plan(preview, &sides, &options, base).await?;
    let needed = may_be_needed(&planned.clusters);
    if !needed.is_empty() && sides.skipped().1 > 0 {
        let is_strict =
            !preview.request.options.deny.is_empty() || needed.iter().any(|id| cascade::cascades_on_delete(&id.kind));
        let names = needed.into_iter().map(|id| id.name).collect();
        let has_more = block_in_place(|| {
            if is_strict { sides.render_all().map(|()| true) } else { sides.render_mentioning(&names) }
        })?;
        if has_more {
            planned = plan(preview, &sides, &options, base).await?;
        }
    }
    preview.outcome.comparison.unknown.extend(base.unseen(&sides.changed_files));
    let findings = &mut preview.outcome.findings;
    if let (all, skipped @ 1..) = sides.skipped() {
        findings.push(format!(
            "{skipped} of {} are untouched, and were not rendered; --recheck renders them.",
            count(all, "unit")
        ));
    }
    if let files @ [_, ..] = &sides.unread_files()[..] {
        let hint = "If a unit names this repository by another address, add `--source URL=.`.";
        findings.push(format!("These files change, and no unit that was found reads them: {}. {hint}", some_of(files)));
    }
    Ok(report(preview, planned)?)
}

async fn plan(preview: &Preview<'_>, sides: &Sides, options: &Options, base: &Base) -> Result<Planned, Fault> {
    let Compared { base: old, head, findings } = block_in_place(|| Compared::of(sides));
    let open = |stack, options: Options, selection: &Selection| {
        Scope::offline(RootFiles::of_generated(stack, Options { environment: None, ..options })?, selection, None)
    };
    let old = open(old, base.with_files(Vec::new(), options), &Selection::default())?;
    let mut scope = open(head, options.clone(), &preview.request.selection)?;
    scope.selection.narrow(findings.touched.clone());
    let mut clusters = Vec::new();
    let mut unknown = Vec::new();
    for on in &scope.clusters {
        let mut listed = scope.stack.foreign_sets(&on.cluster).into_iter().flatten();
        if !listed.any(|set| scope.selection.has_set(&on.cluster, &set.name)) {
            continue;
        }
        let mut compared = preview.compare_cluster(&scope, on, &|_| true, Ok(Some(&old)), base).await?;
        for run in &mut compared.cluster.runs {
            for problem in run.outcome.errors.iter_mut().chain(&mut run.outcome.warnings) {
                problem.hint =
                    problem.hint.as_ref().and_then(|hint| for_controller(hint, findings.keep_marks.get(&run.name)?));
            }
            for change in &mut run.outcome.changes {
                let Some(reason) = findings.left_behind.get(&(run.name.clone(), change.id.clone())) else { continue };
                for note in change.notes.iter_mut().filter(|note| matches!(note, Note::Released(_))) {
                    *note = Note::Released(Release::LeftBehind(reason.clone()));
                }
            }
        }
        unknown.extend(compared.comparison.unknown);
        clusters.push(compared.cluster);
    }
    Ok(Planned { scope, clusters, findings, unknown })
}

/// No controller heeds kubeplan's annotations, so advice to use one would lose data.
fn for_controller(hint: &str, keep_mark: &str) -> Option<String> {
    let hint = hint.replace(r#"kubeplan.dev/keep: "true""#, keep_mark).replace("kubeplan.dev/wave", "sync wave");
    let lines = Vec::from_iter(hint.lines().filter(|line| !line.contains("kubeplan.dev/")));
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// The objects that lose something which a unit that was not rendered may use.
fn may_be_needed(clusters: &[ClusterRuns]) -> BTreeSet<ObjectId> {
    let steps = clusters.iter().flat_map(ClusterRuns::selected).filter_map(Run::plan).flat_map(Plan::steps);
    let loses = |step: &&Step| {
        let kind = &step.target.id.kind;
        let takes_away = step.change.action == Action::Update && !kind.is_namespace() && step.may_break_others();
        step.change.hook.is_none()
            && !UnitKind::is_for_controller(kind)
            && (step.change.action == Action::Destroy || takes_away)
    };
    steps.filter(loses).map(|step| step.target.id.clone()).collect()
}

fn report(preview: &mut Preview, Planned { scope, clusters, findings, unknown }: Planned) -> Result<(), Problems> {
    let Preview { request, outcome, connector, .. } = preview;
    let mut asked = BTreeSet::new();
    for on in &scope.clusters {
        let listed = scope.stack.foreign_sets(&on.cluster).into_iter().flatten().map(|set| &set.name);
        asked.extend(listed.filter(|name| request.selection.has_set(&on.cluster, name)));
    }
    let texts = |all: Vec<(String, String)>| {
        Vec::from_iter(all.into_iter().filter(|(name, _)| asked.contains(name)).map(|(_, text)| text))
    };
    let mut errors =
        Vec::from_iter(findings.errors.into_iter().filter(|(name, _)| asked.contains(name)).map(|(_, error)| error));
    outcome.stack = Some(scope.stack.name.clone());
    outcome.comparison.unknown.extend(texts(findings.unknown));
    outcome.comparison.other_changes.extend(texts(findings.other_changes));
    outcome.comparison.unknown.extend(unknown);
    // What is unknown of a unit that did render counts as in any preview. Most public charts ask what the cluster has.
    outcome.has_unknown_units = !outcome.comparison.unknown.is_empty();
    outcome.comparison.untouched_unknown = texts(findings.untouched_unknown);
    if outcome.has_unknown_units && !request.options.deny.is_empty() {
        let message = "--deny cannot be checked, since a unit that the branch touches is unknown";
        errors.push(
            Problem::new(Code::UnknownUnit, message).hint("mend the reason that is given, or review that unit by hand"),
        );
    }
    connector.warn(scope.stack.warnings.clone());
    errors.extend(request.selection.unmatched_sets(&scope.stack, std::iter::empty()));
    errors.extend(check_all(&clusters, request, "Stack", &[]));
    preview.clusters = clusters;
    Problems(errors).or(())
}
