//! Variables from many sources, environments that extend others, labels and patches.

use serde_json::{Value, json};

use crate::support::{Server, Test};
use crate::template::programs::charts::chart;
use crate::template::{config_map, names, rendered, template};

/// The `spec` of one object that shows every variable in `shown`.
fn showing(t: &Test, spec: &str, shown: &str) {
    template(t, spec);
    let object = format!("apiVersion: example.com/v1\nkind: Shown\nmetadata: {{name: a}}\nspec: ${{{{ {shown} }}}}\n");
    t.write("kubeplan.yaml", format!("{}\n---\n{object}", t.read("kubeplan.yaml")));
}

fn shown(t: &Test, flags: &str) -> Value {
    rendered(t.kubeplan(&format!("render {flags}")))[0]["spec"].take()
}

#[test]
fn a_map_is_merged_across_its_sources_only_if_it_asks_for_that() {
    let t = Test::offline();
    let spec = "
        spec:
          vars:
            merged: {merge: true, default: {web: {tag: v1, replicas: 1, debug: true}, list: [a]}}
            replaced: {default: {a: 1, b: {c: 1}}}
          environments:
            base: {varFiles: [base.yaml, {path: '${{ env }}.yaml', optional: true}], vars: {merged: {web: {replicas: 3}}}}
            prod: {extends: base, vars: {merged: {web: {debug: null}, list: [b]}}}
        ";
    showing(&t, spec, "[vars.merged, vars.replaced]");
    t.write("base.yaml", "{merged: {web: {replicas: 2}, api: {tag: v5}}, replaced: {b: {d: 1}}}");
    t.write("prod.yaml", "{merged: {api: {port: 80}}}");
    t.write("mine.yaml", "{merged: {api: {tag: v6}}}");
    assert_eq!(
        shown(
            &t,
            "-e prod --var-file mine.yaml --var merged.web.tag=1.10 --var merged.web.replicas=4 --var replaced.b.e=x"
        ),
        json!([
            {"web": {"tag": "1.10", "replicas": 4}, "list": ["b"], "api": {"tag": "v6", "port": 80}},
            {"b": {"d": 1, "e": "x"}},
        ])
    );
    assert_eq!(shown(&t, "-e base")[0]["web"], json!({"tag": "v1", "replicas": 3, "debug": true}));
    t.run("render -e base --var merged.web.replicas=many -o json").fails().error("invalid-variable", None);
}

#[test]
fn variables_are_derived_read_from_files_and_combined() {
    let t = Test::offline();
    let spec = "
        spec:
          vars:
            a-first:
              value: vars.a-first is ${{ vars['ho' ~ 'st'] | default('unset') }}
            url: {value: 'https://${{ vars.host }}/'}
            host: {value: '${{ vars.name }}.example.com'}
            name: {fromFile: name.txt}
            limits: {type: map, fromFile: limits.yaml}
            all:
              value: ${{ vars.limits | combine(file('more.yaml') | fromyaml) }}
        ";
    showing(&t, spec, "[vars.url, vars.all, vars['a-first']]");
    t.write("more.yaml", "a: {c: 2}");
    t.write("name.txt", "shop\r\n");
    t.write("limits.yaml", "a: {b: 1}");
    assert_eq!(
        shown(&t, ""),
        json!(["https://shop.example.com/", {"a": {"b": 1, "c": 2}}, "vars.a-first is shop.example.com"])
    );
    assert_eq!(shown(&t, "--var name=till")[0], "https://till.example.com/");
    t.run("render --var host=x").fails().says("is derived, and cannot be set");
    showing(&t, "spec: {vars: {a: {value: '${{ vars.b }}'}, b: {value: '${{ vars.a }}'}}}", "1");
    t.run("render").fails().says("cycle");
    showing(&t, "spec: {environments: {a: {extends: b}, b: {extends: a}}}", "1");
    t.run("render -e a").fails().says("cycle");
}

#[test]
fn a_var_file_may_be_a_dotenv_file_as_people_save_it() {
    let t = Test::offline();
    let spec = "spec: {vars: {count: {type: int}, text: {}, pin: {fromEnv: APP_PIN}, url: {}}}";
    showing(&t, spec, "[vars.count, vars.text, vars.pin, vars.url]");
    let file = "\u{feff}# a comment\r\nexport count=\"4\"\r\ntext='a # b: $HOME'\r\n\r\nAPP_PIN=007\r\nurl=https://a/?b=c#d # why\r\n";
    t.write("prod.env", file);
    assert_eq!(shown(&t, "--var-file prod.env"), json!([4, "a # b: $HOME", "007", "https://a/?b=c#d"]));
    t.write("more.yaml", "count: \"5\"");
    assert_eq!(shown(&t, "--var-file prod.env --var-file more.yaml")[0], 5);
}

#[test]
fn a_values_file_is_substituted_only_if_it_asks_for_that() {
    let t = Test::offline();
    chart(&t, "chart", &(config_map("a") + "data: {values: {{ toJson .Values | quote }} }"));
    t.write("values.yaml", "size: ${{ vars.size }}");
    for (entry, expected) in [("values.yaml", r#""${{ vars.size }}""#), ("{path: values.yaml, substitute: true}", "3")]
    {
        let helm = format!("{{chart: chart, valuesFiles: [{entry}, {{path: absent.yaml, optional: true}}]}}");
        template(&t, &format!("spec: {{vars: {{size: {{default: 3}}}}, include: [helm: {helm}]}}"));
        let output = t.run("render -o json").succeeds();
        assert_eq!(output.json()["items"][0]["data"]["values"], format!(r#"{{"size":{expected}}}"#));
        if expected == "3" {
            output.omits("warning")
        } else {
            output.says("substitute: true")
        };
    }
}

const WEB: &str = "
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, labels: {team: web}}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
            - {name: web, image: 'web:1', args: [a], env: [{name: A, value: a}, {name: B, value: b}], ports: [{containerPort: 80}]}
            - {name: proxy, image: 'proxy:1'}
    ";

#[test]
fn labels_reach_pod_templates_and_no_selector() {
    let t = Test::offline();
    t.write("web.yaml", WEB);
    template(&t, "spec: {include: [web.yaml], labels: {team: shop, app: all}}");
    let web = rendered(t.kubeplan("render")).remove(0);
    assert_eq!(web["metadata"]["labels"], json!({"team": "web", "app": "all"}));
    assert_eq!(web["spec"]["template"]["metadata"]["labels"], json!({"app": "web", "team": "shop"}));
    assert_eq!(web["spec"]["selector"], json!({"matchLabels": {"app": "web"}}));
}

#[test]
fn a_strategic_patch_gives_what_kubectl_gives() {
    let t = Test::offline();
    t.write("web.yaml", WEB);
    for containers in [
        json!([{"name": "web", "image": "web:2", "args": ["b"], "env": [{"name": "B", "value": "2"}]}]),
        json!([{"name": "web", "env": [{"name": "A", "$patch": "delete"}], "ports": [{"containerPort": 80, "name": "http"}]}]),
        json!([{"name": "proxy", "$patch": "delete"}]),
        json!([{"name": "only", "image": "only:1"}, {"$patch": "replace"}]),
        json!([{"name": "web", "args": null}]),
    ] {
        let patch = json!({"spec": {"template": {"spec": {"containers": containers}}}});
        template(
            &t,
            &format!("spec: {{include: [web.yaml], patches: [{{target: {{name: web}}, strategic: {patch}}}]}}"),
        );
        let theirs = t.program("kubectl", "patch --local -f web.yaml -o json -p").arg(patch.to_string()).run();
        assert_eq!(rendered(t.kubeplan("render"))[0], theirs.succeeds().json(), "{patch}");
    }
}

#[test]
fn a_patch_can_delete_be_skipped_or_match_nothing() {
    let t = Test::offline();
    let patches =
        "[{target: {name: a}, delete: true}, {target: {name: b}, delete: true, when: '${{ vars.lean | bool }}'},
        {target: {name: absent}, merge: {}, optional: true}]";
    let objects = ["a", "b", "c"].map(config_map).join("---\n");
    template(&t, &format!("spec: {{vars: {{lean: {{default: false}}}}, patches: {patches}}}\n---\n{objects}"));
    assert_eq!(names(&rendered(t.kubeplan("render"))), "ConfigMap/b ConfigMap/c");
    assert_eq!(names(&rendered(t.kubeplan("render --var lean=true"))), "ConfigMap/c");
}

#[test]
fn a_url_is_checked_by_its_hash_and_then_needs_no_server() {
    let t = Test::offline();
    let text = config_map("released") + "data: {a: '${{ kept }}'}\n";
    t.write("site/release.yaml", &text);
    let digest = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
    let hash: String = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    let server = Server::of_files(t.path("site"));
    let include =
        |rest: &str| template(&t, &format!("spec: {{include: [{{url: '{}/release.yaml'{rest}}}]}}", server.url));
    include("");
    t.run("render").fails().says("needs a `sha256`");
    include(&format!(", sha256: {}", "a".repeat(64)));
    t.run("validate -o json").fails().error("checksum-mismatch", None).says(&hash);
    include(&format!(", sha256: {hash}"));
    let first = rendered(t.kubeplan("render"));
    assert_eq!(first[0]["data"]["a"], "${{ kept }}");
    drop(server);
    assert_eq!(rendered(t.kubeplan("render")), first);
}

#[test]
fn validate_misses_a_required_field_exactly_where_the_server_does() {
    let t = Test::new();
    let pod = |container: &str| format!("{{metadata: {{labels: {{a: b}}}}, spec: {{containers: [{container}]}}}}");
    let deployment = |container: &str| format!("{{selector: {{matchLabels: {{a: b}}}}, template: {}}}", pod(container));
    for (api_version, kind, spec, is_valid) in [
        ("apps/v1", "Deployment", deployment("{name: a, image: a}"), true),
        ("apps/v1", "Deployment", deployment("{name: a}"), false),
        ("apps/v1", "Deployment", deployment("{image: a}"), false),
        ("apps/v1", "Deployment", deployment("{name: a, image: a, ports: [{name: http}]}"), false),
        ("apps/v1", "Deployment", format!("{{template: {}}}", pod("{name: a, image: a}")), false),
        ("batch/v1", "Job", format!("{{template: {}}}", pod("{name: a, image: a}")), false),
        ("v1", "Service", "{selector: {a: b}}".into(), false),
        ("v1", "Service", "{clusterIP: None}".into(), true),
    ] {
        t.write("a.yaml", format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: a}}, spec: {spec}}}"));
        let code = i32::from(!is_valid);
        t.kubectl("create --dry-run=server -f a.yaml").exits(code);
        t.run("validate -f a.yaml").exits(code);
    }
}
