//! What Applications and ApplicationSets render.

use super::*;

fn application_set(generators: Value, name: &str, more: Value) -> Value {
    let template = json!({"metadata": {"name": name}, "spec": application("web", json!({}))["spec"]});
    custom(
        "argoproj.io/v1alpha1",
        "ApplicationSet",
        "all",
        "argocd",
        json!({"generators": generators, "template": template}).with(more),
    )
}

#[test]
fn a_chart_gets_its_values_in_argos_order_and_renders_as_with_helm() {
    let t = Test::offline();
    let test = "{apiVersion: v1, kind: ConfigMap, metadata: {name: t, annotations: {helm.sh/hook: test}}}";
    t.chart("app", &[SHOWS_VALUES.into(), test.into()]);
    t.write("app/prod.yaml", "{a: file, b: file, c: file, d: file}");
    t.write("values/shared.yaml", "{b: shared, c: shared, d: shared}");
    t.write("app/motd.txt", "hello\n");
    let helm = json!({
        "releaseName": "shop",
        "valueFiles": ["prod.yaml", "$values/values/*.yaml", "missing.yaml"],
        "ignoreMissingValueFiles": true,
        "values": "{c: inline, d: inline}",
        "parameters": [
            {"name": "d", "value": "$ARGOCD_APP_NAME,x"},
            {"name": "size", "value": "10000000"},
            {"name": "text", "value": "1", "forceString": true},
        ],
        "fileParameters": [{"name": "motd", "path": "motd.txt"}],
    });
    let sources = json!([{"repoURL": URL, "path": "app", "helm": helm}, {"repoURL": URL, "ref": "values"}]);
    t.put("start/web.yaml", &[application("web", json!({})).with(json!({"spec": {"sources": sources}}))]);
    t.published();
    let flags = r"-f app/prod.yaml -f values/shared.yaml --set c=inline,d=web\,x,size=10000000 --set-string text=1";
    let expected =
        objects(t.program("helm", &format!("template shop app -n shop {flags} --set-file motd=app/motd.txt")));
    assert_eq!(objects(t.kubeplan(&format!("{RENDER} --only set:web"))), expected);
}

#[test]
fn a_kustomization_is_edited_as_kustomize_edit_does_it() {
    let t = Test::offline();
    let pod =
        json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "a", "image": "web:1"}]}});
    t.put("base/web.yaml", &[custom("apps/v1", "Deployment", "web", "old", json!({"template": pod}))]);
    t.write("base/kustomization.yaml", "resources: [web.yaml]");
    t.write("web/kustomization.yaml", "{resources: [../base], namePrefix: own-, images: [{name: web, newTag: '2'}]}");
    let options = json!({
        "namePrefix": "new-",
        "namespace": "shop",
        "images": ["web=registry:5000/web:3"],
        "replicas": [{"name": "web", "count": "4"}],
        "commonLabels": {"team": "a"},
        "commonAnnotations": {"note": "b"},
    });
    t.put("start/web.yaml", &[application("web", json!({"kustomize": options}))]);
    t.published();
    let ours = objects(t.kubeplan(&format!("{RENDER} --only set:web")));
    assert_eq!(t.git("status --porcelain").stdout, "");
    let edits = "set nameprefix new-;set namespace shop;set image web=registry:5000/web:3;set replicas web=4;add label team:a;add annotation note:b";
    for edit in edits.split(';') {
        t.program("kustomize", &format!("edit {edit}")).current_dir(t.path("web")).run().succeeds();
    }
    assert_eq!(ours, objects(t.program("kustomize", "build web")));
}

#[test]
fn a_directory_has_the_files_that_argo_takes() {
    let t = Test::offline();
    for name in ["web/a", "web/deep/b", "web/deep/skipped", "flat/c", "flat/deep/d"] {
        t.put(&format!("{name}.yaml"), &[settings(name.rsplit('/').next().unwrap(), "shop", json!({}))]);
    }
    t.put("web/again.yaml", &[settings("a", "shop", json!({}))]);
    t.write("web/values.yaml", "replicas: 3");
    let recursive = json!({"directory": {"recurse": true, "exclude": "{*skipped.yaml,other}"}});
    t.put("start/all.yaml", &[application("web", recursive), application("flat", json!({}))]);
    t.published();
    let rendered = objects(t.kubeplan(RENDER)).into_keys().filter(|key| key.starts_with("ConfigMap"));
    assert_eq!(Vec::from_iter(rendered), ["ConfigMap/shop/a", "ConfigMap/shop/b", "ConfigMap/shop/c"]);
}

#[test]
fn each_generator_gives_its_applications_in_both_styles() {
    let t = Test::offline();
    t.put("web/a.yaml", &[settings("a", "shop", json!({}))]);
    for name in ["One_A", "two", "old"] {
        t.write(&format!("teams/{name}/team.json"), json!({"team": {"id": name.len()}}).to_string());
    }
    t.write(
        "clusters.yaml",
        "[{name: eu, server: 'https://eu', labels: {tier: prod}}, {name: us, server: 'https://us'}]",
    );
    t.published();
    let list = json!({"list": {"elements": [{"name": "eu", "values": {"size": "l"}}, {"name": "xx"}]}});
    let clusters = json!({"clusters": {"values": {"size": "s"}}});
    let production = json!({"clusters": {"selector": {"matchLabels": {"tier": "prod"}}}});
    let folders =
        json!({"git": {"repoURL": URL, "directories": [{"path": "teams/old", "exclude": true}, {"path": "teams/*"}]}});
    let files =
        json!({"git": {"repoURL": URL, "files": [{"path": "teams/**/team.json"}, {"path": "*old*", "exclude": true}]}});
    let matrix = json!({"matrix": {"generators": [production, folders]}});
    let merge = json!({"merge": {"mergeKeys": ["name"], "generators": [clusters, list]}});
    let selected = list.clone().with(json!({"selector": {"matchLabels": {"values.size": "l"}}}));
    for (generator, plain, go, expected) in [
        (&list, "{{name}}", "{{ .name | upper | normalize }}", "eu xx"),
        (&list, "{{name}}-one", r#"{{ print .name " One three" | slugify 9 }}"#, "eu-one xx-one"),
        (&list, "{{name}}-o", r#"{{ slugify 4 false (print .name " One") }}"#, "eu-o xx-o"),
        (&selected, "{{ name }}", "{{.name}}", "eu"),
        (&clusters, "{{nameNormalized}}-{{values.size}}", "{{.name}}-{{.values.size}}", "eu-s in-cluster-s us-s"),
        (&production, "{{metadata.labels.tier}}", r#"{{ index .metadata.labels "tier" }}"#, "prod"),
        (
            &folders,
            "{{path[0]}}-{{path.basenameNormalized}}",
            "{{index .path.segments 0}}-{{.path.basenameNormalized}}",
            "teams-one-a teams-two",
        ),
        (&files, "n{{team.id}}-{{path.filename}}", "n{{.team.id}}-{{.path.filename}}", "n3-team.json n5-team.json"),
        (&matrix, "{{name}}-{{path.basenameNormalized}}", "{{.name}}-{{normalize .path.basename}}", "eu-one-a eu-two"),
        (&merge, "{{name}}-{{values.size}}", "{{.name}}-{{.values.size}}", "eu-l in-cluster-s us-s"),
    ] {
        for (name, is_go) in [(plain, false), (go, true)] {
            t.put("start/all.yaml", &[application_set(json!([generator]), name, json!({"goTemplate": is_go}))]);
            let rendered = objects(t.kubeplan(&format!("{RENDER} --clusters clusters.yaml --only set:all")));
            let names = Vec::from_iter(rendered.values().map(|it| it["metadata"]["name"].as_str().unwrap()));
            assert_eq!(names.join(" "), expected, "{name}");
        }
    }
    t.put("start/all.yaml", &[application_set(json!([clusters]), "{{name}}", json!({}))]);
    t.run(RENDER).succeeds().says("ApplicationSet argocd/all is unknown").says("--clusters FILE");
}

#[test]
fn destinations_are_clusters_and_a_chart_may_make_the_applications() {
    let t = Test::offline();
    let far =
        application("far", json!({"path": "web"})).with(json!({"spec": {"destination": {"server": "https://eu"}}}));
    t.chart("start", &[application("web", json!({})).to_string().into(), far.to_string().into()]);
    t.put("web/a.yaml", &[settings("a", "shop", json!({}))]);
    t.write(
        "clusters.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: c}, stringData: {name: eu, server: 'https://eu'}}",
    );
    t.published();
    t.run(&format!("{RENDER} --clusters clusters.yaml"))
        .succeeds()
        .prints("cluster eu, set shop/far")
        .prints("cluster current, set shop/web");
}

#[test]
fn a_pinned_unit_has_its_commit_and_another_repository_its_own_files() {
    let t = Test::offline();
    t.put("web/a.yaml", &[settings("a", "shop", json!({"text": "tagged"}))]);
    t.published();
    t.git("tag v1.0.0");
    t.change("web/a.yaml", "tagged", "edited");
    let other = Test::offline();
    other.put("web/a.yaml", &[settings("a", "shop", json!({"text": "other"}))]);
    other.branch();
    let folder = other.path("").display().to_string();
    for (source, flags, expected) in [
        (json!({"targetRevision": "main"}), String::new(), "edited"),
        (json!({"targetRevision": "v1.0.0"}), String::new(), "tagged"),
        (json!({"targetRevision": "1.*"}), String::new(), "tagged"),
        (json!({"targetRevision": t.git("rev-parse HEAD").stdout.trim()}), String::new(), "tagged"),
        (json!({"repoURL": format!("file://{folder}"), "targetRevision": "main"}), String::new(), "other"),
        (
            json!({"repoURL": "https://git.example/other"}),
            format!("--source git@git.example:other.git={folder}"),
            "other",
        ),
    ] {
        t.put("start/web.yaml", &[application("web", source.clone())]);
        let rendered = objects(t.kubeplan(&format!("{RENDER} {flags}")));
        assert_eq!(rendered["ConfigMap/shop/a"]["data"]["text"], expected, "{source}");
    }
}

#[test]
fn a_template_patch_and_the_overrides_in_a_folder_reach_the_chart() {
    let t = Test::offline();
    t.chart("web", &[SHOWS_VALUES.into()]);
    t.write("web/.argocd-source-eu.yaml", "helm: {parameters: [{name: b, value: file}]}");
    let patch = "spec: {source: {helm: {valuesObject: {a: {{ .name }} } } } }";
    let more = json!({"goTemplate": true, "templatePatch": patch});
    t.put("start/all.yaml", &[application_set(json!([{"list": {"elements": [{"name": "eu"}]}}]), "{{.name}}", more)]);
    t.published();
    assert_eq!(given_to(t.kubeplan(RENDER), "eu"), json!({"a": "eu", "b": "file"}));
}
