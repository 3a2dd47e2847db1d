//! `diff --base`, with no kubeconfig.

mod comparison;
mod trust;

use serde_json::{Value, json};

use super::{config_map, template};
use crate::support::{Test, repository};
use crate::template::encryption::sops::{encrypt, keyless};
use crate::template::programs::charts::chart;

fn edit(t: &Test, name: &str, old: &str, new: &str) {
    assert!(t.read(name).contains(old), "{name} has no {old}");
    t.write(name, t.read(name).replace(old, new));
}

fn steps(report: &Value) -> Vec<String> {
    let step =
        |it: &Value| format!("{} {}/{} {}", it["action"], it["kind"], it["name"], it["checked"]).replace('"', "");
    report["changes"].as_array().unwrap().iter().map(step).collect()
}

const APP: &str = "
    spec:
      vars: {password: {secret: true}}
      include: [helm: {chart: chart}]
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, annotations: {kubeplan.dev/restart-on: Secret/db}}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web, tier: front}}
        spec:
          containers: [{name: web, image: 'web:1', envFrom: [secretRef: {name: db}]}]
    ---
    {apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: '${{ vars.password }}'}}
    ---
    {apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: other}, spec: {size: 1}}
    ---
    apiVersion: batch/v1
    kind: Job
    metadata: {name: smoke, annotations: {kubeplan.dev/run: always}}
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
    ";

const CHART: &str = "
    {apiVersion: v1, kind: Secret, metadata: {name: random}, stringData: {key: '{{ randAlphaNum 12 }}'}}
    ---
    apiVersion: batch/v1
    kind: Job
    metadata: {name: migrate, annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}}
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
    ";

fn app() -> Test {
    let t = Test::offline();
    template(&t, APP);
    chart(&t, "chart", CHART);
    t.write("chart/templates/old.yaml", config_map("old"));
    t.branch();
    t
}

#[test]
fn a_branch_is_compared_with_its_merge_base_and_the_repository_is_left_alone() {
    let t = app();
    t.git("checkout --quiet main");
    t.write("chart/templates/later.yaml", config_map("later"));
    t.commit();
    t.git("checkout --quiet topic");
    t.run("diff --base main --exit-code").succeeds().prints("No changes").prints("drift is not seen");

    t.git("rm --quiet chart/templates/old.yaml");
    edit(&t, "kubeplan.yaml", "web:1", "web:2");
    edit(&t, "kubeplan.yaml", "{name: db}]", "{name: db}, secretRef: {name: made-by-others}]");
    let state = || (t.git("status --porcelain").stdout, std::fs::read(t.path(".git/index")).unwrap());
    let before = state();
    let report = t.run("diff --base main --exit-code -o json").exits(3).json();
    assert_eq!(before, state());
    assert_eq!(
        steps(&report),
        ["replace Job/migrate none", "update Deployment/web none", "destroy ConfigMap/old none"]
    );
    let (web, cluster) = (&report["changes"][1], &report["cluster"]);
    assert_eq!((web["patch"].as_array().unwrap().len(), cluster), (2, &Value::Null));
    assert_eq!(Vec::from_iter(web["effects"].as_array().unwrap().iter().map(|it| &it["type"])), ["restart"]);
    t.run("diff --base main -o markdown")
        .succeeds()
        .prints("**DESTROY** `ConfigMap default/old`")
        .prints("2 Pods roll");
    t.run("diff --base main --deny restart -o json").fails().error("denied-effect", "Deployment.apps default/web");
    t.run("diff --base main --save-plan plan.json").exits(2);

    edit(&t, "kubeplan.yaml", "restart-on: Secret/db", "wave: '0'");
    edit(&t, "kubeplan.yaml", "metadata: {name: db}", "metadata: {name: renamed}");
    t.run("diff --base main").succeeds().prints("needs Secret default/db, which will not exist").omits("others, which");
}

#[test]
fn the_sandbox_catches_an_immutable_change() {
    let t = app();
    let preview = || t.kubeplan("diff --base main --sandbox -n shop -o json").env("TMPDIR", t.home()).run();
    edit(&t, "kubeplan.yaml", "size: 1", "size: 2");
    edit(&t, "kubeplan.yaml", "web:1", "web:2");
    let report = preview().succeeds().json();
    assert_eq!(steps(&report), ["update Deployment/web server", "update Widget/w none"]);
    edit(&t, "kubeplan.yaml", "matchLabels: {app: web}", "matchLabels: {tier: front}");
    preview().fails().error("immutable-field", "Deployment.apps shop/web");
    let left = std::fs::read_dir(t.home()).unwrap().filter(|it| format!("{it:?}").contains("/kubeplan-sandbox"));
    assert!(left.count() == 0 && !t.sandbox_folder().exists());
}

#[test]
fn all_environments_share_one_report() {
    let t = Test::offline();
    t.program("cp", "-R").arg(repository("templates/platform")).arg("deploy").run().succeeds();
    t.branch();
    edit(&t, "deploy/kubeplan.yaml", "tag: \"1.0\"", "tag: \"1.1\"");
    let common = "{apiVersion: v1, kind: ConfigMap, metadata: {name: common, labels: {environment: any}}}";
    t.write("deploy/kubeplan.yaml", format!("{}---\n{common}\n", t.read("deploy/kubeplan.yaml")));
    edit(&t, "deploy/kubeplan.yaml", "api:9000", "api:9001");
    let output = t.run("diff -f deploy --base main --all-envs").succeeds();
    let commit = t.git("rev-parse --short=8 main").stdout;
    let text = output.transcript().replace(commit.trim(), "COMMIT");
    insta::assert_snapshot!(regex::Regex::new("inputs: .*").unwrap().replace_all(&text, "inputs: STAMP"));
    let report = t.run("diff -f deploy --base main --all-envs -o json").succeeds().json();
    let runs = report["runs"].as_array().unwrap().iter();
    let runs = Vec::from_iter(runs.map(|run| json!([run["environment"], run["summary"]["update"]])));
    assert_eq!(
        (json!(runs), &report["summary"]["create"]),
        (json!([["dev", 4], ["staging", 4], ["prod", 4]]), &json!(3))
    );

    edit(&t, "deploy/kubeplan.yaml", "    dev:", "    test:");
    let renamed = t.run("diff -f deploy --base main --all-envs --summary").succeeds();
    renamed.prints("platform-test/platform is new").says("the environment dev is gone").omits("delete --name");
    edit(&t, "deploy/kubeplan.yaml", "name: platform, namespace", "name: other, namespace");
    t.run("diff -f deploy --base main -e prod --summary").succeeds().says("--adopt=set:platform");

    t.run("validate -f deploy --all-envs").fails().says("in staging, prod: the variable `token` is required");
    t.run("validate -f deploy --all-envs --no-secrets").succeeds().prints("prod: 11 objects");
    edit(&t, "deploy/kubeplan.yaml", "{web: {replicas: 4}}", "{web: {settings: '${{ nope'}}\n      nope: 1");
    let report = t.run("diff -f deploy --base main --all-envs -o json").fails().says("nope").json();
    assert_eq!(report["runs"][2]["failed"], true);
}

#[test]
fn a_secret_that_cannot_be_decrypted_changes_when_its_ciphertext_does() {
    let t = Test::offline();
    let secret = |name: &str, word: &str| {
        let text =
            format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\nstringData:\n  password: {word}\n");
        encrypt(&t, &format!("{name}.yaml"), &text, "--encrypted-regex ^stringData$");
    };
    template(&t, "spec: {include: [same.yaml, rotated.yaml]}");
    secret("same", "a");
    secret("rotated", "b");
    t.branch();
    secret("rotated", "c");
    let output = keyless(&t, "diff --base main -o json").run().succeeds().says("placeholders stand in").omits("ENC[");
    assert_eq!(steps(&output.json()), ["update Secret/rotated none"]);

    encrypt(&t, "whole.yaml", &config_map("whole"), "");
    template(&t, "spec: {include: [same.yaml, whole.yaml]}");
    t.commit();
    template(&t, "spec: {include: [same.yaml]}");
    keyless(&t, "diff --base HEAD").run().succeeds().says("at the base: this object is left out");
}

#[test]
fn a_real_server_takes_the_placeholder_of_a_pull_secret_and_one_that_it_refuses_is_explained() {
    let t = Test::offline();
    let pull = |name: &str, map: &str, value: &str| {
        let head =
            format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: {name}}}\ntype: kubernetes.io/dockerconfigjson");
        let text = format!("{head}\n{map}: {{.dockerconfigjson: '{value}'}}\n");
        encrypt(&t, &format!("{name}.yaml"), &text, "--encrypted-regex ^(data|stringData)$");
    };
    pull("a", "data", "e30=");
    pull("b", "stringData", "{}");
    template(&t, "spec: {include: [a.yaml, b.yaml]}");
    t.branch();
    let service = "apiVersion: v1\nkind: Service\nmetadata: {name: s}\nspec: {clusterIP: 10.0.0.9, ports: [{port: 1}]}";
    encrypt(&t, "s.yaml", service, "--encrypted-regex ^clusterIP$");
    template(&t, "spec: {include: [a.yaml, b.yaml, s.yaml]}");
    t.commit();
    let output = keyless(&t, "diff --base HEAD --sandbox").run().fails();
    output.says("at the base: cannot create Service").says("placeholders stand in").omits("cannot create Secret");
}

#[test]
fn links_ignored_files_and_secret_maps_make_no_false_preview() {
    let t = Test::offline();
    let module = "apiVersion: kubeplan.dev/v1\nkind: Template\nspec: {vars: {db: {}, keyed: {}}}\n---\n";
    t.write(
        "module.yaml",
        format!(
            "{module}{}  annotations: ${{{{ vars.keyed }}}}\ndata: {{a: '${{{{ vars.db.password }}}}'}}",
            config_map("db")
        ),
    );
    let spec = "
        spec:
          vars: {db: {secret: true, type: map}, word: {secret: true}, size: {}, local: {default: a}}
          include:
            - template: module.yaml
              vars:
                db: ${{ vars.db | combine(none) }}
                keyed: {'${{ vars.word }}': '${{ vars.size }}'}
          environments: {dev: {varFiles: [{path: local.yaml, optional: true}]}}
        ---
        {apiVersion: v1, kind: ConfigMap, metadata: {name: '${{ vars.local }}'}}
        ";
    template(&t, spec);
    for (name, text) in
        [(".gitignore", "local.yaml"), ("local.yaml", "local: b"), ("1.yaml", "size: s"), ("2.yaml", "size: m")]
    {
        t.write(name, text);
    }
    t.program("ln", "-s 1.yaml current.yaml").run().succeeds();
    t.branch();
    let preview = || t.kubeplan("diff --base main -e dev --var-file current.yaml --var word=hunter --exit-code");
    preview().env("GIT_DIR", "/nowhere").run().succeeds();
    t.program("ln", "-sf 2.yaml current.yaml").run().succeeds();
    preview().run().exits(3).prints("1 to update").omits("hunter");
}

#[test]
fn what_has_no_base_is_new_or_explained() {
    let t = Test::offline();
    t.write("a.yaml", config_map("a"));
    t.run("diff -f a.yaml --name a --base main -o json").fails().error("base-unavailable", None);
    t.branch();
    t.write("new/b.yaml", config_map("b"));
    t.commit();
    t.run("diff -f new --name b --base main").succeeds().prints("is new").prints("1 to create");
    t.run("diff -f new --name b --base nope").fails().says("git knows no commit nope");
    t.run("diff -f new --name b --base=--help").fails().says("git knows no commit --help");
    t.kubeplan("diff -f - --name b --base main").stdin(config_map("b")).run().fails().says("save it to a file");

    t.git(&format!("clone --quiet --depth 1 --no-single-branch file://{} shallow", t.path("").display()));
    t.run("diff -f shallow/new --name b --base origin/main").fails().says("shallow clone").says("fetch-depth: 0");

    t.write("a.yaml", "kind: [");
    t.commit();
    t.write("a.yaml", config_map("a"));
    let repair = t.run("diff -f a.yaml --name a --base HEAD").succeeds().prints("1 to create").prints("1 unknown");
    repair.says("at the base").says(":a.yaml:").omits("kubeplan-base").omits("is new");
}

#[test]
fn a_preview_refuses_a_loss_of_data_and_takes_every_pvc_to_be_bound() {
    let t = Test::offline();
    let base = "
        {apiVersion: kubeplan.dev/v1, kind: Template, metadata: {name: shop}, spec: {deny: []}}
        ---
        apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: uploads}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
        ---
        apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: db}
        spec:
          replicas: 3
          persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}
          selector: {matchLabels: {app: db}}
          template: {metadata: {labels: {app: db}}, spec: {containers: [{name: a, image: a}]}}
          volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
        ";
    t.write("kubeplan.yaml", base);
    t.branch();
    for (old, new, lost) in [
        ("name: uploads", "name: files", "uploads is deleted"),
        ("{name: db}", "{name: database}", "stays behind in PersistentVolumeClaim default/data-db-0"),
        ("replicas: 3", "replicas: 2", "data-db-2 is deleted"),
    ] {
        t.write("kubeplan.yaml", base.replace(old, new));
        t.run("diff --base main").fails().prints(lost).says("--allow data-loss").omits("kubectl");
        t.run("diff --base main --allow data-loss").succeeds();
    }
    t.run("diff --base main --sandbox").fails().prints("data-db-2 is deleted");
    edit(&t, "kubeplan.yaml", "deny: []", "allow: [data-loss]");
    t.run("diff --base main").succeeds().prints("data-db-2 is deleted");
}
