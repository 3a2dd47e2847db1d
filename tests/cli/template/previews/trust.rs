//! What a branch cannot make a preview show.

use super::*;

const CANARY: &str = "c4nary-t0ken";

fn data(name: &str, value: &str) -> String {
    format!("{}data: {{v: \"{value}\"}}\n", config_map(name))
}

/// The repository is the test's folder. It has canaries in `.git`, and beside it.
#[test]
fn no_canary_is_in_any_output() {
    let t = Test::offline();
    let outside = t.home().join("outside");
    std::fs::create_dir_all(&outside).unwrap();
    std::fs::write(outside.join("file.yaml"), data("outside", CANARY)).unwrap();
    std::fs::write(outside.join("kustomization.yaml"), "resources: [file.yaml]").unwrap();
    let out = outside.display();
    let vars = "{token: {secret: true, fromEnv: TOKEN}, word: {fromEnv: WORD}}";
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {url: 'u:${{ vars.word }}@h'}}";
    let base = format!("spec: {{vars: {vars}}}\n---\n{secret}\n---\n{}", data("c", "1"));
    template(&t, &base);
    t.branch();
    t.git(&format!("config http.extraheader {CANARY}"));
    let reads =
        |vars: &str, value: &str| format!("spec: {{vars: {vars}}}\n---\n{}", data("c", &format!("${{{{ {value} }}}}")));
    let includes = |include: &str| format!("spec: {{include: [{include}]}}");
    let anywhere = includes("kustomize: {path: k, loadRestrictor: none}");
    let with_helm = includes("kustomize: {path: k, loadRestrictor: none, enableHelm: true}");
    let generator = |file: &str| format!("configMapGenerator: [{{name: g, files: ['a={file}']}}]");
    let chart_reads = |file: &str| data("c", &format!("{{{{ .Files.Get `{file}` | nospace | replace `\\\"` `` }}}}"));
    let plugin = format!(
        "generators: ['{{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {{name: g}}, files: [{out}/file.yaml]}}']"
    );
    let none = String::new;
    // The Template, another file with its text, a link to `outside`, and what the preview says.
    for (spec, (file, text), link, said) in [
        (reads("{t: {fromEnv: OTHER}}", "vars.t"), ("", none()), "", "$OTHER, which the base does not read"),
        (reads("{token: {fromEnv: TOKEN}}", "vars.token | upper | lower"), ("", none()), "", "no longer a secret"),
        (reads("{t: {fromEnv: TOKEN}}", "vars.t[1:] | replace('4', '4')"), ("", none()), "", "1 to update"),
        (reads("{word: {fromEnv: WORD}}", "vars.word"), ("", none()), "", "1 to update"),
        (reads("{}", "file('.git/config')"), ("", none()), "", "is in .git"),
        (reads("{}", "file('link/file.yaml')"), ("", none()), "link", "is outside"),
        (reads("{t: {fromFile: .git/config}}", "vars.t"), ("", none()), "", "is in .git"),
        (includes("link"), ("", none()), "link", "is outside"),
        (
            includes("helm: {chart: chart}"),
            ("chart/templates/all.yaml", chart_reads("link/file.yaml")),
            "chart/link",
            "is outside",
        ),
        (includes("helm: {chart: .}"), ("templates/all.yaml", chart_reads(".git/config")), "", "1 to update"),
        (anywhere.clone(), ("k/kustomization.yaml", generator(&format!("{out}/file.yaml"))), "", "is outside"),
        (anywhere.clone(), ("k/kustomization.yaml", generator("../.git/config")), "", "is in .git"),
        (anywhere.clone(), ("k/kustomization.yaml", generator("link/file.yaml")), "k/link", "is outside"),
        (
            anywhere.clone(),
            ("k/kustomization.yaml", generator("../.git/config").replace("files", "fileſ")),
            "",
            "is in .git",
        ),
        (
            with_helm.clone(),
            ("k/kustomization.yaml", "helmGlobals: {configHome: .}".into()),
            "",
            "its own settings for Helm",
        ),
        (
            with_helm.clone(),
            ("k/kustomization.yaml", format!("helmCharts: [{{name: c, releaseName: '--set-file=a={out}/file.yaml'}}]")),
            "",
            "passes a flag",
        ),
        (
            with_helm.clone(),
            (
                "k/kustomization.yaml",
                format!("helmChartInflationGenerator: [{{chartName: c, values: {out}/file.yaml}}]"),
            ),
            "",
            "is outside",
        ),
        (anywhere.clone(), ("k/kustomization.yaml", plugin), "", "is outside"),
        (includes("kustomize: k"), ("k/kustomization.yaml", "Resources: [link]".into()), "k/link", "is outside"),
        (includes("kustomize: ."), ("kustomization.yaml", generator(".git/config")), "", "is in .git"),
    ] {
        t.git("clean --quiet -fd");
        template(&t, &spec);
        for folder in ["chart", "."] {
            t.write(&format!("{folder}/Chart.yaml"), "{apiVersion: v2, name: c, version: 1.0.0}");
        }
        if !file.is_empty() {
            t.write(file, &text);
        }
        if !link.is_empty() {
            std::os::unix::fs::symlink(&outside, t.path(link)).unwrap();
        }
        for format in ["text", "markdown", "json"] {
            let preview = t
                .kubeplan(&format!("diff --base main -o {format}"))
                .env("TOKEN", CANARY)
                .env("OTHER", CANARY)
                .env("WORD", format!("w{}w", &CANARY[1..]));
            let all = preview.run().to_string();
            assert!(!all.contains(&CANARY[1..]) && (format != "text" || all.contains(said)), "{spec}\n{text}\n{all}");
        }
    }
    t.git("clean --quiet -fd");
    template(&t, &reads("{}", "file('.git/config')"));
    t.run("render").fails().says("is in .git").omits(CANARY);
}

#[test]
fn helm_gets_only_the_environment_that_it_needs() {
    let t = app();
    let log = t.home().join("environment");
    let real = t.program("sh", "-c").arg("command -v helm").run().succeeds().stdout;
    let script = t.script("bin/helm", &format!("env >> {}\nexec {} \"$@\"", log.display(), real.trim()));
    let preview = t.kubeplan("diff --base main").path_first(script.parent().unwrap());
    preview.env("COMMENT_TOKEN", CANARY).env("AWS_SECRET_ACCESS_KEY", CANARY).run().succeeds();
    let seen = std::fs::read_to_string(log).unwrap();
    assert!(seen.contains("HOME=") && !seen.contains(CANARY), "{seen}");
}

#[test]
fn a_branch_gets_the_variables_of_an_untracked_var_file_and_not_its_text() {
    let t = Test::offline();
    let spec = |value: &str| format!("spec: {{vars: {{token: {{secret: true}}}}}}\n---\n{}", data("c", value));
    template(&t, &spec("1"));
    t.branch();
    t.write("ci.yaml", format!("token: {CANARY}"));
    let line = "diff --base main --var-file ci.yaml";
    t.run(line).succeeds().prints("No changes");
    template(&t, &spec("${{ file('ci.yaml') }}"));
    t.run(line).fails().says("is a --var-file").omits(CANARY);
}

#[test]
fn the_schema_of_a_chart_that_kustomize_renders_may_not_name_another_file() {
    let t = Test::offline();
    template(&t, "spec: {include: [{kustomize: {path: k, enableHelm: true}}]}");
    t.write("k/kustomization.yaml", "helmCharts: [{name: c, releaseName: c}]");
    t.chart("k/charts/c", &[json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}})]);
    t.write("k/charts/c/values.yaml", "{}");
    t.branch();
    t.write(
        "k/charts/c/values.schema.json",
        json!({"$ref": format!("file://{}", t.home().join("a.json").display())}).to_string(),
    );
    t.run("diff --base main").fails().says("values.schema.json refers to another file");
}

#[test]
fn a_branch_reads_an_untracked_file_only_if_its_base_does() {
    let t = Test::offline();
    t.write(".gitignore", ".env\n/generated");
    let with = |include: &str, value: &str| {
        template(&t, &format!("spec: {{include: [generated, {include}]}}\n---\n{}", data("c", value)));
        t.git("add kubeplan.yaml");
        t.git("commit --quiet --allow-empty --message more");
    };
    t.write("app/a.yaml", config_map("a"));
    t.write("k/kustomization.yaml", "configMapGenerator: [{name: g, files: [../.env]}]");
    t.write("kubeplan.yaml", "");
    t.branch();
    t.git("checkout --quiet main");
    with("app", "1");
    t.git("checkout --quiet -B later");
    t.write("generated/a.yaml", config_map("generated"));
    t.write("app/new.yaml", config_map("new"));
    t.run("diff --base main").succeeds().prints("1 to create");
    for name in [".env", "credentials.json"] {
        t.write(name, format!("TOKEN: {CANARY}: broken"));
    }
    for (include, value, file) in [
        ("app", "${{ file('.env') }}", ".env"),
        ("app", "${{ file('credentials.json') }}", "credentials.json"),
        (".env", "1", ".env"),
        ("{kustomize: {path: k, loadRestrictor: none}}", "1", ".env"),
    ] {
        with(include, value);
        for format in ["text", "json"] {
            t.run(&format!("diff --base main -o {format}"))
                .fails()
                .says(&format!("the branch reads {file}"))
                .omits(CANARY);
        }
    }
    t.run("diff --base main --allowed-dir .env -v").succeeds().prints(CANARY);
}

#[test]
fn a_new_chart_may_hold_ignored_files_that_helm_does_not_load() {
    let t = Test::offline();
    template(&t, &format!("---\n{}", data("c", "1")));
    t.write(".gitignore", ".idea\nlocal.yaml");
    t.branch();
    template(&t, "spec: {include: [{helm: {chart: app}}]}");
    t.chart("app", &[json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}})]);
    t.write("app/.helmignore", ".idea/");
    t.commit();
    t.write("app/.idea/workspace.xml", "");
    t.run("diff --base main").succeeds();
    t.write("app/local.yaml", "");
    t.run("diff --base main").fails().says("the branch reads app/local.yaml").says("move it away");
}

#[test]
fn only_what_the_template_needs_is_read_from_the_base() {
    let t = Test::offline();
    let log = t.home().join("smudged");
    t.write(".gitattributes", "*.yaml filter=spy\nlarge.yaml filter=lfs");
    for name in ["deploy/a", "deploy/b", "deploy/large", "other/c"] {
        t.write(&format!("{name}.yaml"), data(&name.replace('/', "-"), "1"));
    }
    t.branch();
    t.program("git", "config filter.spy.smudge").arg(format!("echo %f >> {}; cat", log.display())).run().succeeds();
    t.git("config filter.lfs.smudge false");
    t.git("config filter.lfs.clean cat");
    t.git("config filter.lfs.required true");
    for name in ["deploy/a", "deploy/large", "other/c"] {
        t.write(&format!("{name}.yaml"), data(&name.replace('/', "-"), "22"));
    }
    t.run("diff -f deploy --name a --base main").succeeds().prints("2 to update");
    let smudged = std::fs::read_to_string(log).unwrap();
    assert!(smudged.contains("deploy/a.yaml") && !smudged.contains("other"), "{smudged}");
}

#[test]
fn what_is_allowed_is_read_on_both_sides() {
    let t = Test::offline();
    t.write("shared/s.yaml", config_map("s"));
    t.write(
        "repo/kubeplan.yaml",
        format!("{}spec: {{include: [../shared/s.yaml, kustomize: .]}}", super::super::HEADER),
    );
    t.write("repo/kustomization.yaml", "{resources: [a.yaml], transformers: [labels]}");
    t.write("repo/a.yaml", config_map("a"));
    t.write("repo/labels/kustomization.yaml", "resources: [team.yaml]");
    let specs = "fieldSpecs: [{path: metadata/labels, create: true}]";
    t.write(
        "repo/labels/team.yaml",
        format!("{{apiVersion: builtin, kind: LabelTransformer, metadata: {{name: t}}, labels: {{path: a}}, {specs}}}"),
    );
    for line in ["init -qb main", "add .", "commit -qm first"] {
        t.git(&format!("-C repo {line}"));
    }
    for folder in ["shared", "."] {
        t.run(&format!("diff -f repo --base main --exit-code --allowed-dir {folder}")).succeeds().prints("2 unchanged");
    }
    assert!(t.path("shared/s.yaml").exists());
}
