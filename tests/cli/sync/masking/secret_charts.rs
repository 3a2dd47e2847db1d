//! Whatever a chart makes of a secret variable stays out of all output.

use crate::sync::fixtures::*;

const PASSWORD: &str = "Zq8Xk2mPw9Lr4Tv7";

/// A chart that is given `pw`, and the secret map `auth` with the same password in it.
fn chart(t: &Test, documents: &[Value]) {
    t.chart("app", documents);
    let values = json!({"pw": "${{ vars.pw }}", "auth": "${{ vars.auth | typed }}"});
    let auth = json!({"secret": true, "default": {"adminPassword": PASSWORD}});
    let vars = json!({"pw": {"secret": true, "default": PASSWORD}, "auth": auth});
    let spec = json!({"vars": vars, "include": [{"helm": {"chart": "app", "values": values}}]});
    t.write("kubeplan.yaml", object("kubeplan.dev/v1", "Template", "shop", json!({"spec": spec})).to_string());
}

fn config_map(name: &str, data: &str) -> Value {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n{data}").into()
}

/// The start of the password is not there: as it is, in lower case, in hex or in base32.
#[track_caller]
fn hides(output: Printed) -> Printed {
    ["Zq8Xk2", "zq8xk2", "5a713858", "LJYTQWDL"].into_iter().fold(output, Printed::omits)
}

#[test]
fn a_password_that_is_read_back_by_lookup_stays_masked() {
    let stored = r#"{{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
{{- $pw := .Values.pw }}{{ if $old }}{{ $pw = b64dec $old.data.pw }}{{ end }}
{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {pw: {{ b64enc $pw }} }}"#;
    let t = Test::new();
    let with_host = |host| {
        let data = "  url: db://u:{{ $pw }}@HOST\n  {{ $pw }}: key".replace("HOST", host);
        chart(&t, &[stored.into(), config_map("app", &data)]);
    };
    with_host("first");
    t.run("sync --var pw=swordfish").succeeds();
    for password in ["swordfish", "rotated-password"] {
        t.run(&format!("sync --var pw={password}")).succeeds().prints("No changes.");
    }
    with_host("second");
    t.run("sync --var pw=rotated-password").succeeds().omits("swordfish");
    for line in ["delete -d -v", "export --name shop"] {
        t.run(line).succeeds().prints("url:").omits("swordfish");
    }
}

#[test]
fn a_chart_finds_a_long_key_of_a_secret_map_among_the_look_alikes() {
    let t = Test::new();
    let data = r#"  short: {{ required "no password" .Values.auth.adminPassword | trunc 12 }}
  keys: {{ keys .Values.auth | join "," }}
  {{- with .Values.auth.adminPassword }}
  hex: {{ printf "%x" . | quote }}
  plain: text
  {{- end }}"#;
    chart(&t, &[config_map("app", data)]);
    hides(t.run("diff").succeeds()).prints("plain: text").omits("adminPassword");
}

#[test]
fn what_the_look_alikes_do_not_render_is_masked() {
    let t = Test::new();
    let only_real = |text: &str| format!("{{{{- if hasPrefix \"Zq\" .Values.pw }}}}\n{text}\n{{{{- end }}}}");
    let data = only_real("  short: {{ trunc 12 .Values.pw }}\n  {{ trunc 8 .Values.pw }}: key");
    let item = only_real("  - example.com/{{ trunc 12 .Values.pw }}");
    let list =
        format!("apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: list\n  finalizers:\n  - a.b/plain\n{item}");
    let whole = only_real(config_map("whole", "  a: {{ b32enc .Values.pw }}").as_str().unwrap());
    chart(&t, &[config_map("app", &format!("  plain: text\n{data}")), list.into(), whole.into()]);
    let output = hides(t.run("diff").succeeds());
    output.prints("plain: text").prints("a.b/plain").prints("ConfigMap $NS/whole").omits("names are public");
}

#[test]
fn an_object_that_is_named_from_a_secret_is_compared_and_gets_a_warning() {
    let t = Test::new();
    let named = config_map("db-{{ trunc 8 .Values.pw | lower }}", "  a: {{ b32enc .Values.pw }}\n  plain: text");
    chart(&t, &[note("first"), named, note("last")]);
    hides(t.run("diff").succeeds()).prints("plain: text").prints("$NS/last").says("names are public");
}

#[test]
fn a_random_line_or_name_does_not_expose_the_rest() {
    let t = Test::new();
    let data = "  conf: |\n    salt {{ randAlpha 12 }}\n    key {{ trunc 12 .Values.pw }}\n    host db";
    chart(&t, &[config_map("app", data), config_map("x{{ randAlpha 12 | lower }}", data)]);
    hides(t.run("diff").succeeds()).prints("key (secret)").prints("host db").omits("salt (").omits("names are public");
}

#[test]
fn namesakes_are_masked_whichever_holds_the_secret() {
    let t = Test::new();
    let twin = |key: &str, value: &str| config("app", json!({key: value, "plain": format!("only-in-{key}")}));
    let (derived, public) = ("{{ trunc 12 .Values.pw }}", "public");
    for [first, second, ordinary] in [[derived; 3], [derived, public, public], [public, public, derived]] {
        let hooks =
            [("a", first), ("b", second)].map(|(key, value)| twin(key, value).annotated("helm.sh/hook", "pre-install"));
        chart(&t, &[&hooks[..], &[twin("c", ordinary)]].concat());
        hides(t.run("diff").succeeds()).prints("only-in-a").prints("only-in-b").prints("only-in-c");
    }
}

#[test]
fn a_checksum_of_a_secret_shows_only_that_it_changes() {
    let t = Test::new();
    let marked = json!({"template": {"metadata": {"annotations": {"checksum/pw": "{{ sha256sum .Values.pw }}"}}}});
    chart(&t, &[deployment("web", 1, json!({})).with(json!({"spec": marked}))]);
    let checksum = || t.get("Deployment/web")["spec"]["template"]["metadata"]["annotations"]["checksum/pw"].take();
    let first = t.run("sync -v").succeeds();
    let old = checksum();
    let second = t.run("sync --var pw=another-password").succeeds().prints("1 Pod rolls: annotation checksum/pw");
    let new = checksum();
    for output in [first, second, t.run("history --name shop --revision 2").succeeds(), t.run("rollback").succeeds()] {
        output.prints("checksum/pw").omits(old.as_str().unwrap()).omits(new.as_str().unwrap());
    }
}
