//! A Service gets another address, or loses that of its load balancer.

use crate::plan::effects::world::Transition;

pub const LOSES_LOAD_BALANCER: &str = "it loses its load balancer, and the address of that";

pub fn change(service: &Transition) -> Option<&'static str> {
    let old = &service.before.as_ref()?["spec"];
    let new = &service.after.as_ref()?["spec"];
    let is_replaced = service.step.operation.deleted().is_some();
    let has_address = old["clusterIP"].is_string() && old["clusterIP"] != "None";
    let message = if old["type"] == "LoadBalancer" && (is_replaced || new["type"] != "LoadBalancer") {
        LOSES_LOAD_BALANCER
    } else if old["type"] == "LoadBalancer"
        && new["loadBalancerIP"].is_string()
        && old["loadBalancerIP"] != new["loadBalancerIP"]
    {
        let has_it = service.before.as_ref()?["status"]["loadBalancer"]["ingress"][0]["ip"] == new["loadBalancerIP"];
        if has_it {
            return None;
        }
        "its load balancer gets a new address"
    } else if has_address && (new["clusterIP"] == "None" || new["type"] == "ExternalName") {
        "it loses its cluster IP"
    } else if has_address && old["clusterIP"] != new["clusterIP"] {
        "it gets a new address in place of its cluster IP"
    } else if is_replaced && old["clusterIP"] == "None" && new["clusterIP"] != "None" {
        "its name leads to a new address in place of its Pods"
    } else {
        return None;
    };
    Some(message)
}
