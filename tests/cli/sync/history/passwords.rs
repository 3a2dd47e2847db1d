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

#[test]
fn a_workload_that_is_reverted_leaves_the_keys_of_its_volume() {
    let t = Test::new();
    t.create(namespace("$NS-b"));
    let env = |name| json!({"secretRef": {"name": name}});
    let volume = json!({"volumes": [{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}]});
    let db = |replicas, env: Value| {
        deployment("db", replicas, json!({"envFrom": env})).with(json!({"spec": {"template": {"spec": volume}}}))
    };
    let old = [pvc("data"), secret("env", json!({"a": "1"})), db(0, json!([env("env")]))];
    let new = |replicas| {
        let gained = secret("env", json!({"a": "1", "pw": RANDOM, "setting": "broken"}));
        [pvc("data"), gained, db(replicas, json!([env("env"), env("key")])), secret("key", json!({"pw": RANDOM}))]
    };
    t.chart("app", &old);
    t.beside_chart(true, 1);
    t.run("sync").succeeds();
    t.chart("app", &new(1));
    let report = t.run("sync --rollback-on-failure --timeout 1s -o json").fails().json();
    assert_eq!(kept(&report), ["Secret/env", "Secret/key"]);
    let passwords = || ["env", "key"].map(|name| t.password(name));
    let first = passwords();
    t.chart("app", &new(0));
    t.run("sync").succeeds();
    t.run("rollback --to 1").succeeds();
    assert!(t.get("Secret/env")["data"]["setting"].is_null());
    t.run("sync").succeeds();
    assert_eq!(passwords(), first);

    t.include(json!([{"helm": {"chart": "app", "namespace": "$NS-b"}}]));
    t.chart("app", &old);
    t.run("sync --name far").succeeds();
    t.chart("app", &new(1));
    let report = t.run("sync --name far --rollback-on-failure --timeout 1s -o json").fails().json();
    assert_eq!(kept(&report), ["Secret/env", "Secret/key"]);
}

#[test]
fn a_password_that_cannot_go_back_stays_wherever_it_is_repeated() {
    let known = "{{ with lookup `v1` `Secret` `$NS` `db` }}{{ $p = b64dec .data.pw }}{{ end }}";
    let db = secret("db", json!({"pw": "{{ $p }}"}));
    let create_only = db.clone().annotated("kubeplan.dev/create-only", "true");
    for (db, lookup) in [(db.annotated("helm.sh/hook", "pre-install"), ""), (create_only, known)] {
        let t = Test::new();
        let sync = |n: u8| {
            let app = config("app", json!({"url": format!("db://u:{{{{ $p }}}}@host{n}"), "v": n.to_string()}));
            t.chart("app", &[format!("{{{{ $p := randAlphaNum 16 }}}}{lookup}").into(), db.clone(), app]);
            t.beside_chart(true, 1);
            t.run("sync").succeeds();
        };
        let url = || t.get("ConfigMap/app")["data"]["url"].as_str().unwrap().to_owned();
        sync(1);
        sync(2);
        assert_eq!(kept(&t.run("rollback -o json").succeeds().json()), [""; 0]);
        assert!(url().ends_with("@host1"));
        t.patch("Secret/db", json!({"stringData": {"pw": "RotatedByHand123x"}}));
        sync(3);
        for to in [2, 1] {
            let output = t.run(&format!("rollback --to {to} -o json")).succeeds().omits("RotatedByHand");
            assert_eq!(kept(&output.json()), ["ConfigMap/app", "Secret/db"]);
            assert_eq!((url(), t.value("app")), ("db://u:RotatedByHand123x@host3".into(), to.to_string().into()));
        }
    }
}

#[test]
fn what_agrees_with_a_secret_of_another_namespace_stays_with_it() {
    let t = Test::new();
    t.create(namespace("$NS-b"));
    let made_up = "{{ $p := randAlphaNum 16 }}{{ $ca := genCA `ca` 9 }}{{ $c := genSignedCert `a` nil nil 9 $ca }}";
    let far = json!({"conf": "requirepass {{ $p }}", "crt": "{{ b64enc $c.Cert }}", "key": "{{ b64enc $c.Key }}"});
    let far = secret("far", far.with(json!({"own": "OnlyFar{{ randAlphaNum 16 }}"}))).in_namespace("$NS-b");
    t.chart(
        "app",
        &[made_up.into(), far, secret("near", json!({"pw": "{{ $p }}"})), version("ca", "{{ b64enc $ca.Cert }}")],
    );
    t.beside_chart(true, 1);
    t.run("sync").succeeds();
    let stored = t.stored(1);
    let values: Value = serde_json::Deserializer::from_str(&stored).into_iter().nth(1).unwrap().unwrap();
    assert_eq!(values["rendered"]["releases"][0]["madeUpValues"]["texts"].as_array().unwrap().len(), 2);
    t.run("sync --regenerate Secret/far").succeeds();
    let renewed = (t.password("near"), t.value("ca"));
    assert_eq!(kept(&t.run("rollback -o json").succeeds().json()), ["ConfigMap/ca", "Secret/near", "Secret/far"]);
    t.run("diff --exit-code").succeeds();
    assert_eq!((t.password("near"), t.value("ca")), renewed);
}
