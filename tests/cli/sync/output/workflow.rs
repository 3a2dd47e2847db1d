//! The pipeline: review a plan, execute exactly that plan, report drift.

use crate::sync::fixtures::*;

#[test]
fn a_reviewed_plan_is_executed_or_refused_and_drift_is_reported() {
    let t = Test::new();
    t.settle(&[config("settings", json!({"mode": "a"})), deployment("web", 1, json!({})), note("old")], "");
    t.declare(&[config("settings", json!({"mode": "b"})), deployment("web", 1, image("app:2")), note("new")]);
    let review = "diff -f app.yaml --name shop --save-plan plan.json -o markdown";
    let (execute, drift) = (format!("{SYNC} --plan plan.json"), "diff -f app.yaml --name shop --exit-code");
    t.run(review).succeeds().prints("**DESTROY** `ConfigMap $NS/old`");

    t.patch("ConfigMap/settings", json!({"data": {"mode": "hotfix"}}));
    t.run(&format!("{execute} -o json"))
        .fails()
        .error("stale-plan", None)
        .says("ConfigMap $NS/settings: the update is not the same")
        .omits("Deployment $NS/web:");
    assert!(t.exists("ConfigMap/old") && !t.exists("ConfigMap/new"));

    t.run(review).succeeds();
    t.drive_pod("app:1", running());
    t.patch("Deployment/web", json!({"metadata": {"annotations": {"example.com/seen": "now"}}}));
    t.run(&execute).succeeds();
    t.run(drift).succeeds();

    t.kubectl("scale deployment/web --replicas 3").succeeds();
    t.run(drift).exits(3).prints("undoes an edit by kubectl");
    assert_eq!(
        t.run(&format!("{drift} -o json")).exits(3).json()["changes"][0]["editedBy"][0]["fields"],
        json!(["spec.replicas"])
    );
}

#[test]
fn a_changed_secret_makes_a_plan_stale_although_the_file_holds_no_hash_of_it() {
    let t = Test::new();
    let db = |password| [secret("db", json!({"password": password}))];
    for (reviewed, other) in [("first", "second"), ("third", "fourth")] {
        t.sync(&db(reviewed), "--dry-run --save-plan again.json").succeeds();
        t.sync(&db(reviewed), "--dry-run --save-plan plan.json").succeeds();
        let seal = |file| serde_json::from_str::<Value>(&t.read(file)).unwrap()["changes"][0]["seal"].take();
        assert_ne!(seal("plan.json"), seal("again.json"));
        t.sync(&db(other), "--plan plan.json -o json").fails().error("stale-plan", None).says("Secret $NS/db: the");
        t.settle(&db(reviewed), "--plan plan.json");
    }
}

#[test]
fn a_plan_is_checked_again_under_the_lock() {
    let t = Test::new();
    t.settle(&[note("a"), note("b")], "");
    t.run("delete --name shop --dry-run --save-plan plan.json").succeeds();
    let api = Api::clone(&t);
    let proxy = t.proxy(move |request| {
        if request.method == "POST" && request.path().ends_with("/leases") {
            api.patch("ConfigMap/b", json!({"data": {"precious": "new"}}));
        }
        Fault::None
    });
    t.kubeplan("delete --name shop --plan plan.json -o json")
        .kubeconfig(&proxy.kubeconfig)
        .run()
        .fails()
        .error("stale-plan", None)
        .says("ConfigMap $NS/b: the destroy is not the same");
    assert!(t.exists("ConfigMap/a") && !t.exists("Lease/kubeplan.shop"));
}

#[test]
fn a_plan_for_something_else_is_refused() {
    let t = Test::new();
    t.sync(&[note("a")], "--dry-run --save-plan plan.json").succeeds();
    let saved: Value = serde_json::from_str(&t.read("plan.json")).unwrap();
    assert_eq!(saved["formatVersion"], 1);
    for (edit, code, complaint) in [
        (json!({"cluster": {"uid": "another"}}), "stale-plan", "for another cluster"),
        (json!({"set": {"name": "other"}}), "stale-plan", "for the set $NS/other"),
        (json!({"formatVersion": 2}), "invalid-plan-file", "upgrade kubeplan"),
        (json!({"changes": 7}), "invalid-plan-file", "not a saved plan"),
        (json!({"changes": []}), "stale-plan", "is now to create, which was not planned"),
    ] {
        t.write("edited.json", saved.clone().with(edit).to_string());
        t.run(&format!("{SYNC} --plan edited.json -o json")).fails().error(code, None).says(complaint);
    }
    t.run(&format!("{SYNC} --plan absent.json -o json")).fails().error("unreadable-file", None).says("absent.json");
    assert!(!t.exists("ConfigMap/a"));
}

/// Runs each kubeplan command of a pipeline file, in order, as its shell would.
fn play(pipeline: &str) {
    let t = Test::new();
    let header = object("kubeplan.dev/v1", "Template", "shop", json!({"spec": {"environments": {"prod": {}}}}));
    t.write("deploy/kubeplan.yaml", format!("---\n{header}\n---\n{}\n", note("a")));
    let git = |line: &str| t.program("git", &format!("-c user.name=a -c user.email=a@example.com {line}")).run();
    for line in ["init --quiet", "commit --quiet --allow-empty --message first", "branch origin/main"] {
        git(line).succeeds();
    }
    let text = std::fs::read_to_string(repository(pipeline)).unwrap();
    let commands: Vec<_> = text
        .lines()
        .filter_map(|line| line.trim().trim_start_matches("- ").trim_start_matches("run: ").strip_prefix("kubeplan "))
        .collect();
    assert_eq!(commands.len(), 4, "{commands:?}");
    let step = |command: &str| {
        let script = t.script("step", &format!("'{}' {command}", env!("CARGO_BIN_EXE_kubeplan")));
        t.program(script.to_str().unwrap(), "")
    };
    let run = |command: &str| step(command).env("CI_MERGE_REQUEST_DIFF_BASE_SHA", "HEAD").run();
    for command in &commands {
        run(command).succeeds();
    }
    assert!(t.read("preview.md").starts_with("### Plan: 1 to create"));
    // A merged-results pipeline names the target, and that goes first.
    let preview = step(commands[0]).env("CI_MERGE_REQUEST_DIFF_BASE_SHA", "no-such-commit");
    preview.env("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "HEAD").run().succeeds();
    assert!(t.read("plan.md").starts_with("### Plan: 1 to create") && t.exists("ConfigMap/a"));
    t.patch("ConfigMap/a", json!({"data": {"a": "2"}}));
    run(commands[3]).exits(3);
}

#[test]
fn the_example_pipelines_run() {
    play("docs/pipelines/github-actions.yaml");
    play("docs/pipelines/gitlab-ci.yaml");
}

#[test]
#[cfg(target_os = "linux")]
fn the_pipelines_install_only_what_has_its_checksum() {
    let t = Test::offline();
    for program in ["kubeplan-linux-amd64", "linux-amd64/helm", "kustomize"] {
        t.write(&format!("release/{program}"), format!("#!/bin/sh\necho {program}"));
    }
    let publish = "
        cd release; chmod +x kustomize linux-amd64/helm
        helm=helm-v4.2.0-linux-amd64.tar.gz kustomize=kustomize_v5.8.1_linux_amd64.tar.gz
        tar -czf $helm linux-amd64; sha256sum $helm > $helm.sha256sum
        tar -czf $kustomize kustomize; sha256sum $kustomize > checksums.txt
        sha256sum kubeplan-linux-amd64";
    let pinned = t.program("sh", "-ec").arg(publish).run().succeeds().stdout[..64].to_owned();
    let server = Server::of_files(t.path("release"));
    let install = |checksum: &str| {
        let mut command = t.program("sh", "").arg(repository("docs/pipelines/install-tools.sh")).arg("bin");
        for variable in ["KUBEPLAN_RELEASE", "HELM_RELEASE", "KUSTOMIZE_RELEASE"] {
            command = command.env(variable, &server.url);
        }
        command.env("KUBEPLAN_SHA256", checksum).run()
    };
    install(&"0".repeat(64)).fails();
    assert!(!t.path("bin/kubeplan").exists());
    install(&pinned).succeeds();
    let ran = t.program("sh", "-ec 'bin/kubeplan; bin/helm; bin/kustomize'").run().succeeds();
    assert_eq!(ran.stdout, "kubeplan-linux-amd64\nlinux-amd64/helm\nkustomize\n");
}

#[test]
fn a_command_of_another_tool_points_to_ours() {
    let t = Test::offline();
    t.run("apply -f app.yaml").exits(2).says("use `kubeplan sync`");
    t.run("plan").exits(2).says("use `kubeplan diff`");
}

#[test]
fn a_plan_that_cannot_be_saved_fails_the_run() {
    let t = Test::new();
    t.sync(&[note("a")], "--dry-run --save-plan absent/plan.json -o json")
        .fails()
        .error("system-error", None)
        .says("absent/plan.json");
}
