//! Saved plans, and the fields in which a chart makes something up.

use super::*;

impl Test {
    #[track_caller]
    fn is_stale(&self, flags: &str) -> Printed {
        self.run(&format!("sync --plan plan.json {flags}")).fails().says("the plan is no longer the saved one")
    }
}

#[test]
fn what_stands_beside_a_made_up_value_is_what_was_reviewed() {
    let t = Test::new();
    let text = "id {{ uuidv4 }} {{ now }} {{ randAscii 9 | b64enc }} {{ randInt 0 99 }} {{ bcrypt `a` }}\n\
                db {{ (lookup `v1` `ConfigMap` `$NS` `endpoint`).data.host }}\nlog {{ .Values.log }}";
    t.chart("app", &[config("conf", json!({"app": text}))]);
    let endpoint = |host| t.apply(config("endpoint", json!({"host": host})));
    for log in ["info", "debug"] {
        endpoint("reviewed");
        t.with_values(json!({"log": log}));
        t.run("diff --save-plan plan.json").succeeds();
        endpoint("other");
        t.is_stale("").says("a field with a made-up value is not the same");
        endpoint("reviewed");
        t.run("sync --plan plan.json").succeeds();
    }
}

#[test]
fn a_password_is_renewed_only_if_that_was_saved_and_only_once() {
    let known = "{{ with lookup `v1` `Secret` `$NS` `db` }}{{ b64dec .data.pw }}{{ else }}{{ uuidv4 }}{{ end }}";
    for password in ["{{ randAlphaNum 20 }}", known] {
        let t = Test::new();
        t.chart("app", &[secret("db", json!({"user": "{{ .Values.user }}", "pw": password}))]);
        t.upgrade(json!({"user": "a"}));
        t.with_values(json!({"user": "b"}));
        t.run("diff --save-plan plan.json").succeeds();
        t.is_stale("--regenerate Secret/db").says("is now to be renewed");
        t.run("sync --plan plan.json").succeeds();
        t.run("diff --save-plan plan.json --regenerate Secret/db").succeeds();
        t.run("sync --plan plan.json --regenerate Secret/db").succeeds();
        t.is_stale("--regenerate Secret/db");
    }
}

#[test]
fn a_copy_of_a_password_that_the_run_makes_up_has_a_way_out() {
    let t = Test::new();
    t.chart("db", &[secret("db", json!({"pw": "{{ randAlphaNum 20 }}"}))]);
    t.chart("app", &[secret("app", json!({"pw": "{{ (lookup `v1` `Secret` `$NS` `db`).data.pw | b64dec }}"}))]);
    let helm = |name| json!({"chart": name, "release": name});
    t.include(json!([{"name": "db", "helm": helm("db")}, {"needs": ["db"], "helm": helm("app")}]));
    for flags in ["", "--regenerate Secret/db"] {
        t.run(&format!("diff --save-plan plan.json {flags}")).succeeds();
        t.is_stale(flags).says("first sync with --only Secret/db and any --regenerate");
        t.run(&format!("sync --only Secret/db {flags}")).succeeds();
        t.run("diff --save-plan plan.json").succeeds();
        t.run("sync --plan plan.json").succeeds();
        assert_eq!(t.secret("app", "pw"), t.secret("db", "pw"));
    }
}
