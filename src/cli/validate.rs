//! `kubeplan validate`.

use std::collections::BTreeSet;

use super::environments;
use super::exit::Exit;
use super::offline::{Loaded, OfflineSet};
use super::stack::{self, Scope};
use super::template_flags::{OnlyFlag, TemplateFlags};
use crate::model::words::count;
use crate::model::{GroupKind, Problem, Problems};
use crate::output::document::{Validate, Validated, ValidatedEnvironment};
use crate::output::{ByRun, Ui, printable};
use crate::plan::{Known, offline};
use crate::template::{self, Options, RootFiles};
use crate::{plan, schema};

/// Checks the template with no cluster, and reports every problem at once
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kubeplan validate -f templates/web-app -e dev\n  kubeplan validate -f templates/platform --all-envs --no-secrets"
)]
pub struct Args {
    #[command(flatten)]
    template: TemplateFlags,
    #[command(flatten)]
    only: OnlyFlag,
    /// The set's namespace [default: the Template's, or "default"]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Check every environment
    #[arg(long, conflicts_with = "environment")]
    all_envs: bool,
    /// Use placeholders for secret variables that are not set, and for files that cannot be decrypted
    #[arg(long)]
    no_secrets: bool,
}

#[derive(Default)]
struct Findings {
    objects: usize,
    unchecked: BTreeSet<GroupKind>,
    warnings: Vec<Problem>,
    errors: Vec<Problem>,
}

/// The findings of all environments, or of all the sets of a Stack.
#[derive(Default)]
struct Totals {
    objects: usize,
    unchecked: BTreeSet<GroupKind>,
    warnings: ByRun,
    errors: ByRun,
    verdicts: Vec<ValidatedEnvironment>,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    ui.set_document(Validate { valid: false, checked: None, environments: None });
    let options = Options { placeholders: args.no_secrets, ..args.template.options() };
    let (runs, mut totals) = (environments::runs(options, args.all_envs)?, Totals::default());
    for options in runs {
        let name = options.environment.clone().filter(|_| args.all_envs);
        let loaded = match RootFiles::read(options.clone()) {
            Ok(files) if files.is_stack() => return check_stack(&args, files, ui),
            files => files.and_then(|files| OfflineSet::new(options, args.namespace.clone()).load_from(files)),
        };
        args.only.selection().refuse_any()?;
        let found = match loaded {
            Err(Problems(errors)) if name.is_some() => Findings { errors, ..Findings::default() },
            loaded => check(&loaded?, ui),
        };
        totals.add(name, found);
    }
    Ok(totals.report(ui, |valid, checked, verdicts| {
        ui.set_document(Validate { valid, checked: Some(checked), environments: args.all_envs.then_some(verdicts) });
    }))
}

fn check_stack(args: &Args, files: RootFiles, ui: &Ui) -> Result<Exit, Problems> {
    let scope = Scope::offline(files, &args.only.selection(), args.namespace.clone())?;
    let (mut totals, mut uis) = (Totals::default(), Vec::new());
    totals.warnings.add(None, scope.stack.warnings.clone());
    for on in &scope.clusters {
        let results = scope.render(on, OfflineSet::load);
        let sets = Vec::from_iter(results.iter().flatten().map(|loaded| (&loaded.set, &loaded.rendered)));
        let mut conflicts = offline::conflicts(&sets, |set| scope.selection.has_set(&set.name));
        for (entry, result) in on.sets.iter().zip(&results).filter(|(it, _)| scope.selection.has_set(&it.name)) {
            let mut found = match result {
                Ok(loaded) => check(loaded, ui),
                Err(Problems(errors)) => Findings { errors: errors.clone(), ..Findings::default() },
            };
            if let Ok(loaded) = result {
                found.errors.extend(conflicts.remove(&loaded.set).unwrap_or_default());
                found.errors.extend(on.cluster.check_pins(&loaded.contexts).err().filter(|_| on.cluster.is_listed));
            }
            let run = ui.for_run(stack::run_name(&on.cluster, &entry.name));
            let checked = result.is_ok().then(|| validated(found.objects, &found.unchecked));
            run.set_document(Validate { valid: found.errors.is_empty(), checked, environments: None });
            run.warn_all(found.warnings.clone());
            run.error_all(found.errors.clone());
            totals.add(run.run_name().map(ToString::to_string), found);
            uis.push(run);
        }
    }
    totals.errors.add(None, scope.unused_flags(std::iter::empty()));
    Ok(totals.report(ui, |valid, checked, _| {
        ui.set_stack_document(&scope.stack.name, Validate { valid, checked: Some(checked), environments: None }, &uis);
    }))
}

fn check(loaded: &Loaded, ui: &Ui) -> Findings {
    let (rendered, mut errors) = (&loaded.rendered, loaded.errors.clone());
    let known = if errors.is_empty() { Known::AllButScopes } else { Known::SomeObjects };
    let verdict = schema::check_all(&rendered.manifests, &loaded.input.needed_crds, errors.is_empty());
    errors.extend(verdict.problems);
    errors.extend(plan::check_offline(&rendered.manifests, &loaded.set.namespace, known));
    ui.hide(&rendered.secrets);
    Findings {
        objects: rendered.manifests.len(),
        unchecked: verdict.unchecked,
        errors: template::tidy(errors, &rendered.secrets),
        warnings: rendered.warnings.clone(),
    }
}

impl Totals {
    fn add(&mut self, name: Option<String>, found: Findings) {
        let (valid, objects) = (found.errors.is_empty(), found.objects);
        self.objects += objects;
        self.unchecked.extend(found.unchecked);
        self.warnings.add(name.as_deref(), found.warnings);
        self.errors.add(name.as_deref(), found.errors);
        self.verdicts.extend(name.map(|name| ValidatedEnvironment { name, valid, objects }));
    }

    fn report(self, ui: &Ui, set_document: impl FnOnce(bool, Validated, &[ValidatedEnvironment])) -> Exit {
        let (errors, checked) = (self.errors.into_problems(), validated(self.objects, &self.unchecked));
        let (unchecked, valid) = (checked.unchecked_kinds.join(", "), errors.is_empty());
        set_document(valid, checked, &self.verdicts);
        let summary = match errors.len() {
            0 => format!("Valid: {}", count(self.objects, "object")),
            errors => format!("Not valid: {}", count(errors, "error")),
        };
        ui.warn_all(self.warnings.into_problems());
        ui.error_all(errors);
        for ValidatedEnvironment { name, valid, objects } in &self.verdicts {
            let verdict = if *valid { count(*objects, "object") } else { "not valid".into() };
            ui.print(&format!("{}: {verdict}.\n", printable(name)));
        }
        if !unchecked.is_empty() {
            ui.print(&format!("Not checked, for want of a schema: {}.\n", printable(&unchecked)));
        }
        ui.print(&format!("{summary}, by the schemas of Kubernetes {}.\n", schema::kubernetes_version()));
        if valid { Exit::Done } else { Exit::Failed }
    }
}

fn validated(objects: usize, unchecked: &BTreeSet<GroupKind>) -> Validated {
    let unchecked_kinds = unchecked.iter().map(ToString::to_string).collect();
    Validated { objects, kubernetes_version: schema::kubernetes_version().into(), unchecked_kinds }
}
