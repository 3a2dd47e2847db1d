//! "No changes" means no changes.

use super::*;

const CLAIM: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, \
                     spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";

#[test]
fn a_set_is_known_wherever_its_files_are_and_whatever_its_environment_is_called() {
    let t = Test::offline();
    let header = |name| format!("{}spec: {{environments: {{{name}: {{context: eu}}}}}}", super::super::HEADER);
    t.write("deploy/kubeplan.yaml", format!("{}\n---\n{}---\n{CLAIM}", header("prod"), config_map("a")));
    t.write("plain/a.yaml", config_map("a"));
    t.write("plain/b.yaml", config_map("b"));
    t.branch();
    t.git("rm -rq deploy plain");
    t.write("k8s/app.yaml", format!("{}\n---\n{}", header("live"), config_map("a")));
    t.write("moved/here/a.yaml", config_map("a"));
    t.run("diff -f k8s/app.yaml --all-envs --base main").fails().prints("data is deleted").omits("is gone");
    let report = t.run("diff -f moved/here --name a --base main -o json").succeeds().json();
    assert_eq!(steps(&report), ["destroy ConfigMap/b none"]);
}

#[test]
fn what_is_no_object_is_a_change_too() {
    let t = Test::offline();
    let hook = "{apiVersion: v1, kind: ConfigMap, metadata: {name: bye, annotations: {helm.sh/hook: pre-delete}}, data: {a: '1'}}";
    let spec = "spec: {deny: [downtime], vars: {p: {secret: true, fromFile: p}}, environments: {dev: {context: dev}}}";
    let base = format!("{spec}\n---\n{}---\n{hook}", config_map("a"));
    template(&t, &base);
    t.branch();
    t.run("diff -e dev --base main --exit-code").succeeds().prints("No changes");
    for (old, new, said) in [
        ("context: dev", "context: prod", "The environment's context changes from dev to prod."),
        ("deny: [downtime]", "deny: []", "`deny` changes from downtime to none."),
        ("deny:", "allow: [data-loss], deny:", "`allow` changes from none to data-loss."),
        ("fromFile: p", "fromFile: q", "The source of the secret `p` changes from `fromFile: p` to `fromFile: q`."),
        ("a: '1'", "a: '2'", "The pre-delete hook ConfigMap/bye changes."),
    ] {
        template(&t, &base.replace(old, new));
        t.run("diff -e dev --base main --exit-code").exits(3).prints(said).omits("No changes");
        t.run("diff -e dev --base main -o markdown").succeeds().prints("1 other change").omits("No changes");
        assert_eq!(t.run("diff -e dev --base main -o json").succeeds().json()["otherChanges"], json!([said]));
    }
}

#[test]
fn what_git_ignores_is_unknown_unless_both_sides_pin_it() {
    let t = Test::offline();
    let depends = |version| {
        format!("{{apiVersion: v2, name: c, version: 1.0.0, dependencies: [{{name: store, version: '{version}'}}]}}")
    };
    t.write(".gitignore", "generated.yaml\ncharts");
    t.write("chart/Chart.yaml", depends("1.2.3"));
    chart(&t, "chart/charts/store", &config_map("sub"));
    t.write("generated.yaml", config_map("generated"));
    let include = "  include:\n  - helm: {chart: chart}\n  - path: generated.yaml\n    when: ${{ vars.use }}";
    template(&t, &format!("spec:\n  vars: {{use: {{default: false}}}}\n{include}"));
    t.branch();
    let unknown =
        |flags: &str| t.run(&format!("diff --base main -o json {flags}")).succeeds().json()["unknown"].to_string();
    assert_eq!(unknown(""), "[]");
    assert!(unknown("--var use=true").contains("generated.yaml is ignored by git"));
    t.run("diff --base main --var use=true --exit-code").exits(3).prints("1 unknown").omits("No changes");
    t.write("chart/Chart.yaml", depends("1.x"));
    assert!(unknown("").contains("chart/charts is ignored by git"));
}

#[test]
fn a_chart_that_the_base_has_is_an_upgrade() {
    let t = Test::offline();
    template(&t, "spec: {include: [helm: {chart: chart}]}");
    chart(&t, "chart", &format!("{}---\n{CLAIM}", config_map("a")));
    t.branch();
    chart(&t, "chart", &format!("{}---\n{{{{ if .Release.IsInstall }}}}\n{CLAIM}\n{{{{ end }}}}", config_map("a")));
    t.run("diff --base main").fails().prints("data is deleted");
    chart(
        &t,
        "chart",
        &format!(
            "{}---\n{CLAIM}\n{{{{ if .Release.IsUpgrade }}}}{{{{ fail `password` }}}}{{{{ end }}}}",
            config_map("a")
        ),
    );
    t.run("diff --base main").succeeds().prints("Unknown: what an upgrade of").omits("No changes");
    let hidden = "{{ if .Capabilities.APIVersions.Has `example.com/v1` }}x{{ end }}";
    chart(&t, "chart", &format!("{}---\n{CLAIM}\n{hidden}", config_map("a")));
    t.run("diff --base main").succeeds().prints("its chart asks what the cluster has").omits("No changes");
    chart(&t, "chart", &format!("{}---\n{CLAIM}\n{hidden}", config_map("b")));
    t.run("diff --base main").succeeds().prints("its chart asks what the cluster has").prints("1 to create");
}

#[test]
fn a_placeholder_need_not_fit_a_schema_and_all_else_must() {
    let t = Test::offline();
    let spec = |size: &str| {
        format!(
            "spec: {{vars: {{key: {{secret: true}}}}, include: [helm: {{chart: chart, values: {{key: '${{{{ vars.key }}}}', size: {size}}}}}]}}"
        )
    };
    chart(&t, "chart", &config_map("a"));
    t.write(
        "chart/values.schema.json",
        json!({"properties": {"key": {"pattern": "^sk-"}, "size": {"type": "integer"}}}).to_string(),
    );
    template(&t, &spec("1"));
    t.branch();
    for line in ["validate --no-secrets", "diff --base main"] {
        template(&t, &spec("1"));
        t.run(line).succeeds().omits("look-alike");
        t.run(&format!("{line} --var key=wrong-key")).fails();
        template(&t, &spec("large"));
        t.run(line).fails().says("size");
    }
}

#[test]
fn a_report_opens_with_what_matters_and_folds_only_diffs() {
    let t = app();
    edit(&t, "kubeplan.yaml", "web:1", "web:2");
    edit(&t, "chart/Chart.yaml", "1.2.3", "2.0.0");
    t.git("rm --quiet chart/templates/old.yaml");
    let text = t.run("diff --base main").succeeds().stdout;
    let expected = [
        "Chart store 1.2.3 to 2.0.0",
        "Image web 1 to 2, in Deployment/web",
        "Effect restart, of Deployment default/web",
        "Deletes 1 object: ConfigMap default/old",
    ];
    assert_eq!(Vec::from_iter(text.lines().skip(1).take(4)), expected);
    let markdown = t.run("diff --base main -o markdown").succeeds().stdout;
    let at = |text| markdown.find(text).unwrap();
    assert!(at("store 1.2.3 to 2.0.0") < at("**restart**") && at("**DESTROY**") < at("<details>"), "{markdown}");
    assert_eq!(markdown.matches("<details>").count(), markdown.matches("```diff").count(), "{markdown}");
}

#[test]
fn a_policy_reports_every_refusal_and_warning() {
    let t = Test::offline();
    let web = |name: &str, namespace: &str, image: &str| {
        let pod =
            json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "a", "image": image}]}});
        let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": pod});
        format!(
            "---\n{}\n",
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": namespace}, "spec": spec})
        )
    };
    template(&t, &format!("spec: {{}}\n{}", web("old", "default", "old:latest")));
    t.write(
        "rules/most.yaml",
        "
        apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicy
        metadata: {name: names}
        spec:
          paramKind: {apiVersion: v1, kind: ConfigMap}
          matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]}
          validations: [{expression: 'object.metadata.name.startsWith(params.data.prefix)', message: the name lacks its prefix}]
        ---
        apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicyBinding
        metadata: {name: names}
        spec: {policyName: names, validationActions: [Warn], paramRef: {name: names, namespace: rules, parameterNotFoundAction: Deny}}
        ---
        {apiVersion: v1, kind: ConfigMap, metadata: {name: names, namespace: rules}, data: {prefix: shop-}}
        ",
    );
    t.branch();
    let namespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: fresh}}\n";
    let added = [web("new", "default", "new:latest"), namespace.into(), web("far", "fresh", "far:1")].concat();
    t.write("kubeplan.yaml", t.read("kubeplan.yaml") + &added);
    edit(&t, "rules/most.yaml", "[Warn]", "[Audit]");
    let preview =
        t.kubeplan("diff --base main --sandbox -o json --policy rules --policy").arg(repository("templates/policies"));
    let output = preview.env("TMPDIR", t.home()).run().fails().omits("Deployment/old");
    if Test::new().minor_version() < 30 {
        // A rule that cannot come into force must not pass the branch.
        output.says("unknown kind ValidatingAdmissionPolicy");
        return;
    }
    let output = output
        .error("admission-denied", "Deployment.apps default/new")
        .error("admission-denied", "Deployment.apps fresh/far");
    for rule in ["other than latest", "a memory limit", "lacks its prefix"] {
        assert!(
            output.stderr.lines().any(|line| line.contains("Deployment/new") && line.contains(rule)),
            "{rule}: {output}"
        );
    }
    assert!(output.json()["otherChanges"][0].as_str().unwrap().starts_with("The rules in rules change"), "{output}");
    t.run("diff --base main --policy rules").exits(2);
    t.run("diff --base main --sandbox --policy kubeplan.yaml").fails().says("has no ValidatingAdmissionPolicy");
}

#[test]
fn a_change_that_placeholders_may_hide_is_unknown() {
    let t = Test::offline();
    t.write("data.yaml", CLAIM);
    let variables = "  vars: {persists: {type: boolean}}\n  environments: {prod: {varFiles: [vars.yaml]}}";
    let spec = format!(
        "spec:\n{variables}\n  include:\n  - whole.yaml\n  - path: data.yaml\n    when: ${{{{ vars.persists }}}}"
    );
    template(&t, &format!("{spec}\n---\n{}", config_map("a")));
    encrypt(&t, "vars.yaml", "persists: true", "");
    encrypt(&t, "whole.yaml", &config_map("old"), "");
    t.branch();
    let preview = || keyless(&t, "diff -e prod --base main --exit-code").run();
    preview().succeeds().prints("No changes");
    for (name, text) in [("vars.yaml", "persists: false"), ("whole.yaml", &config_map("new"))] {
        encrypt(&t, name, text, "");
        preview().exits(3).prints(&format!("what else the change to {name} does")).omits("No changes");
        t.git("checkout --quiet .");
    }
}
