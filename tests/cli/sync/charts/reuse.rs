//! Helm is not run for a chart whose inputs are all unchanged, and the result is as if it were.

use std::collections::BTreeSet;
use std::fs;

use fastrand::Rng;

use super::*;

const SEEN: &str = r#"
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: seen}
    data:
      file: {{ .Files.Get "file.txt" | quote }}
      values: {{ toJson .Values | quote }}
      release: {{ .Release.Name }} {{ .Release.Namespace }}
      kinds: {{ len .Capabilities.APIVersions | quote }}
      helm: {{ .Capabilities.HelmVersion.Version }}
      one: {{ (lookup "v1" "ConfigMap" .Release.Namespace "other").data | toJson | quote }}
      all: {{ (lookup "v1" "ServiceAccount" .Release.Namespace "").items | default list | len | quote }}
    {{- $password := randAlphaNum 20 }}
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: db}
    stringData: {password: {{ $password }} }
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: url}
    stringData: {url: "db://{{ $password }}@db"}
    "#;

fn renderings(output: &Printed) -> usize {
    output.stderr.matches("run helm template").count()
}

/// What a chart is rendered from.
#[derive(Default)]
struct Inputs {
    value: u32,
    patch: u32,
    release: u32,
    has_old_helm: bool,
}

impl Inputs {
    fn write(&self, t: &Test) {
        let values = json!({"inline": self.value});
        let helm = json!({"chart": "app", "release": format!("app{}", self.release), "valuesFiles": ["values.yaml"], "values": values});
        let patch = json!({"target": {"kind": "ConfigMap"}, "merge": {"data": {"patch": self.patch.to_string()}}});
        let spec = json!({"spec": {"include": [{"helm": helm}], "patches": [patch]}});
        t.write("kubeplan.yaml", object("kubeplan.dev/v1", "Template", "shop", spec).to_string());
    }

    /// Changes one input, and returns its name.
    fn change(&mut self, t: &Test, which: usize, number: u32) -> &'static str {
        let names = ["a file", "a template", "a values file", "a value", "a patch", "the release", "Helm"];
        let of_cluster = ["a kind", "a lookup", "a list", "a password"];
        match which {
            0 => drop(t.write("app/file.txt", number.to_string())),
            1 => drop(t.write("app/templates/more.yaml", config("more", json!({"a": number.to_string()})).to_string())),
            2 => drop(t.write("values.yaml", format!("file: {number}\n"))),
            3 => self.value = number,
            4 => self.patch = number,
            5 => self.release = number,
            6 => self.has_old_helm ^= true,
            7 => {
                let group = format!("g{number}.example.com");
                t.apply(crd(&[]).to_string().replace("$NS.example.com", &group));
                eventually("the kind is served", || t.discovery("/apis").to_string().contains(&group));
            }
            8 => drop(t.apply(config("other", json!({"a": number.to_string()})))),
            9 => drop(t.apply(object("v1", "ServiceAccount", &format!("a{number}"), json!({})))),
            _ => {
                let password = format!("rotated{number:013}");
                t.patch("Secret/db", json!({"stringData": {"password": password}}));
                t.patch("Secret/url", json!({"stringData": {"url": format!("db://{password}@db")}}));
            }
        }
        self.write(t);
        names.iter().chain(&of_cluster).nth(which).unwrap()
    }

    fn run(&self, t: &Test, line: &str) -> Printed {
        t.kubeplan(line).path_first(if self.has_old_helm { &*HELM_3 } else { &*CLIENTS }).run().succeeds()
    }
}

fn start(t: &Test) -> Inputs {
    t.write("app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
    t.write("app/templates/all.yaml", SEEN);
    t.write("values.yaml", "file: 0\n");
    let inputs = Inputs::default();
    inputs.write(t);
    inputs
}

#[test]
fn each_input_in_turn_gives_the_plan_of_a_run_that_skips_nothing() {
    let t = Test::private();
    let mut inputs = start(&t);
    let mut random = Rng::with_seed(30);
    let mut order = Vec::from_iter(0..11);
    random.shuffle(&mut order);
    for which in order {
        inputs.run(&t, "sync");
        inputs.run(&t, "diff --exit-code");
        assert_eq!(renderings(&inputs.run(&t, "diff --exit-code --debug")), 0);
        let changed = inputs.change(&t, which, random.u32(1..));
        let [skipping, full] = ["", "--recheck"].map(|flag| inputs.run(&t, &format!("diff -o json --debug {flag}")));
        assert_eq!(skipping.json()["changes"], full.json()["changes"], "{changed}");
        assert!(renderings(&skipping) > 0 && renderings(&full) > 0, "{changed}");
    }
    let stored = Vec::from_iter(fs::read_dir(t.home().join(".cache/kubeplan/renderings")).unwrap());
    assert!(!stored.is_empty());
    for file in stored {
        let text = String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap()).into_owned();
        assert!(!text.contains(&t.secret("db", "password")) && !text.contains("Secret"));
    }

    // What is made up anew is never that of an earlier run.
    let mut passwords = BTreeSet::from([t.secret("db", "password")]);
    for _ in 0..2 {
        t.delete("Secret/db");
        t.delete("Secret/url");
        inputs.run(&t, "sync");
        assert!(passwords.insert(t.secret("db", "password")));
    }

    // A rendering that is skipped still has its lookups sent, and fails as they do.
    inputs.run(&t, "diff");
    let proxy = t.proxy(|request| if request.path().ends_with("/other") { Fault::status(403) } else { Fault::None });
    let helm = if inputs.has_old_helm { &*HELM_3 } else { &*CLIENTS };
    t.kubeplan("diff").path_first(helm).kubeconfig(&proxy.kubeconfig).run().fails().says("injected 403");
}

#[test]
fn each_input_in_turn_gives_the_preview_of_a_run_that_skips_nothing() {
    let t = Test::offline();
    let mut inputs = start(&t);
    t.branch();
    let preview = |inputs: &Inputs, flag| inputs.run(&t, &format!("diff --base HEAD -o json --debug {flag}"));
    assert_eq!(renderings(&preview(&inputs, "")), 1);
    let mut random = Rng::with_seed(31);
    for which in 0..7 {
        preview(&inputs, "");
        assert_eq!(renderings(&preview(&inputs, "")), 0);
        let changed = inputs.change(&t, which, random.u32(1..));
        let [skipping, full] = ["", "--recheck"].map(|flag| preview(&inputs, flag));
        assert_eq!(skipping.json(), full.json(), "{changed}");
        assert_eq!([renderings(&skipping), renderings(&full)], [usize::from(changed != "a patch"), 4], "{changed}");
        t.git("add --all");
        t.git("commit --quiet --allow-empty --message change");
    }
}

#[test]
fn the_time_a_certificate_that_is_due_and_a_secret_in_a_preview_are_not_stored() {
    let t = Test::private();
    for (text, is_stored) in [
        ("(genCA \"a\" 30).Cert", true),
        ("(genCA \"a\" 0).Cert", false),
        ("now | date \"2006\"", false),
        ("date \"2006\" .Values.none", false),
        ("ago 0 | len", false),
    ] {
        t.write("app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
        t.write(
            "app/templates/all.yaml",
            format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:\n  a: {{{{ {text} | quote }}}}\n"),
        );
        t.with_values(json!({}));
        t.run("sync").succeeds();
        t.run("diff").succeeds();
        assert_eq!(renderings(&t.run("diff --debug").succeeds()) == 0, is_stored, "{text}");
    }

    let t = Test::offline();
    start(&t);
    let include = json!({"helm": {"chart": "app", "values": {"a": "${{ vars.a }}"}}});
    let spec = json!({"spec": {"vars": {"a": {"secret": true}}, "include": [include]}});
    t.write("kubeplan.yaml", object("kubeplan.dev/v1", "Template", "shop", spec).to_string());
    t.branch();
    t.run("diff --base main --var a=hunter2").succeeds();
    assert!(!t.home().join(".cache/kubeplan/renderings").exists());
}
