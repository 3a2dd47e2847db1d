//! The flags that choose a cluster.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::exit;
use crate::output::Ui;
use kubeplan::cluster::Credentials;
use kubeplan::model::Naming;
use kubeplan::ops::Connector;
use kubeplan::sync::Settings;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterFlags {
    /// The namespace; an object that names another keeps it
    #[arg(short, long, value_parser = namespace)]
    pub namespace: Option<String>,
    /// The kubeconfig context to use
    #[arg(long)]
    pub context: Option<String>,
    /// The kubeconfig file to use
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The user to impersonate
    #[arg(long = "as", value_name = "USER")]
    as_user: Option<String>,
    /// A group to impersonate; repeatable
    #[arg(long = "as-group", value_name = "GROUP", requires = "as_user")]
    as_groups: Vec<String>,
    /// Use the local control plane, starting it if need be
    #[arg(long, conflicts_with_all = ["context", "kubeconfig"])]
    pub sandbox: bool,
    /// The deadline of each wait [default: 5m]
    #[arg(long, value_name = "DURATION", value_parser = deadline)]
    pub timeout: Option<Duration>,
    /// How many requests may be in flight
    #[arg(long, default_value_t = 32, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    concurrency: u16,
}

impl ClusterFlags {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(5 * 60))
    }

    pub fn connector(&self, ui: &Ui) -> Connector {
        let Self { namespace, context, kubeconfig, as_user, as_groups, sandbox, timeout: _, concurrency } =
            self.clone();
        let for_signals = ui.clone();
        Connector {
            credentials: Credentials { kubeconfig, context, pinned: Vec::new(), as_user, as_groups },
            namespace,
            sandbox,
            timeout: self.timeout(),
            concurrency: concurrency.into(),
            logins_may_ask: io::stdin().is_terminal(),
            label: None,
            listener: ui.listener(),
            registry: ui.registry(),
            stop: Arc::new(move || exit::stop_on_signal(&for_signals)),
        }
    }

    /// The settings of a run that has no flags of its own.
    pub fn settings(&self) -> Settings {
        Settings { timeout: self.timeout(), logs: false, force_finalizers: false, pods_run: !self.sandbox }
    }
}

fn namespace(text: &str) -> Result<String, &'static str> {
    if Naming::Label.allows(text) { Ok(text.into()) } else { Err(Naming::Label.rule()) }
}

fn deadline(text: &str) -> Result<Duration, &'static str> {
    let year = Duration::from_secs(365 * 24 * 3600);
    let duration = humantime::parse_duration(text).ok().filter(|duration| !duration.is_zero() && *duration <= year);
    duration.ok_or("give a time above zero and within a year, such as 90s or 5m")
}
