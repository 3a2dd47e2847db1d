//! `kubeplan status`.

use super::exit::Exit;
use super::session::{ClusterFlags, Session};
use super::subject::Subject;
use super::template_flags::TemplateFlags;
use crate::health::{Expectation, Health};
use crate::model::{Found, Problems, Secrets, SetId};
use crate::output::{Progress, Report, Ui, status};
use crate::sync::{Event, Fault, Readiness, RunContext, Settings, Tracked};

/// Shows the members of a set as a tree, with their health; exits 1 unless all are ready
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kubeplan status --name shop -n shop\n  kubeplan status -f shop/ -e prod --wait")]
pub struct Args {
    #[command(flatten)]
    template: TemplateFlags,
    /// Keep the tree up to date until all are ready, one fails, or the deadline passes
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(args: Args, ui: &Ui) -> Result<Exit, Problems> {
    let (session, set) = Subject::named_or_template(&args.template)?.connect(&args.cluster, ui).await?;
    show(&args, &session, &set, ui).await.or_else(|fault| session.conclude(fault))
}

async fn show(args: &Args, session: &Session, set: &SetId, ui: &Ui) -> Result<Exit, Fault> {
    let progress = Progress::start(ui);
    let observed = session.observe_existing(set, "`kubeplan list -A` shows the sets").await?;
    let (mut secrets, mut members) = (Secrets::default(), Vec::new());
    for Found { target, live } in observed.members() {
        if live.id.kind.is_secret() {
            secrets.add_object(&live.body());
        }
        members.push(Tracked::new(target.clone(), live.clone(), Expectation::default()));
    }
    let settings = Settings { wait: args.wait, ..args.cluster.settings() };
    let mut context = RunContext::new(session.cluster.clone(), set.clone(), settings, progress.listener());
    context.secrets = secrets.into();
    let mut readiness = Readiness::new(&context, members).await;
    let report = Report { set: Some(set.clone()), ..session.report() };
    let mut waited = Ok(());
    if args.wait {
        let update = |now: &Readiness| match ui.is_interactive() {
            true => {
                progress.pin(&status::tree(&report, &now.objects().collect::<Vec<_>>(), ui.height().saturating_sub(1)))
            }
            false => progress.show(Event::Waiting(now.summaries())),
        };
        waited = readiness.wait(update).await;
    } else {
        readiness.diagnose().await;
    }
    progress.pause();
    status::print_status(ui, &report, &readiness.objects().collect::<Vec<_>>());
    waited?;
    Problems(observed.unknown_members()).or(())?;
    Ok(if readiness.objects().all(|member| member.health == Health::Ready) { Exit::Done } else { Exit::Failed })
}
