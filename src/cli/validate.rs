//! `kubeplan validate`.

use super::exit::Exit;
use super::template_flags::TemplateFlags;
use crate::model::Problems;
use crate::model::words::count;
use crate::output::document::{Validate, Validated};
use crate::output::{Ui, printable};
use crate::plan::Known;
use crate::template::{self, Source};
use crate::{plan, schema};

/// Checks the template with no cluster, and reports every problem at once
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubeplan validate -f templates/web-app -e dev")]
pub struct Args {
    #[command(flatten)]
    template: TemplateFlags,
    /// The set's namespace [default: the Template's, or "default"]
    #[arg(short, long)]
    namespace: Option<String>,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    ui.set_document(Validate { valid: false, checked: None });
    let source = Source::open_leniently(args.template.options())?;
    let set = match source.set_or_nameless(args.namespace.as_deref(), "default") {
        Ok(set) => set,
        Err(problems) => return Err(source.with_own_problems(problems)),
    };
    let (rendered, Problems(mut errors)) = source.load(&set, None);
    let known = if errors.is_empty() { Known::AllButScopes } else { Known::SomeObjects };
    let verdict = schema::check_all(&rendered.manifests);
    errors.extend(verdict.problems);
    errors.extend(plan::check_offline(&rendered.manifests, &set.namespace, known));
    let errors = template::tidy(errors, &rendered.secrets);

    ui.hide(&rendered.secrets);
    ui.warn_all(rendered.warnings);
    let (objects, version) = (rendered.manifests.len(), schema::kubernetes_version());
    let unchecked: Vec<_> = verdict.unchecked.iter().map(ToString::to_string).collect();
    let checked = Validated { objects, kubernetes_version: version.into(), unchecked_kinds: unchecked.clone() };
    ui.set_document(Validate { valid: errors.is_empty(), checked: Some(checked) });
    let summary = match errors.len() {
        0 => format!("Valid: {}", count(objects, "object")),
        errors => format!("Not valid: {}", count(errors, "error")),
    };
    let exit = if errors.is_empty() { Exit::Done } else { Exit::Failed };
    ui.error_all(errors);
    if !unchecked.is_empty() {
        ui.print(&format!("Not checked, for want of a schema: {}.\n", printable(&unchecked.join(", "))));
    }
    ui.print(&format!("{summary}, by the schemas of Kubernetes {version}.\n"));
    Ok(exit)
}
