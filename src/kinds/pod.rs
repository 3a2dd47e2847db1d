//! A typed view of a Pod, or of the template from which a workload makes its Pods.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::conditions::{condition, is_true};
use crate::model::json;

const TCP: &str = "TCP";

#[derive(Clone, Copy, PartialEq)]
pub struct Pod<'a>(pub &'a Value);

#[derive(Clone, Copy)]
pub struct Container<'a>(pub &'a Value);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerStatus {
    pub name: String,
    pub ready: bool,
    pub restart_count: u64,
    pub state: ContainerState,
    pub last_state: ContainerState,
}

#[derive(Default, Deserialize)]
pub struct ContainerState {
    pub running: Option<Value>,
    pub waiting: Option<Value>,
    pub terminated: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Port {
    pub number: i64,
    pub protocol: String,
    pub name: Option<String>,
}

impl<'a> Pod<'a> {
    pub fn spec(self) -> &'a Value {
        &self.0["spec"]
    }

    pub fn labels(self) -> BTreeMap<String, String> {
        json::labels(self.0)
    }

    pub fn volumes(self) -> &'a [Value] {
        json::items(&self.spec()["volumes"])
    }

    pub fn init_containers(self) -> impl Iterator<Item = Container<'a>> {
        json::items(&self.spec()["initContainers"]).iter().map(Container)
    }

    pub fn app_containers(self) -> impl Iterator<Item = Container<'a>> {
        json::items(&self.spec()["containers"]).iter().map(Container)
    }

    pub fn ephemeral_containers(self) -> impl Iterator<Item = Container<'a>> {
        json::items(&self.spec()["ephemeralContainers"]).iter().map(Container)
    }

    /// Init containers come first, here and among the statuses.
    pub fn containers(self) -> impl Iterator<Item = Container<'a>> {
        self.init_containers().chain(self.app_containers())
    }

    /// Those that run for as long as the Pod does: sidecars and app containers.
    pub fn long_running_containers(self) -> impl Iterator<Item = Container<'a>> {
        self.init_containers().filter(|it| it.is_sidecar()).chain(self.app_containers())
    }

    /// Those that its containers declare, and those that the kubelet probes.
    pub fn ports(self) -> Vec<Port> {
        let mut ports = Vec::new();
        for container in self.long_running_containers() {
            for port in json::items(&container.0["ports"]) {
                let name = port["name"].as_str().map(String::from);
                ports.extend(port["containerPort"].as_i64().map(|number| Port {
                    number,
                    protocol: protocol(port),
                    name,
                }));
            }
            for probe in ["readinessProbe", "livenessProbe", "startupProbe"] {
                let numbers = json::children(&container.0[probe]).filter_map(|handler| handler["port"].as_i64());
                ports.extend(numbers.map(|number| Port { number, protocol: TCP.into(), name: None }));
            }
        }
        ports
    }

    /// The ports that it takes on its node, each with its protocol.
    pub fn host_ports(self) -> Vec<(i64, String)> {
        let field = if self.spec()["hostNetwork"] == true { "containerPort" } else { "hostPort" };
        let ports = self.long_running_containers().flat_map(|container| json::items(&container.0["ports"]));
        ports.filter_map(|port| Some((port[field].as_i64().filter(|number| *number > 0)?, protocol(port)))).collect()
    }

    /// Whether anything keeps it from being ready as soon as its containers have started.
    pub fn has_readiness_check(self) -> bool {
        let is_probed = |it: Container| it.0["readinessProbe"].is_object() || it.0["startupProbe"].is_object();
        self.long_running_containers().any(is_probed) || !json::items(&self.spec()["readinessGates"]).is_empty()
    }

    /// Whether the kubelet starts a container again however it has ended.
    pub fn always_restarts(self) -> bool {
        self.spec()["restartPolicy"].as_str().is_none_or(|policy| policy == "Always")
    }

    pub fn is_ready(self) -> bool {
        is_true(self.0, "Ready")
    }

    /// When it last became ready, or stopped being so.
    pub fn readiness_changed_at(self) -> Option<Timestamp> {
        json::text(&condition(self.0, "Ready")?["lastTransitionTime"]).parse().ok()
    }

    /// Whether a process of it may be at work. An init container runs while the Pod is `Pending`.
    pub fn is_running(self) -> bool {
        self.phase() == "Running" || self.phase() == "Pending" && self.has_running_container()
    }

    pub fn has_running_container(self) -> bool {
        self.container_statuses().iter().any(|status| status.state.running.is_some())
    }

    pub fn container_statuses(self) -> Vec<ContainerStatus> {
        let lists = ["initContainerStatuses", "containerStatuses"].map(|list| json::items(&self.0["status"][list]));
        lists.into_iter().flatten().map(|status| ContainerStatus::deserialize(status).unwrap_or_default()).collect()
    }

    pub fn phase(self) -> &'a str {
        json::text(&self.0["status"]["phase"])
    }

    pub fn is_unschedulable(self) -> bool {
        json::items(&self.0["status"]["conditions"]).iter().any(|it| it["reason"] == "Unschedulable")
    }

    /// Whether nothing runs in it, and nothing will until somebody fixes its image, its configuration or its nodes.
    pub fn cannot_start(self) -> bool {
        const STUCK: [&str; 6] = [
            "CrashLoopBackOff",
            "CreateContainerConfigError",
            "ErrImageNeverPull",
            "ErrImagePull",
            "ImagePullBackOff",
            "InvalidImageName",
        ];
        let statuses = self.container_statuses();
        let mut waiting = statuses.iter().filter_map(|status| status.state.waiting.as_ref());
        let is_stuck = waiting.any(|state| STUCK.contains(&json::text(&state["reason"])));
        self.is_unschedulable() || is_stuck && statuses.iter().all(|status| status.state.running.is_none())
    }
}

/// Of a port of a container or a Service.
pub fn protocol(port: &Value) -> String {
    port["protocol"].as_str().unwrap_or(TCP).into()
}

impl<'a> Container<'a> {
    pub fn name(self) -> &'a str {
        json::text(&self.0["name"])
    }

    pub fn image(self) -> Option<&'a str> {
        self.0["image"].as_str()
    }

    pub fn mounts_of(self, volume: &Value) -> impl Iterator<Item = &'a Value> {
        json::items(&self.0["volumeMounts"]).iter().filter(move |mount| mount["name"] == volume["name"])
    }

    /// For an init container: whether it keeps running beside the others.
    pub fn is_sidecar(self) -> bool {
        self.0["restartPolicy"] == "Always"
    }
}
