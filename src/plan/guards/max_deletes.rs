//! A plan must not delete more objects than `--max-deletes` allows.

use crate::model::{Code, Problem};
use crate::plan::Options;

pub fn check(losses: usize, options: &Options) -> Result<(), Problem> {
    let Some(limit) = options.max_deletes.filter(|limit| losses > *limit) else { return Ok(()) };
    let message = format!("the plan would delete {losses} objects, and --max-deletes is {limit}");
    Err(Problem::new(Code::MaxDeletes, message).hint("check that the template is complete, or raise --max-deletes"))
}
