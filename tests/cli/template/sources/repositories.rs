//! Chart repositories, registries, archives and `url`s, and the cache of them.

use std::fs;

use super::*;
use crate::support::programs::{CLIENTS, HELM_3};

#[test]
fn a_repository_gets_the_login_of_helm_repo_add_and_is_asked_for_its_index_once() {
    for helm in [&*HELM_3, &*CLIENTS] {
        let t = Test::offline();
        let repository = Repository::with_login(&t, Some("Basic bWU6aHVudGVyMg=="));
        t.publish("web", "1.0.0", "web");
        t.publish("db", "1.0.0", "db");
        let url = &repository.server.url;
        let by_name = json!({"helm": {"chart": "private/db", "version": "1.0.0"}});
        t.including([repository.include("web", "1.0.0"), by_name]);
        let render = || t.kubeplan("render --debug").path_first(helm);
        render().run().fails().says("give its login to `helm repo add`").says("no repository called private");

        let add = t.program("helm", &format!("repo add private {url}/ --username me --password hunter2"));
        add.path_first(helm).run().succeeds();
        repository.requests();
        render().run().succeeds().prints("text: web").prints("text: db").omits("hunter2");
        assert_eq!(repository.requests(), ["/db-1.0.0.tgz", "/index.yaml", "/web-1.0.0.tgz"]);

        t.including([json!({"helm": {"chart": format!("{url}/web-1.0.0.tgz")}})]);
        render().run().fails().says("name it by `repo` and `version`");
        let public = Repository::start(&t);
        t.including([json!({"helm": {"chart": format!("{}/web-1.0.0.tgz", public.server.url)}})]);
        t.kubeplan("lock").path_first(helm).run().succeeds().prints("1.0.0");
        t.run("outdated --exit-code").succeeds();
        drop(public);
        assert_eq!(texts(render()), ["web"]);
    }
}

#[test]
fn offline_takes_what_an_address_gave_last_and_a_damaged_cache_is_filled_again() {
    let t = Test::offline();
    let repository = Repository::start(&t);
    t.publish("web", "1.0.0", "first");
    t.including([repository.include("web", "^1")]);
    t.run("render --offline -o json").fails().error("not-cached", None);
    assert_eq!(repository.requests(), [""; 0]);
    let mut racing = [(); 4].map(|()| t.kubeplan("render").spawn());
    for run in &mut racing {
        run.wait().succeeds().prints("first");
    }
    t.publish("web", "1.1.0", "second");
    assert_eq!(texts(t.kubeplan("render --offline")), ["first"]);

    t.run("lock").succeeds();
    for file in fs::read_dir(t.home().join(".cache/kubeplan/downloads")).unwrap() {
        fs::copy(t.path("repo/web-1.0.0.tgz"), file.unwrap().path()).unwrap();
    }
    assert_eq!(texts(t.kubeplan("render")), ["second"]);
    assert_eq!(texts(t.kubeplan("render").env("XDG_CACHE_HOME", "/dev/null")), ["second"]);

    t.write("overlay/kustomization.yaml", format!("resources: ['{}/a.yaml']", repository.server.url));
    repository.requests();
    t.run("render -f overlay --offline -o json").fails().error("not-cached", None);
    assert_eq!(repository.requests(), [""; 0]);
}

#[test]
fn a_cached_url_belongs_to_its_address_and_curl_reads_no_settings() {
    let t = Test::offline();
    let repository = Repository::start(&t);
    for version in ["v1", "v2"] {
        t.write(&format!("repo/{version}.yaml"), config_map(version));
    }
    fs::write(t.home().join(".curlrc"), "include\nwrite-out = \"extra\"\n").unwrap();
    let sha256 = kubeplan::model::digest::of(config_map("v1").as_bytes());
    let include =
        |name: &str| t.including([json!({"url": format!("{}/{name}", repository.server.url), "sha256": sha256})]);
    include("v1.yaml");
    t.run("render").succeeds();
    t.run("render --offline").succeeds();
    include("v2.yaml");
    t.run("render -o json").fails().error("checksum-mismatch", None);
    t.run("render --offline -o json").fails().error("not-cached", None);
}

#[test]
#[ignore = "needs docker-registry"]
fn a_registry_is_reached_over_plain_http_with_the_login_of_helm() {
    let t = Test::offline();
    t.write("htpasswd", format!("me:{}\n", bcrypt::hash("hunter2", 4).unwrap()));
    t.write(
        "registry.yaml",
        "
        version: 0.1
        storage: {filesystem: {rootdirectory: registry}}
        http: {addr: '127.0.0.1:0'}
        auth: {htpasswd: {realm: test, path: htpasswd}}
        ",
    );
    let mut registry = t.program("docker-registry", "serve registry.yaml").spawn();
    let log = registry.wait_for("listening on").so_far().stderr;
    let host = regex::Regex::new(r"listening on ([\d.:]+)").unwrap().captures(&log).unwrap()[1].to_owned();
    let log_in = || t.helm(&format!("registry login {host} --plain-http -u me -p hunter2")).succeeds();
    log_in();
    for version in ["1.0.0", "1.1.0+build", "2.0.0"] {
        t.publish("web", version, &format!("v{version}"));
        t.helm(&format!("push repo/web-{version}.tgz oci://{host}/charts --plain-http")).succeeds();
    }
    let include = |version: &str, is_plain: bool| {
        t.including([
            json!({"helm": {"chart": format!("oci://{host}/charts/web"), "version": version, "plainHttp": is_plain}}),
        ]);
    };
    include("1.0.0", false);
    t.run("render").fails().says("plainHttp: true");
    include("^1", true);
    t.helm(&format!("registry logout {host}")).succeeds();
    t.run("render").fails().says("helm registry login");
    log_in();
    t.run("lock").succeeds().prints("1.1.0+build");
    t.run("outdated --exit-code").exits(3).prints("2.0.0");
    for helm in [&*HELM_3, &*CLIENTS] {
        assert_eq!(texts(t.with_empty_cache("render").path_first(helm)), ["v1.1.0+build"]);
    }

    let dependency = json!({"name": "web", "version": "2.0.0", "repository": format!("oci://{host}/charts")});
    t.write(
        "chart/Chart.yaml",
        json!({"apiVersion": "v2", "name": "a", "version": "1.0.0", "dependencies": [dependency]}).to_string(),
    );
    t.including([json!({"helm": {"chart": "chart", "plainHttp": true}})]);
    t.run("lock").succeeds();
    drop(registry);
    assert_eq!(texts(t.kubeplan("render")), ["v2.0.0"]);
}

#[test]
fn a_range_means_what_it_means_to_helm() {
    let t = Test::offline();
    let all = "0.0.1 0.0.2 0.1.0 0.1.5 0.2.0 1.0.0 1.2.0 1.2.3-rc.1 1.2.3 1.2.9 1.3.0-beta 1.3.0 1.10.0 2.0.0 2.1.0";
    let entries =
        Vec::from_iter(all.split(' ').map(|version| json!({"name": "web", "version": version, "urls": ["x"]})));
    t.write("repo/index.yaml", json!({"apiVersion": "v1", "entries": {"web": entries}}).to_string());
    let repository = Repository::start(&t);
    t.helm(&format!("repo add all {}", repository.server.url)).succeeds();
    let ranges = "1.2.3; 1.2; 1; v1.x; 1.2.X; *; ~1; ~1.2; ~1.2.3; ~>1.2.3; ^1.2; ^0.1; ^0.0.1; ^0; ^1.2.3-0; >1.2; >1.2.3; \
                  >= 1.2, < 2; >=1.2.3 <1.10; <=1.2; <1.2; != 1.2.3; !=1.2; 1.2 - 1.3; 0.1.x || ^2; >=0.0.0-0; 1.2.3-rc.1";
    for range in ranges.split("; ") {
        let listed = t.program("helm", "search repo --versions -o json --version").arg(range).run().succeeds().json();
        let mut by_helm = Vec::from_iter(listed.as_array().unwrap().iter().map(|it| it["version"].as_str().unwrap()));
        by_helm.reverse();
        let ours = all.split(' ').filter(|version| kubeplan::template::sources::versions::satisfies(version, range));
        assert_eq!(Vec::from_iter(ours), by_helm, "{range}");
    }
}
