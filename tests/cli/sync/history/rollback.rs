//! `kubeplan rollback`.

use super::*;

#[test]
fn it_has_the_plan_the_guards_and_the_prompt_of_a_sync() {
    let t = Test::new();
    t.template(json!({"deny": ["downtime"]}));
    let frozen = |value: u8| version("frozen", value).with(json!({"immutable": true}));
    t.declare(&[deployment("web", 0, image("app:1")), frozen(1), note("old")]);
    t.run("sync").succeeds();
    t.run(&format!("{ROLLBACK} -o json")).fails().error("not-found", None);
    t.declare(&[deployment("web", 2, image("app:2")), frozen(2), note("new"), pvc("data")]);
    t.run("sync --allow-replace").succeeds();
    std::fs::remove_file(t.path("app.yaml")).unwrap();
    std::fs::remove_file(t.path("kubeplan.yaml")).unwrap();

    t.run(&format!("{ROLLBACK} -o json")).fails().error("immutable-field", "ConfigMap $NS/frozen");
    t.run(&format!("{ROLLBACK} --allow-replace -o json")).fails().error("denied-effect", "Deployment.apps $NS/web");
    let allowed = format!("{ROLLBACK} --allow-replace --allow downtime");
    t.run(&format!("{allowed} --max-deletes 1 -o json")).fails().error("max-deletes", None);
    let plan = t.run(&format!("{allowed} --dry-run --exit-code --save-plan plan.json")).exits(3);
    insta::assert_snapshot!("rollback", stable(&plan));
    t.run(&format!("{allowed} --dry-run -o markdown")).succeeds().prints("PersistentVolumeClaim $NS/data");
    t.kubeplan(&allowed).at_terminal().spawn().wait_for("Go ahead?").type_in("n\n").wait().fails();
    t.run(&format!("{allowed} --to 2 --plan plan.json -o json")).fails().error("stale-plan", None);
    assert_eq!(t.results().len(), 2);

    let report = t.run(&format!("{allowed} --plan plan.json --wait --message oops -o json")).succeeds().json();
    assert_eq!((&report["revision"], &report["rollback"]["result"]), (&json!(3), &json!("succeeded")));
    assert_eq!((&t.history()[0]["rollback"], &t.history()[0]["message"]), (&json!({"to": 1}), &json!("oops")));
    t.declare(&[deployment("web", 0, image("app:1")), frozen(1), note("old"), pvc("data")]);
    t.assert_settled();
    t.run(&format!("{ROLLBACK} --allow-replace -o json")).fails().error("not-found", None);
    t.run(&format!("{ROLLBACK} --allow-replace --to 2")).succeeds().prints("This brings back what admin rolled back");
}

#[test]
fn it_loses_no_data_and_reverts_no_crd() {
    let t = Test::new();
    let retention = json!({"whenDeleted": "Delete", "whenScaled": "Delete"});
    let db = |replicas, tag: &str| {
        stateful_set("db", replicas, retention.clone())
            .with(json!({"spec": {"template": pod_template("db", image(tag))}}))
    };
    let volume = |policy: &str| {
        let spec = json!({"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteMany"], "hostPath": {"path": "/v"}, "persistentVolumeReclaimPolicy": policy});
        object("v1", "PersistentVolume", "$NS", json!({"spec": spec})).annotated("policy", policy)
    };
    t.sync(&[crd(&["size"]), widget("ours", json!({"size": "1"})), db(1, "db:1"), volume("Delete")], "").succeeds();
    let second = [
        crd(&["size", "colour"]),
        widget("ours", json!({"size": "2", "colour": "red"})),
        db(2, "db:2"),
        volume("Retain"),
        stateful_set("cache", 1, retention.clone()),
        namespace("$NS-b"),
        note("inside").in_namespace("$NS-b"),
        note("owner"),
        pvc("data").kept(),
    ];
    t.sync(&second, "").succeeds();
    t.create(widget("by-hand", json!({"colour": "blue"})));
    t.create(pvc("owned").owned_by(&t.get("ConfigMap/owner")));
    eventually("the StatefulSets have their PVCs", || t.list("PersistentVolumeClaim").len() == 5);

    let report = t.run(&format!("{ROLLBACK} -o json")).succeeds().json();
    let kinds = Vec::from_iter(kept(&report).into_iter().map(|name| name.replace(&t.ns, "NS")));
    assert_eq!(
        kinds,
        [
            "ConfigMap/owner",
            "CustomResourceDefinition/widgets.NS.example.com",
            "Namespace/NS-b",
            "PersistentVolume/NS",
            "PersistentVolumeClaim/data",
            "StatefulSet/cache",
            "StatefulSet/db",
        ]
    );
    assert_eq!(t.get("Widget/by-hand")["spec"], json!({"colour": "blue"}));
    assert_eq!(t.get("Widget/ours")["spec"], json!({"size": "1"}));
    assert_eq!(
        (t.image_of("StatefulSet/db"), &t.get("StatefulSet/db")["spec"]["replicas"]),
        (json!("db:1"), &json!(2))
    );
    let volume = t.get("PersistentVolume/$NS");
    assert_eq!(volume["spec"]["persistentVolumeReclaimPolicy"], "Retain");
    assert_eq!(volume["metadata"]["annotations"]["policy"], "Delete");
    assert!(t.list("PersistentVolumeClaim").iter().all(|pvc| pvc["metadata"]["deletionTimestamp"].is_null()));
    assert!(
        t.is_labelled("PersistentVolumeClaim/data")
            && !t.in_namespace(&format!("{}-b", t.ns)).exists("ConfigMap/inside")
    );
    t.run(&format!("{ROLLBACK} --to 1 --dry-run --exit-code")).succeeds();
    t.run("status --name shop -o json").fails().prints("\"$NS-b\"");
}

#[test]
fn it_runs_no_job_again_and_says_which_have_run() {
    let t = Test::new();
    let release = |n: u8| {
        let run = |job: Value| job.annotated("kubeplan.dev/run", "on-change").annotated("kubeplan.dev/wave", "-1");
        let brief = job("brief", image(&format!("brief:{n}"))).with(json!({"spec": {"ttlSecondsAfterFinished": 0}}));
        [
            version("web", n),
            run(job("migrate", image(&format!("migrate:{n}")))),
            run(brief),
            run(job(&format!("once-{n}"), image("once"))),
        ]
    };
    for n in [1, 2] {
        t.declare(&release(n));
        t.jobs_of(SYNC);
    }
    eventually("the brief Job has gone", || !t.exists("Job/brief"));
    let (output, images) = t.with_kubelet(|| t.run(&format!("{ROLLBACK} --wait -o json")));
    let report = output.succeeds().json();
    assert_eq!(
        (images.as_str(), actions(&report)),
        ("", vec!["update ConfigMap/web".into(), "destroy Job/once-2".into()])
    );
    assert_eq!(kept(&report), ["Job/brief", "Job/migrate", "Job/once-1"]);
    let jobs = ["brief", "once-2", "migrate"].map(|name| format!("Job {}/{name} (revision 2)", t.ns));
    assert_eq!(report["rollback"]["jobs"], json!(jobs));
    assert_eq!(t.jobs_of(SYNC), "once");
}

#[test]
fn a_custom_resource_stays_if_its_earlier_version_is_no_longer_served() {
    // A version that goes would fail the lists of other tests.
    let t = Test::private();
    t.sync(&[crd(&["size"]), widget("w", json!({"size": "1"})), version("c", 1)], "").succeeds();
    let mut next = crd(&["size"]);
    let v1 = next["spec"]["versions"][0].take();
    next["spec"]["versions"] =
        json!([v1.clone().with(json!({"served": false, "storage": false})), v1.with(json!({"name": "v2"}))]);
    let moved = widget("w", json!({"size": "2"})).with(json!({"apiVersion": "$NS.example.com/v2"}));
    let second = [next, moved, version("c", 2)];
    t.sync(&second, "").succeeds();
    let report = t.run(&format!("{ROLLBACK} -o json")).succeeds().json();
    assert!(kept(&report).contains(&"Widget/w".into()), "{report:#}");
    assert_eq!(actions(&t.sync(&second, "--dry-run -o json").succeeds().json()), ["update ConfigMap/c"]);
}

#[test]
fn it_leaves_what_was_adopted_and_the_key_of_what_stays_and_takes_back_what_was_released() {
    let t = Test::new();
    t.apply(crd(&["size"]));
    t.create(secret("adopted", json!({"k": "v"})));
    t.sync(&[version("a", 1), note("released").kept(), pvc("data")], "").succeeds();
    let named = |name| secret(name, json!({"k": "v"}));
    let second = [
        version("a", 2),
        pvc("data").kept(),
        named("adopted"),
        named("key"),
        named("other"),
        widget("db", json!({"size": "key"})),
    ];
    t.sync(&second, "--adopt").succeeds();
    t.create(pvc("owned").owned_by(&t.get("Widget/db")));

    let report = t.run(&format!("{ROLLBACK} -o json")).succeeds().json();
    assert_eq!(actions(&report), ["update ConfigMap/a", "update ConfigMap/released", "destroy Secret/other"]);
    assert_eq!(kept(&report), ["PersistentVolumeClaim/data", "Secret/adopted", "Secret/key", "Widget/db"]);
    assert_eq!(t.get("PersistentVolumeClaim/data")["metadata"]["annotations"]["kubeplan.dev/keep"], "true");
}
