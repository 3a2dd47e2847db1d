//! Members that another tool manages too: one that came later, or one that was adopted from.

use crate::sync::fixtures::*;

#[test]
fn what_helm_has_taken_over_is_released_until_it_is_adopted_again() {
    let t = Test::new();
    let objects = [note("a"), note("b"), note("c").annotated("kubeplan.dev/create-only", "true")];
    t.write("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
    t.write("chart/templates/all.yaml", String::from_iter(objects.iter().map(|it| format!("---\n{it}\n"))));
    t.settle(&objects, "");
    t.helm("install app ./chart --take-ownership").succeeds();

    let pruned = t.sync(&objects[1..], "").succeeds().prints("Helm release $NS/app has taken it over");
    pruned.says("that this set still writes: ConfigMap $NS/b, ConfigMap $NS/c").says("--adopt=helm:app");
    assert!(t.is_alive("ConfigMap/a") && !t.is_labelled("ConfigMap/a"));

    t.settle(&objects[1..], "--adopt=helm:app");
    t.run(SYNC).succeeds().omits("taken over");
    t.run("delete --name shop").succeeds().prints("2 destroyed");
}

#[test]
fn what_is_taken_over_after_the_plan_is_left_alone() {
    let t = Test::new();
    t.sync(&[note("a"), note("b")], "").succeeds();
    let flux = t.as_manager("kustomize-controller");
    let proxy = t.proxy(move |request| {
        if request.is_write() && request.path().ends_with("/configmaps/b") {
            flux.patch("ConfigMap/b", json!({"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}}));
        }
        Fault::None
    });
    t.syncing(&[note("a")], "").kubeconfig(&proxy.kubeconfig).run().succeeds().says("passed to Flux (apps)");
    assert!(t.is_alive("ConfigMap/b"));
}

#[test]
fn adoption_from_a_controller_says_what_to_suspend_and_leaves_no_mark() {
    let t = Test::new();
    let flux = |group: &str| {
        let labels = json!({format!("{group}/name"): "apps", format!("{group}/namespace"): "$NS"});
        json!({"metadata": {"labels": labels}})
    };
    t.as_manager("kustomize-controller").apply(note("a").with(flux("kustomize.toolkit.fluxcd.io")));
    let tracked = note("b").annotated("argocd.argoproj.io/tracking-id", "team_store:/ConfigMap:$NS/b");
    t.as_manager("argocd-controller").apply(tracked);
    t.write("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
    t.write("chart/templates/all.yaml", note("c").to_string());
    t.helm("install app ./chart").succeeds();
    t.as_manager("kubectl-label").patch("ConfigMap/c", flux("helm.toolkit.fluxcd.io"));

    t.settle(&[note("a"), note("b"), note("c")], "--adopt -o json")
        .warning("controller-remains", None)
        .says("flux suspend kustomization apps -n $NS --context sandbox")
        .says("flux suspend helmrelease apps -n $NS --context sandbox")
        .says("kubectl patch application.argoproj.io store -n team ")
        .warning("helm-release-remains", None)
        .says("-l owner=helm,name=app --context sandbox");
    t.run("delete --name shop").succeeds().prints("3 destroyed");
}
