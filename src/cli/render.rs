//! `kubeplan render`.

use serde_json::{Value, json};

use super::exit::Exit;
use super::template_flags::TemplateFlags;
use crate::model::kind::LIST;
use crate::model::{Problems, json};
use crate::output::{Format, Ui, markdown, workflow};

/// Prints the template's final objects, Secret values included, with no cluster
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubeplan render -f templates/web-app -e dev")]
pub struct Args {
    #[command(flatten)]
    template: TemplateFlags,
    /// The set's namespace, as expressions and charts see it [default: the Template's, or "default"]
    #[arg(short, long)]
    namespace: Option<String>,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let source = args.template.open()?;
    let set = source.set_or_nameless(args.namespace.as_deref(), "default")?;
    let rendered = source.render(&set, None)?;
    ui.warn_all(rendered.warnings);
    print_objects(rendered.manifests.into_iter().map(|manifest| manifest.body), ui);
    Ok(Exit::Done)
}

/// Prints objects as input for other tools.
pub fn print_objects(objects: impl Iterator<Item = Value>, ui: &Ui) {
    if ui.format == Format::Json {
        let mut list = json!({"apiVersion": "v1", "kind": LIST.name});
        list["items"] = objects.collect();
        return ui.verbatim(&workflow::disarm_data(&json::escape(format!("{list:#}\n"))));
    }
    let text = objects.map(|object| workflow::to_yaml(&object)).collect::<Vec<_>>().join("---\n");
    let text = workflow::disarm_data(&text);
    if ui.format == Format::Markdown {
        return ui.verbatim(&markdown::fenced("yaml", &text));
    }
    ui.verbatim(&text);
}
