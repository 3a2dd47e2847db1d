//! `kubeplan validate`.

use serde_json::json;

use super::Exit;
use super::template_flags::TemplateFlags;
use crate::model::Problems;
use crate::model::words::count;
use crate::output::{Ui, printable};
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
    ui.set_document(json!({"valid": false}));
    let source = Source::open_leniently(args.template.options())?;
    let set = match source.set_or_nameless(args.namespace.as_deref(), "default") {
        Ok(set) => set,
        Err(problems) => return Err(source.with_own_problems(problems)),
    };
    let (template, Problems(mut errors)) = source.load(&set, None);
    let all_loaded = errors.is_empty();
    let verdict = schema::check_all(&template.manifests);
    errors.extend(verdict.problems);
    errors.extend(plan::check_offline(&template.manifests, &set.namespace, all_loaded));
    let errors = template::tidy(errors, &template.secrets);

    ui.hide(&template.secrets);
    template.warnings.into_iter().for_each(|warning| ui.warn(warning));
    let (objects, version) = (template.manifests.len(), schema::kubernetes_version());
    let unchecked: Vec<_> = verdict.unchecked.iter().map(ToString::to_string).collect();
    ui.set_document(
        json!({"valid": errors.is_empty(), "objects": objects, "kubernetesVersion": version, "uncheckedKinds": unchecked}),
    );
    let summary = match errors.len() {
        0 => format!("Valid: {}", count(objects, "object")),
        errors => format!("Not valid: {}", count(errors, "error")),
    };
    let exit = if errors.is_empty() { Exit::Done } else { Exit::Failed };
    errors.into_iter().for_each(|error| ui.error(error));
    if !unchecked.is_empty() {
        ui.print(&format!("Not checked, for want of a schema: {}.\n", printable(&unchecked.join(", "))));
    }
    ui.print(&format!("{summary}, by the schemas of Kubernetes {version}.\n"));
    Ok(exit)
}
