//! `kubeplan import`.

use std::path::PathBuf;

use super::cluster_flags::ClusterFlags;
use super::exit::Exit;
use super::template_flags::{Assignment, FollowFlags, TemplateFlags};
use crate::output::document::Import as Document;
use crate::output::{Ui, markdown};
use kubeplan::foreign::helmfile::{self, Reader};
use kubeplan::model::words::{count, shell_word};
use kubeplan::model::{Code, Problem, Problems};
use kubeplan::ops::import::{Import, Imported};
use kubeplan::template::Options;

/// Writes a Stack from a helmfile, from the files of Argo CD or Flux, or from the Helm releases in a cluster
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kubeplan import -f helmfile.yaml.gotmpl -e prod --to deploy\n  kubeplan import --helm -A --to deploy\n  kubeplan import -f clusters/prod --follow --to deploy"
)]
pub struct Args {
    /// The folder to write to; no file is overwritten
    #[arg(long, value_name = "FOLDER")]
    to: PathBuf,
    /// The Stack's name, which no other Stack on its clusters may have [default: from the folder]
    #[arg(long)]
    name: Option<String>,
    /// The helmfile, or what --follow starts from
    #[arg(short, long, value_name = "PATH", required_unless_present = "helm", conflicts_with = "helm")]
    file: Vec<PathBuf>,
    /// One of its environments; repeatable
    #[arg(short, long = "env", value_name = "NAME", conflicts_with_all = ["helm", "follow"])]
    environments: Vec<String>,
    /// Evaluate it, although its name is not that of a helmfile
    #[arg(long, conflicts_with = "helm")]
    trust: bool,
    /// Take the releases that Helm has installed in the namespace
    #[arg(long, conflicts_with = "follow")]
    helm: bool,
    /// With --helm: in every namespace
    #[arg(short = 'A', long, requires = "helm", conflicts_with = "namespace")]
    all_namespaces: bool,
    /// With --helm: where a chart comes from, if Helm's repositories do not tell; repeatable
    #[arg(long = "repo", value_name = "CHART=ADDRESS", requires = "helm", value_parser = Assignment("--repo takes CHART=ADDRESS"))]
    repositories: Vec<(String, String)>,
    #[command(flatten)]
    follow: FollowFlags,
    /// With --follow: the variables and values that are not in Git; repeatable
    #[arg(long = "var-file", value_name = "FILE", requires = "follow")]
    var_files: Vec<PathBuf>,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(mut args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let template = TemplateFlags::default();
    let reader = std::sync::Arc::new(Reader::new(args.trust, args.cluster.namespace.clone()));
    let options =
        Options { files: args.file, var_files: args.var_files, foreign: Some(reader.clone()), ..template.options(ui) };
    let follow = args.follow.settings(args.cluster.namespace.as_deref());
    if !args.helm && follow.is_none() && !helmfile::is_helmfile(&options.files) {
        let problem = Problem::new(Code::Usage, format!("{} is no helmfile", options.files[0].display()));
        return Err(problem
            .hint("give -f a helmfile.yaml, a helmfile.yaml.gotmpl or a helmfile.d; for Argo CD or Flux, add --follow")
            .into());
    }
    let import = Import { folder: args.to.clone(), name: args.name, options, fetcher: template.fetcher() };
    args.environments.sort();
    args.environments.dedup();
    let imported = if args.helm {
        let repositories = args.repositories.into_iter().collect();
        match import.of_helm(&args.cluster.connector(ui), args.all_namespaces, &repositories).await {
            Ok(imported) => imported,
            Err(fault) => return Exit::of_fault(fault),
        }
    } else if let Some(settings) = &follow {
        import.of_followed(settings)?
    } else {
        import.of_helmfile(&reader, &args.environments)?
    };
    let Imported { files, sets, same, differing, mut remaining, warnings } = imported;
    let folder = shell_word(&args.to.to_string_lossy());
    let environment = if args.environments.len() > 1 { " -e ENVIRONMENT" } else { "" };
    let adopt = if follow.is_some() { "--adopt=argocd --adopt=flux --adopt=helm" } else { "--adopt=helm" };
    remaining.push(format!("read the plan of `kubeplan diff -f {folder}{environment} {adopt}`"));
    if follow.is_some() {
        remaining.push("stop the controller before you sync, and delete none of its objects yet: docs/gitops.md has the safe order".into());
    }
    ui.warn_all(warnings);
    let show = |text: &str| markdown::inline(ui.format, text);
    ui.print(&format!("Wrote {} for {} to {}.\n", count(files.len(), "file"), count(sets, "set"), show(&folder)));
    ui.print(&format!(
        "Of {}, {same} render as in the original.\n\nLeft to do:\n\n",
        count(same + differing.len(), "object")
    ));
    for task in &remaining {
        ui.print(&format!("- {}\n", show(task)));
    }
    ui.set_document(Document { files, sets, same, differing, remaining });
    Ok(Exit::Done)
}
