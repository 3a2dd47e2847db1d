//! Warns of a plan that takes away the rights of the user who runs it.

use crate::kinds::rbac;
use crate::model::{Code, Live, Problem, json};
use crate::plan::{Answers, Apply, Halt, Inputs, Operation, Plan, Prior, Question, Step};

pub fn warnings(inputs: Inputs, plan: &Plan, answers: &Answers) -> Result<Vec<Problem>, Halt> {
    let steps: Vec<_> = plan.steps().filter(|step| may_remove_access(step)).collect();
    if steps.is_empty() {
        return Ok(Vec::new());
    }
    let Ok(Some(review)) = answers.one(Question::User)? else { return Ok(Vec::new()) };
    let user = &review.body()["status"]["userInfo"];
    if rbac::needs_no_binding(user) {
        return Ok(Vec::new());
    }
    let members = inputs.observed.live_members().filter(|live| rbac::is_binding(&live.id.kind));
    let own_bindings: Vec<&Live> = members.filter(|live| rbac::binds_user(&live.id, &live.body(), user)).collect();
    let mut warnings = Vec::new();
    for Step { target, operation, change, .. } in steps {
        let id = &target.id;
        let is_own_binding = own_bindings.iter().any(|binding| binding.id == *id);
        let is_own_role = own_bindings.iter().any(|binding| {
            rbac::binds_role(&binding.body(), id)
                && id.namespace.iter().all(|it| binding.id.namespace.as_ref() == Some(it))
        });
        let removes_access = match operation {
            Operation::Apply(Apply { prior: Prior::Updated(_), body, .. }) => {
                is_own_binding && !rbac::binds_user(id, body, user)
            }
            _ => is_own_binding || is_own_role || rbac::is_user(id, user),
        };
        if removes_access {
            let name = json::text(&user["username"]);
            let verb = change.action.name();
            let message = format!("{name} runs this plan with rights from {id}, and the plan would {verb} that");
            let hint = "the run may fail from that step on, and be unable to put it back; to keep it, annotate it with \
                        kubeplan.dev/keep: \"true\" and manage it in another set";
            warnings.push(Problem::new(Code::OwnAccess, message).object(id).hint(hint));
        }
    }
    Ok(warnings)
}

fn may_remove_access(step: &Step) -> bool {
    let kind = &step.target.id.kind;
    let edits_subjects = rbac::is_binding(kind) && step.change.edited_paths().any(|path| path.starts_with("/subjects"));
    rbac::grants_access(kind) && (step.operation.deleted().is_some() || edits_subjects)
}
