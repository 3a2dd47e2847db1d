//! `kubeplan history`.

use super::cluster_flags::ClusterFlags;
use super::exit::Exit;
use super::template_flags::TemplateFlags;
use crate::output::{self, Detail, Report, Ui};
use kubeplan::history::History;
use kubeplan::model::{KindNames, Problems, SetId};
use kubeplan::ops::Session;
use kubeplan::sync::{Fault, SetHeader};

/// Lists the revisions of a set, or shows what one of them changed
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kubeplan history --name shop -n shop\n  kubeplan history -f shop/ -e prod --revision 7"
)]
pub struct Args {
    /// Show what this revision changed
    #[arg(long, value_name = "N")]
    revision: Option<u32>,
    /// Show every diff in full: shared label changes with each object, and the schemas of CRDs
    #[arg(long, requires = "revision")]
    full: bool,
    /// Show the steps, with no diffs
    #[arg(long, requires = "revision", conflicts_with = "full")]
    summary: bool,
    #[command(flatten)]
    template: TemplateFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let subject = args.template.subject(args.template.read_unless_named(ui)?)?;
    let (session, set) = args.cluster.connector(ui).connect_for(&subject).await?;
    let report =
        Report { set: Some(set.clone()), detail: Detail::new(args.full, args.summary), ..Report::of_session(&session) };
    let result = match args.revision {
        Some(number) => show(&session, &set, number, report, ui).await,
        None => list(&session, &set, &report, ui).await,
    };
    result.map_or_else(Exit::of_fault, |()| Ok(Exit::Done))
}

async fn list(session: &Session, set: &SetId, report: &Report, ui: &Ui) -> Result<(), Fault> {
    let history = History::require(&session.cluster, set).await?;
    let revisions = Vec::from_iter(history.revisions());
    let damage = history.damage();
    if revisions.is_empty() && damage.is_empty() {
        if SetHeader::read(&session.cluster, set).await?.inventory.is_none() {
            return Err(session.no_such_set(set).into());
        }
        ui.note(&format!("the set {set} has no revisions; the next sync that writes records one"));
    }
    ui.warn_all(damage);
    output::history::print_revisions(ui, report, &revisions);
    Ok(())
}

async fn show(session: &Session, set: &SetId, number: u32, mut report: Report, ui: &Ui) -> Result<(), Fault> {
    let history = History::require(&session.cluster, set).await?;
    let revision = history.find(number)?;
    let content = history.read(&session.cluster, revision, &session.registry).await?;
    report.changes = content.changes(revision);
    report.names = KindNames::among(report.changes.iter().map(|change| &change.id.kind));
    (report.unchanged, report.pending) = (revision.summary.unchanged, revision.summary.pending);
    output::history::print_revision(ui, report, revision, &content.variables);
    Ok(())
}
