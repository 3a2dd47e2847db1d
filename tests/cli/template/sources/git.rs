//! Charts and modules from other git repositories.

use super::*;

impl Test {
    /// Commits all that is in the repository `origin`, and lets a plain web server serve that.
    fn push(&self) -> String {
        for line in
            ["init --quiet --initial-branch main", "add --all", "commit --quiet -m change", "update-server-info"]
        {
            self.git(&format!("-C origin {line}"));
        }
        self.git("-C origin rev-parse HEAD").stdout.trim().into()
    }

    fn module(&self, rest: &str) {
        self.write("origin/module/kubeplan.yaml", format!("{}{rest}", crate::template::HEADER));
    }
}

#[test]
fn the_lock_file_pins_a_ref_to_its_commit() {
    let t = Test::offline();
    t.chart_saying("origin/charts/library", "library", "1.0.0", "first");
    let dependency = "{name: library, version: 1.0.0, repository: 'file://../library'}";
    t.write(
        "origin/charts/web/Chart.yaml",
        format!("{{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{dependency}]}}"),
    );
    t.module(&format!(
        "spec: {{vars: {{text: {{}}}}}}\n---\n{}data: {{text: 'first ${{{{ vars.text }}}}'}}",
        config_map("module")
    ));
    t.write("origin/.gitattributes", "* export-ignore eol=crlf\n");
    let first = t.push();
    t.git("-C origin tag -a v1.0.0 -m first");
    t.git("-C origin update-server-info");
    let server = Server::of_files(t.path("origin/.git"));
    let include = |url: &str, reference: &str| {
        let chart = json!({"helm": {"chart": format!("git::{url}//charts/web?ref={reference}")}});
        t.including([
            chart,
            json!({"template": format!("git::{url}//module?ref={reference}"), "vars": {"text": "module"}}),
        ]);
    };
    for reference in ["v1.0.0", &first, &first[..8]] {
        include(&server.url, reference);
        assert_eq!(texts(t.with_empty_cache("render")), ["first", "first module"]);
    }
    include(&server.url, "absent");
    t.run("render").fails().says("no branch, tag or commit absent");

    include(&format!("file://{}", t.path("origin").display()), "main");
    t.run("render").succeeds().says(&format!("web from git at main is {first:.12} now"));
    t.run("lock").succeeds();
    assert!(t.read("kubeplan.lock").contains(&first));
    t.chart_saying("origin/charts/library", "library", "1.0.0", "second");
    t.push();
    assert_eq!(texts(t.with_empty_cache("render")), ["first", "first module"]);
    t.run("outdated --exit-code").exits(3);
    t.run("lock --update web").succeeds();
    assert_eq!(texts(t.kubeplan("render --offline")), ["second", "first module"]);

    t.git("-C origin tag v1.10.0");
    t.git("-C origin update-server-info");
    include(&server.url, "v1.0.0");
    t.run("lock").succeeds();
    t.run("outdated --exit-code").exits(3).prints("v1.10.0");

    // A file that is lost from the cache is not taken for one that was deleted.
    t.program("find", "-name all.yaml -delete").current_dir(t.home().join(".cache/kubeplan/git")).run().succeeds();
    t.run("render --offline").fails().says("is not in the cache");
    assert_eq!(texts(t.kubeplan("render")), ["first", "first module"]);
    assert_eq!(texts(t.kubeplan("render --offline")), ["first", "first module"]);

    t.git("-C origin tag --force v1.0.0");
    t.git("-C origin update-server-info");
    t.run("lock --update").fails().says("is not the one that was locked");
    t.run("lock --update web").succeeds();
    drop(server);
    assert_eq!(texts(t.kubeplan("render")), ["second", "first module"]);
}

#[test]
fn what_comes_from_git_reads_only_its_own_repository() {
    let t = Test::offline();
    let private = t.write("private.yaml", format!("{}data: {{text: hunter2}}", config_map("private")));
    t.chart_saying("origin/chart", "web", "1.0.0", "first");
    t.module("spec: {include: [helm: {chart: ../chart}]}");
    t.push();
    let server = Server::of_files(t.path("origin/.git"));
    t.including([json!({"template": format!("git::{}//module?ref=main", server.url)})]);
    t.write(".gitignore", "origin/\n");
    t.branch();
    t.run("diff --base main --exit-code").succeeds();

    t.module(&format!(
        "spec: {{vars: {{a: {{fromEnv: PASSWORD, default: none}}}}}}\n---\n{}data: {{text: '${{{{ vars.a }}}}'}}",
        config_map("a")
    ));
    t.push();
    t.kubeplan("render").env("PASSWORD", "hunter2").run().succeeds().omits("hunter2");
    for spec in [
        json!({"include": [private]}),
        json!({"vars": {"a": {"fromFile": private}}}),
        json!({"include": [{"template": format!("git::file://{}//module?ref=main", t.path("origin").display())}]}),
        json!({"include": [{"kustomize": {"path": "overlay", "loadRestrictor": "none"}}]}),
        json!({"include": [{"helm": {"chart": "../chart"}}]}),
    ] {
        t.module(&format!("spec: {spec}"));
        t.write("origin/module/overlay/kustomization.yaml", json!({"resources": [private]}).to_string());
        let _ = std::os::unix::fs::symlink(&private, t.path("origin/chart/templates/link.yaml"));
        t.push();
        t.run("render").fails().says("is outside").omits("hunter2");
    }
    t.including([json!({"helm": {"chart": format!("git::{}//chart?ref=main", server.url)}})]);
    t.run("render").fails().says("is outside").omits("hunter2");
}
