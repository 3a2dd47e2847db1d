//! `restart` and `downtime`.

use super::*;

fn web(replicas: u32, image_name: &str, spec: Value) -> [Value; 1] {
    [deployment("web", replicas, image(image_name)).with(json!({"spec": spec}))]
}

#[test]
fn a_restart_says_how_many_pods_roll_and_why() {
    let t = Test::new();
    t.run_pods(&web(2, "app:1", json!({})), 2);
    let marked = json!({"template": {"metadata": {"annotations": {"checksum": "1"}}}});
    assert_eq!(
        t.effects(&web(3, "app:2", marked), "", "restart"),
        ["Deployment/web: 2 Pods roll: image app:1 to app:2, annotation checksum"]
    );
    assert_eq!(t.effects(&web(2, "app:2", json!({})), "", "downtime"), NONE);
    for harmless in [
        web(3, "app:1", json!({"minReadySeconds": 1})),
        web(2, "app:2", json!({"paused": true})),
        web(0, "app:2", json!({})),
    ] {
        assert_eq!(t.effects(&harmless, "", "restart"), NONE);
    }
    t.sync(&web(2, "app:2", json!({"paused": true})), "").succeeds();
    eventually("no Pod is updated", || t.get("Deployment/web")["status"]["updatedReplicas"].is_null());
    t.sync(&web(2, "app:2", json!({})), "")
        .succeeds()
        .prints("! restart: 2 Pods roll: a rollout that was held back goes on");
    t.drive_pod("app:2", running());
}

#[test]
fn a_secret_that_causes_a_restart_is_masked() {
    let t = Test::new();
    let template = "
        {apiVersion: kubeplan.dev/v1, kind: Template, metadata: {name: shop}, spec: {vars: {tag: {secret: true}}}}
        ---
        ";
    t.write("kubeplan.yaml", format!("{template}{}", deployment("web", 1, image("app:${{ vars.tag }}"))));
    t.run("sync --var tag=first-tag7").succeeds();
    t.run("diff --var tag=second-tag8")
        .succeeds()
        .prints("! restart: 1 Pod rolls: image")
        .omits("first-tag7")
        .omits("second-tag8");
}

#[test]
fn all_pods_stop_first_with_recreate_a_replace_or_zero_replicas() {
    let t = Test::new();
    let recreate = json!({"strategy": {"type": "Recreate"}});
    t.run_pods(&web(2, "app:1", recreate.clone()), 2);
    let reselected = json!({"selector": {"matchLabels": {"v": "2"}}, "template": {"metadata": {"labels": {"v": "2"}}}});
    for (objects, said) in [
        (web(2, "app:2", recreate.clone()), "before a new one starts, by the Recreate strategy"),
        (web(2, "app:1", reselected), "before a new one starts, since it is replaced"),
        (web(0, "app:1", recreate.clone()), "for good, since it is scaled to zero"),
        (
            web(2, "app:2", json!({"strategy": {"rollingUpdate": {"maxUnavailable": "100%"}}})),
            "before a new one is ready",
        ),
    ] {
        assert_eq!(
            t.effects(&objects, "--allow-replace", "downtime"),
            [format!("Deployment/web: all its 2 Pods stop {said}")]
        );
    }
    assert_eq!(t.effects(&web(1, "app:1", recreate.clone()), "", "downtime"), NONE);
    let old = t.pod_uids();
    t.sync(&web(2, "app:2", recreate), "").succeeds();
    t.drive_pod("app:2", json!({}));
    assert!(t.pod_uids().iter().all(|uid| !old.contains(uid)));
}

#[test]
fn a_service_that_loses_its_pods_or_its_address_is_downtime() {
    let t = Test::new();
    let selecting = |app: &str| service("web").with(json!({"spec": {"selector": {"app": app}}}));
    // Only a Pod with a node becomes an endpoint.
    let old = with_pod(deployment("web", 1, json!({})), json!({"nodeName": "node"}));
    let new = deployment("next", 1, json!({}));
    t.run_pods(&[selecting("web"), old.clone()], 1);
    t.create(service("theirs").with(json!({"spec": {"selector": {"app": "web"}}})));
    let emptied = |name: &str| format!("Service $NS/{name} selects 1 Pod now, and none afterwards");
    assert_eq!(
        t.effects(&[selecting("typo"), old.clone()], "", "downtime"),
        [format!("Service/web: {}", emptied("web"))]
    );
    let later = selecting("next").annotated("kubeplan.dev/wave", "1");
    assert_eq!(
        t.effects(&[later.clone(), new.clone()], "", "downtime"),
        [format!("Deployment/web: {}", emptied("theirs"))]
    );
    assert_eq!(t.effects(&[later, old.clone(), new.clone()], "", "downtime"), NONE);
    assert_eq!(
        t.effects(&[selecting("next"), old.clone(), new], "", "downtime"),
        ["Service/web: Service $NS/web has no ready Pod for its port 80 until the new ones are ready"]
    );
    let moved = [selecting("web").with(json!({"spec": {"clusterIP": "10.96.0.91"}})), old.clone()];
    assert_eq!(
        t.effects(&moved, "--allow-replace", "downtime"),
        ["Service/web: it gets a new address in place of its cluster IP"]
    );

    let endpoints = || t.get("Endpoints/web")["subsets"].is_array();
    t.drive_pod("app:1", running().with(json!({"podIP": "10.0.0.7", "podIPs": [{"ip": "10.0.0.7"}]})));
    eventually("the Service has an endpoint", endpoints);
    t.sync(&[selecting("typo"), old], "").succeeds();
    eventually("it has none", || !endpoints());
}

#[test]
fn a_stateful_set_with_a_larger_claim_template_keeps_its_pods_and_says_how_to_grow_its_claims() {
    let t = Test::new();
    t.create(object(
        "storage.k8s.io/v1",
        "StorageClass",
        "$NS",
        json!({"provisioner": "example.com/none", "allowVolumeExpansion": true}),
    ));
    let db = |name: &str, size: &str| {
        let claim =
            pvc(name).with(json!({"spec": {"storageClassName": "$NS", "resources": {"requests": {"storage": size}}}}));
        [stateful_set("db", 2, Value::Null).with(json!({"spec": {"volumeClaimTemplates": [claim]}}))]
    };
    t.run_pods(&db("data", "1Gi"), 2);
    let pods = t.pod_uids();
    assert_eq!(t.effects(&db("other", "1Gi"), "--allow-replace", "downtime").len(), 1);
    let output = t.settle(&db("data", "2Gi"), "--allow-replace --deny downtime,restart,data-loss");
    let output = output.prints("its Pods are not deleted").prints("existing PVCs keep their size");
    let owner = t.uid("StatefulSet/db");
    eventually("its Pods are adopted", || {
        t.list("Pod").iter().all(|pod| pod["metadata"]["ownerReferences"][0]["uid"] == owner)
    });
    eventually("none is outdated", || t.get("StatefulSet/db")["status"]["updatedReplicas"] == 2);
    assert_eq!(t.pod_uids(), pods);

    for claim in ["data-db-0", "data-db-1"] {
        let volume = json!({"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "storageClassName": "$NS", "hostPath": {"path": "/x"}});
        t.create(object("v1", "PersistentVolume", &format!("$NS-{claim}"), json!({"spec": volume})));
    }
    eventually("the claims are bound", || {
        t.list("PersistentVolumeClaim").iter().all(|claim| claim["status"]["phase"] == "Bound")
    });
    let command = output.stdout.lines().find_map(|line| line.split_once(": kubectl ")).unwrap().1;
    t.kubectl(command).succeeds();
    assert_eq!(t.get("PersistentVolumeClaim/data-db-1")["spec"]["resources"]["requests"]["storage"], "2Gi");
}
