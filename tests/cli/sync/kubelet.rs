//! A stand-in for the kubelet that lets the Pods of Jobs end, and charts made of plain objects.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::fixtures::*;

impl Test {
    /// Writes a chart into the folder of this name. Text is a part of a Go template.
    pub fn chart(&self, name: &str, documents: &[Value]) {
        let text = |document: &Value| document.as_str().map_or(format!("{document:#}"), String::from);
        self.write(&format!("{name}/Chart.yaml"), format!("{{apiVersion: v2, name: {name}, version: 1.0.0}}"));
        self.write(&format!("{name}/templates/all.yaml"), Vec::from_iter(documents.iter().map(text)).join("\n---\n"));
    }

    /// Writes `kubeplan.yaml`, for the set `shop`.
    pub fn include(&self, includes: Value) {
        self.write(
            "kubeplan.yaml",
            object("kubeplan.dev/v1", "Template", "shop", json!({"spec": {"include": includes}})).to_string(),
        );
    }

    /// Runs `command` while each Job succeeds, unless its image is called `bad`. Returns the images in the order in
    /// which they ran.
    pub fn with_kubelet(&self, command: impl FnOnce() -> Output) -> (Output, String) {
        self.with_kubelet_that(|_| {}, command)
    }

    /// `work` is given the image of each Pod before that ends.
    pub fn with_kubelet_that(&self, work: impl Fn(&str) + Send, command: impl FnOnce() -> Output) -> (Output, String) {
        self.with_pods(false, work, command)
    }

    /// Runs `command` while other Pods become ready too, unless their image is called `bad`.
    pub fn with_nodes(&self, command: impl FnOnce() -> Output) -> Output {
        self.with_pods(true, |_| {}, command).0
    }

    fn with_pods(
        &self,
        starts_all: bool,
        work: impl Fn(&str) + Send,
        command: impl FnOnce() -> Output,
    ) -> (Output, String) {
        let (is_over, api) = (&AtomicBool::new(false), Api::clone(self));
        let play = move || {
            let (mut seen, mut images) = (HashSet::new(), Vec::new());
            while !is_over.load(Ordering::Relaxed) {
                for pod in api.list("Pod") {
                    let is_job = pod["spec"]["restartPolicy"] == "Never";
                    if (is_job || starts_all)
                        && pod["status"]["phase"] == "Pending"
                        && seen.insert(pod["metadata"]["uid"].clone())
                    {
                        let image = pod["spec"]["containers"][0]["image"].as_str().unwrap().to_owned();
                        work(&image);
                        let status = match (is_job, image == "bad") {
                            (true, false) => succeeded(),
                            (true, true) => failed(),
                            (false, false) => running(),
                            (false, true) => in_state("Pending", json!({"waiting": {"reason": "InvalidImageName"}})),
                        };
                        // Its controller may have deleted it by now.
                        let path =
                            format!("/api/v1/namespaces/$NS/pods/{}/status", pod["metadata"]["name"].as_str().unwrap());
                        let (code, answer) = api.request("PATCH", &path, Some(&json!({"status": status})));
                        assert!([200, 404].contains(&code), "{answer:#}");
                        images.push(image);
                    }
                }
                std::thread::sleep(Duration::from_millis(50));
            }
            images.join(" ")
        };
        std::thread::scope(|scope| {
            let kubelet = scope.spawn(play);
            let output = std::panic::catch_unwind(std::panic::AssertUnwindSafe(command));
            is_over.store(true, Ordering::Relaxed);
            (output.unwrap(), kubelet.join().unwrap())
        })
    }

    /// The images of the Jobs that a successful command ran.
    #[track_caller]
    pub fn jobs_of(&self, line: &str) -> String {
        let (output, images) = self.with_kubelet(|| self.run(line));
        output.succeeds();
        images
    }
}

/// A Job with the image of its name.
pub fn hook(name: &str, events: &str) -> Value {
    job(name, image(name)).annotated("helm.sh/hook", events)
}

pub fn with_policy(hook: Value, policy: &str) -> Value {
    hook.annotated("helm.sh/hook-delete-policy", policy)
}
