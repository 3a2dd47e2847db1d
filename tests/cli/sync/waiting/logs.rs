//! Logs on failure, and `--logs`. No kubelet runs, so the proxy answers for `pods/log`.

use crate::sync::fixtures::*;
use crate::sync::kubelet::{hook, with_policy};

/// Like a kubelet, it has the logs of a Pod only while that exists.
fn serving(t: &Test, text: impl Fn(&Request) -> String + Send + 'static) -> Proxy {
    let api = Api::clone(t);
    t.proxy(move |request| match request.path().strip_suffix("/log").and_then(|path| path.rsplit('/').next()) {
        Some(pod) if api.exists(&format!("Pod/{pod}")) => Fault::Answer(200, text(request)),
        _ => Fault::None,
    })
}

fn container(name: &str, state: Value, last_state: Value) -> Value {
    let rest = json!({"image": "app", "imageID": "", "ready": false, "restartCount": 0});
    json!({"name": name, "state": state, "lastState": last_state}).with(rest)
}

fn crash_looping(name: &str) -> Value {
    container(name, json!({"waiting": {"reason": "CrashLoopBackOff"}}), json!({"terminated": {"exitCode": 1}}))
}

#[test]
fn a_failed_hook_shows_its_last_lines_masked_in_every_format_before_it_is_deleted() {
    let t = Test::new();
    let proxy = serving(&t, |_| {
        let early: String = (1..=30).map(|number| format!("line {number}\n")).collect();
        early + "\u{1b}[31mlogin with hunter22 refused\u{1b}[0m\n```\n::error::x\n"
    });
    let objects =
        [secret("db", json!({"password": "hunter22"})), with_policy(hook("bad", "post-install"), "hook-failed")];
    let run = |flags: &str| t.with_kubelet(|| t.syncing(&objects, flags).kubeconfig(&proxy.kubeconfig).run()).0.fails();
    let output = run("-o json").says("| login with (secret) refused").omits("hunter22").omits("\u{1b}");
    let logs = &output.json()["errors"][0]["logs"];
    assert_eq!((&logs["container"], &logs["previous"], &logs["note"]), (&json!("main"), &json!(false), &Value::Null));
    assert_eq!((logs["lines"].as_array().unwrap().len(), &logs["lines"][0]), (20, &json!("line 14")));
    assert!(!t.exists("Job/bad"));
    let read = proxy.requests().into_iter().find(|request| request.path().ends_with("/log")).unwrap();
    assert_eq!(read.query("tailLines").as_deref(), Some("20"));
    run("-o markdown").prints("````text\nline 14\n").prints("refused\n```\n::error::x\n````\n").omits("hunter22");
}

#[test]
fn a_rollout_that_times_out_shows_the_previous_run_of_its_init_container() {
    let t = Test::new();
    let proxy = serving(&t, |request| format!("{:?} {:?}\n", request.query("container"), request.query("previous")));
    let init = json!({"spec": {"template": {"spec": {"initContainers": [{"name": "setup", "image": "setup"}]}}}});
    let objects = [deployment("web", 1, json!({})).with(init)];
    t.sync(&objects, "").succeeds();
    let pod = t.drive_pod("app:1", json!({"initContainerStatuses": [crash_looping("setup")]}));
    let output = t.syncing(&objects, "--wait --timeout 1s").kubeconfig(&proxy.kubeconfig).run().fails();
    let output = output.says(&format!("the previous run of container setup in Pod $NS/{pod}"));
    output.says(r#"| Some("setup") Some("true")"#);
    let status = t.kubeplan("status --name shop --wait --timeout 1s -o markdown").kubeconfig(&proxy.kubeconfig);
    status.run().fails().prints("```text\nSome(\"setup\")");
}

#[test]
fn the_lines_of_a_job_outlast_the_pod_that_it_deletes() {
    let t = Test::new();
    let proxy = serving(&t, |_| "no such table\n".into());
    let spec = json!({"spec": {"backoffLimit": 5, "template": {"spec": {"restartPolicy": "OnFailure"}}}});
    let mut run = t.syncing(&[job("migrate", json!({})).with(spec)], "--wait").kubeconfig(&proxy.kubeconfig).spawn();
    let pod = t.drive_pod("app:1", json!({"phase": "Running", "containerStatuses": [crash_looping("main")]}));
    proxy.wait_for(|request| request.path().ends_with("/log") && request.status.is_some());
    t.patch("Job/migrate", json!({"spec": {"activeDeadlineSeconds": 1}}));
    eventually("the Pod is gone", || !t.exists(&format!("Pod/{pod}")));
    run.wait().fails().says("| no such table");
}

#[test]
fn logs_that_cannot_be_had_are_a_note_on_the_same_error() {
    let t = Test::new();
    t.with_kubelet(|| t.sync(&[job("once", image("bad"))], "--wait")).0.fails().says("it printed nothing");
    let rule =
        |resources: &str| format!("[{{apiGroups: ['', batch], resources: [{resources}], verbs: [get, list, watch]}}]");
    for (name, resources) in [("no-logs", "configmaps, jobs, pods"), ("no-pods", "configmaps, jobs")] {
        let status = t.kubeplan("status --name shop --wait -o json").kubeconfig(t.limited_user(name, &rule(resources)));
        let report = status.run().fails().error("object-failed", "Job.batch $NS/once").says("get pods/log").json();
        assert_eq!(report["errors"][0]["logs"]["lines"], json!([]));
    }
    let silent = t.proxy(|request| if request.path().ends_with("/log") { Fault::Hang } else { Fault::None });
    t.kubeplan("status --name shop --wait").kubeconfig(&silent.kubeconfig).run().fails().says("gave no answer");
}

#[test]
fn the_logs_of_awaited_jobs_are_streamed_within_a_limit() {
    let t = Test::new();
    let proxy = serving(&t, |_| format!("token hunter22\n{}", "more\n".repeat(10_500)));
    t.create(job("bystander", image("other")));
    t.drive_pod("other", in_state("Running", json!({"running": {}})));
    let objects =
        [secret("db", json!({"token": "hunter22"})), with_policy(hook("migrate", "pre-install"), "hook-succeeded")];
    let mut run = t.syncing(&objects, "--logs -o json").kubeconfig(&proxy.kubeconfig).spawn();
    let pod = t.drive_pod("migrate", in_state("Running", json!({"running": {}})));
    run.wait_for(&format!("{pod}/main | token (secret)\n"));
    t.set_status(&format!("Pod/{pod}"), succeeded());
    let output = run.wait().succeeds().says("printed more than 10000 lines").omits("bystander");
    assert_eq!((output.stderr.matches("| more\n").count(), &output.json()["errors"]), (9999, &json!([])));

    // This Pod is first seen when it has ended.
    let mut run = t.syncing(&[job("quick", image("quick"))], "--wait --logs").kubeconfig(&proxy.kubeconfig).spawn();
    let pod = t.drive_pod("quick", in_state("Succeeded", json!({"terminated": {"exitCode": 0}})));
    run.wait().succeeds().says(&format!("{pod}/main | token"));
}

#[test]
fn a_termination_message_is_masked_as_the_logs_are() {
    let t = Test::new();
    let objects =
        [secret("db", json!({"conf": "user=admin\npassword=hunter22-hunter22\n"})), deployment("web", 1, json!({}))];
    t.sync(&objects, "").succeeds();
    let end = json!({"terminated": {"exitCode": 1, "message": "bad line: password=hunter22-hunter22"}});
    t.drive_pod("app:1", json!({"containerStatuses": [container("main", json!({"waiting": {}}), end)]}));
    t.sync(&objects, "--wait --timeout 1s").fails().says("| bad line: (secret)").omits("hunter22");
    t.run("status --name shop").fails().prints("Error (exit code 1) in container main").omits("hunter22");
}

#[test]
fn a_secret_from_outside_the_set_is_masked_or_else_the_logs_are_not_shown() {
    let t = Test::new();
    t.create(secret("theirs", json!({"password": "hunter22"})));
    let main = json!({"image": "migrate", "envFrom": [{"secretRef": {"name": "theirs"}}]});
    let objects = [job("migrate", main)];
    t.sync(&objects, "").succeeds();
    t.drive_pod("migrate", in_state("Running", json!({"running": {}})));
    for (can_read, said) in [(true, "| login with (secret)"), (false, "Secret $NS/theirs, which cannot be read")] {
        let proxy = t.proxy(move |request| match request.path() {
            path if path.ends_with("/log") => Fault::Answer(200, "login with hunter22\n".into()),
            path if path.ends_with("/secrets/theirs") && !can_read => Fault::Answer(403, String::new()),
            _ => Fault::None,
        });
        let output = t.syncing(&objects, "--wait --logs --timeout 1s").kubeconfig(&proxy.kubeconfig).run();
        let output = output.fails().omits("hunter22");
        // Once in the stream, and once in the error.
        assert_eq!(output.stderr.matches(&said.replace("$NS", &t.ns)).count(), 2, "{output}");
    }
}
