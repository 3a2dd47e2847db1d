//! A CRD that the charts of several sets bring.

use super::*;

impl Test {
    /// Writes the folder `NAME`, with a set of that name whose chart brings `crd`.
    fn sharer(&self, name: &str, crd: Value) {
        self.chart(name, &[note(name)]);
        self.write(&format!("{name}/crds/widget.yaml"), crd.to_string());
        let template = header(json!({"include": [{"helm": {"chart": "."}}]})).with(json!({"metadata": {"name": name}}));
        self.write(&format!("{name}/kubeplan.yaml"), template.to_string());
    }

    fn each(&self, command: &str, names: &str) {
        for name in names.split(' ') {
            self.run(&format!("{command} -f {name}")).succeeds();
        }
    }
}

#[test]
fn it_goes_with_the_last_set_in_whichever_order_they_go() {
    for (first, last) in [("a b", "c"), ("c b", "a"), ("b a", "c")] {
        let t = Test::new();
        for name in ["a", "b", "c"] {
            t.sharer(name, crd(&["size"]));
        }
        t.each("sync", "a b c");
        t.each("diff --exit-code", "a b c");
        t.each("status", "a");
        t.each("delete", first);
        assert!(t.is_alive(CRD));
        t.each("delete", last);
        assert!(!t.exists(CRD));
    }
}

#[test]
fn it_is_kept_if_one_of_them_says_so() {
    let t = Test::new();
    t.sharer("a", crd(&[]).kept());
    t.sharer("b", crd(&[]));
    t.each("sync", "a b b a");
    t.each("delete", "a b");
    assert!(t.is_alive(CRD));
}

#[test]
fn only_the_set_that_holds_it_changes_it() {
    let t = Test::new();
    t.sharer("a", crd(&["size"]));
    t.sharer("b", crd(&["size"]));
    t.each("sync", "a b");
    t.sharer("a", crd(&["size", "colour"]));
    t.run("diff -f a --exit-code").succeeds().says("which has another version of it").says("--adopt=set:b");
    t.run("sync -f a --adopt=set:b").succeeds().prints("1 updated");
    t.run("diff -f b --exit-code").succeeds().says("--adopt=set:a");
    t.sharer("c", crd(&[]));
    t.run("sync -f c -o json")
        .fails()
        .error("foreign-object", "CustomResourceDefinition.apiextensions.k8s.io widgets.$NS.example.com")
        .says("`crds: skip`");
}

#[test]
fn the_sets_of_a_stack_share_it_under_one_saved_plan() {
    let t = Test::new();
    let sets = ["a", "b"].map(|name| {
        t.sharer(name, crd(&[]));
        json!({"name": name, "path": name})
    });
    t.write("kubeplan.yaml", object("kubeplan.dev/v1", "Stack", "$NS", json!({"spec": {"sets": sets}})).to_string());
    t.run("diff --save-plan plan.json").succeeds();
    t.run("sync --plan plan.json").succeeds();
    t.run("diff --exit-code").succeeds();
    t.run("test").succeeds().says("there is no test to run");
    t.run("delete --only set:b").succeeds();
    assert!(t.is_alive(CRD));
    t.run("sync").succeeds();
    t.run("delete").succeeds();
    assert!(!t.exists(CRD));
}

#[test]
fn it_is_released_once_its_chart_skips_it() {
    for folder in ["crds", "templates"] {
        let t = Test::new();
        t.chart("app", &[note("app")]);
        t.write(&format!("app/{folder}/widget.yaml"), crd(&[]).to_string());
        t.with_values(json!({}));
        t.run("sync").succeeds();
        t.include(json!([{"helm": {"chart": "app", "release": "app", "crds": "skip"}}]));
        t.write("app/templates/more.yaml", note("more").to_string());
        t.run("sync --no-prune").succeeds();
        t.run("sync").succeeds().prints("its chart has `crds: skip`");
        t.run("delete").succeeds();
        assert!(t.is_alive(CRD));
    }
}
