//! Which nodes the scheduler would consider for a Pod.

use serde_json::{Value, json};

use super::pod::Pod;
use crate::model::{Selector, json};

/// By its labels and taints. A rule that is not understood excludes no node.
pub fn may_take(node: &Value, pod: Pod) -> bool {
    let spec = pod.spec();
    let labels = json::labels(node);
    let matches = |selector: Value| Selector::from_json(&selector).ok().is_none_or(|it| it.matches(&labels));
    let required = &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    let terms = json::items(&required["nodeSelectorTerms"]);
    let is_tolerated = |taint: &Value| {
        taint["effect"] == "PreferNoSchedule" || json::items(&spec["tolerations"]).iter().any(|it| tolerates(it, taint))
    };
    node["spec"]["unschedulable"] != true
        && matches(json!({"matchLabels": spec["nodeSelector"]}))
        && (terms.is_empty() || terms.iter().any(|term| matches(json!({"matchExpressions": term["matchExpressions"]}))))
        && json::items(&node["spec"]["taints"]).iter().all(is_tolerated)
}

fn tolerates(toleration: &Value, taint: &Value) -> bool {
    let fits = |field: &str| json::text(&toleration[field]).is_empty() || toleration[field] == taint[field];
    let has_value =
        toleration["operator"] == "Exists" || json::text(&toleration["value"]) == json::text(&taint["value"]);
    fits("key") && fits("effect") && has_value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_takes_a_pod_that_selects_it_and_tolerates_its_taints() {
        let tainted = json!({"taints": [{"key": "gpu", "value": "a", "effect": "NoSchedule"}]});
        let in_zone = |zone: &str| {
            let terms = json!([{"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]}]);
            let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}});
            json!({"affinity": {"nodeAffinity": required}})
        };
        for (node, pod, expected) in [
            (json!({}), json!({}), true),
            (json!({"unschedulable": true}), json!({}), false),
            (json!({}), json!({"nodeSelector": {"zone": "a"}}), true),
            (json!({}), json!({"nodeSelector": {"zone": "b"}}), false),
            (json!({}), in_zone("a"), true),
            (json!({}), in_zone("b"), false),
            (tainted.clone(), json!({}), false),
            (tainted.clone(), json!({"tolerations": [{"operator": "Exists"}]}), true),
            (tainted.clone(), json!({"tolerations": [{"key": "gpu", "value": "a"}]}), true),
            (tainted, json!({"tolerations": [{"key": "gpu", "value": "b"}]}), false),
        ] {
            let node = json!({"metadata": {"labels": {"zone": "a"}}, "spec": node});
            assert_eq!(may_take(&node, Pod(&json!({"spec": pod}))), expected, "{node} {pod}");
        }
    }
}
