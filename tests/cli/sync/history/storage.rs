//! The Secrets of a revision: their size, their damage, their format, and what they must not hold.

use super::*;

#[test]
fn a_large_revision_is_split_and_a_damaged_one_harms_nothing() {
    let t = Test::new();
    let mut random = fastrand::Rng::with_seed(1);
    let mut large = |name| version(name, String::from_iter((0..700_000).map(|_| random.alphanumeric())));
    let first = [large("a"), large("b")];
    t.sync(&first, "").succeeds();
    for value in 2..=4 {
        t.sync(&[version("c", value)], "").succeeds();
    }
    assert!(t.exists("Secret/kubeplan.shop.v1.part2"));
    t.run(&format!("{ROLLBACK} --to 1 --summary")).succeeds();
    assert_eq!((t.value("a"), t.value("b")), (first[0]["data"]["v"].clone(), first[1]["data"]["v"].clone()));

    t.delete("Secret/kubeplan.shop.v1.part2");
    t.patch("Secret/kubeplan.shop.v2", json!({"data": {"revision.json.gz": "H4sIAAAA"}}));
    t.patch("Secret/kubeplan.shop.v3", json!({"metadata": {"annotations": {"kubeplan.dev/format": "2"}}}));
    t.patch("Secret/kubeplan.shop.v4", json!({"metadata": {"annotations": {"kubeplan.dev/revision": "{"}}}));
    t.delete("Secret/kubeplan.shop.v5");
    let proxy = t.proxy(|_| Fault::None);
    for (flags, cause) in [
        ("--to 1", "v1.part2 is missing"),
        ("--to 2", "its data is corrupt"),
        ("--to 3", "upgrade kubeplan"),
        ("", "revision 4 of $NS/shop cannot be read"),
        ("--to 5", "v5 is missing"),
    ] {
        let rollback = t.kubeplan(&format!("{ROLLBACK} {flags} -o json")).kubeconfig(&proxy.kubeconfig);
        rollback.run().fails().error("invalid-revision", None).says(cause);
    }
    assert_eq!(proxy.writes().len(), 0);
    t.run("history --name shop -o json").succeeds().warning("invalid-revision", None);
    t.sync(&[version("c", 6)], "--history 1").succeeds();
    assert_eq!((t.results(), t.revision_secrets().len()), (vec!["6 succeeded".into()], 1));
}

#[test]
fn a_secret_of_another_namespace_is_neither_stored_nor_rolled_back() {
    let t = Test::new();
    t.create(namespace("$NS-b"));
    let there = t.in_namespace(&format!("{}-b", t.ns));
    let vars = json!({"far": {"secret": true}, "near": {"secret": true}, "plain": {}, "tag": {}});
    t.template(json!({"vars": vars}));
    let objects = [
        secret("near", json!({"k": "${{ vars.near }}"})),
        config("url", json!({"v": "u:${{ vars.near }}@h"})),
        secret("far", json!({"k": "${{ vars.far }}", "plain": "${{ vars.plain }}"})).in_namespace("$NS-b"),
        config("mixed", json!({"k": "u:${{ vars.far }}@h", "v": "${{ vars.tag }}"})).in_namespace("$NS-b"),
        secret("hook", json!({"k": "${{ vars.far }}"})).in_namespace("$NS-b").annotated("helm.sh/hook", "pre-rollback"),
    ];
    let sync = |n: u8, more: &[Value]| {
        t.declare(&[&objects[..], more].concat());
        t.run(&format!("sync --var far=faraway-{n} --var near=nearby-{n} --var plain=undeclared-{n} --var tag={n}"))
            .succeeds();
    };
    sync(1, &[]);
    sync(2, &[secret("later", json!({"k": "faraway-later"})).in_namespace("$NS-b")]);
    let far = there.get("Secret/far");
    let report = t.run(&format!("{ROLLBACK} -o json")).succeeds().omits("nearby").omits("faraway").json();
    assert_eq!(kept(&report), ["ConfigMap/mixed", "Secret/far", "Secret/hook", "Secret/later"]);
    assert_eq!((there.get("Secret/far"), there.exists("Secret/later")), (far, true));
    assert_eq!(there.get("ConfigMap/mixed")["data"], json!({"k": "u:faraway-2@h", "v": "1"}));
    assert_eq!(
        (t.value("url"), &t.get("Secret/near")["data"]["k"]),
        (json!("u:nearby-1@h"), &json!(STANDARD.encode("nearby-1")))
    );

    // The rollback of a failed run takes its objects from the cluster, where nothing marks their secrets.
    t.create(config("adopted", json!({"k": "u:faraway-old@h"})).in_namespace("$NS-b"));
    t.create(config("moved", json!({"k": "u:faraway-3@h"})).in_namespace("$NS-b"));
    let adopted = |name, k: &str| config(name, json!({"k": k, "v": "${{ vars.far }}"})).in_namespace("$NS-b");
    t.declare(&[adopted("adopted", "${{ vars.far }}"), adopted("moved", "none"), pvc("unbound")]);
    let vars = "--var far=faraway-3 --var near=nearby-3 --var plain=3 --var tag=3";
    t.run(&format!("sync {vars} --adopt --rollback-on-failure --timeout 1s"))
        .fails()
        .prints("Rolled back:")
        .omits("faraway");
    assert_eq!(there.get("ConfigMap/adopted")["data"], json!({"k": "u:faraway-old@h"}));
    for revision in 1..=5 {
        let stored = t.stored(revision);
        for text in ["faraway", "undeclared", &STANDARD.encode("farawa"), &STANDARD.encode("undeclare")] {
            assert!(!stored.contains(text), "revision {revision} holds {text}: {stored}");
        }
        t.run(&format!("history --name shop --revision {revision}")).succeeds().omits("nearby");
    }
}

/// Format 1 as it stands in clusters. It must keep opening.
#[test]
fn a_stored_revision_of_format_1_is_listed_shown_and_rolled_back_to() {
    use std::io::Write;
    let t = Test::new();
    t.sync(&[version("web", "now")], "").succeeds();
    let label = t.get("ConfigMap/web")["metadata"]["labels"][PART_OF].take();
    let text = include_str!("format-1.json").replace("$NS", &t.ns).replace("$LABEL", label.as_str().unwrap());
    let stored: Value = serde_json::from_str(&text).unwrap();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(stored["content"].to_string().as_bytes()).unwrap();
    let metadata = json!({
        "labels": {"kubeplan.dev/history-of": label, "kubeplan.dev/revision": "2"},
        "annotations": {"kubeplan.dev/format": "1", "kubeplan.dev/revision": stored["annotation"].to_string()},
    });
    let data = json!({"revision.json.gz": STANDARD.encode(gzip.finish().unwrap())});
    t.create(object("v1", "Secret", "kubeplan.shop.v2", json!({"metadata": metadata, "data": data})));

    insta::assert_snapshot!("format_1", stable(&t.run("history --name shop --revision 2").succeeds()));
    let report = t.run(&format!("{ROLLBACK} --to 2 -o json")).succeeds().omits("hunter2").json();
    assert_eq!(kept(&report), ["Secret/far"]);
    assert_eq!(
        (t.value("web"), t.value("url"), t.exists("ConfigMap/db")),
        (json!("2"), json!("u:hunter2-long@h"), true)
    );
    t.run("delete --name shop --dry-run").succeeds().prints("pre-delete hook (dry run) ConfigMap $NS/bye");
}

#[test]
fn a_revision_that_unpacks_to_more_than_the_budget_is_not_parsed() {
    use std::io::Write;

    use base64::Engine;

    let t = Test::new();
    for value in 1..=2 {
        t.sync(&[version("a", value)], "").succeeds();
    }
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    write!(packed, r#"{{"variables":{{"a":[{}0]}}}}"#, "0,".repeat(5_000_000)).unwrap();
    let data = base64::engine::general_purpose::STANDARD.encode(packed.finish().unwrap());
    t.patch("Secret/kubeplan.shop.v1", json!({"data": {"revision.json.gz": data}}));
    let refused = t.run(&format!("{ROLLBACK} -o json")).fails().error("invalid-revision", None);
    refused.says("revision 1 of $NS/shop cannot be read: the input exceeds the limit");
}
