//! Asks a person at a terminal to agree to a plan.

use tokio_util::sync::CancellationToken;

use super::Request;
use crate::model::{Code, Problem};
use crate::output::prompt::{self, Keyboard};
use crate::output::{Report, Ui};
use crate::plan::guards::stale_plan::{self, Difference};
use crate::sync::Fault;

/// Asks if anything is lost, or if it `must_ask` of any change. Returns whether it has asked.
pub async fn confirm(
    request: &Request,
    ui: &Ui,
    (report, losses): (&Report, usize),
    must_ask: bool,
    stop: &CancellationToken,
) -> Result<bool, Fault> {
    let keyboard = if request.template.reads_stdin() { Keyboard::Tty } else { Keyboard::Stdin };
    let is_worth_asking = losses > 0 || must_ask && !report.changes.is_empty();
    if request.confirmed || !is_worth_asking || !prompt::is_possible(keyboard) {
        return Ok(false);
    }
    match stop.run_until_cancelled(prompt::confirm(ui, report, losses, keyboard)).await {
        None => Err(Fault::Stopped),
        Some(true) => Ok(true),
        Some(false) => {
            let problem = Problem::new(Code::NotConfirmed, "not confirmed, so the plan is not executed");
            Err(problem.hint("answer y, or add --yes").into())
        }
    }
}

/// The same for a plan that has become another one. Unless a person agrees to it, it may lose nothing more.
pub async fn confirm_again(
    request: &Request,
    ui: &Ui,
    plan: (&Report, usize),
    differences: &[Difference],
    must_ask: bool,
    stop: &CancellationToken,
) -> Result<(), Fault> {
    if request.expected_plan.is_some() {
        stale_plan::refuse_any(differences)?;
    }
    if !confirm(request, ui, plan, must_ask, stop).await? {
        stale_plan::refuse_new_losses(differences)?;
    }
    Ok(())
}
