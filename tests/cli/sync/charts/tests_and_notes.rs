//! `kubeplan test`, `NOTES.txt`, and what `render` says of a chart.

use super::*;
use crate::sync::kubelet::{hook, with_policy};

#[test]
fn tests_run_only_when_asked_and_show_their_logs() {
    let t = Test::new();
    let last = job("last", image("{{ .Values.last }}"))
        .annotated("helm.sh/hook", "test")
        .annotated("helm.sh/hook-weight", "1");
    t.chart("app", &[note("a"), last, with_policy(hook("first", "test-success"), "hook-succeeded")]);
    t.with_values(json!({"last": "good"}));
    t.run("test -o json").fails().error("not-found", None);
    t.run("sync").succeeds().omits("warning");
    let proxy = t
        .proxy(|it| if it.path().ends_with("/log") { Fault::Answer(200, "all is well\n".into()) } else { Fault::None });
    let started = json!({"containerStatuses": [{"name": "main", "image": "a", "imageID": "", "ready": false, "restartCount": 0, "state": {"terminated": {"exitCode": 0}}}]});
    let mut run = t.kubeplan("test").kubeconfig(&proxy.kubeconfig).spawn();
    for image in ["first", "good"] {
        t.drive_pod(image, succeeded().with(started.clone()));
    }
    run.wait().succeeds().prints("2 hooks run").says("/main | all is well");
    assert!(!t.exists("Job/first") && t.exists("Job/last"));
    t.run("diff --exit-code").succeeds();
    assert_eq!(t.jobs_of("test --name shop"), "first good");
    assert_eq!(t.run("history -o json").succeeds().json()["revisions"].as_array().unwrap().len(), 1);

    t.with_values(json!({"last": "bad"}));
    t.with_kubelet(|| t.run("test")).0.fails().says("Job $NS/last").omits("--no-hooks");
    t.run("delete").succeeds();
    assert!(!t.exists("Job/last"));
}

#[test]
fn a_test_leaves_an_ordinary_object_of_its_name_alone() {
    let t = Test::new();
    t.chart(
        "app",
        &[note("a"), with_policy(config("a", json!({})).annotated("helm.sh/hook", "test"), "hook-succeeded")],
    );
    t.upgrade(json!({}));
    t.run("test").succeeds().says("there is no test to run");
    assert_eq!(t.get("ConfigMap/a")["data"], json!({"a": "1"}));
}

#[test]
fn notes_follow_an_install_or_an_upgrade_and_hold_no_secret() {
    for (t, helm) in each_helm() {
        t.create(secret("foreign", json!({"pw": "Looked-up-7"})));
        t.chart(
            "app",
            &[json!("{{ $_ := set .Values `pw` (randAlphaNum 20) }}"), secret("db", json!({"pw": "{{ .Values.pw }}"}))],
        );
        let foreign = "{{ (lookup `v1` `Secret` `$NS` `foreign`).data.pw | b64dec }}";
        let long = "{{ repeat 40000 `.` }}";
        t.write("app/templates/NOTES.txt", format!("Revision {{{{ .Release.Revision }}}}\n{{{{ .Values.pw }}}} {{{{ upper .Values.key }}}} {foreign}\n{long}"));
        std::fs::rename(t.path("app/templates/all.yaml"), t.path("app/templates/z.yaml")).unwrap();
        let include = json!([{"helm": {"chart": "app", "values": {"key": "${{ vars.key }}"}}}]);
        t.write(
            "kubeplan.yaml",
            header(json!({"vars": {"key": {"secret": true, "default": "hunter22"}}, "include": include})).to_string(),
        );
        let run = |line| t.kubeplan(line).path_first(helm).run().succeeds();
        run("diff").omits("Revision");
        run("sync").says("  Revision 1\n  (secret) (secret) (secret)\n").says(&".".repeat(40000));
        run("sync").omits("Revision");
    }
}

#[test]
fn render_names_the_source_of_each_object_or_prints_the_values() {
    let t = Test::offline();
    t.chart("app", &[note("a"), note("b")]);
    t.write("app/values.yaml", "{size: 1, tag: a, gone: true}");
    t.write("values.yaml", "{size: 2, gone: null}");
    t.write("plain.yaml", note("c").to_string());
    t.include(
        json!([{"helm": {"chart": "app", "valuesFiles": ["values.yaml"], "values": {"more": "x"}}}, "plain.yaml"]),
    );
    let printed = t.run("render").succeeds().stdout;
    let sources = Vec::from_iter(printed.lines().filter_map(|line| line.strip_prefix("# Source: ")));
    assert_eq!(sources, ["app/templates/all.yaml", "app/templates/all.yaml", "plain.yaml"]);
    let values = json!({"size": 2, "tag": "a", "more": "x"});
    let release = json!({"release": "shop", "namespace": "default", "chart": "app", "values": values});
    assert_eq!(t.run("render --values -o json").succeeds().json()["items"], json!([release]));
}
