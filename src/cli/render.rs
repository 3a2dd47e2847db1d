//! `kubeplan render`.

use serde_json::{Value, json};

use super::exit::Exit;
use super::template_flags::{OnlyFlag, TemplateFlags};
use crate::output::document::{FORMAT_VERSION, RenderedSet, RenderedStack, StackName};
use crate::output::{ByRun, Format, Ui, markdown, printable, workflow};
use kubeplan::model::kind::LIST;
use kubeplan::model::{Problems, SetId, json};
use kubeplan::ops::stack::{self, Scope};
use kubeplan::ops::{Loaded, RunName};
use kubeplan::template::{RootFiles, Source};

/// Prints the template's final objects, Secret values included, with no cluster
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubeplan render -f templates/web-app -e dev")]
pub struct Args {
    #[command(flatten)]
    template: TemplateFlags,
    #[command(flatten)]
    only: OnlyFlag,
    /// The set's namespace, as expressions and charts see it [default: the Template's, or "default"]
    #[arg(short, long)]
    namespace: Option<String>,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let files = args.template.read(ui)?;
    if files.is_stack() {
        return render_stack(&args, files, ui);
    }
    args.only.selection().refuse_any()?;
    let source = Source::of(files)?;
    let set = source.set_or_nameless(args.namespace.as_deref(), "default")?;
    let rendered = source.render(&set, None)?;
    ui.warn_all(rendered.warnings);
    print_objects(rendered.manifests.into_iter().map(|manifest| manifest.body), ui);
    Ok(Exit::Done)
}

fn render_stack(args: &Args, files: RootFiles, ui: &Ui) -> Result<Exit, Problems> {
    let scope = Scope::offline(files, &args.only.selection(), args.namespace.clone())?;
    let mut warnings = ByRun::default();
    let mut errors = ByRun::default();
    let mut runs = Vec::new();
    warnings.add(None, scope.stack.warnings.clone());
    for on in &scope.clusters {
        let results = on.sets.iter().zip(scope.render(on, |set| set.load()?.without_errors()));
        for (entry, result) in results.filter(|(entry, _)| scope.selection.has_set(&entry.name)) {
            let name = stack::run_name(&on.cluster, &entry.name);
            match result {
                Ok(Loaded { set, rendered, .. }) => {
                    warnings.add(Some(&name.to_string()), rendered.warnings);
                    runs.push((name, set, rendered.manifests.into_iter().map(|manifest| manifest.body)));
                }
                Err(Problems(found)) => errors.add(Some(&name.to_string()), found),
            }
        }
    }
    errors.add(None, scope.unused_flags(std::iter::empty()));
    Problems(errors.into_problems()).or(())?;
    ui.warn_all(warnings.into_problems());
    if ui.format == Format::Json {
        let runs = runs.into_iter().map(|(name, set, objects)| RenderedSet { name, set, list: list(objects) });
        let stack = StackName { name: &scope.stack.name };
        print_json(&json!(RenderedStack { format_version: FORMAT_VERSION, stack, runs: runs.collect() }), ui);
        return Ok(Exit::Done);
    }
    let part = |(name, set, objects): (RunName, SetId, _)| {
        format!("# cluster {}, set {set}\n{}", printable(&name.cluster), yaml(objects))
    };
    print_yaml(&Vec::from_iter(runs.into_iter().map(part)).join("---\n"), ui);
    Ok(Exit::Done)
}

/// Prints objects as input for other tools.
pub fn print_objects(objects: impl Iterator<Item = Value>, ui: &Ui) {
    if ui.format == Format::Json { print_json(&list(objects), ui) } else { print_yaml(&yaml(objects), ui) }
}

fn list(objects: impl Iterator<Item = Value>) -> Value {
    let mut list = json!({"apiVersion": "v1", "kind": LIST.name});
    list["items"] = objects.collect();
    list
}

fn yaml(objects: impl Iterator<Item = Value>) -> String {
    Vec::from_iter(objects.map(|object| workflow::to_yaml(&object))).join("---\n")
}

fn print_json(document: &Value, ui: &Ui) {
    ui.verbatim(&workflow::disarm_data(&json::escape(format!("{document:#}\n"))));
}

fn print_yaml(text: &str, ui: &Ui) {
    let text = workflow::disarm_data(text);
    if ui.format == Format::Markdown { ui.verbatim(&markdown::fenced("yaml", &text)) } else { ui.verbatim(&text) }
}
