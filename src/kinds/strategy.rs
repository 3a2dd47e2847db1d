//! How each controller replaces its Pods.

use serde_json::Value;

use super::workload::Workload;
use crate::model::kind::{DAEMON_SET, DEPLOYMENT, ROLLOUT, STATEFUL_SET};
use crate::model::{GroupKind, json};

/// How many Pods its controller leaves on the old template.
pub fn held_back(kind: &GroupKind, object: &Value) -> i64 {
    let workload = Workload(object);
    let is_rolled = matches!(kind.to_ref(), DEPLOYMENT | STATEFUL_SET | DAEMON_SET | ROLLOUT);
    if !is_rolled || workload.is_paused() || workload.updates_on_delete() { i64::MAX } else { workload.partition() }
}

/// How many of its `pods` a rollout stops before a new one is ready. With 0, each new Pod starts beside an old one.
pub fn max_unavailable(kind: &GroupKind, object: &Value, pods: i64) -> i64 {
    let spec = &object["spec"];
    let down = |amount: &Value| share_of(pods, amount, 0);
    let up = |amount: &Value| share_of(pods, amount, 99);
    let (surge, unavailable) = match kind.to_ref() {
        DEPLOYMENT if Workload(object).recreates() => return pods,
        DEPLOYMENT | ROLLOUT => {
            let rolling = &spec["strategy"][if *kind == ROLLOUT { "canary" } else { "rollingUpdate" }];
            (up(&rolling["maxSurge"]).unwrap_or(1), down(&rolling["maxUnavailable"]).unwrap_or(pods / 4))
        }
        DAEMON_SET => {
            let rolling = &spec["updateStrategy"]["rollingUpdate"];
            (up(&rolling["maxSurge"]).unwrap_or(0), up(&rolling["maxUnavailable"]).unwrap_or(0))
        }
        _ => (0, down(&spec["updateStrategy"]["rollingUpdate"]["maxUnavailable"]).unwrap_or(0)),
    };
    // A rollout that could do neither would never begin.
    if surge == 0 { unavailable.max(1) } else { unavailable }
}

/// A number, or a percentage of `all`. `rounding` is 0 to round down, and 99 to round up.
fn share_of(all: i64, amount: &Value, rounding: i64) -> Option<i64> {
    let percent = json::text(amount).strip_suffix('%').and_then(|text| text.parse::<i64>().ok());
    amount.as_i64().or(percent.map(|percent| all.saturating_mul(percent).saturating_add(rounding) / 100))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_controller_rounds_in_its_own_way() {
        for (kind, pods, rolling, expected) in [
            (DEPLOYMENT, 1, json!({}), 0),
            (DEPLOYMENT, 4, json!({}), 1),
            (DEPLOYMENT, 1, json!({"maxSurge": 0}), 1),
            (DEPLOYMENT, 1, json!({"maxSurge": "0%", "maxUnavailable": "50%"}), 1),
            (DEPLOYMENT, 1, json!({"maxSurge": "1%", "maxUnavailable": "99%"}), 0),
            (DEPLOYMENT, 1, json!({"maxUnavailable": 1}), 1),
            (DEPLOYMENT, 3, json!({"maxUnavailable": "99%"}), 2),
            (DAEMON_SET, 3, json!({}), 1),
            (DAEMON_SET, 3, json!({"maxUnavailable": "67%"}), 3),
            (DAEMON_SET, 1, json!({"maxUnavailable": "10%"}), 1),
            (DAEMON_SET, 1, json!({"maxSurge": "10%", "maxUnavailable": 0}), 0),
            (STATEFUL_SET, 3, json!({}), 1),
            (STATEFUL_SET, 1, json!({"maxUnavailable": "10%"}), 1),
            (STATEFUL_SET, 3, json!({"maxUnavailable": "99%"}), 2),
            (ROLLOUT, 1, json!({}), 0),
        ] {
            let strategy = json!({"rollingUpdate": rolling});
            let object = json!({"spec": {"strategy": strategy, "updateStrategy": strategy}});
            assert_eq!(max_unavailable(&kind.into(), &object, pods), expected, "{} {pods} {rolling}", kind.name);
        }
    }
}
