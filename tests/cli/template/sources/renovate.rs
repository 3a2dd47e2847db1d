//! The preset, under Renovate itself.
//!
//! Run it with `npm install --prefix /tmp/renovate renovate@39`, and then
//! `KUBEPLAN_TEST_RENOVATE=/tmp/renovate/node_modules/.bin/renovate cargo test --test cli -- --ignored renovate`.

use std::fs;

use super::*;
use crate::support::repository;

#[test]
#[ignore = "needs KUBEPLAN_TEST_RENOVATE"]
fn renovate_finds_the_sources_of_the_examples() {
    let t = Test::offline();
    let program = std::env::var("KUBEPLAN_TEST_RENOVATE").expect("KUBEPLAN_TEST_RENOVATE is not set");
    let read = |path: &str| fs::read_to_string(repository(path)).unwrap();
    t.write("renovate.json", read("docs/renovate.json"));
    for (page, name) in [("docs/sources.md", "shop/kubeplan.yaml"), ("docs/helm.md", "platform.yml")] {
        let page = read(page);
        let block = page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
        template(&t, &format!("spec:\n  {}\n---\n{}", block.replace('\n', "\n  "), config_map("other")));
        t.write(name, t.read("kubeplan.yaml"));
    }
    t.write("platform/kubeplan.yaml", read("templates/platform/kubeplan.yaml"));
    t.write("stack/kubeplan.yaml", read("templates/stack/kubeplan.yaml"));
    t.including([
        json!({"helm": {"chart": "a", "repo": "https://a.example", "version": "${{ vars.version }}"}}),
        json!({"helm": {"chart": "b", "repo": "oci://b.example/charts/", "version": "1.0.0"}}),
        json!({"helm": "${{ item }}"}),
        json!({"helm": {"chart": 1, "repo": null, "version": 1.5}}),
        json!("manifests/"),
    ]);
    t.write("other-tool.yaml", "spec: {include: [helm: {chart: b, repo: 'https://a.example', version: 1.0.0}]}");
    t.branch();

    let renovate = t.program(&program, "--platform=local --dry-run=extract --enabled-managers=custom.jsonata");
    let renovate = renovate.env("PATH", std::env::var_os("PATH").unwrap()).env("LOG_FORMAT", "json");
    let log = renovate.run().succeeds().stdout;
    let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let files = lines.filter_map(|line| line["packageFiles"]["jsonata"].as_array().cloned()).flatten();
    let mut found = Vec::new();
    for dependency in files.flat_map(|file| file["deps"].as_array().unwrap().clone()) {
        let fields = ["datasource", "depName", "currentValue", "registryUrls"].map(|key| dependency[key].to_string());
        found.push(fields.join(" ").replace(['"', '[', ']'], "").replace(" null", ""));
    }
    found.sort();
    insta::assert_snapshot!(found.join("\n"), @"
    docker b.example/charts/b 1.0.0
    docker registry.example.com/charts/web 1.4.2
    git-tags https://git.example.com/platform.git v2.0.1
    git-tags https://git.example.com/platform.git v2.0.1
    helm cert-manager v1.19.1 https://charts.example.com/
    helm redis ^20.1 https://charts.example.com/
    ");
}
