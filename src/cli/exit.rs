//! How a command ends: the exit codes of `docs/output.md`, and Ctrl-C and SIGTERM, which mean the same.

use std::sync::OnceLock;

use kubeplan::model::{Code, Problem, Problems};
use kubeplan::sync::Fault;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::output::Ui;

/// How a command ends. An `Err` of problems is printed, and ends as `Failed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    ChangesPending = 3,
    Interrupted = 130,
}

impl Exit {
    pub fn of_fault(fault: Fault) -> Result<Self, Problems> {
        match fault {
            Fault::Stopped => Ok(Self::Interrupted),
            Fault::Failed(problems) => Err(problems),
        }
    }
}

pub fn usage_error(ui: &Ui, message: &str, hint: &str) -> Exit {
    ui.error(Problem::new(Code::Usage, message).hint(hint));
    Exit::Usage
}

pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    pub fn listen() -> Result<Self, Problem> {
        let listen = |kind| {
            signal(kind).map_err(|error| Problem::new(Code::SystemError, format!("cannot listen for signals: {error}")))
        };
        Ok(Self { interrupt: listen(SignalKind::interrupt())?, terminate: listen(SignalKind::terminate())? })
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
        }
    }
}

/// The one token of this process that the first signal cancels. The second signal ends the process.
///
/// Until the first call a signal ends it at once, which is right while nothing can have been written.
pub fn stop_on_signal(ui: &Ui) -> Result<CancellationToken, Problem> {
    static STOP: OnceLock<Result<CancellationToken, Problem>> = OnceLock::new();
    let listen = || {
        let mut signals = Signals::listen()?;
        let stop = CancellationToken::new();
        let ui = ui.clone();
        let token = stop.clone();
        tokio::spawn(async move {
            signals.next().await;
            token.cancel();
            ui.note("interrupted: finishing the requests in flight (interrupt again to quit at once)");
            signals.next().await;
            std::process::exit(Exit::Interrupted as i32);
        });
        Ok(stop)
    };
    STOP.get_or_init(listen).clone()
}
