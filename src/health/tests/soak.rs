//! What is a loss of readiness in a soak.

use super::*;
use crate::health::stability::Baseline;

#[test]
fn scaling_and_reconciling_are_no_loss_of_readiness() {
    let pods = |wanted: u8, ready: u8| json!({"spec": {"replicas": wanted}, "status": {"readyReplicas": ready}});
    let ready = |status| json!({"status": condition("Ready", status, "")});
    let own_rule = with(ready("True"), json!({"metadata": {"annotations": {READY_WHEN: "false"}}}));
    let pending = Health::Pending(String::new());
    for (kind, now, health, has_lapsed) in [
        ("Deployment.apps", pods(3, 2), &pending, true),
        ("Deployment.apps", pods(5, 3), &pending, false),
        ("Deployment.apps", pods(5, 2), &pending, true),
        ("Deployment.apps", pods(1, 1), &pending, false),
        ("StatefulSet.apps", with(pods(3, 2), json!({"spec": {"template": {"spec": {}}}})), &pending, false),
        ("Deployment.apps", pods(3, 3), &Health::Failed(String::new()), true),
        ("Widget.example.com", ready("Unknown"), &pending, false),
        ("Widget.example.com", ready("True"), &pending, false),
        ("Widget.example.com", ready("True"), &Health::Failing(String::new()), true),
        ("Widget.example.com", ready("False"), &pending, true),
        ("Widget.example.com", json!({"status": {"phase": "Pending"}}), &pending, true),
        ("Widget.example.com", own_rule, &pending, true),
    ] {
        let kind = GroupKind::parse(kind);
        let lapse = Baseline::new(&kind, &pods(3, 3), &[]).lapse(&kind, &now, health, &[]);
        assert_eq!(lapse.is_some(), has_lapsed, "{kind} {now}");
    }
}
