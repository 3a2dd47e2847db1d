//! A preview with `--follow`. The units that the branch touches are the selected sets of a Stack.

use tokio::task::block_in_place;

use super::comparison::Preview;
use crate::foreign::follow::{Compared, Settings, Sides};
use crate::model::words::{count, some_of};
use crate::model::{Code, Note, Problem, Problems, Release};
use crate::ops::plan::check_all;
use crate::ops::run::ClusterRuns;
use crate::ops::stack::{Scope, Selection};
use crate::sync::Fault;
use crate::template::{Base, Options, RootFiles};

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
    let is_strict = preview.connector.sandbox || preview.request.options.recheck;
    if is_strict || !plan(preview, &sides, &options, base, false).await? {
        block_in_place(|| sides.render_all())?;
        plan(preview, &sides, &options, base, true).await?;
    }
    if let (all, skipped @ 1..) = sides.skipped() {
        let text = format!(
            "{skipped} of {} are untouched, and were not rendered; --recheck renders them.",
            count(all, "unit")
        );
        preview.outcome.findings.push(text);
    }
    if let files @ [_, ..] = &sides.unread_files()[..] {
        preview
            .outcome
            .findings
            .push(format!("These files change, and no unit that was found reads them: {}.", some_of(files)));
    }
    Ok(())
}

/// Returns false, and leaves the outcome as it is, if the units that were not rendered may change the result.
async fn plan(
    preview: &mut Preview<'_>,
    sides: &Sides,
    options: &Options,
    base: &Base,
    has_all: bool,
) -> Result<bool, Fault> {
    let Compared { base: old, head, findings } = block_in_place(|| Compared::of(sides));
    let scope = |stack, options: Options, selection: &Selection| {
        let options = Options { vars: Vec::new(), var_files: Vec::new(), environment: None, ..options };
        Scope::offline(RootFiles::of_generated(stack, options)?, selection, None)
    };
    let asked = preview.request.selection.clone();
    let mut new = scope(head, options.clone(), &asked)?;
    let old = scope(old, base.with_files(Vec::new(), options), &Selection::default())?;
    new.selection.narrow(findings.touched.clone());
    let mut clusters = Vec::<ClusterRuns>::new();
    let mut unknown = Vec::new();
    for on in &new.clusters {
        let mut listed = new.stack.foreign_sets(&on.cluster).into_iter().flatten();
        if !listed.any(|set| new.selection.has_set(&set.name)) {
            continue;
        }
        let mut compared = preview.compare_cluster((&new, on), &|_| true, Ok(Some(&old)), base).await?;
        if !has_all && compared.concerns_others && sides.skipped().1 > 0 {
            return Ok(false);
        }
        for run in &mut compared.cluster.runs {
            for change in &mut run.outcome.changes {
                let reason = findings.left_behind.get(&(run.name.clone(), change.id.clone()));
                for (note, reason) in
                    change.notes.iter_mut().filter(|note| matches!(note, Note::Released(_))).zip(reason)
                {
                    *note = Note::Released(Release::LeftBehind(reason.clone()));
                }
            }
        }
        unknown.extend(compared.comparison.unknown);
        clusters.push(compared.cluster);
    }
    let is_asked = |name: &str| {
        asked.has_set(name)
            && new
                .clusters
                .iter()
                .any(|on| new.stack.foreign_sets(&on.cluster).into_iter().flatten().any(|set| set.name == name))
    };
    let texts = |all: Vec<(String, String)>| {
        Vec::from_iter(all.into_iter().filter(|(name, _)| is_asked(name)).map(|(_, text)| text))
    };
    let mut errors =
        Vec::from_iter(findings.errors.into_iter().filter(|(name, _)| is_asked(name)).map(|(_, error)| error));
    let outcome = &mut preview.outcome;
    outcome.stack = Some(new.stack.name.clone());
    outcome.comparison.other_changes.extend(texts(findings.other_changes));
    outcome.comparison.unknown.extend(texts(findings.unknown));
    outcome.has_unknown_units = !outcome.comparison.unknown.is_empty();
    outcome.comparison.unknown.extend(unknown);
    outcome.comparison.untouched_unknown = texts(findings.untouched_unknown);
    if outcome.has_unknown_units && !preview.request.options.deny.is_empty() {
        let message = "--deny cannot be checked, since a unit that the branch touches is unknown";
        errors.push(
            Problem::new(Code::UnknownUnit, message).hint("mend the reason that is given, or review that unit by hand"),
        );
    }
    preview.connector.warn(new.stack.warnings.clone());
    errors.extend(asked.unmatched_sets(&new.stack, std::iter::empty()));
    errors.extend(check_all(&clusters, &preview.request, "Stack", &[]));
    preview.clusters = clusters;
    Problems(errors).or(true).map_err(Fault::from)
}
