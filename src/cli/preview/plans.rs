//! The plans of the sets on one cluster, offline or against a throwaway control plane.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::sandbox;
use super::versions::{Versions, run_on_change};
use crate::cli::converge::Request;
use crate::cli::offline::Loaded;
use crate::model::{Problems, random};
use crate::output::{Report, Ui};
use crate::plan::guards::denied_effect;
use crate::plan::offline::{self, Comparison};
use crate::plan::{Options, Plan};
use crate::sync::Fault;
use crate::template::{self, Base};

/// The plan of each selected set. `sets` are in the order in which they run, and `reports` has one for each.
pub async fn of_cluster(
    request: &Request,
    mut sets: Vec<Versions>,
    base: &Base,
    reports: &mut [Report],
    ui: &Ui,
) -> Result<Vec<Option<Plan>>, Fault> {
    let (mut afterwards, all_are_new) = (Vec::new(), sets.iter().all(|versions| versions.base.is_none()));
    for (versions, report) in sets.iter_mut().zip(reports) {
        report.set = Some(versions.set.clone());
        if versions.base.is_none() {
            let unless = if all_are_new { "" } else { " or taken over" };
            report.findings.push(format!("The set {} is new, so all of it is created{unless}.", versions.set));
        }
        let mut warnings = std::mem::take(&mut versions.warnings);
        for version in versions.both() {
            ui.hide(&version.rendered.secrets);
        }
        if let Some(head) = versions.head.as_ref().filter(|_| !request.cluster.sandbox) {
            warnings.extend(template::tidy(versions.new_schema_problems(), &head.rendered.secrets));
        }
        let policy = versions.head.as_ref().or(versions.base.as_ref()).map(|it| it.policy.clone()).unwrap_or_default();
        afterwards.push((warnings, policy));
    }
    let options = Options { is_preview: true, ..request.options.clone() };
    let mut plans = if request.cluster.sandbox {
        // They may be the cause: the server refuses a placeholder where it wants an address, say.
        let warn = |_: &Fault| ui.warn_all(afterwards.iter().flat_map(|(warnings, _)| warnings.clone()));
        sandbox::plan(request, &sets, base, options, ui).await.inspect_err(warn)?
    } else {
        let salt = STANDARD.encode(random::key()?);
        offline::compare(sets.into_iter().map(comparison).collect(), &options, &salt, |problem| base.explain(problem))
    };
    for (plan, (warnings, policy)) in plans.iter_mut().zip(afterwards) {
        if let Some(plan) = plan {
            plan.errors.extend(denied_effect::check(plan, &request.options, &policy));
            plan.warnings.splice(..0, warnings);
        }
    }
    Ok(plans)
}

/// Stands for the plan of a set that has none.
pub fn refused(Problems(errors): Problems) -> Plan {
    Plan { errors, ..Plan::default() }
}

fn comparison(versions: Versions) -> Comparison {
    let jobs = versions.constant_jobs();
    let rendered = |version: Option<Loaded>| version.map(|it| run_on_change(&jobs, it.rendered));
    let Versions { set, base, head, is_selected, follows, .. } = versions;
    Comparison { set, base: rendered(base), head: rendered(head), is_selected, follows }
}
