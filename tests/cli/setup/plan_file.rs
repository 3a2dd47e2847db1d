//! The limit on a saved plan.

use crate::support::Test;

#[test]
fn a_plan_that_never_ends_is_refused() {
    let t = Test::offline();
    t.run("delete --name shop --plan /dev/zero -o json").fails().error("limit-exceeded", None).says("128 MiB");
}
