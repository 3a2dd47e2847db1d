//! `kubeplan validate`.

use std::collections::BTreeSet;

use super::environments::{self, ByEnvironment};
use super::exit::Exit;
use super::template_flags::TemplateFlags;
use crate::model::words::count;
use crate::model::{GroupKind, Problem, Problems};
use crate::output::document::{Validate, Validated, ValidatedEnvironment};
use crate::output::{Ui, printable};
use crate::plan::Known;
use crate::template::{self, Options, Source};
use crate::{plan, schema};

/// Checks the template with no cluster, and reports every problem at once
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kubeplan validate -f templates/web-app -e dev\n  kubeplan validate -f templates/platform --all-envs --no-secrets"
)]
pub struct Args {
    #[command(flatten)]
    template: TemplateFlags,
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

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    ui.set_document(Validate { valid: false, checked: None, environments: None });
    let options = Options { placeholders: args.no_secrets, ..args.template.options() };
    let (mut warnings, mut errors) = (ByEnvironment::default(), ByEnvironment::default());
    let (mut objects, mut unchecked, mut verdicts) = (0, BTreeSet::new(), Vec::new());
    for options in environments::runs(options, args.all_envs)? {
        let name = options.environment.clone().filter(|_| args.all_envs);
        let found = match check(options, args.namespace.as_deref(), ui) {
            Err(Problems(errors)) if name.is_some() => Findings { errors, ..Findings::default() },
            found => found?,
        };
        let valid = found.errors.is_empty();
        objects += found.objects;
        unchecked.extend(found.unchecked);
        warnings.add(name.as_deref(), found.warnings);
        errors.add(name.as_deref(), found.errors);
        verdicts.extend(name.map(|name| ValidatedEnvironment { name, valid, objects: found.objects }));
    }
    let (errors, version) = (errors.into_problems(), schema::kubernetes_version());
    let unchecked: Vec<_> = unchecked.iter().map(ToString::to_string).collect();
    let checked = Validated { objects, kubernetes_version: version.into(), unchecked_kinds: unchecked.clone() };
    let environments = args.all_envs.then_some(&verdicts[..]);
    ui.set_document(Validate { valid: errors.is_empty(), checked: Some(checked), environments });
    let summary = match errors.len() {
        0 => format!("Valid: {}", count(objects, "object")),
        errors => format!("Not valid: {}", count(errors, "error")),
    };
    let exit = if errors.is_empty() { Exit::Done } else { Exit::Failed };
    ui.warn_all(warnings.into_problems());
    ui.error_all(errors);
    for ValidatedEnvironment { name, valid, objects } in &verdicts {
        let verdict = if *valid { count(*objects, "object") } else { "not valid".into() };
        ui.print(&format!("{}: {verdict}.\n", printable(name)));
    }
    if !unchecked.is_empty() {
        ui.print(&format!("Not checked, for want of a schema: {}.\n", printable(&unchecked.join(", "))));
    }
    ui.print(&format!("{summary}, by the schemas of Kubernetes {version}.\n"));
    Ok(exit)
}

/// An error is that the template cannot be opened.
fn check(options: Options, namespace: Option<&str>, ui: &Ui) -> Result<Findings, Problems> {
    let source = Source::open_leniently(options)?;
    let set = match source.set_or_nameless(namespace, "default") {
        Ok(set) => set,
        Err(problems) => return Err(source.with_own_problems(problems)),
    };
    let (rendered, Problems(mut errors)) = source.load(&set, None);
    let known = if errors.is_empty() { Known::AllButScopes } else { Known::SomeObjects };
    let verdict = schema::check_all(&rendered.manifests, errors.is_empty());
    errors.extend(verdict.problems);
    errors.extend(plan::check_offline(&rendered.manifests, &set.namespace, known));
    ui.hide(&rendered.secrets);
    Ok(Findings {
        objects: rendered.manifests.len(),
        unchecked: verdict.unchecked,
        errors: template::tidy(errors, &rendered.secrets),
        warnings: rendered.warnings,
    })
}
