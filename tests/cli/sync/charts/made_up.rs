//! Passwords, keys, hashes, names and times.

use super::*;

/// Every way to make up a text, most of them with something done to the result.
const TEXTS: [&str; 17] = [
    "{{ randAlphaNum 20 }}",
    "{{ randAlpha 1 }}",
    "{{ 12 | randNumeric }}",
    "{{ randAscii 24 | b64enc }}",
    "{{ randAlphaNum 8 | b64enc | b64enc }}",
    "{{ randBytes 32 }}",
    "{{ uuidv4 }}",
    "{{ uuidv4 | replace `-` `` | upper }}",
    "{{ randInt 0 2 }} {{ randInt 0 60 }} * * *",
    "{{ randAlphaNum 32 | sha256sum | trunc 20 }}",
    "key_{{ randAlpha 10 | lower }}",
    "{{ shuffle `abcdefghij` }}",
    "db://u:{{ randBytes 24 | urlquery }}@{{ .Release.Name }}",
    "db://u:{{ randAscii 24 | urlquery }}@{{ .Release.Name }}",
    "{{ sha1sum (randAlpha 9) }}",
    "{{ tpl .Values.template . }}",
    "{{ genPrivateKey `ecdsa` | b64enc }}",
];

#[test]
fn whatever_is_made_up_outlasts_a_sync_an_upgrade_and_a_rollback() {
    for (t, helm) in each_helm() {
        let texts = Value::from_iter(TEXTS.iter().enumerate().map(|(index, text)| (format!("k{index}"), *text)));
        let order = "{{ keys .Values.map }} {{ values .Values.map }} {{ .Values.host }}";
        t.chart("app", &[secret("keys", texts), config("order", json!({"a": order}))]);
        let map = Value::from_iter(('a'..='l').map(|key| (key, key.to_uppercase().to_string())));
        let release = |host| t.with_values(json!({"host": host, "map": map, "template": "{{ randAlphaNum 9 }}"}));
        let run = |line| t.kubeplan(line).path_first(helm).run().succeeds();
        release("old");
        run("sync");
        let first = t.get("Secret/keys")["data"].take();
        run("diff --exit-code").prints("the release $NS/app keeps those in Secret/keys.");
        release("new");
        run("sync").prints("1 updated");
        run("rollback").prints("1 updated");
        assert_eq!(t.get("Secret/keys")["data"], first);
        assert_eq!(t.get("ConfigMap/order")["data"]["a"], "[a b c d e f g h i j k l] [A B C D E F G H I J K L] old");
    }
}

#[test]
fn a_password_is_the_same_wherever_it_is_repeated_and_is_never_shown() {
    let t = Test::new();
    let url = "db://{{ .Values.user }}:{{ $p }}@{{ .Values.host }}/shop";
    let mut objects = vec![
        json!("{{ $p := randAlphaNum 20 }}"),
        secret("db", json!({"pw": "{{ $p }}"})),
        config("url", json!({"url": url})),
        rolled_by("{{ sha256sum $p }}"),
    ];
    t.chart("app", &objects);
    t.upgrade(json!({"user": "app", "host": "old"}));
    let (password, roll) = (t.secret("db", "pw"), t.roll());
    objects.push(secret("new", json!({"auth": "{{ print .Values.user `:` $p | b64enc }}"})));
    t.chart("app", &objects);
    t.upgrade(json!({"user": "shop", "host": "new"})).prints("@new").omits(&password);
    assert_eq!((t.secret("db", "pw"), t.roll()), (password.clone(), roll.clone()));
    assert_eq!(t.get("ConfigMap/url")["data"]["url"], format!("db://shop:{password}@new/shop"));
    assert_eq!(t.secret("new", "auth"), STANDARD.encode(format!("shop:{password}")));

    t.patch("Secret/db", json!({"stringData": {"pw": "rotated-by-hand"}}));
    t.run("sync").succeeds().omits(&password).omits("rotated-by-hand");
    assert_eq!(t.get("ConfigMap/url")["data"]["url"], "db://shop:rotated-by-hand@new/shop");
    assert_ne!(t.roll(), roll);
}

#[test]
fn a_hash_follows_its_password_and_nothing_else() {
    let t = Test::new();
    let data = json!({
        "given": "{{ htpasswd .Values.user .Values.password }}",
        "own": "{{ $p }}",
        "ofOwn": "{{ bcrypt $p | replace `$2a` `$2y` }}",
    });
    t.chart("app", &[json!("{{ $p := randAlphaNum 20 | lower }}"), secret("auth", data)]);
    t.upgrade(json!({"user": "ci", "password": "first"}));
    let [given, of_own] = ["given", "ofOwn"].map(|key| t.secret("auth", key));
    t.upgrade(json!({"user": "bot", "password": "first"}));
    assert_eq!(t.secret("auth", "given"), given.replacen("ci:", "bot:", 1));
    t.upgrade(json!({"user": "bot", "password": "second"})).prints("renews those in Secret/auth");
    assert!(bcrypt::verify("second", &t.secret("auth", "given")[4..]).unwrap());
    assert_eq!(t.secret("auth", "ofOwn"), of_own);
    assert!(bcrypt::verify(t.secret("auth", "own"), &of_own).unwrap());
}

#[test]
fn what_is_made_of_a_password_that_is_written_nowhere_is_kept() {
    let t = Test::new();
    let data = json!({"hash": "{{ htpasswd `ci` (randAlpha 12) }}", "sealed": "{{ encryptAES `k` (randAlpha 12) }}"});
    t.chart("app", &[secret("auth", data), rolled_by("{{ randAlpha 5 }}")]);
    t.upgrade(json!({"v": 1}));
    let before = t.get("Secret/auth")["data"].take();
    t.upgrade(json!({"v": 2})).prints("keeps those in Secret/auth");
    assert_eq!(t.get("Secret/auth")["data"], before);
}

#[test]
fn names_annotations_and_the_time_are_new_only_with_an_upgrade() {
    let t = Test::new();
    let times = json!({"day": "{{ now | date `Mon Jan 2 2006` }}", "exact": "{{ now }}"});
    t.chart(
        "app",
        &[
            json!("{{ $name := print `db-` (randAlpha 6 | lower) }}"),
            secret("{{ $name }}", json!({"pw": "{{ randAlphaNum 20 }}"})),
            config("facts", json!({"secret": "{{ $name }}"}).with(times)),
            rolled_by("{{ randAlphaNum 5 }}"),
            job("seed-{{ randAlpha 6 | lower }}", json!({})),
        ],
    );
    let state = || {
        let facts = t.get("ConfigMap/facts")["data"].take();
        let password = t.secret(facts["secret"].as_str().unwrap(), "pw");
        let [job] = &t.list("Job")[..] else { panic!("there is one Job") };
        ([facts["secret"].clone(), facts["exact"].clone(), t.roll(), job["metadata"]["name"].clone()], password)
    };
    let saved_sync = |version: u8| {
        t.with_values(json!({"version": version}));
        t.run("diff --save-plan plan.json").succeeds();
        t.run("sync --plan plan.json").succeeds();
        t.run("diff --exit-code").succeeds();
        state()
    };
    let (first, password) = saved_sync(1);
    t.patch("ConfigMap/facts", json!({"data": {"day": "Tue Feb 29 2000"}}));
    t.run("diff --exit-code").succeeds();
    let (second, same_password) = saved_sync(2);
    assert!(first.iter().zip(&second).all(|(old, new)| old != new), "{first:?} {second:?}");
    assert_eq!(password, same_password);
}

#[test]
fn a_checksum_of_a_secret_that_is_looked_up_is_right_from_the_install_on() {
    let t = Test::new();
    let known = "{{ with lookup `v1` `Secret` `$NS` `db` }}{{ b64dec .data.pw }}{{ else }}{{ uuidv4 }}{{ end }}";
    t.chart("app", &[rolled_by("{{ include `app/templates/db.yaml` . | sha256sum }}")]);
    t.write("app/templates/db.yaml", secret("db", json!({"pw": known})).to_string());
    t.upgrade(json!({}));
    let roll = t.roll();
    t.patch("Secret/db", json!({"stringData": {"pw": "rotated"}}));
    t.upgrade(json!({}));
    assert_ne!(t.roll(), roll);
}

#[test]
fn a_random_key_of_a_map_is_refused_once_it_would_change() {
    let t = Test::new();
    t.chart("app", &[config("c", json!({"k{{ randAlpha 6 }}": "a"}))]);
    t.with_values(json!({}));
    t.run("sync").succeeds();
    t.run("sync -o json").fails().error("unstable-chart", "ConfigMap $NS/c");
}

#[test]
fn a_key_that_is_made_from_the_time_outlasts_an_upgrade() {
    let t = Test::new();
    t.chart(
        "app",
        &[
            secret("db", json!({"pw": "{{ now | unixEpoch | sha256sum | trunc 12 }}{{ sha1sum (toString now) }}"})),
            rolled_by("{{ now }}"),
        ],
    );
    t.upgrade(json!({"v": 1}));
    let (key, roll) = (t.secret("db", "pw"), t.roll());
    t.upgrade(json!({"v": 2}));
    assert!(t.secret("db", "pw") == key && t.roll() != roll);
}

#[test]
fn a_chart_that_refuses_any_upgrade_is_unchanged_until_it_is_upgraded() {
    let t = Test::new();
    let guard = "{{ if .Release.IsUpgrade }}{{ fail `give the password` }}{{ end }}";
    t.chart("app", &[guard.into(), secret("db", json!({"pw": "{{ uuidv4 }}"}))]);
    t.upgrade(json!({"v": 1}));
    t.with_values(json!({"v": 2}));
    t.run("sync").fails().says("give the password");
}

#[test]
fn a_preview_shows_no_change_in_what_is_made_up() {
    let t = Test::offline();
    let texts = Value::from_iter(TEXTS.iter().enumerate().map(|(index, text)| (format!("k{index}"), *text)));
    t.chart(
        "app",
        &[secret("keys", texts), rolled_by("{{ now.UnixNano }}"), job("j-{{ randAlpha 6 | lower }}", json!({}))],
    );
    t.with_values(json!({"template": "{{ now | unixEpoch }}"}));
    t.branch();
    t.run("diff --base HEAD --exit-code").succeeds();
}

#[test]
fn adoption_keeps_what_helm_has_made_up_and_counts_on() {
    for (t, helm) in each_helm() {
        let data = json!({"pw": "{{ randAlphaNum 20 }}", "hash": "{{ randAlphaNum 20 | sha256sum }}"});
        let revision = config("r{{ .Release.Revision }}-{{ randAlpha 5 | lower }}", json!({"v": "{{ .Values.v }}"}));
        t.chart("app", &[secret("db", data), rolled_by("{{ now }}"), revision]);
        for line in ["install app app --set v=1", "upgrade app app --set v=1"] {
            t.program("helm", line).path_first(helm).run().succeeds();
        }
        let state = || (t.get("Secret/db")["data"].take(), t.roll());
        let before = state();
        let run = |line| t.kubeplan(line).path_first(helm).run().succeeds();
        t.with_values(json!({"v": 2}));
        run("diff --adopt").prints("ConfigMap $NS/r3-");
        t.with_values(json!({"v": 1}));
        run("sync --adopt").prints("0 created, 3 updated");
        assert_eq!(state(), before);
        run("diff --exit-code");
        t.with_values(json!({"v": 2}));
        run("sync").prints("creating ConfigMap $NS/r3-");
    }
}

#[test]
fn regenerate_renews_one_object_and_all_that_repeats_it() {
    let t = Test::new();
    let looked_up = "{{ with lookup `v1` `Secret` `$NS` `old` }}{{ b64dec .data.pw }}{{ else }}{{ uuidv4 }}{{ end }}";
    t.chart(
        "app",
        &[
            json!("{{ $p := randAlphaNum 20 }}"),
            secret("db", json!({"pw": "{{ $p }}"})),
            secret("url", json!({"pw": "db://{{ $p }}"})),
            secret("other", json!({"pw": "{{ randAlphaNum 20 }}"})),
            secret("old", json!({"pw": looked_up})),
            note("plain"),
        ],
    );
    t.upgrade(json!({}));
    let all = || ["db", "url", "other", "old"].map(|name| t.secret(name, "pw"));
    let mut before = all();
    let made_up = &t.run("diff --regenerate Secret/db -o json").succeeds().json()["madeUp"][0];
    assert_eq!([&made_up["kept"][0]["name"], &made_up["renewed"][1]["name"]], ["other", "url"]);
    t.run("sync --regenerate Secret/url --only Secret/url").fails().says("add --only Secret/db");
    for (name, expected) in [("db", [true, true, false, false]), ("old", [false, false, false, true])] {
        t.run(&format!("sync --regenerate secret/{name}")).succeeds().prints(&format!("renews those in Secret/{name}"));
        let after = all();
        assert_eq!([0, 1, 2, 3].map(|index| before[index] != after[index]), expected);
        assert_eq!(after[1], format!("db://{}", after[0]));
        before = after;
    }
    t.run("diff --exit-code").succeeds();
    t.run("sync --regenerate ConfigMap/plain -o json").fails().error("not-found", None);
    t.run("sync --regenerate db").exits(2).says("KIND/NAME");
}

#[test]
fn two_passwords_that_have_to_become_one_are_refused_with_the_way_out() {
    let t = Test::new();
    let chart = |second: &str| {
        let objects = [secret("a", json!({"pw": "{{ $p }}"})), secret("b", json!({"pw": second}))];
        t.chart("app", &[&[json!("{{ $p := randAlphaNum 20 }}")], &objects[..]].concat());
    };
    chart("{{ randAlphaNum 20 }}");
    t.upgrade(json!({}));
    chart("{{ $p }}");
    let refusal = t.run("sync -o json").fails().error("unstable-chart", "Secret $NS/b").says("stringData.pw");
    refusal.says("--regenerate Secret/b").omits(&t.secret("a", "pw"));
    t.run("sync --regenerate Secret/b").succeeds();
    assert_eq!(t.secret("a", "pw"), t.secret("b", "pw"));
}

#[test]
fn a_password_is_found_under_the_name_that_a_patch_gives_its_secret() {
    let t = Test::new();
    let args = deployment("web", 0, json!({"args": ["--token", "{{ randAlphaNum 20 }}"]}));
    t.chart("app", &[secret("db", json!({"pw": "{{ randAlphaNum 20 }}"})), args]);
    let sync = |flags: &[&str]| {
        let add = |flag| json!({"op": "add", "path": "/spec/template/spec/containers/0/args/0", "value": flag});
        let patches = json!([
            {"target": {"kind": "Secret"}, "merge": {"metadata": {"name": "renamed"}}},
            {"target": {"kind": "Deployment"}, "json": Value::from_iter(flags.iter().map(add))},
        ]);
        t.write(
            "kubeplan.yaml",
            header(json!({"include": [{"helm": {"chart": "app"}}], "patches": patches})).to_string(),
        );
        t.run("sync").succeeds();
        (
            t.secret("renamed", "pw"),
            t.get("Deployment/web")["spec"]["template"]["spec"]["containers"][0]["args"][flags.len() + 1].take(),
        )
    };
    assert_eq!(sync(&["-a"]), sync(&["-b", "-c"]));
}

#[test]
fn a_secret_that_cannot_be_read_is_never_made_up_anew() {
    let t = Test::new();
    let url = config("url", json!({"url": "db://{{ $p }}"}));
    t.chart("app", &[json!("{{ $p := randAlphaNum 20 }}"), secret("db", json!({"pw": "{{ $p }}"})), url]);
    // A comment in Latin-1 does not hide the call.
    let text = [b"{{/* caf\xe9 */}}", t.read("app/templates/all.yaml").as_bytes()].concat();
    std::fs::write(t.path("app/templates/all.yaml"), text).unwrap();
    t.upgrade(json!({}));
    let password = t.secret("db", "pw");
    let viewer = t.limited_user("viewer", "[{apiGroups: [''], resources: [configmaps], verbs: [get, list]}]");
    t.kubeplan("diff").kubeconfig(viewer).run().succeeds().prints("1 unchanged");
    for status in [403, 404] {
        let proxy =
            t.proxy(move |it| if it.path().ends_with("/secrets/db") { Fault::status(status) } else { Fault::None });
        t.kubeplan("sync").kubeconfig(&proxy.kubeconfig).run().fails().says("what it has made up in Secret $NS/db");
    }
    assert_eq!(t.secret("db", "pw"), password);
}

#[test]
fn a_password_that_is_rotated_while_the_run_waits_for_the_lock_stays() {
    let t = Test::new();
    let looked_up = "{{ with lookup `v1` `Secret` `$NS` `a` }}{{ b64dec .data.pw }}{{ else }}{{ uuidv4 }}{{ end }}";
    let secrets = [secret("a", json!({"pw": looked_up})), secret("b", json!({"pw": "{{ uuidv4 }}"}))];
    t.chart("app", &[&secrets[..], &[config("c", json!({"v": "{{ .Values.v }}"}))]].concat());
    t.upgrade(json!({"v": 1}));
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S.000000Z").to_string();
    let spec = json!({"holderIdentity": "another", "leaseDurationSeconds": 600, "renewTime": now});
    t.create(object("coordination.k8s.io/v1", "Lease", "kubeplan.shop", json!({"spec": spec})));
    t.with_values(json!({"v": 2}));
    let mut run = t.kubeplan("sync").spawn();
    run.wait_for("waiting for the lock");
    for name in ["a", "b"] {
        t.patch(&format!("Secret/{name}"), json!({"stringData": {"pw": "rotated"}}));
    }
    t.delete("Lease/kubeplan.shop");
    run.wait().succeeds();
    assert_eq!([t.secret("a", "pw"), t.secret("b", "pw")], ["rotated", "rotated"]);
}

#[test]
fn what_is_made_up_by_a_template_from_the_cluster_is_kept() {
    for (t, helm) in each_helm() {
        t.apply(config("templates", json!({"pw": "{{ randAlphaNum 16 }}"})));
        t.chart(
            "app",
            &[secret("db", json!({"pw": "{{ tpl (lookup `v1` `ConfigMap` `$NS` `templates`).data.pw . }}"}))],
        );
        t.with_values(json!({}));
        t.kubeplan("sync").path_first(helm).run().succeeds();
        t.kubeplan("diff --recheck --exit-code").path_first(helm).run().succeeds();
    }
}
