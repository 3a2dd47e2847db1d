//! `import`.

use super::*;
use crate::template::sources::Repository;

#[test]
fn what_environments_share_is_written_once() {
    let t = Test::offline();
    let repository = Repository::start(&t);
    t.publish("web", "1.0.0", "old");
    t.publish("web", "1.1.0", "new");
    t.chart("app", &[SHOWS_VALUES.into()]);
    t.git("init --quiet");
    let text = r#"
        environments:
          prod: {values: [{size: 3, web: 1.0.0}]}
          staging: {values: [{size: 1, web: 1.1.0}]}
        ---
        repositories: [{name: own, url: URL}]
        releases:
          - {name: web, namespace: shop, chart: own/web, version: {{ .Values.web }}, wait: true, timeout: 600}
          - name: app
            namespace: shop
            chart: ./app
            needs: [web]
            values: [{image: {name: app, tag: "1.10"}, size: {{ .Values.size }} }]
          - {name: debug, namespace: shop, chart: ./app, installed: {{ eq .Environment.Name "staging" }} }
        "#;
    t.write("helmfile.yaml.gotmpl", text.replace("URL", &repository.server.url));
    let import = "import -f helmfile.yaml.gotmpl -e prod -e staging --to deploy --name shop";
    let output = t.ours(import).run().succeeds();
    let files = t.program("sh", "-c 'tail -n 99 $(find deploy -name *.yaml | sort)'").run().succeeds().stdout;
    insta::assert_snapshot!(format!("{}\n{files}", output.stdout).replace(&repository.server.url, "URL"));
    for environment in ["prod", "staging"] {
        let original = objects(t.ours(&format!("render -f helmfile.yaml.gotmpl -e {environment}")));
        assert_eq!(objects(t.kubeplan(&format!("render -f deploy -e {environment} --offline"))), original);
    }

    t.ours(import).run().fails().says("overwrites nothing");
    t.write("again/releases/app/values.yaml", "mine");
    t.ours(&import.replace("deploy", "again")).run().fails().says("values.yaml exists");
    assert!(t.read("again/releases/app/values.yaml") == "mine" && !t.path("again/kubeplan.yaml").exists());
}

#[test]
fn with_one_environment_the_result_needs_no_flag() {
    let t = Test::offline();
    let set = json!([{"name": "size", "value": 3_000_000}]);
    let patches = json!([{"target": {"version": "v1", "kind": "ConfigMap", "name": "a"}, "patch": [{"op": "add", "path": "/data/x", "value": "${{ y }}"}]}]);
    let first =
        json!({"name": "a", "values": [{"text": "${{ vars.x }}", "no": "no"}], "set": set, "jsonPatches": patches});
    t.releases(json!([first, {"name": "a", "namespace": "other", "needs": ["$NS/a"]}]));
    t.ours("import -f helmfile.yaml --to out").run().succeeds().prints("Of 2 objects, 2 render");
    let imported = objects(t.kubeplan("render").current_dir(t.path("out")));
    assert_eq!(imported, objects(t.ours("render -f helmfile.yaml")));
    assert_eq!(values_of(&imported, "a"), json!({}));
    assert_eq!(imported[&format!("ConfigMap/{}/a", t.ns)]["data"]["size"], "3000000");
}

#[test]
fn helms_releases_are_imported_from_the_cluster() {
    let t = Test::new();
    let repository = Repository::start(&t);
    t.publish("web", "1.0.0", "old");
    t.publish("web", "1.1.0", "new");
    t.chart(
        "db",
        &[secret("db", json!({"key": "{{ .Values.phrase }}"})), config("db", json!({"size": "{{ .Values.size }}"}))],
    );
    t.helm(&format!("repo add own {}", repository.server.url)).succeeds();
    t.helm("install web own/web --version 1.0.0 -n $NS").succeeds();
    t.helm("install db ./db -n $NS --set size=1").succeeds();
    t.helm("upgrade db ./db -n $NS --set size=2,phrase=hidden-phrase").succeeds();

    t.run("import --helm -n $NS --to out").fails().says("--repo db=ADDRESS");
    let output = t.run("import --helm -n $NS --to out --repo db=db --name $NS").succeeds();
    output.omits("hidden-").prints("Of 3 objects, 3 render").prints("set $DB_PHRASE");
    t.program("grep", "-r hidden- out").run().exits(1);
    let before = t.get("Secret/db")["data"].take();
    t.kubeplan("sync -f out --adopt=helm --forget-helm --yes").env("DB_PHRASE", "hidden-phrase").run().succeeds();
    assert_eq!(t.get("Secret/db")["data"], before);
    assert_eq!(t.get("ConfigMap/web-web")["data"]["text"], "old");
    assert_eq!(t.helm("list -q -n $NS").succeeds().stdout.trim(), "");
}
