//! `kubeplan status`.

use super::Exit;
use super::session::{ClusterFlags, Session};
use super::subject::Subject;
use super::template_flags::TemplateFlags;
use crate::health::Health;
use crate::model::{Code, Problem, Problems, Secrets, SetId};
use crate::output::{Progress, Report, Ui, status};
use crate::sync::{self, Context, Event, Fault, Readiness, Settings, Tracked};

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
    let (cluster, progress) = (&session.cluster, Progress::start(ui));
    let observed = sync::observe(cluster, set, sync::survey(cluster, set).await?, &[]).await?;
    if observed.set_is_absent() {
        return Err(Problem::new(Code::Usage, format!("the set {set} does not exist"))
            .hint("`kubeplan list -A` shows the sets")
            .into());
    }
    let mut secrets = Secrets::default();
    observed
        .members(set)
        .filter(|found| found.live.id.kind.is_secret())
        .for_each(|found| secrets.add_object(&found.live.body()));
    let settings = Settings {
        timeout: args.cluster.timeout,
        wait: args.wait,
        force_finalizers: false,
        pods_run: !args.cluster.sandbox,
    };
    let context = Context { cluster, set, secrets: &secrets, settings, emit: &|event| progress.show(event) };
    let members = observed.members(set).map(|found| Tracked::new(found.target.clone(), found.live.clone(), false));
    let mut readiness = Readiness::new(context, members.collect()).await;
    let report = Report { set: Some(set.clone()), ..session.report(false) };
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
        readiness.inquire().await;
    }
    progress.pause();
    status::print_status(ui, &report, &readiness.objects().collect::<Vec<_>>());
    waited?;
    Problems(observed.blind_spots()).or(())?;
    Ok(if readiness.objects().all(|member| member.health == Health::Ready) { Exit::Done } else { Exit::Failed })
}
