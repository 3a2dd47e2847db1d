//! `lock`, `outdated`, and what a lock file does to the other commands.

use super::*;
use crate::sync::fixtures::Adjust;

#[test]
fn a_lock_file_pins_the_bytes_until_it_is_updated() {
    let t = Test::offline();
    let repository = Repository::start(&t);
    t.publish("web", "1.0.0", "first");
    t.publish("db", "1.0.0", "db-first");
    t.including([repository.include("web", "^1"), repository.include("db", "1.x")]);
    t.run("render -o json").succeeds().says("the chart web ^1 is 1.0.0 now");
    t.run("validate -o json").succeeds().warning("not-locked", None);
    t.run("lock").succeeds().prints("Wrote kubeplan.lock");
    let locked = t.read("kubeplan.lock");

    t.publish("web", "1.1.0", "second");
    t.publish("web", "2.0.0", "third");
    t.publish("db", "1.1.0", "db-second");
    repository.requests();
    t.run("lock").succeeds().prints("kubeplan.lock is up to date");
    t.run("render").succeeds().omits("warning");
    assert_eq!((t.read("kubeplan.lock"), repository.requests()), (locked, vec![]));
    assert_eq!(texts(t.with_empty_cache("render")), ["first", "db-first"]);
    assert_eq!(repository.requests(), ["/db-1.0.0.tgz", "/index.yaml", "/web-1.0.0.tgz"]);

    let plain = |text: &str| text.replace(&repository.server.url, "URL");
    insta::assert_snapshot!(plain(&t.run("outdated --exit-code").exits(3).stdout), @"
    NAME  WANTED  LOCKED  ALLOWED  NEWEST  ADDRESS
    db    1.x     1.0.0   1.1.0    1.1.0   URL
    web   ^1      1.0.0   1.1.0    2.0.0   URL
    2 outdated, of 2 remote sources.
    ");
    insta::assert_snapshot!(plain(&t.run("outdated -o markdown").succeeds().stdout), @"
    | Name | Wanted | Locked | Allowed | Newest | Address |
    |---|---|---|---|---|---|
    | `db` | `1.x` | `1.0.0` | `1.1.0` | `1.1.0` | `URL` |
    | `web` | `^1` | `1.0.0` | `1.1.0` | `2.0.0` | `URL` |

    2 outdated, of 2 remote sources.
    ");
    let web = t.run("outdated -o json").succeeds().json()["sources"][1].take();
    let found = json!([web["locked"]["version"], web["allowed"]["version"], web["newest"], web["outdated"]]);
    assert_eq!(found, json!(["1.0.0", "1.1.0", "2.0.0", true]));

    t.run("lock --update wbe -o json").fails().error("not-found", None).says("did you mean `web`");
    insta::assert_snapshot!(plain(&t.run("lock --update web").succeeds().stdout), @"
    NAME  WANTED  LOCKED  CHANGE     ADDRESS
    db    1.x     1.0.0   -          URL
    web   ^1      1.1.0   was 1.0.0  URL
    Wrote kubeplan.lock.
    ");
    assert_eq!(texts(t.kubeplan("render")), ["second", "db-first"]);
    t.run("lock --update").succeeds();
    assert_eq!(texts(t.kubeplan("render")), ["second", "db-second"]);

    t.including([repository.include("web", "2.0.0")]);
    t.run("render -o json").fails().says("the chart web 2.0.0 is not in kubeplan.lock").error("not-locked", None);
    t.run("lock").succeeds().prints("removed");
    t.run("outdated --exit-code").succeeds().prints("0 outdated, of 1 remote source.");
    assert!(!t.read("kubeplan.lock").contains("name: db"));
    drop(repository);
    t.run("outdated --exit-code").fails().omits("0 outdated");
}

#[test]
fn a_version_that_was_published_again_is_taken_only_by_name() {
    let t = Test::offline();
    let repository = Repository::start(&t);
    t.publish("web", "1.0.0", "first");
    t.including([repository.include("web", "^1")]);
    t.run("lock").succeeds();
    t.branch();
    t.publish("web", "1.0.0", "tampered");
    t.with_empty_cache("render -o json").run().fails().error("checksum-mismatch", None).omits("tampered");
    t.run("outdated --exit-code").exits(3).prints("another digest");
    t.run("lock --update -o json").fails().error("checksum-mismatch", None).says("kubeplan lock --update web");
    t.including([repository.include("web", "1.0.0")]);
    t.run("lock -o json").fails().error("checksum-mismatch", None);
    assert_eq!(t.git("status --short kubeplan.lock").stdout, "");

    t.run("lock --update web").succeeds();
    t.run("diff --base main --exit-code").exits(3).prints("text: first").prints("text: tampered");
}

#[test]
fn a_version_that_was_published_again_is_an_upgrade() {
    let t = Test::new();
    let repository = Repository::start(&t);
    let hook = |text: &str| {
        let annotations = "  annotations: {helm.sh/hook: pre-upgrade}\n";
        t.write("published/templates/hook.yaml", format!("{}{annotations}data: {{text: {text}}}", config_map("hook")));
        t.publish("web", "1.0.0", "same");
    };
    hook("first");
    t.including([repository.include("web", "1.0.0")]);
    t.run("sync").succeeds();
    // As a version that stored no digest has left it.
    let mut records: Value =
        serde_json::from_str(t.get("ConfigMap/kubeplan.app")["data"]["_releases"].as_str().unwrap()).unwrap();
    records[format!("{}/web", t.ns)].as_object_mut().unwrap().remove("packages").unwrap();
    t.patch("ConfigMap/kubeplan.app", json!({"data": {"_releases": records.to_string()}}));
    t.run("diff --exit-code").succeeds();
    t.run("sync").succeeds();
    assert!(!t.exists("ConfigMap/hook"));

    hook("second");
    t.run("sync").succeeds();
    assert_eq!(t.get("ConfigMap/hook")["data"]["text"], "second");
}

#[test]
fn a_locked_stack_is_planned_with_its_repository_stopped() {
    let t = Test::new();
    let repository = Repository::start(&t);
    for (name, version) in [("web", "1.0.0"), ("web", "2.0.0"), ("db", "1.0.0"), ("cache", "1.0.0")] {
        t.publish(name, version, &format!("{name}-{version}"));
    }
    let document = |kind: &str, spec: Value| {
        json!({"apiVersion": "kubeplan.dev/v1", "kind": kind, "metadata": {"name": "$NS"}, "spec": spec}).to_string()
    };
    let mut web = repository.include("web", "${{ vars.version }}");
    web["helm"]["values"] = json!({"tag": "${{ vars.tag }}"});
    let vars = json!({"version": {}, "tag": {}});
    let environments = json!({"dev": {"vars": {"version": "^2"}}, "prod": {"vars": {"version": "^1"}}});
    t.write(
        "web/kubeplan.yaml",
        document("Template", json!({"vars": vars, "include": [web], "environments": environments})),
    );
    let includes = [repository.include("db", "^1"), repository.include("cache", "1.0.0")];
    t.write("db/kubeplan.yaml", document("Template", json!({"include": includes})));
    t.run("lock -f db").succeeds();
    t.publish("db", "1.1.0", "too-new");
    let sets = json!([{"name": "web", "path": "web"}, {"name": "db", "path": "db"}]);
    t.write("kubeplan.yaml", document("Stack", json!({"sets": sets})));
    assert_eq!(t.run("lock -o json").succeeds().json()["sources"].as_array().unwrap().len(), 4);

    drop(repository);
    t.run("sync -e prod --var tag=1").succeeds();
    t.run("diff -e prod --var tag=1 --exit-code --offline").succeeds();
    assert_eq!(t.get("ConfigMap/db-db")["data"]["text"], "db-1.0.0");
    t.run("render -e dev --var tag=1").succeeds().prints("web-2.0.0");
    t.with_empty_cache("diff -e prod --var tag=1 --offline -o json").run().fails().error("not-cached", None);
}

#[test]
fn templates_in_one_folder_share_the_file_and_a_variable_only_adds_to_it() {
    let t = Test::offline();
    let repository = Repository::start(&t);
    t.publish("web", "1.0.0", "web");
    t.publish("db", "1.0.0", "db");
    t.including([repository.include("web", "1.0.0")]);
    t.write("other.yaml", t.read("kubeplan.yaml"));
    let include = repository.include("${{ vars.chart }}", "1.0.0");
    template(&t, &format!("spec: {{vars: {{chart: {{}}}}, include: [{include}]}}"));
    t.run("lock -o json").fails().error("invalid-variable", None);
    assert!(!t.path("kubeplan.lock").exists());
    t.run("lock -f other.yaml").succeeds();
    t.run("lock --var chart=db").succeeds();
    t.run("lock -f other.yaml").succeeds().prints("up to date");
    assert_eq!(
        [texts(t.kubeplan("render -f other.yaml")), texts(t.kubeplan("render --var chart=db"))],
        [["web"], ["db"]]
    );
    std::fs::remove_file(t.path("other.yaml")).unwrap();
    t.run("lock --var chart=db").succeeds().prints("removed");
}

#[test]
fn a_lock_file_is_read_however_it_was_saved_and_a_damaged_one_pins_nothing_in_silence() {
    let t = Test::offline();
    let repository = Repository::start(&t);
    t.publish("web", "1.0.0", "first");
    t.including([repository.include("web", "1.0")]);
    t.run("lock").succeeds();
    t.publish("web", "1.0.1", "second");
    let clean = t.read("kubeplan.lock");
    let digest = regex::Regex::new("[0-9a-f]{64}").unwrap();
    insta::assert_snapshot!(digest.replace(&clean, "DIGEST").replace(&repository.server.url, "URL"), @r#"
    # Written by `kubeplan lock`. Commit it.
    formatVersion: 1
    sources:
      - name: web
        address: URL
        wanted: "1.0"
        version: "1.0.0"
        digest: sha256:DIGEST
        usedBy: ["kubeplan.yaml"]
    "#);
    t.write("kubeplan.lock", format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    assert_eq!(texts(t.kubeplan("render")), ["first"]);
    t.run("lock").succeeds().prints("up to date");

    let entry = &clean[clean.find("  - name").unwrap()..];
    for (text, cause) in [
        (String::new(), "one document"),
        (format!("<<<<<<< ours\n{clean}=======\n{clean}>>>>>>> theirs\n"), "merge conflict"),
        (clean.replace("formatVersion: 1", "formatVersion: 2"), "upgrade kubeplan"),
        (digest.replace(&clean, "../../other").into(), "digest"),
        (clean.replace("digest:", "digets:"), "`digest`"),
        (format!("{clean}{entry}"), "twice"),
    ] {
        t.write("kubeplan.lock", &text);
        for command in ["render", "lock"] {
            t.run(&format!("{command} -o json")).fails().error("invalid-lock-file", None).says(cause);
        }
        assert_eq!(t.read("kubeplan.lock"), text);
    }
}

#[test]
fn lock_moves_and_removes_only_what_it_is_asked_to() {
    let t = Test::offline();
    let repository = Repository::start(&t);
    t.publish("web", "1.0.0", "old");
    t.publish("db", "1.0.0", "db");
    let write = |range: &str| {
        let [web, db] = [repository.include("web", range), repository.include("db", "1.0.0")["helm"].take()];
        let includes = format!("- {web}\n  - helm: {db}\n    when: ${{{{ vars.db }}}}");
        template(&t, &format!("spec:\n  vars: {{db: {{default: false}}}}\n  include:\n  {includes}"));
    };
    write("~1.0");
    t.run("lock").succeeds();
    t.publish("web", "1.0.1", "new");
    write("^1");
    t.run("lock --var db=true").succeeds();
    assert_eq!(texts(t.kubeplan("render")), ["old"]);
    t.run("lock --update --offline").fails().says("--offline forbids");
    t.run("lock --update db").fails().says("--var");
    t.run("lock --update web").succeeds();
    assert_eq!(texts(t.kubeplan("render --var db=true")), ["new", "db"]);
}

#[test]
fn a_stack_takes_over_the_versions_of_its_sets_in_every_environment() {
    let t = Test::offline();
    let repository = Repository::start(&t);
    t.publish("web", "1.0.0", "old");
    t.publish("db", "1.0.0", "db");
    for (set, chart) in [("a", "web"), ("b", "web"), ("c", "db")] {
        let include = repository.include(chart, "^1").with(json!({"helm": {"release": set}}));
        template(&t, &format!("spec: {{include: [{include}], environments: {{prod: {{}}, dev: {{}}}}}}"));
        t.write(
            &format!("{set}/kubeplan.yaml"),
            t.read("kubeplan.yaml").replace("{name: app}", &format!("{{name: {set}}}")),
        );
    }
    t.run("lock -f b").succeeds();
    t.publish("web", "1.1.0", "new");
    let sets = r#"[{name: a, path: a}, {name: b, path: b}, {name: c, path: c, when: '${{ cluster.env == "dev" }}'}]"#;
    t.write(
        "kubeplan.yaml",
        format!("{{apiVersion: kubeplan.dev/v1, kind: Stack, metadata: {{name: s}}, spec: {{sets: {sets}}}}}"),
    );
    t.run("outdated --exit-code").exits(3).prints("1.0.0");
    t.run("lock").succeeds();
    let rendered = t.run("render -e dev").succeeds().prints("text: db").omits("text: new");
    assert_eq!(rendered.stdout.matches("text: old").count(), 2);
}
