//! A typed view of a Pod, or of the template from which a workload makes its Pods.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::model::json;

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

impl<'a> Pod<'a> {
    pub fn spec(self) -> &'a Value {
        &self.0["spec"]
    }

    pub fn labels(self) -> BTreeMap<String, String> {
        BTreeMap::deserialize(&self.0["metadata"]["labels"]).unwrap_or_default()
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

    /// Init containers come first, here and among the statuses.
    pub fn containers(self) -> impl Iterator<Item = Container<'a>> {
        self.init_containers().chain(self.app_containers())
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

impl<'a> Container<'a> {
    pub fn name(self) -> &'a str {
        json::text(&self.0["name"])
    }

    pub fn image(self) -> Option<&'a str> {
        self.0["image"].as_str()
    }

    /// For an init container: whether it keeps running beside the others.
    pub fn is_sidecar(self) -> bool {
        self.0["restartPolicy"] == "Always"
    }
}
