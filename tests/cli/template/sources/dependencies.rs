//! The dependencies of a local chart.

use std::fs;

use super::*;

impl Test {
    /// The set is the chart `chart`, which has only this dependency.
    fn depending_on(&self, name: &str, version: &str, repository: &str) {
        let dependency = json!({"name": name, "version": version, "repository": repository});
        let chart = json!({"apiVersion": "v2", "name": "app", "version": "1.0.0", "dependencies": [dependency]});
        self.write("chart/Chart.yaml", chart.to_string());
        self.including([json!({"helm": {"chart": "chart"}})]);
    }
}

#[test]
fn a_dependency_has_the_version_of_chart_lock_and_leaves_the_tree_as_it_is() {
    let t = Test::offline();
    let repository = Repository::start(&t);
    t.publish("db", "1.0.0", "first");
    t.depending_on("db", "^1", &repository.server.url);
    t.run("render").succeeds().says("the chart db ^1 is 1.0.0 now");
    t.helm("dependency update chart").succeeds();
    t.publish("db", "1.1.0", "second");
    repository.requests();
    assert_eq!((texts(t.with_empty_cache("render")), repository.requests()), (vec!["first".into()], vec![]));
    t.run("lock").succeeds();

    fs::remove_dir_all(t.path("chart/charts")).unwrap();
    t.with_empty_cache("render").run().succeeds().prints("first").omits("warning");
    assert!(!t.path("chart/charts").exists());

    t.publish("db", "1.0.0", "tampered");
    t.write("chart/charts/.keep", "");
    fs::copy(t.path("repo/db-1.0.0.tgz"), t.path("chart/charts/db-1.0.0.tgz")).unwrap();
    t.run("render -o json").fails().error("checksum-mismatch", None).says("chart/charts/db-1.0.0.tgz");
}

#[test]
fn a_subchart_of_another_version_is_replaced_or_named() {
    let t = Test::offline();
    let repository = Repository::start(&t);
    t.publish("db", "1.0.0", "first");
    t.publish("db", "2.0.0", "second");
    t.depending_on("db", "1.0.0", &repository.server.url);
    t.helm("dependency update chart").succeeds();
    t.write(".gitignore", "*.tgz\n");
    t.branch();
    t.depending_on("db", "2.0.0", &repository.server.url);
    assert_eq!(texts(t.kubeplan("render")), ["second"]);
    t.run("diff --base main").succeeds().prints("text: first").prints("text: second").omits("ignored by git");
    t.with_empty_cache("render --offline -o json").run().fails().error("not-cached", None);

    t.chart_saying("chart/charts/db", "db", "1.5.0", "edited");
    t.run("render").succeeds().prints("edited").says("chart/charts/db has version 1.5.0, and is used although 2.0.0");
    fs::remove_dir_all(t.path("chart/charts/db")).unwrap();
    t.chart_saying("library", "library", "1.0.0", "library");
    t.depending_on("library", "1.x", "file://../library");
    t.run("render").succeeds().says("chart/charts/db-1.0.0.tgz is no dependency");
}

#[test]
fn each_side_of_a_preview_builds_a_dependency_from_its_own_folder() {
    let t = Test::offline();
    t.chart_saying("library", "library", "1.0.0", "first");
    t.depending_on("library", "1.x", "file://../library");
    t.helm("dependency update chart").succeeds();
    t.write(".gitignore", "charts/\n");
    t.branch();
    t.run("diff --base main --exit-code").succeeds();
    t.chart_saying("library", "library", "1.0.0", "second");
    t.run("diff --base main --exit-code").exits(3).prints("text: first").prints("text: second");

    fs::remove_dir_all(t.path("chart/charts")).unwrap();
    t.depending_on("app", "1.0.0", "file://.");
    t.run("render").fails().says("depends on itself");
    fs::rename(t.path("library"), t.home().join("library")).unwrap();
    t.depending_on("library", "1.x", "file://../../home/library");
    t.run("diff --base main").fails().says("--allowed-dir").omits("second");
}

#[test]
fn a_release_is_the_same_with_and_without_the_copies_of_its_dependencies() {
    let t = Test::new();
    let repository = Repository::start(&t);
    t.publish("db", "1.0.0", "revision-{{ .Release.Revision }}");
    t.depending_on("db", "^1", &repository.server.url);
    t.helm("dependency update chart").succeeds();
    t.run("sync").succeeds();
    fs::remove_dir_all(t.path("chart/charts")).unwrap();
    t.run("diff --exit-code").succeeds();
}
