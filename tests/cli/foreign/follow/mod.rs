//! `--follow`, with the real Helm, kustomize, sops and Flux's command line. No controller runs.

mod argocd;
mod flux;
mod import;
mod previews;
mod trust;

use super::{SHOWS_VALUES, objects};
use crate::support::repository;
use crate::sync::fixtures::*;

const URL: &str = "https://git.example/team/shop.git";
const RENDER: &str = "render -f start --follow";
const PREVIEW: &str = "diff -f start --follow --base main";

impl Test {
    /// Commits the files so far to a repository that is known as [`URL`], and begins a branch.
    fn published(&self) {
        self.branch();
        self.git("remote add origin git@git.example:team/shop");
    }

    fn put(&self, name: &str, objects: &[Value]) {
        self.write(name, Vec::from_iter(objects.iter().map(|object| format!("{object:#}\n"))).join("---\n"));
    }

    #[track_caller]
    fn change(&self, name: &str, old: &str, new: &str) {
        assert!(self.read(name).contains(old), "{name} has no {old}");
        self.write(name, self.read(name).replace(old, new));
    }
}

fn custom(api_version: &str, kind: &str, name: &str, namespace: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

/// It prunes, and has no finalizer.
fn application(name: &str, source: Value) -> Value {
    let spec = json!({
        "source": json!({"repoURL": URL, "path": name}).with(source),
        "destination": {"server": "https://kubernetes.default.svc", "namespace": "shop"},
        "syncPolicy": {"automated": {"prune": true}},
    });
    custom("argoproj.io/v1alpha1", "Application", name, "argocd", spec)
}

fn cascading(application: Value) -> Value {
    application.with(json!({"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}}))
}

fn kustomization(name: &str, more: Value) -> Value {
    let source = json!({"kind": "GitRepository", "name": "flux-system"});
    let spec = json!({"interval": "1m", "path": format!("./{name}"), "prune": true, "sourceRef": source});
    custom("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "flux-system", spec.with(more))
}

/// Of the chart `app` in this repository.
fn helm_release(name: &str, more: Value) -> Value {
    let source = json!({"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"});
    let spec = json!({"chart": {"spec": {"chart": "./app", "sourceRef": source}}});
    custom("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "shop", spec.with(more))
}

fn settings(name: &str, namespace: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}, "data": data})
}

fn claim(name: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    custom("v1", "PersistentVolumeClaim", name, "shop", spec)
}

/// What the release of the chart [`SHOWS_VALUES`] has been given.
#[track_caller]
fn given_to(command: Command, release: &str) -> Value {
    serde_json::from_str(objects(command)[&format!("ConfigMap/shop/{release}")]["data"]["values"].as_str().unwrap())
        .unwrap()
}

/// Each step of a preview, as `SET: ACTION KIND/NAME` and its effects.
fn steps(report: &Value) -> Vec<String> {
    let mut all = Vec::new();
    for run in report["runs"].as_array().unwrap() {
        for change in run["changes"].as_array().unwrap() {
            let effects =
                String::from_iter(change["effects"].as_array().unwrap().iter().map(|it| format!(" {}", it["type"])));
            all.push(
                format!("{}: {} {}/{}{effects}", run["setName"], change["action"], change["kind"], change["name"])
                    .replace('"', ""),
            );
        }
    }
    all.sort();
    all
}

#[track_caller]
fn previewed(t: &Test, code: i32) -> Value {
    t.run(&format!("{PREVIEW} -o json")).exits(code).json()
}

#[test]
fn the_examples_render_and_validate_as_their_comments_say() {
    let t = Test::offline();
    for (file, deployments) in
        [("argocd/apps/shops.yaml", vec!["shop-eu", "shop-us"]), ("flux/cluster/shop.yaml", vec!["shop"])]
    {
        let text = std::fs::read_to_string(repository(&format!("templates/{file}"))).unwrap();
        let line = text.lines().find_map(|line| line.strip_prefix("#   kubeplan ")).unwrap();
        let rendered = objects(t.kubeplan(line).current_dir(repository("")));
        let found = Vec::from_iter(rendered.values().filter(|it| it["kind"] == "Deployment"));
        assert_eq!(Vec::from_iter(found.iter().map(|it| it["metadata"]["name"].as_str().unwrap())), deployments);
        assert_eq!(found[0]["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"], "eu");
        t.kubeplan(&line.replace("render", "validate")).current_dir(repository("")).run().succeeds().omits("warning");
    }
}

#[test]
fn only_reading_commands_follow_and_a_preview_mentions_the_flag() {
    let t = Test::offline();
    t.put("start/web.yaml", &[application("web", json!({"targetRevision": "main"}))]);
    t.published();
    t.change("start/web.yaml", "main", "next");
    t.run("sync -f start --follow").exits(2).says("kubeplan import --follow");
    t.run("diff -f start --follow").exits(2).says("--base");
    t.run("diff -f start --name apps --base main").succeeds().prints("--follow shows what that changes");
}

#[test]
fn units_that_never_end_are_refused() {
    let t = Test::offline();
    let next = application("app", json!({"path": "app"}))
        .to_string()
        .replace(r#""name":"app""#, r#""name":"{{ sha1sum .Release.Name }}""#);
    t.chart("app", &[next.into()]);
    t.put("start/app.yaml", &[application("app", json!({}))]);
    t.published();
    t.run(RENDER).fails().says("limit of 60 levels");
}
