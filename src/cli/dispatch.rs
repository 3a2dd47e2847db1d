//! Hands a request to the command for one set, or to that for a Stack.

use super::converge::{self, Request, Verb};
use super::exit::Exit;
use super::stack;
use crate::model::{Code, Problem, Problems};
use crate::output::Ui;

pub async fn run(request: Request, ui: &Ui) -> Result<Exit, Problems> {
    if !request.options.dry_run && (request.exit_code || request.save_plan.is_some()) {
        ui.error(Problem::new(Code::Usage, "--exit-code and --save-plan are for dry runs").hint("add --dry-run"));
        return Ok(Exit::Usage);
    }
    let files = match request.verb {
        Verb::Sync => request.template.read().map(Some),
        Verb::Rollback { .. } | Verb::Delete => request.template.read_unless_named(),
    };
    Ok(match (files, request.verb) {
        (Ok(Some(files)), Verb::Sync | Verb::Delete) if files.is_stack() => stack::run(&request, files, ui).await,
        (files, _) => converge::run(&request, files, ui).await,
    })
}
