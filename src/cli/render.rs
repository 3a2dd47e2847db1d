//! `kubeplan render`.

use super::Exit;
use crate::model::{Problem, Problems};
use crate::output::Ui;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _ui: &Ui) -> Result<Exit, Problems> {
    Err(Problem::new("render is not built yet").into())
}
