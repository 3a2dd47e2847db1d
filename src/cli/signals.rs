//! Ctrl-C and SIGTERM, which mean the same.

use std::sync::OnceLock;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::exit::Exit;
use crate::output::Ui;
use kubeplan::model::{Code, Problem};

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
