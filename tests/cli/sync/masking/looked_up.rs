//! Secrets that reach a chart by `lookup`, or that it will not take look-alikes of.

use super::super::fixtures::*;

#[test]
fn what_a_chart_looks_up_or_lists_is_masked_wherever_it_lands() {
    let t = Test::new();
    t.create(secret("by-name", json!({"p": "first-canary"})));
    t.create(secret("listed", json!({"url": "postgres://app:second-canary@db/shop"})));
    let read = "{{ $p := (lookup `v1` `Secret` .Release.Namespace `by-name`).data.p | b64dec }}{{ $u := `` }}\
                {{ range (lookup `v1` `Secret` .Release.Namespace ``).items }}{{ if eq .metadata.name `listed` }}\
                {{ $u = (urlParse (b64dec .data.url)).userinfo }}{{ end }}{{ end }}";
    t.include(json!([{"helm": {"chart": "app"}}]));
    for host in ["old", "new"] {
        t.chart(
            "app",
            &[
                read.into(),
                config("c", json!({"a": format!("u:{{{{ $p }}}}@{host}"), "b": format!("{{{{ $u }}}}@{host}")})),
            ],
        );
        t.run("sync --verbose").succeeds().prints(&format!("@{host}")).omits("canary");
        t.run("diff --exit-code").succeeds();
    }
}

#[test]
fn what_cannot_be_traced_is_masked() {
    let t = Test::new();
    let check = "{{ if not (hasPrefix `postgres:` .Values.url) }}{{ fail `no URL` }}{{ end }}";
    let data = json!({"p": "{{ .Values.url | substr 15 24 | upper }}", "plain": "in the chart"});
    t.chart("app", &[check.into(), config("c", data)]);
    let include = json!([{"helm": {"chart": "app", "values": {"url": "${{ vars.url }}"}}}]);
    t.write("kubeplan.yaml", header(json!({"vars": {"url": {"secret": true}}, "include": include})).to_string());
    let plan = t.run("diff --var url=postgres://app:canary123@db").succeeds();
    plan.says("rejects look-alikes").prints("plain: in the chart").prints("p: \"(secret)\"").omits("CANARY");
}

#[test]
fn a_variable_that_went_into_a_secret_is_not_stored_as_a_public_one() {
    let t = Test::new();
    let vars = json!({"vars": {"p": {}, "tag": {"default": "v1.2"}}});
    t.declare(&[header(vars), secret("key", json!({"url": "postgres://app:${{ vars.p }}@db"}))]);
    t.run(&format!("{SYNC} --var p=canary")).succeeds();
    t.run("history --name shop --revision 1").succeeds().prints("v1.2").omits("canary");
}
