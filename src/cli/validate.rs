//! `kubeplan validate`.

use std::collections::BTreeSet;

use super::exit::Exit;
use super::template_flags::{FollowFlags, OnlyFlag, TemplateFlags};
use crate::output::document::{Validate, Validated, ValidatedEnvironment};
use crate::output::{ByRun, Ui, printable};
use kubeplan::model::words::count;
use kubeplan::model::{GroupKind, Problems};
use kubeplan::ops::validate::{Validation, validate};
use kubeplan::schema;
use kubeplan::template::Options;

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
    #[arg(long, conflicts_with_all = ["environment", "follow"])]
    all_envs: bool,
    /// Use placeholders for secret variables that are not set, and for files that cannot be decrypted
    #[arg(long)]
    no_secrets: bool,
    #[command(flatten)]
    follow: FollowFlags,
}

pub async fn run(mut args: Args, ui: &Ui) -> Result<Exit, Problems> {
    args.template.namespace.clone_from(&args.namespace);
    ui.set_document(Validate { valid: false, checked: None, environments: None });
    let options = Options { placeholders: args.no_secrets, ..args.template.options(ui) };
    let options = args.follow.apply(options, args.namespace.as_deref(), true);
    let validation = validate(options, args.all_envs, &args.only.selection(), args.namespace)?;
    let Validation { stack, sets, .. } = &validation;
    let mut warnings = ByRun::default();
    let mut errors = ByRun::default();
    let mut verdicts = Vec::new();
    let mut uis = Vec::new();
    warnings.add(None, validation.warnings.clone());
    for set in sets {
        let valid = set.errors.is_empty();
        if let Some(name) = &set.in_stack {
            let run = ui.for_run(name.clone());
            let checked = set.objects.map(|objects| validated(objects, &set.unchecked));
            run.set_document(Validate { valid, checked, environments: None });
            run.warn_all(set.warnings.clone());
            run.error_all(set.errors.clone());
            uis.push(run);
        }
        let name = set.in_stack.as_ref().map(ToString::to_string).or(set.environment.clone());
        warnings.add(name.as_deref(), set.warnings.clone());
        errors.add(name.as_deref(), set.errors.clone());
        verdicts.extend(name.map(|name| ValidatedEnvironment { name, valid, objects: set.objects.unwrap_or(0) }));
    }
    errors.add(None, validation.errors.clone());
    let errors = errors.into_problems();
    let valid = errors.is_empty();
    let objects = sets.iter().filter_map(|set| set.objects).sum();
    let checked = validated(objects, &sets.iter().flat_map(|set| set.unchecked.clone()).collect());
    let unchecked = checked.unchecked_kinds.join(", ");
    let document = Validate { valid, checked: Some(checked), environments: None };
    match stack {
        Some(name) => ui.set_stack_document(name, document, &uis),
        None => ui.set_document(Validate { environments: args.all_envs.then_some(&verdicts), ..document }),
    }
    let summary = match errors.len() {
        0 => format!("Valid: {}", count(objects, "object")),
        errors => format!("Not valid: {}", count(errors, "error")),
    };
    ui.warn_all(warnings.into_problems());
    ui.error_all(errors);
    for ValidatedEnvironment { name, valid, objects } in &verdicts {
        let verdict = if *valid { count(*objects, "object") } else { "not valid".into() };
        ui.print(&format!("{}: {verdict}.\n", printable(name)));
    }
    if !unchecked.is_empty() {
        ui.print(&format!("Not checked, for want of a schema: {}.\n", printable(&unchecked)));
    }
    ui.print(&format!("{summary}, by the schemas of Kubernetes {}.\n", schema::kubernetes_version()));
    Ok(if valid { Exit::Done } else { Exit::Failed })
}

fn validated(objects: usize, unchecked: &BTreeSet<GroupKind>) -> Validated {
    let unchecked_kinds = unchecked.iter().map(ToString::to_string).collect();
    Validated { objects, kubernetes_version: schema::kubernetes_version().into(), unchecked_kinds }
}
