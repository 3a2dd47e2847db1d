//! `broken-reference` and `stale-config`.

use super::*;

const BROKEN: &str = "broken-reference";

#[test]
fn what_a_workload_newly_needs_must_exist() {
    let t = Test::new();
    t.create(config("theirs", json!({"a": "1"})));
    let web = |container: Value| deployment("web", 1, container);
    let claim = json!({"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]});
    for (workload, missing) in [
        (web(env_from("typo")), "ConfigMap $NS/typo"),
        (web(env_key("theirs", "b")), "the key b of ConfigMap $NS/theirs"),
        (web(json!({"envFrom": [{"secretRef": {"name": "db"}}]})), "Secret $NS/db"),
        (with_pod(web(json!({})), json!({"serviceAccountName": "app"})), "ServiceAccount $NS/app"),
        (with_pod(web(json!({})), claim), "PersistentVolumeClaim $NS/data"),
    ] {
        assert_eq!(
            t.effects(&[workload], "", BROKEN),
            [format!("Deployment/web: Deployment $NS/web needs {missing}, which does not exist")]
        );
    }
    let optional = json!({"envFrom": [{"configMapRef": {"name": "typo", "optional": true}}]});
    for harmless in
        [web(optional), web(env_key("theirs", "a")), web(env_key("ours", "a")), web(env_from("kube-root-ca.crt"))]
    {
        assert_eq!(t.effects(&[harmless, config("ours", json!({"a": "1"}))], "", BROKEN), NONE);
    }

    let broken = |image_name| [with_pod(web(image(image_name)), json!({"serviceAccountName": "app"}))];
    t.sync(&broken("app:1"), "").succeeds();
    eventually("its Pod is refused", || {
        t.get("Deployment/web")["status"].to_string().contains("error looking up service account")
    });
    assert_eq!(t.effects(&broken("app:2"), "", BROKEN), NONE);
}

#[test]
fn what_a_controller_may_create_is_possibly_missing() {
    let t = Test::new();
    let web = deployment("web", 1, json!({"envFrom": [{"secretRef": {"name": "web-tls"}}]}));
    let objects = [crd(&["secretName"]), widget("certificate", json!({"secretName": "web-tls"})), web];
    let report = t
        .sync(&objects, "--dry-run -o json")
        .succeeds()
        .prints("is possibly missing: Widget $NS/certificate may yet create it")
        .json();
    assert!(column(&report, "effects").to_string().contains(r#""certainty":"possible""#));
}

#[test]
fn what_goes_must_not_be_needed_by_what_stays() {
    let t = Test::new();
    let backend = |port: u16| json!({"defaultBackend": {"service": {"name": "web", "port": {"number": port}}}});
    let ingress = |port| object("networking.k8s.io/v1", "Ingress", "web", json!({"spec": backend(port)}));
    let target =
        json!({"maxReplicas": 2, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}});
    let autoscaler = object("autoscaling/v2", "HorizontalPodAutoscaler", "web", json!({"spec": target}));
    let all = [
        config("c", json!({"a": "1", "b": "1"})),
        deployment("web", 0, env_key("c", "a")),
        service("web"),
        ingress(80),
        autoscaler,
    ];
    assert_eq!(t.effects(&all, "", BROKEN), NONE);
    t.sync(&all, "").succeeds();
    for (index, other, said) in [
        (
            0,
            config("c", json!({"b": "1"})),
            "ConfigMap/c: Deployment $NS/web needs the key a of ConfigMap $NS/c, which will not exist",
        ),
        (0, note("x"), "ConfigMap/c: Deployment $NS/web needs ConfigMap $NS/c, which will not exist"),
        (
            1,
            note("x"),
            "Deployment/web: HorizontalPodAutoscaler $NS/web needs Deployment $NS/web, which will not exist",
        ),
        (2, note("x"), "Service/web: Ingress $NS/web needs Service $NS/web, which will not exist"),
        (3, ingress(81), "Ingress/web: Ingress $NS/web needs the port 81 of Service $NS/web, which does not exist"),
        (0, config("c", json!({"a": "1"})), ""),
    ] {
        let mut objects = all.clone();
        objects[index] = other;
        assert_eq!(t.effects(&objects, "", BROKEN).concat(), said);
    }
}

#[test]
fn a_pruned_config_map_stays_for_the_old_pods_that_use_it_and_not_for_others() {
    let t = Test::new();
    let objects =
        |name: &str, image_name: &str| [note(name), deployment("web", 1, env_from(name).with(image(image_name)))];
    t.sync(&[&objects("first", "app:1")[..], &[note("unused")]].concat(), "").succeeds();
    let pod = t.drive_pod("app:1", running());
    assert_eq!(t.effects(&[note("other")], "", BROKEN), NONE);
    let late = t.sync(&objects("second", "app:2"), "--deny broken-reference --timeout 1s").fails();
    late.prints(&format!("goes when its old Pods have gone: {pod}"))
        .says("ConfigMap $NS/first is not pruned")
        .says("Deployment $NS/web is not ready after 1s");
    assert!(t.is_labelled("ConfigMap/first") && !t.exists("ConfigMap/unused"));

    t.create(object("v1", "Pod", "theirs", json!({"spec": pod_template("theirs", env_from("first"))["spec"]})));
    t.set_status("Pod/theirs", running());
    let mut run = t.kubeplan(SYNC).spawn();
    run.wait_for("waiting for ConfigMap $NS/first: still used by 1 old Pod");
    t.drive_pod("app:2", running());
    run.wait().succeeds().prints("broken-reference: it is still used by 1 Pod: theirs");
    assert!(!t.exists("ConfigMap/first") && !t.exists(&format!("Pod/{pod}")));
}

#[test]
fn config_that_is_read_only_at_start_goes_stale_until_restart_on_names_it() {
    let t = Test::new();
    let mounting = |name: &str, mount: Value| {
        let mount = json!({"name": "v", "mountPath": "/v"}).with(mount);
        with_pod(
            deployment(name, 1, json!({"volumeMounts": [mount]})),
            json!({"volumes": [{"name": "v", "configMap": {"name": "c"}}]}),
        )
    };
    let objects = |a: &str, whole: Value| {
        let readers = [
            deployment("other-key", 1, env_key("c", "b")),
            mounting("mount", json!({})),
            mounting("sub-path", json!({"subPath": "a"})),
        ];
        [&[config("c", json!({"a": a, "b": "1"})), whole][..], &readers].concat()
    };
    let whole = deployment("whole", 1, env_from("c"));
    t.run_pods(&objects("1", whole.clone()), 4);
    t.create(object("v1", "Pod", "theirs", json!({"spec": pod_template("theirs", env_key("c", "a"))["spec"]})));
    assert_eq!(
        t.effects(&objects("2", whole.clone()), "", "stale-config"),
        [
            "ConfigMap/c: outside the set, Pod $NS/theirs read it only at start, and do not restart",
            "ConfigMap/c: the Pods of Deployment $NS/sub-path, Deployment $NS/whole read it only at start, and do not restart; add the annotation kubeplan.dev/restart-on: ConfigMap/c",
        ]
    );
    let mut relabelled = objects("1", whole.clone());
    relabelled[0] = relabelled[0].clone().annotated("a", "b");
    assert_eq!(t.effects(&relabelled, "", "stale-config"), NONE);
    t.sync(&objects("2", whole.clone()), "").succeeds();
    assert_eq!(t.get("Deployment/whole")["metadata"]["generation"], 1);
    let whole = whole.annotated("kubeplan.dev/restart-on", "ConfigMap/c");
    let hinted = objects("3", whole.clone());
    assert!(!t.effects(&hinted, "", "stale-config").concat().contains("whole"));
    assert_eq!(t.effects(&hinted, "", "restart"), ["Deployment/whole: 1 Pod rolls: the data that restart-on names"]);
    t.sync(&hinted, "").succeeds();
    let partial = t.effects(&objects("4", whole), "--only ConfigMap/c", "stale-config").concat();
    assert!(partial.contains("whole read it only at start, and do not restart; the restart is pending"), "{partial}");
}
