use serde_json::json;

use super::fixture::{check, sync};
use super::objects::*;
use crate::plan::JobRecord;

#[test]
fn a_job_runs_again_as_its_annotation_says_and_that_is_no_loss() {
    let run = |when| job("j").annotated("kubeplan.dev/run", when);
    let failed = run("on-change").with(json!({"status": {"conditions": [{"type": "Failed", "status": "True"}]}}));
    let case = |wanted, live| sync([wanted]).members([live]).options(|options| options.max_deletes = Some(0));
    check([
        ("unchanged", case(run("on-change"), run("on-change")), ""),
        ("changed", case(run("on-change").changed(), run("on-change")), "replace j"),
        (
            "changed in an immutable field",
            case(run("on-change").changed(), run("on-change")).immutable("j"),
            "replace j",
        ),
        ("failed", case(run("on-change"), failed), "replace j"),
        ("always", case(run("always"), run("always")), "replace j"),
        ("no annotation", case(job("j").changed(), job("j")).immutable("j"), "refused: immutable-field j"),
    ]);
}

#[test]
fn a_job_that_deleted_itself_runs_again_only_if_it_changed_or_is_due() {
    let job = job("j").with(json!({"spec": {"ttlSecondsAfterFinished": 0}}));
    let first = sync([job.clone()]).plan();
    let id = &first.steps().next().unwrap().target.id;
    assert_eq!(first.inventory_during.job(id), Some(&JobRecord::Due(None)));
    let ran = first.inventory_after.job(id).unwrap();
    check([
        ("it ran", sync([job.clone()]).job_record(&job, ran.clone()), ""),
        ("it changed", sync([job.clone().changed()]).job_record(&job, ran.clone()), "create j"),
        ("it is due", sync([job.clone()]).job_record(&job, JobRecord::Due(None)), "create j"),
    ]);
}
