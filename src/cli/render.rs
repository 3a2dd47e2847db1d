//! `kubeplan render`.

use serde_json::{Value, json};

use super::exit::Exit;
use super::template_flags::{FollowFlags, OnlyFlag, TemplateFlags};
use crate::output::document::{FORMAT_VERSION, RenderedSet, RenderedStack, StackName};
use crate::output::{ByRun, Format, Ui, markdown, printable, workflow};
use kubeplan::model::kind::LIST;
use kubeplan::model::{HelmRelease, Manifest, Problems, Rendered, SetId};
use kubeplan::ops::stack::{self, Scope};
use kubeplan::ops::{Loaded, RunName};
use kubeplan::template::{Options, RootFiles, Source};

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
    /// Print the merged values of each chart, its defaults included, and no objects
    #[arg(long, conflicts_with = "follow")]
    values: bool,
    #[command(flatten)]
    follow: FollowFlags,
}

/// What is printed, and the comment above it.
type Document = (Option<String>, Value);

pub async fn run(mut args: Args, ui: &Ui) -> Result<Exit, Problems> {
    args.template.namespace.clone_from(&args.namespace);
    let options = Options { shows_values: args.values, ..args.template.options(ui) };
    let files = RootFiles::read(args.follow.apply(options, args.namespace.as_deref(), false))?;
    if files.is_stack() {
        return render_stack(&args, files, ui);
    }
    args.only.selection().refuse_any()?;
    let source = Source::of(files)?;
    let set = source.set_or_nameless(args.namespace.as_deref(), "default")?;
    let rendered = source.render(&set, None)?;
    ui.warn_all(rendered.warnings.clone());
    print(documents(rendered, args.values), ui);
    Ok(Exit::Done)
}

fn documents(rendered: Rendered, shows_values: bool) -> Vec<Document> {
    if !shows_values {
        let source = |manifest: &Manifest| rendered.secrets.hide_variables(&manifest.origin.source());
        return rendered.manifests.into_iter().map(|it| (Some(source(&it)), it.body)).collect();
    }
    let mut documents = Vec::new();
    for HelmRelease { id, charts, values, .. } in rendered.releases {
        for (chart, values) in charts.into_iter().zip(values) {
            documents.push((
                None,
                json!({"release": id.name, "namespace": id.namespace, "chart": chart.name, "values": values}),
            ));
        }
    }
    documents
}

fn render_stack(args: &Args, files: RootFiles, ui: &Ui) -> Result<Exit, Problems> {
    let scope = Scope::offline(files, &args.only.selection(), args.namespace.clone())?;
    let mut warnings = ByRun::default();
    let mut errors = ByRun::default();
    let mut runs = Vec::new();
    warnings.add(None, scope.stack.warnings.clone());
    for on in &scope.clusters {
        for (entry, result) in scope.render_selected(on) {
            let name = stack::run_name(&on.cluster, &entry.name);
            match result {
                Ok(Loaded { set, rendered, .. }) => {
                    warnings.add(Some(&name.to_string()), rendered.warnings.clone());
                    runs.push((name, set, documents(rendered, args.values)));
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
        ui.print_json(&json!(RenderedStack { format_version: FORMAT_VERSION, stack, runs: runs.collect() }));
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
    print(objects.map(|object| (None, object)).collect(), ui);
}

fn print(documents: Vec<Document>, ui: &Ui) {
    if ui.format == Format::Json { ui.print_json(&list(documents)) } else { print_yaml(&yaml(documents), ui) }
}

fn list(documents: Vec<Document>) -> Value {
    let mut list = json!({"apiVersion": "v1", "kind": LIST.name});
    list["items"] = documents.into_iter().map(|(_, document)| document).collect();
    list
}

fn yaml(documents: Vec<Document>) -> String {
    let text = |(source, document): Document| {
        let comment = source.map(|source| format!("# Source: {}\n", printable(&source)));
        comment.unwrap_or_default() + &workflow::to_yaml(&document)
    };
    Vec::from_iter(documents.into_iter().map(text)).join("---\n")
}

fn print_yaml(text: &str, ui: &Ui) {
    let text = workflow::disarm_data(text);
    if ui.format == Format::Markdown { ui.verbatim(&markdown::fenced("yaml", &text)) } else { ui.verbatim(&text) }
}
