//! Admission policies, for objects whose Namespace the plan creates.

use super::super::fixtures::*;

#[test]
fn a_policy_that_will_apply_in_a_new_namespace_refuses_before_the_first_write() {
    // A policy would slow down the writes of other tests.
    let t = Test::private();
    let tier = |name, tier: &str| namespace(name).with(json!({"metadata": {"labels": {"tier": tier}}}));
    let release = |name: &str| [tier("fresh", name), note("bad").in_namespace("fresh")];
    if t.minor_version() < 30 {
        // It serves no policies, and looking for them must not fail the sync.
        t.sync(&release("prod"), "").succeeds();
        return;
    }
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]});
    let validations = json!([{"expression": "object.metadata.name != 'bad'", "message": "no bad names"}]);
    let admission = |kind, spec| object("admissionregistration.k8s.io/v1", kind, "names", json!({"spec": spec}));
    t.create(admission(
        "ValidatingAdmissionPolicy",
        json!({"matchConstraints": {"resourceRules": [rule]}, "validations": validations}),
    ));
    let selector = json!({"namespaceSelector": {"matchLabels": {"tier": "prod"}}});
    t.create(admission(
        "ValidatingAdmissionPolicyBinding",
        json!({"policyName": "names", "validationActions": ["Deny"], "matchResources": selector}),
    ));
    t.create(tier("existing", "prod"));
    let path = "/api/v1/namespaces/existing/configmaps?dryRun=All";
    eventually("the policy is in force", || t.request("POST", path, Some(&note("bad"))).0 == 422);

    t.sync(&release("prod"), "-o json").fails().error("admission-denied", "ConfigMap fresh/bad");
    assert!(!t.exists("Namespace/fresh"));
    t.sync(&release("dev"), "").succeeds();
}
