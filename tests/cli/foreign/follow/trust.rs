//! The branch is as untrusted as in any preview.

use super::*;

#[test]
fn a_branch_reads_nothing_outside_the_repository() {
    let t = Test::offline();
    let outside = Test::offline();
    outside.put("a.yaml", &[settings("a", "shop", json!({"token": "hunter2"}))]);
    outside.branch();
    let folder = outside.path("").display().to_string();
    t.chart("app", &[SHOWS_VALUES.into()]);
    t.put("start/a.yaml", &[settings("start", "shop", json!({}))]);
    t.published();
    std::os::unix::fs::symlink(&folder, t.path("link")).unwrap();
    t.write("generated/kustomization.yaml", format!("configMapGenerator: [{{name: a, files: [{folder}/a.yaml]}}]"));
    t.write("of-git/kustomization.yaml", "configMapGenerator: [{name: a, files: [../.git/config]}]");
    t.write("empty/README.md", "Nothing");
    let up = "../".repeat(9);
    for unit in [
        application("link", json!({})),
        application("web", json!({"path": format!("{up}{folder}")})),
        application("web", json!({"repoURL": format!("file://{folder}"), "path": "."})),
        application("app", json!({"helm": {"valueFiles": ["../link/a.yaml"]}})),
        application("app", json!({"helm": {"fileParameters": [{"name": "a", "path": "/.git/config"}]}})),
        application("generated", json!({})),
        kustomization("link", json!({})),
        kustomization("of-git", json!({})),
        kustomization("empty", json!({"components": [format!("{up}{folder}")]})),
    ] {
        t.put("start/unit.yaml", std::slice::from_ref(&unit));
        let output = t.run(&format!("{PREVIEW} -o json"));
        let report = output
            .exits(if unit["spec"]["source"]["path"] == "." { 3 } else { 1 })
            .omits("hunter2")
            .omits("[remote")
            .json();
        assert_eq!((steps(&report).len(), report["unknown"].as_array().unwrap().len()), (1, 1), "{unit}");
    }
}

#[test]
fn a_branch_shows_of_a_var_file_only_what_the_base_shows() {
    let t = Test::offline();
    let from = |kind: &str| json!({"postBuild": {"substituteFrom": [{"kind": kind, "name": "outside"}]}});
    t.put("start/all.yaml", &[kustomization("web", from("ConfigMap")), kustomization("db", from("Secret"))]);
    t.put("web/a.yaml", &[settings("a", "shop", json!({"text": "old-${region}"}))]);
    t.put("db/a.yaml", &[settings("db", "shop", json!({"text": "${password}"}))]);
    t.published();
    let vars = t.home().join("vars.env");
    std::fs::write(&vars, "region=europe\npassword=hunter2").unwrap();
    let preview = format!("{PREVIEW} --var-file {}", vars.display());
    t.put(
        "web/a.yaml",
        &[settings(
            "a",
            "shop",
            json!({"text": "new-${region}", "a": "${password}", "b": "x${password:0:6}", "k${password^^}": "c"}),
        )],
    );
    t.run(&preview).succeeds().prints("new-europe").prints("x(secret").omits("hunter").omits("HUNTER");
    for (version, kind) in [("v1", "${password}"), ("${password}/v1", "A")] {
        t.put("web/b.yaml", &[custom(version, kind, "a", "shop", json!({}))]);
        t.run(&format!("{preview} -o json")).exits(3).prints("a secret in `kind` or `apiVersion`").omits("hunter");
    }
    let chart = json!({"chart": "a", "sourceRef": {"kind": "HelmRepository", "name": "r", "namespace": "shop"}});
    let source = custom(
        "source.toolkit.fluxcd.io/v1",
        "HelmRepository",
        "r",
        "shop",
        json!({"url": "http://127.0.0.1:1/${password}"}),
    );
    t.put(
        "web/b.yaml",
        &[
            source,
            helm_release("web", json!({"chart": {"spec": chart}})),
            kustomization("x", json!({"path": "${password}"})),
        ],
    );
    t.run(&preview).fails().prints("a secret in `repo`").omits("hunter");
}

#[test]
fn a_branch_reads_nothing_that_git_ignores() {
    let t = Test::offline();
    t.chart("app", &[SHOWS_VALUES.into()]);
    t.put("start/a.yaml", &[settings("start", "shop", json!({}))]);
    t.write(".gitignore", "/.env");
    t.write(".env", "TOKEN=hunter2");
    t.published();
    let generator = "configMapGenerator: [{name: a, envs: [../.env]}]";
    t.write("built/kustomization.yaml", generator);
    t.chart(
        "linked",
        &[r#"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: {{ .Files.Get "a" | quote }} } }"#
            .into()],
    );
    std::os::unix::fs::symlink("../.env", t.path("linked/a")).unwrap();
    let parameter = json!({"helm": {"fileParameters": [{"name": "a", "path": "/.env"}]}});
    for unit in [application("app", parameter), application("linked", json!({})), kustomization("built", json!({}))] {
        t.put("start/unit.yaml", &[unit]);
        t.run(PREVIEW).exits(3).prints("git ignores .env").omits("hunter2");
    }
    t.write("start/kustomization.yaml", generator);
    t.run(PREVIEW).fails().says("git ignores .env").omits("hunter2");
}
