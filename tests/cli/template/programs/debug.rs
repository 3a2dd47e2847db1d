//! `--debug` tells which programs were run, and gives nothing away.

use regex::Regex;

use super::charts::chart;
use crate::support::{Printed, Server, Test};
use crate::template::{config_map, template};

/// The logged programs, without their durations.
fn runs(output: &Printed) -> Vec<String> {
    let line = Regex::new(r"(?m)^debug: run (.*) in \d+ms$").unwrap();
    line.captures_iter(&output.stderr).map(|found| found[1].to_owned()).collect()
}

#[test]
fn helm_is_logged_without_its_input_or_output() {
    let t = Test::offline();
    chart(&t, "my chart", &(config_map("made-by-helm") + "data:\n  x: {{ .Values.password }}"));
    template(
        &t,
        "
        spec:
          vars: {password: {secret: true, fromEnv: PASSWORD}}
          include:
            - helm: {chart: my chart, release: web, namespace: shop, values: {password: '${{ vars.password }}'}}
        ",
    );
    let render = |line| t.kubeplan(line).env("PASSWORD", "hunter2").run().succeeds();
    let (quiet, output) = (render("render"), render("render --debug"));
    assert_eq!(
        runs(&output),
        ["helm template --include-crds --namespace=shop --values=- -- web './my chart': exit status: 0"]
    );
    assert_eq!((quiet.stderr.as_str(), &quiet.stdout), ("", &output.stdout));
    assert_eq!(
        output.stderr.lines().skip(1).collect::<Vec<_>>(),
        ["debug: reading took 1 of the 900 MB of its budget"]
    );
}

#[test]
fn a_secret_in_an_argument_is_masked() {
    let t = Test::offline();
    t.write("hunter2/a.yaml", config_map("a"));
    t.write("hunter2/kustomization.yaml", "resources: [a.yaml]");
    chart(&t, "chart", &config_map("b"));
    template(
        &t,
        "
        spec:
          vars: {word: {secret: true, default: hunter2}}
          include: [kustomize: '${{ vars.word }}', helm: {chart: chart}]
        ",
    );
    let output = t.run("render --debug --name hunter2").succeeds().omits("hunter2");
    output.says("build './(secret)': exit status: 0").says("-- '(secret)' ./chart: exit status: 0");
}

#[test]
fn only_the_host_of_a_repository_is_logged() {
    let t = Test::offline();
    t.write("repo/other", "");
    let server = Server::of_files(t.path("repo"));
    let helm = format!("{{chart: store, version: 1.2.3, namespace: shop, repo: '{}/token?key=token'}}", server.url);
    template(&t, &format!("spec: {{include: [helm: {helm}]}}"));
    let runs = runs(&t.run("render --debug").fails());
    let end = format!(" -- repo {}/...: exit status: 1", server.url);
    assert!(matches!(&runs[..], [_, run] if run.starts_with("helm repo add ") && run.ends_with(&end)), "{runs:?}");
}

#[test]
fn a_program_that_cannot_start_or_times_out_is_logged() {
    let t = Test::offline();
    t.write("overlay/kustomization.yaml", "resources: []");
    t.script("bin/kubectl", "exec /bin/sleep 600");
    let render = t.kubeplan("render -f overlay --debug").env("PATH", t.path("bin"));
    assert_eq!(
        runs(&render.env("KUBEPLAN_PROGRAM_TIMEOUT", "100ms").run().fails()),
        ["kustomize build ./overlay: No such file or directory (os error 2)", "kubectl kustomize ./overlay: timed out"]
    );
}
