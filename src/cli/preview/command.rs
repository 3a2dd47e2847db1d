//! Takes a preview from its flags to its exit code.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::sandbox;
use super::versions::{Versions, run_on_change};
use crate::cli::converge::Request;
use crate::cli::environments::{self, ByEnvironment};
use crate::cli::exit::Exit;
use crate::model::{Code, Problem, Problems, random};
use crate::output::{Format, Report, Ui};
use crate::plan::guards::denied_effect;
use crate::plan::{self, Plan, offline};
use crate::sync::Fault;
use crate::template::{self, Base, Options, Source};

pub async fn run(request: Request, reference: &str, all_environments: bool, ui: &Ui) -> Result<Exit, Problems> {
    let mut report = Report { dry_run: true, detail: request.detail, ..Report::default() };
    let (mut warnings, mut errors) = (ByEnvironment::default(), ByEnvironment::default());
    let options = Options { placeholders: true, hides_random: true, ..request.template.options() };
    let mut runs = Vec::new();
    match open(reference, &options, all_environments) {
        Err(problem) => errors.add(None, [problem]),
        Ok((base, environments)) => {
            report.base = Some(format!("{reference} at {:.8}", base.commit));
            warnings.add(None, base.missing_submodules.iter().map(missing_submodule));
            if all_environments {
                warnings.add(None, dropped_environments(&base, &options, &environments));
            }
            for options in environments {
                let environment = options.environment.clone().filter(|_| all_environments);
                let mut run = Report { environment: environment.clone(), ..report.clone() };
                let plan = match compare(&request, options, &base, &mut run, ui).await {
                    Ok(plan) => plan,
                    Err(Fault::Failed(Problems(errors))) => Plan { errors, ..Plan::default() },
                    Err(Fault::Stopped) => return Ok(Exit::Interrupted),
                };
                run.show(&plan);
                warnings.add(environment.as_deref(), plan.warnings);
                errors.add(environment.as_deref(), plan.errors);
                runs.push(run);
            }
        }
    }
    let (errors, is_opened) = (errors.into_problems(), !runs.is_empty());
    report = if all_environments { report.of_environments(runs) } else { runs.pop().unwrap_or(report) };
    if is_opened {
        report.findings.push(match request.cluster.sandbox {
            true => {
                "A throwaway control plane held the base. The real cluster was not asked, so drift is not seen.".into()
            }
            false => "No cluster was asked, so drift is not seen, and nothing is checked by a server.".into(),
        });
    }
    let exit = match errors.is_empty() {
        false => Exit::Failed,
        true if request.exit_code && !report.changes.is_empty() => Exit::ChangesPending,
        true => Exit::Done,
    };
    if ui.format == Format::Text && (errors.is_empty() || !report.changes.is_empty()) {
        report.print(ui);
    }
    ui.warn_all(warnings.into_problems());
    ui.error_all(errors);
    if ui.format != Format::Text {
        report.print(ui);
    }
    Ok(exit)
}

fn open(reference: &str, options: &Options, all_environments: bool) -> Result<(Base, Vec<Options>), Problem> {
    environments::refuse_pipes(options)?;
    Ok((Base::check_out(reference, options)?, environments::runs(options.clone(), all_environments)?))
}

fn missing_submodule(name: &String) -> Problem {
    Problem::new(
        Code::Unchecked,
        format!("the base's commit of the submodule {name} is not at hand, so it counts as empty"),
    )
    .hint("if the template uses it, the preview is wrong: fetch that commit, or plan against the cluster")
}

fn dropped_environments(base: &Base, options: &Options, runs: &[Options]) -> Vec<Problem> {
    let old = base.options(options).ok().flatten().and_then(|options| Source::environments(&options).ok());
    let is_dropped = |name: &String| runs.iter().all(|run| run.environment.as_ref() != Some(name));
    let warning = |name| {
        Problem::new(Code::Unchecked, format!("the environment {name} is gone, and its set is left as it is"))
            .hint("to remove it, run `kubeplan delete` with that environment at the base: the sets of other environments may have the same name")
    };
    old.into_iter().flatten().filter(is_dropped).map(warning).collect()
}

async fn compare(
    request: &Request,
    options: Options,
    base: &Base,
    report: &mut Report,
    ui: &Ui,
) -> Result<Plan, Fault> {
    let namespace = request.cluster.namespace.as_deref();
    let versions = tokio::task::block_in_place(|| Versions::render(options, namespace, base))?;
    report.set = Some(versions.set.clone());
    for version in versions.base.iter().chain([&versions.head]) {
        ui.hide(&version.rendered.secrets);
    }
    if versions.base.is_none() {
        report.findings.push(format!("The set {} is new, so all of it is created.", versions.set));
    }
    let mut warnings = [versions.head.rendered.warnings.clone(), versions.warnings.clone()].concat();
    // Effects are denied once those that only the real cluster could tell have been dropped.
    let (denying, options) =
        (request.options_under(&versions.policy), plan::Options { deny: Vec::new(), ..request.options.clone() });
    let mut plan = if request.cluster.sandbox {
        sandbox::plan(request, &versions, base, options, ui).await?
    } else {
        warnings.extend(template::tidy(versions.new_schema_problems(), &versions.head.rendered.secrets));
        let (jobs, salt) = (versions.constant_jobs(), STANDARD.encode(random::key()?));
        let (old, new) =
            (versions.base.map(|it| run_on_change(&jobs, it.rendered)), run_on_change(&jobs, versions.head.rendered));
        offline::compare(&versions.set, old, new, &options, &salt, |problem| base.explain(problem))?
    };
    plan.errors.extend(denied_effect::check(&plan, &denying));
    plan.warnings.splice(..0, warnings);
    Ok(plan)
}
