//! A plan must not delete more objects than `--max-deletes` allows.

use crate::model::{Code, Problem};
use crate::plan::{Options, Plan};

pub fn check(plan: &Plan, options: &Options) -> Result<(), Problem> {
    match (plan.losses(), options.max_deletes) {
        (losses, Some(limit)) if losses > limit => {
            let message = format!("the plan would delete {losses} objects, and --max-deletes is {limit}");
            Err(Problem::new(Code::MaxDeletes, message)
                .hint("check that the template is complete, or raise --max-deletes"))
        }
        _ => Ok(()),
    }
}
