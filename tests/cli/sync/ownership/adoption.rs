//! Objects that exist and are not ours.

use crate::sync::fixtures::*;

#[test]
fn the_refusal_names_the_owner_and_only_its_flag_adopts() {
    let t = Test::new();
    let labelled = |key: &str, value: &str| json!({"metadata": {"labels": {key: value}}});
    let argo = json!({"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "store:/ConfigMap:$NS/c0"}}});
    let helm = json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "cache", "meta.helm.sh/release-namespace": "$NS"}}});
    let owners = [
        ("argocd-controller", argo, "Argo CD (store)", "argocd:store"),
        ("kustomize-controller", labelled("kustomize.toolkit.fluxcd.io/name", "apps"), "Flux (apps)", "flux:apps"),
        ("kapp", labelled("kapp.k14s.io/app", "17"), "kapp (17)", "kapp:17"),
        ("helm", helm, "Helm release $NS/cache", "helm:cache"),
        ("kubectl-create", json!({}), "kubectl", "kubectl"),
        ("kubectl-expose", json!({}), "kubectl", "kubectl"),
        ("Terraform", json!({}), "the field manager Terraform", "manager:Terraform"),
    ];
    for (n, (manager, marks, owner, flag)) in owners.into_iter().enumerate() {
        let name = format!("c{n}");
        t.as_manager(manager).create(config(&name, json!({"a": "0", "b": "0"})).with(marks));
        t.sync(&[note(&name)], "--adopt=helm:other -o json")
            .fails()
            .error("foreign-object", &*format!("ConfigMap $NS/{name}"))
            .says(&format!("belongs to {owner}\n"))
            .says(&format!("--adopt={flag},"));
        t.settle(&[note(&name)], &format!("--adopt={flag}")).prints("-  b: \"0\"");
        let adopted = t.get(&format!("ConfigMap/{name}"));
        assert_eq!(
            (&adopted["data"], &adopted["metadata"]["annotations"]),
            (&json!({"a": "1"}), &Value::Null),
            "{manager}"
        );
    }
}

#[test]
fn adoption_from_kubectl_shows_and_removes_what_the_template_lacks() {
    let t = Test::new();
    let env = |names: &[&str]| json!({"env": names.iter().map(|name| json!({"name": name, "value": "1"})).collect::<Vec<_>>()});
    let exposed = service("web").with(json!({"spec": {"type": "NodePort"}}));
    t.declare(&[deployment("web", 2, env(&["A", "B"])), deployment("same", 0, env(&["A"])), exposed.clone()]);
    t.kubectl("apply -f app.yaml").succeeds();
    t.kubectl("rollout restart deployment/same").succeeds();
    let untouched = || [t.get("Service/web")["spec"].take(), t.get("Deployment/same")["spec"].take()];
    let before = untouched();

    let objects = [
        deployment("web", 0, env(&["A"])).with(json!({"spec": {"replicas": null}})),
        deployment("same", 0, env(&["A"])),
        exposed,
    ];
    let shown = t.sync(&objects, "--adopt --dry-run").succeeds();
    let shown = shown
        .prints("-  replicas: 2\n    +  replicas: 1")
        .prints("-  - name: B")
        .omits("progressDeadlineSeconds")
        .omits("restartedAt");
    assert_eq!(t.settle(&objects, "--adopt").stdout.matches("\n    ").count(), shown.stdout.matches("\n    ").count());
    let web = t.get("Deployment/web");
    assert_eq!(
        (&web["spec"]["replicas"], &web["spec"]["template"]["spec"]["containers"][0]["env"]),
        (&json!(1), &env(&["A"])["env"])
    );
    assert!(!web.to_string().contains("last-applied"));
    assert_eq!(untouched(), before);
}

#[test]
fn adoption_from_helm_says_what_the_release_leaves_and_how_to_drop_it() {
    let t = Test::new();
    t.write("chart/Chart.yaml", "{apiVersion: v2, name: cache, version: 1.0.0}");
    t.write(
        "chart/templates/all.yaml",
        format!("---\n{}\n---\n{}\n", config("taken", json!({"a": "1", "b": "2"})), note("left")),
    );
    t.helm("install cache ./chart").succeeds();
    let output = t
        .settle(&[note("taken")], "--adopt=helm:cache -o json")
        .warning("helm-release-remains", None)
        .says("helm uninstall")
        .says("outside this set: ConfigMap left\n");
    assert_eq!(t.get("ConfigMap/taken")["data"], json!({"a": "1"}));

    t.follow_hint(&output);
    t.helm("uninstall cache").fails();
    assert!(t.exists("ConfigMap/taken"));
}

#[test]
fn an_object_that_appears_after_the_plan_is_not_overwritten() {
    let t = Test::new();
    let api = t.as_manager("other");
    let proxy = t.proxy(move |request| {
        if request.is_write() && request.path().ends_with("/configmaps/a") {
            api.apply(config("a", json!({"a": "theirs"})));
        }
        Fault::None
    });
    t.syncing(&[note("a")], "-o json")
        .kubeconfig(&proxy.kubeconfig)
        .run()
        .fails()
        .error("object-changed", "ConfigMap $NS/a")
        .says("belongs to the field manager other");
    assert_eq!(t.get("ConfigMap/a")["data"]["a"], "theirs");
}

#[test]
fn keys_that_the_old_owner_applied_as_string_data_go_too() {
    let t = Test::new();
    t.as_manager("helm").apply(secret("s", json!({"a": "first", "b": "second"})));
    t.settle(&[secret("s", json!({"a": "first"}))], "--adopt=helm").prints("-  b: ");
    assert_eq!(t.get("Secret/s")["data"], json!({"a": "Zmlyc3Q="}));
}
