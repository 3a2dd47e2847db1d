//! What a chart has made up outlasts a rollback.

use super::super::kubelet::hook;
use super::*;

const RANDOM: &str = "{{ randAlphaNum 12 }}";

impl Test {
    /// The template has the chart `app` or not, and a ConfigMap with this value.
    fn beside_chart(&self, has_chart: bool, value: u8) {
        self.write("stays.yaml", version("stays", value).to_string());
        let chart = has_chart.then(|| json!({"helm": {"chart": "app", "release": "app"}}));
        self.include(Vec::from_iter([json!("stays.yaml")].into_iter().chain(chart)).into());
    }

    fn password(&self, secret: &str) -> Value {
        self.get(&format!("Secret/{secret}"))["data"]["pw"].take()
    }
}

fn made_by_hook(name: &str, events: &str, password: &str) -> Value {
    secret(name, json!({"pw": password})).annotated("helm.sh/hook", events)
}

#[test]
fn a_release_comes_back_with_the_passwords_that_it_had() {
    let t = Test::new();
    let once = format!(
        "{{{{ if not (lookup `v1` `Secret` `$NS` `once`) }}}}\n{}\n{{{{ end }}}}",
        made_by_hook("once", "pre-install", RANDOM)
    );
    t.chart(
        "app",
        &[
            version("web", 1),
            pvc("data").annotated("helm.sh/resource-policy", "keep"),
            made_by_hook("install", "pre-install", RANDOM),
            made_by_hook("upgrade", "pre-install,pre-upgrade", RANDOM),
            secret("frozen", json!({"pw": RANDOM})).annotated("kubeplan.dev/create-only", "true"),
            once.into(),
        ],
    );
    let passwords = || ["install", "upgrade", "frozen", "once"].map(|name| t.password(name));
    let sync = |has_chart, value| {
        t.beside_chart(has_chart, value);
        t.run("sync").succeeds()
    };
    sync(true, 1);
    let first = passwords();
    sync(true, 2);
    sync(false, 2);
    assert!(!t.exists("Secret/once"));
    t.run("rollback").succeeds();
    assert_eq!(passwords(), first);
    sync(true, 2).prints("No changes.");
}

#[test]
fn a_new_release_that_is_rolled_back_leaves_the_password_of_its_volume() {
    let t = Test::new();
    let known =
        "{{ with lookup `v1` `Secret` `$NS` `db` }}{{ b64dec .data.pw }}{{ else }}{{ randAlphaNum 12 }}{{ end }}";
    let pod = json!({"containers": [{"name": "db", "image": "db", "envFrom": [{"secretRef": {"name": "db"}}]}]});
    let db = stateful_set("db", 1, Value::Null).with(json!({"spec": {"template": {"spec": pod}}}));
    let seed = made_by_hook("seed", "pre-install", "x");
    let web = deployment("web", 0, json!({"envFrom": [{"secretRef": {"name": "admin"}}]}));
    let [db, web] = [db, web].map(|it| it.with(json!({"metadata": {"labels": {"release": "app"}}})));
    let [admin, other] = ["admin", "other"].map(|name| secret(name, json!({})));
    t.chart("app", &[secret("db", json!({"pw": known})), admin, other, db, web, seed]);
    t.beside_chart(false, 1);
    t.run("sync").succeeds();
    t.beside_chart(true, 1);
    let report = t.run("sync --rollback-on-failure --timeout 1s -o json").fails().json();
    assert_eq!(kept(&report), ["Secret/admin", "Secret/db"]);
    assert!(!t.exists("StatefulSet/db") && !t.exists("Secret/other") && !t.exists("Secret/seed"));
    let password = t.password("db");
    let is_installed = || t.exists("Secret/seed") && t.exists("StatefulSet/db") && t.password("db") == password;
    t.run("sync").succeeds();
    assert!(is_installed());

    t.run("rollback --to 1").succeeds().prints("it may hold the password of a volume that stays");
    t.run("rollback --to 4").succeeds();
    assert!(is_installed());
    t.run("diff --exit-code").succeeds();
}

#[test]
fn a_partial_sync_records_the_hooks_that_it_leaves_out_as_they_were() {
    let t = Test::new();
    let chart = |n: u8| {
        let login = made_by_hook("login", "pre-install,pre-upgrade", &format!("password-{n}"));
        t.chart("app", &[version("a", n), version("b", n), login, hook("backup", "pre-delete")]);
    };
    chart(1);
    t.beside_chart(true, 1);
    t.run("sync").succeeds();
    chart(2);
    t.run("sync --only ConfigMap/a").succeeds();
    t.run("rollback --to 2 --dry-run").succeeds().omits("Secret");

    t.beside_chart(false, 1);
    t.run("sync --only ConfigMap/a --history 1").succeeds();
    assert_eq!(t.jobs_of("sync"), "backup");
}

#[test]
fn a_field_with_a_random_part_is_not_recorded_from_an_old_job_or_with_an_old_secret() {
    let t = Test::new();
    t.create(namespace("$NS-b"));
    let far = version("far", format!("{RANDOM} {{{{ .Values.token }}}}")).in_namespace("$NS-b");
    let sync = |n: u8, token: &str| {
        let migrate = job("migrate", json!({"image": "app", "args": [format!("{RANDOM} --to {n}")]}));
        let hooks = [(migrate, "post-install,pre-rollback"), (far.clone(), "pre-install")];
        let [migrate, far] = hooks.map(|(object, events)| object.annotated("helm.sh/hook", events));
        t.chart("app", &[version("web", n), migrate, far]);
        let include = json!([{"helm": {"chart": "app", "values": {"token": token}}}]);
        t.template(json!({"vars": {"token": {"secret": true, "default": "Zq8Xk2mPw9"}}, "include": include}));
        t.jobs_of("sync");
    };
    sync(1, "${{ vars.token }}");
    sync(2, "none");
    assert!(t.stored(2).contains("--to 2"));
    t.include(json!([{"helm": {"chart": "app"}}]));
    t.write("app/templates/more.yaml", note("more").to_string());
    t.jobs_of("sync");
    assert!(!t.stored(3).contains("Zq8Xk2"));
}
