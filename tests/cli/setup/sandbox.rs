//! The sandbox's life: what it exposes, what it keeps, and that it leaves nothing behind.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::process::Pid;

use crate::support::{KILLED, Signal, Test, eventually};

/// The `/proc` entries of the servers and their guards, which all run in the sandbox's folder.
fn processes(folder: &Path) -> Vec<PathBuf> {
    let all = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    all.filter(|process| process.join("cwd").read_link().is_ok_and(|cwd| cwd == folder)).collect()
}

/// The addresses on which they listen for TCP, as the kernel spells them.
fn listeners(folder: &Path) -> Vec<String> {
    let descriptors = processes(folder).into_iter().flat_map(|process| process.join("fd").read_dir().unwrap());
    let open: Vec<_> = descriptors.flatten().flat_map(|descriptor| descriptor.path().read_link()).collect();
    let table =
        ["tcp", "tcp6"].map(|name| fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default()).concat();
    let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let ours = rows.filter(|row| row[3] == "0A" && open.contains(&format!("socket:[{}]", row[9]).into()));
    ours.map(|row| row[1].split(':').next().unwrap().to_owned()).collect()
}

#[test]
fn it_is_private_keeps_its_data_and_leaves_no_process() {
    let t = Test::offline();
    // Longer than a socket's path may be.
    let folder = t.path(&"deep folder/".repeat(12)).join("sandbox");
    let kubeconfig = folder.join("kubeconfig");
    let sandbox = |flags: &str| t.kubeplan(&format!("sandbox {flags}")).env("KUBEPLAN_SANDBOX_DIR", &folder);
    let kubectl = |line: &str| t.program("kubectl", line).kubeconfig(t.path("copy")).run();

    let mut running = sandbox("").spawn();
    // Its stdout and its stderr are read by two threads.
    assert_eq!(
        running.wait_for("is ready").wait_for("/kubeconfig\n").so_far().stdout,
        format!("{}\n", kubeconfig.display())
    );
    assert_eq!(listeners(&folder), ["0100007F"], "only the API server listens, and only on 127.0.0.1");
    for file in ["", "kubeconfig", "tokens.csv", "ca.key", "server.key", "accounts.key"] {
        assert_eq!(folder.join(file).metadata().unwrap().permissions().mode() & 0o077, 0, "{file}");
    }
    fs::copy(&kubeconfig, t.path("copy")).unwrap();
    t.write(
        "webhook.yaml",
        "
        apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingWebhookConfiguration
        metadata: {name: dead}
        webhooks:
          - name: dead.example.com
            admissionReviewVersions: [v1]
            sideEffects: None
            clientConfig: {service: {namespace: default, name: missing}}
            rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
        ",
    );
    kubectl("create -f webhook.yaml").succeeds();
    sandbox("--reset").run().fails().says("already running");
    running.signal(Signal::KILL).wait().exits(KILLED);
    eventually("no process is left", || processes(&folder).is_empty());

    let mut running = sandbox("").spawn();
    running.wait_for("is ready");
    kubectl("get validatingwebhookconfiguration dead").succeeds();
    kubectl("create configmap unchecked").succeeds();
    running.signal(Signal::INT).wait().exits(130);
    assert_eq!(processes(&folder), [] as [PathBuf; 0]);

    let mut running = sandbox("--reset -o json").spawn();
    assert_eq!(
        running.wait_for("is ready").wait_for("}\n").so_far().json()["kubeconfig"],
        kubeconfig.to_str().unwrap()
    );
    kubectl("get configmap unchecked").fails().says("NotFound");
    let is_server = |process: &PathBuf| process.join("exe").read_link().unwrap().ends_with("kube-apiserver");
    let server = processes(&folder).into_iter().find(is_server).unwrap();
    let server = Pid::from_raw(server.file_name().unwrap().to_str().unwrap().parse().unwrap()).unwrap();
    rustix::process::kill_process(server, Signal::KILL).unwrap();
    running.wait().fails().says("kube-apiserver stopped");
    assert_eq!(processes(&folder), [] as [PathBuf; 0]);
}

#[test]
fn commands_share_it_and_the_last_to_leave_stops_it() {
    let t = Test::offline();
    let folder = t.sandbox_folder();
    let kubectl = |line: &str| t.program("kubectl", line).kubeconfig(folder.join("kubeconfig")).run();
    let sync = |name: &str| {
        let held =
            format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, finalizers: [example.com/hold]}}}}");
        t.kubeplan(&format!("sync -f - --name {name} --sandbox")).stdin(held).spawn()
    };
    for mut running in [sync("first"), sync("second")] {
        running.wait().succeeds();
    }
    assert_eq!(processes(&folder), [] as [PathBuf; 0]);

    let mut starter = t.kubeplan("delete --name first --sandbox").spawn();
    starter.wait_for("starting the sandbox").wait_for("tearing down");
    let mut guest = t.kubeplan("delete --name second --sandbox").spawn();
    guest.wait_for("tearing down");
    starter.signal(Signal::INT).wait().exits(130);

    let holder = kubectl("get lease kubeplan.first --ignore-not-found -o jsonpath={.spec.holderIdentity}").succeeds();
    assert_eq!(holder.stdout, "", "Ctrl-C left the servers up for the lock to be released");
    kubectl(r#"patch configmap second --type merge -p '{"metadata": {"finalizers": null}}'"#).succeeds();
    guest.wait().succeeds().omits("starting the sandbox");
    assert_eq!(processes(&folder), [] as [PathBuf; 0]);
}

#[test]
fn it_does_not_move_into_a_folder_of_other_files() {
    let t = Test::offline();
    t.write("mine/kubeconfig", "precious");
    t.kubeplan("sandbox --reset -o json")
        .env("KUBEPLAN_SANDBOX_DIR", "mine")
        .run()
        .fails()
        .error("sandbox-failed", None)
        .says("it holds other files");
    assert_eq!(t.read("mine/kubeconfig"), "precious");
}

#[test]
fn only_the_data_of_a_first_start_that_was_cut_short_is_discarded() {
    let t = Test::offline();
    let folder = t.sandbox_folder();
    // An etcd that has begun a file that the real one cannot read.
    t.script("cut/etcd", "mkdir -p etcd/member/wal; echo torn >etcd/member/wal/0000000000000000-0000000000000000.wal; echo >halfway; exec sleep 600");
    t.script("early/etcd", "echo >halfway; exec sleep 600");
    let kill_halfway = |programs: &str| {
        for program in ["kube-apiserver", "kube-controller-manager"] {
            t.script(&format!("{programs}/{program}"), "exit 1");
        }
        let mut running = t.kubeplan("sandbox").env("KUBEPLAN_SANDBOX_BIN", t.path(programs)).spawn();
        eventually("etcd is starting", || fs::remove_file(folder.join("halfway")).is_ok());
        running.signal(Signal::KILL).wait().exits(KILLED);
    };
    kill_halfway("cut");
    let sync = t.kubeplan("sync -f - --name kept --sandbox");
    sync.stdin("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}").run().succeeds();
    kill_halfway("early");
    t.run("status --name kept --sandbox").succeeds();
}

#[test]
fn a_full_disk_is_named_and_no_reset_is_advised() {
    let t = Test::offline();
    for program in ["etcd", "kube-apiserver", "kube-controller-manager"] {
        t.script(
            &format!("bin/{program}"),
            "echo 'failed to preallocate: no space left on device'; echo main.go:31; exit 2",
        );
    }
    let sandbox = t.kubeplan("sandbox -o json").env("KUBEPLAN_SANDBOX_BIN", t.path("bin"));
    sandbox.run().fails().error("sandbox-failed", None).says("is full").omits("--reset");
}
